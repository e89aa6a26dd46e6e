"""Which public files an entry needs, and where GEO, NCBI Gene and KEGG keep them."""

import logging
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from urllib.parse import urljoin, urlsplit

from mglasso.errors import InputError
from mglasso.sources.download import (
    Download,
    Forbidden,
    NotFound,
    Store,
    address_digest,
    without_credentials,
)
from mglasso.sources.gene_sets import read_kegg_links
from mglasso.sources.genes import Organism
from mglasso.sources.geo import Series, SeveralPlatforms, read_series
from mglasso.sources.inputs import Entry, accession, addresses, local_path
from mglasso.sources.names import as_list
from mglasso.sources.reading import open_text
from mglasso.sources.study import fetch_gene_info

_BASES = {
    "MGLASSO_GEO_FTP": "https://ftp.ncbi.nlm.nih.gov/geo",
    "MGLASSO_GEO_WWW": "https://www.ncbi.nlm.nih.gov/geo",
    "MGLASSO_KEGG": "https://rest.kegg.jp",
}
_FOLDERS = {"GSE": "series", "GDS": "datasets", "GPL": "platforms"}
_TABLE_END = rb"_table_end\s*\Z"
_KEGG_PAUSE = 0.35  # KEGG allows three calls a second


@dataclass
class Inputs:
    """An entry's inputs, wherever each came from."""

    gene_info: Callable[[Organism], Path]  # NCBI's gene table for an organism, got when asked for
    pathways: dict[str, list[str]] = field(default_factory=dict)  # Entrez IDs, for genes.kegg
    scan_sets: dict[str, list[str]] = field(default_factory=dict)  # the same, for scan.kegg
    series: Series | None = None
    counts: Path | None = None
    annotation: Path | None = None
    corpus: Path | None = None
    notes: list[str] = field(default_factory=list)  # on optional inputs that were not to be had


def fetch_inputs(entry: Entry, downloads: Path, mirror: str | None = None) -> list[Path]:
    """Get all that a data set needs, and return those files.

    Parameters
    ----------
    entry : mapping
        The data set's settings, as in the config.
    downloads : Path
        The folder that keeps the files. What it already holds is not fetched again.
    mirror : str, optional
        A folder or base address to use in place of the public services.
    """
    store = Store(Path(downloads), str(mirror) if mirror else None)
    fetch_gene_info(resolve(entry, store), entry)
    return store.used


def resolve(entry: Entry, store: Store) -> Inputs:
    """Find each input from the one before.

    Parameters
    ----------
    entry : mapping
        The data set's settings.
    store : Store
        Where the files are, or are fetched to.
    """
    inputs = Inputs(lambda organism: store.get(gene_info(organism)))
    genes = entry.get("genes") or {}
    pathways = {name: kegg_pathway(name) for name in as_list(genes.get("kegg"))}
    # A mistyped pathway should fail before the large downloads. One that only serves as a check
    # comes after them, so that having no network is not found out twice.
    if genes.get("only") is None:
        inputs.pathways = _pathway_genes(pathways, store)
    if organism := (entry.get("scan") or {}).get("kegg"):
        inputs.scan_sets = _all_pathways(organism, inputs, store)
    if found := addresses(entry.get("corpus")):
        inputs.corpus = store.get(corpus(found, entry.get("sha256")))
    else:
        inputs.corpus = local_path(entry.get("corpus"))
    if entry.get("geo"):
        inputs.series = find_series(entry["geo"], entry.get("platform"), store)
        inputs.counts = local_path(entry.get("counts")) or _counts(inputs.series, store)
    inputs.annotation = _annotation(entry.get("annotation"), inputs, store)
    if genes.get("only") is not None:
        loss = f"KEGG {', '.join(pathways)} could not be fetched to check the genes named outright."
        with _optional(loss, inputs, store):
            inputs.pathways = _pathway_genes(pathways, store)
    return inputs


@contextmanager
def _optional(loss: str, inputs: Inputs, store: Store) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        inputs.notes.append(loss)
        if not store.offline:
            logging.getLogger(__name__).warning("%s\n%s", loss, error)


