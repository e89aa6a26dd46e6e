"""A series or a table as described samples, and a way to read their values afterwards."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from mglasso.errors import InputError
from mglasso.sources.design import Design, fields_used
from mglasso.sources.geo.formats import geo_format
from mglasso.sources.geo.series import Series
from mglasso.sources.inputs import Entry, local_path
from mglasso.sources.measurements import Journal, Measurements
from mglasso.sources.names import listing, plain, unknown
from mglasso.sources.samples import Samples
from mglasso.sources.tables import layout
from mglasso.sources.tables.identifiers import name_rows, without_copied_rows
from mglasso.sources.tables.sheet import add_columns, aliases, join_sheet, key_column
from mglasso.sources.tables.table import Table, read_table

Study = tuple[Samples, Callable[[Design], Measurements]]


def open_series(series: Series, counts: Path | None, entry: Entry, journal: Journal) -> Study:
    lookup = aliases(series.samples)

    def read_counts(path: Path) -> Measurements:
        table = read_table(path)
        data = layout.variables_in_rows(table, lookup, entry, journal)
        if not data.samples:
            raise InputError(
                f"The columns of {path.name} ({listing(table.header, 5)}) are neither accessions "
                f"nor titles of {series.name}'s samples. Rename them, or analyse the file as a "
                "table with a sample_sheet and counts: true."
            )
        return replace(data, samples=[lookup[plain(name)] for name in data.samples])

    if counts is None and entry.get("counts"):
        raise InputError("With geo, the key counts takes the path of a table of counts.")
    join_sheet(series.samples, entry, journal)
    return series.samples, lambda _: read_counts(counts) if counts else series.read_values()


def open_table(path: Path, entry: Entry, journal: Journal) -> Study:
    if geo_format(path):
        raise InputError(f"{path} is a GEO file. Name it with the key geo, not table.")
    if isinstance(entry.get("counts"), str):
        raise InputError("With table, the key counts takes true, to say that it holds raw counts.")
    table = read_table(path, entry.get("worksheet"))
    if sheet_path := local_path(entry.get("sample_sheet")):
        sheet = read_table(sheet_path)
        key, in_header = key_column(sheet, {name: name for name in map(plain, table.header)})
        # Numbers in a sheet may match a few of the Entrez IDs in a header by chance.
        if in_header > max(1, min(len(sheet.cells), len(table.header)) / 4):
            listed = set(map(plain, sheet.cells[:, key].tolist())) - {""}
            return _samples_in_columns(table, listed, entry, journal)
    return _samples_in_rows(table, entry, journal)


def _samples_in_columns(table: Table, listed: set[str], entry: Entry, journal: Journal) -> Study:
    samples = Samples(table.name, [name for name in table.header if plain(name) in listed])
    join_sheet(samples, entry, journal)
    return samples, lambda _: layout.variables_in_rows(table, listed, entry, journal)


def _samples_in_rows(table: Table, entry: Entry, journal: Journal) -> Study:
    table = without_copied_rows(table, journal)
    used = set(map(plain, fields_used(entry)))
    described = [column for column, name in enumerate(table.header) if plain(name) in used]
    samples = Samples(table.name, name_rows(table, entry.get("id_column"), described))
    add_columns(samples, table, samples.names, described)
    join_sheet(samples, entry, journal)
    columns = list(dict.fromkeys([*samples.fields, *filter(None, table.header)]))
    if entry.get("group_by") is None:
        raise InputError(f"Say with group_by which column holds the groups: {listing(columns)}.")
    if absent := [name for name in fields_used(entry) if not samples.has(name)]:
        raise InputError(
            f"{unknown('column', absent[0], columns, table.name)} If its samples are its columns, "
            "describe them in a sample_sheet."
        )
    return samples, lambda design: layout.samples_in_rows(
        table, samples.names, described, design.group_of, entry, journal
    )
