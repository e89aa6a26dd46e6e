"""Which of many gene sets differ between the groups, and which differ more than random sets."""

import warnings
from collections.abc import Hashable, Iterable, Mapping
from math import perm

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.stats import false_discovery_control, pearson3

from mglasso.dataset import Dataset
from mglasso.errors import InputError, listing
from mglasso.estimation import checks
from mglasso.inference.cohort import Cohort
from mglasso.inference.sets import assess_set
from mglasso.progress import progress

MAX_SET_SIZE = 5000
_TOP_GENES = 5
_BACKGROUND = 2000  # random sets come from this many genes, if the data have more


def scan_gene_sets(
    X: ArrayLike,
    y: ArrayLike,
    sets: Mapping[str, Iterable[Hashable]],
    *,
    subjects: ArrayLike | None = None,
    screen_samples: bool = True,
    seed: int = 0,
) -> pd.DataFrame:
    """Test each gene set for correlations that differ between the groups, and rank the sets.

    Parameters
    ----------
    X : array or DataFrame of shape (n_samples, n_genes)
        Random sets are drawn from all of its columns.
    y : array of shape (n_samples,)
        Each sample's group. Two groups or more.
    sets : mapping
        Each set's name and its columns of `X`: labels for a DataFrame, positions for an array.
        Genes that `X` lacks are ignored, and a set left with fewer than two is not tested.
    subjects : array of shape (n_samples,), optional
        Each sample's subject, if some samples are paired or repeated.
    screen_samples : bool, default=True
        Leave out failed samples and take near copies for one subject, with a warning, and refuse
        a code for missing values such as −999.
    seed : int, default=0
        Seeds the few random choices that large inputs need.

    Returns
    -------
    DataFrame
        One row a set, best first, with `gene_set`, `genes`, `effect`, `p_value`, `q_value`,
        `random_effect`, `competitive_p_value`, `competitive_q_value` and `top_genes`.
    """
    if not isinstance(sets, Mapping) or any(isinstance(genes, str) for genes in sets.values()):
        raise InputError("sets must map each set's name to a list of columns of X.")
    named = {name: [str(gene) for gene in genes] for name, genes in sets.items()}
    return scan_dataset(_as_dataset(X, y, subjects, screen_samples), named, seed)


def scan_dataset(
    dataset: Dataset, sets: Mapping[str, Iterable[str]], seed: int = 0
) -> pd.DataFrame:
    """The table of `scan_gene_sets`, for a data set that is already prepared.

    Parameters
    ----------
    dataset : Dataset
    sets : mapping
        Each set's name and its variables.
    seed : int, default=0
    """
    cohort = Cohort.of(dataset, seed)
    table = assess_sets(dataset, cohort, sets)
    if table.p_value.isna().all():
        raise InputError(
            f"No set has two of the data's variables, which go by {listing(dataset.variables, 3)}."
        )
    tested = table[table.p_value.notna()]
    average, competitive = _against_random_sets(cohort, tested.genes, tested.mean_square)
    noise = (tested.mean_square - tested.effect**2).median()
    table["random_effect"] = np.sqrt(max(average - noise, 0))
    # Noise alone makes a set of closely correlated genes stand out more often than a random one.
    table["competitive_p_value"] = np.maximum(competitive, tested.p_value)
    table["competitive_q_value"] = q_values(table.competitive_p_value)
    table["top_genes"] = table.pop("top_genes")
    table = table.sort_values(["competitive_p_value", "p_value"], ignore_index=True)
    return table.drop(columns="mean_square")


def describe_scan(dataset: Dataset) -> list[str]:
    """Say in sentences how `scan_dataset` tests the sets, for a methods paragraph.

    Parameters
    ----------
    dataset : Dataset
    """
    p = len(dataset.variables)
    sampled = f" (from a random sample of {_BACKGROUND:,} or more of them)" * (p > _BACKGROUND)
    return [
        "Each gene set was tested for equal correlation matrices in all groups. The statistic was "
        "the sum of squared differences between two groups' correlations of normal scores, and "
        "its null distribution was a three-cumulant approximation to that of jackknife values "
        "with random signs.",
        *["Every two groups were compared, and their p-values were combined by Simes' method."]
        * (len(dataset.groups) > 2),
        "A competitive test compared the same sum with those of random sets of the same size, "
        f"drawn from the {p:,} genes analysed{sampled}, by a Pearson type III curve with their "
        "first three moments. The larger of its p-value and the first was kept, and ranks the "
        "sets.",
        "Both were adjusted over the sets by the Benjamini–Hochberg procedure.",
        "A set's effect is the root mean square difference between the groups' correlations, "
        "after subtracting their sampling variance.",
    ]


