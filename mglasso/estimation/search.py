"""A warm-started search of the grid that goes on for as long as the score falls."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mglasso.estimation.grid import Grid, Position, penalty_of
from mglasso.estimation.settings import FitSettings
from mglasso.solver.problem import Problem
from mglasso.solver.solution import Solution

SEARCH_TOL = 1e-5  # enough to rank candidates; the chosen one is then solved in full
DOWN, UP, RIGHT, LEFT = (1, 0), (-1, 0), (0, 1), (0, -1)
_PATIENCE = 2
_LEAST_GAIN = 0.1  # scores are deviances, in which less than this means nothing


def support_of(solution: Solution) -> np.ndarray:
    """The pairs that are edges in any group, as a symmetric mask without the diagonal."""
    support = np.asarray(solution.precision.any(axis=0))
    np.fill_diagonal(support, False)
    return support


def count_edges(support: np.ndarray) -> int:
    return int(np.count_nonzero(support)) // 2


@dataclass(frozen=True)
class Candidate:
    position: Position
    solutions: list[Solution]  # for the whole data, and then for any folds
    score: float  # NaN if a solve failed, infinite if this and all denser graphs are ruled out


class Search:
    """Solves every problem at each point that it visits, and keeps the lowest score."""

    def __init__(
        self,
        problems: list[Problem],
        grid: Grid,
        score: Callable[[list[Solution]], float],
        settings: FitSettings,
    ) -> None:
        self._problems, self.grid, self._score, self._settings = problems, grid, score, settings
        self._records: dict[Position, dict[str, Any]] = {}
        self._empty = self.best = self._evaluate((0, 0), None)

    @property
    def path(self) -> list[dict[str, Any]]:
        """A record of each point, in the order visited."""
        chosen = self.best.position
        return [record | {"selected": at == chosen} for at, record in self._records.items()]

    def descend(self, steps: int = 0, across: int = 0) -> None:
        """Go down `steps` from the empty graph whatever the score, and then while it falls."""
        if (0, across) not in self.grid:
            return
        reached = replace(self._empty, position=(0, across))
        for down in range(1, steps + 1):
            candidate = self._visit((down, across), reached)
            reached = candidate if math.isfinite(candidate.score) else reached
        self._walk(reached, DOWN)

    def explore(self) -> None:
        """Walk each way from the best point, until no way finds a better one."""
        origin = None
        while origin is not self.best:
            origin = self.best
            for direction in (RIGHT, LEFT, DOWN, UP):
                self._walk(self.best, direction)

    def _walk(self, start: Candidate, direction: Position) -> None:
        position, lowest, misses, failures = start.position, start.score, 0, 0
        while max(misses, failures) < _PATIENCE:
            position = (position[0] + direction[0], position[1] + direction[1])
            if position not in self.grid:
                return
            if position in self._records:
                misses += 1
                continue
            candidate = self._visit(position, start)
            if math.isinf(candidate.score):
                return
            if math.isnan(candidate.score):
                failures += 1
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
        penalty = penalty_of(self._settings, lam, mu)
        solutions = [
            problem.solve(
                penalty,
                start=start.solutions[k] if start else None,
                tol=max(self._settings.tol, SEARCH_TOL),
                max_iter=self._settings.max_iter,
            )
            for k, problem in enumerate(self._problems)
        ]
        converged = all(solution.converged for solution in solutions)
        score = self._score(solutions) if converged else math.nan
        self._records[position] = {
            "lam": lam,
            "mu": mu,
            "edges": count_edges(support_of(solutions[0])),
            "score": score if math.isfinite(score) else None,
            "converged": converged,
        }
        return Candidate(position, solutions, score)
