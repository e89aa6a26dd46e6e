"""A regression's second gear, for neighbours so correlated that coordinate descent crawls.

Stretching an entry by 1 + t in all groups at once changes either penalty in proportion to t. So
the best stretches of all entries together solve one small linear system.
"""

import numpy as np

from mglasso.solver import penalties
from mglasso.solver.compilation import inner
from mglasso.solver.penalties import Terms
from mglasso.solver.workspace import Workspace


@inner
def stretch(
    terms: Terms, weights: np.ndarray, d: int, beta: np.ndarray, own: np.ndarray, space: Workspace
) -> None:
    """Update β and the residual, going no further than takes the first entry to zero."""
    gram, _, residual, grip, anchor, _, system, vectors = space
    groups, t, x = len(own), system[-1, :d], vectors[0]
    for k in range(d):
        for l in range(groups):
            x[l] = beta[l, k] * own[l]
        t[k] = -penalties.shrinking_part(terms, x)
        system[k, : k + 1].fill(0.0)
        for l in range(groups):
            weight = weights[l] * x[l]
            t[k] += weight * residual[l, k] + grip[k] * x[l] * (anchor[l, k] - x[l])
            system[k, k] += grip[k] * x[l] ** 2
            for m in range(k + 1):
                system[k, m] += weight * gram[l, k, m] * beta[l, m]
    _solve_semidefinite(system, t)
    lowest = -1.0
    for k in range(d):
        lowest = min(lowest, t[k])
    for l in range(groups):
        for k in range(d):
            change = beta[l, k] * (-1.0 if t[k] == lowest else t[k] / -lowest)
            beta[l, k] += change
            for m in range(d):
                residual[l, m] -= change * gram[l, k, m]


@inner
def _solve_semidefinite(a: np.ndarray, b: np.ndarray) -> None:
    """Cholesky's method in place, on a lower triangle. An unknown with no pivot is set to zero."""
    for k in range(len(b)):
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
    for k in range(len(b) - 1, -1, -1):
        b[k] *= a[k, k]
        for m in range(k):
            b[m] -= a[k, m] * b[k]
