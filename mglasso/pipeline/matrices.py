"""The step that writes Θ and each group's Γ and Ω as labelled tables."""

import csv
from pathlib import Path

import numpy as np

from mglasso.files import as_text, atomic
from mglasso.network import Network
from mglasso.pipeline.convergence import warning_column
from mglasso.presentation.wording import group_stem


def write_matrices(*, network: Path, matrices: Path) -> None:
    fitted = Network.load(network)
    _write(matrices / "theta.tsv", fitted.theta, fitted)
    for l, (gamma, omega) in enumerate(zip(fitted.gamma, fitted.precision, strict=True)):
        stem = group_stem(l, fitted.groups[l])
        _write(matrices / f"gamma_{stem}.tsv", gamma, fitted)
        _write(matrices / f"omega_{stem}.tsv", omega, fitted)


def _write(path: Path, matrix: np.ndarray, network: Network) -> None:
    """Format only the nonzero entries: pandas would spend nearly all its time on the zeros."""
    labels, warning = list(map(as_text, network.variables)), warning_column(network)
    with atomic(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter="\t", lineterminator="\n")
        writer.writerow(["variable", *labels, *warning])
        for label, row in zip(labels, matrix, strict=True):
            cells = ["0"] * len(row)
            for j in np.flatnonzero(row):
                cells[j] = f"{row[j]:.10g}"
            writer.writerow([label, *cells, *warning.values()])
