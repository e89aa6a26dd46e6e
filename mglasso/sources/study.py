"""A series or a table as described samples, and a way to read their values afterwards."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from mglasso.errors import InputError
from mglasso.sources.design import fields_used
from mglasso.sources.geo.formats import geo_format
from mglasso.sources.geo.series import Series
from mglasso.sources.inputs import Entry, local_path
from mglasso.sources.measurements import Journal, Measurements
from mglasso.sources.names import listing, plain, unknown
from mglasso.sources.samples import Samples
from mglasso.sources.tables import layout
from mglasso.sources.tables.table import Table, read_table

Study = tuple[Samples, Callable[[], Measurements]]


def with_sheet(samples: Samples, entry: Entry, journal: Journal) -> Samples:
    if sheet := local_path(entry.get("sample_sheet")):
        layout.join_sheet(samples, sheet, journal)
    return samples


def open_series(series: Series, counts: Path | None, entry: Entry, journal: Journal) -> Study:
    lookup = layout.aliases(series.samples)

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
    samples = with_sheet(series.samples, entry, journal)
    return samples, (lambda: read_counts(counts)) if counts else series.read_values


def open_table(path: Path, entry: Entry, journal: Journal) -> Study:
    if geo_format(path):
        raise InputError(f"{path} is a GEO file. Name it with the key geo, not table.")
    if isinstance(entry.get("counts"), str):
        raise InputError("With table, the key counts takes true, to say that it holds raw counts.")
    table = read_table(path, entry.get("worksheet"))
    sheet_path = local_path(entry.get("sample_sheet"))
    sheet = read_table(sheet_path) if sheet_path else None
    used = set(map(plain, fields_used(entry)))
    described = [column for column, name in enumerate(table.header) if plain(name) in used]
    if sheet:
        key, in_header = layout.best_column(sheet, set(map(plain, table.header)))
        listed = set(map(plain, sheet.cells[:, key].tolist())) - {""}
        if in_header > 1:
            return _variables_in_rows(table, listed, entry, journal)
    names = layout.name_rows(table, entry.get("id_column"), described)
    samples = Samples(table.name, names)
    layout.add_columns(samples, table, names, described)
    with_sheet(samples, entry, journal)
    for name in fields_used(entry) or [None]:
        if name is None or not samples.has(name):
            raise _no_column(name, table, sheet)
    return samples, lambda: layout.samples_in_rows(table, names, described, entry, journal)


def _variables_in_rows(table: Table, listed: set[str], entry: Entry, journal: Journal) -> Study:
    samples = Samples(table.name, [name for name in table.header if plain(name) in listed])
    with_sheet(samples, entry, journal)
    return samples, lambda: layout.variables_in_rows(table, listed, entry, journal)


def _no_column(name: str | None, table: Table, sheet: Table | None) -> InputError:
    columns = [*(sheet.header if sheet else []), *filter(None, table.header)]
    if name is None:
        return InputError(f"Say with group_by which column holds the groups: {listing(columns)}.")
    advice = "" if sheet else " If its samples are its columns, describe them in a sample_sheet."
    return InputError(f"{unknown('column', name, columns, table.name)}{advice}")
