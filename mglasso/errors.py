"""The error for a user's own mistake, and the lists of names that messages quote."""

from collections.abc import Iterable
from typing import Any


class InputError(ValueError):
    """Input that cannot be analysed. The command line prints the message with no traceback."""


def listing(names: Iterable[Any], most: int = 30) -> str:
    shown = [str(name)[:100] for name in names]
    rest = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return (", ".join(shown[:most]) or "none") + rest
