"""Visiting a variable: finding its neighbours, and its new row of the working covariance."""

import numpy as np

from mglasso.solver.compilation import inner, kernel
from mglasso.solver.inversion import combine_rows, without_underflow
from mglasso.solver.penalties import Terms
from mglasso.solver.point import copy, is_nonzero, row_excess
from mglasso.solver.regression import regress
from mglasso.solver.workspace import Lists, Workspace

_ROUNDS = 4  # regressions in one visit, each with more neighbours than the last
_NEWCOMERS = 8  # the neighbours may double in a round, or grow by this many


@kernel
def visit(
    covariances: np.ndarray,
    weights: np.ndarray,
    scale: np.ndarray,
    allowed: np.ndarray,
    terms: Terms,
    w: np.ndarray,
    degree: np.ndarray,
    neighbours: np.ndarray,
    beta: np.ndarray,
    own: np.ndarray,
    moves: np.ndarray,
    busy: np.ndarray,
    tol: float,
    overshoot: float,
    variables: np.ndarray,
    rows: np.ndarray,
) -> bool:
    """Regress each of `variables`, and set its move. Return whether a list ran out of room.

    Each sees the rows of those before it, unless they are `busy`, which means side by side with
    other threads. Then w is only read, and `rows` gets the new rows.
    """
    lists, in_turn = Lists(degree, neighbours, beta, own), not busy[variables[0]]
    p, groups, room = beta.shape
    space = Workspace(
        np.empty((groups, room, room)),
        np.empty((groups, room)),
        np.empty((groups, room)),
        np.empty(room),
        np.empty((groups, room)),
        np.empty(room, np.uint32),
        np.empty((room + 1, room)),
        np.empty((5, groups)),
    )
    g, pull = np.empty((groups, p)), np.empty(p)
    # Writing one column of a large matrix misses the cache in every row, so columns go together.
    together = 16 if in_turn and p > 400 else 1
    crowded, everyone = False, np.arange(p, dtype=np.uint32)
    for position in range(len(variables)):
        j, row = variables[position], rows[0 if in_turn else position]
        pending = variables[position - position % together : position]
        near, by, d, moved = neighbours[j], beta[j], degree[j], 0.0
        for rounds_left in range(_ROUNDS - 1, -1, -1):
            _mirror(w, near[:d], pending)
            move = regress(terms, weights, covariances, w, scale, lists, busy, j, d, space, tol)
            d = _drop_zeros(near[:d], by)
            for l in range(groups):
                combine_rows(w[l], near[:d], by[l], row[l])
            row_excess(covariances, weights, terms, j, row, g, pull)
            places = near[d : d + max(_NEWCOMERS, d)]
            count, strongest = _rank_newcomers(pull, allowed[j], scale, j, near[:d], places)
            moved = max(moved, move, 0.0 if rounds_left and count else strongest)
            crowded |= d + count == room < p
            if not (count and rounds_left):
                break
            for l in range(groups):
                by[l, d : d + count].fill(0.0)
            d += count
        degree[j], moves[j] = d, moved
        for l in range(groups):
            row[l, j] = 1 / own[j, l]
            for k in range(d):
                row[l, j] += by[l, k] * row[l, near[k]]
        if overshoot:
            _mirror(w, variables[position : position + 1], pending)
            _relax(w, j, row, overshoot)
        if in_turn:
            _set_row(w, j, row, pending)
            if len(pending) + 1 == together or position + 1 == len(variables):
                _mirror(w, everyone, variables[position - len(pending) : position + 1])
    return crowded


@kernel
def enter_rows(w: np.ndarray, variables: np.ndarray, rows: np.ndarray) -> None:
    for position in range(len(variables)):
        _set_row(w, variables[position], rows[position], variables[:position])
    _mirror(w, np.arange(w.shape[1], dtype=np.uint32), variables)


@inner
def _relax(w: np.ndarray, j: int, row: np.ndarray, overshoot: float) -> None:
    """Go past j's new covariances by a share of their change."""
    for l in range(len(w)):
        variance = row[l, j]
        for k in range(row.shape[1]):
            row[l, k] += overshoot * (row[l, k] - w[l, j, k])
        row[l, j] = variance


@inner
def _set_row(w: np.ndarray, j: int, row: np.ndarray, pending: np.ndarray) -> None:
    """Set row j, and column j only in the rows whose own columns are still `pending`."""
    for l in range(len(w)):
        for k in range(row.shape[1]):
            w[l, j, k] = without_underflow(row[l, k])
        for k in range(len(pending)):
            w[l, pending[k], j] = w[l, j, pending[k]]


@inner
def _mirror(w: np.ndarray, rows: np.ndarray, pending: np.ndarray) -> None:
    """Bring the pending columns up to date in the given rows."""
    for l in range(len(w)):
        matrix = w[l]
        for k in range(len(rows)):
            for m in range(len(pending)):
                matrix[rows[k], pending[m]] = matrix[pending[m], rows[k]]


@inner
def _drop_zeros(near: np.ndarray, coefficients: np.ndarray) -> int:
    kept = 0
    for k in range(len(near)):
        if is_nonzero(coefficients[:, k]):
            near[kept] = near[k]
            copy(coefficients[:, k], coefficients[:, kept])
            kept += 1
    return kept


@inner
def _rank_newcomers(
    pull: np.ndarray,
    allowed: np.ndarray,
    scale: np.ndarray,
    j: int,
    near: np.ndarray,
    out: np.ndarray,
) -> tuple[int, float]:
    """List the variables that pull hardest to join j's neighbours. Return how many and how hard."""
    pull[j] = 0.0
    for k in range(len(near)):
        pull[near[k]] = 0.0
    found = False
    for k in range(len(pull)):
        found |= (pull[k] > 0) & allowed[k]
    if not found or not len(out):
        return 0, 1.0 * found
    count, bar = 0, 0.0
    for k in range(len(pull)):
        pull[k] *= allowed[k] / scale[k]
    for k in range(len(pull)):
        if pull[k] > bar:
            place = min(count, len(out) - 1)
            count = place + 1
            while place and pull[out[place - 1]] < pull[k]:
                out[place] = out[place - 1]
                place -= 1
            out[place] = k
            bar = pull[out[-1]] if count == len(out) else 0.0
    return count, pull[out[0]] / scale[j]
