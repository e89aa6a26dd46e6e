"""Each group's correlation or direct link for given pairs, with intervals and tests."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.linalg.blas import dtrsm
from scipy.special import ndtr, ndtri, stdtr, stdtrit

from mglasso.inference.cohort import Cohort, Group, simes

NO_VARIANCE = 1e-7  # a smaller share of a variable's variance is rounding error
MOST_CURVATURE = 1.05  # a difference in Fisher's z, over its linear approximation
_LARGEST_CORRELATION = 1 - 1e-6  # keeps Fisher's z finite, in single precision too
_RIDGE = 1e-10  # lets constant and collinear neighbours through
_CELLS_AT_ONCE = 2**17  # keeps the working arrays in the processor's cache


@dataclass(frozen=True)
class Estimates:
    """Correlations of m pairs in L groups. Where a group cannot give one, its figures are NaN."""

    estimate: np.ndarray  # (L, m)
    variance: np.ndarray  # (L, m), of Fisher's z
    freedom: np.ndarray  # (L, m), that variance's degrees of freedom
    limit: np.ndarray  # (L, m), the largest correlation that the untied samples can vouch for
    covariance: np.ndarray  # (contrasts, m), of two groups' Fisher's z, through shared subjects
    contrast_p_values: np.ndarray  # (contrasts, m)

    @property
    def p_values(self) -> np.ndarray:
        """For each pair, the test that it is the same in all groups."""
        return simes(self.contrast_p_values)

    def interval(self, chosen_from: int = 0) -> tuple[np.ndarray, np.ndarray]:
        """The ends of each 95% interval, which are -1 and 1 where there is no estimate.

        Parameters
        ----------
        chosen_from : int, default=0
            If these pairs were chosen for their strength in the same data, the number that there
            were to choose from. The end nearer zero then allows for the winner's curse.
        """
        z, error = np.arctanh(self.estimate), np.sqrt(self.variance)
        margin = error * stdtrit(self.freedom, 0.975)
        inner = np.arctanh(np.clip(self.estimate, -self.limit, self.limit))
        if chosen_from:
            inner -= error * _selection_bias(z / error, chosen_from)
        low, high = np.minimum(z, inner) - margin, np.maximum(z, inner) + margin
        return np.fmax(np.tanh(low), -1), np.fmin(np.tanh(high), 1)

    def common(self) -> tuple[np.ndarray, np.ndarray]:
        """The groups' precision-weighted mean, and its z score if the groups are independent."""
        precision = np.nansum(1 / self.variance, axis=0)
        precision[precision == 0] = np.nan
        mean = np.nansum(np.arctanh(self.estimate) / self.variance, axis=0) / precision
        return np.tanh(mean), mean * np.sqrt(precision)

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        return cls(*(np.hstack([getattr(part, f.name) for part in parts]) for f in fields(cls)))

    def __getitem__(self, pairs: np.ndarray | slice) -> Self:
        return type(self)(*(getattr(self, f.name)[:, pairs] for f in fields(self)))


def _selection_bias(scores: np.ndarray, pairs: int) -> np.ndarray:
    """The mean error of (L, m) z scores whose norm is seen only above Bonferroni's threshold.

    It fades on both sides of the threshold: a pair far below was chosen on other evidence.
    """
    norm = np.sqrt(np.nansum(scores**2, axis=0))
    distance, bias = np.abs(norm + ndtri(0.025 / pairs)), 0
    for _ in range(2):  # the inverse Mills ratio, at the estimate and then at the corrected one
        bias = np.exp(-((distance - bias) ** 2) / 2) / np.sqrt(2 * np.pi) / ndtr(distance - bias)
    return bias * scores / np.maximum(norm, NO_VARIANCE)


def correlations(cohort: Cohort, i: np.ndarray, j: np.ndarray) -> Estimates:
    """Estimate and test the correlations of the normal scores of pairs of variables.

    Parameters
    ----------
    cohort : Cohort
    i, j : arrays of shape (m,)
        The pairs' columns.
    """
    return _estimates(cohort, np.column_stack([i, j]).astype(int))


def direct_links(cohort: Cohort, i: np.ndarray, j: np.ndarray, graph: Any) -> Estimates:
    """Estimate and test the correlations of pairs, given the neighbours of both variables.

    Parameters
    ----------
    cohort : Cohort
    i, j : arrays of shape (m,)
        The pairs' columns.
    graph : boolean array or sparse matrix of shape (p, p)
        Symmetric. Says which variables are neighbours.
    """
    return _estimates(cohort, np.column_stack([i, j]).astype(int), graph)


