"""The steps that fit a data set's network."""

import logging
from pathlib import Path
from typing import Any

from mglasso.dataset import Dataset
from mglasso.estimation.fitting import compile_tuning
from mglasso.estimation.settings import FitSettings
from mglasso.inference.fits import fit_dataset
from mglasso.pipeline.convergence import warning_column
from mglasso.solver import problem

logger = logging.getLogger(__name__)


def compile_kernels() -> None:
    problem.compile_kernels()
    compile_tuning()


def fit(*, dataset: Path, network: Path, settings: dict[str, Any]) -> None:
    fitted = fit_dataset(Dataset.load(dataset), FitSettings(**settings))
    logger.info("Edges: %d. KKT residual: %.1e.", len(fitted.pairs[0]), fitted.kkt_residual)
    for note in [*warning_column(fitted).values(), *fitted.notes]:
        logger.warning(note)
    fitted.save(network)
