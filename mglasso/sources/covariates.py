"""Regressing out covariates and hidden factors."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mglasso.errors import InputError
from mglasso.quality import spaced
from mglasso.sources.measurements import Journal, by_group, centred, row_means
from mglasso.sources.names import as_float, words

_MOST_CODES = 10
_CATEGORY_WORDS = {
    *("batch", "site", "centre", "center", "plate", "lane", "run", "chip", "slide", "lab"),
    *("cohort", "study", "hospital", "id"),
}
_MOST_PIECES, _SAMPLES_PER_PIECE = 4, 12  # of a spline; in the smallest group
_MOST_SPENT = 0.25  # of all the samples' degrees of freedom
_MOST_SPENT_IN_GROUP = 0.5
_VARIABLES_FOR_FACTORS = 2000
_REWEIGHTINGS = 4
_LEAST_UNIQUENESS = 0.05


@dataclass(frozen=True)
class Adjustment:
    """A least-squares regression, beside a mean for each group.

    Parameters
    ----------
    group_index : ndarray of shape (n,)
        Each sample's group.
    basis : ndarray of shape (q, n)
        Orthonormal predictors, each centred in every group.
    shares : ndarray of shape (q,)
        How much of each predictor's effect is taken out.
    """

    group_index: np.ndarray
    basis: np.ndarray
    shares: np.ndarray

    @classmethod
    def of(
        cls,
        covariates: dict[str, list[str] | np.ndarray],
        group_index: np.ndarray,
        journal: Journal,
        curved: bool = False,
    ) -> Self:
        """The regression on covariates, with a slope for each group where the samples allow.

        Parameters
        ----------
        covariates : dict
            Each covariate's cells as they were written, or an array of numbers.
        group_index : ndarray of shape (n,)
        journal : Journal
        curved : bool
            Whether a covariate of numbers gets a spline, where the groups are large enough. A floor
            bends its effect alike in every variable, and a line would leave them that in common.
        """
        n = len(group_index)
        if not covariates:
            return cls(group_index, np.empty((0, n)), np.empty(0))
        affordable = np.bincount(group_index).min() // (_SAMPLES_PER_PIECE * len(covariates))
        pieces = np.clip(affordable, 1, _MOST_PIECES) if curved else 1
        coded = {name: _code(name, column, pieces) for name, column in covariates.items()}
        described = ", ".join(f"{name} ({how})" for name, (_, how) in coded.items())
        design = centred(np.concatenate([rows for rows, _ in coded.values()]), group_index)
        own = [_span(design * (group_index == l)) for l in range(group_index.max() + 1)]
        basis, slopes = np.concatenate(own), "with a slope for each group"
        spent = np.array(list(map(len, own)))
        if spent.sum() > _MOST_SPENT * n or any(
            spent > _MOST_SPENT_IN_GROUP * np.bincount(group_index)
        ):
            basis, slopes = _span(design), "with slopes common to the groups, which are small"
        _check_freedom(described, len(basis), n)
        journal.step(
            f"The values were adjusted by least squares for {described}, {slopes}.",
            f"Tuning, intervals and tests allow for the degrees of freedom used ({len(basis)}).",
        )
        return cls(group_index, basis, np.ones(len(basis)))

    @property
    def leverage(self) -> np.ndarray:
        """The part of each sample that the regression uses up."""
        return (1 - (1 - self.shares) ** 2) @ self.basis**2

    def apply(self, values: np.ndarray) -> np.ndarray:
        """Take the fitted effects out of each row. Each is fitted to the samples that it has.

        Parameters
        ----------
        values : ndarray of shape (p, n)
        """
        if not len(self.basis):
            return values
        deviations, gaps = centred(values, self.group_index), np.isnan(values)
        slopes = deviations @ self.basis.T
        means = _span(np.eye(self.group_index.max() + 1)[:, self.group_index])
        predictors = np.concatenate([self.basis, means])
        whole = (1 + 1e-10) * np.eye(len(predictors))  # a batch may hold none of a row's values
        for row in np.flatnonzero(gaps.any(axis=1)):
            lost = predictors[:, gaps[row]]
            solved = np.linalg.solve(whole - lost @ lost.T, predictors @ deviations[row])
            slopes[row] = solved[: len(self.basis)]
        return values - (slopes * self.shares) @ self.basis

    def with_hidden_factors(self, count: int, values: np.ndarray, journal: Journal) -> Self:
        """Add the leading principal components of what the regression leaves.

        A component also holds some of each variable's own noise. Taking all of it out would tie the
        variables together, so it is only shrunk to the level of that noise.

        Parameters
        ----------
        count : int
            How many components.
        values : ndarray of shape (p, n)
            The whole table, so that a gene set's own signal is not taken for a factor.
        journal : Journal
        """
        values = spaced(values, _VARIABLES_FOR_FACTORS)
        values = values[np.isnan(values).mean(axis=1) < 0.5]
        scores = centred(self.apply(values), self.group_index, scale=True)
        scores = scores[scores.any(axis=1)]
        (p, n), groups = scores.shape, by_group(self.group_index)
        if count > p / 3:
            raise InputError(f"Lower hidden_factors: {p} variables allow at most {p // 3}.")
        _check_freedom(f"hidden_factors: {count}", len(self.basis) + count * len(groups), n)
        # As in factor analysis, a variable weighs more the less of its variance is its own.
        weighted = scores
        for _ in range(_REWEIGHTINGS):
            strengths, directions = np.linalg.svd(weighted, full_matrices=False)[1:]
            strengths, directions = strengths[:count], directions[:count]
            noise = (np.sum(weighted**2) - np.sum(strengths**2)) / (n * (p - count))
            shared = (scores @ directions.T) ** 2 @ np.maximum(1 - n * noise / strengths**2, 0) / n
            uniqueness = np.maximum(row_means(scores**2)[:, 0] - shared, _LEAST_UNIQUENESS)
            weighted = scores / np.sqrt(uniqueness)[:, None]
        bases, shares = [self.basis], [self.shares]
        for group, columns in enumerate(groups):
            inside = strengths[:, None] * directions * (self.group_index == group)
            inside -= inside @ self.basis.T @ self.basis
            sizes, basis = np.linalg.svd(inside, full_matrices=False)[1:]
            bases.append(basis)
            shares.append(
                1 - np.sqrt(len(columns) * noise / np.maximum(sizes**2, len(columns) * noise))
            )
        what = (
            f"{count} leading principal components" if count > 1 else "leading principal component"
        )
        journal.step(
            f"To allow for factors that were not measured, the {what} of {p:,} standardised "
            f"variables {'were' if count > 1 else 'was'} regressed out of each group."
        )
        return type(self)(self.group_index, np.concatenate(bases), np.concatenate(shares))


def _span(rows: np.ndarray) -> np.ndarray:
    _, strengths, directions = np.linalg.svd(rows, full_matrices=False)
    return directions[strengths > 1e-8]


def _check_freedom(what: str, spent: int, samples: int) -> None:
    if spent > _MOST_SPENT * samples:
        raise InputError(
            f"Adjusting for {what} would use {spent} degrees of freedom of {samples} samples, and "
            "the limit is a quarter. Use fewer covariates, levels or factors. For paired samples, "
            "use the key subject."
        )


def _code(name: str, column: list[str] | np.ndarray, pieces: int) -> tuple[np.ndarray, str]:
    """Rows of a design matrix. Batches are often numbered, but 3 is not three times 1."""
    if isinstance(column, np.ndarray):
        return np.atleast_2d(column), "linear"
    numbers = np.array([as_float(value) for value in column])
    levels, is_number = np.unique(column), np.isfinite(numbers)
    is_code = not (numbers[is_number] % 1).any() and len(levels) <= _MOST_CODES
    if is_code or is_number.mean() < 0.5 or _CATEGORY_WORDS.intersection(words(name)):
        return (levels[:, None] == np.array(column)).astype(float), f"{len(levels)} levels"
    if not is_number.all():
        raise InputError(
            f"The covariate {name} is mostly numbers but holds '{column[is_number.argmin()]}'. "
            "Correct it, exclude such samples, or pick out the number with a pattern."
        )
    scores = (numbers - numbers.mean()) / (numbers.std() or 1)
    knots = np.quantile(scores, np.arange(pieces) / pieces)
    how = "linear" if pieces == 1 else f"a linear spline in {pieces} pieces"
    return np.maximum(scores, knots[:, None]), how
