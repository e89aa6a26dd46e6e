"""Edge strengths on a given graph, free of the ℓ1 shrinkage."""

import math
from typing import Any

import numpy as np

from mglasso.estimation.moments import Moments
from mglasso.estimation.settings import FitSettings
from mglasso.estimation.tuning import group_weights, penalty_of, support_of
from mglasso.solver.penalties import UNPENALISED, Group
from mglasso.solver.problem import Problem
from mglasso.solver.solution import Solution

_NEGLIGIBLE = 1e-6


def refit(
    moments: Moments,
    settings: FitSettings,
    pairs: np.ndarray,
    mu: float,
    bias: np.ndarray | None = None,
) -> Solution:
    """Maximise the likelihood on the graph with these (m, 2) edges.

    `bias` is taken off each edge's covariance by a penalty of that size on that edge alone, which
    keeps the matrices definite.
    """
    p, groups, (i, j) = moments.n_variables, len(moments.sizes), pairs.T
    options: dict[str, Any] = {"tol": settings.tol, "max_iter": settings.max_iter}
    options["support"] = support_of(pairs, p)
    fuses, correlations = keeps_mu(settings, groups), _definite(moments)
    if not fuses:
        correlations = _borrow(correlations, pairs, moments)
    covariances = moments.on_fitted_scale(correlations)
    if bias is not None and (bias > _NEGLIGIBLE).any():
        shifts = np.zeros((p, p))
        shifts[i, j] = shifts[j, i] = bias
        penalty = Group(0.0, math.sqrt(groups))
        fit = Problem(covariances, check=False).solve(penalty, penalty_weights=shifts, **options)
        if not (fuses and fit.converged):
            return fit
        covariances = fit.covariance  # on the graph, the sample's less the bias
    if not fuses:
        return Problem(covariances, check=False).solve(UNPENALISED, **options)
    problem = Problem(covariances, group_weights(moments.sizes, settings), check=False)
    return problem.solve(penalty_of(settings, 0.0, mu), **options)


def keeps_mu(settings: FitSettings, groups: int) -> bool:
    """Whether the refit still penalises differences between groups."""
    wanted = settings.penalty == "fused" or (settings.penalty != "group" and settings.fixes_mu)
    return wanted and groups > 1


def _definite(moments: Moments) -> np.ndarray:
    """Move singular correlations towards the identity by the weight of one more sample.

    A refit then exists on every graph, also with duplicated columns or few samples.
    """
    if not moments.singular.any():
        return moments.correlations
    moved = (
        moments.correlations * (1 - moments.singular / (moments.effective_sizes + 1))[:, None, None]
    )
    np.einsum("lii->li", moved)[:] = 1.0
    return moved


def _borrow(correlations: np.ndarray, pairs: np.ndarray, moments: Moments) -> np.ndarray:
    """Move smaller groups' correlations towards the pooled ones, as if lent samples.

    No group is lent more than would make it the largest, and no edge's correlation moves by more
    than a standard error (Efron and Morris's limited translation), so real differences survive.
    """
    sizes, (i, j) = moments.effective_sizes, pairs.T
    if sizes.min() == sizes.max():
        return correlations
    pooled = np.tensordot(sizes / sizes.sum(), correlations, 1)
    own, common = correlations[:, i, j], pooled[i, j]
    moved = np.tanh(np.arctanh(own) + np.sign(common - own) / np.sqrt(sizes)[:, None])
    varies = moments.spreads > 0
    counted = (common != own) & varies[:, i] & varies[:, j]
    limits = np.divide(moved - own, common - own, out=np.ones_like(own), where=counted)
    shares = np.minimum(limits.min(axis=1, initial=1.0), 1 - sizes / sizes.max())
    borrowed = pooled - correlations
    borrowed *= shares[:, None, None]
    borrowed += correlations
    return moments.isolate_constants(borrowed)
