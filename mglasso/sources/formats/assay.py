"""What every format is read from and into, and the steps that formats share."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress
from pathlib import Path

import numpy as np

from mglasso.errors import InputError, listing
from mglasso.sources.annotation import (
    DATE,
    Names,
    classify,
    is_gene_heading,
    names_nothing,
    row_genes,
)
from mglasso.sources.inputs import Entry
from mglasso.sources.measurements import Journal, Measurements
from mglasso.sources.names import as_list, plain, tidy
from mglasso.sources.samples import Samples, read_sheet
from mglasso.sources.table import Table
from mglasso.sources.table_files import read_table

# Rows that a spreadsheet's user, HTSeq, DEXSeq or STAR adds to the genes.
_SUMMARY = re.compile(
    r"(grand )?totals?|sum|mean|average|__\w+|_(ambiguous\w*|empty|lowaqual|notaligned)"
    r"|n_(unmapped|multimapping|nofeature|ambiguous)"
    r"|no_feature|ambiguous|too_low_aqual|not_aligned|alignment_not_unique",
    re.IGNORECASE,
)


@dataclass
class Source:
    path: Path
    entry: Entry
    journal: Journal

    @cached_property
    def table(self) -> Table:
        return read_table(self.path, self.entry.get("worksheet"))

    @cached_property
    def sheet(self) -> Table | None:
        return read_sheet(self.entry)

    def id_column(self, table: Table) -> int | None:
        """The column that the key id_column names. `none` says that the table has none."""
        name = self.entry.get("id_column")
        if name is None or (plain(name) == "none" and name not in table.header):
            return None
        return table.position(name)

    def ignored(self, table: Table) -> set[int]:
        return {table.position(name) for name in as_list(self.entry.get("ignore"))}


@dataclass
class Assay:
    """Described samples, their values, and the gene that the file gives for each variable."""

    samples: Samples
    data: Measurements
    genes: dict[str, Names]
    log2: str | bool = False  # the default of that key
    unused: list[tuple[Names, str]] = field(default_factory=list)  # what was left out, and why


def finite_numbers(source: Source, table: Table, columns: Sequence[int]) -> np.ndarray:
    """One row of values for each column. Any other text than a mark for a gap is refused."""
    values, is_text = table.numbers(columns, source.entry.get("decimal"))
    refuse_text(table, columns, values, is_text)
    return values


def refuse_text(
    table: Table, columns: Sequence[int], values: np.ndarray, is_text: np.ndarray
) -> None:
    if (bad := is_text | np.isinf(values)).any():
        position, row = divmod(int(bad.argmax()), bad.shape[1])
        raise InputError(
            f"{table.locate(row, columns[position])}, which is not a finite number. Correct it, "
            "leave the cell empty if the value is missing, or list the column under ignore."
        )


def assay_of(
    source: Source,
    samples: Samples,
    values: np.ndarray,
    names: list[str],
    numbers: Sequence[int],
    described: Mapping[str, list[str]],
) -> Assay:
    """An assay from variables in rows, with each row's name and number and any other columns."""
    if repeated := [name for name, n in Counter(map(plain, samples.names)).items() if n > 1]:
        raise InputError(f"{samples.source} has several samples named {listing(repeated)}.")
    # Such names are labels as they stand, even if a comma makes 2,3-BPG look like two genes.
    are_labels = any(is_gene_heading(t) and cells == names for t, cells in described.items())
    names = list(map(tidy, names))
    is_summary = np.array([bool(_SUMMARY.fullmatch(name)) for name in names], bool)
    source.journal.drop("variable", compress(names, is_summary), "sums up other rows")
    if dates := list(filter(DATE.fullmatch, names)):
        source.journal.notes.append(
            f"A spreadsheet seems to have turned some genes' names into dates: {listing(dates)}."
        )
    # Among symbols, a bare number is a spreadsheet's count of days.
    are_numbered = sum(name.replace(".", "").isdecimal() for name in names) > len(names) / 2
    own = row_genes(described)
    genes, variants = [], defaultdict(set)
    for row, name in enumerate(names):
        given = own[row] if own else Names()
        typed = given if name in given.symbols else classify([name])
        entrez = given.entrez or typed.entrez * (are_numbered and not own)
        symbols = given.symbols or typed.symbols
        if name and (source.entry.get("id_column") or (are_labels and typed.symbols)):
            symbols = tuple(dict.fromkeys([name, *symbols]))
        genes.append(Names(entrez, given.ensembl or typed.ensembl, symbols))
        variants[name].add(given)
    counts, keys = Counter(names), []
    for name, number in zip(names, numbers, strict=True):
        # Rows of one name are averaged later, unless the name is false or their genes differ.
        is_false = counts[name] > 1 and (names_nothing(name) or name.isdecimal() > are_numbered)
        is_apart = is_false or len(variants[name]) > 1
        keys.append(f"{name} (row {number})" if name and is_apart else name or f"row {number}")
    data = Measurements(values, keys, samples.names)
    data = data.rows(np.flatnonzero(~is_summary)) if is_summary.any() else data
    return Assay(samples, data, dict(compress(zip(keys, genes, strict=True), ~is_summary)))
