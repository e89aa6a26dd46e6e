"""Splitting a problem into blocks of variables that no edge will join.

Between blocks every inverse is zero, so the gradient is the covariance itself. Where the penalty
holds that, solving the blocks apart meets the optimality conditions of the whole exactly.
"""

from collections.abc import Iterable

import numpy as np

from mglasso.solver.compilation import inner, kernel
from mglasso.solver.objective import Objective, scan_zeros
from mglasso.solver.solution import Solution

_SMALL = 64  # variables. Below this, a call costs more than it saves.
_MOST = 0.8  # of the variables. Above this, copying a block costs more than it saves.


def components(objective: Objective, *graphs: np.ndarray) -> np.ndarray:
    """Label the variables that are linked, through failing the zero condition or in a stack."""
    p = len(objective.scale)
    linked, labels = np.zeros((p, p), bool), np.arange(p)
    for stack in graphs:
        linked |= (stack != 0).any(axis=0) & objective.allowed
    scan_zeros(objective, None, marked=linked)
    _label(linked, labels)
    return labels


def split(
    objective: Objective, start: np.ndarray | None, concave: np.ndarray | None
) -> list[np.ndarray]:
    """Return the variables of each block to solve apart. For speed, small blocks go together.

    A block with a `concave` variable stays alone, as others would bear on which minimum it finds.
    """
    p, sensitive = len(objective.scale), concave is not None and concave.any()
    if p <= 2 * _SMALL and not sensitive:
        return [np.arange(p)]
    labels = components(objective) if start is None else components(objective, start)
    sizes = np.bincount(labels, minlength=p)
    if sizes.max() > _MOST * p and not sensitive:
        return [np.arange(p)]
    small = sizes < _SMALL
    if sensitive:
        small[labels[concave]] = sizes[labels[concave]] == 1
    batches = np.where(small, p + np.cumsum(sizes * small) // _SMALL, np.arange(p))
    return blocks_of(batches[labels])


def blocks_of(labels: np.ndarray) -> list[np.ndarray]:
    order = np.argsort(labels, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(labels[order])) + 1)


def take(array: np.ndarray, block: np.ndarray) -> np.ndarray:
    """A block of a stack, or of a (p, p) array that may have only one row."""
    if len(block) == array.shape[-1]:
        return array
    if array.shape[-2] == 1:
        return array.take(block, axis=-1)
    return array.reshape(*array.shape[:-2], -1).take(_places(block, array.shape[-1]), axis=-1)


def restrict(objective: Objective, block: np.ndarray) -> Objective:
    if len(block) == len(objective.scale):
        return objective
    return objective._replace(
        covariances=take(objective.covariances, block),
        scale=objective.scale[block],
        allowed=take(objective.allowed, block),
        pair_weights=take(objective.pair_weights, block),
    )


def join(blocks: list[np.ndarray], solutions: Iterable[Solution]) -> Solution:
    parts = list(solutions)
    if len(parts) == 1:
        return parts[0]
    p = sum(map(len, blocks))
    precision, covariance = (np.zeros((len(parts[0].losses), p, p)) for _ in range(2))
    for block, part in zip(blocks, parts, strict=True):
        places = _places(block, p)
        for l in range(len(precision)):
            precision[l].ravel()[places] = part.precision[l]
            covariance[l].ravel()[places] = part.covariance[l]
    return Solution(
        precision,
        covariance,
        objective=sum(part.objective for part in parts),
        losses=np.sum([part.losses for part in parts], axis=0),
        kkt_residual=max(part.kkt_residual for part in parts),
        converged=all(part.converged for part in parts),
        iterations=max(part.iterations for part in parts),
    )


def _places(block: np.ndarray, p: int) -> np.ndarray:
    return block[:, None] * p + block


@inner
def _root(parent: np.ndarray, i: int) -> int:
    while parent[i] != i:
        parent[i] = parent[parent[i]]
        i = parent[i]
    return i


@kernel
def _label(linked: np.ndarray, parent: np.ndarray) -> None:
    for i in range(len(parent)):
        for j in range(i):
            if linked[i, j]:
                parent[_root(parent, j)] = i
    for i in range(len(parent)):
        parent[i] = _root(parent, i)
