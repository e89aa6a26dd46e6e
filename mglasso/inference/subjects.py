"""Which samples belong together, and so are drawn or relabelled together."""

import numpy as np

from mglasso.dataset import Dataset


def subject_index(dataset: Dataset) -> np.ndarray:
    """Number each sample's subject from 0. Without subjects, every sample is its own."""
    if dataset.subjects is None:
        return np.arange(len(dataset.group_index))
    return np.unique(dataset.subjects, return_inverse=True)[1]


def samples_per_subject(dataset: Dataset) -> np.ndarray:
    """Count each subject's (rows) samples in each group (columns)."""
    subject = subject_index(dataset)
    counts = np.zeros((subject.max() + 1, len(dataset.groups)), dtype=int)
    np.add.at(counts, (subject, dataset.group_index), 1)
    return counts
