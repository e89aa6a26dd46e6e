"""From rows to the genes that were asked for, with the reason for each that is left out."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np

from mglasso.errors import InputError
from mglasso.sources.gene_sets import LINKING, Gene, match_sets
from mglasso.sources.genes import Aliases, Identities, name_key, unique_labels
from mglasso.sources.measurements import Journal, Measurements, row_means
from mglasso.sources.names import commonest_spellings, listing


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
