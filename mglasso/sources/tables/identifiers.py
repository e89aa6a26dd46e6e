"""Recognising the columns that name a table's rows, so that none is fitted as a variable."""

import re
from collections import Counter
from collections.abc import Collection

import numpy as np

from mglasso.errors import InputError
from mglasso.sources.names import listing, words
from mglasso.sources.tables.table import Table

_UNIT = "sample|subject|patient|participant|donor|case|record|row|animal|mouse|specimen|obs"
_SURE_NAME = re.compile(
    rf"(.* )?(id|identifier|barcode|mrn)|id .*|({_UNIT}|u?subj|pat|pt|study|[efi])id"
)
_LIKELY_NAME = re.compile(
    rf"|index|no|nr|number|#|unnamed \d+|({_UNIT}) ?(no|nr|num|number|code|name|#)?"
)


def name_rows(table: Table, id_column: str | None, described: Collection[int] = ()) -> list[str]:
    """Names from the ID column, which is the first that looks like one unless it is given."""
    if id_column is not None:
        names = table.cells[:, table.column(id_column)].tolist()
        if repeated := [name for name, count in Counter(names).items() if name and count > 1]:
            raise InputError(
                f"The ID column of {table.name} repeats {listing(repeated, 5)}. Give each row its "
                "own name. Samples of one subject are tied together with the key subject."
            )
        return or_row_numbers(names, table)
    for column, title in enumerate(table.header):
        if _is_id_name(title) or (column == 0 and column not in described):
            names = table.cells[:, column].tolist()
            given = list(filter(None, names))
            is_text = any(re.search(r"[^\d.,eE+\s-]", name) for name in given if name != "NA")
            if len(set(given)) == len(given) and (is_text or _is_id_name(title)):
                return or_row_numbers(names, table)
    return or_row_numbers([""] * len(table.cells), table)


def or_row_numbers(names: list[str], table: Table) -> list[str]:
    return [name or f"row {number}" for name, number in zip(names, table.row_numbers, strict=True)]


def _is_id_name(title: str) -> bool:
    return any(name.fullmatch(" ".join(words(title))) for name in (_SURE_NAME, _LIKELY_NAME))


def is_identifier(title: str, values: np.ndarray, *, guess: bool, leads_fractions: bool) -> bool:
    """By its name or, if a guess is wanted, by whole numbers that look like no measurement.

    `leads_fractions` says that this is the first column and that most others hold fractions.
    """
    if _SURE_NAME.fullmatch(" ".join(words(title))):
        return True
    numbers = values[np.isfinite(values)]
    if not guess or (numbers % 1).any():
        return False
    is_distinct = len(np.unique(numbers)) == len(numbers) > 0
    return _is_id_name(title) or (is_distinct and (leads_fractions or counts_rows(numbers)))


def counts_rows(numbers: np.ndarray) -> bool:
    """Whether these could be row numbers, perhaps shuffled or with some rows deleted."""
    is_rising = (np.diff(numbers) > 0).all()
    return bool(np.ptp(numbers) < len(numbers) * (3 if is_rising else 1))
