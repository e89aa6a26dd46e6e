"""Reading a table from delimited text, a workbook or a Parquet file."""

import csv
import re
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain, dropwhile, islice
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from mglasso.errors import InputError, listing
from mglasso.sources.names import SPREADSHEET_ERROR, choose, tidy
from mglasso.sources.reading import check_size, edges, open_bytes, open_text
from mglasso.sources.table import TEXT, Table, as_text, mixed_column

Row = tuple[int, list[Any]]  # with its number as an editor shows it
_T = TypeVar("_T")

_DELIMITERS = "\t;,|"
_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_PARQUET_START = b"PAR1"
_ROWS_TO_JUDGE_BY = 200
_LONG_ROW = 1000
_CELLS_AT_ONCE = 2**18
_LARGE_FILE = 2**20  # bytes, above which the time to import pyarrow is won back
_BLOCK_BYTES = 2**25
_OFTEN_EMPTY = 0.1
_CBIOPORTAL_TYPES = {"STRING", "NUMBER", "BOOLEAN"}
_WORKSHEET = re.compile(r"xl/worksheets/[^/]+\.xml")
_DECLARED_CORNER = re.compile(rb'dimension ref="[A-Z]+\d+:([A-Z]+)(\d+)"')
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]+)(\d+)"[^>]*(?<!/)>')
_MOST_BLANK_CELLS = 10**7
_BYTES_PER_SHEET_CELL = 40
csv.field_size_limit(2**31 - 1)  # a cell may hold a whole document


def is_binary_table(path: Path) -> bool:
    return edges(path)[0].startswith((*_WORKBOOK_STARTS, _PARQUET_START))


def read_table(path: Path, worksheet: Any = None) -> Table:
    """The table in a file, without the titles and comments around its header.

    Parameters
    ----------
    path : Path
        Delimited text, a workbook or a Parquet file, told apart by content.
    worksheet : str, optional
        The sheet to read from a workbook that has several.
    """
    if edges(path)[0].startswith(_PARQUET_START):
        return _read_parquet(path)
    delimiter, rows = _rows(path, worksheet)
    top = _top(rows, lambda row: len(row[1]))
    if len(top) < 2:
        raise InputError(f"{path} needs a header and at least one row below it.")
    start = _header_position([row for _, row in top])
    header = [tidy(as_text(name)) for name in top[start][1]]
    body = list(dropwhile(lambda row: _is_comment(row[1]), top[start + 1 :]))
    if _lacks_row_name_cell(header, [row for _, row in body]):
        header.insert(0, "")
    if delimiter and body and path.stat().st_size > _LARGE_FILE:
        with suppress(ValueError):
            return _tidy_text_table(path, header, body[0], delimiter)
    return table_of(path, header, chain(body, rows), delimiter)


def _tidy_text_table(path: Path, header: list[str], first: Row, delimiter: str) -> Table:
    """What `table_of` gives, several times faster. Anything irregular is a ValueError."""
    import pyarrow as pa
    import pyarrow.compute as pc
    from pyarrow import csv as arrow_csv

    names = list(map(str, range(len(header))))
    with open_bytes(path) as stream:
        cells = arrow_csv.read_csv(
            stream,
            arrow_csv.ReadOptions(
                block_size=_BLOCK_BYTES, skip_rows=first[0] - 1, column_names=names
            ),
            arrow_csv.ParseOptions(delimiter=delimiter, ignore_empty_lines=False),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        ).columns
    leading = {cell.strip() for cell in cells[0].to_pylist()}
    is_alike = [column[0].as_py() for column in cells] == first[1]
    if not (is_alike and all(header[1:]) and leading.isdisjoint(["", header[0]])):
        raise ValueError("blank rows, blank columns or a repeated header")
    columns, gaps = [], pa.array(["", "NA"])
    for column in cells:
        try:
            known = pc.if_else(pc.is_in(column, gaps), "nan", column)
            columns.append(known.cast(pa.float64()).to_numpy())
        except pa.ArrowInvalid:
            columns.append(np.strings.strip(np.array(column.to_pylist(), TEXT)))
    numeric = [text for text, read in zip(cells, columns, strict=True) if read.dtype != TEXT]

    def some_number_has(pattern: str) -> bool:
        return any(pc.any(pc.match_substring_regex(text, pattern)).as_py() for text in numeric)

    # Only the likes of 0.125, 1.5 or 1.2345 rule out that 1.002 has thousands.
    if not some_number_has(r"^-?0\.|\.(\d\d?|\d{4,})$") and some_number_has(r"\."):
        raise ValueError("the decimal mark is in doubt")
    row_numbers = range(first[0], first[0] + len(columns[0]))
    return Table(path.name, header, columns, row_numbers, delimiter, cells)


