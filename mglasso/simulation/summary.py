"""The study's tables, from the results of its replications."""

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

SHARES = ("exact_recovery", "same_edges", "common_edge_found", "uncommon_edge_found")
KEYS = ["family", "p", "n", "tuning", "method", "measure", "group", "edge"]


def in_order(scores: pd.DataFrame) -> pd.DataFrame:
    """Sort the rows, so that no sum depends on how the replications were batched."""
    return scores.sort_values([*KEYS, "replication"], ignore_index=True)


def summarise(scores: pd.DataFrame) -> pd.DataFrame:
    """Each score's mean over the replications, with its standard error and a 95% interval.

    A share gets Wilson's interval, which keeps some width at 0 and at 1.
    """
    table = _means(scores)
    shares = table["measure"].isin(SHARES)
    table.loc[shares, ["low", "high"]] = _wilson(table["mean"], table["replications"])[shares]
    table["low"] = table["low"].clip(lower=0)
    return table


def compare(scores: pd.DataFrame) -> pd.DataFrame:
    """The mean of Mglasso's score less GGL's on the same draw, with a paired 95% interval."""
    keys = [key for key in KEYS if key != "method"]
    pairs = scores.set_index([*keys, "replication"])
    ours, theirs = (pairs[pairs["method"] == method] for method in ("Mglasso", "GGL"))
    differences = ours.assign(
        method="Mglasso minus GGL",
        value=ours["value"] - theirs["value"],
        converged=ours["converged"] & theirs["converged"],
    )
    return _means(differences.reset_index())


def rates(summary: pd.DataFrame) -> pd.DataFrame:
    """Fit the sup-norm error to r = √(log p / n), over each p and the larger half of the n.

    Corollary 3.6 predicts an error proportional to r for large n. `constant` is that line's
    slope, and `exponent` the power of r that fits best, which should be near 1.
    """
    errors = with_rate(summary[summary["measure"] == "supnorm"])
    large = errors[errors["n"] >= np.median(errors["n"].unique())]
    keys = ["family", "tuning", "method", "group"]
    return large.groupby(keys).apply(_fit_rate, include_groups=False).reset_index()


def with_rate(table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(rate=np.sqrt(np.log(table["p"]) / table["n"]))


def beside_paper(summary: pd.DataFrame, paper: pd.DataFrame) -> pd.DataFrame:
    """The paper's Tables 4 to 8: a row per entry, with its value and each method's.

    `paper` has a row per line of those tables and a column per n. Shares become counts per 100.
    """
    keys = ["measure", "edge", "group"]
    ours = summary.merge(paper[["table", *keys]].reset_index(names="line"))
    ours.loc[ours["measure"].isin(SHARES), ["mean", "se"]] *= 100
    ours["fit"] = ours["method"].str.lower() + "_" + ours["tuning"] + "_tuning"
    wide = ours.pivot(index=["line", "table", *keys, "n", "replications"], columns="fit")
    printed = paper.melt(["table", *keys], var_name="n", value_name="paper").astype({"n": int})
    table = wide.index.to_frame(index=False).drop(columns="line").merge(printed, how="left")
    for fit in sorted(set(ours["fit"]), reverse=True):
        table[fit], table[f"{fit}_se"] = wide["mean", fit].to_numpy(), wide["se", fit].to_numpy()
    return table.assign(unconverged=wide["unconverged"].sum(axis=1).to_numpy())


def lagrangians(comparison: pd.DataFrame) -> pd.DataFrame:
    """The first draw's Lagrangians, one row per step, beside the objective that Newton reached."""
    first = comparison[comparison["replication"] == 0]
    columns = ["family", "p", "n", "c1", "c2", "newton_objective", "lagrangian"]
    steps = first[columns].explode("lagrangian").astype({"lagrangian": float})
    return steps.assign(step=steps.groupby(level=0).cumcount()).reset_index(drop=True)


def _means(scores: pd.DataFrame) -> pd.DataFrame:
    groups = scores.assign(unconverged=~scores["converged"]).groupby(KEYS)
    table = groups["value"].agg(mean="mean", se="sem", replications="size")
    margin = stdtrit(table["replications"] - 1, 0.975) * table["se"]
    table.insert(2, "low", table["mean"] - margin)
    table.insert(3, "high", table["mean"] + margin)
    return table.assign(unconverged=groups["unconverged"].sum()).reset_index()


def _wilson(share: pd.Series, count: pd.Series) -> pd.DataFrame:
    pull = ndtri(0.975) ** 2 / count
    share = share.clip(0, 1)
    centre, margin = share + pull / 2, np.sqrt(pull * (share * (1 - share) + pull / 4))
    return pd.DataFrame({"low": centre - margin, "high": centre + margin}).div(1 + pull, axis=0)


def _fit_rate(errors: pd.DataFrame) -> pd.Series:
    rate, error = errors["rate"], errors["mean"]
    x, y = np.log(rate), np.log(error)
    return pd.Series(
        {
            "smallest_n": errors["n"].min(),
            "constant": rate @ error / (rate @ rate),
            "exponent": x.cov(y) / x.var() if x.nunique() > 1 else np.nan,
            "unconverged": errors["unconverged"].sum(),
        }
    )
