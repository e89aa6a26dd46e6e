"""Changes of scale: logarithms, counts per million, covariates and normal scores."""

from dataclasses import replace

import numpy as np

from mglasso.errors import InputError
from mglasso.sources.measurements import Journal, Measurements
from mglasso.sources.names import listing, words
from mglasso.sources.tables.numeric import as_float

_MIN_CPM = 1
_MOST_CODES = 10
_MOST_NEGATIVE = 0.25
_CATEGORY_WORDS = {
    *("batch", "site", "centre", "center", "plate", "lane", "run", "chip", "slide", "lab"),
    *("cohort", "study", "hospital", "id"),
}


def needs_log2(values: np.ndarray) -> tuple[bool, str]:
    """GEO2R's rule and its evidence. Its percentiles are shares here, which need no sorting."""
    known = max(1, values.size - int(np.count_nonzero(np.isnan(values))))
    large, positive = (np.count_nonzero(values > bound) / known for bound in (100, 0))
    low, high = (extreme.reduce(values, axis=None) for extreme in (np.fmin, np.fmax))
    evidence = (
        f"the values run from {low:.4g} to {high:.4g}, {large:.1%} are above 100 and "
        f"{positive:.1%} are positive"
    )
    return bool(large > 0.01 or (high - low > 50 and positive > 0.75)), evidence


def log2_if_needed(data: Measurements, setting: str | bool, journal: Journal) -> Measurements:
    by_rule, evidence = needs_log2(data.values)
    take = by_rule if setting == "auto" else setting
    why = "by GEO2R's rule" if setting == "auto" else "as the config asks"
    journal.notes.append(f"Log2 was {'' if take else 'not '}taken, {why}: {evidence}.")
    if not take:
        return data
    if not by_rule and np.count_nonzero(data.values < 0) > _MOST_NEGATIVE * data.values.size:
        raise InputError(f"Remove log2, since these look like logarithms already: {evidence}.")
    return replace(data, values=np.log2(_above_zero(data, journal)))


def _above_zero(data: Measurements, journal: Journal) -> np.ndarray:
    """Zero is the lowest expression, not a gap, so it goes just below the variable's other values.

    One floor for the whole table would make far outliers of the zeros in most variables.
    """
    too_low = data.values <= 0
    if not too_low.any():
        return data.values
    journal.notes.append(
        f"Values of zero or less ({too_low.sum():,}) have no logarithm, so each was first raised "
        "to half of its variable's smallest positive value: "
        f"{listing((data.variables[row] for row in np.flatnonzero(too_low.any(axis=1))), 10)}."
    )
    least = data.values.min(axis=1, where=data.values > 0, initial=np.inf, keepdims=True)
    least[np.isinf(least)] = 1  # with no positive value, the variable is constant at any floor
    return np.where(too_low, least / 2, data.values)


def log_cpm(
    counts: Measurements, smallest_group: int, journal: Journal
) -> tuple[Measurements, list[str]]:
    """Log2 counts per million of the genes that are expressed, and the names of the others."""
    if (counts.values < 0).any():
        raise InputError("Counts cannot be negative. If the values are logged, remove counts.")
    libraries = np.nansum(counts.values, axis=0)
    libraries[libraries == 0] = np.nan  # so the sample is dropped as one with no values
    expressed = (counts.values * 1e6 >= _MIN_CPM * libraries).sum(axis=1) >= smallest_group
    journal.notes.append(
        f"Of {len(expressed):,} genes, the {expressed.sum():,} with at least {_MIN_CPM} count per "
        f"million in at least {smallest_group} samples were kept, as "
        "log2((count + 0.5) / (library size + 1) × 10⁶)."
    )
    kept = counts.rows(np.flatnonzero(expressed))
    values = np.log2((kept.values + 0.5) / (libraries + 1) * 1e6)
    return replace(kept, values=values), [counts.variables[i] for i in np.flatnonzero(~expressed)]


def centred(values: np.ndarray, group_index: np.ndarray) -> np.ndarray:
    """Each row less its mean in each group, with zero for a missing value."""
    result = np.empty_like(values)
    for group in np.unique(group_index):
        block = values[:, group_index == group]
        result[:, group_index == group] = np.nan_to_num(block - row_means(block))
    return result


def row_means(values: np.ndarray) -> np.ndarray:
    """A column of the means of the known values. A row that has none gets zero."""
    known = np.maximum(1, (~np.isnan(values)).sum(axis=1, keepdims=True))
    return np.nansum(values, axis=1, keepdims=True) / known


def adjust(
    data: Measurements, covariates: dict[str, list[str]], group_index: np.ndarray, journal: Journal
) -> Measurements:
    """Take out the covariates' least-squares effect, fitted beside a mean for each group."""
    coded = {name: _code(name, column) for name, column in covariates.items()}
    design = centred(np.concatenate([rows for rows, _ in coded.values()]), group_index)
    _, strengths, directions = np.linalg.svd(design, full_matrices=False)
    basis = directions[strengths > 1e-8]
    described = ", ".join(f"{name} ({how})" for name, (_, how) in coded.items())
    if len(basis) > len(group_index) / 4:
        raise InputError(
            f"Adjusting for {described} would use {len(basis)} degrees of freedom of "
            f"{len(group_index)} samples, and the limit is a quarter. Use fewer "
            "covariates or levels. For paired samples, use the key subject."
        )
    journal.notes.append(
        f"The values were adjusted by least squares for {described}. Tuning, intervals and tests "
        f"allow for the degrees of freedom that this used ({len(basis)})."
    )
    values = data.values - centred(data.values, group_index) @ basis.T @ basis
    return replace(data, values=values, leverage=np.sum(basis**2, axis=0))


def _code(name: str, column: list[str]) -> tuple[np.ndarray, str]:
    """Rows of a design matrix. Batches are often numbered, but 3 is not three times 1."""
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
    return ((numbers - numbers.mean()) / (numbers.std() or 1))[None], "linear"


def normal_scores(values: np.ndarray, group_index: np.ndarray) -> np.ndarray:
    """Van der Waerden's scores within each group. Ties share their mean rank."""
    from scipy.special import ndtri
    from scipy.stats import rankdata

    scores = np.empty_like(values)
    for group in np.unique(group_index):
        block = values[:, group_index == group]
        scores[:, group_index == group] = ndtri(rankdata(block, axis=1) / (block.shape[1] + 1))
    return scores
