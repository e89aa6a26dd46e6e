import tracemalloc
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import EllipseCollection

from mglasso.presentation import layout as layouts
from mglasso.presentation import network_figures
from mglasso.presentation.layout import NODE_RADIUS, Layout, arrange
from mglasso.presentation.report import write_report
from mglasso.presentation.style import distinct_labels, styled
from tests.presentation.examples import AWKWARD_NAMES, dataset_of, network_of, random_network

NAMES = [f"x{k}" for k in range(40)]


@styled()
def assert_legible(network):
    """No text, as matplotlib measures it, meets another, covers a node or leaves the figure."""
    modules = {name: f"module of {name}" for name in network.variables[:12]}
    dataset = dataset_of(network, modules=modules, generated=True)
    with patch.object(network_figures, "save_figure") as save:
        network_figures.write_shared_figure([], dataset, network, arrange(network))
    figure = save.call_args[0][0]
    renderer = FigureCanvasAgg(figure).get_renderer()
    (lettering,) = figure.findobj(network_figures.Lettering)
    style = {"transform": lettering.get_transform(), "parse_math": False}
    texts = [figure.text(*at, text, size=size, **style) for text, at, size, _ in lettering.lines]
    boxes = np.array([text.get_window_extent(renderer).get_points() for text in texts])
    assert len(boxes) > len(network.variables)
    assert (boxes >= 0).all() and (boxes <= figure.bbox.max).all()

    nodes = figure.findobj(EllipseCollection)[0]
    centres = nodes.get_offset_transform().transform(nodes.get_offsets())
    assert len(centres) == len(network.variables)
    reach = NODE_RADIUS * figure.dpi / 72
    boxes = np.concatenate([boxes, np.stack([centres - reach, centres + reach], axis=1)])
    before = boxes[:, None, 0] < boxes[None, :, 1]
    meets = (before & before.transpose(1, 0, 2)).all(axis=2)
    assert not np.triu(meets, k=1).any()


@pytest.mark.parametrize(
    "network",
    [
        pytest.param(random_network(50, 0), id="empty"),
        pytest.param(random_network(1, 0), id="one variable"),
        pytest.param(random_network(2, 1), id="one edge"),
        pytest.param(random_network(30, 435), id="complete"),
        pytest.param(random_network(500, 800), id="large"),
        pytest.param(network_of({(0, k): [0.1, 0.1] for k in range(1, 40)}, NAMES), id="star"),
        pytest.param(random_network(11, 9, variables=AWKWARD_NAMES), id="awkward names"),
    ],
)
def test_labels_never_overlap(network):
    assert_legible(network)


@settings(max_examples=10)
@given(
    st.lists(st.text("Wiljg$ ", min_size=1, max_size=40), min_size=2, max_size=25, unique=True),
    st.integers(0, 60),
)
def test_labels_never_overlap_whatever_the_names(names, edges):
    names = [f"{name}." for name in names]
    assert_legible(random_network(len(names), edges, variables=names))


def test_the_seed_alone_decides_the_layout():
    network = random_network(30, 40)
    assert np.array_equal(arrange(network, 1).nodes, arrange(network, 1).nodes)
    assert not np.allclose(arrange(network, 1).nodes, arrange(network, 2).nodes)


def test_neighbours_are_drawn_close_together():
    layout = arrange(network_of({(k, k + 1): [0.3, 0.3] for k in range(39)}, NAMES))
    nodes = layout.nodes[np.argsort(layout.drawn)]
    distances = np.linalg.norm(nodes[:, None] - nodes, axis=2)
    assert np.diagonal(distances, 1).mean() < distances.mean() / 3


def test_variables_without_an_edge_stand_apart():
    layout = arrange(network_of({(1, 3): [0.3, 0.3]}, list("abcd")))
    assert sorted(layout.drawn[layout.nodes[:, 1] > layout.shelf]) == [0, 2]
    assert arrange(random_network(2, 1)).shelf is None


def test_a_huge_network_keeps_its_best_connected_variables(monkeypatch):
    monkeypatch.setattr(layouts, "MAX_DRAWN", 3)
    edges = dict.fromkeys([(0, 1), (3, 4), (3, 5), (4, 5)], (0.2, 0.2))
    assert sorted(arrange(network_of(edges, list("abcdef"))).labels) == ["d", "e", "f"]


def test_memory_follows_the_edges_and_not_the_square_of_the_variables(monkeypatch, tmp_path):
    monkeypatch.setattr(layouts, "MAX_DRAWN", 30)

    def peak_bytes(p):
        chain = {(k, k + 1): [0.3, 0.2] for k in range(40)}
        network = network_of(chain, [f"x{k}" for k in range(p)], sizes=[8, 8])
        dataset, _ = dataset_of(network), network.pairs
        tracemalloc.start()
        layout = arrange(network)
        network_figures.write_shared_figure([], dataset, network, layout)
        network_figures.write_group_figures(tmp_path, dataset, network, layout, [])
        network_figures.write_subsample_figure([], dataset, network, network, layout)
        write_report(tmp_path / "report.html", "large", dataset, network, layout)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    peak_bytes(50)  # compiles the templates
    assert peak_bytes(3000) < 3000**2  # even a square array of booleans would be larger


def test_a_saved_layout_comes_back(tmp_path):
    layout = arrange(random_network(20, 8))
    layout.save(tmp_path / "layout.npz")
    np.testing.assert_equal(vars(Layout.load(tmp_path / "layout.npz")), vars(layout))


def test_shortened_names_stay_distinct():
    labels = distinct_labels(AWKWARD_NAMES)
    assert len(set(labels)) == len(labels)
    assert max(map(len, labels)) < 35
    assert "two lines" in labels
