"""The group graphical lasso's penalty, of which the lasso and no penalty at all are cases."""

from typing import NamedTuple

import numpy as np

from mglasso.solver.compilation import inner


@inner
def _soft(value: float, threshold: float) -> float:
    return value - min(max(value, -threshold), threshold)


@inner
def _norm(x: np.ndarray) -> float:
    total = 0.0
    for l in range(len(x)):
        total += x[l] * x[l]
    return np.sqrt(total)


@inner
def _value(penalty: "Group", x: np.ndarray) -> float:
    total = penalty.lam2 * _norm(x)
    for l in range(len(x)):
        total += penalty.lam1 * abs(x[l])
    return total


@inner
def _gradient(penalty: "Group", x: np.ndarray, l: int) -> float:
    return np.copysign(penalty.lam1, x[l]) + penalty.lam2 * x[l] / _norm(x)


class Group(NamedTuple):
    """λ1 Σ_l Σ_{i≠j} |Ω_l,ij| + λ2 Σ_{i≠j} ‖Ω_·,ij‖₂. A pair's weight multiplies both terms."""

    lam1: float
    lam2: float

    @property
    def convex(self) -> bool:
        return True

    @property
    def threshold(self) -> float:
        return self.lam1 + self.lam2

    def simplified(self, groups: int) -> "Group":
        return Group(self.threshold, 0.0) if groups == 1 else self

    def on_pair(self, weight: float) -> "Group":
        return Group(weight * self.lam1, weight * self.lam2)

    def on_diagonal(self) -> "Group":
        return Group(0.0, 0.0)

    def couples_groups(self) -> bool:
        return self.lam2 > 0

    def value(self, x: np.ndarray) -> float:
        return _value(self, x)

    def radial_slope(self, x: np.ndarray) -> float:
        return _value(self, x)  # it grows in proportion to the entry

    def step(self, a: np.ndarray, b: np.ndarray, x: np.ndarray) -> None:
        """The minimiser is x_l = r u_l / (a_l r + λ2), with u = soft(b, λ1) and r its own norm."""
        lam1, lam2 = self
        if not lam2:
            for l in range(len(x)):
                x[l] = _soft(b[l], lam1) * (1 / a[l])
            return
        r, steepest, square = _norm(x), 0.0, 0.0
        for l in range(len(x)):
            x[l] = _soft(b[l], lam1)
            steepest, square = max(steepest, a[l]), square + x[l] * x[l]
        if square <= lam2 * lam2:
            for l in range(len(x)):
                x[l] = 0.0
            return
        lowest = (np.sqrt(square) - lam2) / steepest
        r = change = max(r, lowest)
        while abs(change) > 0.01 * r:  # Newton's method on 1 / ‖x / r‖ = 1, which is nearly linear
            size = slope = 0.0
            for l in range(len(x)):
                shrink = 1 / (a[l] * r + lam2)
                square = x[l] * shrink * x[l] * shrink
                size += square
                slope += square * a[l] * shrink
            change = max(size * (np.sqrt(size) - 1) / slope, lowest - r)
            r += change
        for l in range(len(x)):
            x[l] *= r / (a[l] * r + lam2)

    def gradient(self, x: np.ndarray, l: int) -> float:
        return _gradient(self, x, l)

    def hessian(self, x: np.ndarray, l: int, k: int) -> float:
        r = _norm(x)
        return self.lam2 / r * ((l == k) - x[l] / r * x[k] / r)

    def stiffness(self, x: np.ndarray, l: int) -> float:
        return self.lam2 / _norm(x)

    def concavity(self, g: np.ndarray) -> float:
        return 0.0

    def violation(self, g: np.ndarray, x: np.ndarray, unit: float) -> float:
        worst = 0.0
        for l in range(len(x)):
            slope = g[l] + _gradient(self, x, l) if x[l] else _soft(g[l], self.lam1)
            worst = max(worst, abs(slope))
        return worst / unit

    def zero_violations(self, weights: np.ndarray, g: np.ndarray, out: np.ndarray) -> None:
        for k in range(len(out)):
            out[k] = 0.0
        for l in range(len(g)):
            for k in range(len(out)):
                left = _soft(g[l, k], self.lam1 * weights[k])
                out[k] += left * left
        found = False  # square roots are slow, and most rows need none
        for k in range(len(out)):
            found |= out[k] > self.lam2 * weights[k] * self.lam2 * weights[k]
        for k in range(len(out)):
            out[k] = np.sqrt(out[k]) - self.lam2 * weights[k] if found else 0.0

    def leaders(self, x: np.ndarray) -> np.ndarray:
        return np.where((x != 0) | (not any(self)), np.arange(x.shape[1]), -1)

    def clip(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return np.where(np.sign(y) == np.sign(x), y, 0.0) if any(self) else y


UNPENALISED = Group(0.0, 0.0)
