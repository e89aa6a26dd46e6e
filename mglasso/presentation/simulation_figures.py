"""The simulation study's curves: counterparts of the paper's Figures 2 to 10, 12, 15 and 16."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from mglasso.presentation.simulation_panels import Panels, draw_reference
from mglasso.presentation.style import save_figure, styled
from mglasso.presentation.wording import counted
from mglasso.simulation.summary import with_rate

Paths = Iterable[Path]

_TUNINGS = {"paper": "Paper's EBIC", "default": "Default tuning"}
_MEASURES = {
    "exact_recovery": "Share with the exact\nsigned graph",
    "true_positives": "True edges found",
    "false_positives": "False edges",
    "supnorm": "Sup-norm error",
    "common_supnorm": "Sup-norm error",
    "common_edges": "Common edges, of 9",
    "uncommon_edges": "Uncommon edges, of 8",
    "false_edges": "False edges, of 283",
}
_SAMPLES = "Samples in each group, n"


@styled()
def write_recovery_figure(paths: Paths, summary: pd.DataFrame) -> None:
    """Figure 2."""
    table = _select(summary, "exact_recovery", method="Mglasso")
    title = "Exact recovery by Mglasso"
    panels = _curves(table, title, "{tuning}\n{label}", "{family} graph", "p = {p}")
    save_figure(panels.finish(_SAMPLES), paths)


@styled()
def write_supnorm_figure(paths: Paths, summary: pd.DataFrame, family: str) -> None:
    """Figures 3 and 4."""
    table = _select(summary, "supnorm", family=family, method="Mglasso")
    title = f"{_name(family)} graph: Mglasso's largest error in an entry"
    panels = _curves(table, title, "{tuning}\n{label}", "Group {group}", "p = {p}", sharey=True)
    save_figure(panels.finish(_SAMPLES), paths)


@styled()
def write_edges_figure(paths: Paths, summary: pd.DataFrame, family: str) -> None:
    """Figures 5 and 6."""
    table = _select(summary, "true_positives", "false_positives", family=family, method="Mglasso")
    title = f"{_name(family)} graph: Mglasso's true and false edges"
    panels = _curves(table, title, "{label}", "{tuning}, group {group}", "p = {p}")
    save_figure(panels.finish(_SAMPLES), paths)


@styled()
def write_recovery_comparison(paths: Paths, summary: pd.DataFrame, family: str) -> None:
    """Figures 7 and 8."""
    table = _select(summary, "exact_recovery", family=family)
    title = f"{_name(family)} graph: exact recovery by Mglasso and GGL on the same draws"
    panels = _curves(table, title, "{tuning}\n{label}", "p = {p}", "{method}")
    save_figure(panels.finish(_SAMPLES), paths)


@styled()
def write_supnorm_comparison(paths: Paths, summary: pd.DataFrame, family: str) -> None:
    """Figures 9 and 10."""
    table = _select(summary, "supnorm", family=family)
    title = f"{_name(family)} graph: the error of Mglasso and GGL on the same draws"
    row = "{tuning}, group {group}\n{label}"
    panels = _curves(table, title, row, "p = {p}", "{method}", sharey=True)
    save_figure(panels.finish(_SAMPLES), paths)


@styled()
def write_heterogeneous_supnorm(paths: Paths, summary: pd.DataFrame) -> None:
    """Figure 12."""
    table = _select(summary, "common_supnorm")
    title = "Groups with different edges: the error on the diagonal and the common edges"
    panels = _curves(table, title, "{tuning}\n{label}", "Group {group}", "{method}", sharey=True)
    save_figure(panels.finish(_SAMPLES), paths)


@styled()
def write_heterogeneous_edges(paths: Paths, summary: pd.DataFrame, tables: pd.DataFrame) -> None:
    """Tables 5, 7 and 8 as curves, with the paper's values from `tables`."""
    table = _select(summary, "common_edges", "uncommon_edges", "false_edges")
    title = "Groups with different edges: what is found"
    panels = _curves(table, title, "{label}", "{tuning}", "{method}")
    printed = tables.dropna(subset="paper")
    totals = printed.groupby(["measure", "n"])["paper"].sum()
    for axes, part in panels if len(printed) else ():
        measure = part["measure"].iloc[0]
        values = totals["common_edge_found"] / 100 if measure == "common_edges" else totals[measure]
        draw_reference(axes, values.index, values, "Mglasso, as printed in the paper", marker=".")
    save_figure(panels.finish(_SAMPLES), paths)


