"""One set of covariances, checked once and solved for any number of penalties."""

import numpy as np
from numpy.typing import ArrayLike

from mglasso.errors import InputError
from mglasso.solver import validation
from mglasso.solver.columns import propose
from mglasso.solver.compilation import kernel
from mglasso.solver.newton import newton
from mglasso.solver.penalties import Multiplicative, Penalty
from mglasso.solver.point import Objective, Point, copy, evaluate, is_no_worse, is_nonzero
from mglasso.solver.solution import Solution
from mglasso.solver.validation import MAX_VARIABLES as MAX_VARIABLES

SWEEPS = [100]

class Problem:
    def __init__(
        self, covariances: ArrayLike, weights: ArrayLike | None = None, *, check: bool = True
    ) -> None:
        self.covariances = validation.as_stack(covariances)
        self.weights = validation.as_weights(weights, len(self.covariances))
        if check:
            validation.check_covariances(self.covariances)
        self._variances = self.covariances.diagonal(0, 1, 2)
        self._scale = np.sqrt(self._variances.sum(axis=0) / len(self.weights))

    def solve(
        self,
        penalty: Penalty,
        *,
        support: ArrayLike | None = None,
        start: Solution | ArrayLike | None = None,
        tol: float = 1e-7,
        max_iter: int = 200,
    ) -> Solution:
        validation.check_penalty(penalty)
        allowed = validation.as_support(support, len(self._scale))
        objective = Objective(self.covariances, self.weights, self._scale, allowed, penalty.terms)
        point = self._first_point(objective, start)
        if point.residual > tol and max_iter and SWEEPS[0]:
            candidate = evaluate(objective, *propose(objective, point, 0.3 * tol, min(SWEEPS[0], 5 * max_iter)))
            if candidate and is_no_worse(candidate, point):
                point = candidate
        point, steps = newton(objective, point, tol, max_iter)
        precision = np.zeros(self.covariances.shape)
        _scatter(point.pairs, point.values, precision)
        return Solution(
            precision, point.inverse, point.value, point.losses, point.residual, point.residual <= tol, steps
        )

    def _first_point(self, objective: Objective, start: Solution | ArrayLike | None) -> Point:
        if start is None:
            pairs = np.arange(len(self._scale), dtype=np.uint32).repeat(2).reshape(-1, 2)
            values = np.divide(1, self._variances.T, order="C")
        else:
            matrices = validation.as_stack(start.precision if isinstance(start, Solution) else start)
            if matrices.shape != self.covariances.shape:
                raise InputError(f"start must have shape {self.covariances.shape}.")
            pairs, values = _gather(matrices, objective.allowed)
        for factor in (0.9, 0.7, 0.5, 0.0, 0.0):
            if point := evaluate(objective, pairs, values):
                return point
            values[pairs[:, 0] != pairs[:, 1]] *= factor
        raise InputError("start must have a positive diagonal and finite entries.")


@kernel
def _gather(matrices: np.ndarray, allowed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    groups, p, _ = matrices.shape
    pairs, size = np.empty((p * (p + 1) // 2, 2), np.uint32), 0
    for i in range(p):
        for j in range(i + 1):
            if i == j or (allowed[i, j] and is_nonzero(matrices[:, i, j])):
                pairs[size, 0], pairs[size, 1] = i, j
                size += 1
    values = np.empty((size, groups))
    for e in range(size):
        copy(matrices[:, pairs[e, 0], pairs[e, 1]], values[e])
    return pairs[:size], values


@kernel
def _scatter(pairs: np.ndarray, values: np.ndarray, out: np.ndarray) -> None:
    for e in range(len(pairs)):
        for l in range(len(out)):
            out[l, pairs[e, 0], pairs[e, 1]] = out[l, pairs[e, 1], pairs[e, 0]] = values[e, l]


def compile_kernels() -> None:
    """Fill the on-disk cache."""
    problem = Problem([np.eye(3) + 1, np.eye(3) + 2])
    problem.solve(Multiplicative(0.1, 0.1), start=problem.solve(Multiplicative(0.2, 0.1), max_iter=1))
