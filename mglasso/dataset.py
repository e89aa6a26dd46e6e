"""The one labelled table that every source produces."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

import numpy as np

from mglasso.files import Archived

MIN_GROUP_SIZE = 8  # only a fit from Python at a fixed penalty takes fewer


@dataclass(frozen=True)
class Change:
    """One sample or variable that did not reach the analysis as it was, and why.

    Parameters
    ----------
    kind, name, reason
        What was changed, and why.
    action
        It was left out, had gaps filled in, or was made constant in a group with too few reads.
    """

    kind: Literal["sample", "variable"]
    name: str
    reason: str
    action: Literal["dropped", "filled", "silenced"] = "dropped"


@dataclass(frozen=True)
class Components:
    """The samples' first two principal components, with those dropped for their values.

    Parameters
    ----------
    samples, group_index, dropped, scores
        Each sample's name, its group, whether it was left out, and its two scores.
    explained
        The share of the variance that each component holds.
    """

    samples: list[str]
    group_index: list[int]
    dropped: list[bool]
    scores: list[list[float]]
    explained: list[float]


@dataclass(frozen=True)
class Dataset(Archived):
    """Finite values for samples (rows) and variables (columns), with a group per sample.

    Parameters
    ----------
    values : ndarray of shape (n, p)
        A gene with too few reads in a group is exactly constant there.
    samples, variables, groups : list of str
        Their names.
    group_index : ndarray of shape (n,)
        Each sample's position in `groups`.
    """

    values: np.ndarray
    samples: list[str]
    variables: list[str]
    groups: list[str]
    group_index: np.ndarray
    subjects: list[str] | None = None  # for paired samples and replicates
    modules: dict[str, str] = field(default_factory=dict)  # colours the variables in figures
    generated: bool = False
    checksums: dict[str, str] = field(default_factory=dict)  # input file name to SHA-256
    notes: list[str] = field(default_factory=list)  # what was done to the values, in sentences
    changes: list[Change] = field(default_factory=list)
    leverage: np.ndarray | float = 0.0  # the part of each sample that fitting covariates used up
    source: str = ""  # such as "GEO series GSE55457 (platform GPL96)"; never an address
    accession: str = ""
    methods: str = ""  # the data's part of a Methods paragraph
    filled: int = 0  # how many gaps were filled in
    gaps: np.ndarray | None = None  # (n, p): the cells that regression filled, if any
    # Adjusting ties orders them by the covariates, alike in each variable, so ranks would mislead.
    unranked: list[str] = field(default_factory=list)
    unselected: dict[str, list[str]] = field(
        default_factory=dict
    )  # the rest of the data, by reason
    aliases: dict[str, list[str]] = field(default_factory=dict)  # the variables' other names
    gene_sets: dict[str, list[str]] = field(default_factory=dict)  # to scan, with their variables
    components: Components | None = None

    @property
    def sample_sizes(self) -> np.ndarray:
        return np.bincount(self.group_index, minlength=len(self.groups))

    @property
    def subject_index(self) -> np.ndarray:
        """Each sample's subject, numbered from 0. Without subjects, every sample is its own."""
        if self.subjects is None:
            return np.arange(len(self.group_index))
        return np.unique(self.subjects, return_inverse=True)[1]

    @property
    def leverages(self) -> np.ndarray:
        return np.broadcast_to(self.leverage, self.group_index.shape)

    @property
    def spent(self) -> np.ndarray:
        """The degrees of freedom that each group lost to covariates."""
        return np.bincount(self.group_index, self.leverages, len(self.groups))

    @property
    def lost_to_gaps(self) -> np.ndarray:
        """Each group's samples that lack either value of a typical pair of variables.

        Filled values repeat the correlations of the others, so tests must not count them.
        """
        share = 0 * self.group_index if self.gaps is None else self.gaps.mean(axis=1)
        return np.bincount(self.group_index, 1 - (1 - share) ** 2, len(self.groups))

    def blocks(self) -> list[np.ndarray]:
        """Each group's rows, in the order of `groups`."""
        return [self.values[self.group_index == l] for l in range(len(self.groups))]

    def subset(self, variables: Sequence[str]) -> Self:
        """The same samples with only some of the variables.

        Parameters
        ----------
        variables : sequence of str
            Their names, in the order wanted.
        """
        column = {name: position for position, name in enumerate(self.variables)}
        chosen, columns = set(variables), [column[name] for name in variables]
        return replace(
            self,
            values=self.values.take(columns, axis=1),
            gaps=None if self.gaps is None else self.gaps.take(columns, axis=1),
            variables=list(variables),
            modules={name: self.modules[name] for name in variables if name in self.modules},
            aliases={name: self.aliases[name] for name in variables if name in self.aliases},
            gene_sets={},
            unselected=self.unselected
            | {"it is not in this gene set": [v for v in self.variables if v not in chosen]},
            unranked=[name for name in self.unranked if name in chosen],
            changes=[c for c in self.changes if c.kind == "sample" or c.name in chosen],
        )

    @classmethod
    def _unpacked(cls, parts: dict[str, Any]) -> Self:
        parts["changes"] = [Change(**change) for change in parts["changes"]]
        if parts.get("components"):
            parts["components"] = Components(**parts["components"])
        return cls(**parts)