def find_series(geo: str, platform: str | None, store: Store) -> Series:
    """Open a GEO record.

    Parameters
    ----------
    geo : str
        A GSE or GDS accession, or a local file.
    platform : str or None
        Which platform, if the series has several.
    store : Store
    """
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
        return store.get(geo_dataset(name))
    matrices = [series_matrix(name, part) for part in dict.fromkeys([platform, None])]
    if path := store.held(*matrices, family_soft(name)):
        return path
    try:
        return store.get(*matrices)
    except NotFound as absence:
        if platforms := _matrix_platforms(name, store):
            raise SeveralPlatforms(name, platforms) from None
        with suppress(NotFound, Forbidden):
            return store.get(family_soft(name))
        raise NotFound(
            f"{absence}\nIf there is no such file, {name} may be private or mistyped, or have "
            "several platforms, one of which the key platform must name."
        ) from None


def _matrix_platforms(series: str, store: Store) -> list[str]:
    """The platforms for which the source has a matrix of this series."""
    if store.mirror and not addresses(store.mirror):
        index = " ".join(path.name for path in Path(store.mirror).expanduser().iterdir())
    else:
        try:
            index = store.get(matrix_index(series)).read_text(errors="replace")
        except (NotFound, Forbidden):
            return []
    return sorted(set(re.findall(rf"{series}-(GPL[0-9]+)_series_matrix", index)))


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
        return store.get(rnaseq_counts(name))
    except InputError as error:
        raise InputError(f"{problem}\n{error}") from None


def _annotation(setting: str | bool | None, inputs: Inputs, store: Store) -> Path | None:
    if isinstance(setting, str | Path):
        return local_path(setting) or store.get(*platform_tables(_platform(setting)))
    if setting is False or not inputs.series:
        return None
    if inputs.counts:
        if inputs.counts in store.used:  # NCBI's counts, which Entrez IDs can label at a pinch
            with _optional("NCBI's symbols for its counts could not be fetched.", inputs, store):
                return store.get(rnaseq_genes())
        return None
    if inputs.series.has_platform_table:
        return inputs.series.path
    try:
        return store.get(*platform_tables(_platform(inputs.series.platform)))
    except InputError as error:
        raise InputError(
            f"The annotation of {inputs.series.name}'s platform is not to be had. Name a probe map "
            f"or another platform with the key annotation, or set it to false to analyse probes."
            f"\n{error}"
        ) from None


def _pathway_genes(pathways: dict[str, Download], store: Store) -> dict[str, list[str]]:
    return {
        name: [gene for _, gene in _entrez_links(download, name[:-5], store)]
        for name, download in pathways.items()
    }


def _all_pathways(organism: str, inputs: Inputs, store: Store) -> dict[str, list[str]]:
    """An organism's pathways, under names such as "hsa05224 Breast cancer"."""
    links = _entrez_links(kegg_pathways(organism), organism, store)
    titles = {}
    with (
        _optional("KEGG's titles could not be fetched, so pathways go by ID.", inputs, store),
        open_text(store.get(kegg_titles(organism))) as text,
    ):
        # A line is an ID, a tab and "Breast cancer - Homo sapiens (human)".
        titles = dict(re.findall(r"(?m)^(?:path:)?(\w+)\t(.+) - .+$", text.read()))
    sets: dict[str, list[str]] = {}
    for pathway, gene in links:
        sets.setdefault(f"{pathway} {titles.get(pathway, '')}".strip(), []).append(gene)
    return sets


def _entrez_links(download: Download, organism: str, store: Store) -> list[tuple[str, str]]:
    """Pairs of a pathway and an Entrez ID. For some organisms KEGG gives locus tags instead."""
    links = read_kegg_links(store.get(download))
    if all(gene.isdecimal() for _, gene in links):
        return links
    entrez = dict(read_kegg_links(store.get(kegg_entrez_ids(organism))))
    return [(pathway, entrez.get(tag, tag)) for pathway, tag in links]


def _base(variable: str) -> str:
    return (os.environ.get(variable) or _BASES[variable]).rstrip("/")


def _ftp(accession: str, folder: str, name: str) -> tuple[str]:
    kind, digits = accession[:3], accession[3:]
    bucket = f"{_FOLDERS[kind]}/{kind}{digits[:-3]}nnn"
    return (f"{_base('MGLASSO_GEO_FTP')}/{bucket}/{accession}/{folder}/{name}",)


def _rnaseq(query: str, name: str) -> Download:
    address = f"{_base('MGLASSO_GEO_WWW')}/download/?type=rnaseq_counts{query}&format=file&file="
    return Download(name, (address + name,), rb"GeneID\t", rb"\n\Z")


