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
    """Call `extrapolate` after each sweep. It changes the columns and W in place."""

    def __init__(self, scale: np.ndarray, groups: int) -> None:
        p = len(scale)
        self._scale, self._count, self._stride = scale, -1, -(-p // _ROWS)
        self._row_units = self._stride**0.5 / np.outer(scale[:: self._stride], scale)
        # Memory is short in large fits, so W's history is the steps of one triangle, in float32.
        self._last_w = np.zeros((groups, p * (p + 1) // 2))
        self._w_steps = np.zeros((_DEPTH, *self._last_w.shape), np.float32)
        # The same for the columns and the sampled rows: the last start, result and change, then
        # the steps of the results and of the changes.
        self._history = np.zeros((3 + 2 * _DEPTH, groups, 0))
        self._keys = np.zeros(0, np.int64)

    def extrapolate(self, columns: Columns, w: np.ndarray) -> None:
        groups, p, _ = w.shape
        i, k = np.nonzero(np.arange(columns.neighbours.shape[1]) < columns.degree[:, None])
        j = columns.neighbours[i, k]
        units, squares = self._scale[i] * self._scale[j], self._scale**2
        values = columns.values[i, :, k].T
        rows = (w[:, :: self._stride] * self._row_units).reshape(groups, -1)
        result = np.concatenate([values * units, columns.diagonal.T * squares, rows], axis=1)
        self._align(i * p + j, result.shape[1])
        shares = self._combine(result.ravel())
        slot = self._count % _DEPTH
        scales = np.array([self._scale, 1 / self._scale])
        combine_covariances(w, scales, self._last_w, self._w_steps, slot, shares)
        start = self._history[0]
        new, diagonal = start[:, : len(i)] / units, start[:, len(i) : len(i) + p] / squares
        # No entry is carried across a kink at zero, nor a diagonal out of its domain.
        kept = (values != 0) & (new.sum(axis=0) * values.sum(axis=0) > 0)
        columns.values[i, :, k] = np.where(kept, new, values).T
        np.maximum(diagonal.T, columns.diagonal / 2, out=columns.diagonal)

    def _align(self, keys: np.ndarray, size: int) -> None:
        """Follow the edges as they come and go. A new one was zero before."""
        old, self._keys = self._keys, keys
        if size != self._history.shape[2] or not np.array_equal(old, keys):
            history = np.zeros((*self._history.shape[:2], size))
            if self._count >= 0:
                _, now, before = np.intersect1d(keys, old, True, return_indices=True)
                history[..., now] = self._history[..., before]
                history[..., len(keys) :] = self._history[..., len(old) :]
            self._history = history

    def _combine(self, result: np.ndarray) -> np.ndarray:
        """Record a result, set the next start, and return the share of each step taken back."""
        history = self._history.reshape(len(self._history), -1)
        self._count += 1
        change, slot = result - history[0], self._count % _DEPTH
        steps, change_steps = history[3 : 3 + _DEPTH], history[3 + _DEPTH :]
        if self._count > 1:  # the first result has no known start
            steps[slot], change_steps[slot] = result - history[1], change - history[2]
        gram = change_steps @ change_steps.T
        gram.flat[:: _DEPTH + 1] = gram.diagonal() * (1 + 1e-8) + 1e-300
        _, shares, failed = lapack.dposv(gram, change_steps @ change)
        shares = np.zeros(_DEPTH) if failed else shares
        history[0], history[1], history[2] = result - shares @ steps, result, change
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
