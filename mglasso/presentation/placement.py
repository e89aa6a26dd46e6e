"""Geometry for layouts: where a graph's nodes want to be, and boxes that do not overlap."""

from itertools import count

import numpy as np

_GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))


def spread(adjacency: np.ndarray, rng: np.random.Generator, steps: int = 250) -> np.ndarray:
    """Positions that fill a disc of radius about 1, with neighbours close together.

    Repulsion that falls as 1/distance, against a pull to the centre, gives an even density and
    keeps separate components in view. Springs are weaker at hubs, which leaves them room.
    """
    n = len(adjacency)
    degree = adjacency.sum(axis=1)
    springs = (3 * np.sqrt(n) * adjacency / np.sqrt(np.outer(degree, degree))).astype(np.float32)
    positions = _untangled_start(springs, rng).astype(np.float32)
    stiffness = 2 + springs.sum(axis=1, keepdims=True)
    for reach in np.geomspace(0.3, 0.01, steps, dtype=np.float32):
        x, y = positions.T
        coupling = (1 / n) / ((x[:, None] - x) ** 2 + (y[:, None] - y) ** 2 + 0.02 / n) - springs
        force = positions * (coupling.sum(axis=1, keepdims=True) - 1) - coupling @ positions
        positions += np.clip(force / stiffness, -reach, reach)
    return positions.astype(float)


def _untangled_start(springs: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Random positions, averaged with their neighbours' until the edges are short."""
    positions = rng.normal(size=(len(springs), 2))
    walk = springs / springs.sum(axis=1, keepdims=True)
    for _ in range(60):
        positions = (positions + walk @ positions) / 2
    return np.linalg.qr(positions - positions.mean(axis=0))[0] * np.sqrt(len(springs)) / 2


def separate(targets: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Centres for boxes: each in turn takes the free place nearest to its target."""
    centres = np.empty_like(targets)
    for k, target in enumerate(targets):
        clearance = (sizes[:k] + sizes[k]) / 2
        for start in count(0, 32):
            places = target + _spiral(np.arange(start, start + 32))
            apart = np.abs(places[:, None] - centres[:k]) >= clearance
            free = (apart[..., 0] | apart[..., 1]).all(axis=1)
            if free.any():
                centres[k] = places[free.argmax()]
                break
    return centres


def _spiral(turns: np.ndarray) -> np.ndarray:
    """Evenly spaced offsets, in points, in order of distance."""
    angle = turns * _GOLDEN_ANGLE
    return 5 * np.sqrt(turns)[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])


def flow(widths: np.ndarray, line_width: float) -> tuple[np.ndarray, np.ndarray]:
    """Set boxes like words in a paragraph. Return each one's left side and its line's number."""
    lefts, lines = np.zeros(len(widths)), np.zeros(len(widths), dtype=int)
    for k in range(1, len(widths)):
        left = lefts[k - 1] + widths[k - 1]
        wraps = left + widths[k] > line_width
        lefts[k], lines[k] = 0 if wraps else left, lines[k - 1] + wraps
    return lefts, lines
