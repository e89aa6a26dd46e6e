"""Putting a whole set of results into a user's folder, without harming what else is there."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from mglasso.errors import InputError
from mglasso.files import write_text
from mglasso.pipeline.paths import ResultPaths

_MANIFEST = ".mglasso-files"


@contextmanager
def delivery(out: Path) -> Iterator[Path]:
    """Yield a scratch folder whose files replace `out`'s earlier results if the block succeeds."""
    if out.is_file():
        raise InputError(f"{out} is a file. Give --out a folder, which need not exist yet.")
    manifest = out / _MANIFEST
    listed = manifest.read_text(encoding="utf-8").splitlines() if manifest.exists() else []
    earlier = {out / name for name in listed if out.resolve() in (out / name).resolve().parents}
    _refuse_to_overwrite(out, earlier)
    with _kept_if_filled(out), TemporaryDirectory(prefix=".partial.", dir=out) as scratch:
        yield Path(scratch)
        names = [file.relative_to(scratch) for file in Path(scratch).rglob("*") if file.is_file()]
        for file in earlier:
            file.unlink(missing_ok=True)
        write_text(manifest, "".join(f"{name.as_posix()}\n" for name in sorted(names)))
        for name in names:
            (out / name).parent.mkdir(parents=True, exist_ok=True)
            (scratch / name).replace(out / name)


@contextmanager
def _kept_if_filled(folder: Path) -> Iterator[None]:
    """Make the folder if need be, and take it back if nothing came of it."""
    is_new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    try:
        yield
    finally:
        if is_new and not any(folder.iterdir()):
            folder.rmdir()


def _refuse_to_overwrite(out: Path, earlier: set[Path]) -> None:
    """Refuse a file or folder that has the name of a result, unless an earlier run made it."""
    ours = {out / file.relative_to(out).parts[0] for file in earlier}
    wanted = [path for path in vars(ResultPaths(out)).values() if isinstance(path, Path)]
    taken = [p.name for p in wanted if p.parent == out and p.exists() and p not in ours]
    if taken:
        raise InputError(
            f"{out} holds {', '.join(taken)}, which `mglasso fit` did not write and could "
            "overwrite. Choose another --out folder."
        )
