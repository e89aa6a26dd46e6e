"""What differs between the groups: the network, its variables, its pairs and its edges."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd

from mglasso.dataset import Dataset
from mglasso.errors import InputError
from mglasso.files import Archived
from mglasso.inference import search
from mglasso.inference.cohort import LEVEL, Cohort, adjust, simes
from mglasso.inference.pairs import MOST_CURVATURE, Estimates, direct_links
from mglasso.inference.search import Tested
from mglasso.inference.sets import SetTest, assess_set
from mglasso.network import Network

_TABLES = "edges", "nodes", "pairs", "contrasts"
# Of the network test's level: all correlations, all strong links, the best pair, the best link.
_NETWORK_SHARES = 0.5, 0.3, 0.1, 0.1
_FEW_SUBJECTS = 15

INTERVAL_METHODS = (
    "The direct link between two variables was estimated in each group as their correlation after "
    "regressing both on the neighbours of either in the network. Its 95% confidence interval "
    "applies Student's t to Fisher's z. The variance is the jackknife's (for unpaired groups, less "
    "half of its normal-theory standard error), and at least the normal-theory variance times the "
    "group's design effect. To allow for the selection of edges, the end nearer zero was "
    "extended by up to 1.4 standard errors, the most for edges at the Bonferroni threshold. "
    "For a link beyond 1 − 1/m in size, where a variable had m untied samples, that end was "
    "measured from 1 − 1/m."
)


@dataclass(frozen=True)
class Differences(Archived):
    """The tests at all four levels. docs/inference.md explains the tables' columns."""

    edges: pd.DataFrame  # more columns for the rows of `Network.edges()`
    nodes: pd.DataFrame
    pairs: pd.DataFrame
    contrasts: pd.DataFrame  # has rows only with three groups or more
    summary: dict[str, Any]  # the test of the whole network, and counts of findings
    notes: list[str] = field(default_factory=list)  # cautions for the reader, in sentences
    methods: list[str] = field(default_factory=list)  # sentences for a paper

    @property
    def p_value(self) -> float:
        """Of the hypothesis that all groups have the same correlations."""
        return self.summary["p_value"]

    @property
    def effect(self) -> float:
        """The root mean square difference between two groups' correlations, less noise."""
        return self.summary.get("effect", np.nan)

    def _packed(self) -> dict[str, Any]:
        """Each column is an array. Text is stored as positions in a list of its distinct values."""
        parts: dict[str, Any] = {
            name: getattr(self, name) for name in ("summary", "notes", "methods")
        }
        for name in _TABLES:
            parts[name] = []
            for k, (title, column) in enumerate(getattr(self, name).items()):
                is_text = not pd.api.types.is_numeric_dtype(column)
                cells, texts = pd.factorize(column) if is_text else (column, ())
                parts[name].append((title, list(texts) if is_text else None))
                parts[f"{name}{k}"] = np.asarray(cells)
        return parts

    @classmethod
    def _unpacked(cls, parts: dict[str, Any]) -> Self:
        if "network_test" in parts:  # format 1, which tested only the edges and the network
            whole, empty = parts["network_test"], pd.DataFrame()
            edges, notes = pd.DataFrame(parts["table"]), whole.pop("notes")
            return cls(edges, empty, empty, empty, whole, notes, parts["methods"])
        for name in _TABLES:
            columns = {}
            for k, (title, texts) in enumerate(parts[name]):
                cells = parts.pop(f"{name}{k}")
                columns[title] = cells if texts is None else pd.Index(texts, dtype=str)[cells]
            parts[name] = pd.DataFrame(columns)
        return cls(**parts)


