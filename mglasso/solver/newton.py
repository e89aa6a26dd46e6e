"""Proximal Newton: every step lowers the objective and stays positive definite."""

from collections.abc import Iterator

import numpy as np

from mglasso.solver import penalties
from mglasso.solver.compilation import kernel, signed
from mglasso.solver.hessian import Hessian, add_entry, apply, dot
from mglasso.solver.objective import (
    Objective,
    Point,
    better,
    evaluate,
    is_nonzero,
    penalty_at,
    scan_zeros,
    widen,
)

_LEAST_TRUST = 1e-6
_ROUNDS = 6  # of coordinate descent, then Newton steps
_PASSES = 3  # of coordinate descent in a round
_FACES = 4
_SHORTENINGS = 7


def newton(objective: Objective, point: Point, tol: float, max_iter: int) -> tuple[Point, int]:
    """Return the last point and the number of steps tried."""
    trust, steps = 1.0, 0
    while not point.meets(tol) and steps < max_iter and trust > _LEAST_TRUST:
        steps += 1
        accuracy = max(
            0.1 * tol, min(0.1, max(point.residual**0.5, 0.01)) * min(point.residual, 1.0)
        )
        model = _Model(objective, point, trust)
        candidate = evaluate(objective, model.pairs, model.minimise(accuracy * 0.3))
        if candidate and better(candidate, point) is candidate:
            point, trust = candidate, min(1.0, 2 * trust)
        else:
            trust /= 3
    return point, steps


