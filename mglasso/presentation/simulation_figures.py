"""The simulation study's figures: counterparts of the paper's Figures 1 to 12, 15 and 16."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from mglasso.presentation.style import ALERT, FAINT, MUTED, PALETTE, save_figure, styled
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
_MARKERS = "os^Dvp<>hP"
_PANEL_WIDTH, _LEAST_WIDTH, _HEADING = 2.7, 7.5, 0.6  # inches
_POINTS_PER_UNIT = 8  # an edge's width for an entry of 1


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
) -> "Panels":
    remark = f"Means over {counted(table['replications'].min(), 'draw')}, with 95% bands."
    panels = Panels(table, title, remark, row=row, column=column, sharey=sharey)
    panels.draw_means(x, curve)
    if (table["measure"] == "exact_recovery").all():
        for axes, _ in panels:
            axes.set_ylim(-0.04, 1.04)
    return panels


def titled(
    title: str, remark: str, rows: int, columns: int, panel_height: float = 2.0, **sharing: Any
) -> tuple[Figure, Any]:
    """A figure with a heading that says its data are generated, and its (rows, columns) axes."""
    width, height = max(_LEAST_WIDTH, _PANEL_WIDTH * columns), panel_height * rows + 2 * _HEADING
    figure = Figure(figsize=(width, height))
    figure.set_layout_engine("constrained", rect=(0, 0, 1, 1 - _HEADING / height))
    figure.text(0.1 / width, 1 - 0.26 / height, title, size=12)
    figure.text(0.1 / width, 1 - 0.46 / height, f"Generated data. {remark}", size=8, color=MUTED)
    return figure, figure.subplots(rows, columns, squeeze=False, **sharing)


class Panels:
    """Axes for each row and column label of a table. Labels are templates over its columns."""

    def __init__(
        self,
        table: pd.DataFrame,
        title: str,
        remark: str,
        *,
        row: str,
        column: str,
        sharey: bool | str = "row",
    ) -> None:
        self.table = table.assign(row=_labels(table, row), column=_labels(table, column))
        self.rows, self.columns = (list(self.table[key].unique()) for key in ("row", "column"))
        shape = len(self.rows), len(self.columns)
        self.figure, self.axes = titled(title, remark, *shape, sharex=True, sharey=sharey)
        for axes, label in zip(self.axes[:, 0], self.rows, strict=True):
            axes.set_ylabel(label)
        for axes, label in zip(self.axes[0], self.columns, strict=True):
            axes.set_title(label, size=9)

    def __iter__(self) -> Iterator[tuple[Axes, pd.DataFrame]]:
        for (row, column), part in self.table.groupby(["row", "column"], sort=False):
            yield self.axes[self.rows.index(row), self.columns.index(column)], part

    def draw_means(self, x: str, curve: str) -> None:
        """Draw `mean` with its band from `low` to `high`, and cross out unconverged points."""
        curves = list(_labels(self.table, curve).unique())
        for axes, part in self:
            for label, line in part.groupby(_labels(part, curve), sort=False):
                k = curves.index(label) % len(PALETTE)
                # Each curve is thinner than the last, so that equal ones all show.
                width = np.interp(k, [0, max(len(curves) - 1, 1)], [2.2, 0.9])
                style: dict[str, Any] = {
                    "marker": _MARKERS[k],
                    "lw": width,
                    "ms": 1.5 + 1.6 * width,
                }
                axes.plot(line[x], line["mean"], color=PALETTE[k], label=label, **style)
                axes.fill_between(
                    line[x], line["low"], line["high"], color=PALETTE[k], alpha=0.12, lw=0
                )
            if len(marked := part[part["unconverged"] > 0]):
                label = "Includes unconverged fits"
                axes.plot(marked[x], marked["mean"], "x", color=ALERT, ms=8, label=label)
            axes.axhline(0, color=MUTED, lw=0.4)

    def finish(self, xlabel: str) -> Figure:
        for axes in self.axes[-1]:
            axes.set_xlabel(xlabel)
        key: dict[str, Any] = {}
        for axes in self.axes.flat:
            handles, labels = axes.get_legend_handles_labels()
            key |= zip(labels, handles, strict=True)
        self.figure.legend(key.values(), key, loc="outside lower center", ncols=min(len(key), 5))
        return self.figure


def draw_reference(axes: Axes, x: Any, y: Any, label: str, **style: Any) -> None:
    axes.plot(np.asarray(x), np.asarray(y), "--", color=MUTED, lw=1.2, label=label, **style)


def _labels(table: pd.DataFrame, template: str) -> pd.Series:
    records: list[Mapping[Any, Any]] = table.to_dict("records")
    return pd.Series([template.format_map(record) for record in records], index=table.index)


@styled()
def write_truth_figure(paths: Iterable[Path], precision: np.ndarray, family: str) -> None:
    groups, p, _ = precision.shape
    title = f"The {family.replace('_', '-')} design: true graphs over {p} variables"
    remark = "An edge's width is in proportion to its entry of the precision matrix."
    figure, grid = titled(title, remark, 1, groups, panel_height=3.0)
    places, common = _places(np.asarray(precision.any(axis=0))), np.asarray(precision.all(axis=0))
    for l, axes in enumerate(grid[0]):
        _draw_graph(axes, precision[l], common, places)
        axes.set_title(f"Group {l + 1}\n{_entries(precision[l])}", size=9, loc="center")
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    save_figure(figure, paths)


def _places(adjacency: np.ndarray) -> np.ndarray:
    """Clockwise around a circle, with a variable that joins most others in the middle."""
    hub = adjacency.mean(axis=1) > 0.75 if len(adjacency) > 5 else np.zeros(len(adjacency), bool)
    angles = 2 * np.pi * (np.cumsum(~hub) - 1) / (~hub).sum()
    return np.column_stack([np.sin(angles), np.cos(angles)]) * ~hub[:, None]


def _draw_graph(axes: Axes, matrix: np.ndarray, common: np.ndarray, places: np.ndarray) -> None:
    kinds = {"In every group": common, "Absent from some group": ~common}
    for (label, kind), colour in zip(kinds.items(), PALETTE, strict=False):
        if len(pairs := np.argwhere(np.triu(matrix * kind, k=1))):
            widths = _POINTS_PER_UNIT * abs(matrix[*pairs.T])
            lines = list(places[pairs])
            axes.add_collection(LineCollection(lines, lw=widths, color=colour, label=label))
    scale = min(1, 25 / len(places))
    axes.scatter(places[:, 0], places[:, 1], s=110 * scale**2, color=FAINT, zorder=3)
    for k, (x, y) in enumerate(places):
        axes.text(x, y, str(k + 1), size=6.5 * scale, ha="center", va="center_baseline")
    axes.margins(0.1)
    axes.set_aspect("equal")
    axes.set_axis_off()


def _entries(matrix: np.ndarray) -> str:
    edges = abs(matrix[np.triu(matrix, k=1) != 0])
    return f"diagonal {_span(np.diag(matrix))}, edges {_span(edges) if len(edges) else 'none'}"


def _span(values: np.ndarray) -> str:
    return " to ".join(dict.fromkeys(f"{end:.3g}" for end in (values.min(), values.max())))
