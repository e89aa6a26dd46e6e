"""Small generated studies whose truth is known."""

import numpy as np

from mglasso.dataset import Dataset
from mglasso.estimation.fitting import fit_dataset
from mglasso.estimation.settings import FitSettings
from mglasso.network import Network
from mglasso.simulation import designs

PAPER = FitSettings(c1=2, c2=1, weights="equal", refit=False)


def dataset_of(blocks, subjects=None):
    values = np.concatenate(blocks)
    return Dataset(
        values=values,
        samples=[f"s{row}" for row in range(len(values))],
        variables=[f"x{i}" for i in range(values.shape[1])],
        groups=list("abcde"[: len(blocks)]),
        group_index=np.repeat(range(len(blocks)), [len(block) for block in blocks]),
        subjects=None if subjects is None else [str(subject) for subject in subjects],
    )


def fitted(blocks, settings=None, subjects=None):
    dataset = dataset_of(blocks, subjects)
    return dataset, fit_dataset(dataset, settings or FitSettings())


def with_known_graph(precision, blocks, subjects=None):
    """The data, with the given matrices in place of a fit."""
    dataset = dataset_of(blocks, subjects)
    sizes = dataset.sample_sizes.tolist()
    return dataset, Network(precision, dataset.groups, dataset.variables, sizes, True, 0.0)


def chain_blocks(p, sizes, seed=0, strengths=(0.2, 0.35)):
    return designs.draw(designs.chain(p, strengths), sizes, seed)


def row_of(network, i, j):
    return np.transpose(network.pairs).tolist().index([i, j])


def module_blocks(correlations, sizes, p, seed=0):
    """Within each group, every two variables have that group's correlation."""
    covariances = np.array([r + (1 - r) * np.eye(p) for r in correlations])
    return designs.draw(np.linalg.inv(covariances), sizes, seed)
