"""How well fits to subsamples recover the fit to all the data (the paper's section 4.3)."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from mglasso.dataset import MIN_GROUP_SIZE, Dataset
from mglasso.errors import InputError
from mglasso.estimation.settings import FitSettings
from mglasso.network import Network
from mglasso.progress import progress

Sizes = Sequence[int | float | str] | None

DEFAULT_FRACTIONS = ("1/2", "2/3", "3/4", "4/5", "5/6", "9/10")
_THINNING = 10  # a curve's means need fewer replications than each edge's frequency does
_SUBSAMPLE_TOL = 1e-2  # of a default fit, far below what drawing the samples changes


@dataclass(frozen=True, order=True)
class Size:
    """How many samples to draw from each group."""

    counts: tuple[int, ...]
    asked: Fraction  # samples a group, or below 1 the share of each group

    @property
    def label(self) -> str:
        return str(self.asked) if self.asked.denominator <= 20 else str(float(self.asked))


def plan(dataset: Dataset, sizes: Sizes = None) -> list[Size]:
    """Check `sizes` against the groups and return them in ascending order, each once."""
    return sorted({_size(dataset, _parse(size)) for size in sizes or DEFAULT_FRACTIONS})


def _parse(size: int | float | str) -> Fraction:
    mistake = InputError(
        f"{size!r} is not a subsample size. Give a whole number of samples a group, "
        f"{MIN_GROUP_SIZE} or more, or a fraction between 0 and 1, such as 2/3."
    )
    try:
        # The limit turns 2 / 3 in floating point into "2/3".
        asked = Fraction(str(size).replace(" ", "")).limit_denominator(10**6)
    except (ValueError, ZeroDivisionError):
        raise mistake from None
    if 0 < asked < 1 or (asked.denominator == 1 and asked >= MIN_GROUP_SIZE):
        return asked
    raise mistake


def _size(dataset: Dataset, asked: Fraction) -> Size:
    available = dataset.sample_sizes.tolist()
    if asked < 1:
        return Size(tuple(min(n, max(int(asked * n), MIN_GROUP_SIZE)) for n in available), asked)
    smallest, group = min(zip(available, dataset.groups, strict=True))
    if asked > smallest:
        raise InputError(
            f"A subsample of {asked} cannot be drawn from group {group!r}, which has {smallest} "
            f"samples. Give sizes of at most {smallest}, or fractions."
        )
    return Size((int(asked),) * len(available), asked)


def draw_rows(dataset: Dataset, size: Size, replication: int, seed: int) -> list[np.ndarray]:
    """Draw each group's row numbers without replacement, keeping every subject whole.

    Each group takes subjects from one shuffled queue until it has its count and two subjects. It
    can end with more: a subject may have several samples, and other groups' subjects bring theirs.
    """
    rng = np.random.default_rng([seed, *size.asked.as_integer_ratio(), replication])
    subject = dataset.subject_index
    counts = np.zeros((subject.max() + 1, len(dataset.groups)), dtype=int)
    np.add.at(counts, (subject, dataset.group_index), 1)
    queue = rng.permutation(len(counts))
    queued = counts[queue]
    present = queued > 0
    wanted = (queued.cumsum(axis=0) - queued < size.counts) | (present.cumsum(axis=0) <= 2)
    drawn = np.isin(subject, queue[(wanted & present).any(axis=1)])
    return [np.flatnonzero(drawn & (dataset.group_index == l)) for l in range(len(size.counts))]


def replicate(
    dataset: Dataset,
    network: Network,
    sizes: Sizes = None,
    replications: range = range(100),
    seed: int = 0,
    thinned: bool = False,
) -> pd.DataFrame:
    """Fit subsamples as `network` was fitted, and return one row per size and replication.

    A row depends only on the seed, its size and its replication, so batches can be concatenated
    in any order. At the size nearest half, `selected` packs which of the edges were found again.
    If `thinned`, the other sizes get only every tenth replication.
    """
    planned = plan(dataset, sizes)
    half = _nearest_half(dataset, planned)
    i, j = network.pairs
    stride = _THINNING if thinned else 1
    draws = [(s, k) for s, k in product(planned, replications) if s == half or not k % stride]
    rows = []
    with threadpool_limits(1):  # threads change the last bits, and batches are the parallelism
        for size, replication in progress(draws, "Subsamples"):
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


def describe(
    dataset: Dataset, sizes: Sizes = None, replications: int = 100, thinned: bool = False
) -> list[str]:
    """Say in sentences how these subsamples are drawn, for a methods paragraph."""
    planned = plan(dataset, sizes)
    half = _nearest_half(dataset, planned)
    totals = sorted({sum(size.counts) for size in planned})
    fewer = len(range(0, replications, _THINNING)) if thinned else replications
    sentences = [
        "Subsamples were drawn within groups, without replacement, and fitted as the data were. "
        f"They held {', '.join(map(str, totals))} samples in all."
    ]
    if len(planned) > (half is not None):
        sentences.append(f"For the recovery curve, each size was drawn {fewer} or more times.")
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
    source = f"{replications} subsamples of {counts} samples"
    return [*sentences, f"Selection frequencies are from {source}."]


def _nearest_half(dataset: Dataset, planned: list[Size]) -> Size | None:
    """Of the sizes that leave a sample out, the one closest to half of all samples."""
    total = len(dataset.group_index)
    partial = [size for size in planned if sum(size.counts) < total]
    return min(partial, key=lambda size: abs(2 * sum(size.counts) - total), default=None)


def _fit_subsample(
    dataset: Dataset, network: Network, size: Size, replication: int, seed: int
) -> Network:
    from mglasso.estimation.fitting import fit_dataset  # planning sizes need not wait for Numba

    drawn = draw_rows(dataset, size, replication, seed)
    settings = FitSettings.from_record(network.settings)
    if settings.cross_validates:  # a subsample can have fewer subjects than there are folds
        fewest = min(len(set(dataset.subject_index[rows])) for rows in drawn)
        settings = replace(settings, folds=min(settings.folds, fewest))
    elif settings.ranks:
        settings = replace(settings, tol=max(settings.tol, _SUBSAMPLE_TOL))
    return fit_dataset(dataset, settings, drawn, network.penalty_weights)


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
