"""MaxQuant's proteinGroups.txt."""

from dataclasses import replace

import numpy as np

from mglasso.sources.annotation import Names, classify
from mglasso.sources.formats.assay import Assay, Source, assay_of, finite_numbers
from mglasso.sources.samples import Samples
from mglasso.sources.table import TEXT, Table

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
    reasons = _flags(source.table, proteins)
    unused = _left_out(source, proteins, reasons)
    table = source.table.rows(reasons == "")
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
    assay = assay_of(source, samples, values, leading, table.row_numbers, genes)
    return replace(assay, log2="auto", unused=unused)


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


def _flags(table: Table, proteins: int) -> np.ndarray:
    """Why each row is no protein to analyse, or an empty string."""
    headings, ids = _headings(table), np.array(table.text(proteins), TEXT)
    reasons = np.full(len(table), "", TEXT)
    for reason, (titles, prefix) in reversed(_FLAGS.items()):
        if prefix:
            reasons[np.strings.startswith(ids, prefix)] = reason
        for column in (headings.index(title) for title in titles if title in headings):
            reasons[np.array(table.text(column)) == "+"] = reason
    return reasons


def _left_out(source: Source, proteins: int, reasons: np.ndarray) -> list[tuple[Names, str]]:
    table, headings = source.table.rows(reasons != ""), _headings(source.table)
    columns = [proteins, *(c for c, heading in enumerate(headings) if heading == "gene names")]
    unused = []
    for reason, *cells in zip(reasons[reasons != ""], *map(table.text, columns), strict=True):
        source.journal.drop("variable", cells[0].split(";")[:1], reason)
        unused.append((classify(";".join(cells).split(";")), reason))
    return unused
