"""What is left of variables once their neighbours in a graph are regressed out."""

from dataclasses import dataclass

import numpy as np

from mglasso.dataset import Dataset
from mglasso.estimation.moments import standardise
from mglasso.inference.subjects import subject_index
from mglasso.network import Network

NO_VARIANCE = 1e-7  # a mean square below this, of a standardised variable, is rounding error
LARGEST_CORRELATION = 1 - 1e-6  # keeps Fisher's z finite, in single precision too
_RIDGE = 1e-10  # lets constant and collinear neighbours through


class Neighbourhoods:
    """Regressions of standardised (n, p) values on their neighbours in a network."""

    def __init__(self, values: np.ndarray, network: Network) -> None:
        self._variables = np.ascontiguousarray(values.T)
        self._gram = self._variables @ self._variables.T / len(values)
        self.adjacent = np.asarray(network.precision.any(axis=0))

    def neighbours(self, *variables: int) -> np.ndarray:
        """Every other variable that has an edge to one of `variables`."""
        adjacent = np.logical_or.reduce(self.adjacent[list(variables)])
        adjacent[list(variables)] = False
        return np.flatnonzero(adjacent)

    def residuals(self, *variables: int) -> np.ndarray:
        """One row for each of `variables`, with the neighbours of them all regressed out."""
        given = self.neighbours(*variables)
        gram = self._gram[given[:, None], given] + _RIDGE * np.eye(len(given))
        slopes = np.linalg.solve(gram, self._gram[given[:, None], variables])
        return self._variables[list(variables)] - slopes.T @ self._variables[given]


@dataclass(frozen=True)
class LocalCorrelations:
    """Each edge's correlation given its neighbours, from each group alone: (L, edges) arrays.

    Where a group cannot estimate it, the correlation is 0 and its variance is ∞.
    """

    correlation: np.ndarray
    variance: np.ndarray  # of Fisher's z, whatever the tails, with subjects as clusters


def local_correlations(dataset: Dataset, network: Network) -> LocalCorrelations:
    edges = np.transpose(network.pairs)
    subject, on_covariates = subject_index(dataset), dataset.spent
    estimates = np.empty((len(dataset.groups), len(edges), 2))
    for l, block in enumerate(dataset.blocks()):
        regressions = Neighbourhoods(standardise(block), network)
        cluster = np.unique(subject[dataset.group_index == l], return_inverse=True)[1]
        for k, edge in enumerate(edges):
            estimates[l, k] = _estimate(regressions, edge, cluster, on_covariates[l])
    return LocalCorrelations(*np.moveaxis(estimates, 2, 0))


def _estimate(
    regressions: Neighbourhoods, edge: np.ndarray, cluster: np.ndarray, on_covariates: float
) -> tuple[float, float]:
    unknown = 0.0, np.inf
    n, clusters = len(cluster), cluster.max() + 1
    spent = len(regressions.neighbours(*edge)) + 3 + on_covariates  # degrees of freedom
    if n <= spent or clusters < 2:
        return unknown
    residuals = regressions.residuals(*edge)
    squares = np.einsum("ij,ij->i", residuals, residuals) / n
    if squares.min() < NO_VARIANCE:
        return unknown
    x, y = residuals / np.sqrt(squares)[:, None]
    correlation = min(max(x @ y / n, -LARGEST_CORRELATION), LARGEST_CORRELATION)
    influence = (x * y - correlation * (x * x + y * y) / 2) / (1 - correlation**2)
    totals = np.bincount(cluster, influence)
    sandwich = totals @ totals / n**2 * clusters / max(clusters - spent, 1)
    # The sandwich is too small as often as not in small groups, so Fisher's variance is its floor.
    return correlation, max(sandwich, 1 / (n - spent))
