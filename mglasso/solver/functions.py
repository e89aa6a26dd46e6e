"""The public solvers, which take covariance matrices."""

import warnings
from dataclasses import replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from mglasso.errors import InputError
from mglasso.solver.admm import admm, separate_lassos
from mglasso.solver.penalties import Fused, Group, Multiplicative
from mglasso.solver.problem import Problem
from mglasso.solver.solution import Solution
from mglasso.solver.validation import as_penalty_weights


def multiplicative_graphical_lasso(
    covariances: ArrayLike,
    lam: float,
    mu: float,
    *,
    weights: ArrayLike | None = None,
    penalty_weights: ArrayLike | None = None,
    support: ArrayLike | None = None,
    start: Solution | ArrayLike | None = None,
    tol: float = 1e-7,
    max_iter: int = 200,
    solver: Literal["newton", "admm"] = "newton",
) -> Solution:
    """Estimate precision matrices Ω_l = Θ ⊙ Γ_l that share one support.

    With Θ the mean of the Ω_l, this minimises::

        Σ_l w_l [tr(S_l Ω_l) − log det Ω_l] + λ Σ_{i≠j} |Θ_ij| + μ Σ_l Σ_{Θ_ij≠0} (Γ_l,ij − 1)²

    The objective is not convex, so the result is a stationary point.

    Parameters
    ----------
    covariances : (L, p, p) array
        One positive semidefinite matrix for each group, used as given.
    lam : float
        λ. Larger values give fewer edges.
    mu : float
        μ. Larger values make the groups more alike.
    weights : (L,) array, optional
        The w_l, which are 1 by default.
    penalty_weights : (p, p) array or DataFrame, optional
        Multiplies λ for each pair. It is symmetric, may hold zeros, and its diagonal has no
        effect. A DataFrame is matched by name if the covariances are DataFrames too.
    support : (p, p) boolean array, optional
        The pairs that may be edges; either triangle will do. With ``lam=0`` this is a refit.
    start : Solution or (L, p, p) array, optional
        A warm start, such as the solution for a larger λ.
    tol : float
        The KKT residual at which to stop.
    max_iter : int
        The most sweeps over all the variables, and the most Newton or ADMM steps.
    solver : "newton" or "admm"
        ``"admm"`` is the paper's Algorithm 1, a slow reference that takes no support.

    Returns
    -------
    Solution

    Warns
    -----
    sklearn.exceptions.ConvergenceWarning
        If the residual is still above ``tol``.
    """
    problem, penalty = Problem(covariances, weights), Multiplicative(lam, mu)
    if solver == "newton":
        solution = problem.solve(
            penalty,
            support=support,
            start=start,
            tol=tol,
            max_iter=max_iter,
            penalty_weights=penalty_weights,
        )
    elif solver != "admm":
        raise InputError(f"solver must be 'newton' or 'admm', not {solver!r}.")
    elif support is not None:
        raise InputError("solver='admm' takes no support. Use solver='newton' for a refit.")
    else:
        solution = _solve_by_admm(problem, penalty, penalty_weights, start, tol, max_iter)
    return _with_warning(solution, tol)


def group_graphical_lasso(
    covariances: ArrayLike,
    lam1: float,
    lam2: float,
    *,
    weights: ArrayLike | None = None,
    penalty_weights: ArrayLike | None = None,
    support: ArrayLike | None = None,
    start: Solution | ArrayLike | None = None,
    tol: float = 1e-7,
    max_iter: int = 200,
) -> Solution:
    """Estimate precision matrices by the group graphical lasso of Danaher, Wang and Witten.

    This minimises the convex objective::

        Σ_l w_l [tr(S_l Ω_l) − log det Ω_l] + λ1 Σ_l Σ_{i≠j} |Ω_l,ij| + λ2 Σ_{i≠j} ‖Ω_·,ij‖₂

    Parameters
    ----------
    covariances : (L, p, p) array
        One positive semidefinite matrix for each group, used as given.
    lam1 : float
        λ1, which removes an edge from single groups.
    lam2 : float
        λ2, which removes an edge from all groups at once.
    penalty_weights : (p, p) array or DataFrame, optional
        Multiplies both λ1 and λ2 for each pair.
    weights, support, start, tol, max_iter
        As in `multiplicative_graphical_lasso`, whose result and warning this shares.
    """
    solution = Problem(covariances, weights).solve(
        Group(lam1, lam2),
        support=support,
        start=start,
        tol=tol,
        max_iter=max_iter,
        penalty_weights=penalty_weights,
    )
    return _with_warning(solution, tol)


def fused_graphical_lasso(
    covariances: ArrayLike,
    lam1: float,
    lam2: float,
    *,
    weights: ArrayLike | None = None,
    penalty_weights: ArrayLike | None = None,
    support: ArrayLike | None = None,
    start: Solution | ArrayLike | None = None,
    tol: float = 1e-7,
    max_iter: int = 200,
) -> Solution:
    """Estimate precision matrices for ordered groups, such as stages or time points.

    This minimises the convex objective::

        Σ_l w_l [tr(S_l Ω_l) − log det Ω_l] + λ1 Σ_l Σ_{i≠j} |Ω_l,ij|
                                            + λ2 Σ_{l>1} Σ_{i≠j} |Ω_l,ij − Ω_(l−1),ij|

    Parameters
    ----------
    covariances : (L, p, p) array
        One positive semidefinite matrix for each group, in the groups' order, used as given.
    lam1 : float
        λ1. Larger values give fewer edges.
    lam2 : float
        λ2. Larger values make more entries exactly equal from one group to the next.
    penalty_weights : (p, p) array or DataFrame, optional
        Multiplies λ1 for each pair.
    weights, support, start, tol, max_iter
        As in `multiplicative_graphical_lasso`, whose result and warning this shares.
    """
    solution = Problem(covariances, weights).solve(
        Fused(lam1, lam2),
        support=support,
        start=start,
        tol=tol,
        max_iter=max_iter,
        penalty_weights=penalty_weights,
    )
    return _with_warning(solution, tol)


def _solve_by_admm(
    problem: Problem,
    penalty: Multiplicative,
    penalty_weights: ArrayLike | None,
    start: Solution | ArrayLike | None,
    tol: float,
    max_iter: int,
) -> Solution:
    def assess(matrices: Solution | ArrayLike | None) -> Solution:
        return problem.solve(
            penalty, start=matrices, tol=tol, max_iter=0, penalty_weights=penalty_weights
        )

    first = assess(start).precision
    p = first.shape[1]
    by_pair = np.broadcast_to(as_penalty_weights(penalty_weights, problem.variables), (p, p))
    if start is None:
        first = separate_lassos(problem, penalty.lam, by_pair)
    precision, lagrangian = admm(
        problem.covariances,
        problem.weights,
        penalty.lam * by_pair,
        penalty.mu,
        first,
        tol=tol,
        max_iter=max_iter,
    )
    return replace(assess(precision), iterations=len(lagrangian) - 1, lagrangian=lagrangian)


def _with_warning(solution: Solution, tol: float) -> Solution:
    if not solution.converged:
        from sklearn.exceptions import ConvergenceWarning  # slow to import, and seldom needed

        remedy = (
            f"That is above tol={tol:g}. Raise max_iter or the penalties."
            if solution.kkt_residual > tol
            else "The covariances are singular, so there is no minimum without a penalty on edges."
        )
        warnings.warn(
            f"The fit did not converge, and has a KKT residual of {solution.kkt_residual:.2e} "
            f"after {solution.iterations} steps. {remedy}",
            ConvergenceWarning,
            stacklevel=3,
        )
    return solution
