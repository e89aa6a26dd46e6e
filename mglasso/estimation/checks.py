"""What a fit refuses, and what it cautions against, with groups and variables named."""

import re
from collections.abc import Sequence
from string import ascii_uppercase
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mglasso.dataset import MIN_GROUP_SIZE
from mglasso.errors import InputError, listing
from mglasso.estimation.moments import Rows
from mglasso.estimation.settings import FitSettings
from mglasso.limits import check_memory
from mglasso.quality import missing_code, near_copies, outlying_rows
from mglasso.solver import validation

_NUMBERS = (r"(\d+(?:\.\d+)?)", r"(-?\d+(?:\.\d+)?)")  # a hyphen may or may not be a sign
_SERIES = (list(ascii_uppercase), ["I", "II", "III", "IV", "V", "VI"])
_MISSING = {"None", "nan", "<NA>"}
_TOLERANCE = 1e-6  # in correlations, for rounding in covariances that were made elsewhere


class Names(NamedTuple):
    groups: list[str]
    variables: list[str]


def name_axes(
    tables: Sequence | np.ndarray, groups: Sequence[str] | None, variables: Sequence[str] | None
) -> Names:
    """Check that the groups' tables have the same variables, and name both."""
    shapes = [np.shape(table) for table in tables]
    if any(len(shape) != 2 for shape in shapes) or len({shape[1] for shape in shapes}) != 1:
        raise InputError(
            "Give a list with one matrix for each group, all with the same columns. "
            f"The shapes given are {listing(shapes)}."
        )
    p = shapes[0][1]
    if not p:
        raise InputError("There are no variables to fit.")
    check_memory(p, len(shapes))
    columns = validation.shared_columns(tables)
    if variables is None:
        variables = columns or [f"x{i}" for i in range(p)]
    labels = range(len(shapes)) if groups is None else groups
    return Names(_distinct(labels, len(shapes), "group"), _distinct(variables, p, "variable"))


def number_subjects(subjects: Sequence[ArrayLike], names: Names) -> list[np.ndarray]:
    """Number each group's subjects from 0. Missing labels would pass for one subject's."""
    if len(subjects) != len(names.groups):
        raise InputError(f"Give a list of subjects for each of the {len(names.groups)} groups.")
    for group, labels in zip(names.groups, subjects, strict=True):
        flat = np.ravel(labels)
        if flat.dtype.kind not in "iu" and not _MISSING.isdisjoint(map(str, flat.tolist())):
            raise InputError(f"Some samples of '{group}' lack a subject. Give each sample one.")
    return [np.unique(labels, return_inverse=True)[1] for labels in subjects]


def spent_by_group(spent: ArrayLike, names: Names) -> np.ndarray:
    lost, count = np.asarray(spent, dtype=float), len(names.groups)
    if lost.shape not in ((), (count,)) or not np.all(lost >= 0):
        raise InputError(f"Give spent as a number, zero or more, for each of the {count} groups.")
    return np.broadcast_to(lost, count)


def check_samples(groups: list[Rows], settings: FitSettings, names: Names) -> None:
    check_sizes([len(rows.values) for rows in groups], settings, names.groups)
    for group, (values, subjects, _) in zip(names.groups, groups, strict=True):
        _require(np.isfinite(values).all(axis=0), "missing or infinite values", group, names)
        if _is_symmetric(values):
            raise InputError(
                f"Group '{group}' is a symmetric matrix, not samples. "
                "Give covariances to fit_covariances."
            )
        if len(subjects) != len(values):
            raise InputError(f"Give a subject for each of the {len(values)} samples of '{group}'.")
        if settings.cross_validates and subjects.max() + 1 < settings.folds:
            raise InputError(
                f"Group '{group}' has {subjects.max() + 1} independent samples, too few for "
                f"{settings.folds} folds. Use fewer folds."
            )


def check_covariances(
    covariances: Sequence[np.ndarray], sizes: np.ndarray, settings: FitSettings, names: Names
) -> None:
    if settings.cross_validates:
        raise InputError("Cross-validation needs the samples. Give them, or use another tuning.")
    if sizes.shape != (len(covariances),) or not np.all(sizes % 1 == 0):
        raise InputError(f"Give a whole sample size for each of the {len(covariances)} groups.")
    check_sizes(sizes.astype(int).tolist(), settings, names.groups)
    for group, matrix in zip(names.groups, covariances, strict=True):
        if len(matrix) != len(names.variables):
            raise InputError(f"Group '{group}' has shape {matrix.shape}: samples, not covariances?")
        _require(np.isfinite(matrix).all(axis=0), "missing or infinite covariances", group, names)
        _require(matrix.diagonal() >= 0, "a negative variance", group, names)
        spread = np.sqrt(matrix.diagonal())
        correlation = matrix / np.outer(*2 * [np.where(spread > 0, spread, 1.0)])
        symmetric = np.abs(correlation - correlation.T).max(axis=0) <= _TOLERANCE
        _require(symmetric, "covariances that are not symmetric", group, names)
        if np.linalg.eigvalsh(correlation)[0] < -_TOLERANCE * len(matrix):
            raise InputError(
                f"Group '{group}' has a covariance with a negative eigenvalue. "
                "Compute it from complete rows, and do not round it."
            )


