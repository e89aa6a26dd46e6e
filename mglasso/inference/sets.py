"""Whether the correlations within a set of variables differ: as a whole, and for each variable.

The statistic is the sum of squared differences between two groups' correlations. Leaving out
subject k changes those differences by a vector d_k. If the groups are alike, the statistic varies
as the squared norm of the sum of the d_k with random signs, whose cumulants follow from the Gram
matrix of the d_k. So no labels are permuted, and the groups may differ in all but correlation.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc, fdtrc, ndtri

from mglasso.inference.cohort import Cohort, Group, simes
from mglasso.progress import progress

_CELLS_AT_ONCE = 2**18  # keeps the working arrays in the processor's cache
_LEAST_ROWS = 4  # but matrix products are slow on fewer variables than this
_NO_VARIANCE = 1e-5  # in single precision
_TINY = 1e-20  # keeps rounding error from passing for a difference
_MOST_FREEDOM = 1e4  # where χ² is as good as normal
_BLOCK_CELLS, _FEWEST_BLOCKS, _MOST_BLOCKS = 50_000, 64, 500


@dataclass(frozen=True)
class SetTest:
    """The tests of one set. A contrast that cannot be tested has NaN for its p-value and effect.

    An effect is the root mean square difference between correlations, less what noise adds.
    """

    contrast_p_values: np.ndarray  # (contrasts,)
    contrast_excess: np.ndarray  # the squared effects, which noise can make negative
    variable_contrast_p_values: np.ndarray  # (contrasts, variables)
    variable_contrast_excess: np.ndarray
    weights: np.ndarray  # of the contrasts, so that a small group's noise swamps no effect

    @property
    def p_value(self) -> float:
        return float(simes(self.contrast_p_values))

    @property
    def effect(self) -> float:
        return float(self._overall_effect(self.contrast_excess))

    @property
    def contrast_effects(self) -> np.ndarray:
        return np.sqrt(np.maximum(self.contrast_excess, 0))

    @property
    def variable_p_values(self) -> np.ndarray:
        return simes(self.variable_contrast_p_values)

    @property
    def variable_effects(self) -> np.ndarray:
        return self._overall_effect(self.variable_contrast_excess)

    @property
    def variable_contrast_effects(self) -> np.ndarray:
        return np.sqrt(np.maximum(self.variable_contrast_excess, 0))

    def _overall_effect(self, squares: np.ndarray) -> np.ndarray:
        tested = np.maximum(self.weights @ ~np.isnan(squares), _TINY)
        return np.sqrt(np.maximum(self.weights @ np.nan_to_num(squares) / tested, 0))


def assess_set(cohort: Cohort, columns: np.ndarray, variables: bool = False) -> SetTest:
    """Test whether the groups' correlation matrices differ on some of the variables.

    Parameters
    ----------
    cohort : Cohort
    columns : array of int
        The variables of the set.
    variables : bool, default=False
        Whether also to test each variable's correlations with the others of the set.
    """
    whole = np.full((2, len(cohort.contrasts)), np.nan)
    each = np.full((*whole.shape, len(columns)), np.nan)
    for c, contrast in enumerate(_contrasts(cohort, np.asarray(columns))):
        k = len(contrast.varying)
        if k < 2:
            continue
        gram = np.zeros((contrast.blocks, contrast.blocks))
        statistics = np.empty(k)
        for rows, differences, changes in contrast.slices(whole_rows=variables):
            statistics[rows] = np.vecdot(differences, differences)
            by_row, wide = changes.transpose(1, 0, 2), contrast.blocks <= k
            if variables:
                # Both products have the same eigenvalues, so the smaller one serves. Keeping the
                # diagonal makes the multipliers Gaussian: signs are too bold for a single row.
                products = by_row @ by_row.mT if wide else by_row.mT @ by_row
                own = np.vecdot(by_row, by_row).astype(float)
                each[:, c, contrast.varying[rows]] = (
                    _p_value(statistics[rows], own, products),
                    (statistics[rows] - own.sum(axis=1)) / (k - 1),
                )
            flat = changes.reshape(contrast.blocks, -1)
            gram += products.sum(axis=0) if variables and wide else flat @ flat.T
        own, entries = gram.diagonal(), k * (k - 1) / (1 if variables else 2)
        whole[:, c] = (
            _p_value(statistics.sum(), own, (gram - np.diag(own)).astype(np.float32)),
            (statistics.sum() - own.sum()) / entries,
        )
    return SetTest(whole[0], whole[1], each[0], each[1], cohort.contrast_weights)


def brown(p_values: np.ndarray, dependence: np.ndarray) -> float:
    """Combine dependent two-sided tests by the sum of their χ² values, after Brown.

    Parameters
    ----------
    p_values : array of shape (m,)
        Those that are NaN are left out.
    dependence : array of shape (m, m)
        The correlations between the tests' statistics.
    """
    known = np.flatnonzero(~np.isnan(p_values))
    if not len(known):
        return 1.0
    surplus = np.sum(ndtri(p_values[known] / 2) ** 2 - 1)
    return float(chdtrc(*_as_chi_squared(surplus, dependence[np.ix_(known, known)])))


class _Jackknife:
    """One group's correlations, and what they become as each block of subjects is left out."""

    def __init__(self, group: Group, columns: np.ndarray, block_of_subject: np.ndarray) -> None:
        self.blocks, block, sizes = np.unique(
            block_of_subject[group.subjects], return_inverse=True, return_counts=True
        )
        n, count = group.size, len(self.blocks)
        self._scores = group.scores[columns].astype(np.float32)
        order = np.argsort(block, kind="stable")
        place = np.arange(n) - np.repeat(np.cumsum(sizes) - sizes, sizes)
        # NumPy multiplies stacks of matrices slowly if their inner size is 1.
        left_out = np.zeros((count, max(sizes.max(), 2), len(columns)), np.float32)
        left_out[block[order], place] = self._scores.T[order]
        # Leaving a block out moves the means too. Shifted so, its cross-products allow for that.
        shifts = left_out.sum(axis=1) * ((np.sqrt(n / (n - sizes)) - 1) / sizes)[:, None]
        left_out[block[order], place] += shifts[block[order]]
        left = 1 - np.einsum("bsi,bsi->bi", left_out, left_out)
        self._scales = (left > _NO_VARIANCE) / np.sqrt(np.maximum(left, _NO_VARIANCE))
        # Covariates leave the scores fewer degrees of freedom than the jackknife takes them for.
        root = np.float32(((count - 1) / count * (n - 1) / max(n - 1 - group.spent, 1)) ** 0.25)
        self._scales *= root
        self._left_out = left_out * self._scales[:, None]

    def __call__(self, rows: slice, columns: slice) -> tuple[np.ndarray, np.ndarray]:
        correlations = self._scores[rows] @ self._scores[columns].T
        changes = correlations * self._scales[:, None, columns]
        changes *= self._scales[:, rows, None]
        changes -= self._left_out[:, :, rows].mT @ self._left_out[:, :, columns]
        changes -= changes.mean(axis=0)
        return correlations, changes


