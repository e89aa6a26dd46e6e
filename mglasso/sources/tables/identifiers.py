"""Recognising the columns that name a table's rows, so that none is fitted as a variable."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from mglasso.errors import InputError
from mglasso.sources.measurements import Journal
from mglasso.sources.names import listing, plain, words
from mglasso.sources.tables.numbering import counts_rows, judge_numbers
from mglasso.sources.tables.table import Table

_UNIT = "sample|subject|patient|participant|donor|case|record|row|animal|mouse|specimen|obs"
_SURE_NAME = re.compile(
    rf"(.* )?(id|identifier|barcode|mrn)|id .*|({_UNIT}|u?subj|pat|pt|study|[efi])id"
)
_ROW_NUMBERS = re.compile(r"|index|no|nr|number|#|unnamed \d+")
_LIKELY_NAME = re.compile(rf"accession|({_UNIT}) ?(no|nr|num|number|code|name|#)?")
_FRACTION = re.compile(r"\d[.,]0*[1-9]")
_TELLING_FRACTIONS = 5


def given_column(table: Table, id_column: str | None) -> int | None:
    """The column that the key id_column names. `none` says that the table has no such column."""
    if id_column is None or (plain(id_column) == "none" and id_column not in table.header):
        return None
    return table.column(id_column)


def name_rows(table: Table, id_column: str | None, described: Collection[int] = ()) -> list[str]:
    """Names from the ID column, which is the first that looks like one unless it is given."""
    if (key := given_column(table, id_column)) is not None:
        names = table.cells[:, key].tolist()
        if repeated := [name for name, count in Counter(names).items() if name and count > 1]:
            raise InputError(
                f"The ID column of {table.name} repeats {listing(repeated, 5)}. Give each row its "
                "own name. Samples of one subject are tied together with the key subject."
            )
        return or_row_numbers(names, table)
    columns = list(enumerate(table.header))
    if _ROW_NUMBERS.fullmatch(" ".join(words(table.header[0]))) and numbers_rows(table):
        columns.append(columns.pop(0))  # what R and pandas add is the last resort
    for column, title in columns:
        if _is_id_name(title) or (column == 0 and column not in described):
            names = table.cells[:, column].tolist()
            given = list(filter(None, names))
            is_text = any(re.search(r"[^\d.,eE+\s-]", name) for name in given if name != "NA")
            if len(set(given)) == len(given) and (is_text or _is_id_name(title)):
                return or_row_numbers(names, table)
    return or_row_numbers([""] * len(table.cells), table)


def without_copied_rows(table: Table, journal: Journal) -> Table:
    """Drop rows that were pasted twice. An ID or several fractions rule out a coincidence."""
    ids = [column for column, title in enumerate(table.header) if _is_id_name(title)]
    first: dict[int, int] = {}
    kept = []
    for row, cells in enumerate(table.cells):
        earlier = first.setdefault(hash(tuple(cells.tolist())), row)
        if earlier < row and (any(cells[ids].tolist()) or _fractions(cells) >= _TELLING_FRACTIONS):
            number, original = table.row_numbers[row], table.row_numbers[earlier]
            journal.drop("sample", [f"row {number}"], f"a second copy of row {original}")
        else:
            kept.append(row)
    if len(kept) == len(table.cells):
        return table
    return replace(table, cells=table.cells[kept], row_numbers=[table.row_numbers[r] for r in kept])


def _fractions(cells: np.ndarray) -> int:
    return sum(bool(_FRACTION.search(cell)) for cell in set(cells.tolist()))


def or_row_numbers(names: list[str], table: Table) -> list[str]:
    return [name or f"row {number}" for name, number in zip(names, table.row_numbers, strict=True)]


def _is_id_name(title: str) -> bool:
    patterns = (_SURE_NAME, _LIKELY_NAME, _ROW_NUMBERS)
    return any(pattern.fullmatch(" ".join(words(title))) for pattern in patterns)


def identifiers(
    table: Table, columns: list[int], values: np.ndarray, groups: np.ndarray, *, guess: bool
) -> set[int]:
    """The places in `values` of the columns that are IDs by name or, if wanted, by content."""
    found = set()
    for position, column in enumerate(columns):
        title, numbers = table.header[column], values[position, np.isfinite(values[position])]
        is_likely = guess and _is_id_name(title) and not (numbers % 1).any()
        if is_likely or _SURE_NAME.fullmatch(" ".join(words(title))):
            found.add(position)
    verdicts = judge_numbers(values, groups, found) if guess else {}
    for position, verdict in verdicts.items():
        if verdict == "doubt" and (title := table.header[columns[position]]):
            raise InputError(
                f"In {table.name}, '{title}' holds whole numbers without repeats, which could be "
                "IDs or measurements. If they are IDs, list the column under ignore. If not, name "
                "the ID column with id_column, or say id_column: none."
            )
    return found | set(verdicts)


def numbers_rows(table: Table) -> bool:
    """Whether the first column could be row numbers."""
    cells = table.cells[:, 0]
    return bool(np.strings.isdecimal(cells).all()) and counts_rows(cells.astype(float))