def series_matrix(series: str, platform: str | None = None) -> Download:
    name = f"{series}{f'-{platform}' if platform else ''}_series_matrix.txt.gz"
    return Download(name, _ftp(series, "matrix", name), rb"\W*!Series_", _TABLE_END)


def matrix_index(series: str) -> Download:
    """The page that lists a series' matrix files, one per platform."""
    return Download(f"{series}_matrix_index.html", _ftp(series, "matrix", ""), rb"(?s).*_matrix")


def family_soft(series: str) -> Download:
    name = f"{series}_family.soft.gz"
    return Download(name, _ftp(series, "soft", name), rb"\W*\^")


def geo_dataset(dataset: str) -> Download:
    name = f"{dataset}.soft.gz"
    return Download(name, _ftp(dataset, "soft", name), rb"\W*\^", _TABLE_END)


def platform_tables(platform: str) -> tuple[Download, Download]:
    """NCBI's annotation, which only some platforms have, then the submitter's table."""
    name = f"{platform}.annot.gz"
    query = f"{_base('MGLASSO_GEO_WWW')}/query/acc.cgi?targ=self&acc={platform}&form=text&view=full"
    return (
        Download(name, _ftp(platform, "annot", name), rb"\W*\^Annotation", _TABLE_END),
        Download(f"{platform}.txt.gz", (query,), rb"\W*\^PLATFORM", _TABLE_END),
    )


def rnaseq_counts(series: str) -> Download:
    return _rnaseq(f"&acc={series}", f"{series}_raw_counts_GRCh38.p13_NCBI.tsv.gz")


def rnaseq_genes() -> Download:
    return _rnaseq("", "Human.GRCh38.p13.annot.tsv.gz")


def gene_info(organism: Organism) -> Download:
    """NCBI Gene's table, which lies beside GEO on the same server."""
    name = f"{organism.name}.gene_info.gz"
    address = urljoin(_base("MGLASSO_GEO_FTP"), f"gene/DATA/GENE_INFO/{organism.folder}/{name}")
    return Download(name, (address,), rb"#tax_id\t", rb"\n\Z")


def _kegg(name: str, query: str, advice: str = "", line: bytes = rb"\S+\t\S+:\S+") -> Download:
    address = f"{_base('MGLASSO_KEGG')}/{query}"
    # KEGG answers 403 to a client that asked too often, which asking again only prolongs.
    return Download(
        name, (address,), line, line + rb"\s*\Z", pause=_KEGG_PAUSE, retry_403=False, advice=advice
    )


def kegg_pathway(pathway: str) -> Download:
    if not re.fullmatch(r"[a-z]{3,4}[0-9]{5}", pathway):
        raise InputError(f"'{pathway}' is not a KEGG pathway's ID. They look like hsa05224.")
    organism = pathway[:-5]
    advice = f"Check the ID: {_BASES['MGLASSO_KEGG']}/list/pathway/{organism} lists them all. "
    return _kegg(f"{pathway}.txt", f"link/{organism}/{pathway}", advice)


def kegg_pathways(organism: str) -> Download:
    if not re.fullmatch(r"[a-z]{3,4}", organism):
        raise InputError(f"'{organism}' is not KEGG's code for an organism, such as hsa or mmu.")
    advice = f"Check the code: {_BASES['MGLASSO_KEGG']}/list/organism lists them all. "
    return _kegg(f"{organism}_pathway_genes.txt", f"link/{organism}/pathway", advice)


def kegg_titles(organism: str) -> Download:
    return _kegg(f"{organism}_pathways.txt", f"list/pathway/{organism}", line=rb"\S+\d\t.+")


def kegg_entrez_ids(organism: str) -> Download:
    return _kegg(f"{organism}_ncbi-geneid.txt", f"conv/ncbi-geneid/{organism}")


def corpus(addresses: list[str], sha256: str | None) -> Download:
    name = PurePosixPath(urlsplit(without_credentials(addresses[0])).path).name
    name = re.sub(r"[^\w.-]", "_", name).strip(".") or "corpus.txt"
    # With no checksum, only the address tells two corpora of one name apart.
    subfolder = "" if sha256 else address_digest(addresses[0])
    return Download(name, tuple(addresses), sha256=sha256, subfolder=subfolder)
