"""Curves that show how a network was chosen, and how much data it takes to find it again."""

import textwrap
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from mglasso.dataset import Dataset
from mglasso.network import Network
from mglasso.presentation.style import (
    ALERT,
    INK,
    MUTED,
    PALETTE,
    plain,
    save_figure,
    shorten,
    styled,
)
from mglasso.presentation.wording import alerts, counted

if TYPE_CHECKING:
    import pandas as pd

_WIDTH, _PLOT_HEIGHT, _LINE_HEIGHT = 8.4, 3.2, 0.19  # inches
_SCORES = {
    "refit_ebic": "Score, less that of no edges",
    "ebic": "Extended BIC",
    "cv": "Deviance of held-out samples",
}
_PAPER: dict[str, Any] = {"linestyle": "--", "linewidth": 1, "marker": "s", "fillstyle": "none"}
_CHOSEN: dict[str, Any] = {"marker": "o", "markersize": 11, "fillstyle": "none", "c": INK, "ls": ""}


@styled()
def write_recovery_figure(
    paths: Iterable[Path],
    dataset: Dataset,
    summary: "pd.DataFrame",
    reference: "pd.DataFrame | None" = None,
) -> None:
    """Draw how well the fits to subsamples agree with the fit to all samples.

    Parameters
    ----------
    paths : iterable of Path
        The files to write. Each suffix chooses a format.
    dataset : Dataset
    summary, reference : DataFrame
        The means at each subsample size, and optionally the paper's values for them.
    """
    save_figure(recovery_figure(dataset, summary, reference), paths)


@styled()
def write_tuning_figure(paths: Iterable[Path], dataset: Dataset, network: Network) -> None:
    """Draw the score of each candidate network against its number of edges.

    Parameters
    ----------
    paths : iterable of Path
        The files to write. Each suffix chooses a format.
    dataset : Dataset
    network : Network
    """
    save_figure(tuning_figure(dataset, network), paths)


def recovery_figure(
    dataset: Dataset, summary: "pd.DataFrame", reference: "pd.DataFrame | None" = None
) -> Figure:
    """Agreement of the subsamples' fits with the full fit, with bands of two standard errors."""
    cautions = alerts(dataset)
    if failures := int(summary["unconverged"].sum()):
        cautions.append(f"These means include {counted(failures, 'fit')} that did not converge.")
    figure, (signs, errors) = _panels(2, cautions)
    columns = [f"n_{group}" for group in dataset.groups]
    summary = summary.drop_duplicates(columns, keep="last")  # small groups make fractions coincide
    counts = summary[columns].to_numpy()
    alike = bool((counts == counts[:, :1]).all())
    sizes = counts[:, 0] if alike else counts.sum(axis=1)
    if reference is not None:
        labels = summary["subsample"].astype(str).tolist()
        reference = reference.set_index(reference["subsample"].astype(str)).reindex(labels)

    def plot(axes: Axes, column: str, colour: str) -> Line2D:
        mean, error = (summary[name].to_numpy(float) for name in (column, f"{column}_se"))
        axes.fill_between(sizes, mean - 2 * error, mean + 2 * error, fc=colour, alpha=0.18)
        if reference is not None and column in reference:
            axes.plot(sizes, reference[column].to_numpy(float), color=colour, **_PAPER)
        return axes.plot(sizes, mean, color=colour, marker="o", clip_on=False)[0]

    plot(signs, "correct_signs_pct", INK)
    key = [
        (plot(errors, f"supnorm_{group}", PALETTE[l % len(PALETTE)]), shorten(group, 20))
        for l, group in enumerate(dataset.groups)
    ]
    if reference is not None and reference.notna().any(axis=None):
        key.append((Line2D([], [], color=MUTED, **_PAPER), "The paper's values\n(for reference)"))
    if summary["correct_signs_pct"].isna().all():
        _explain(signs, "The network has no edge to find again.")
    signs.set(title="Edges found again", ylabel="% with the same signs", ylim=(0, 100))
    errors.set(title="Largest error", ylabel="Largest change in a precision entry", ylim=(0, None))
    for axes in (signs, errors):
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
        axes.set_xlabel("Samples from each group" if alike else "Samples, all groups together")
    _add_key(errors, key)
    return figure


def tuning_figure(dataset: Dataset, network: Network) -> Figure:
    """Each candidate's score against its number of edges."""
    figure, (axes,) = _panels(1, alerts(dataset, network))
    if not network.path:
        axes.set_axis_off()
        _explain(axes, "The penalties were fixed, so nothing was tuned.")
        return figure

    key = _plot_candidates(axes, network.path)
    edges = len(network.pairs[0])
    if any(record["selected"] and record["edges"] != edges for record in network.path):
        final = axes.axvline(edges, color=MUTED, linestyle=":", linewidth=1.2)
        key.append((final, "The final network"))
    axes.set(title="Candidate networks (a lower score is better)", xlabel="Edges")
    axes.set_ylabel(_SCORES[network.settings["tuning"]])
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.ticklabel_format(axis="y", style="plain", useOffset=False)
    _add_key(axes, key)
    return figure


def _plot_candidates(axes: Axes, path: list[dict[str, Any]]) -> list[tuple[Line2D, str]]:
    edges, converged, selected = (
        np.array([record[name] for record in path]) for name in ("edges", "converged", "selected")
    )
    scores = np.array([record["score"] for record in path], dtype=float)  # None becomes NaN
    scored = np.isfinite(scores)
    counts = np.unique(edges[scored])
    axes.plot(counts, [scores[scored & (edges == count)].min() for count in counts], linewidth=1)
    key = [
        (axes.plot(edges, scores, "o", color=PALETTE[0])[0], "Candidate"),
        (axes.plot(edges[selected], scores[selected], **_CHOSEN)[0], "Chosen"),
    ]
    # A candidate without a score is marked along the top.
    for which, label, colour in [
        (converged & ~scored, "Could not be refitted", MUTED),
        (~converged, "Did not converge", ALERT),
    ]:
        if which.any():
            top, along = np.full(which.sum(), 0.97), axes.get_xaxis_transform()
            key.append((axes.plot(edges[which], top, "x", c=colour, transform=along)[0], label))
    return key


def _panels(count: int, cautions: list[str]) -> tuple[Figure, list[Axes]]:
    """Panels at fixed places, as a layout engine would draw everything twice."""
    lines = [line for caution in cautions for line in textwrap.wrap(caution, 110)]
    height = _PLOT_HEIGHT + _LINE_HEIGHT * len(lines)
    figure = Figure(figsize=(_WIDTH, height))
    if lines:
        figure.text(0.02, 1 - 0.08 / height, "\n".join(lines), color=ALERT, va="top")
    margins = {"left": 0.1, "right": 0.79, "bottom": 0.5 / height, "wspace": 0.3}
    grid = figure.add_gridspec(1, count, top=(_PLOT_HEIGHT - 0.38) / height, **margins)
    return figure, [figure.add_subplot(grid[k]) for k in range(count)]


def _explain(axes: Axes, sentence: str) -> None:
    axes.text(0.5, 0.5, sentence, transform=axes.transAxes, ha="center", color=MUTED, size=8)


def _add_key(axes: Axes, key: list[tuple[Line2D, str]]) -> None:
    lines, labels = [line for line, _ in key], [plain(label) for _, label in key]
    axes.legend(lines, labels, loc="upper left", bbox_to_anchor=(1.01, 1.03))
