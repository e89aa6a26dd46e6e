"""The default's graph: a penalised fit ranks the pairs, and a criterion cuts the ranking."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri, ndtr

from mglasso.estimation import likelihood_ratios
from mglasso.estimation.likelihood_ratios import Graph, Sample, Tests
from mglasso.estimation.moments import Moments
from mglasso.estimation.settings import FitSettings
from mglasso.estimation.tuning import edges_of
from mglasso.progress import progress

_CANCELLING_SHARE = 0.25  # of the false edges allowed; the cut of the ranking has the rest
_MOST_LOSS = 0.5  # of an edge's cost, so that a module's redundant edges do not force an early cut
_OVERWHELMING = 2.5  # times the usual deviance keeps an edge that a tight module has outranked
_SCREEN_DISCOUNT = 0.8  # the screen can understate a pair, so it passes weaker ones to the test
_TEST_RIDGE = 1e-4  # for singular correlations. More would act as noise, and blur independences
_NODES_AT_ONCE = 256
_PATH_POINTS = 40
_COARSE = 0.4  # a detectable correlation that few direct links reach
_MOST_BIAS = 0.4  # of an edge's strength


@dataclass(frozen=True)
class Selection:
    pairs: np.ndarray  # (edges, 2)
    bias: np.ndarray  # by how much having been chosen inflates each edge's covariance
    cancelling: int  # how many of the edges were added because their signs cancel
    cycles: int  # how many join variables that were linked already
    detectable: float  # the correlation that a lone pair needs in every group
    path: list[dict]  # the criterion at some cuts of the ranking

    @property
    def is_nearly_marginal(self) -> bool:
        """Whether the graph is close to a tree because weaker edges could not have been seen."""
        return self.detectable >= _COARSE and self.cycles < len(self.pairs) / 4


def light_penalty(moments: Moments) -> float:
    """The correlation below which the ranking's fit leaves a lone pair out.

    It is c·√(log p / N) for small values, where selection needs c of about 2. More variables take a
    larger c, which steadies the ranking and keeps the fit sparse. Heavy tails make the
    correlations as noisy as those of fewer samples, so N counts that many.
    """
    p, total = moments.n_variables, moments.gaussian_sizes.sum()
    c = min(0.3 + p / total, 1.5)
    return math.sqrt(-math.expm1(-(c**2) * math.log(max(p, 2)) / total))


def rank(precision: np.ndarray, sizes: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """A fit's edges as (m, 2) pairs, by the root mean square of their entries, largest first."""
    pairs = edges_of(precision)
    strength = sizes @ precision[:, pairs[:, 0], pairs[:, 1]] ** 2
    return pairs[np.argsort(_weights_of(pairs, weights) / strength, kind="stable")]


def select(
    ranked: np.ndarray, moments: Moments, settings: FitSettings, weights: np.ndarray | None
) -> Selection:
    """Keep the best stretch from the top of the ranking, and add the edges whose signs cancel."""
    p, sizes = moments.n_variables, moments.effective_sizes
    ridge = _TEST_RIDGE * moments.singular
    sample = Sample(moments.correlations, ridge, sizes, moments.inflation, moments.skewness)
    cut_cost = _critical_value(np.sum(sizes, keepdims=True), p, settings, 1 - _CANCELLING_SHARE)
    costs = cut_cost * _weights_of(ranked, weights)
    scores, graph = _criterion(sample, ranked, costs), Graph.empty(p)
    # Below the cut, an edge must join two separate parts of the graph, or else be overwhelming.
    below_cut = np.arange(len(ranked)) >= scores.argmin()
    tests = likelihood_ratios.grow(
        sample, graph, ranked, np.outer(costs * below_cut, (1, _OVERWHELMING))
    )
    pairs, kept = ranked[tests.added], int(tests.added.sum())
    passed = tests.passed()
    shares = _selection_bias(passed.pooled, costs[tests.added])
    cost = _critical_value(sizes, p, settings, _CANCELLING_SHARE)
    # An edge whose signs cancel is no lucky one just because its pooled deviance is small.
    cancels = passed.pooled < likelihood_ratios.POOLED_SHARE * passed.separate
    shares[cancels] = _selection_bias(passed.separate, cost * _weights_of(pairs, weights))[cancels]
    bias = passed.covariance * shares
    if len(sizes) > 1 and settings.stepwise and settings.refits:
        more, tests = _cancelling_edges(sample, graph, cost, weights)
        shares = _selection_bias(tests.separate, cost * _weights_of(more, weights))
        pairs, bias = np.r_[pairs, more], np.r_[bias, tests.covariance * shares]
    information = np.sum(np.maximum(sizes - likelihood_ratios.BARTLETT, 1e-9) / moments.inflation)
    return Selection(
        pairs,
        bias,
        cancelling=len(pairs) - kept,
        cycles=len(pairs) - p + len(set(graph.component.tolist())),
        detectable=math.sqrt(-math.expm1(-cut_cost / information)),
        path=_path(scores),
    )


