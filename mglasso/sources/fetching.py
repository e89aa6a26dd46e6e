"""Working out which files an entry needs, each from the one before, and getting them."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from mglasso.errors import InputError
from mglasso.sources import upstream
from mglasso.sources.download import Download, NotFound, fetch
from mglasso.sources.gene_sets import read_kegg_links
from mglasso.sources.geo.formats import read_series
from mglasso.sources.geo.series import Series, SeveralPlatforms
from mglasso.sources.inputs import Entry, accession, addresses, local_path
from mglasso.sources.names import as_list


@dataclass
class Store:
    """The downloads folder. Unless it is `offline`, what it lacks is fetched."""

    folder: Path
    mirror: str | None = None
    offline: bool = False
    used: list[Path] = field(default_factory=list)

    def held(self, *choices: Download) -> Path | None:
        """The first of the choices that is here and whole."""
        for download in choices:
            with suppress(InputError):
                download.check(self._path(download))
                self.used.append(self._path(download))
                return self._path(download)
        return None

    def get(self, *choices: Download) -> Path:
        """The first of the choices that is here, or else the first that exists at the source."""
        if path := self.held(*choices):
            return path
        if self.offline:
            path = self._path(choices[0])
            raise NotFound(f"{path} is missing or damaged. Download the data set's inputs again.")
        absences = []
        for download in choices:
            try:
                fetch(download, self._path(download), self.mirror)
            except NotFound as absence:
                absences.append(str(absence))
            else:
                self.used.append(self._path(download))
                return self._path(download)
        raise NotFound("\n".join(absences))

    def matrix_platforms(self, series: str) -> list[str]:
        """The platforms for which the source has a matrix of this series."""
        if self.mirror and not addresses(self.mirror):
            index = " ".join(path.name for path in Path(self.mirror).expanduser().iterdir())
        else:
            try:
                index = self.get(upstream.matrix_index(series)).read_text(errors="replace")
            except NotFound:
                return []
        return sorted(set(re.findall(rf"{series}-(GPL[0-9]+)_series_matrix", index)))

    def _path(self, download: Download) -> Path:
        return self.folder / download.subfolder / download.name


@dataclass
class Inputs:
    """An entry's inputs, wherever each came from."""

    pathways: dict[str, list[str]]  # each KEGG pathway's Entrez IDs
    series: Series | None = None
    counts: Path | None = None
    annotation: Path | None = None
    corpus: Path | None = None


def fetch_inputs(entry: Entry, downloads: Path, mirror: str | None = None) -> list[Path]:
    """Get all that the entry needs into `downloads`, and return those files."""
    store = Store(Path(downloads), str(mirror) if mirror else None)
    resolve(entry, store)
    return store.used


def resolve(entry: Entry, store: Store) -> Inputs:
    # Pathways come first, so that a mistyped one fails before the large downloads.
    pathways = as_list((entry.get("genes") or {}).get("kegg"))
    inputs = Inputs({pathway: _pathway_genes(pathway, store) for pathway in pathways})
    if found := addresses(entry.get("corpus")):
        inputs.corpus = store.get(upstream.corpus(found, entry.get("sha256")))
    else:
        inputs.corpus = local_path(entry.get("corpus"))
    if entry.get("geo"):
        inputs.series = find_series(entry["geo"], entry.get("platform"), store)
        inputs.counts = local_path(entry.get("counts")) or _counts(inputs.series, store)
    inputs.annotation = _annotation(entry.get("annotation"), inputs, store)
    return inputs


def find_series(geo: str, platform: str | None, store: Store) -> Series:
    chosen = _platform(platform) if platform else None
    return read_series(local_path(geo) or _series_file(geo, chosen, store), chosen)


def _platform(setting: str) -> str:
    name = accession(setting)
    if not name or not name.startswith("GPL"):
        raise InputError(f"'{setting}' is not a platform's accession. They look like GPL96.")
    return name


def _series_file(geo: str, platform: str | None, store: Store) -> Path:
    name = accession(geo)
    if not name or name.startswith("GPL"):
        raise InputError(f"geo takes a GSE or GDS accession or a local file, not '{geo}'.")
    if name.startswith("GDS"):
        return store.get(upstream.geo_dataset(name))
    matrices = [upstream.series_matrix(name, part) for part in dict.fromkeys([platform, None])]
    if path := store.held(*matrices, upstream.family_soft(name)):
        return path
    try:
        return store.get(*matrices)
    except NotFound as absence:
        if platforms := store.matrix_platforms(name):
            raise SeveralPlatforms(name, platforms) from None
        with suppress(NotFound):
            return store.get(upstream.family_soft(name))
        raise NotFound(
            f"{absence}\nIf there is no such file, {name} may be private or mistyped, or have "
            "several platforms, one of which the key platform must name."
        ) from None


def _counts(series: Series, store: Store) -> Path | None:
    if series.has_values:
        return None
    problem = (
        f"{series.name} has no values in its GEO record, as is usual for RNA-seq. Where NCBI has "
        "no counts for it, save the submitter's raw counts (genes in rows, GSM accessions or "
        "sample titles as columns) and name that file with the key counts."
    )
    if not (name := accession(series.name)):
        raise InputError(problem)
    try:
        return store.get(upstream.rnaseq_counts(name))
    except InputError as error:
        raise InputError(f"{problem}\n{error}") from None


def _annotation(setting: str | bool | None, inputs: Inputs, store: Store) -> Path | None:
    if isinstance(setting, str | Path):
        return local_path(setting) or store.get(*upstream.platform_tables(_platform(setting)))
    if setting is False or not inputs.series:
        return None
    if inputs.counts:
        if inputs.counts in store.used:  # NCBI's counts, which Entrez IDs can label at a pinch
            with suppress(NotFound):
                return store.get(upstream.rnaseq_genes())
        return None
    if inputs.series.has_platform_table:
        return inputs.series.path
    try:
        return store.get(*upstream.platform_tables(_platform(inputs.series.platform)))
    except InputError as error:
        raise InputError(
            f"The annotation of {inputs.series.name}'s platform is not to be had. Name a probe map "
            f"or another platform with the key annotation, or set it to false to analyse probes."
            f"\n{error}"
        ) from None


def _pathway_genes(pathway: str, store: Store) -> list[str]:
    genes = [gene for _, gene in read_kegg_links(store.get(upstream.kegg_pathway(pathway)))]
    if all(gene.isdecimal() for gene in genes):
        return genes
    entrez = dict(read_kegg_links(store.get(upstream.kegg_entrez_ids(pathway[:-5]))))
    return [entrez.get(locus_tag, locus_tag) for locus_tag in genes]
