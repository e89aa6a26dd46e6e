"""Networks with known edges, built without the solver."""

from dataclasses import asdict

import numpy as np
import pandas as pd

from mglasso.dataset import Dataset
from mglasso.estimation.settings import FitSettings
from mglasso.network import Network
from mglasso.presentation.findings import Findings

AWKWARD_NAMES = [
    "$x^{2$",
    r"cost in \$ and $",
    "</script><script>window.injected = 1</script>",
    '<img src=x onerror="window.injected = 1">',
    "{{ 7 * 7 }}",
    "../../up",
    "_hidden",
    "two\nlines\x01",
    "naïve β & γ",
    "a very long name that runs on, first, and on and on until its end",
    "a very long name that runs on, second, and on and on until its end",
]


def network_of(edges, variables, groups=("A", "B"), sizes=None, fit=None, **fields):
    """`edges` maps (i, j) to each group's partial correlation."""
    precision = np.array([np.eye(len(variables))] * len(groups))
    for (i, j), partial in edges.items():
        precision[:, i, j] = precision[:, j, i] = -np.array(partial)
    settings = asdict(FitSettings(**(fit or {}))) | {"chosen_lam": 0.25, "chosen_mu": 0.125}
    fields = {"converged": True, "kkt_residual": 1e-9, "settings": settings} | fields
    return Network(precision, list(groups), variables, sizes or [40] * len(groups), **fields)


def random_network(p, edges, groups=("A", "B"), variables=None, seed=0, **fields):
    rng = np.random.default_rng(seed)
    pairs = rng.permutation(np.transpose(np.triu_indices(p, k=1)))[:edges]
    shared = rng.uniform(0.05, 0.35, len(pairs)) * rng.choice([1, 1, -1], len(pairs))
    partial = shared[:, None] + rng.normal(0, 0.04, (len(pairs), len(groups)))
    edges = dict(zip(map(tuple, pairs), partial, strict=True))
    return network_of(edges, variables or [f"GENE{k}" for k in range(p)], groups, **fields)


def dataset_of(network, **fields):
    index = np.repeat(np.arange(len(network.groups)), network.sample_sizes)
    values = np.zeros((len(index), len(network.variables)))
    samples = [f"s{k}" for k in range(len(index))]
    return Dataset(values, samples, network.variables, network.groups, index, **fields)


def evidence_for(network, q, half_width=0.1, **columns):
    """The edge table, with direct links equal to the fitted values and these q-values."""
    for group, values in zip(network.groups, network.edge_strengths, strict=True):
        columns[f"direct_link_{group}"] = values
        columns[f"ci_low_{group}"] = values - half_width
        columns[f"ci_high_{group}"] = values + half_width
    return network.edges().assign(p_value=np.array(q) / 2, q_value=q, **columns)


def findings_for(network, q, half_width=0.1, **parts):
    test = {"p_value": min(q)}
    return Findings(evidence_for(network, q, half_width), network_test=test, **parts)


def recovery_of(groups, unconverged=0):
    table = {"subsample": ["1/2", "3/4"], "replications": 100, "unconverged": [unconverged, 0]}
    table |= {"correct_signs_pct": [50.0, 80.0], "correct_signs_pct_se": [2.0, 1.0]}
    for l, group in enumerate(groups):
        table[f"n_{group}"] = [20, 30]
        table[f"supnorm_{group}"] = [0.4 + l / 10, 0.2 + l / 10]
        table[f"supnorm_{group}_se"] = [0.02, 0.01]
    return pd.DataFrame(table)