@styled()
def write_rate_figure(paths: Paths, summary: pd.DataFrame, rates: pd.DataFrame) -> None:
    """The error against the rate of Corollary 3.6, with the line that `rates` fitted."""
    fitted = with_rate(summary).merge(rates.drop(columns="unconverged"))
    table = _select(fitted, "supnorm", method="Mglasso")
    title = "Mglasso's error against the rate that the theory predicts"
    row, column = "{family} graph\n{label}", "{tuning}, group {group}"
    panels = _curves(table, title, row, column, "p = {p}", x="rate")
    for axes, part in panels:
        fit = part.iloc[0]
        end = part.loc[part["n"] >= fit["smallest_n"], "rate"].max()
        label = f"Proportional, fitted to n ≥ {fit['smallest_n']:.0f}"
        draw_reference(axes, [0, end], [0, end * fit["constant"]], label)
        axes.text(
            0.97, 0.08, f"exponent {fit['exponent']:.2f}", ha="right", transform=axes.transAxes
        )
    save_figure(panels.finish("√(log p / n)"), paths)


@styled()
def write_convergence_figure(paths: Paths, steps: pd.DataFrame, family: str) -> None:
    """Figures 15 and 16, from the table of Lagrangians."""
    table = steps[steps["family"] == family]
    first = table.iloc[0]
    panels = Panels(
        table,
        f"{_name(family)} graph: the augmented Lagrangian of Algorithm 1",
        f"One draw of each size, with p = {first['p']} and C1 = {first['c1']:g}.",
        row="C2 = {c2:g}\nAugmented Lagrangian",
        column="n = {n}",
        sharey=False,
    )
    for axes, part in panels:
        axes.plot(part["step"], part["lagrangian"], label="Algorithm 1 (ADMM)")
        draw_reference(axes, part["step"], part["newton_objective"], "Newton solver's objective")
        if part["lagrangian"].isna().any():
            axes.text(0.5, 0.5, "ended indefinite", ha="center", transform=axes.transAxes)
        axes.set_xscale("symlog", linthresh=1, linscale=0.3)
        axes.xaxis.set_major_formatter("{x:,.0f}")
    save_figure(panels.finish("ADMM step"), paths)


def _name(family: str) -> str:
    return family.replace("_", "-").capitalize()


def _select(summary: pd.DataFrame, *measures: str, **fixed: str) -> pd.DataFrame:
    """The rows to draw, in the order of the panels, with names fit for labels."""
    table = pd.concat([summary[summary["measure"] == measure] for measure in measures])
    for column, value in fixed.items():
        table = table[table[column] == value]
    table = table.sort_values(["tuning", "method"], ascending=False, kind="stable")
    return table.assign(
        label=table["measure"].map(_MEASURES),
        tuning=table["tuning"].map(_TUNINGS),
        family=table["family"].map(_name),
    )


def _curves(
    table: pd.DataFrame,
    title: str,
    row: str,
    column: str,
    curve: str,
    *,
    x: str = "n",
    sharey: bool | str = "row",
) -> Panels:
    remark = f"Means over {counted(table['replications'].min(), 'draw')}, with 95% bands."
    panels = Panels(table, title, remark, row=row, column=column, sharey=sharey)
    panels.draw_means(x, curve)
    if (table["measure"] == "exact_recovery").all():
        for axes, _ in panels:
            axes.set_ylim(-0.04, 1.04)
    return panels
