"""Block coordinate descent: regressing each variable on the others in turn.

This is the graphical lasso's own iteration, carried over to several groups and any penalty. A
sweep costs about as much as one product with Newton's Hessian and needs no factorisation. It
promises neither descent nor definiteness, so its result is only a proposal.
"""

import numpy as np

from mglasso.progress import progress
from mglasso.solver.anderson import Anderson
from mglasso.solver.column_update import (
    Columns,
    Sweep,
    Workspace,
    fill_columns,
    list_entries,
    refit_columns,
    update_columns,
)
from mglasso.solver.objective import (
    Entries,
    Objective,
    Point,
    empty_graph,
    scan_zeros,
    widen,
)

_PATIENCE = 60  # sweeps in which the largest or the median move must halve
_DIVERGED = 100  # a move in a standardised coefficient
_SLOW = 0.45  # one sweep's move over the last one's
_LOCAL = 60  # the largest move over the median one, when only a few variables lag
_LARGE = 1e8  # bytes of W
_ROUNDS = 4
_MANY = 400  # variables. More leave the cache, and have slower modes, which want more relaxation
_MOST_DAMPING = 8.0
_SPARSE_SUPPORT = 16  # neighbours on average. So few are all regressed on, which spares the search
# Of a regression, relative to the smallest move of a sweep so far. It is less on a fixed graph,
# where the regressions are small.
_INEXACTNESS, _FIXED_INEXACTNESS = 0.05, 0.01


class CoordinateDescent:
    """Each variable's column of Ω, and the working covariance W that the columns imply."""

    def __init__(self, objective: Objective, start: Point | None) -> None:
        self._objective, self.sweeps = objective, 0
        self._moves, self._medians = [0.3], [0.3]  # the largest and median move of each sweep
        pairs, values = (start.pairs, start.values) if start else empty_graph(objective)
        p, allowed, penalised = len(objective.scale), objective.allowed, any(objective.penalty)
        self._kernel = update_columns if penalised else refit_columns
        self._rounds, self._damping = _ROUNDS, 1.0
        if not penalised or (
            len(allowed) == p and np.count_nonzero(allowed) <= _SPARSE_SUPPORT * p
        ):
            self._rounds = 1
            pairs, values = widen(pairs, values, np.broadcast_to(allowed, (p, p)).copy())
        self._columns = _to_columns(pairs, values, p)
        self._space = Workspace.of(self._columns)
        self._w = _feasible_covariance(objective, start)
        self._everyone = np.arange(p, dtype=np.uint32)
        self._anderson: Anderson | None = None

    @property
    def last_move(self) -> float:
        return self._moves[-1]

    def run(self, tol: float, max_sweeps: int, on_average: bool = False) -> bool:
        """Sweep until the largest move, or the mean one, is within `tol`. False if it gives up."""
        moves = self._moves
        for _ in progress(iter(lambda: self.sweeps < max_sweeps, False), "Fitting, sweeps"):
            if self.sweeps > 1:
                self._accelerate(tol)
            self._sweep(self._everyone)
            self.sweeps += 1
            # Variables with no neighbours move least, and are left out of the averages.
            ordered, linked = np.sort(self._columns.moves), np.count_nonzero(self._columns.degree)
            moves.append(ordered.item(-1))
            self._medians.append(ordered.item(-1 - linked // 2))
            if (self._mean_move() if on_average else moves[-1]) <= tol:
                return True
            if not moves[-1] < _DIVERGED or (self.sweeps > _PATIENCE and self._has_stalled()):
                break
        return False

    def entries(self) -> Entries:
        if self._w.nbytes > _LARGE:  # the certificate that follows needs the history's memory
            self._anderson = None
        size = len(self._everyone) + self._columns.degree.sum()
        pairs, values = np.empty((size, 2), np.uint32), np.empty((size, len(self._w)))
        size = list_entries(self._columns, pairs, values)
        return pairs[:size], values[:size]

    def _mean_move(self) -> float:
        """A move counts for more in a variable that its neighbours explain well."""
        inflation = self._columns.diagonal.mean(axis=1) * self._objective.scale**2
        return self._columns.moves @ inflation / max(np.count_nonzero(self._columns.degree), 1)

    def _has_stalled(self) -> bool:
        span = int(_PATIENCE * self._damping)
        return self.sweeps > span and all(
            min(moves[-span:]) >= min(moves[1:-span]) / 2 for moves in (self._moves, self._medians)
        )

    def _accelerate(self, tol: float) -> None:
        """Slow progress is down to a few variables, or else to modes that all of them share."""
        moves, medians = self._moves, self._medians
        if self._rounds == 1:  # a fixed graph's sweeps are cheap and stable, so they go in twos
            if self.sweeps % 2:
                return
        elif moves[-1] > max(_SLOW * moves[-2], _LOCAL * medians[-1]) and self._revisit(tol):
            self._anderson = None
            return
        if self._anderson or (self.sweeps > 3 and medians[-1] > _SLOW * medians[-2]):
            self._anderson = self._anderson or Anderson(self._objective.scale, len(self._w))
            with np.errstate(all="ignore"):  # with no minimum, the values grow until they overflow
                self._anderson.extrapolate(self._columns, self._w)

    def _revisit(self, tol: float) -> bool:
        """Update only the variables that lag, if they are few, for up to two sweeps' cost."""
        bar, cost = self.last_move / 20, self._columns.degree + 8
        lagging = self._everyone[self._columns.moves > bar]
        share = cost[lagging].sum() / cost.sum()
        if share >= 0.5:
            return False
        trail = [self._columns.diagonal[lagging]]
        for _ in range(int(2 / share)):
            self._sweep(lagging)
            if self._columns.moves[lagging].max() <= max(bar, tol):
                self._damping = max(self._damping / 1.2, 1.0)
                return True
            trail.append(self._columns.diagonal[lagging])
        # Where the penalty is concave, variables can circle, which stiffer proximal terms stop.
        # Those that are leaving a saddle are as slow, but get somewhere, and must not be held back.
        if np.abs(trail[-1] - trail[0]).sum() < np.abs(np.diff(trail, axis=0)).sum() / 2:
            self._damping = min(2 * self._damping, _MOST_DAMPING)
        return True

    def _sweep(self, variables: np.ndarray) -> None:
        state = self._objective, self._w, self._columns, self._space
        tile, relaxation = (16, 0.5) if len(self._everyone) > _MANY else (1, 0.25)
        relaxation = relaxation / self._damping if self.sweeps > 1 else 0.0
        tol = min(self._moves) * (_INEXACTNESS if self._rounds > 1 else _FIXED_INEXACTNESS)
        sweep = Sweep(self._rounds, tile, relaxation, self._damping, tol)
        if self._kernel(*state, variables, sweep):
            self._make_room()

    def _make_room(self) -> None:
        _, neighbours, values, *_ = self._columns
        more = len(neighbours) - neighbours.shape[1]
        neighbours, values = (np.concatenate([a, a[..., :more]], -1) for a in (neighbours, values))
        self._columns = self._columns._replace(neighbours=neighbours, values=values)
        self._space = Workspace.of(self._columns)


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


def _to_columns(pairs: np.ndarray, values: np.ndarray, p: int) -> Columns:
    most = np.bincount(pairs.ravel()).max() if len(pairs) > p else 0
    groups, room = values.shape[1], min(p, most + 72)
    columns = Columns(
        np.zeros(p, np.int64),
        np.empty((p, room), np.uint32),
        np.empty((p, groups, room)),
        np.empty((p, groups)),
        np.empty(p),
    )
    fill_columns(pairs, values, columns)
    return columns
