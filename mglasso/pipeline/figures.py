"""The steps that draw a data set's figures from its saved results."""

from pathlib import Path

from mglasso.dataset import Dataset
from mglasso.files import load_frame
from mglasso.network import Network
from mglasso.presentation import curves, network_figures
from mglasso.presentation.layout import Layout, arrange


def draw_networks(
    *,
    dataset: Path,
    network: Path,
    layout: Path,
    shared: list[Path],
    groups: Path,
    tuning: list[Path],
    seed: int,
) -> None:
    data, fitted = Dataset.load(dataset), Network.load(network)
    places = arrange(fitted, seed)
    places.save(layout)
    network_figures.write_shared_figure(shared, data, fitted, places)
    network_figures.write_group_figures(groups, data, fitted, places)
    curves.write_tuning_figure(tuning, data, fitted)


def draw_recovery(
    *,
    dataset: Path,
    network: Path,
    layout: Path,
    example: Path,
    recovery: Path,
    subsample_figure: list[Path],
    recovery_figure: list[Path],
    reference: Path | None = None,
) -> None:
    from mglasso.pipeline.paper import read_reference

    data, fitted, places = Dataset.load(dataset), Network.load(network), Layout.load(layout)
    network_figures.write_subsample_figure(
        subsample_figure, data, fitted, Network.load(example), places
    )
    printed = read_reference(reference) if reference else None
    curves.write_recovery_figure(recovery_figure, data, load_frame(recovery)[0], printed)
