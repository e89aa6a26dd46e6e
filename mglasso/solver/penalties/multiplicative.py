"""Mglasso's penalty. An entry is x_l = θ γ_l, where θ is the mean of x."""

from typing import NamedTuple

import numpy as np

from mglasso.solver.compilation import inner
from mglasso.solver.penalties.group import Group


@inner
def _mean(x: np.ndarray) -> float:
    total = 0.0
    for l in range(len(x)):
        total += x[l]
    return total / len(x)


@inner
def _scatter(x: np.ndarray, mean: float) -> float:
    total = 0.0
    for l in range(len(x)):
        total += (x[l] - mean) * (x[l] - mean)
    return total


class Multiplicative(NamedTuple):
    """λ Σ_{i≠j} |Θ_ij| + μ Σ_l Σ_{Θ_ij≠0} (Γ_l,ij − 1)². A pair's weight multiplies λ."""

    lam: float
    mu: float

    @property
    def convex(self) -> bool:
        return not self.mu

    @property
    def threshold(self) -> float:
        return self.lam

    def simplified(self, groups: int) -> "Multiplicative | Group":
        return self if groups > 1 and any(self) else Group(self.lam, 0.0)  # Γ plays no part

    def on_pair(self, weight: float) -> "Multiplicative":
        return Multiplicative(weight * self.lam, self.mu)

    def on_diagonal(self) -> "Multiplicative":
        return Multiplicative(0.0, self.mu)

    def couples_groups(self) -> bool:
        return self.mu > 0

    def value(self, x: np.ndarray) -> float:
        theta = _mean(x)
        scatter = _scatter(x, theta)
        return self.lam * abs(theta) + (self.mu * scatter / (theta * theta) if scatter else 0.0)

    def radial_slope(self, x: np.ndarray) -> float:
        return self.lam * abs(_mean(x))

    def step(self, a: np.ndarray, b: np.ndarray, x: np.ndarray) -> None:
        """Minimise over θ for the present γ, then over γ for the new θ."""
        theta = _mean(x)
        slope = curvature = 0.0
        for l in range(len(x)):
            gamma = x[l] / theta if theta else 1.0
            slope += gamma * b[l]
            curvature += gamma * gamma * a[l]
            x[l] = 0.0
        if abs(slope) > self.lam:
            theta = (slope - np.copysign(self.lam, slope)) / curvature
            total = share = 0.0
            for l in range(len(x)):
                x[l] = theta * theta / (a[l] * theta * theta + 2 * self.mu)
                total += x[l] * (b[l] - a[l] * theta)
                share += x[l]
            multiplier = total / share  # of the constraint that the mean be θ
            for l in range(len(x)):
                x[l] = theta + x[l] * (b[l] - a[l] * theta - multiplier)

    def gradient(self, x: np.ndarray, l: int) -> float:
        theta = _mean(x)
        spread = (x[l] - theta) / theta - _scatter(x, theta) / (len(x) * theta * theta)
        return np.copysign(self.lam, theta) / len(x) + 2 * self.mu * spread / theta

    def hessian(self, x: np.ndarray, l: int, k: int) -> float:
        theta = _mean(x)
        moment = 1 + _scatter(x, theta) / (len(x) * theta * theta)
        cross = (3 * moment - 2 * (x[l] + x[k]) / theta) / len(x)
        return 2 * self.mu / (theta * theta) * ((l == k) + cross)

    def stiffness(self, x: np.ndarray, l: int) -> float:
        theta = _mean(x)
        return 2 * self.mu / (theta * theta)

    def concavity(self, g: np.ndarray) -> float:
        """At its best γ, an entry with a small θ gains θ² Σ (g_l − mean g)² / 4μ."""
        return _scatter(g, _mean(g)) / (2 * self.mu) if self.mu else 0.0

    def violation(self, g: np.ndarray, x: np.ndarray, unit: float) -> float:
        """The conditions are those on θ and on γ, of which only the first has a unit."""
        theta, g_mean = _mean(x), _mean(g)
        slope, worst = np.copysign(self.lam, theta), 0.0
        for l in range(len(x)):
            slope += x[l] / theta * g[l]
            worst = max(worst, abs(theta * (g[l] - g_mean) + 2 * self.mu * (x[l] - theta) / theta))
        return max(worst, abs(slope) / unit)

    def zero_violations(self, weights: np.ndarray, g: np.ndarray, out: np.ndarray) -> None:
        for k in range(len(out)):
            out[k] = g[0, k]
        for l in range(1, len(g)):
            for k in range(len(out)):
                out[k] += g[l, k]
        for k in range(len(out)):
            out[k] = abs(out[k]) - self.lam * weights[k]

    def leaders(self, x: np.ndarray) -> np.ndarray:
        return np.where(x.mean(axis=1, keepdims=True) != 0, np.arange(x.shape[1]), -1)

    def clip(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return np.where((np.sign(y.mean(axis=1)) == np.sign(x.mean(axis=1)))[:, None], y, 0.0)
