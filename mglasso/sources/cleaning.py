"""Which samples and variables can be used, and their finished values."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from mglasso.dataset import Change, Components, Dataset
from mglasso.errors import InputError, listing
from mglasso.quality import MOST_MISSING, spaced, wild_rows
from mglasso.sources.covariates import Adjustment
from mglasso.sources.design import Design
from mglasso.sources.gaps import empty_samples, fill_gaps
from mglasso.sources.inputs import Entry
from mglasso.sources.measurements import (
    Journal,
    Measurements,
    by_group,
    centred,
    is_constant,
    row_means,
    row_medians,
)
from mglasso.sources.transforms import FEW_READS, Scaled, without_closure

Faults = dict[int, str]  # why each unusable row is so

_VARIABLES_TO_DRAW_BY = 1000
_EXPLAINED = 1e-6  # of a variable's spread, left by the covariates
_SUM_ROUNDING = 1e-4  # of a sum's variance, left by its terms
_SPARE_SAMPLES = 10
_SUSPECTS = 10  # variables that are tried as sums where complete samples are too few
_FEW_VARIABLES = 300


@dataclass(frozen=True)
class Choice:
    """How many of the usable variables to keep. None keeps all.

    Parameters
    ----------
    first : int or None
        So many in the data's order.
    most_variable : int or None
        So many of those, by variance within groups.
    """

    first: int | None = None
    most_variable: int | None = None

    def rows(self, deviations: np.ndarray, faults: Faults) -> np.ndarray:
        """The rows chosen, with the faulty ones that were passed over on the way."""
        rows = _head(np.arange(len(deviations)), self.first, faults)
        if self.most_variable:
            squares = np.einsum("ik,ik->i", deviations, deviations)
            ranked = rows[np.argsort(-squares[rows], kind="stable")]
            rows = np.sort(_head(ranked, self.most_variable, faults))
        return rows


def _head(ranked: np.ndarray, count: int | None, faults: Faults) -> np.ndarray:
    is_usable = ~np.isin(ranked, list(faults))
    return ranked[np.cumsum(is_usable) - is_usable < (count or np.inf)]


def _usable(rows: np.ndarray, faults: Faults) -> np.ndarray:
    return rows[~np.isin(rows, list(faults))]


def _outliers(data: Measurements, design: Design, choice: Choice) -> dict[str, str]:
    """The samples that lie far from their group in the variables to analyse, with that reason."""
    group_index = design.group_index(data.samples)
    faults = _gaps(data.values, group_index, design.groups)
    rows = choice.rows(centred(data.values, group_index), faults)
    rows = _usable(rows, faults)
    if not len(rows):
        return {}

    def flagged(values: np.ndarray) -> np.ndarray:
        if np.isnan(values).any():
            medians = np.array([row_medians(values[:, c]) for c in by_group(group_index)])
            values = np.where(np.isnan(values), medians[group_index].T, values)
        return wild_rows(values.T, group_index)

    is_wild = flagged(data.values[rows])
    if is_wild.any() and design.covariates:  # a small batch lies apart for a known reason
        adjustment = Adjustment.of(design.covariates_of(data.samples), group_index, Journal())
        is_wild &= flagged(adjustment.apply(data.values[rows]))
    reason = "lies far outside its group in many variables"
    return {data.samples[column]: reason for column in np.flatnonzero(is_wild)}


def without_bad_samples(
    data: Measurements, design: Design, choice: Choice, failed: dict[str, str], screen: bool
) -> tuple[Measurements, dict[str, str]]:
    """The sound samples, and the reason for leaving out each of the others.

    Parameters
    ----------
    data : Measurements
        On the scale to analyse.
    design : Design
    choice : Choice
    failed : dict
        The samples that are known to be bad already, with the reasons.
    screen : bool
        Whether outliers are bad.
    """
    bad = empty_samples(data) | failed
    if screen:
        bad |= _outliers(sound_samples(data, design, bad), design, choice)
    return sound_samples(data, design, bad), bad


def sound_samples(data: Measurements, design: Design, bad: dict[str, str]) -> Measurements:
    """The data without the bad samples, if that leaves every group large enough.

    Parameters
    ----------
    data : Measurements
    design : Design
    bad : dict
        The samples to leave out, with the reasons.
    """
    sound = [sample for sample in data.samples if sample not in bad]
    try:
        design.group_index(sound)
    except InputError as error:
        if not bad:
            raise
        named = listing((f"{sample} ({reason})" for sample, reason in bad.items()), 5)
        raise InputError(
            f"{error} These were left out: {named}. To keep outliers, say screen_samples: false."
        ) from None
    return data.columns(sound)


def clean(
    data: Measurements,
    whole: Scaled,
    design: Design,
    choice: Choice,
    entry: Entry,
    journal: Journal,
) -> Dataset:
    """Complete, adjusted values of the variables chosen.

    Parameters
    ----------
    data : Measurements
        The sound samples, and the variables to choose from.
    whole : Scaled
        The table before any gene set was cut from it.
    design : Design
    choice : Choice
    entry : mapping
        Its keys hidden_factors and seed are read.
    journal : Journal
    """
    group_index = design.group_index(data.samples)
    groups = by_group(group_index)
    constant = np.array([is_constant(data.values.take(columns, axis=1)) for columns in groups])
    unusable = constant & constant.all(axis=0) if whole.silences else constant
    faults = _in_group(unusable, design.groups, "constant")
    faults |= _gaps(data.values, group_index, design.groups)

    is_adjusted = bool(design.covariates or whole.offsets or entry.get("hidden_factors"))
    tied = _has_ties(data.values, constant, groups) if is_adjusted else np.zeros(0, bool)
    adjustment = _adjustment(data, constant, bool(tied.any()), whole, design, entry, journal)
    adjusted = adjustment.apply(data.values)
    deviations = centred(adjusted, group_index)
    if len(adjustment.basis):
        before, after = (
            np.array([np.linalg.norm(values.take(columns, axis=1), axis=1) for columns in groups])
            for values in (centred(data.values, group_index), deviations)
        )
        explained = ~constant & (after < _EXPLAINED * before)
        faults = _in_group(explained, design.groups, "wholly explained by the covariates") | faults
    faults |= _duplicates(deviations, faults, data.variables)
    rows = choice.rows(deviations, faults)
    del deviations
    if not whole.is_closed:
        faults |= _sums(data, _usable(rows, faults), whole.is_logged)

    if faulty := [row for row in rows.tolist() if row in faults]:
        journal.changes += [Change("variable", data.variables[row], faults[row]) for row in faulty]
        journal.methods.append(
            f"Variables that were missing in over {MOST_MISSING:.0%} of a group, constant in one, "
            f"or a copy or sum of others were left out ({len(faulty):,})."
        )
    rows = _usable(rows, faults)
    if len(rows) < 2:
        dropped = (f"{c.name} ({c.reason})" for c in journal.changes if c.kind == "variable")
        raise InputError(
            f"A network needs two or more variables, and {len(rows)} can be used. "
            f"These were left out: {listing(dropped, 10)}."
        )
    unranked = [data.variables[row] for row in rows[tied[rows]]] if len(adjustment.basis) else []
    data = replace(data, values=adjusted).rows(rows)
    gaps = np.isnan(data.values)
    data = fill_gaps(data, group_index, seed := entry.get("seed") or 0, journal)
    if whole.is_closed:
        data = replace(data, values=without_closure(data.values, group_index, seed, journal))
    _silence(data, constant[:, rows], design.groups, group_index, journal)
    return Dataset(
        values=np.ascontiguousarray(data.values.T),
        samples=data.samples,
        variables=data.variables,
        groups=design.groups,
        group_index=group_index,
        leverage=adjustment.leverage,
        gaps=np.ascontiguousarray(gaps.T) if gaps.any() else None,
        unranked=unranked,
    )


def _has_ties(values: np.ndarray, constant: np.ndarray, groups: list[np.ndarray]) -> np.ndarray:
    """Whether a seventh of some group share one value, in a row that varies there."""
    tied = np.zeros(len(values), bool)
    for columns, is_flat in zip(groups, constant, strict=True):
        ordered, lag = np.sort(values.take(columns, axis=1), axis=1), max(len(columns) // 7, 3)
        tied |= (ordered[:, lag:] == ordered[:, :-lag]).any(axis=1) & ~is_flat
    return tied


def _adjustment(
    data: Measurements,
    constant: np.ndarray,
    has_ties: bool,
    whole: Scaled,
    design: Design,
    entry: Entry,
    journal: Journal,
) -> Adjustment:
    covariates, group_index = design.covariates_of(data.samples), design.group_index(data.samples)
    if whole.offsets:
        offsets = np.array([whole.offsets[sample] for sample in data.samples])
        few = data.values < np.log2(FEW_READS) - offsets
        shares = np.array([few[:, columns].mean(axis=1) for columns in by_group(group_index)])
        if (shares[~constant] > 0.25).any():
            covariates["sequencing depth"], has_ties = offsets, True  # at no reads
    adjustment = Adjustment.of(covariates, group_index, journal, curved=has_ties)
    if count := entry.get("hidden_factors"):
        return adjustment.with_hidden_factors(
            count, whole.data.columns(data.samples).values, journal
        )
    return adjustment


def _silence(
    data: Measurements,
    silent: np.ndarray,
    groups: list[str],
    group_index: np.ndarray,
    journal: Journal,
) -> None:
    """Make genes exactly constant again where they have too few reads, and name them."""
    for group, columns, flags in zip(groups, by_group(group_index), silent, strict=True):
        rows = np.flatnonzero(flags)
        cells = np.ix_(rows, columns)
        data.values[cells] = row_means(data.values[cells])
        reason = f"too few reads in {group}"
        journal.changes += [Change("variable", data.variables[r], reason, "silenced") for r in rows]
        if len(rows):
            journal.step(
                f"Genes with too few reads in {group} ({len(rows):,} of {len(flags):,}) were given "
                "no edges there, and were not tested there.",
                f"That is all of them, so {group} cannot be compared." if flags.all() else "",
            )


def _in_group(flags: np.ndarray, groups: list[str], fault: str) -> Faults:
    """The fault of each flagged column, in the first group that has it."""
    rows = np.flatnonzero(flags.any(axis=0)).tolist()
    return {row: f"{fault} in {groups[flags[:, row].argmax()]}" for row in rows}


def _gaps(values: np.ndarray, group_index: np.ndarray, groups: list[str]) -> Faults:
    missing, faults = np.isnan(values), Faults()
    for group, columns in zip(groups, by_group(group_index), strict=True):
        share = missing.take(columns, axis=1).mean(axis=1)
        for row in np.flatnonzero(share > MOST_MISSING).tolist():
            faults.setdefault(row, f"{share[row]:.0%} missing in {group}")
    return faults


def _duplicates(deviations: np.ndarray, faults: Faults, names: list[str]) -> Faults:
    """Variables that repeat an earlier one up to units and sign, found by random projections."""
    rows = _usable(np.arange(len(deviations)), faults)
    projections = (deviations @ np.random.default_rng(0).normal(size=(deviations.shape[1], 6)))[
        rows
    ]
    projections /= abs(projections).max(axis=1, keepdims=True) * np.sign(projections[:, :1])
    order = np.argsort(projections.sum(axis=1), kind="stable")
    is_new = abs(np.diff(projections[order], axis=0)).max(axis=1) > 1e-8
    runs = np.cumsum([0, *is_new])[: len(rows)]
    firsts = np.full(len(rows), len(deviations))
    np.minimum.at(firsts, runs, rows[order])
    pairs = zip(rows[order].tolist(), firsts[runs].tolist(), strict=True)
    return {row: f"duplicates {names[first]}" for row, first in pairs if row != first}


def _sums(data: Measurements, rows: np.ndarray, is_logged: bool) -> Faults:
    """Variables that others add up to. Each would tie all of its terms together."""
    faults: Faults = {}
    chosen = data.values[rows]
    for scale in [chosen, np.exp2(chosen)] if is_logged else [chosen]:
        for among in _searchable(scale):
            among = among[~np.isin(rows[among], list(faults))]
            values = scale[among][:, ~np.isnan(scale[among]).any(axis=0)]
            if len(among) < 3 or values.shape[1] < _SPARE_SAMPLES:
                continue
            for total, terms in _linear_relations(_evenly_weighted(values)):
                names = listing((data.variables[row] for row in rows[among[terms]]), 5)
                faults[int(rows[among[total]])] = f"is a sum of others: {names}"
    return faults


def _searchable(values: np.ndarray) -> Iterator[np.ndarray]:
    """Sets of rows to look for sums in: all of them, and parts if few samples are complete."""
    (p, n), gaps = values.shape, np.isnan(values)
    if p < 3:
        return
    yield np.arange(p)
    if np.count_nonzero(~gaps.any(axis=0)) >= p + _SPARE_SAMPLES or p > max(n, _FEW_VARIABLES):
        return
    scores = centred(values, np.zeros(n, int), scale=True)
    inverse = np.linalg.inv(scores @ scores.T / n + 1e-8 * np.eye(p))
    # The best predicted rows, each with as many of its predictors as leave enough samples.
    for row in np.argsort(-inverse.diagonal())[:_SUSPECTS]:
        ranked = np.argsort(-abs(inverse[row]))
        complete = n - np.logical_or.accumulate(gaps[ranked]).sum(axis=1)
        yield np.sort(ranked[complete > 2 * np.arange(p) + _SPARE_SAMPLES])


def _evenly_weighted(values: np.ndarray) -> np.ndarray:
    """Centre the rows, and shrink far samples. One alone would make its variables proportional."""
    deviations = abs(values - row_medians(values)[:, None])
    typical = np.nan_to_num(row_medians(np.where(deviations > 0, deviations, np.nan)), nan=1)
    distances = (deviations / typical[:, None]).max(axis=0)
    weights = 1 / np.maximum(distances, 10)
    return (values - np.average(values, axis=1, weights=weights**2, keepdims=True)) * weights


def _linear_relations(values: np.ndarray) -> list[tuple[int, np.ndarray]]:
    """Each centred row that is a weighted sum of others, with those others."""
    p, n = values.shape
    norms = np.linalg.norm(values, axis=1)
    if n < p + _SPARE_SAMPLES:
        # Any row is then some sum of the others, so look only for the total or mean of them all.
        total = values.sum(axis=0)
        products = values @ total - norms**2
        rest = total @ total - 2 * products - norms**2
        found = np.flatnonzero(products**2 > (1 - _SUM_ROUNDING) * norms**2 * np.maximum(rest, 0))
        return [(row, np.delete(np.arange(p), row)) for row in found[:1]]
    left, relations = np.flatnonzero(norms), []
    unit = values[left] / norms[left, None]
    inverse = np.linalg.inv(unit @ unit.T + 1e-8 * np.eye(len(left)))
    while len(left) and inverse.diagonal().max() * _SUM_ROUNDING * (n - p) / n > 1:
        weights = inverse[inverse.diagonal().argmax()]
        involved = np.flatnonzero(abs(weights) > 0.01 * abs(weights).max())
        # The total stands alone on its side of the equation. If none does, the last one goes.
        sides = [involved[weights[involved] * sign > 0] for sign in (1, -1)]
        alone = [side[0] for side in sides if len(side) == 1]
        row = max(alone or involved)
        relations.append((left[row], left[involved[involved != row]]))
        left = np.delete(left, row)
        inverse = inverse - np.outer(inverse[row], inverse[row]) / inverse[row, row]
        inverse = np.delete(np.delete(inverse, row, axis=0), row, axis=1)
    return relations


def principal_components(data: Measurements, design: Design, dropped: dict[str, str]) -> Components:
    """The first two principal components of the standardised variables, before any adjustment.

    Parameters
    ----------
    data : Measurements
        The variables analysed, with the bad samples still among the columns.
    design : Design
    dropped : dict
        The bad samples.
    """
    values = spaced(data.values, _VARIABLES_TO_DRAW_BY)
    scores = centred(values, np.zeros(values.shape[1], int), scale=True)
    wide = len(scores) > scores.shape[1]
    variances, axes = np.linalg.eigh(scores.T @ scores if wide else scores @ scores.T)
    variances, axes = np.maximum(variances[:-3:-1], 0), axes[:, :-3:-1]
    points = axes * np.sqrt(variances) if wide else scores.T @ axes
    points *= np.sign(np.sum(points**3, axis=0) + 1e-12)  # the same way up on every machine
    return Components(
        samples=data.samples,
        group_index=design.group_index(data.samples).tolist(),
        dropped=[sample in dropped for sample in data.samples],
        scores=points.round(3).tolist(),
        explained=(variances / np.sum(scores**2)).round(4).tolist(),
    )
