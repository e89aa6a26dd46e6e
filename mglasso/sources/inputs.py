"""What an entry reads, known without opening a file or the network."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mglasso.errors import InputError
from mglasso.sources.names import as_list

Entry = Mapping[str, Any]

_OWN_KEYS = {
    "geo": {"platform", "annotation", "counts", "log2", "genes", "decimal"},
    "table": {
        *("annotation", "counts", "log2", "genes"),
        *("id_column", "ignore", "worksheet", "decimal"),
    },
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
    return Path(setting).expanduser()


def folder_files(folder: Path) -> list[Path]:
    """The visible files in a folder's subfolders."""
    return sorted(
        path
        for path in folder.glob("*/**/*")
        if path.is_file()
        and path.name.lower() not in ("thumbs.db", "desktop.ini")
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    )


def named_paths(entry: Entry) -> list[Path]:
    genes = entry.get("genes") or {}
    keys = ("geo", "table", "corpus", "annotation", "counts", "sample_sheet")
    settings = [*map(entry.get, keys), *map(genes.get, ("gmt", "list", "only"))]
    if entry.get("stop_words") != "english":
        settings.append(entry.get("stop_words"))
    return list(dict.fromkeys(filter(None, map(local_path, settings))))


def local_inputs(entry: Entry) -> list[Path]:
    """Every local file that the entry reads."""
    return [
        file
        for path in named_paths(entry)
        for file in (folder_files(path) if path.is_dir() else [path])
    ]


def download_settings(entry: Entry) -> dict[str, Any]:
    """The part of the entry that decides what is downloaded. It is empty if nothing is."""
    settings: dict[str, Any] = {}
    if pathways := (entry.get("genes") or {}).get("kegg"):
        settings["genes"] = {"kegg": pathways}
    if addresses(entry.get("corpus")):
        settings |= {"corpus": entry["corpus"], "sha256": entry.get("sha256")}
    if entry.get("geo"):
        settings |= {key: entry.get(key) for key in ("geo", "platform", "annotation", "counts")}
    elif accession(entry.get("annotation")):
        settings["annotation"] = entry["annotation"]
    return {key: value for key, value in settings.items() if value is not None}
