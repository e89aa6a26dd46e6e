"""The step that writes the edge table, with all the evidence on each edge."""

from pathlib import Path
from typing import Any

import pandas as pd

from mglasso.dataset import Dataset
from mglasso.files import load_frame, save_frame, write_table
from mglasso.inference.intervals import confidence_intervals
from mglasso.network import Network
from mglasso.pipeline.convergence import warning_column


def write_edges(
    *,
    dataset: Path,
    network: Path,
    edges: Path,
    findings: Path,
    frequencies: Path | None = None,
    differences: Path | None = None,
) -> None:
    fitted = Network.load(network)
    columns = [fitted.edges(), confidence_intervals(Dataset.load(dataset), fitted)]
    header: dict[str, Any] = {}
    for archive in filter(None, (frequencies, differences)):
        more_columns, more_header = load_frame(archive)
        columns.append(more_columns)
        header |= more_header
    table = pd.concat(columns, axis=1)
    write_table(edges, table.assign(**warning_column(fitted)))
    save_frame(findings, table, **header)
