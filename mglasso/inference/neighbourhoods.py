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
        slopes = np.linalg.solve(self._gram_of(given), self._gram[given[:, None], variables])
        return self._variables[list(variables)] - slopes.T @ self._variables[given]

    def leverages(self, *variables: int) -> np.ndarray:
        """Each sample's weight in its own fitted value, in those regressions."""
        given = self.neighbours(*variables)
        rows = self._variables[given]
        distances = np.einsum("ik,ik->k", rows, np.linalg.inv(self._gram_of(given)) @ rows)
        return (1 + distances) / len(distances)

    def _gram_of(self, given: np.ndarray) -> np.ndarray:
        return self._gram[given[:, None], given] + _RIDGE * np.eye(len(given))


@dataclass(frozen=True)
class LocalCorrelations:
    """Each edge's correlation given its neighbours, from each group alone: (L, edges) arrays.

    Where a group cannot estimate it, the correlation is 0 and its variances are ∞.
    """

    correlation: np.ndarray
    variance: np.ndarray  # of Fisher's z, whatever the tails, with subjects as clusters
    cautious_variance: np.ndarray  # the plain jackknife's, which errs upwards


def local_correlations(dataset: Dataset, network: Network) -> LocalCorrelations:
    edges = np.transpose(network.pairs)
    subject, on_covariates = subject_index(dataset), dataset.spent
    estimates = np.empty((len(dataset.groups), len(edges), 3))
    for l, block in enumerate(dataset.blocks()):
        regressions = Neighbourhoods(standardise(block), network)
        cluster = np.unique(subject[dataset.group_index == l], return_inverse=True)[1]
        for k, edge in enumerate(edges):
            estimates[l, k] = _estimate(regressions, edge, cluster, on_covariates[l])
    return LocalCorrelations(*np.moveaxis(estimates, 2, 0))


def _estimate(
    regressions: Neighbourhoods, edge: np.ndarray, cluster: np.ndarray, on_covariates: float
) -> tuple[float, float, float]:
    unknown = 0.0, np.inf, np.inf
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
    changes = _leave_one_out(x, y, regressions.leverages(*edge)) - np.arctanh(correlation)
    totals = np.bincount(cluster, changes - changes.mean())
    # Leaving samples out makes up for the regression's degrees of freedom, but not for the rest.
    left = 1 - (spent - on_covariates) / n
    jackknife, fisher = (
        totals @ totals * left * clusters / max(clusters - spent, 1),
        1 / (n - spent),
    )
    # In Gaussian data the jackknife is too large by 1 / left on average. It is also too small as
    # often as not in small groups, so Fisher's variance is its floor.
    return correlation, max(jackknife * left, fisher), max(jackknife, fisher)


def _leave_one_out(x: np.ndarray, y: np.ndarray, leverages: np.ndarray) -> np.ndarray:
    """Fisher's z of standardised residuals, had each sample been left out of the regressions.

    A sandwich variance would not do: a sample that dominates a correlation fits it perfectly.
    """
    weights = 1 / (len(x) * np.maximum(1 - leverages, NO_VARIANCE))
    xx, yy = (np.maximum(1 - weights * side * side, NO_VARIANCE) for side in (x, y))
    correlations = (x @ y / len(x) - weights * x * y) / np.sqrt(xx * yy)
    return np.arctanh(np.clip(correlations, -LARGEST_CORRELATION, LARGEST_CORRELATION))
