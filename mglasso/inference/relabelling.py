"""Random permutations of the group labels that respect subjects."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from scipy.special import gammaln

from mglasso.dataset import Dataset
from mglasso.inference.subjects import samples_per_subject, subject_index

_BATCH = 1000


class Relabelling:
    """Shuffles labels among cells, a cell being one subject's samples in one group.

    A subject in several groups swaps labels among its own cells. A subject in one group swaps
    with the others that are in one group and have as many samples. Either set is a stratum.
    """

    def __init__(self, dataset: Dataset, seed: int) -> None:
        self._seed = seed
        counts = samples_per_subject(dataset)
        subject, group = np.nonzero(counts)
        self.observed = dataset.group_index
        self._labels = group.astype(np.min_scalar_type(len(dataset.groups)))
        cell_number = np.cumsum(counts > 0).reshape(counts.shape) - 1
        self._cell_of_sample = cell_number[subject_index(dataset), dataset.group_index]
        crosses_groups = np.count_nonzero(counts, axis=1)[subject] > 1
        self._strata = _stacked_by_length(
            np.where(crosses_groups, subject, -counts[subject, group])
        )

    def batches(self, permutations: range) -> Iterator[np.ndarray]:
        """Yield arrays with a row of labels per permutation, the same ones on every call.

        Shuffling is slow, so each batch is the same shuffled rows under one new shuffle of the
        cells. Any two labellings are still independent, so p-values are no less precise.
        """
        rng = np.random.default_rng([self._seed, permutations.start])
        rows = self._shuffled(self._labels, min(len(permutations), _BATCH), rng)
        for start in permutations[::_BATCH]:
            (cells,) = self._shuffled(np.arange(len(self._labels)), 1, rng)
            yield rows[: permutations.stop - start].take(cells[self._cell_of_sample], axis=1)

    def _shuffled(self, by_cell: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
        rows = np.tile(by_cell, (count, 1))
        for cells in self._strata:
            rows[:, cells] = rng.permuted(rows.take(cells, axis=1), axis=2)
        return rows

    def log_distinct(self) -> float:
        """The logarithm of the number of different labellings."""
        tallies = [np.bincount(labels) for cells in self._strata for labels in self._labels[cells]]
        return sum(gammaln(tally.sum() + 1) - gammaln(tally + 1).sum() for tally in tallies)


def _stacked_by_length(stratum_of_cell: np.ndarray) -> list[np.ndarray]:
    """The strata's cells, as one (strata, length) array per length, to be shuffled in one call."""
    members, by_length = defaultdict(list), defaultdict(list)
    for cell, stratum in enumerate(stratum_of_cell.tolist()):
        members[stratum].append(cell)
    for cells in members.values():
        by_length[len(cells)].append(cells)
    return [np.array(strata) for strata in by_length.values()]