def find_differences(dataset: Dataset, network: Network, seed: int = 0) -> Differences:
    """Test whether the groups differ, and in which variables, correlations and direct links.

    Parameters
    ----------
    dataset : Dataset
        Two groups or more.
    network : Network
        Fitted to `dataset`.
    seed : int, default=0
        Matters only where there are too many subjects to leave out one at a time.
    """
    if len(dataset.groups) < 2:
        raise InputError("A test of differences needs at least two groups.")
    cohort, edges = Cohort.of(dataset, seed), len(network.pairs[0])
    sums = assess_set(cohort, np.arange(len(network.variables)), variables=True)
    links = search.search_direct_links(cohort, network.pairs)
    shown = np.flatnonzero((np.arange(len(links.i)) < edges) | (links.q_values <= LEVEL))
    pairs = search.search_correlations(cohort, (links.i[shown], links.j[shown]))
    listed = np.flatnonzero((np.arange(len(pairs.i)) < len(shown)) | (pairs.q_values <= LEVEL))
    of_links = search.combine_links(cohort, network.pairs, links)
    overall = _network_p_values(sums, of_links, pairs, links)

    nodes = describe_nodes(network, dataset.modules).assign(
        effect=sums.variable_effects,
        p_value=sums.variable_p_values,
        q_value=adjust(sums.variable_p_values),
    )
    by_contrast = _Contrasts(cohort, network)
    whole = by_contrast.rows("network", [""], [""], sums.contrast_effects, overall, adjust(overall))
    contrasts = whole[:0]
    if len(whole) > 1:
        levels = [
            by_contrast.of_variables(sums, nodes["q_value"].to_numpy()),
            by_contrast.of_pairs("pair", pairs, listed),
            by_contrast.of_pairs("edge", links, shown),
        ]
        contrasts = pd.concat([whole, *levels], ignore_index=True)
    return Differences(
        edges=_intervals(links.estimates[:edges], network).assign(
            p_value=links.estimates.p_values[:edges], q_value=links.q_values[:edges]
        ),
        nodes=nodes,
        pairs=_pair_table(network, pairs, listed, links),
        contrasts=contrasts,
        summary={"p_value": float(simes(overall)), "effect": sums.effect}
        | _summary(network, whole, nodes, pairs, links),
        notes=_notes(dataset, cohort, pairs, links.estimates[:edges]),
        methods=_methods(dataset, network, pairs, links),
    )


def confidence_intervals(dataset: Dataset, network: Network) -> pd.DataFrame:
    """Return each edge's direct link in each group, with its 95% interval.

    Parameters
    ----------
    dataset : Dataset
    network : Network
        Fitted to `dataset`.
    """
    i, j = network.pairs
    graph = search.adjacency(network.pairs, len(network.variables))
    return _intervals(direct_links(Cohort.of(dataset), i, j, graph), network)


def describe_nodes(network: Network, modules: Mapping[str, str]) -> pd.DataFrame:
    """Return each variable's module, its number of edges, and their summed strength in each group.

    Parameters
    ----------
    network : Network
    modules : mapping from a variable to its module's name
        It may leave variables out.
    """
    p, ends = len(network.variables), np.concatenate(network.pairs)
    strengths = {
        f"strength_{group}": np.bincount(ends, np.tile(np.abs(row), 2), p).astype(float)
        for group, row in zip(network.groups, network.edge_strengths, strict=True)
    }
    return pd.DataFrame(
        {
            "variable": network.variables,
            "module": [modules.get(name, "") for name in network.variables],
            "degree": np.bincount(ends, minlength=p),
            **strengths,
        }
    )


def _intervals(links: Estimates, network: Network) -> pd.DataFrame:
    columns: dict[str, np.ndarray] = {}
    ends = links.interval(chosen_from=math.comb(len(network.variables), 2))
    for group, estimate, low, high in zip(network.groups, links.estimate, *ends, strict=True):
        columns |= {
            f"direct_link_{group}": estimate,
            f"ci_low_{group}": low,
            f"ci_high_{group}": high,
        }
    return pd.DataFrame(columns)


def _network_p_values(sums: SetTest, of_links: np.ndarray, *searches: Tested) -> np.ndarray:
    """For each contrast. The sums see many small differences, and the best pair one large one."""
    best = [
        [adjust(row, tested.total).min(initial=1) for row in tested.weighted_contrast_p_values]
        for tested in searches
    ]
    p_values = np.array([sums.contrast_p_values, of_links, *best])
    return np.min(p_values.T / _NETWORK_SHARES, axis=1, initial=1)


