"""Columns that describe samples, and sample sheets, which are matched to the data by name."""

import re
from collections import Counter
from collections.abc import Collection, Mapping

import numpy as np

from mglasso.errors import InputError
from mglasso.sources.inputs import Entry, local_path
from mglasso.sources.measurements import Journal
from mglasso.sources.names import listing, plain
from mglasso.sources.samples import Samples
from mglasso.sources.tables.table import Table, read_table

_RIVAL_SHARE = 0.75
_KEY_NAME = re.compile(r"sample([ _.]?(id|name|no|number))?")


def add_columns(samples: Samples, table: Table, names: list[str], columns: Collection[int]) -> None:
    for column in columns:
        samples.origins[plain(table.label(column))] = table
        for name, value in zip(names, table.cells[:, column].tolist(), strict=True):
            samples.add(table.label(column), name, value)


def join_sheet(samples: Samples, entry: Entry, journal: Journal) -> None:
    """Add the columns of the entry's sample sheet as fields, in place of any of the same name."""
    if not (path := local_path(entry.get("sample_sheet"))):
        return
    sheet = read_table(path)
    lookup = aliases(samples)
    key, matched = key_column(sheet, lookup)
    if not matched:
        raise InputError(
            f"No column of {path.name} holds the names of the samples in {samples.source}, which "
            f"are taken to be {listing(samples.names, 5)}. Spell them alike in both files: R, for "
            "one, turns 1-a into X1.a. If a table's samples are its rows, id_column says which "
            "column names them; if they are its columns, its header must."
        )
    listed = sheet.cells[:, key].tolist()
    strangers = [name for name in listed if name and plain(name) not in lookup]
    journal.drop("sample", strangers, f"in {path.name} but not in the data")
    for title in filter(samples.has, sheet.header):
        samples.values(title).clear()
    names = [lookup.get(plain(name), "") for name in listed]
    add_columns(samples, sheet, names, range(len(sheet.header)))
    for values in samples.fields.values():
        values.pop("", None)


def aliases(samples: Samples) -> dict[str, str]:
    """Each sample under its name and, if no other shares it, its title."""
    titles = [(plain(v[0]), name) for name, v in samples.fields.get("title", {}).items()]
    counts = Counter(title for title, _ in titles)
    names = {plain(name): name for name in samples.names}
    if alike := [name for name in samples.names if names[plain(name)] != name]:
        raise InputError(
            f"The samples '{alike[0]}' and '{names[plain(alike[0])]}' in {samples.source} differ "
            "only in spelling, so they cannot be matched by name. Rename one."
        )
    return {title: name for title, name in titles if counts[title] == 1} | names


def key_column(sheet: Table, lookup: Mapping[str, str]) -> tuple[int, int]:
    """The column that names the most samples, and how many. `lookup` has their plain names.

    Numbered samples also match a column of row numbers, which would give each another's group.
    """
    found = [[lookup.get(plain(cell), "") for cell in column.tolist()] for column in sheet.cells.T]
    counts = [len(set(names) - {""}) for names in found]
    best = int(np.argmax(counts))
    rivals = [
        column
        for column, names in enumerate(found)
        if counts[column] >= _RIVAL_SHARE * counts[best] > 1
        and any("" != own != other != "" for own, other in zip(names, found[best], strict=True))
    ]
    if rivals:
        headed = [c for c in (best, *rivals) if _KEY_NAME.fullmatch(plain(sheet.header[c]))]
        if len(headed) != 1:
            raise InputError(
                f"Several columns of {sheet.name} could name the samples, and they disagree: "
                f"{listing(map(sheet.label, (best, *rivals)))}. Head only the right one 'sample'."
            )
        best = headed[0]
    return best, counts[best]
