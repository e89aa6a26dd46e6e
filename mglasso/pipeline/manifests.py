"""Which files in a results folder are ours, and what they were made from.

Each job leaves a manifest beside its results, with its settings, its digest and the checksums of
its files. A file that no manifest lists as it stands is the user's, and is never touched.
"""

import json
import shutil
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from mglasso.errors import InputError
from mglasso.files import write_json
from mglasso.pipeline import paths
from mglasso.sources.download import checksum

_MANIFESTS = f"{paths.ARCHIVES}/manifests"
_STAGING = ".partial."
_LOCK = ".mglasso.lock"
_DIRECTORY_STAMP = ".snakemake_timestamp"

# Version 0.1 kept no manifests. Its workflow's files are known by one that came with them.
_EARLIER_LIST = ".mglasso-files"
_FIGURE = "figures/{}.p[nd][gf]".format
_EARLIER_FILES = {
    "archives/[dn][ae]t*.npz": [  # dataset or network
        *("report.html", "edges.tsv", "network.graphml", "provenance.json"),
        *("matrices/theta.tsv", "matrices/gamma_[1-9]*.tsv", "matrices/omega_[1-9]*.tsv"),
        *map(_FIGURE, ("shared_network", "tuning", "groups/[1-9]*")),
        *(f"archives/{name}.npz" for name in ("differences", "batches/*")),
    ],
    "archives/recovery.npz": [
        *("subsampling.tsv", "replications.tsv", "paper_table.tsv"),
        *map(_FIGURE, ("subsample_network", "recovery")),
        *(f"archives/{name}.npz" for name in ("recovery", "frequencies", "example")),
    ],
    "archives/summary.npz": [
        *("summary.tsv", "replications.tsv", "comparison.tsv", "rates.tsv", "table[4-8].tsv"),
        *("theory.tsv", "solvers.tsv", "lagrangians.tsv", "archives/batches/*.npz"),
        *map(_FIGURE, [*paths.STUDY_FIGURES, *(f"*_{kind}" for kind in paths.FAMILY_FIGURES)]),
    ],
    "inputs/generated.gmt": ["inputs/generated*", "inputs/breast_cancer.tsv", "true_networks.tsv"],
}


def read(folder: Path, job: str) -> dict[str, Any]:
    """A job's manifest, which is empty if the job has not run.

    Parameters
    ----------
    folder : Path
        The results folder.
    job : str
        The job's name.
    """
    try:
        return json.loads(_path(folder, job).read_bytes())
    except (FileNotFoundError, ValueError):  # a power cut can leave one empty
        return {}


def refuse_to_overwrite(folder: Path, names: Iterable[Path]) -> None:
    """Raise InputError if any of these results would take the place of a user's file.

    Parameters
    ----------
    folder : Path
        The results folder.
    names : iterable of Path
        The files about to be written, relative to it.
    """
    present = [n for n in names if (folder / n).is_file() and n.parts[0] != paths.ARCHIVES]
    ours = _listed(folder) if present else {}
    if taken := [str(name) for name in present if not _is_intact(folder, name, ours)]:
        raise InputError(
            f"{folder} holds {', '.join(taken)}, which mglasso did not write, or which changed "
            "since. A result has the same name. Move or delete it, or use another folder."
        )


@contextmanager
def staged(folder: Path, job: str, facts: dict[str, Any]) -> Iterator[Path]:
    """Yield an empty folder, whose files replace a job's earlier ones if the block succeeds.

    Parameters
    ----------
    folder : Path
        The results folder.
    job : str
        The job's name.
    facts : dict
        What its manifest records, beside the files.
    """
    with _staging(folder, job) as staging:
        yield staging
        names = _files_in(staging)
        refuse_to_overwrite(folder, names)
        adopt_earlier(folder)
        # In this order, a crash at any point leaves no file of ours unlisted.
        _remove(folder, job, spare=names)
        for name in names:
            (folder / name).unlink(missing_ok=True)
        files = {name.as_posix(): _checksum(staging, name) for name in names}
        write_json(_path(folder, job), facts | {"files": files})
        _move(staging, folder, names)


