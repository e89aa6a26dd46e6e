"""Changes of scale: logarithms, counts per million, centred log ratios and normal scores."""

from dataclasses import dataclass, field, replace

import numpy as np

from mglasso.errors import InputError, listing
from mglasso.quality import spaced
from mglasso.sources.inputs import Entry
from mglasso.sources.measurements import (
    Journal,
    Measurements,
    by_group,
    centred,
    row_means,
    row_medians,
)

FEW_READS = 10  # below this, a logarithm follows the sequencing depth as much as the gene
_SHALLOWER = 4  # times fewer reads than another group has
_MIN_CPM = 1
_MIN_PREVALENCE = 0.1
_MOSTLY_PRESENT = 0.8
_PSEUDOCOUNT = 0.5
_REFERENCE_GENES = (20, 2000)  # the fewest and most that size factors rest on
_MOST_NEGATIVE = 0.25
_LARGEST_LOGARITHM = 30
_LARGEST_SCORE = 100  # ratings, marks and percentages
_WHOLE_TABLE = 200  # variables
_ROWS_TO_JUDGE_BY = 2000


@dataclass(frozen=True)
class Scaled:
    """Values on the scale to analyse.

    Parameters
    ----------
    data : Measurements
    lost : dict
        The variables that were filtered out, each with the reason.
    offsets : dict
        For counts, what to add to each sample's values to get back log2(count + 0.5).
    silences : bool
        Whether a variable that is constant in a group was made so for want of reads.
    is_logged, is_closed : bool
        Whether the values are logarithms of the file's, and whether they are centred log ratios.
    """

    data: Measurements
    lost: dict[str, str] = field(default_factory=dict)
    offsets: dict[str, float] = field(default_factory=dict)
    silences: bool = False
    is_logged: bool = False
    is_closed: bool = False


def rescale(
    data: Measurements, groups: list[str], group_index: np.ndarray, entry: Entry, journal: Journal
) -> Scaled:
    """Take the logarithms that the entry asks for, or that the values call for.

    Parameters
    ----------
    data : Measurements
        On the file's own scale.
    groups : list of str
    group_index : ndarray of shape (n,)
        Each sample's position in `groups`, or -1 for one that has failed.
    entry : mapping
        Its keys counts, compositional, min_prevalence, seed and log2 are read.
    journal : Journal
    """
    counts, compositional, log2 = map(entry.get, ("counts", "compositional", "log2"))
    if (counts or compositional) and log2 not in (None, "auto"):
        raise InputError("Remove log2: counts and compositions always become logarithms.")
    if compositional is None and not counts:
        compositional = _is_closed(data.values, group_index >= 0, bool(log2))
    if compositional:
        return _log_ratios(data, groups, group_index, entry, journal)
    if entry.get("min_prevalence") is not None:
        raise InputError("Remove min_prevalence, or add compositional: true, which it belongs to.")
    if counts:
        return _log_cpm(data, group_index, journal)
    if counts is None:
        _check_not_counts(spaced(data.values, _ROWS_TO_JUDGE_BY), group_index, bool(log2))
    if log2 or (log2 is False and entry.get("geo")):
        logged = _log2_if_needed(data, log2, journal)
        return Scaled(logged, is_logged=logged is not data)
    return Scaled(data)


def _is_closed(values: np.ndarray, usable: np.ndarray, takes_logs: bool) -> bool:
    """Whether the samples are shares of one whole. Logged TPM is analysed as it is."""
    totals = np.nansum(values, axis=0)[usable]
    wholes = (1, 100) if takes_logs else (1, 100, 1e3, 1e6)
    is_closed = any(np.quantile(abs(totals / whole - 1), 0.9) < 0.011 for whole in wholes)
    if not is_closed or len(values) < 3 or (values < 0).any():
        return False
    # Totals may also agree because the variables hardly vary.
    apart = np.sqrt(row_means((values - row_means(values))[:, usable] ** 2).sum())
    return bool(np.median(abs(totals - np.median(totals))) < 0.2 * apart)


def _whole_share(values: np.ndarray) -> float:
    positive = values[values > 0]
    return np.count_nonzero(positive == np.round(positive)) / max(positive.size, 1)


