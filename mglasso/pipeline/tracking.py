"""Telling Snakemake which jobs are out of date, from the manifests beside the results.

Snakemake's own records are in .snakemake, which is often deleted or not copied. So each job also
takes a settings file as an input, which counts as new unless the job's manifest agrees with it.
"""

import hashlib
import json
import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from mglasso.files import write_json, write_text
from mglasso.pipeline import manifests
from mglasso.pipeline.plan import Entry, named_files
from mglasso.sources.download import checksum, without_credentials
from mglasso.sources.inputs import folder_files

_CACHE = Path(".snakemake/mglasso")
_SECRET = "MGLASSO_SETTINGS_{digest}"


def save_request(request: dict[str, Any], folder: str, rewrite: bool) -> Path:
    """Save a job's settings, and return their file. Passwords travel in the environment instead.

    Parameters
    ----------
    request : dict
        From `Plan.request`.
    folder : str
        The job's folder, relative to results/.
    rewrite : bool
        False on a cluster's node, which finds the file as the main process left it.
    """
    settings = json.dumps(request["settings"])
    if settings != json.dumps(without_credentials(request["settings"])):
        os.environ[_SECRET.format(**request)] = settings
    # The name follows the settings, so a dry run with other ones cannot reach a running job. The
    # file has a folder to itself, since Snakemake misses one added to a folder that it has listed.
    name = f"{request['job']}-{request['digest'][:16]}"
    path = _CACHE / "settings" / folder / name / "settings.json"
    if rewrite:  # with the time, since Snakemake passes over a new file with the old checksum
        write_json(path, without_credentials(request) | {"asked_at": time.time()})
    return path


def load_request(path: Path) -> dict[str, Any]:
    """The request that `save_request` saved."""
    request = json.loads(path.read_bytes())
    secret = os.environ.get(_SECRET.format(**request))
    return request | {"settings": json.loads(secret)} if secret else request


def is_current(request: dict[str, Any], folder: Path) -> bool:
    """Whether a job's results in `folder` come from these very settings and inputs."""
    return manifests.read(folder, request["job"]).get("digest") == request["digest"]


def predate(result: Path, settings: Path) -> None:
    """Make a stale result older than its settings, if a clock or a zip file dated it ahead."""
    with suppress(OSError):
        if result.stat().st_mtime >= (asked_at := settings.stat().st_mtime):
            os.utime(result, (asked_at - 2,) * 2)


def user_files(settings: Entry, is_made: Callable[[str], bool]) -> list[Path]:
    """The readable files that a part of the config names and no rule makes, or a folder's."""
    named = [path for path in named_files(settings) if not is_made(str(path))]
    files = [file for path in named for file in (folder_files(path) if path.is_dir() else [path])]
    return [file for file in files if file.is_file() and os.access(file, os.R_OK)]


def checksums(files: list[Path]) -> list[str]:
    """The files' checksums. They are read again only if the file system shows a change."""
    states = [(str(f), s.st_size, s.st_mtime_ns, s.st_ctime_ns) for f in files for s in [f.stat()]]
    saved = _CACHE / "checksums" / hashlib.sha256(json.dumps(states).encode()).hexdigest()
    if files and not saved.exists():
        write_text(saved, "\n".join(f"{checksum(file)} {str(file)!a}" for file in files))
    return saved.read_text(encoding="utf-8").splitlines() if files else []


def downloaded(listing: Path) -> list[Path]:
    """The files that a data set's fetch job listed."""
    return list(map(Path, json.loads(listing.read_bytes())))


def refresh_downloads(listing: Path) -> None:
    """Let Snakemake see the downloads that were deleted or replaced since they were listed."""
    if not listing.exists():
        return
    files = downloaded(listing)
    if not all(file.exists() for file in files):
        listing.unlink()
        return
    found = {str(f): line.split()[0] for f, line in zip(files, checksums(files), strict=True)}
    if found != json.loads(listing.read_bytes()):
        write_json(listing, found)
