"""How well the default's edges hold up in a second cohort, from the folder MGLASSO_MIRROR.

TCGA and GSE96058 are independent breast cancer cohorts on the same genes. Each gene set is fitted
in one and checked in the other, both ways round.
"""

import os
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.covariance import ledoit_wolf

from mglasso import FitSettings, fit_network, group_graphical_lasso
from mglasso.estimation.fitting import known_weights
from mglasso.estimation.moments import standardise
from mglasso.solver.matrices import partial_correlations

Blocks = list[np.ndarray]
Study = tuple[list[str], list[Blocks]]  # the variables, and their samples in each of two cohorts
Method = Callable[[Blocks, list[str]], np.ndarray]  # gives each pair's strength, or zero

FILES = {"TCGA": "TCGA_BRCA_Agilent_1575.tsv.gz", "GSE96058": "GSE96058_1575.tsv.gz"}


def path_of(name: str) -> Path:
    return Path(os.environ["MGLASSO_MIRROR"], name)


@cache
def table(cohort: str) -> pd.DataFrame:
    return pd.read_csv(path_of(FILES[cohort]), sep="\t", index_col="sample")


def blocks(cohort: str, genes: Iterable[str]) -> list[np.ndarray]:
    """The ER-positive and the ER-negative samples."""
    status, values = table(cohort)["er_status"], table(cohort)[list(genes)].to_numpy(float)
    return [values[status == group] for group in ("positive", "negative")]


def most_variable(cohort: str, count: int) -> list[str]:
    return list(table(cohort).select_dtypes("number").var().nlargest(count).index)


def gene_sets() -> dict[str, list[str]]:
    lines = path_of("cohort_pathways.gmt").read_text(encoding="utf-8").splitlines()
    return {name: genes for name, _, *genes in (line.split("\t") for line in lines)}


def stacked(groups: list[np.ndarray]) -> np.ndarray:
    """All samples, each standardised within its group."""
    return np.vstack([standardise(block) for block in groups])


def pathways() -> list[Study]:
    return [(genes, [blocks(name, genes) for name in FILES]) for genes in gene_sets().values()]


def default(groups: Blocks, genes: list[str], **options: object) -> np.ndarray:
    network = fit_network(groups, variables=genes, **options)
    return _upper(np.average(network.partial_correlation, axis=0, weights=network.sample_sizes))


def with_known(weight: float, shuffled: bool = False) -> Method:
    """Lighten the known interactions or, as a control, the same graph on shuffled genes."""
    known = pd.read_csv(path_of("known_interactions.tsv"), sep="\t").to_numpy().tolist()

    def fit(groups: Blocks, genes: list[str]) -> np.ndarray:
        names = np.random.default_rng(0).permutation(genes).tolist() if shuffled else genes
        return default(groups, genes, penalty_weights=known_weights(names, known, weight))

    return fit


def papers_ebic(groups: Blocks, genes: list[str]) -> np.ndarray:
    return default(groups, genes, settings=FitSettings(tuning="ebic", weights="equal"))


def replication(method: Method, studies: list[Study], seed: int = 0) -> pd.DataFrame:
    """A method beside two plain rankings, which are cut at its edge counts.

    An edge is confirmed if the other cohort's plain partial correlation has its sign and z > 1.96.
    """
    rng, rows = np.random.default_rng(seed), []
    for genes, cohorts in studies:
        ours = [method(groups, genes) for groups in cohorts]
        fewer = [[x[rng.permutation(len(x))[: round(0.95 * len(x))]] for x in c] for c in cohorts]
        overlaps = [_jaccard(x, method(c, genes)) for x, c in zip(ours, fewer, strict=True)]
        samples = list(map(stacked, cohorts))
        z = [_plain_z(values) for values in samples]
        found = {"ours": ours} | {
            name: [_top(rank(samples[k]), np.count_nonzero(ours[k])) for k in (0, 1)]
            for name, rank in (("Ledoit–Wolf", _ledoit_wolf), ("graphical lasso", _lasso))
        }
        rows += [
            {
                "ranking": name,
                "edges": np.count_nonzero(edges[k]),
                "confirmed": np.sum(np.sign(edges[k]) * z[1 - k] > 1.96),
                "in both": np.count_nonzero(edges[k] * edges[1 - k]),
                "Jaccard": overlaps[k] if name == "ours" else np.nan,
            }
            for name, edges in found.items()
            for k in (0, 1)
        ]
    by_ranking = pd.DataFrame(rows).groupby("ranking", sort=False)
    totals = by_ranking[["edges", "confirmed", "in both"]].sum()
    shares = 100 * totals[["confirmed", "in both"]].div(totals["edges"], axis=0).add_suffix(" %")
    return pd.concat([totals["edges"], shares, by_ranking["Jaccard"].mean()], axis=1)


def small_groups(cohort: str, seed: int = 0) -> Iterator[dict]:
    """Each edge's strength from 22 + 19 samples, and in all the samples that were held out."""
    rng = np.random.default_rng(seed)
    for genes in gene_sets().values():
        parts = [
            np.split(rng.permutation(block), [n])
            for block, n in zip(blocks(cohort, genes), (22, 19), strict=True)
        ]
        reported = default([few for few, _ in parts], genes)
        rest = np.corrcoef(stacked([others for _, others in parts]).T)[None]
        support = np.zeros(rest.shape[1:], bool)
        support[np.triu_indices(len(genes), 1)] = reported != 0
        on_graph = _strengths(group_graphical_lasso(rest, 0, 0, support=support).precision[0])
        given_all = _strengths(np.linalg.inv(rest[0]))
        for k in np.flatnonzero(reported):
            yield {
                "case": cohort,
                "reported": abs(reported[k]),
                "held out, same graph": np.sign(reported[k]) * on_graph[k],
                "held out, given all": np.sign(reported[k]) * given_all[k],
            }


def _upper(matrix: np.ndarray) -> np.ndarray:
    return matrix[np.triu_indices(len(matrix), 1)]


def _strengths(precision: np.ndarray) -> np.ndarray:
    return _upper(partial_correlations(precision[None])[0])


def _plain_z(values: np.ndarray) -> np.ndarray:
    n, p = values.shape
    return np.arctanh(_strengths(np.linalg.inv(values.T @ values))) * np.sqrt(n - p - 2)


def _ledoit_wolf(values: np.ndarray) -> np.ndarray:
    return _strengths(np.linalg.inv(ledoit_wolf(values)[0]))


def _lasso(values: np.ndarray) -> np.ndarray:
    return _strengths(group_graphical_lasso([np.corrcoef(values.T)], 0.05, 0).precision[0])


def _top(strengths: np.ndarray, count: int) -> np.ndarray:
    return strengths * (np.argsort(np.argsort(-abs(strengths))) < count)


def _jaccard(first: np.ndarray, second: np.ndarray) -> float:
    either = np.count_nonzero(abs(first) + abs(second))
    return np.count_nonzero(first * second) / either if either else np.nan
