"""Three scores for a candidate penalty. Each is a deviance, so lower is better."""

import math

import numpy as np

from mglasso.estimation.evidence import BARTLETT
from mglasso.estimation.moments import Moments, Rows
from mglasso.estimation.search import SEARCH_TOL, count_edges, support_of
from mglasso.estimation.settings import FitSettings
from mglasso.solver.penalties import UNPENALISED
from mglasso.solver.problem import Problem
from mglasso.solver.solution import Solution


class PaperEbic:
    """The paper's equation 8, with each group's likelihood multiplied by its size."""

    def __init__(self, moments: Moments, settings: FitSettings) -> None:
        self._sizes = sizes = moments.effective_sizes
        extension = 4 * settings.ebic_gamma * math.log(moments.n_variables)
        self._price = (len(sizes) + 1) * (math.log(sizes.sum()) + extension)

    def __call__(self, solutions: list[Solution]) -> float:
        edges = count_edges(support_of(solutions[0]))
        return float(self._sizes @ solutions[0].losses + edges * self._price)


class RefitEbic:
    """The EBIC of a candidate's unpenalised refit, less that of the empty graph."""

    def __init__(
        self, correlations: np.ndarray, moments: Moments, price: float, max_iter: int
    ) -> None:
        self._moments, self._price, self._max_iter = moments, price, max_iter
        self._problem = Problem(correlations, check=False)
        self._last: Solution | None = None

    def __call__(self, solutions: list[Solution]) -> float:
        support = support_of(solutions[0])
        if not support.any():
            return 0.0
        degree = support.sum(axis=1)
        given = np.minimum.outer(degree, degree)[support] - 1  # as in each edge's own test
        if given.max() + BARTLETT >= self._moments.effective_sizes.min():
            return math.inf  # the smallest group could be fitted exactly
        fit = self._problem.solve(
            UNPENALISED, support=support, start=self._last, tol=SEARCH_TOL, max_iter=self._max_iter
        )
        if not fit.converged:
            return math.nan
        self._last = fit
        information = (
            self._moments.effective_sizes - given.mean() - BARTLETT
        ) / self._moments.inflation
        return float(information @ (fit.losses - len(support)) + count_edges(support) * self._price)


class HeldOutDeviance:
    """Twice the negative log likelihood of each fold, under the fit to the other folds.

    Folds are drawn within groups, keep a subject's samples together, and are standardised with the
    other folds' means and spreads.
    """

    def __init__(self, groups: list[Rows], settings: FitSettings) -> None:
        folds = [_folds(rows.subjects, settings) for rows in groups]
        self.training: list[Moments] = []
        self._held_out: list[list[np.ndarray]] = []
        for k in range(settings.folds):
            splits = (_split(rows, fold == k) for rows, fold in zip(groups, folds, strict=True))
            kept, held_out = zip(*splits, strict=True)
            moments = Moments.of_samples(list(kept), settings.standardize)
            self.training.append(moments)
            self._held_out.append(list(map(np.divide, held_out, moments.units)))

    def __call__(self, solutions: list[Solution]) -> float:
        return sum(
            float(deviances(rows, precision).sum())
            for blocks, solution in zip(self._held_out, solutions[1:], strict=True)
            for rows, precision in zip(blocks, solution.precision, strict=True)
        )


def _folds(subjects: np.ndarray, settings: FitSettings) -> np.ndarray:
    # A generator for each group keeps the folds the same whatever the groups' order.
    shuffled = np.random.default_rng(settings.seed).permutation(subjects.max() + 1)
    return shuffled[subjects] % settings.folds


def _split(rows: Rows, held_out: np.ndarray) -> tuple[Rows, np.ndarray]:
    """The rows that are kept, and the others less the kept ones' mean."""
    kept = Rows(rows.values[~held_out], rows.subjects[~held_out])
    return kept, rows.values[held_out] - kept.values.mean(axis=0)


def deviances(centred: np.ndarray, precision: np.ndarray) -> np.ndarray:
    """Twice each row's negative Gaussian log likelihood, without its constant."""
    return np.einsum("ki,ki->k", centred @ precision, centred) - np.linalg.slogdet(precision)[1]
