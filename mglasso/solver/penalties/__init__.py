"""What the solver asks of a penalty.

An entry is one position (i, j) of the matrix in all L groups, and x holds its L values. A penalty
is a named tuple of strengths, in a file of its own, with a method for each function below. Kernels
call these functions, and are compiled for each penalty that they meet. Python also asks for:

- `simplified(groups)`, the same penalty in the form that is quickest to solve;
- `convex`, which says whether restarts are needless;
- `threshold`, a size of gradient, as `zero_violations` measures it, that leaves an entry at zero;
- `leaders(x)`, for m entries at once, the smooth piece of the penalty that each lies on: for each
  value, the group whose value it moves with, or −1 if it stays at zero;
- `clip(x, y)`, which stops a move from x to y at the edge of that piece.
"""

from typing import Any

import numpy as np

from mglasso.solver.compilation import method
from mglasso.solver.penalties.fused import Fused
from mglasso.solver.penalties.group import UNPENALISED, Group
from mglasso.solver.penalties.multiplicative import Multiplicative

__all__ = ["UNPENALISED", "Fused", "Group", "Multiplicative", "Penalty"]

Penalty = Multiplicative | Group | Fused


@method
def on_pair(penalty: Penalty, weight: float) -> Any:
    """The penalty on a pair whose sparsity terms have this weight."""
    return penalty.on_pair(weight)


@method
def on_diagonal(penalty: Penalty) -> Any:
    """The penalty on a diagonal entry."""
    return penalty.on_diagonal()


@method
def couples_groups(penalty: Penalty) -> bool:
    """Whether a group's values bear on the penalty of the others'."""
    return penalty.couples_groups()


@method
def value(penalty: Penalty, x: np.ndarray) -> float:
    """The penalty of an entry."""
    return penalty.value(x)


@method
def step(penalty: Penalty, a: np.ndarray, b: np.ndarray, x: np.ndarray) -> None:
    """Move x to or towards a minimum of Σ_l (½ a_l x_l² − b_l x_l) + penalty(x)."""
    penalty.step(a, b, x)


@method
def gradient(penalty: Penalty, x: np.ndarray, l: int) -> float:
    """The derivative in x_l of the smooth piece on which a nonzero entry lies."""
    return penalty.gradient(x, l)


@method
def hessian(penalty: Penalty, x: np.ndarray, l: int, k: int) -> float:
    """That piece's second derivative in x_l and x_k."""
    return penalty.hessian(x, l, k)


@method
def radial_slope(penalty: Penalty, x: np.ndarray) -> float:
    """The derivative of penalty(t x) at t = 1, free of the rounding in a sum of gradients."""
    return penalty.radial_slope(x)


@method
def stiffness(penalty: Penalty, x: np.ndarray, l: int) -> float:
    """About the curvature in a nonzero x_l alone. It is never negative, and infinite at a tie."""
    return penalty.stiffness(x, l)


@method
def concavity(penalty: Penalty, g: np.ndarray) -> float:
    """The curvature in its mean that would make the penalty convex, at an entry with gradient g."""
    return penalty.concavity(g)


@method
def violation(penalty: Penalty, g: np.ndarray, x: np.ndarray, unit: float) -> float:
    """The KKT violation of a nonzero entry with gradient g, free of the covariance's unit."""
    return penalty.violation(g, x, unit)


@method
def zero_violations(penalty: Penalty, weights: np.ndarray, g: np.ndarray, out: np.ndarray) -> None:
    """The KKT violations of zero entries with gradients g[:, k]. They are ≤ 0 where none."""
    penalty.zero_violations(weights, g, out)
