"""Block coordinate descent: regressing each variable on the others in turn.

This is the graphical lasso's own iteration, carried over to several groups and any penalty. A
sweep costs about as much as one product with Newton's Hessian and needs no factorisation. It
promises neither descent nor definiteness, so its result is only a proposal.
"""

from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial

import numpy as np
from threadpoolctl import ThreadpoolController

from mglasso.solver.anderson import Anderson
from mglasso.solver.column_update import (
    Columns,
    Workspace,
    refit_columns,
    store_rows,
    update_columns,
)
from mglasso.solver.compilation import kernel
from mglasso.solver.objective import (
    Entries,
    Objective,
    Point,
    empty_graph,
    scan_zeros,
    widen,
)

_PATIENCE = 30  # sweeps in which the largest move must halve
_DIVERGED = 100  # a move in a standardised coefficient
_SLOW = 0.25  # one sweep's largest move over the last one's
_RELAXATION = 0.25  # the share of its change by which a row of W overshoots, once sweeps are slow
_INEXACTNESS = 0.05  # of a regression, relative to the smallest move of a sweep so far
_BATCH = 32  # variables that are regressed side by side, in a problem that is worth threads
_WORTH_THREADS = 40  # neighbours on average. With fewer, handing over costs what it gains


class CoordinateDescent:
    """Each variable's column of Ω, and the working covariance W that the columns imply."""

    def __init__(self, objective: Objective, start: Point | None) -> None:
        self._objective, self._moves, self._relaxation = objective, [0.3], 0.0
        pairs, values = (start.pairs, start.values) if start else empty_graph(objective)
        self._kernel = update_columns
        if not any(objective.penalty):
            self._kernel, (pairs, values) = refit_columns, _fill_support(objective, pairs, values)
        self._columns = _to_columns(pairs, values, len(objective.scale))
        self._spaces = [Workspace.of(self._columns)]
        self._w = _feasible_covariance(objective, start)
        self._everyone = np.arange(len(objective.scale), dtype=np.uint32)
        self._anderson: Anderson | None = None

    @property
    def sweeps(self) -> int:
        return len(self._moves) - 1

    @property
    def last_move(self) -> float:
        return self._moves[-1]

    def run(self, tol: float, max_sweeps: int) -> bool:
        """Sweep until no coefficient moves by more than `tol`. Return False on giving up."""
        moves = self._moves
        while self.sweeps < max_sweeps:
            if self.sweeps > 1 and (self._anderson or moves[-1] > _SLOW * moves[-2]):
                self._accelerate()
            moves.append(self._sweep(self._everyone))
            if moves[-1] <= tol:
                return True
            earlier = min(moves[1:-_PATIENCE], default=np.inf)
            if not (moves[-1] < _DIVERGED and min(moves[-_PATIENCE:]) < earlier / 2):
                break
        return False

    def entries(self) -> Entries:
        size = len(self._everyone) + self._columns.degree.sum()
        pairs, values = np.empty((size, 2), np.uint32), np.empty((size, len(self._w)))
        size = _list_entries(self._columns, pairs, values)
        return pairs[:size], values[:size]

    def _accelerate(self) -> None:
        self._anderson = self._anderson or Anderson(self._objective.scale, len(self._w))
        self._anderson.extrapolate(self._columns, self._w)
        self._relaxation = _RELAXATION

    def _sweep(self, variables: np.ndarray) -> float:
        groups, p, _ = self._w.shape
        tol = _INEXACTNESS * min(self._moves)
        if len(variables) >= 16 * _BATCH and self._columns.degree.mean() >= _WORTH_THREADS:
            crowded = self._sweep_in_batches(variables, tol)
        else:
            state = self._objective, self._w, self._columns, self._spaces[0]
            rows, tile = np.empty((1, groups, p)), 16 if p > 400 else 1
            crowded = self._kernel(*state, variables, rows, tile, self._relaxation, tol)
        if crowded:
            self._make_room()
        return self._columns.moves[variables].max()

    def _sweep_in_batches(self, variables: np.ndarray, tol: float) -> bool:
        """The variables of a batch do not see each other's news, so they are drawn at random.

        The batches are the same for any number of threads, and so is the result.
        """
        groups, p, _ = self._w.shape
        threads = min(_thread_count(), _BATCH)
        self._spaces += [Workspace.of(self._columns) for _ in range(len(self._spaces), threads)]
        rows, share, crowded = np.empty((_BATCH, groups, p)), -(-_BATCH // threads), []

        def update_share(batch: np.ndarray, thread: int) -> bool:
            state = self._objective, self._w, self._columns, self._spaces[thread]
            part = slice(thread * share, (thread + 1) * share)
            return self._kernel(*state, batch[part], rows[part], 0, 0.0, tol)

        shuffled = np.random.default_rng(0).permutation(variables)
        with ThreadPoolExecutor(threads) as pool:
            spread = pool.map if threads > 1 else map
            for first in range(0, len(variables), _BATCH):
                batch = shuffled[first : first + _BATCH]
                self._columns.busy[batch] = True
                crowded += spread(partial(update_share, batch), range(threads))
                self._columns.busy[batch] = False
                store_rows(self._w, batch, rows, self._relaxation)
        return any(crowded)

    def _make_room(self) -> None:
        _, neighbours, values, *_ = self._columns
        more = len(neighbours) - neighbours.shape[1]
        neighbours, values = (np.concatenate([a, a[..., :more]], -1) for a in (neighbours, values))
        self._columns = self._columns._replace(neighbours=neighbours, values=values)
        self._spaces = [Workspace.of(self._columns)]


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def _thread_count() -> int:
    """As many as the BLAS may use, so that OMP_NUM_THREADS and threadpoolctl govern both."""
    return max((library["num_threads"] for library in _blas().info()), default=1)


def _feasible_covariance(objective: Objective, start: Point | None) -> np.ndarray:
    """Move the start's inverse towards S until the penalty covers the gap between the two."""
    covariances, threshold = objective.covariances, objective.penalty.threshold
    if not threshold:
        return covariances.copy()
    kept = threshold / (threshold + scan_zeros(objective, start.inverse if start else None)[1])
    if start:
        w = start.inverse - covariances
        w *= kept
        w += covariances
        return w
    w = covariances * (1 - kept)
    w.reshape(len(w), -1)[:, :: w.shape[1] + 1] = covariances.diagonal(0, 1, 2)
    return w


def _fill_support(objective: Objective, pairs: np.ndarray, values: np.ndarray) -> Entries:
    p = len(objective.scale)
    return widen(pairs, values, np.broadcast_to(objective.allowed, (p, p)).copy())


def _to_columns(pairs: np.ndarray, values: np.ndarray, p: int) -> Columns:
    groups, room = values.shape[1], min(p, np.bincount(pairs.ravel()).max() + 70)
    columns = Columns(
        np.zeros(p, np.int64),
        np.empty((p, room), np.uint32),
        np.empty((p, groups, room)),
        np.empty((p, groups)),
        np.empty(p),
        np.zeros(p, bool),
    )
    _fill_columns(pairs, values, columns)
    return columns


@kernel
def _fill_columns(pairs: np.ndarray, values: np.ndarray, columns: Columns) -> None:
    for e in range(len(pairs)):
        for side in range(2):
            i, j = pairs[e, side], pairs[e, 1 - side]
            k = columns.degree[i]
            for l in range(values.shape[1]):
                if i == j:
                    columns.diagonal[i, l] = values[e, l]
                else:
                    columns.neighbours[i, k], columns.values[i, l, k] = j, values[e, l]
            columns.degree[i] += i != j


@kernel
def _list_entries(columns: Columns, pairs: np.ndarray, values: np.ndarray) -> int:
    """Each edge is taken from its later end, which as a rule is the fresher one."""
    e = 0
    for i in range(len(columns.degree)):
        for k in range(-1, columns.degree[i]):
            j = i if k < 0 else np.int64(columns.neighbours[i, k])
            if j <= i:
                pairs[e, 0], pairs[e, 1] = i, j
                for l in range(values.shape[1]):
                    values[e, l] = columns.diagonal[i, l] if k < 0 else columns.values[i, l, k]
                e += 1
    return e
