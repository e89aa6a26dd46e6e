"""Checking one cohort's edges, differing pairs and differing genes in a second cohort."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from math import comb
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import ndtr

from mglasso.dataset import Dataset
from mglasso.errors import InputError, listing
from mglasso.estimation.moments import standardise
from mglasso.files import Archived
from mglasso.inference.cohort import LEVEL, Cohort
from mglasso.inference.pairs import Estimates, correlations, direct_links
from mglasso.inference.scan import q_values
from mglasso.inference.sets import assess_set
from mglasso.network import Network
from mglasso.sources.genes import match_genes

_CHANCE_PAIRS = 5000  # random pairs show what chance gives, if there are more than these
_ROWS_AT_ONCE = 500
_TABLES = ("edges", "pairs", "nodes", "summary")
_VERDICTS = ("same_sign", "confirmed")


@dataclass(frozen=True)
class Validation(Archived):
    """A cohort's findings, each with its estimate and test in a second cohort.

    Parameters
    ----------
    edges, pairs, nodes : DataFrame
        Every edge, differing pair and differing variable. Columns that start with `validation_`
        are the second cohort's. `confirmed` is missing for what it could not test.
    summary : DataFrame
        For each kind of finding, the share confirmed beside the share that chance gives.
    p_value : float
        Of the test that the groups' correlations are equal in the second cohort.
    sample_sizes : dict
        The size of each group there.
    unmatched : list of str
        The variables that it lacks.
    notes, methods : list of str
        Cautions for the reader, and how the check was made, in sentences.
    """

    edges: pd.DataFrame
    pairs: pd.DataFrame
    nodes: pd.DataFrame
    summary: pd.DataFrame
    p_value: float
    sample_sizes: dict[str, int]
    unmatched: list[str]
    notes: list[str]
    methods: list[str]

    def _packed(self) -> dict[str, Any]:
        return super()._packed() | {name: getattr(self, name).to_dict("list") for name in _TABLES}

    @classmethod
    def _unpacked(cls, parts: dict[str, Any]) -> Self:
        tables = {name: pd.DataFrame(parts[name]) for name in _TABLES}
        for name in _TABLES[:-1]:
            tables[name] = tables[name].astype(dict.fromkeys(_VERDICTS, "boolean"))
        return cls(**parts | tables)


def validate_findings(
    dataset: Dataset,
    network: Network,
    second: Dataset,
    *,
    pairs: pd.DataFrame | None = None,
    nodes: pd.DataFrame | None = None,
    groups: Mapping[str, str] | None = None,
) -> Validation:
    """Estimate and test each finding in a second cohort.

    A finding is confirmed if it has the same direction there, with a two-sided p of 0.05 or less.

    Parameters
    ----------
    dataset : Dataset
        The first cohort.
    network : Network
        Its network.
    second : Dataset
        The other cohort. It may name its genes otherwise, and have more genes and groups.
    pairs, nodes : DataFrame, optional
        The first cohort's tables of differences. Without them, only edges are checked.
    groups : mapping, optional
        The second cohort's name for each group whose names differ by more than letter case.
    """
    match = match_genes(dataset.variables, second.variables, second.aliases, dataset.aliases)
    # Two variables that are one in the second cohort would confirm each other. Its namesake stays.
    claims = {match[name]: name for name in sorted(match, key=lambda name: name == match[name])}
    match = {name: other for other, name in claims.items()}
    shared = [name for name in dataset.variables if name in match]
    if len(shared) < 2:
        raise InputError(
            f"The cohorts share {len(shared)} of their variables. The first's go by "
            f"{listing(dataset.variables, 3)}, and the second's by {listing(second.variables, 3)}. "
            "Choose the same genes in both, and set the key organism if their IDs differ in kind."
        )
    first = dataset.subset(shared)
    second = _with_groups(second.subset([match[name] for name in shared]), first.groups, groups)
    cohorts = _Cohorts(first, second)
    results = {
        "edges": cohorts.check_edges(network),
        "pairs": cohorts.check_pairs(_differing(pairs, ["source", "target"])),
        "variables": cohorts.check_variables(_differing(nodes, ["variable", "effect"])),
    }
    asked = {"edges": network, "pairs": pairs, "variables": nodes}
    summary = [_summary(kind, *results[kind]) for kind in results if asked[kind] is not None]
    unmatched = [name for name in dataset.variables if name not in match]
    return Validation(
        edges=results["edges"][0],
        pairs=results["pairs"][0],
        nodes=results["variables"][0],
        summary=pd.DataFrame(summary),
        p_value=cohorts.whole.p_value,
        sample_sizes=dict(zip(second.groups, second.sample_sizes.tolist(), strict=True)),
        unmatched=unmatched,
        notes=_notes(first, second, unmatched),
        methods=_methods(second),
    )


def _with_groups(second: Dataset, wanted: list[str], names: Mapping[str, str] | None) -> Dataset:
    """The second cohort's samples of the first's groups, under the first's names and order."""
    given = {str(ours): str(theirs) for ours, theirs in (names or {}).items()}
    position = {name.casefold(): l for l, name in enumerate(second.groups)}
    position |= {name: l for l, name in enumerate(second.groups)}
    theirs = [given.get(name, name) for name in wanted]
    chosen = pd.Index([position.get(name, position.get(name.casefold(), -1)) for name in theirs])
    if -1 in chosen or chosen.has_duplicates or not set(given) <= set(wanted):
        raise InputError(
            f"Each of the groups {listing(wanted)} needs a group of its own in the second cohort, "
            f"which has {listing(second.groups)}. Pair them with validate_groups (--groups on the "
            f"command line), as in {{{wanted[0]}: {second.groups[0]}}}."
        )
    group_index = chosen.get_indexer(second.group_index)
    rows = np.flatnonzero(group_index >= 0)
    return replace(
        second,
        values=second.values[rows],
        samples=[second.samples[row] for row in rows],
        groups=wanted,
        group_index=group_index[rows],
        subjects=second.subjects and [second.subjects[row] for row in rows],
        leverage=second.leverages[rows],
        gaps=None if second.gaps is None else second.gaps[rows],
    )


