"""A fitted network with its groups and variables named."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from mglasso.files import Archived
from mglasso.solver.matrices import decompose, partial_correlations

if TYPE_CHECKING:
    import networkx as nx
    import pandas as pd


@dataclass(frozen=True)
class Network(Archived):
    """Precision matrices of shape (L, p, p), on the scale that was fitted, and their origin."""

    precision: np.ndarray
    groups: list[str]
    variables: list[str]
    sample_sizes: list[int]
    converged: bool
    kkt_residual: float
    settings: dict[str, Any] = field(default_factory=dict)  # as given, with the penalties chosen
    path: list[dict[str, Any]] = field(default_factory=list)  # a record per candidate tried
    notes: list[str] = field(default_factory=list)  # cautions for the reader, in sentences
    units: np.ndarray | float = 1.0  # (L, p): what the variables were divided by before the fit

    @property
    def precision_in_data_units(self) -> np.ndarray:
        units = np.broadcast_to(self.units, self.precision.shape[:2])
        return self.precision / (units[:, :, None] * units[:, None, :])

    @property
    def theta(self) -> np.ndarray:
        return decompose(self.precision)[0]

    @property
    def gamma(self) -> np.ndarray:
        return decompose(self.precision)[1]

    @property
    def partial_correlation(self) -> np.ndarray:
        return partial_correlations(self.precision)

    @cached_property
    def pairs(self) -> tuple[np.ndarray, ...]:
        """The edges as index arrays (i, j) with i < j, in the order of every edge table."""
        return np.nonzero(np.triu(self.precision.any(axis=0), k=1))

    def edges(self) -> "pd.DataFrame":
        """One row per edge, with each group's partial correlation and Γ, and Θ."""
        import pandas as pd

        i, j = self.pairs
        names = np.array(self.variables, dtype=object)
        theta, gamma = decompose(self.precision[:, i, j])
        strengths = {"partial_correlation": self.partial_correlation[:, i, j], "gamma": gamma}
        by_group = {
            f"{quantity}_{group}": column
            for quantity, columns in strengths.items()
            for group, column in zip(self.groups, columns, strict=True)
        }
        return pd.DataFrame({"source": names[i], "target": names[j], **by_group, "theta": theta})

    def graph(self) -> "nx.Graph":
        """Every variable as a node, and the edge table's columns as edge attributes."""
        import networkx as nx

        graph = nx.empty_graph(self.variables)
        for edge in self.edges().to_dict("records"):
            graph.add_edge(edge.pop("source"), edge.pop("target"), **edge)
        return graph
