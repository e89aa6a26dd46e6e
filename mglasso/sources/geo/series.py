"""A GEO record, whichever format it came in, and its tables. Only a line feed ends a line."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from mglasso.errors import InputError
from mglasso.sources.measurements import Measurements
from mglasso.sources.names import listing
from mglasso.sources.samples import Samples

Record = Mapping[str, list[str]]  # one sample's lines, by their names without "!Sample_"

_MISSING = re.compile(rb"\t(?![-\d]) *(?:(?:NA|#?N/A|null) *)?(?=[\t\n])", re.IGNORECASE)
_CELLS_AT_ONCE = 2**16


class SeveralPlatforms(InputError):
    def __init__(self, series: str, platforms: list[str]) -> None:
        super().__init__(
            f"{series} is measured platform by platform. Choose one with the key platform: "
            f"{listing(platforms)}."
        )
        self.platforms = platforms


@dataclass(frozen=True)
class Series:
    """The samples of one platform. Their values are read only when asked for."""

    path: Path
    name: str
    title: str
    platform: str
    samples: Samples
    characteristics: list[str]  # the fields that the submitter named
    has_values: bool
    read_values: Callable[[], Measurements]
    has_platform_table: bool = False


def first(record: Record, key: str, default: str = "") -> str:
    return record[key][0] if record.get(key) else default


def on_platform(
    series: str, records: Mapping[str, Record], platform: str | None
) -> tuple[str, dict[str, Record]]:
    """The platform and its samples. One is never picked unasked from several."""
    platforms = sorted({first(record, "platform_id") for record in records.values()})
    if platform is None and len(platforms) > 1:
        raise SeveralPlatforms(series, platforms)
    if platform is not None and platform not in platforms:
        raise InputError(f"{series} has no samples on {platform}, only on {listing(platforms)}.")
    chosen = platform or platforms[0]
    return chosen, {
        name: record for name, record in records.items() if first(record, "platform_id") == chosen
    }


def describe_samples(series: str, records: Mapping[str, Record]) -> tuple[Samples, list[str]]:
    """The samples' fields, and which of them are characteristics."""
    samples = Samples(series, list(records))
    for name, record in records.items():
        for channel, suffix in (("", ""), ("_ch1", ""), ("_ch2", " ch2")):
            for cell in filter(None, record.get(f"characteristics{channel}", [])):
                # Each cell is read by its own key, since rows shift when a sample lacks one.
                key, colon, value = cell.partition(":")
                key, value = (key, value) if colon and key.strip() else ("characteristics", cell)
                samples.add(key + suffix, name, value)
    characteristics = list(samples.fields)
    lines = dict.fromkeys(line for record in records.values() for line in record)
    for line in (line for line in lines if not line.startswith("characteristics")):
        key = line.removesuffix("_ch1")
        key = f"sample_{key}" if samples.has(key) else key
        for name, record in records.items():
            for value in record.get(line, []):
                samples.add(key, name, value)
    return samples, characteristics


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
