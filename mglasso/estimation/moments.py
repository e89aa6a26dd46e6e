"""All that a fit needs to know of the groups' samples."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg.lapack import dpotrf

_ROUNDING = 8 * np.finfo(float).eps
_LEAST_EIGENVALUE = 1e-4


class Rows(NamedTuple):
    """One group's samples."""

    values: np.ndarray
    subjects: np.ndarray  # each row's subject, counting from 0
    spent: float = 0.0  # degrees of freedom that went on covariates


@dataclass(frozen=True)
class Moments:
    """Each group's correlations, standard deviations and size.

    A variable that is constant in a group counts there as unrelated to all others, with the
    spread that it has in the other groups.
    """

    correlations: np.ndarray  # (L, p, p)
    spreads: np.ndarray  # (L, p) standard deviations, zero for a constant
    sizes: np.ndarray
    effective_sizes: np.ndarray  # smaller where a subject gave several samples, or by covariates
    inflation: np.ndarray  # how many times noisier the correlations are than Gaussian data's
    skewness: np.ndarray  # (L, p)
    standardize: bool

    @classmethod
    def of_samples(cls, groups: list[Rows], standardize: bool) -> Self:
        scores, spreads = zip(*(_scores_and_spread(rows.values) for rows in groups), strict=True)
        correlations = np.empty((len(scores), p := scores[0].shape[1], p))
        for z, correlation in zip(scores, correlations, strict=True):
            scaled = z / np.sqrt(len(z))
            np.matmul(scaled.T, scaled, out=correlation)
        inflation = np.array(list(map(_tail_inflation, scores, correlations)))
        np.einsum("lii->li", correlations)[:] = 1.0
        sizes = np.array([len(z) for z in scores])
        effective = np.array(list(map(_effective_size, scores, (g.subjects for g in groups))))
        effective = np.maximum(effective - [rows.spent for rows in groups], 1)
        skewness = np.array(list(map(_skewness, scores)))
        return cls(
            correlations, np.array(spreads), sizes, effective, inflation, skewness, standardize
        )

    @classmethod
    def of_covariances(cls, covariances: np.ndarray, sizes: np.ndarray, standardize: bool) -> Self:
        spreads = np.sqrt(np.einsum("lii->li", covariances))
        correlations = covariances / outer(np.where(spreads > 0, spreads, 1.0))
        correlations = (correlations + correlations.transpose(0, 2, 1)) / 2
        np.einsum("lii->li", correlations)[:] = 1.0
        inflation, skewness = np.ones(len(sizes)), np.zeros(spreads.shape)
        return cls(
            correlations, spreads, sizes, sizes.astype(float), inflation, skewness, standardize
        )

    @property
    def n_variables(self) -> int:
        return self.spreads.shape[1]

    @property
    def gaussian_sizes(self) -> np.ndarray:
        """How many independent Gaussian samples would give correlations as precise."""
        return self.effective_sizes / self.inflation

    @cached_property
    def singular(self) -> np.ndarray:
        """Whether each group's correlations have an eigenvalue near zero."""
        p = self.n_variables
        return np.array(
            [
                n <= p or dpotrf(correlation - _LEAST_EIGENVALUE * np.eye(p))[1] != 0
                for n, correlation in zip(self.sizes, self.correlations, strict=True)
            ]
        )

    @property
    def units(self) -> np.ndarray:
        """What each group's variables are divided by to reach the scale that is fitted."""
        return self.filled_spreads if self.standardize else np.ones_like(self.spreads)

    @cached_property
    def filled_spreads(self) -> np.ndarray:
        """With each zero replaced by the variable's mean spread where it varies, or else by 1."""
        varies = self.spreads > 0
        elsewhere = self.spreads.sum(axis=0) / np.maximum(varies.sum(axis=0), 1)
        return np.where(varies, self.spreads, np.where(elsewhere > 0, elsewhere, 1.0))

    @property
    def covariances(self) -> np.ndarray:
        return self.on_fitted_scale(self.correlations)

    def on_fitted_scale(self, correlations: np.ndarray) -> np.ndarray:
        return correlations if self.standardize else correlations * outer(self.filled_spreads)

    def isolate_constants(self, stack: np.ndarray, diagonal: np.ndarray | float = 1) -> np.ndarray:
        """In place, cut each variable off from the others in the groups where it is constant."""
        l, i = np.nonzero(self.spreads == 0)
        stack[l, i] = stack[l, :, i] = 0.0
        stack[l, i, i] = np.broadcast_to(diagonal, self.spreads.shape)[l, i]
        return stack


def outer(vectors: np.ndarray) -> np.ndarray:
    """Each row's outer product with itself."""
    return vectors[:, :, None] * vectors[:, None, :]


def standardise(block: np.ndarray) -> np.ndarray:
    """Give each column mean 0 and variance 1. A constant column becomes zeros."""
    return _scores_and_spread(block)[0]


def _scores_and_spread(block: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    low, high = block.min(axis=0), block.max(axis=0)
    varies = high - low > _ROUNDING * np.maximum(-low, high)
    # Dividing by the range first keeps the squares from overflowing or vanishing.
    scores = (block - low) / np.where(varies, high - low, np.inf)
    scores -= scores.mean(axis=0)
    spread = np.sqrt(np.einsum("ki,ki->i", scores, scores) / len(block))
    scores /= np.where(varies, spread, 1.0)
    return scores, spread * (high - low)


def _effective_size(scores: np.ndarray, subjects: np.ndarray) -> float:
    """How many independent samples would give correlations as precise.

    If a subject's samples correlate by ρ, each ordered pair of them adds ρ² / n² to a
    correlation's variance of 1 / n.
    """
    n, counts = len(scores), np.bincount(subjects)
    pairs = counts @ (counts - 1)
    if not pairs:
        return float(n)
    totals = np.zeros((len(counts), scores.shape[1]))
    np.add.at(totals, subjects, scores)
    rho = (np.sum(totals**2, axis=0) - np.sum(scores**2, axis=0)) / pairs
    return float(n / (1 + pairs / n * np.mean(np.minimum(rho**2, 1))))


def _skewness(scores: np.ndarray) -> np.ndarray:
    """Each column's skewness, with the variance that it has in Gaussian samples taken out."""
    n = len(scores)
    third = np.einsum("ki,ki,ki->i", scores, scores, scores) / n
    chance = 6 * (n - 2) / ((n + 1) * (n + 3))
    return np.sign(third) * np.sqrt(np.maximum(third**2 - chance, 0))


def _tail_inflation(scores: np.ndarray, correlation: np.ndarray) -> float:
    """Compare the mean of x_i² x_j² over all pairs with its Gaussian value, 1 + 2 r_ij².

    Under an elliptical law this ratio, one plus the kurtosis parameter, is the factor by which
    likelihood-ratio statistics exceed their χ² law (Muirhead and Waternaux).
    """
    n, varying = len(scores), np.count_nonzero(correlation.diagonal())
    if varying < 2:
        return 1.0
    squares = scores**2
    observed = (np.sum(squares.sum(axis=1) ** 2) - np.vdot(squares, squares)) / n
    gaussian = varying * (varying - 3) + 2 * np.vdot(correlation, correlation)
    return max(1.0, float(observed / gaussian) * (n + 1) / (n - 1))
