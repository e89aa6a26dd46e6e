"""Finding what would mislead a fit: codes for gaps, failed runs, wild outliers and near copies.

Files and arrays from Python go through the same rules, so this module needs only NumPy.
"""

import re
from typing import Any

import numpy as np

MOST_MISSING = 0.2  # of a variable's values in any group
_CODE = re.compile(r"-?(0|9+[78]?|77+|88+|99+\.9+)|-1|-100+|-?[\d.]+e\+[2-9]\d")
_VARIABLES_TO_JUDGE_BY = 200
_FEWEST_STRAYS = 3  # variables
_MOST_COLUMNS = 256  # enough to judge a sample by
_FEWEST_ROWS = 8
_FEWEST_UNSEEN = 3  # variables that take a flat row's value in no other row
_WILD = (2.5, 8)  # times the distance that 85% of a group stay within: more with heavier tails
_LEAST_WILD = 3.0  # mean absolute deviations
_MOST_COPIES = 12  # of one sample
# A copy's distance, relative to that of the nearest other subject, and how often chance may give so
# small a one. Where a quarter of the rows have copies, each needs less evidence.
_LONE_COPY_RATIO, _LONE_COPY_CHANCE = 0.5, 1e-3
_COMMON_COPY_RATIO, _COMMON_COPY_CHANCE = 0.75, 0.05
_FEWEST_FOR_SHIFT = 7  # variables
_ROWS_AT_ONCE = 256


