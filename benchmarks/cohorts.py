"""Two independent breast cancer cohorts on the same genes, from the folder MGLASSO_MIRROR."""

import os
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from mglasso.estimation.moments import standardise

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
