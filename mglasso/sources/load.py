"""From a data set's entry and local files to a Dataset."""

import hashlib
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from mglasso.dataset import Dataset
from mglasso.errors import InputError, listing
from mglasso.limits import check_size
from mglasso.quality import failed_rows
from mglasso.sources import gaps
from mglasso.sources.cleaning import (
    Choice,
    clean,
    principal_components,
    sound_samples,
    without_bad_samples,
)
from mglasso.sources.corpus import LABEL, read_corpus, weigh_terms
from mglasso.sources.design import Design, make_design
from mglasso.sources.download import checksum
from mglasso.sources.fetching import Inputs, Store, resolve
from mglasso.sources.inputs import Entry, folder_files, named_paths, source_kind
from mglasso.sources.measurements import Journal, Measurements
from mglasso.sources.names import as_list
from mglasso.sources.reading import is_generated
from mglasso.sources.samples import join_sheet, read_sheet
from mglasso.sources.study import open_study
from mglasso.sources.transforms import Scaled, normal_scores, rescale

DEFAULT_SIZE = 50  # genes from a GEO series, or terms from a corpus
_MOST_REASONS = 6


def load_dataset(entry: Entry, downloads: Path) -> Dataset:
    """Read, check and prepare one data set.

    Parameters
    ----------
    entry : mapping
        The data set's settings, as in the config.
    downloads : Path
        The folder that already holds whatever had to be fetched.
    """
    source_kind(entry)
    store = Store(Path(downloads), offline=True)
    inputs = resolve(entry, store)
    journal = Journal(notes=list(inputs.notes))
    dataset = (_load_corpus if inputs.corpus else _load_measurements)(inputs, entry, journal)
    files = [*store.used, *named_paths(entry)]
    source, accession = _source(inputs, entry)
    dataset = replace(
        dataset,
        source=source,
        accession=accession,
        generated=any(is_generated(path) for path in files if path.is_file()),
        checksums=_checksums(files),
    )
    return replace(dataset, methods=_methods(dataset, journal))


def _load_corpus(inputs: Inputs, entry: Entry, journal: Journal) -> Dataset:
    path = inputs.corpus
    assert path
    if entry.get("sha256") and (found := _checksum(path)) != entry["sha256"].lower():
        raise InputError(f"The SHA-256 checksum of {path} is {found}, not {entry['sha256']}.")
    samples, texts = read_corpus(path, entry)
    if entry.get("group_by") is None and samples.has(LABEL):
        entry = {**entry, "group_by": LABEL}
    # A long document is no failed run, so documents are screened only on request.
    entry = {**entry, "screen_samples": bool(entry.get("screen_samples"))}
    join_sheet(samples, read_sheet(entry), entry, journal)
    design = make_design(samples, entry, journal)
    count = entry.get("terms") or DEFAULT_SIZE
    check_size(count, len(design.groups), "Ask for fewer terms.")
    data = weigh_terms(samples, texts, design, count, entry, journal).columns(design.group_of)
    return _prepare(data, Scaled(data), {}, design, Choice(first=count), entry, journal)


def _load_measurements(inputs: Inputs, entry: Entry, journal: Journal) -> Dataset:
    settings = entry.get("genes") or {}
    study = open_study(inputs, entry, journal)
    design = make_design(study.samples, entry, journal)
    if inputs.series:  # its record says whether it holds counts
        entry = {**entry, "counts": bool(inputs.counts)}
    if study.log2 and entry.get("log2") is None:
        entry = {**entry, "log2": study.log2}
    whole, failed = _on_scale(study.read(), design, entry, journal)
    genes = study.by_gene(whole.data, whole.lost)
    data = genes.data
    first, most_variable = settings.get("first"), settings.get("most_variable")
    if not (study.has_gene_set or first or most_variable):
        if inputs.series:
            most_variable = DEFAULT_SIZE
        else:
            for name, reason in genes.lost.items():
                journal.drop("variable", [name], reason)
    offered = len(data.variables)
    if not entry.get("scan"):
        count = min(filter(None, [first, most_variable, offered]), default=0)
        check_size(count, len(design.groups), "Choose some, as with most_variable: 500.")
    dataset = _prepare(data, whole, failed, design, Choice(first, most_variable), entry, journal)
    among = []
    if first and first < offered:
        journal.step(f"The {offered:,} variables were cut to the first {first}.")
        among.append(f"the first {first}")
    if most_variable and most_variable < min(offered, first or offered):
        journal.step(f"The {most_variable} variables that vary most within groups were kept.")
        among.insert(0, f"the {most_variable} that vary most")
    named = {*dataset.variables, *(c.name for c in journal.changes if c.kind == "variable")}
    unselected = defaultdict(list)
    passed_over = dict.fromkeys(data.variables, f"it is not among {' of '.join(among)}")
    for name, reason in (genes.lost | passed_over).items():
        if name not in named:
            unselected[reason].append(name)
    return replace(
        dataset,
        unselected=dict(unselected),
        modules={v: genes.modules[v] for v in dataset.variables if v in genes.modules},
        aliases=genes.aliases(dataset.variables),
        gene_sets=genes.gene_sets(dataset.variables),
    )


