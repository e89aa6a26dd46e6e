"""Measure the figures of docs/findings.md on the two cohorts.

MGLASSO_MIRROR=FOLDER python -m benchmarks.scan [speed] [planted] [ranking] [validation] ...
"""

import argparse
import time
from collections.abc import Iterator

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks import cohorts
from mglasso import FitSettings, scan_gene_sets
from mglasso.dataset import Dataset
from mglasso.estimation.fitting import fit_dataset
from mglasso.inference.communities import assess_modules, find_communities, known_edges
from mglasso.inference.differences import find_differences
from mglasso.inference.scan import scan_dataset
from mglasso.inference.validation import validate_findings

Rows = Iterator[dict[str, object]]
LEVEL = 0.05
SPLITS = [("TCGA", 300, 100), ("GSE96058", 150, 150), ("GSE96058", 30, 15)]


def dataset_of(blocks: list[np.ndarray], genes: list[str], cohort: str = "") -> Dataset:
    group_index = np.repeat([0, 1], [len(block) for block in blocks])
    samples = [f"{cohort} {row}" for row in range(len(group_index))]
    return Dataset(np.vstack(blocks), samples, genes, ["first", "second"], group_index)


def by_status(cohort: str, genes: list[str]) -> Dataset:
    return dataset_of(cohorts.blocks(cohort, genes), genes, cohort)


def all_genes() -> list[str]:
    return list(cohorts.table("TCGA").select_dtypes("number"))


def null_split(cohort: str, genes: list[str], sizes: list[int], seed: int) -> list[np.ndarray]:
    """Two random groups of ER-positive tumours."""
    rows = np.random.default_rng(seed).permutation(cohorts.blocks(cohort, genes)[0])
    return np.split(rows, np.cumsum(sizes))[:2]


def permutation_test(values: np.ndarray, first: np.ndarray, rng: np.random.Generator) -> float:
    """The loop that a user would write, on the same statistic."""

    def statistic(chosen: np.ndarray) -> float:
        return np.sum((np.corrcoef(values[chosen].T) - np.corrcoef(values[~chosen].T)) ** 2)

    observed = statistic(first)
    return (1 + sum(statistic(rng.permutation(first)) >= observed for _ in range(999))) / 1000


def speed(_: int) -> Rows:
    """Seconds for the 65 sets on one thread: the scan's best of three, and one run of the loop."""
    sets, rng = cohorts.gene_sets(), np.random.default_rng(0)
    for cohort in cohorts.FILES:
        X, y = cohorts.table(cohort)[all_genes()], cohorts.table(cohort)["er_status"]
        times = [time.perf_counter()]
        for _ in range(3):
            scan_gene_sets(X, y, sets)
            times.append(time.perf_counter())
        for genes in sets.values():
            permutation_test(X[genes].to_numpy(), (y == "positive").to_numpy(), rng)
        loop, scan = time.perf_counter() - times[-1], np.diff(times).min()
        yield {"cohort": cohort, "scan": scan, "loop": loop, "ratio": loop / scan}


def planted(runs: int) -> Rows:
    """Shuffle, in one random group, the genes that belong to one of four sets and to no other."""
    sets, genes = cohorts.gene_sets(), all_genes()
    memberships = pd.Series([gene for members in sets.values() for gene in members]).value_counts()
    own = {name: [g for g in members if memberships[g] == 1] for name, members in sets.items()}
    eligible = [name for name in sets if len(own[name]) >= len(sets[name]) / 3]
    for cohort, *sizes in SPLITS:
        scores = []
        for seed in range(runs):
            rng = np.random.default_rng([seed, 1])
            blocks = null_split(cohort, genes, sizes, seed)
            changed = rng.choice(eligible, 4, replace=False)
            columns = [genes.index(gene) for name in changed for gene in own[name]]
            blocks[1][:, columns] = rng.permuted(blocks[1][:, columns], axis=0)
            table = scan_dataset(dataset_of(blocks, genes), sets)
            true = table.gene_set.isin(changed)
            found = table[["q_value", "competitive_q_value"]] <= LEVEL
            false_share = found[~true].sum() / found.sum().clip(lower=1)
            scores.append(pd.concat({"fdr": false_share, "power": found[true].mean()}))
        means = {" ".join(key): mean for key, mean in pd.DataFrame(scores).mean().items()}
        yield {"cohort": cohort, "sizes": sizes, **means}


