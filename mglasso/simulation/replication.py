"""Draw data sets from a design, fit each with every method, and score the fits."""

import warnings
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from mglasso.estimation.fitting import fit_network
from mglasso.estimation.settings import FitSettings
from mglasso.simulation import designs
from mglasso.solver.functions import multiplicative_graphical_lasso

METHODS: dict[str, Any] = {"Mglasso": "multiplicative", "GGL": "group"}
TUNINGS = {
    "paper": FitSettings(tuning="ebic", standardize=False, refit=False, stepwise=False),
    "default": FitSettings(),
}


@dataclass(frozen=True)
class Case:
    """One true network, and the stream of data sets drawn from it."""

    family: str
    p: int
    seed: int

    @cached_property
    def truth(self) -> np.ndarray:
        return designs.by_name(self.family, self.p, self.seed)

    def draw(self, n: int, replication: int) -> list[np.ndarray]:
        """A data set that depends on nothing else in the study, such as its batch."""
        key = [self.seed, zlib.crc32(self.family.encode()), self.p, n, replication]
        return designs.draw(self.truth, n, np.random.default_rng(key))


def replicate(case: Case, sample_sizes: Sequence[int], replications: range) -> pd.DataFrame:
    """One row for each score of each method and tuning on each data set."""
    # More threads would not speed up fits this small, and would change their rounding.
    with threadpool_limits(1):
        rows = [row for key in product(sample_sizes, replications) for row in _fits(case, *key)]
    return pd.DataFrame(rows)


def _fits(case: Case, n: int, replication: int) -> Iterator[dict[str, Any]]:
    blocks = case.draw(n, replication)
    shared = (case.truth.all(axis=0) == case.truth.any(axis=0)).all()
    score = recovery if shared else heterogeneous_recovery
    for tuning, method in product(TUNINGS, METHODS):
        network = fit_network(
            blocks, replace(TUNINGS[tuning], penalty=METHODS[method]), screen_samples=False
        )
        for measure, value, group, edge in score(network.precision_in_data_units, case.truth):
            yield {
                "family": case.family,
                "p": case.p,
                "n": n,
                "tuning": tuning,
                "method": method,
                "measure": measure,
                "group": group,
                "edge": edge,
                "replication": replication,
                "value": float(value),
                "converged": bool(network.converged),
            }


class Score(NamedTuple):
    """One number about one fit. The measures in `summary.SHARES` are 0 or 1."""

    measure: str
    value: float
    group: str = "all"  # groups and variables count from 1, as in the paper
    edge: str = "all"


def recovery(estimate: np.ndarray, truth: np.ndarray) -> Iterator[Score]:
    """The measures of the paper's section 4.1. An edge is an unordered pair."""
    found, real = _edges(estimate), _edges(truth)
    yield Score("exact_recovery", np.array_equal(np.sign(estimate), np.sign(truth)))
    yield from _by_group("true_positives", (found & real).sum(axis=(1, 2)))
    yield from _by_group("false_positives", (found & ~real).sum(axis=(1, 2)))
    yield from _by_group("supnorm", abs(estimate - truth).max(axis=(1, 2)))


def heterogeneous_recovery(estimate: np.ndarray, truth: np.ndarray) -> Iterator[Score]:
    """The measures of section 4.2, where some edges are absent from some groups."""
    found, real = _edges(estimate), _edges(truth)
    common, somewhere = real.all(axis=0), real.any(axis=0)
    uncommon = somewhere & ~common
    wherever_real = (found | ~real).all(axis=0)
    yield Score("same_edges", (found == found[0])[:, somewhere].all())
    for i, j in np.argwhere(common):
        yield Score("common_edge_found", wherever_real[i, j], edge=_label(i, j))
    for l, i, j in np.argwhere(real & uncommon):
        yield Score("uncommon_edge_found", found[l, i, j], str(l + 1), _label(i, j))
    yield Score("common_edges", wherever_real[common].sum())
    yield Score("uncommon_edges", wherever_real[uncommon].sum())
    yield Score("false_edges", found[:, ~somewhere].sum() / len(truth))
    # A shared support cannot leave an edge out of one group, and the paper does not count this.
    yield Score("borrowed_edges", (found & ~real)[:, uncommon].sum())
    yield from _by_group("common_supnorm", abs(estimate - truth)[:, truth.all(axis=0)].max(axis=1))


def _edges(precision: np.ndarray) -> np.ndarray:
    return np.triu(precision != 0, k=1)


def _by_group(measure: str, values: np.ndarray) -> Iterator[Score]:
    return (Score(measure, value, str(l + 1)) for l, value in enumerate(values))


def _label(i: int, j: int) -> str:
    return f"({i + 1},{j + 1})"


def compare_solvers(
    case: Case,
    *,
    sample_sizes: Sequence[int],
    c1: float,
    c2: Sequence[float],
    replications: int,
    max_iter: int,
) -> pd.DataFrame:
    """Algorithm 1 beside our solver (the paper's section 5.3), with one row for each problem."""
    problems = product(sample_sizes, c2, range(replications))
    with threadpool_limits(1), warnings.catch_warnings():
        warnings.filterwarnings("ignore", message=".*residual")  # the table holds every residual
        return pd.DataFrame(_solve(case, n, c1, c, k, max_iter) for n, c, k in problems)


def _solve(
    case: Case, n: int, c1: float, c2: float, replication: int, max_iter: int
) -> dict[str, Any]:
    covariances = np.array([np.cov(block.T, bias=True) for block in case.draw(n, replication)])
    rate = np.sqrt(np.log(case.p) / n)
    solve = partial(
        multiplicative_graphical_lasso, covariances, len(covariances) * c1 * rate, c2 * rate
    )
    row = {"family": case.family, "p": case.p, "n": n, "c1": c1, "c2": c2}
    solutions, lagrangian = {"newton": solve()}, []
    try:
        admm = solve(solver="admm", max_iter=max_iter)
    except np.linalg.LinAlgError:
        failed = True
    else:
        failed, lagrangian = False, np.asarray(admm.lagrangian).tolist()
        solutions |= {"admm": admm, "newton_from_admm": solve(start=admm)}
    row |= {"replication": replication, "admm_failed": failed}
    for name, solution in solutions.items():
        row[f"{name}_objective"] = solution.objective
        row[f"{name}_residual"] = solution.kkt_residual
        row[f"{name}_converged"] = bool(solution.converged)
        row[f"{name}_iterations"] = solution.iterations
    return row | {"lagrangian": lagrangian}
