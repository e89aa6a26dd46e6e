"""Writing results so that none is ever half finished, and reading them back."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from mglasso.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

FORMAT_VERSION = 2  # format 1 held a network's whole matrices
_FORMULA_START = re.compile(r"\s*[=+\-@]")


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{os.getpid()}.partial.{path.name}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def write_json(path: Path, content: Any) -> None:
    write_text(path, json.dumps(content, indent=2, ensure_ascii=False) + "\n")


def as_text(cell: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA_START.match(cell) else cell


def write_table(path: Path, table: "pd.DataFrame", *, index: bool = False) -> None:
    """Write a TSV file for people. Later steps read archives, which keep names and bits exactly."""
    safe = table.copy()
    for column in safe.select_dtypes(exclude=["number", "bool"]):
        safe[column] = safe[column].map(as_text)
    safe = safe.rename(index=as_text, columns=as_text)
    with atomic(path) as scratch:
        safe.to_csv(scratch, sep="\t", index=index, float_format="%.10g", lineterminator="\n")


def save_archive(path: str | Path, header: dict[str, Any], **arrays: Any) -> None:
    """Save arrays and a JSON header as one .npz file."""
    encoded = json.dumps({"format": FORMAT_VERSION, **header}, default=asdict).encode()
    with atomic(Path(path)) as scratch, scratch.open("wb") as file:
        np.savez(file, header=np.frombuffer(encoded, np.uint8), **arrays)


def load_archive(path: str | Path) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    with np.load(path) as archive:
        arrays = dict(archive)
    header = json.loads(arrays.pop("header").tobytes())
    if header.pop("format") > FORMAT_VERSION:
        raise InputError(f"{path} was saved by a later mglasso. Upgrade to open it.")
    return header, arrays


class Archived:
    """Gives a dataclass `save` and `load`. Arrays keep their bits, and the rest goes as JSON."""

    def save(self, path: str | Path) -> None:
        parts = self._packed()
        arrays = {name: value for name, value in parts.items() if isinstance(value, np.ndarray)}
        save_archive(path, {name: parts[name] for name in parts if name not in arrays}, **arrays)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        header, arrays = load_archive(path)
        return cls._unpacked(header | arrays)

    def _packed(self: Any) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @classmethod
    def _unpacked(cls, parts: dict[str, Any]) -> Self:
        return cls(**parts)


def save_frame(path: Path, table: "pd.DataFrame", **header: Any) -> None:
    """Save a table, without its index, for a later step."""
    save_archive(path, {"table": table.to_dict("list"), **header})


def load_frame(path: Path) -> tuple["pd.DataFrame", dict[str, Any]]:
    """Return the table and the header that `save_frame` was given."""
    import pandas as pd

    header, _ = load_archive(path)
    return pd.DataFrame(header.pop("table")), header
