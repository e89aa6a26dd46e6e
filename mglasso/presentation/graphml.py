"""The network as GraphML, for Cytoscape and other graph tools."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, count
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from mglasso.dataset import Dataset
from mglasso.files import atomic
from mglasso.network import Network
from mglasso.presentation.encoding import modules_of, summarise_edges
from mglasso.presentation.findings import Findings
from mglasso.presentation.layout import Layout

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def write_graphml(
    path: Path,
    dataset: Dataset,
    network: Network,
    layout: Layout,
    findings: Findings | None = None,
) -> None:
    """Write every variable with its place, and every column of the node and edge tables.

    Parameters
    ----------
    path : Path
    dataset : Dataset
    network : Network
    layout : Layout
    findings : Findings, optional
    """
    findings = findings or Findings()
    names = [_xml_text(variable) for variable in network.variables]
    places = np.full((len(names), 2), np.nan)
    places[layout.drawn] = layout.nodes.round(1)
    nodes = pd.DataFrame() if findings.nodes is None else findings.nodes.drop(columns="variable")
    nodes = nodes.assign(
        name=names,
        module=[module or None for module in modules_of(dataset, findings)],
        degree=np.bincount(np.concatenate(network.pairs), minlength=len(names)),
        x=places[:, 0],
        y=places[:, 1],
        # On the nodes, as Cytoscape gives the last edge any attribute of the graph that follows it.
        generated=dataset.generated,
        converged=bool(network.converged),
    )
    edges = network.edges() if findings.edges is None else findings.edges
    signs, strengths = summarise_edges(network, findings)
    edges = edges.drop(columns=["source", "target"]).assign(sign=signs, strength=strengths)

    graph = nx.Graph()
    graph.add_nodes_from(zip(names, _attributes(nodes), strict=True))
    for i, j, attributes in zip(*network.pairs, _attributes(edges), strict=True):
        graph.add_edge(names[i], names[j], **attributes)
    with atomic(path) as scratch, scratch.open("wb") as file:
        nx.write_graphml_xml(graph, file)


def _attributes(table: pd.DataFrame) -> Iterator[dict[Any, Any]]:
    """Each row without its missing values, since Cytoscape cannot parse Python's `nan`."""
    for row in table.set_axis(_distinct_in_any_case(table.columns), axis=1).to_dict("records"):
        yield {
            key: _xml_text(value) if isinstance(value, str) else value
            for key, value in row.items()
            if value is not None and value == value
        }


def _distinct_in_any_case(columns: Iterable[str]) -> list[str]:
    """Number the later of two names that differ only in case, which Cytoscape would merge."""
    taken: dict[str, str] = {}
    for name in map(_xml_text, columns):
        forms = chain([name], (f"{name}_{k}" for k in count(2)))
        free = next(form for form in forms if form.casefold() not in taken)
        taken[free.casefold()] = free
    return list(taken.values())


def _xml_text(text: str) -> str:
    """Spell out the characters that XML cannot hold, which keeps different names different."""
    return _NOT_IN_XML.sub(lambda match: ascii(match[0])[1:-1], text)
