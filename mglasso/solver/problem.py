"""One set of covariances, checked once and solved for any number of penalties."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from mglasso.errors import InputError
from mglasso.solver import validation
from mglasso.solver.anderson import combine_covariances
from mglasso.solver.coordinate_descent import CoordinateDescent
from mglasso.solver.newton import newton
from mglasso.solver.objective import (
    Objective,
    Point,
    better,
    empty_graph,
    evaluate,
    repair,
    to_dense,
    to_entries,
)
from mglasso.solver.penalties import UNPENALISED, Multiplicative, Penalty
from mglasso.solver.restarts import concave_variables, new_start
from mglasso.solver.screening import blocks_of, components, join, restrict, split, take
from mglasso.solver.solution import Solution

_MAX_RESTARTS = 10
_MAX_PROPOSALS = 4


class Problem:
    """Covariances of shape (L, p, p) and their weights. `check=False` trusts the covariances."""

    def __init__(
        self, covariances: ArrayLike, weights: ArrayLike | None = None, *, check: bool = True
    ) -> None:
        self.covariances = validation.as_stack(covariances)
        self.variables = validation.shared_columns(covariances) or self.covariances.shape[1]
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
        penalty_weights: ArrayLike | None = None,
        restarts: bool = True,
    ) -> Solution:
        """Minimise the objective, with no warning on failure. `max_iter=0` assesses the start.

        Without `restarts`, the first stationary point will do.
        """
        validation.check_stopping(tol, max_iter)
        objective = self._objective(penalty, support, penalty_weights)
        first = None if start is None else validation.as_start(start, self.covariances.shape)
        restarts = restarts and max_iter > 0 and not objective.penalty.convex
        blocks = split(objective, first, concave_variables(objective) if restarts else None)
        solution = join(blocks, (_descend(objective, b, first, tol, max_iter) for b in blocks))
        return _restart(objective, solution, tol, max_iter) if restarts else solution

    def approximate(
        self,
        penalty: Penalty,
        *,
        start: Solution | None,
        tol: float,
        max_iter: int,
        penalty_weights: ArrayLike | None = None,
    ) -> Solution:
        """Sweep until the variables move by `tol` on average, which here counts as converged.

        A sum over all variables, such as a likelihood, settles long before the last of them does.
        """
        objective = self._objective(penalty, None, penalty_weights)
        first = (
            evaluate(objective, *to_entries(start.precision, objective.allowed)) if start else None
        )
        descent = CoordinateDescent(objective, first)
        while descent.run(tol, max_iter, on_average=True):
            if (point := evaluate(objective, *descent.entries())) and not point.unbounded:
                return _solution(point, True, descent.sweeps)
        return self.solve(
            penalty, start=start, tol=tol, max_iter=max_iter, penalty_weights=penalty_weights
        )

    def _objective(
        self, penalty: Penalty, support: ArrayLike | None, penalty_weights: ArrayLike | None
    ) -> Objective:
        groups, p, _ = self.covariances.shape
        return Objective(
            self.covariances,
            self.weights,
            self._scale,
            validation.as_support(support, p),
            validation.as_penalty_weights(penalty_weights, self.variables),
            validation.as_penalty(penalty, groups),
        )


def compile_kernels(penalties: Iterable[Penalty] = (Multiplicative(0.1, 0.1), UNPENALISED)) -> None:
    """Cache every kernel for these kinds of penalty, so that jobs side by side compile none."""
    samples = np.random.default_rng(0).normal(size=(2, 30, 10)).cumsum(axis=2)
    problem = Problem(np.kron(np.eye(15), samples.mT @ samples / 30))  # it splits into blocks
    for penalty in penalties:
        problem.solve(penalty)
        problem.solve(penalty, max_iter=2)  # too few sweeps, so that Newton's method runs too
    history = np.zeros((1, 1)), np.zeros((1, 1, 1), np.float32)  # only slow fits need this one
    combine_covariances(np.ones((1, 1, 1)), np.ones((2, 1)), *history, 0, np.zeros(1))


def _restart(objective: Objective, solution: Solution, tol: float, max_iter: int) -> Solution:
    """Look for lower local minima. Each block is judged alone, so that none bears on another."""
    start = new_start(objective, solution)
    if start is None:
        return solution
    labels = components(objective, solution.precision, start)
    moved = np.isin(labels, labels[(start != solution.precision).any(axis=(0, 1))])
    blocks = blocks_of(np.where(moved, labels, -1))

    def improve(block: np.ndarray) -> Solution:
        part, everyone = restrict(objective, block), np.arange(len(block))
        best = solution
        if part is not objective:
            best = _descend(objective, block, solution.precision, tol, 0)
        best = replace(best, iterations=solution.iterations)
        for _ in range(_MAX_RESTARTS):
            if not best.converged or (first := new_start(part, best)) is None:
                break
            trial = _descend(part, everyone, first, tol, max_iter)
            if not (trial.converged and trial.objective < best.objective - 1e-7):
                break
            best = replace(trial, iterations=best.iterations + trial.iterations)
        return best

    return join(blocks, map(improve, blocks))


def _descend(
    objective: Objective, block: np.ndarray, start: np.ndarray | None, tol: float, max_iter: int
) -> Solution:
    """Find a stationary point of one block: by coordinate descent, then by Newton's method."""
    objective, point, sweeps = restrict(objective, block), None, 0
    if start is not None:
        point = repair(objective, *to_entries(take(start, block), objective.allowed))
    if max_iter and not (point and point.meets(tol)):
        proposal, sweeps = _propose(objective, point, tol, max_iter)
        point = better(proposal, point)
    if not point or (max_iter and not point.meets(tol)):  # a poor proposal can be worse than none
        point = better(evaluate(objective, *empty_graph(objective)), point)
    if not point:
        raise InputError("The covariances are too large or too small for floating-point numbers.")
    point, steps = newton(objective, point, tol, max_iter)
    return _solution(point, point.meets(tol), sweeps + steps)


def _solution(point: Point, converged: bool, iterations: int) -> Solution:
    return Solution(
        to_dense(point),
        point.inverse,
        objective=point.value,
        losses=point.losses,
        kkt_residual=point.residual,
        converged=converged,
        iterations=iterations,
    )


def _propose(
    objective: Objective, start: Point | None, tol: float, max_sweeps: int
) -> tuple[Point | None, int]:
    """Sweep for as long as that makes good progress. Return the best point, and the sweeps."""
    descent, target, earlier = CoordinateDescent(objective, start), 0.3 * tol, None
    for left in reversed(range(_MAX_PROPOSALS)):
        settled = descent.run(target, max_sweeps)
        proposal = repair(objective, *descent.entries())
        if not (left and settled and proposal and proposal.residual > tol):
            break
        target = descent.last_move * 0.5 * tol / proposal.residual
        earlier, proposal = (proposal.pairs, proposal.values), None  # its inverse is large
    if earlier and not settled:
        proposal = better(proposal, evaluate(objective, *earlier))
    return proposal, descent.sweeps
