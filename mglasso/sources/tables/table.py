"""Finding the header and the body among a file's rows."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from mglasso.errors import InputError
from mglasso.sources.names import choose, tidy
from mglasso.sources.tables.rows import Row, read_rows

_ROWS_TO_JUDGE_BY = 200
_CELLS_AT_ONCE = 2**18


@dataclass(frozen=True)
class Table:
    """Cells as trimmed text, so that nothing is yet guessed about their type."""

    name: str
    header: list[str]
    cells: np.ndarray
    row_numbers: list[int]
    delimiter: str

    def column(self, name: Any) -> int:
        return self.header.index(choose("column", name, self.header, self.name))

    def label(self, column: int) -> str:
        return self.header[column] or f"column {column + 1}"


def read_table(path: Path, worksheet: Any = None) -> Table:
    delimiter, rows = read_rows(path, worksheet)
    top = list(islice(rows, _ROWS_TO_JUDGE_BY))
    if len(top) < 2:
        raise InputError(f"{path} needs a header and at least one row below it.")
    start = _header_position([row for _, row in top])
    header, body = [tidy(name) for name in top[start][1]], top[start + 1 :]
    if _lacks_row_name_cell(header, [row for _, row in body]):
        header.insert(0, "")
    numbers, blocks = [], []
    fitted = _fit(chain(body, rows), header, path)
    while chunk := list(islice(fitted, max(1, _CELLS_AT_ONCE // len(header)))):
        numbers += [number for number, _ in chunk]
        block = np.array([row for _, row in chunk], dtype=np.dtypes.StringDType())
        blocks.append(np.strings.strip(block))
    if not blocks:
        raise InputError(f"{path} has no rows below its header.")
    cells = np.concatenate(blocks)
    used = [column for column, name in enumerate(header) if name or (cells[:, column] != "").any()]
    if len(used) < len(header):
        header, cells = [header[column] for column in used], cells[:, used]
    return Table(path.name, header, cells, numbers, delimiter)


def _filled(row: list[str]) -> int:
    return sum(1 for cell in row if cell.strip())


def _has_number(row: list[str]) -> bool:
    return any(cell.strip().lstrip("+-")[:1].isdecimal() for cell in row)


def _header_position(rows: list[list[str]]) -> int:
    """The first row that is about as full as the body. Titles and comments above it are not."""
    counts = [_filled(row) for row in rows]
    usual = sorted(counts[len(counts) // 2 :])[len(counts) // 4]
    for position, (row, count) in enumerate(zip(rows[:-1], counts, strict=False)):
        is_title = count == 1 < usual and row[0].strip()
        is_comment = row[0].startswith("#") and count < usual
        below = rows[position + 1]
        header_follows = (
            row[0]
            and count < counts[position + 1]
            and _has_number(rows[-1])
            and not _has_number(below)
        )
        if count >= usual - 1 and not (is_title or is_comment or header_follows):
            return position
    return 0


def _lacks_row_name_cell(header: list[str], rows: list[list[str]]) -> bool:
    """R writes no header cell above the row names. A delimiter that ends each row looks alike."""
    longer = [row for row in rows if len(row) == len(header) + 1]
    names = Counter(row[0] for row in longer)
    return (
        len(longer) > len(rows) / 2
        and len(names) == len(longer)
        and any(r[-1].strip() for r in longer)
    )


def _fit(rows: Iterator[Row], header: list[str], path: Path) -> Iterator[Row]:
    """Rows as wide as the header. One that is not may have lost cells or gained a delimiter."""
    width = len(header)
    named = max(position for position, name in enumerate(header, 1) if name or position == 1)
    for number, row in rows:
        if len(row) != width:
            is_note = len(row) == 1
            if _filled(row[width:]) or (len(row) < named and not is_note):
                raise InputError(
                    f"Row {number} of {path} has {len(row)} cells, but its header has {width}. "
                    "Give every row a cell for each column, and quote cells that hold the "
                    "delimiter, such as numbers with commas."
                )
            row = row[:width] + [""] * (width - len(row))
        if tidy(row[-1]) != header[-1] or [tidy(cell) for cell in row] != header:
            yield number, row  # unless it is the header again, as when files are joined