def _summary(
    network: Network, whole: pd.DataFrame, nodes: pd.DataFrame, pairs: Tested, links: Tested
) -> dict[str, Any]:
    edges = len(network.pairs[0])
    contrasts = whole.assign(effect=whole["difference"].fillna(0))
    q_values = {
        "variables": nodes["q_value"],
        "pairs": pairs.q_values,
        "edges": links.q_values[:edges],
        "other_direct_links": links.q_values[edges:],
    }
    return {
        "groups": network.groups,
        "sample_sizes": network.sample_sizes,
        "contrasts": contrasts[["group_a", "group_b", "effect", "p_value", "q_value"]].to_dict(
            "records"
        ),
        "differing": {level: int(np.sum(q <= LEVEL)) for level, q in q_values.items()},
        "tested": {"variables": len(nodes), "pairs": pairs.total, "edges": edges},
    }


def _names(network: Network, columns: np.ndarray) -> pd.Index:
    return pd.Index(network.variables, dtype=str)[columns]


def _pair_table(network: Network, pairs: Tested, listed: np.ndarray, links: Tested) -> pd.DataFrame:
    i, j, p = pairs.i[listed], pairs.j[listed], len(network.variables)
    link = pd.Index(links.i * p + links.j).get_indexer(pd.Index(i * p + j))

    def direct(values: np.ndarray, if_passed_over: float) -> np.ndarray:
        return np.append(values, if_passed_over)[link]

    groups, ordinary = list(enumerate(network.groups)), pairs.estimates[listed]
    columns = {
        "source": _names(network, i),
        "target": _names(network, j),
        **{f"correlation_{group}": ordinary.estimate[l] for l, group in groups},
        "p_value": ordinary.p_values,
        "q_value": pairs.q_values[listed],
        "is_edge": listed < len(network.pairs[0]),
        **{f"direct_link_{g}": direct(links.estimates.estimate[l], np.nan) for l, g in groups},
        "direct_p_value": direct(links.estimates.p_values, 1),
        "direct_q_value": direct(links.q_values, 1),
    }
    return pd.DataFrame(columns).sort_values("p_value", kind="stable", ignore_index=True)


class _Contrasts:
    """Lays out results of shape (contrasts, items) with a row for each item and contrast."""

    def __init__(self, cohort: Cohort, network: Network) -> None:
        self._a, self._b = np.transpose(cohort.contrasts)
        self._network = network

    def of_variables(self, sums: SetTest, overall: np.ndarray) -> pd.DataFrame:
        names, p_values = self._network.variables, sums.variable_contrast_p_values
        effects = sums.variable_contrast_effects
        return self.rows(
            "variable",
            names,
            [""] * len(names),
            effects,
            p_values,
            np.maximum(adjust(p_values), overall),
        )

    def of_pairs(self, level: str, tested: Tested, chosen: np.ndarray) -> pd.DataFrame:
        q_values = adjust(tested.weighted_contrast_p_values, tested.total * len(self._a))
        estimates = tested.estimates[chosen]
        return self.rows(
            level,
            _names(self._network, tested.i[chosen]),
            _names(self._network, tested.j[chosen]),
            estimates.estimate[self._a] - estimates.estimate[self._b],
            estimates.contrast_p_values,
            np.fmax(np.maximum(q_values, tested.q_values)[:, chosen], estimates.contrast_p_values),
        )

    def rows(self, level: str, source: Any, target: Any, *figures: np.ndarray) -> pd.DataFrame:
        difference, p_value, q_value = (np.ravel(figure, order="F") for figure in figures)
        groups = pd.Index(self._network.groups, dtype=str)
        return pd.DataFrame(
            {
                "level": level,
                "source": pd.Index(source, dtype=str).repeat(len(self._a)),
                "target": pd.Index(target, dtype=str).repeat(len(self._a)),
                "group_a": groups[np.tile(self._a, len(source))],
                "group_b": groups[np.tile(self._b, len(source))],
                "difference": difference,
                "p_value": np.nan_to_num(p_value, nan=1),
                "q_value": q_value,
            }
        )


