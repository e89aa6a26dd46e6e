"""What a fit returns."""

from dataclasses import dataclass

import numpy as np

from mglasso.solver.matrices import decompose


@dataclass(frozen=True)
class Solution:
    """Precision matrices for L groups over p variables, with their certificate.

    Attributes
    ----------
    precision : (L, p, p) array
        Positive definite and exactly symmetric, with exact zeros.
    covariance : (L, p, p) array
        The inverse of each precision matrix.
    objective : float
        The penalised objective.
    losses : (L,) array
        tr(S_l Ω_l) − log det Ω_l for each group, without weights.
    kkt_residual : float
        The largest violation of the optimality conditions, free of units.
    converged : bool
        Whether the residual is within the tolerance, at a minimum that exists.
    iterations : int
        Sweeps over the variables plus Newton steps, or ADMM steps.
    lagrangian : array or None
        With ``solver="admm"``, the augmented Lagrangian at each step.
    """

    precision: np.ndarray
    covariance: np.ndarray
    objective: float
    losses: np.ndarray
    kkt_residual: float
    converged: bool
    iterations: int
    lagrangian: np.ndarray | None = None

    @property
    def theta(self) -> np.ndarray:
        """Θ, the mean precision matrix, of shape (p, p)."""
        return self.precision.mean(axis=0)

    @property
    def gamma(self) -> np.ndarray:
        """Γ_l = Ω_l / Θ, of shape (L, p, p). It is zero wherever Θ is."""
        return decompose(self.precision)[1]
