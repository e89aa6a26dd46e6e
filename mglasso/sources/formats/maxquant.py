"""MaxQuant's proteinGroups.txt."""

from dataclasses import replace

import numpy as np

from mglasso.sources.formats.assay import Assay, Source, assay_of, finite_numbers
from mglasso.sources.samples import Samples
from mglasso.sources.table import Table

_PROTEINS = ("protein ids", "majority protein ids")
# How the samples' columns start, the most comparable quantity first.
_QUANTITIES = ("lfq intensity ", "reporter intensity corrected ", "ibaq ", "intensity ")
_FLAGS = {  # the column that has a + for such a row, and how its IDs start
    "a decoy": (("reverse",), "REV__"),
    "a likely contaminant": (("potential contaminant", "contaminant"), "CON__"),
    "identified only by a modified site": (("only identified by site",), None),
}


def _headings(table: Table) -> list[str]:
    return [title.lower().replace(".", " ") for title in table.header]  # R puts dots for spaces


def recognises(source: Source) -> bool:
    headings = _headings(source.table)
    has_values = any(heading.startswith(_QUANTITIES) for heading in headings)
    return has_values and not set(_PROTEINS).isdisjoint(headings)


def read(source: Source) -> Assay:
    headings = _headings(source.table)
    proteins = headings.index(next(heading for heading in _PROTEINS if heading in headings))
    table = _without_flagged(source, proteins)
    start, columns = _quantity(source)
    values = finite_numbers(source, table, columns).T
    values[values == 0] = np.nan  # MaxQuant writes 0 for what it did not quantify
    names = [table.header[column] for column in columns]
    samples = Samples(table.name, names, short_names={name: name[len(start) :] for name in names})
    source.journal.step(
        f"The values are MaxQuant's {names[0][: len(start) - 1]} columns, with zeros as missing."
    )
    if (key := source.id_column(table)) is None:
        key = proteins
    leading = [ids.split(";")[0] for ids in table.text(key)]
    genes = {h: table.text(column) for column, h in enumerate(headings) if h == "gene names"}
    return replace(
        assay_of(source, samples, values, leading, table.row_numbers, genes), log2="auto"
    )


def _quantity(source: Source) -> tuple[str, list[int]]:
    """The samples' columns: those that the sample sheet names in full, or else the best."""
    table, sheet, ignored = source.table, source.sheet, source.ignored(source.table)
    found: dict[str, list[int]] = {start: [] for start in _QUANTITIES}
    for column, heading in enumerate(_headings(table)):
        for start in filter(heading.startswith, _QUANTITIES):
            found[start] += [column] * (column not in ignored and heading != "ibaq peptides")
    cells = [] if sheet is None else map(sheet.text, range(len(sheet.header)))
    listed = {cell.lower().replace(".", " ") for column in cells for cell in column}
    named = [start for start in _QUANTITIES if any(cell.startswith(start) for cell in listed)]
    start = next(start for start in (*named, *_QUANTITIES) if found[start])
    return start, found[start]


def _without_flagged(source: Source, proteins: int) -> Table:
    table, headings = source.table, _headings(source.table)
    ids, kept = table.text(proteins), np.ones(len(table), bool)
    for reason, (titles, prefix) in _FLAGS.items():
        flagged = np.array([bool(prefix and name.startswith(prefix)) for name in ids])
        for column in (headings.index(title) for title in titles if title in headings):
            flagged |= np.array(table.text(column)) == "+"
        names = (ids[row].split(";")[0] for row in np.flatnonzero(flagged & kept))
        source.journal.drop("variable", names, reason)
        kept &= ~flagged
    return table.rows(kept)
