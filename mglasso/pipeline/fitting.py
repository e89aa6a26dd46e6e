"""The steps that fit a data set's network."""

import logging
from pathlib import Path
from typing import Any

from mglasso.dataset import Dataset
from mglasso.estimation.fitting import compile_tuning, fit_network
from mglasso.estimation.settings import FitSettings
from mglasso.inference.subjects import subject_index
from mglasso.pipeline.convergence import warning_column
from mglasso.solver import problem

logger = logging.getLogger(__name__)


def compile_kernels() -> None:
    problem.compile_kernels()
    compile_tuning()


def fit(*, dataset: Path, network: Path, settings: dict[str, Any]) -> None:
    data = Dataset.load(dataset)
    subjects = subject_index(data)
    fitted = fit_network(
        data.blocks(),
        FitSettings(**settings),
        groups=data.groups,
        variables=data.variables,
        subjects=[subjects[data.group_index == l] for l in range(len(data.groups))],
    )
    logger.info("Edges: %d. KKT residual: %.1e.", len(fitted.pairs[0]), fitted.kkt_residual)
    for note in [*warning_column(fitted).values(), *fitted.notes]:
        logger.warning(note)
    fitted.save(network)
