"""The network as GraphML, for Cytoscape and other graph tools."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import networkx as nx
import numpy as np

from mglasso.dataset import Dataset
from mglasso.files import atomic
from mglasso.network import Network
from mglasso.presentation.encoding import edge_correlations, summarise_edges
from mglasso.presentation.layout import Layout

if TYPE_CHECKING:
    import pandas as pd

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def write_graphml(
    path: Path,
    dataset: Dataset,
    network: Network,
    layout: Layout,
    edges: "pd.DataFrame | None" = None,
) -> None:
    """Write every variable with its module and place, and every column of the edge table."""
    graph = nx.Graph()
    # On the nodes, as Cytoscape gives the last edge any attribute of the graph that follows it.
    marks = {"generated": dataset.generated, "converged": bool(network.converged)}
    names = [_xml_text(variable) for variable in network.variables]
    places = dict(zip(layout.drawn.tolist(), layout.nodes.round(1).tolist(), strict=True))
    for k, (name, variable) in enumerate(zip(names, network.variables, strict=True)):
        x, y = places.get(k, (np.nan, np.nan))
        node = {"name": name, "module": dataset.modules.get(variable), "x": x, "y": y}
        graph.add_node(name, **_attributes(node), **marks)

    table = network.edges() if edges is None else edges
    signs, strengths = summarise_edges(edge_correlations(network))
    table = table.drop(columns=["source", "target"]).assign(sign=signs, strength=strengths)
    for i, j, edge in zip(*network.pairs, table.to_dict("records"), strict=True):
        graph.add_edge(names[i], names[j], **_attributes(edge))
    nx.set_node_attributes(graph, dict(graph.degree), "degree")
    with atomic(path) as scratch, scratch.open("wb") as file:
        nx.write_graphml_xml(graph, file)


def _attributes(record: dict[Any, Any]) -> dict[str, Any]:
    """Leave out missing values, since Cytoscape cannot parse Python's `nan`."""
    return {
        _xml_text(key): _xml_text(value) if isinstance(value, str) else value
        for key, value in record.items()
        if value is not None and value == value
    }


def _xml_text(text: str) -> str:
    """Spell out the characters that XML cannot hold, which keeps different names different."""
    return _NOT_IN_XML.sub(lambda match: ascii(match[0])[1:-1], text)
