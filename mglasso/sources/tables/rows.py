"""The rows of a delimited text file, a workbook or a Parquet file, as text."""

import csv
import re
import zipfile
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from mglasso.errors import InputError
from mglasso.sources.names import choose, listing
from mglasso.sources.reading import check_size, edges, open_text

Row = tuple[int, list[str]]  # with its number as an editor shows it

EITHER_WAY = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")  # a fraction, or thousands
_DELIMITERS = "\t;,| "
_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_PARQUET_START = b"PAR1"
_BYTES_PER_CELL = 8
_WORKSHEET = re.compile(r"xl/worksheets/[^/]+\.xml")
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]+)(\d+)"[^>]*(?<!/)>')
_MOST_BLANK_CELLS = 10**7
_BYTES_PER_SHEET_CELL = 40
csv.field_size_limit(2**31 - 1)  # a cell may hold a whole document


def is_binary_table(path: Path) -> bool:
    return edges(path)[0].startswith((*_WORKBOOK_STARTS, _PARQUET_START))


def read_rows(path: Path, worksheet: Any = None) -> tuple[str, Iterator[Row]]:
    """The delimiter, which is empty for a binary format, and the rows that are not blank."""
    delimiter = "" if is_binary_table(path) else _delimiter(path)
    if delimiter:
        rows = _text_rows(path, delimiter)
    elif edges(path)[0].startswith(_PARQUET_START):
        rows = _parquet_rows(path)
    else:
        rows = _workbook_rows(path, worksheet)
    return delimiter, ((number, row) for number, row in rows if any(map(str.strip, row)))


def _delimiter(path: Path) -> str:
    """The one that splits the most lines alike. R's headers are one cell short, which counts."""
    with open_text(path) as text:
        lines = list(islice((line for line in text if line.strip()), 100))

    def agreement(delimiter: str) -> int:
        widths = Counter(map(len, csv.reader(lines, delimiter=delimiter, skipinitialspace=True)))
        usual = widths.most_common(1)[0][0]
        return 0 if usual == 1 else widths[usual] + min(1, widths[usual - 1]) * (usual > 2)

    if not lines:
        raise InputError(f"{path} is empty.")
    best = max(_DELIMITERS[:-1], key=agreement)
    return " " if not agreement(best) and agreement(" ") >= len(lines) else best


def _text_rows(path: Path, delimiter: str) -> Iterator[Row]:
    with open_text(path) as text:
        reader = csv.reader(text, delimiter=delimiter, skipinitialspace=True, strict=True)
        number = 1
        try:
            for row in reader:
                yield number, row
                number = reader.line_num + 1
        except csv.Error:
            raise InputError(
                f"Row {number} of {path} has a quotation mark that does not close at the end of "
                "its cell. Remove it, or save the table again from a spreadsheet."
            ) from None


def _workbook_rows(path: Path, worksheet: Any) -> Iterator[Row]:
    from python_calamine import CalamineError, SheetVisibleEnum, load_workbook

    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                check_size(path.name, sum(member.file_size for member in archive.infolist()))
                for member in filter(_WORKSHEET.fullmatch, archive.namelist()):
                    _check_extent(path, archive.read(member))
        with path.open("rb") as file:
            book = load_workbook(file)
        if worksheet is not None:
            names = [choose("worksheet", worksheet, book.sheet_names, path.name)]
        else:
            names = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        sheets = [book.get_sheet_by_name(name) for name in names]
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} cannot be read as a workbook: {error}.") from None
    # A sheet of notes has a single row or column.
    tables = [sheet for sheet in sheets if min(sheet.height, sheet.width) > 1] or sheets[:1]
    if len(tables) != 1:
        raise InputError(
            f"{path} has several sheets. Name one with the key worksheet, or save it alone: "
            f"{listing(sheet.name for sheet in tables)}."
        )
    rows = tables[0].to_python(skip_empty_area=False)
    for (top, left), (bottom, _) in tables[0].merged_cell_ranges or []:
        for row in rows[top + 1 : bottom + 1]:  # a label merged down a column holds for each row
            row[left : left + 1] = rows[top][left : left + 1]
    for number, row in enumerate(rows, 1):
        yield number, [_text(cell) for cell in row]


def _check_extent(path: Path, sheet: bytes) -> None:
    """A sheet is read as one rectangle, so a stray cell far from the table could fill memory."""
    filled, columns, rows = 0, {b"A"}, b"1"
    for cell in _FILLED_CELL.finditer(sheet):
        filled, rows = filled + 1, cell[2]
        columns.add(cell[1])
    last = max(columns, key=lambda letters: (len(letters), letters))
    width = sum((letter - ord("@")) * 26**place for place, letter in enumerate(reversed(last)))
    if (area := width * int(rows)) > _MOST_BLANK_CELLS + 10 * filled:
        raise InputError(
            f"A sheet of {path} has {filled:,} filled cells but reaches column {last.decode()} and "
            f"row {int(rows):,}, so it would need about {area * _BYTES_PER_SHEET_CELL / 1e9:,.1f} "
            "GB of memory. Delete the stray cells out there, or copy the table to a new workbook."
        )


def _parquet_rows(path: Path) -> Iterator[Row]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(path) as file:
            about = file.metadata
            stored = sum(about.row_group(i).total_byte_size for i in range(about.num_row_groups))
            check_size(path.name, max(stored, about.num_rows * about.num_columns * _BYTES_PER_CELL))
            table = file.read()
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path} cannot be read as Parquet: {error}") from None
    # pandas stores the rows' names last.
    index = (table.schema.pandas_metadata or {}).get("index_columns", [])
    order = sorted(range(table.num_columns), key=lambda i: table.field(i).name not in index)
    table = table.select(order)
    yield 1, ["" if name.startswith("__index_level") else name for name in table.column_names]
    batches = table.to_batches(max_chunksize=max(1, 2**20 // max(1, table.num_columns)))
    rows = (row for batch in batches for row in zip(*_batch_columns(batch), strict=True))
    yield from enumerate(map(list, rows), 2)


def _batch_columns(batch: Any) -> list[list[str]]:
    return [[_text(cell) for cell in column.to_pylist()] for column in batch.columns]


def _text(cell: Any) -> str:
    if isinstance(cell, float):
        text = repr(cell).removesuffix(".0")
        return f"{text}0" if EITHER_WAY.fullmatch(text) else text  # a stored number is not in doubt
    return "" if cell is None else str(cell)
