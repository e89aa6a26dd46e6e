"""The objective, and what the solver needs to know of it at one point."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mglasso.solver import penalties
from mglasso.solver.compilation import inner, kernel
from mglasso.solver.inversion import invert
from mglasso.solver.penalties import Terms

# Pairs (m, 2) with i ≥ j, row by row, and their values (m, L).
Entries = tuple[np.ndarray, np.ndarray]


class Objective(NamedTuple):
    covariances: np.ndarray  # (L, p, p)
    weights: np.ndarray  # (L,)
    scale: np.ndarray  # (p,), the root of each variable's mean variance
    allowed: np.ndarray  # (p, p), the pairs that may be nonzero
    terms: Terms


@dataclass(frozen=True)
class Point:
    """Positive definite matrices, held as the entries that are nonzero or ought to be."""

    pairs: np.ndarray  # (m, 2), with i ≥ j, row by row
    values: np.ndarray  # (m, L)
    inverse: np.ndarray  # (L, p, p)
    losses: np.ndarray  # (L,)
    value: float
    residual: float
    runaway: bool

    def meets(self, tol: float) -> bool:
        return self.residual <= tol and not self.runaway


def evaluate(objective: Objective, pairs: np.ndarray, values: np.ndarray) -> Point | None:
    """Return the point with these entries, or None if a matrix is not positive definite."""
    inverse = np.empty_like(objective.covariances)
    log_dets = np.empty(len(inverse))
    for l, entries in enumerate(values.T.copy()):
        log_dets[l] = invert(pairs, entries, inverse[l])
        if log_dets[l] == -np.inf:
            return None
    losses = -log_dets
    pairs, values, value, residual = _survey(*objective, pairs, values, inverse, losses)
    # With nothing to shrink them, singular covariances let the matrices grow without end while the
    # residual vanishes. A true minimum has mean tr(S Ω) = p, and each runaway direction costs 1.
    _, weights, scale, _, (is_multiplicative, first, second) = objective
    shrinks = first or (second and not is_multiplicative)
    runaway = not shrinks and bool(weights @ (len(scale) - losses - log_dets) > weights.min() / 2)
    return (
        Point(pairs, values, inverse, losses, value, residual, runaway) if value < np.inf else None
    )


def repair(objective: Objective, pairs: np.ndarray, values: np.ndarray) -> Point | None:
    """Evaluate the entries, weakening the edges as far as it takes to make them definite."""
    point = evaluate(objective, pairs, values)
    for kept in () if point else (0.98, 0.9, 0.7, 0.4, 0.0):
        if point := evaluate(objective, pairs, values * np.where(np.diff(pairs), kept, 1.0)):
            break
    return point


def empty_graph(objective: Objective) -> Entries:
    pairs = np.arange(len(objective.scale), dtype=np.uint32).repeat(2).reshape(-1, 2)
    return pairs, np.divide(1, objective.covariances.diagonal(0, 1, 2).T, order="C")


def better(new: Point | None, old: Point | None) -> Point | None:
    """The lower point or, where rounding could decide that, the more nearly stationary one."""
    if not (new and old):
        return new or old
    if new.value < old.value and new.residual < old.residual:
        return new
    i, j = old.pairs.T
    cancelled = np.abs(old.values.T * old.inverse[:, i, j]).sum()  # these terms sum to about Lp
    rounding = 2e-16 * (abs(old.value) + cancelled)
    allowance = 500 * rounding if new.residual < old.residual else -5 * rounding
    return new if new.value < old.value + allowance else old


@inner
def is_nonzero(x: np.ndarray) -> bool:
    found = False
    for l in range(len(x)):
        found |= x[l] != 0
    return found


@inner
def copy(source: np.ndarray, target: np.ndarray) -> None:
    """The same as `target[:] = source`, which takes seconds to compile."""
    for k in range(len(source)):
        target[k] = source[k]


@inner
def row_excess(
    covariances: np.ndarray,
    weights: np.ndarray,
    terms: Terms,
    i: int,
    fitted: np.ndarray,
    g: np.ndarray,
    pull: np.ndarray,
) -> None:
    """Along row i, set g to the likelihood's gradient and `pull` to its excess over the penalty.

    `fitted` (L, p) stands for row i of each inverse.
    """
    for l in range(len(g)):
        weight = weights[l]
        for j in range(len(pull)):
            g[l, j] = weight * (covariances[l, i, j] - fitted[l, j])
    penalties.excess(terms, g, pull)


@kernel
def _survey(
    covariances: np.ndarray,
    weights: np.ndarray,
    scale: np.ndarray,
    allowed: np.ndarray,
    terms: Terms,
    pairs: np.ndarray,
    values: np.ndarray,
    inverse: np.ndarray,
    losses: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, float, float]:
    """Add the traces to `losses`. Return the working set, the objective and the KKT residual."""
    groups, p, _ = covariances.shape
    g, pull, held = np.empty((groups, p)), np.empty(p), np.zeros(p, np.int64)
    chosen = np.empty((p * (p + 1) // 2, 3), np.uint32)
    penalty = residual = 0.0
    e = size = 0
    for i in range(p):
        row_excess(covariances, weights, terms, i, inverse[:, i], g, pull[: i + 1])
        while e < len(pairs) and pairs[e, 0] == i:
            j = pairs[e, 1]
            if is_nonzero(values[e]):
                here, times = penalties.at(terms, i, j), 1 if i == j else 2
                penalty += times * penalties.value(here, values[e])
                for l in range(groups):
                    losses[l] += times * covariances[l, i, j] * values[e, l]
                unit = scale[i] * scale[j]
                residual = max(residual, penalties.violation(here, g[:, j], values[e], unit))
                held[j], pull[j] = e + 1, np.inf
            e += 1
        for j in range(i + 1):
            if pull[j] > 0 and (held[j] or allowed[i, j]):
                if not held[j]:
                    residual = max(residual, pull[j] / (scale[i] * scale[j]))
                chosen[size, 0], chosen[size, 1], chosen[size, 2] = i, j, held[j]
                held[j] = 0
                size += 1
    new_pairs, new_values = np.empty((size, 2), np.uint32), np.zeros((size, groups))
    for e in range(size):
        copy(chosen[e, :2], new_pairs[e])
        if chosen[e, 2]:
            copy(values[chosen[e, 2] - 1], new_values[e])
    for l in range(groups):
        penalty += weights[l] * losses[l]
    return new_pairs, new_values, penalty, residual
