"""Timing at equal error."""

import signal
import timeit
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

ERROR = 1e-4  # the most by which any entry may differ from the converged answer
_RUNG = 10**0.5
_LOOSEST, _TIGHTEST = 1.0, 1e-13

Row = dict[str, Any]
Solver = Callable[[float], np.ndarray]  # from a tolerance to precision matrices


@dataclass(frozen=True)
class Timing:
    seconds: float
    error: float
    reached: bool  # if not, reaching the error would take longer than `seconds`, or forever


def best_of(run: Callable[[], object], first: float | None = None) -> float:
    """The least time of as many runs as fit in a quarter of a second."""
    first = first or timeit.timeit(run, number=1)
    return min([first, *timeit.repeat(run, number=1, repeat=min(100, int(0.25 / first)))])


@contextmanager
def deadline(seconds: float) -> Iterator[None]:
    def expire(*_: object) -> None:
        raise TimeoutError

    signal.signal(signal.SIGALRM, expire)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def at_equal_error(
    solve: Solver, truth: np.ndarray, tol: float, budget: float, error: float = ERROR
) -> Timing:
    """Time the loosest tolerance that is accurate enough, going up or down in steps from `tol`."""

    def attempt(tol: float) -> Timing:
        begun = timeit.default_timer()
        try:
            with deadline(budget):
                answer = solve(tol)
        except (TimeoutError, SystemError):  # in GGLasso, Numba wraps an interruption in the latter
            return Timing(budget, np.nan, False)
        except FloatingPointError:  # scikit-learn's "Non SPD result"
            return Timing(timeit.default_timer() - begun, np.inf, False)
        seconds, gap = timeit.default_timer() - begun, np.abs(answer - truth).max()
        return Timing(seconds, gap, gap <= error)

    timing = attempt(tol)
    while np.isnan(timing.error) and tol < _LOOSEST:  # stopped, so a looser one may still do
        tol *= _RUNG**2
        timing = attempt(tol)
    while timing.reached and tol < _LOOSEST and (looser := attempt(tol * _RUNG)).reached:
        timing, tol = looser, tol * _RUNG
    while not timing.reached and timing.seconds < budget and tol > _TIGHTEST:
        tol /= _RUNG
        timing = attempt(tol)
    if timing.reached:
        return Timing(best_of(lambda: solve(tol), timing.seconds), timing.error, True)
    return timing
