"""How well blemished data keep their network: python -m benchmarks.blemishes [RUNS [WORD]].

Generated groups share one network, of separate pairs. With MGLASSO_MIRROR set, a real table is
also spoilt, and its edges are counted beside those of the clean table.
"""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator, default_rng

from benchmarks.cohorts import path_of
from mglasso.dataset import Dataset
from mglasso.estimation.fitting import fit_dataset
from mglasso.estimation.settings import FitSettings
from mglasso.inference.differences import find_differences
from mglasso.sources.load import load_dataset

VARIABLES, GROUP_SIZE, CORRELATION = 30, 150, 0.8
Spoilt = tuple[pd.DataFrame, dict[str, Any]]  # a table, and the keys that its entry needs
Blemish = Callable[[pd.DataFrame, Generator], Spoilt]


def generated(rng: Generator) -> pd.DataFrame:
    """Two groups, named in the index, in which variable 2k is tied to 2k + 1 and to no other."""
    values = rng.normal(size=(2 * GROUP_SIZE, VARIABLES))
    values[:, 1::2] = CORRELATION * values[:, ::2] + np.sqrt(1 - CORRELATION**2) * values[:, 1::2]
    groups = pd.Index(np.repeat(["a", "b"], GROUP_SIZE), name="group")
    return pd.DataFrame(values + 8, groups).add_prefix("x")


def _in_first_group(table: pd.DataFrame) -> np.ndarray:
    return (table.index == table.index[0])[:, None]


def _reads(
    table: pd.DataFrame, rng: Generator, depth: Any, levels: Any = None, spread: float = 0.5
) -> pd.DataFrame:
    """Poisson counts about log-normal expression, from libraries that differ fourfold."""
    levels = rng.lognormal(0, 0.5, table.shape[1]) if levels is None else levels
    means = levels * np.exp(spread * (table - table.mean())) * depth
    return (means * 2 ** rng.uniform(-1, 1, (len(table), 1))).transform(rng.poisson)


def clean(table: pd.DataFrame, rng: Generator) -> Spoilt:
    return table, {}


def missing_at_random(table: pd.DataFrame, rng: Generator) -> Spoilt:
    return table.mask(_in_first_group(table) & (rng.random(table.shape) < 0.1)), {}


def missing_in_both_groups(table: pd.DataFrame, rng: Generator) -> Spoilt:
    return table.mask(rng.random(table.shape) < 0.1), {}


def below_detection_limit(table: pd.DataFrame, rng: Generator) -> Spoilt:
    first = _in_first_group(table)
    low = table < table[first[:, 0]].quantile(0.1)
    return table.mask(first & low), {"detection_limit": "lowest"}


def dominant_transcript(table: pd.DataFrame, rng: Generator) -> Spoilt:
    share = rng.uniform(0.1, 0.6, len(table))
    counts = _reads(table, rng, 2000 * (1 - share[:, None]))
    dominant = (counts.sum(axis=1) * share / (1 - share)).round()
    return counts.assign(globin=dominant.to_numpy()), {"counts": True}


def one_shallow_group(table: pd.DataFrame, rng: Generator) -> Spoilt:
    levels = rng.uniform(0.2, 2, table.shape[1])
    return _reads(table, rng, np.where(_in_first_group(table), 1, 1000), levels), {"counts": True}


def two_shallow_groups(table: pd.DataFrame, rng: Generator) -> Spoilt:
    return _reads(table, rng, 1, rng.uniform(0.2, 2, table.shape[1])), {"counts": True}


def silent_genes(table: pd.DataFrame, rng: Generator) -> Spoilt:
    silent = _in_first_group(table) & (np.arange(table.shape[1]) % 5 == 0)
    return _reads(table, rng, 2000).mask(silent, 0), {"counts": True}


def proportions(table: pd.DataFrame, rng: Generator) -> Spoilt:
    parts = np.exp(table.iloc[:, :20]) * rng.lognormal(0, 1, 20)
    return parts.div(parts.sum(axis=1).to_numpy(), axis=0), {}


def sparse_taxa(table: pd.DataFrame, rng: Generator) -> Spoilt:
    depth = rng.lognormal(0, 1, (len(table), 1))
    counts = _reads(table, rng, depth, rng.lognormal(-1, 1, table.shape[1]), spread=1.5)
    others = rng.poisson(depth * rng.lognormal(rng.normal(-4, 1, 100), 1, (len(table), 100)))
    rare = pd.DataFrame(others, table.index).add_prefix("rare")
    return pd.concat([counts, rare], axis=1), {"compositional": True}


def failed_samples(table: pd.DataFrame, rng: Generator) -> Spoilt:
    table = table.copy()
    table.iloc[[rng.choice(np.flatnonzero(table.index == g)) for g in table.index.unique()]] = 0
    return table, {}


