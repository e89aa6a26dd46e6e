"""The fused graphical lasso's penalty, for groups that come in an order."""

from typing import NamedTuple

import numpy as np

from mglasso.solver.compilation import inner
from mglasso.solver.penalties.group import Group


@inner
def _sign(value: float) -> float:
    return 1.0 * (value > 0) - 1.0 * (value < 0)


@inner
def _tied(x: np.ndarray, l: int) -> bool:
    """Whether groups l − 1 and l exist and have one value."""
    return 0 < l < len(x) and x[l - 1] == x[l]


@inner
def _value(penalty: "Fused", x: np.ndarray) -> float:
    total = penalty.lam1 * abs(x[0])
    for l in range(1, len(x)):
        total += penalty.lam1 * abs(x[l]) + penalty.lam2 * abs(x[l] - x[l - 1])
    return total


@inner
def _gradient(penalty: "Fused", x: np.ndarray, l: int) -> float:
    steps = _sign(x[l] - x[max(l - 1, 0)]) + _sign(x[l] - x[min(l + 1, len(x) - 1)])
    return penalty.lam1 * _sign(x[l]) + penalty.lam2 * steps


class Fused(NamedTuple):
    """λ1 Σ_l Σ_{i≠j} |Ω_l,ij| + λ2 Σ_{l>1} Σ_{i≠j} |Ω_l,ij − Ω_(l−1),ij|.

    A pair's weight multiplies λ1.
    """

    lam1: float
    lam2: float

    @property
    def convex(self) -> bool:
        return True

    @property
    def threshold(self) -> float:
        return self.lam1

    def simplified(self, groups: int) -> "Fused | Group":
        return self if groups > 1 and self.lam2 else Group(self.lam1, 0.0)

    def on_pair(self, weight: float) -> "Fused":
        return Fused(weight * self.lam1, self.lam2)

    def on_diagonal(self) -> "Fused":
        return Fused(0.0, 0.0)

    def couples_groups(self) -> bool:
        return True

    def value(self, x: np.ndarray) -> float:
        return _value(self, x)

    def radial_slope(self, x: np.ndarray) -> float:
        return _value(self, x)  # it grows in proportion to the entry

    def step(self, a: np.ndarray, b: np.ndarray, x: np.ndarray) -> None:
        """The exact minimiser, by the taut string method for total variation.

        The positive values are those that b − λ1 gives without the ℓ1 term, and the negative ones
        those of b + λ1. A run of equal values goes on while some level keeps every partial sum of
        the gradient within λ2.
        """
        groups = len(x)
        for l in range(groups):
            x[l] = 0.0
        for side in (1.0, -1.0):
            first, carried = 0, 0.0
            while first < groups:
                low, high, low_end, high_end = -np.inf, np.inf, first, first
                total, curvature = carried, 0.0
                level, last = 0.0, groups - 1
                for l in range(first, groups):
                    total += side * b[l] - self.lam1
                    curvature += a[l]
                    slack = self.lam2 if l < groups - 1 else 0.0
                    least, most = (total - slack) / curvature, (total + slack) / curvature
                    if least > high:
                        level, last, carried = high, high_end, -self.lam2
                        break
                    if most < low:
                        level, last, carried = low, low_end, self.lam2
                        break
                    if least >= low:
                        low, low_end = least, l
                    if most <= high:
                        high, high_end = most, l
                    level = low
                for l in range(first, last + 1):
                    x[l] = side * level if level > 0 else x[l]
                first = last + 1

    def gradient(self, x: np.ndarray, l: int) -> float:
        return _gradient(self, x, l)

    def hessian(self, x: np.ndarray, l: int, k: int) -> float:
        return 0.0

    def stiffness(self, x: np.ndarray, l: int) -> float:
        return np.inf if _tied(x, l) or _tied(x, l + 1) else 0.0

    def concavity(self, g: np.ndarray) -> float:
        return 0.0

    def violation(self, g: np.ndarray, x: np.ndarray, unit: float) -> float:
        """The steepest descent, for each group moved, from moving a run of equal values as one."""
        worst = 0.0
        for first in range(len(x)):
            slope = 0.0
            for last in range(first, len(x)):
                slope += g[last] + _gradient(self, x, last)
                goes_on = _tied(x, last + 1)
                slack = self.lam2 * _tied(x, first) + self.lam2 * goes_on
                gain = (abs(slope) - slack) / (last + 1 - first) - self.lam1 * (x[first] == 0)
                worst = max(worst, gain)
                if not goes_on:
                    break
        return worst / unit

    def zero_violations(self, weights: np.ndarray, g: np.ndarray, out: np.ndarray) -> None:
        groups = len(g)
        for k in range(len(out)):
            out[k] = 0.0
        for l in range(groups):
            for k in range(len(out)):
                out[k] = max(out[k], abs(g[l, k]) - self.lam1 * weights[k])
        for k in range(len(out)):
            if out[k] > 0:  # else the ℓ1 term alone holds the entry at zero
                steepest = 0.0
                for first in range(groups):
                    slope = 0.0
                    for last in range(first, groups):
                        slope += g[last, k]
                        slack = self.lam2 * (first > 0) + self.lam2 * (last < groups - 1)
                        steepest = max(steepest, (abs(slope) - slack) / (last + 1 - first))
                out[k] = steepest - self.lam1 * weights[k]

    def leaders(self, x: np.ndarray) -> np.ndarray:
        return np.where(x != 0, _run_starts(np.diff(x) != 0), -1)

    def clip(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Values that meet or pass each other take their mean, and those that pass zero stop."""
        starts = _run_starts(np.sign(np.diff(x)) * np.diff(y) > 0)
        members = starts[:, :, None] == np.arange(x.shape[1])
        sums, signs = np.einsum("elk,cel->cek", members, [y, np.sign(x)])
        sizes = np.maximum(members.sum(axis=1), 1)
        means = np.where(np.sign(sums) * signs == sizes, sums / sizes, 0.0)
        return np.take_along_axis(means, starts, axis=1)


def _run_starts(apart: np.ndarray) -> np.ndarray:
    """The first group of each value's run, given which neighbouring values are apart."""
    begins = np.pad(apart, ((0, 0), (1, 0)))
    return np.maximum.accumulate(begins * np.arange(begins.shape[1]), axis=1)
