"""Gene sets from KEGG, GMT files and lists, and finding their genes in the data."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from mglasso.errors import InputError
from mglasso.sources.geo.annotation import ENTREZ_COLUMNS, SYMBOL_COLUMNS, column_key, whole_ids
from mglasso.sources.inputs import local_path
from mglasso.sources.measurements import Journal, Measurements
from mglasso.sources.names import (
    NO_LABEL,
    SPREADSHEET_ERROR,
    as_list,
    commonest_spellings,
    listing,
    plain,
    tidy,
    unknown,
    unquoted,
)
from mglasso.sources.probes import unique_labels
from mglasso.sources.reading import open_text
from mglasso.sources.tables.rows import read_rows


@dataclass(frozen=True)
class Gene:
    entrez: str = ""
    symbol: str = ""
    module: str = ""


def _gene(names: Iterable[Any], module: str = "") -> Gene:
    given = [tidy(name) for name in names if plain(name) not in NO_LABEL]
    entrez = next((plain(name) for name in given if plain(name).isdecimal()), "")
    return Gene(entrez, next((name for name in given if not plain(name).isdecimal()), ""), module)


def read_kegg_links(path: Path) -> list[tuple[str, str]]:
    """The pairs in a reply from KEGG, without the prefixes that it sometimes leaves off."""
    with open_text(path) as text:
        rows = [[cell.split(":", 1)[-1] for cell in line.split()] for line in text if line.strip()]
    if any(len(row) != 2 for row in rows):
        raise InputError(f"{path} is not a reply from KEGG. Delete it, and it is fetched again.")
    return [(left, right) for left, right in rows]


def read_gmt(path: Path, wanted: list[str]) -> dict[str, list[Gene]]:
    """The sets asked for, each by its whole name or by a part between % signs, such as its ID."""
    with open_text(path) as text:
        rows = [list(map(unquoted, line.split("\t"))) for line in text if line.strip()]
    sets = {row[0]: row[2:] for row in rows if len(row) > 2}
    if not sets:
        raise InputError(f"{path} is not a GMT file: a name, a description and genes, with tabs.")
    titles = [name.split("%")[0] for name in sets]
    if not wanted and len(sets) > 1:
        raise InputError(f"Choose from {path.name} with genes.sets. It has: {listing(titles)}.")
    chosen = {}
    for name in wanted or sets:
        found = [full for full in sets if plain(name) in map(plain, [full, *full.split("%")])]
        if not found:
            raise unknown("gene set", name, titles, path.name)
        if len(found) > 1:
            raise InputError(f"'{name}' fits several sets in {path.name}: {listing(found, 5)}.")
        chosen[f"the set {found[0].split('%')[0]}"] = [_gene([gene]) for gene in sets[found[0]]]
    return chosen


def _is_comment(cell: str) -> bool:
    return cell.startswith("#") and not SPREADSHEET_ERROR.fullmatch(cell)


def read_gene_list(setting: Any) -> list[Gene]:
    """Genes given in the config, or in a file: bare names, or a table with a header."""
    if not (path := local_path(setting)):
        return [_gene([name]) for name in as_list(setting)]
    rows = [row for _, row in read_rows(path)[1] if not _is_comment(row[0])]
    for position, row in enumerate(rows):
        keys = [column_key(cell) for cell in row]
        if names := [key for key in (*SYMBOL_COLUMNS, *ENTREZ_COLUMNS) if key in keys]:
            records = [dict(zip(keys, body, strict=False)) for body in rows[position + 1 :]]
            columns = [whole_ids([record.get(key, "") for record in records]) for key in names]
            modules = [tidy(record.get("module", "")) for record in records]
            return [_gene(cells, module) for module, *cells in zip(modules, *columns, strict=True)]
    cells = whole_ids([cell for row in rows for cell in row])
    return [_gene([name]) for cell in cells for name in re.split(r"[\t,;]", cell)]


def wanted_genes(
    settings: Mapping[str, Any], pathways: dict[str, list[str]], journal: Journal
) -> list[Gene] | None:
    """The genes that the settings ask for, or None if they name no set."""
    sets = {f"KEGG {name}": [_gene([gene]) for gene in genes] for name, genes in pathways.items()}
    if gmt := local_path(settings.get("gmt")):
        sets |= read_gmt(gmt, as_list(settings.get("sets")))
    elif settings.get("sets"):
        raise InputError("genes.sets names sets in a GMT file, so genes.gmt must name that file.")
    if settings.get("list") is not None:
        path = local_path(settings["list"])
        sets[path.name if path else "the list in the config"] = read_gene_list(settings["list"])
    genes = [gene for members in sets.values() for gene in members if gene.entrez or gene.symbol]
    origin = " and ".join(sets)
    if settings.get("only") is not None:
        known = {plain(name) for gene in genes for name in (gene.entrez, gene.symbol) if name}
        genes = [gene for gene in read_gene_list(settings["only"]) if gene.entrez or gene.symbol]
        outside = [g for g in genes if known.isdisjoint([g.entrez, plain(g.symbol)])]
        check = f", {len(genes) - len(outside)} of which are in {origin}" if sets else ""
        journal.notes.append(f"{len(genes)} genes were named outright{check}.")
    elif sets:
        journal.notes.append(f"The genes are those of {origin}.")
    else:
        return None
    return genes


def select_genes(
    data: Measurements, genes: list[Gene], unexpressed: Collection[str], journal: Journal
) -> tuple[Measurements, dict[str, str]]:
    """The genes' rows, in the data's order, and their modules. Entrez IDs outrank symbols."""
    row_of = {plain(name): row for row, name in enumerate(data.variables)}
    row_of |= {data.entrez.get(name, name): row for row, name in enumerate(data.variables)}
    silent = {plain(name) for id_ in unexpressed for name in (id_, data.symbols.get(id_, id_))}
    found: dict[int, Gene] = {}
    absent = {}
    for gene in genes:
        keys = [key for key in (gene.entrez, plain(gene.symbol)) if key]
        if rows := [row_of[key] for key in (gene.entrez, gene.symbol, *keys) if key in row_of]:
            if rows[0] not in found or gene.symbol:
                found[rows[0]] = gene
        else:
            reason = "too few reads" if silent.intersection(keys) else "not in the data"
            absent[keys[0]] = (gene.symbol or data.symbols.get(gene.entrez, gene.entrez), reason)
    if len(found) < 2:
        raise InputError(
            f"Only {len(found)} of the genes asked for are in the data. They go by "
            f"{listing((gene.symbol or gene.entrez for gene in genes), 3)}, and the data by "
            f"{listing(data.variables, 3)}. Check the organism. To link Entrez IDs, symbols and "
            "probes, name a platform or a table of them with the key annotation."
        )
    for name, reason in absent.values():
        journal.drop("variable", [name], reason)
    chosen = [found[row] for row in sorted(found)]
    data = data.rows(sorted(found))
    # A list that pairs IDs with symbols has the last word on labels, since platforms' symbols age.
    pairs = zip(chosen, data.variables, strict=True)
    labels = [gene.symbol if gene.entrez and gene.symbol else name for gene, name in pairs]
    labels = unique_labels(labels, data.variables)
    spelling = commonest_spellings(gene.module for gene in chosen)
    modules = {
        label: spelling[g.module] for label, g in zip(labels, chosen, strict=True) if g.module
    }
    return replace(data, variables=labels), modules
