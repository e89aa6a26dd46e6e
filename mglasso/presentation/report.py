"""The HTML pages of a data set and of a scan. Each needs no other file and no network."""

import base64
import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from mglasso.dataset import Dataset
from mglasso.files import write_text
from mglasso.network import Network
from mglasso.presentation import curves, encoding, narrative, wording
from mglasso.presentation.findings import SIGNIFICANT, STEADY, Findings, column
from mglasso.presentation.layout import Layout
from mglasso.presentation.page_data import MAX_OTHER_PAIRS, page_data
from mglasso.presentation.style import PALETTE, render, styled

_TOP = 5  # of each kind of finding, in the summary
_HUBS, _MOST_HUBS = 10, 25


def write_report(
    path: Path,
    name: str,
    dataset: Dataset,
    network: Network,
    layout: Layout,
    findings: Findings | None = None,
) -> None:
    """Write a data set's page.

    Parameters
    ----------
    path : Path
    name : str
        The page's title.
    dataset : Dataset
    network : Network
    layout : Layout
    findings : Findings, optional
    """
    findings = findings or Findings()
    data = page_data(dataset, network, layout, findings)
    links = data["links"]
    _write(
        path,
        "report.html",
        name,
        dataset,
        narrative.methods(dataset, network, findings),
        network=network,
        findings=findings,
        data=data,
        alerts=wording.alerts(dataset, network),
        omitted=wording.omitted(len(layout.drawn), len(network.variables)),
        shelf_caption=layout.shelf_caption if layout.shelf is not None else "",
        trust=narrative.trust(network, findings),
        cautions=narrative.cautions(network, findings),
        few_edges=narrative.why_so_few_edges(network),
        top={
            "variables": _clearest(data["nodes"]["test"]),
            "pairs": _clearest(links["correlation"]["test"]),
            "direct": _clearest(links["direct"]["test"]),
        },
        differing=dict.fromkeys(["variables", "pairs", "other_direct_links"], 0)
        | {"edges": _count(findings.edges, "q_value")}
        | (findings.network_test or {}).get("differing", {}),
        most_pairs=MAX_OTHER_PAIRS,
        hubs=_hubs(network, findings, data["nodes"]),
        module_key=encoding.node_colours(data["modules"])[1],
        curves=_curves(dataset, network, findings),
    )


def write_scan_report(
    path: Path,
    name: str,
    dataset: Dataset,
    gene_sets: pd.DataFrame,
    reports: Mapping[str, Path],
    methods: Sequence[str] = (),
) -> None:
    """Write the page that ranks a scan's gene sets.

    Parameters
    ----------
    path : Path
    name : str
        The page's title.
    dataset : Dataset
        The data that were scanned.
    gene_sets : DataFrame
        The ranked table from `scan_gene_sets`.
    reports : mapping of str to Path
        The page of each set that was analysed in full. Links to them are relative to `path`.
    methods : sequence of str
        How the scan was made, in sentences.
    """
    _write(
        path,
        "scan.html",
        name,
        dataset,
        [narrative.describe_data(dataset), " ".join([*methods, narrative.SOFTWARE])],
        alerts=wording.alerts(dataset),
        sets=gene_sets.fillna({"top_genes": ""}).to_dict("records"),
        tested=gene_sets["q_value"].count(),
        differing=_count(gene_sets, "q_value"),
        outstanding=_count(gene_sets, "competitive_q_value"),
        largest=np.nanmax(gene_sets[["effect", "random_effect"]].to_numpy(float), initial=0) or 1,
        addresses={
            gene_set: quote(Path(os.path.relpath(report, path.parent)).as_posix())
            for gene_set, report in reports.items()
        },
    )


def _write(
    path: Path, template: str, name: str, dataset: Dataset, methods: list[str], **content: Any
) -> None:
    page = _templates().get_template(template)
    content |= {"name": name, "dataset": dataset, "significant": SIGNIFICANT}
    content |= {"changes": _changes(dataset), "samples": _sample_picture(dataset)}
    write_text(path, page.render(content, methods=methods, cited=narrative.references(methods)))


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__, "page"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "counted": wording.counted,
        "decimal": wording.decimal,
        "percent": wording.percent,
        "probability": wording.probability,
        "thousands": "{:,}".format,
    }
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return environment


def _count(table: pd.DataFrame | None, q_column: str) -> int:
    q = column(table, q_column)
    return 0 if q is None else int((q <= SIGNIFICANT).sum())


def _clearest(test: dict[str, Any] | None) -> list[int]:
    """The rows with the smallest p-values, of those that differ."""
    if test is None:
        return []
    differing = [k for k, q in enumerate(test["q"]) if q is not None and q <= SIGNIFICANT]
    return sorted(differing, key=test["p"].__getitem__)[:_TOP]


def _hubs(network: Network, findings: Findings, nodes: dict[str, Any]) -> dict[str, Any]:
    """The variables with most edges. A tie is shown whole or, if too large, only counted.

    Where subsamples were refitted, a hub needs two edges that recur in them.
    """
    ends, degree = np.concatenate(network.pairs), np.array(nodes["degree"])
    steady = degree
    if findings.frequencies is not None:
        steady = np.bincount(
            ends[np.tile(findings.frequencies >= STEADY, 2)], minlength=len(degree)
        )
    ranked = np.lexsort((-np.sum(nodes["strength"], axis=0), -degree))
    ranked = ranked[steady[ranked] > 1]
    least = degree[ranked[:_HUBS]].min(initial=len(degree))
    shown = tied = ranked[degree[ranked] >= least]
    if len(tied) > _MOST_HUBS:
        shown = ranked[degree[ranked] > least]
    return {
        "shown": shown.tolist(),
        "steady": steady,
        "more": len(tied) - len(shown),
        "least": least,
    }


def _changes(dataset: Dataset) -> dict[tuple[str, str, str], list[str]]:
    """The names that share each kind, action and reason."""
    names = defaultdict(list)
    for change in dataset.changes:
        names[change.kind, change.action, change.reason].append(change.name)
    return dict(sorted(names.items(), key=lambda item: -len(item[1])))


def _sample_picture(dataset: Dataset) -> dict[str, Any] | None:
    """The samples' places, in hundredths of each axis. Only the dropped ones are named."""
    if (components := dataset.components) is None:
        return None
    scores = np.array(components.scores)
    span = np.ptp(scores, axis=0)
    places = np.rint(100 * (scores - scores.min(axis=0)) / np.where(span > 0, span, 1)).astype(int)
    colours = [PALETTE[l % len(PALETTE)] for l in range(len(dataset.groups))]
    points = [
        (name if dropped else "", x, y, colours[l])
        for name, dropped, (x, y), l in zip(
            components.samples,
            components.dropped,
            places.tolist(),
            components.group_index,
            strict=True,
        )
    ]
    # Sorted, so that their order does not say which sample is which.
    return {"points": sorted(points), "colours": colours, "explained": components.explained}


@styled()
def _curves(dataset: Dataset, network: Network, findings: Findings) -> dict[str, str]:
    figures = {}
    if network.path:
        figures["tuning"] = curves.tuning_figure(dataset, network)
    if findings.recovery is not None:
        figures["recovery"] = curves.recovery_figure(dataset, findings.recovery, findings.reference)
    return {
        name: f"data:image/svg+xml;base64,{base64.b64encode(render(figure, '.svg')).decode()}"
        for name, figure in figures.items()
    }
