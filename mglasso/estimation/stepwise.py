"""Adding and dropping single edges until each edge, and no other pair, earns its price."""

import numpy as np

from mglasso.estimation import evidence
from mglasso.estimation.prices import Prices

_MOST_MOVES = 4  # a pair that has gone in and out this often stays out, so the search must end
_SCREEN_DISCOUNT = 0.6  # the screen can understate a pair, so it passes weaker ones to the test


def refine(sample: evidence.Sample, support: np.ndarray, prices: Prices) -> np.ndarray:
    """Return the support that the search reaches from the given one."""
    search = _Stepwise(sample, support)
    search.settle(prices.at())
    # Many pairs just short of the price are a sign of true edges, and justify a lower one.
    leftovers = search.candidates(np.ones(len(support), bool), prices.at())
    leftovers = np.unique(np.sort(leftovers, axis=1), axis=0)
    discoveries = prices.discoveries(evidence.pair_deviances(sample, search.graph, leftovers))
    if discoveries > 1:
        search.settle(prices.at(discoveries))
    return search.graph.joined


class _Stepwise:
    def __init__(self, sample: evidence.Sample, support: np.ndarray) -> None:
        self.sample = sample
        neighbours = np.argsort(~support, axis=1, kind="stable")
        self.graph = evidence.Graph(support.copy(), neighbours, support.sum(axis=1))
        self.moves = np.zeros(support.shape, np.int8)

    def settle(self, prices: np.ndarray) -> None:
        """Sweep round the nodes that last changed, until a sweep of all changes nothing."""
        active = np.ones(len(self.moves), bool)
        while True:
            dropped = self._revise(self._weak_edges(active, prices), prices)
            changed = dropped | self._revise(self.candidates(active, prices), prices)
            if active.all() and not changed.any():
                return
            active = changed if changed.any() else ~changed

    def candidates(self, active: np.ndarray, prices: np.ndarray) -> np.ndarray:
        """The active nodes' absent pairs that are worth a test, strongest first."""
        nodes = np.flatnonzero(active)
        gains = evidence.screen(self.sample, self.graph, nodes, _SCREEN_DISCOUNT * prices)
        rows, others = np.nonzero((gains > 0) & (self.moves[nodes] < _MOST_MOVES))
        return np.column_stack([nodes[rows], others])[np.argsort(-gains[rows, others])]

    def _weak_edges(self, active: np.ndarray, prices: np.ndarray) -> np.ndarray:
        """The active nodes' edges that do not earn their price, weakest first."""
        _, neighbours, degree = self.graph
        ends, slots = np.nonzero(np.arange(degree.max()) < degree[:, None])
        edges = np.column_stack([ends, neighbours[ends, slots]])
        edges = edges[(edges[:, 0] < edges[:, 1]) & active[edges].any(axis=1)]
        gains = (evidence.pair_deviances(self.sample, self.graph, edges) - prices).max(axis=1)
        return edges[np.argsort(gains)[: np.count_nonzero(gains <= 0)]]

    def _revise(self, pairs: np.ndarray, prices: np.ndarray) -> np.ndarray:
        return evidence.revise(self.sample, self.graph, pairs, prices, self.moves)
