"""The statistic of the tests: how far the groups' correlations lie apart, under any labels."""

import numpy as np

from mglasso.estimation.moments import outer
from mglasso.inference.neighbourhoods import LARGEST_CORRELATION, NO_VARIANCE, Neighbourhoods
from mglasso.inference.progress import progress
from mglasso.inference.relabelling import Relabelling

_EDGES_AT_ONCE = 256


def heterogeneity(correlations: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Cochran's Q of Fisher's z, over the groups along the first axis."""
    z = np.arctanh(np.clip(correlations, -LARGEST_CORRELATION, LARGEST_CORRELATION))
    z -= np.einsum("l...,l...->...", weights, z) / np.maximum(weights.sum(axis=0), 1e-12)
    return np.einsum("l...,l...,l...->...", weights, z, z)


def _inverse_spread(variances: np.ndarray) -> np.ndarray:
    """One over the standard deviation, or 0 for a constant, which then correlates with nothing."""
    return (variances > NO_VARIANCE) / np.sqrt(np.maximum(variances, NO_VARIANCE))


class EdgeStatistics:
    """The heterogeneity of given edges, each from its two variables' joint residuals."""

    def __init__(
        self, regressions: Neighbourhoods, relabelling: Relabelling, pairs: tuple[np.ndarray, ...]
    ) -> None:
        self._regressions, self._relabelling = regressions, relabelling
        self._edges = np.transpose(pairs)

    def observed(self) -> np.ndarray:
        statistics = np.empty(len(self._edges))
        for part in _parts(len(self._edges)):
            moments = self._moments(self._edges[part])
            statistics[part] = self._under(self._relabelling.observed[None], moments)[0]
        return statistics

    def permuted(self, edges: np.ndarray, permutations: range) -> np.ndarray:
        """Return a row per permutation and a column for each of the edges with these numbers."""
        statistics = np.empty((len(permutations), len(edges)))
        for part in progress(_parts(len(edges)), "Permuting edges"):
            moments = self._moments(self._edges[edges[part]])
            batches = self._relabelling.batches(permutations)
            statistics[:, part] = np.concatenate([self._under(rows, moments) for rows in batches])
        return statistics

    def _moments(self, edges: np.ndarray) -> np.ndarray:
        """What a correlation sums over samples, so that relabelling is one matrix product."""
        x, y = np.stack([self._regressions.residuals(*edge) for edge in edges], axis=1)
        return np.concatenate([x, y, x * x, y * y, x * y, np.ones_like(x[:1])])

    def _under(self, labels: np.ndarray, moments: np.ndarray) -> np.ndarray:
        sums = [(labels == l).astype(float) @ moments.T for l in range(1, labels.max() + 1)]
        by_group = np.array([moments.sum(axis=1) - sum(sums), *sums])
        sizes = by_group[..., -1:]
        x, y, xx, yy, xy = np.split(by_group[..., :-1] / sizes, 5, axis=2)
        correlations = (xy - x * y) * _inverse_spread(xx - x * x) * _inverse_spread(yy - y * y)
        return heterogeneity(correlations, np.maximum(sizes - 3, 1))


def _parts(edges: int) -> list[slice]:
    return [slice(start, start + _EDGES_AT_ONCE) for start in range(0, edges, _EDGES_AT_ONCE)]


class PairStatistics:
    """The heterogeneity of all pairs that are not edges, from each variable's own residuals."""

    def __init__(self, regressions: Neighbourhoods, relabelling: Relabelling) -> None:
        self._relabelling = relabelling
        self._unjoined = ~regressions.adjacent
        residuals = [regressions.residuals(i)[0] for i in range(len(self._unjoined))]
        # With ones in front, cross-products hold the count and the sums too. Single precision
        # is twice as fast, and enough.
        self._rows = np.stack([np.ones_like(residuals[0]), *residuals], axis=1, dtype=np.float32)
        self._total = self._rows.T @ self._rows
        self.cost = len(self._rows) * self._unjoined.size

    def observed(self) -> np.ndarray:
        return self._under(self._relabelling.observed)

    def largest(self, permutations: range) -> np.ndarray:
        """The largest statistic under each permutation."""
        labellings = np.concatenate(list(self._relabelling.batches(permutations)))
        return np.array([self._under(row).max() for row in progress(labellings, "Permuting pairs")])

    def _under(self, labels: np.ndarray) -> np.ndarray:
        smaller_groups = (self._rows[labels == l] for l in np.bincount(labels).argsort()[:-1])
        products = [rows.T @ rows for rows in smaller_groups]
        by_group = np.array([self._total - sum(products), *products])
        sizes = by_group[:, :1, :1]
        means = by_group[:, :1, 1:] / sizes
        correlations = by_group[:, 1:, 1:] / sizes
        correlations -= means * means.transpose(0, 2, 1)
        scales = _inverse_spread(np.einsum("lii->li", correlations))
        correlations *= outer(scales)
        return heterogeneity(correlations, np.maximum(sizes - 3, 1)) * self._unjoined
