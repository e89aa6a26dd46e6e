"""Pictures of a design's true graphs: counterparts of the paper's Figures 1 and 11."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from mglasso.presentation.simulation_panels import titled
from mglasso.presentation.style import FAINT, PALETTE, save_figure, styled

_POINTS_PER_UNIT = 8  # an edge's width for an entry of 1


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
