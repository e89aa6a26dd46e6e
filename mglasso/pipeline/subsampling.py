"""The steps that refit subsamples in batches and gather the batches."""

from pathlib import Path
from typing import Any

import pandas as pd

from mglasso.dataset import Dataset
from mglasso.files import load_frame, save_frame, write_table
from mglasso.inference import subsampling
from mglasso.network import Network
from mglasso.pipeline.convergence import warning_column


def replicate(
    *, dataset: Path, network: Path, batch: Path, draws: dict[str, Any], start: int, stop: int
) -> None:
    data, fitted = Dataset.load(dataset), Network.load(network)
    save_frame(batch, subsampling.replicate(data, fitted, replications=range(start, stop), **draws))


def gather(
    *,
    dataset: Path,
    network: Path,
    batches: list[Path],
    summary: Path,
    replications: Path,
    recovery: Path,
    frequencies: Path,
    example: Path,
    draws: dict[str, Any],
) -> None:
    data, fitted = Dataset.load(dataset), Network.load(network)
    frame = pd.concat([load_frame(batch)[0] for batch in batches])
    frame = frame.sort_values("replication", kind="stable", ignore_index=True)
    means = subsampling.summarise(frame)
    write_table(summary, means.assign(**warning_column(fitted)))
    write_table(replications, frame.drop(columns="selected").assign(**warning_column(fitted)))
    repeats = f"Each size was drawn {frame['replication'].nunique()} times (seed {draws['seed']})."
    save_frame(recovery, means, methods=[*subsampling.describe(data, draws["sizes"]), repeats])
    save_frame(frequencies, subsampling.selection_frequencies(frame, fitted))
    subsampling.example(data, fitted, **draws).save(example)
