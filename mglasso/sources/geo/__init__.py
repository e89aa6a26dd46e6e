"""The formats of NCBI's Gene Expression Omnibus, told apart by content and not by file name."""

from pathlib import Path

from mglasso.errors import InputError
from mglasso.sources.geo.matrix import read_matrix
from mglasso.sources.geo.series import Series, decode
from mglasso.sources.geo.soft import read_soft
from mglasso.sources.reading import edges


def geo_format(path: Path) -> str | None:
    start = decode(edges(path)[0]).lstrip()
    if start.startswith(("!Series_", "!Sample_")):
        return "matrix"
    return "soft" if start.startswith("^") else None


def read_series(path: Path, platform: str | None = None) -> Series:
    if found := geo_format(path):
        return {"matrix": read_matrix, "soft": read_soft}[found](path, platform)
    start = decode(edges(path)[0]).strip()[:40]
    raise InputError(
        f"{path} is not a series matrix, family SOFT or GDS file: "
        + (
            f"it starts with {start!r}. For a plain table, use the key table."
            if start
            else "it is empty."
        )
    )
