"""Where GEO and KEGG keep each kind of file, and how to tell that a reply is that file."""

import hashlib
import os
import re
from pathlib import PurePosixPath
from urllib.parse import urlsplit

from mglasso.errors import InputError
from mglasso.sources.download import Download

_BASES = {
    "MGLASSO_GEO_FTP": "https://ftp.ncbi.nlm.nih.gov/geo",
    "MGLASSO_GEO_WWW": "https://www.ncbi.nlm.nih.gov/geo",
    "MGLASSO_KEGG": "https://rest.kegg.jp",
}
_FOLDERS = {"GSE": "series", "GDS": "datasets", "GPL": "platforms"}
_TABLE_END = rb"_table_end\s*\Z"
_KEGG_PAUSE = 0.35  # KEGG allows three calls a second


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


def _kegg(name: str, query: str, advice: str = "") -> Download:
    address = f"{_base('MGLASSO_KEGG')}/{query}"
    link = rb"\S+\t\S+:\S+"
    return Download(name, (address,), link, link + rb"\s*\Z", pause=_KEGG_PAUSE, advice=advice)


def kegg_pathway(pathway: str) -> Download:
    if not re.fullmatch(r"[a-z]{3,4}[0-9]{5}", pathway):
        raise InputError(f"'{pathway}' is not a KEGG pathway's ID. They look like hsa05224.")
    organism = pathway[:-5]
    advice = f"Check the ID: {_BASES['MGLASSO_KEGG']}/list/pathway/{organism} lists them all. "
    return _kegg(f"{pathway}.txt", f"link/{organism}/{pathway}", advice)


def kegg_entrez_ids(organism: str) -> Download:
    return _kegg(f"{organism}_ncbi-geneid.txt", f"conv/ncbi-geneid/{organism}")


def corpus(addresses: list[str], sha256: str | None) -> Download:
    name = PurePosixPath(urlsplit(addresses[0]).path).name
    name = re.sub(r"[^\w.-]", "_", name).strip(".") or "corpus.txt"
    # With no checksum, only the address tells two corpora of one name apart.
    subfolder = "" if sha256 else hashlib.sha256(addresses[0].encode()).hexdigest()[:12]
    return Download(name, tuple(addresses), sha256=sha256, subfolder=subfolder)
