"""Likelihood-ratio tests of new edges in a growing graph, without refitting it.

If i and j are not joined, they are independent given i's neighbours, and independent outright if no
path links them. So an edge's test needs only a partial correlation in each group.
"""

from typing import NamedTuple, Self

import numpy as np

from mglasso.solver.compilation import inner, kernel

# With k variables given, (n − k − 2.5) · −log(1 − r²) follows χ² closely even at n = 8.
BARTLETT = 2.5
POOLED_SHARE = 0.4  # of an edge's deviance, under which its signs count as cancelling


class Sample(NamedTuple):
    correlations: np.ndarray  # (L, p, p)
    ridge: np.ndarray  # (L,), added to each diagonal
    sizes: np.ndarray  # effective, so not always whole
    inflation: np.ndarray
    skewness: np.ndarray


class Graph(NamedTuple):
    neighbours: np.ndarray  # row i starts with i's neighbours
    degree: np.ndarray
    component: np.ndarray

    @classmethod
    def empty(cls, p: int) -> Self:
        return cls(np.empty((p, p), np.uint16), np.zeros(p, np.int64), np.arange(p))


class Tests(NamedTuple):
    """A value for each pair that was tested."""

    pooled: np.ndarray  # the deviance that one strength for all groups explains
    separate: np.ndarray  # the deviance that a strength for each group explains
    covariance: np.ndarray  # the root mean square of the groups' partial covariances
    added: np.ndarray

    def passed(self) -> "Tests":
        return Tests(*(column[self.added] for column in self))


def grow(
    sample: Sample, graph: Graph, pairs: np.ndarray, costs: np.ndarray, cancelling: bool = False
) -> Tests:
    """Test each of the (m, 2) pairs on the graph as it then stands, and add those that pass.

    `costs` (m, 2) are for a pair that no path links yet, and for one that some path does. A pair
    passes if its pooled deviance reaches its cost. If `cancelling`, its separate deviance
    must, and most of that must lie in the groups' disagreement.
    """
    pooled, separate, covariance = np.zeros((3, len(pairs)))
    tests = Tests(pooled, separate, covariance, np.zeros(len(pairs), bool))
    _grow(sample, graph, np.ascontiguousarray(pairs), costs, cancelling, tests, *_room(graph))
    return tests


def disagreements(sample: Sample, graph: Graph, nodes: range) -> np.ndarray:
    """Screen for edges whose signs cancel, with a row for each of the consecutive `nodes`.

    Each entry is about the deviance in the groups' disagreement, given the row's neighbours. Only
    absent pairs whose other end has as many neighbours get one.
    """
    p = len(graph.degree)
    out, taken, sums = np.zeros((len(nodes), p)), np.zeros(p, np.int64), np.empty((2, p))
    _screen(sample, graph, nodes.start, out, taken, sums, *_room(graph))
    return out


def _room(graph: Graph) -> tuple[np.ndarray, np.ndarray]:
    """For the order and the work of the largest regression. Only what is written takes memory."""
    p = len(graph.degree)
    return np.empty(p + 1, np.int64), np.empty((p + 1, p + 1))


@kernel
def _grow(
    sample: Sample,
    graph: Graph,
    pairs: np.ndarray,
    costs: np.ndarray,
    cancelling: bool,
    tests: Tests,
    order: np.ndarray,
    work: np.ndarray,
) -> None:
    neighbours, degree, component = graph
    for m in range(len(pairs)):
        linked = component[pairs[m, 0]] == component[pairs[m, 1]]
        tests.pooled[m] = np.inf
        # Test from the end with fewer neighbours. If they have as many, the weaker test counts.
        for side in range(2):
            node, other = pairs[m, side], pairs[m, 1 - side]
            if degree[node] <= degree[other]:
                k = degree[node] if linked else 0
                for slot in range(k):
                    order[slot] = neighbours[node, slot]
                order[k], order[k + 1] = node, other
                found = _test(sample, order[: k + 2], work)
                if tests.pooled[m] == np.inf or found[1] < tests.separate[m]:
                    tests.pooled[m], tests.separate[m], tests.covariance[m] = found
        pooled, separate, cost = tests.pooled[m], tests.separate[m], costs[m, 1 if linked else 0]
        if separate > max(cost, pooled / POOLED_SHARE) if cancelling else pooled >= cost:
            tests.added[m] = True
            _join(graph, pairs[m, 0], pairs[m, 1])


