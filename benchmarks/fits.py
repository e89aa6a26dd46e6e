"""Single fits, ours against the peers', in one process on one thread."""

from collections.abc import Iterable, Iterator
from functools import cache, partial
from typing import Any

import numpy as np

from benchmarks import peers
from benchmarks.cases import Loaded, correlations, generated, genes, stacked
from benchmarks.timing import ERROR, Row, Timing, at_equal_error, best_of, deadline
from mglasso import (
    MultiplicativeGraphicalLasso,
    check_fused_kkt,
    check_group_kkt,
    check_kkt,
    fused_graphical_lasso,
    group_graphical_lasso,
    multiplicative_graphical_lasso,
)
from mglasso.estimation.moments import standardise
from mglasso.simulation import designs
from mglasso.solver.penalties import UNPENALISED, Fused, Group, Multiplicative
from mglasso.solver.problem import compile_kernels

_MU = 0.1  # the paper's C2 = 1 gives 0.10 on WebKB
_CONVEX = {  # by GGLasso's names
    "GGL": (group_graphical_lasso, check_group_kkt),
    "FGL": (fused_graphical_lasso, check_fused_kkt),
}


def against_peers(cases: Iterable[Loaded], rscript: str) -> Iterator[Row]:
    """All of a case's groups together, then its first group alone."""
    _warm_up()
    for case, covariances in cases:
        for alpha in case.alphas:
            label = {"case": case.name, "alpha": alpha}
            yield from (label | row for row in _joint(covariances, alpha))
            yield from (label | row for row in _single(covariances[:1], alpha, rscript))


def against_our_ggl(cases: Iterable[Loaded]) -> Iterator[Row]:
    compile_kernels([Group(0.1, 0.1), Multiplicative(0.1, 0.1)])
    for case, covariances in cases:
        for alpha in case.alphas:
            ggl, theirs = _convex("GGL", covariances, *_group_penalties(covariances, alpha))
            answer, ours = _mglasso_like(ggl, covariances, alpha, theirs)
            yield {"case": case.name, "alpha": alpha} | _row(
                "Mglasso", "our GGL", answer, ours, theirs
            )


def tuning(sizes: Iterable[int]) -> Iterator[Row]:
    _warm_up()
    for name, precision in ("chain", designs.chain(50)), ("star", designs.star(50)):
        blocks = designs.draw(precision, 500, 0)
        estimator = MultiplicativeGraphicalLasso().fit(*stacked(blocks))
        ours = best_of(partial(estimator.fit, *stacked(blocks)))
        theirs = best_of(partial(peers.gglasso_selection, correlations(blocks), np.full(2, 500)))
        timings = (Timing(seconds, np.nan, True) for seconds in (ours, theirs))
        row = _row("The default", "GGLasso's model_selection", estimator.precision_, *timings)
        yield {"case": f"{name} (generated)"} | row
    yield from map(_cross_validation, sizes)


def _cross_validation(p: int) -> Row:
    """Timed on all samples. The held-out deviance is of every fourth, from fits to the rest."""
    blocks = list(map(standardise, genes(p)))
    train = [np.delete(block, np.s_[::4], axis=0) for block in blocks]

    def deviance(precisions: Iterable[np.ndarray]) -> float:
        scores = []
        for block, seen, precision in zip(blocks, train, precisions, strict=True):
            rows = block[::4] - seen.mean(axis=0)
            scores += list(
                ((rows @ precision) * rows).sum(axis=1) - np.linalg.slogdet(precision)[1]
            )
        return float(np.mean(scores))

    estimator = MultiplicativeGraphicalLasso(tuning="cv")
    held_out = {
        "our_deviance": deviance(estimator.fit(*stacked(train)).precision_),
        "their_deviance": deviance(fit.precision_ for fit in peers.scikit_learn_cv(train)),
    }
    runs = partial(estimator.fit, *stacked(blocks)), partial(peers.scikit_learn_cv, blocks)
    timings = [Timing(best_of(run), np.nan, True) for run in runs]
    row = _row("tuning='cv'", "GraphicalLassoCV", estimator.precision_, *timings)
    return {"case": "GSE96058"} | row | held_out


@cache
def _warm_up() -> None:
    """Both sides compile their kernels on first use."""
    compile_kernels([UNPENALISED, Group(0.1, 0.1), Fused(0.1, 0.1), Multiplicative(0.1, 0.1)])
    small = correlations(generated(designs.chain(10), 50)())
    for kind in _CONVEX:
        peers.gglasso_ppdna(kind, small, 0.1, 0.1, 1e-6)
    peers.gglasso_admm("GGL", small[:1], 0.1, 0.0, 1e-6)


def _group_penalties(covariances: np.ndarray, alpha: float) -> tuple[float, float]:
    return alpha / 2, alpha / 2 * len(covariances) ** 0.5


