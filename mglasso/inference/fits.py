"""Fitting a data set's samples with all that is known of them."""

from collections.abc import Sequence

import numpy as np

from mglasso.dataset import Dataset
from mglasso.estimation.fitting import fit_network
from mglasso.estimation.settings import FitSettings
from mglasso.inference.subjects import subject_index
from mglasso.network import Network


def fit_dataset(
    dataset: Dataset, settings: FitSettings, rows: Sequence[np.ndarray] | None = None
) -> Network:
    """Fit the given rows of each group, or else all of them."""
    rows = rows or [dataset.group_index == l for l in range(len(dataset.groups))]
    subject, leverage = subject_index(dataset), dataset.leverages
    return fit_network(
        [dataset.values[part] for part in rows],
        settings,
        groups=dataset.groups,
        variables=dataset.variables,
        subjects=[subject[part] for part in rows],
        spent=[leverage[part].sum() for part in rows],
    )
