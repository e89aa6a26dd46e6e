"""A regression's second gear, for neighbours so correlated that coordinate descent crawls.

Stretching an entry by 1 + t in all groups at once changes either penalty in proportion to t. So
the best stretches of all entries together solve one small linear system. A stretch in one group
alone does too, with the penalty's resistance added.
"""

import numpy as np

from mglasso.solver import penalties
from mglasso.solver.cholesky import solve_semidefinite
from mglasso.solver.compilation import inner
from mglasso.solver.penalties import Terms
from mglasso.solver.workspace import Workspace


@inner
def stretch(
    terms: Terms,
    weights: np.ndarray,
    first: int,
    last: int,
    d: int,
    beta: np.ndarray,
    own: np.ndarray,
    space: Workspace,
) -> None:
    """Update β and the residual in groups `first` to `last` - 1, stopping at the first kink."""
    gram, _, residual, grip, anchor, _, system, vectors = space
    t, x = system[-1, :d], vectors[0]
    alone = last - first < len(own)
    # Over all groups the rest would cancel, but at a large μ its rounding error would not.
    felt = terms if alone else penalties.shrinking_part(terms)
    for k in range(d):
        for l in range(len(own)):
            x[l] = beta[l, k] * own[l]
        t[k] = 0.0
        system[k, : k + 1].fill(0.0)
        for l in range(first, last):
            if x[l] == 0:
                continue
            weight = weights[l] * x[l]
            t[k] += weight * residual[l, k] + grip[k] * x[l] * (anchor[l, k] - x[l])
            t[k] -= penalties.strain(felt, x, l)
            resistance = penalties.resistance(terms, x) if alone else 0.0
            system[k, k] += (grip[k] + resistance) * x[l] ** 2
            for m in range(k + 1):
                system[k, m] += weight * gram[l, k, m] * beta[l, m]
    solve_semidefinite(system, t)
    lowest = -1.0
    for k in range(d):
        lowest = min(lowest, t[k])
    for l in range(first, last):
        for k in range(d):
            change = beta[l, k] * (-1.0 if t[k] == lowest else t[k] / -lowest)
            beta[l, k] += change
            for m in range(d):
                residual[l, m] -= change * gram[l, k, m]