def assess_sets(
    dataset: Dataset, cohort: Cohort, sets: Mapping[str, Iterable[str]]
) -> pd.DataFrame:
    """Test each set on its own. `mean_square` is its squared effect with the noise still in.

    Parameters
    ----------
    dataset : Dataset
    cohort : Cohort
        That of `dataset`.
    sets : mapping
        Each set's name and its variables.
    """
    if len(dataset.groups) < 2:
        raise InputError(f"Differences need two groups, but there is only '{dataset.groups[0]}'.")
    position = {name: column for column, name in enumerate(dataset.variables)}
    members = {
        name: np.array(sorted({position[gene] for gene in genes if gene in position}), dtype=int)
        for name, genes in sets.items()
    }
    if large := [str(name) for name, columns in members.items() if len(columns) > MAX_SET_SIZE]:
        raise InputError(f"A set may have {MAX_SET_SIZE:,} genes. Leave out {listing(large)}.")
    rows = []
    for name, columns in progress(members.items(), "Testing sets"):
        row = {"gene_set": name, "genes": len(columns), "top_genes": ""}
        if len(columns) >= 2:
            test = assess_set(cohort, columns)
            by_gene = _squared_differences(cohort, columns).sum(axis=1, dtype=float)
            top = columns[np.argsort(-by_gene, kind="stable")[:_TOP_GENES]]
            row |= {
                "effect": test.effect,
                "p_value": test.p_value,
                "mean_square": by_gene.sum() / perm(len(columns), 2),
                "top_genes": ", ".join(dataset.variables[column] for column in top),
            }
        rows.append(row)
    names = ["gene_set", "genes", "effect", "p_value", "q_value", "mean_square", "top_genes"]
    table = pd.DataFrame(rows, columns=names)
    return table.assign(q_value=q_values(table.p_value))


def q_values(p_values: pd.Series) -> pd.Series:
    """Benjamini and Hochberg's q-values.

    Parameters
    ----------
    p_values : Series
        NaN marks a test that was not made. It stays NaN, and is not counted.
    """
    made = p_values.dropna().astype(float)
    return pd.Series(false_discovery_control(made), made.index).reindex(p_values.index)


def _squared_differences(cohort: Cohort, columns: np.ndarray) -> np.ndarray:
    """Between two groups' correlations, for every pair, averaged over the contrasts."""
    scores = [group.scores[columns].astype(np.float32) for group in cohort.groups]
    correlations = [table @ table.T for table in scores]
    total = np.zeros_like(correlations[0])
    for (a, b), weight in zip(cohort.contrasts, cohort.contrast_weights.tolist(), strict=True):
        difference = correlations[a] - correlations[b]
        constant = ~(scores[a].any(axis=1) & scores[b].any(axis=1))
        difference[constant] = difference[:, constant] = 0
        total += weight * difference**2
    np.fill_diagonal(total, 0)
    return total


