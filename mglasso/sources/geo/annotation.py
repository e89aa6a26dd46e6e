"""Which gene each probe measures, from a platform's table or a user's probe map."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from mglasso.sources.geo.formats import geo_format
from mglasso.sources.geo.rows import cells, check_row_count, check_width, damaged
from mglasso.sources.geo.series import first
from mglasso.sources.geo.soft import sections
from mglasso.sources.names import NO_VALUE, SPREADSHEET_ERROR, plain, tidy, words
from mglasso.sources.tables.table import read_table

# Column names without spaces, punctuation or case, the likeliest first.
ENTREZ_COLUMNS = (
    *("entrezgeneid", "entrezid", "entrez", "entrezgene", "ncbigeneid", "geneid"),
    *("locuslinkid", "locuslink", "gene"),
)
SYMBOL_COLUMNS = ("genesymbol", "symbol", "hgncsymbol", "symbols", "genes", "gene", "genename")
_ASSIGNMENT = "geneassignment"
_PROBE_COLUMNS = ("id", "idref", "probeid", "probesetid", "probe", "probeset")
_EXPONENT = re.compile(r"[1-9]([.,]\d+)?[eE]\+0\d")
_GROUPED = re.compile(r"[1-9]\d{0,2}([,. '’\xa0\u202f]\d{3})+")


@dataclass
class Annotation:
    """Genes go by their Entrez ID, or by their symbol in a table that has no such IDs."""

    name: str
    genes: dict[str, list[str]] = field(default_factory=dict)  # of each probe
    symbols: dict[str, str] = field(default_factory=dict)  # of each Entrez ID


def column_key(name: str) -> str:
    return "".join(words(name))


def whole_ids(cells: list[str]) -> list[str]:
    """Entrez IDs that were saved as numbers, such as R's 1e+05 or a spreadsheet's 7,157."""
    # Beside a long number that is not grouped, 100,207 is two genes.
    may_group = not any(re.search(r"(?<![\w.,])\d{4}", cell) for cell in cells)

    def whole(cell: str) -> str:
        if _EXPONENT.fullmatch(cell):
            return f"{float(cell.replace(',', '.')):.0f}"
        return re.sub(r"\D", "", cell) if may_group and _GROUPED.fullmatch(cell) else cell

    return [whole(cell.strip()) for cell in cells]


def read_annotation(path: Path, platform: str | None = None) -> Annotation:
    """`platform` picks the table from a family SOFT file that holds several."""
    columns = _soft_columns(path, platform) if geo_format(path) == "soft" else _table_columns(path)
    probes = next((columns[key] for key in _PROBE_COLUMNS if key in columns), columns[""])
    annotation = Annotation(path.name)
    for probe, (ids, symbols) in zip(probes, _genes(columns), strict=True):
        known = annotation.genes.setdefault(tidy(probe), [])  # a map may give one row per gene
        known += [gene for gene in dict.fromkeys(ids) if gene not in known]
        if len(set(ids)) == len(set(symbols)) == 1:
            annotation.symbols.setdefault(ids[0], tidy(symbols[0]))
    return annotation


def _wanted(header: list[str]) -> dict[str, int]:
    """The position of each column of use. The first column has the empty key."""
    useful = {*ENTREZ_COLUMNS, *SYMBOL_COLUMNS, *_PROBE_COLUMNS, _ASSIGNMENT}
    keys = [column_key(name) for name in header]
    return {"": 0} | {key: keys.index(key) for key in useful.intersection(keys)}


def _table_columns(path: Path) -> dict[str, list[str]]:
    table = read_table(path)
    return {key: table.cells[:, column].tolist() for key, column in _wanted(table.header).items()}


def _soft_columns(path: Path, platform: str | None) -> dict[str, list[str]]:
    for section in sections(path):
        is_platform = section.kind in ("platform", "annotation") and section.header
        if not is_platform or platform not in (None, section.name):
            continue
        wanted, width = _wanted(section.header), len(section.header)
        declared = first(section.record, "data_row_count")
        columns: dict[str, list[str]] = {key: [] for key in wanted}
        for line in section.lines:
            check_width(path, [line], width)
            row = cells(line)
            for key, column in wanted.items():
                columns[key].append(row[column])
        check_row_count(path, len(columns[""]), declared)
        return columns
    raise damaged(path, "it holds no platform table")


def _genes(columns: dict[str, list[str]]) -> list[tuple[list[str], list[str]]]:
    """Each row's genes and their symbols."""
    entrez = next((key for key in ENTREZ_COLUMNS if _holds_ids(columns.get(key, []))), None)
    if not entrez and _ASSIGNMENT in columns:
        return [_assigned(cell) for cell in columns[_ASSIGNMENT]]
    symbol = next((key for key in SYMBOL_COLUMNS if key in columns and key != entrez), None)
    symbols = [_split(cell) for cell in columns[symbol]] if symbol else [[] for _ in columns[""]]
    if not entrez:
        return [(names, []) for names in symbols]
    ids = [[plain(gene) for gene in _split(cell)] for cell in whole_ids(columns[entrez])]
    return list(zip(ids, symbols, strict=True))


def _holds_ids(column: list[str]) -> bool:
    starts = [cell[0] for cell in column if not _is_placeholder(cell)]
    return sum(map(str.isdecimal, starts)) > len(starts) / 2


def _split(cell: str) -> list[str]:
    parts = (part.strip() for part in re.split(r"///|[,;|]", cell))
    return [part for part in parts if not _is_placeholder(part)]


def _is_placeholder(cell: str) -> bool:
    return cell == "---" or cell.casefold() in NO_VALUE or bool(SPREADSHEET_ERROR.fullmatch(cell))


def _assigned(cell: str) -> tuple[list[str], list[str]]:
    """Affymetrix's gene_assignment: transcripts whose second field is a symbol, fifth an ID."""
    transcripts = [[part.strip() for part in one.split("//")] for one in cell.split("///")]
    known = [parts for parts in transcripts if len(parts) >= 5 and parts[4].isdecimal()]
    return [parts[4] for parts in known], [parts[1] for parts in known]
