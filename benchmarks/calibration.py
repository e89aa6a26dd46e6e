"""Measure the findings, false alarms, power and coverage that docs/inference.md reports.

MGLASSO_MIRROR=FOLDER python -m benchmarks.calibration [--runs 400] [--only TEXT]
"""

import argparse
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator

from benchmarks import cohorts
from mglasso.dataset import Dataset
from mglasso.estimation.fitting import fit_dataset
from mglasso.estimation.settings import FitSettings
from mglasso.inference.cohort import LEVEL, Cohort
from mglasso.inference.differences import Differences, find_differences
from mglasso.inference.pairs import correlations
from mglasso.inference.search import adjacency
from mglasso.network import Network
from mglasso.simulation import designs
from mglasso.sources.covariates import Adjustment
from mglasso.sources.load import load_dataset
from mglasso.sources.measurements import Journal

Measures = dict[str, Any]
Sizes = tuple[int, ...]
Design = Callable[[Generator], Dataset]

P = 30  # variables, wherever a design leaves the choice
DEFAULT, PAPER = FitSettings(), FitSettings(c1=2, c2=1, weights="equal", refit=False)
SPLITS: dict[str, list[Sizes]] = {
    "TCGA": [(240, 119), (309, 50), (200, 109, 50), (15, 15), (30, 10)],
    "GSE96058": [(200, 100), (250, 15), (30, 15)],
    "WebKB": [(363, 181), (494, 50), (344, 150, 50), (30, 10)],
}
BATCHES = {
    "across groups": ((60, 60), np.arange(120) % 30),
    "within groups": ((40, 40), np.arange(80) // 4),
    "in the small group": ((100, 30), np.maximum(np.arange(130) // 2 - 49, 0)),
}


def dataset_of(blocks: Sequence[np.ndarray], subjects: Any = None) -> Dataset:
    values = np.concatenate(blocks)
    samples, variables, groups = (list(map(str, range(k))) for k in (*values.shape, len(blocks)))
    index = np.repeat(range(len(blocks)), list(map(len, blocks)))
    names = None if subjects is None else list(map(str, subjects))
    return Dataset(values, samples, variables, groups, index, names)


def analyse(dataset: Dataset, settings: FitSettings = DEFAULT) -> tuple[Network, Differences]:
    network = fit_dataset(dataset, settings)
    return network, find_differences(dataset, network)


def found_pairs(found: Differences, q_value: str) -> tuple[np.ndarray, np.ndarray]:
    rows = found.pairs[found.pairs[q_value] <= LEVEL]
    return rows["source"].to_numpy(int), rows["target"].to_numpy(int)


# Real samples


@cache
def student_pages() -> np.ndarray:
    corpus = cohorts.path_of("webkb-test-stemmed.txt")
    entry = {"corpus": str(corpus), "groups": ["student", "faculty"], "terms": P}
    return max(load_dataset(entry, corpus.parent).blocks(), key=len)


def real_group(study: str, rng: Generator) -> np.ndarray:
    """WebKB's 544 student pages, or a cohort's ER-positive tumours on genes of a random pathway."""
    if study == "WebKB":
        return student_pages()
    pathways = [genes for genes in cohorts.gene_sets().values() if len(genes) >= P]
    return cohorts.blocks(study, rng.permutation(pathways[rng.integers(len(pathways))])[:P])[0]


@cache
def liver() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """GSE14520's probes from the most variable down, whether each sample is normal, and whose."""
    path = cohorts.path_of("GSE14520-GPL571_series_matrix.txt.gz")
    values = pd.read_csv(path, sep="\t", comment="!", index_col=0).to_numpy().T
    lines = pd.read_csv(path, sep="\t", names=range(len(values) + 1), index_col=0, dtype=str)
    titles = lines.loc["!Sample_title"].str.extract(r"(Non-)?Tumor Tissue LCS-(\d+)")
    kept = titles[1].notna().to_numpy()
    values = values[kept][:, np.argsort(-values[kept].var(axis=0))]
    return values, titles[0].notna().to_numpy()[kept], titles[1][kept].to_numpy(int)


@cache
def microbes() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Centred log ratios of the commonest taxa, with each sample's body site and subject."""
    table = pd.read_csv(cohorts.path_of("hmp_16s_counts.csv.gz"))
    counts = table.filter(like="OTU")
    logs = np.log(counts[(counts > 0).sum().nlargest(P).index].to_numpy() + 0.5)
    return (
        logs - logs.mean(axis=1, keepdims=True),
        pd.factorize(table["site"])[0],
        table["subject"].to_numpy(),
    )


@cache
def rare_transcripts() -> np.ndarray:
    """Pickrell's 69 cell lines, on the genes with 0.3 to 2 reads a sample."""
    counts = pd.read_csv(
        cohorts.path_of("montgomery_pickrell_counts.tsv.gz"), sep="\t", index_col=0
    )
    samples = pd.read_csv(cohorts.path_of("montgomery_pickrell_samples.tsv"), sep="\t", index_col=0)
    counts = counts[samples.index[samples["study"] == "Pickrell"]]
    return counts[counts.mean(axis=1).between(0.3, 2)].to_numpy(float).T


def by_label(values: np.ndarray, labels: np.ndarray, subjects: np.ndarray | None) -> Dataset:
    order = np.argsort(labels, kind="stable")
    blocks = [values[labels == label] for label in np.unique(labels)]
    return dataset_of(blocks, None if subjects is None else subjects[order])


# Designs in which all groups have the same correlations


def split(study: str, sizes: Sizes, rng: Generator) -> Dataset:
    """Cut one real group into random parts, and shift and rescale each variable of the last."""
    blocks = np.split(rng.permutation(real_group(study, rng)), np.cumsum(sizes))[:-1]
    return dataset_of([*blocks[:-1], blocks[-1] * rng.lognormal(0, 1, P) + rng.normal(0, 5, P)])


def many_genes(rng: Generator) -> Dataset:
    """A split on so many genes that most pairs are passed over."""
    values = cohorts.blocks("TCGA", rng.permutation(cohorts.most_variable("TCGA", 1575))[:200])[0]
    return dataset_of(np.split(rng.permutation(values), [100, 150])[:2])


def low_counts(rng: Generator) -> Dataset:
    """A split of raw counts, which are skewed and tied, and give hardly any edge."""
    values = rng.choice(rare_transcripts(), 50, replace=False, axis=1)
    return dataset_of(np.split(rng.permutation(values), [45]))


def mostly_zeros(rng: Generator) -> Dataset:
    """Unrelated variables: Gaussian in one group, and nine tenths zeros in the other."""
    sparse = rng.lognormal(size=(100, 50)) * (rng.random((100, 50)) < 0.1)
    return dataset_of([rng.normal(size=(100, 50)), sparse])


def swapped(study: Callable[[], tuple[np.ndarray, ...]], rng: Generator) -> Dataset:
    """Shuffle the labels within each subject that has a sample in every group."""
    values, labels, subjects = study()
    groups = len(np.unique(labels))
    rows = [np.flatnonzero(subjects == name) for name in np.unique(subjects)]
    whole = rng.permuted(np.array([own for own in rows if len(own) == groups]), axis=1).T
    columns = rng.permutation(min(values.shape[1], 500))[:P]
    return dataset_of(list(values[:, columns][whole]), subjects[whole.ravel()])


def related(subjects: list[np.ndarray], rng: Generator) -> Dataset:
    """Equal chains, with 80% of each sample's variance shared by its subject's samples."""
    names = np.concatenate(subjects)
    shared, own = designs.draw(designs.chain(P, (0.35, 0.35)), len(names), rng)
    return dataset_of(np.split(2 * shared[names] + own, [len(subjects[0])]), names)


def unequal_tails(freedom: int, sizes: Sizes, rng: Generator) -> Dataset:
    """Equal chains, but the small group is Student's t."""
    large, small = designs.draw(designs.chain(P, (0.35, 0.35)), sizes, rng)
    return dataset_of([large, small / np.sqrt(rng.chisquare(freedom, (len(small), 1)))])


def real_tails(rng: Generator) -> Dataset:
    """50 of WebKB's pages, against Gaussian draws with the covariance of them all."""
    pages = student_pages()
    gaussian = rng.multivariate_normal(pages.mean(axis=0), np.cov(pages.T), 494)
    return dataset_of([gaussian, rng.choice(pages, 50)])


def module(strengths: Sequence[float], sizes: Sizes, rng: Generator) -> Dataset:
    """Variables that all correlate alike within a group."""
    covariances = np.array([r + (1 - r) * np.eye(P) for r in strengths])
    return dataset_of(designs.draw(np.linalg.inv(covariances), sizes, rng))


def batched(sizes: Sizes, batch: np.ndarray, rng: Generator) -> Dataset:
    """Equal chains with an effect for each batch, which is then regressed out."""
    values = np.concatenate(designs.draw(designs.chain(P, (0.35, 0.35)), sizes, rng))
    values += rng.normal(0, 2, (batch.max() + 1, P))[batch]
    dataset = dataset_of(np.split(values, sizes[:1]))
    adjustment = Adjustment.of({"batch": list(map(str, batch))}, dataset.group_index, Journal())
    return replace(dataset, values=adjustment.apply(values.T).T, leverage=adjustment.leverage)


# Measures of one run


def alarms(design: Design, rng: Generator, settings: FitSettings = DEFAULT) -> Measures:
    _, found = analyse(design(rng), settings)
    counts = found.summary["differing"]
    return {
        "network": found.p_value <= LEVEL,
        "variable": counts["variables"] > 0,
        "pair": counts["pairs"] > 0,
        "direct link": counts["edges"] + counts["other_direct_links"] > 0,
    }


def coverage(found: Differences, targets: np.ndarray) -> Measures:
    """The share of intervals that hold their (L, edges) targets, in each group."""
    low, high = (found.edges.filter(like=side).to_numpy().T for side in ("ci_low", "ci_high"))
    inside = (low <= targets) & (targets <= high)
    return {f"coverage in group {l + 1}": row.mean() for l, row in enumerate(inside) if row.size}


def resampled(study: str, sizes: Sizes, rng: Generator) -> Measures:
    """Take one real group as the population, so that the intervals' targets are known."""
    population = real_group(study, rng)
    network, found = analyse(dataset_of([rng.choice(population, n) for n in sizes]))
    covariance, graph, targets = np.cov(population.T), adjacency(network.pairs, P).toarray(), []
    for i, j in zip(*network.pairs, strict=True):
        block = [i, j, *np.setdiff1d(np.flatnonzero(graph[i] | graph[j]), [i, j])]
        inverse = np.linalg.inv(covariance[np.ix_(block, block)])
        targets.append(-inverse[0, 1] / np.sqrt(inverse[0, 0] * inverse[1, 1]))
    return coverage(found, np.array(targets))


def covered(design: Design, rng: Generator) -> Measures:
    """For the designs that are built on a chain of 0.35."""
    network, found = analyse(design(rng))
    return coverage(found, -designs.chain(P, (0.35,))[0][network.pairs])


def false_share(is_true: np.ndarray) -> float:
    return np.count_nonzero(~is_true) / max(len(is_true), 1)


def power(precision: np.ndarray, sizes: Sizes, rng: Generator) -> Measures:
    """Gaussian draws, judged against the true partial correlations. The diagonal must be 1."""
    network, found = analyse(dataset_of(designs.draw(precision, sizes, rng)))
    differs = np.triu(np.ptp(precision, axis=0) > 0)
    is_true = differs[found_pairs(found, "direct_q_value")]
    return {
        "differing links found": is_true.sum() / differs.sum(),
        "false discovery rate": false_share(is_true),
        "network": found.p_value <= LEVEL,
    } | coverage(found, np.array([-matrix[network.pairs] for matrix in precision]))


def planted(study: str, rng: Generator) -> Measures:
    """Split a real group. Ten genes are cut off from the rest, and in one part from each other."""
    values = rng.permutation(real_group(study, rng))
    values[:, :10] = rng.permutation(values[:, :10])
    values[:100, :10] = rng.permuted(values[:100, :10], axis=0)
    _, found = analyse(dataset_of(np.split(values, [100])))
    changed = {
        "variable": np.flatnonzero(found.nodes["q_value"] <= LEVEL) < 10,
        "pair": found_pairs(found, "q_value")[1] < 10,
        "direct link": found_pairs(found, "direct_q_value")[1] < 10,
    }
    return {f"false discovery rate, {level}": false_share(x) for level, x in changed.items()}


def altered_chain(
    strength: float, pairs: list[tuple[int, int]], strengths: tuple[float, float]
) -> np.ndarray:
    precision = designs.chain(P, (strength, strength))
    for i, j in pairs:
        precision[:, i, j] = precision[:, j, i] = strengths
    return precision


def cases() -> dict[str, Callable[[Generator], Measures]]:
    chains: dict[str, Design] = {
        "120 pairs and 50 single samples": partial(related, [np.arange(150), np.arange(30, 170)]),
        "80 / 40 subjects, thrice": partial(
            related, [np.arange(240) // 3, np.arange(240, 360) // 3]
        ),
        **{f"batches {name}": partial(batched, *layout) for name, layout in BATCHES.items()},
    }
    nulls: dict[str, Design] = {
        **{f"{study} {n}": partial(split, study, n) for study in SPLITS for n in SPLITS[study]},
        "TCGA (100, 50), 200 genes": many_genes,
        "low counts (45, 24), 50 genes": low_counts,
        "mostly zeros (100, 100), 50 variables": mostly_zeros,
        "GSE14520 swapped": partial(swapped, liver),
        "16S swapped": partial(swapped, microbes),
        "16S halved": lambda rng: dataset_of(np.split(rng.permutation(microbes()[0]), 2)),
        "t5 (400, 60)": partial(unequal_tails, 5, (400, 60)),
        "t3 (400, 50)": partial(unequal_tails, 3, (400, 50)),
        "t3 (200, 20)": partial(unequal_tails, 3, (200, 20)),
        "Gaussian against WebKB": real_tails,
        "module of 0.9 (250, 30)": partial(module, (0.9, 0.9), (250, 30)),
        **chains,
    }
    lost = altered_chain(0.4, [(i, i + 1) for i in range(0, P - 1, 3)], (0.4, 0))
    gained = altered_chain(0.3, [(i, i + 15) for i in range(0, 15, 3)], (0, 0.3))
    hub = altered_chain(0.25, [(0, i) for i in range(3, 27, 3)], (0, 0.25))
    changes = {
        "every third edge lost": (lost, (150, 150)),
        "five edges gained": (gained, (200, 200)),
        "a hub gained": (hub, (300, 300)),
        "one edge reversed": (altered_chain(0.3, [(5, 20)], (0.3, -0.3)), (500, 500)),
        **{
            f"paper's chain {n}": (designs.chain(P), n)
            for n in [(1000, 1000), (100, 100), (400, 60)]
        },
    }
    table = {f"null: {name}": partial(alarms, design) for name, design in nulls.items()}
    for study in ("TCGA", "WebKB"):
        design = partial(split, study, SPLITS[study][1])
        table[f"null: {study} {SPLITS[study][1]}, C1 = 2"] = partial(alarms, design, settings=PAPER)
        for sizes in [*SPLITS[study][:2], (30, 20)]:
            table[f"coverage: {study} {sizes}"] = partial(resampled, study, sizes)
    return {
        **table,
        **{f"coverage: {name}": partial(covered, design) for name, design in chains.items()},
        **{f"power: {name}": partial(power, *change) for name, change in changes.items()},
        "power: lost module": partial(alarms, partial(module, (0.7, 0), (100, 100))),
        **{f"power: planted in {study}": partial(planted, study) for study in cohorts.FILES},
    }


# Real differences


def two_cohorts() -> pd.DataFrame:
    """Analyse each pathway in each cohort. A pair holds if it changes the same way in the other."""
    rows = []
    for genes in cohorts.gene_sets().values():
        datasets = {name: dataset_of(cohorts.blocks(name, genes)) for name in cohorts.FILES}
        for name, other in zip(datasets, reversed(datasets), strict=True):
            _, found = analyse(datasets[name])
            i, j = found_pairs(found, "q_value")
            here = correlations(Cohort.of(datasets[name]), i, j).estimate
            there = np.array([np.corrcoef(block.T)[i, j] for block in datasets[other].blocks()])
            holds = np.sum(np.diff(here, axis=0) * np.diff(there, axis=0) > 0)
            counts = found.summary["differing"] | {"pairs that hold": holds}
            rows.append({"cohort": name, "sets": found.p_value <= LEVEL, **counts})
    return pd.DataFrame(rows).groupby("cohort").sum()


def tumour_against_liver() -> dict[str, float]:
    values, normal, patients = liver()
    return {
        name: analyse(by_label(values[:, :500], normal, subjects))[1].p_value
        for name, subjects in (("unpaired", None), ("paired", patients))
    }


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure the calibration of tests and intervals.")
    parser.add_argument("--runs", type=int, default=400)
    parser.add_argument("--only", default="", help="run the cases whose name holds this text")
    arguments = parser.parse_args()
    if arguments.only in "real":
        print(two_cohorts().to_string(), flush=True)
        print("GSE14520, network p:", tumour_against_liver(), flush=True)
    for name, case in cases().items():
        if arguments.only in name:
            runs = [case(np.random.default_rng(run)) for run in range(arguments.runs)]
            shares = 100 * pd.DataFrame(runs).astype(float)
            cells = [f"{key}: {x.mean():.1f}% ± {x.sem():.1f}" for key, x in shares.items()]
            print(name, *cells, sep=" | ", flush=True)


if __name__ == "__main__":
    main()
