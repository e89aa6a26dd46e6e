"""The Mglasso penalty on one entry: λ|θ| + μ Σ (γ_l − 1)², where x_l = θ γ_l and θ is the mean."""

import numpy as np

from mglasso.solver.compilation import inner


@inner
def mean(x: np.ndarray) -> float:
    total = 0.0
    for l in range(len(x)):
        total += x[l]
    return total / len(x)


@inner
def value(lam: float, mu: float, x: np.ndarray) -> float:
    theta = mean(x)
    total = lam * abs(theta)
    for l in range(len(x)):
        if x[l] != theta:
            total += mu * ((x[l] - theta) / theta) ** 2
    return total


@inner
def strain(lam: float, mu: float, x: np.ndarray, l: int) -> float:
    theta, moment = mean(x), 0.0
    for k in range(len(x)):
        moment += (x[k] / theta) ** 2 / len(x)
    gamma = x[l] / theta
    return gamma * (lam * abs(theta) / len(x) + 2 * mu * (gamma - moment))


@inner
def spread(mu: float, a: np.ndarray, b: np.ndarray, theta: float, x: np.ndarray) -> None:
    """Set x to the best values whose mean is θ."""
    pull = give = 0.0
    for l in range(len(x)):
        x[l] = theta**2 / (a[l] * theta**2 + 2 * mu)
        pull += x[l] * (b[l] - a[l] * theta)
        give += x[l]
    level = pull / give
    for l in range(len(x)):
        x[l] = theta + x[l] * (b[l] - a[l] * theta - level)


@inner
def step(lam: float, mu: float, a: np.ndarray, b: np.ndarray, x: np.ndarray) -> None:
    """Minimise over θ for the present γ, then over γ for the new θ."""
    theta = mean(x)
    slope = curvature = 0.0
    for l in range(len(x)):
        gamma = x[l] / theta if theta else 1.0
        slope += gamma * b[l]
        curvature += gamma**2 * a[l]
    if abs(slope) > lam:
        spread(mu, a, b, (slope - np.copysign(lam, slope)) / curvature, x)
    else:
        for l in range(len(x)):
            x[l] = 0.0


@inner
def concavity(mu: float, g: np.ndarray) -> float:
    """At its best γ, an entry with a small θ gains θ² Σ (g_l − mean g)² / 4μ."""
    g_mean, total = mean(g), 0.0
    for l in range(len(g)):
        total += (g[l] - g_mean) ** 2
    return total / (2 * mu)


@inner
def violation(lam: float, mu: float, g: np.ndarray, x: np.ndarray, unit: float) -> float:
    theta, g_mean = mean(x), mean(g)
    slope, worst = np.copysign(lam, theta), 0.0
    for l in range(len(x)):
        slope += x[l] / theta * g[l]
        worst = max(worst, abs(theta * (g[l] - g_mean) + 2 * mu * (x[l] - theta) / theta))
    return max(worst, abs(slope) / unit)


@inner
def excess(lam: float, g: np.ndarray, out: np.ndarray) -> None:
    for k in range(len(out)):
        out[k] = g[0, k]
    for l in range(1, len(g)):
        for k in range(len(out)):
            out[k] += g[l, k]
    for k in range(len(out)):
        out[k] = abs(out[k]) - lam


def derivatives(lam: np.ndarray, mu: np.ndarray, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    groups = x.shape[1]
    theta = x.mean(axis=1, keepdims=True)
    gamma = x / theta
    moment = (gamma**2).mean(axis=1, keepdims=True)
    gradient = lam * np.sign(theta) / groups + 2 * mu * (gamma - moment) / theta
    cross = (3 * moment[:, None] - 2 * (gamma[:, None] + gamma[:, :, None])) / groups
    return gradient, (2 * mu / theta**2)[:, None] * (np.eye(groups) + cross)


def signs(x: np.ndarray) -> np.ndarray:
    return np.broadcast_to(np.sign(x.mean(axis=1, keepdims=True)), x.shape)