def _on_scale(
    data: Measurements, design: Design, entry: Entry, journal: Journal
) -> tuple[Scaled, dict[str, str]]:
    """The design's samples on the scale to analyse, and those that failed, with the reasons.

    Failed samples are carried along for the picture of the samples, but nothing rests on them.
    """
    measured = set(data.samples)
    journal.drop("sample", (s for s in design.group_of if s not in measured), "has no values")
    data = data.columns(design.group_of)
    if not data.variables:
        raise InputError("The data hold no variables: no row or column of numbers was found.")
    if codes := as_list(entry.get("missing_values")):
        data = gaps.without_codes(data, codes, journal)
    failed = gaps.empty_samples(data)
    is_read = bool(entry.get("counts") or entry.get("compositional"))
    if is_read:
        empty = np.flatnonzero(~(data.values != 0).any(axis=0))
        failed |= {data.samples[column]: "has no reads" for column in empty}
    elif entry.get("screen_samples") is not False:
        for column in np.flatnonzero(failed_rows(data.values.T)):
            level = np.nanmin(data.values[:, column])
            failed.setdefault(data.samples[column], f"every value is {level:g}")
    sound = sound_samples(data, design, failed)
    group_index = np.full(len(data.samples), -1)
    group_index[[s not in failed for s in data.samples]] = design.group_index(sound.samples)
    if entry.get("missing_values") is None and not is_read:
        gaps.check_for_codes(sound)
    del sound
    if (limit := entry.get("detection_limit")) is not None:
        data = gaps.fill_with_limit(data, group_index, limit, journal)
    return rescale(data, design.groups, group_index, entry, journal), failed


def _prepare(
    offered: Measurements,
    whole: Scaled,
    failed: dict[str, str],
    design: Design,
    choice: Choice,
    entry: Entry,
    journal: Journal,
) -> Dataset:
    screen = entry.get("screen_samples") is not False
    data, bad = without_bad_samples(offered, design, choice, failed, screen)
    for sample in filter(bad.__contains__, offered.samples):
        journal.drop("sample", [sample], bad[sample])
    dataset = clean(data, whole, design, choice, entry, journal)
    subjects = design.subjects(dataset, screen and entry.get("subject") is None, journal)
    if entry.get("normal_scores"):
        ranked = ~np.isin(dataset.variables, dataset.unranked)
        dataset.values[:, ranked] = normal_scores(dataset.values.T[ranked], dataset.group_index).T
        journal.step(
            "Values were replaced by the normal scores of their ranks in each group"
            f"{', except in variables whose ties the adjustment had broken' * (not ranked.all())}."
        )
    row_of = {name: row for row, name in enumerate(offered.variables)}
    analysed = offered.rows([row_of[name] for name in dataset.variables])
    return replace(
        dataset,
        subjects=subjects,
        notes=journal.notes,
        changes=journal.changes,
        filled=journal.filled,
        components=principal_components(analysed, design, bad),
    )


def _source(inputs: Inputs, entry: Entry) -> tuple[str, str]:
    """The source in words, and its accession. Only files' names appear, never an address."""
    if series := inputs.series:
        accession = series.name if series.name.startswith(("GSE", "GDS")) else ""
        kind = "DataSet" if accession.startswith("GDS") else "series"
        platform = f" (platform {series.platform})" if series.platform else ""
        return f"GEO {kind} {series.name}{platform}", accession
    if inputs.corpus:
        return f"the corpus {inputs.corpus.name}", ""
    return f"the table {Path(entry['table']).name}", ""


def _methods(dataset: Dataset, journal: Journal) -> str:
    sentences = [f"The data are from {dataset.source}."]
    if dataset.generated:
        sentences.append("They are generated, not measured.")
    sentences += journal.methods
    if reasons := Counter(change.reason for change in dataset.changes if change.kind == "sample"):
        counted = (f"{reason} ({count:,})" for reason, count in reasons.most_common())
        sentences.append(
            f"Samples were left out ({reasons.total():,} in all) for these reasons: "
            f"{listing(counted, _MOST_REASONS)}."
        )
    sizes = (f"{n:,} {g}" for n, g in zip(dataset.sample_sizes, dataset.groups, strict=True))
    sentences.append(
        f"This left {len(dataset.variables):,} variables in {len(dataset.samples):,} samples "
        f"({', '.join(sizes)})."
    )
    return " ".join(sentences)


def _checksum(path: Path) -> str:
    if not path.is_dir():
        return checksum(path)
    lines = (f"{checksum(f)}  {f.relative_to(path).as_posix()}\n" for f in folder_files(path))
    return hashlib.sha256("".join(lines).encode(errors="replace")).hexdigest()


def _checksums(files: list[Path]) -> dict[str, str]:
    names = Counter(path.name for path in set(files))
    return {str(path) if names[path.name] > 1 else path.name: _checksum(path) for path in files}
