"""The constants in the paper's theorems, computed for given true precision matrices."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from mglasso.errors import InputError

MAX_NONZERO = 10_000  # the Hessian on the nonzero entries is dense: 800 MB at this size


@dataclass(frozen=True)
class TheoryConstants:
    """What section 3 of the paper asks of the true matrices.

    Attributes
    ----------
    alpha : the irrepresentability margin of the worst group. Assumption 5 needs it above zero.
    kappa_sigma : for each group, the largest absolute row sum of Σ_l
    kappa_eta : for each group, the same of the inverse of (Σ_l ⊗ Σ_l)_EE
    max_degree : the most nonzero entries in a row, the diagonal included
    epsilon : the radius of the ball around the truth to which `mu_bound` applies
    mu_bound : Theorem 3.3's K. Any smaller μ makes the objective strictly convex in that ball.
        It is zero if the ball lets an edge's mean reach zero, where the theorem is silent.
    """

    alpha: float
    kappa_sigma: np.ndarray
    kappa_eta: np.ndarray
    max_degree: int
    epsilon: float
    mu_bound: float


def theory_constants(precision: ArrayLike, *, epsilon: float | None = None) -> TheoryConstants:
    """Compute the constants for true precision matrices.

    The edge set E holds the diagonal and every ordered pair that is nonzero in some group.
    Time grows as |E| p³.

    Parameters
    ----------
    precision : (L, p, p) array, or (p, p) for one group
        Symmetric and positive definite, with exact zeros for absent edges.
    epsilon : float, optional
        The radius of the ball around the truth. The default is Theorem 3.4's C1 / d.
    """
    omega = np.array(precision, dtype=float, ndmin=3)
    _check(omega, epsilon)
    edges = np.asarray(omega.any(axis=0))
    sigma = np.linalg.inv(omega)
    kappa_sigma = abs(sigma).sum(axis=2).max(axis=1)
    kappa_eta, influence = np.transpose([_hessian_norms(matrix, edges) for matrix in sigma])
    degree = int(edges.sum(axis=1).max())
    if epsilon is None:
        epsilon = 1 / (3 * degree * np.maximum(kappa_sigma, kappa_sigma**3 * kappa_eta).max())
    return TheoryConstants(
        alpha=float(1 - influence.max()),
        kappa_sigma=kappa_sigma,
        kappa_eta=kappa_eta,
        max_degree=degree,
        epsilon=float(epsilon),
        mu_bound=_mu_bound(omega, edges, degree, epsilon),
    )


def _hessian_norms(sigma: np.ndarray, edges: np.ndarray) -> tuple[float, float]:
    """With η = Σ ⊗ Σ, return |||η_EE⁻¹|||_∞ and the largest ‖η_eE η_EE⁻¹‖₁ for e outside E."""
    i, j = np.nonzero(edges)
    inverse = np.linalg.inv(sigma[np.ix_(i, i)] * sigma[np.ix_(j, j)])
    # η maps a matrix A to Σ A Σ, which spares building its p² rows.
    norms = np.zeros_like(sigma)
    for column in inverse:
        norms += abs(sigma @ (csr_array((column, (i, j))) @ sigma))
    return abs(inverse).sum(axis=1).max(), norms[~edges].max(initial=0.0)


def _mu_bound(omega: np.ndarray, edges: np.ndarray, degree: int, epsilon: float) -> float:
    eigenvalues = np.linalg.eigvalsh(omega)
    inverse_l1 = max(eigenvalues.max(), 1 / eigenvalues.min())  # the best that Assumption 3 allows
    weakest = max(abs(omega.mean(axis=0))[edges].min() - epsilon, 0.0)
    largest = abs(omega).max() + epsilon
    return float(weakest**4 / (4 * largest * (inverse_l1 + degree * epsilon)) ** 2)


def _check(omega: np.ndarray, epsilon: float | None) -> None:
    if omega.ndim != 3 or omega.shape[1] != omega.shape[2] or not omega.size:
        raise InputError(f"precision has shape {omega.shape}, but must have shape (L, p, p).")
    if epsilon is not None and not 0 <= epsilon < np.inf:
        raise InputError(f"epsilon is {epsilon}, but must be a finite number, zero or more.")
    if (nonzero := omega.any(axis=0).sum()) > MAX_NONZERO:
        raise InputError(
            f"The matrices have {nonzero:,} nonzero entries, over the limit of {MAX_NONZERO:,}: "
            f"their Hessian would take {8e-9 * nonzero**2:,.1f} GB. Give sparse matrices, "
            "with exact zeros for absent edges."
        )
    for l, matrix in enumerate(omega):
        symmetric = np.isfinite(matrix).all() and np.allclose(matrix, matrix.T, atol=0)
        if not (symmetric and np.linalg.eigvalsh(matrix)[0] > 0):
            raise InputError(
                f"Group {l}'s matrix is not symmetric and positive definite. "
                "Give true precision matrices."
            )
