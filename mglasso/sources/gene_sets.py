"""Gene sets from KEGG, GMT files and lists, and choosing their genes from the data."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from mglasso.errors import InputError, listing
from mglasso.sources.annotation import Names, classify, heading_key, is_gene_heading, whole_ids
from mglasso.sources.genes import (
    Aliases,
    Identities,
    NameIndex,
    match_genes,
    name_key,
    unique_labels,
)
from mglasso.sources.inputs import local_path
from mglasso.sources.measurements import Journal, Measurements, row_means
from mglasso.sources.names import (
    SPREADSHEET_ERROR,
    as_list,
    commonest_spellings,
    is_unlabelled,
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


@dataclass
class Genes:
    """Measurements with a row for each gene that is to be analysed."""

    data: Measurements
    lost: dict[str, str]  # why each gene has no row
    modules: dict[str, str] = field(default_factory=dict)
    _aliases: Aliases = field(default_factory=dict)
    _sets: dict[str, list[str]] = field(default_factory=dict)
    _least: int = 2

    def aliases(self, variables: Iterable[str]) -> dict[str, list[str]]:
        others = {v: [name for name in self._aliases.get(v, ()) if name != v] for v in variables}
        return {variable: list(dict.fromkeys(names)) for variable, names in others.items() if names}

    def gene_sets(self, variables: Collection[str]) -> dict[str, list[str]]:
        """The sets to scan that still have enough genes, once only these are left."""
        kept = set(variables)
        sets = {name: [v for v in members if v in kept] for name, members in self._sets.items()}
        return {name: members for name, members in sets.items() if len(members) >= self._least}

    def keep_sets(self, sets: Mapping[str, list[str]], least: int, most: int) -> None:
        matched = match_sets(sets, self.data.variables, self._aliases)
        self._sets = {name: found for name, found in matched.items() if least <= len(found) <= most}
        if not self._sets:
            sizes = sorted(map(len, matched.values()))
            raise InputError(
                f"No gene set has from {least} to {most} genes in the data: they have from "
                f"{sizes[0]} to {sizes[-1]}. Change min_genes or max_genes. {LINKING}"
            )
        members = {variable for found in self._sets.values() for variable in found}
        rows = [row for row, variable in enumerate(self.data.variables) if variable in members]
        self.data, self._least = self.data.rows(rows), least


def choose_genes(
    data: Measurements,
    lost: Mapping[str, str],
    found: Identities,
    wanted: list[Gene] | None,
    journal: Journal,
) -> Genes:
    """Average the rows of each gene, label it, and keep those wanted, in the data's order."""
    rows = defaultdict(list)
    for position, row in enumerate(data.variables):
        if row in found.key_of:
            rows[found.key_of[row]].append(position)
    reasons = {found.key_of[r]: why for r, why in lost.items() if r in found.key_of}
    reasons = {key: why for key, why in reasons.items() if key not in rows}
    labels = dict(found.labels)
    modules: dict[str, str] = {}
    if wanted is None:
        keys, absent = list(rows), {labels[key]: why for key, why in reasons.items()}
    else:
        chosen, absent = _find(wanted, found, rows, reasons)
        keys = [key for key in rows if key in chosen]
        _check_found(len(keys), wanted, [labels[key] for key in rows], absent)
        journal.step(f"Of the genes asked for, {len(keys):,} were usable and {len(absent):,} not.")
        listed = {(change.name, change.reason) for change in journal.changes}
        for label, reason in absent.items():
            journal.drop("variable", [label] * ((label, reason) not in listed), reason)
        if renamed := [
            f"{labels[k]} is now {found.renamed[k]}" for k in keys if k in found.renamed
        ]:
            journal.notes.append(f"Some genes go by an old symbol in the data: {listing(renamed)}.")
        spelling = commonest_spellings(gene.module for gene in chosen.values())
        modules = {key: spelling[gene.module] for key, gene in chosen.items() if gene.module}
        for key, gene in chosen.items():
            # A list that pairs IDs with symbols has the last word, since platforms' symbols age.
            if gene.names.symbols and (gene.names.entrez or gene.names.ensembl):
                labels[key] = gene.names.symbols[0]
    values = data.values[[rows[key][0] for key in keys]]
    for position, key in enumerate(keys):
        if len(rows[key]) > 1:
            values[position] = _average(data.values[rows[key]])
    if not found.note and (repeated := [key for key in keys if len(rows[key]) > 1]):
        journal.step(f"Rows of one name were averaged: {listing(repeated)}.")
    label_of = dict(zip(keys, unique_labels([labels[key] for key in keys], keys), strict=True))
    return Genes(
        Measurements(values, list(label_of.values()), data.samples),
        absent,
        {label_of[key]: module for key, module in modules.items()},
        {label: found.aliases_of(key) for key, label in label_of.items()},
    )


def _find(
    wanted: list[Gene], found: Identities, usable: Collection[str], reasons: Mapping[str, str]
) -> tuple[dict[str, Gene], dict[str, str]]:
    """The gene of each key that is wanted, and why each of the other genes is left out."""
    index, table = found.index(), found.table
    unused = found.reasons()
    chosen: dict[str, Gene] = {}
    absent = {}
    for gene in wanted:
        names = gene.names.all()
        keys = index.find(names)
        label = table.label(gene.names) or (found.labels[keys[0]] if keys else names[0])
        if kept := [key for key in keys if key in usable]:
            chosen |= {key: gene for key in kept if key not in chosen or gene.names.symbols}
        elif keys:
            absent[label] = reasons[keys[0]]
        elif why := next(filter(None, map(unused.get, map(name_key, names))), None):
            absent[label] = why
        elif len(ids := table.former(label)) > 1:
            symbols = [table.symbol[i] for i in ids]
            absent[label] = f"an old symbol of several genes ({listing(symbols, 4)}): name one"
        else:
            absent[label] = "not in the data"
    return chosen, absent


def _check_found(count: int, wanted: list[Gene], labels: list[str], absent: dict[str, str]) -> None:
    if count >= 2:
        return
    causes = [f"{label} ({why})" for label, why in absent.items() if why != "not in the data"]
    remedy = f"Left out: {listing(causes, 10)}." if causes else f"Check the organism. {LINKING}"
    raise InputError(
        f"Only {count} of the genes asked for are in the data. They go by "
        f"{listing((gene.names.all()[-1] for gene in wanted), 3)}, and the data by "
        f"{listing(labels, 3)}. {remedy}"
    )


def _average(block: np.ndarray) -> np.ndarray:
    missing = np.isnan(block)
    if not missing.any() or missing.all():
        return block.mean(axis=0)
    # Probes differ in level, so the plain mean would jump wherever one of them is missing.
    block = block[~missing.all(axis=1)]
    levels = row_means(block)
    mean = row_means((block - levels).T)[:, 0] + levels.mean()
    return np.where(missing.all(axis=0), np.nan, mean)
