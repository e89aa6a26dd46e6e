"""The tables and the plot of docs/performance.md, from saved timings."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.stats import gmean

from mglasso.presentation.style import INK, PALETTE, save_figure, styled

GOALS = {"GGLasso": 10, "scikit-learn": 10, "pyhuge": 2, "pyhuge's core": 2, "our GGL": 1 / 1.5}
_MARKERS = {"timed": "o", "they were stopped": ">", "we were stopped": "<"}


def by_peer(fits: pd.DataFrame) -> pd.DataFrame:
    """A fit that was stopped counts with the time it had used. One that failed is left out."""
    met = fits.assign(met=fits.speedup >= fits.against.map(GOALS), cut=fits.outcome != "timed")
    return met.groupby(["against", "fresh"]).agg(
        cases=("speedup", "count"),
        met=("met", "sum"),
        stopped_or_failed=("cut", "sum"),
        least=("speedup", "min"),
        geometric_mean=("speedup", partial(gmean, nan_policy="omit")),
        most=("speedup", "max"),
    )


def exponents(growth: pd.DataFrame) -> pd.Series:
    """The slope of log time on log p."""
    logs = np.log(growth[["p", "ours_ms"]]).groupby(growth.case)
    return logs.apply(lambda rows: np.polyfit(rows.p, rows.ours_ms, 1)[0])


@styled()
def write_plot(path: Path, fits: pd.DataFrame) -> None:
    figure = Figure(figsize=(9, 3.8), layout="constrained")
    axes = figure.subplots()
    for level, (peer, goal) in enumerate(GOALS.items()):
        rows = fits[fits.against == peer].dropna(subset="speedup").sort_values("p")
        rows = rows.assign(height=level + np.linspace(-0.28, 0.28, len(rows)))
        axes.plot([goal, goal], [level - 0.4, level + 0.4], color=INK, linewidth=1)
        for (fresh, outcome), some in rows.groupby(["fresh", "outcome"]):
            look = {"color": PALETTE[int(fresh)], "marker": _MARKERS[outcome], "s": 16}
            axes.scatter(some.speedup, some.height, **look)
    for label, colour, marker in (
        ("tuned on", PALETTE[0], "o"),
        ("fresh", PALETTE[1], "o"),
        ("at least", INK, ">"),
        ("at most", INK, "<"),
    ):
        axes.scatter([], [], color=colour, marker=marker, s=16, label=label)
    axes.plot([], [], color=INK, linewidth=1, label="goal")
    names = [f"Mglasso against {peer}" if peer == "our GGL" else peer for peer in GOALS]
    axes.set_yticks(range(len(GOALS)), names)
    axes.set(xscale="log", xlabel="Their time ÷ ours, at equal error (p grows down each row)")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.invert_yaxis()
    axes.legend(loc="lower right")
    save_figure(figure, [path])