def _differing(table: pd.DataFrame | None, columns: list[str]) -> pd.DataFrame:
    if table is None:
        return pd.DataFrame(columns=columns)
    columns = [*columns, *(name for name in table if name.startswith("correlation_"))]
    return table.loc[table.q_value <= LEVEL, columns].reset_index(drop=True)


class _Cohorts:
    """Two cohorts on the same variables and groups. Each check gives a table and a chance rate."""

    def __init__(self, first: Dataset, second: Dataset) -> None:
        self.first, self.second = Cohort.of(first), Cohort.of(second)
        self.groups, self.variables = first.groups, pd.Index(first.variables)
        p = len(self.variables)
        self.whole = assess_set(self.second, np.arange(p), variables=True)
        if comb(p, 2) <= _CHANCE_PAIRS:
            self.any_pairs = np.triu_indices(p, 1)
        else:
            i, step = np.random.default_rng(0).integers([0, 1], p, (_CHANCE_PAIRS, 2)).T
            self.any_pairs = i, (i + step) % p

    def check_edges(self, network: Network) -> tuple[pd.DataFrame, float]:
        found = network.edges()[["source", "target"]]
        found["partial_correlation"] = np.average(network.edge_strengths, 0, network.sample_sizes)
        rows, i, j = self._locate(found)
        shape = (len(self.variables),) * 2
        graph = sparse.coo_array((np.ones(2 * len(i), bool), (np.r_[i, j], np.r_[j, i])), shape)

        def check(i: np.ndarray, j: np.ndarray) -> pd.DataFrame:
            # The sign to confirm is that of all groups, or each group's own where they differed.
            ours = direct_links(self.first, i, j, graph)
            signs = np.sign(np.where(ours.p_values <= LEVEL, ours.estimate, ours.common()[0]))
            links = direct_links(self.second, i, j, graph)
            score = _signed_mean(links, signs, self.second.contrasts)
            return pd.DataFrame(
                {
                    "validation_direct_link": links.common()[0],
                    **self._by_group("validation_direct_link", links.estimate),
                    "validation_difference_p_value": links.p_values,
                    **_verdicts(2 * ndtr(-abs(score)), score),
                }
            )

        return _joined(found, check(i, j).set_axis(rows)), _share(check(*self.any_pairs))

    def check_pairs(self, found: pd.DataFrame) -> tuple[pd.DataFrame, float]:
        def check(i: np.ndarray, j: np.ndarray) -> pd.DataFrame:
            ours, theirs = (correlations(cohort, i, j) for cohort in (self.first, self.second))
            agreement = sum(
                np.nan_to_num(
                    (ours.estimate[a] - ours.estimate[b])
                    * (theirs.estimate[a] - theirs.estimate[b])
                )
                for a, b in self.first.contrasts
            )
            columns = self._by_group("validation_correlation", theirs.estimate)
            p_values = _if_tested(theirs.p_values, theirs.contrast_p_values)
            return pd.DataFrame(columns | _verdicts(p_values, agreement))

        rows, i, j = self._locate(found)
        return _joined(found, check(i, j).set_axis(rows)), _share(check(*self.any_pairs))

    def check_variables(self, found: pd.DataFrame) -> tuple[pd.DataFrame, float]:
        test = self.whole
        p_values = _if_tested(test.variable_p_values, test.variable_contrast_p_values)
        columns = {"validation_effect": test.variable_effects}
        every = pd.DataFrame(columns | _verdicts(p_values, self._row_agreement()), self.variables)
        return _joined(found, every.reindex(found.variable).set_axis(found.index)), _share(every)

    def _row_agreement(self) -> np.ndarray:
        """For each variable, the inner product of its changes in correlation in the two cohorts."""
        total = np.zeros(len(self.variables))
        for contrast in self.first.contrasts:
            tables = [c.groups[l].scores for c in (self.first, self.second) for l in contrast]
            varying = np.all([table.any(axis=1) for table in tables], axis=0)
            for start in range(0, len(total), _ROWS_AT_ONCE):
                rows = slice(start, start + _ROWS_AT_ONCE)
                a, b, other_a, other_b = (table[rows] @ table.T for table in tables)
                total[rows] += varying[rows] * (((a - b) * (other_a - other_b)) @ varying)
        return total

    def _locate(self, pairs: pd.DataFrame) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The rows whose two variables are both shared, and those variables' columns."""
        i, j = (self.variables.get_indexer(pairs[end]) for end in ("source", "target"))
        rows = np.flatnonzero((i >= 0) & (j >= 0))
        return rows, i[rows], j[rows]

    def _by_group(self, name: str, estimates: np.ndarray) -> dict[str, Any]:
        return {f"{name}_{group}": row for group, row in zip(self.groups, estimates, strict=True)}


