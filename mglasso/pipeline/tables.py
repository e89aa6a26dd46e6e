"""The steps that write a fit as tables."""

from pathlib import Path

import pandas as pd

from mglasso.dataset import Dataset
from mglasso.files import load_frame, save_frame, write_table
from mglasso.network import Network
from mglasso.presentation.wording import group_stem


def marked(table: pd.DataFrame, network: Network) -> pd.DataFrame:
    """The table, with a last column of warnings if it rests on a fit that did not converge."""
    if network.converged:
        return table
    warning = f"the fit to all samples did not converge (KKT residual {network.kkt_residual:.1e})"
    return pd.concat([table, pd.DataFrame({"warning": warning}, index=table.index)], axis=1)


def write_matrices(*, network: Path, matrices: Path) -> None:
    fitted = Network.load(network)
    named = {"theta": fitted.theta}
    for l, (gamma, omega) in enumerate(zip(fitted.gamma, fitted.precision, strict=True)):
        stem = group_stem(l, fitted.groups[l])
        named |= {f"gamma_{stem}": gamma, f"omega_{stem}": omega}
    for name, matrix in named.items():
        table = pd.DataFrame(matrix, pd.Index(fitted.variables, name="variable"), fitted.variables)
        write_table(matrices / f"{name}.tsv", marked(table, fitted), index=True)


def write_edges(
    *,
    dataset: Path,
    network: Path,
    edges: Path,
    findings: Path,
    frequencies: Path | None = None,
    differences: Path | None = None,
) -> None:
    from mglasso.inference.intervals import confidence_intervals

    fitted = Network.load(network)
    columns = [fitted.edges(), confidence_intervals(Dataset.load(dataset), fitted)]
    header = {}
    for archive in filter(None, (frequencies, differences)):
        more_columns, more_header = load_frame(archive)
        columns.append(more_columns)
        header |= more_header
    table = pd.concat(columns, axis=1)
    write_table(edges, marked(table, fitted))
    save_frame(findings, table, **header)
