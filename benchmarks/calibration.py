"""Measure the false alarms, power and coverage that docs/inference.md reports.

    MGLASSO_MIRROR=FOLDER python benchmarks/calibration.py [--runs 200] [--only TEXT]

FOLDER holds webkb-test-stemmed.txt and TCGA_BRCA_Agilent_hsa05224.tsv.
"""

import argparse
import os
import warnings
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator

from mglasso import MultiplicativeGraphicalLasso
from mglasso.dataset import Dataset
from mglasso.estimation.settings import FitSettings
from mglasso.inference.comparison import Comparison, compare_groups
from mglasso.inference.differences import assess_differences
from mglasso.inference.fits import fit_dataset
from mglasso.inference.intervals import confidence_intervals
from mglasso.network import Network
from mglasso.simulation import designs
from mglasso.sources.load import load_dataset
from mglasso.sources.measurements import Journal, Measurements
from mglasso.sources.transforms import adjust

Measures = dict[str, float]

GENES = Path(__file__).parents[1] / "resources" / "table3_genes.tsv"
PAPER = MultiplicativeGraphicalLasso(c1=2, c2=1, weights="equal", refit=False)
SPLITS = {
    "TCGA": [(240, 119), (309, 50), (200, 109, 50), (30, 10)],
    "WebKB": [(363, 181), (494, 50), (344, 150, 50), (30, 10)],
}
BATCHES = {
    "across groups": ((60, 60), np.arange(120) % 30),
    "within groups": ((40, 40), np.arange(80) // 4),
    "in the small group": ((100, 30), np.maximum(np.arange(130) // 2 - 49, 0)),
}


@cache
def real_group(study: str) -> np.ndarray:
    """TCGA's 359 ER-positive tumours by 48 genes, or WebKB's 544 student pages by 50 terms."""
    mirror = Path(os.environ["MGLASSO_MIRROR"])
    entries: dict[str, dict] = {
        "TCGA": {
            "table": str(mirror / "TCGA_BRCA_Agilent_hsa05224.tsv"),
            "group_by": "er_status_ihc",
            "genes": {"list": str(GENES)},
        },
        "WebKB": {
            "corpus": str(mirror / "webkb-test-stemmed.txt"),
            "groups": ["student", "faculty"],
            "terms": 50,
        },
    }
    return max(load_dataset(entries[study], mirror).blocks(), key=len)


def compare(blocks: list[np.ndarray], rng: Generator, **options: Any) -> Comparison:
    labels = np.repeat(range(len(blocks)), [len(block) for block in blocks])
    return compare_groups(np.concatenate(blocks), labels, seed=int(rng.integers(2**31)), **options)


def alarms(result: Comparison) -> Measures:
    return {
        "any q ≤ 0.05": (result.edges["q_value"] <= 0.05).any(),
        "network p ≤ 0.05": result.p_value <= 0.05,
    }


def covered(result: Comparison, targets: np.ndarray) -> Measures:
    """The share of intervals that hold their (L, edges) targets, in each group."""
    low, high = (result.edges.filter(like=side).to_numpy().T for side in ("ci_low", "ci_high"))
    inside = (low <= targets) & (targets <= high)
    return {f"coverage in group {l + 1}": row.mean() for l, row in enumerate(inside) if row.size}


def given_neighbours(covariance: np.ndarray, network: Network) -> np.ndarray:
    """The intervals' stated target, by inverting a block of the population's covariance."""
    adjacent: Any = network.precision.any(axis=0)
    targets = []
    for i, j in zip(*network.pairs, strict=True):
        block = [i, j, *np.setdiff1d(np.flatnonzero(adjacent[i] | adjacent[j]), [i, j])]
        inverse = np.linalg.inv(covariance[np.ix_(block, block)])
        targets.append(-inverse[0, 1] / np.sqrt(inverse[0, 0] * inverse[1, 1]))
    return np.array(targets)


def split(study: str, sizes: tuple[int, ...], rng: Generator, **options: Any) -> Measures:
    """Cut one real group into random parts, and shift and rescale each variable of the last."""
    blocks = np.split(rng.permutation(real_group(study)), np.cumsum(sizes))[:-1]
    p = blocks[0].shape[1]
    blocks[-1] = blocks[-1] * rng.lognormal(0, 1, p) + rng.normal(0, 5, p)
    return alarms(compare(blocks, rng, **options))


def resample(study: str, sizes: tuple[int, ...], rng: Generator) -> Measures:
    """Take one real group as the population, so that the intervals' targets are known."""
    population = real_group(study)
    result = compare([rng.choice(population, n) for n in sizes], rng)
    return covered(result, given_neighbours(np.cov(population.T), result.network))


def generated(precision: np.ndarray, sizes: tuple[int, ...], rng: Generator) -> Measures:
    """Gaussian draws, judged against the true partial correlations."""
    result = compare(designs.draw(precision, sizes, rng), rng)
    truth = -precision / precision[0, 0, 0]  # every design here has one value on its diagonal
    differs = np.triu(np.ptp(truth, axis=0) > 0)
    i, j = result.network.pairs
    found = differs[i, j][result.edges["q_value"] <= 0.05]
    return {
        "differing edges found": found.sum() / differs.sum(),
        "false discovery rate": np.sum(~found) / max(len(found), 1),
        "network p ≤ 0.05": result.p_value <= 0.05,
    } | covered(result, truth[:, i, j])


def related(subjects: list[np.ndarray], rng: Generator) -> Measures:
    """Equal chains, with 80% of each sample's variance shared by its subject's samples."""
    names = np.concatenate(subjects)
    shared, own = designs.draw(designs.chain(50, (0.35, 0.35)), len(names), rng)
    blocks = np.split(2 * shared[names] + own, [len(subjects[0])])
    result = compare(blocks, rng, subjects=names)
    truth = -designs.chain(50, (0.35,))[0]
    return alarms(result) | covered(result, truth[result.network.pairs])


def unequal_tails(freedom: int, sizes: tuple[int, int], rng: Generator) -> Measures:
    """Equal chains, but the small group is Student's t."""
    large, small = designs.draw(designs.chain(50, (0.35, 0.35)), sizes, rng)
    return alarms(compare([large, small / np.sqrt(rng.chisquare(freedom, (len(small), 1)))], rng))


def real_tails(rng: Generator) -> Measures:
    """50 of WebKB's pages, against Gaussian draws with the covariance of them all."""
    pages = real_group("WebKB")
    gaussian = rng.multivariate_normal(pages.mean(axis=0), np.cov(pages.T), 494)
    return alarms(compare([gaussian, rng.choice(pages, 50)], rng))


def batched(
    strengths: tuple[float, float], sizes: tuple[int, int], batch: np.ndarray, rng: Generator
) -> Measures:
    """Chains with an effect for each batch, which is then regressed out."""
    precision, groups = designs.chain(50, strengths), np.repeat([0, 1], sizes)
    values = np.concatenate(designs.draw(precision, sizes, rng))
    values += rng.normal(0, 2, (batch.max() + 1, 50))[batch]
    samples, variables = ([str(k) for k in range(count)] for count in values.shape)
    data = Measurements(values.T, variables, samples)
    data = adjust(data, {"batch": list(map(str, batch))}, groups, Journal())
    dataset = Dataset(data.values.T, samples, variables, ["a", "b"], groups, leverage=data.leverage)
    network = fit_dataset(dataset, FitSettings())
    tests, whole = assess_differences(dataset, network, int(rng.integers(2**31)))
    edges = pd.concat([confidence_intervals(dataset, network), tests], axis=1)
    result, truth = Comparison(edges, network=network, **whole), -precision[:, *network.pairs]
    if not any(strengths):
        return {"any false edge": len(edges) > 0}
    return alarms(result) | covered(result, truth)


def altered_chain(edges: list[tuple[int, int]], strengths: tuple[float, float]) -> np.ndarray:
    precision = designs.chain(50, (0.3, 0.3))
    for i, j in edges:
        precision[:, i, j] = precision[:, j, i] = strengths
    return precision


def cases() -> dict[str, Callable[[Generator], Measures]]:
    table: dict[str, Callable[[Generator], Measures]] = {}
    for study, splits in SPLITS.items():
        for sizes in splits:
            table[f"split {study} {sizes}"] = partial(split, study, sizes)
        table[f"split {study} C1 = 2 {splits[1]}"] = partial(
            split, study, splits[1], estimator=PAPER
        )
        for sizes in splits[:2]:
            table[f"resample {study} {sizes}"] = partial(resample, study, sizes)
    for layout, (sizes, batch) in BATCHES.items():
        table[f"batches {layout}, noise"] = partial(batched, (0, 0), sizes, batch)
        table[f"batches {layout}, chains"] = partial(batched, (0.45, 0.45), sizes, batch)
    every_third = altered_chain([(i, i + 1) for i in range(0, 49, 3)], (0.55, 0))
    return table | {
        "generated chain": partial(generated, designs.chain(50), (1000, 1000)),
        "generated opposite": partial(generated, altered_chain([(5, 30)], (0.3, -0.3)), (500, 500)),
        "generated every third": partial(generated, every_third, (1000, 200)),
        "generated chain 100": partial(generated, designs.chain(50), (100, 100)),
        "generated chain 400 / 60": partial(generated, designs.chain(50), (400, 60)),
        "tails t5 (400, 60)": partial(unequal_tails, 5, (400, 60)),
        "tails t3 (400, 50)": partial(unequal_tails, 3, (400, 50)),
        "tails t3 (200, 20)": partial(unequal_tails, 3, (200, 20)),
        "tails WebKB (494, 50)": real_tails,
        "batches opposite": partial(batched, (0.3, -0.3), (200, 200), np.arange(400) % 100),
        "subjects paired": partial(related, [np.arange(150), np.arange(30, 170)]),
        "subjects repeated": partial(related, [np.arange(240) // 3, np.arange(240, 360) // 3]),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure the calibration of tests and intervals.")
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--only", default="", help="run the cases whose name holds this text")
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", category=UserWarning)  # cautions about small groups
    for name, case in cases().items():
        if arguments.only in name:
            runs = [case(np.random.default_rng(run)) for run in range(arguments.runs)]
            shares = 100 * pd.DataFrame(runs).astype(float)
            cells = [f"{key}: {x.mean():.1f}% ± {x.sem():.1f}" for key, x in shares.items()]
            print(name, *cells, sep=" | ", flush=True)


if __name__ == "__main__":
    main()
