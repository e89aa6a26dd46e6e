"""Single fits, ours against the peers', in one process on one thread."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from benchmarks import peers
from benchmarks.cases import correlations, generated
from benchmarks.timing import ERROR, Row, Timing, at_equal_error, best_of, deadline
from mglasso import (
    MultiplicativeGraphicalLasso,
    check_group_kkt,
    check_kkt,
    group_graphical_lasso,
    multiplicative_graphical_lasso,
)
from mglasso.simulation import designs

_MU = 0.1  # the paper's C2 = 1 gives 0.10 on WebKB


def warm_up() -> None:
    """GGLasso compiles its kernels on first use."""
    small = correlations(generated(designs.chain(10), 50)())
    peers.gglasso_ppdna(small, 0.1, 0.1, 1e-6)
    peers.gglasso_admm(small[:1], 0.1, 0.0, 1e-6)


def compare(covariances: np.ndarray, alpha: float) -> Iterator[Row]:
    """Every comparison on one case: all its groups together, then its first group alone."""
    ggl = yield from _against_gglasso(covariances, alpha / 2, alpha / 2 * len(covariances) ** 0.5)
    yield _against_our_ggl(covariances, alpha, *ggl)
    one = covariances[:1]
    truth, ours = yield from _against_gglasso(one, alpha, 0.0)
    solver = partial(peers.scikit_learn, one[0], alpha)
    yield _row("scikit-learn", truth, ours, at_equal_error(solver, truth, 1e-1, _budget(ours, 20)))
    yield from _against_huge(one, alpha)


def self_tuning() -> Iterator[Row]:
    for name, precision in ("chain", designs.chain(50)), ("star", designs.star(50)):
        blocks = designs.draw(precision, 500, 0)
        values, labels = np.vstack(blocks), np.repeat([0, 1], 500)
        estimator = MultiplicativeGraphicalLasso().fit(values, labels)
        ours = best_of(partial(estimator.fit, values, labels))
        theirs = best_of(partial(peers.gglasso_selection, correlations(blocks), np.full(2, 500)))
        timings = (Timing(seconds, np.nan, True) for seconds in (ours, theirs))
        row = _row("GGLasso's model_selection", estimator.precision_, *timings)
        yield {"case": f"{name} (generated)", "fresh": False, "alpha": np.nan} | row


def _against_gglasso(covariances: np.ndarray, lam1: float, lam2: float) -> Any:
    truth = _converged(covariances, lam1, lam2)
    ours = _ours(partial(group_graphical_lasso, covariances, lam1, lam2), truth)
    admm = partial(peers.gglasso_admm, covariances, lam1, lam2)
    theirs = at_equal_error(admm, truth, 1e-4, _budget(ours, 50))
    if len(covariances) > 1:
        ppdna = partial(peers.gglasso_ppdna, covariances, lam1, lam2)
        other = at_equal_error(ppdna, truth, 1e-3, theirs.seconds)
        theirs = other if other.reached and other.seconds < theirs.seconds else theirs
    yield _row("GGLasso", truth, ours, theirs)
    return truth, ours


def _against_our_ggl(covariances: np.ndarray, alpha: float, ggl: np.ndarray, theirs: Timing) -> Row:
    """Mglasso, with λ found by bisection to give as many edges as the GGL fit has."""
    low, high = 0.3 * alpha * len(covariances), 1.5 * alpha * len(covariances)
    budget = _budget(theirs, 20)
    for _ in range(7):
        lam = (low * high) ** 0.5
        fit = partial(multiplicative_graphical_lasso, covariances, lam, _MU)
        try:
            with deadline(budget):
                edges = _edges(fit(tol=1e-3).precision)
        except (TimeoutError, SystemError):
            edges = np.inf  # taken for too dense
        low, high = (lam, high) if edges > _edges(ggl) else (low, lam)
    if edges == np.inf:
        return _row("our GGL", ggl, Timing(budget, np.nan, False), theirs)
    truth = _certified(check_kkt, covariances, fit(tol=1e-10).precision, lam, _MU)
    return _row("our GGL", truth, _ours(fit, truth), theirs)


def _against_huge(one: np.ndarray, alpha: float) -> Iterator[Row]:
    shifted = one + alpha * np.eye(one.shape[1])  # the same as a penalty on the diagonal
    truth = _converged(shifted, alpha, 0.0)
    error = np.abs(peers.huge_core(one[0], alpha) - truth).max()
    ours = _ours(partial(group_graphical_lasso, shifted, alpha, 0.0), truth, max(ERROR, error))
    for name, solve in ("pyhuge", peers.huge), ("pyhuge's core", peers.huge_core):
        yield _row(name, truth, ours, Timing(best_of(partial(solve, one[0], alpha)), error, True))


def _converged(covariances: np.ndarray, lam1: float, lam2: float) -> np.ndarray:
    precision = group_graphical_lasso(covariances, lam1, lam2, tol=1e-10).precision
    return _certified(check_group_kkt, covariances, precision, lam1, lam2)


def _certified(
    check: Any, covariances: np.ndarray, precision: np.ndarray, *penalties: float
) -> np.ndarray:
    report = check(covariances, precision, *penalties, tol=1e-9)
    if not report.satisfied:
        raise ArithmeticError(f"The reference answer is not optimal. {report}")
    return precision


def _ours(fit: Any, truth: np.ndarray, error: float = ERROR) -> Timing:
    timing = at_equal_error(lambda tol: fit(tol=tol).precision, truth, 1e-4, 600, error)
    if not timing.reached:
        raise ArithmeticError(f"Our fit stayed {timing.error:.1e} from the converged answer.")
    return timing


def _budget(other: Timing, times: int) -> float:
    """A fit is stopped at this many times the other side's time, or after a few seconds."""
    return max(3.0, times * other.seconds)


def _edges(precision: np.ndarray) -> int:
    return int(np.triu(precision.any(axis=0), k=1).sum())


def _row(against: str, answer: np.ndarray, ours: Timing, theirs: Timing) -> Row:
    outcome = "timed" if ours.reached else "we were stopped"
    if not theirs.reached:
        outcome = "they were stopped" if np.isnan(theirs.error) else "they failed"
    return {
        "against": against,
        "groups": len(answer),
        "p": answer.shape[1],
        "edges": _edges(answer),
        "ours_ms": 1e3 * ours.seconds,
        "theirs_ms": 1e3 * theirs.seconds,
        "their_error": theirs.error,
        "outcome": outcome,
        "speedup": np.nan if outcome == "they failed" else theirs.seconds / ours.seconds,
    }
