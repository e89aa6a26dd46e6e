"""Newton's equations on a set of entries: (W D W) · stiffness + bend · d = r."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from mglasso.solver.model_kernels import sandwich

_CG_STEPS = 60
_MOST_FACTORED = 1500  # unknowns


class Hessian(NamedTuple):
    """The likelihood's second derivative on m entries."""

    pairs: np.ndarray  # (m, 2)
    w: np.ndarray  # (L, p, p), the inverses
    stiffness: np.ndarray  # (L,)
    diagonal: np.ndarray  # (m, L)
    times: np.ndarray  # (m, 1), how often each entry stands in its matrix

    def __call__(self, d: np.ndarray) -> np.ndarray:
        return sandwich(self.pairs, self.w, d) * self.stiffness


def solve(
    hessian: Hessian, bend: np.ndarray, r: np.ndarray, free: np.ndarray, tol: np.ndarray
) -> np.ndarray:
    """Return d, zero where not `free`, with each equation met to `tol` if that can be afforded.

    `bend` (m, L, L) is the penalty's second derivative. If that makes the system indefinite, its
    concave part is left out, which errs towards a shorter step.
    """
    try:
        return _solve_definite(hessian, bend, r, free, tol)
    except np.linalg.LinAlgError:
        sizes, axes = np.linalg.eigh(bend)
    try:
        return _solve_definite(hessian, _compose(axes, np.maximum(sizes, 0)), r, free, tol)
    except np.linalg.LinAlgError:  # singular to working precision
        return np.zeros_like(r)


def _solve_definite(
    hessian: Hessian, bend: np.ndarray, r: np.ndarray, free: np.ndarray, tol: np.ndarray
) -> np.ndarray:
    """Conjugate gradients, preconditioned by each entry's block; a factorisation if they lag."""
    sizes, axes = np.linalg.eigh(bend + hessian.diagonal[:, None] * np.eye(r.shape[1]))
    blocks = _compose(axes, 1 / np.maximum(sizes, 0.1 * hessian.diagonal.min(axis=1)[:, None]))
    can_factor = free.sum() <= _MOST_FACTORED
    d, direction, last = np.zeros_like(r), np.zeros_like(r), np.inf
    for _ in range(_CG_STEPS if can_factor else 5 * _CG_STEPS):
        if (np.abs(r) <= tol).all():
            return d
        z = _apply(blocks, r) * free
        size = np.vdot(hessian.times * r, z)
        direction, last = z + size / last * direction, size
        bent = (hessian(direction) + _apply(bend, direction)) * free
        curvature = np.vdot(hessian.times * direction, bent)
        if not curvature > 0:
            raise np.linalg.LinAlgError
        d += size / curvature * direction
        r = r - size / curvature * bent
    if can_factor:
        factor = cho_factor(_matrix(hessian, bend, free), overwrite_a=True, check_finite=False)
        d.T[free.T] += cho_solve(factor, (hessian.times * r).T[free.T], check_finite=False)
    return d


def _matrix(hessian: Hessian, bend: np.ndarray, free: np.ndarray) -> np.ndarray:
    """The system's matrix, group by group, with rows scaled by `times` to make it symmetric."""
    place = np.cumsum(free.T).reshape(free.T.shape).T - 1
    matrix = np.zeros((free.sum(), free.sum()))
    for w, stiffness, used, places in zip(
        hessian.w, hessian.stiffness, free.T, place.T, strict=True
    ):
        (i, j), times = hessian.pairs[used].T, hessian.times[used]
        block = w[i][:, i] * w[j][:, j] + w[i][:, j] * w[j][:, i]
        span = slice(places[used][0], places[-1] + 1)
        matrix[span, span] = stiffness / 2 * times * block * times.T
    e, l, k = np.nonzero(free[:, :, None] & free[:, None])
    matrix[place[e, l], place[e, k]] += hessian.times[e, 0] * bend[e, l, k]
    return matrix.T


def _apply(blocks: np.ndarray, d: np.ndarray) -> np.ndarray:
    return np.einsum("elk,ek->el", blocks, d)


def _compose(axes: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Symmetric matrices from their eigenvectors and eigenvalues."""
    return (axes * sizes[:, None]) @ axes.transpose(0, 2, 1)
