"""The objective, and its value and KKT residual at a point."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mglasso.solver import penalties
from mglasso.solver.compilation import inlined, inner, kernel, signed
from mglasso.solver.linalg import invert
from mglasso.solver.penalties import Penalty

# Pairs (m, 2) with i ≥ j, row by row, and their values (m, L).
Entries = tuple[np.ndarray, np.ndarray]

_NO_PAIRS, _NO_MARKS = np.empty((0, 2), np.uint32), np.empty((0, 0), bool)


class Objective(NamedTuple):
    """Where all rows of a (p, p) array are alike it has only one, so read it with `row_of`."""

    covariances: np.ndarray  # (L, p, p)
    weights: np.ndarray  # (L,)
    scale: np.ndarray  # (p,), the root of each variable's mean variance
    allowed: np.ndarray  # (p, p), the pairs that may be nonzero
    pair_weights: np.ndarray  # (p, p), of the sparsity penalty
    penalty: Penalty


@dataclass(frozen=True)
class Point:
    """Positive definite matrices, held as entries, with their inverses and their certificate."""

    pairs: np.ndarray
    values: np.ndarray
    inverse: np.ndarray  # (L, p, p)
    losses: np.ndarray  # (L,)
    value: float
    residual: float
    unbounded: bool

    def meets(self, tol: float) -> bool:
        return self.residual <= tol and not self.unbounded


def evaluate(objective: Objective, pairs: np.ndarray, values: np.ndarray) -> Point | None:
    """Return the point with these entries, or None if a matrix is not positive definite."""
    _, weights, _, _, pair_weights, penalty = objective
    inverse = np.empty_like(objective.covariances)
    log_dets, traces, g = np.zeros((3, len(weights)))
    for l, entries in enumerate(values.T.copy()):
        log_dets[l] = invert(pairs, entries, inverse[l])
        if log_dets[l] == -np.inf:
            return None
    total, slope, residual = _assess(objective, pairs, values, inverse, traces, g)
    residual = max(residual, scan_zeros(objective, inverse, pairs, values)[0])
    losses = traces - log_dets
    value = total + float(weights @ losses)
    # With nothing to shrink them, singular covariances let the matrices grow without end while the
    # residual vanishes. At a true minimum the objective is flat along Ω itself, and each direction
    # of endless growth takes a group's weight from that slope.
    unbounded = bool(slope < -0.5 * min(weights) and not penalty.threshold * pair_weights.min())
    point = Point(pairs, values, inverse, losses, value, residual, unbounded)
    return point if value < np.inf else None


def repair(objective: Objective, pairs: np.ndarray, values: np.ndarray) -> Point | None:
    """Evaluate the entries, weakening the edges as far as it takes to make them definite."""
    point = evaluate(objective, pairs, values)
    for kept in () if point else (0.98, 0.9, 0.7, 0.4, 0.0):
        if point := evaluate(objective, pairs, values * np.where(np.diff(pairs), kept, 1.0)):
            break
    return point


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


def empty_graph(objective: Objective) -> Entries:
    pairs = np.arange(len(objective.scale), dtype=np.uint32).repeat(2).reshape(-1, 2)
    return pairs, np.divide(1, objective.covariances.diagonal(0, 1, 2).T, order="C")


def _pairs_of(marked: np.ndarray) -> np.ndarray:
    """The diagonal, and the pairs below it that a (p, p) mask marks. The mask is changed."""
    np.fill_diagonal(marked, True)
    i, j = np.divmod(np.flatnonzero(marked), len(marked))
    return np.column_stack([i, j])[i >= j].astype(np.uint32)


def to_entries(stack: np.ndarray, allowed: np.ndarray) -> Entries:
    """The diagonal, and the allowed pairs that are nonzero in any group."""
    pairs = _pairs_of((stack != 0).any(axis=0) & allowed)
    return pairs, stack[:, pairs[:, 0], pairs[:, 1]].T.copy()


def widen(pairs: np.ndarray, values: np.ndarray, marked: np.ndarray) -> Entries:
    """The nonzero entries, with zeros at the other pairs that a mask marks. The mask is changed."""
    live = values.any(axis=1)
    marked[pairs[live, 0], pairs[live, 1]] = True
    wider, key = _pairs_of(marked), np.array([len(marked), 1])
    filled = np.zeros((len(wider), values.shape[1]))
    filled[np.searchsorted(wider @ key, pairs[live] @ key)] = values[live]
    return wider, filled


def to_dense(point: Point) -> np.ndarray:
    stack = np.zeros(point.inverse.shape)
    _scatter(point.pairs, point.values, stack)
    return stack


def scan_zeros(
    objective: Objective,
    inverse: np.ndarray | None,
    pairs: np.ndarray = _NO_PAIRS,
    values: np.ndarray = np.empty((0, 0)),  # noqa: B008
    marked: np.ndarray = _NO_MARKS,
) -> tuple[float, float]:
    """Check the condition for a zero at each allowed pair but the nonzero entries that are given.

    No inverse stands for a diagonal one. Pairs that fail are marked below the diagonal. Returns the
    largest violation twice: free of units, and over its pair's weight.
    """
    groups, p, _ = objective.covariances.shape
    inverse = np.zeros((groups, 1, p)) if inverse is None else inverse
    return _scan(objective, inverse, pairs, values, marked, np.empty((groups, p)), np.empty(p))


@inner
def row_of(array: np.ndarray, i: int) -> int:
    return min(i, array.shape[-2] - 1)


@inlined
def penalty_at(objective: Objective, i: int, j: int) -> Penalty:
    """The penalty on entry (i, j)."""
    weight = objective.pair_weights[row_of(objective.pair_weights, i), j]
    here = penalties.on_pair(objective.penalty, weight)
    return penalties.on_diagonal(here) if i == j else here


@inner
def is_nonzero(x: np.ndarray) -> bool:
    found = False
    for l in range(len(x)):
        found |= x[l] != 0
    return found


@kernel
def _scatter(pairs: np.ndarray, values: np.ndarray, stack: np.ndarray) -> None:
    for e in range(len(pairs)):
        i, j = pairs[e, 0], pairs[e, 1]
        for l in range(len(stack)):
            stack[l, i, j] = stack[l, j, i] = values[e, l] or 0.0  # a zero has no sign


@kernel
def _assess(
    objective: Objective,
    pairs: np.ndarray,
    values: np.ndarray,
    inverse: np.ndarray,
    traces: np.ndarray,
    g: np.ndarray,
) -> tuple[float, float, float]:
    """Set each tr(S Ω). Return the penalty, the objective's slope along Ω, and the KKT residual."""
    covariances, weights, scale = objective.covariances, objective.weights, objective.scale
    total = slope = residual = 0.0
    for e in range(len(pairs)):
        i, j, x = signed(pairs[e, 0]), signed(pairs[e, 1]), values[e]
        if is_nonzero(x):
            penalty, times = penalty_at(objective, i, j), 1.0 if i == j else 2.0
            total += times * penalties.value(penalty, x)
            slope += times * penalties.radial_slope(penalty, x)
            for l in range(len(x)):
                traces[l] += times * covariances[l, i, j] * x[l]
                g[l] = weights[l] * (covariances[l, i, j] - inverse[l, i, j])
            residual = max(residual, penalties.violation(penalty, g, x, scale[i] * scale[j]))
    for l in range(len(traces)):
        slope += weights[l] * (traces[l] - len(scale))
    return total, slope, residual


