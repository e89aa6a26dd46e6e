"""Proximal Newton: every step lowers the objective and stays positive definite."""

from mglasso.solver.model import Model
from mglasso.solver.point import Objective, Point, better, evaluate

_LEAST_TRUST = 1e-6


def newton(objective: Objective, point: Point, tol: float, max_iter: int) -> tuple[Point, int]:
    """Return the last point and the number of steps tried."""
    trust, steps = 1.0, 0
    while not point.meets(tol) and steps < max_iter and trust > _LEAST_TRUST:
        steps += 1
        accuracy = max(
            0.1 * tol, min(0.1, max(point.residual**0.5, 0.01)) * min(point.residual, 1.0)
        )
        values = Model(objective, point, trust).minimise(accuracy * 0.3)
        candidate = evaluate(objective, point.pairs, values)
        if candidate and better(candidate, point) is candidate:
            point, trust = candidate, min(1.0, 2 * trust)
        else:
            trust /= 3
    return point, steps
