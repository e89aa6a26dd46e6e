"""Check any candidate against the optimality conditions.

This is the tests' oracle, so it is plain NumPy and shares no arithmetic with the solvers.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike

from mglasso.errors import InputError
from mglasso.solver.validation import as_penalty_weights, shared_columns

Violations = dict[str, np.ndarray]  # by condition; of shape (L,), (p, p) or (L, p, p)


@dataclass(frozen=True)
class Failure:
    """How badly one condition fails, and where.

    The rows of `where` come worst first. Each is (group, i, j) with i ≤ j, or (i, j) for a
    condition that joins the groups, or (group,) for one on a whole matrix.
    """

    violation: float
    where: np.ndarray


@dataclass(frozen=True)
class KKTReport:
    """The largest violation, which is free of units, and the conditions that exceed `tol`.

    The residual is infinite for a candidate outside the problem's domain.
    """

    residual: float
    failures: dict[str, Failure]

    @property
    def satisfied(self) -> bool:
        return not self.failures

    def __bool__(self) -> bool:
        return self.satisfied

    def __str__(self) -> str:
        verdict = "hold" if self.satisfied else "fail"
        lines = [f"The optimality conditions {verdict}: the residual is {self.residual:.3g}."]
        for condition, failure in self.failures.items():
            place = failure.where[0].tolist()
            lines.append(
                f"  {condition}: fails in {len(failure.where)} place(s), "
                f"worst at {place} by {failure.violation:.3g}"
            )
        return "\n".join(lines)


def check_kkt(
    covariances: ArrayLike,
    precision: ArrayLike,
    lam: float,
    mu: float,
    *,
    weights: ArrayLike | None = None,
    penalty_weights: ArrayLike | None = None,
    support: ArrayLike | None = None,
    tol: float = 1e-6,
) -> KKTReport:
    """Say whether `precision` is a stationary point of the multiplicative graphical lasso.

    Parameters
    ----------
    covariances, precision : arrays of shape (L, p, p), or (p, p) for one group
    lam, mu : the penalties. With both zero, each group is checked as an unpenalised fit.
    weights : array of shape (L,), the weights of the groups' likelihoods; ones by default
    penalty_weights : array or DataFrame of shape (p, p), as the solver takes it; ones by default
    support : boolean array of shape (p, p), the pairs that may be nonzero; all by default
    tol : the largest violation that passes

    Returns
    -------
    KKTReport
        With g_l = w_l (S_l − Ω_l⁻¹)_ij, its failures are among:

        - "finite", "symmetric", "positive definite", and "support" (zero outside it);
        - "shared zeros": Ω_l = 0 in every group wherever Θ = 0;
        - "zero": |Σ g_l| ≤ λ where Θ = 0;
        - "nonzero": Σ γ_l g_l + λ sign θ = 0 elsewhere, and "diagonal": the same without λ;
        - "gamma": θ (g_l − mean g) + 2μ (γ_l − 1) = 0.

        Violations in the units of S are divided by √(S̄_ii S̄_jj).
    """
    _require_nonnegative(lam=lam, mu=mu, tol=tol)
    if lam == mu == 0:
        conditions = partial(_group_conditions, 0.0, 0.0)
    else:
        conditions = partial(_multiplicative_conditions, lam, mu)
    return _check(conditions, covariances, precision, weights, penalty_weights, support, tol)


def check_group_kkt(
    covariances: ArrayLike,
    precision: ArrayLike,
    lam1: float,
    lam2: float,
    *,
    weights: ArrayLike | None = None,
    penalty_weights: ArrayLike | None = None,
    support: ArrayLike | None = None,
    tol: float = 1e-6,
) -> KKTReport:
    """Say whether `precision` minimises the group graphical lasso.

    Parameters
    ----------
    lam1, lam2 : the penalties of `group_graphical_lasso`
    covariances, precision, weights, penalty_weights, support, tol : as in `check_kkt`

    Returns
    -------
    KKTReport
        Beyond the conditions on the domain, its failures are among:

        - "zero": ‖soft(g, λ1)‖₂ ≤ λ2 where every group has a zero;
        - "zero in one group": |g_l| ≤ λ1 where only some groups have;
        - "nonzero": g_l + λ1 sign Ω_l + λ2 Ω_l / ‖Ω‖₂ = 0, and "diagonal": g_l = 0.
    """
    _require_nonnegative(lam1=lam1, lam2=lam2, tol=tol)
    conditions = partial(_group_conditions, lam1, lam2)
    return _check(conditions, covariances, precision, weights, penalty_weights, support, tol)


def check_fused_kkt(
    covariances: ArrayLike,
    precision: ArrayLike,
    lam1: float,
    lam2: float,
    *,
    weights: ArrayLike | None = None,
    penalty_weights: ArrayLike | None = None,
    support: ArrayLike | None = None,
    tol: float = 1e-6,
) -> KKTReport:
    """Say whether `precision` minimises the fused graphical lasso.

    Parameters
    ----------
    lam1, lam2 : the penalties of `fused_graphical_lasso`
    covariances, precision, weights, penalty_weights, support, tol : as in `check_kkt`

    Returns
    -------
    KKTReport
        An entry is optimal if raising or lowering it in any stretch of consecutive groups, where
        it has one value, does not lower the objective. The violation is the rate of descent for
        each group moved. Beyond the conditions on the domain, the failures are "zero" and
        "nonzero", by that value and at the stretch's first group, and "diagonal": g_l = 0.
    """
    _require_nonnegative(lam1=lam1, lam2=lam2, tol=tol)
    conditions = partial(_fused_conditions, lam1, lam2)
    return _check(conditions, covariances, precision, weights, penalty_weights, support, tol)


def _multiplicative_conditions(
    lam: float, mu: float, omega: np.ndarray, g: np.ndarray, unit: np.ndarray, by: np.ndarray
) -> Violations:
    diagonal = np.eye(len(unit), dtype=bool)
    theta = omega.mean(axis=0)
    zero = theta == 0
    gamma = np.divide(omega, theta, out=np.ones_like(omega), where=~zero)
    slope = (gamma * g).sum(axis=0)
    return {
        "shared zeros": np.where(zero & (omega != 0), np.inf, 0.0),
        "zero": zero * (abs(slope) - lam * by) / unit,
        "nonzero": (~zero & ~diagonal) * abs(slope + lam * by * np.sign(theta)) / unit,
        "diagonal": diagonal * abs(slope) / unit,
        "gamma": abs(theta * (g - g.mean(axis=0)) + 2 * mu * (gamma - 1)),
    }


def _group_conditions(
    lam1: float, lam2: float, omega: np.ndarray, g: np.ndarray, unit: np.ndarray, by: np.ndarray
) -> Violations:
    diagonal = np.eye(len(unit), dtype=bool)
    norm = np.hypot.reduce(abs(omega), axis=0)
    zero = norm == 0
    direction = np.divide(omega, norm, out=np.zeros_like(omega), where=~zero)
    slope = g + by * (lam1 * np.sign(omega) + lam2 * direction)
    excess = np.maximum(abs(g) - lam1 * by, 0.0)
    return {
        "zero": zero * (np.linalg.norm(excess, axis=0) - lam2 * by) / unit,
        "zero in one group": ((omega == 0) & ~zero) * excess / unit,
        "nonzero": ((omega != 0) & ~diagonal) * abs(slope) / unit,
        "diagonal": diagonal * abs(g) / unit,
    }


def _fused_conditions(
    lam1: float, lam2: float, omega: np.ndarray, g: np.ndarray, unit: np.ndarray, by: np.ndarray
) -> Violations:
    def slope_of_abs(at: np.ndarray, direction: int) -> np.ndarray:
        return np.where(at == 0, 1.0, direction * np.sign(at))

    diagonal, descent = np.eye(len(unit), dtype=bool), np.zeros_like(omega)
    for first, end in combinations(range(len(omega) + 1), 2):
        level, size = omega[first], end - first
        is_flat = (omega[first:end] == level).all(axis=0)
        for direction in (1, -1):
            slope = direction * g[first:end].sum(axis=0)
            slope += size * lam1 * by * slope_of_abs(level, direction)
            for outside in {first - 1, end} - {-1, len(omega)}:
                slope += lam2 * slope_of_abs(level - omega[outside], direction)
            descent[first] = np.maximum(descent[first], is_flat * -slope / size)
    return {
        "zero": (omega == 0) * descent / unit,
        "nonzero": ((omega != 0) & ~diagonal) * descent / unit,
        "diagonal": diagonal * abs(g) / unit,
    }


def _check(
    conditions: Callable[..., Violations],
    covariances: ArrayLike,
    precision: ArrayLike,
    weights: ArrayLike | None,
    penalty_weights: ArrayLike | None,
    support: ArrayLike | None,
    tol: float,
) -> KKTReport:
    s, candidate, w, allowed = _as_arrays(covariances, precision, weights, support)
    tables = [covariances] if hasattr(covariances, "columns") else covariances
    by = as_penalty_weights(penalty_weights, shared_columns(tables) or len(allowed))
    if not np.isfinite(candidate).all():
        return _report({"finite": np.where(np.isfinite(candidate), 0.0, np.inf)}, tol)

    deviation = np.sqrt(np.einsum("lii->i", s) / len(s))
    unit = np.outer(deviation, deviation)
    omega = (candidate + candidate.transpose(0, 2, 1)) / 2
    definite = [_is_definite(matrix) for matrix in omega]
    violations = {
        "symmetric": 2 * abs(candidate - omega) * unit,
        "positive definite": np.where(definite, 0.0, np.inf),
        "support": np.where(~allowed & (candidate != 0), np.inf, 0.0),
    }
    if all(definite):
        g = w[:, None, None] * (s - np.linalg.inv(omega * unit) * unit)
        for condition, sizes in conditions(omega, g, unit, by).items():
            violations[condition] = np.where(allowed, sizes, 0.0)
    return _report(violations, tol)


def _is_definite(matrix: np.ndarray) -> bool:
    """Test on a unit diagonal, so that rounding does not pass a singular matrix in any units."""
    if (np.diag(matrix) <= 0).any():
        return False
    root = np.sqrt(np.diag(matrix))
    eigenvalues = np.linalg.eigvalsh(matrix / np.outer(root, root))
    return bool(eigenvalues[0] > np.finfo(float).eps * eigenvalues[-1])


def _report(violations: Violations, tol: float) -> KKTReport:
    residual, failures = 0.0, {}
    for condition, raw in violations.items():
        sizes = np.where(np.isnan(raw), np.inf, raw)  # an overflow is no pass
        if sizes.ndim > 1:
            sizes = np.triu(np.maximum(sizes, sizes.swapaxes(-1, -2)))
        residual = max(residual, float(sizes.max()))
        if (failing := sizes > tol).any():
            worst_first = np.argsort(-sizes[failing], kind="stable")
            failures[condition] = Failure(float(sizes.max()), np.argwhere(failing)[worst_first])
    return KKTReport(residual, failures)


def _require_nonnegative(**numbers: float) -> None:
    for name, value in numbers.items():
        if not 0 <= value < np.inf:
            raise InputError(f"{name} is {value}. Give a finite number of zero or more.")


def _as_arrays(
    covariances: ArrayLike,
    precision: ArrayLike,
    weights: ArrayLike | None,
    support: ArrayLike | None,
) -> tuple[np.ndarray, ...]:
    s, candidate = (np.array(a, dtype=float, ndmin=3) for a in (covariances, precision))
    L, p = s.shape[:2]
    w = np.ones(L) if weights is None else np.asarray(weights, dtype=float)
    allowed = np.ones((p, p), dtype=bool) if support is None else np.asarray(support, dtype=bool)
    for name, array, shape in [
        ("covariances", s, (L, p, p)),
        ("precision", candidate, (L, p, p)),
        ("weights", w, (L,)),
        ("support", allowed, (p, p)),
    ]:
        if array.shape != shape:
            raise InputError(f"{name} has shape {array.shape}, but must have shape {shape}.")
    if not np.all((w > 0) & np.isfinite(w)):
        raise InputError(f"The weights are {w}, but must all be positive.")
    usable = np.isfinite(s).all(axis=2) & (np.einsum("lii->li", s) > 0)
    if not usable.all():
        l, i = np.argwhere(~usable)[0]
        raise InputError(
            f"Variable {i} of group {l} needs finite covariances and a positive variance."
        )
    return s, candidate, w, allowed | allowed.T | np.eye(p, dtype=bool)
