"""What colours and widths mean, in figures and in the report alike."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from mglasso.dataset import Dataset
from mglasso.network import Network
from mglasso.presentation.findings import Findings


class Meaning(NamedTuple):
    label: str
    colour: str
    dashed: bool = False


SIGNS = {
    "positive": Meaning("Positive", "#d55e00"),
    "negative": Meaning("Negative", "#0072b2"),
    "mixed": Meaning("Sign shown to differ between groups", "#3e4c59", dashed=True),
}
KNOWN = Meaning("Known interaction", "#1f2933")
THINNEST, THICKEST = 0.35, 3.6  # points
PLAIN_NODE = "#7b8794"
# Paul Tol's muted colours.
_MODULE_COLOURS = (
    *("#44aa99", "#ddcc77", "#332288", "#cc6677", "#88ccee"),
    *("#117733", "#aa4499", "#999933", "#882255"),
)


def summarise_edges(network: Network, findings: Findings) -> tuple[np.ndarray, np.ndarray]:
    """Each edge's key in SIGNS, and the mean size of its partial correlations.

    Fitted signs often disagree by chance, so without evidence the groups' mean gives the sign.
    """
    partial = network.edge_strengths
    signs = signs_of(np.array(network.sample_sizes) @ partial)
    signs = np.where(findings.reversals(network.groups), "mixed", signs)
    return signs, np.abs(partial).mean(axis=0)


def signs_of(values: np.ndarray) -> np.ndarray:
    return np.where(values < 0, "negative", "positive")


def full_strength(network: Network) -> float:
    """The partial correlation that is drawn thickest, the same in all of a network's pictures."""
    return float(np.abs(network.edge_strengths).max(initial=0)) or 1.0


def edge_widths(strengths: np.ndarray, full: float) -> np.ndarray:
    return THINNEST + (THICKEST - THINNEST) * strengths / full


def modules_of(dataset: Dataset, findings: Findings) -> list[str]:
    """Each variable's module or community, or "" if it is in none."""
    if findings.nodes is not None and "module" in findings.nodes:
        return findings.nodes["module"].fillna("").tolist()
    return [dataset.modules.get(variable, "") for variable in dataset.variables]


def node_colours(modules: list[str]) -> tuple[list[str], list[Meaning]]:
    """Each variable's colour, and the key. Modules past the palette's end share grey."""
    in_order = sorted(filter(None, modules), key=lambda name: (len(name), name))  # 9 before 10
    largest = Counter(in_order).most_common(len(_MODULE_COLOURS))
    palette = {module: _MODULE_COLOURS[rank] for rank, (module, _) in enumerate(largest)}
    colours = [palette.get(module, PLAIN_NODE) for module in modules]
    key = [Meaning(*entry) for entry in palette.items()]
    if key and PLAIN_NODE in colours:
        key.append(Meaning("Other", PLAIN_NODE))
    return colours, key
