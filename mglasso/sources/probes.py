"""From probes to genes."""

from collections import Counter, defaultdict

import numpy as np

from mglasso.errors import InputError
from mglasso.sources.geo.annotation import Annotation
from mglasso.sources.measurements import Journal, Measurements
from mglasso.sources.names import listing, plain
from mglasso.sources.measurements import row_means

_LEAST_MATCH = 0.25


def annotate(
    data: Measurements, annotation: Annotation, journal: Journal, *, may_be_genes: bool
) -> Measurements:
    """Average each gene's probes or, if the rows are genes already, label them."""
    as_probes = sum(name in annotation.genes for name in data.variables)
    entrez = {plain(symbol): gene for gene, symbol in annotation.symbols.items()}
    genes = [entrez.get(plain(name), name) for name in data.variables]
    as_genes = sum(gene in annotation.symbols for gene in genes) if may_be_genes else 0
    # A map may cover only a few genes of interest, so the shorter of the two lists is the base.
    rate = max(as_probes, as_genes) / min(len(genes), len(annotation.genes))
    if rate < _LEAST_MATCH:
        raise InputError(
            f"{annotation.name} matches only {max(as_probes, as_genes):,} of the data's "
            f"{len(genes):,} IDs ({max(as_probes, as_genes) / len(genes):.1%}). The data has "
            f"{listing(data.variables, 3)}; the annotation has {listing(annotation.genes, 3)}. "
            "Name the right platform or probe map with the key annotation."
        )
    if as_genes >= as_probes:
        journal.notes.append(f"{annotation.name} names {as_genes:,} of the {len(genes):,} genes.")
        typed = {g: name for g, name in zip(genes, data.variables, strict=True) if g != name}
        return _labelled(average_rows(data, genes), annotation.symbols | typed)
    targets = [annotation.genes.get(probe, []) for probe in data.variables]
    averaged = average_rows(data, [found[0] if len(found) == 1 else "" for found in targets])
    sizes = Counter(min(len(found), 2) for found in targets)
    journal.notes.append(
        f"By {annotation.name}, {sizes[1]:,} probes were averaged into "
        f"{len(averaged.variables):,} genes. Probes of several genes ({sizes[2]:,}) "
        f"and of none ({sizes[0]:,}) were left out."
    )
    return _labelled(averaged, annotation.symbols)


def average_rows(data: Measurements, genes: list[str]) -> Measurements:
    """One row per gene, in the order of their first rows. Rows with no gene are left out."""
    members = defaultdict(list)
    for row, gene in enumerate(genes):
        members[gene].append(row)
    members.pop("", None)
    values = data.values[[rows[0] for rows in members.values()]]
    for position, rows in enumerate(members.values()):
        if len(rows) > 1:
            values[position] = _average(data.values[rows])
    return Measurements(values, list(members), data.samples)


def _average(block: np.ndarray) -> np.ndarray:
    mean, missing = block.mean(axis=0), np.isnan(block)
    if not missing.any() or missing.all():
        return mean
    # Probes differ in level, so the plain mean would jump wherever one of them is missing.
    block = block[~missing.all(axis=1)]
    levels = row_means(block)
    mean = row_means((block - levels).T)[:, 0] + levels.mean()
    return np.where(missing.all(axis=0), np.nan, mean)


def _labelled(data: Measurements, symbols: dict[str, str]) -> Measurements:
    labels = unique_labels([symbols.get(gene, gene) for gene in data.variables], data.variables)
    entrez = dict(zip(labels, data.variables, strict=True))
    return Measurements(data.values, labels, data.samples, entrez, symbols)


def unique_labels(labels: list[str], ids: list[str]) -> list[str]:
    """Tell genes that share a symbol apart by their IDs."""
    counts = Counter(labels)
    return [
        f"{label} ({id_})" if counts[label] > 1 else label
        for label, id_ in zip(labels, ids, strict=True)
    ]
