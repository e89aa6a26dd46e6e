"""What a fit refuses, and what it cautions against, with groups and variables named."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mglasso.dataset import MIN_GROUP_SIZE
from mglasso.errors import InputError
from mglasso.estimation.moments import Moments, Rows
from mglasso.estimation.settings import FitSettings
from mglasso.solver.validation import MAX_VARIABLES, shared_columns

SMALL_GROUP = 30
_MOST_LISTED = 10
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
            f"The shapes given are {_listed(shapes)}."
        )
    p = shapes[0][1]
    if not 0 < p <= MAX_VARIABLES:
        raise InputError(
            f"There are {p:,} variables, and a fit takes from 1 to {MAX_VARIABLES:,}. Each of its "
            f"arrays would need {8e-9 * len(shapes) * p * p:.0f} GB. Choose other variables."
        )
    columns = shared_columns(tables)
    if variables is None:
        variables = columns or [f"x{i}" for i in range(p)]
    labels = range(len(shapes)) if groups is None else groups
    return Names(_distinct(labels, len(shapes), "group"), _distinct(variables, p, "variable"))


def number_subjects(subjects: Sequence[ArrayLike], names: Names) -> list[np.ndarray]:
    """Number each group's subjects from 0. Missing labels would pass for one subject's."""
    if len(subjects) != len(names.groups):
        raise InputError(f"Give a list of subjects for each of the {len(names.groups)} groups.")
    for group, labels in zip(names.groups, subjects, strict=True):
        if not _MISSING.isdisjoint(map(str, np.ravel(labels).tolist())):
            raise InputError(f"Some samples of '{group}' lack a subject. Give each sample one.")
    return [np.unique(labels, return_inverse=True)[1] for labels in subjects]


def spent_by_group(spent: ArrayLike, names: Names) -> np.ndarray:
    lost, count = np.asarray(spent, dtype=float), len(names.groups)
    if lost.shape not in ((), (count,)) or not np.all(lost >= 0):
        raise InputError(f"Give spent as a number, zero or more, for each of the {count} groups.")
    return np.broadcast_to(lost, count)


def check_samples(groups: list[Rows], settings: FitSettings, names: Names) -> None:
    _check_sizes([len(rows.values) for rows in groups], settings, names)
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
    _check_sizes(sizes.astype(int).tolist(), settings, names)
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


def cautions(moments: Moments, names: Names) -> list[str]:
    notes = []
    for group, size, spreads in zip(names.groups, moments.sizes, moments.spreads, strict=True):
        if size < SMALL_GROUP:
            notes.append(
                f"Group '{group}' has only {size} samples. Few edges can be found from so small "
                "a group, and its edge strengths are rough."
            )
        if not spreads.all():
            notes.append(
                f"Constant in group '{group}', and so taken as unrelated to all else there: "
                f"{_variables(spreads == 0, names)}."
            )
    return notes


def path_cautions(path: list[dict[str, Any]]) -> list[str]:
    failed = sum(not record["converged"] for record in path)
    note = f"{failed} of the {len(path)} penalties tried did not converge, and were passed over."
    return [note] if failed else []


def _check_sizes(sizes: list[int], settings: FitSettings, names: Names) -> None:
    least, task = (MIN_GROUP_SIZE, "Tuning") if settings.tunes else (2, "A fit")
    small = [
        f"'{group}' has {size} sample{'s' * (size != 1)}"
        for group, size in zip(names.groups, sizes, strict=True)
        if size < least
    ]
    if small:
        raise InputError(
            f"{task} needs at least {least} samples in every group, but {_listed(small)}. "
            "Leave out or merge such groups."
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
    return _listed([names.variables[i] for i in np.flatnonzero(chosen)])


def _listed(items: Sequence) -> str:
    more = len(items) - _MOST_LISTED
    return ", ".join(map(str, items[:_MOST_LISTED])) + (f" and {more} more" if more > 0 else "")