def _signed_mean(
    links: Estimates, signs: np.ndarray, contrasts: list[tuple[int, int]]
) -> np.ndarray:
    """The z score of the groups' precision-weighted mean, each taken with its sign."""
    weights = np.nan_to_num(signs / links.variance)
    variance = np.abs(weights).sum(axis=0)
    for (a, b), covariance in zip(contrasts, np.nan_to_num(links.covariance), strict=True):
        variance += 2 * weights[a] * weights[b] * covariance  # through subjects in both groups
    total = np.nansum(weights * np.arctanh(links.estimate), axis=0)
    return total / np.sqrt(np.where(variance > 0, variance, np.nan))


def _if_tested(p_values: np.ndarray, by_contrast: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(by_contrast).all(axis=0), np.nan, p_values)


def _verdicts(p_values: np.ndarray, agreement: Any) -> dict[str, Any]:
    untested, same = np.isnan(p_values), np.broadcast_to(agreement, p_values.shape) > 0
    return {
        "validation_p_value": p_values,
        "same_sign": pd.arrays.BooleanArray(same, untested),
        "confirmed": pd.arrays.BooleanArray(same & (p_values <= LEVEL), untested),
    }


def _joined(found: pd.DataFrame, checked: pd.DataFrame) -> pd.DataFrame:
    table = found.join(checked)
    table.insert(table.shape[1] - 2, "validation_q_value", q_values(table.validation_p_value))
    return table


def _share(table: pd.DataFrame) -> float:
    return float(table.confirmed.astype(float).mean())


def _summary(kind: str, table: pd.DataFrame, chance: float) -> dict[str, Any]:
    return {
        "finding": kind,
        "found": len(table),
        "tested": int(table.confirmed.count()),
        **{verdict: int(table[verdict].sum()) for verdict in _VERDICTS},
        "share_confirmed": _share(table),
        "share_by_chance": chance,
    }


def _methods(second: Dataset) -> list[str]:
    sizes = zip(second.groups, second.sample_sizes, strict=True)
    origin = f", from {second.source}" if second.source else ""
    return [
        f"The findings were checked in a second cohort{origin} "
        f"({', '.join(f'{group}: {size} samples' for group, size in sizes)}). One counted as "
        "confirmed if it had the same direction there with a two-sided p-value of 0.05 or less. "
        "An edge was tested as the correlation of its ends given their neighbours in the first "
        "cohort's network, averaged over the groups with the signs that the first cohort gave "
        "them. Differing correlations and variables were given the same tests as before. Chance "
        f"is the share of all variables, or of all pairs (at most {_CHANCE_PAIRS:,}, drawn at "
        "random), that pass the same check."
    ]


def _notes(first: Dataset, second: Dataset, unmatched: list[str]) -> list[str]:
    notes = []
    if unmatched:
        notes.append(f"Not in the second cohort, and so not checked: {listing(unmatched)}.")
    names, ours, theirs = np.intersect1d(first.samples, second.samples, return_indices=True)
    alike = standardise(first.values)[ours] * standardise(second.values)[theirs]
    # Unrelated cohorts may both number their samples from 1, so the values must agree too.
    if len(names) and alike.mean() > 0.5:
        notes.append(
            f"The cohorts share {len(names)} samples, so the second one's check is not "
            "independent and confirms too much."
        )
    return notes
