from xml.etree import ElementTree

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from mglasso.presentation.findings import Findings
from mglasso.presentation.graphml import write_graphml
from mglasso.presentation.layout import arrange
from tests.presentation.examples import (
    AWKWARD_NAMES,
    dataset_of,
    evidence_for,
    network_of,
    random_network,
)


def test_nodes_and_edges_carry_their_values(tmp_path):
    network = network_of({(0, 2): [0.4, -0.2], (1, 2): [-0.1, -0.1]}, list("abcd"))
    dataset, layout = dataset_of(network, modules={"a": "Wnt"}, generated=True), arrange(network)
    nodes = pd.DataFrame({"variable": list("abcd"), "strength_A": 0.5, "q_value": [0.02, 1, 1, 1]})
    findings = Findings(evidence_for(network, [0.01, np.nan]), nodes)
    write_graphml(tmp_path / "g.graphml", dataset, network, layout, findings)

    graph = nx.read_graphml(tmp_path / "g.graphml")
    assert not graph.is_directed()
    assert all(node["generated"] and node["converged"] for node in graph.nodes.values())
    assert dict(graph.nodes(data="degree")) == {"a": 1, "b": 1, "c": 2, "d": 0}
    assert dict(graph.nodes(data="module")) == {"a": "Wnt", "b": None, "c": None, "d": None}
    assert (graph.nodes["a"]["q_value"], graph.nodes["a"]["strength_A"]) == (0.02, 0.5)
    place = layout.nodes[layout.labels.index("b")]
    assert [graph.nodes["b"][axis] for axis in "xy"] == pytest.approx(place, abs=0.05)
    edge = graph.edges["a", "c"]
    assert (edge["sign"], edge["q_value"], edge["partial_correlation_B"]) == ("mixed", 0.01, -0.2)
    assert edge["strength"] == pytest.approx(0.3)
    assert "q_value" not in graph.edges["b", "c"]


def test_no_two_columns_differ_only_in_case(tmp_path):
    network = network_of({(0, 1): [0.1, 0.2, 0.3, 0.4]}, ["a", "b"], ["AA", "Aa", "aa", "Aa_2"])
    write_graphml(tmp_path / "g.graphml", dataset_of(network), network, arrange(network))
    edge = nx.read_graphml(tmp_path / "g.graphml").edges["a", "b"]
    assert len({name.lower() for name in edge}) == len(edge)
    values = [edge[f"partial_correlation_{name}"] for name in ("AA", "Aa_2", "aa_3", "Aa_2_2")]
    assert values == [0.1, 0.2, 0.3, 0.4]


@pytest.mark.parametrize("edges", [0, 20])
def test_any_names_give_valid_xml(tmp_path, edges):
    network = random_network(11, edges, AWKWARD_NAMES[5:9], AWKWARD_NAMES)
    write_graphml(tmp_path / "g.graphml", dataset_of(network), network, arrange(network))
    root = ElementTree.parse(tmp_path / "g.graphml")
    names = [node.get("id") for node in root.iterfind(".//{*}node")]
    assert names == [name.replace("\x01", r"\x01") for name in AWKWARD_NAMES]
    assert len(root.findall(".//{*}edge")) == edges