def _against_random_sets(
    cohort: Cohort, sizes: pd.Series, mean_squares: pd.Series
) -> tuple[float, np.ndarray]:
    """The mean square of a random set, and the share of those of each size that reach the set's."""
    p = len(cohort.groups[0].scores)
    m = min(p, max(_BACKGROUND, sizes.max() + _BACKGROUND // 2))
    background = np.sort(np.random.default_rng(cohort.seed).choice(p, m, replace=False))
    average, variance, third = _subset_moments(_squared_differences(cohort, background), sizes)
    shares, varies = np.ones(len(sizes)), (variance > 0) & (sizes < m)
    k, variance, third = sizes[varies], variance[varies], third[varies]
    # Where the background is itself a sample of the genes, its average has an error too.
    widening = (1 / k + 1 / m - 2 / p) / (1 / k - 1 / m)
    score = (mean_squares[varies] - average) / np.sqrt(variance * widening)
    shares[varies] = pearson3.sf(score, np.maximum(third / variance**1.5, 0))
    return average, shares


def _subset_moments(
    matrix: np.ndarray, sizes: Iterable[int]
) -> tuple[float, np.ndarray, np.ndarray]:
    """The mean, variance and third central moment of the mean of a random principal submatrix.

    The matrix is symmetric, and its diagonal does not count. A product of two or three of its
    entries lies in the submatrix with a chance that depends only on how many different rows it
    touches, so the products are summed by that number, as for Mantel's statistic.
    """
    m = len(matrix)
    average = matrix.sum(dtype=float) / perm(m, 2)
    e = matrix - matrix.dtype.type(average)
    np.fill_diagonal(e, 0)
    rows, row_squares = e.sum(axis=1, dtype=float), np.vecdot(e, e).astype(float)
    squares, cubes = row_squares.sum(), np.vecdot(e * e, e).sum(dtype=float)
    triangles = np.vecdot(e @ e.T, e).sum(dtype=float)
    adjacent = rows @ row_squares - cubes  # one entry twice, and one that shares a row with it
    stars = np.sum(rows**3) - 3 * adjacent - cubes
    paths = rows @ (e @ rows.astype(e.dtype)) - 2 * adjacent - cubes - triangles
    second = {2: 2 * squares, 3: 4 * (rows @ rows - squares)}
    third = {
        2: 4 * cubes,
        3: 24 * adjacent + 8 * triangles,
        4: 8 * stars + 24 * paths - 24 * adjacent - 12 * cubes,
        5: -24 * (2 * adjacent + triangles + stars + 2 * paths),
    }
    # The entries add up to 0, and so do all their products.
    second[4], third[6] = -sum(second.values()), -sum(third.values())

    def moment(sums: dict[int, float], power: int, k: int) -> float:
        terms = (total * (perm(k, n) / perm(m, n)) for n, total in sums.items() if n <= k)
        return sum(terms) / perm(k, 2) ** power

    moments = np.array([(moment(second, 2, k), moment(third, 3, k)) for k in sizes])
    return average, *moments.T


def _as_dataset(X: ArrayLike, y: ArrayLike, subjects: ArrayLike | None, screen: bool) -> Dataset:
    if np.ndim(X) != 2:
        raise InputError("X must be a dense table, with samples in rows and genes in columns.")
    table = pd.DataFrame(X)
    names = table.columns.map(str)
    if names.has_duplicates:
        raise InputError(f"Columns of X share a name: {listing(names[names.duplicated()])}.")
    try:
        values = table.to_numpy(dtype=float, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(f"X must hold only numbers ({error}).") from None
    if not (finite := np.isfinite(values).all(axis=0)).all():
        raise InputError(f"X has missing or infinite values in {listing(names[~finite])}.")
    group_index, groups = _numbered(y, "y", len(values))
    subject_index = None if subjects is None else _numbered(subjects, "subjects", len(values))[0]
    checks.check_sizes(np.bincount(group_index).tolist(), None, groups)
    rows, copies = np.arange(len(values)), None
    if screen:
        samples = list(table.index) if hasattr(X, "columns") else [f"row {k}" for k in rows]
        kept, copies, notes = checks.screen(
            values, group_index, samples, list(names), None, groups, subjects is None
        )
        rows = rows[kept]
        for note in notes:
            warnings.warn(note, stacklevel=3)
    subject_index = copies if subject_index is None else subject_index[rows]
    return Dataset(
        values=values[rows],
        samples=[str(row) for row in rows],
        variables=list(names),
        groups=groups,
        group_index=group_index[rows],
        subjects=None if subject_index is None else [str(number) for number in subject_index],
    )


def _numbered(labels: ArrayLike, name: str, count: int) -> tuple[np.ndarray, list[str]]:
    numbers, distinct = pd.factorize(np.ravel(np.asarray(labels, dtype=object)), sort=True)
    if len(numbers) != count or (numbers < 0).any():
        raise InputError(f"{name} must hold a label for each of the {count} rows of X.")
    return numbers, [str(label) for label in distinct]
