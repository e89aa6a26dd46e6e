"""The paper's Algorithm 1: ADMM with gradient steps. A readable reference, not a fast solver.

It splits Θ = R, so that the likelihood sees Θ and the ℓ1 penalty sees R, with multiplier B.
The paper leaves open δ, the start of B, and the number and size of the gradient steps.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from mglasso.solver.matrices import decompose
from mglasso.solver.penalties import Multiplicative
from mglasso.solver.problem import Problem

_THETA_STEPS = 3
_HALVINGS = 60


@dataclass(frozen=True)
class _Iterate:
    """The problem, and the four blocks that the algorithm updates in turn."""

    S: np.ndarray
    w: np.ndarray
    lam: np.ndarray  # for each entry, and zero on the diagonal
    mu: float
    delta: float
    theta: np.ndarray
    gamma: np.ndarray
    R: np.ndarray
    B: np.ndarray

    @cached_property
    def lagrangian(self) -> float:
        """Equation 3, which is infinite unless every Θ ⊙ Γ_l is positive definite."""
        omega, gap = self.theta * self.gamma, self.theta - self.R
        losses = (self.S * omega).sum(axis=(1, 2)) - _log_determinants(omega)
        return float(
            self.w @ losses
            + (self.lam * abs(self.R)).sum()
            + self.mu * (self._spread() ** 2).sum()
            + (self.B * gap + gap**2 / (2 * self.delta)).sum()
        )

    def update_theta(self) -> Self:
        """Step (a), once."""
        gradient = (self.gamma * self._slope()).sum(axis=0)
        gradient += self.B + (self.theta - self.R) / self.delta
        return self._backtrack(
            lambda t: replace(self, theta=self.theta - t * gradient), gradient, self.delta
        )

    def update_gamma(self) -> Self:
        """Steps (b) to (d), with one gradient step of one size for all groups.

        Removing ζ/L then equals centring the gradient. After several steps, or steps of
        different sizes, it would move Γ away from a stationary point.
        """
        gradient = self.theta * self._slope() + 2 * self.mu * self._spread()
        gradient -= gradient.mean(axis=0)
        return self._backtrack(
            lambda s: replace(self, gamma=self.gamma - s * gradient), gradient, 1.0
        )

    def update_split(self) -> Self:
        """Steps (e) and (f): soft thresholding for R, then the multiplier."""
        target = self.theta + self.delta * self.B
        R = np.sign(target) * np.maximum(abs(target) - self.lam * self.delta, 0.0)
        return replace(self, R=R, B=self.B + (self.theta - R) / self.delta)

    def _spread(self) -> np.ndarray:
        return self.gamma - self.gamma.mean(axis=0)

    def _slope(self) -> np.ndarray:
        """The likelihood's gradient in Ω. Keeping it symmetric keeps every block so."""
        inverse = np.linalg.inv(self.theta * self.gamma)
        difference = self.S - inverse
        return self.w[:, None, None] * (difference + difference.transpose(0, 2, 1)) / 2

    def _backtrack(self, move: Callable[[float], Self], gradient: np.ndarray, size: float) -> Self:
        """Halve the step until the Lagrangian falls by half of what the gradient promises."""
        promised = (gradient**2).sum()
        for step in size * 0.5 ** np.arange(_HALVINGS):
            moved = move(step)
            if moved.lagrangian <= self.lagrangian - step * promised / 2:
                return moved
        return self


def admm(
    covariances: np.ndarray,
    weights: np.ndarray,
    lam: float | np.ndarray,
    mu: float,
    start: np.ndarray,
    *,
    tol: float,
    max_iter: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Run Algorithm 1 until the augmented Lagrangian changes by at most `tol`.

    Returns R ⊙ Γ_l, which has R's exact zeros and no edge that `start` lacks, and the
    Lagrangian at the start and after each iteration. Raises `LinAlgError` if the start or
    the result is not positive definite.
    """
    theta, gamma = decompose(start)
    _require_definite(theta * gamma, "was given a start", "Start from the separate lassos")
    # 1/δ matches the likelihood's curvature in Θ, so that the iterates do not depend on units.
    delta = 1 / (weights @ np.einsum("lii->li", covariances).mean(axis=1) ** 2)
    penalty = lam * (1 - np.eye(len(theta)))
    iterate = _Iterate(covariances, weights, penalty, mu, delta, theta, gamma, theta, 0 * theta)
    lagrangian = [iterate.lagrangian]
    for _ in range(max_iter):
        for _ in range(_THETA_STEPS):
            iterate = iterate.update_theta()
        iterate = iterate.update_gamma().update_split()
        lagrangian.append(iterate.lagrangian)
        if abs(lagrangian[-1] - lagrangian[-2]) <= tol:
            break
    precision = iterate.R * iterate.gamma + 0.0  # no negative zeros
    _require_definite(precision, "ended on a matrix", "Raise max_iter")
    return precision, np.array(lagrangian)


def separate_lassos(
    problem: Problem, lam: float, penalty_weights: np.ndarray | None = None
) -> np.ndarray:
    """The start of Remark 2: each group's own graphical lasso, with its share of λ."""
    shares = lam / (len(problem.weights) * problem.weights)
    return np.concatenate(
        [
            Problem(covariance[None], check=False)
            .solve(Multiplicative(share, 1.0), penalty_weights=penalty_weights)
            .precision
            for covariance, share in zip(problem.covariances, shares, strict=True)
        ]
    )


def _log_determinants(omega: np.ndarray) -> np.ndarray:
    """Each matrix's log determinant, or minus infinity unless all are positive definite."""
    try:
        return 2 * np.log(np.einsum("lii->li", np.linalg.cholesky(omega))).sum(axis=1)
    except np.linalg.LinAlgError:
        return np.full(len(omega), -np.inf)


def _require_definite(omega: np.ndarray, event: str, remedy: str) -> None:
    if not np.isfinite(_log_determinants(omega)).all():
        raise np.linalg.LinAlgError(
            f'ADMM {event} that is not positive definite. {remedy}, or use solver="newton".'
        )