class _Model:
    """Σ g·d + ½ tr(W D W D) · w / trust + penalty(x), where d = x − x₀ on the working set.

    A smaller trust stiffens the model and shortens the step. Unlike a line search, that needs
    nothing of the penalty between x₀ and x, where Mglasso's is neither convex nor continuous.
    """

    def __init__(self, objective: Objective, point: Point, trust: float) -> None:
        self.objective, w = objective, point.inverse
        violators = np.zeros(w.shape[1:], bool)
        scan_zeros(objective, w, point.pairs, point.values, violators)
        self.pairs, self.origin = widen(point.pairs, point.values, violators)
        i, j = self.pairs.T
        self.diagonal = (i == j)[:, None]
        # A gradient counts for more at a large entry, as it does in Mglasso's condition on Γ.
        self.unit = 1 / np.maximum(
            1 / (objective.scale[i] * objective.scale[j]), np.abs(self.origin).max(axis=1)
        )
        self.gradient = (objective.covariances[:, i, j] - w[:, i, j]).T.copy() * objective.weights
        self.hessian = Hessian(self.pairs, w, objective.weights / trust)

    def minimise(self, tol: float) -> np.ndarray:
        """Coordinate descent finds the support, and Newton steps settle the values on it."""
        x, hessian = self.origin.copy(), self.hessian
        groups, p, _ = hessian.w.shape
        quadratic = hessian.w, hessian.stiffness, self.gradient, hessian.diagonal, self.origin
        for _ in range(_ROUNDS):
            scratch = np.zeros(hessian.w.shape), np.empty((groups, p)), np.empty((2, groups))
            if _descend(self.objective, self.pairs, *quadratic, self.unit, x, tol, *scratch) <= tol:
                break
            x = self._settle(x, tol)
        return x

    def _slope(self, x: np.ndarray) -> np.ndarray:
        return self.gradient + self.hessian(x - self.origin)

    def _penalty(self, x: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        """Its value, and at each nonzero entry its gradient and Hessian."""
        gradient, bend = np.zeros_like(x), np.zeros((*x.shape, x.shape[1]))
        return _differentiate(self.objective, self.pairs, x, gradient, bend), gradient, bend

    def _settle(self, x: np.ndarray, tol: float) -> np.ndarray:
        """Return the first trial that lowers the model, or else x."""
        slope, before = self._slope(x), self._penalty(x)[0]
        for trial in self._trials(x, tol):
            change = np.vdot(self.hessian.times * (trial - x), slope + self._slope(trial)) / 2
            if change + self._penalty(trial)[0] <= before * (1 + 1e-14):
                return trial
        return x

    def _trials(self, x: np.ndarray, tol: float) -> Iterator[np.ndarray]:
        """A Newton step; more of them while values meet kinks; then ever shorter first steps."""
        step = first_step = self._newton_step(x, tol)
        trial = x
        for _ in range(_FACES):
            trial, earlier = self._move(trial, step), trial
            yield trial
            if np.array_equal(self._leaders(trial), self._leaders(earlier)):
                break
            step = self._newton_step(trial, tol)
        for times in range(1, _SHORTENINGS + 1):
            yield self._move(x, first_step / 3**times)

    def _leaders(self, x: np.ndarray) -> np.ndarray:
        return np.where(self.diagonal, np.arange(x.shape[1]), self.objective.penalty.leaders(x))

    def _move(self, x: np.ndarray, step: np.ndarray) -> np.ndarray:
        return np.where(self.diagonal, x + step, self.objective.penalty.clip(x, x + step))

    def _newton_step(self, x: np.ndarray, tol: float) -> np.ndarray:
        """The step to the minimum of the piece of the model that is smooth around x."""
        follows = 1.0 * (self._leaders(x)[:, :, None] == np.arange(x.shape[1]))
        _, gradient, bend = self._penalty(x)
        r = -apply(follows.mT, self._slope(x) + gradient)
        accuracy = max(tol / 2, np.abs(r / self.unit[:, None]).max() / 10) * self.unit[:, None]
        limit = np.where(x.any(axis=1), np.abs(x).max(axis=1), np.inf)[:, None]
        return self.hessian.solve(follows.mT @ bend @ follows, r, follows, accuracy, limit)


@kernel
def _descend(
    objective: Objective,
    pairs: np.ndarray,
    w: np.ndarray,
    stiffness: np.ndarray,
    gradient: np.ndarray,
    curvature: np.ndarray,
    origin: np.ndarray,
    unit: np.ndarray,
    x: np.ndarray,
    tol: float,
    dw: np.ndarray,
    column: np.ndarray,
    scratch: np.ndarray,
) -> float:
    """Cycle over the entries of x, and return the last pass's largest move as a gradient."""
    groups, b, old, moved = len(w), scratch[0], scratch[1], 0.0
    for e in range(len(pairs)):
        for l in range(groups):
            add_entry(w[l], pairs[e, 0], pairs[e, 1], x[e, l] - origin[e, l], dw[l])
    for _ in range(_PASSES):
        moved = 0.0
        for e in range(len(pairs)):
            i, j = pairs[e, 0], pairs[e, 1]
            for l in range(groups):
                if e == 0 or i != pairs[e - 1, 0]:
                    for k in range(column.shape[1]):
                        column[l, k] = dw[l, k, i]
                slope = gradient[e, l] + stiffness[l] * dot(w[l, j], column[l])
                old[l], b[l] = x[e, l], curvature[e, l] * x[e, l] - slope
            penalties.step(penalty_at(objective, signed(i), j), curvature[e], b, x[e])
            for l in range(groups):
                add_entry(w[l], i, j, x[e, l] - old[l], dw[l])
                column[l, i], column[l, j] = dw[l, i, i], dw[l, j, i]
                moved = max(moved, abs(x[e, l] - old[l]) * curvature[e, l] / unit[e])
        if moved <= tol:
            break
    return moved


@kernel
def _differentiate(
    objective: Objective, pairs: np.ndarray, x: np.ndarray, gradient: np.ndarray, bend: np.ndarray
) -> float:
    total = 0.0
    for e in range(len(pairs)):
        i, j = signed(pairs[e, 0]), signed(pairs[e, 1])
        if is_nonzero(x[e]):
            penalty = penalty_at(objective, i, j)
            total += (1 if i == j else 2) * penalties.value(penalty, x[e])
            for l in range(x.shape[1]):
                gradient[e, l] = penalties.gradient(penalty, x[e], l)
                for k in range(x.shape[1]):
                    bend[e, l, k] = penalties.hessian(penalty, x[e], l, k)
    return total
