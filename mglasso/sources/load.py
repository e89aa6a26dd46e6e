"""From a data set's entry and local files to a Dataset."""

import hashlib
from collections import Counter
from pathlib import Path

import numpy as np

from mglasso.dataset import Dataset
from mglasso.errors import InputError
from mglasso.sources.cleaning import check_variable_count, clean
from mglasso.sources.corpus import LABEL, read_corpus, weigh_terms
from mglasso.sources.design import Design, make_design
from mglasso.sources.download import checksum
from mglasso.sources.fetching import Inputs, Store, resolve
from mglasso.sources.gene_sets import select_genes, wanted_genes
from mglasso.sources.geo.annotation import read_annotation
from mglasso.sources.inputs import Entry, folder_files, local_path, named_paths, source_kind
from mglasso.sources.measurements import Journal, Measurements
from mglasso.sources.names import listing
from mglasso.sources.probes import annotate, average_rows
from mglasso.sources.reading import is_generated
from mglasso.sources.study import open_series, open_table
from mglasso.sources.tables.sheet import join_sheet
from mglasso.sources.transforms import log2_if_needed, log_cpm, normal_scores

DEFAULT_SIZE = 50  # genes from a GEO series, or terms from a corpus


def load_dataset(entry: Entry, downloads: Path) -> Dataset:
    """Read, check and clean one data set. What it needs must be in `downloads` already."""
    source_kind(entry)
    store, journal = Store(Path(downloads), offline=True), Journal()
    inputs = resolve(entry, store)
    if inputs.corpus:
        data, design = _load_corpus(inputs.corpus, entry, journal)
        modules: dict[str, str] = {}
    else:
        data, design, modules = _load_measurements(inputs, entry, journal)
    group_index, values = design.group_index(data.samples), data.values
    if entry.get("normal_scores"):
        values = normal_scores(values, group_index)
        journal.notes.append(
            "Values were replaced by the normal scores of their ranks in each group."
        )
    files = [*store.used, *named_paths(entry)]
    return Dataset(
        values=np.ascontiguousarray(values.T),
        samples=data.samples,
        variables=data.variables,
        groups=design.groups,
        group_index=group_index,
        subjects=[design.subject_of[s] for s in data.samples] if design.subject_of else None,
        modules={name: modules[name] for name in data.variables if name in modules},
        generated=any(is_generated(path) for path in files if path.is_file()),
        checksums=_checksums(files),
        notes=journal.notes,
        changes=journal.changes,
        leverage=data.leverage,
    )


def _load_corpus(path: Path, entry: Entry, journal: Journal) -> tuple[Measurements, Design]:
    if entry.get("sha256") and (found := _checksum(path)) != entry["sha256"].lower():
        raise InputError(f"The SHA-256 checksum of {path} is {found}, not {entry['sha256']}.")
    samples, texts = read_corpus(path, entry)
    if entry.get("group_by") is None and samples.has(LABEL):
        entry = {**entry, "group_by": LABEL}
    join_sheet(samples, entry, journal)
    design = make_design(samples, entry, journal)
    count = entry.get("terms") or DEFAULT_SIZE
    check_variable_count(count, len(design.groups), "Ask for fewer terms.")
    data = weigh_terms(samples, texts, design, count, entry, journal)
    return clean(data.columns(design.group_of), design, journal, first=count), design


def _load_measurements(
    inputs: Inputs, entry: Entry, journal: Journal
) -> tuple[Measurements, Design, dict[str, str]]:
    # Names are checked before the values are read, so that a slip fails at once.
    settings = entry.get("genes") or {}
    genes = wanted_genes(settings, inputs.pathways, journal)
    if inputs.series:
        samples, read = open_series(inputs.series, inputs.counts, entry, journal)
    else:
        samples, read = open_table(Path(entry["table"]).expanduser(), entry, journal)
    design = make_design(samples, entry, journal)
    first, most_variable = settings.get("first"), settings.get("most_variable")
    if inputs.series and genes is None and not first:
        most_variable = most_variable or DEFAULT_SIZE
    data, unexpressed = _on_log_scale(read(design), design, inputs, entry, journal)
    data = _by_gene(data, inputs, entry, journal)
    modules: dict[str, str] = {}
    if genes is not None:
        data, modules = select_genes(data, genes, unexpressed, journal)
    elif not (first or most_variable):
        journal.drop("variable", unexpressed, "too few reads")
    count = min(filter(None, [first, most_variable, len(data.variables)]), default=0)
    check_variable_count(count, len(design.groups), "Choose some, as with most_variable: 500.")
    offered = len(data.variables)
    data = clean(data, design, journal, first, most_variable)
    if first and first < offered:
        journal.notes.append(f"The {offered:,} variables were cut to the first {first}.")
    if most_variable and most_variable < min(offered, first or offered):
        journal.notes.append(
            f"The {most_variable} variables that vary most within groups were kept."
        )
    return data, design, modules


def _on_log_scale(
    data: Measurements, design: Design, inputs: Inputs, entry: Entry, journal: Journal
) -> tuple[Measurements, list[str]]:
    """The design's samples on the scale to analyse, and the genes with too few reads."""
    measured = set(data.samples)
    journal.drop("sample", (s for s in design.group_of if s not in measured), "has no values")
    if inputs.counts or entry.get("counts"):
        if entry.get("log2") not in (None, "auto"):
            raise InputError("Remove log2: counts always become log2 counts per million.")
        data = data.columns(design.group_of)
        return log_cpm(data, np.bincount(design.group_index(data.samples)).min(), journal)
    if inputs.series or entry.get("log2"):
        setting = "auto" if entry.get("log2") is None else entry["log2"]
        data = log2_if_needed(data, setting, journal)
    return data.columns(design.group_of), []


def _by_gene(data: Measurements, inputs: Inputs, entry: Entry, journal: Journal) -> Measurements:
    series = inputs.series
    if inputs.annotation and data.variables:
        is_own = series and series.path == inputs.annotation
        annotation = read_annotation(
            inputs.annotation, series.platform if series and is_own else None
        )
        if any(annotation.genes.values()):
            return annotate(
                data, annotation, journal, may_be_genes=not series or bool(inputs.counts)
            )
        lack = f"{annotation.name} has no column of Entrez IDs or gene symbols."
        if local_path(entry.get("annotation")):
            raise InputError(f"{lack} Head them entrez and symbol, after the column of probes.")
        journal.notes.append(lack)
    if series:
        journal.notes.append(
            "The variables keep the IDs that the data gives them. To label them with symbols, name "
            "a platform or a table of IDs and symbols with the key annotation."
        )
    if repeated := [name for name, count in Counter(data.variables).items() if count > 1]:
        journal.notes.append(f"Rows of one name were averaged: {listing(repeated)}.")
        return average_rows(data, data.variables)
    return data


def _checksum(path: Path) -> str:
    if not path.is_dir():
        return checksum(path)
    lines = (f"{checksum(f)}  {f.relative_to(path).as_posix()}\n" for f in folder_files(path))
    return hashlib.sha256("".join(lines).encode(errors="replace")).hexdigest()


def _checksums(files: list[Path]) -> dict[str, str]:
    names = Counter(path.name for path in set(files))
    return {str(path) if names[path.name] > 1 else path.name: _checksum(path) for path in files}
