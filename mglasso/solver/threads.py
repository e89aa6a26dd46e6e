"""Threads for one large fit. Their number changes no sweep, and LAPACK only by rounding."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def thread_count() -> int:
    """As many as the BLAS may use, so that OMP_NUM_THREADS and threadpoolctl govern both."""
    return max((library["num_threads"] for library in _blas().info()), default=1)


@contextmanager
def parallel_map(threads: int) -> Iterator[Callable]:
    """Yield a `map` that works on this many threads."""
    if threads == 1:
        yield map
    else:
        with ThreadPoolExecutor(threads) as pool:
            yield pool.map
