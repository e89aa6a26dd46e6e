"""Between stacks of symmetric matrices and lists of their entries."""

import numpy as np

from mglasso.solver.compilation import kernel
from mglasso.solver.point import Entries, copy


def to_dense(pairs: np.ndarray, values: np.ndarray, p: int) -> np.ndarray:
    stack = np.zeros((values.shape[1], p, p))
    _scatter(pairs, values, stack)
    return stack


@kernel
def _scatter(pairs: np.ndarray, values: np.ndarray, stack: np.ndarray) -> None:
    for e in range(len(pairs)):
        i, j = pairs[e, 0], pairs[e, 1]
        for l in range(len(stack)):
            stack[l, i, j] = stack[l, j, i] = values[e, l] or 0.0  # a zero has no sign


@kernel
def to_entries(stack: np.ndarray, allowed: np.ndarray) -> Entries:
    """The diagonal, and the allowed pairs that are nonzero in any group."""
    groups, p, _ = stack.shape
    pairs, used, size = np.empty((p * (p + 1) // 2, 2), np.uint32), np.empty(p, np.bool_), 0
    for i in range(p):
        used.fill(False)
        for l in range(groups):
            for j in range(i):
                used[j] |= (stack[l, i, j] != 0) & allowed[i, j]
        used[i] = True
        for j in range(i + 1):
            if used[j]:
                pairs[size, 0], pairs[size, 1] = i, j
                size += 1
    values = np.empty((size, groups))
    for e in range(size):
        copy(stack[:, pairs[e, 0], pairs[e, 1]], values[e])
    return pairs[:size], values