def _notes(dataset: Dataset, cohort: Cohort, pairs: Tested, edges: Estimates) -> list[str]:
    def by_group(counts: list[int], shown: list[bool]) -> str:
        rows = zip(dataset.groups, counts, shown, strict=True)
        return ", ".join(f"{count:,} in '{name}'" for name, count, show in rows if show)

    notes, subjects = [], [len(group.distinct) for group in cohort.groups]
    if few := by_group(subjects, [count < _FEW_SUBJECTS for count in subjects]):
        notes.append(
            f"With so few independent samples ({few}), a large q-value is no evidence that the "
            "groups are alike."
        )
    missing = np.isnan(edges.estimate).sum(axis=1).tolist()
    if unknown := by_group(missing, list(map(bool, missing))):
        notes.append(
            f"Some edges ({unknown}) have no direct link to estimate or test: a variable is "
            "constant or fixed by its neighbours, or there are too few samples for so many "
            "neighbours."
        )
    if search.PAIRS_PER_VARIABLE * len(dataset.variables) <= len(pairs.i) < pairs.total:
        notes.append(
            f"Only the {len(pairs.i):,} most promising of the {pairs.total:,} pairs were tested in "
            "full, so more correlations may differ than are listed."
        )
    return notes


def _methods(dataset: Dataset, network: Network, pairs: Tested, links: Tested) -> list[str]:
    edges = len(network.pairs[0])
    likely = search.likely_links(edges, len(network.variables))
    sentences = [
        INTERVAL_METHODS,
        "Ordinary correlations were computed from normal scores of the ranks within each group, "
        "with the whole jackknife variance and the same lower limit.",
        "For each pair of variables, the correlation and the direct link were each compared "
        "between groups by Welch's t-test with those variances, on the difference in "
        f"Fisher's z, capped at {MOST_CURVATURE} times its linear approximation, and with each "
        "correlation limited to 1 − 1/m in size where a variable had m untied samples. "
        "A variance was given at most m degrees of freedom.",
        f"The false discovery rate of correlations was controlled over all {pairs.total:,} pairs "
        "by the Benjamini–Hochberg procedure.",
        "That of direct links was controlled over the same pairs by the weighted "
        "Benjamini–Hochberg procedure, with q-values kept at or above the p-values: "
        f"{search.EVEN_SHARE:.0%} of the weight was spread evenly, and the rest in proportion to "
        f"min(1, {likely}/k)³, where k is a pair's rank by the absolute z score of the groups' "
        "precision-weighted mean link.",
    ]
    if min(len(pairs.i), len(links.i)) < pairs.total:
        sentences.append(
            f"A preliminary ranking chose {len(pairs.i):,} correlations and {len(links.i):,} "
            "direct links for these tests, and the others were counted with p = 1, and in the "
            "ranks as they would fall by chance."
        )
    sentences += [
        "Each variable was tested by the sum of squared differences in its correlations with all "
        "others, against a three-cumulant approximation to the Gaussian multiplier bootstrap of "
        "jackknife values, with Benjamini–Hochberg adjustment over the variables.",
        "The whole network's p-value combines four by a weighted Bonferroni rule (weights "
        f"{', '.join(map(str, _NETWORK_SHARES))}): that of the same sum over all pairs, with "
        "random signs as multipliers; Brown's combination of the tests of the "
        f"{min(edges, search.MOST_COMBINED):,} strongest direct links; "
        "and the least adjusted p-values of the correlations and of the direct links.",
        "Its effect size is the root mean square difference between the groups' correlations, "
        "after subtracting their sampling variance.",
    ]
    if len(dataset.groups) > 2:
        sentences.append(
            "Every two groups were compared, and their p-values were combined by Simes' method. "
            "The contrasts of each level were adjusted together, and none was given a smaller "
            "q-value than the test across all groups. Effect sizes weight the contrast of groups "
            "of sizes m and n by (1/m + 1/n)⁻²."
        )
    if dataset.subjects is not None:
        sentences.append(
            "The jackknife treated each subject's samples as one cluster, across groups too."
        )
    if dataset.spent.any():
        sentences.append("All variances allow for the degrees of freedom spent on covariates.")
    if dataset.unranked:
        sentences.append(
            "Variables with many tied values were compared on their adjusted values, not on "
            "normal scores."
        )
    if dataset.lost_to_gaps.any():
        sentences.append("Filled values were not counted as evidence in the variances.")
    return sentences
