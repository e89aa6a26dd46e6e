"""A solve for systems so small that calling LAPACK would cost more than the arithmetic."""

import numpy as np

from mglasso.solver.compilation import inner


@inner
def solve_semidefinite(a: np.ndarray, b: np.ndarray) -> None:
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
