"""The tables and the plot of docs/performance.md, from saved timings."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.stats import gmean

from mglasso.presentation.style import INK, PALETTE, save_figure, styled

_MARKERS = {"timed": "o", "they were stopped": ">", "we were stopped": "<"}


def by_peer(fits: pd.DataFrame) -> pd.DataFrame:
    """Times faster. A fit that was stopped counts with its time so far, and a failed one not."""
    cut = fits.get("outcome", "timed") != "timed"
    return (
        fits.assign(cut=cut)
        .groupby(["ours", "against"])
        .agg(
            cases=("times_faster", "count"),
            stopped_or_failed=("cut", "sum"),
            least=("times_faster", "min"),
            geometric_mean=("times_faster", partial(gmean, nan_policy="omit")),
            most=("times_faster", "max"),
        )
    )


def exponents(growth: pd.DataFrame) -> pd.Series:
    """The slope of log time on log p."""
    logs = np.log(growth[["p", "ours_ms"]]).groupby(growth.case)
    return logs.apply(lambda rows: np.polyfit(rows.p, rows.ours_ms, 1)[0])


@styled()
def write_plot(path: Path, fits: pd.DataFrame) -> None:
    figure = Figure(figsize=(9, 4.4), layout="constrained")
    axes = figure.subplots()
    comparisons = fits.dropna(subset="times_faster").sort_values("p").groupby(["ours", "against"])
    for level, (_, rows) in enumerate(comparisons):
        rows = rows.assign(height=level + np.linspace(-0.28, 0.28, len(rows)))
        for outcome, some in rows.groupby("outcome"):
            look = {"color": PALETTE[0], "marker": _MARKERS[outcome], "s": 16}
            axes.scatter(some.times_faster, some.height, **look)
    for outcome, marker in _MARKERS.items():
        if (fits.outcome == outcome).any():
            axes.scatter([], [], color=PALETTE[0], marker=marker, s=16, label=outcome)
    axes.axvline(1, color=INK, linewidth=1)
    names = [f"{ours} against {peer}" for (ours, peer), _ in comparisons]
    axes.set_yticks(range(len(names)), names)
    axes.set(xscale="log", xlabel="Times faster, at equal error (p grows down each row)")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_formatter("")
    axes.invert_yaxis()
    axes.legend(loc="lower right")
    save_figure(figure, [path])
