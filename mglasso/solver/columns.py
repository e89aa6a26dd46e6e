"""A head start for Newton's method, by regressing each variable on the others in turn.

This is the graphical lasso's own iteration, carried over to several groups and any penalty. A
sweep costs about as much as one product with Newton's Hessian and needs no factorisation. It
promises neither descent nor definiteness, so its result is only a proposal.
"""

import numpy as np

from mglasso.solver import penalties
from mglasso.solver.compilation import inner, kernel
from mglasso.solver.inversion import combine_rows, without_underflow
from mglasso.solver.penalties import Terms
from mglasso.solver.point import Objective, Point, copy, is_nonzero, row_gradient

COUNT = np.zeros(4)
KNOB = np.array([0.03, 30, 3, 8, 0, 1.0])

def propose(objective: Objective, point: Point, tol: float, max_sweeps: int) -> tuple[np.ndarray, np.ndarray]:
    groups, p, _ = point.inverse.shape
    w = np.empty_like(point.inverse)
    neighbours, beta = np.empty((p, p), np.uint32), np.empty((p, p, groups))
    return _sweeps(*objective, point.pairs, point.values, point.inverse, w, neighbours, beta, tol, max_sweeps, KNOB, COUNT)


@inner
def _regress(terms, weights, scale, j, active, gram, s, variance, beta, own, r, work, tol, passes, KNOB, COUNT):
    """gram (L, d, d), s, beta and r (L, d)"""
    groups, d = len(weights), len(active)
    a, b, x, ratio, explained = work[0], work[1], work[2], work[3], work[4]
    for l in range(groups):
        for k in range(d):
            total = s[l, k]
            for m in range(d):
                total -= gram[l, k, m] * beta[l, m]
            r[l, k] = total
    for _ in range(passes):
        moved = 0.0
        COUNT[1] += d
        for l in range(groups):
            ratio[l] = 1 / own[l]
            explained[l] = 0.0
        for k in range(d):
            for l in range(groups):
                x[l] = beta[l, k] * own[l]
                a[l] = weights[l] * gram[l, k, k] * ratio[l]
                b[l] = weights[l] * (r[l, k] + gram[l, k, k] * beta[l, k])
            penalties.step(terms, a, b, x)
            for l in range(groups):
                change = x[l] * ratio[l] - beta[l, k]
                if change != 0:
                    beta[l, k] = x[l] * ratio[l]
                    for m in range(d):
                        r[l, m] -= change * gram[l, k, m]
                    moved = max(moved, abs(change) * scale[active[k]])
        if moved <= tol * scale[j]:
            break
    for l in range(groups):
        left = variance[l]
        for k in range(d):
            left -= beta[l, k] * (s[l, k] - r[l, k])
        a[l] = weights[l] * max(left, 0.3 * ratio[l]) * ratio[l]
        b[l] = a[l] * own[l] - weights[l] * (left - ratio[l])
        x[l] = own[l]
    penalties.step(penalties.at(terms, j, j), a, b, x)
    for l in range(groups):
        own[l] = max(x[l], 0.01 * own[l])


