"""A figure that is filled from the top down, in points, and ends where its content does."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.collections import EllipseCollection, LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.transforms import Affine2D

from mglasso.presentation.labels import FONT_SIZE, text_widths
from mglasso.presentation.placement import flow
from mglasso.presentation.style import DPI, INK, plain

_MARGIN = 18.0
_PIXELS_ACROSS = 2400  # larger sheets give up resolution, as far as labels stay sharp
_LOWEST_DPI = 110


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