def read_rows(path: Path) -> Iterator[Row]:
    """The rows that are not blank, as text, for files that need not have a header."""
    if edges(path)[0].startswith(_PARQUET_START):
        table = _read_parquet(path)
        columns = map(table.text, range(len(table.header)))
        return enumerate(map(list, [table.header, *zip(*columns, strict=True)]), 1)
    delimiter, rows = _rows(path, None)
    return rows if delimiter else ((number, list(map(as_text, row))) for number, row in rows)


def table_of(path: Path, header: list[str], rows: Iterable[Row], delimiter: str) -> Table:
    """The table with this header and these rows, which are text if there is a delimiter."""
    numbers: list[int] = []
    short: list[Row] = []
    blocks = []
    fitted = _fit(rows, header, path, short)
    while chunk := list(islice(fitted, max(1, _CELLS_AT_ONCE // len(header)))):
        numbers += [number for number, _ in chunk]
        block = np.array([row for _, row in chunk], TEXT if delimiter else object)
        blocks.append(np.strings.strip(block) if delimiter else block)
    if not blocks:
        raise InputError(f"{path} has no rows below its header.")
    cells = np.concatenate(blocks).T
    for number, row in short:
        # Some tools end a row at its last value. Otherwise a cell is lost, and the rest have moved.
        empty = np.count_nonzero(cells[len(row)] == "")
        if not row[-1].strip() or empty < max(2, _OFTEN_EMPTY * len(numbers)):
            raise _ragged(path, number, len(row), len(header))
    used = [column for column, name in enumerate(header) if name or (cells[column] != "").any()]
    columns = [cells[c] if delimiter else mixed_column(cells[c].tolist()) for c in used]
    return Table(path.name, [header[column] for column in used], columns, numbers, delimiter)


def _top(rows: Iterator[_T], size: Callable[[_T], int]) -> list[_T]:
    """Enough rows to judge a file by. Of long ones, a few will do."""
    top: list[_T] = []
    long = 0
    for row in islice(rows, _ROWS_TO_JUDGE_BY):
        top.append(row)
        if (long := long + (size(row) > _LONG_ROW)) == _ROWS_TO_JUDGE_BY // 5:
            break
    return top


def _filled(row: list[Any]) -> int:
    return len(row) - row.count("")


def _has_number(row: list[Any]) -> bool:
    return any(as_text(cell).lstrip("+-")[:1].isdecimal() for cell in row)


def _is_comment(row: list[Any]) -> bool:
    first = as_text(row[0])
    is_marked = re.match(r"#(?!\d)", first) and not SPREADSHEET_ERROR.fullmatch(first)
    return bool(is_marked) and not _has_number(row[1:])


def _header_position(rows: list[list[Any]]) -> int:
    """The first row that is about as full as the body. Titles and comments above it are not."""
    marked = next((n for n, row in enumerate(rows) if not as_text(row[0]).startswith("#")), 0)
    for position, row in enumerate(rows[:10]):
        cells = {as_text(cell).lstrip("#") for cell in row} - {""}
        if cells and cells <= _CBIOPORTAL_TYPES:  # only a line of priorities may still follow
            later = range(position + 1, len(rows))
            return next((n for n in later if not _has_number(rows[n])), 0)
    counts = [_filled(row) for row in rows]
    usual = sorted(counts[len(counts) // 2 :])[len(counts) // 4]
    for position, (row, count) in enumerate(zip(rows[:-1], counts, strict=False)):
        first, below = as_text(row[0]), rows[max(position + 1, marked)]
        is_title = count == 1 < usual and first
        is_comment = first.startswith("#") and count < usual
        may_give_way = first.startswith("#") or (first and count < counts[position + 1])
        header_follows = may_give_way and _has_number(rows[-1]) and not _has_number(below)
        if count >= usual - 1 and not (is_title or is_comment or header_follows):
            return position
    return 0


def _lacks_row_name_cell(header: list[str], rows: list[list[Any]]) -> bool:
    """R writes no header cell above the row names. A delimiter that ends each row looks alike."""
    longer = [row for row in rows if len(row) == len(header) + 1]
    return (
        len(longer) > len(rows) / 2
        and len({row[0] for row in longer}) == len(longer)
        and any(as_text(row[-1]) for row in longer)
    )


def _fit(rows: Iterable[Row], header: list[str], path: Path, short: list[Row]) -> Iterator[Row]:
    """Rows as wide as the header. Those that had to be filled up are added to `short`."""
    width = len(header)
    named = max(position for position, name in enumerate(header, 1) if name or position == 1)
    for number, row in rows:
        if len(row) != width:
            if any(map(as_text, row[width:])):
                raise _ragged(path, number, len(row), width)
            if _is_comment(row):
                continue
            if 1 < len(row) < named:  # a single cell is a note
                short.append((number, row))
            row = row[:width] + [""] * (width - len(row))
        if tidy(row[-1]) != header[-1] or [tidy(cell) for cell in row] != header:
            yield number, row  # unless it is the header again, as when files are joined


def _ragged(path: Path, number: int, found: int, width: int) -> InputError:
    return InputError(
        f"Row {number} of {path} has {found} cells, but its header has {width}. Give every row a "
        "cell for each column, and quote cells that hold the delimiter, such as numbers with "
        "commas."
    )


def _rows(path: Path, worksheet: Any) -> tuple[str, Iterator[Row]]:
    """The delimiter, which is empty for a workbook, and the rows that are not blank."""
    delimiter = "" if is_binary_table(path) else _delimiter(path)
    rows = _text_rows(path, delimiter) if delimiter else _workbook_rows(path, worksheet)
    return delimiter, ((number, row) for number, row in rows if any(map(as_text, row)))


def _delimiter(path: Path) -> str:
    """The one that splits the most lines alike. Rows may be a cell short, as R's headers are."""
    with open_text(path) as text:
        lines = _top((line for line in text if line.strip()), len)

    def agreement(delimiter: str) -> int:
        if not any(delimiter in line for line in lines):
            return 0
        widths = Counter(map(len, csv.reader(lines, delimiter=delimiter, skipinitialspace=True)))
        usual = widths.most_common(1)[0][0]
        return 0 if usual == 1 else widths[usual] + min(1, widths[usual - 1]) * (usual > 2)

    if not lines:
        raise InputError(f"{path} is empty.")
    scores = {delimiter: agreement(delimiter) for delimiter in _DELIMITERS}
    best = max(scores, key=scores.__getitem__)
    return " " if not scores[best] and agreement(" ") >= len(lines) else best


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
                    _check_extent(path, archive, member)
        with path.open("rb") as file:
            book = load_workbook(file)
        if worksheet is not None:
            names = [choose("worksheet", worksheet, book.sheet_names, path.name)]
        else:
            names = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        merged = path.suffix.lower() != ".ods"  # which the library cannot tell of
        sheets = [book.get_sheet_by_name(name, load_merged_cells=merged) for name in names]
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
    return enumerate(rows, 1)


def _check_extent(path: Path, archive: zipfile.ZipFile, member: str) -> None:
    """A sheet is read as one rectangle, so a stray cell far from the table could fill memory."""

    def area(column: bytes, row: bytes) -> int:
        return int(row) * sum((c - ord("@")) * 26**place for place, c in enumerate(column[::-1]))

    with archive.open(member) as sheet:
        corner = _DECLARED_CORNER.search(sheet.read(2**12))
    if corner and area(corner[1], corner[2]) <= _MOST_BLANK_CELLS:
        return
    filled, columns, rows = 0, {b"A"}, b"1"
    for cell in _FILLED_CELL.finditer(archive.read(member)):
        filled, rows = filled + 1, cell[2]
        columns.add(cell[1])
    last = max(columns, key=lambda letters: (len(letters), letters))
    if (size := area(last, rows)) > _MOST_BLANK_CELLS + 10 * filled:
        raise InputError(
            f"A sheet of {path} has {filled:,} filled cells but reaches column {last.decode()} and "
            f"row {int(rows):,}, so it would need about {size * _BYTES_PER_SHEET_CELL / 1e9:,.1f} "
            "GB of memory. Delete the stray cells out there, or copy the table to a new workbook."
        )


def _read_parquet(path: Path) -> Table:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(path) as file:
            about = file.metadata
            stored = sum(about.row_group(i).total_byte_size for i in range(about.num_row_groups))
            check_size(path.name, max(stored, about.num_rows * about.num_columns * 8))
            table = file.read()
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path} cannot be read as Parquet: {error}") from None
    if not table.num_rows:
        raise InputError(f"{path} has no rows.")
    names = table.column_names
    index = (table.schema.pandas_metadata or {}).get("index_columns", [])
    order = sorted(range(len(names)), key=lambda i: names[i] not in index)  # pandas puts it last
    columns = [
        cells.to_numpy()
        if pa.types.is_floating(cells.type) or pa.types.is_integer(cells.type)
        else mixed_column(cells.to_pylist())
        for cells in map(table.column, order)
    ]
    header = ["" if names[i].startswith("__index_level") else tidy(names[i]) for i in order]
    return Table(path.name, header, columns, range(2, table.num_rows + 2))
