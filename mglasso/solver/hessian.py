"""Newton's equations on a set of entries: stiffness · W D W + bend · d = r.

W is the inverse, D a step that is zero off the entries, and `bend` the penalty's second derivative.
"""

from functools import partial
from typing import Any

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from mglasso.solver.compilation import inner, kernel

_STEPS = 40  # of conjugate gradients
_STEPS_BEFORE_FACTORING = 30
_STEPS_BEFORE_REFACTORING = 6


class Hessian:
    """The likelihood's second derivative on m entries, given the inverses W and a weight each."""

    def __init__(self, pairs: np.ndarray, w: np.ndarray, stiffness: np.ndarray) -> None:
        self.pairs, self.w, self.stiffness = pairs, w, stiffness
        i, j = pairs.T
        self.times = np.where(i == j, 1.0, 2.0)[:, None]  # an edge stands twice in its matrix
        own = w[:, i, i] * w[:, j, j] + (i != j) * w[:, i, j] ** 2
        self.diagonal = own.T.copy() * stiffness
        # Up to this many unknowns, a factorisation costs less than a few hundred products.
        self._most_factored = min(max(1500, int(150 * w.shape[1] ** 0.5)), 4000)
        self._factors: list[tuple[np.ndarray, Any]] = []  # each with the unknowns that it covers

    def __call__(self, d: np.ndarray) -> np.ndarray:
        out = np.empty_like(d)
        _sandwich(self.pairs, self.w, d, out, np.empty(self.w.shape[1:]), np.empty(len(self.w[0])))
        return out * self.stiffness

    def solve(
        self,
        bend: np.ndarray,
        r: np.ndarray,
        follows: np.ndarray,
        tol: np.ndarray,
        limit: np.ndarray,
    ) -> np.ndarray:
        """Return d, with each equation met to `tol` if that can be afforded.

        The unknowns are the values that lead: `follows[e, l, k]` says that in entry e, group l
        moves with group k. `bend` (m, L, L) and r are given in those unknowns.

        `bend` can make the system indefinite. A direction that curves down is followed until some
        entry has moved by its `limit` (m, 1). If a factorisation fails instead, the concave part
        is left out, which shortens the step.
        """
        try:
            return apply(follows, self._iterate(bend, r, follows, tol, limit))
        except np.linalg.LinAlgError:
            sizes, axes = np.linalg.eigh(bend)
        try:
            convex = _compose(axes, np.maximum(sizes, 0))
            return apply(follows, self._iterate(convex, r, follows, tol, limit))
        except np.linalg.LinAlgError:  # singular to working precision
            return np.zeros_like(r)

    def _iterate(
        self,
        bend: np.ndarray,
        r: np.ndarray,
        follows: np.ndarray,
        tol: np.ndarray,
        limit: np.ndarray,
    ) -> np.ndarray:
        """Conjugate gradients and, if they lag, a factorisation of as much as can be afforded."""
        groups, members = len(self.w), follows.sum(axis=1)
        free = members > 0
        diagonal = np.where(free, apply(follows.mT, self.diagonal), self.diagonal)
        sizes, axes = np.linalg.eigh(bend + diagonal[:, None] * np.eye(groups))
        blocks = _compose(axes, 1 / np.maximum(sizes, 0.1 * diagonal.min(axis=1)[:, None]))
        coupled = bend.any() or members.max() > 1
        parts = [free] if coupled else [free & group for group in np.eye(groups, dtype=bool)]
        can_factor = max(map(np.count_nonzero, parts)) <= self._most_factored
        patience = _STEPS_BEFORE_REFACTORING if self._factors else _STEPS_BEFORE_FACTORING
        d, direction, last = np.zeros_like(r), np.zeros_like(r), np.inf
        for _ in range(patience if can_factor else _STEPS):
            if (np.abs(r) <= tol).all():
                return d
            z = self._precondition(blocks, r) * free
            size = np.vdot(self.times * r, z)
            direction, last = z + size / last * direction, size
            bent = apply(follows.mT, self(apply(follows, direction))) + apply(bend, direction)
            curvature = np.vdot(self.times * direction, bent)
            if not curvature > 0:
                return d + direction / np.abs(direction / limit).max()
            d += size / curvature * direction
            r = r - size / curvature * bent * free
        if can_factor:
            self._factorise(bend, follows, parts)
            d += self._precondition(blocks, r) * free
        elif not self._factors:  # the entries that moved furthest are those that will lag again
            moved = (diagonal * d**2).sum(axis=1)
            bar = np.sort(moved)[-(self._most_factored // groups)]
            self._factorise(bend, follows, [part & (moved > bar)[:, None] for part in parts])
        return d

    def _factorise(self, bend: np.ndarray, follows: np.ndarray, parts: list[np.ndarray]) -> None:
        factor = partial(cho_factor, overwrite_a=True, check_finite=False)
        self._factors = [(part, factor(self._matrix(bend, follows, part))) for part in parts]

    def _precondition(self, blocks: np.ndarray, r: np.ndarray) -> np.ndarray:
        """Solve by the last factorisations where they reach, and else by each entry's own block."""
        z = apply(blocks, r * ~np.any([part for part, _ in self._factors], axis=0))
        for part, factor in self._factors:
            z[part] = cho_solve(factor, (self.times * r)[part], check_finite=False)
        return z

    def _matrix(self, bend: np.ndarray, follows: np.ndarray, free: np.ndarray) -> np.ndarray:
        """The system's matrix in the `free` unknowns, with rows scaled to make it symmetric."""
        place = np.cumsum(free).reshape(free.shape) - 1
        matrix = np.zeros((free.sum(), free.sum()))
        for group, w in enumerate(self.w):
            e, k = np.nonzero(follows[:, group] * free)
            i, j = self.pairs[e].T.copy()
            times = self.times[e, 0] * np.sqrt(self.stiffness[group] / 2)
            _add_products(w, i, j, times, place[e, k], matrix)
        e, l, k = np.nonzero(free[:, :, None] & free[:, None])
        matrix[place[e, l], place[e, k]] += self.times[e, 0] * bend[e, l, k]
        return matrix.T


def apply(blocks: np.ndarray, d: np.ndarray) -> np.ndarray:
    return np.einsum("elk,ek->el", blocks, d)


def _compose(axes: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Symmetric matrices from their eigenvectors and eigenvalues."""
    return (axes * sizes[:, None]) @ axes.transpose(0, 2, 1)


@inner
def add_entry(w: np.ndarray, i: int, j: int, d: float, dw: np.ndarray) -> None:
    """Keep the product D W up to date as d is added to D[i, j] and D[j, i]."""
    if d == 0:
        return
    for k in range(len(w)):
        dw[i, k] += d * w[j, k]
    if i != j:
        for k in range(len(w)):
            dw[j, k] += d * w[i, k]


@inner
def dot(u: np.ndarray, v: np.ndarray) -> float:
    total = 0.0
    for k in range(len(u)):
        total += u[k] * v[k]
    return total


@kernel
def _sandwich(
    pairs: np.ndarray,
    w: np.ndarray,
    d: np.ndarray,
    out: np.ndarray,
    dw: np.ndarray,
    column: np.ndarray,
) -> None:
    """The entries of W D W at the given pairs, for each group."""
    for l in range(len(w)):
        for i in range(len(dw)):
            for k in range(len(dw)):
                dw[i, k] = 0.0
        for e in range(len(pairs)):
            add_entry(w[l], pairs[e, 0], pairs[e, 1], d[e, l], dw)
        for e in range(len(pairs)):
            if e == 0 or pairs[e, 0] != pairs[e - 1, 0]:
                for k in range(len(dw)):
                    column[k] = dw[k, pairs[e, 0]]
            out[e, l] = dot(w[l, pairs[e, 1]], column)


@kernel
def _add_products(
    w: np.ndarray,
    i: np.ndarray,
    j: np.ndarray,
    times: np.ndarray,
    place: np.ndarray,
    matrix: np.ndarray,
) -> None:
    """Add one group's W ⊗ W at the pairs (i, j) to the given places of the matrix."""
    for e in range(len(i)):
        for f in range(len(i)):
            product = w[i[e], i[f]] * w[j[e], j[f]] + w[i[e], j[f]] * w[j[e], i[f]]
            matrix[place[e], place[f]] += times[e] * times[f] * product
