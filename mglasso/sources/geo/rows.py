"""The tab-separated tables inside GEO's files. Only a line feed ends a line."""

import csv
import io
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from mglasso.errors import InputError

_MISSING = ["", "NA", "na", "N/A", "n/a", "#N/A", "null", "Null", "NULL", "NaN", "nan", "NAN"]
_CELLS_AT_ONCE = 2**20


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


def read_values(
    lines: Iterator[bytes], width: int, columns: Sequence[int], path: Path
) -> tuple[list[str], np.ndarray]:
    """The IDs, always as text, and the numbers in the given columns."""
    ids: list[str] = []
    blocks = [np.empty((0, len(columns)))]
    while chunk := list(islice(lines, max(1, _CELLS_AT_ONCE // width))):
        # pandas would pad a short row with missing values.
        if ragged := [line for line in chunk if line.count(b"\t") != width - 1]:
            raise damaged(path, f"the row of '{cells(ragged[0])[0][:40]}' lacks or gains cells")
        ids += cells(b"\t".join([line[: line.index(b"\t")] for line in chunk]))
        blocks.append(_parse(b"".join(chunk), columns, path))
    if len(set(ids)) < len(ids):
        raise damaged(path, f"the ID '{Counter(ids).most_common(1)[0][0]}' has several rows")
    values = np.concatenate(blocks)
    values[np.isinf(values)] = np.nan
    return ids, values


def _parse(text: bytes, columns: Sequence[int], path: Path) -> np.ndarray:
    import pandas as pd

    if b"\0" in text:
        raise damaged(path, "it holds binary data")
    try:
        frame = pd.read_csv(
            io.BytesIO(text.replace(b'"', b"").replace(b"\r", b"")),
            sep="\t",
            header=None,
            usecols=columns,
            dtype=float,
            na_values=_MISSING,
            keep_default_na=False,
            quoting=csv.QUOTE_NONE,
            lineterminator="\n",
            encoding="latin-1",
            low_memory=False,
        )
    except ValueError as error:
        raise damaged(path, f"a value is not a number ({str(error)[:100]})") from None
    return frame[list(columns)].to_numpy()
