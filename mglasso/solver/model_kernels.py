"""The loops behind Newton's model. W is the inverse, and D a step that is zero off `pairs`."""

import numpy as np

from mglasso.solver import penalties
from mglasso.solver.compilation import inner, kernel
from mglasso.solver.penalties import Terms
from mglasso.solver.point import copy

_PASSES = 3


@inner
def _add_entry(w: np.ndarray, i: int, j: int, d: float, dw: np.ndarray) -> None:
    """Keep the product D W up to date as d is added to D[i, j] and D[j, i]."""
    if d == 0:
        return
    for k in range(len(w)):
        dw[i, k] += d * w[j, k]
    if i != j:
        for k in range(len(w)):
            dw[j, k] += d * w[i, k]


@inner
def _dot(u: np.ndarray, v: np.ndarray) -> float:
    total = 0.0
    for k in range(len(u)):
        total += u[k] * v[k]
    return total


@kernel
def sandwich(pairs: np.ndarray, w: np.ndarray, d: np.ndarray) -> np.ndarray:
    """The entries of W D W at the given pairs, for each group."""
    groups, p, _ = w.shape
    out, dw, column = np.empty_like(d), np.empty((p, p)), np.empty(p)
    for l in range(groups):
        dw.fill(0.0)
        for e in range(len(pairs)):
            _add_entry(w[l], pairs[e, 0], pairs[e, 1], d[e, l], dw)
        for e in range(len(pairs)):
            if e == 0 or pairs[e, 0] != pairs[e - 1, 0]:
                copy(dw[:, pairs[e, 0]], column)
            out[e, l] = _dot(w[l, pairs[e, 1]], column)
    return out


@kernel
def descend(
    terms: Terms,
    pairs: np.ndarray,
    w: np.ndarray,
    stiffness: np.ndarray,
    gradient: np.ndarray,
    curvature: np.ndarray,
    unit: np.ndarray,
    origin: np.ndarray,
    x: np.ndarray,
    tol: float,
) -> float:
    """Cycle over the entries of x, and return the last pass's largest move as a gradient."""
    groups, p, _ = w.shape
    dw, column = np.zeros(w.shape), np.empty((groups, p))
    b, old = np.empty(groups), np.empty(groups)
    for e in range(len(pairs)):
        for l in range(groups):
            _add_entry(w[l], pairs[e, 0], pairs[e, 1], x[e, l] - origin[e, l], dw[l])
    for _ in range(_PASSES):
        moved = 0.0
        for e in range(len(pairs)):
            i, j = pairs[e, 0], pairs[e, 1]
            for l in range(groups):
                if e == 0 or i != pairs[e - 1, 0]:
                    copy(dw[l, :, i], column[l])
                slope = gradient[e, l] + stiffness[l] * _dot(w[l, j], column[l])
                old[l], b[l] = x[e, l], curvature[e, l] * x[e, l] - slope
            penalties.step(penalties.at(terms, i, j), curvature[e], b, x[e])
            for l in range(groups):
                _add_entry(w[l], i, j, x[e, l] - old[l], dw[l])
                column[l, i], column[l, j] = dw[l, i, i], dw[l, j, i]
                moved = max(moved, abs(x[e, l] - old[l]) * curvature[e, l] / unit[e])
        if moved <= tol:
            break
    return moved


@kernel
def total_penalty(terms: Terms, pairs: np.ndarray, x: np.ndarray) -> float:
    total = 0.0
    for e in range(len(pairs)):
        i, j = pairs[e, 0], pairs[e, 1]
        total += (1 if i == j else 2) * penalties.value(penalties.at(terms, i, j), x[e])
    return total
