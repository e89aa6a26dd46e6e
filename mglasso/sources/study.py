"""A series or a table as described samples, and its values gene by gene."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from mglasso.errors import InputError, listing
from mglasso.sources.annotation import Annotation, Names, classify, read_annotation
from mglasso.sources.formats import Source, plain, read_assay
from mglasso.sources.gene_sets import (
    Gene,
    Genes,
    choose_genes,
    read_gmt,
    wanted_genes,
)
from mglasso.sources.genes import (
    HUMAN,
    ORGANISMS,
    GeneTable,
    Identities,
    Organism,
    find_organism,
    identify_genes,
    identify_probes,
    is_probe_map,
)
from mglasso.sources.geo import Series, geo_format
from mglasso.sources.inputs import Entry, accession, local_path, names_genes
from mglasso.sources.measurements import Journal, Measurements
from mglasso.sources.names import as_list, unknown
from mglasso.sources.samples import Samples, join_sheet, match_names, read_sheet

if TYPE_CHECKING:
    from mglasso.sources.fetching import Inputs

_SET_SIZES = {"min_genes": 10, "max_genes": 500}


@dataclass
class Study:
    samples: Samples
    log2: str | bool  # the default of that key
    _read: Callable[[], tuple[Measurements, dict[str, Names]]]
    _inputs: "Inputs"
    _entry: Entry
    _journal: Journal
    _wanted: list[Gene] | None
    _sets: dict[str, list[str]]  # to scan
    _genes: dict[str, Names] = field(default_factory=dict)  # as the data itself names them
    _unused: list[tuple[Names, str]] = field(default_factory=list)

    @property
    def has_gene_set(self) -> bool:
        return self._wanted is not None or bool(self._sets)

    def read(self) -> Measurements:
        """Every row and every sample, on the file's own scale."""
        data, self._genes = self._read()
        return data

    def by_gene(self, data: Measurements, lost: Mapping[str, str]) -> Genes:
        """The genes asked for. `lost` says why each row that was read is no longer in `data`."""
        found = self._identify()
        found.unused += self._unused
        if found.table.gene_info:
            self._journal.step(f"Genes' names were linked by NCBI's {found.table.gene_info}.")
        if found.note:
            self._journal.step(found.note)
        genes = choose_genes(data, lost, found, self._wanted, self._journal)
        if self._sets:
            scan = self._entry["scan"]
            least, most = (scan.get(key) or size for key, size in _SET_SIZES.items())
            genes.keep_sets(self._sets, least, most)
            origin = Path(scan["gmt"]).name if scan.get("gmt") else "KEGG"
            self._journal.step(
                f"Of the {len(self._sets):,} gene sets of {origin}, those with {least} to {most} "
                f"genes in the data were taken, and only their {len(genes.data.variables):,} genes "
                "were kept."
            )
        return genes

    def _identify(self) -> Identities:
        annotation, rows = self._annotation(), list(self._genes)
        may_be_genes = not self._inputs.series or bool(self._inputs.counts)
        are_probes = annotation and is_probe_map(annotation, rows, may_be_genes=may_be_genes)

        def identify(gene_info: Path | None) -> Identities:
            table = GeneTable(annotation)
            if gene_info:
                table.read_gene_info(gene_info)
            if annotation and are_probes:
                return identify_probes(rows, annotation, table)
            return identify_genes(self._genes, table)

        if organism := _stated_organism(self._inputs, self._entry):
            return identify(self._gene_info(organism))
        found, asked = identify(None), self._asked()
        missing = _count_missing(asked, found)
        if missing and (organism := self._likely_organism(asked)):
            linked = identify(self._gene_info(organism))
            # The variables may be no genes at all, so NCBI's table counts only if it finds more.
            return linked if _count_missing(asked, linked) < missing else found
        return found

    def _annotation(self) -> Annotation | None:
        path, series, notes = self._inputs.annotation, self._inputs.series, self._journal.notes
        if path:
            platform = series.platform if series and series.path == path else None
            annotation = read_annotation(path, platform)
            if any(map(any, annotation.genes.values())):
                return annotation
            lack = f"{annotation.name} has no column of Entrez IDs or gene symbols."
            if local_path(self._entry.get("annotation")):
                raise InputError(f"{lack} Head them entrez and symbol, after the column of probes.")
            notes.append(lack)
        if series and not self._inputs.counts:
            notes.append(
                "The variables keep the IDs that the data gives them. To label them with symbols, "
                "name a platform or a table of IDs and symbols with the key annotation."
            )
        return None

    def _gene_info(self, organism: Organism) -> Path | None:
        try:
            return self._inputs.gene_info(organism)
        except InputError:
            if self._entry.get("organism"):
                raise
            self._journal.notes.append(
                f"NCBI's {organism.name}.gene_info.gz was not to be had, so genes go only by the "
                "names in the data and its annotation."
            )
            return None

    def _asked(self) -> list[list[str]]:
        """The names of each gene that the entry refers to."""
        names = {name for members in self._sets.values() for name in members}
        return [gene.names.all() for gene in self._wanted or []] + [[n] for n in sorted(names)]

    def _likely_organism(self, asked: list[list[str]]) -> Organism | None:
        if self._entry.get("annotation") is False or _kegg_codes(self._entry):
            return None
        if (series := self._inputs.series) and series.samples.has("organism"):
            return _organism_of(series)
        ids = [name for names in self._genes.values() for name in names.ensembl]
        ids = ids or list(classify(name for names in asked for name in names).ensembl)
        start = ids[0].rstrip("0123456789") if ids else HUMAN.ensembl
        return next((organism for organism in ORGANISMS if organism.ensembl == start), None)


