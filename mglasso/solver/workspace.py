"""The arrays that the column regressions work on."""

from typing import NamedTuple

import numpy as np


class Lists(NamedTuple):
    """Every variable's regression. Each edge is held twice, once by each end."""

    degree: np.ndarray  # (p,)
    neighbours: np.ndarray  # (p, room)
    beta: np.ndarray  # (p, L, room)
    own: np.ndarray  # Ω_l,jj, (p, L)


class Workspace(NamedTuple):
    """Room for the largest regression. Only the first d places of each row are in use."""

    gram: np.ndarray  # G, (L, d, d)
    target: np.ndarray  # s, (L, d)
    residual: np.ndarray  # s − G β, (L, d)
    grip: np.ndarray  # the stiffness of each entry's tether, (d,)
    anchor: np.ndarray  # where it is tethered, as −Ω, (L, d)
    order: np.ndarray  # (d,)
    system: np.ndarray  # (d + 1, d), for `stretch`
    vectors: np.ndarray  # five scratch vectors of length L
