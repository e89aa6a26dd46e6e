"""The order in which the solver's parts work."""

from dataclasses import replace

import numpy as np

from mglasso.errors import InputError
from mglasso.solver import blocks
from mglasso.solver.columns import Regressions
from mglasso.solver.jumps import jump
from mglasso.solver.newton import newton
from mglasso.solver.point import Objective, Point, better, empty_graph, evaluate, repair
from mglasso.solver.solution import Solution
from mglasso.solver.sparsity import to_dense, to_entries

_MAX_JUMPS = 10
_MAX_PROPOSALS = 4


def minimise(objective: Objective, start: np.ndarray | None, tol: float, max_iter: int) -> Solution:
    """Descend to a stationary point and, if the objective is not convex, look for lower ones."""
    best = _by_blocks(objective, start, tol, max_iter)
    is_multiplicative, _, mu = objective.terms
    for _ in range(_MAX_JUMPS if is_multiplicative and mu and max_iter else 0):
        start = jump(objective, best) if best.converged else None
        # The empty graph stands wherever it is stationary, so that every path starts from it.
        if start is None or np.count_nonzero(best.precision[0]) == len(objective.scale):
            break
        trial = _by_blocks(objective, start, tol, max_iter)
        if not (trial.converged and trial.objective < best.objective - 1e-7):
            break
        best = replace(trial, iterations=best.iterations + trial.iterations)
    return best


def _by_blocks(
    objective: Objective, start: np.ndarray | None, tol: float, max_iter: int
) -> Solution:
    def solve(block: np.ndarray) -> Solution:
        first = None if start is None else blocks.take(start, block)
        return _descend(blocks.restrict(objective, block), first, tol, max_iter)

    parts = blocks.split(objective, start)
    return (
        blocks.join(parts, map(solve, parts))
        if parts
        else _descend(objective, start, tol, max_iter)
    )


def _descend(objective: Objective, start: np.ndarray | None, tol: float, max_iter: int) -> Solution:
    point, sweeps = None, 0
    if start is not None:
        point = repair(objective, *to_entries(start, objective.allowed))
    if max_iter and not (point and point.meets(tol)):
        point, sweeps = _head_start(objective, point, tol, max_iter)
    if not point or (max_iter and not point.meets(tol)):  # a poor proposal can be worse than none
        point = better(evaluate(objective, *empty_graph(objective)), point)
    if not point:
        raise InputError("The covariances are too large or too small for floating-point numbers.")
    point, steps = newton(objective, point, tol, max_iter)
    return Solution(
        to_dense(point.pairs, point.values, len(objective.scale)),
        point.inverse,
        objective=point.value,
        losses=point.losses,
        kkt_residual=point.residual,
        converged=point.meets(tol),
        iterations=sweeps + steps,
    )


def _head_start(
    objective: Objective, point: Point | None, tol: float, max_sweeps: int
) -> tuple[Point | None, int]:
    """Improve on the point with column regressions, for as long as they make good progress."""
    regressions, target = Regressions(objective, point), 0.3 * tol
    for _ in range(_MAX_PROPOSALS):
        settled = regressions.run(target, max_sweeps)
        proposal = repair(objective, *regressions.entries())
        point = better(proposal, point)
        if not (settled and proposal and proposal.residual > tol):
            break
        target = regressions.last_move * 0.5 * tol / proposal.residual
    return point, regressions.sweeps
