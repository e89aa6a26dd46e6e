"""The penalties to fit at: fixed ones, or the best of a grid by EBIC or by cross-validation."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mglasso.estimation.moments import Moments, Rows
from mglasso.estimation.settings import FitSettings
from mglasso.solver.penalties import Fused, Group, Multiplicative, Penalty
from mglasso.solver.problem import Problem
from mglasso.solver.solution import Solution

Position = tuple[int, int]  # steps down from the empty graph, and steps across in μ
DOWN, UP, RIGHT, LEFT = (1, 0), (-1, 0), (0, 1), (0, -1)

# A search stops when the score does. These limits only bound one that falls for ever.
_SMALLEST_FRACTION = 1e-6  # of the penalty that empties the graph
_ACROSS = range(-6, 10)
_ACROSS_RATIO = 4.0
_LEAST_GAIN = 0.1  # scores are deviances, in which less than this means nothing
_EBIC_COLUMNS = (0, -1, -2, -3, 1, 2, 3, 4, 5)  # its valley may cross only a few values of μ
_FAR_BELOW_NOISE = 0.25


def group_weights(sizes: np.ndarray, settings: FitSettings) -> np.ndarray:
    return sizes / sizes.mean() if settings.weights == "size" else np.ones(len(sizes))


def problem_of(moments: Moments, settings: FitSettings) -> Problem:
    return Problem(moments.covariances, group_weights(moments.sizes, settings), check=False)


def penalty_of(settings: FitSettings, lam: float, mu: float) -> Penalty:
    kinds: dict[str, Callable] = {"multiplicative": Multiplicative, "group": Group, "fused": Fused}
    return kinds[settings.penalty](lam, mu)


def fixed_penalties(moments: Moments, settings: FitSettings) -> tuple[float, float]:
    """λ and μ as given, or from C1 and C2. If μ is not set either way, C2 is 1."""
    groups = len(moments.sizes)
    rate = math.sqrt(math.log(moments.n_variables) / moments.sizes.min())
    units = {"multiplicative": (groups, 1), "group": (1, math.sqrt(groups)), "fused": (1, 1)}
    lam_unit, mu_unit = units[settings.penalty]
    c1, c2 = settings.c1 or 0.0, 1.0 if settings.c2 is None else settings.c2
    lam = lam_unit * c1 * rate if settings.lam is None else settings.lam
    mu = mu_unit * c2 * rate if settings.mu is None else settings.mu
    return float(lam), float(mu)


def penalties_at(threshold: float, moments: Moments, settings: FitSettings) -> tuple[float, float]:
    """The λ and μ under which a lone pair needs about this correlation in every group."""
    groups, mu = len(moments.sizes), fixed_penalties(moments, settings)[1]
    if settings.penalty == "multiplicative":
        if not settings.fixes_mu:
            mu *= math.sqrt(moments.sizes.min() / moments.gaussian_sizes.min())
        return groups * threshold, mu
    if settings.penalty == "fused":
        return threshold, mu if settings.fixes_mu else threshold / 2
    if settings.fixes_mu:
        return max(threshold - mu / math.sqrt(groups), 0.0), mu
    return 0.0, math.sqrt(groups) * threshold


def edges_of(precision: np.ndarray) -> np.ndarray:
    """The pairs (m, 2), with i < j, that are edges in any group."""
    pairs = np.argwhere(precision.any(axis=0))
    return pairs[pairs[:, 0] < pairs[:, 1]]


def support_of(pairs: np.ndarray, p: int) -> np.ndarray:
    support = np.zeros((p, p), bool)
    support[pairs[:, 0], pairs[:, 1]] = True
    return support


def deviances(centred: np.ndarray, precision: np.ndarray) -> np.ndarray:
    """Twice each row's negative Gaussian log likelihood, without its constant."""
    return np.einsum("ki,ki->k", centred @ precision, centred) - np.linalg.slogdet(precision)[1]


