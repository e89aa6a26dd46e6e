"""A head start for Newton's method, by regressing each variable on the others in turn.

This is the graphical lasso's own iteration, carried over to several groups and any penalty. A
sweep costs about as much as one product with Newton's Hessian and needs no factorisation. It
promises neither descent nor definiteness, so its result is only a proposal.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from mglasso.solver import penalties
from mglasso.solver.compilation import kernel
from mglasso.solver.penalties import Terms
from mglasso.solver.point import (
    Entries,
    Objective,
    Point,
    copy,
    empty_graph,
    is_nonzero,
    row_excess,
)
from mglasso.solver.threads import parallel_map, thread_count
from mglasso.solver.visits import enter_rows, visit
from mglasso.solver.workspace import Lists

_PATIENCE = 30  # sweeps in which the largest move must halve
_SLOW = 0.5  # one sweep's largest move over the last one's
_RESTLESS = 0.1  # of the largest move
_LEAST_OVERSHOOT, _OVERSHOOT_STEP = 0.1, 0.15
_MOST_OVERSHOOT, _CAUTIOUS_OVERSHOOT = 0.9, 0.3
_DIVERGED = 100  # a move in a standardised coefficient
_INEXACTNESS = 0.05  # of a regression, relative to the smallest move of a sweep so far
_BATCH = 32  # variables that are regressed side by side, in a problem that is worth threads
_WORTH_THREADS = 40  # neighbours on average. With fewer, handing over costs what it gains


class Regressions:
    """Each variable's neighbours and coefficients, and the working covariance that they imply."""

    def __init__(self, objective: Objective, start: Point | None) -> None:
        self._objective, self._moves, self._overshoot = objective, [0.3], 0.0
        self._w = start.inverse.copy() if start else np.zeros(objective.covariances.shape)
        entries = (start.pairs, start.values) if start else empty_graph(objective)
        self._lists = Lists(*_begin(*objective, *entries, self._w))
        p = len(objective.scale)
        self._everyone = np.arange(p, dtype=np.uint32)
        self._own_moves, self._busy = np.empty(p), np.zeros(p, bool)

    @property
    def sweeps(self) -> int:
        return len(self._moves) - 1

    @property
    def last_move(self) -> float:
        return self._moves[-1]

    def run(self, tol: float, max_sweeps: int) -> bool:
        """Sweep until no coefficient moves by more than `tol`. Return False on giving up."""
        moves = self._moves
        while len(moves) <= max_sweeps:
            if len(moves) > 2 and moves[-2]:
                rate = moves[-1] / moves[-2]
                self._overshoot = self._next_overshoot(rate)
                if rate > _SLOW:
                    self._revisit(tol)
            moved = self._sweep(self._everyone)
            moves.append(moved)
            if moved <= tol:
                return True
            earlier = min(moves[1:-_PATIENCE], default=np.inf)
            if not (moved < _DIVERGED and min(moves[-_PATIENCE:]) < earlier / 2):
                break
        return False

    def entries(self) -> Entries:
        return _entries(*self._lists)

    def _next_overshoot(self, rate: float) -> float:
        """Over-relax the more, the slower the sweeps. At its best, the rate is the overshoot."""
        overshoot = max(self._overshoot, _LEAST_OVERSHOOT)
        if self.sweeps > 2 and rate > overshoot**0.7:
            overshoot += _OVERSHOOT_STEP * (1 - overshoot)
        is_multiplicative, _, _ = self._objective.terms
        if is_multiplicative or self._is_worth_threads(self._everyone):
            # Regressions that are tethered or side by side are easily set swinging.
            return min(overshoot, _CAUTIOUS_OVERSHOOT) if rate <= 1 else 0.0
        return min(overshoot, _MOST_OVERSHOOT)

    def _revisit(self, tol: float) -> None:
        """Slow progress is mostly down to a few variables, which can go on without the rest."""
        bar = _RESTLESS * self.last_move
        restless = self._everyone[self._own_moves > bar]
        cost = self._lists.degree + 8
        share = cost[restless].sum() / cost.sum()
        for _ in range(int(2 / share) if share < 0.5 else 0):  # at most the cost of two sweeps
            if self._sweep(restless) <= max(bar, tol):
                break

    def _sweep(self, variables: np.ndarray) -> float:
        groups, p, _ = self._w.shape
        state = self._w, *self._lists, self._own_moves, self._busy
        tol = _INEXACTNESS * min(self._moves)
        regress: Callable = partial(visit, *self._objective, *state, tol, self._overshoot)
        if self._is_worth_threads(variables):
            crowded = self._sweep_in_batches(regress, variables)
        else:
            crowded = regress(variables, np.empty((1, groups, p)))
        if crowded:
            self._make_room()
        return self._own_moves[variables].max()

    def _is_worth_threads(self, variables: np.ndarray) -> bool:
        return len(variables) >= 16 * _BATCH and self._lists.degree.mean() >= _WORTH_THREADS

    def _sweep_in_batches(self, regress: Callable, variables: np.ndarray) -> bool:
        """The variables of a batch do not see each other's news, so they are taken far apart.

        The stride changes from sweep to sweep, so that no two close partners always share a batch.
        """
        groups, p, _ = self._w.shape
        stride, threads = -(-len(variables) // _BATCH) + self.sweeps % 3, thread_count()
        rows, crowded = np.empty((_BATCH, groups, p)), []
        share = -(-_BATCH // threads)

        def regress_share(batch: np.ndarray, at: int) -> bool:
            return regress(batch[at : at + share], rows[at : at + share])

        with parallel_map(threads) as spread:
            for first in range(stride):
                batch = variables[first::stride].copy()
                self._busy[batch] = True
                crowded += spread(partial(regress_share, batch), range(0, len(batch), share))
                self._busy[batch] = False
                enter_rows(self._w, batch, rows)
        return any(crowded)

    def _make_room(self) -> None:
        degree, neighbours, beta, own = self._lists
        more = min(neighbours.shape[1], len(degree) - neighbours.shape[1])
        neighbours, beta = (np.concatenate([a, a[..., :more]], -1) for a in (neighbours, beta))
        self._lists = Lists(degree, neighbours, beta, own)


@kernel
def _begin(
    covariances: np.ndarray,
    weights: np.ndarray,
    scale: np.ndarray,
    allowed: np.ndarray,
    terms: Terms,
    pairs: np.ndarray,
    values: np.ndarray,
    w: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Turn entries into regressions, and move w towards S until the penalty covers the gap."""
    groups, p, _ = w.shape
    degree, own = np.zeros(p, np.int64), np.empty((p, groups))
    room = 0
    for e in range(len(pairs)):
        i, j = pairs[e, 0], pairs[e, 1]
        if i == j:
            copy(values[e], own[i])
        elif is_nonzero(values[e]):
            degree[i] += 1
            degree[j] += 1
            room = max(room, degree[i], degree[j])
    room = min(p, room + 72)
    neighbours, beta = np.empty((p, room), np.uint32), np.empty((p, groups, room))
    degree.fill(0)
    for e in range(len(pairs)):
        for side in range(2):
            i, j = pairs[e, side], pairs[e, 1 - side]
            if i != j and is_nonzero(values[e]):
                neighbours[i, degree[i]] = j
                for l in range(groups):
                    beta[i, l, degree[i]] = -values[e, l] / own[i, l]
                degree[i] += 1
    g, pull, worst = np.empty((groups, p)), np.empty(p), np.zeros(p)
    for i in range(p):
        for l in range(groups):
            w[l, i, i] = w[l, i, i] or covariances[l, i, i]
        row_excess(covariances, weights, terms, i, w[:, i], g, pull[:i])
        for j in range(i):
            worst[j] = max(worst[j], pull[j] * allowed[i, j])
    for j in range(p):
        worst[0] = max(worst[0], worst[j])
    reach = penalties.reach(terms)
    kept = reach / (reach + worst[0]) if worst[0] else 1.0
    for l in range(groups):
        for i in range(p):
            for j in range(p):
                w[l, i, j] = kept * w[l, i, j] + (1 - kept) * covariances[l, i, j]
    return degree, neighbours, beta, own


@kernel
def _entries(
    degree: np.ndarray, neighbours: np.ndarray, beta: np.ndarray, own: np.ndarray
) -> Entries:
    """Each edge is taken from the regression of its later end, which is the fresher one."""
    p, groups = own.shape
    size = p
    for i in range(p):
        for k in range(degree[i]):
            size += neighbours[i, k] < i
    pairs, values = np.empty((size, 2), np.uint32), np.empty((size, groups))
    e = 0
    for i in range(p):
        pairs[e, 0] = pairs[e, 1] = i
        copy(own[i], values[e])
        e += 1
        for k in range(degree[i]):
            if neighbours[i, k] < i:
                pairs[e, 0], pairs[e, 1] = i, neighbours[i, k]
                for l in range(groups):
                    values[e, l] = -beta[i, l, k] * own[i, l]
                e += 1
    return pairs, values
