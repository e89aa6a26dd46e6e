"""The samples as every test reads them, and the rules for making many tests at once."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from numbers import Integral
from typing import Self

import numpy as np
from scipy.special import ndtri

from mglasso.dataset import Dataset
from mglasso.errors import InputError
from mglasso.estimation.moments import standardise

LEVEL = 0.05  # the false discovery rate at which a difference counts as found


@dataclass(frozen=True)
class Group:
    """One group's samples, in the order of their subjects.

    Both tables are (p, n). Each row has mean 0 and norm 1, or is all 0 for a constant.
    """

    values: np.ndarray
    scores: np.ndarray  # normal scores of the values' ranks
    untied: np.ndarray  # (p,): the samples of each variable, with its commonest value counted once
    subjects: np.ndarray  # ascending, and numbered alike in all groups
    spent: float  # degrees of freedom that went on covariates and filled values

    @property
    def size(self) -> int:
        return len(self.subjects)

    @cached_property
    def distinct(self) -> np.ndarray:
        """Its subjects, once each."""
        return np.unique(self.subjects)

    @cached_property
    def design_effect_of_values(self) -> float:
        return _design_effect(self.values, self.subjects)

    @cached_property
    def design_effect_of_scores(self) -> float:
        return _design_effect(self.scores, self.subjects)


@dataclass(frozen=True)
class Cohort:
    """A data set that is prepared once for any number of tests."""

    groups: list[Group]
    seed: int

    @classmethod
    def of(cls, dataset: Dataset, seed: int = 0) -> Self:
        """Standardise and rank the variables within each group.

        Parameters
        ----------
        dataset : Dataset
        seed : int, default=0
            Decides which subjects share a block, where there are too many to leave out singly.
        """
        if not (isinstance(seed, Integral) and seed >= 0):
            raise InputError(f"seed is {seed!r}, but must be a whole number, zero or more.")
        subject, groups = dataset.subject_index, []
        # Covariates break ties alike in every variable, so such ranks would correlate falsely.
        unranked = np.isin(dataset.variables, dataset.unranked)
        for l, spent in enumerate(dataset.spent + dataset.lost_to_gaps):
            rows = np.flatnonzero(dataset.group_index == l)
            rows = rows[np.argsort(subject[rows], kind="stable")]
            values = _unit_rows(dataset.values[rows])
            scores, untied = _normal_scores(values)
            scores[unranked] = values[unranked]
            groups.append(Group(values, _unit_rows(scores.T), untied, subject[rows], float(spent)))
        return cls(groups, seed)

    @property
    def contrasts(self) -> list[tuple[int, int]]:
        """Every two groups, by position."""
        return list(combinations(range(len(self.groups)), 2))

    @cached_property
    def paired(self) -> bool:
        """Whether any subject has samples in two groups."""
        subjects = np.concatenate([group.distinct for group in self.groups])
        return len(np.unique(subjects)) < len(subjects)

    @property
    def contrast_weights(self) -> np.ndarray:
        """Each contrast's share in an overall effect: the inverse variance of a squared effect."""
        noise = [1 / self.groups[a].size + 1 / self.groups[b].size for a, b in self.contrasts]
        return np.power(noise, -2.0) / np.power(noise, -2.0).sum()


def _unit_rows(block: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(standardise(block).T) / np.sqrt(len(block))


def _normal_scores(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Van der Waerden's scores, where ties share their mean rank, and each row's untied samples."""
    n, order = rows.shape[1], np.argsort(rows, axis=1)
    ordered = np.take_along_axis(rows, order, axis=1)
    starts = np.flatnonzero(np.diff(ordered, axis=1, prepend=-np.inf))
    ties = np.diff(starts, append=rows.size)
    of_half_rank = ndtri(np.arange(2 * n + 1) / (2 * n + 2))
    in_order = np.repeat(of_half_rank[2 * (starts % n) + ties + 1], ties).reshape(rows.shape)
    scores = np.empty_like(rows)
    np.put_along_axis(scores, order, in_order, axis=1)
    return scores, n + 1 - np.maximum.reduceat(ties, np.flatnonzero(starts % n == 0))


def _design_effect(rows: np.ndarray, subjects: np.ndarray) -> float:
    """How many times noisier the average cross-product is than in independent Gaussian samples.

    Heavy tails raise it, and so do subjects with several samples. It is at least 1.
    """
    (p, n), varying = rows.shape, np.count_nonzero(rows.any(axis=1))
    if varying < 2:
        return 1.0
    smaller = rows @ rows.T if p < n else rows.T @ rows
    squared_correlations = np.vdot(smaller, smaller) - varying
    starts, sizes = np.unique(subjects, return_index=True, return_counts=True)[1:]
    observed = -squared_correlations * (sizes @ sizes) / n**2
    for size in np.unique(sizes):
        samples = rows.T[starts[sizes == size, None] + np.arange(size)]
        observed += np.sum((samples @ samples.mT) ** 2) - np.sum(np.sum(samples**2, axis=1) ** 2)
    return max(observed * n / (varying * (varying - 1) + squared_correlations), 1.0)


def adjust(p_values: np.ndarray, tests: int | None = None) -> np.ndarray:
    """Benjamini and Hochberg's q-values.

    Parameters
    ----------
    p_values : array of any shape
        NaN counts as 1.
    tests : int, optional
        The number of hypotheses, if more than were tested. The others count with p = 1.
    """
    flat = np.nan_to_num(np.ravel(p_values), nan=1)
    order = np.argsort(flat)[::-1]
    scaled = flat[order] * (tests or len(flat)) / np.arange(len(flat), 0, -1)
    q_values = np.empty(len(flat))
    q_values[order] = np.minimum(np.minimum.accumulate(scaled), 1)
    return q_values.reshape(np.shape(p_values))


def simes(p_values: np.ndarray) -> np.ndarray:
    """Combine contrasts into the test that any two groups differ.

    Parameters
    ----------
    p_values : array of shape (n_contrasts, ...)
        NaN marks a contrast that cannot be tested. It is not counted.
    """
    ordered = np.sort(p_values, axis=0).T
    tested = np.count_nonzero(~np.isnan(ordered), axis=-1, keepdims=True)
    scaled = ordered * tested / np.arange(1, len(p_values) + 1)
    return np.fmin.reduce(scaled, axis=-1, initial=1.0).T