def _check_not_counts(values: np.ndarray, group_index: np.ndarray, takes_logs: bool) -> None:
    """Raw counts all rise and fall with their sample's depth, which would tie every pair."""
    values, group_index = values[:, group_index >= 0], group_index[group_index >= 0]
    if (values < 0).any() or not (values > _LARGEST_SCORE).any():
        return
    if takes_logs and np.mean(values[values > 0] <= _LARGEST_SCORE) < 0.05:
        return  # intensities
    p, whole = len(values), _whole_share(values)
    if p < _WHOLE_TABLE and whole == 1:
        is_like_counts = p >= 5 and _share_a_depth(np.log1p(values), group_index)
    else:
        is_like_counts = p >= _WHOLE_TABLE and whole > 0.25  # estimated counts hold fractions too
    if is_like_counts:
        raise InputError(
            "Are these raw counts? Many are whole numbers, and each sample's depth would make "
            "false edges. For RNA-seq, say counts: true (--counts). For 16S and the like, say "
            "compositional: true (--compositional). Otherwise say counts: false (--no-counts)."
        )


def _share_a_depth(logs: np.ndarray, group_index: np.ndarray) -> bool:
    """Whether the rows rise together, by more than blood pressures and weights do."""
    p, n = logs.shape
    total = centred(logs, group_index, scale=True).sum(axis=0)
    mean_correlation = (np.mean(total**2) / p - 1) / (p - 1)
    varies_widely = np.median(centred(logs, group_index).std(axis=1)) > 0.3
    by_chance = 4 * np.sqrt(2 / n) / p
    return bool(mean_correlation > max(by_chance, 0.05 if varies_widely else 0.4))


def needs_log2(values: np.ndarray) -> tuple[bool, str]:
    """GEO2R's rule and its evidence. Its percentiles are shares here, which need no sorting.

    Parameters
    ----------
    values : ndarray
        With NaN for a gap.
    """
    known = max(1, values.size - int(np.count_nonzero(np.isnan(values))))
    large, positive = (np.count_nonzero(values > bound) / known for bound in (100, 0))
    low, high = (extreme.reduce(values, axis=None) for extreme in (np.fmin, np.fmax))
    evidence = (
        f"the values run from {low:.4g} to {high:.4g}, {large:.1%} are above 100 and "
        f"{positive:.1%} are positive"
    )
    return bool(large > 0.01 or (high - low > 50 and positive > 0.75)), evidence


def _log2_if_needed(data: Measurements, setting: str | bool, journal: Journal) -> Measurements:
    by_rule, evidence = needs_log2(data.values)
    take = by_rule if setting == "auto" else setting
    why = "by GEO2R's rule" if setting == "auto" else "as the config asks"
    journal.notes.append(f"Log2 was {'' if take else 'not '}taken, {why}: {evidence}.")
    if not take:
        return data
    if not by_rule and np.count_nonzero(data.values < 0) > _MOST_NEGATIVE * data.values.size:
        raise InputError(f"Remove log2, since these look like logarithms already: {evidence}.")
    journal.methods.append("The values were log2-transformed.")
    return replace(data, values=np.log2(_above_zero(data, journal)))


def _above_zero(data: Measurements, journal: Journal) -> np.ndarray:
    """Zero is the lowest expression, not a gap, so it goes just below the variable's other values.

    One floor for the whole table would make far outliers of the zeros in most variables.
    """
    too_low = data.values <= 0
    if not too_low.any():
        return data.values
    names = (data.variables[row] for row in np.flatnonzero(too_low.any(axis=1)))
    journal.step(
        f"Values of zero or less ({too_low.sum():,}) have no logarithm, so each was first raised "
        "to half of its variable's smallest positive value.",
        f"They are in {listing(names, 10)}.",
    )
    least = data.values.min(axis=1, where=data.values > 0, initial=np.inf, keepdims=True)
    least[np.isinf(least)] = 1  # with no positive value, the variable is constant at any floor
    return np.where(too_low, least / 2, data.values)


def _check_not_negative(values: np.ndarray, key: str) -> None:
    if (low := np.fmin.reduce(values, axis=None)) < 0:
        raise InputError(
            f"Counts cannot be negative, and the lowest is {low:g}. If these are logarithms, "
            f"remove {key}. If that stands for a missing value, list it under missing_values."
        )