def wild_samples(table: pd.DataFrame, rng: Generator) -> Spoilt:
    table = table.copy()
    table.iloc[rng.choice(len(table), 2, replace=False)] = rng.normal(2, 1, (2, table.shape[1]))
    return table, {}


def coded_gaps(table: pd.DataFrame, rng: Generator) -> Spoilt:
    return table.mask(rng.random(table.shape) < 0.01, -999), {"missing_values": -999}


def run_twice(table: pd.DataFrame, rng: Generator) -> Spoilt:
    twice = pd.concat([table, table])
    return twice + rng.normal(0, 0.1, twice.shape) * table.std().to_numpy(), {}


def covariate_in_one_group(table: pd.DataFrame, rng: Generator) -> Spoilt:
    age = rng.normal(size=(len(table), 1))
    effects = _in_first_group(table) * age * rng.uniform(0.5, 1.5, table.shape[1])
    return (table + effects).assign(age=age), {"covariates": "age"}


def covariate_on_unlike_scales(table: pd.DataFrame, rng: Generator) -> Spoilt:
    age = rng.normal(size=(len(table), 1))
    scaled = (table + age) * np.where(_in_first_group(table), 1, 5)
    return scaled.assign(age=age), {"covariates": "age"}


def unmeasured_factor(table: pd.DataFrame, rng: Generator) -> Spoilt:
    effects = rng.normal(size=(len(table), 1)) * rng.uniform(0.5, 1.5, table.shape[1])
    return table + effects, {"hidden_factors": 1}


def sum_of_others(table: pd.DataFrame, rng: Generator) -> Spoilt:
    return table.assign(score=table.iloc[:, :10].sum(axis=1).to_numpy()), {}


ON_REAL_DATA: list[Blemish] = [
    *(missing_at_random, missing_in_both_groups, below_detection_limit, failed_samples),
    *(wild_samples, coded_gaps, run_twice, covariate_in_one_group, covariate_on_unlike_scales),
    sum_of_others,
]
ON_GENERATED_DATA: list[Blemish] = [
    *(clean, *ON_REAL_DATA, unmeasured_factor, dominant_transcript, silent_genes),
    *(one_shallow_group, two_shallow_groups, proportions, sparse_taxa),
]
# Counting noise weakens every correlation here, so the intervals have no known target.
_WEAKENED = (two_shallow_groups, sparse_taxa)


def prepared(table: pd.DataFrame, keys: dict[str, Any]) -> Dataset:
    with TemporaryDirectory() as folder:
        table.to_csv(path := Path(folder, "table.csv"), float_format="%.7g")
        return load_dataset({"table": path, "group_by": table.index.name, **keys}, Path(folder))


def errors(blemish: Blemish, rng: Generator) -> dict[str, float]:
    dataset = prepared(*blemish(generated(rng), rng))
    network = fit_dataset(dataset, FitSettings())
    differences = find_differences(dataset, network)
    pair = np.array([int(v[1:]) // 2 if v[0] == "x" else np.nan for v in dataset.variables])
    is_true = pair[network.pairs[0]] == pair[network.pairs[1]]
    low, high = (differences.edges.filter(like=f"ci_{end}")[is_true] for end in ("low", "high"))
    low, high = low.to_numpy(), high.to_numpy()
    covers = ((low <= CORRELATION) & (high >= CORRELATION))[low > -1]
    return {
        "true edges": is_true.sum(),
        "false edges": np.sum(~is_true),
        "false alarms, %": 100 * (differences.p_value <= 0.05),
        "coverage, %": np.nan if blemish in _WEAKENED else 100 * covers.mean(),
    }


def real_edges(blemish: Blemish, table: pd.DataFrame, rng: Generator) -> int:
    return len(fit_dataset(prepared(*blemish(table, rng)), FitSettings()).pairs[0])


def real_table() -> pd.DataFrame:
    """TCGA's tumours on the paper's genes, with 8 added so that a zero is far out."""
    table = pd.read_csv(path_of("TCGA_BRCA_Agilent_hsa05224.tsv"), sep="\t")
    genes = pd.read_csv(Path(__file__).parents[1] / "resources/table3_genes.tsv", sep="\t")
    return table.set_index("er_status_ihc").filter(genes["symbol"]) + 8


def main(runs: int, word: str) -> None:
    table = real_table() if os.environ.get("MGLASSO_MIRROR") else None
    rows = {}
    for blemish in (blemish for blemish in ON_GENERATED_DATA if word in blemish.__name__):
        row = pd.DataFrame([errors(blemish, default_rng(run)) for run in range(runs)]).mean()
        if table is not None and blemish in (clean, *ON_REAL_DATA):
            counts = [real_edges(blemish, table, default_rng(run)) for run in range(5)]
            row["TCGA edges"] = np.mean(counts)
        rows[blemish.__name__.replace("_", " ")] = row
    print(pd.DataFrame(rows).T[list(max(rows.values(), key=len).index)].round(2).to_string())


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100, "".join(sys.argv[2:3]))
