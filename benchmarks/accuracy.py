"""Measure the figures of docs/estimator.md.

    python -m benchmarks.accuracy PART... [--draws 100] [--seed N]

`targets`, `paper` and `graphs` use generated data. The other parts read the folder MGLASSO_MIRROR.
"""

import argparse
import os
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.covariance import GraphicalLassoCV
from sklearn.model_selection import StratifiedKFold

from benchmarks import cohorts
from mglasso import FitSettings, fit_network
from mglasso.estimation.moments import standardise
from mglasso.estimation.tuning import deviances
from mglasso.simulation import designs
from mglasso.sources.load import load_dataset

TCGA = {"table": "TCGA_BRCA_Agilent_hsa05224.tsv", "group_by": "er_status_ihc"}
WEBKB = {"corpus": "webkb-test-stemmed.txt", "groups": ["student", "faculty"]}
R8 = {"corpus": "r8-test-stemmed.txt"}
LIVER = {
    "geo": "GSE14520-GPL571_series_matrix.txt.gz",
    "annotation": "gpl96entrez.csv",
    "group_by": "tissue",
    "groups": ["Liver Tumor Tissue", "Liver Non-Tumor Tissue"],
}


def errors(truth: np.ndarray, estimate: np.ndarray) -> dict[str, float]:
    """Count false and missed edges, and found ones with a wrong sign in a group that has them."""
    true, found = (np.triu(precision.any(axis=0), k=1) for precision in (truth, estimate))
    counts = {
        "false": np.sum(found & ~true),
        "missed": np.sum(true & ~found),
        "wrong sign": np.sum(true & found & (truth * estimate < 0).any(axis=0)),
    }
    return counts | {"wrong": sum(counts.values()), "exact %": 100 * (not any(counts.values()))}


def opposite(background: np.ndarray) -> np.ndarray:
    """Join the first and last variables by +0.3 in one group and −0.3 in the other."""
    truth = background.copy()
    truth[:, 0, -1] = truth[:, -1, 0] = (0.3, -0.3)
    return truth


def targets(rng: np.random.Generator) -> Iterator[dict]:
    """One draw of each case that the default is required to meet."""

    def fit(truth: np.ndarray, sizes: int | list[int]) -> np.ndarray:
        return fit_network(designs.draw(truth, sizes, rng)).precision

    chain, star, noise = designs.chain(50), designs.star(50), designs.chain(50, (0, 0))
    for case, truth, n in (("chain", chain, 300), ("star", star, 500)):
        yield {"case": f"{case}, n = {n}", **errors(truth, fit(truth, n))}
    for case, truth in (("in the chain", opposite(chain)), ("alone", opposite(noise))):
        estimate = fit(truth, 500)
        found = np.all(truth[:, 0, -1] * estimate[:, 0, -1] > 0)
        yield {"case": f"opposite edge {case}", **errors(truth, estimate), "found": 100 * found}
    for n in (8, 10, 20, 50, 200):
        yield {"case": f"noise, n = {n}", **errors(noise, fit(noise, n))}
    truth = designs.heterogeneous()
    estimate, common = fit(truth, 600), truth.all(axis=0)
    for case, pairs in (("common", common), ("other", ~common)):
        yield {"case": f"section 4.2, {case} pairs", **errors(truth * pairs, estimate * pairs)}
    for name, both in (("chain", chain), ("star", star)):
        for large, truth in (("weaker", both), ("stronger", both[::-1])):
            blocks = designs.draw(truth, [400, 40], rng)
            alone = errors(truth[:1], fit_network(blocks[:1]).precision)["wrong"]
            together = errors(truth, fit_network(blocks).precision)
            yield {"case": f"{name}, 400 ({large}) and 40", **together, "wrong alone": alone}


def graphs(rng: np.random.Generator) -> Iterator[dict]:
    """One draw of each case that it is not required to meet."""
    cases = {
        "chain, n = 100": (designs.chain(50), 100, None),
        "random, n = 100": (designs.random(50, rng), 100, None),
        "random, n = 300": (designs.random(50, rng), 300, None),
        "random of degree 6, n = 300": (designs.random(50, rng, degree=6), 300, None),
        "scale-free, n = 100": (designs.scale_free(50, rng), 100, None),
        "scale-free, n = 300": (designs.scale_free(50, rng), 300, None),
        "block, n = 100": (designs.block(50, rng), 100, None),
        "block, n = 300": (designs.block(50, rng), 300, None),
        "random, 1 group of 200": (designs.random(50, rng, groups=1), 200, None),
        "random, 5 groups of 100": (designs.random(50, rng, groups=5), 100, None),
        "chain, t with 5 df, n = 300": (designs.chain(50), 300, 5),
        "chain, t with 3 df, n = 300": (designs.chain(50), 300, 3),
    }
    for case, (truth, n, df) in cases.items():
        blocks = designs.draw(truth, n, rng)
        if df:
            blocks = [block / np.sqrt(rng.chisquare(df, (n, 1)) / df) for block in blocks]
        yield {"case": case, **errors(truth, fit_network(blocks).precision)}


def paper(rng: np.random.Generator) -> Iterator[dict]:
    """The paper's own EBIC on its two designs."""
    settings = FitSettings(tuning="ebic", standardize=False)
    for case, truth, n in (("chain", designs.chain(50), 300), ("star", designs.star(50), 500)):
        estimate = fit_network(designs.draw(truth, n, rng), settings).precision
        yield {"case": f"{case}, n = {n}", **errors(truth, estimate)}


