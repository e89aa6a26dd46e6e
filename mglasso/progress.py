"""Showing that long work is under way."""

from collections.abc import Iterable
from typing import TypeVar

from tqdm import tqdm

Step = TypeVar("Step")


def progress(steps: Iterable[Step], description: str) -> Iterable[Step]:
    """Iterate over `steps`, with a bar on standard error once they have taken a few seconds."""
    return tqdm(steps, description, delay=3, mininterval=1, leave=False)
