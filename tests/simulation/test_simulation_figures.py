"""The figures show the tables' numbers, in the right panels."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

from mglasso.presentation import simulation_figures as figures
from mglasso.simulation import designs
from mglasso.simulation.summary import KEYS, lagrangians


@pytest.fixture
def drawn(monkeypatch):
    saved = []
    monkeypatch.setattr(figures, "save_figure", lambda figure, paths: saved.append(figure))
    return saved


def summary_of(families, measures, groups):
    """A table in which every row has a mean of its own."""
    fits = ["default", "paper"], ["GGL", "Mglasso"]
    rows = product(families, [25, 100], [100, 200], *fits, measures, groups, ["all"])
    table = pd.DataFrame(rows, columns=KEYS)
    return table.assign(mean=table.index / 1000, low=0, high=1, replications=9, unconverged=0)


def curves(axes):
    return {
        line.get_label(): list(line.get_ydata())
        for line in axes.lines
        if not line.get_label().startswith("_")
    }


def test_a_panel_holds_its_own_rows_and_marks_unconverged_fits(drawn):
    table = summary_of(["chain", "star"], ["supnorm", "true_positives"], ["1", "2"])
    rows = table.query(
        "family == 'star' and p == 100 and tuning == 'paper' and measure == 'supnorm' "
        "and group == '2'"
    )
    table.loc[rows.index[0], "unconverged"] = 1
    figures.write_supnorm_comparison([], table, "star")
    grid = np.reshape(drawn[0].axes, (4, 2))
    assert grid[1, 0].get_ylabel().startswith("Paper's EBIC, group 2")
    assert grid[0, 1].get_title(loc="left") == "p = 100"
    assert curves(grid[1, 1]) == {
        **rows.groupby("method")["mean"].agg(list),
        "Includes unconverged fits": [rows["mean"].iloc[0]],
    }
    assert list(curves(grid[0, 1])) == ["Mglasso", "GGL"]
    assert any(text.get_text().startswith("Generated data") for text in drawn[0].texts)


@pytest.mark.parametrize(("printed", "expected"), [(50, [[1.0], [50], [50]]), (np.nan, [None] * 3)])
def test_the_papers_values_are_drawn_where_it_prints_some(drawn, printed, expected):
    totals = ["uncommon_edges", "false_edges"]
    table = summary_of(["heterogeneous"], ["common_edges", *totals], ["all"]).query("p == 25")
    paper = pd.DataFrame(
        {"measure": ["common_edge_found"] * 2 + totals, "n": 100, "paper": printed}
    )
    figures.write_heterogeneous_edges([], table, paper)
    shown = [curves(axes).get("Mglasso, as printed in the paper") for axes in drawn[0].axes[::2]]
    assert shown == expected


def test_a_failed_admm_run_says_so(drawn):
    problem = {"family": "star", "p": 25, "c1": 1, "c2": 1, "replication": 0, "newton_objective": 1}
    runs = pd.DataFrame(problem | {"n": [50, 500], "lagrangian": [[], [3.0, 2.0]]})
    figures.write_convergence_figure([], lagrangians(runs), "star")
    failed, finished = drawn[0].axes
    assert [text.get_text() for text in failed.texts] == ["ended indefinite"]
    assert curves(finished)["Algorithm 1 (ADMM)"] == [3, 2]


def test_each_groups_true_edges_are_drawn_as_common_or_not(drawn):
    figures.write_truth_figure([], designs.heterogeneous(), "heterogeneous")
    counts = [[len(c.get_segments()) for c in axes.collections[:2]] for axes in drawn[0].axes]
    assert counts == [[9, 6], [9, 4], [9, 4]]
