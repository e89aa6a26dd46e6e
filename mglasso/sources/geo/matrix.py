"""Series matrix files."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from mglasso.sources.geo.series import (
    Record,
    Series,
    cells,
    check_row_count,
    damaged,
    decode,
    describe_samples,
    first,
    on_platform,
    read_values,
    table_lines,
)
from mglasso.sources.measurements import Measurements
from mglasso.sources.reading import open_bytes

# GEO quotes cells but does not escape the quotes inside them, which defeats a CSV reader.
_CELL = re.compile(r'\t(?:"([^\t]*(?:\t(?!")[^\t]*)??)"(?=\t|\Z)|([^\t]*))')
_ESSENTIAL = ("characteristics", "title", "source_name", "platform_id", "data_row_count")

_Row = tuple[str, list[str]]


def read_matrix(path: Path, platform: str | None) -> Series:
    with open_bytes(path) as stream:
        about, records = _read_header(stream, path)
        lines = table_lines(stream, path)
        has_values = bool(next(lines, None) and next(lines, None))
    name = first(about, "geo_accession", path.name)
    platform, chosen = on_platform(name, records, platform)
    samples, characteristics = describe_samples(name, chosen)
    read = partial(_read_table, path)
    if not has_values:
        _check_rows(path, 0, records)
    title = first(about, "title")
    return Series(path, name, title, platform, samples, characteristics, has_values, read)


def _read_header(stream: Iterator[bytes], path: Path) -> tuple[Record, dict[str, Record]]:
    """The lines about the series, and each sample's record."""
    lines: list[list[str]] = [[]]
    for line in map(decode, stream):
        if line.startswith("!series_matrix_table_begin"):
            rows = [_split(" ".join(parts).rstrip(" ")) for parts in lines]
            return dict(_rows_of("!Series_", rows)), _records(_rows_of("!Sample_", rows), path)
        if line.startswith("!"):
            lines.append([line])
        elif line.strip():
            lines[-1].append(line)  # a submitter's text went on over a line break
    raise damaged(path, "it ends before its table begins")


def _split(line: str) -> _Row:
    return line.partition("\t")[0], [quoted or bare for quoted, bare in _CELL.findall(line)]


def _rows_of(prefix: str, rows: list[_Row]) -> list[_Row]:
    return [(key.removeprefix(prefix), values) for key, values in rows if key.startswith(prefix)]


def _records(rows: list[_Row], path: Path) -> dict[str, Record]:
    names = dict(rows).get("geo_accession")
    if not names or len(set(names)) < len(names):
        raise damaged(path, "its !Sample_geo_accession line is missing or repeats a sample")
    records: dict[str, dict[str, list[str]]] = {name: defaultdict(list) for name in names}
    for key, values in rows:
        if len(values) == len(names):
            for name, value in zip(names, values, strict=True):
                records[name][key].append(value)
        elif key.startswith(_ESSENTIAL):
            raise damaged(path, f"!Sample_{key} has {len(values)} cells for {len(names)} samples")
    return dict(records)


def _read_table(path: Path) -> Measurements:
    with open_bytes(path) as stream:
        _, records = _read_header(stream, path)
        lines = table_lines(stream, path)
        header = cells(next(lines))
        if sorted(header[1:]) != sorted(records):
            raise damaged(path, "the table's columns are not the samples that it describes")
        probes, values = read_values(lines, len(header), range(1, len(header)), path)
        if any(line.strip() for line in stream):
            raise damaged(path, "it goes on after the end of its table")
    _check_rows(path, len(probes), records)
    return Measurements(values, probes, header[1:])


def _check_rows(path: Path, found: int, records: dict[str, Record]) -> None:
    for record in records.values():
        check_row_count(path, found, first(record, "data_row_count"))
