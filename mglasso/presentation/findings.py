"""The results, beyond the fit itself, that figures and the report can show."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    import pandas as pd

SIGNIFICANT = 0.05  # the q-value up to which something is said to differ
STEADY = 0.5  # the selection frequency from which an edge is said to recur


@dataclass(frozen=True)
class Findings:
    """What was learnt about a network after the fit. Whatever is absent is left out of the page.

    Parameters
    ----------
    edges, nodes, pairs, contrasts : DataFrame, optional
        The tables of `edges.tsv`, `nodes.tsv`, `pairs.tsv` and `contrasts.tsv`. The rows of the
        first two are in the network's order.
    network_test : dict, optional
        The summary of the tests for differences.
    recovery, reference : DataFrame, optional
        The means at each subsample size, and the paper's values for them.
    communities : DataFrame, optional
        The test of each module or community.
    enrichment : dict, optional
        How many edges are known interactions, and how many would be by chance.
    validation : Validation, optional
        The same findings in a second cohort.
    validated_in : str
        That cohort's name.
    notes, methods : list of str
        Cautions about these results, and how they were made, in sentences.
    """

    edges: "pd.DataFrame | None" = None
    nodes: "pd.DataFrame | None" = None
    pairs: "pd.DataFrame | None" = None
    contrasts: "pd.DataFrame | None" = None
    network_test: dict[str, Any] | None = None
    recovery: "pd.DataFrame | None" = None
    reference: "pd.DataFrame | None" = None
    communities: "pd.DataFrame | None" = None
    enrichment: dict[str, Any] | None = None
    validation: Any = None
    validated_in: str = "the second cohort"
    notes: list[str] = field(default_factory=list)
    methods: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        for name in ("nodes", "pairs", "contrasts", "communities"):  # nothing to show if empty
            if (table := getattr(self, name)) is not None and table.empty:
                object.__setattr__(self, name, None)

    @property
    def frequencies(self) -> np.ndarray | None:
        """Each edge's selection frequency, unless no subsample left a sample out."""
        values = column(self.edges, "selection_frequency")
        return None if values is None or np.isnan(values).all() else values

    def reversals(self, groups: Sequence[str]) -> np.ndarray | bool:
        """The edges that differ, and have one group's interval above zero and another's below."""
        q = column(self.edges, "q_value")
        low, high = (by_group(self.edges, end, groups) for end in ("ci_low", "ci_high"))
        if q is None or low is None or high is None:
            return False
        return (q <= SIGNIFICANT) & (low > 0).any(axis=0) & (high < 0).any(axis=0)


def column(table: "pd.DataFrame | None", name: str) -> np.ndarray | None:
    """A column of numbers, if the table and the column exist."""
    if table is None or name not in table:
        return None
    return table[name].to_numpy(float, na_value=np.nan)


def by_group(
    table: "pd.DataFrame | None", quantity: str, groups: Sequence[str]
) -> np.ndarray | None:
    """A quantity that has a column for each group, with shape (L, rows), if it exists."""
    columns = [column(table, f"{quantity}_{group}") for group in groups]
    return None if any(values is None for values in columns) else np.array(columns)