def screen(
    values: np.ndarray,
    group_index: np.ndarray,
    samples: Sequence,
    variables: Sequence,
    settings: FitSettings | None,
    groups: Sequence,
    find_copies: bool,
) -> tuple[np.ndarray, np.ndarray | None, list[str]]:
    """Return which rows to keep, their subjects if some are near copies, and notes on both.

    `settings` are those of the fit that follows, or None if only tests do.
    """
    kept, notes = ~outlying_rows(values, group_index), []
    if not kept.all():
        dropped = listing([samples[k] for k in np.flatnonzero(~kept).tolist()])
        notes.append(
            f"Left out as failed or wildly outlying samples: {dropped}. "
            "Set screen_samples=False to keep them."
        )
        values, group_index = values[kept], group_index[kept]
        sizes = np.bincount(group_index, minlength=len(groups)).tolist()
        check_sizes(sizes, settings, groups, cause=f" {notes[0]}")
    if found := missing_code(values.T, variables, small=False):  # arrays hold true zeros
        raise InputError(
            f"{found[1]} If it stands for a missing value, fill the gaps first, as `mglasso fit` "
            "does. If it is a measurement, set screen_samples=False."
        )
    subjects = near_copies(values, group_index) if find_copies else None
    if subjects is not None:
        notes.append(
            f"Some samples are near copies of others, so the {len(subjects):,} samples count as "
            f"{subjects.max() + 1:,} subjects. Give subjects to say otherwise."
        )
    return kept, subjects, notes


def screen_groups(
    groups: list[Rows], settings: FitSettings, names: Names, find_copies: bool
) -> tuple[list[Rows], list[str]]:
    """The same for samples that are given group by group."""
    index = np.repeat(np.arange(len(groups)), [len(rows.values) for rows in groups])
    values, subjects = (np.concatenate([rows[field] for rows in groups]) for field in (0, 1))
    places = np.arange(len(index)) - np.searchsorted(index, index)
    samples = [f"row {k} of '{names.groups[l]}'" for l, k in zip(index, places, strict=True)]
    kept, copies, notes = screen(
        values, index, samples, names.variables, settings, names.groups, find_copies
    )
    if not notes:
        return groups, notes
    values, index, subjects = (
        values[kept],
        index[kept],
        subjects[kept] if copies is None else copies,
    )
    numbered = number_subjects([subjects[index == l] for l in range(len(groups))], names)
    groups = [Rows(values[index == l], numbered[l], rows.spent) for l, rows in enumerate(groups)]
    check_samples(groups, settings, names)
    return groups, notes


def order_in_names(groups: list[str]) -> list[str] | None:
    """The order that names spell out by one number, or by A, B, C or I, II, III. Else None."""
    for number in _NUMBERS:
        parts = [re.split(number, name) for name in groups]
        if len({tuple(part[::2]) for part in parts}) == 1:
            numbers = np.array([part[1::2] for part in parts], float)
            varying = numbers[:, np.ptp(numbers, axis=0) > 0]
            return [groups[l] for l in varying[:, 0].argsort()] if varying.shape[1] == 1 else None
    by_ending = {re.split(r"[\W_]+", name)[-1].upper(): name for name in groups}
    for series in _SERIES:
        if len(by_ending) == len(groups) and set(by_ending) == set(series[: len(groups)]):
            return [by_ending[ending] for ending in series[: len(groups)]]
    return None


def check_unlisted_order(groups: list[str], settings: FitSettings) -> None:
    """Refuse to fuse groups that were only sorted, unless their names confirm that order."""
    if settings.penalty == "fused" and len(groups) > 2 and order_in_names(groups) != groups:
        raise InputError(
            "The fused penalty needs the groups' order. List them from first to last, with the key "
            f"groups or the option --groups. They are: {listing(order_in_names(groups) or groups)}."
        )


def as_penalty_weights(weights: Any, names: Names) -> np.ndarray | None:
    """A checked array in the variables' order."""
    return None if weights is None else validation.as_penalty_weights(weights, names.variables)


def check_sizes(
    sizes: list[int], settings: FitSettings | None, groups: Sequence, cause: str = ""
) -> None:
    least, task = MIN_GROUP_SIZE, "A test"
    if settings:
        least, task = (least, "Tuning") if settings.tunes else (2, "A fit")
    small = [
        f"'{group}' has {size} sample{'s' * (size != 1)}"
        for group, size in zip(groups, sizes, strict=True)
        if size < least
    ]
    if small:
        raise InputError(
            f"{task} needs at least {least} samples in every group, but {listing(small)}. "
            f"Leave out or merge such groups.{cause}"
        )


def _is_symmetric(table: np.ndarray) -> bool:
    square = table.shape[0] == table.shape[1]
    return bool(square and np.ptp(table) and np.allclose(table, table.T, atol=0))


def _distinct(labels: Sequence, count: int, kind: str) -> list[str]:
    names = [str(label) for label in labels]
    if len(names) != count or len(set(names)) != count:
        raise InputError(f"Give each of the {count} {kind}s one name, and no two the same.")
    return names


def _require(sound: np.ndarray, fault: str, group: str, names: Names) -> None:
    if not sound.all():
        raise InputError(
            f"Group '{group}' has {fault} in {_variables(~sound, names)}. Mend or leave out those."
        )


def _variables(chosen: np.ndarray, names: Names) -> str:
    return listing([names.variables[i] for i in np.flatnonzero(chosen)])
