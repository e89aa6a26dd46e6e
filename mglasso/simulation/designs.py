"""True precision matrices of shape (L, p, p), and samples drawn from them."""

from collections.abc import Callable, Sequence

import numpy as np

from mglasso.errors import InputError

# Section 4.2 of the paper: each k stands for the edge (k, k + 1), counting variables from 1.
_COMMON = (1, 3, 6, 10, 14, 17, 19, 20, 23)
_OWN = ((8, 12, 22, 5, 11, 15), (8, 12, 22, 13), (5, 11, 15, 9))
_SMALLEST_EIGENVALUE = 0.2

Seed = np.random.Generator | int


def chain(p: int, strengths: Sequence[float] = (0.2, 0.35)) -> np.ndarray:
    """Tridiagonal matrices with a unit diagonal, one per strength (the paper's section 4.1)."""
    neighbours = np.eye(p, k=1) + np.eye(p, k=-1)
    return np.eye(p) + np.multiply.outer(strengths, neighbours)


def star(p: int, spokes: int = 20) -> np.ndarray:
    """Two groups in which variable 0 is joined to the next `spokes` (the paper's section 4.1).

    The paper places the hub and its spokes at random, which only reorders the variables.
    """
    if p <= spokes:
        raise InputError(f"A star with {spokes} spokes needs at least {spokes + 1} variables.")
    hub = np.zeros((p, p))
    hub[0, 1 : spokes + 1] = hub[1 : spokes + 1, 0] = 1.0
    return np.multiply.outer((2.0, 2.5), np.eye(p)) + np.multiply.outer((0.3, 0.45), hub)


def heterogeneous() -> np.ndarray:
    """Three groups over 25 variables, with 9 common edges and 8 others (section 4.2)."""
    links = [np.diag(np.isin(np.arange(1, 25), _COMMON + own), k=1) for own in _OWN]
    return chain(25, (0.2, 0.35, 0.25)) * [link | link.T | np.eye(25, dtype=bool) for link in links]


def random(p: int, rng: Seed = 0, *, groups: int = 2, degree: float = 2.0) -> np.ndarray:
    """An Erdős–Rényi graph with the given expected degree."""
    rng = np.random.default_rng(rng)
    return _with_strengths(rng.random((p, p)) < degree / (p - 1), groups, rng)


def scale_free(p: int, rng: Seed = 0, *, groups: int = 2) -> np.ndarray:
    """A Barabási–Albert tree: each variable joins an earlier one in proportion to its degree."""
    rng = np.random.default_rng(rng)
    adjacency = np.zeros((p, p), dtype=bool)
    ends = [0]  # every variable, once for each edge that it is on
    for new in range(1, p):
        old = ends[rng.integers(len(ends))]
        adjacency[old, new] = True
        ends += [new, old] if new > 1 else [new]
    return _with_strengths(adjacency, groups, rng)


def block(p: int, rng: Seed = 0, *, groups: int = 2, size: int = 5) -> np.ndarray:
    """Separate cliques of `size` variables."""
    clique = np.arange(p) // size
    return _with_strengths(clique[:, None] == clique, groups, np.random.default_rng(rng))


def _with_strengths(adjacency: np.ndarray, groups: int, rng: np.random.Generator) -> np.ndarray:
    """Give each edge above the diagonal one sign, and in each group a size from 0.2 to 0.4.

    The diagonal is 1, or as much more as keeps the smallest eigenvalue at 0.2.
    """
    signs = rng.choice((-1.0, 1.0), adjacency.shape)
    sizes = rng.uniform(0.2, 0.4, (groups, *adjacency.shape))
    upper = np.where(np.triu(adjacency, k=1), signs * sizes, 0.0)
    edges = upper + upper.transpose(0, 2, 1)
    diagonal = np.maximum(1.0, _SMALLEST_EIGENVALUE - np.linalg.eigvalsh(edges)[:, 0])
    return edges + np.multiply.outer(diagonal, np.eye(len(adjacency)))


def by_name(family: str, p: int, seed: int) -> np.ndarray:
    """The design that the config calls `family`. Only the random ones use the seed."""
    families: dict[str, Callable[[], np.ndarray]] = {
        "chain": lambda: chain(p),
        "star": lambda: star(p),
        "heterogeneous": heterogeneous,
        "random": lambda: random(p, seed),
        "scale_free": lambda: scale_free(p, seed),
        "block": lambda: block(p, seed),
    }
    return families[family]()


def draw(precision: np.ndarray, sample_sizes: int | Sequence[int], rng: Seed) -> list[np.ndarray]:
    """Draw Gaussian rows with mean zero for each group. One size serves for all groups."""
    rng = np.random.default_rng(rng)
    roots = np.linalg.cholesky(np.linalg.inv(precision))
    sizes = np.broadcast_to(sample_sizes, len(precision))
    return [rng.standard_normal((n, len(r))) @ r.T for n, r in zip(sizes, roots, strict=True)]
