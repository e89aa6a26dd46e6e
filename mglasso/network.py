"""A fitted network with its groups and variables named."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from mglasso.files import Archived
from mglasso.solver.matrices import decompose, partial_correlations

if TYPE_CHECKING:
    import networkx as nx
    import pandas as pd


@dataclass(frozen=True)
class Network(Archived):
    """One graph on p variables, with its strengths in each of L groups.

    Parameters
    ----------
    precision : (L, p, p) array
        On the scale that was fitted.
    groups, variables : list of str
    sample_sizes : list of int
    converged : bool
        Whether every fit behind `precision` met its tolerance.
    kkt_residual : float
        The certificate of `precision`: that of the refit, if the strengths were refitted.
    settings : dict
        The settings as given, with the penalties that were chosen.
    path : list of dict
        A record of each candidate graph, with its score.
    notes, methods : list of str
        Cautions for the reader, and how the fit was made, in sentences.
    units : (L, p) array
        What the variables were divided by before the fit.
    penalty_weights : (p, p) array, optional
    """

    precision: np.ndarray
    groups: list[str]
    variables: list[str]
    sample_sizes: list[int]
    converged: bool
    kkt_residual: float
    settings: dict[str, Any] = field(default_factory=dict)
    path: list[dict[str, Any]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    units: np.ndarray | float = 1.0
    methods: list[str] = field(default_factory=list)
    penalty_weights: np.ndarray | None = None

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

    @property
    def edge_strengths(self) -> np.ndarray:
        """Each group's partial correlation on each edge, of shape (L, edges)."""
        i, j = self.pairs
        root = np.sqrt(self.precision.diagonal(0, 1, 2))
        return 0.0 - self.precision[:, i, j] / (root[:, i] * root[:, j])  # 0.0 − 0.0 has no sign

    def edges(self) -> "pd.DataFrame":
        """One row per edge, with each group's partial correlation and Γ, and Θ."""
        import pandas as pd

        i, j = self.pairs
        names = np.array(self.variables, dtype=object)
        theta, gamma = decompose(self.precision[:, i, j])
        strengths = {"partial_correlation": self.edge_strengths, "gamma": gamma}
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

    def _packed(self) -> dict[str, Any]:
        """Leave out the zeros of the matrices and the ones of the weights."""
        parts = super()._packed()
        i, j = np.hstack([self.pairs, np.diag_indices(len(self.variables))])
        parts |= {"precision": self.precision[:, i, j], "entries": np.array([i, j])}
        if self.penalty_weights is not None:
            i, j = np.nonzero(np.triu(self.penalty_weights != 1))
            parts |= {"penalty_weights": self.penalty_weights[i, j], "weighted": np.array([i, j])}
        return parts

    @classmethod
    def _unpacked(cls, parts: dict[str, Any]) -> Self:
        p = len(parts["variables"])
        for name, places, blank in (
            ("precision", "entries", np.zeros),
            ("penalty_weights", "weighted", np.ones),
        ):
            if places in parts:  # format 1 holds whole matrices
                (i, j), values = parts.pop(places), parts[name]
                parts[name] = whole = blank((*values.shape[:-1], p, p))
                whole[..., i, j] = whole[..., j, i] = values
        return cls(**parts)
