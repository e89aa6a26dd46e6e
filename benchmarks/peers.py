"""Other packages' solvers, each as a function of its tolerance."""

import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import pyhuge
from gglasso.problem import glasso_problem
from gglasso.solver.admm_solver import ADMM_MGL
from gglasso.solver.ppdna_solver import warmPPDNA
from gglasso.solver.single_admm_solver import block_SGL
from sklearn.covariance import GraphicalLassoCV, graphical_lasso

_ENDLESS = 100_000


def _identities(covariances: np.ndarray) -> np.ndarray:
    return np.array([np.eye(len(matrix)) for matrix in covariances])


def gglasso_admm(
    kind: str, covariances: np.ndarray, lam1: float, lam2: float, tol: float
) -> np.ndarray:
    # Its absolute tolerance grows with the number of entries, so only the relative one is used.
    options = {"tol": 1e-16, "rtol": tol, "max_iter": _ENDLESS}
    start = _identities(covariances)
    if len(covariances) == 1:
        return block_SGL(covariances[0], lam1 + lam2, start[0], **options)["Theta"]
    return ADMM_MGL(covariances, lam1, lam2, kind, start, **options)[0]["Theta"]


def gglasso_ppdna(
    kind: str, covariances: np.ndarray, lam1: float, lam2: float, tol: float
) -> np.ndarray:
    try:
        solution, _ = warmPPDNA(covariances, lam1, lam2, kind, _identities(covariances), eps=tol)
    except AssertionError as failure:  # its warm start did not converge
        raise FloatingPointError from failure
    return solution["Theta"]


def gglasso_selection(covariances: np.ndarray, sample_sizes: np.ndarray) -> None:
    glasso_problem(covariances, sample_sizes, reg="GGL").model_selection(gamma=0.5)


def scikit_learn(covariance: np.ndarray, alpha: float, tol: float) -> np.ndarray:
    inner = max(tol * 1e-2, 1e-14)
    return graphical_lasso(covariance, alpha, tol=tol, enet_tol=inner, max_iter=300)[1]


def scikit_learn_cv(blocks: list[np.ndarray]) -> list[GraphicalLassoCV]:
    return [GraphicalLassoCV().fit(block) for block in blocks]


@cache
def has_glasso_fast(rscript: str) -> bool:
    command = [rscript, "-e", "library(glassoFast)"]
    return (
        bool(shutil.which(rscript)) and not subprocess.run(command, capture_output=True).returncode
    )


def glasso_fast(
    rscript: str, covariance: np.ndarray, alpha: float, truth: np.ndarray, error: float
) -> list[float]:
    """Its seconds and its error. R does the timing, so its start-up does not count."""
    with tempfile.NamedTemporaryFile() as file:
        np.array([covariance, truth]).tofile(file.name)
        script = Path(__file__).with_name("glasso_fast.R")
        command = [rscript, script, file.name, *map(str, (len(truth), alpha, error))]
        return list(map(float, subprocess.check_output(command).split()))


def huge(covariance: np.ndarray, alpha: float) -> np.ndarray:
    """It penalises the diagonal too, and has no tolerance to set."""
    options = {"method": "glasso", "input_type": "covariance", "verbose": False}
    return pyhuge.huge(covariance, lambda_=[alpha], **options).icov[0]


def huge_core(covariance: np.ndarray, alpha: float) -> np.ndarray:
    """The private C++ routine behind `huge`, without the checks that it makes in Python."""
    return pyhuge._native_core.hugeglasso(covariance, np.array([alpha]), False, False)["icov"][0]
