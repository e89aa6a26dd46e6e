"""Values on their way to a Dataset, and the record of what is done to them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, Self

import numpy as np

from mglasso.dataset import Change


@dataclass
class Journal:
    notes: list[str] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)

    def drop(self, kind: Literal["sample", "variable"], names: Iterable[str], reason: str) -> None:
        self.changes += [Change(kind, name, reason) for name in names]


@dataclass(frozen=True)
class Measurements:
    """Variables in rows and samples in columns, with NaN for a missing value."""

    values: np.ndarray
    variables: list[str]
    samples: list[str]
    entrez: dict[str, str] = field(default_factory=dict)  # of the variables that have one
    symbols: dict[str, str] = field(default_factory=dict)  # of all Entrez IDs in the annotation
    leverage: np.ndarray | float = 0.0  # of each sample, once covariates are taken out

    def rows(self, positions: Sequence[int] | np.ndarray) -> Self:
        variables = [self.variables[position] for position in positions]
        return replace(self, values=self.values[positions], variables=variables)

    def columns(self, samples: Iterable[str]) -> Self:
        """Those of the samples that were measured, in the order given."""
        position = {sample: column for column, sample in enumerate(self.samples)}
        kept = [sample for sample in samples if sample in position]
        values = self.values[:, [position[sample] for sample in kept]]
        return replace(self, values=values, samples=kept)