class Grid:
    """Geometric steps down from the penalty that empties the graph, and across from C2 = 1.

    Under the group penalty, a step across moves weight from λ1 to λ2. Pairs with a light penalty
    weight may outlast the others by far, so the steps that remove them count as negative.
    """

    def __init__(
        self, moments: Moments, settings: FitSettings, weights: np.ndarray | None, ratio: float
    ) -> None:
        self.ratio, self._settings = ratio, settings
        self._mu = fixed_penalties(moments, settings)[1]
        gradients = np.triu(moments.covariances, k=1)
        gradients *= group_weights(moments.sizes, settings)[:, None, None]
        self._most_fraction = 1.0
        if weights is not None and (by_pair := weights[np.triu_indices_from(weights, 1)]).any():
            usual = min(by_pair.max(), 1.0)
            gradients /= np.maximum(weights, usual)
            self._most_fraction = usual / by_pair[by_pair > 0].min().clip(max=usual)
        if settings.penalty == "multiplicative":
            self._largest_lam = float(np.abs(gradients.sum(axis=0)).max())
        else:
            self._largest_lam = float(np.abs(gradients).max())
            self._largest_norm = float(np.linalg.norm(gradients, axis=0).max())
        # With one group, μ has no effect, and λ1 and λ2 have the same.
        self._across = range(1) if settings.fixes_mu or len(moments.sizes) == 1 else _ACROSS

    def __contains__(self, position: Position) -> bool:
        down, across = position
        within = _SMALLEST_FRACTION <= self.ratio**down <= self._most_fraction
        return within and across in self._across

    def __getitem__(self, position: Position) -> tuple[float, float]:
        down, across = position
        fraction, factor = self.ratio**down, _ACROSS_RATIO**across
        if self._settings.penalty != "group" or self._settings.fixes_mu:
            return fraction * self._largest_lam, factor * self._mu
        share = fraction / (1 + factor)
        return share * self._largest_lam, share * factor * self._largest_norm


@dataclass(frozen=True)
class Candidate:
    position: Position
    solutions: list[Solution]  # one for each problem
    score: float  # NaN if a solve failed


@dataclass
class Search:
    """Solves every problem at each point that it visits, warm, and keeps the lowest score."""

    problems: list[Problem]
    grid: Grid
    score: Callable[[list[Solution]], float]
    settings: FitSettings
    penalty_weights: np.ndarray | None
    tol: float  # enough to rank candidates; the chosen one is then solved in full
    patience: int  # how many steps in one direction may bring no gain
    origin: Position = (0, 0)
    passes_ties: bool = False  # at a loose `tol`, a small step can leave the solutions as they are
    approximates: bool = False  # whether `tol` bounds the mean move, not the KKT residual

    def __post_init__(self) -> None:
        self._records: dict[Position, dict[str, Any]] = {}
        self._first = self.best = self._evaluate(self.origin, None)

    @property
    def path(self) -> list[dict[str, Any]]:
        """A record of each point, in the order visited."""
        chosen = self.best.position
        return [record | {"selected": at == chosen} for at, record in self._records.items()]

    def descend(self, steps: int, across: int) -> None:
        """Go down `steps` from the empty graph whatever the score, and then while it falls."""
        if (0, across) not in self.grid:
            return
        reached = replace(self._first, position=(0, across))
        for down in range(1, steps + 1):
            candidate = self._visit((down, across), reached)
            reached = candidate if math.isfinite(candidate.score) else reached
        self._walk(reached, DOWN)

    def explore(self, directions: tuple[Position, ...]) -> None:
        """Walk each way from the best point, until no way finds a better one."""
        origin = None
        while origin is not self.best:
            origin = self.best
            for direction in directions:
                self._walk(self.best, direction)

    def _walk(self, start: Candidate, direction: Position) -> None:
        position, lowest, misses, failures = start.position, start.score, 0, 0
        while misses < self.patience and failures < 2:
            position = (position[0] + direction[0], position[1] + direction[1])
            if position not in self.grid:
                return
            if position in self._records:
                misses += 1
                continue
            candidate = self._visit(position, start)
            if math.isnan(candidate.score):
                failures += 1
                continue
            if self.passes_ties and candidate.score == start.score:
                continue
            misses = 0 if candidate.score < lowest - _LEAST_GAIN else misses + 1
            start, lowest, failures = candidate, min(lowest, candidate.score), 0

    def _visit(self, position: Position, start: Candidate) -> Candidate:
        candidate = self._evaluate(position, start)
        if candidate.score < self.best.score - _LEAST_GAIN or math.isnan(self.best.score):
            self.best = candidate
        return candidate

    def _evaluate(self, position: Position, start: Candidate | None) -> Candidate:
        lam, mu = self.grid[position]
        penalty = penalty_of(self.settings, lam, mu)
        solutions = [
            (problem.approximate if self.approximates else problem.solve)(
                penalty,
                penalty_weights=self.penalty_weights,
                start=start.solutions[k] if start else None,
                tol=max(self.settings.tol, self.tol),
                max_iter=self.settings.max_iter,
            )
            for k, problem in enumerate(self.problems)
        ]
        converged = all(solution.converged for solution in solutions)
        score = self.score(solutions) if converged else math.nan
        self._records[position] = {
            "lam": lam,
            "mu": mu,
            "edges": len(edges_of(solutions[0].precision)),
            "score": score if converged else None,
            "converged": converged,
        }
        return Candidate(position, solutions, score)


