"""How well fits to subsamples recover the fit to all the data (the paper's section 4.3)."""

from collections.abc import Iterable
from dataclasses import replace
from fractions import Fraction
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from mglasso.dataset import MIN_GROUP_SIZE, Dataset
from mglasso.estimation.settings import FitSettings
from mglasso.inference.draws import Size, Sizes, draw_rows, plan
from mglasso.inference.fits import fit_dataset
from mglasso.inference.progress import progress
from mglasso.inference.subjects import subject_index
from mglasso.network import Network


def replicate(
    dataset: Dataset,
    network: Network,
    sizes: Sizes = None,
    replications: range = range(100),
    seed: int = 0,
) -> pd.DataFrame:
    """Fit subsamples as `network` was fitted, and return one row per size and replication.

    A row depends only on the seed, its size and its replication, so batches can be concatenated
    in any order. At the size nearest half, `selected` packs which of the edges were found again.
    """
    planned = plan(dataset, sizes)
    half = _nearest_half(dataset, planned)
    i, j = network.pairs
    rows = []
    with threadpool_limits(1):  # threads change the last bits, and batches are the parallelism
        for size, replication in progress(list(product(planned, replications)), "Subsamples"):
            fit = _fit_subsample(dataset, network, size, replication, seed)
            found = fit.precision[:, i, j].any(axis=0)
            rows.append(
                {"subsample": size.label, **_by_group("n", fit, fit.sample_sizes)}
                | {"replication": replication, **_agreement(fit, network, i, j)}
                | {"selected": np.packbits(found).tobytes().hex() if size == half else ""}
            )
    return pd.DataFrame(rows)


def example(dataset: Dataset, network: Network, sizes: Sizes = None, seed: int = 0) -> Network:
    """The fit to the first replication of the largest size."""
    with threadpool_limits(1):
        return _fit_subsample(dataset, network, plan(dataset, sizes)[-1], 0, seed)


def summarise(replications: pd.DataFrame) -> pd.DataFrame:
    """Return one row per size, ascending, with means and their standard errors."""
    # One order of summation, however the batches were put together.
    by_size = replications.sort_values("replication").groupby("subsample")
    counts = [name for name in replications if name.startswith("n_")]
    summary = by_size[counts].mean().round().astype(int)
    for name in replications.filter(regex="^(correct_signs_pct|supnorm_)"):
        summary[name] = by_size[name].mean()
        summary[f"{name}_se"] = by_size[name].sem()
    summary["replications"] = by_size.size()
    summary["unconverged"] = by_size.size() - by_size["converged"].sum()
    ascending = sorted(summary.index, key=lambda s: (summary.loc[s, counts].sum(), Fraction(s)))
    return summary.loc[ascending].reset_index()


def selection_frequencies(replications: pd.DataFrame, network: Network) -> pd.DataFrame:
    """Return the share of the fits at the size nearest half that hold each edge of `network`."""
    packed = [
        np.frombuffer(bytes.fromhex(row), np.uint8) for row in replications["selected"] if row
    ]
    edges = len(network.pairs[0])
    found = np.unpackbits(packed, axis=1, count=edges).mean(axis=0) if packed else [np.nan] * edges
    return pd.DataFrame({"selection_frequency": found}, dtype=float)


def describe(dataset: Dataset, sizes: Sizes = None) -> list[str]:
    """Say in sentences how these subsamples are drawn, for a methods paragraph."""
    planned = plan(dataset, sizes)
    half = _nearest_half(dataset, planned)
    sentences = [
        "Subsamples were drawn within groups, without replacement, and fitted as the data were."
    ]
    if dataset.subjects is not None:
        sentences.append("Each subject's samples were drawn together, which can add a few.")
    if planned[0].asked * dataset.sample_sizes.min() < MIN_GROUP_SIZE:
        sentences.append(
            f"No group was cut below {MIN_GROUP_SIZE} samples, whatever the fraction, so the "
            "subsamples of a small group overlap heavily and make edges look steadier."
        )
    if half is None:
        return [*sentences, "No subsample leaves a sample out, so they say nothing of stability."]
    counts = ", ".join(f"{n} {group}" for n, group in zip(half.counts, dataset.groups, strict=True))
    return [*sentences, f"Selection frequencies are from the subsamples of {counts} samples."]


def _nearest_half(dataset: Dataset, planned: list[Size]) -> Size | None:
    """Of the sizes that leave a sample out, the one closest to half of all samples."""
    total = len(dataset.group_index)
    partial = [size for size in planned if sum(size.counts) < total]
    return min(partial, key=lambda size: abs(2 * sum(size.counts) - total), default=None)


def _fit_subsample(
    dataset: Dataset, network: Network, size: Size, replication: int, seed: int
) -> Network:
    drawn = draw_rows(dataset, size, replication, seed)
    subject = subject_index(dataset)
    settings = FitSettings.from_record(network.settings)
    if settings.cross_validates:  # a subsample can have fewer subjects than there are folds
        fewest = min(len(set(subject[rows])) for rows in drawn)
        settings = replace(settings, folds=min(settings.folds, fewest))
    return fit_dataset(dataset, settings, drawn)


def _agreement(fit: Network, full: Network, i: np.ndarray, j: np.ndarray) -> dict[str, Any]:
    same = np.sign(fit.precision[:, i, j]) == np.sign(full.precision[:, i, j])
    distances = np.abs(fit.precision - full.precision).max(axis=(1, 2))
    return {
        "correct_signs_pct": 100 * same.all(axis=0).mean() if same.size else np.nan,
        **_by_group("supnorm", fit, distances),
        "converged": fit.converged,
    }


def _by_group(quantity: str, network: Network, values: Iterable[Any]) -> dict[str, Any]:
    return {f"{quantity}_{group}": x for group, x in zip(network.groups, values, strict=True)}
