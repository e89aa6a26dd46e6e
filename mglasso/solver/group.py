"""The group graphical lasso's penalty on one entry: λ1 ‖x‖₁ + λ2 ‖x‖₂."""

import numpy as np

from mglasso.solver.compilation import inner


@inner
def soft(value: float, threshold: float) -> float:
    return value - min(max(value, -threshold), threshold)


@inner
def norm(x: np.ndarray) -> float:
    total = 0.0
    for l in range(len(x)):
        total += x[l] ** 2
    return np.sqrt(total)


@inner
def value(lam1: float, lam2: float, x: np.ndarray) -> float:
    total = lam2 * norm(x)
    for l in range(len(x)):
        total += lam1 * abs(x[l])
    return total


@inner
def strain(lam1: float, lam2: float, x: np.ndarray, l: int) -> float:
    return lam1 * abs(x[l]) + lam2 * x[l] ** 2 / norm(x)


@inner
def step(lam1: float, lam2: float, a: np.ndarray, b: np.ndarray, x: np.ndarray) -> None:
    """The minimiser is x_l = r u_l / (a_l r + λ2), with u = soft(b, λ1) and r its own norm."""
    if not lam2:
        for l in range(len(x)):
            x[l] = soft(b[l], lam1) * (1 / a[l])
        return
    r = norm(x)
    pull = steepest = 0.0
    for l in range(len(x)):
        x[l] = soft(b[l], lam1)
        pull += x[l] ** 2
        steepest = max(steepest, a[l])
    if pull <= lam2**2:
        for l in range(len(x)):
            x[l] = 0.0
        return
    lowest = (np.sqrt(pull) - lam2) / steepest
    r = max(r, lowest)
    change = r
    while abs(change) > 0.01 * r:  # Newton's method on 1 / ‖x / r‖ = 1, which is nearly linear
        size = slope = 0.0
        for l in range(len(x)):
            shrink = 1 / (a[l] * r + lam2)
            size += (x[l] * shrink) ** 2
            slope += (x[l] * shrink) ** 2 * a[l] * shrink
        change = max(size * (np.sqrt(size) - 1) / slope, lowest - r)
        r += change
    for l in range(len(x)):
        x[l] *= r / (a[l] * r + lam2)


@inner
def violation(lam1: float, lam2: float, g: np.ndarray, x: np.ndarray, unit: float) -> float:
    r, worst = norm(x), 0.0
    for l in range(len(x)):
        slope = g[l] + np.copysign(lam1, x[l]) + lam2 * x[l] / r if x[l] else soft(g[l], lam1)
        worst = max(worst, abs(slope))
    return worst / unit


@inner
def excess(lam1: float, lam2: float, g: np.ndarray, out: np.ndarray) -> None:
    for k in range(len(out)):
        out[k] = 0.0
    for l in range(len(g)):
        for k in range(len(out)):
            out[k] += soft(g[l, k], lam1) ** 2
    found = False
    for k in range(len(out)):
        found |= out[k] > lam2**2
    for k in range(len(out)):
        out[k] = np.sqrt(out[k]) - lam2 if found else 0.0


def derivatives(lam1: np.ndarray, lam2: np.ndarray, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    r = np.linalg.norm(x, axis=1, keepdims=True)
    direction = x / r
    across = np.eye(x.shape[1]) - direction[:, None] * direction[:, :, None]
    return lam1 * np.sign(x) + lam2 * direction, (lam2 / r)[:, None] * across


def signs(x: np.ndarray) -> np.ndarray:
    return np.sign(x)
