"""Numbers as people write them, with either decimal mark and with digits grouped."""

import re
from collections.abc import Sequence

import numpy as np

from mglasso.errors import InputError
from mglasso.sources.names import NO_VALUE
from mglasso.sources.tables.rows import EITHER_WAY
from mglasso.sources.tables.table import Table

_OTHER_MARK = {".": ",", ",": "."}
_NUMBER = {
    mark: re.compile(
        rf"[+-]?(?=[{mark}]?\d)(\d*|[1-9]\d{{0,2}}([{other} '’\xa0\u202f]\d{{2,3}})*"
        rf"[{other} '’\xa0\u202f]\d{{3}})([{mark}]\d*)?([eE][+-]?\d+)?"
    )
    for mark, other in _OTHER_MARK.items()
}
_GROUPING = {
    mark: str.maketrans(mark, ".", other + " '’\xa0\u202f") for mark, other in _OTHER_MARK.items()
}


def read_numbers(
    table: Table, columns: Sequence[int], decimal: str | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """One row of values per column, NaN where missing, and a mask of the cells that hold text."""
    readings = _readings(table, decimal)
    values = np.full((len(columns), len(table.cells)), np.nan)
    is_text = np.zeros(values.shape, bool)
    for position, column in enumerate(columns):
        cells = table.cells[:, column]
        if (simple := _simple_numbers(cells, readings)) is not None:
            values[position] = simple
            continue
        try:
            numbers = [_number(cell, readings) for cell in cells.tolist()]
        except KeyError as doubt:
            row = cells.tolist().index(doubt.args[0])
            raise _in_doubt(locate(table, row, column)) from None
        values[position] = numbers
        is_text[position] = [number is None for number in numbers]
    return values, is_text


def respell_numbers(
    field: str, cells: list[str], origin: Table | None, decimal: str | None
) -> list[str]:
    """A field's cells with their numbers as Python writes them, read as `origin` would be."""
    column = np.array(cells, dtype=np.dtypes.StringDType())[:, None]
    readings = _readings(origin or Table(field, [field], column, [], "\t"), decimal)
    try:
        numbers = [_number(cell, readings) for cell in cells]
    except KeyError as doubt:
        raise _in_doubt(f"The field {field} holds '{doubt.args[0]}'") from None
    # What Python reads rightly keeps its spelling, since batches 1.1 and 1.10 are not the same.
    return [
        cell if number is None or np.isnan(number) or number == as_float(cell) else repr(number)
        for cell, number in zip(cells, numbers, strict=True)
    ]


def as_float(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return np.nan


def _in_doubt(place: str) -> InputError:
    return InputError(
        f"{place}, whose mark could be a decimal mark or separate thousands. Say which is the "
        'decimal mark with the key decimal: "." or ",".'
    )


def _simple_numbers(cells: np.ndarray, readings: dict[str, str]) -> np.ndarray | None:
    """The whole column at once, if it holds only ungrouped numbers and the commonest gaps."""
    if (np.strings.find(cells, "_") >= 0).any():  # Python would read 1_2 as 12
        return None
    if readings.get(".") != ".":
        if readings.get(",") != "," or (np.strings.find(cells, ".") >= 0).any():
            return None
        cells = np.strings.replace(cells, ",", ".")
    if (gaps := (cells == "") | (cells == "NA")).any():
        cells = np.where(gaps, "nan", cells)
    try:
        return cells.astype(float)
    except ValueError:
        return None


def locate(table: Table, row: int, column: int) -> str:
    return (
        f"In {table.name}, row {table.row_numbers[row]} of '{table.label(column)}' holds "
        f"'{table.cells[row, column][:40]}'"
    )


def _readings(table: Table, decimal: str | None) -> dict[str, str]:
    """The decimal mark by which to read 1.234, and 1,234. One that stays in doubt is absent."""
    shown = [decimal] if decimal else [mark for mark in ".," if _shows(table, mark)]
    if len(shown) == 1:
        return dict.fromkeys(".,", shown[0])
    if shown and not table.delimiter:  # a workbook with some numbers typed as text
        return {}
    usual = "," if table.delimiter == ";" else "."
    return {usual: usual}


def _shows(table: Table, mark: str) -> bool:
    """Whether some number can be read only with this decimal mark."""
    return any(
        _NUMBER[mark].fullmatch(cell) and not _NUMBER[_OTHER_MARK[mark]].fullmatch(cell)
        for block in np.array_split(table.cells, 1 + table.cells.size // 2**16)
        for cell in block[np.strings.find(block, mark) >= 0].tolist()
    )


def _number(cell: str, readings: dict[str, str]) -> float | None:
    if cell.casefold() in NO_VALUE:
        return np.nan
    text = cell.replace("−", "-").removesuffix("%").rstrip()
    marks = ".,"
    if doubt := EITHER_WAY.fullmatch(text):
        if doubt[1] not in readings:
            raise KeyError(cell)
        marks = readings[doubt[1]]
    for mark in marks:
        if _NUMBER[mark].fullmatch(text):
            return float(text.translate(_GROUPING[mark])) / (100 if cell.endswith("%") else 1)
    return None