@kernel
def _sweeps(covariances, weights, scale, allowed, terms, pairs, values, inverse, w, neighbours, stored, tol, max_sweeps, KNOB, COUNT):
    groups, p, _ = covariances.shape
    degree, own = np.zeros(p, np.int64), np.empty((p, groups))
    g, pull, row = np.empty((groups, p)), np.empty(p), np.empty((groups, p))
    worst = 0.0
    for e in range(len(pairs)):
        if pairs[e, 0] == pairs[e, 1]:
            copy(values[e], own[pairs[e, 0]])
    for e in range(len(pairs)):
        i, j = pairs[e, 0], pairs[e, 1]
        if i != j and is_nonzero(values[e]):
            for _ in range(2):
                neighbours[degree[i], i] = j
                for l in range(groups):
                    stored[degree[i], i, l] = -values[e, l] / own[i, l]
                degree[i] += 1
                i, j = j, i
        elif i != j:
            for l in range(groups):
                g[l, 0] = weights[l] * (covariances[l, i, j] - inverse[l, i, j])
            penalties.excess(terms, g, pull[:1])
            worst = max(worst, pull[0])
    level = terms[1] if terms[0] else terms[1] + terms[2]
    keep = level / (level + worst) if worst else 1.0
    for l in range(groups):
        for i in range(p):
            for j in range(p):
                w[l, i, j] = covariances[l, i, j] + keep * (inverse[l, i, j] - covariances[l, i, j])
    active, work = np.empty(p, np.uint32), np.empty((5, groups))
    s, beta, r = np.empty((groups, p)), np.empty((groups, p)), np.empty((groups, p))
    room = np.empty(groups * p * p)
    ranked = np.empty(p, np.int64)
    last = 0.3
    for sweep in range(max_sweeps):
        COUNT[0] += 1
        moved = 0.0
        for j in range(p):
            d = degree[j]
            for k in range(d):
                active[k] = neighbours[k, j]
                copy(stored[k, j], beta[:, k])
            for attempt in range(int(KNOB[2]), -1, -1):
                gram = room[: groups * d * d].reshape((groups, d, d))
                for l in range(groups):
                    for k in range(d):
                        s[l, k] = covariances[l, j, active[k]]
                        for m in range(d):
                            gram[l, k, m] = w[l, active[k], active[m]]
                _regress(terms, weights, scale, j, active[:d], gram, s, covariances[:, j, j], beta, own[j], r, work, KNOB[0] * last, int(KNOB[1]), KNOB, COUNT)
                kept = 0
                for k in range(d):
                    if is_nonzero(beta[:, k]):
                        active[kept] = active[k]
                        copy(beta[:, k], beta[:, kept])
                        kept += 1
                d = kept
                COUNT[2] += d
                for l in range(groups):
                    combine_rows(w[l], active[:d], beta[l], row[l])
                row_gradient(covariances, weights, j, row, g)
                penalties.excess(terms, g, pull)
                pull[j] = 0.0
                for k in range(d):
                    pull[active[k]] = 0.0
                count = 0
                for k in range(p):
                    count += (pull[k] > 0) & allowed[j, k]
                if count == 0:
                    break
                most, count = max(int(KNOB[3]), d), 0
                for k in range(p):
                    if pull[k] > 0 and allowed[j, k]:
                        pull[k] /= scale[k] * scale[j]
                        if count == most and pull[k] <= pull[ranked[count - 1]]:
                            continue
                        count = min(count + 1, most)
                        m = count - 1
                        while m and pull[ranked[m - 1]] < pull[k]:
                            ranked[m] = ranked[m - 1]
                            m -= 1
                        ranked[m] = k
                if attempt == 0:
                    moved = max(moved, pull[ranked[0]])
                    break
                for k in range(count):
                    active[d] = ranked[k]
                    for l in range(groups):
                        beta[l, d] = 0.0
                    d += 1
            degree[j] = d
            for k in range(d):
                neighbours[k, j] = active[k]
                copy(beta[:, k], stored[k, j])
            for l in range(groups):
                variance = 1 / own[j, l]
                for k in range(d):
                    variance += beta[l, k] * row[l, active[k]]
                row[l, j] = variance
                for k in range(p):
                    pull[k] = abs(row[l, k] - w[l, j, k]) / scale[k]
                    w[l, j, k] = without_underflow(row[l, k])
                top = 0.0
                for k in range(p):
                    w[l, k, j] = w[l, j, k]
                    top = max(top, pull[k])
                moved = max(moved, top / scale[j])
        if KNOB[4]:
            print(sweep, moved, degree.sum() // 2)
        if not tol < moved < 1e6:
            break
        last = min(last, moved)
    size = p + degree.sum()
    new_pairs, new_values = np.empty((size, 2), np.uint32), np.empty((size, groups))
    e = 0
    for i in range(p):
        for k in range(degree[i]):
            if neighbours[k, i] < i:
                new_pairs[e, 0], new_pairs[e, 1] = i, neighbours[k, i]
                for l in range(groups):
                    new_values[e, l] = -stored[k, i, l] * own[i, l]
                e += 1
        new_pairs[e, 0] = new_pairs[e, 1] = i
        copy(own[i], new_values[e])
        e += 1
    return new_pairs[:e], new_values[:e]
