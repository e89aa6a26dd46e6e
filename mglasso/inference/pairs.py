"""Each group's correlation or direct link for given pairs, with intervals and tests."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.special import stdtr, stdtrit

from mglasso.inference.cohort import Cohort, Group, simes

NO_VARIANCE = 1e-7  # a smaller share of a variable's variance is rounding error
_LARGEST_CORRELATION = 1 - 1e-6  # keeps Fisher's z finite, in single precision too
_RIDGE = 1e-10  # lets constant and collinear neighbours through
_CELLS_AT_ONCE = 2**17  # keeps the working arrays in the processor's cache


@dataclass(frozen=True)
class Estimates:
    """Correlations of m pairs in L groups. Where a group cannot give one, its figures are NaN."""

    estimate: np.ndarray  # (L, m)
    variance: np.ndarray  # (L, m), of Fisher's z
    freedom: np.ndarray  # (L, m), that variance's degrees of freedom
    contrast_p_values: np.ndarray  # (contrasts, m)

    @property
    def p_values(self) -> np.ndarray:
        """For each pair, the test that it is the same in all groups."""
        return simes(self.contrast_p_values)

    def interval(self) -> tuple[np.ndarray, np.ndarray]:
        """The ends of each 95% interval, which are -1 and 1 where there is no estimate."""
        z = np.arctanh(self.estimate)
        margin = np.sqrt(self.variance) * stdtrit(self.freedom, 0.975)
        return np.fmax(np.tanh(z - margin), -1), np.fmin(np.tanh(z + margin), 1)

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


def correlations(cohort: Cohort, i: np.ndarray, j: np.ndarray) -> Estimates:
    """Estimate and test the correlations of the normal scores of pairs of variables.

    Parameters
    ----------
    cohort : Cohort
    i, j : arrays of shape (m,)
        The pairs' columns.
    """
    tables = [(group.scores, group.design_effect_of_scores) for group in cohort.groups]
    nothing = sparse.csr_array((len(i), len(cohort.groups[0].scores)), dtype=bool)
    return _estimates(cohort, tables, np.column_stack([i, j]).astype(int), nothing)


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
    ends = np.column_stack([i, j]).astype(int)
    tables = [(group.values, group.design_effect_of_values) for group in cohort.groups]
    return _estimates(cohort, tables, ends, _neighbours(graph, ends))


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
    return np.arctanh(np.clip(correlation, -_LARGEST_CORRELATION, _LARGEST_CORRELATION))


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
        others = table[given]
        root = np.linalg.cholesky(others @ others.mT + _RIDGE * np.eye(k))
        basis = np.linalg.inv(root) @ others
        residuals -= residuals @ basis.mT @ basis
        leverages = leverages + np.einsum("mkn,mkn->mn", basis, basis)
    squares = np.vecdot(residuals, residuals)[..., None]
    residuals *= (squares > NO_VARIANCE) / np.sqrt(np.maximum(squares, NO_VARIANCE))
    return residuals, leverages


def _estimates(
    cohort: Cohort,
    tables: list[tuple[np.ndarray, float]],
    ends: np.ndarray,
    given: sparse.csr_array,
) -> Estimates:
    groups, contrasts = cohort.groups, cohort.contrasts
    subjects = [np.unique(group.subjects, return_index=True) for group in groups]
    shared = [
        np.intersect1d(subjects[a][0], subjects[b][0], return_indices=True)[1:]
        for a, b in contrasts
    ]
    z, variance, freedom = np.empty((3, len(groups), len(ends)))
    covariance = np.empty((len(contrasts), len(ends)))
    for rows, neighbours in _batches(given, max(group.size for group in groups)):
        influence = []
        for l, (group, (table, design_effect)) in enumerate(zip(groups, tables, strict=True)):
            z[l, rows], changes = _leave_one_out(*_regress(table, ends[rows], neighbours))
            by_subject, variance[l, rows], freedom[l, rows] = _jackknife(
                changes, subjects[l][1], neighbours.shape[1], group.spent, design_effect
            )
            influence.append(by_subject)
        for c, ((a, b), (in_a, in_b)) in enumerate(zip(contrasts, shared, strict=True)):
            covariance[c, rows] = np.vecdot(influence[a][:, in_a], influence[b][:, in_b])
    unknown = np.isnan(z + variance)
    z[unknown] = variance[unknown] = freedom[unknown] = np.nan
    p_values = np.empty_like(covariance)
    for c, (a, b) in enumerate(contrasts):
        # Few distinct values often agree perfectly by chance, and Fisher's z is then unbounded.
        untied = np.minimum(groups[a].untied, groups[b].untied)[ends].min(axis=1)
        limit = np.arctanh(1 - 1 / untied)
        first, second = np.clip(z[[a, b]], -limit, limit)
        p_values[c] = _welch(first - second, variance[[a, b]], freedom[[a, b]], covariance[c])
    return Estimates(np.tanh(z), variance, freedom, p_values)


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
    return np.where(residuals.any(axis=2).all(axis=1), fisher_z(correlation), np.nan), changes


def _jackknife(
    changes: np.ndarray,
    starts: np.ndarray,
    neighbours: int,
    on_covariates: float,
    design_effect: float,
) -> tuple[np.ndarray, Any, Any]:
    """Each subject's influence on Fisher's z, the variance of z, and its degrees of freedom."""
    n, subjects = changes.shape[1], len(starts)
    spent = neighbours + 3 + on_covariates
    totals = changes if subjects == n else np.add.reduceat(changes, starts, axis=1)
    if n <= spent or subjects < 2:
        return totals, np.nan, np.nan
    # In Gaussian data the plain jackknife is too large by n / (n - neighbours - 3) on average.
    totals *= (1 - (neighbours + 3) / n) * np.sqrt(subjects / max(subjects - spent, 1))
    # It is noisy too, and among many pairs the chance underestimates would be the discoveries.
    variance = np.maximum(np.vecdot(totals, totals), design_effect / (n - spent))
    return totals, variance, max(subjects - spent + 1, 1)


def _welch(
    difference: np.ndarray, variances: np.ndarray, freedoms: np.ndarray, covariance: np.ndarray
) -> np.ndarray:
    total = variances.sum(axis=0)
    variance = np.maximum(total - 2 * covariance, NO_VARIANCE * total)
    freedom = total**2 / np.sum(variances**2 / freedoms, axis=0)
    # A subject in both groups adds one degree of freedom, not two.
    freedom = np.where(covariance == 0, freedom, np.minimum(freedom, freedoms.max(axis=0)))
    return 2 * stdtr(freedom, -np.abs(difference) / np.sqrt(variance))