@contextmanager
def staged_run(folder: Path, names: Iterable[Path]) -> Iterator[Path]:
    """Yield an empty folder, whose results replace all earlier ones if the block succeeds.

    Parameters
    ----------
    folder : Path
        The results folder, which need not exist.
    names : iterable of Path
        The results to expect, so that a user's file in their way stops the run at once.
    """
    with locked(folder), _staging(folder, "run") as staging:
        refuse_to_overwrite(folder, names)
        yield staging
        names = sorted(_files_in(staging), key=lambda name: _MANIFESTS not in name.as_posix())
        for name in names:
            scanned = len(name.parts) > 2 and name.parts[0] == paths.SETS
            home = Path(*name.parts[: 2 * scanned])
            refuse_to_overwrite(folder / home, [name.relative_to(home)])
        prune(folder, keep=["run"])
        prune_sets(folder)
        _move(staging, folder, names)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other commands out of a folder. If it is new and nothing comes of it, take it back.

    Parameters
    ----------
    folder : Path
        The results folder, which need not exist.
    """
    from filelock import FileLock, Timeout

    if folder.is_file():
        raise InputError(f"{folder} is a file. Give --out a folder, which need not exist yet.")
    is_new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(folder / _LOCK, timeout=1):  # time for a killed run's workers to end
            try:
                yield
            finally:
                with suppress(OSError):  # a run that was waiting notices, and makes a new one
                    (folder / _LOCK).unlink()
    except Timeout:
        raise InputError(
            f"Another run is writing to {folder}. Wait for it to end, or choose another folder."
        ) from None
    finally:
        if is_new and not any(folder.iterdir()):
            folder.rmdir()


def prune(folder: Path, keep: Collection[str] = ()) -> None:
    """Remove the results of ours that no longer apply, and what killed runs left behind.

    Parameters
    ----------
    folder : Path
        The results folder.
    keep : collection of str
        The jobs that still apply.
    """
    adopt_earlier(folder)
    for job in set(_jobs(folder)) - set(keep):
        _remove(folder, job)
        _path(folder, job).unlink(missing_ok=True)
    for staging in folder.glob(f"{_STAGING}*/"):
        if staging.name.removeprefix(_STAGING) not in keep:
            shutil.rmtree(staging, ignore_errors=True)
    for scratch in folder.glob(f"{paths.ARCHIVES}/.*{_STAGING}*.npz"):  # version 0.1's
        scratch.unlink(missing_ok=True)


def prune_sets(folder: Path, keep: Collection[str] = ()) -> None:
    """Remove the results of the gene sets that are no longer among a scan's top ones.

    Parameters
    ----------
    folder : Path
        The scan's results folder.
    keep : collection of str
        The subfolders that still apply.
    """
    for subfolder in folder.glob(f"{paths.SETS}/*/"):
        if subfolder.relative_to(folder).as_posix() not in keep and _jobs(subfolder):
            prune(subfolder)
            _remove_if_empty(folder, (subfolder / _MANIFESTS).relative_to(folder))


def _path(folder: Path, job: str) -> Path:
    return folder / _MANIFESTS / f"{job}.json"


def _jobs(folder: Path) -> list[str]:
    return [path.stem for path in (folder / _MANIFESTS).glob("[!.]*.json")]


def _listed(folder: Path, without: str = "") -> dict[str, set[str | None]]:
    """Every checksum under which a manifest lists each file."""
    listed: dict[str, set[str | None]] = {}
    lists = [read(folder, job).get("files", {}) for job in _jobs(folder) if job != without]
    for files in lists if (folder / _MANIFESTS).exists() else [_earlier_files(folder)]:
        for name, digest in files.items():
            listed.setdefault(name, set()).add(digest)
    return listed


def _checksum(folder: Path, name: Path) -> str | None:
    """Archives are ours by their names alone."""
    return None if name.parts[0] == paths.ARCHIVES else checksum(folder / name)


def _is_intact(folder: Path, name: Path, listed: dict[str, set[str | None]]) -> bool:
    return name.as_posix() in listed and _checksum(folder, name) in listed[name.as_posix()]


def _remove(folder: Path, job: str, spare: Collection[Path] = ()) -> None:
    """Delete a job's files, unless they were changed since or another job has taken them over."""
    others = _listed(folder, without=job)
    for text, digest in read(folder, job).get("files", {}).items():
        name = Path(text)
        inside = folder.resolve() in (folder / name).resolve().parents
        if inside and (folder / name).is_file() and name not in spare:
            with suppress(FileNotFoundError):  # two jobs may remove the same results
                if not _is_intact(folder, name, others) and _checksum(folder, name) == digest:
                    (folder / name).unlink()
                    _remove_if_empty(folder, name.parent)


def _remove_if_empty(folder: Path, subfolder: Path) -> None:
    with suppress(OSError):
        for path in (folder / part for part in [subfolder, *subfolder.parents][:-1]):
            if [file.name for file in path.iterdir()] == [_DIRECTORY_STAMP]:
                (path / _DIRECTORY_STAMP).unlink()
            path.rmdir()


def _earlier_files(folder: Path) -> dict[str, str | None]:
    if (folder / _EARLIER_LIST).exists():
        files = [folder / name for name in (folder / _EARLIER_LIST).read_text("utf-8").splitlines()]
    else:
        globs = [g for key, globs in _EARLIER_FILES.items() if any(folder.glob(key)) for g in globs]
        files = [file for glob in globs for file in folder.glob(glob)]
    names = [file.relative_to(folder) for file in files if file.is_file()]
    return {name.as_posix(): _checksum(folder, name) for name in names}


def adopt_earlier(folder: Path) -> None:
    """Give the results of version 0.1 a manifest, before a job changes what they are known by.

    Parameters
    ----------
    folder : Path
        The results folder.
    """
    if not (folder / _MANIFESTS).exists() and (files := _earlier_files(folder)):
        write_json(_path(folder, "earlier"), {"files": files})
        (folder / _EARLIER_LIST).unlink(missing_ok=True)


@contextmanager
def _staging(folder: Path, name: str) -> Iterator[Path]:
    staging = folder / f"{_STAGING}{name}"
    shutil.rmtree(staging, ignore_errors=True)  # a killed run's
    staging.mkdir(parents=True)
    try:
        yield staging
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def _files_in(folder: Path) -> list[Path]:
    return sorted(file.relative_to(folder) for file in folder.rglob("*") if file.is_file())


def _move(source: Path, target: Path, names: Iterable[Path]) -> None:
    for name in names:
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        (source / name).replace(target / name)
