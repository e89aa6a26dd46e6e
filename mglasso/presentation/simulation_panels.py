"""The grids of panels that the simulation figures are made of."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mglasso.presentation.style import ALERT, MUTED, PALETTE

_MARKERS = "os^Dvp<>hP"
_PANEL_WIDTH, _LEAST_WIDTH, _HEADING = 2.7, 7.5, 0.6  # inches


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
