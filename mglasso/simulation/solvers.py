"""Algorithm 1 beside the Newton solver on the same problems (the paper's section 5.3)."""

import warnings
from collections.abc import Sequence
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from mglasso.simulation.replication import Case
from mglasso.solver.functions import multiplicative_graphical_lasso


def compare_solvers(
    case: Case,
    *,
    sample_sizes: Sequence[int],
    c1: float,
    c2: Sequence[float],
    replications: int,
    max_iter: int,
) -> pd.DataFrame:
    """One row per problem, with each solver's objective and residual, and ADMM's Lagrangians."""
    problems = product(sample_sizes, c2, range(replications))
    with threadpool_limits(1), warnings.catch_warnings():
        warnings.filterwarnings("ignore", message=".*residual")  # the table holds every residual
        return pd.DataFrame(_solve(case, n, c1, c, k, max_iter) for n, c, k in problems)


def _solve(
    case: Case, n: int, c1: float, c2: float, replication: int, max_iter: int
) -> dict[str, Any]:
    covariances = np.array([np.cov(block.T, bias=True) for block in case.draw(n, replication)])
    rate = np.sqrt(np.log(case.p) / n)
    solve = partial(
        multiplicative_graphical_lasso, covariances, len(covariances) * c1 * rate, c2 * rate
    )
    row = {"family": case.family, "p": case.p, "n": n, "c1": c1, "c2": c2}
    solutions, lagrangian = {"newton": solve()}, []
    try:
        admm = solve(solver="admm", max_iter=max_iter)
    except np.linalg.LinAlgError:
        failed = True
    else:
        failed, lagrangian = False, np.asarray(admm.lagrangian).tolist()
        solutions |= {"admm": admm, "newton_from_admm": solve(start=admm)}
    row |= {"replication": replication, "admm_failed": failed}
    for name, solution in solutions.items():
        row[f"{name}_objective"] = solution.objective
        row[f"{name}_residual"] = solution.kkt_residual
        row[f"{name}_converged"] = bool(solution.converged)
        row[f"{name}_iterations"] = solution.iterations
    return row | {"lagrangian": lagrangian}
