import errno
import shutil
import subprocess
from contextlib import nullcontext
from dataclasses import replace
from itertools import cycle
from pathlib import Path

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from matplotlib.collections import EllipseCollection, LineCollection
from matplotlib.colors import to_hex

from mglasso.presentation import curves, network_figures, style
from mglasso.presentation.encoding import PLAIN_NODE, node_colours
from mglasso.presentation.findings import Findings
from mglasso.presentation.layout import arrange
from tests.presentation.examples import (
    AWKWARD_NAMES,
    dataset_of,
    evidence_for,
    findings_for,
    network_of,
    random_network,
    recovery_of,
)

ORANGE, BLUE, SLATE, GREY = "#d55e00", "#0072b2", "#3e4c59", "#b8c1cc"
EDGES = {(0, 1): [0.4, 0.2], (1, 2): [-0.1, -0.1], (2, 3): [0.35, -0.25], (0, 3): [0.2, 0.0]}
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
    lettered = [
        line[0] for part in figure.findobj(network_figures.Lettering) for line in part.lines
    ]
    return " ".join(lettered + [text.get_text() for text in figure.findobj(mpl.text.Text)])


def edges_in(figure):
    """Each line between two nodes, as {their names: (colour, width)}."""
    dots = figure.findobj(EllipseCollection)[0]
    names = dict(zip(map(tuple, dots.get_offsets().tolist()), LAYOUT.labels, strict=True))
    found = {}
    for lines in figure.findobj(LineCollection):
        for ends, width in zip(lines.get_segments(), cycle(lines.get_linewidths())):
            if tuple(ends[0]) in names:
                pair = "".join(sorted(names[tuple(end)] for end in ends))
                found[pair] = (to_hex(lines.get_colors()[0]), width)
    return found


def colours_in(figure):
    return {pair: colour for pair, (colour, _) in edges_in(figure).items()}


def test_colour_is_sign_and_width_is_mean_size(figures):
    network_figures.write_shared_figure([], DATASET, NETWORK, LAYOUT)
    assert colours_in(figures[0]) == {"ab": ORANGE, "bc": BLUE, "cd": ORANGE, "ad": ORANGE}
    width = {pair: width for pair, (_, width) in edges_in(figures[0]).items()}
    assert width["ab"] == pytest.approx(width["cd"])
    assert width["cd"] > 2 * width["bc"] == pytest.approx(2 * width["ad"])


@pytest.mark.parametrize(
    ("q", "half_width", "marked"),
    [(0.01, 0.1, True), (1.0, 0.1, False), (0.01, 0.3, False)],
    ids=["shown", "no difference", "one interval holds zero"],
)
def test_a_change_of_sign_is_marked_only_with_evidence(figures, q, half_width, marked):
    findings = findings_for(NETWORK, [q] * 4, half_width)
    network_figures.write_shared_figure([], DATASET, NETWORK, LAYOUT, findings)
    colours = colours_in(figures[0])
    assert colours == {"ab": ORANGE, "bc": BLUE, "cd": SLATE if marked else ORANGE, "ad": ORANGE}
    assert ("Sign shown to differ" in words(figures[0])) == marked


def test_communities_and_known_interactions_are_drawn(figures):
    nodes = pd.DataFrame({"variable": list("abcde"), "module": ["Community 1"] * 4 + [""]})
    edges = evidence_for(NETWORK, [1] * 4, known=[True, False, False, False])
    network_figures.write_shared_figure([], DATASET, NETWORK, LAYOUT, Findings(edges, nodes))
    assert "Community 1" in words(figures[0]) and "Known interaction" in words(figures[0])
    dots = figures[0].findobj(EllipseCollection)[0].get_offsets()
    middle = dots[[LAYOUT.labels.index(name) for name in "ab"]].mean(axis=0)
    assert figures[0].findobj(mpl.patches.PathPatch)[0].get_path().contains_point(middle)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("suffix", ["pdf", "png", "svg"])
def test_a_full_disk_is_an_os_error(monkeypatch, tmp_path, suffix):
    path = tmp_path / f"figure.{suffix}"
    network_figures.write_shared_figure([path], DATASET, NETWORK, LAYOUT)
    monkeypatch.setattr(style, "atomic", lambda _: nullcontext(Path("/dev/full")))
    with pytest.raises(OSError) as error:
        network_figures.write_shared_figure([path], DATASET, NETWORK, LAYOUT)
    assert error.value.errno == errno.ENOSPC


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs Poppler")
def test_labels_stay_text_in_a_pdf_whatever_their_alphabet(tmp_path):
    names = ["TP53", "Wnt/β", "Белок", "$x^2$"]
    network, path = random_network(4, 3, variables=names), tmp_path / "figure.pdf"
    network_figures.write_shared_figure([path], dataset_of(network), network, arrange(network))
    text = subprocess.check_output(["pdftotext", "-enc", "UTF-8", path, "-"], encoding="utf-8")
    assert set(names) <= set(text.split())


def test_recovery_is_drawn_at_the_sizes_that_were_really_drawn(figures):
    summary = recovery_of("AB").assign(n_A=[8, 8], n_B=[20, 30])
    curves.write_recovery_figure([], DATASET, summary)
    for axes in figures[0].axes:
        assert list(axes.lines[0].get_xdata()) == [28, 38]
        assert "all groups" in axes.get_xlabel() and axes.get_ylabel()
    assert "1/2" not in words(figures[0])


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
    colours, key = node_colours([modules.get(name, "") for name in network.variables])
    assert key[0].label == "m11" and colours[11] == colours[12] == key[0].colour
    assert len({entry.colour for entry in key}) == len(key) == 10
    assert key[-1].label == "Other" and colours.count(PLAIN_NODE) == 4


def test_the_papers_values_are_matched_by_size_and_labelled(figures):
    reference = pd.DataFrame({"subsample": ["3/4", "1/9"], "correct_signs_pct": [77.0, 1.0]})
    curves.write_recovery_figure([], DATASET, recovery_of("AB"), reference)
    curves.write_recovery_figure([], DATASET, recovery_of("AB"))
    paper, ours = figures[0].axes[0].lines
    np.testing.assert_equal(paper.get_xydata(), [[20, np.nan], [30, 77]])
    np.testing.assert_equal(ours.get_xydata(), [[20, 50], [30, 80]])
    assert "paper" in words(figures[0]) and "paper" not in words(figures[1])


def test_tuning_marks_the_choice_and_the_failures(figures):
    keys = ("edges", "score", "converged", "selected")
    rows = [(0, 0.0, True, False), (3, -9.0, True, True), (8, None, False, False)]
    path = [dict(zip(keys, row, strict=True)) for row in rows]
    curves.write_tuning_figure([], DATASET, replace(NETWORK, path=path))
    lines = figures[0].axes[0].lines
    assert [line.get_xydata().tolist() for line in lines if line.get_ms() > 8] == [[[3, -9]]]
    assert [line.get_xdata().tolist() for line in lines if line.get_marker() == "x"] == [[8]]
    assert list(lines[-1].get_xdata()) == [4, 4]  # the edges of the final network
