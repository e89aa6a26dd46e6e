"""Checks of the solver's input, with errors that name the group and the variable."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import lapack

from mglasso.errors import InputError
from mglasso.limits import check_size
from mglasso.solver.compilation import kernel
from mglasso.solver.penalties import Penalty
from mglasso.solver.solution import Solution

_ASYMMETRY = 1e-6  # as a correlation; passes matrices that were computed in single precision


def shared_columns(tables: Any) -> tuple | None:
    """The column names of tables that have them, which must not be matched by position alone."""
    tables = () if isinstance(tables, np.ndarray) else tables
    headers = {tuple(table.columns) for table in tables if hasattr(table, "columns")}
    if len(headers) > 1:
        raise InputError("The groups' columns differ in name or order. Give all the same columns.")
    return headers.pop() if headers else None


def as_stack(covariances: ArrayLike) -> np.ndarray:
    """Return an (L, p, p) array in the one layout that the kernels are compiled for."""
    try:
        stack = np.asarray(covariances, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"covariances must be numeric matrices of one size: {error}") from None
    if stack.ndim != 3 or stack.shape[1] != stack.shape[2] or not stack.size:
        raise InputError(
            f"covariances must have shape (groups, p, p), not {stack.shape}. Pass one matrix as "
            "[S], and give samples to MultiplicativeGraphicalLasso().fit(X, y) instead."
        )
    check_size(stack.shape[1], len(stack))
    return stack if stack.flags.carray else stack.copy()


def check_covariances(stack: np.ndarray) -> None:
    p = stack.shape[1]
    correlation, shrink = np.empty((p, p), np.float32), np.empty(p)
    for l, matrix in enumerate(stack):
        if not _standardise(matrix, correlation, shrink):
            raise InputError(f"The covariance of group {l} {_first_fault(matrix)}.")
        _, failed = lapack.spotrf(correlation.T, lower=True, overwrite_a=True, clean=False)
        if failed:
            raise InputError(
                f"The covariance of group {l} is not positive semidefinite: variable {failed - 1} "
                "has covariances with the earlier variables that no data could give. Computing "
                "each pair from different samples, to skip missing values, is a common cause."
            )


def _first_fault(matrix: np.ndarray) -> str:
    if not np.isfinite(matrix).all():
        broken = ~np.isfinite(matrix)
        i = np.argmax(broken.sum(axis=0) + broken.sum(axis=1))
        j = np.argmax(broken[i] | broken[:, i])
        return f"has a NaN or infinite entry for variable {i} (with variable {j})"
    variances = matrix.diagonal()
    if variances.min() <= 0:
        return (
            f"gives variable {variances.argmin()} a variance of {variances.min():g}. "
            "Variances must be positive, so leave out constant variables"
        )
    gap = np.abs(matrix - matrix.T) / np.outer(np.sqrt(variances), np.sqrt(variances))
    i, j = np.unravel_index(gap.argmax(), gap.shape)
    return (
        f"is not symmetric: variable {i} has {matrix[i, j]:g} with variable {j}, "
        f"which has {matrix[j, i]:g} with it"
    )


@kernel
def _standardise(matrix: np.ndarray, out: np.ndarray, shrink: np.ndarray) -> bool:
    """Write the upper triangle of the correlations. Return whether they are finite and symmetric.

    The diagonal is raised by the rounding error of single precision, so singular matrices pass.
    """
    p = len(matrix)
    for i in range(p):
        shrink[i] = 1 / np.sqrt(matrix[i, i])
    sound = True
    for i in range(p):
        for j in range(i, p):
            by = shrink[i] * shrink[j]
            out[i, j] = matrix[i, j] * by
            sound &= abs(matrix[i, j] - matrix[j, i]) * by <= _ASYMMETRY
        out[i, i] = 1 + 5e-7 * p
    return sound


def as_weights(weights: ArrayLike | None, groups: int) -> np.ndarray:
    if weights is None:
        return np.ones(groups)
    array = np.array(weights, dtype=np.float64)
    if array.shape != (groups,):
        raise InputError(f"weights must hold one number for each of the {groups} groups.")
    for l, weight in enumerate(array):
        if not 0 < weight < np.inf:
            raise InputError(f"The weight of group {l} must be positive, not {weight:g}.")
    return array


def as_support(support: ArrayLike | None, p: int) -> np.ndarray:
    if support is None:
        return np.ones((1, p), bool)
    mask = np.asarray(support, dtype=bool)
    if mask.shape != (p, p):
        raise InputError(f"support must have shape {(p, p)}, not {mask.shape}.")
    return np.ascontiguousarray(mask | mask.T)


def as_penalty_weights(weights: Any, variables: int | Sequence) -> np.ndarray:
    """Return symmetric (p, p) weights, or one row of ones for None.

    `variables` is their number or their names. A labelled table is matched with the names, and
    pairs that it lacks weigh 1.
    """
    p, names = (variables, None) if isinstance(variables, int) else (len(variables), variables)
    if weights is None:
        return np.ones((1, p))
    if hasattr(weights, "columns") and hasattr(weights, "loc"):
        weights = _by_name(weights, weights.columns if names is None else names)
    try:
        array = np.asarray(weights, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"penalty_weights must be a matrix of numbers: {error}") from None
    if array.shape != (p, p):
        raise InputError(f"penalty_weights must have shape {(p, p)}, not {array.shape}.")

    def first(wrong: np.ndarray) -> str:
        i, j = divmod(int(wrong.argmax()), p)
        a, b = (i, j) if names is None else (names[i], names[j])
        return f"the pair ({a}, {b}) has {array[i, j]:g}"

    if (wrong := ~((array >= 0) & (array < np.inf))).any():
        raise InputError(f"penalty_weights must be finite and not negative, but {first(wrong)}.")
    if not np.array_equal(array, array.T):
        if (wrong := ~np.isclose(array, array.T, rtol=_ASYMMETRY, atol=0)).any():
            raise InputError(f"penalty_weights must be symmetric, but {first(wrong)} one way only.")
        array = (array + array.T) / 2
    return array if array.flags.carray else array.copy()


def _by_name(table: Any, names: Sequence) -> Any:
    table, wanted = table.rename(index=str, columns=str), list(map(str, names))
    for side, labels in ("row", table.index), ("column", table.columns):
        if labels.has_duplicates:
            twice = labels[labels.duplicated()][0]
            raise InputError(f"penalty_weights has more than one {side} named {twice!r}.")
    if alone := sorted(set(table.index) ^ set(table.columns)):
        raise InputError(
            f"penalty_weights needs the same names on its rows and columns, but {alone[0]!r} is "
            "only on one side."
        )
    if not table.index.isin(wanted).any():
        raise InputError(f"penalty_weights names none of the variables, such as {wanted[0]!r}.")
    return table.reindex(index=wanted, columns=wanted, fill_value=1.0)


def as_start(start: Solution | ArrayLike, shape: tuple[int, ...]) -> np.ndarray:
    stack = np.asarray(start.precision if isinstance(start, Solution) else start, dtype=np.float64)
    if stack.shape != shape:
        raise InputError(f"start must have the covariances' shape {shape}, not {stack.shape}.")
    return as_stack(stack)


def check_stopping(tol: float, max_iter: int) -> None:
    if not (tol >= 0 and max_iter >= 0):
        raise InputError(f"tol and max_iter must not be negative: {tol} and {max_iter}.")


def as_penalty(penalty: Penalty, groups: int) -> Penalty:
    for name, strength in zip(penalty._fields, penalty, strict=True):
        if not 0 <= strength < np.inf:
            raise InputError(f"The penalty {name} must be finite and not negative: {strength}.")
    return type(penalty)(*map(float, penalty)).simplified(groups)
