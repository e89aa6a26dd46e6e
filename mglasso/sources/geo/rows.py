"""The tab-separated tables inside GEO's files. Only a line feed ends a line."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from mglasso.errors import InputError

_MISSING = re.compile(rb"\t(?![-\d]) *(?:(?:NA|#?N/A|null) *)?(?=[\t\n])", re.IGNORECASE)
_CELLS_AT_ONCE = 2**16


def damaged(path: Path, fault: str) -> InputError:
    return InputError(f"{path.name} is damaged: {fault}. Get it again.")


def decode(line: bytes) -> str:
    # Submitters' text comes in any encoding, and a stray byte in it should not stop a study.
    return line.decode("utf-8-sig", errors="replace").rstrip("\r\n")


def cells(line: bytes) -> list[str]:
    return [cell.strip(' "') for cell in line.decode(errors="replace").rstrip("\r\n").split("\t")]


def table_lines(stream: Iterator[bytes], path: Path) -> Iterator[bytes]:
    """A table's lines up to its end marker, whose absence is an error."""
    for line in stream:
        if line[:1] in b"!^" and (line[:1] == b"^" or b"_table_" in line):
            if b"_table_end" in line:
                return
            break
        if not line.isspace():
            yield line
    raise damaged(path, "a table is cut short")


def check_row_count(path: Path, found: int, declared: str) -> None:
    if declared.isdecimal() and found < int(declared):
        raise InputError(
            f"{path.name} declares {declared} rows in a table that has {found}. Get it again or, "
            "if you cut it down yourself, delete its data_row_count lines."
        )


def check_width(path: Path, lines: list[bytes], width: int) -> None:
    if ragged := [line for line in lines if line.count(b"\t") != width - 1]:
        raise damaged(path, f"the row of '{cells(ragged[0])[0][:40]}' lacks or gains cells")


def read_values(
    lines: Iterator[bytes], width: int, columns: Sequence[int], path: Path
) -> tuple[list[str], np.ndarray]:
    """The IDs, always as text, and the numbers in the given columns."""
    ids: list[str] = []
    values = bytearray()  # grows in place, where joining arrays would hold the table twice
    while chunk := list(islice(lines, max(1, _CELLS_AT_ONCE // width))):
        check_width(path, chunk, width)
        ids += cells(b"\t".join([line[: line.index(b"\t")] for line in chunk]))
        values += _parse(chunk, columns, path).data
    if len(set(ids)) < len(ids):
        raise damaged(path, f"the ID '{Counter(ids).most_common(1)[0][0]}' has several rows")
    return ids, np.frombuffer(values).reshape(-1, len(columns))


def _parse(lines: list[bytes], columns: Sequence[int], path: Path) -> np.ndarray:
    load = partial(np.loadtxt, delimiter="\t", usecols=columns, comments=None, encoding="latin-1")
    try:
        block = load(lines)
    except ValueError:
        try:
            text = b"".join(lines).replace(b'"', b"").replace(b"\r\n", b"\n")
            block = load(_MISSING.sub(b"\tnan", text).split(b"\n"))
        except ValueError as error:
            fault = str(error).partition(" to float")[0][:100]
            raise damaged(path, f"a value is not a number ({fault})") from None
    block[np.isinf(block)] = np.nan
    return block.ravel()
