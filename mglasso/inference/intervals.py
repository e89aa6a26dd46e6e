"""Confidence intervals for each group's partial correlations."""

import math

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from mglasso.dataset import Dataset
from mglasso.inference.neighbourhoods import local_correlations
from mglasso.inference.subjects import samples_per_subject
from mglasso.network import Network

_TAIL = 0.025
_SURE_MARGIN = 3  # standard errors above the strongest pair that noise alone would give


def confidence_intervals(dataset: Dataset, network: Network) -> pd.DataFrame:
    """Return each edge's 95% interval in each group, as `ci_low_<group>` and `ci_high_<group>`.

    The target is the correlation, in that group's population, of the edge's two variables given
    the neighbours of both in `network`. That is their partial correlation if no true neighbour
    was missed. An interval is stretched, where need be, to hold the network's own estimate.
    """
    local = local_correlations(dataset, network)
    z = np.arctanh(local.correlation)
    error = np.sqrt(local.variance)
    subjects = np.count_nonzero(samples_per_subject(dataset), axis=0)
    freedom = np.maximum(subjects - 1 - dataset.spent, 1)[:, None]
    inner_tail = _tail_towards_zero(z / error, len(network.variables))
    low = np.tanh(z + error * stdtrit(freedom, np.where(z > 0, inner_tail, _TAIL)))
    high = np.tanh(z - error * stdtrit(freedom, np.where(z < 0, inner_tail, _TAIL)))

    i, j = network.pairs
    reported = network.partial_correlation[:, i, j]
    columns = {}
    for l, group in enumerate(network.groups):
        columns[f"ci_low_{group}"] = np.minimum(low[l], reported[l])
        columns[f"ci_high_{group}"] = np.maximum(high[l], reported[l])
    return pd.DataFrame(columns)


def _tail_towards_zero(scores: np.ndarray, variables: int) -> np.ndarray:
    """Allow for the winner's curse: a weak edge may be in the network because chance inflated it.

    Its tail is cut by the share of pairs that were selected, as Benjamini and Yekutieli do to
    control the false coverage rate. An edge that would have been found anyway needs no allowance.
    """
    pairs = max(math.comb(variables, 2), 1)
    sure = np.linalg.norm(scores, axis=0) > math.sqrt(2 * math.log(pairs)) + _SURE_MARGIN
    return np.where(sure, _TAIL, _TAIL * len(sure) / pairs)
