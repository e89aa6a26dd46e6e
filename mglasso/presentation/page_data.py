"""The numbers that the report's scripts read: summaries by columns, never a sample's values.

A *link* is any pair of variables on the page. The network's edges come first, in their order,
and then the other pairs that differ. A column that was not computed is None.
"""

from collections.abc import Callable
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from mglasso.dataset import Dataset
from mglasso.network import Network
from mglasso.presentation import encoding
from mglasso.presentation.findings import SIGNIFICANT, Findings, by_group, column
from mglasso.presentation.layout import NODE_RADIUS, Layout
from mglasso.presentation.style import FONT_SIZE

MAX_OTHER_PAIRS = 5000  # of each kind; more would only make the page slow to open

Align = Callable[[pd.DataFrame | None], pd.DataFrame | None]


def page_data(
    dataset: Dataset, network: Network, layout: Layout, findings: Findings
) -> dict[str, Any]:
    modules = encoding.modules_of(dataset, findings)
    return {
        "groups": network.groups,
        "contrasts": list(combinations(range(len(network.groups)), 2)),
        "variables": network.variables,
        "aliases": [dataset.aliases.get(variable, []) for variable in network.variables],
        "modules": modules,
        "colours": encoding.node_colours(modules)[0],
        "absent": _absent(dataset),
        "significant": SIGNIFICANT,
        "cohort": findings.validated_in,
        "nodes": _nodes(network, findings),
        "links": _links(network, findings),
        "picture": _picture(network, layout),
    }


def _absent(dataset: Dataset) -> list[tuple[str, list[str]]]:
    """Each reason for leaving variables out, with their names."""
    names: dict[str, list[str]] = {}
    for change in dataset.changes:
        if (change.kind, change.action) == ("variable", "dropped"):
            names.setdefault(change.reason, []).append(change.name)
    return [*names.items(), *dataset.unselected.items()]


def _nodes(network: Network, findings: Findings) -> dict[str, Any]:
    def align(table: pd.DataFrame | None) -> pd.DataFrame | None:
        if table is None or table.empty:
            return None
        name = "variable" if "variable" in table else "source"
        return table.set_index(name).reindex(network.variables)

    ends, p = np.concatenate(network.pairs), len(network.variables)
    sizes = np.tile(np.abs(network.edge_strengths), 2)
    second = align(findings.validation and findings.validation.nodes)
    return {
        "degree": np.bincount(ends, minlength=p).tolist(),
        "strength": _rounded(np.array([np.bincount(ends, size, minlength=p) for size in sizes])),
        "effect": _rounded(column(findings.nodes, "effect")),
        "test": _test(findings.nodes, _contrasts(network, findings, "variable", align)),
        "second": _confirmation(second, column(second, "validation_effect")),
    }


