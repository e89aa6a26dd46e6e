"""Anderson acceleration of the sweeps.

A sweep maps the columns of Ω and the working covariance W to new ones. The next sweep starts from
the combination of the last few results whose changes cancel best. That removes the slow modes which
common factors in the data leave.
"""

import numpy as np
from scipy.linalg import lapack

from mglasso.solver.column_update import Columns
from mglasso.solver.compilation import kernel

_DEPTH = 4  # earlier sweeps that are combined with the last
_ROWS = 16  # of W, which stand for it in the least squares


class Anderson:
    """Call `extrapolate` between sweeps. It changes the columns and W in place."""

    def __init__(self, scale: np.ndarray, groups: int) -> None:
        p = len(scale)
        self._scale, self._count, self._stride = scale, -1, -(-p // _ROWS)
        self._scales, self._squares = np.array([scale, 1 / scale]), scale**2
        self._row_units = self._stride**0.5 / np.outer(scale[:: self._stride], scale)
        # Memory is short in large fits, so W's history is the steps of one triangle, in float32.
        self._last_w = np.zeros((groups, p * (p + 1) // 2))
        self._w_steps = np.zeros((_DEPTH, *self._last_w.shape), np.float32)
        # The same for the diagonal, the sampled rows and each edge that has appeared: the last
        # start, result and change, then the steps of the results and of the changes.
        self._size = p + self._row_units.size
        self._history = np.zeros((3 + 2 * _DEPTH, groups, 0))
        self._gram = 1e-300 * np.eye(_DEPTH)  # of the changes' steps
        self._places = np.zeros(p * p, np.uint32)  # of the edges in the history

    def extrapolate(self, columns: Columns, w: np.ndarray) -> None:
        p, groups, room = columns.values.shape
        i = np.arange(p).repeat(columns.degree)
        held = np.flatnonzero(np.arange(room) < columns.degree[:, None])
        j = columns.neighbours.take(held)
        places, units = self._places_of(i * p + j), self._scale.take(i) * self._scale.take(j)
        held = held + (i * (groups - 1) + np.arange(groups)[:, None]) * room
        values, result = columns.values.take(held), np.zeros(self._history.shape[1:])
        result[:, :p] = columns.diagonal.T * self._squares
        rows = (w[:, :: self._stride] * self._row_units).reshape(groups, -1)
        result[:, p : p + rows.shape[1]] = rows
        for l in range(groups):
            result[l, places] = values[l] * units
        shares, slot = self._combine(result.ravel()), self._count % _DEPTH
        combine_covariances(w, self._scales, self._last_w, self._w_steps, slot, shares)
        start = self._history[0]
        new = start.take(places, axis=1) / units
        # No entry is carried across a kink at zero, nor a diagonal out of its domain.
        kept = (values != 0) & (new.sum(axis=0) * values.sum(axis=0) > 0)
        columns.values.reshape(-1)[held] = np.where(kept, new, values)
        np.maximum((start[:, :p] / self._squares).T, columns.diagonal / 2, out=columns.diagonal)

    def _places_of(self, edges: np.ndarray) -> np.ndarray:
        """Each edge keeps the place that it gets on first appearing, and was zero until then."""
        places = self._places.take(edges).astype(np.intp)
        new = np.flatnonzero(places == 0)
        places[new] = self._places[edges[new]] = self._size + np.arange(len(new))
        self._size += len(new)
        old = self._history
        if self._size > old.shape[2]:
            self._history = np.zeros((*old.shape[:2], self._size + len(edges) // 8))
            self._history[..., : old.shape[2]] = old
        return places

    def _combine(self, result: np.ndarray) -> np.ndarray:
        """Record a result, set the next start, and return the share of each step taken back."""
        history = self._history.reshape(len(self._history), -1)
        self._count += 1
        change, slot = result - history[0], self._count % _DEPTH
        steps, change_steps = history[3 : 3 + _DEPTH], history[3 + _DEPTH :]
        if self._count > 1:  # the first result has no known start
            steps[slot], change_steps[slot] = result - history[1], change - history[2]
        self._gram[slot] = self._gram[:, slot] = change_steps @ change_steps[slot]
        self._gram[slot, slot] = self._gram[slot, slot] * (1 + 1e-8) + 1e-300
        _, shares, failed = lapack.dposv(self._gram, change_steps @ change)
        shares = np.zeros(_DEPTH) if failed else shares
        back = shares @ steps
        # To go back past the last start is to seek a saddle that the sweeps are leaving: go on.
        if back @ change > change @ change:
            shares, back = -shares, -back
        history[0], history[1], history[2] = result - back, result, change
        return shares


@kernel
def combine_covariances(
    w: np.ndarray,
    scales: np.ndarray,
    last: np.ndarray,
    steps: np.ndarray,
    slot: int,
    shares: np.ndarray,
) -> None:
    """Record W's last step, as correlations, and take back a share of each step."""
    p, scale, shrink = w.shape[1], scales[0], scales[1]
    for l in range(len(w)):
        matrix = w[l]
        for i in range(p):
            begin = i * (i + 1) // 2
            row, before, step = matrix[i], last[l, begin:], steps[slot, l, begin:]
            unit = shrink[i]
            for j in range(i + 1):
                step[j] = (row[j] - before[j]) * shrink[j] * unit
                before[j] = row[j]
            for back in range(len(shares)):
                share, step = shares[back] * scale[i], steps[back, l, begin:]
                for j in range(i + 1 if share else 0):
                    row[j] -= share * step[j] * scale[j]
        for tile in range(0, p, 32):
            end = min(tile + 32, p)
            for j in range(end):
                first = max(tile, j + 1)
                above, below = matrix[j, first:end], matrix[first:end]
                for i in range(len(above)):
                    above[i] = below[i, j]
