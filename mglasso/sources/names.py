"""Matching names as people type them, and saying what exists when one does not match."""

import difflib
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable
from typing import Any

from mglasso.errors import InputError, listing

# "none" and "-" are real labels: no treatment, a negative test.
NO_LABEL = {"", "na", "n/a", "#n/a", "nan", "null"}
NO_VALUE = NO_LABEL | {
    "none",
    "<na>",
    "-",
    "--",
    "---",
    "'--",
    "–",
    "—",
    ".",
    "?",
    "n.a.",
    "missing",
}
SPREADSHEET_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?])")
_PLACEHOLDER = re.compile(  # TCGA's
    r"\[(not [a-z ]+|unknown|unavailable|discrepancy|pending|completed)\]"
)
_WHOLE_FLOAT = re.compile(r"(\d+)\.0")


def tidy(name: Any) -> str:
    """The name without stray spaces."""
    return " ".join(unicodedata.normalize("NFC", str(name)).split())


def unquoted(cell: str) -> str:
    """A cell of a tabbed line, without the quotes that R or a spreadsheet put round it."""
    return tidy(cell).strip('"')


def plain(name: Any) -> str:
    """The form in which names are compared: no stray spaces, no letter case, and 1.0 as 1."""
    if isinstance(name, str) and name.isascii() and name.isalnum():
        return name.lower()
    text = " ".join(unicodedata.normalize("NFKC", str(name)).casefold().split())
    return whole[1] if (whole := _WHOLE_FLOAT.fullmatch(text)) else text


def is_unlabelled(cell: str) -> bool:
    """Whether a cell that should name a group names none."""
    return (text := plain(cell)) in NO_LABEL or bool(_PLACEHOLDER.fullmatch(text))


def is_missing(cell: str) -> bool:
    """Whether a cell that should hold a value or an ID holds none."""
    return (text := plain(cell)) in NO_VALUE or bool(_PLACEHOLDER.fullmatch(text))


def as_float(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def commonest_spellings(values: Iterable[str]) -> dict[str, str]:
    """For each value, the commonest among those that differ from it only in letter case."""
    commonest: dict[str, str] = {}
    return {
        value: commonest.setdefault(plain(value), value)
        for value, _ in Counter(values).most_common()
    }


def words(name: str) -> list[str]:
    """The lower-case words of a column's name, however they are joined."""
    return re.findall(r"[^\W_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def unknown(what: str, name: Any, options: Collection[str], place: str) -> InputError:
    """The error for a name that is not among the options."""
    spellings = {plain(option): option for option in options}
    close = difflib.get_close_matches(plain(name), spellings, n=1)
    hint = f" Did you mean '{spellings[close[0]]}'?" if close else ""
    return InputError(f"{place} has no {what} '{name}'.{hint} It has: {listing(options)}.")


def choose(what: str, name: Any, options: Collection[str], place: str) -> str:
    """The option that the whole name stands for. A prefix never matches."""
    if name in options:
        return name
    for option in options:
        if plain(option) == plain(name):
            return option
    raise unknown(what, name, options, place)


def as_list(setting: Any) -> list[Any]:
    """A setting that may be absent, one item or several."""
    if setting is None:
        return []
    return list(setting) if isinstance(setting, list | tuple) else [setting]