def open_study(inputs: "Inputs", entry: Entry, journal: Journal) -> Study:
    """Open a series or a table.

    Parameters
    ----------
    inputs : Inputs
        The files that the entry needs.
    entry : mapping
        The data set's settings.
    journal : Journal
        Takes the record of what is done and left out.
    """
    # Gene sets are checked before the values are read, so that a slip fails at once.
    wanted = wanted_genes(entry.get("genes") or {}, inputs.pathways, journal)
    gmt = local_path((entry.get("scan") or {}).get("gmt"))
    about = (inputs, entry, journal, wanted, read_gmt(gmt) if gmt else inputs.scan_sets)
    if series := inputs.series:
        if inputs.counts is None and entry.get("counts"):
            raise InputError("With geo, the key counts takes the path of a table of counts.")
        join_sheet(series.samples, read_sheet(entry), entry, journal)
        counts = Source(inputs.counts, entry, journal) if inputs.counts else None
        return Study(series.samples, "auto", lambda: _read_series(series, counts), *about)
    source = Source(Path(entry["table"]).expanduser(), entry, journal)
    if not source.path.is_dir() and geo_format(source.path):
        raise InputError(f"{source.path} is a GEO file. Name it with the key geo, not table.")
    if isinstance(entry.get("counts"), str):
        raise InputError("With table, the key counts takes true, to say that it holds raw counts.")
    assay = read_assay(source)
    join_sheet(assay.samples, source.sheet, entry, journal)
    return Study(
        assay.samples, assay.log2, lambda: (assay.data, assay.genes), *about, _unused=assay.unused
    )


def _read_series(series: Series, counts: Source | None) -> tuple[Measurements, dict[str, Names]]:
    if counts is None:
        data = series.read_values()  # whose numbered rows are probes, not Entrez IDs
        return data, {row: classify([row])._replace(entrez=()) for row in data.variables}
    spellings, header = series.samples.spellings(), counts.table.header
    sample_of = {c: spellings[name][0] for c, name in match_names(spellings, header).items()}
    if not sample_of:
        raise InputError(
            f"The columns of {counts.path.name} ({listing(header, 5)}) are neither accessions nor "
            f"titles of {series.name}'s samples ({listing(spellings, 5)}). Rename them, or analyse "
            "the file as a table with a sample_sheet and counts: true."
        )
    absent = sorted(set(series.samples.names) - set(sample_of.values()))
    assay = plain.samples_in_columns(counts, sample_of, absent, series.name)
    return replace(assay.data, samples=[sample_of[c] for c in assay.data.samples]), assay.genes


def fetch_gene_info(inputs: "Inputs", entry: Entry) -> None:
    """Get NCBI's gene table, if the entry can use it. Only the key organism makes it a must.

    Parameters
    ----------
    inputs : Inputs
        The entry's other files, and the way to fetch this one.
    entry : mapping
        The data set's settings.
    """
    if inputs.corpus:
        return
    organism = _stated_organism(inputs, entry)
    if organism and entry.get("organism"):
        inputs.gene_info(organism)
        return
    with suppress(InputError):  # loading reports any fault of the data, and does without the table
        if organism:
            inputs.gene_info(organism)
        elif names_genes(entry):
            study = open_study(inputs, entry, Journal())
            study.by_gene(study.read(), {})


def _count_missing(asked: list[list[str]], found: Identities) -> int:
    if not asked:
        return 0
    index = found.index()
    return sum(not index.find(names) for names in asked)


def _stated_organism(inputs: "Inputs", entry: Entry) -> Organism | None:
    """The organism that the key organism, a series from GEO or a KEGG pathway names."""
    if name := entry.get("organism"):
        if organism := find_organism(name):
            return organism
        known = [organism.common_name for organism in ORGANISMS]
        error = unknown("organism", name, known, "The list of NCBI's gene tables")
        raise InputError(f"{error} For another, name a table of its genes with the key annotation.")
    if entry.get("annotation") is False:
        return None
    codes = _kegg_codes(entry)
    series = inputs.series
    if series and series.samples.has("organism") and (codes or accession(entry.get("geo"))):
        return _organism_of(series)
    return find_organism(codes[0]) if codes else None


def _kegg_codes(entry: Entry) -> list[str]:
    settings = [(entry.get(key) or {}).get("kegg") for key in ("genes", "scan")]
    return [code.rstrip("0123456789") for setting in settings for code in as_list(setting)]


def _organism_of(series: Series) -> Organism | None:
    names = [several[0] for several in series.samples.values("organism").values()]
    return find_organism(names[0]) if names else None
