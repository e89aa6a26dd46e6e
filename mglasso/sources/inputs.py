"""What an entry reads, known without opening a file or the network."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mglasso.errors import InputError
from mglasso.sources.names import as_list

Entry = Mapping[str, Any]

_MEASUREMENT_KEYS = {
    *("annotation", "organism", "genes", "scan", "counts", "log2", "decimal"),
    *("missing_values", "detection_limit", "compositional", "min_prevalence"),
}
_OWN_KEYS = {
    "geo": {"platform", *_MEASUREMENT_KEYS},
    "table": {"id_column", "ignore", "worksheet", "layer", *_MEASUREMENT_KEYS},
    "corpus": {
        *("sha256", "text_column", "terms", "stop_words", "stem"),
        *("id_column", "worksheet", "decimal"),
    },
}


def source_kind(entry: Entry) -> str:
    """geo, table or corpus. A key that would have no effect on that kind is refused."""
    given = {key for key, value in entry.items() if value is not None}
    kinds = [kind for kind in _OWN_KEYS if kind in given]
    if len(kinds) != 1:
        raise InputError("A data set needs exactly one of the keys geo, table and corpus.")
    if foreign := (given & set().union(*_OWN_KEYS.values())) - _OWN_KEYS[kinds[0]]:
        raise InputError(f"Remove {', '.join(sorted(foreign))}: of no use with {kinds[0]}.")
    return kinds[0]


def accession(setting: Any) -> str | None:
    """The GEO accession that a setting names, if it is one."""
    match = re.fullmatch(r"G(SE|DS|PL)[0-9]+", str(setting).strip().upper())
    return match[0] if match else None


def addresses(setting: Any) -> list[str]:
    return [item for item in as_list(setting) if re.match(r"https?://", str(item))]


def local_path(setting: Any) -> Path | None:
    """The file that a setting names, unless it is a list, a switch, an accession or an address."""
    if not isinstance(setting, str | Path) or accession(setting) or addresses(setting):
        return None
    if re.match(r"[A-Za-z][\w+.-]+://", str(setting)):  # not quoted, since it may hold a password
        raise InputError("An address must start with http:// or https://. Or name a local file.")
    return Path(setting).expanduser()


def folder_files(folder: Path) -> list[Path]:
    """The visible files in a folder and its subfolders."""
    return sorted(
        path
        for path in folder.glob("**/*")
        if path.is_file()
        and path.name.lower() not in ("thumbs.db", "desktop.ini")
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    )


def named_paths(entry: Entry) -> list[Path]:
    genes = entry.get("genes") or {}
    keys = ("geo", "table", "corpus", "annotation", "counts", "sample_sheet", "known_interactions")
    settings = [*map(entry.get, keys), *map(genes.get, ("gmt", "list", "only"))]
    settings.append((entry.get("scan") or {}).get("gmt"))
    if entry.get("stop_words") != "english":
        settings.append(entry.get("stop_words"))
    return list(dict.fromkeys(filter(None, map(local_path, settings))))


def names_genes(entry: Entry) -> bool:
    """Whether the entry lists genes, which the data may know by other names."""
    genes, scan = entry.get("genes") or {}, entry.get("scan") or {}
    lists = [*map(genes.get, ("gmt", "list", "only")), scan.get("gmt")]
    return not entry.get("corpus") and any(lists)


def download_settings(entry: Entry) -> dict[str, Any]:
    """The part of the entry that decides what is downloaded. It is empty if nothing is.

    Parameters
    ----------
    entry : mapping
        The data set's settings.
    """
    genes, scan = entry.get("genes") or {}, entry.get("scan") or {}
    settings: dict[str, Any] = {"organism": entry.get("organism")}
    if genes.get("kegg"):
        settings["genes"] = {key: genes[key] for key in ("kegg", "only") if genes.get(key)}
    if scan.get("kegg"):
        settings["scan"] = {"kegg": scan["kegg"]}
    if names_genes(entry) and not any(settings.values()):
        settings = dict(entry)  # only the data can tell whether NCBI's gene table is needed
    if addresses(entry.get("corpus")):
        settings |= {"corpus": entry["corpus"], "sha256": entry.get("sha256")}
    if entry.get("geo"):
        settings |= {key: entry.get(key) for key in ("geo", "platform", "annotation", "counts")}
    elif accession(entry.get("annotation")) or (
        genes.get("kegg") and entry.get("annotation") is False
    ):
        settings["annotation"] = entry["annotation"]
    return {key: value for key, value in settings.items() if value is not None}
