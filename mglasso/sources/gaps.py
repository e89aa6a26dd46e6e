"""Missing values: the numbers that stand for them, and how they are filled in."""

from dataclasses import replace

import numpy as np

from mglasso.dataset import Change
from mglasso.errors import InputError, listing
from mglasso.quality import MOST_MISSING, missing_code
from mglasso.sources.measurements import (
    Journal,
    Measurements,
    by_group,
    centred,
    is_constant,
    row_means,
)

_MOST_MISSING_IN_SAMPLE = 0.5
_CANDIDATES = 20  # the variables most correlated with one that has gaps
_ENTRY = 4.0  # the F statistic at which a candidate becomes a predictor
_SAMPLES_PER_PREDICTOR = 6
_SWEEPS = 4
_BLOCKS = 16
_CELLS_AT_ONCE = 2**20


def without_codes(data: Measurements, codes: list[float], journal: Journal) -> Measurements:
    """Turn the numbers that stand for a missing value into gaps.

    Parameters
    ----------
    data : Measurements
        On the file's own scale.
    codes : list of float
        The key missing_values.
    journal : Journal
    """
    coded = np.isin(data.values, codes)
    named = " or ".join(f"{code:g}" for code in codes)
    journal.step(f"Values of {named} ({np.count_nonzero(coded):,}) were taken as missing.")
    return replace(data, values=np.where(coded, np.nan, data.values))


def check_for_codes(data: Measurements) -> None:
    """Stop at a number such as -999 or 0 that lies far outside the variables that hold it.

    Parameters
    ----------
    data : Measurements
        On the file's own scale, without the failed samples.
    """
    if found := missing_code(data.values, data.variables):
        code, evidence = found
        raise InputError(
            f"{evidence} If it stands for a missing value, say missing_values: [{code:g}]. If it "
            "is a measurement, say missing_values: []."
        )


def empty_samples(data: Measurements) -> dict[str, str]:
    """The samples that lack most of their values, with that reason.

    Parameters
    ----------
    data : Measurements
    """
    missing = np.isnan(data.values)
    # A variable that most samples lack says nothing about any one of them.
    missing = missing[np.count_nonzero(missing, axis=1) <= len(data.samples) / 2]
    empty = np.flatnonzero(missing.sum(axis=0) > _MOST_MISSING_IN_SAMPLE * len(missing))
    return {data.samples[column]: "more than half of its values are missing" for column in empty}


def fill_with_limit(
    data: Measurements, group_index: np.ndarray, limit: float | str, journal: Journal
) -> Measurements:
    """Set gaps to the detection limit, in the variables that have few enough to be kept.

    Parameters
    ----------
    data : Measurements
        On the file's own scale.
    group_index : ndarray of shape (n,)
        Each sample's group, or -1 for one that has failed.
    limit : float or "lowest"
        With "lowest", each variable's lowest value in the group.
    journal : Journal
    """
    values, groups = data.values.copy(), by_group(group_index)
    shares = np.array([np.isnan(values[:, columns]).mean(axis=1) for columns in groups])
    rows = np.flatnonzero((shares <= MOST_MISSING).all(axis=0))
    count = 0
    for columns in groups:
        block = values[np.ix_(rows, columns)]
        floor = np.fmin.reduce(block, axis=1, keepdims=True) if limit == "lowest" else limit
        count += int(np.isnan(block).sum())
        values[np.ix_(rows, columns)] = np.where(np.isnan(block), floor, block)
    level = "their variable's lowest value in the group" if limit == "lowest" else f"{limit:g}"
    journal.step(
        f"Missing values ({count:,} in the whole table) were taken to lie below the detection "
        f"limit, and were set to {level}."
    )
    journal.filled += count
    return replace(data, values=values)


