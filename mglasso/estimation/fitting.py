"""From the groups' samples or covariances to a named network."""

from dataclasses import asdict

import numpy as np

from mglasso.estimation.settings import FitSettings
from mglasso.network import Network
from mglasso.solver.penalties import UNPENALISED, Group, Multiplicative
from mglasso.solver.problem import Problem


def fit_network(
    blocks: list[np.ndarray],
    settings: FitSettings,
    *,
    groups: list[str] | None = None,
    variables: list[str] | None = None,
) -> Network:
    """Fit one network to each group's (n_l, p) samples."""
    centred = [block - block[0] for block in blocks]
    covariances = np.array([np.atleast_2d(np.cov(x, rowvar=False, bias=True)) for x in centred])
    sizes = [len(block) for block in blocks]
    return fit_covariances(covariances, sizes, settings, groups=groups, variables=variables)


def fit_covariances(
    covariances: np.ndarray,
    sample_sizes: list[int],
    settings: FitSettings,
    *,
    groups: list[str] | None = None,
    variables: list[str] | None = None,
) -> Network:
    """Fit one network to (L, p, p) covariances with divisor n_l."""
    if settings.tunes:
        raise NotImplementedError("Give lam or c1.")
    covariances, sizes = np.array(covariances, dtype=float), np.array(sample_sizes)
    n_groups, p, _ = covariances.shape
    variances = np.einsum("lii->li", covariances)
    variances[variances == 0] = 1
    if settings.standardize:
        scale = np.sqrt(variances)
        covariances /= scale[:, :, None] * scale[:, None, :]
    rate = float(np.sqrt(np.log(p) / sizes.min()))
    lam = n_groups * (settings.c1 or 0) * rate if settings.lam is None else settings.lam
    mu = (1 if settings.c2 is None else settings.c2) * rate if settings.mu is None else settings.mu
    problem = Problem(covariances, sizes / sizes.mean() if settings.weights == "size" else None)
    solution = problem.solve((Group if settings.penalty == "group" else Multiplicative)(lam, mu))
    if settings.refits:
        support = solution.precision.any(axis=0)
        solution = problem.solve(UNPENALISED, support=support, start=solution)
    return Network(
        precision=solution.precision,
        groups=groups or [str(l) for l in range(n_groups)],
        variables=variables or [f"x{i}" for i in range(p)],
        sample_sizes=sizes.tolist(),
        converged=solution.converged,
        kkt_residual=solution.kkt_residual,
        settings=asdict(settings) | {"chosen_lam": lam, "chosen_mu": mu},
    )
