"""Telling whole numbers that label samples from those that measure something."""

import math
from typing import Literal

import numpy as np

from mglasso.sources.measurements import centred

Verdict = Literal["id", "doubt"]

_RISK = 1e-3  # that chance makes some measurement in a table look like a numbering
_FEWEST_LABELS = 8  # fewer values could be the levels of a balanced design
_MOST_STEPS = 0.75
_ALIKE_FACTOR, _ALIKE_SHARE = 3, 0.25


def judge_numbers(values: np.ndarray, groups: np.ndarray, named: set[int]) -> dict[int, Verdict]:
    """Which rows of `values` (a table's columns) number the samples, or might.

    `groups` is each sample's group, and `named` has the rows that are IDs by their heading.
    """
    known = np.isfinite(values)
    values = np.where(known, values, np.nan)
    numeric = [row for row in range(len(values)) if known[row].any() and row not in named]
    whole = [row for row in numeric if not (values[row, known[row]] % 1).any()]
    among_fractions = len(numeric) - len(whole) > (len(values) - len(named | {0})) / 2
    verdicts: dict[int, Verdict] = {}
    signs = {}
    for row in whole:
        numbers, labels = values[row, known[row]], groups[known[row]]
        parts = [numbers[labels == group] for group in np.unique(labels)]
        if _is_numbering(numbers, parts, _RISK / len(numeric)):
            verdicts[row] = "id"
        elif len(numbers) >= _FEWEST_LABELS:
            leads = row == 0 and len(np.unique(numbers)) == len(numbers)
            rises = all((np.diff(part) > 0).all() for part in parts)
            if count := leads + (leads and among_fractions) + rises:
                signs[row] = count
    if len(verdicts) > max(len(numeric) / 2, 2):
        return {}  # a table of ranks
    others = [row for row in numeric if row not in verdicts and row not in signs]
    for row, count in signs.items():
        if count := count - _fits_in(values[row], values[others], groups):
            verdicts[row] = "id" if count > 1 else "doubt"
    return verdicts


def counts_rows(numbers: np.ndarray) -> bool:
    """Whether these could be row numbers, perhaps shuffled or with some rows deleted."""
    is_rising = (np.diff(numbers) > 0).all()
    return bool(np.ptp(numbers) < len(numbers) * (3 if is_rising else 1))


def _is_numbering(numbers: np.ndarray, parts: list[np.ndarray], risk: float) -> bool:
    """Whether they are too orderly to be measured, in the whole table or within its groups."""
    if len(numbers) < _FEWEST_LABELS:
        return False
    if len(np.unique(numbers)) == len(numbers) and counts_rows(numbers):
        return True
    log_chance = min(_log_chance(numbers), sum(map(_log_chance, parts)))
    steps_of_one = np.mean(np.diff(numbers) == 1)  # also if they restart at any other point
    return bool(log_chance < math.log(risk) or steps_of_one > _MOST_STEPS)


def _log_chance(numbers: np.ndarray) -> float:
    """How likely measurements are, at best, to take each of their values equally often."""
    levels, counts = np.unique(numbers, return_counts=True)
    n, gaps = len(numbers), np.diff(levels)
    if len(levels) < _FEWEST_LABELS or np.ptp(counts) or gaps.max() > 2**53:
        return 0.0
    if counts[0] > 1:
        return (
            math.lgamma(n + 1)
            - len(levels) * math.lgamma(counts[0] + 1)
            - n * math.log(len(levels))
        )
    # The birthday problem: no two alike, among the values that their range has room for.
    room = gaps.sum() / np.gcd.reduce(gaps.astype(np.int64)) + 1
    # Order counts only from about 1, since a table may be sorted by a measurement such as age.
    counts_up = 0 <= numbers[0] < n / 2 and (np.diff(numbers) > 0).all() and counts_rows(numbers)
    return float(np.log1p(-np.arange(n) / room).sum() - counts_up * math.lgamma(n + 1))


def _fits_in(numbers: np.ndarray, others: np.ndarray, groups: np.ndarray) -> bool:
    """Whether their size and spread are usual in the table, or they correlate with another."""
    if not len(others):
        return False
    rows = np.vstack([numbers, others])
    sizes = np.array([abs(np.nanmean(rows, axis=1)), np.nanstd(rows, axis=1)])
    own, rest = sizes[:, :1], sizes[:, 1:]
    alike = (np.maximum(own, rest) < _ALIKE_FACTOR * np.minimum(own, rest)).all(axis=0)
    rows = centred(rows, groups)
    rows /= np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-300)
    freedom = max(len(numbers) - len(np.unique(groups)) - 2, 1)
    by_chance = math.tanh(math.sqrt(2 * math.log(100 * len(others)) / freedom))
    return bool(alike.mean() >= _ALIKE_SHARE or abs(rows[1:] @ rows[0]).max() > by_chance)
