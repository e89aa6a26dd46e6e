"""Subsample sizes, and the rows that each replication draws."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from mglasso.dataset import MIN_GROUP_SIZE, Dataset
from mglasso.errors import InputError
from mglasso.inference.subjects import samples_per_subject, subject_index

Sizes = Sequence[int | float | str] | None

DEFAULT_FRACTIONS = ("1/2", "2/3", "3/4", "4/5", "5/6", "9/10")


@dataclass(frozen=True, order=True)
class Size:
    """How many samples to draw from each group."""

    counts: tuple[int, ...]
    asked: Fraction  # samples a group, or below 1 the share of each group

    @property
    def label(self) -> str:
        return str(self.asked) if self.asked.denominator <= 20 else str(float(self.asked))


def plan(dataset: Dataset, sizes: Sizes = None) -> list[Size]:
    """Check `sizes` against the groups and return them in ascending order, each once."""
    return sorted({_size(dataset, _parse(size)) for size in sizes or DEFAULT_FRACTIONS})


def _parse(size: int | float | str) -> Fraction:
    mistake = InputError(
        f"{size!r} is not a subsample size. Give a whole number of samples a group, "
        f"{MIN_GROUP_SIZE} or more, or a fraction between 0 and 1, such as 2/3."
    )
    try:
        # The limit turns 2 / 3 in floating point into "2/3".
        asked = Fraction(str(size).replace(" ", "")).limit_denominator(10**6)
    except (ValueError, ZeroDivisionError):
        raise mistake from None
    if 0 < asked < 1 or (asked.denominator == 1 and asked >= MIN_GROUP_SIZE):
        return asked
    raise mistake


def _size(dataset: Dataset, asked: Fraction) -> Size:
    available = dataset.sample_sizes.tolist()
    if asked < 1:
        return Size(tuple(min(n, max(int(asked * n), MIN_GROUP_SIZE)) for n in available), asked)
    smallest, group = min(zip(available, dataset.groups, strict=True))
    if asked > smallest:
        raise InputError(
            f"A subsample of {asked} cannot be drawn from group {group!r}, which has {smallest} "
            f"samples. Give sizes of at most {smallest}, or fractions."
        )
    return Size((int(asked),) * len(available), asked)


def draw_rows(dataset: Dataset, size: Size, replication: int, seed: int) -> list[np.ndarray]:
    """Draw each group's row numbers without replacement, keeping every subject whole.

    Each group takes subjects from one shuffled queue until it has its count and two subjects. It
    can end with more: a subject may have several samples, and other groups' subjects bring theirs.
    """
    rng = np.random.default_rng([seed, *size.asked.as_integer_ratio(), replication])
    counts = samples_per_subject(dataset)
    queue = rng.permutation(len(counts))
    queued = counts[queue]
    present = queued > 0
    wanted = (queued.cumsum(axis=0) - queued < size.counts) | (present.cumsum(axis=0) <= 2)
    drawn = np.isin(subject_index(dataset), queue[(wanted & present).any(axis=1)])
    return [np.flatnonzero(drawn & (dataset.group_index == l)) for l in range(len(size.counts))]
