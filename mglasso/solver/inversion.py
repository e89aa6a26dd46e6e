"""The inverse and log determinant of a sparse symmetric matrix, and the test that it is definite.

Variables with few neighbours are eliminated one at a time, fewest first, which keeps the factor
sparse. LAPACK takes the dense core that is left.
"""

import numpy as np
from scipy.linalg import lapack

from mglasso.solver.compilation import inner, kernel


def invert(pairs: np.ndarray, values: np.ndarray, out: np.ndarray) -> float:
    """Write the inverse to `out` and return the log determinant, or −∞ if it is not definite."""
    p = len(out)
    neighbours = np.empty((p, p), np.uint32)
    log_det, order, degree, core = _eliminate(pairs, values, out, neighbours)
    if len(core) and log_det > -np.inf:
        core, failed = lapack.dpotrf(core.T, lower=True, overwrite_a=True, clean=False)
        if failed:
            return -np.inf
        log_det += 2 * np.log(core.diagonal()).sum()
        core = lapack.dpotri(core, lower=True, overwrite_c=True)[0].T
    if not np.isfinite(log_det):
        return -np.inf
    _substitute(order, degree, neighbours, core, out)
    return log_det


@inner
def combine_rows(w: np.ndarray, rows: np.ndarray, by: np.ndarray, out: np.ndarray) -> None:
    """Set out = Σ_k by[k] · w[rows[k]], four rows a pass, since memory traffic sets the pace."""
    for i in range(len(out)):
        out[i] = 0.0
    for k in range(0, len(rows) - 3, 4):
        w0, w1, w2, w3 = w[rows[k]], w[rows[k + 1]], w[rows[k + 2]], w[rows[k + 3]]
        b0, b1, b2, b3 = by[k], by[k + 1], by[k + 2], by[k + 3]
        for i in range(len(out)):
            out[i] += b0 * w0[i] + b1 * w1[i] + b2 * w2[i] + b3 * w3[i]
    for k in range(len(rows) // 4 * 4, len(rows)):
        w0, b0 = w[rows[k]], by[k]
        for i in range(len(out)):
            out[i] += b0 * w0[i]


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
    pairs: np.ndarray, values: np.ndarray, a: np.ndarray, neighbours: np.ndarray
) -> tuple[float, np.ndarray, np.ndarray, np.ndarray]:
    """Return the log determinant so far, the order, the degrees and the core (last in the order).

    Column v of `neighbours` and `factor` regresses v on those that outlast it, and a[v, v] keeps
    its pivot. Lists run down the columns so that only the top of each array is ever touched.
    """
    p = len(a)
    a.fill(0.0)
    degree, order, gone = np.zeros(p, np.int64), np.empty(p, np.int64), np.zeros(p, np.bool_)
    for e in range(len(values)):
        i, j = pairs[e, 0], pairs[e, 1]
        if values[e] != 0:
            _add(a, neighbours, degree, i, j, values[e])
            if i != j:
                _add(a, neighbours, degree, j, i, values[e])
    log_det, done, limit = 0.0, 0, 0
    while done < p and limit <= 8 + 0.1 * (p - done) ** 2 / p:
        before = done
        for v in range(p):
            if gone[v] or degree[v] > limit:
                continue
            log_det += np.log(a[v, v])
            gone[v], order[done] = True, v
            done += 1
            for k in range(degree[v]):
                i = neighbours[k, v]
                coefficient = -a[v, i] / a[v, v]
                slot = 0
                while neighbours[slot, i] != v:
                    slot += 1
                degree[i] -= 1
                neighbours[slot, i] = neighbours[degree[i], i]
                for m in range(degree[v]):
                    j = neighbours[m, v]
                    _add(a, neighbours, degree, i, j, coefficient * a[v, j])
        if done - before < 0.1 * (p - done) or done == before:
            limit += 1 + limit // 4
    size = 0
    for v in range(p):
        if not gone[v]:
            order[done + size] = v
            size += 1
    core = np.empty((size, size))
    for k in range(size):
        for m in range(k, size):
            core[k, m] = a[order[done + k], order[done + m]]
    return log_det, order, degree, core


@kernel
def _substitute(
    order: np.ndarray,
    degree: np.ndarray,
    neighbours: np.ndarray,
    core: np.ndarray,
    w: np.ndarray,
) -> None:
    """Grow the core's inverse by one eliminated variable at a time, last first."""
    p = len(w)
    done = p - len(core)
    for k in range(len(core)):
        for m in range(len(core)):
            w[order[done + k], order[done + m]] = core[min(k, m), max(k, m)]
    row, factor = np.empty(p), np.empty(p)
    for position in range(done - 1, -1, -1):
        v = order[position]
        for k in range(degree[v]):
            factor[k] = -w[v, neighbours[k, v]] / w[v, v]
        combine_rows(w, neighbours[: degree[v], v], factor, row)
        variance = 1 / w[v, v]
        for k in range(degree[v]):
            variance += factor[k] * row[neighbours[k, v]]
        for i in range(p):
            w[v, i] = without_underflow(row[i])
        w[v, v] = variance
        if degree[v]:
            for later in range(position + 1, p):
                w[order[later], v] = w[v, order[later]]
        else:
            for later in range(position + 1, p):
                w[order[later], v] = 0.0
