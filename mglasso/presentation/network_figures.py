"""Pictures of a network: the shared one, each group's, and one fitted to a subsample."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.collections import EllipseCollection, LineCollection
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.patches import PathPatch
from matplotlib.path import Path as Outline
from matplotlib.transforms import Affine2D, Transform

from mglasso.dataset import Dataset
from mglasso.network import Network
from mglasso.presentation import encoding
from mglasso.presentation.encoding import KNOWN, SIGNS, Meaning
from mglasso.presentation.findings import Findings, column
from mglasso.presentation.layout import NODE_RADIUS, Layout, flow
from mglasso.presentation.style import (
    ALERT,
    DPI,
    FAINT,
    FONT_SIZE,
    INK,
    MUTED,
    save_figure,
    shorten,
    styled,
    text_widths,
)
from mglasso.presentation.wording import alerts, counted, group_sizes, group_stem, omitted

_MISSED = Meaning("Missed", "#b8c1cc", dashed=True)
_KEY_LINE = 15.0
_KEY_SIZES = np.array([0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5])
_MARGIN = 18.0
_PIXELS_ACROSS = 2400  # larger sheets give up resolution, as far as labels stay sharp
_LOWEST_DPI = 110


@dataclass(frozen=True)
class View:
    """What one picture shows: the edges of `network`, each with a key in SIGNS and a size."""

    title: str
    subtitle: str
    network: Network
    signs: np.ndarray
    strengths: np.ndarray  # an edge of no strength is left out
    alerts: list[str] = field(default_factory=list)
    averaged: bool = False
    known: np.ndarray | None = None
    missed: np.ndarray = field(default_factory=lambda: np.empty((0, 2, 2)))  # the lines' ends


class Lettering(Artist):
    """Lines of text, handed straight to the renderer: laying out a `Text` for each is slow."""

    zorder = 3

    def __init__(self, transform: Transform) -> None:
        super().__init__()
        self.set_transform(transform)
        self.lines: list[tuple[str, tuple[float, float], float, str]] = []

    def draw(self, renderer: Any) -> None:
        pen, height = renderer.new_gc(), renderer.get_canvas_width_height()[1]
        fonts = {size: FontProperties(size=size) for size in {line[2] for line in self.lines}}
        places = self.get_transform().transform([line[1] for line in self.lines])
        for (text, _, size, colour), (x, y) in zip(self.lines, places.tolist(), strict=True):
            pen.set_foreground(colour)
            renderer.draw_text(pen, x, height - y if renderer.flipy() else y, text, fonts[size], 0)
        pen.restore()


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
        self._lettering = Lettering(self._transform)
        self._figure.add_artist(self._lettering)

    def advance(self, height: float) -> None:
        self.top += height

    def text(self, place: Any, text: str, size: float = FONT_SIZE, colour: str = INK) -> None:
        """Write one line that starts at `place`, and is centred on it vertically."""
        x, y = self._shift(place)
        self._lettering.lines.append((text, (x, y + 0.36 * size), size, colour))

    def paragraph(self, text: str, size: float, colour: str = INK) -> None:
        words = text.split(" ")
        _, lines = flow(text_widths([f"{word} " for word in words], size), self.width)
        for line in np.unique(lines):
            content = " ".join(word for word, k in zip(words, lines, strict=True) if k == line)
            self.text((0, size / 2), content, size, colour)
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
        self._fill(centres[:, None] + sizes[:, None] * corners, facecolor="white", alpha=0.8)

    def diamonds(self, centres: np.ndarray, colour: str) -> None:
        self._fill(centres[:, None] + [(-3, 0), (0, -3), (3, 0), (0, 3)], facecolor=colour)

    def finish(self) -> Figure:
        width, height = (self.width + 2 * _MARGIN) / 72, (self.top + _MARGIN) / 72
        self._figure.set_size_inches(width, height)
        self._to_inches.translate(0, height)
        return self._figure

    def _fill(self, polygons: np.ndarray, **style: Any) -> None:
        outline = Outline.make_compound_path_from_polys(self._shift(polygons))
        self._add(PathPatch(outline, linewidth=0, snap=False, **style))

    def _add(self, artist: Artist) -> None:
        artist.set(transform=self._transform, zorder=2)
        self._figure.add_artist(artist)

    def _shift(self, points: Any) -> Any:
        return np.asarray(points, dtype=float) + np.array([_MARGIN, self.top])


def write_shared_figure(
    paths: Iterable[Path],
    dataset: Dataset,
    network: Network,
    layout: Layout,
    findings: Findings | None = None,
) -> None:
    """Draw the network that the groups share.

    Parameters
    ----------
    paths : iterable of Path
        The files to write. Each suffix chooses a format, such as .png, .pdf or .svg.
    dataset : Dataset
    network : Network
    layout : Layout
        From `arrange`.
    findings : Findings, optional
        Adds communities, known interactions, and the edges whose sign was shown to differ.
    """
    findings = findings or Findings()
    several = len(network.groups) > 1
    view = View(
        "Shared network" if several else "Network",
        f"{counted(len(network.pairs[0]), 'edge')} among "
        f"{counted(len(network.variables), 'variable')}, in {_groups(network)}.",
        network,
        *encoding.summarise_edges(network, findings),
        alerts(dataset, network),
        averaged=several,
        known=column(findings.edges, "known"),
    )
    _write(paths, view, dataset, network, layout, findings)


def write_subsample_figure(
    paths: Iterable[Path],
    dataset: Dataset,
    network: Network,
    example: Network,
    layout: Layout,
    findings: Findings | None = None,
) -> None:
    """Draw a fit to one subsample, with the edges of the full fit that it missed.

    Parameters
    ----------
    paths, dataset, network, layout, findings
        As in `write_shared_figure`.
    example : Network
        The fit to the subsample.
    """
    i, j = network.pairs
    found = np.count_nonzero(example.precision[:, i, j], axis=0) > 0
    shown, ends = layout.locate(network)
    view = View(
        "Network recovered from a subsample",
        f"One subsample of {_groups(example)} gives {found.sum():,} of the "
        f"{counted(len(found), 'edge')} of the fit to all samples, "
        f"and {counted(len(example.pairs[0]) - found.sum(), 'other')}.",
        example,
        *encoding.summarise_edges(example, Findings()),
        alerts(dataset, network if example.converged else example),
        averaged=len(network.groups) > 1,
        missed=ends[~found[shown]],
    )
    _write(paths, view, dataset, network, layout, findings)


def write_group_figures(
    folder: Path,
    dataset: Dataset,
    network: Network,
    layout: Layout,
    formats: Sequence[str] = ("png", "pdf"),
    findings: Findings | None = None,
) -> list[Path]:
    """Write a figure per group, named by its number and the safe letters of its name.

    Parameters
    ----------
    folder : Path
    dataset, network, layout, findings
        As in `write_shared_figure`.
    formats : sequence of str
        The files' suffixes, without a dot.
    """
    written: list[Path] = []
    for l, (group, partial) in enumerate(zip(network.groups, network.edge_strengths, strict=True)):
        paths = [folder / f"{group_stem(l, group)}.{suffix}" for suffix in formats]
        view = View(
            f"Network in {shorten(group)}",
            f"{counted(int(np.count_nonzero(partial)), 'edge')}, with strengths in this "
            f"group's {counted(network.sample_sizes[l], 'sample')}. "
            "Places and widths are comparable between groups.",
            network,
            encoding.signs_of(partial),
            np.abs(partial),
            alerts(dataset, network),
        )
        _write(paths, view, dataset, network, layout, findings)
        written += paths
    return written


def _groups(network: Network) -> str:
    return group_sizes([shorten(group) for group in network.groups], network.sample_sizes)


@styled()
def _write(
    paths: Iterable[Path],
    view: View,
    dataset: Dataset,
    network: Network,
    layout: Layout,
    findings: Findings | None,
) -> None:
    modules = encoding.modules_of(dataset, findings or Findings())
    save_figure(_draw(view, modules, layout, encoding.full_strength(network)), paths)


def _draw(view: View, modules: list[str], layout: Layout, full_strength: float) -> Figure:
    sheet = Sheet(layout.width)
    _draw_heading(sheet, view, omitted(len(layout.drawn), len(modules)))
    edge_key = _draw_edges(sheet, view, layout, full_strength)
    colours, module_key = encoding.node_colours(modules)
    _draw_nodes(sheet, layout, [colours[k] for k in layout.drawn])
    sheet.advance(layout.height + 14)
    if edge_key:
        _draw_edge_key(sheet, edge_key, full_strength, view.averaged)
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
    shown, ends = layout.locate(view.network)
    signs, strengths = view.signs[shown], view.strengths[shown]
    present = []
    if len(view.missed):
        sheet.lines(view.missed, _MISSED.colour, 0.8, _MISSED.dashed)
        present.append(_MISSED)
    for sign, meaning in SIGNS.items():
        if (chosen := (signs == sign) & (strengths > 0)).any():
            widths = encoding.edge_widths(strengths[chosen], full)
            sheet.lines(ends[chosen], meaning.colour, widths, meaning.dashed)
            present.append(meaning)
    if view.known is not None and (known := view.known[shown] > 0).any():
        sheet.diamonds(ends[known].mean(axis=1), KNOWN.colour)
        present.append(KNOWN)
    return present


def _draw_nodes(sheet: Sheet, layout: Layout, colours: list[str]) -> None:
    if layout.shelf is not None:
        sheet.lines([[(0, layout.shelf), (layout.width, layout.shelf)]], FAINT, 0.8)
        sheet.text((0, layout.shelf + 10), layout.shelf_caption, colour=MUTED)
    widths = text_widths(layout.labels)
    sheet.veils(layout.label_centres, widths + 2, FONT_SIZE + 1)
    sheet.dots(layout.nodes, colours, NODE_RADIUS)
    for (x, y), width, label in zip(layout.label_centres, widths, layout.labels, strict=True):
        sheet.text((x - width / 2, y), label)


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
        if meaning == KNOWN:
            sheet.diamonds(np.array([(x + 12, y)]), meaning.colour)
        else:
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
