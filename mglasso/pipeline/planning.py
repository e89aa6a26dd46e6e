"""Which files and jobs a data set needs. Snakemake imports this at every start, so it is light."""

import hashlib
import json
import math
import re
from collections.abc import Callable, Iterable
from pathlib import Path

from mglasso.pipeline.config import Entry, source_of
from mglasso.pipeline.paths import ResultPaths
from mglasso.pipeline.receipts import stamps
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


def download_settings(entry: Entry) -> Entry:
    return inputs.download_settings(source_of(entry))


def rule_inputs(source: Entry, is_made: Callable[[str], bool]) -> list[str]:
    """The local files to declare to Snakemake: those that a rule makes, and those that exist.

    A missing one is left for the data set's own job to report, since here it would stop every
    other data set too. Braces and angle brackets would be read as wildcards and path variables.
    """
    return [
        str(path)
        for path in inputs.named_paths(source)
        if is_made(str(path)) or (path.is_file() and not re.search("[{}<]", str(path)))
    ]


def user_files(source: Entry, is_made: Callable[[str], bool]) -> list[Path]:
    """The files that `source` reads and no rule makes, with a folder's files for the folder."""
    made = {path for path in inputs.named_paths(source) if is_made(str(path))}
    files = inputs.local_inputs(source)
    return [file for file in files if made.isdisjoint([file, *file.parents]) and file.is_file()]


def fingerprint(files: Iterable[Path]) -> str:
    """Changes when one of the files does, even for an older one, which Snakemake would miss."""
    return hashlib.sha256(json.dumps(stamps(files)).encode()).hexdigest()
