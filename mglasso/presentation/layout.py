"""One arrangement of a data set's variables, which all of its pictures share."""

from dataclasses import dataclass
from itertools import count

import numpy as np

from mglasso.files import Archived
from mglasso.network import Network
from mglasso.presentation.style import distinct_labels, text_widths

MAX_DRAWN = 1000  # beyond this a labelled picture cannot be read
NODE_RADIUS = 4.5
_BOX_HEIGHT = 25.0  # a node above or below its label, with a margin
_LABEL_OFFSET = (0, 5.25)  # from the box's centre; the node is as far the other way
_MAX_UNCLUTTERED = 150_000  # nodes × edges; denser pictures leave nowhere clear to move to
_MIN_WIDTH = 540.0
_ASPECT = 1.45
_GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))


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

    def locate(self, network: Network) -> tuple[np.ndarray, np.ndarray]:
        """Which of the network's edges join drawn variables, and the places of their ends."""
        shown, ends = _edges_among(self.drawn, network)
        return shown, self.nodes[ends]


def arrange(network: Network, seed: int = 0) -> Layout:
    """Lay out the network's best-connected variables, up to MAX_DRAWN of them.

    Parameters
    ----------
    network : Network
    seed : int
        Another seed gives another arrangement.
    """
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
    adjacency = np.zeros((len(drawn), len(drawn)), bool)
    adjacency[*_edges_among(drawn, network)[1].T] = True
    return drawn, adjacency | adjacency.T


def _edges_among(drawn: np.ndarray, network: Network) -> tuple[np.ndarray, np.ndarray]:
    """Which edges join two of `drawn`, and the positions of their ends in it."""
    position = np.full(len(network.variables), -1)
    position[drawn] = np.arange(len(drawn))
    ends = position[np.column_stack(network.pairs)]
    shown = (ends >= 0).all(axis=1)
    return shown, ends[shown]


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


def spread(adjacency: np.ndarray, rng: np.random.Generator, steps: int = 200) -> np.ndarray:
    """Positions that fill the unit disc evenly, with neighbours close together.

    Repulsion against a pull to the centre keeps separate components in view. Springs are weaker
    at hubs, and level off with length, so that a few long edges do not crush the rest.
    """
    n = len(adjacency)
    degree = adjacency.sum(axis=1)
    springs = (3 * np.sqrt(n) * adjacency / np.sqrt(np.outer(degree, degree))).astype(np.float32)
    positions = _untangled_start(springs, rng).astype(np.float32)
    i, j = np.nonzero(adjacency)
    stiffness = springs[i, j]
    for reach in np.geomspace(0.3, 0.01, steps, dtype=np.float32):
        x, y = positions.T.copy()
        squared = np.square(x[:, None] - x)
        squared += np.square(y[:, None] - y)
        pull = stiffness / (1 + 5 * np.sqrt(squared[i, j]))
        coupling = 1 / (n * squared + 0.02)
        coupling[i, j] -= pull
        force = positions * (coupling.sum(axis=1, keepdims=True) - 1) - coupling @ positions
        positions += np.clip(force / (3 + np.bincount(i, pull)[:, None]), -reach, reach)
    return _even_out(positions.astype(float))


def _untangled_start(springs: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Random positions, averaged with their neighbours' until the edges are short."""
    positions = rng.normal(size=(len(springs), 2))
    walk = springs / springs.sum(axis=1, keepdims=True)
    for _ in range(60):
        positions = (positions + walk @ positions) / 2
    return _even_out(positions)


def _even_out(positions: np.ndarray) -> np.ndarray:
    """Keep each point's bearing and its rank in distance from the centre, at an even density."""
    x, y = (positions - np.median(positions, axis=0)).T
    radius = np.sqrt((np.hypot(x, y).argsort().argsort() + 0.5) / len(x))
    return _polar(radius, np.arctan2(y, x))


def _polar(radius: np.ndarray, angle: np.ndarray) -> np.ndarray:
    return radius[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])


def _spiral(turns: np.ndarray) -> np.ndarray:
    """Evenly spaced offsets, in points, in order of distance."""
    return _polar(5 * np.sqrt(turns), turns * _GOLDEN_ANGLE)


def _free(
    places: np.ndarray, size: np.ndarray, centres: np.ndarray, sizes: np.ndarray
) -> np.ndarray:
    """Whether a box of this size, at each of the places, would be clear of all the others."""
    apart = np.abs(places[:, None] - centres) >= (sizes + size) / 2
    return (apart[..., 0] | apart[..., 1]).all(axis=1)


def separate(targets: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Centres for boxes: each in turn takes the free place nearest to its target."""
    centres = np.empty_like(targets)
    for k, target in enumerate(targets):
        for start in count(0, 32):
            places = target + _spiral(np.arange(start, start + 32))
            free = _free(places, sizes[k], centres[:k], sizes[:k])
            if free.any():
                centres[k] = places[free.argmax()]
                break
    return centres


def unclutter(
    centres: np.ndarray, sizes: np.ndarray, node_offsets: np.ndarray, adjacency: np.ndarray
) -> np.ndarray:
    """Nudge the boxes so that few edges graze a node that is not theirs, and seem to end there."""
    centres, anchors = centres.copy(), centres
    pairs = np.argwhere(np.triu(adjacency))
    nudges = _spiral(np.arange(40))
    for k in np.tile(np.arange(len(centres)), 2):
        others = np.arange(len(centres)) != k
        places = np.vstack([centres[k], anchors[k] + nudges])
        places = places[_free(places, sizes[k] - 1e-6, centres[others], sizes[others])]
        nodes = (centres + node_offsets) @ [1, 1j]
        trials = ((places + node_offsets[k]) @ [1, 1j])[:, None]
        starts, ends = nodes[pairs[(pairs != k).all(axis=1)]].T
        cost = (
            _grazing(trials, starts, ends).sum(axis=1)
            + _grazing(nodes[others], trials[..., None], nodes[adjacency[k], None]).sum(axis=(1, 2))
            + (np.maximum(0, 1 - np.abs(trials - nodes[others]) / 45) ** 2).sum(axis=1) * 3
            + np.hypot(*(places - anchors[k]).T) / 150
        )
        centres[k] = places[cost.argmin()]
    return centres


def _grazing(points: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """From 1 for a point on a segment to 0 for one well clear of it. All are complex numbers."""
    relative = (points - starts) / (ends - starts)
    beside = np.abs(relative.real - 0.5) < 0.499
    return beside * np.maximum(0, 1 - np.abs(relative.imag) * np.abs(ends - starts) / 12)


def flow(widths: np.ndarray, line_width: float) -> tuple[np.ndarray, np.ndarray]:
    """Set boxes like words in a paragraph. Return each one's left side and its line's number."""
    lefts, lines = np.zeros(len(widths)), np.zeros(len(widths), dtype=int)
    for k in range(1, len(widths)):
        left = lefts[k - 1] + widths[k - 1]
        wraps = left + widths[k] > line_width
        lefts[k], lines[k] = 0 if wraps else left, lines[k - 1] + wraps
    return lefts, lines