def _links(network: Network, findings: Findings) -> dict[str, Any]:
    groups, p, names = network.groups, len(network.variables), pd.Index(network.variables)

    def keys_of(table: pd.DataFrame) -> np.ndarray:
        i, j = np.sort([names.get_indexer(table[end]) for end in ("source", "target")], axis=0)
        return i * p + j

    keys = np.ravel_multi_index(network.pairs, (p, p))
    edge_count = len(keys)
    if findings.pairs is not None:
        keys = pd.unique(np.concatenate([keys, *map(keys_of, _differing(findings.pairs))]))

    def align(table: pd.DataFrame | None) -> pd.DataFrame | None:
        if table is None or table.empty:
            return None
        return table.set_axis(keys_of(table)).reindex(keys)

    edges, pairs = findings.edges, align(findings.pairs)
    direct = edges
    if edges is not None and pairs is not None:
        others = pairs.iloc[edge_count:].drop(columns=["p_value", "q_value"])
        others = others.rename(columns={"direct_p_value": "p_value", "direct_q_value": "q_value"})
        direct = pd.concat([edges, others], ignore_index=True)
    signs, strengths = encoding.summarise_edges(network, findings)
    second_edges = align(findings.validation and findings.validation.edges)
    second_pairs = align(findings.validation and findings.validation.pairs)
    return {
        "source": (keys // p).tolist(),
        "target": (keys % p).tolist(),
        "edgeCount": edge_count,
        "sign": signs.tolist(),
        "strength": _rounded(strengths),
        "partial": _rounded(network.edge_strengths),
        "frequency": _rounded(findings.frequencies),
        "known": _rounded(column(edges, "known")),
        "second": _confirmation(
            second_edges, by_group(second_edges, "validation_direct_link", groups)
        ),
        "direct": {
            "estimate": _rounded(by_group(direct, "direct_link", groups)),
            "low": _rounded(by_group(edges, "ci_low", groups)),
            "high": _rounded(by_group(edges, "ci_high", groups)),
            "test": _test(direct, _contrasts(network, findings, "edge", align)),
        },
        "correlation": {
            "estimate": _rounded(by_group(pairs, "correlation", groups)),
            "test": _test(pairs, _contrasts(network, findings, "pair", align)),
            "second": _confirmation(
                second_pairs, by_group(second_pairs, "validation_correlation", groups)
            ),
        },
    }


def _differing(pairs: pd.DataFrame) -> list[pd.DataFrame]:
    """The pairs whose correlation differs most clearly, and those whose direct link does."""
    return [
        pairs[pairs[f"{kind}q_value"] <= SIGNIFICANT].nsmallest(MAX_OTHER_PAIRS, f"{kind}p_value")
        for kind in ("", "direct_")
    ]


def _contrasts(network: Network, findings: Findings, level: str, align: Align) -> list[Any] | None:
    """The q-values at one level, for each two groups."""
    if findings.contrasts is None:
        return None
    rows = findings.contrasts[findings.contrasts["level"] == level]
    parts = {key: part for key, part in rows.groupby(["group_a", "group_b"])}  # noqa: C416
    return [
        _probabilities(column(align(parts.get(contrast)), "q_value")) or []
        for contrast in combinations(network.groups, 2)
    ]


def _test(table: pd.DataFrame | None, contrasts: list[Any] | None) -> dict[str, Any] | None:
    p, q = (_probabilities(column(table, name)) for name in ("p_value", "q_value"))
    return None if q is None else {"p": p, "q": q, "contrasts": contrasts}


def _confirmation(table: pd.DataFrame | None, estimate: np.ndarray | None) -> dict[str, Any] | None:
    if table is None:
        return None
    return {
        "estimate": _rounded(estimate),
        "p": _probabilities(column(table, "validation_p_value")),
        "confirmed": _rounded(column(table, "confirmed")),
    }


def _rounded(values: np.ndarray | None) -> list[Any] | None:
    """Few digits keep the page small, and JSON has no NaN."""
    if values is None:
        return None
    return np.where(np.isnan(values), np.array(None), values.round(4)).tolist()


def _probabilities(values: np.ndarray | None) -> list[float | None] | None:
    """Three significant digits, which never carry a value across the level of significance."""
    if values is None:
        return None
    values = np.where(values > SIGNIFICANT, np.maximum(values, SIGNIFICANT + 1e-4), values)
    return [float(f"{value:.3g}") if value == value else None for value in values.tolist()]


def _picture(network: Network, layout: Layout) -> dict[str, Any]:
    return {
        "drawn": layout.drawn.tolist(),
        "nodes": layout.nodes.round(1).tolist(),
        "labelSides": np.sign(layout.label_centres - layout.nodes)[:, 1].tolist(),
        "labels": layout.labels,
        "width": layout.width,
        "height": layout.height,
        "shelf": layout.shelf,
        "fontSize": FONT_SIZE,
        "radius": NODE_RADIUS,
        "signs": {sign: meaning._asdict() for sign, meaning in encoding.SIGNS.items()},
        "known": encoding.KNOWN._asdict(),
        "widths": [encoding.THINNEST, encoding.THICKEST],
        "fullStrength": encoding.full_strength(network),
    }