@inner
def _join(graph: Graph, i: int, j: int) -> None:
    neighbours, degree, component = graph
    neighbours[i, degree[i]], neighbours[j, degree[j]] = j, i
    degree[i] += 1
    degree[j] += 1
    kept, merged = component[i], component[j]
    for node in range(len(component) if kept != merged else 0):
        component[node] = kept if component[node] == merged else component[node]


@inner
def _test(sample: Sample, order: np.ndarray, work: np.ndarray) -> tuple[float, float, float]:
    """The last two variables of `order` given the rest, as the first three fields of `Tests`."""
    k = len(order) - 2
    pooled = separate = information = covariance = 0.0
    for l in range(len(sample.sizes)):
        size = sample.sizes[l] - k - BARTLETT
        if size > 0:
            _regress(sample, l, order, k, work)
            r = work[k, k + 1]
            skewness = sample.skewness[l, order[k]] * sample.skewness[l, order[k + 1]]
            deviance = size * _gain(r, sample.inflation[l], skewness)
            separate += deviance
            pooled += np.copysign(np.sqrt(deviance * size / sample.inflation[l]), r)
            information += size / sample.inflation[l]
            covariance += r * r * work[k + 1, k] * work[k + 1, k + 1] / len(sample.sizes)
    return pooled**2 / max(information, 1e-300), separate, np.sqrt(covariance)


@inner
def _regress(sample: Sample, l: int, order: np.ndarray, k: int, work: np.ndarray) -> None:
    """Take Cholesky's steps over the first k variables of `order`, in group l.

    Row k of `work` gets order[k]'s partial correlations with the later ones, and row k + 1 their
    residual variances.
    """
    correlation, unexplained, count = sample.correlations[l], work[k + 1], len(order)
    for t in range(count):
        unexplained[t] = 1 + sample.ridge[l]
    for a in range(k + 1):
        row, source = work[a], correlation[order[a]]
        for t in range(count):
            row[t] = source[order[t]]
        for b in range(a):
            weight, earlier = work[b, a], work[b]
            for t in range(count):
                row[t] -= weight * earlier[t]
        scale = 1 / np.sqrt(unexplained[a])
        if a < k:
            for t in range(count):
                row[t] *= scale
                unexplained[t] -= row[t] ** 2
        else:
            for t in range(count):
                row[t] *= scale / np.sqrt(unexplained[t])


@inner
def _gain(r: float, inflation: float, skewness: float) -> float:
    """The deviance that a correlation explains per sample, under the more cautious of two laws.

    Heavy tails shared by all variables inflate every deviance. And two skewed variables, such as
    rare words, correlate strongly if they meet once: √n·r then has skewness `skewness`/√n, where
    `skewness` is the product of theirs, and is judged by the gamma law that has it too.
    """
    u = skewness * r / 2
    discount = 2 * (u - np.log1p(u)) / u**2 if u > 1e-4 else 1.0
    return min(-np.log(1 - r * r) / inflation, -np.log(1 - discount * r * r))


@kernel
def _screen(
    sample: Sample,
    graph: Graph,
    first: int,
    out: np.ndarray,
    taken: np.ndarray,
    sums: np.ndarray,
    order: np.ndarray,
    work: np.ndarray,
) -> None:
    neighbours, degree, _ = graph
    p = len(degree)
    for node in range(first, first + len(out)):
        k = degree[node]
        for slot in range(k):
            order[slot] = neighbours[node, slot]
            taken[order[slot]] = node + 1
        order[k], taken[node], end = node, node + 1, k + 1
        for other in range(p):
            order[end] = other
            end += (taken[other] <= node) & (degree[other] >= k)
        information = 1e-300
        for t in range(end):
            sums[0, t] = sums[1, t] = 0.0
        for l in range(len(sample.sizes)):
            weight = (sample.sizes[l] - k - BARTLETT) / sample.inflation[l]
            if weight > 0:
                _regress(sample, l, order[:end], k, work)
                information += weight
                for t in range(end):
                    z = work[k, t] / np.sqrt(np.sqrt(1 - work[k, t] ** 2))  # z² ≥ −log(1 − r²)
                    sums[0, t] += weight * z
                    sums[1, t] += weight * z * z
        for t in range(k + 1, end):
            out[node - first, order[t]] = sums[1, t] - sums[0, t] ** 2 / information