def fill_gaps(
    data: Measurements, group_index: np.ndarray, seed: int, journal: Journal
) -> Measurements:
    """Draw each missing value from its regression on other variables in the same group.

    A mean would weaken every correlation, and a regression without its noise would strengthen them.

    Parameters
    ----------
    data : Measurements
    group_index : ndarray of shape (n,)
        Each sample's group.
    seed : int
        Decides the noise.
    journal : Journal
    """
    missing = np.isnan(data.values)
    if not missing.any():
        return data
    values, rng = data.values.copy(), np.random.default_rng(seed)
    scores = centred(values, group_index, scale=True)
    for columns in by_group(group_index):
        block, gaps = values[:, columns], missing[:, columns]
        means = row_means(block)
        spreads = np.sqrt(row_means((block - means) ** 2))
        drawn = scores.take(columns, axis=1)
        _chained_equations(drawn, gaps & ~is_constant(block)[:, None], rng)
        values[:, columns] = np.where(gaps, means + spreads * drawn, block)
    names = np.array(data.samples, object)
    for row in np.flatnonzero(missing.any(axis=1)):
        reason = f"regression fills the missing values in {listing(names[missing[row]], 10)}"
        journal.changes.append(Change("variable", data.variables[row], reason, "filled"))
    journal.filled += int(missing.sum())
    journal.step(
        f"Missing values ({missing.sum():,}, or {missing.mean():.2%}) were filled in by stochastic "
        f"regression on other variables within each group (chained equations, seed {seed})."
    )
    return replace(data, values=values)


def _chained_equations(scores: np.ndarray, gaps: np.ndarray, rng: np.random.Generator) -> None:
    """Overwrite the gaps in one group's standardised values."""
    (p, n), targets = scores.shape, np.flatnonzero(gaps.any(axis=1))
    if not len(targets):
        return
    candidates = _most_correlated(scores, targets, min(_CANDIDATES, p - 1))
    # Variables that are drawn at the same time cannot follow each other, so few go at once.
    blocks = min(len(targets), max(_BLOCKS, candidates.size * n // _CELLS_AT_ONCE))
    for _ in range(_SWEEPS):
        for part in np.array_split(rng.permutation(len(targets)), blocks):
            rows = targets[part]
            drawn = _draw(scores[np.column_stack([candidates[part], rows])], ~gaps[rows], rng)
            scores[rows] = np.where(gaps[rows], drawn, scores[rows])


def _most_correlated(scores: np.ndarray, rows: np.ndarray, count: int) -> np.ndarray:
    single, best = scores.astype(np.float32), []
    for part in np.array_split(rows, -(-len(rows) // 256)):
        weakness = -abs(single[part] @ single.T)
        weakness[np.arange(len(part)), part] = np.inf
        best.append(np.argpartition(weakness, count - 1, axis=1)[:, :count].copy())
    return np.concatenate(best)


def _draw(stack: np.ndarray, known: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Fitted values plus a resampled residual, for many regressions at once.

    Each (k + 1, n) layer of `stack` holds k candidate predictors and then their target.
    """
    sizes = known.sum(axis=1, keepdims=True)
    means = stack @ (known / sizes)[:, :, None]
    stack -= means
    slopes = _forward_selection((stack * known[:, None]) @ stack.transpose(0, 2, 1), sizes[:, 0])
    fitted = (slopes[:, None] @ stack[:, :-1])[:, 0]
    freedom = np.maximum(sizes - 1 - np.count_nonzero(slopes, axis=1, keepdims=True), 1)
    donors = np.take_along_axis(
        np.argsort(~known, axis=1, kind="stable"), rng.integers(sizes, size=known.shape), axis=1
    )
    noise = np.take_along_axis(stack[:, -1] - fitted, donors, axis=1)
    return means[:, -1] + fitted + noise * np.sqrt(sizes / freedom)


def _forward_selection(grams: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The slopes of each Gram matrix's last variable on those of the others that earn a place."""
    layers, k = np.arange(len(grams)), grams.shape[1] - 1
    chosen, rest = np.zeros((len(grams), k), bool), grams.copy()
    for step in range(min(k, sizes.max() // _SAMPLES_PER_PREDICTOR)):
        variances = np.einsum("bii->bi", rest)[:, :-1]
        gains = rest[:, -1, :-1] ** 2 / np.where(variances > 1e-6, variances, np.inf)
        best = gains.argmax(axis=1)
        gain = gains[layers, best]
        enters = gain * (sizes - step - 2) > _ENTRY * (rest[:, -1, -1] - gain) + 1e-6
        if not enters.any():
            break
        chosen[layers, best] |= enters
        pivot = (
            rest[layers, best] / np.sqrt(np.where(enters, variances[layers, best], np.inf))[:, None]
        )
        rest -= pivot[:, :, None] * pivot[:, None]
    system = np.where(chosen[:, :, None] & chosen[:, None], grams[:, :-1, :-1], np.eye(k))
    return np.linalg.solve(system, grams[:, :-1, -1:] * chosen[:, :, None])[:, :, 0]
