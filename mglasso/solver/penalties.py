"""What the solver asks of a penalty. An entry is one position of the matrix in all L groups."""

from dataclasses import dataclass

import numpy as np

from mglasso.solver import group, multiplicative
from mglasso.solver.compilation import inner

# Kernels take a penalty as (is it multiplicative, first strength, second strength), so that they
# are compiled once for all penalties.
Terms = tuple[bool, float, float]


@dataclass(frozen=True)
class Multiplicative:
    """λ Σ_{i≠j} |Θ_ij| + μ Σ_l Σ_{Θ_ij≠0} (Γ_l,ij − 1)²"""

    lam: float
    mu: float

    def terms(self, groups: int) -> Terms:
        if groups == 1 or self.lam == self.mu == 0:  # Γ plays no part
            return False, float(self.lam), 0.0
        return True, float(self.lam), float(self.mu)


@dataclass(frozen=True)
class Group:
    """λ1 Σ_l Σ_{i≠j} |Ω_l,ij| + λ2 Σ_{i≠j} ‖Ω_·,ij‖₂"""

    lam1: float
    lam2: float

    def terms(self, groups: int) -> Terms:
        if groups == 1:
            return False, float(self.lam1 + self.lam2), 0.0
        return False, float(self.lam1), float(self.lam2)


Penalty = Multiplicative | Group
UNPENALISED = Group(0.0, 0.0)


@inner
def at(terms: Terms, i: int, j: int) -> Terms:
    """The penalty on entry (i, j). Of all the strengths, only μ reaches the diagonal."""
    is_multiplicative, _, second = terms
    return terms if i != j else (is_multiplicative, 0.0, second if is_multiplicative else 0.0)


@inner
def ties_groups(terms: Terms) -> bool:
    """Whether the penalty resists a change to an entry in one group alone, as μ and λ2 do."""
    return terms[2] > 0


@inner
def reach(terms: Terms) -> float:
    """A pull on a zero entry, as `excess` measures it, that the penalty is sure to hold."""
    is_multiplicative, first, second = terms
    return first if is_multiplicative else first + second


@inner
def value(terms: Terms, x: np.ndarray) -> float:
    is_multiplicative, first, second = terms
    if is_multiplicative:
        return multiplicative.value(first, second, x)
    return group.value(first, second, x)


@inner
def shrinking_part(terms: Terms) -> Terms:
    """The part of the penalty that grows in proportion to an entry. The rest ignores its size."""
    is_multiplicative, first, second = terms
    return is_multiplicative, first, 0.0 if is_multiplicative else second


@inner
def strain(terms: Terms, x: np.ndarray, l: int) -> float:
    """The slope of the value as a nonzero x_l grows in proportion, which is x_l ∂/∂x_l."""
    is_multiplicative, first, second = terms
    if is_multiplicative:
        return multiplicative.strain(first, second, x, l)
    return group.strain(first, second, x, l)


@inner
def step(terms: Terms, a: np.ndarray, b: np.ndarray, x: np.ndarray) -> None:
    """Move x towards a minimum of Σ_l (½ a_l x_l² − b_l x_l) + penalty(x)."""
    is_multiplicative, first, second = terms
    if is_multiplicative:
        multiplicative.step(first, second, a, b, x)
    else:
        group.step(first, second, a, b, x)


@inner
def resistance(terms: Terms, x: np.ndarray) -> float:
    """About the curvature of the penalty in a change to a nonzero entry in one group alone."""
    is_multiplicative, _, second = terms
    if is_multiplicative:
        return 2 * second / multiplicative.mean(x) ** 2
    return second / group.norm(x)


@inner
def concavity(terms: Terms, g: np.ndarray) -> float:
    """The curvature in its mean that would make the penalty convex, at an entry with gradient g."""
    is_multiplicative, _, mu = terms
    return multiplicative.concavity(mu, g) if is_multiplicative and mu else 0.0


@inner
def violation(terms: Terms, g: np.ndarray, x: np.ndarray, unit: float) -> float:
    """How far a nonzero entry with gradient g is from optimal, free of the covariance's unit."""
    is_multiplicative, first, second = terms
    if is_multiplicative:
        return multiplicative.violation(first, second, g, x, unit)
    return group.violation(first, second, g, x, unit)


@inner
def excess(terms: Terms, g: np.ndarray, out: np.ndarray) -> None:
    """For zero entries with gradients g[:, k], by how much each pulls harder than the penalty."""
    is_multiplicative, first, second = terms
    if is_multiplicative:
        multiplicative.excess(first, g, out)
    else:
        group.excess(first, second, g, out)


def smooth_piece(
    terms: Terms, x: np.ndarray, diagonal: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The gradients (m, L) and Hessians (m, L, L) of the penalty at m nonzero entries."""
    is_multiplicative, first, second = terms
    off = 1.0 - diagonal[:, None]
    if is_multiplicative:
        return multiplicative.derivatives(first * off, np.full_like(off, second), x)
    return group.derivatives(first * off, second * off, x)


def signs(terms: Terms, x: np.ndarray) -> np.ndarray:
    """Signs that change, or are zero, where the values of m entries meet a kink of the penalty."""
    is_multiplicative, first, second = terms
    if is_multiplicative:
        return multiplicative.signs(x)
    return group.signs(x) if first or second else np.ones_like(x)
