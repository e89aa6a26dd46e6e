"""Kernels that test single edges of a graph, without refitting it.

If i and j are not joined, they are independent given i's neighbours, and independent outright if no
path links them. So an edge's likelihood-ratio test needs only a partial correlation in each group.
"""

from typing import NamedTuple

import numpy as np

from mglasso.solver.compilation import kernel

# With k variables given, (n − k − 2.5) · −log(1 − r²) follows χ² closely even at n = 8.
BARTLETT = 2.5


class Sample(NamedTuple):
    correlations: np.ndarray  # (L, p, p), positive definite
    sizes: np.ndarray  # effective, so not always whole
    inflation: np.ndarray
    skewness: np.ndarray


class Graph(NamedTuple):
    joined: np.ndarray  # (p, p) bool
    neighbours: np.ndarray  # row i starts with i's neighbours
    degree: np.ndarray


@kernel
def toggle(graph: Graph, i: int, j: int) -> None:
    """Add the edge if it is absent, and drop it if it is present."""
    for node, other in ((i, j), (j, i)):
        row = graph.neighbours[node]
        if graph.joined[node, other]:
            graph.degree[node] -= 1
            for slot in range(graph.degree[node]):
                if row[slot] == other:
                    row[slot] = row[graph.degree[node]]
        else:
            row[graph.degree[node]] = other
            graph.degree[node] += 1
        graph.joined[node, other] = not graph.joined[node, other]


@kernel
def _linked_indirectly(graph: Graph, i: int, j: int) -> bool:
    """Whether a path of two or more edges leads from i to j."""
    if graph.degree[i] > graph.degree[j]:  # from a leaf, the search ends at once
        i, j = j, i
    seen, queue = np.zeros(len(graph.degree), np.bool_), np.empty(len(graph.degree), np.int64)
    seen[i] = seen[j] = True
    queue[0], head, tail = i, 0, 1
    while head < tail:
        for node in graph.neighbours[queue[head], : graph.degree[queue[head]]]:
            if not seen[node]:
                if graph.joined[j, node]:
                    return True
                seen[node], queue[tail] = True, node
                tail += 1
        head += 1
    return False


@kernel
def _partial_correlations(correlation: np.ndarray, order: np.ndarray, k: int) -> np.ndarray:
    """Those of order[k] with each later variable, given the first k, by Cholesky's steps."""
    factor, unexplained = np.empty((k + 1, len(order))), np.ones(len(order))
    for a in range(k + 1):
        row, root = factor[a], np.sqrt(unexplained[a])
        for t in range(len(order)):
            row[t] = correlation[order[a], order[t]]
        for b in range(a):
            weight = factor[b, a]
            for t in range(len(order)):
                row[t] -= weight * factor[b, t]
        for t in range(len(order)):
            row[t] /= root if a < k else root * np.sqrt(unexplained[t])
            unexplained[t] -= row[t] ** 2
    return factor[k, k + 1 :]


@kernel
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
def _deviances(sample: Sample, order: np.ndarray, k: int, floor: float) -> np.ndarray:
    """What a free and a tied edge from order[k] to each later variable would explain.

    Where that is sure to be under `floor`, it is left at zero, which saves the logarithms.
    """
    groups, count = len(sample.sizes), len(order) - k - 1
    r, bound = np.zeros((groups, count)), np.zeros(count)
    sizes = np.maximum(sample.sizes - k - BARTLETT, 0.0)
    weights = sizes / sample.inflation
    for l in range(groups):
        if sizes[l]:
            for t, value in enumerate(_partial_correlations(sample.correlations[l], order, k)):
                r[l, t] = value
                bound[t] += weights[l] * value**2 / np.sqrt(1 - value**2)  # ≥ −log(1 − r²)
    deviances = np.zeros((count, 2))
    for t in range(count):
        if not bound[t] <= floor:
            for l in range(groups):
                skewness = sample.skewness[l, order[k]] * sample.skewness[l, order[k + 1 + t]]
                deviance = sizes[l] * _gain(r[l, t], sample.inflation[l], skewness)
                deviances[t, 0] += deviance
                deviances[t, 1] += np.copysign(np.sqrt(weights[l] * deviance), r[l, t])
            deviances[t, 1] = deviances[t, 1] ** 2 / weights.sum()
    return deviances


@kernel
def _pair_deviances(sample: Sample, graph: Graph, i: int, j: int) -> tuple[float, float]:
    """Test from the end with fewer neighbours. If they have as many, the weaker test counts."""
    free = tied = np.inf
    linked = _linked_indirectly(graph, i, j)
    for node, other in ((i, j), (j, i)):
        if graph.degree[node] <= graph.degree[other]:
            given = graph.neighbours[node, : graph.degree[node] if linked else 0]
            order = np.concatenate((given[given != other], np.array([node, other])))
            deviances = _deviances(sample, order, len(order) - 2, 0.0)
            free, tied = min(free, deviances[0, 0]), min(tied, deviances[0, 1])
    return free, tied


@kernel
def pair_deviances(sample: Sample, graph: Graph, pairs: np.ndarray) -> np.ndarray:
    """What each of the (m, 2) pairs explains as a free edge and as a tied one."""
    deviances = np.empty((len(pairs), 2))
    for m in range(len(pairs)):
        deviances[m, 0], deviances[m, 1] = _pair_deviances(sample, graph, pairs[m, 0], pairs[m, 1])
    return deviances


@kernel
def screen(sample: Sample, graph: Graph, nodes: np.ndarray, prices: np.ndarray) -> np.ndarray:
    """Each node's gain over `prices` from a new edge to every variable with as many neighbours.

    It conditions on all the node's neighbours, even where no path makes that necessary.
    """
    p = len(graph.degree)
    gains, order = np.zeros((len(nodes), p)), np.empty(p, np.int64)
    for m, node in enumerate(nodes):
        k = graph.degree[node]
        for slot in range(k):
            order[slot] = graph.neighbours[node, slot]
        order[k], end = node, k + 1
        for other in range(p):
            if other != node and not graph.joined[node, other] and graph.degree[other] >= k:
                order[end] = other
                end += 1
        deviances = _deviances(sample, order[:end], k, min(prices[0], prices[1]))
        for t in range(len(deviances)):
            gain = max(deviances[t, 0] - prices[0], deviances[t, 1] - prices[1])
            gains[m, order[k + 1 + t]] = gain
    return gains


@kernel
def revise(
    sample: Sample, graph: Graph, pairs: np.ndarray, prices: np.ndarray, moves: np.ndarray
) -> np.ndarray:
    """Test each pair in turn, and add or drop it as its test says. Return the nodes touched.

    `moves` counts each pair's changes.
    """
    touched = np.zeros(len(graph.degree), np.bool_)
    for m in range(len(pairs)):
        i, j = pairs[m, 0], pairs[m, 1]
        if touched[i] and not graph.joined[i, j]:
            continue  # its place in the queue is out of date
        free, tied = _pair_deviances(sample, graph, i, j)
        if (free > prices[0] or tied > prices[1]) != graph.joined[i, j]:
            toggle(graph, i, j)
            touched[i] = touched[j] = True
            moves[i, j] = moves[j, i] = moves[i, j] + 1
    return touched
