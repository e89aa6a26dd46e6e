from dataclasses import replace

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from matplotlib.collections import LineCollection
from matplotlib.colors import to_hex

from mglasso.presentation import curves, network_figures
from mglasso.presentation.encoding import PLAIN_NODE, node_colours
from mglasso.presentation.layout import arrange
from tests.presentation.examples import (
    AWKWARD_NAMES,
    dataset_of,
    network_of,
    random_network,
    recovery_of,
)

ORANGE, BLUE, SLATE, GREY = "#d55e00", "#0072b2", "#3e4c59", "#b8c1cc"
EDGES = {(0, 1): [0.4, 0.2], (1, 2): [-0.1, -0.1], (2, 3): [0.3, -0.3], (0, 3): [0.2, 0.0]}
NETWORK = network_of(EDGES, list("abcde"))
DATASET, LAYOUT = dataset_of(NETWORK), arrange(NETWORK)


@pytest.fixture
def figures(monkeypatch):
    """The figures that the writers would have saved."""
    saved = []
    for module in (network_figures, curves):
        monkeypatch.setattr(module, "save_figure", lambda figure, _: saved.append(figure))
    return saved


def words(figure):
    return " ".join(text.get_text() for text in figure.findobj(mpl.text.Text))


def edges_in(figure):
    """Each line between two nodes, as {their names: (colour, width)}."""
    (dots,) = [artist for artist in figure.artists if artist.get_zorder() > 2]
    names = dict(zip(map(tuple, dots.get_offsets().tolist()), LAYOUT.labels, strict=True))
    found = {}
    for lines in figure.findobj(LineCollection):
        for ends, width in zip(lines.get_segments(), lines.get_linewidths(), strict=True):
            if tuple(ends[0]) in names:
                pair = "".join(sorted(names[tuple(end)] for end in ends))
                found[pair] = (to_hex(lines.get_colors()[0]), width)
    return found


def colours_in(figure):
    return {pair: colour for pair, (colour, _) in edges_in(figure).items()}


def test_colour_is_sign_and_width_is_mean_size(figures):
    network_figures.write_shared_figure([], DATASET, NETWORK, LAYOUT)
    assert colours_in(figures[0]) == {"ab": ORANGE, "bc": BLUE, "cd": SLATE, "ad": ORANGE}
    width = {pair: width for pair, (_, width) in edges_in(figures[0]).items()}
    assert width["ab"] == pytest.approx(width["cd"])
    assert width["cd"] > 2 * width["bc"] == pytest.approx(2 * width["ad"])


def test_groups_have_their_own_signs_on_one_scale(figures, tmp_path):
    network_figures.write_group_figures(tmp_path, DATASET, NETWORK, LAYOUT)
    first, second = figures
    assert colours_in(first) == {"ab": ORANGE, "bc": BLUE, "cd": ORANGE, "ad": ORANGE}
    assert colours_in(second) == {"ab": ORANGE, "bc": BLUE, "cd": BLUE}
    assert edges_in(first)["ad"] == edges_in(second)["ab"]
    assert "3 edges" in words(second) and "Network in B" in words(second)


def test_a_subsample_shows_what_it_missed(figures):
    example = network_of({(0, 1): [0.3, 0.3], (3, 4): [-0.2, -0.2]}, list("abcde"))
    network_figures.write_subsample_figure([], DATASET, NETWORK, example, LAYOUT)
    missed = dict.fromkeys(["bc", "cd", "ad"], GREY)
    assert colours_in(figures[0]) == {"ab": ORANGE, "de": BLUE, **missed}
    assert "1 of the 4 edges" in words(figures[0]) and "1 other" in words(figures[0])


