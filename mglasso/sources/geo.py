"""The Gene Expression Omnibus's files: series matrices, family SOFT files, DataSets and platforms.

They are told apart by content, and only a line feed ends a line. GEOparse reads SOFT descriptions,
but not the tables, since it would turn the ID 007 into 7.
"""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from mglasso.errors import InputError, listing
from mglasso.sources.measurements import Measurements
from mglasso.sources.reading import edges, open_bytes
from mglasso.sources.samples import Samples

Record = Mapping[str, list[str]]  # one sample's lines, by their names without "!Sample_"

_MISSING = re.compile(rb"\t(?![-\d]) *(?:(?:NA|#?N/A|null) *)?(?=[\t\n])", re.IGNORECASE)
_CELLS_AT_ONCE = 2**16
# GEO quotes cells but does not escape the quotes inside them, which defeats a CSV reader.
_CELL = re.compile(r'\t(?:"([^\t]*(?:\t(?!")[^\t]*)??)"(?=\t|\Z)|([^\t]*))')
_ESSENTIAL = ("characteristics", "title", "source_name", "platform_id", "data_row_count")

_Row = tuple[str, list[str]]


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


def geo_format(path: Path) -> str | None:
    start = decode(edges(path)[0]).lstrip()
    if start.startswith(("!Series_", "!Sample_")):
        return "matrix"
    return "soft" if start.startswith("^") else None


def read_series(path: Path, platform: str | None = None) -> Series:
    if found := geo_format(path):
        return {"matrix": read_matrix, "soft": read_soft}[found](path, platform)
    start = decode(edges(path)[0]).strip()[:40]
    raise InputError(
        f"{path} is not a series matrix, family SOFT or GDS file: "
        + (
            f"it starts with {start!r}. For a plain table, use the key table."
            if start
            else "it is empty."
        )
    )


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


@dataclass(frozen=True)
class Section:
    kind: str  # series, platform, annotation, sample, dataset or subset
    name: str
    record: Record
    header: list[str]  # of its table, if it has one
    lines: Iterator[bytes]  # the table's rows, which last until the next section is asked for


def sections(path: Path) -> Iterator[Section]:
    from GEOparse.GEOparse import parse_metadata

    def section(lines: Iterator[bytes]) -> Section:
        kind, _, name = described[0][1:].partition("=")
        header = cells(line) if (line := next(lines, None)) else []
        return Section(kind.strip().lower(), name.strip(), parse_metadata(described), header, lines)

    described: list[str] = []
    with open_bytes(path) as stream:
        for line in map(decode, stream):
            if line.startswith("^"):
                if described:
                    yield section(iter(()))
                described = [line]
            elif line.startswith("!series_table_begin"):  # a supplement, amid the series' lines
                deque(table_lines(stream, path), maxlen=0)
            elif described and line.startswith("!") and line.strip().endswith("_table_begin"):
                yield (found := section(table_lines(stream, path)))
                deque(found.lines, maxlen=0)
                described = []
            elif described and not line.strip().endswith("_table_end"):
                described.append(line)
            elif line.strip():
                raise damaged(path, f"the line '{line[:40]}' stands outside any table or entry")
        if described:
            yield section(iter(()))


def read_soft(path: Path, platform: str | None) -> Series:
    found, with_rows = [], set()
    for section in sections(path):
        found.append(section)
        if next(section.lines, None):
            with_rows.add(section.name)
    kinds = {section.kind for section in found}
    if "dataset" in kinds:
        return _dataset(path, found, platform)
    if not kinds >= {"series", "sample"}:
        raise InputError(
            f"{path.name} holds no series with samples. If it describes a platform, name it with "
            "the key annotation."
        )
    return _family(path, found, with_rows, platform)


def platform_table(
    path: Path, platform: str | None, choose: Callable[[list[str]], list[int]]
) -> dict[str, list[str]]:
    """The columns that `choose` picks from the header of a platform's table, by their headings."""
    for section in sections(path):
        is_platform = section.kind in ("platform", "annotation") and section.header
        if is_platform and platform in (None, section.name):
            chosen, rows = choose(section.header), []
            for line in section.lines:
                check_width(path, [line], len(section.header))
                row = cells(line)
                rows.append([row[column] for column in chosen])
            check_row_count(path, len(rows), first(section.record, "data_row_count"))
            return {section.header[c]: [row[k] for row in rows] for k, c in enumerate(chosen)}
    raise damaged(path, "it holds no platform table")


