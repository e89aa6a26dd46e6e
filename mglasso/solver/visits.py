"""Visiting a variable: finding its neighbours, and its new row of the working covariance."""

import numpy as np

from mglasso.solver.compilation import inner, kernel
from mglasso.solver.inversion import combine_rows, without_underflow
from mglasso.solver.penalties import Terms
from mglasso.solver.point import copy, is_nonzero, row_excess
from mglasso.solver.regression import Workspace, regress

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
    tol: float,
    variables: np.ndarray,
    rows: np.ndarray,
    in_turn: bool,
) -> tuple[float, bool]:
    """Regress each of `variables`. Return the largest move, and whether a list ran out of room.

    If `in_turn`, each new row enters w at once. Otherwise w is only read, and `rows` gets them all.
    """
    p, groups, room = beta.shape
    space = Workspace(
        np.empty((groups, room, room)),
        np.empty((groups, room)),
        np.empty((groups, room)),
        np.empty(room, np.uint32),
        np.empty((room + 1, room)),
        np.empty((4, groups)),
    )
    g, pull = np.empty((groups, p)), np.empty(p)
    moved, crowded = 0.0, False
    for position in range(len(variables)):
        j, row = variables[position], rows[0 if in_turn else position]
        near, by, d = neighbours[j], beta[j], degree[j]
        for rounds_left in range(_ROUNDS - 1, -1, -1):
            move = regress(
                terms, weights, covariances, w, scale, j, near[:d], by, own[j], space, tol
            )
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
        degree[j] = d
        for l in range(groups):
            row[l, j] = 1 / own[j, l]
            for k in range(d):
                row[l, j] += by[l, k] * row[l, near[k]]
        if in_turn:
            enter_rows(w, variables[position : position + 1], rows)
    return moved, crowded


@kernel
def enter_rows(w: np.ndarray, variables: np.ndarray, rows: np.ndarray) -> None:
    for l in range(len(w)):
        matrix = w[l]
        for position in range(len(variables)):
            j, row = variables[position], rows[position, l]
            for k in range(len(row)):
                matrix[j, k] = without_underflow(row[k])
            for k in range(len(row)):
                matrix[k, j] = matrix[j, k]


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