def dependence(cohort: Cohort, i: np.ndarray, j: np.ndarray, graph: Any) -> Iterator[np.ndarray]:
    """For each contrast, the (m, m) correlations between the errors of m links' differences.

    Parameters
    ----------
    cohort, i, j, graph
        As for `direct_links`.
    """
    influence = [np.empty((len(i), len(group.distinct)), np.float32) for group in cohort.groups]
    for rows, fits in _fits(cohort, np.column_stack([i, j]), graph):
        for table, fit in zip(influence, fits, strict=True):
            table[rows] = fit.influence
    for a, b in cohort.contrasts:
        first, second = cohort.groups[a].distinct, cohort.groups[b].distinct
        subjects = np.union1d(first, second)
        errors = np.zeros((len(i), len(subjects)), np.float32)
        errors[:, np.searchsorted(subjects, first)] = influence[a]
        errors[:, np.searchsorted(subjects, second)] -= influence[b]
        errors /= np.maximum(np.linalg.norm(errors, axis=1, keepdims=True), NO_VARIANCE)
        products = errors @ errors.T
        np.fill_diagonal(products, 1)
        yield products


def unexplained(group: Group, graph: Any) -> np.ndarray:
    """What is left of each variable once its own neighbours are regressed out, with norm 1.

    Parameters
    ----------
    group : Group
    graph : boolean array or sparse matrix of shape (p, p)
    """
    ends = np.arange(len(group.values))[:, None]
    left = np.empty_like(group.values)
    for rows, given in _batches(_neighbours(graph, ends), group.size):
        left[rows] = _regress(group.values, ends[rows], given)[0][:, 0]
    return left


def fisher_z(correlation: np.ndarray) -> np.ndarray:
    return np.arctanh(_below_one(correlation))


def _below_one(correlation: np.ndarray) -> np.ndarray:
    return np.clip(correlation, -_LARGEST_CORRELATION, _LARGEST_CORRELATION)


def _neighbours(graph: Any, ends: np.ndarray) -> sparse.csr_array:
    """For each row of variables, the others that are a neighbour of any of them."""
    count, width = ends.shape
    cells = np.repeat(np.arange(count), width), ends.ravel()
    own = sparse.csr_array((np.ones(ends.size, bool), cells), shape=(count, graph.shape[0]))
    return (own @ sparse.csr_array(graph, dtype=bool)) > own


