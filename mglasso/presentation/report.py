"""One HTML page per data set, which needs no other file and no network."""

import base64
import io
from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from mglasso.dataset import Dataset
from mglasso.files import write_text
from mglasso.network import Network
from mglasso.presentation import curves, encoding, narrative, wording
from mglasso.presentation.findings import SIGNIFICANT, Findings
from mglasso.presentation.layout import NODE_RADIUS, Layout
from mglasso.presentation.style import FONT_SIZE, styled, text_widths

if TYPE_CHECKING:
    import pandas as pd

_HUBS = 10


def write_report(
    path: Path,
    name: str,
    dataset: Dataset,
    network: Network,
    layout: Layout,
    findings: Findings | None = None,
) -> None:
    findings = findings or Findings()
    edges = network.edges() if findings.edges is None else findings.edges
    colours, module_key = encoding.node_colours(dataset)
    environment = Environment(
        loader=PackageLoader(__package__, "page"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["counted"] = wording.counted
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    page = environment.get_template("report.html").render(
        name=name,
        dataset=dataset,
        network=network,
        findings=findings,
        edges=edges,
        significant=SIGNIFICANT,
        alerts=wording.alerts(dataset, network),
        omitted=wording.omitted(len(layout.drawn), len(network.variables)),
        few_edges=narrative.why_so_few_edges(network),
        methods=[
            narrative.describe_fit(dataset, network),
            narrative.describe_inference(network, findings),
        ],
        hubs=_hubs(network),
        changes=_changes(dataset),
        module_key=module_key,
        curves=_curves(dataset, network, findings),
        data={
            "groups": network.groups,
            "variables": network.variables,
            "modules": [dataset.modules.get(variable, "") for variable in network.variables],
            "colours": colours,
            "edges": _edge_data(network, edges),
            "picture": _picture_data(network, layout),
        },
    )
    write_text(path, page)


def _edge_data(network: Network, table: "pd.DataFrame") -> dict[str, Any]:
    """The edge table by columns. A column that was not computed is None."""

    def column(name: str) -> list[float | None] | None:
        return _numbers(table[name].to_numpy(float)) if name in table else None

    partial = encoding.edge_correlations(network)
    signs, strengths = encoding.summarise_edges(partial)
    return {
        "source": network.pairs[0].tolist(),
        "target": network.pairs[1].tolist(),
        "sign": signs.tolist(),
        "strength": _numbers(strengths),
        "partial": [_numbers(values) for values in partial],
        "low": [column(f"ci_low_{group}") for group in network.groups],
        "high": [column(f"ci_high_{group}") for group in network.groups],
        "frequency": column("selection_frequency"),
        "p": column("p_value"),
        "q": column("q_value"),
        "differs": (table["q_value"] <= SIGNIFICANT).tolist() if "q_value" in table else None,
    }


def _numbers(values: np.ndarray) -> list[float | None]:
    """Five significant digits keep the page small, and JSON has no NaN."""
    return [float(f"{value:.5g}") if value == value else None for value in values.tolist()]


def _picture_data(network: Network, layout: Layout) -> dict[str, Any]:
    full = encoding.full_strength(network)
    return {
        "drawn": layout.drawn.tolist(),
        "nodes": layout.nodes.round(1).tolist(),
        "labelCentres": layout.label_centres.round(1).tolist(),
        "labels": layout.labels,
        "labelWidths": text_widths(layout.labels).round(1).tolist(),
        "width": layout.width,
        "height": layout.height,
        "shelf": layout.shelf,
        "shelfCaption": layout.shelf_caption,
        "fontSize": FONT_SIZE,
        "radius": NODE_RADIUS,
        "signs": {sign: meaning._asdict() for sign, meaning in encoding.SIGNS.items()},
        "widths": [encoding.THINNEST, encoding.THICKEST],
        "fullStrength": full,
        # Differences have their own scale, with a floor so that trifles stay thin.
        "fullDifference": np.ptp(encoding.edge_correlations(network), axis=0).max(initial=full / 4),
    }


def _hubs(network: Network) -> list[dict[str, Any]]:
    """The variables with most edges, and their summed strength in each group."""
    ends, p = np.concatenate(network.pairs), len(network.variables)
    sizes = np.tile(np.abs(encoding.edge_correlations(network)), 2)
    degree = np.bincount(ends, minlength=p)
    strength = np.array([np.bincount(ends, weights, minlength=p) for weights in sizes])
    ranked = np.lexsort((-strength.sum(axis=0), -degree))[:_HUBS]
    return [
        {"variable": k, "degree": degree[k], "strengths": strength[:, k]}
        for k in ranked.tolist()
        if degree[k] > 1
    ]


def _changes(dataset: Dataset) -> dict[tuple[str, str, str], list[str]]:
    """The names that share each kind, action and reason."""
    names = defaultdict(list)
    for change in dataset.changes:
        names[change.kind, change.action, change.reason].append(change.name)
    return dict(sorted(names.items(), key=lambda item: -len(item[1])))


@styled()
def _curves(dataset: Dataset, network: Network, findings: Findings) -> dict[str, str]:
    figures = {}
    if network.path:
        figures["tuning"] = curves.tuning_figure(dataset, network)
    if findings.recovery is not None:
        figures["recovery"] = curves.recovery_figure(dataset, findings.recovery, findings.reference)
    return {name: _as_address(figure) for name, figure in figures.items()}


def _as_address(figure: Figure) -> str:
    image = io.BytesIO()
    figure.savefig(image, format="svg", metadata={"Date": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(image.getvalue()).decode()}"