@kernel
def _scan(
    objective: Objective,
    inverse: np.ndarray,
    pairs: np.ndarray,
    values: np.ndarray,
    marked: np.ndarray,
    g: np.ndarray,
    violations: np.ndarray,
) -> tuple[float, float]:
    covariances, weights, scale, allowed, pair_weights, penalty = objective
    residual = weighted = 0.0
    e = 0
    for i in range(len(scale)):
        row = min(i, inverse.shape[1] - 1)
        for l in range(len(g)):
            weight = weights[l]
            for j in range(i):
                g[l, j] = weight * (covariances[l, i, j] - inverse[l, row, j])
        by, may = pair_weights[row_of(pair_weights, i)], allowed[row_of(allowed, i)]
        penalties.zero_violations(penalty, by, g, violations[:i])
        while e < len(pairs) and pairs[e, 0] == i:
            if is_nonzero(values[e]):
                violations[pairs[e, 1]] = 0.0
            e += 1
        found = False
        for j in range(i):
            found |= (violations[j] > 0) & may[j]
        for j in range(i if found else 0):
            if (violations[j] > 0) & may[j]:
                residual = max(residual, violations[j] / (scale[i] * scale[j]))
                weighted = max(weighted, violations[j] / by[j])
                if len(marked):
                    marked[i, j] = True
    return residual, weighted
