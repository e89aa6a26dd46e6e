"""How one fit's time and memory grow with p, and what a second thread gives."""

import tracemalloc
from collections.abc import Iterator
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.cases import correlations, generated
from benchmarks.timing import Row, best_of
from mglasso import group_graphical_lasso, multiplicative_graphical_lasso
from mglasso.simulation import designs

SIZES = (500, 1000, 2000, 5000)
_SAMPLES = 1000


def growth() -> Iterator[Row]:
    """Two groups, C1 = 1.5, C2 = 1 and the default tolerance. The input is checked as usual."""
    for family in ("chain", "random"):
        for p in SIZES:
            covariances = correlations(generated(getattr(designs, family)(p), _SAMPLES)())
            rate = np.sqrt(np.log(p) / _SAMPLES)
            fit = partial(multiplicative_graphical_lasso, covariances, 3 * rate, rate)
            fit()
            tracemalloc.start()
            edges = int(np.triu(fit().theta != 0, k=1).sum())
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            yield {
                "case": f"{family} (generated)",
                "p": p,
                "edges": edges,
                "ours_ms": 1e3 * min(best_of(fit), best_of(fit)),
                "peak_arrays": 1 + peak / covariances.nbytes,  # the input counts
            }


def threads(name: str, covariances: np.ndarray) -> Iterator[Row]:
    fit = partial(group_graphical_lasso, covariances, 0.04, 0.06)  # dense
    for count in (1, 2):
        with threadpool_limits(count):
            milliseconds = 1e3 * best_of(fit)
        yield {"case": name, "p": covariances.shape[1], "threads": count, "ours_ms": milliseconds}
