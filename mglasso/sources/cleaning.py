"""The rules for missing values and for constant or duplicated variables."""

from dataclasses import replace

import numpy as np

from mglasso.dataset import Change
from mglasso.errors import InputError
from mglasso.sources.design import Design
from mglasso.sources.measurements import Journal, Measurements
from mglasso.sources.names import listing
from mglasso.sources.transforms import adjust, centred, row_means

MAX_VARIABLES = 10_000
_MOST_MISSING_IN_SAMPLE = 0.5
_MOST_MISSING_IN_GROUP = 0.2
_ARRAYS_PER_FIT = 8
_ROUNDING = 1e-12  # relative to a variable's size


def check_variable_count(count: int, groups: int, remedy: str) -> None:
    if count > MAX_VARIABLES:
        memory = _ARRAYS_PER_FIT * groups * count**2 * 8 / 1e9
        raise InputError(
            f"{count:,} variables in {groups} groups would need about {memory:,.0f} GB of memory, "
            f"and the limit is {MAX_VARIABLES:,} variables. {remedy}"
        )


def clean(
    data: Measurements,
    design: Design,
    journal: Journal,
    first: int | None = None,
    most_variable: int | None = None,
) -> Measurements:
    """Complete, adjusted values of the usable variables, or of the best few of them."""
    data = _without_empty_samples(data, design, journal)
    group_index = design.group_index(data.samples)
    faults = _gaps(data.values, group_index, design.groups)
    faults = _constants(data.values, group_index, design.groups, "constant") | faults
    if design.covariates:
        columns = {name: [of[s] for s in data.samples] for name, of in design.covariates.items()}
        data = adjust(data, columns, group_index, journal)
        why = "wholly explained by the covariates"
        faults = _constants(data.values, group_index, design.groups, why) | faults
    deviations = centred(data.values, group_index)
    faults |= _duplicates(deviations, faults, data.variables)
    rows = _best(np.arange(len(deviations)), first, faults)
    if most_variable:
        ranked = rows[np.argsort(-np.linalg.norm(deviations[rows], axis=1), kind="stable")]
        rows = np.sort(_best(ranked, most_variable, faults))
    for row in filter(faults.__contains__, rows):
        journal.drop("variable", [data.variables[row]], faults[row])
    usable = [row for row in rows if row not in faults]
    if len(usable) < 2:
        dropped = (f"{c.name} ({c.reason})" for c in journal.changes if c.kind == "variable")
        raise InputError(
            f"A network needs two or more variables, and {len(usable)} can be used. "
            f"These were left out: {listing(dropped, 10)}."
        )
    return _filled(data.rows(usable), group_index, journal)


def _best(ranked: np.ndarray, count: int | None, faults: dict[int, str]) -> np.ndarray:
    """The head of the ranking that holds `count` usable variables, with the faulty among them."""
    usable_above = np.cumsum([0, *(row not in faults for row in ranked)])[:-1]
    return ranked[usable_above < (count or np.inf)]


def _without_empty_samples(data: Measurements, design: Design, journal: Journal) -> Measurements:
    missing = np.isnan(data.values)
    # A variable that most samples lack says nothing about any one of them.
    missing = missing[missing.mean(axis=1) <= _MOST_MISSING_IN_SAMPLE]
    is_empty = missing.sum(axis=0) > _MOST_MISSING_IN_SAMPLE * len(missing)
    empty = {sample for sample, flag in zip(data.samples, is_empty, strict=True) if flag}
    journal.drop("sample", sorted(empty), "more than half of its values are missing")
    return data.columns(s for s in data.samples if s not in empty) if empty else data


def _gaps(values: np.ndarray, group_index: np.ndarray, groups: list[str]) -> dict[int, str]:
    faults: dict[int, str] = {}
    for index, group in enumerate(groups):
        share = np.isnan(values[:, group_index == index]).mean(axis=1)
        for row in np.flatnonzero(share > _MOST_MISSING_IN_GROUP).tolist():
            faults.setdefault(row, f"{share[row]:.0%} missing in {group}")
    return faults


def _constants(
    values: np.ndarray, group_index: np.ndarray, groups: list[str], why: str
) -> dict[int, str]:
    faults: dict[int, str] = {}
    for index, group in enumerate(groups):
        block = values[:, group_index == index]
        low, high = np.fmin.reduce(block, axis=1), np.fmax.reduce(block, axis=1)
        is_flat = high - low <= _ROUNDING * np.maximum(abs(low), abs(high))
        for row in np.flatnonzero(is_flat).tolist():
            faults.setdefault(row, f"{why} in {group}")
    return faults


def _duplicates(deviations: np.ndarray, faults: dict[int, str], names: list[str]) -> dict[int, str]:
    """Variables that repeat an earlier one up to units and sign, found without all p² pairs."""
    rows = np.array([row for row in range(len(deviations)) if row not in faults], int)
    unit = deviations[rows] / abs(deviations[rows]).max(axis=1, keepdims=True)
    shadows = unit @ np.random.default_rng(0).normal(size=(unit.shape[1], 2))
    unit *= np.sign(shadows[:, :1])
    order = np.argsort(abs(shadows[:, 1]), kind="stable")
    is_new = abs(np.diff(unit[order], axis=0)).max(axis=1) > 1e-8
    copies = (np.sort(run) for run in np.split(rows[order], np.flatnonzero(is_new) + 1))
    return {row: f"duplicates {names[run[0]]}" for run in copies for row in run[1:]}


def _filled(data: Measurements, group_index: np.ndarray, journal: Journal) -> Measurements:
    missing, values = np.isnan(data.values), data.values.copy()
    for group in np.unique(group_index):
        inside = group_index == group
        values = np.where(missing & inside, row_means(data.values[:, inside]), values)
    for row in np.flatnonzero(missing.any(axis=1)):
        where = listing(data.samples[column] for column in np.flatnonzero(missing[row]))
        reason = f"the group's mean stands in for missing values in {where}"
        journal.changes.append(Change("variable", data.variables[row], reason, "filled"))
    return replace(data, values=values)
