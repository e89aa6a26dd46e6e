"""Which files and jobs a data set needs. Snakemake imports this at every start, so it is light."""

import math
import re
from collections.abc import Iterable
from pathlib import Path

from mglasso.errors import InputError
from mglasso.pipeline.config import Entry, source_of
from mglasso.pipeline.paths import ResultPaths
from mglasso.sources import inputs

_LEAST_BATCH = 50
_MOST_BATCHES = 20


def any_of(names: Iterable[str]) -> str:
    """A wildcard constraint that admits exactly these names."""
    return "|".join(map(re.escape, names))


def batches(replications: int, size: int | None = None) -> list[range]:
    """Split the replications into jobs: by default few, each large enough to repay its start."""
    size = size or max(_LEAST_BATCH, math.ceil(replications / _MOST_BATCHES))
    return [range(start, min(start + size, replications)) for start in range(0, replications, size)]


def results_of(entry: Entry, paths: ResultPaths) -> list[Path]:
    """Everything that a user gets for this entry."""
    files = [paths.report, paths.edges, paths.graphml, paths.matrices, paths.provenance]
    files += [*paths.shared_figure, paths.group_figures, *paths.tuning_figure]
    if entry["subsampling"]:
        files += [paths.subsampling, paths.replications]
        files += [*paths.subsample_figure, *paths.recovery_figure]
        files += [paths.paper_table] if "paper" in entry else []
    return files


# A mistake in one entry, or a file that it lacks, is left for that data set's own job to report.
# Raised while planning, it would stop every other data set too.


def download_settings(entry: Entry) -> Entry:
    try:
        return inputs.download_settings(source_of(entry))
    except InputError:
        return {}


def local_files(source: Entry, generated: Iterable[str] = ()) -> list[str]:
    """The files that `source` reads, if they exist or are among those that a rule generates."""
    try:
        named = inputs.local_inputs(source)
    except (InputError, OSError):
        return []
    expected = set(map(Path, generated))
    return [str(path) for path in named if path in expected or path.is_file()]
