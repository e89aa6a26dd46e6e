"""Testing all pairs of variables, without computing or holding a test for each.

A quick statistic ranks the pairs, and the full tests go down that ranking for as long as they find
differences. Every pair that is passed over counts with p = 1, so the ranking can cost power but
cannot add false discoveries, although it sees the labels.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy import sparse
from scipy.special import ndtr

from mglasso.inference.cohort import LEVEL, Cohort, adjust
from mglasso.inference.pairs import (
    Estimates,
    correlations,
    dependence,
    direct_links,
    fisher_z,
    unexplained,
)
from mglasso.inference.sets import brown

PAIRS_PER_VARIABLE = 100  # the most that are tested in full, which is all of them up to p = 201
EVEN_SHARE = 0.1  # of the direct links' error rate, spread evenly. The rest goes by strength
MOST_COMBINED = 1_000  # direct links, in the test of the whole network
_FIRST_ROUND = 2_000
_CELLS_AT_ONCE = 2**20

Pairs = tuple[np.ndarray, ...]


@dataclass(frozen=True)
class Tested:
    """The pairs that were tested in full, with those that were asked for first."""

    i: np.ndarray
    j: np.ndarray
    estimates: Estimates
    weights: np.ndarray | float  # each one's share of the error rate, averaging 1 over all pairs
    total: int  # the pairs that there are

    @cached_property
    def q_values(self) -> np.ndarray:
        p_values = self.estimates.p_values
        return np.maximum(adjust(p_values / self.weights, self.total), p_values)

    @property
    def weighted_contrast_p_values(self) -> np.ndarray:
        return self.estimates.contrast_p_values / self.weights


def search_correlations(cohort: Cohort, wanted: Pairs) -> Tested:
    """Test every pair's correlation.

    Parameters
    ----------
    cohort : Cohort
    wanted : two arrays of columns, the first below the second
        Pairs to test in full, whatever their rank.
    """
    scores = [group.scores for group in cohort.groups]
    ranked = _ranked(scores, partial(_largest_contrast, cohort), wanted)
    return _in_rounds(cohort, ranked, len(wanted[0]), partial(correlations, cohort), lambda _: 1.0)


def search_direct_links(cohort: Cohort, edges: Pairs) -> Tested:
    """Test every pair's direct link, beginning with the network's edges.

    Parameters
    ----------
    cohort : Cohort
    edges : two arrays of columns, the first below the second
    """
    sizes, graph = _sizes(cohort), adjacency(edges, len(cohort.groups[0].values))
    likely = likely_links(len(edges[0]), graph.shape[0])

    def differing_or_strong(z: list[np.ndarray]) -> np.ndarray:
        total = sum(size * group for size, group in zip(sizes, z, strict=True))
        return np.maximum(_largest_contrast(cohort, z), total**2 / sum(sizes))

    ranked = _ranked([unexplained(g, graph) for g in cohort.groups], differing_or_strong, edges)
    weigh = partial(_weights, likely=likely, total=math.comb(graph.shape[0], 2))
    return _in_rounds(cohort, ranked, 3 * likely, partial(direct_links, cohort, graph=graph), weigh)


def combine_links(cohort: Cohort, edges: Pairs, links: Tested) -> np.ndarray:
    """For each contrast, one p-value from the differences in all the strongest direct links.

    Parameters
    ----------
    cohort : Cohort
    edges : two arrays of columns
    links : Tested
        From `search_direct_links`.
    """
    # No more than there are edges: the errors of pairs that chance made strong would add up.
    chosen = np.argsort(-_strength(links.estimates))[: min(len(edges[0]), MOST_COMBINED)]
    graph = adjacency(edges, len(cohort.groups[0].values))
    errors = dependence(cohort, links.i[chosen], links.j[chosen], graph)
    return np.array(list(map(brown, links.estimates.contrast_p_values[:, chosen], errors)))


def likely_links(edges: int, variables: int) -> int:
    """How many pairs, from the strongest mean link down, have the full weight.

    Where there are few edges, chance fills the first ranks, and in skewed data it does so with
    pairs that are strong in one group only. So the weight is never left to so few.
    """
    return max(edges + 3, variables)


def adjacency(edges: Pairs, variables: int) -> sparse.csr_array:
    upper = sparse.csr_array((np.ones(len(edges[0]), bool), edges), shape=(variables, variables))
    return upper + upper.T


def _strength(links: Estimates) -> np.ndarray:
    """The size of the z score of the groups' precision-weighted mean.

    In Gaussian groups that are alike, that mean is independent of their differences. Being an edge
    of the network is not: a pair may have been chosen because chance made it differ.
    """
    return np.nan_to_num(np.abs(links.common()[1]))


def _weights(links: Estimates, likely: int, total: int) -> np.ndarray:
    def by_rank(ranks: np.ndarray) -> np.ndarray:
        return np.minimum(likely / ranks, 1) ** 3

    strength = _strength(links)
    ranks = np.empty(len(strength))
    ranks[np.argsort(-strength)] = 1 + np.arange(len(strength))
    # A pair that is tested only because it differs must not outrank all those passed over.
    ranks += (total - len(strength)) * 2 * ndtr(-strength)
    of_all = by_rank(1 + np.arange(min(total, 100 * likely))).sum()  # later ranks add nothing
    return EVEN_SHARE + (1 - EVEN_SHARE) * total * by_rank(ranks) / of_all


def _largest_contrast(cohort: Cohort, z: list[np.ndarray]) -> np.ndarray:
    """The squared z score of the two groups that differ most, were the data Gaussian."""
    sizes, largest = _sizes(cohort), np.zeros_like(z[0])
    for a, b in cohort.contrasts:
        both_vary = (z[a] != 0) & (z[b] != 0)
        largest = np.maximum(
            largest, (z[a] - z[b]) ** 2 * both_vary / (1 / sizes[a] + 1 / sizes[b])
        )
    return largest


def _sizes(cohort: Cohort) -> list[float]:
    return [max(group.size - group.spent - 3, 1.0) for group in cohort.groups]


def _ranked(
    tables: list[np.ndarray], statistic: Callable[[list[np.ndarray]], np.ndarray], first: Pairs
) -> Pairs:
    """The `first` pairs, then the best others by a statistic of each table's Fisher's z."""
    tables = [table.astype(np.float32) for table in tables]
    p = len(tables[0])
    most, step = PAIRS_PER_VARIABLE * p, max(_CELLS_AT_ONCE // p, 1)
    cells, scores, least = np.empty(0, int), np.empty(0, np.float32), 0.0
    for start in range(0, p, step):
        block = statistic([fisher_z(t[start : start + step] @ t[start:].T) for t in tables])
        i, j = np.nonzero(np.triu(block >= least, k=1))
        cells = np.append(cells, (i + start) * p + j + start)
        scores = np.append(scores, block[i, j])
        if len(cells) > most:
            best = np.argpartition(scores, -most)[-most:]
            cells, scores, least = cells[best], scores[best], scores[best[0]]
    cells, leading = cells[np.argsort(-scores, kind="stable")], first[0].astype(int) * p + first[1]
    return np.divmod(np.append(leading, cells[~np.isin(cells, leading)]), p)


def _in_rounds(
    cohort: Cohort,
    ranked: Pairs,
    at_least: int,
    estimate: Callable[[np.ndarray, np.ndarray], Estimates],
    weigh: Callable[[Estimates], np.ndarray | float],
) -> Tested:
    """Double the pairs tested until the later half of them holds no difference."""
    (i, j), total = ranked, math.comb(len(cohort.groups[0].values), 2)
    parts, start, stop = [], 0, at_least + _FIRST_ROUND
    while True:
        parts.append(estimate(i[start:stop], j[start:stop]))
        estimates = Estimates.joined(parts)
        tested = Tested(i[:stop], j[:stop], estimates, weigh(estimates), total)
        if stop >= len(i) or tested.q_values[stop // 2 :].min() > LEVEL:
            return tested
        start, stop = stop, 2 * stop
