"""One arrangement of a data set's variables, which all of its pictures share."""

from dataclasses import dataclass

import numpy as np

from mglasso.files import Archived
from mglasso.network import Network
from mglasso.presentation.labels import distinct_labels, text_widths
from mglasso.presentation.placement import flow, separate, spread, unclutter

MAX_DRAWN = 1000  # beyond this a labelled picture cannot be read
NODE_RADIUS = 4.5
_BOX_HEIGHT = 25.0  # a node above or below its label, with a margin
_LABEL_OFFSET = (0, 5.25)  # from the box's centre; the node is as far the other way
_MAX_UNCLUTTERED = 150_000  # nodes × edges; denser pictures leave nowhere clear to move to
_MIN_WIDTH = 540.0
_ASPECT = 1.45


@dataclass(frozen=True)
class Layout(Archived):
    """Places in points, with y running down, at which no two labels or nodes overlap."""

    drawn: np.ndarray  # positions in Network.variables; the other arrays follow its order
    nodes: np.ndarray
    label_centres: np.ndarray
    labels: list[str]
    width: float
    height: float
    shelf: float | None  # the y below which variables without an edge stand in rows
    shelf_caption: str

    def restrict(self, matrices: np.ndarray) -> np.ndarray:
        """The rows and columns of the drawn variables."""
        return matrices[..., self.drawn[:, None], self.drawn]


def arrange(network: Network, seed: int = 0) -> Layout:
    """Lay out the network's best-connected variables, up to MAX_DRAWN of them."""
    drawn, adjacency = _best_connected(network)
    every_label = distinct_labels(network.variables)
    labels = [every_label[k] for k in drawn]
    sizes = np.column_stack([text_widths(labels) + 12, np.full(len(labels), _BOX_HEIGHT)])
    centres, offsets = np.zeros_like(sizes), np.full_like(sizes, _LABEL_OFFSET)
    linked = adjacency.any(axis=1)
    alone = ~linked

    extent = np.zeros(2)
    if linked.any():
        graph = adjacency[np.ix_(linked, linked)]
        rng = np.random.default_rng(seed)
        centres[linked], offsets[linked] = _place_graph(graph, sizes[linked], rng)
        extent = (centres + sizes / 2)[linked].max(axis=0)
    width = max(_MIN_WIDTH, extent[0], np.sqrt(_ASPECT * sizes.prod(axis=1).sum()))
    centres[linked, 0] += (width - extent[0]) / 2
    shelf = extent[1] + 10 * linked.any()
    centres[alone] = _place_rows(sizes[alone, 0], width) + np.array([0, shelf + 20])

    complete = len(drawn) == len(network.variables)
    height = centres[:, 1].max() + _BOX_HEIGHT / 2
    return Layout(
        drawn,
        centres - offsets,
        centres + offsets,
        labels,
        float(width),
        float(height),
        float(shelf) if alone.any() else None,
        f"Without an edge{'' if complete else ' to those drawn'} in the fit to all samples",
    )


def _best_connected(network: Network) -> tuple[np.ndarray, np.ndarray]:
    """The variables to draw, hubs first and ties by name, and the adjacency between them."""
    degree = np.bincount(np.concatenate(network.pairs), minlength=len(network.variables))
    drawn = np.lexsort((np.array(network.variables), -degree))[:MAX_DRAWN]
    adjacency = np.count_nonzero(network.precision[:, drawn[:, None], drawn], axis=0) > 0
    np.fill_diagonal(adjacency, False)
    return drawn, adjacency


def _place_graph(
    adjacency: np.ndarray, sizes: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """For variables that have edges, their boxes' centres and their labels' offsets from those."""
    crowding = np.interp(len(sizes), [10, 50, 500], [0.15, 0.27, 0.4])  # the area's share in boxes
    radius = np.sqrt(sizes.prod(axis=1).sum() / crowding / np.pi)
    centres = separate(spread(adjacency, rng) * radius * np.sqrt([_ASPECT, 1 / _ASPECT]), sizes)
    offsets = np.outer(_quieter_sides(adjacency, centres), _LABEL_OFFSET)
    if len(sizes) * adjacency.sum() / 2 <= _MAX_UNCLUTTERED:
        centres = unclutter(centres, sizes, -offsets, adjacency)
    return centres - (centres - sizes / 2).min(axis=0), offsets


def _quieter_sides(adjacency: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """1 to label a node below and −1 above, whichever hides fewer of its edges."""
    x, y = centres.T
    downward = np.sin(np.arctan2(y - y[:, None], x - x[:, None]))
    return np.where((adjacency * downward**3).sum(axis=1) > 0, -1.0, 1.0)


def _place_rows(widths: np.ndarray, line_width: float) -> np.ndarray:
    lefts, lines = flow(widths, line_width)
    return np.column_stack([lefts + widths / 2, (lines + 0.5) * _BOX_HEIGHT])