@pytest.mark.parametrize("generated", [False, True])
@pytest.mark.parametrize("converged", [False, True])
def test_generated_data_and_unconverged_fits_are_marked(figures, tmp_path, generated, converged):
    dataset, fit = replace(DATASET, generated=generated), replace(NETWORK, converged=converged)
    network_figures.write_shared_figure([], dataset, fit, LAYOUT)
    network_figures.write_group_figures(tmp_path, dataset, fit, LAYOUT)
    network_figures.write_subsample_figure([], dataset, NETWORK, fit, LAYOUT)
    network_figures.write_subsample_figure([], dataset, fit, NETWORK, LAYOUT)
    curves.write_tuning_figure([], dataset, fit)
    curves.write_recovery_figure([], dataset, recovery_of(fit.groups, int(not converged)))
    assert len(figures) == 7
    for figure in figures:
        assert ("Generated data" in words(figure)) == generated
        assert ("did not converge" in words(figure)) != converged


def test_group_names_cannot_steer_a_path_or_become_formulas(tmp_path):
    groups = ["$x^{2$", "../../up", "../../UP", "β"]
    network = random_network(11, 9, groups, AWKWARD_NAMES)
    dataset, folder = dataset_of(network), tmp_path / "a" / "b"
    written = network_figures.write_group_figures(
        folder, dataset, network, arrange(network), ["png"]
    )
    assert [path.name for path in written] == ["1-x_2.png", "2-up.png", "3-UP.png", "4.png"]
    assert sorted(tmp_path.rglob("*.*")) == written
    curves.write_recovery_figure([tmp_path / "curves.png"], dataset, recovery_of(groups))
    assert (tmp_path / "curves.png").stat().st_size


@pytest.mark.parametrize(("suffix", "signature"), [("png", b"\x89PNG"), ("pdf", b"%PDF")])
def test_files_are_the_same_whatever_the_users_style(tmp_path, suffix, signature):
    first, second = tmp_path / f"first.{suffix}", tmp_path / f"second.{suffix}"
    network_figures.write_shared_figure([first], DATASET, NETWORK, LAYOUT)
    with mpl.rc_context({"text.usetex": True, "figure.facecolor": "black"}):
        network_figures.write_shared_figure([second], DATASET, NETWORK, LAYOUT)
    assert first.read_bytes().startswith(signature)
    assert first.read_bytes() == second.read_bytes()


def test_modules_past_the_palette_share_grey():
    network = random_network(14, 0)
    modules = {name: f"m{min(k, 11)}" for k, name in enumerate(network.variables[:13])}
    colours, key = node_colours(dataset_of(network, modules=modules))
    assert key[0].label == "m11" and colours[11] == colours[12] == key[0].colour
    assert len({entry.colour for entry in key}) == len(key) == 10
    assert key[-1].label == "Other" and colours.count(PLAIN_NODE) == 4


def test_the_papers_values_are_matched_by_size_and_labelled(figures):
    reference = pd.DataFrame({"subsample": ["3/4", "1/9"], "correct_signs_pct": [77.0, 1.0]})
    curves.write_recovery_figure([], DATASET, recovery_of("AB"), reference)
    curves.write_recovery_figure([], DATASET, recovery_of("AB"))
    paper, ours = figures[0].axes[0].lines
    np.testing.assert_equal(paper.get_xydata(), [[40, np.nan], [60, 77]])
    np.testing.assert_equal(ours.get_xydata(), [[40, 50], [60, 80]])
    assert "paper" in words(figures[0]) and "paper" not in words(figures[1])


def test_tuning_marks_the_choice_and_the_failures(figures):
    keys = ("edges", "score", "converged", "selected")
    rows = [(0, 0.0, True, False), (3, -9.0, True, True), (8, None, False, False)]
    path = [dict(zip(keys, row, strict=True)) for row in rows]
    curves.write_tuning_figure([], DATASET, replace(NETWORK, path=path))
    lines = figures[0].axes[0].lines
    assert [line.get_xydata().tolist() for line in lines if line.get_ms() > 8] == [[[3, -9]]]
    assert [line.get_xdata().tolist() for line in lines if line.get_marker() == "x"] == [[8]]
    assert list(lines[-1].get_xdata()) == [4, 4]  # the edges after the single steps
