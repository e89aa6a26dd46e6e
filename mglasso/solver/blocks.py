"""Splitting a problem into sets of variables that no edge will join.

Between such sets every inverse is zero, so the gradient is the covariance itself. Where the penalty
holds that, solving the sets apart meets the optimality conditions of the whole exactly.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np

from mglasso.solver.compilation import inner, kernel
from mglasso.solver.penalties import Terms
from mglasso.solver.point import Objective, row_excess
from mglasso.solver.solution import Solution

_SMALL = 64  # variables. Below this, a call costs more than it saves.
_MOST = 0.8  # of the variables. Above this, copying a block costs more than it saves.


def split(objective: Objective, start: np.ndarray | None) -> list[np.ndarray]:
    """Return the variables of each block, or nothing if the problem is better solved whole."""
    p = len(objective.scale)
    if p <= 2 * _SMALL:
        return []
    kept: Any = np.empty((0, p), bool) if start is None else start.any(axis=0)
    labels = _components(*objective, kept)
    sizes = np.bincount(labels, minlength=p)
    if sizes.max() > _MOST * p:
        return []
    small = sizes < _SMALL
    batch = np.where(small, p + np.cumsum(sizes * small) // _SMALL, np.arange(p))[labels]
    order = np.argsort(batch, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(batch[order])) + 1)


def restrict(objective: Objective, block: np.ndarray) -> Objective:
    return objective._replace(
        covariances=take(objective.covariances, block),
        scale=objective.scale[block],
        allowed=objective.allowed[block].take(block, axis=1),
    )


def join(blocks: list[np.ndarray], solutions: Iterable[Solution]) -> Solution:
    parts = list(solutions)
    p = sum(map(len, blocks))
    precision, covariance = (np.zeros((len(parts[0].losses), p, p)) for _ in range(2))
    for block, part in zip(blocks, parts, strict=True):
        _place(part.precision, block, precision)
        _place(part.covariance, block, covariance)
    return Solution(
        precision,
        covariance,
        objective=sum(part.objective for part in parts),
        losses=np.sum([part.losses for part in parts], axis=0),
        kkt_residual=max(part.kkt_residual for part in parts),
        converged=all(part.converged for part in parts),
        iterations=max(part.iterations for part in parts),
    )


def take(stack: np.ndarray, block: np.ndarray) -> np.ndarray:
    out = np.empty((len(stack), len(block), len(block)))
    _take(stack, block, out)
    return out


@kernel
def _take(stack: np.ndarray, block: np.ndarray, out: np.ndarray) -> None:
    for l in range(len(stack)):
        for i in range(len(block)):
            for j in range(len(block)):
                out[l, i, j] = stack[l, block[i], block[j]]


@kernel
def _place(part: np.ndarray, block: np.ndarray, stack: np.ndarray) -> None:
    for l in range(len(stack)):
        for i in range(len(block)):
            for j in range(len(block)):
                stack[l, block[i], block[j]] = part[l, i, j]


@inner
def _root(parent: np.ndarray, i: int) -> int:
    while parent[i] != i:
        parent[i] = parent[parent[i]]
        i = parent[i]
    return i


@kernel
def _components(
    covariances: np.ndarray,
    weights: np.ndarray,
    scale: np.ndarray,
    allowed: np.ndarray,
    terms: Terms,
    kept: np.ndarray,
) -> np.ndarray:
    """Label the components of the pairs that the penalty cannot hold, or that a start has."""
    groups, p, _ = covariances.shape
    parent, g, pull = np.empty(p, np.int64), np.empty((groups, p)), np.empty(p)
    nothing = np.zeros((groups, p))
    for i in range(p):
        parent[i] = i
        row_excess(covariances, weights, terms, i, nothing, g, pull[:i])
        for j in range(i if len(kept) else 0):
            pull[j] = 1.0 if kept[i, j] else pull[j]
        for j in range(i):
            if pull[j] > 0 and allowed[i, j]:
                parent[_root(parent, j)] = i
    for i in range(p):
        parent[i] = _root(parent, i)
    return parent
