"""The step that turns a data set's files into the one labelled table."""

import logging
from pathlib import Path
from typing import Any

from mglasso.sources.load import load_dataset

logger = logging.getLogger(__name__)


def load(*, dataset: Path, source: dict[str, Any], downloads: str) -> None:
    data = load_dataset(source, Path(downloads))
    sizes = ", ".join(f"{n} {g}" for n, g in zip(data.sample_sizes, data.groups, strict=True))
    logger.info("%d variables; samples: %s.", len(data.variables), sizes)
    for note in data.notes:
        logger.info(note)
    data.save(dataset)
