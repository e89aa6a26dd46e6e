"""A table's columns, and the numbers in them as people write them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from mglasso.errors import InputError
from mglasso.sources.names import as_float, choose, is_missing

TEXT = np.dtypes.StringDType()
_EITHER_WAY = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")  # a fraction, or thousands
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

_Marks = dict[str, str]  # the decimal mark by which to read 1.234, and 1,234; absent if in doubt


def as_text(cell: Any) -> str:
    """A stored value as a person would type it."""
    if cell is None or cell != cell:
        return ""
    return repr(cell).removesuffix(".0") if isinstance(cell, float) else str(cell).strip()


@dataclass(frozen=True)
class Table:
    """Each column holds numbers, if its file stores them as such, or else trimmed text."""

    name: str
    header: list[str]
    columns: list[np.ndarray]
    row_numbers: Sequence[int]  # as an editor shows them
    delimiter: str = ""
    spelt: Sequence[Any] = ()  # Arrow's arrays of the text, if numbers were already read from it

    def __len__(self) -> int:
        return len(self.row_numbers)

    def position(self, name: Any) -> int:
        return self.header.index(choose("column", name, self.header, self.name))

    def label(self, column: int) -> str:
        return self.header[column] or f"column {column + 1}"

    def text(self, column: int) -> list[str]:
        cells = self.columns[column]
        if cells.dtype == TEXT:
            return cells.tolist()
        return self.spelt[column].to_pylist() if self.spelt else list(map(as_text, cells.tolist()))

    def rows(self, kept: np.ndarray) -> Self:
        numbers = np.asarray(self.row_numbers)[kept].tolist()
        columns, spelt = [c[kept] for c in self.columns], [c.filter(kept) for c in self.spelt]
        return replace(self, columns=columns, row_numbers=numbers, spelt=spelt)

    def locate(self, row: int, column: int) -> str:
        return (
            f"In {self.name}, row {self.row_numbers[row]} of '{self.label(column)}' holds "
            f"'{self.text(column)[row][:40]}'"
        )

    def numbers(self, columns: Sequence[int], decimal: str | None) -> tuple[np.ndarray, np.ndarray]:
        """One row of values per column, NaN where missing, and a mask of the cells with text."""
        values = np.empty((len(columns), len(self)))
        is_text = np.zeros(values.shape, bool)
        for position, column in enumerate(columns):
            cells = self.columns[column]
            if self.spelt and decimal == ",":
                cells = np.array(self.text(column), TEXT)
            simple = _simple_numbers(cells, self._marks(decimal)) if cells.dtype == TEXT else cells
            if simple is not None:
                values[position] = simple
                continue
            texts, marks = cells.tolist(), self._marks(decimal)
            try:
                number_of = {cell: _number(cell, marks) for cell in dict.fromkeys(texts)}
            except KeyError as doubt:
                raise _in_doubt(self.locate(texts.index(doubt.args[0]), column)) from None
            values[position] = numbers = [number_of[cell] for cell in texts]
            is_text[position] = [number is None for number in numbers]
        return values, is_text

    def respell(self, field: str, cells: list[str], decimal: str | None) -> list[str]:
        """Cells of one of the columns, with their numbers as Python writes them."""
        if field in self.header and self.columns[self.header.index(field)].dtype != TEXT:
            return cells
        try:
            numbers = [_number(cell, self._marks(decimal)) for cell in cells]
        except KeyError as doubt:
            raise _in_doubt(f"The field {field} holds '{doubt.args[0]}'") from None
        # What Python reads rightly keeps its spelling, since batches 1.1 and 1.10 are not the same.
        return [
            cell if number is None or np.isnan(number) or number == as_float(cell) else repr(number)
            for cell, number in zip(cells, numbers, strict=True)
        ]

    def _marks(self, decimal: str | None) -> _Marks:
        return dict.fromkeys(".,", decimal) if decimal else self._evident_marks

    @cached_property
    def _evident_marks(self) -> _Marks:
        shown = [mark for mark in ".," if self._shows(mark)]
        if len(shown) == 1:
            return dict.fromkeys(".,", shown[0])
        if shown and not self.delimiter:  # a workbook with some numbers typed as text
            return {}
        usual = "," if self.delimiter == ";" else "."
        return {} if not shown and self._may_group_with(usual) else {usual: usual}

    def _marked(self, mark: str) -> Iterator[tuple[np.ndarray, list[str]]]:
        """Each column of text that has the mark, and its cells that do."""
        for cells in self.columns:
            if cells.dtype == TEXT and (found := np.strings.find(cells, mark) >= 0).any():
                yield cells, cells[found].tolist()

    def _shows(self, mark: str) -> bool:
        """Whether some number can be read only with this decimal mark."""
        stored = (cells for cells in self.columns if cells.dtype.kind == "f")
        if mark == "." and any((abs(np.modf(cells)[0]) > 0).any() for cells in stored):
            return True
        return any(
            _NUMBER[mark].fullmatch(cell) and not _NUMBER[_OTHER_MARK[mark]].fullmatch(cell)
            for _, marked in self._marked(mark)
            for cell in marked
        )

    def _may_group_with(self, mark: str) -> bool:
        """Whether a column has the likes of 1.002 beside 987, which fixed decimals never give."""
        return any(
            _EITHER_WAY.fullmatch(marked[0])
            and (np.strings.isdecimal(cells) & (np.strings.str_len(cells) == 3)).any()
            for cells, marked in self._marked(mark)
        )


def mixed_column(cells: Sequence[Any]) -> np.ndarray:
    """A column of stored values: numbers if they are all numbers or blank, and otherwise text."""
    kinds = set(map(type, cells))
    if kinds <= {float, int}:
        return np.array(cells)
    if float in kinds and all(isinstance(cell, float) or cell in ("", None) for cell in cells):
        return np.array([np.nan if cell == "" else cell for cell in cells], float)
    texts = list(map(as_text, cells))
    # A fourth decimal shows that a stored 1.234 has no thousands.
    sure = (
        f"{text}0" if isinstance(cell, float) and _EITHER_WAY.fullmatch(text) else text
        for cell, text in zip(cells, texts, strict=True)
    )
    return np.array(list(sure), TEXT)


def _in_doubt(place: str) -> InputError:
    return InputError(
        f"{place}, whose mark could be a decimal mark or separate thousands. Say which is the "
        'decimal mark with the key decimal: "." or ",".'
    )


def _simple_numbers(cells: np.ndarray, marks: _Marks) -> np.ndarray | None:
    """The whole column at once, if it holds only ungrouped numbers and the commonest gaps."""
    if (np.strings.find(cells, "_") >= 0).any():  # Python would read 1_2 as 12
        return None
    if marks.get(".") != ".":
        if (np.strings.find(cells, ".") >= 0).any():
            return None
        if marks.get(",") == ",":
            cells = np.strings.replace(cells, ",", ".")
    if (gaps := (cells == "") | (cells == "NA")).any():
        cells = np.where(gaps, "nan", cells)
    try:
        return cells.astype(float)
    except ValueError:
        return None


def _number(cell: str, marks: _Marks) -> float | None:
    text = cell.replace("−", "-").removesuffix("%").rstrip()
    candidates = ".,"
    if doubt := _EITHER_WAY.fullmatch(text):
        if doubt[1] not in marks:
            raise KeyError(cell)
        candidates = marks[doubt[1]]
    for mark in candidates:
        if _NUMBER[mark].fullmatch(text):
            return float(text.translate(_GROUPING[mark])) / (100 if cell.endswith("%") else 1)
    return np.nan if is_missing(cell) else None
