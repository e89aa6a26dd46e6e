"""Newton's equations on a set of entries: stiffness · W D W + bend · d = r."""

from typing import Any

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from mglasso.solver.model_kernels import sandwich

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
        return sandwich(self.pairs, self.w, d) * self.stiffness

    def solve(
        self, bend: np.ndarray, r: np.ndarray, free: np.ndarray, tol: np.ndarray, limit: np.ndarray
    ) -> np.ndarray:
        """Return d, zero where not `free`, with each equation met to `tol` if that can be afforded.

        `bend` (m, L, L) is the penalty's second derivative, and can make the system indefinite.
        A direction that curves down is followed until some entry has moved by its `limit` (m, 1).
        If a factorisation fails instead, the concave part is left out, which shortens the step.
        """
        try:
            return self._iterate(bend, r, free, tol, limit)
        except np.linalg.LinAlgError:
            sizes, axes = np.linalg.eigh(bend)
        try:
            return self._iterate(_compose(axes, np.maximum(sizes, 0)), r, free, tol, limit)
        except np.linalg.LinAlgError:  # singular to working precision
            return np.zeros_like(r)

    def _iterate(
        self, bend: np.ndarray, r: np.ndarray, free: np.ndarray, tol: np.ndarray, limit: np.ndarray
    ) -> np.ndarray:
        """Conjugate gradients and, if they lag, a factorisation of as much as can be afforded."""
        sizes, axes = np.linalg.eigh(bend + self.diagonal[:, None] * np.eye(r.shape[1]))
        blocks = _compose(axes, 1 / np.maximum(sizes, 0.1 * self.diagonal.min(axis=1)[:, None]))
        parts = (
            [free] if bend.any() else [free & group for group in np.eye(len(self.w), dtype=bool)]
        )
        can_factor = max(map(np.count_nonzero, parts)) <= self._most_factored
        patience = _STEPS_BEFORE_REFACTORING if self._factors else _STEPS_BEFORE_FACTORING
        d, direction, last = np.zeros_like(r), np.zeros_like(r), np.inf
        for _ in range(patience if can_factor else _STEPS):
            if (np.abs(r) <= tol).all():
                return d
            z = self._precondition(blocks, r) * free
            size = np.vdot(self.times * r, z)
            direction, last = z + size / last * direction, size
            bent = (self(direction) + _apply(bend, direction)) * free
            curvature = np.vdot(self.times * direction, bent)
            if not curvature > 0:
                return d + direction / np.abs(direction / limit).max()
            d += size / curvature * direction
            r = r - size / curvature * bent
        if can_factor:
            self._factorise(bend, parts)
            d += self._precondition(blocks, r) * free
        elif not self._factors:  # the entries that moved furthest are those that will lag again
            moved = (self.diagonal * d**2).sum(axis=1)
            bar = np.sort(moved)[-(self._most_factored // len(self.w))]
            self._factorise(bend, [part & (moved > bar)[:, None] for part in parts])
        return d

    def _factorise(self, bend: np.ndarray, parts: list[np.ndarray]) -> None:
        self._factors = [
            (part, cho_factor(self._matrix(bend, part), overwrite_a=True, check_finite=False))
            for part in parts
        ]

    def _precondition(self, blocks: np.ndarray, r: np.ndarray) -> np.ndarray:
        """Solve by the last factorisations where they reach, and else by each entry's own block."""
        z = _apply(blocks, r * ~np.any([part for part, _ in self._factors], axis=0))
        for part, factor in self._factors:
            z.T[part.T] = cho_solve(factor, (self.times * r).T[part.T], check_finite=False)
        return z

    def _matrix(self, bend: np.ndarray, free: np.ndarray) -> np.ndarray:
        """The system's matrix, group by group, with rows scaled by `times` to make it symmetric."""
        place = np.cumsum(free.T).reshape(free.T.shape).T - 1
        matrix = np.zeros((free.sum(), free.sum()))
        for group, w in enumerate(self.w):
            (i, j), times = self.pairs[free[:, group]].T, self.times[free[:, group]]
            left, right = w[:, i] * times.T, w[:, j] * (self.stiffness[group] / 2)
            span = slice(place[-1, group] + 1 - len(i), place[-1, group] + 1)
            matrix[span, span] = (left[i] * right[j] + left[j] * right[i]) * times
        e, l, k = np.nonzero(free[:, :, None] & free[:, None])
        matrix[place[e, l], place[e, k]] += self.times[e, 0] * bend[e, l, k]
        return matrix.T


def _apply(blocks: np.ndarray, d: np.ndarray) -> np.ndarray:
    return np.einsum("elk,ek->el", blocks, d)


def _compose(axes: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Symmetric matrices from their eigenvectors and eigenvalues."""
    return (axes * sizes[:, None]) @ axes.transpose(0, 2, 1)