def _family(
    path: Path, found: list[Section], with_rows: Collection[str], platform: str | None
) -> Series:
    about = next(section for section in found if section.kind == "series")
    members = {section.name: section for section in found if section.kind == "sample"}
    if lost := set(about.record.get("sample_id", [])) - set(members):
        raise damaged(path, f"it lists {min(lost)} but does not hold it")
    records = {name: {"geo_accession": [name], **member.record} for name, member in members.items()}
    platform, chosen = on_platform(about.name, records, platform)
    samples, characteristics = describe_samples(about.name, chosen)
    return Series(
        path,
        about.name,
        first(about.record, "title"),
        platform,
        samples,
        characteristics,
        has_values=any(name in with_rows for name in chosen),
        read_values=partial(_read_family_values, path, set(chosen)),
        has_platform_table=platform in with_rows,
    )


def _read_family_values(path: Path, samples: set[str]) -> Measurements:
    import pandas as pd

    columns = {}
    index = pd.Index([])
    for section in sections(path):
        if section.kind == "sample" and section.name in samples:
            probes, values = _sample_values(section, path)
            if len(set(probes)) < len(probes):
                probes = _numbered(probes)
            if probes != index.tolist():  # samples mostly share one order, and so one index
                index = pd.Index(probes)
            columns[section.name] = pd.Series(values, index)
    table = pd.DataFrame(columns)
    # A series matrix has this order, so the two formats give the same first k genes.
    table = table.loc[sorted(table.index, key=lambda id_: id_.zfill(20 * id_.isdecimal()))]
    return Measurements(
        table.to_numpy(), [id_.partition("\t")[0] for id_ in table.index], list(table)
    )


def _numbered(probes: list[str]) -> list[str]:
    """Samples are joined by probe, so the repeats of a probe are told apart by their order."""
    seen: Counter[str] = Counter()
    numbered = []
    for probe in probes:
        numbered.append(f"{probe}\t{seen[probe]}" if seen[probe] else probe)
        seen[probe] += 1
    return numbered


def _sample_values(section: Section, path: Path) -> tuple[list[str], np.ndarray]:
    header = [name.upper() for name in section.header or ["ID_REF", "VALUE"]]
    if "VALUE" not in header[1:]:
        raise damaged(path, f"the table of {section.name} has no VALUE column")
    probes, values = read_values(section.lines, len(header), [header.index("VALUE", 1)], path)
    check_row_count(path, len(probes), first(section.record, "data_row_count"))
    return probes, values[:, 0]


def _dataset(path: Path, found: list[Section], platform: str | None) -> Series:
    about = next(section for section in found if section.kind == "dataset")
    names = [name for section in found for name in section.header if name.startswith("GSM")]
    if not names:
        raise damaged(path, "it has no table of values")
    on = [first(about.record, "platform")]
    records = {
        name: {"geo_accession": [name], "platform_id": on, "characteristics": []} for name in names
    }
    for subset in (section.record for section in found if section.kind == "subset"):
        for name in records.keys() & first(subset, "sample_id").split(","):
            cell = f"{first(subset, 'type')}: {first(subset, 'description')}"
            records[name]["characteristics"].append(cell)
    platform, chosen = on_platform(about.name, records, platform)
    samples, characteristics = describe_samples(about.name, chosen)
    read = partial(_read_dataset_values, path, names, first(about.record, "feature_count"))
    title = first(about.record, "title")
    return Series(path, about.name, title, platform, samples, characteristics, True, read)


def _read_dataset_values(path: Path, samples: list[str], declared_rows: str) -> Measurements:
    found = sections(path)
    table = next(section for section in found if samples[0] in section.header)
    columns = [table.header.index(sample) for sample in samples]
    probes, values = read_values(table.lines, len(table.header), columns, path)
    check_row_count(path, len(probes), declared_rows)
    return Measurements(values, probes, samples)