def _check_not_logged(values: np.ndarray, key: str) -> None:
    high = np.fmax.reduce(values, axis=None)
    if high < _LARGEST_LOGARITHM and _whole_share(spaced(values, _ROWS_TO_JUDGE_BY)) < 0.5:
        raise InputError(
            f"These look like logarithms, not raw counts: most are fractions, and the largest is "
            f"{high:.4g}. Remove {key} (--{key}), or give the raw counts."
        )


def _log_cpm(counts: Measurements, group_index: np.ndarray, journal: Journal) -> Scaled:
    _check_not_negative(counts.values, "counts")
    _check_not_logged(counts.values, "counts")
    groups, libraries = by_group(group_index), _library_sizes(counts.values, group_index >= 0)
    seen = counts.values >= np.maximum(_MIN_CPM * libraries / 1e6, _PSEUDOCOUNT)
    expressed = np.any([seen[:, columns].mean(axis=1) >= 0.5 for columns in groups], axis=0)
    kept = counts.rows(np.flatnonzero(expressed))
    reads = np.array([row_medians(kept.values.take(columns, axis=1)) for columns in groups])
    shallow = (reads == 0) | (reads < np.minimum(FEW_READS, reads.max(axis=0) / _SHALLOWER))
    offsets, values = np.log2((libraries + 1) / 1e6), kept.values
    values += _PSEUDOCOUNT
    np.log2(values, out=values)
    values -= offsets
    for columns, is_shallow in zip(groups, shallow, strict=True):
        cells = np.ix_(np.flatnonzero(is_shallow), columns)
        values[cells] = row_means(values[cells])
    journal.step(
        f"Of {len(expressed):,} genes, the {expressed.sum():,} with at least {_MIN_CPM} count per "
        "million in half of some group's samples were kept, as log2((count + 0.5) / (library size "
        "+ 1) × 10⁶), with library sizes from median-of-ratios size factors."
    )
    lost = {counts.variables[row]: "too few reads" for row in np.flatnonzero(~expressed)}
    return Scaled(kept, lost, dict(zip(counts.samples, offsets, strict=True)), silences=True)


def _library_sizes(counts: np.ndarray, usable: np.ndarray) -> np.ndarray:
    """Median-of-ratios size factors (Anders and Huber, 2010), on the scale of a sample's total."""
    fewest, most = _REFERENCE_GENES
    presence = np.count_nonzero((counts > 0) & usable, axis=1) / usable.sum()
    least = max(min(0.9, np.sort(presence)[-min(fewest, len(counts))]), 1e-9)
    rows = np.flatnonzero(presence >= least)
    reference = counts[rows[np.argsort(-(counts.sum(axis=1, where=counts > 0))[rows])[:most]]]
    ratios = (reference / np.exp(row_means(np.log(reference[:, usable] + _PSEUDOCOUNT)))).T
    # The median of a shallow sample's ratios is zero, or moves in leaps.
    is_deep = row_medians(reference.T) >= FEW_READS
    factors = np.where(is_deep, row_medians(ratios), row_means(ratios)[:, 0])
    factors[~(factors > 0)] = factors[factors > 0].min()
    return factors * np.median((counts.sum(axis=0, where=counts > 0) / factors)[usable])


def _log_ratios(
    data: Measurements, groups: list[str], group_index: np.ndarray, entry: Entry, journal: Journal
) -> Scaled:
    least, seed = entry.get("min_prevalence"), entry.get("seed") or 0
    least = _MIN_PREVALENCE if least is None else least
    _check_not_negative(data.values, "compositional")
    present = data.values > 0
    shares = np.array([present[:, columns].mean(axis=1) for columns in by_group(group_index)])
    common = (shares >= least) & (shares > 0)
    kept = np.logical_and.reduce(common)
    if kept.sum() < 2:
        raise InputError(_too_few_shared(common, groups, least))
    counts = data.values
    if _whole_share(counts) < 1:  # a sample's smallest share stands for one read
        counts = counts / counts.min(axis=0, where=present, initial=np.inf)
    has_zeros = bool((data.values[:, group_index >= 0] == 0).any())
    logs = np.log2(counts + _PSEUDOCOUNT * (data.values == 0))
    levels = row_means(logs)
    offsets = row_means((logs - levels).T)[:, 0] + levels.mean()
    journal.step(
        f"The values were taken as parts of a whole, and replaced by centred log ratios (base 2) "
        f"over all {len(logs):,} parts. The {kept.sum():,} parts present in at least {least:.0%} "
        "of every group were kept."
    )
    if zeros := np.count_nonzero(is_zero := (data.values == 0) & kept[:, None]):
        # One value for all zeros would rank the samples by depth alike in every rare part.
        logs[is_zero] = np.log2(np.random.default_rng(seed).uniform(0.1, 1, zeros))
        journal.step(f"Their zeros were replaced by uniform draws of 0.1 to 1 read (seed {seed}).")
    lost = {
        data.variables[row]: f"present in under {least:.0%} of {groups[common[:, row].argmin()]}"
        for row in np.flatnonzero(~kept)
    }
    ratios = replace(data, values=logs - offsets).rows(np.flatnonzero(kept))
    if 3 < kept.sum() <= _WHOLE_TABLE and present[kept].mean() > _MOSTLY_PRESENT:
        ratios = replace(ratios, values=_weighted_centring(ratios.values, group_index))
        journal.step("In the centre, each part was weighted by the inverse of its variance.")
    depths = dict(zip(data.samples, offsets, strict=True)) if has_zeros else {}
    return Scaled(ratios, lost, depths, is_closed=True)