def _joint(covariances: np.ndarray, alpha: float) -> Iterator[Row]:
    problem = "GGL", covariances, *_group_penalties(covariances, alpha)
    truth, ours = _convex(*problem)
    theirs = _gglasso(problem, truth, ours)
    yield _row("GGL", "GGLasso", truth, ours, theirs)
    yield _row("Mglasso", "GGLasso", *_mglasso_like(truth, covariances, alpha, ours), theirs)
    problem = "FGL", covariances, alpha, alpha / 2
    truth, ours = _convex(*problem)
    yield _row("Fused", "GGLasso", truth, ours, _gglasso(problem, truth, ours))


def _single(one: np.ndarray, alpha: float, rscript: str) -> Iterator[Row]:
    problem = "GGL", one, alpha, 0.0
    truth, ours = _convex(*problem)
    yield _row("One group", "GGLasso", truth, ours, _gglasso(problem, truth, ours))
    theirs = at_equal_error(
        partial(peers.scikit_learn, one[0], alpha), truth, 0.1, _budget(ours, 20)
    )
    yield _row("One group", "scikit-learn", truth, ours, theirs)
    if peers.has_glasso_fast(rscript):
        seconds, error = peers.glasso_fast(rscript, one[0], alpha, truth[0], ERROR)
        yield _row("One group", "glassoFast", truth, ours, Timing(seconds, error, error <= ERROR))
    yield from _against_huge(one, alpha)


def _convex(kind: str, covariances: np.ndarray, *penalties: float) -> tuple[np.ndarray, Timing]:
    """The converged answer, and our time to come near it."""
    truth = _converged(kind, covariances, *penalties)
    return truth, _ours(partial(_CONVEX[kind][0], covariances, *penalties), truth)


def _gglasso(problem: tuple, truth: np.ndarray, ours: Timing) -> Timing:
    """The faster of its two solvers."""
    admm = at_equal_error(partial(peers.gglasso_admm, *problem), truth, 1e-4, _budget(ours, 50))
    if len(truth) == 1:
        return admm
    ppdna = at_equal_error(partial(peers.gglasso_ppdna, *problem), truth, 1e-3, admm.seconds)
    return ppdna if ppdna.reached and ppdna.seconds < admm.seconds else admm


def _mglasso_like(
    ggl: np.ndarray, covariances: np.ndarray, alpha: float, its_time: Timing
) -> tuple[np.ndarray, Timing]:
    """Mglasso, with λ found by bisection to give as many edges as the GGL fit has."""
    low, high = 0.3 * alpha * len(covariances), 1.5 * alpha * len(covariances)
    budget = _budget(its_time, 20)
    try:
        for _ in range(7):
            lam = (low * high) ** 0.5
            fit = partial(multiplicative_graphical_lasso, covariances, lam, _MU)
            with deadline(budget):
                edges = _edges(fit(tol=0.03).precision)
            low, high = (lam, high) if edges > _edges(ggl) else (low, lam)
        with deadline(5 * budget):
            truth = _certified(check_kkt, covariances, fit(tol=1e-10).precision, lam, _MU)
    except TimeoutError:
        return ggl, Timing(budget, np.nan, False)
    return truth, _ours(fit, truth)


def _against_huge(one: np.ndarray, alpha: float) -> Iterator[Row]:
    shifted = one + alpha * np.eye(one.shape[1])  # the same as a penalty on the diagonal
    truth = _converged("GGL", shifted, alpha, 0.0)
    error = np.abs(peers.huge_core(one[0], alpha) - truth).max()
    ours = _ours(partial(group_graphical_lasso, shifted, alpha, 0.0), truth, max(ERROR, error))
    for name, solve in ("pyhuge", peers.huge), ("pyhuge's core", peers.huge_core):
        yield _row(
            "One group",
            name,
            truth,
            ours,
            Timing(best_of(partial(solve, one[0], alpha)), error, True),
        )


def _converged(kind: str, covariances: np.ndarray, *penalties: float) -> np.ndarray:
    solve, check = _CONVEX[kind]
    precision = solve(covariances, *penalties, tol=1e-10).precision
    return _certified(check, covariances, precision, *penalties)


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


def _row(fit: str, against: str, answer: np.ndarray, ours: Timing, theirs: Timing) -> Row:
    outcome = "timed" if ours.reached else "we were stopped"
    if not theirs.reached:
        outcome = "they were stopped" if np.isnan(theirs.error) else "they failed"
    return {
        "ours": fit,
        "against": against,
        "groups": len(answer),
        "p": answer.shape[1],
        "edges": _edges(answer),
        "ours_ms": 1e3 * ours.seconds,
        "theirs_ms": 1e3 * theirs.seconds,
        "their_error": theirs.error,
        "outcome": outcome,
        "times_faster": np.nan if outcome == "they failed" else theirs.seconds / ours.seconds,
    }
