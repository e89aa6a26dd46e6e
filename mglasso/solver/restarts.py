"""Restarts from local minima, for a penalty that is not convex.

With the rest held still, one entry's problem can have a minimum at zero and one on either side,
when the groups disagree about it strongly and μ is small. Descent stays in the one that it is in.
"""

import numpy as np

from mglasso.solver import penalties
from mglasso.solver.compilation import inlined, kernel
from mglasso.solver.objective import Objective, penalty_at, row_of
from mglasso.solver.penalties import Penalty
from mglasso.solver.solution import Solution

_STEPS = 20
_LEAST_GAIN = 1e-6


def concave_variables(objective: Objective) -> np.ndarray:
    """Mark the variables with an entry whose problem, in the empty graph, is near to concave."""
    groups, p, _ = objective.covariances.shape
    nothing = np.zeros((groups, 1, p))
    return _search(objective, nothing, nothing, objective.covariances, 0)[0] >= 0


def new_start(objective: Objective, solution: Solution) -> np.ndarray | None:
    """Move each variable's most promising entry to its lowest minimum. None if none can gain."""
    precision, w = solution.precision, solution.covariance
    partner, values, gains = _search(objective, precision, w, w, _STEPS)
    if not (i := (gains > _LEAST_GAIN).nonzero()[0]).size:
        return None
    start = precision.copy()
    start[:, i, partner[i]] = start[:, partner[i], i] = values[i].T
    return start


def _search(
    objective: Objective, precision: np.ndarray, w: np.ndarray, diagonals: np.ndarray, steps: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    groups, _, p = w.shape
    found = np.empty(p, np.int64), np.empty((p, groups)), np.empty(p)
    variances = diagonals.diagonal(0, 1, 2).copy()
    _best_moves(objective, precision, w, variances, steps, *found, np.empty((4, groups)))
    return found


@kernel
def _best_moves(
    objective: Objective,
    precision: np.ndarray,
    w: np.ndarray,
    variances: np.ndarray,
    steps: int,
    partner: np.ndarray,
    values: np.ndarray,
    gains: np.ndarray,
    vectors: np.ndarray,
) -> None:
    """For each variable, find the partner and values that gain most, among its concave entries."""
    covariances, weights, allowed = objective.covariances, objective.weights, objective.allowed
    a, b, x, groups = vectors[0], vectors[1], vectors[2], len(w)
    for i in range(len(gains)):
        row, partner[i], gains[i] = min(i, w.shape[1] - 1), -1, -1.0
        for j in range(i):
            curvature = 0.0
            for l in range(groups):
                x[l], fitted = precision[l, row, j], w[l, row, j]
                a[l] = weights[l] * (variances[l, i] * variances[l, j] + fitted * fitted)
                b[l] = a[l] * x[l] - weights[l] * (covariances[l, i, j] - fitted)
                curvature += a[l]
            # With equal a, the entry's problem is convex up to twice this.
            concave = penalties.concavity(objective.penalty, b) > curvature / 2
            if concave and allowed[row_of(allowed, i), j]:
                gain = _improve(penalty_at(objective, i, j), a, b, x, vectors[3], steps)
                for end in (i, j):
                    if gain > gains[end]:
                        partner[end], gains[end] = i + j - end, gain
                        for l in range(groups):
                            values[end, l] = x[l]


@inlined
def _improve(
    penalty: Penalty, a: np.ndarray, b: np.ndarray, x: np.ndarray, trial: np.ndarray, steps: int
) -> float:
    """Set x to the lowest of an entry's minima, and return how much lower that is."""
    mean = size = before = best = 0.0
    for l in range(len(x)):
        trial[l] = x[l]
        mean += b[l] / a[l] / len(x)
        size += abs(b[l]) / a[l] / len(x)
    for side in range(-2, 2):  # x as it is, then descents from below zero, from zero and from above
        for l in range(len(x) if side > -2 else 0):
            trial[l] = b[l] / a[l] - mean + side * size if side else 0.0
        for _ in range(steps if side > -2 else 0):
            penalties.step(penalty, a, b, trial)
        cost = penalties.value(penalty, trial)
        for l in range(len(x)):
            cost += (0.5 * a[l] * trial[l] - b[l]) * trial[l]
        if side == -2:
            before = best = cost
        elif cost < best:
            best = cost
            for l in range(len(x)):
                x[l] = trial[l]
    return before - best
