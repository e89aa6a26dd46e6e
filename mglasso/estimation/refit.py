"""Edge strengths on a given graph, free of the ℓ1 shrinkage."""

import numpy as np
from scipy.linalg.lapack import dpotrf

from mglasso.estimation.grid import fixed_penalties, group_weights
from mglasso.estimation.moments import Moments
from mglasso.estimation.settings import FitSettings
from mglasso.solver.penalties import UNPENALISED, Multiplicative, Penalty
from mglasso.solver.problem import Problem
from mglasso.solver.solution import Solution

LEAST_EIGENVALUE = 1e-4


class Regularised:
    """The groups' correlations, with each singular matrix moved towards the identity.

    Tests and refits then exist on every graph, also with duplicated columns or few samples.
    """

    def __init__(self, moments: Moments) -> None:
        self._moments = moments
        ridge = LEAST_EIGENVALUE * np.eye(moments.n_variables)
        self._singular = np.array([dpotrf(r - ridge)[1] != 0 for r in moments.correlations])

    def for_tests(self) -> np.ndarray:
        """Moved very little, since a ridge acts as noise and would blur independences."""
        return self._moved(self._singular * LEAST_EIGENVALUE)

    def for_refits(self) -> np.ndarray:
        """Moved by the weight of one more sample."""
        return self._moved(self._singular / (self._moments.sizes + 1))

    def _moved(self, shares: np.ndarray) -> np.ndarray:
        if not shares.any():
            return self._moments.correlations
        moved = self._moments.correlations * (1 - shares[:, None, None])
        np.einsum("lii->li", moved)[:] = 1.0
        return moved


def refit(
    correlations: np.ndarray, support: np.ndarray, moments: Moments, settings: FitSettings
) -> Solution:
    """Maximise the likelihood on `support`. A μ that the user set stays in force."""
    penalty: Penalty
    if settings.fixes_mu and settings.penalty == "multiplicative":
        penalty = Multiplicative(0.0, fixed_penalties(moments, settings)[1])
    else:
        penalty, correlations = UNPENALISED, _borrow(correlations, support, moments.sizes)
    weights = group_weights(moments.sizes, settings)
    problem = Problem(moments.on_fitted_scale(correlations), weights, check=False)
    return problem.solve(penalty, support=support, tol=settings.tol, max_iter=settings.max_iter)


def _borrow(correlations: np.ndarray, support: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Move smaller groups' correlations towards the pooled ones, as if lent samples.

    No group is lent more than would make it the largest, and no edge's correlation moves by more
    than a standard error (Efron and Morris's limited translation), so real differences survive.
    """
    if sizes.min() == sizes.max():
        return correlations
    pooled = np.average(correlations, axis=0, weights=sizes)
    own, common = correlations[:, support], pooled[support]
    reach = np.sign(common - own) / np.sqrt(sizes)[:, None]
    moved = np.tanh(np.arctanh(own) + reach)
    limits = np.divide(moved - own, common - own, out=np.ones_like(own), where=common != own)
    shares = np.minimum(limits.min(axis=1, initial=1.0), 1 - sizes / sizes.max())
    return correlations + shares[:, None, None] * (pooled - correlations)
