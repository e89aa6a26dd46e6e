"""The problems that are timed. Real files come from the folder that MGLASSO_MIRROR names."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import datasets

from mglasso.estimation.moments import standardise
from mglasso.simulation import designs
from mglasso.sources.load import load_dataset

Blocks = list[np.ndarray]
MIRROR = Path(os.environ.get("MGLASSO_MIRROR", "."))


@dataclass(frozen=True)
class Case:
    name: str
    blocks: Callable[[], Blocks]
    alphas: tuple[float, float] = (0.2, 0.07)  # a sparse and a dense penalty, as correlations


Loaded = tuple[Case, np.ndarray]  # with its correlations


def stacked(blocks: Blocks) -> tuple[np.ndarray, np.ndarray]:
    return np.vstack(blocks), np.repeat(range(len(blocks)), list(map(len, blocks)))


def correlations(blocks: Blocks) -> np.ndarray:
    """A column that is constant in a group counts as uncorrelated there."""
    stack = np.array([scores.T @ scores / len(scores) for scores in map(standardise, blocks)])
    np.einsum("lii->li", stack)[:] = 1
    return stack


def generated(precision: np.ndarray, n: int) -> Callable[[], Blocks]:
    return partial(designs.draw, precision, n, 0)


def corpus(name: str, groups: list[str], terms: int) -> Callable[[], Blocks]:
    path = MIRROR / f"{name}-test-stemmed.txt"

    def blocks() -> Blocks:
        entry = {"corpus": str(path.resolve(strict=True)), "groups": groups, "terms": terms}
        return load_dataset(entry, MIRROR).blocks()

    return blocks


def tcga() -> Blocks:
    path = (MIRROR / "TCGA_BRCA_Agilent_hsa05224.tsv").resolve(strict=True)
    entry = {"table": str(path), "group_by": "er_status_ihc", "groups": ["P", "N"]}
    return load_dataset(entry, MIRROR).blocks()


def gene_table(count: int) -> pd.DataFrame:
    """The most variable genes of GSE96058, with ER status as the group."""
    table = pd.read_csv(MIRROR / "GSE96058_1575.tsv.gz", sep="\t", index_col="sample")
    return _most_variable(table.select_dtypes("number"), count).assign(group=table["er_status"])


def genes(count: int) -> Blocks:
    return [rows.drop(columns="group").to_numpy() for _, rows in gene_table(count).groupby("group")]


def logged_counts(count: int) -> pd.DataFrame:
    """Montgomery–Pickrell genes, logged here so that no filter on counts applies."""
    counts, samples = (
        pd.read_csv(MIRROR / f"montgomery_pickrell_{name}", sep="\t", index_col=0)
        for name in ("counts.tsv.gz", "samples.tsv")
    )
    logged = np.log2(1 + 1e6 * counts / counts.sum()).T.rename_axis("sample")
    return _most_variable(logged, count).round(4).assign(group=samples["population"])


def _most_variable(table: pd.DataFrame, count: int) -> pd.DataFrame:
    return table[table.var().nlargest(count).index].copy()


def probes(series: str, group_by: str, groups: list[str], count: int) -> Callable[[], Blocks]:
    def blocks() -> Blocks:
        path = (MIRROR / f"{series}_series_matrix.txt.gz").resolve(strict=True)
        entry = {"geo": str(path), "group_by": group_by, "groups": groups, "annotation": False}
        return load_dataset(entry | {"genes": {"most_variable": count}}, MIRROR).blocks()

    return blocks


def collinear(groups: int, n: int, p: int, noise: float) -> Blocks:
    rng = np.random.default_rng(0)
    return [rng.normal(size=(n, 1)) + noise * rng.normal(size=(n, p)) for _ in range(groups)]


def walks(groups: int, n: int, p: int) -> Blocks:
    """Like spectra: smooth curves plus noise."""
    steps, noise = np.random.default_rng(1).normal(size=(2, groups, n, p))
    return list(steps.cumsum(axis=2) + 2 * noise)


def bundled(name: str, groups: int) -> Blocks:
    values, labels = getattr(datasets, f"load_{name}")(return_X_y=True)
    return [rows.to_numpy() for _, rows in pd.DataFrame(values).groupby(labels)][:groups]


PAGES = ["student", "faculty"]
TOPICS = ["earn", "acq", "crude", "trade", "money-fx"]
LIVER = ["Liver Tumor Tissue", "Liver Non-Tumor Tissue"]
JOINTS = ["rheumatoid arthritis", "osteoarthritis", "normal control"]

CASES = [
    Case("chain (generated)", generated(designs.chain(50), 300)),
    Case("star (generated)", generated(designs.star(100), 300)),
    Case("random (generated)", generated(designs.random(400), 400)),
    Case("scale-free (generated)", generated(designs.scale_free(100, groups=5), 200)),
    Case("collinear (generated)", partial(collinear, 3, 15, 20, 0.1), (0.1, 0.02)),
    Case("WebKB", corpus("webkb", PAGES, 50)),
    Case("WebKB", corpus("webkb", PAGES, 300)),
    Case("WebKB", corpus("webkb", PAGES, 1000), (0.35, 0.15)),
    Case("R8", corpus("r8", TOPICS, 50)),
    Case("R8", corpus("r8", TOPICS[:2], 300)),
    Case("R8", corpus("r8", TOPICS[:2], 1000), (0.35, 0.15)),
    Case("TCGA", tcga),
    Case("GSE14520", probes("GSE14520-GPL571", "tissue", LIVER, 200), (0.6, 0.3)),
    Case("block (generated)", generated(designs.block(200, groups=3), 150), (0.25, 0.1)),
    Case("one factor (generated)", partial(collinear, 2, 100, 60, 0.4), (0.3, 0.05)),
    Case("breast cancer", partial(bundled, "breast_cancer", 2), (0.3, 0.05)),
    Case("digits", partial(bundled, "digits", 5), (0.3, 0.08)),
    Case("GSE55457", probes("GSE55457", "clinical status", JOINTS, 150), (0.6, 0.35)),
    Case("WebKB, other classes", corpus("webkb", ["course", "project"], 150)),
    Case("R8, other classes", corpus("r8", TOPICS[2:], 200), (0.3, 0.12)),
    Case("GSE96058", partial(genes, 100)),
    Case("GSE96058", partial(genes, 500), (0.3, 0.15)),
    Case("wine", partial(bundled, "wine", 3)),
    Case("random walks (generated)", partial(walks, 3, 80, 120), (0.4, 0.1)),
]
