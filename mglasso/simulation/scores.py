"""How close an estimate is to the true precision matrices."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

SHARES = ("exact_recovery", "same_edges", "common_edge_found", "uncommon_edge_found")


class Score(NamedTuple):
    """One number about one fit. The measures in SHARES are 0 or 1."""

    measure: str
    value: float
    group: str = "all"  # groups and variables count from 1, as in the paper
    edge: str = "all"


def recovery(estimate: np.ndarray, truth: np.ndarray) -> Iterator[Score]:
    """The measures of the paper's section 4.1. An edge is an unordered pair."""
    found, real = _edges(estimate), _edges(truth)
    yield Score("exact_recovery", np.array_equal(np.sign(estimate), np.sign(truth)))
    yield from _by_group("true_positives", (found & real).sum(axis=(1, 2)))
    yield from _by_group("false_positives", (found & ~real).sum(axis=(1, 2)))
    yield from _by_group("supnorm", abs(estimate - truth).max(axis=(1, 2)))


def heterogeneous_recovery(estimate: np.ndarray, truth: np.ndarray) -> Iterator[Score]:
    """The measures of section 4.2, where some edges are absent from some groups."""
    found, real = _edges(estimate), _edges(truth)
    common, somewhere = real.all(axis=0), real.any(axis=0)
    uncommon = somewhere & ~common
    wherever_real = (found | ~real).all(axis=0)
    yield Score("same_edges", (found == found[0])[:, somewhere].all())
    for i, j in np.argwhere(common):
        yield Score("common_edge_found", wherever_real[i, j], edge=_label(i, j))
    for l, i, j in np.argwhere(real & uncommon):
        yield Score("uncommon_edge_found", found[l, i, j], str(l + 1), _label(i, j))
    yield Score("common_edges", wherever_real[common].sum())
    yield Score("uncommon_edges", wherever_real[uncommon].sum())
    yield Score("false_edges", found[:, ~somewhere].sum() / len(truth))
    # A shared support cannot leave an edge out of one group, and the paper does not count this.
    yield Score("borrowed_edges", (found & ~real)[:, uncommon].sum())
    yield from _by_group("common_supnorm", abs(estimate - truth)[:, truth.all(axis=0)].max(axis=1))


def _edges(precision: np.ndarray) -> np.ndarray:
    return np.triu(precision != 0, k=1)


def _by_group(measure: str, values: np.ndarray) -> Iterator[Score]:
    return (Score(measure, value, str(l + 1)) for l, value in enumerate(values))


def _label(i: int, j: int) -> str:
    return f"({i + 1},{j + 1})"
