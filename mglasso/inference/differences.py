"""Permutation tests of whether partial correlations differ between the groups.

An edge may be tested as if it had been named in advance only if it was chosen without the labels.
So the edges of a graph fitted to the pooled samples form one family. The network's other edges
were chosen with the labels, and are each held against the largest statistic of all other pairs.
"""

import math
from typing import Any

import numpy as np
import pandas as pd

from mglasso.dataset import Dataset
from mglasso.errors import InputError
from mglasso.estimation.fitting import fit_network
from mglasso.estimation.moments import standardise
from mglasso.inference.heterogeneity import EdgeStatistics, PairStatistics, heterogeneity
from mglasso.inference.neighbourhoods import Neighbourhoods, local_correlations
from mglasso.inference.relabelling import Relabelling
from mglasso.inference.sequential import Outcome, benjamini_hochberg, exceedances, run_tests
from mglasso.inference.subjects import subject_index
from mglasso.network import Network

_POOLED_SHARE = 0.75  # of the false discovery rate; edges outside the pooled graph get the rest
_FIRST_PERMUTATIONS = 999


def assess_differences(
    dataset: Dataset, network: Network, seed: int = 0
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """Return each edge's `p_value` and `q_value`, and the test of the network as a whole.

    The latter has `p_value`, the most `permutations` that any test used, and `notes`.
    """
    if len(dataset.groups) < 2:
        raise InputError("A test of differences needs at least two groups.")
    values = _standardised_within_groups(dataset)
    pooled = fit_network([values], subjects=[subject_index(dataset)], spent=dataset.spent.sum())
    regressions = Neighbourhoods(values, pooled)
    relabelling = Relabelling(dataset, seed)
    ceilings = _ceilings(dataset, network)

    inside = pooled.pairs
    outside = np.nonzero(np.triu(network.precision.any(axis=0) & (pooled.precision[0] == 0)))
    edge_statistics = EdgeStatistics(regressions, relabelling, inside)
    first, p_of_sum = _test_pooled_edges(
        edge_statistics, ceilings[inside], _excess(dataset, pooled)
    )
    second = _test_other_edges(PairStatistics(regressions, relabelling), outside, ceilings[outside])

    results = np.ones((*ceilings.shape, 2))
    for pairs, outcome in ((inside, first), (outside, second)):
        results[pairs] = np.column_stack([outcome.p_values, outcome.q_values])
    p_values, q_values = results[network.pairs].T
    return pd.DataFrame({"p_value": p_values, "q_value": q_values}), {
        # The sum sees many small differences, and the least q-value a single large one.
        "p_value": min(1.0, 2 * float(q_values.min(initial=p_of_sum))),
        "permutations": max(_FIRST_PERMUTATIONS, first.permutations, second.permutations),
        "notes": _notes(dataset, relabelling, len(inside[0]), len(outside[0])),
    }


def _standardised_within_groups(dataset: Dataset) -> np.ndarray:
    values = np.empty(dataset.values.shape)
    for l, block in enumerate(dataset.blocks()):
        values[dataset.group_index == l] = standardise(block)
    return values


def _ceilings(dataset: Dataset, network: Network) -> np.ndarray:
    """The (p, p) statistics from each group's own regressions, which cap the observed ones.

    Pooled regressions can make an equal edge look different when a neighbouring edge differs, and
    so can heavier tails in one group. A pair outside the network has a ceiling of 0, so p = 1.
    """
    local = local_correlations(dataset, network)
    ceilings = np.zeros(network.precision.shape[1:])
    ceilings[network.pairs] = heterogeneity(local.correlation, 1 / local.variance)
    return ceilings


def _excess(dataset: Dataset, pooled: Network) -> float:
    """How many times its null mean the summed statistic is, by each group's own variances.

    This caps the observed sum, which heavier tails in a small group would otherwise inflate. A
    slight shortfall in every variance adds up over the edges, hence the cautious ones.
    """
    local = local_correlations(dataset, pooled)
    freedom = np.maximum(np.isfinite(local.variance).sum(axis=0) - 1, 0).sum()
    return heterogeneity(local.correlation, 1 / local.cautious_variance).sum() / max(freedom, 1)


def _test_pooled_edges(
    statistics: EdgeStatistics, ceilings: np.ndarray, excess: float
) -> tuple[Outcome, float]:
    """Test each edge of the pooled graph, and the sum of their statistics."""
    observed = statistics.observed()
    first = statistics.permuted(np.arange(len(observed)), range(_FIRST_PERMUTATIONS))
    sums = first.sum(axis=1)
    p_of_sum = (exceedances(sums, min(observed.sum(), excess * sums.mean())) + 1) / (len(sums) + 1)
    outcome = run_tests(
        np.minimum(observed, ceilings),
        lambda tests, batch: statistics.permuted(tests, batch) if batch.start else first,
        lambda p_values: benjamini_hochberg(p_values) / _POOLED_SHARE,
        first=_FIRST_PERMUTATIONS,
        most=max(20_000, math.ceil(len(observed) / (_POOLED_SHARE * 0.01))),  # lets q reach 0.01
    )
    return outcome, float(p_of_sum)


def _test_other_edges(
    statistics: PairStatistics, edges: tuple[np.ndarray, ...], ceilings: np.ndarray
) -> Outcome:
    """Hold each edge against the largest statistic of all pairs outside the pooled graph."""
    # A permutation costs as much as a covariance matrix, so large data get fewer.
    affordable = int(5e11 // statistics.cost)
    return run_tests(
        np.minimum(statistics.observed()[edges], ceilings),
        lambda _, batch: statistics.largest(batch)[:, None],
        lambda p_values: p_values / (1 - _POOLED_SHARE),
        first=24,
        most=min(max(199, affordable), 1999),
    )


def _notes(dataset: Dataset, relabelling: Relabelling, inside: int, outside: int) -> list[str]:
    notes = []
    if dataset.subjects is not None:
        notes.append(
            "Labels were permuted within subjects that are in several groups, "
            "and among whole subjects otherwise."
        )
    if outside:
        notes.append(
            f"Edges that the pooled graph lacks ({outside} here) have p-values that are "
            "corrected for all pairs of variables."
        )
    if not inside + outside:
        notes.append("No edge was found, with the groups apart or pooled, so none could be tested.")
    # Swapping two groups whole gives the same statistic, hence the 2.
    elif relabelling.log_distinct() < math.log(2 * max(inside, 1) / (0.05 * _POOLED_SHARE)):
        notes.append(
            "These samples can be relabelled in too few ways for a lone differing edge to reach "
            "q ≤ 0.05, so a large q-value is no evidence that the groups are alike."
        )
    return notes
