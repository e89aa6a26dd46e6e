"""The step that records what a data set's results were made from."""

import platform
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

from mglasso import __version__
from mglasso.dataset import Dataset
from mglasso.files import write_json
from mglasso.network import Network

_LIBRARIES = ("numpy", "scipy", "numba", "pandas", "GEOparse", "matplotlib")


def record(*, dataset: Path, network: Path, provenance: Path, entry: dict[str, Any]) -> None:
    data, fitted = Dataset.load(dataset), Network.load(network)
    versions = {"mglasso": __version__, "python": platform.python_version()}
    content = {
        "generated_data": data.generated,
        "input_sha256": data.checksums,
        "versions": versions | {library: version(library) for library in _LIBRARIES},
        "settings": entry,
        "samples": dict(zip(fitted.groups, fitted.sample_sizes, strict=True)),
        "variables": data.variables,
        "preparation": data.notes,
        "dropped_or_filled": [asdict(change) for change in data.changes],
        "fit": {
            "settings": fitted.settings,
            "edges": len(fitted.pairs[0]),
            "converged": fitted.converged,
            "kkt_residual": fitted.kkt_residual,
            "notes": fitted.notes,
        },
    }
    write_json(provenance, content)
