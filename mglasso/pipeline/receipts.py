"""A data set's receipt: which files were downloaded for it, and the state that they were in."""

import json
from collections.abc import Iterable
from pathlib import Path

from mglasso.files import write_json

Stamps = dict[str, list[int]]


def stamps(files: Iterable[str | Path]) -> Stamps:
    """Sizes and times, which also tell when a file is replaced by an older one."""
    statuses = {str(file): Path(file).stat() for file in files}
    return {file: [status.st_size, status.st_mtime_ns] for file, status in statuses.items()}


def write(receipt: Path, files: Iterable[str | Path]) -> None:
    write_json(receipt, stamps(files))


def read(receipt: Path) -> Stamps:
    return json.loads(receipt.read_bytes())


def refresh(receipt: Path) -> None:
    """Let Snakemake see the downloads that were deleted or replaced since they were fetched."""
    if not receipt.exists():
        return
    recorded = read(receipt)
    if not all(Path(file).exists() for file in recorded):
        receipt.unlink()
    elif stamps(recorded) != recorded:
        write(receipt, recorded)
