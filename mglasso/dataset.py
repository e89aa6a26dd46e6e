"""The one labelled table that every source produces."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np

from mglasso.files import Archived

MIN_GROUP_SIZE = 8  # only a fit from Python at a fixed penalty takes fewer


@dataclass(frozen=True)
class Change:
    """One sample or variable that was dropped, or had values filled in, and why."""

    kind: Literal["sample", "variable"]
    name: str
    reason: str
    action: Literal["dropped", "filled"] = "dropped"


@dataclass(frozen=True)
class Dataset(Archived):
    """Finite values for samples (rows) and variables (columns), with a group per sample."""

    values: np.ndarray
    samples: list[str]
    variables: list[str]
    groups: list[str]
    group_index: np.ndarray  # each sample's position in `groups`
    subjects: list[str] | None = None  # for paired samples
    modules: dict[str, str] = field(default_factory=dict)  # colours the variables in figures
    generated: bool = False
    checksums: dict[str, str] = field(default_factory=dict)  # input file name to SHA-256
    notes: list[str] = field(default_factory=list)  # what was done to the values, in sentences
    changes: list[Change] = field(default_factory=list)
    leverage: np.ndarray | float = 0.0  # the part of each sample that fitting covariates used up

    @property
    def sample_sizes(self) -> np.ndarray:
        return np.bincount(self.group_index, minlength=len(self.groups))

    @property
    def leverages(self) -> np.ndarray:
        return np.broadcast_to(self.leverage, self.group_index.shape)

    @property
    def spent(self) -> np.ndarray:
        """The degrees of freedom that each group lost to covariates."""
        return np.bincount(self.group_index, self.leverages, len(self.groups))

    def blocks(self) -> list[np.ndarray]:
        """Each group's rows, in the order of `groups`."""
        return [self.values[self.group_index == l] for l in range(len(self.groups))]

    @classmethod
    def load(cls, path: Path) -> Self:
        saved: Any = super().load(path)
        return replace(saved, changes=[Change(**change) for change in saved.changes])
