"""Pictures of a network: the shared one, each group's, and one fitted to a subsample."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.collections import EllipseCollection, LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.transforms import Affine2D

from mglasso.dataset import Dataset
from mglasso.network import Network
from mglasso.presentation import encoding
from mglasso.presentation.encoding import SIGNS, Meaning
from mglasso.presentation.layout import NODE_RADIUS, Layout, flow
from mglasso.presentation.style import (
    ALERT,
    DPI,
    FAINT,
    FONT_SIZE,
    INK,
    MUTED,
    plain,
    save_figure,
    shorten,
    styled,
    text_widths,
)
from mglasso.presentation.wording import alerts, counted, group_sizes, group_stem, omitted
from mglasso.solver.matrices import partial_correlations

_MISSED = Meaning("Missed", "#b8c1cc", dashed=True)
_KEY_LINE = 15.0
_KEY_SIZES = np.array([0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5])
_MARGIN = 18.0
_PIXELS_ACROSS = 2400  # larger sheets give up resolution, as far as labels stay sharp
_LOWEST_DPI = 110


@dataclass(frozen=True)
class View:
    """What one picture shows."""

    title: str
    subtitle: str
    precision: np.ndarray  # (groups shown, p, p)
    alerts: list[str] = field(default_factory=list)
    missed: np.ndarray | None = None  # (p, p), edges to draw as absent


class Sheet:
    """Coordinates start at the left margin and at `top`, which `advance` moves down.

    It has no axes and no layout engine, which would cost more than the drawing itself.
    """

    def __init__(self, width: float) -> None:
        self.width = width
        self.top = _MARGIN
        self._figure = Figure(dpi=int(np.clip(_PIXELS_ACROSS * 72 / width, _LOWEST_DPI, DPI)))
        self._to_inches = Affine2D().scale(1 / 72, -1 / 72)
        self._transform = self._to_inches + self._figure.dpi_scale_trans

    def advance(self, height: float) -> None:
        self.top += height

    def text(self, place: Any, text: str, size: float = FONT_SIZE, **style: Any) -> None:
        """Write one line, centred vertically on `place`."""
        x, y = self._shift(place)
        baseline = y + 0.36 * size
        artist = self._figure.text(x, baseline, plain(text), size=size, zorder=3, **style)
        artist.set_transform(self._transform)
        artist.set_fontfeatures(["-liga"])  # a ligature makes a PDF embed the font a second time

    def paragraph(self, text: str, size: float, colour: str = INK) -> None:
        words = text.split(" ")
        _, lines = flow(text_widths([f"{word} " for word in words], size), self.width)
        for line in np.unique(lines):
            content = " ".join(word for word, k in zip(words, lines, strict=True) if k == line)
            self.text((0, size / 2), content, size, color=colour)
            self.advance(1.5 * size)

    def lines(self, segments: Any, colour: str, widths: Any, dashed: bool = False) -> None:
        self._add(
            LineCollection(
                self._shift(segments),
                colors=colour,
                linewidths=widths,
                linestyles=(0, (2.5, 1.2)) if dashed else "solid",
                alpha=0.75,
            )
        )

    def dots(self, centres: Any, colours: Sequence[str], radius: float) -> None:
        diameter = 2 * radius / 72
        dots = EllipseCollection(
            *(diameter, diameter, 0),
            units="inches",
            offsets=self._shift(centres),
            offset_transform=self._transform,
            facecolors=colours,
            edgecolors="white",
            linewidths=0.8,
            zorder=2.5,
        )
        self._figure.add_artist(dots)

    def veils(self, centres: np.ndarray, widths: np.ndarray, height: float) -> None:
        """Pale boxes that keep labels readable where lines pass behind them."""
        corners = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) / 2
        sizes = np.column_stack([widths, np.full_like(widths, height)])
        boxes = self._shift(centres)[:, None] + sizes[:, None] * corners
        self._add(PolyCollection(list(boxes), facecolors="white", linewidths=0, alpha=0.8))

    def finish(self) -> Figure:
        width, height = (self.width + 2 * _MARGIN) / 72, (self.top + _MARGIN) / 72
        self._figure.set_size_inches(width, height)
        self._to_inches.translate(0, height)
        return self._figure

    def _add(self, collection: LineCollection | PolyCollection) -> None:
        collection.set(transform=self._transform, zorder=2)
        self._figure.add_artist(collection)

    def _shift(self, points: Any) -> Any:
        return np.asarray(points, dtype=float) + np.array([_MARGIN, self.top])


def write_shared_figure(
    paths: Iterable[Path], dataset: Dataset, network: Network, layout: Layout
) -> None:
    subtitle = (
        f"{counted(len(network.pairs[0]), 'edge')} among "
        f"{counted(len(network.variables), 'variable')}, in {_groups(network)}."
    )
    title = "Shared network" if len(network.groups) > 1 else "Network"
    view = View(title, subtitle, network.precision, alerts(dataset, network))
    _write(paths, view, dataset, network, layout)


def write_subsample_figure(
    paths: Iterable[Path], dataset: Dataset, network: Network, example: Network, layout: Layout
) -> None:
    """Draw `example`, a fit to one subsample, with the edges of `network` that it missed."""
    full, found = (np.triu(fit.precision.any(axis=0), k=1) for fit in (network, example))
    subtitle = (
        f"One subsample of {_groups(example)} gives {(full & found).sum():,} of the "
        f"{counted(full.sum(), 'edge')} of the fit to all samples, "
        f"and {counted((found & ~full).sum(), 'other')}."
    )
    cautions = alerts(dataset, network if example.converged else example)
    missed = full & ~found
    title = "Network recovered from a subsample"
    view = View(title, subtitle, example.precision, cautions, missed | missed.T)
    _write(paths, view, dataset, network, layout)


def write_group_figures(
    folder: Path,
    dataset: Dataset,
    network: Network,
    layout: Layout,
    formats: Sequence[str] = ("png", "pdf"),
) -> list[Path]:
    """Write a figure per group, named by its number and the safe letters of its name."""
    written: list[Path] = []
    for l, (group, precision) in enumerate(zip(network.groups, network.precision, strict=True)):
        paths = [folder / f"{group_stem(l, group)}.{suffix}" for suffix in formats]
        subtitle = (
            f"{counted(np.triu(precision != 0, k=1).sum(), 'edge')}, with strengths in this "
            f"group's {counted(network.sample_sizes[l], 'sample')}. "
            "Places and widths are comparable between groups."
        )
        title = f"Network in {shorten(group)}"
        view = View(title, subtitle, precision[None], alerts(dataset, network))
        _write(paths, view, dataset, network, layout)
        written += paths
    return written


def _groups(network: Network) -> str:
    return group_sizes([shorten(group) for group in network.groups], network.sample_sizes)


@styled()
def _write(
    paths: Iterable[Path], view: View, dataset: Dataset, network: Network, layout: Layout
) -> None:
    save_figure(draw(view, dataset, layout, encoding.full_strength(network)), paths)


def draw(view: View, dataset: Dataset, layout: Layout, full_strength: float) -> Figure:
    sheet = Sheet(layout.width)
    _draw_heading(sheet, view, omitted(len(layout.drawn), len(dataset.variables)))
    edge_key = _draw_edges(sheet, view, layout, full_strength)
    colours, module_key = encoding.node_colours(dataset)
    _draw_nodes(sheet, layout, [colours[k] for k in layout.drawn])
    sheet.advance(layout.height + 14)
    if edge_key:
        averaged = len(view.precision) > 1
        _draw_edge_key(sheet, edge_key, full_strength, averaged)
    _draw_module_key(sheet, module_key)
    return sheet.finish()


def _draw_heading(sheet: Sheet, view: View, remarks: list[str]) -> None:
    scale = np.sqrt(max(1, sheet.width / 650))
    sheet.paragraph(view.title, 13 * scale)
    sheet.paragraph(" ".join([view.subtitle, *remarks]), 8.5 * scale, MUTED)
    for alert in view.alerts:
        sheet.paragraph(alert, 9.5 * scale, ALERT)
    sheet.advance(8)


def _draw_edges(sheet: Sheet, view: View, layout: Layout, full: float) -> list[Meaning]:
    """Draw the edges, and return the kinds that occur."""
    partial = partial_correlations(layout.restrict(view.precision))
    pairs = np.argwhere(np.triu(partial.any(axis=0), k=1))
    signs, strengths = encoding.summarise_edges(partial[:, *pairs.T])
    widths = encoding.edge_widths(strengths, full)
    layers = {
        meaning: (pairs[signs == sign], widths[signs == sign]) for sign, meaning in SIGNS.items()
    }
    if view.missed is not None:
        missed = np.argwhere(np.triu(layout.restrict(view.missed)))
        layers = {_MISSED: (missed, np.full(len(missed), 0.8)), **layers}
    present = [meaning for meaning, (ends, _) in layers.items() if len(ends)]
    for meaning in present:
        ends, widths = layers[meaning]
        sheet.lines(layout.nodes[ends], meaning.colour, widths, meaning.dashed)
    return present


def _draw_nodes(sheet: Sheet, layout: Layout, colours: list[str]) -> None:
    if layout.shelf is not None:
        sheet.lines([[(0, layout.shelf), (layout.width, layout.shelf)]], FAINT, 0.8)
        sheet.text((0, layout.shelf + 10), layout.shelf_caption, color=MUTED)
    sheet.veils(layout.label_centres, text_widths(layout.labels) + 2, FONT_SIZE + 1)
    sheet.dots(layout.nodes, colours, NODE_RADIUS)
    for centre, label in zip(layout.label_centres, layout.labels, strict=True):
        sheet.text(centre, label, ha="center")


def _draw_edge_key(sheet: Sheet, kinds: list[Meaning], full: float, averaged: bool) -> None:
    sheet.paragraph(
        "Colour is the partial correlation's sign, and width its size"
        f"{', averaged over the groups' if averaged else ''}.",
        FONT_SIZE,
        MUTED,
    )
    sizes = _KEY_SIZES[full >= _KEY_SIZES][-3:]
    entries = [(kind, 1.8) for kind in kinds] + [
        (Meaning(f"{size:g}", MUTED), width)
        for size, width in zip(sizes, encoding.edge_widths(sizes, full), strict=True)
    ]
    places = _draw_key_labels(sheet, [meaning.label for meaning, _ in entries], indent=22)
    for (x, y), (meaning, width) in zip(places, entries, strict=True):
        sheet.lines([[(x, y), (x + 17, y)]], meaning.colour, width, meaning.dashed)


def _draw_module_key(sheet: Sheet, modules: list[Meaning]) -> None:
    if modules:
        places = _draw_key_labels(sheet, [shorten(m.label, 50) for m in modules], indent=13)
        centres = places + np.array([NODE_RADIUS, 0])
        sheet.dots(centres, [module.colour for module in modules], NODE_RADIUS)


def _draw_key_labels(sheet: Sheet, labels: list[str], indent: float) -> np.ndarray:
    """Write a key's labels in lines, and return the places left for their marks."""
    lefts, lines = flow(text_widths(labels) + indent + 14, sheet.width)
    height = (lines[-1] + 1) * _KEY_LINE + 2
    sheet.advance(height)
    places = np.column_stack([lefts, (lines + 0.5) * _KEY_LINE - height])
    for (x, y), label in zip(places, labels, strict=True):
        sheet.text((x + indent, y), label)
    return places
