"""Names as they are drawn: on one line, of bounded length, and measured."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from matplotlib.font_manager import FontProperties, findfont, get_font

from mglasso.presentation.style import FONT

FONT_SIZE = 8.0
_FOREIGN_LETTER = 1.2  # ems allowed for a letter that another font has to supply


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
    font = get_font(findfont(FontProperties(family=[FONT])))
    font.set_size(size, 72)
    advance = {
        letter: font.load_char(ord(letter)).linearHoriAdvance / 65536
        if font.get_char_index(ord(letter))
        else _FOREIGN_LETTER * size
        for letter in set("".join(texts))
    }
    return np.array([sum(advance[letter] for letter in text) for text in texts], dtype=float)
