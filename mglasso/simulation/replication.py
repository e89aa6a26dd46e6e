"""Draw data sets from a design, and fit each with every method."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from mglasso.estimation.fitting import fit_network
from mglasso.estimation.settings import FitSettings
from mglasso.simulation import designs, scores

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
    score = scores.recovery if shared else scores.heterogeneous_recovery
    for tuning, method in product(TUNINGS, METHODS):
        network = fit_network(blocks, replace(TUNINGS[tuning], penalty=METHODS[method]))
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
