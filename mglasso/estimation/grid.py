"""The penalties to try: a fixed one, or a lattice built from the data."""

import math

import numpy as np

from mglasso.estimation.moments import Moments
from mglasso.estimation.settings import FitSettings
from mglasso.solver.penalties import Group, Multiplicative, Penalty

Position = tuple[int, int]  # steps down from the empty graph, and steps across in μ

# The search stops when the score does. These limits only bound one that falls for ever.
_SMALLEST_FRACTION = 1e-6  # of the penalty that empties the graph
_ACROSS = range(-6, 10)
_ACROSS_RATIO = 4.0


def group_weights(sizes: np.ndarray, settings: FitSettings) -> np.ndarray:
    return sizes / sizes.mean() if settings.weights == "size" else np.ones(len(sizes))


def penalty_of(settings: FitSettings, lam: float, mu: float) -> Penalty:
    return (Group if settings.penalty == "group" else Multiplicative)(lam, mu)


def fixed_penalties(moments: Moments, settings: FitSettings) -> tuple[float, float]:
    """λ and μ as given, or from C1 and C2. If μ is not set either way, C2 is 1."""
    n_groups = len(moments.sizes)
    rate = math.sqrt(math.log(moments.n_variables) / moments.sizes.min())
    lam_unit, mu_unit = (1, math.sqrt(n_groups)) if settings.penalty == "group" else (n_groups, 1)
    c1, c2 = settings.c1 or 0.0, 1.0 if settings.c2 is None else settings.c2
    lam = lam_unit * c1 * rate if settings.lam is None else settings.lam
    mu = mu_unit * c2 * rate if settings.mu is None else settings.mu
    return float(lam), float(mu)


class Grid:
    """Geometric steps down from the penalty that empties the graph, and across from C2 = 1.

    Under the group penalty, a step across moves weight from λ1 to λ2.
    """

    def __init__(self, moments: Moments, settings: FitSettings, ratio: float) -> None:
        self.ratio = ratio
        self._settings = settings
        self._mu = fixed_penalties(moments, settings)[1]
        weights = group_weights(moments.sizes, settings)
        pulls = np.triu(moments.covariances, k=1) * weights[:, None, None]
        if settings.penalty == "group":
            self._largest_lam = float(np.abs(pulls).max())
            self._largest_norm = float(np.linalg.norm(pulls, axis=0).max())
        else:
            self._largest_lam = float(np.abs(pulls.sum(axis=0)).max())
        # With one group, μ has no effect, and λ1 and λ2 have the same.
        self._across = range(1) if settings.fixes_mu or len(weights) == 1 else _ACROSS

    def __contains__(self, position: Position) -> bool:
        down, across = position
        return _SMALLEST_FRACTION <= self.ratio**down <= 1 and across in self._across

    def __getitem__(self, position: Position) -> tuple[float, float]:
        down, across = position
        fraction, factor = self.ratio**down, _ACROSS_RATIO**across
        if self._settings.penalty == "multiplicative" or self._settings.fixes_mu:
            return fraction * self._largest_lam, factor * self._mu
        share = fraction / (1 + factor)
        return share * self._largest_lam, share * factor * self._largest_norm
