"""The step that turns a data set's files into the one labelled table."""

import logging
from collections import defaultdict
from pathlib import Path
from typing import Any

from mglasso.presentation.wording import counted
from mglasso.sources.load import load_dataset
from mglasso.sources.names import listing

logger = logging.getLogger(__name__)
_MOST_REASONS = 10


def load(*, dataset: Path, source: dict[str, Any], downloads: str) -> None:
    data = load_dataset(source, Path(downloads))
    sizes = ", ".join(f"{n} {g}" for n, g in zip(data.sample_sizes, data.groups, strict=True))
    logger.info("%d variables; samples: %s.", len(data.variables), sizes)
    for note in data.notes:
        logger.info(note)
    changed = defaultdict(list)
    for change in data.changes:
        changed[change.action, change.kind, change.reason].append(change.name)
    for (action, kind, reason), names in list(changed.items())[:_MOST_REASONS]:
        what = f"{action.capitalize()} {counted(len(names), kind)}"
        logger.warning("%s (%s): %s.", what, reason, listing(names, most=5))
    if len(changed) > _MOST_REASONS:
        logger.warning("provenance.json lists the rest of what was dropped or filled.")
    data.save(dataset)
