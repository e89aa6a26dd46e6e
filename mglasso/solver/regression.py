"""One variable's penalised regression on its neighbours, in all groups at once.

For variable j, write its column of Ω_l as −β_l Ω_l,jj. With G the neighbours' block of the working
covariance and s their sample covariances with j, the objective's terms in that column are

    Σ_l w_l [Ω_l,jj (β_l' G_l β_l − 2 s_l' β_l + S_l,jj) − log Ω_l,jj] + penalty.
"""

import numpy as np

from mglasso.solver import penalties
from mglasso.solver.cholesky import solve_semidefinite
from mglasso.solver.compilation import inner
from mglasso.solver.diagonal import rescale
from mglasso.solver.penalties import Terms
from mglasso.solver.stretching import stretch
from mglasso.solver.tethers import tether
from mglasso.solver.workspace import Lists, Workspace

_MAX_PASSES = 50
_PASSES_A_STRETCH = 3  # and more with many neighbours, where a stretch costs more


@inner
def regress(
    terms: Terms,
    weights: np.ndarray,
    covariances: np.ndarray,
    w: np.ndarray,
    scale: np.ndarray,
    lists: Lists,
    busy: np.ndarray,
    j: int,
    d: int,
    space: Workspace,
    tol: float,
) -> float:
    """Update j's β on d neighbours, and its Ω_l,jj. Return the largest standardised move."""
    neighbours, beta, own = lists.neighbours[j, :d], lists.beta[j], lists.own[j]
    _load(covariances, w, j, neighbours, beta, space)
    tied = penalties.ties_groups(terms)
    if not (tied or penalties.reach(terms)):
        return _least_squares(covariances[:, j, j], scale, neighbours, beta, own, space) / scale[j]
    tether(terms, weights, lists, busy, j, d, space)
    # The better the neighbours explain j, the further a small move may be from the answer.
    inflation = 0.0
    for l in range(len(own)):
        inflation += own[l] * covariances[l, j, j] / len(own)
    tol /= inflation**2
    first, seed = 0.0, j + 1
    period = _PASSES_A_STRETCH + d // 24
    for done in range(1, _MAX_PASSES + 1):
        seed = _shuffle(space.order[:d], seed)
        moved = _descend(terms, weights, scale, neighbours, beta, own, space) / scale[j]
        last = moved <= tol or done == _MAX_PASSES
        if last or tied:
            variances = covariances[:, j, j]
            moved = max(moved, rescale(terms, weights, variances, d, beta, own, space, last))
        first = max(first, moved)
        if last:
            break
        if done % period == 0:
            together = tied and (done // period % 2 == 1)
            size = len(own) if together else 1
            for l in range(0, len(own), size):
                stretch(terms, weights, l, l + size, d, beta, own, space)
    return first


@inner
def _least_squares(
    variances: np.ndarray,
    scale: np.ndarray,
    neighbours: np.ndarray,
    beta: np.ndarray,
    own: np.ndarray,
    space: Workspace,
) -> float:
    """With no penalty, as in a refit, each group's regression is one linear system."""
    d, moved = len(neighbours), 0.0
    for l in range(len(own)):
        change, left = space.residual[l, :d], variances[l]
        solve_semidefinite(space.gram[l], change)
        for k in range(d):
            beta[l, k] += change[k]
            left -= beta[l, k] * space.target[l, k]
            moved = max(moved, abs(change[k]) * scale[neighbours[k]])
        own[l] = 1 / max(left, 1e-14 * variances[l])
    return moved


@inner
def _shuffle(order: np.ndarray, seed: int) -> int:
    """On strongly correlated variables, descent in a fixed order takes many times more passes."""
    for k in range(1, len(order)):
        seed = (seed * 1664525 + 1013904223) & 0xFFFFFFFF
        other = np.uint32((seed * (k + 1)) >> 32)
        order[k], order[other] = order[other], order[k]
    return seed


@inner
def _load(
    covariances: np.ndarray,
    w: np.ndarray,
    j: int,
    neighbours: np.ndarray,
    beta: np.ndarray,
    space: Workspace,
) -> None:
    gram, target, residual, order = space.gram, space.target, space.residual, space.order
    for l in range(len(w)):
        for k in range(len(neighbours)):
            order[k] = k
            row, fitted = w[l, neighbours[k]], 0.0
            for m in range(len(neighbours)):
                gram[l, k, m] = row[neighbours[m]]
            for m in range(len(neighbours)):
                fitted += gram[l, k, m] * beta[l, m]
            target[l, k] = covariances[l, j, neighbours[k]]
            residual[l, k] = target[l, k] - fitted


@inner
def _descend(
    terms: Terms,
    weights: np.ndarray,
    scale: np.ndarray,
    neighbours: np.ndarray,
    beta: np.ndarray,
    own: np.ndarray,
    space: Workspace,
) -> float:
    """One pass of coordinate descent over the neighbours."""
    gram, _, residual, grip, anchor, order, _, vectors = space
    a, b, x, unexplained = vectors[0], vectors[1], vectors[2], vectors[3]
    groups, d, moved = len(own), len(neighbours), 0.0
    for l in range(groups):
        unexplained[l] = 1 / own[l]
    for position in range(d):
        k = order[position]
        for l in range(groups):
            x[l] = beta[l, k] * own[l]  # −Ω, which has the same penalty
            a[l] = weights[l] * gram[l, k, k] * unexplained[l] + grip[k]
            b[l] = weights[l] * (residual[l, k] + gram[l, k, k] * beta[l, k])
            b[l] += grip[k] * anchor[l, k]
        penalties.step(terms, a, b, x)
        for l in range(groups):
            change = x[l] * unexplained[l] - beta[l, k]
            if change != 0:
                beta[l, k] = x[l] * unexplained[l]
                for m in range(d):
                    residual[l, m] -= change * gram[l, k, m]
                moved = max(moved, abs(change) * scale[neighbours[k]])
    return moved
