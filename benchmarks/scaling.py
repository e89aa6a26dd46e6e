"""How one fit's time and memory grow with p."""

import tracemalloc
from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np

from benchmarks.cases import correlations, generated
from benchmarks.timing import Row, best_of
from mglasso import multiplicative_graphical_lasso
from mglasso.simulation import designs

_SAMPLES = 1000


def growth(sizes: Iterable[int]) -> Iterator[Row]:
    """Two groups, C1 = 1.5, C2 = 1 and the default tolerance. The input is checked as usual."""
    for family in ("chain", "random"):
        for p in sizes:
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
