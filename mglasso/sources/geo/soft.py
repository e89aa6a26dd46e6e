"""SOFT files: a series' family file, a GEO DataSet, or a platform's table.

GEOparse reads the descriptions. The tables are read here, since it would turn the ID 007 into 7.
"""

from collections import Counter, deque
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from mglasso.errors import InputError
from mglasso.sources.geo.series import (
    Record,
    Series,
    cells,
    check_row_count,
    check_width,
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
