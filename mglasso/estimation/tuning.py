"""The ways to choose a penalty, and with it a graph."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mglasso.estimation.criteria import HeldOutDeviance, PaperEbic, RefitEbic
from mglasso.estimation.evidence import Sample
from mglasso.estimation.grid import Grid, fixed_penalties, group_weights, penalty_of
from mglasso.estimation.moments import Moments, Rows
from mglasso.estimation.prices import Prices
from mglasso.estimation.refit import Regularised, refit
from mglasso.estimation.search import Search, count_edges, support_of
from mglasso.estimation.settings import FitSettings
from mglasso.estimation.stepwise import refine
from mglasso.solver.problem import Problem
from mglasso.solver.solution import Solution

_EBIC_RATIO, _CV_RATIO = 0.85, 0.7  # of one λ to the one before
_EBIC_COLUMNS = (0, -1, -2, -3, 1, 2, 3, 4, 5)  # its valley may cross only a few values of μ
_FAR_BELOW_NOISE = 0.25


@dataclass(frozen=True)
class Fit:
    solution: Solution
    record: dict[str, Any]
    path: list[dict[str, Any]] = field(default_factory=list)


def estimate(moments: Moments, settings: FitSettings, groups: list[Rows]) -> Fit:
    """Fit as `settings` say. Only cross-validation looks at `groups`."""
    problem = _problem(moments, settings)
    if not settings.tunes:
        return _at_penalty(problem, moments, settings, *fixed_penalties(moments, settings))
    if settings.tuning == "refit_ebic":
        return _by_refit_ebic(problem, moments, settings)
    if settings.tuning == "ebic":
        return _at_best(_search_by_ebic(problem, moments, settings), problem, moments, settings)
    return _at_best(_search_by_cv(problem, moments, settings, groups), problem, moments, settings)


def _problem(moments: Moments, settings: FitSettings) -> Problem:
    return Problem(moments.covariances, group_weights(moments.sizes, settings), check=False)


def _by_refit_ebic(problem: Problem, moments: Moments, settings: FitSettings) -> Fit:
    regularised, prices = Regularised(moments), Prices(moments, settings)
    correlations = regularised.for_refits()
    score = RefitEbic(correlations, moments, prices.at()[0], settings.max_iter)
    search = Search([problem], Grid(moments, settings, _EBIC_RATIO), score, settings)
    search.descend()
    if not (settings.refits and settings.stepwise):
        return _at_best(search, problem, moments, settings)
    start = support_of(search.best.solutions[0])
    sample = Sample(
        regularised.for_tests(), moments.effective_sizes, moments.inflation, moments.skewness
    )
    support = refine(sample, start, prices)
    record = _chosen(*search.grid[search.best.position]) | {
        "added_edges": count_edges(support & ~start),
        "dropped_edges": count_edges(start & ~support),
    }
    return Fit(refit(correlations, support, moments, settings), record, search.path)


def _search_by_ebic(problem: Problem, moments: Moments, settings: FitSettings) -> Search:
    grid = Grid(moments, settings, _EBIC_RATIO)
    search = Search([problem], grid, PaperEbic(moments, settings), settings)
    # An edge enters at its full price but shrunk to nothing, so this score rises before it falls.
    # The path therefore goes at least as far as the largest correlation that noise would give.
    noise = 2 * math.sqrt(math.log(max(moments.n_variables, 2)) / moments.sizes.sum())
    largest = np.abs(np.triu(moments.correlations, k=1)).max(initial=noise)
    for across in _EBIC_COLUMNS:
        search.descend(math.ceil(math.log(noise / largest, grid.ratio)), across)
        if grid.ratio ** search.best.position[0] * largest < _FAR_BELOW_NOISE * noise:
            break  # the valley is found, and each further descent to it would be slow
    search.explore()
    return search


def _search_by_cv(
    problem: Problem, moments: Moments, settings: FitSettings, groups: list[Rows]
) -> Search:
    score = HeldOutDeviance(groups, settings)
    problems = [problem, *(_problem(fold, settings) for fold in score.training)]
    search = Search(problems, Grid(moments, settings, _CV_RATIO), score, settings)
    search.descend()
    search.explore()
    return search


def _at_best(search: Search, problem: Problem, moments: Moments, settings: FitSettings) -> Fit:
    lam, mu = search.grid[search.best.position]
    fit = _at_penalty(problem, moments, settings, lam, mu, search.best.solutions[0])
    return Fit(fit.solution, fit.record, search.path)


def _at_penalty(
    problem: Problem,
    moments: Moments,
    settings: FitSettings,
    lam: float,
    mu: float,
    start: Solution | None = None,
) -> Fit:
    penalty = penalty_of(settings, lam, mu)
    solution = problem.solve(penalty, start=start, tol=settings.tol, max_iter=settings.max_iter)
    if settings.refits and solution.converged:
        correlations = Regularised(moments).for_refits()
        solution = refit(correlations, support_of(solution), moments, settings)
    return Fit(solution, _chosen(lam, mu))


def _chosen(lam: float, mu: float) -> dict[str, Any]:
    return {"chosen_lam": lam, "chosen_mu": mu}
