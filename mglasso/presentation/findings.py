"""The results, beyond the fit itself, that a report can show."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

SIGNIFICANT = 0.05  # the q-value up to which an edge is said to differ


@dataclass(frozen=True)
class Findings:
    """Each part is optional, and the report leaves out what is absent."""

    edges: "pd.DataFrame | None" = None  # Network.edges() with frequencies, intervals, q-values
    recovery: "pd.DataFrame | None" = None  # a row per subsample size
    reference: "pd.DataFrame | None" = None  # the paper's values for the same rows
    network_test: dict[str, Any] | None = None  # p_value, permutations and notes
    methods: list[str] = field(default_factory=list)  # how these were made, in sentences

    def has(self, column: str) -> bool:
        return self.edges is not None and column in self.edges