def search_by_ebic(moments: Moments, settings: FitSettings, weights: np.ndarray | None) -> Search:
    """Minimise the paper's equation 8, with each group's likelihood multiplied by its size."""
    sizes, p = moments.effective_sizes, moments.n_variables
    per_edge = (len(sizes) + 1) * (math.log(sizes.sum()) + 4 * settings.ebic_gamma * math.log(p))

    def ebic(solutions: list[Solution]) -> float:
        (fit,) = solutions
        return float(sizes @ fit.losses + len(edges_of(fit.precision)) * per_edge)

    grid = Grid(moments, settings, weights, ratio=0.85)
    problems = [problem_of(moments, settings)]
    search = Search(problems, grid, ebic, settings, weights, tol=1e-4, patience=2)
    # An edge enters at its full cost but shrunk to nothing, so this score rises before it falls.
    # The path therefore goes at least as far as the largest correlation that noise would give.
    noise, largest = _noise_and_largest(moments)
    for across in _EBIC_COLUMNS:
        search.descend(math.ceil(math.log(noise / largest, grid.ratio)), across)
        if grid.ratio ** search.best.position[0] * largest < _FAR_BELOW_NOISE * noise:
            break  # the valley is found, and each further descent to it would be slow
    search.explore((RIGHT, LEFT, DOWN, UP))
    return search


def search_by_cv(
    moments: Moments, settings: FitSettings, weights: np.ndarray | None, groups: list[Rows]
) -> Search:
    """Minimise the deviance of each fold under the fit to the other folds.

    Folds are drawn within groups, keep a subject's samples together, and are standardised with the
    other folds' means and spreads.
    """
    folds = [_folds(rows.subjects, settings) for rows in groups]
    problems, held_out = [], []
    for k in range(settings.folds):
        splits = (_split(rows, fold == k) for rows, fold in zip(groups, folds, strict=True))
        kept, others = zip(*splits, strict=True)
        training = Moments.of_samples(list(kept), settings.standardize)
        problems.append(problem_of(training, settings))
        held_out.append(list(map(np.divide, others, training.units)))

    def deviance(solutions: list[Solution]) -> float:
        return sum(
            float(deviances(rows, precision).sum())
            for blocks, solution in zip(held_out, solutions, strict=True)
            for rows, precision in zip(blocks, solution.precision, strict=True)
        )

    # This score has one smooth valley. On real data it lies well below the noise, at a small μ.
    grid = Grid(moments, settings, weights, ratio=0.7)
    noise, largest = _noise_and_largest(moments)
    origin = round(math.log(0.2 * noise / largest, grid.ratio)), -2 if (0, -2) in grid else 0
    search = Search(
        problems,
        grid,
        deviance,
        settings,
        weights,
        tol=noise / 15,
        patience=1,
        origin=origin,
        approximates=True,
    )
    search.explore((UP, DOWN, RIGHT, LEFT))
    return search


def search_by_edges(
    moments: Moments, settings: FitSettings, weights: np.ndarray | None, edges: int
) -> Search:
    """Find the penalty, at C2 = 1, whose estimate has nearest to this many edges."""

    def gap(solutions: list[Solution]) -> float:
        return abs(len(edges_of(solutions[0].precision)) - edges)

    grid, problems = Grid(moments, settings, weights, ratio=0.9), [problem_of(moments, settings)]
    search = Search(problems, grid, gap, settings, weights, 1e-4, patience=2, passes_ties=True)
    search.explore((DOWN,))
    return search


def _noise_and_largest(moments: Moments) -> tuple[float, float]:
    """The largest correlation that chance would give, and the largest there is, if that is more."""
    noise = 2 * math.sqrt(math.log(max(moments.n_variables, 2)) / moments.effective_sizes.sum())
    return noise, np.abs(np.triu(moments.correlations, k=1)).max(initial=noise)


def _folds(subjects: np.ndarray, settings: FitSettings) -> np.ndarray:
    # A generator for each group keeps the folds the same whatever the groups' order.
    shuffled = np.random.default_rng(settings.seed).permutation(subjects.max() + 1)
    return shuffled[subjects] % settings.folds


def _split(rows: Rows, held_out: np.ndarray) -> tuple[Rows, np.ndarray]:
    """The rows that are kept, and the others less the kept ones' mean."""
    kept = Rows(rows.values[~held_out], rows.subjects[~held_out])
    return kept, rows.values[held_out] - kept.values.mean(axis=0)