def ranking(_: int) -> Rows:
    """How many sets differ by ER status, and how far the cohorts agree on each column."""
    scans = [scan_dataset(by_status(c, all_genes()), cohorts.gene_sets()) for c in cohorts.FILES]
    first, second = (scan.set_index("gene_set") for scan in scans)
    for column in ("effect", "q_value", "competitive_p_value", "competitive_q_value"):
        ours, theirs = first[column], second[column].reindex(first.index)
        yield {
            "column": column,
            "rank_correlation": ours.corr(theirs, method="spearman"),
            "at_most_0.05": [int((v <= LEVEL).sum()) for v in (ours, theirs, ours.clip(theirs))],
        }


def validation(_: int) -> Rows:
    """Each set's findings in the other cohort, and there again with each gene shuffled."""
    rng = np.random.default_rng(0)
    for ours, theirs in (list(cohorts.FILES), list(cohorts.FILES)[::-1]):
        summaries = []
        for genes in cohorts.gene_sets().values():
            first, blocks = by_status(ours, genes), cohorts.blocks(theirs, genes)
            network = fit_dataset(first, FitSettings())
            found = find_differences(first, network)
            shuffled = [rng.permuted(block, axis=0) for block in blocks]
            for name, other in ((theirs, blocks), ("shuffled", shuffled)):
                second = dataset_of(other, genes)
                result = validate_findings(
                    first, network, second, pairs=found.pairs, nodes=found.nodes
                )
                summaries.append(result.summary.assign(second=name))
        table = pd.concat(summaries).eval("by_chance = tested * share_by_chance")
        for (name, kind), rows in table.groupby(["second", "finding"]):
            shares = rows[["same_sign", "confirmed", "by_chance"]].sum() / rows.tested.sum()
            yield {"first": ours, "second": name, kind: rows.tested.sum(), **shares}


def communities(runs: int) -> Rows:
    """How often any community differs between random groups, on a set of 30 genes or more."""
    sets = [genes for genes in cohorts.gene_sets().values() if len(genes) >= 30]
    for cohort, *sizes in SPLITS:
        tables = []
        for seed in range(4 * runs):
            genes = sets[seed % len(sets)]
            dataset = dataset_of(null_split(cohort, genes, sizes, seed), genes)
            tables.append(assess_modules(dataset, find_communities(dataset)))
        yield {
            "cohort": cohort,
            "sizes": sizes,
            "runs": len(tables),
            "communities": sum(map(len, tables)),
            "p_at_most_0.05": (pd.concat(tables).p_value <= LEVEL).mean(),
            "any_finding": np.mean([(table.q_value <= LEVEL).any() for table in tables]),
        }


def known(_: int) -> Rows:
    """Edges that are curated interactions, over the 65 sets."""
    interactions = pd.read_csv(cohorts.path_of("known_interactions.tsv"), sep="\t").to_numpy()
    for cohort in cohorts.FILES:
        datasets = (by_status(cohort, genes) for genes in cohorts.gene_sets().values())
        networks = (fit_dataset(dataset, FitSettings()) for dataset in datasets)
        table = pd.DataFrame([known_edges(network, interactions).summary for network in networks])
        yield {"cohort": cohort, **table[["edges", "known_edges", "expected"]].sum()}


def main() -> None:
    studies = {f.__name__: f for f in (speed, planted, ranking, validation, communities, known)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", help=f"any of {', '.join(studies)} (default: all)")
    parser.add_argument("--runs", type=int, default=100, help="random splits for each design")
    options = parser.parse_args()
    for name in options.studies or studies:
        print(f"{name}: {studies[name].__doc__}")
        with threadpool_limits(1):
            for row in studies[name](options.runs):
                cells = {k: f"{v:.4g}" if isinstance(v, float) else v for k, v in row.items()}
                print("  " + ", ".join(f"{k} {v}" for k, v in cells.items()), flush=True)


if __name__ == "__main__":
    main()