class _Contrast:
    """The difference between two groups' correlations, on the variables that vary in both."""

    def __init__(self, a: Group, b: Group, columns: np.ndarray, seed: int) -> None:
        testable = all(len(g.distinct) > 1 and g.size - g.spent > 3 for g in (a, b))
        varies = a.scores[columns].any(axis=1) & b.scores[columns].any(axis=1)
        self.varying = np.flatnonzero(varies & testable)
        if len(self.varying):
            block, self._only_a = _blocks(a, b, len(columns), seed)
            self.blocks = block.max() + 1
            self._a, self._b = (_Jackknife(g, columns[self.varying], block) for g in (a, b))

    def slices(self, whole_rows: bool) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
        """Yield some rows, their differences, and the (blocks, rows, columns) changes in those.

        Unless whole rows are asked for, the columns start at the first row and only entries above
        the diagonal are kept.
        """
        k = len(self.varying)
        step = max(_CELLS_AT_ONCE // (self.blocks * k), _LEAST_ROWS) if k else 1
        for start in progress(range(0, k, step), "Comparing correlations"):
            rows = slice(start, min(start + step, k))
            columns = slice(0 if whole_rows else start, k)
            (first, in_a), (second, in_b) = self._a(rows, columns), self._b(rows, columns)
            differences = first - second
            changes = np.zeros((self.blocks, *differences.shape), np.float32)
            changes[: len(in_a)] = in_a
            changes[self._only_a :] -= in_b
            own = np.arange(rows.stop - start)
            i, j = (own, own + start) if whole_rows else np.tril_indices(len(own))
            differences[i, j] = changes[:, i, j] = 0
            yield rows, differences, changes


def _contrasts(cohort: Cohort, columns: np.ndarray) -> Iterator[_Contrast]:
    for a, b in cohort.contrasts:
        yield _Contrast(cohort.groups[a], cohort.groups[b], columns, cohort.seed)


def _blocks(a: Group, b: Group, variables: int, seed: int) -> tuple[np.ndarray, int]:
    """Number each subject's block: those only in `a`, those in both, then those only in `b`.

    Also returns how many are only in `a`. A block is one subject, unless that would cost too much.
    """
    most = np.clip(_BLOCK_CELLS // variables, _FEWEST_BLOCKS, _MOST_BLOCKS)
    both = np.intersect1d(a.subjects, b.subjects)
    kinds = np.setdiff1d(a.subjects, both), both, np.setdiff1d(b.subjects, both)
    block = np.zeros(max(a.subjects[-1], b.subjects[-1]) + 1, dtype=int)
    rng, first = np.random.default_rng(seed), 0
    for subjects in kinds:
        block[subjects] = first + rng.permutation(len(subjects)) % most
        first += min(len(subjects), most)
    return block, min(len(kinds[0]), most)


def _p_value(statistic: np.ndarray, own: np.ndarray, form: np.ndarray) -> np.ndarray:
    """The tail of a quadratic form in the multipliers. `own` is each block's part of its mean."""
    mean = own.sum(axis=-1)
    freedom, value = _as_chi_squared(statistic - mean, form)
    # F in place of χ² allows for the error in that mean, which a few subjects may dominate.
    subjects = np.maximum(mean**2 / np.maximum(np.vecdot(own, own), _TINY), 1)
    return fdtrc(freedom, freedom * subjects, value / freedom)


def _as_chi_squared(surplus: np.ndarray, form: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The degrees of freedom and value of a χ² with the quadratic form's first three cumulants."""
    second, third = (np.vecdot(m, form).sum(axis=-1, dtype=float) for m in (form, form @ form.mT))
    second = np.maximum(second, _TINY)
    freedom = 1 / np.clip(np.maximum(third, 0) ** 2 / second**3, 1 / _MOST_FREEDOM, 1)
    return freedom, np.maximum(freedom + surplus * np.sqrt(freedom / second), 0)
