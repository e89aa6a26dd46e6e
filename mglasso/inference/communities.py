"""Reading a network: its communities, and how it agrees with known interactions."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from math import comb
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from mglasso.dataset import Dataset
from mglasso.estimation.fitting import fit_dataset
from mglasso.estimation.moments import standardise
from mglasso.estimation.settings import FitSettings
from mglasso.network import Network

COMMUNITY_METHODS = (
    "Communities were found by the Louvain method in a second network, fitted to all samples as "
    "one group after each group was standardised, so that differences between the groups' "
    "correlations had no part in choosing them."
)
_SMALLEST = 3  # two variables are only an edge


def find_communities(dataset: Dataset, seed: int = 0) -> dict[str, str]:
    """Name each variable's community, from "Community 1", the largest. Some may be in none.

    The groups' own network would not do: it keeps edges for being strong in one group, so its
    communities would differ by construction.

    Parameters
    ----------
    dataset : Dataset
    seed : int, default=0
        Seeds the Louvain method.
    """
    values = np.empty(dataset.values.shape)
    for l, block in enumerate(dataset.blocks()):
        values[dataset.group_index == l] = standardise(block)
    one_group = np.zeros_like(dataset.group_index)
    pooled = replace(dataset, values=values, groups=["all"], group_index=one_group)
    network = fit_dataset(pooled, FitSettings())
    graph = nx.Graph()
    graph.add_weighted_edges_from(zip(*network.pairs, abs(network.edge_strengths[0]), strict=True))
    found = [sorted(c) for c in nx.community.louvain_communities(graph, seed=seed)]
    found.sort(key=lambda columns: (-len(columns), columns))
    return {
        dataset.variables[column]: f"Community {number}"
        for number, columns in enumerate(found, start=1)
        for column in columns
        if len(columns) >= _SMALLEST
    }


def assess_modules(dataset: Dataset, modules: Mapping[str, str], seed: int = 0) -> pd.DataFrame:
    """Test whether the correlations within each module differ between the groups.

    Parameters
    ----------
    dataset : Dataset
    modules : mapping
        Each variable's module: the user's own, or those of `find_communities`.
    seed : int, default=0

    Returns
    -------
    DataFrame
        `module`, `genes`, `effect`, `p_value`, `q_value` and `top_genes`, as in a scan.
    """
    # Every fit finds communities, and need not wait for scipy.stats to load.
    from mglasso.inference.cohort import Cohort
    from mglasso.inference.scan import assess_sets

    members: dict[str, list[str]] = {}
    for variable, module in modules.items():
        members.setdefault(module, []).append(variable)
    table = assess_sets(dataset, Cohort.of(dataset, seed), members)
    return table.drop(columns="mean_square").rename(columns={"gene_set": "module"})


@dataclass(frozen=True)
class Enrichment:
    """How a network's edges agree with known interactions.

    Parameters
    ----------
    known : boolean array of shape (n_edges,)
        Whether each edge is a known interaction.
    summary : dict
        The counts `edges`, `known_edges` and `known_pairs`; the number `expected` of as many
        random pairs; `fold_enrichment`; and the hypergeometric `p_value`.
    """

    known: np.ndarray
    summary: dict[str, Any]


def known_edges(network: Network, interactions: Iterable[tuple[str, str]]) -> Enrichment:
    """Mark the edges that are known interactions, and compare their number with chance.

    Parameters
    ----------
    network : Network
    interactions : iterable of pairs of names
        In either order and any letter case. Those with a name outside the network are ignored.
    """
    from scipy.stats import hypergeom

    position = {name.casefold(): column for column, name in enumerate(network.variables)}
    position |= {name: column for column, name in enumerate(network.variables)}
    ends = ({position.get(n, position.get(n.casefold())) for n in pair} for pair in interactions)
    pairs = {frozenset(pair) for pair in ends if len(pair) == 2 and None not in pair}
    known = np.array([frozenset(e) in pairs for e in zip(*network.pairs, strict=True)], dtype=bool)
    found, possible = int(known.sum()), max(comb(len(network.variables), 2), 1)
    expected = len(known) * len(pairs) / possible
    summary = {
        "edges": len(known),
        "known_edges": found,
        "known_pairs": len(pairs),
        "expected": expected,
        "fold_enrichment": found / expected if expected else None,
        "p_value": float(hypergeom.sf(found - 1, possible, len(pairs), len(known))),
    }
    return Enrichment(known, summary)
