"""The remedy for Mglasso's local minima.

With the rest held still, one entry's problem can have a minimum at zero and one on either side,
when the groups disagree about it strongly and μ is small. Descent stays in the one that it is in.
"""

import numpy as np

from mglasso.solver import multiplicative
from mglasso.solver.compilation import inner, kernel
from mglasso.solver.point import Objective, copy
from mglasso.solver.solution import Solution

_STEPS = 20
_LEAST_GAIN = 1e-6


def jump(objective: Objective, solution: Solution) -> np.ndarray | None:
    """Return a new start with each variable's most promising entry moved, if any can gain."""
    covariances, weights, _, allowed, (_, lam, mu) = objective
    partner, values = _best_jumps(
        covariances, weights, allowed, lam, mu, solution.precision, solution.covariance
    )
    if not values.size:
        return None
    start = solution.precision.copy()
    i = np.flatnonzero(partner >= 0)
    start[:, i, partner[i]] = start[:, partner[i], i] = values[i].T
    return start


@kernel
def _best_jumps(
    covariances: np.ndarray,
    weights: np.ndarray,
    allowed: np.ndarray,
    lam: float,
    mu: float,
    precision: np.ndarray,
    w: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    groups, p, _ = w.shape
    partner, values, gains = np.empty(p, np.int64), np.empty((p, groups)), np.zeros(p)
    a, b, sums = np.empty((groups, p)), np.empty((groups, p)), np.empty((3, p))
    variances, scratch, found = np.empty((groups, p)), np.empty((4, groups)), False
    for i in range(p):
        partner[i] = -1
        copy(w[:, i, i], variances[:, i])
        sums.fill(0.0)
        for l in range(groups):
            for j in range(i):
                a[l, j] = weights[l] * (variances[l, i] * variances[l, j] + w[l, i, j] ** 2)
            for j in range(i):
                gradient = weights[l] * (covariances[l, i, j] - w[l, i, j])
                b[l, j] = a[l, j] * precision[l, i, j] - gradient
            for j in range(i):
                sums[0, j] += a[l, j]
                sums[1, j] += b[l, j]
                sums[2, j] += b[l, j] ** 2
        for j in range(i):
            # With equal a, the entry's problem is convex unless the b spread by twice this.
            if sums[2, j] - sums[1, j] ** 2 / groups > mu * sums[0, j] and allowed[i, j]:
                copy(a[:, j], scratch[0])
                copy(b[:, j], scratch[1])
                copy(precision[:, i, j], scratch[2])
                gain = _improve(lam, mu, scratch[0], scratch[1], scratch[2], scratch[3])
                for end, other in ((i, j), (j, i)):
                    if gain > max(gains[end], _LEAST_GAIN):
                        partner[end], gains[end], found = other, gain, True
                        copy(scratch[2], values[end])
    return partner, values[: p * found]


@inner
def _improve(
    lam: float, mu: float, a: np.ndarray, b: np.ndarray, x: np.ndarray, trial: np.ndarray
) -> float:
    """Set x to the lowest of an entry's minima, and return how much lower that is."""
    before = best = _cost(lam, mu, a, b, x)
    size = 0.0
    for l in range(len(x)):
        size += abs(b[l]) / a[l] / len(x)
    for side in range(-1, 2):
        for l in range(len(x)):
            trial[l] = 0.0
        if side:
            multiplicative.spread(mu, a, b, side * size, trial)
        for _ in range(_STEPS):
            multiplicative.step(lam, mu, a, b, trial)
        cost = _cost(lam, mu, a, b, trial)
        if cost < best:
            best = cost
            copy(trial, x)
    return before - best


@inner
def _cost(lam: float, mu: float, a: np.ndarray, b: np.ndarray, x: np.ndarray) -> float:
    total = multiplicative.value(lam, mu, x)
    for l in range(len(x)):
        total += (0.5 * a[l] * x[l] - b[l]) * x[l]
    return total
