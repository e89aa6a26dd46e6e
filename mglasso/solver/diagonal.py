"""A regression's update of its own diagonal entries, Ω_l,jj."""

import numpy as np

from mglasso.solver import penalties
from mglasso.solver.compilation import inner
from mglasso.solver.penalties import Terms
from mglasso.solver.point import is_nonzero
from mglasso.solver.workspace import Workspace


@inner
def rescale(
    terms: Terms,
    weights: np.ndarray,
    variances: np.ndarray,
    d: int,
    beta: np.ndarray,
    own: np.ndarray,
    space: Workspace,
    settled: bool,
) -> float:
    """Update the Ω_l,jj, first all by one factor and then each alone. Return the largest change.

    When one moves alone, the likelihood would have its column of Ω follow, and the penalty would
    hold the column still. `held` is the penalty's share in that, from 0 to 1.
    """
    target, residual, vectors = space.target, space.residual, space.vectors
    a, b, x, explained, held = vectors[0], vectors[1], vectors[2], vectors[3], vectors[4]
    size = total = _stiffness(terms, d, beta, own, space.grip, x, held)
    for l in range(len(own)):
        fitted = 0.0
        for k in range(d):
            fitted += beta[l, k] * (target[l, k] - residual[l, k])
        explained[l] = fitted
        if held[l]:
            held[l] /= held[l] + weights[l] * own[l] * fitted
        size += weights[l] * own[l] * (variances[l] - fitted)
        total += weights[l]
    factor = 1 / max(size / total, 0.3) if settled else 1.0
    for l in range(len(own)):
        x[l] = own[l] = own[l] * factor
        left = variances[l] - explained[l]
        a[l] = weights[l] * (max(left, 1 / x[l]) + 2 * held[l] * explained[l]) / x[l]
        b[l] = a[l] * x[l] - weights[l] * (left - 1 / x[l])
    penalties.step(penalties.at(terms, 0, 0), a, b, x)
    moved = abs(factor - 1)
    for l in range(len(own)):
        ratio = own[l] / max(x[l], 0.1 * own[l])
        own[l] /= ratio
        moved = max(moved, abs(ratio - 1))
        growth = 1 + held[l] * (ratio - 1)
        for k in range(d if held[l] else 0):
            beta[l, k] *= growth
            residual[l, k] = target[l, k] - growth * (target[l, k] - residual[l, k])
    return moved


@inner
def _stiffness(
    terms: Terms,
    d: int,
    beta: np.ndarray,
    own: np.ndarray,
    grip: np.ndarray,
    x: np.ndarray,
    alone: np.ndarray,
) -> float:
    """The curvature of penalty and tethers in scaling the column: `alone` by group, and in all."""
    together = 0.0
    alone.fill(0.0)
    for k in range(d if penalties.ties_groups(terms) else 0):
        for l in range(len(own)):
            x[l] = beta[l, k] * own[l]
        if is_nonzero(x):
            resistance = penalties.resistance(terms, x)
            for l in range(len(own)):
                alone[l] += (resistance + grip[k]) * x[l] ** 2
                together += 2 * grip[k] * x[l] ** 2
    return together