def _batches(given: sparse.csr_array, samples: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Rows with equally many neighbours, and those neighbours, so that they regress as a stack."""
    counts = np.diff(given.indptr)
    for k in np.unique(counts):
        rows = np.flatnonzero(counts == k)
        step = max(_CELLS_AT_ONCE // ((k + 2) * samples), 1)
        for start in range(0, len(rows), step):
            part = rows[start : start + step]
            yield part, given.indices[given.indptr[part, None] + np.arange(k)]


def _regress(
    table: np.ndarray, ends: np.ndarray, given: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The (m, ends, n) residuals with norm 1, or 0 if nothing is left, and the (m, n) leverages."""
    residuals, n, k = table[ends], table.shape[1], given.shape[1]
    leverages = np.full((1, n), 1 / n)
    if k >= n - 1:
        return np.zeros_like(residuals), leverages
    if k:
        basis = table[given]
        roots = np.linalg.cholesky(basis @ basis.mT + _RIDGE * np.eye(k))
        for root, rows in zip(roots, basis, strict=True):  # NumPy has no triangular solve
            rows.T[:] = dtrsm(1.0, root.T, rows.T, side=1, overwrite_b=True)
        residuals -= residuals @ basis.mT @ basis
        leverages = leverages + np.einsum("mkn,mkn->mn", basis, basis)
    squares = np.vecdot(residuals, residuals)[..., None]
    residuals *= (squares > NO_VARIANCE) / np.sqrt(np.maximum(squares, NO_VARIANCE))
    return residuals, leverages


class _Fit(NamedTuple):
    """One group's results for a batch of pairs."""

    estimate: np.ndarray
    influence: np.ndarray  # (pairs, subjects), on Fisher's z
    variance: np.ndarray
    freedom: float


def _fits(
    cohort: Cohort, ends: np.ndarray, graph: Any = None
) -> Iterator[tuple[np.ndarray, list[_Fit]]]:
    """Batches of direct links, or with no graph, of the normal scores' correlations."""
    groups = cohort.groups
    nothing = sparse.csr_array((len(ends), len(groups[0].values)), dtype=bool)
    direct = graph is not None
    given = _neighbours(graph, ends) if direct else nothing
    # Scores and paired groups need the floor's caution, for the noise of ranks and of covariances.
    offset = direct and not cohort.paired
    for rows, neighbours in _batches(given, max(group.size for group in groups)):
        fits = []
        for group in groups:
            table = group.values if direct else group.scores
            effect = group.design_effect_of_values if direct else group.design_effect_of_scores
            estimate, changes = _leave_one_out(*_regress(table, ends[rows], neighbours))
            fits.append(_jackknife(estimate, changes, group, neighbours.shape[1], effect, offset))
        yield rows, fits


def _estimates(cohort: Cohort, ends: np.ndarray, graph: Any = None) -> Estimates:
    groups, contrasts = cohort.groups, cohort.contrasts
    shared = [
        np.intersect1d(groups[a].distinct, groups[b].distinct, return_indices=True)[1:]
        for a, b in contrasts
    ]
    estimate, variance, freedom = np.empty((3, len(groups), len(ends)))
    covariance = np.empty((len(contrasts), len(ends)))
    for rows, fits in _fits(cohort, ends, graph):
        for l, fit in enumerate(fits):
            estimate[l, rows], _, variance[l, rows], freedom[l, rows] = fit
        for c, ((a, b), (in_a, in_b)) in enumerate(zip(contrasts, shared, strict=True)):
            covariance[c, rows] = np.vecdot(fits[a].influence[:, in_a], fits[b].influence[:, in_b])
    unknown = np.isnan(estimate + variance)
    estimate[unknown] = variance[unknown] = freedom[unknown] = np.nan
    # Tied samples say little of a correlation or of its variance.
    untied = np.array([group.untied[ends].min(axis=1) for group in groups])
    limit, freedom = 1 - 1 / untied, np.minimum(freedom, untied)
    p_values = np.empty_like(covariance)
    for c, (a, b) in enumerate(contrasts):
        gap = _gap(estimate[[a, b]], np.minimum(limit[a], limit[b]))
        p_values[c] = _welch(gap, variance[[a, b]], freedom[[a, b]], covariance[c])
    return Estimates(estimate, variance, freedom, limit, covariance, p_values)


def _leave_one_out(residuals: np.ndarray, leverages: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Fisher's z of the residuals, and how it varies as each sample leaves both regressions.

    A sandwich variance would not do: a sample that dominates a correlation fits it perfectly.
    """
    x, y = residuals[:, 0], residuals[:, 1]
    correlation = np.vecdot(x, y)
    weights = 1 / np.maximum(1 - leverages, NO_VARIANCE)
    xx, yy = (np.maximum(1 - weights * side * side, NO_VARIANCE) for side in (x, y))
    changes = fisher_z((correlation[:, None] - weights * x * y) / np.sqrt(xx * yy))
    changes -= changes.mean(axis=1, keepdims=True)
    return np.where(x.any(axis=1) & y.any(axis=1), _below_one(correlation), np.nan), changes


def _jackknife(
    estimate: np.ndarray,
    changes: np.ndarray,
    group: Group,
    neighbours: int,
    design_effect: float,
    offset: bool,
) -> _Fit:
    n, subjects, spent = group.size, len(group.distinct), neighbours + 3 + group.spent
    totals = changes
    if subjects < n:
        totals = np.add.reduceat(changes, np.searchsorted(group.subjects, group.distinct), axis=1)
    if n <= spent or subjects < 2:
        return _Fit(estimate, totals, np.full(len(estimate), np.nan), np.nan)
    # In Gaussian data the plain jackknife is too large by n / (n - neighbours - 3) on average.
    totals *= (1 - (neighbours + 3) / n) * np.sqrt(subjects / max(subjects - spent, 1))
    # It is noisy too, and among many pairs the chance underestimates would be the discoveries.
    floor = design_effect / (n - spent)
    # A floor alone errs upwards. This offset is half the jackknife's Gaussian standard error.
    variance = np.maximum(np.vecdot(totals, totals) - offset * floor * np.sqrt(2 / n), floor)
    return _Fit(estimate, totals, variance, max(subjects - spent + 1, 1))


def _gap(estimates: np.ndarray, limit: np.ndarray) -> np.ndarray:
    """The distance between two rows of correlations, on the scale of Fisher's z.

    That scale is unbounded, and in tied or clustered data a correlation nears 1 by chance. So few
    untied samples limit each correlation, and the gap cannot far exceed its linear approximation.
    """
    first, second = np.clip(estimates, -limit, limit)
    linear = np.abs(first - second) / (1 - ((first + second) / 2) ** 2)
    return np.minimum(np.abs(np.arctanh(first) - np.arctanh(second)), MOST_CURVATURE * linear)


def _welch(
    gap: np.ndarray, variances: np.ndarray, freedoms: np.ndarray, covariance: np.ndarray
) -> np.ndarray:
    total = variances.sum(axis=0)
    variance = np.maximum(total - 2 * covariance, NO_VARIANCE * total)
    freedom = total**2 / np.sum(variances**2 / freedoms, axis=0)
    # A subject in both groups adds one degree of freedom, not two.
    freedom = np.where(covariance == 0, freedom, np.minimum(freedom, freedoms.max(axis=0)))
    return 2 * stdtr(freedom, -gap / np.sqrt(variance))