def _weighted_centring(ratios: np.ndarray, group_index: np.ndarray) -> np.ndarray:
    """Among few parts a plain centre hands the noisiest part's variance to all the others."""
    ratios = ratios.copy()
    for columns in by_group(group_index):
        deviations = np.nan_to_num(ratios[:, columns] - row_means(ratios[:, columns]))
        variances = np.mean(deviations**2, axis=1)
        typical = variances.mean()
        own = np.maximum(variances - typical / (len(ratios) - 1), typical / 100 + 1e-12)
        ratios[:, columns] -= np.average(deviations, axis=0, weights=1 / own)
    return ratios


def without_closure(
    ratios: np.ndarray, group_index: np.ndarray, seed: int, journal: Journal
) -> np.ndarray:
    """Undo the negative covariance that centring gives every pair of parts.

    If most pairs are unrelated, as SparCC too assumes, the median covariance says how much variance
    the centre took. Noise of that size, added to all parts alike, changes no ratio of two.

    Parameters
    ----------
    ratios : ndarray of shape (p, n)
        Centred log ratios, without gaps.
    group_index : ndarray of shape (n,)
    seed : int
    journal : Journal
    """
    p, ratios, rng = len(ratios), ratios.copy(), np.random.default_rng(seed)
    if not 3 < p <= _WHOLE_TABLE:
        return ratios
    deviations = centred(ratios, group_index)
    noises = centred(rng.normal(size=(1, len(group_index))), group_index)[0]
    for columns in by_group(group_index):
        block, noise = deviations[:, columns], noises[columns]
        if len(noise) > 2 * p:  # uncorrelated with every part, so that the seed does not matter
            noise -= np.linalg.lstsq(block.T, noise)[0] @ block
        taken = -np.median((block @ block.T)[np.triu_indices(p, 1)])
        ratios[:, columns] += noise * np.sqrt(max(taken, 0) / (noise @ noise))
    journal.step(
        "Centring ties all parts together negatively, so a random term common to each sample's "
        f"parts was added (seed {seed}), of the size that restores a median covariance of zero."
    )
    return ratios


def _too_few_shared(common: np.ndarray, groups: list[str], least: float) -> str:
    message = (
        f"The groups share too few parts for a network: {common.all(axis=0).sum()} of "
        f"{common.shape[1]:,} are present in at least {least:.0%} of every group. "
    )
    if len(groups) < 3:
        return message + "Lower min_prevalence, or merge the parts, as species into genera."
    shared = np.triu(common.astype(int) @ common.T, 1)
    first, second = np.unravel_index(shared.argmax(), shared.shape)
    return message + (
        f"Compare fewer groups, or lower min_prevalence. With groups: [{groups[first]}, "
        f"{groups[second]}] there are {shared.max():,}."
    )


def normal_scores(values: np.ndarray, group_index: np.ndarray) -> np.ndarray:
    """Van der Waerden's scores within each group. Ties share their mean rank.

    Parameters
    ----------
    values : ndarray of shape (p, n)
    group_index : ndarray of shape (n,)
        Each sample's group.
    """
    from scipy.special import ndtri
    from scipy.stats import rankdata

    scores = np.empty_like(values)
    for columns in by_group(group_index):
        scores[:, columns] = ndtri(rankdata(values[:, columns], axis=1) / (len(columns) + 1))
    return scores