def read(entry: dict, **more: object) -> list[np.ndarray]:
    mirror = Path(os.environ["MGLASSO_MIRROR"])
    files = {
        k: str(mirror / entry[k]) for k in entry.keys() & {"table", "corpus", "geo", "annotation"}
    }
    return load_dataset(entry | files | more, mirror).blocks()


def scikit_learn(blocks: list[np.ndarray], pooled: bool) -> list[np.ndarray]:
    with warnings.catch_warnings(action="ignore"):  # of grid points that did not converge
        if pooled:
            return len(blocks) * [GraphicalLassoCV().fit(np.vstack(blocks)).precision_]
        return [GraphicalLassoCV().fit(block).precision_ for block in blocks]


def prediction(seed: int) -> Iterator[dict]:
    """Held-out deviance a sample, over five outer folds, in the training rows' standard units."""
    methods = {
        "cv": lambda blocks: fit_network(blocks, FitSettings(tuning="cv")).precision,
        "default": lambda blocks: fit_network(blocks).precision,
        "separate GraphicalLassoCV": partial(scikit_learn, pooled=False),
        "pooled GraphicalLassoCV": partial(scikit_learn, pooled=True),
    }
    cases = {"TCGA": read(TCGA, genes={"most_variable": 50}), "WebKB": read(WEBKB, terms=50)}
    for name, blocks in cases.items():
        values = np.vstack(blocks)
        group = np.repeat(range(len(blocks)), [len(block) for block in blocks])
        for rows in StratifiedKFold(shuffle=True, random_state=seed).split(values, group):
            train, test = ([values[r][group[r] == l] for l in range(len(blocks))] for r in rows)
            test = [(x - t.mean(axis=0)) / t.std(axis=0) for x, t in zip(test, train, strict=True)]
            for method, fit in methods.items():
                losses = list(map(deviances, test, fit([standardise(block) for block in train])))
                by_size = enumerate(sorted(losses, key=len, reverse=True), start=1)
                yield {
                    "case": f"{name}: {method}",
                    "all": np.concatenate(losses).mean(),
                    **{f"group {l}": loss.mean() for l, loss in by_size},
                }


def replicated(methods: dict, studies: list[cohorts.Study], seed: int) -> Iterator[dict]:
    for name, method in methods.items():
        for ranking, row in cohorts.replication(method, studies, seed).iterrows():
            yield {"case": f"{name}: {ranking}", **row}


def two_cohorts(seed: int) -> Iterator[dict]:
    methods = {"default": cohorts.default, "known interactions": cohorts.with_known(0.5)}
    methods["shuffled interactions"] = cohorts.with_known(0.5, shuffled=True)
    return replicated(methods, cohorts.pathways(), seed)


def two_cohorts_by_ebic(seed: int) -> Iterator[dict]:
    return replicated({"the paper's EBIC": cohorts.papers_ebic}, cohorts.pathways(), seed)


def untuned(seed: int) -> Iterator[dict]:
    """The same yardstick on random halves of data that played no part in choosing constants."""
    rng = np.random.default_rng(seed)
    cases = {"WebKB": read(WEBKB, terms=300), "R8": read(R8, groups=["earn", "acq"], terms=300)}
    for case, blocks in cases.items():
        studies = []
        for terms in np.array_split(rng.permutation(blocks[0].shape[1]), 6):
            halves = [np.array_split(rng.permutation(block[:, terms]), 2) for block in blocks]
            studies.append((list(map(str, terms)), list(map(list, zip(*halves, strict=True)))))
        yield from replicated({case: cohorts.default}, studies, seed)


def small(seed: int) -> Iterator[dict]:
    return (row for cohort in cohorts.FILES for row in cohorts.small_groups(cohort, seed))


def real(seed: int) -> Iterator[dict]:
    """The default's edges on real data, and once each column is shuffled, when all are false."""
    rng = np.random.default_rng(seed)
    cases = {
        "TCGA": read(TCGA),
        "WebKB, 50 terms": read(WEBKB, terms=50),
        "WebKB, 500 terms": read(WEBKB, terms=500),
        "R8, 8 classes": read(R8, terms=100),
        "GSE14520, 500 genes": read(LIVER, genes={"most_variable": 500}),
        "GSE14520, 2,000 genes": read(LIVER, genes={"most_variable": 2000}),
    }
    for case, blocks in cases.items():
        network = fit_network(blocks)
        shuffled = fit_network([rng.permuted(block, axis=0) for block in blocks])
        yield {
            "case": case,
            "p": len(network.variables),
            "edges": len(network.pairs[0]),
            "edges when shuffled": len(shuffled.pairs[0]),
            "converged": network.converged,
        }


def main() -> None:
    generated = {part.__name__: part for part in (targets, paper, graphs)}
    on_real_data = (two_cohorts, two_cohorts_by_ebic, untuned, small, prediction, real)
    measured = {part.__name__: part for part in on_real_data}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=[*generated, *measured])
    parser.add_argument("--draws", type=int, default=100)
    parser.add_argument("--seed", type=int, default=2027)
    options = parser.parse_args()
    for part in options.parts:
        if part in generated:
            streams = np.random.default_rng(options.seed).spawn(options.draws)
            rows = [row for rng in streams for row in generated[part](rng)]
        else:
            rows = list(measured[part](options.seed))
        means = pd.DataFrame(rows).groupby("case", sort=False).mean()
        print(means.to_string(float_format="%.3f", na_rep=""), end="\n\n")


if __name__ == "__main__":
    main()
