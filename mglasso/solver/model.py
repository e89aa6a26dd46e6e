"""Newton's quadratic model of the likelihood, plus the exact penalty, and its minimisation."""

from collections.abc import Iterator

import numpy as np

from mglasso.solver import penalties
from mglasso.solver.compilation import inner, kernel
from mglasso.solver.penalties import Terms
from mglasso.solver.point import Objective, Point, copy

_ROUNDS = 6  # of descent, then conjugate gradients
_PASSES = 3
_CG_STEPS = 50
_FACES = 4
_SHORTENINGS = 7


class Model:
    """Σ g·d + ½ tr(W D W D) · w / trust + penalty(x), where d = x − x₀ on the working set.

    A smaller trust stiffens the model and shortens the step. Unlike a line search, that needs
    nothing of the penalty between x₀ and x, where Mglasso's is neither convex nor continuous.
    """

    def __init__(self, objective: Objective, point: Point, trust: float) -> None:
        self.terms, self.point = objective.terms, point
        i, j = point.pairs.T
        w = point.inverse
        self.diagonal = i == j
        self.times = 2.0 - self.diagonal[:, None]  # an edge counts twice
        self.unit = objective.scale[i] * objective.scale[j]
        self.stiffness = objective.weights / trust
        self.gradient = (objective.covariances[:, i, j] - w[:, i, j]).T.copy() * objective.weights
        own = w[:, i, i] * w[:, j, j] + ~self.diagonal * w[:, i, j] ** 2
        self.curvature = own.T.copy() * self.stiffness

    def minimise(self, tol: float) -> np.ndarray:
        """Coordinate descent finds the support, and conjugate gradients settle the values on it."""
        x = self.point.values.copy()
        for _ in range(_ROUNDS):
            moved = _descend(
                self.terms,
                self.point.pairs,
                self.point.inverse,
                self.stiffness,
                self.gradient,
                self.curvature,
                self.unit,
                self.point.values,
                x,
                tol,
            )
            if moved <= tol:
                break
            x = self._settle(x, tol)
        return x

    def _times_hessian(self, d: np.ndarray) -> np.ndarray:
        return _sandwich(self.point.pairs, self.point.inverse, d) * self.stiffness

    def _slope(self, x: np.ndarray) -> np.ndarray:
        return self.gradient + self._times_hessian(x - self.point.values)

    def _settle(self, x: np.ndarray, tol: float) -> np.ndarray:
        """Return the first trial that lowers the model, or else x."""
        slope, before = self._slope(x), _penalty(self.terms, self.point.pairs, x)
        for trial in self._trials(x, tol):
            change = np.vdot(self.times * (trial - x), slope + self._slope(trial)) / 2
            if change + _penalty(self.terms, self.point.pairs, trial) <= before * (1 + 1e-14):
                return trial
        return x

    def _trials(self, x: np.ndarray, tol: float) -> Iterator[np.ndarray]:
        """A Newton step; more of them while entries fall to zero; then ever shorter first steps."""
        step = first_step = self._newton_step(x, tol)
        trial = x
        for _ in range(_FACES):
            trial, earlier = self._move(trial, step), trial
            yield trial
            if np.count_nonzero(trial) == np.count_nonzero(earlier):
                break
            step = self._newton_step(trial, tol)
        for times in range(1, _SHORTENINGS + 1):
            yield self._move(x, first_step / 3**times)

    def _move(self, x: np.ndarray, step: np.ndarray) -> np.ndarray:
        """Values that would cross a kink of the penalty stop at zero."""
        same_side = penalties.signs(self.terms, x + step) == penalties.signs(self.terms, x)
        return np.where(same_side, x + step, 0.0)

    def _newton_step(self, x: np.ndarray, tol: float) -> np.ndarray:
        """The step to the minimum of the piece of the model that is smooth around x."""
        free, live = penalties.signs(self.terms, x) != 0, x.any(axis=1)
        pull, bend = np.zeros_like(x), np.zeros((*x.shape, x.shape[1]))
        pull[live], bend[live] = penalties.smooth_piece(self.terms, x[live], self.diagonal[live])
        bend *= free[:, None] * free[:, :, None]
        return self._conjugate_gradients(-(self._slope(x) + pull) * free, bend, free, tol)

    def _conjugate_gradients(
        self, r: np.ndarray, bend: np.ndarray, free: np.ndarray, tol: float
    ) -> np.ndarray:
        """Solve (Hessian + bend) d = r, and stop early where the model curves downwards."""
        size, axes = np.linalg.eigh(bend + self.curvature[:, None] * np.eye(r.shape[1]))
        size = np.maximum(size, 0.1 * self.curvature.min(axis=1, keepdims=True))
        blocks = (axes / size[:, None]) @ axes.transpose(0, 2, 1)
        d, direction, last = np.zeros_like(r), np.zeros_like(r), np.inf
        start = np.abs(r / self.unit[:, None]).max()
        for _ in range(_CG_STEPS):
            if np.abs(r / self.unit[:, None]).max() <= max(tol / 2, 0.1 * start):
                break
            z = np.einsum("elm,em->el", blocks, r) * free
            size = np.vdot(self.times * r, z)
            direction, last = z + size / last * direction, size
            bent = self._times_hessian(direction) * free + np.einsum("elm,em->el", bend, direction)
            curvature = np.vdot(self.times * direction, bent)
            if not curvature > 0:
                break
            d += size / curvature * direction
            r = r - size / curvature * bent
        return d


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
def _sandwich(pairs: np.ndarray, w: np.ndarray, d: np.ndarray) -> np.ndarray:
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
def _descend(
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
def _penalty(terms: Terms, pairs: np.ndarray, x: np.ndarray) -> float:
    total = 0.0
    for e in range(len(pairs)):
        i, j = pairs[e, 0], pairs[e, 1]
        total += (1 if i == j else 2) * penalties.value(penalties.at(terms, i, j), x[e])
    return total
