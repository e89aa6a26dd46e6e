"""What makes the regressions at an edge's two ends agree, where the penalty is not convex.

Left alone, each end undoes the other's work. So each entry is tethered to its value at the other
end, by a quadratic just stiff enough to make its penalty convex. It pulls until the two agree.
"""

import numpy as np

from mglasso.solver import penalties
from mglasso.solver.compilation import inner
from mglasso.solver.penalties import Terms
from mglasso.solver.workspace import Lists, Workspace


@inner
def tether(
    terms: Terms,
    weights: np.ndarray,
    lists: Lists,
    busy: np.ndarray,
    j: int,
    d: int,
    space: Workspace,
) -> None:
    """Set the grips and anchors of j's d neighbours. For a `busy` one, j's own value must do."""
    degree, neighbours, beta, own = lists
    groups, g = len(weights), space.vectors[0]
    for k in range(d):
        for l in range(groups):
            g[l] = weights[l] * space.residual[l, k]
            space.anchor[l, k] = 0.0
        space.grip[k] = penalties.concavity(terms, g) / groups
        if space.grip[k] > 0:
            end, place = np.int64(neighbours[j, k]), -1
            if busy[end]:
                end, place = np.int64(j), k
            else:
                for m in range(degree[end]):
                    place = max(place, m if neighbours[end, m] == j else -1)
            for l in range(groups if place >= 0 else 0):
                space.anchor[l, k] = beta[end, l, place] * own[end, l]
