"""The columns that name genes, in a platform's table, a probe map or the data itself."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

from mglasso.sources.geo import geo_format, platform_table
from mglasso.sources.names import SPREADSHEET_ERROR, is_missing, tidy, words
from mglasso.sources.table_files import read_table

ENSEMBL = re.compile(r"ENS[A-Z]*G\d{11}|FBgn\d{7}|WBGene\d{8}")
_VERSION = re.compile(r"(?<=\d{11})\.\d+(_\d+)?$")  # GENCODE adds _1 when it maps between builds
# What a spreadsheet makes of SEPT2 or MARCH1: 2-Sep, Sep-02, 9/2/2023 or 2023-09-02.
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|mrz|mär|okt|dez)"
DATE = re.compile(
    rf"\d\d?[-. ]+{_MONTH}([-. ]\d+)?|{_MONTH}[- ]\d\d"
    r"|\d\d?/\d\d?/\d{2,4}|\d\d?\.\d\d?\.\d{4}|\d{4}-\d\d-\d\d( [\d:]+)?",
    re.IGNORECASE,
)

# Headings without spaces, punctuation or case, the likeliest first.
_ENTREZ_HEADINGS = (r".*entrez.*", r"(ncbi|pr)?geneids?", r"locuslink(id)?", r"gene")
_ENSEMBL_HEADINGS = (r"ensembl.*", r"gene(stable)?ids?(version)?", r"gene")
_SYMBOL_HEADINGS = (
    r"(.*gene|hugo|hgnc|mgi|official|approved)?sym(bol)?s?",
    r"genes?",
    r".*genenames?|featurename",
)
_ASSIGNMENT = "geneassignment"
_GENE_HEADING = re.compile(
    "|".join([*_ENTREZ_HEADINGS, *_ENSEMBL_HEADINGS, *_SYMBOL_HEADINGS, _ASSIGNMENT])
)
_PROBE_HEADINGS = ("id", "idref", "probeid", "probesetid", "probe", "probeset")
_CELLS_TO_JUDGE_BY = 5000
_EXPONENT = re.compile(r"[1-9]([.,]\d+)?[eE]\+0\d")
_SEPARATOR = re.compile(r"///|[,;|]")
_GROUPED = re.compile(r"[1-9]\d{0,2}([,. '’\xa0\u202f]\d{3})+")


class Names(NamedTuple):
    """What a row says of its gene, or genes. Several IDs and symbols need not be in one order."""

    entrez: tuple[str, ...] = ()
    ensembl: tuple[str, ...] = ()
    symbols: tuple[str, ...] = ()

    def all(self) -> list[str]:
        return [*self.entrez, *self.ensembl, *self.symbols]

    def union(self, other: "Names") -> "Names":
        return Names(*(tuple(dict.fromkeys(a + b)) for a, b in zip(self, other, strict=True)))


@dataclass(frozen=True)
class Annotation:
    name: str
    genes: dict[str, Names]  # of each probe


def unversioned(name: str) -> str:
    return _VERSION.sub("", name) if name.startswith("ENS") else name


def classify(names: Iterable[str]) -> Names:
    """Tell Entrez IDs, Ensembl IDs and symbols apart by their form."""
    entrez, ensembl, symbols = [], [], []
    for name in dict.fromkeys(map(unversioned, names)):
        if (whole := name.removesuffix(".0")).isdecimal():
            entrez += [whole] * (whole != "0")  # some platforms write 0 for no gene
        elif ENSEMBL.fullmatch(name):
            ensembl.append(name)
        elif not names_nothing(name):
            symbols.append(name)
    return Names(tuple(entrez), tuple(ensembl), tuple(symbols))


def names_nothing(cell: str) -> bool:
    return is_missing(cell) or bool(SPREADSHEET_ERROR.fullmatch(cell) or DATE.fullmatch(cell))


def heading_key(title: str) -> str:
    return "".join(words(title)).lstrip("#")


def is_gene_heading(title: str) -> bool:
    return bool(_GENE_HEADING.fullmatch(heading_key(title)))


def whole_ids(cells: list[str]) -> list[str]:
    """Entrez IDs that were saved as numbers, such as R's 1e+05 or a spreadsheet's 7,157."""
    # Beside a long number that is not grouped, 100,207 is two genes.
    may_group = not any(re.search(r"(?<![\w.,])\d{4}", cell) for cell in cells)

    def whole(cell: str) -> str:
        if _EXPONENT.fullmatch(cell):
            return f"{float(cell.replace(',', '.')):.0f}"
        return re.sub(r"\D", "", cell) if may_group and _GROUPED.fullmatch(cell) else cell

    return [whole(cell.strip()) for cell in cells]


def row_genes(columns: Mapping[str, list[str]]) -> list[Names]:
    """Each row's genes, from the columns that name them. Empty if no column does."""
    keyed = {heading_key(title): cells for title, cells in reversed(list(columns.items()))}

    def best(headings: tuple[str, ...], fits: Callable[[str], object]) -> list[str]:
        for key in (key for heading in headings for key in keyed if re.fullmatch(heading, key)):
            cells = keyed[key][:: 1 + len(keyed[key]) // _CELLS_TO_JUDGE_BY]
            filled = [cell for cell in set(cells) if cell != "0" and not is_missing(cell)]
            if sum(bool(fits(cell)) for cell in filled) > len(filled) / 2:
                return keyed[key]
        return []

    entrez = whole_ids(best(_ENTREZ_HEADINGS, lambda cell: re.fullmatch(r"\d[\d\W_eE]*", cell)))
    if not entrez and _ASSIGNMENT in keyed:
        return [_assigned(cell) for cell in keyed[_ASSIGNMENT]]
    ensembl = best(_ENSEMBL_HEADINGS, ENSEMBL.match)
    symbols = best(_SYMBOL_HEADINGS, _is_symbols)

    @cache
    def parse(cell: str) -> Names:
        return classify(_split(cell))

    size = max(map(len, (entrez, ensembl, symbols)))
    cells = zip(*(column or [""] * size for column in (entrez, ensembl, symbols)), strict=True)
    return [Names(parse(a).entrez, parse(b).ensembl, parse(c).symbols) for a, b, c in cells]


def _split(cell: str) -> list[str]:
    return list(map(tidy, _SEPARATOR.split(cell)))


def _is_symbols(cell: str) -> bool:
    """A column headed 'gene name' may hold descriptions, and one headed 'gene' IDs."""
    first = _split(cell)[0]
    return " " not in first and not first.isdecimal() and not ENSEMBL.match(first)


def _assigned(cell: str) -> Names:
    """Affymetrix's gene_assignment: transcripts whose second field is a symbol, fifth an ID."""
    transcripts = [[part.strip() for part in one.split("//")] for one in cell.split("///")]
    known = [parts for parts in transcripts if len(parts) >= 5 and parts[4].isdecimal()]
    return classify(name for parts in known for name in (parts[4], parts[1]))


def read_annotation(path: Path, platform: str | None = None) -> Annotation:
    """A platform's table or a probe map. `platform` picks one table of a family SOFT file."""

    def useful(header: list[str]) -> list[int]:
        keys = list(map(heading_key, header))
        named = [keys.index(key) for key in _PROBE_HEADINGS if key in keys]
        if not named and is_gene_heading(header[0]):  # as in BioMart's exports, in any order
            named = [c for c, key in enumerate(keys) if re.match("ensembl|genestableid", key)]
        genes = [column for column, title in enumerate(header) if is_gene_heading(title)]
        return list(dict.fromkeys([*named[:1], *([] if named else [0]), *genes]))

    if geo_format(path) == "soft":
        columns = platform_table(path, platform, useful)
    else:
        table = read_table(path)
        columns = {table.header[column]: table.text(column) for column in useful(table.header)}
    genes: dict[str, Names] = {}
    for cell, names in zip(next(iter(columns.values())), row_genes(columns), strict=False):
        probe = unversioned(tidy(cell))
        genes[probe] = genes[probe].union(names) if probe in genes else names  # a row per gene
    return Annotation(path.name, genes)
