"""Values on their way to a Dataset, and the record of what is done to them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, Self

import numpy as np

from mglasso.dataset import Change


@dataclass
class Journal:
    """What was done to the data, for the report.

    Parameters
    ----------
    notes : list of str
        Sentences for the reader, advice and evidence included.
    changes : list of Change
        The samples and variables that were dropped or altered.
    methods : list of str
        Sentences for a paper's Methods.
    filled : int
        How many gaps were filled in.
    """

    notes: list[str] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    methods: list[str] = field(default_factory=list)
    filled: int = 0

    def drop(self, kind: Literal["sample", "variable"], names: Iterable[str], reason: str) -> None:
        """Record that samples or variables were left out."""
        self.changes += [Change(kind, name, reason) for name in names]

    def step(self, sentence: str, detail: str = "") -> None:
        """Record a step that Methods must state. The detail goes in the notes alone."""
        self.methods.append(sentence)
        self.notes.append(f"{sentence} {detail}".strip())


@dataclass(frozen=True)
class Measurements:
    """Named values.

    Parameters
    ----------
    values : ndarray of shape (p, n)
        Variables in rows and samples in columns, with NaN for a missing value.
    variables, samples : list of str
        Their names.
    """

    values: np.ndarray
    variables: list[str]
    samples: list[str]

    def rows(self, positions: Sequence[int] | np.ndarray) -> Self:
        """The variables at these positions."""
        variables = [self.variables[position] for position in positions]
        return replace(self, values=self.values[positions], variables=variables)

    def columns(self, samples: Iterable[str]) -> Self:
        """Those of the samples that were measured, in the order given."""
        position = {sample: column for column, sample in enumerate(self.samples)}
        kept = [sample for sample in samples if sample in position]
        if kept == self.samples:
            return self
        values = self.values.take([position[sample] for sample in kept], axis=1)
        return replace(self, values=values, samples=kept)


def by_group(group_index: np.ndarray) -> list[np.ndarray]:
    """Each group's columns, given the group of each column."""
    return [np.flatnonzero(group_index == group) for group in range(group_index.max() + 1)]


def row_means(values: np.ndarray) -> np.ndarray:
    """A column of the means of the known values. A row that has none gets zero."""
    known = ~np.isnan(values)
    if known.all():
        return values.mean(axis=1, keepdims=True)
    counts = np.maximum(1, known.sum(axis=1, keepdims=True))
    return np.where(known, values, 0).sum(axis=1, keepdims=True) / counts


def row_medians(values: np.ndarray) -> np.ndarray:
    """The median of each row's known values, or NaN if it has none."""
    ordered, known = np.sort(values, axis=1), np.count_nonzero(~np.isnan(values), axis=1)
    rows = np.arange(len(values))
    return (ordered[rows, (known - 1) // 2] + ordered[rows, known // 2]) / 2


def is_constant(values: np.ndarray) -> np.ndarray:
    """Whether each row's known values agree to within rounding."""
    low, high = np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)
    return ~(high - low > 1e-12 * np.maximum(abs(low), abs(high)))


def centred(values: np.ndarray, group_index: np.ndarray, *, scale: bool = False) -> np.ndarray:
    """Each row less its mean in each group, and if asked over its spread there.

    Gaps, and rows that are constant in a group, become zero.
    """
    result = np.empty(values.shape)
    for columns in by_group(group_index):
        block = values.take(columns, axis=1)
        constant = is_constant(block)
        block -= row_means(block)
        block[constant] = 0
        if scale:
            block /= np.where(constant[:, None], 1, np.sqrt(row_means(block**2)))
        block[np.isnan(block)] = 0
        result[:, columns] = block
    return result