def _critical_value(sizes: np.ndarray, p: int, settings: FitSettings, share: float) -> float:
    """The deviance needed by an edge with one strength for each of `sizes`.

    It is the extended BIC's penalty, raised where that would let in too many unrelated pairs.
    """
    ebic = np.log(sizes).sum() + 4 * settings.ebic_gamma * math.log(p)
    level = share * settings.false_edges / max(math.comb(p, 2), 1)
    return float(max(ebic, chdtri(len(sizes), min(max(level, 1e-300), 1.0))))


def _criterion(sample: Sample, ranked: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """The penalised deviance of the first 0, 1, 2, … edges, until it is well past its least."""
    graph, scores = Graph.empty(p := sample.skewness.shape[1]), np.zeros(1)
    while (done := len(scores) - 1) < (end := min(len(ranked), int(1.5 * scores.argmin()) + p)):
        explained = likelihood_ratios.grow(
            sample, graph, ranked[done:end], np.zeros((end - done, 2))
        ).pooled
        losses = np.minimum(costs[done:end] - explained, _MOST_LOSS * costs[done:end])
        scores = np.r_[scores, scores[-1] + np.cumsum(losses)]
    return scores


def _cancelling_edges(
    sample: Sample, graph: Graph, cost: float, weights: np.ndarray | None
) -> tuple[np.ndarray, Tests]:
    """Add the pairs that the penalty cannot see, since it looks only at the sum over groups."""
    p, found = len(graph.degree), []
    least = _SCREEN_DISCOUNT * (1 - likelihood_ratios.POOLED_SHARE) * cost
    for first in progress(range(0, p, _NODES_AT_ONCE), "Edges whose signs cancel"):
        block = likelihood_ratios.disagreements(sample, graph, range(p)[first:][:_NODES_AT_ONCE])
        rows = 1 if weights is None else weights[first : first + _NODES_AT_ONCE]
        i, j = np.nonzero(block > least * rows)
        found.append((i + first, j, block[i, j]))
    i, j, sizes = map(np.concatenate, zip(*found, strict=True))
    pairs = np.c_[np.minimum(i, j), np.maximum(i, j)][np.argsort(-sizes, kind="stable")]
    pairs = pairs[np.sort(np.unique(pairs @ [p, 1], return_index=True)[1])]
    costs = np.outer(_weights_of(pairs, weights), (cost, cost))
    tests = likelihood_ratios.grow(sample, graph, pairs, costs, cancelling=True)
    return pairs[tests.added], tests.passed()


def _selection_bias(deviances: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """The share of each edge's strength that is the winner's curse.

    A normal statistic with mean m that is seen only above a cost b exceeds m by φ(m − b) / Φ(m − b)
    on average. Solving for m exactly would erase an edge at the cost, so two steps are taken.
    """
    z, cost = np.sqrt(np.maximum(deviances, costs)), np.sqrt(costs)
    excess = np.zeros_like(z)
    for _ in range(2):
        margin = z - excess - cost
        excess = np.exp(-(margin**2) / 2) / math.sqrt(2 * math.pi) / ndtr(margin)
    return np.minimum(excess / np.maximum(z, 1e-9), _MOST_BIAS) * (costs > 0)


def _weights_of(pairs: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    return np.ones(len(pairs)) if weights is None else weights[pairs[:, 0], pairs[:, 1]]


def _path(scores: np.ndarray) -> list[dict]:
    best = int(scores.argmin())
    cuts = sorted({best, *range(0, len(scores), math.ceil(len(scores) / _PATH_POINTS))})
    return [{"edges": k, "score": float(scores[k]), "selected": k == best} for k in cuts]
