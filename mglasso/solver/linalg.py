"""Linear algebra that LAPACK lacks: the inverse of a sparse matrix, and very small solves."""

import numpy as np
from scipy.linalg import lapack

from mglasso.solver.compilation import inner, kernel, signed


def invert(pairs: np.ndarray, values: np.ndarray, out: np.ndarray) -> float:
    """Write the inverse to `out` and return the log determinant, or −∞ if it is not definite.

    Variables with few neighbours are eliminated one at a time, fewest first, which keeps the factor
    sparse. LAPACK takes the dense core that is left.
    """
    p = len(out)
    neighbours, lists = np.empty((p, p), np.uint32), np.zeros((3, p), np.uint32)
    room = np.empty(p * p)  # memory that is never written costs nothing
    log_det, size = _eliminate(pairs, values, out, neighbours, lists, room)
    core = room[: size * size].reshape(size, size)
    if size and log_det > -np.inf:
        core, failed = lapack.dpotrf(core.T, lower=True, overwrite_a=True, clean=False)
        if failed:
            return -np.inf
        log_det += 2 * np.log(core.diagonal()).sum()
        core = lapack.dpotri(core, lower=True, overwrite_c=True)[0].T
    if not -np.inf < log_det < np.inf:
        return -np.inf
    _substitute(lists, neighbours, core, out, np.empty((2, p)))
    return log_det


@inner
def solve_semidefinite(a: np.ndarray, b: np.ndarray, size: int) -> None:
    """Cholesky's method in place, on a lower triangle. An unknown with no pivot is set to zero."""
    for k in range(size):
        for m in range(k + 1):
            left = a[k, m]
            for n in range(m):
                left -= a[k, n] * a[m, n]
            if m < k:
                a[k, m] = left * a[m, m]
                b[k] -= a[k, m] * b[m]
            else:
                a[k, k] = 1 / np.sqrt(left) if left > 1e-12 * a[k, k] else 0.0
                b[k] *= a[k, k]
    for k in range(size - 1, -1, -1):
        b[k] *= a[k, k]
        for m in range(k):
            b[m] -= a[k, m] * b[k]


@inner
def combine_rows(w: np.ndarray, rows: np.ndarray, by: np.ndarray, n: int, out: np.ndarray) -> None:
    """Set out = Σ_{k<n} by[k] · w[rows[k]], four rows a pass, as memory traffic sets the pace."""
    for i in range(len(out)):
        out[i] = 0.0
    for k in range(0, n - 3, 4):
        r0, r1, r2, r3 = rows[k], rows[k + 1], rows[k + 2], rows[k + 3]
        b0, b1, b2, b3 = by[k], by[k + 1], by[k + 2], by[k + 3]
        for i in range(len(out)):
            out[i] += b0 * w[r0, i] + b1 * w[r1, i] + b2 * w[r2, i] + b3 * w[r3, i]
    for k in range(n & -4, n):
        r0, b0 = rows[k], by[k]
        for i in range(len(out)):
            out[i] += b0 * w[r0, i]


@inner
def without_underflow(value: float) -> float:
    """Covariances decay along a long path, and subnormal numbers are slow on many processors."""
    return value if abs(value) > 1e-200 else 0.0


@inner
def _add(
    a: np.ndarray, neighbours: np.ndarray, degree: np.ndarray, i: int, j: int, x: float
) -> None:
    """Add x to a[i, j]. Off the diagonal, a zero marks a pair that is not yet linked."""
    if i != j and a[i, j] == 0:
        neighbours[degree[i], i] = j
        degree[i] += 1
    total = a[i, j] + x
    a[i, j] = total if total != 0 else 1e-300


@kernel
def _eliminate(
    pairs: np.ndarray,
    values: np.ndarray,
    a: np.ndarray,
    neighbours: np.ndarray,
    lists: np.ndarray,
    core: np.ndarray,
) -> tuple[float, int]:
    """Return the log determinant so far and the size of the core, which is last in the order.

    Row v of `a` keeps v's pivot and its entries with the `neighbours` that outlast it. Those lists
    run down the columns, so that only the top of their array is ever touched.
    """
    p = len(a)
    degree, order, gone = lists[0], lists[1], lists[2]
    for row in range(p):
        for column in range(p):
            a[row, column] = 0.0
    for e in range(len(values)):
        i, j = pairs[e, 0], pairs[e, 1]
        if values[e] != 0:
            _add(a, neighbours, degree, i, j, values[e])
            if i != j:
                _add(a, neighbours, degree, j, i, values[e])
    log_det, done, limit = 0.0, 0, 0
    while done < p and limit <= 8 + 0.1 * (p - done) * (p - done) / p:
        before = done
        for v in range(p):
            if gone[v] or degree[v] > limit:
                continue
            log_det += np.log(a[v, v])
            gone[v], order[done] = 1, v
            done += 1
            for k in range(signed(degree[v])):
                i = neighbours[k, v]
                coefficient = -a[v, i] / a[v, v]
                slot = 0
                while neighbours[slot, i] != v:
                    slot += 1
                degree[i] -= 1
                neighbours[slot, i] = neighbours[degree[i], i]
                for m in range(signed(degree[v])):
                    j = neighbours[m, v]
                    _add(a, neighbours, degree, i, j, coefficient * a[v, j])
        if done - before < 0.1 * (p - done) or done == before:
            limit += 1 + limit // 4
    size = 0
    for v in range(p):
        if not gone[v]:
            order[done + size] = v
            size += 1
    for k in range(size):
        for m in range(k, size):
            core[k * size + m] = a[order[done + k], order[done + m]]
    return log_det, size


@kernel
def _substitute(
    lists: np.ndarray, neighbours: np.ndarray, core: np.ndarray, w: np.ndarray, scratch: np.ndarray
) -> None:
    """Grow the core's inverse by one eliminated variable at a time, last first."""
    p = len(w)
    degree, order, near = lists[0], lists[1], lists[2]
    row, factor, done = scratch[0], scratch[1], p - len(core)
    for k in range(len(core)):
        for m in range(len(core)):
            w[order[done + k], order[done + m]] = core[min(k, m), max(k, m)]
    for position in range(done - 1, -1, -1):
        v = order[position]
        d = signed(degree[v])
        for k in range(d):
            near[k] = neighbours[k, v]
            factor[k] = -w[v, near[k]] / w[v, v]
        combine_rows(w, near, factor, d, row)
        variance = 1 / w[v, v]
        for k in range(d):
            variance += factor[k] * row[near[k]]
        for i in range(p):
            w[v, i] = without_underflow(row[i])
        w[v, v] = variance
        for later in range(position + 1, p):
            w[order[later], v] = w[v, order[later]]
