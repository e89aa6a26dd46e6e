"""Newton's quadratic model of the likelihood, plus the exact penalty, and its minimisation."""

from collections.abc import Iterator

import numpy as np

from mglasso.solver import penalties
from mglasso.solver.linear import Hessian
from mglasso.solver.model_kernels import descend, total_penalty
from mglasso.solver.point import Objective, Point

_ROUNDS = 6  # of descent, then Newton steps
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
        # A gradient counts for more at a large entry, as it does in Mglasso's condition on Γ.
        self.unit = 1 / np.maximum(
            1 / (objective.scale[i] * objective.scale[j]), np.abs(point.values).max(axis=1)
        )
        self.gradient = (objective.covariances[:, i, j] - w[:, i, j]).T.copy() * objective.weights
        self.hessian = Hessian(point.pairs, w, objective.weights / trust)

    def minimise(self, tol: float) -> np.ndarray:
        """Coordinate descent finds the support, and Newton steps settle the values on it."""
        x = self.point.values.copy()
        for _ in range(_ROUNDS):
            moved = descend(
                self.terms,
                self.point.pairs,
                self.point.inverse,
                self.hessian.stiffness,
                self.gradient,
                self.hessian.diagonal,
                self.unit,
                self.point.values,
                x,
                tol,
            )
            if moved <= tol:
                break
            x = self._settle(x, tol)
        return x

    def _slope(self, x: np.ndarray) -> np.ndarray:
        return self.gradient + self.hessian(x - self.point.values)

    def _settle(self, x: np.ndarray, tol: float) -> np.ndarray:
        """Return the first trial that lowers the model, or else x."""
        slope, before = self._slope(x), total_penalty(self.terms, self.point.pairs, x)
        for trial in self._trials(x, tol):
            change = np.vdot(self.hessian.times * (trial - x), slope + self._slope(trial)) / 2
            if change + total_penalty(self.terms, self.point.pairs, trial) <= before * (1 + 1e-14):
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
        r = -(self._slope(x) + pull) * free
        size = np.abs(r / self.unit[:, None]).max()
        limit = np.where(live, np.abs(x).max(axis=1), np.inf)[:, None]
        return self.hessian.solve(
            bend, r, free, max(tol / 2, size / 10) * self.unit[:, None], limit
        )
