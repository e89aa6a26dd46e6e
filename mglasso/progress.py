"""Showing that long work is under way."""

from collections.abc import Iterable, Iterator, Sized
from time import monotonic
from typing import TypeVar

Step = TypeVar("Step")
_DELAY = 3  # seconds


def progress(steps: Iterable[Step], description: str) -> Iterator[Step]:
    """Iterate over `steps`, with a bar on standard error once they have taken a few seconds."""
    due, left = monotonic() + _DELAY, iter(steps)
    for done, step in enumerate(left, start=1):
        yield step
        if monotonic() > due:  # making a bar at once would cost a small fit more than its sweeps
            from tqdm import tqdm

            total = len(steps) if isinstance(steps, Sized) else None
            yield from tqdm(left, description, total, leave=False, mininterval=1, initial=done)