def spaced(values: np.ndarray, most: int) -> np.ndarray:
    """At most so many rows, evenly spaced, to judge a large table by."""
    return values[:: max(1, -(-len(values) // most))]


def missing_code(
    values: np.ndarray, variables: Any, small: bool = True
) -> tuple[float, str] | None:
    """Find a number such as -999 that lies far outside the variables that hold it.

    Parameters
    ----------
    values : ndarray of shape (p, n)
        Variables in rows, with NaN for a gap.
    variables : list of str
    small : bool
        Whether codes of one digit, such as 0, are looked for too.

    Returns
    -------
    The number and a sentence of evidence, or None.
    """
    lows, highs = np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)
    extremes = np.unique([lows, highs])
    round_ones = extremes[np.isclose(extremes, extremes.round(3), rtol=1e-12)] + 0.0
    codes = [code for code in round_ones.tolist() if _CODE.fullmatch(f"{code:.12g}")]
    large = [code for code in codes if abs(code) > 9]
    for code in sorted(codes if small else large, key=abs, reverse=True):
        held = np.count_nonzero(values == code, axis=1)
        if code > -9 and held.sum() < values.size / 10_000:
            continue  # so rare a number is met by chance
        rows = spaced(np.flatnonzero(held), _VARIABLES_TO_JUDGE_BY)
        others = np.where(np.isin(values[rows], [code, *large]), np.nan, values[rows])
        low, high = np.fmin.reduce(others, axis=1), np.fmax.reduce(others, axis=1)
        is_far = np.maximum(low - code, code - high) >= high - low
        if code <= -9:
            is_far |= (low >= 0) & (lows[lows < 0] <= -9).all()
        # Two or three levels, such as 0 and 1, have no range to be outside of.
        is_far &= np.count_nonzero(np.diff(np.sort(others, axis=1), axis=1) > 0, axis=1) >= 3
        # True zeros are common where they occur. A code also strays into the highest variables.
        strays = is_far & (held[rows] <= MOST_MISSING * values.shape[1])
        if is_far.mean() > 0.5 or strays.sum() >= max(_FEWEST_STRAYS, len(rows) / 20):
            first = (strays if strays.any() else is_far).argmax()
            return code, (
                f"The value {code:g} ({held.sum():,} of the cells) lies far outside variables "
                f"that hold it: {variables[rows[first]]} otherwise runs from {low[first]:.4g} "
                f"to {high[first]:.4g}."
            )
    return None


def failed_rows(values: np.ndarray) -> np.ndarray:
    """Flag the rows that hold one value throughout, as the zeros of a failed run do.

    An empty document, or a questionnaire answered with 3 throughout, is not flagged, since other
    rows hold that value too.

    Parameters
    ----------
    values : ndarray of shape (n, p)
        Samples in rows, with NaN for a gap.

    Returns
    -------
    ndarray of bool, of shape (n,)
    """
    level = np.fmin.reduce(values, axis=1)
    failed = level == np.fmax.reduce(values, axis=1)
    # Flat rows at many levels are true zeros that were normalised sample by sample.
    if failed.all() or not 0 < len(np.unique(level[failed])) <= 2:
        return np.zeros(len(values), bool)
    varied = ~failed[:, None]
    for value in np.unique(level[failed]):
        unseen = ~((values == value) & varied).any(axis=0)
        is_rare = np.mean((values == value).all(axis=1)) < 0.5
        failed[level == value] &= is_rare and unseen.sum() >= max(_FEWEST_UNSEEN, len(unseen) / 20)
    return failed


def outlying_rows(values: np.ndarray, group_index: np.ndarray) -> np.ndarray:
    """Flag the rows that failed or are wild, and so could ruin a fit.

    Parameters
    ----------
    values : ndarray of shape (n, p)
        Finite values, with samples in rows.
    group_index : ndarray of shape (n,)
        Each row's group, counting from 0.

    Returns
    -------
    ndarray of bool, of shape (n,)
    """
    values = _some_columns(values)
    failed = failed_rows(values)
    return failed | wild_rows(values, np.where(failed, -1, group_index))


def wild_rows(values: np.ndarray, group_index: np.ndarray) -> np.ndarray:
    """Flag the rows that lie far from their group in a quarter of the variables.

    Far is judged against the group's other rows, so heavy tails alone flag next to none.

    Parameters
    ----------
    values : ndarray of shape (n, p)
        Finite values, with samples in rows.
    group_index : ndarray of shape (n,)
        Each row's group, counting from 0, or -1 for a row to pass over.

    Returns
    -------
    ndarray of bool, of shape (n,)
    """
    values, flagged = _some_columns(values), np.zeros(len(values), bool)
    for rows in _groups(group_index):
        block = values[rows]
        deviations = abs(block - np.sort(block, axis=0)[len(block) // 2])
        scale = deviations.mean(axis=0)
        deviations = np.sort(deviations[:, scale > 0] / scale[scale > 0], axis=1)
        if (p := deviations.shape[1]) < 2:
            continue
        distance = deviations[:, 3 * (p - 1) // 4]
        ranked = np.sort(np.maximum(distance, deviations.mean(axis=1)))
        middle, high = ranked[len(rows) // 2], ranked[int(0.85 * (len(rows) - 1))]
        noise = 1 + 2 / p + 2 / len(rows)  # with few variables or rows, distances are rough
        factor = np.clip((high / max(middle, 1e-9)) ** 3, _WILD[0] * noise, _WILD[1] * noise)
        flagged[rows] = distance > max(factor * high, _LEAST_WILD * noise)
    return flagged


def near_copies(values: np.ndarray, group_index: np.ndarray, probes: int = 32) -> np.ndarray | None:
    """Number the subjects, taking rows that are near copies of each other for one.

    Copies are rows of one group that lie much closer to each other than to any other row, by more
    than chance allows, once each variable is standardised.

    Parameters
    ----------
    values : ndarray of shape (n, p)
        Finite values, with samples in rows.
    group_index : ndarray of shape (n,)
        Each row's group, counting from 0.
    probes : int
        A group is searched in full only if one of this many of its rows has a copy. Copies that
        escape so are too few to matter to a fit.

    Returns
    -------
    ndarray of shape (n,), or None
        Each row's subject, counting from 0, or None if there are no copies.
    """
    values = _some_columns(values)
    subjects = np.arange(len(values))
    for rows in _groups(group_index):
        subjects[rows] = rows[_first_copies(values[rows], probes)]
    numbered = np.unique(subjects, return_inverse=True)[1]
    return None if numbered.max(initial=-1) + 1 == len(values) else numbered


def _some_columns(values: np.ndarray) -> np.ndarray:
    """An even sample of the columns that depends on no order or units of the table."""
    if values.shape[1] <= _MOST_COLUMNS:
        return values
    span = np.ptp(values, axis=0)
    weights = 1 / np.where(span > 0, span, np.inf)
    totals = values @ weights
    ranked = np.argsort((totals - totals.mean()) @ values * weights)
    return values[:, ranked[:: -(-len(ranked) // _MOST_COLUMNS)]]


def _groups(group_index: np.ndarray) -> list[np.ndarray]:
    members = (np.flatnonzero(group_index == l) for l in range(group_index.max() + 1))
    return [rows for rows in members if len(rows) >= _FEWEST_ROWS]


def _first_copies(block: np.ndarray, probes: int) -> np.ndarray:
    """For each row, the first of the rows that it is a copy of, itself included."""
    n, own = len(block), np.arange(len(block))
    ordered = np.sort(block, axis=0)
    span = ordered[-1] - ordered[0]
    if np.count_nonzero(span) < 2:
        return own
    scores = (block - ordered[n // 2])[:, span > 0] / span[span > 0]
    scores = (scores - scores.mean(axis=0)) / scores.std(axis=0)
    # Rows agree by chance where values are tied, as ratings and zeros are. Such a variable adds to
    # every distance, by the chance that two values a tenth of the rows apart are equal.
    lag = max(n // 10, _MOST_COPIES // 2)
    floor = np.mean(ordered[lag:] == ordered[:-lag], axis=0)[span > 0].sum() + 1e-6

    tried = np.argsort(np.einsum("ki,ki->k", scores, scores))[:: -(-n // probes)]
    _, distances, leaps = _nearest(scores, tried, floor)
    ratio = _telling_ratio(distances, leaps, *scores.shape)
    # The full search takes n² steps, which a few copies in a huge group do not earn.
    if np.mean((leaps < ratio).any(axis=1)) <= n / 1e6:
        return own
    neighbours, distances, leaps = _nearest(scores, own, floor)
    counts = ((leaps < ratio) * np.arange(1, leaps.shape[1] + 1)).max(axis=1)
    is_copy = np.arange(distances.shape[1]) <= counts[:, None]
    first = np.minimum(own, neighbours.min(axis=1, where=is_copy, initial=n))
    return np.where(counts[first] == counts, first, own)


def _telling_ratio(distances: np.ndarray, leaps: np.ndarray, n: int, p: int) -> float:
    """How small a ratio of successive distances marks the end of a row's copies.

    In d dimensions the first ratio falls below r with chance r to the power d. The later ratios
    give d (Levina and Bickel, 2004).
    """
    steps = np.diff(np.log(distances[:, 2:]), axis=1) * np.arange(2, distances.shape[1] - 1)
    dimension = min(np.log(2) / max(np.median(steps), 1e-9), p / 2)
    lenient = min(_COMMON_COPY_RATIO, _COMMON_COPY_CHANCE ** (1 / dimension))
    if np.count_nonzero((leaps < lenient).any(axis=1)) >= max(len(distances) / 4, 6):
        return lenient
    return min(_LONE_COPY_RATIO, (_LONE_COPY_CHANCE / n) ** (1 / dimension))


def _nearest(
    scores: np.ndarray, rows: np.ndarray, floor: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's nearest rows, itself included, their distances, and the ratios between those."""
    count = min(max(len(scores) // 5, 3), _MOST_COPIES) + 1
    norms = np.einsum("ki,ki->k", scores, scores)
    found, squares = [], []
    for part in np.array_split(rows, -(-len(rows) // _ROWS_AT_ONCE)):
        between = norms[part, None] + norms - 2 * scores[part] @ scores.T
        near = np.argpartition(between, count - 1, axis=1)[:, :count]
        near = np.take_along_axis(near, np.take_along_axis(between, near, 1).argsort(axis=1), 1)
        found.append(near)
        squares.append(np.take_along_axis(between, near, 1))
    neighbours, distances = np.concatenate(found), np.sqrt(np.concatenate(squares) + floor)
    leaps = distances[:, 1:-1] / distances[:, 2:]
    # Rows of zeros that were normalised differ by one shift of everything. So may copies, if
    # loaded unequally, but then many others differ by noise alone.
    if scores.shape[1] >= _FEWEST_FOR_SHIFT:
        signs = np.sign(scores[neighbours[:, 1]] - scores[neighbours[:, 0]])
        is_shift = abs(signs.mean(axis=1)) > 0.85
        if np.mean(~is_shift & (leaps < _LONE_COPY_RATIO).any(axis=1)) < 0.25:
            leaps[is_shift] = 1
    return neighbours, distances, leaps
