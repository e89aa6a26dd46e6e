"""The step that writes a data set's page and its GraphML file."""

from pathlib import Path

from mglasso.dataset import Dataset
from mglasso.files import load_frame
from mglasso.network import Network
from mglasso.pipeline.paper import read_reference
from mglasso.presentation.findings import Findings
from mglasso.presentation.graphml import write_graphml
from mglasso.presentation.layout import Layout
from mglasso.presentation.report import write_report


def publish(
    *,
    dataset: Path,
    network: Path,
    layout: Path,
    findings: Path,
    page: Path,
    graphml: Path,
    name: str,
    recovery: Path | None = None,
    reference: Path | None = None,
) -> None:
    data, fitted, places = Dataset.load(dataset), Network.load(network), Layout.load(layout)
    edges, tested = load_frame(findings)
    means, subsampled = load_frame(recovery) if recovery else (None, {})
    found = Findings(
        edges=edges,
        recovery=means,
        reference=read_reference(reference) if reference else None,
        network_test=tested.get("network_test"),
        methods=[*subsampled.get("methods", []), *tested.get("methods", [])],
    )
    write_report(page, name, data, fitted, places, found)
    write_graphml(graphml, data, fitted, places, edges)
