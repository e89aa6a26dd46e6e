"""One set of covariances, checked once and solved for any number of penalties."""

import numpy as np
from numpy.typing import ArrayLike

from mglasso.solver import validation
from mglasso.solver.minimisation import minimise
from mglasso.solver.penalties import Multiplicative, Penalty
from mglasso.solver.point import Objective
from mglasso.solver.solution import Solution
from mglasso.solver.visits import enter_rows


class Problem:
    """Covariances of shape (L, p, p) and their weights. `check=False` trusts the covariances."""

    def __init__(
        self, covariances: ArrayLike, weights: ArrayLike | None = None, *, check: bool = True
    ) -> None:
        self.covariances = validation.as_stack(covariances)
        groups = len(self.covariances)
        self.weights = validation.as_weights(weights, groups)
        if check:
            validation.check_covariances(self.covariances)
        self._scale = np.sqrt(self.covariances.diagonal(0, 1, 2).sum(axis=0) / groups)

    def solve(
        self,
        penalty: Penalty,
        *,
        support: ArrayLike | None = None,
        start: Solution | ArrayLike | None = None,
        tol: float = 1e-7,
        max_iter: int = 200,
    ) -> Solution:
        """Minimise the objective, with no warning on failure. `max_iter=0` assesses the start."""
        validation.check_penalty(penalty)
        validation.check_stopping(tol, max_iter)
        allowed = validation.as_support(support, len(self._scale))
        terms = penalty.terms(len(self.weights))
        first = None if start is None else validation.as_start(start, self.covariances.shape)
        objective = Objective(self.covariances, self.weights, self._scale, allowed, terms)
        return minimise(objective, first, tol, max_iter)


def compile_kernels() -> None:
    """Fill the on-disk cache with every kernel, so that jobs side by side compile none."""
    samples = np.random.default_rng(0).normal(size=(2, 30, 10)).cumsum(axis=2)
    problem = Problem(np.kron(np.eye(15), samples.mT @ samples / 30))  # it splits into blocks
    start = problem.solve(Multiplicative(1.0, 0.1))
    problem.solve(Multiplicative(0.1, 0.1), start=start, max_iter=3)  # too few sweeps: Newton runs
    enter_rows(np.eye(1)[None], np.zeros(1, np.uint32), np.eye(1)[None])  # only large fits call it
