"""How much deviance an edge must explain to earn its place."""

import math

import numpy as np
from scipy.special import chdtrc, chdtri

from mglasso.estimation.moments import Moments
from mglasso.estimation.settings import FitSettings


class Prices:
    """The prices of an edge's two forms: free, with a strength per group, and tied, with one.

    Each is EBIC's price, raised where that would let through too many unrelated pairs.
    """

    def __init__(self, moments: Moments, settings: FitSettings) -> None:
        p, sizes = moments.n_variables, moments.effective_sizes
        bic = np.array([np.log(sizes).sum(), np.log(sizes.sum())])
        self._ebic = bic + 4 * settings.ebic_gamma * math.log(p)
        self._parameters = np.array([len(sizes), 1])
        tests = max(math.comb(p, 2), 1) * min(len(sizes), 2)  # one group's two forms are the same
        self._level = settings.false_edges / tests

    def at(self, multiple: int = 1) -> np.ndarray:
        """Both prices, when `multiple` times the usual number of false edges is allowed."""
        return np.maximum(self._ebic, chdtri(self._parameters, min(multiple * self._level, 1.0)))

    def discoveries(self, evidence: np.ndarray) -> int:
        """How many pairs the Benjamini–Hochberg rule accepts, from their (m, 2) deviances."""
        tails = np.where(evidence > self._ebic, chdtrc(self._parameters, evidence), np.inf)
        ranks = np.arange(1, len(evidence) + 1)
        return int(ranks[np.sort(tails.min(axis=1)) <= ranks * self._level].max(initial=0))
