"""Gene sets from KEGG, GMT files and lists, and choosing their genes from the data."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mglasso.errors import InputError
from mglasso.sources.annotation import Names, classify, heading_key, is_gene_heading, whole_ids
from mglasso.sources.genes import Aliases, NameIndex, match_genes
from mglasso.sources.inputs import local_path
from mglasso.sources.measurements import Journal
from mglasso.sources.names import (
    SPREADSHEET_ERROR,
    as_list,
    is_unlabelled,
    listing,
    plain,
    tidy,
    unknown,
    unquoted,
)
from mglasso.sources.reading import open_text
from mglasso.sources.table_files import read_rows

LINKING = (
    "To link Entrez IDs, Ensembl IDs and symbols, name the organism, as in organism: human. For "
    "probes, name their platform or a table of their genes with the key annotation."
)


@dataclass(frozen=True)
class Gene:
    """A gene that was asked for, by one name or by several."""

    names: Names
    module: str = ""


def _gene(cells: Iterable[Any], module: str = "") -> Gene:
    given = [tidy(cell) for cell in cells if not is_unlabelled(cell)]
    names = classify(given)
    # A name that a spreadsheet has spoilt must still be listed as missing.
    return Gene(names if any(names) else Names(symbols=tuple(given[:1])), module)


def read_kegg_links(path: Path) -> list[tuple[str, str]]:
    """The pairs in a reply from KEGG, without the prefixes that it sometimes leaves off."""
    with open_text(path) as text:
        rows = [[cell.split(":", 1)[-1] for cell in line.split()] for line in text if line.strip()]
    if any(len(row) != 2 for row in rows):
        raise InputError(f"{path} is not a reply from KEGG. Delete it, and it is fetched again.")
    return [(left, right) for left, right in rows]


def read_gmt(path: Path) -> dict[str, list[str]]:
    """Read every set of a GMT file.

    Parameters
    ----------
    path : Path
        A file with a line for each set: its name, a description and its genes, between tabs.
    """
    with open_text(Path(path)) as text:
        rows = [list(map(unquoted, line.split("\t"))) for line in text if line.strip()]
    sets = {row[0]: list(filter(None, row[2:])) for row in rows if len(row) > 2}
    if not sets:
        raise InputError(f"{path} is not a GMT file: a name, a description and genes, with tabs.")
    return sets


def _chosen_sets(path: Path, wanted: list[str]) -> dict[str, list[str]]:
    """The sets asked for, each by its whole name or by a part between % signs, such as its ID."""
    sets = read_gmt(path)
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
        chosen[f"the set {found[0].split('%')[0]}"] = sets[found[0]]
    return chosen


def _listed_rows(path: Path) -> list[list[str]]:
    rows = (row for _, row in read_rows(path))
    return [r for r in rows if not r[0].startswith("#") or SPREADSHEET_ERROR.fullmatch(r[0])]


def read_gene_list(setting: Any) -> list[Gene]:
    """Genes given in the config, or in a file: bare names, or a table with a header."""
    if not (path := local_path(setting)):
        return [_gene([name]) for name in as_list(setting)]
    rows = _listed_rows(path)
    for position, header in enumerate(rows):
        if titles := list(filter(is_gene_heading, header)):
            titles.sort(key=lambda title: "sym" not in heading_key(title))
            keys = list(map(heading_key, header))
            records = [dict(zip(keys, row, strict=False)) for row in rows[position + 1 :]]
            columns = [whole_ids([r.get(heading_key(t), "") for r in records]) for t in titles]
            modules = [tidy(record.get("module", "")) for record in records]
            return [_gene(cells, module) for module, *cells in zip(modules, *columns, strict=True)]
    cells = whole_ids([cell for row in rows for cell in row])
    return [_gene([name]) for cell in cells for name in re.split(r"[\t,;]", cell)]


def read_interactions(
    path: Path, variables: Sequence[str], aliases: Aliases
) -> list[tuple[str, str]]:
    """Read the known interactions among a data set's variables.

    Parameters
    ----------
    path : Path
        A table whose first two columns name genes, with or without a header, or a SIF file.
    variables, aliases
        The data set's variables and their other names.
    """
    path = Path(path)
    rows = _listed_rows(path)
    if rows and not rows[0][0]:  # the row numbers that R and pandas add
        rows = [row[1:] for row in rows]
    second = 2 if ".sif" in path.suffixes else 1  # SIF has the kind of interaction in between
    rows = [row for row in rows if len(row) > second]
    if not rows:
        raise InputError(f"{path} needs two columns of genes, with a row for each interaction.")
    sources, targets = (whole_ids([row[column] for row in rows]) for column in (0, second))
    if not (found := match_genes({*sources, *targets}, variables, aliases)):
        raise _no_match(path.name, sources[::-1], variables)
    pairs = zip(sources, targets, strict=True)
    return [(found[a], found[b]) for a, b in pairs if a in found and b in found]


def _no_match(origin: str, genes: Iterable[str], variables: Sequence[str]) -> InputError:
    return InputError(
        f"No gene of {origin} is in the data. They go by {listing(genes, 3)}, and the data by "
        f"{listing(variables, 3)}. {LINKING}"
    )


def match_sets(
    sets: Mapping[str, Iterable[str]], variables: Sequence[str], aliases: Aliases
) -> dict[str, list[str]]:
    """Turn each set's genes into a data set's variables, by whatever names they go.

    Parameters
    ----------
    sets : mapping
        Each set's genes.
    variables, aliases
        The data set's variables and their other names.
    """
    index = NameIndex(variables, aliases)
    matched = {
        name: list(dict.fromkeys(found for gene in genes for found in index.find([gene])))
        for name, genes in sets.items()
    }
    if not any(matched.values()):
        raise _no_match("these sets", (g for genes in sets.values() for g in genes), variables)
    return matched


def wanted_genes(
    settings: Mapping[str, Any], pathways: dict[str, list[str]], journal: Journal
) -> list[Gene] | None:
    """The genes that the settings ask for, or None if they name no set."""
    named = {f"KEGG {name}": genes for name, genes in pathways.items()}
    if gmt := local_path(settings.get("gmt")):
        named |= _chosen_sets(gmt, as_list(settings.get("sets")))
    elif settings.get("sets"):
        raise InputError("genes.sets names sets in a GMT file, so genes.gmt must name that file.")
    sets = {name: [_gene([gene]) for gene in genes] for name, genes in named.items()}
    if settings.get("list") is not None:
        path = local_path(settings["list"])
        sets[path.name if path else "the list in the config"] = read_gene_list(settings["list"])
    genes = [gene for members in sets.values() for gene in members if any(gene.names)]
    origin = " and ".join(sets)
    if settings.get("only") is not None:
        known = {plain(name) for gene in genes for name in gene.names.all()}
        genes = [gene for gene in read_gene_list(settings["only"]) if any(gene.names)]
        inside = sum(not known.isdisjoint(map(plain, gene.names.all())) for gene in genes)
        check = f", {inside} of which are in {origin}" if sets else ""
        journal.step(f"{len(genes)} genes were named outright{check}.")
    elif sets:
        journal.step(f"The genes are those of {origin}.")
    else:
        return None
    if not genes:
        raise InputError("The key genes names an empty list. List some genes, or remove it.")
    return genes
