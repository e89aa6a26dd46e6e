"""The tables and the plot of docs/performance.md, from saved timings."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.stats import gmean

from mglasso.presentation.style import INK, PALETTE, save_figure, styled

GOALS = {"GGLasso": 10, "scikit-learn": 10, "pyhuge": 2, "pyhuge's core": 2, "our GGL": 1 / 1.5}


def by_peer(fits: pd.DataFrame) -> pd.DataFrame:
    met = fits.assign(met=fits.speedup >= fits.against.map(GOALS), cut=~fits.they_finished)
    return met.groupby(["against", "fresh"]).agg(
        cases=("speedup", "size"),
        met=("met", "sum"),
        cut=("cut", "sum"),
        least=("speedup", "min"),
        geometric_mean=("speedup", gmean),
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
        rows = fits[fits.against == peer].sort_values("p")
        rows = rows.assign(height=level + np.linspace(-0.28, 0.28, len(rows)))
        axes.plot([goal, goal], [level - 0.4, level + 0.4], color=INK, linewidth=1)
        for (fresh, finished), some in rows.groupby(["fresh", "they_finished"]):
            label = ("fresh case" if fresh else "tuned on") if finished and not level else None
            look = {"color": PALETTE[int(fresh)], "marker": "o" if finished else ">", "s": 16}
            axes.scatter(some.speedup, some.height, label=label, **look)
    axes.scatter([], [], color=INK, marker=">", s=16, label="peer never got there")
    axes.plot([], [], color=INK, linewidth=1, label="goal")
    names = [f"Mglasso against {peer}" if peer == "our GGL" else peer for peer in GOALS]
    axes.set_yticks(range(len(GOALS)), names)
    axes.set(xscale="log", xlabel="Their time ÷ ours, at equal error (p grows down each row)")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.invert_yaxis()
    axes.legend(loc="lower right")
    save_figure(figure, [path])
