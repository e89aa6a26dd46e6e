"""What colours and widths mean, in figures and in the report alike."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from mglasso.dataset import Dataset
from mglasso.network import Network
from mglasso.solver.matrices import partial_correlations


class Meaning(NamedTuple):
    label: str
    colour: str
    dashed: bool = False


SIGNS = {
    "positive": Meaning("Positive", "#d55e00"),
    "negative": Meaning("Negative", "#0072b2"),
    "mixed": Meaning("Sign differs between groups", "#3e4c59", dashed=True),
}
THINNEST, THICKEST = 0.35, 3.6  # points
PLAIN_NODE = "#7b8794"
# Paul Tol's muted colours.
_MODULE_COLOURS = (
    *("#44aa99", "#ddcc77", "#332288", "#cc6677", "#88ccee"),
    *("#117733", "#aa4499", "#999933", "#882255"),
)


def summarise_edges(partial: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From (L, E) partial correlations, each edge's key in SIGNS and its mean absolute value."""
    positive, negative = (partial > 0).any(axis=0), (partial < 0).any(axis=0)
    signs = np.select([positive & negative, negative], ["mixed", "negative"], "positive")
    return signs, np.abs(partial).mean(axis=0)


def edge_correlations(network: Network) -> np.ndarray:
    """The partial correlations of the network's edges, with shape (L, E)."""
    ends = np.column_stack(network.pairs)
    blocks = network.precision[:, ends[:, :, None], ends[:, None, :]]  # 2 × 2 for each edge
    return partial_correlations(blocks.reshape(-1, 2, 2))[:, 0, 1].reshape(blocks.shape[:2])


def full_strength(network: Network) -> float:
    """The partial correlation that is drawn thickest, the same in all of a network's pictures."""
    return float(np.abs(edge_correlations(network)).max(initial=0)) or 1.0


def edge_widths(strengths: np.ndarray, full: float) -> np.ndarray:
    return THINNEST + (THICKEST - THINNEST) * strengths / full


def node_colours(dataset: Dataset) -> tuple[list[str], list[Meaning]]:
    """Each variable's colour, and the key. Modules past the palette's end share grey."""
    modules = [dataset.modules.get(variable, "") for variable in dataset.variables]
    largest = Counter(sorted(filter(None, modules))).most_common(len(_MODULE_COLOURS))
    palette = {module: _MODULE_COLOURS[rank] for rank, (module, _) in enumerate(largest)}
    colours = [palette.get(module, PLAIN_NODE) for module in modules]
    key = [Meaning(*entry) for entry in palette.items()]
    if key and PLAIN_NODE in colours:
        key.append(Meaning("Other", PLAIN_NODE))
    return colours, key
