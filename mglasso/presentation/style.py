"""The look that every figure shares, how names are shortened and measured, and saving."""

import io
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure
from matplotlib.font_manager import FontEntry, fontManager, get_font
from matplotlib.rcsetup import cycler

from mglasso.files import atomic

INK, MUTED, FAINT, ALERT = "#1f2933", "#616e7c", "#e4e7eb", "#ab091e"
# Okabe and Ito's colours, then three of Paul Tol's: distinct under colour blindness.
PALETTE = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"),
    *("#882255", "#999933", "#332288"),
)
FONT = "DejaVu Sans"  # comes with matplotlib, so figures are the same everywhere
DPI = 160
_EAST_ASIAN_FONTS = {"Noto Sans CJK JP", "Arial Unicode MS", "Microsoft YaHei"}  # if installed
_COMMON_LETTERS = [*range(0x20, 0x100), *range(0x391, 0x3CA), *map(ord, "–—’“”…−√≤≥")]

_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "text.color": INK,
    "text.hinting": "no_hinting",  # quicker, and as wide in PNG as in PDF
    "axes.edgecolor": MUTED,
    "axes.labelcolor": INK,
    "axes.linewidth": 0.6,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "axes.axisbelow": True,
    "axes.prop_cycle": cycler(color=PALETTE),
    "grid.color": FAINT,
    "grid.linewidth": 0.6,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "lines.linewidth": 1.6,
    "lines.markersize": 4,
    "legend.frameon": False,
    "legend.fontsize": 8,
    "figure.dpi": DPI,
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
    "svg.hashsalt": "mglasso",
}
# Without dates, the same result gives the same bytes.
_SAVE_OPTIONS: dict[str, dict[str, Any]] = {
    ".pdf": {"metadata": {"CreationDate": None}},
    ".png": {"pil_kwargs": {"compress_level": 1, "compress_type": zlib.Z_RLE}},
    ".svg": {"metadata": {"Date": None}},
}
FONT_SIZE = 8.0
_FOREIGN_LETTER = 1.2  # ems allowed for a letter that another font has to supply


@contextmanager
def styled() -> Iterator[None]:
    """Use our style, whatever the user's matplotlibrc says. Also a decorator: `@styled()`."""
    with mpl.rc_context():
        mpl.rcdefaults()
        mpl.rcParams.update(_STYLE | {"font.family": _font_families()})
        yield


@cache
def _font_families() -> list[str]:
    """The fonts to try for each letter, starting with a cut of FONT to its common letters.

    Every PDF embeds its own subset of a font. Cutting that from the whole of FONT would take
    longer than the drawing, so the smaller font is made once and kept in matplotlib's cache.
    """
    name = f"mglasso-{mpl.__version__}-{zlib.crc32(repr(_COMMON_LETTERS).encode()):x}"
    path = Path(mpl.get_cachedir(), f"{name}.ttf")
    if not path.exists():
        from fontTools import subset

        options = subset.Options(hinting=False, notdef_outline=True)
        options.drop_tables += ["FFTM", "GDEF", "GPOS", "GSUB", "MATH", "kern"]
        cutter = subset.Subsetter(options)
        cutter.populate(unicodes=_COMMON_LETTERS)
        with subset.load_font(_whole_font(), options) as font, atomic(path) as scratch:
            cutter.subset(font)
            font.save(scratch)
    fontManager.ttflist.append(FontEntry(fname=str(path), name=name, size="scalable"))
    return [name, FONT, *sorted(_EAST_ASIAN_FONTS.intersection(fontManager.get_font_names()))]


def _whole_font() -> str:
    return str(Path(mpl.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf"))


def plain(text: str) -> str:
    """A user's text, made safe from being read as a formula."""
    return text.replace("$", r"\$")


def save_figure(figure: Figure, paths: Iterable[Path]) -> None:
    """Write the figure to each path, in the format of its suffix. Call it within `styled`."""
    for path in paths:
        with atomic(path) as scratch:
            scratch.write_bytes(render(figure, path.suffix))


def render(figure: Figure, suffix: str) -> bytes:
    """Draw in memory, since matplotlib's PDF writer hides a full disk behind its own error."""
    image = io.BytesIO()
    figure.savefig(image, format=suffix[1:], **_SAVE_OPTIONS.get(suffix, {}))
    return image.getvalue()


def shorten(name: str, limit: int = 28) -> str:
    """Cut a long name in the middle, since similar names tend to differ at one end."""
    name = " ".join("".join(c if c.isprintable() else " " for c in name).split())
    half = (limit - 1) // 2
    return name if len(name) <= limit else f"{name[:half]}…{name[-half:]}"


def distinct_labels(names: Sequence[str]) -> list[str]:
    """Shorten each name, and number those that then look alike by their position."""
    labels = [shorten(name) for name in names]
    uses = Counter(labels)
    return [label if uses[label] == 1 else f"{label} #{k}" for k, label in enumerate(labels, 1)]


def text_widths(texts: Sequence[str], size: float = FONT_SIZE) -> np.ndarray:
    """Each text's width in points: the sum of its letters', which kerning only narrows."""
    font = get_font(_whole_font())
    font.set_size(size, 72)
    advance = {
        letter: font.load_char(ord(letter)).linearHoriAdvance / 65536
        if font.get_char_index(ord(letter))
        else _FOREIGN_LETTER * size
        for letter in set("".join(texts))
    }
    return np.array([sum(advance[letter] for letter in text) for text in texts], dtype=float)
