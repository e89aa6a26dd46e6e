"""Confidence intervals for each group's partial correlations."""

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from mglasso.dataset import Dataset
from mglasso.inference.neighbourhoods import local_correlations
from mglasso.inference.subjects import samples_per_subject
from mglasso.network import Network


def confidence_intervals(dataset: Dataset, network: Network) -> pd.DataFrame:
    """Return each edge's 95% interval in each group, as `ci_low_<group>` and `ci_high_<group>`.

    The target is the correlation, in that group's population, of the edge's two variables given
    the neighbours of both in `network`. That is their partial correlation if no true neighbour
    was missed. An interval is stretched, where need be, to hold the network's own estimate.
    """
    local = local_correlations(dataset, network)
    subjects = np.count_nonzero(samples_per_subject(dataset), axis=0)
    quantile = stdtrit(np.maximum(subjects - 1, 1), 0.975)[:, None]
    # The sandwich variance is too small as often as not in small groups, so Fisher's is its floor.
    margin = quantile * np.sqrt(np.maximum(local.variance, 1 / np.maximum(local.weight, 1)))
    centre = np.arctanh(local.correlation)
    reported = network.partial_correlation[:, *network.pairs]
    bounds = {
        "ci_low": np.minimum(np.tanh(centre - margin), reported),
        "ci_high": np.maximum(np.tanh(centre + margin), reported),
    }
    return pd.DataFrame(
        {
            f"{side}_{group}": bound[l]
            for l, group in enumerate(network.groups)
            for side, bound in bounds.items()
        }
    )
