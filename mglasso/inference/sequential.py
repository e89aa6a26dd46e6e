"""Permutation p-values that spend permutations only where they can change a conclusion."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

_ENOUGH_EXCEEDANCES = 20  # the p-value is then known to within about a fifth of itself
# Stopping at a q-value makes p-values near it a little too small, so it is far below any in use.
_SMALL_ENOUGH_Q = 0.002
_TIE = 1e-4  # a permutation that changes nothing must count, whatever the rounding


@dataclass(frozen=True)
class Outcome:
    p_values: np.ndarray
    q_values: np.ndarray
    permutations: int  # the most that any of the tests used


def exceedances(permuted: np.ndarray, observed: np.ndarray) -> np.ndarray:
    """Count, for each test (column), the permutations (rows) at least as extreme as the data."""
    return np.count_nonzero(permuted >= observed - _TIE * (1 + observed), axis=0)


def benjamini_hochberg(p_values: np.ndarray) -> np.ndarray:
    """SciPy's `false_discovery_control`, whose import would take longer than most tests."""
    descending = np.argsort(-p_values)
    ranks = np.arange(len(p_values), 0, -1)
    q_values = np.empty_like(p_values)
    q_values[descending] = np.minimum.accumulate(p_values[descending] * len(p_values) / ranks)
    return q_values


def run_tests(
    observed: np.ndarray,
    permuted: Callable[[np.ndarray, range], np.ndarray],
    adjust: Callable[[np.ndarray], np.ndarray],
    first: int,
    most: int,
) -> Outcome:
    """Give each test the p-value (b + 1)/(B + 1), doubling its B until the test is settled.

    `permuted(tests, permutations)` gives the statistics of those tests under those permutations,
    and `adjust` turns p-values into q-values.
    """
    exceeded, tried = np.zeros((2, len(observed)), dtype=int)
    p_values = np.ones(len(observed))
    unsettled, batch = np.arange(len(observed)), range(first)
    while len(unsettled) and batch:
        exceeded[unsettled] += exceedances(permuted(unsettled, batch), observed[unsettled])
        tried[unsettled] = batch.stop
        p_values = (exceeded + 1) / (tried + 1)
        settled = (exceeded >= _ENOUGH_EXCEEDANCES) | (adjust(p_values) <= _SMALL_ENOUGH_Q)
        unsettled = unsettled[~settled[unsettled]]
        batch = range(batch.stop, min(2 * batch.stop + 1, most))
    return Outcome(p_values, np.minimum(adjust(p_values), 1), int(tried.max(initial=0)))
