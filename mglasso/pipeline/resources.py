"""What a job asks of the scheduler. Every retry doubles the memory and the run time.

Every job takes one thread, since more would change the last digits of its results.
"""

import math
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import Any

from mglasso.dataset import Dataset
from mglasso.limits import fit_bytes

_PYTHON_MB = 1000  # the interpreter with its libraries, and Snakemake beside it on a cluster
_LEAST_MINUTES = 10
_MOST_MINUTES = 24 * 60  # on a first try: many queues refuse more

Estimate = float | Callable[[Any, Any], float]  # a number, or a function of (wildcards, input)
Files = Iterable[str | Path]  # a job's inputs, with its data set among them


def needs(*, megabytes: Estimate = 0, minutes: Estimate = 0) -> dict[str, Any]:
    """The `resources` of a rule, from what its own work needs beyond starting Python."""
    return {
        "mem_mb": _growing(_PYTHON_MB, megabytes, math.inf),
        "runtime": _growing(_LEAST_MINUTES, minutes, _MOST_MINUTES),
    }


def per_input_mb(factor: float) -> Callable[[Any, Files], float]:
    """An estimate in proportion to the size of the job's input files."""
    return lambda wildcards, input: factor * sum(Path(file).stat().st_size for file in input) / 1e6


def fit_megabytes(wildcards: Any, input: Files) -> float:
    """Twice a fit's peak, as a job may hold the fit to all samples too, and the data's copies."""
    samples, groups, variables = _shape(input)
    return (2 * fit_bytes(variables, groups) + 40 * samples * variables) / 1e6


def fit_minutes(wildcards: Any, input: Files) -> float:
    """A generous bound for a self-tuned fit to dense data."""
    _, groups, variables = _shape(input)
    return 0.1 * groups * (variables / 500) ** 2.3


def _shape(files: Files) -> tuple[int, int, int]:
    dataset = next(Path(file) for file in files if Path(file).name == "dataset.npz")
    return _read_shape(dataset, dataset.stat().st_mtime_ns)


@cache
def _read_shape(dataset: Path, modified: int) -> tuple[int, int, int]:
    data = Dataset.load(dataset)
    return len(data.samples), len(data.groups), len(data.variables)


def _growing(base: float, estimate: Estimate, most: float) -> Callable[..., int]:
    def request(wildcards: Any, input: Any, attempt: int) -> int:
        work = estimate(wildcards, input) if callable(estimate) else estimate
        return math.ceil(min(base + work, most) * 2 ** (attempt - 1))

    return request
