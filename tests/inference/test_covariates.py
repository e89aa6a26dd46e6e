"""Values from which many batches' effects were taken hold fewer samples' worth of evidence."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from mglasso.dataset import Dataset
from mglasso.errors import InputError
from mglasso.estimation.fitting import fit_dataset, fit_network
from mglasso.estimation.settings import FitSettings
from mglasso.inference.differences import confidence_intervals
from mglasso.network import Network
from mglasso.simulation import designs
from mglasso.sources.load import load_dataset
from tests.inference.studies import chain_blocks

PAIRS_IN_SMALL_GROUP = np.maximum(np.arange(120) // 2 - 49, 0)


@pytest.fixture
def adjusted(tmp_path):
    """Load and save a table with batches, as the workflow does."""

    def load(blocks, batch):
        groups = np.repeat(["a", "b"], [len(block) for block in blocks])
        table = pd.DataFrame(np.concatenate(blocks) + batch[:, None]).add_prefix("x")
        table.assign(group=groups, batch=batch).to_csv(tmp_path / "t.csv", index=False)
        entry = {"table": tmp_path / "t.csv", "group_by": "group", "covariates": "batch"}
        load_dataset(entry, tmp_path).save(tmp_path / "d.npz")
        return Dataset.load(tmp_path / "d.npz")

    return load


def test_each_group_pays_for_its_own_batches(adjusted):
    assert_allclose(
        adjusted(chain_blocks(3, (100, 20)), PAIRS_IN_SMALL_GROUP).spent, [0, 9], atol=1e-9
    )
    assert_allclose(adjusted(chain_blocks(3, 20), np.arange(40) % 10).spent, [4.5, 4.5])


@pytest.mark.parametrize(
    ("sizes", "batch"),
    [
        ((20, 20), np.arange(40) % 10),
        ((20, 20), np.arange(40) // 4),
        ((100, 20), PAIRS_IN_SMALL_GROUP),
    ],
)
def test_adjusted_noise_has_no_more_edges_than_promised(adjusted, sizes, batch):
    datasets = (adjusted(chain_blocks(50, sizes, seed, (0, 0)), batch) for seed in range(40))
    edges = sum(len(fit_dataset(dataset, FitSettings()).pairs[0]) for dataset in datasets)
    assert edges <= 5  # 0.05 a fit gives more in one run of 60


def test_intervals_cover_after_half_of_a_group_is_spent(adjusted):
    pair = designs.chain(2, (0.8, 0.8))
    precision = np.array([np.kron(np.eye(300), matrix) for matrix in pair])
    dataset = adjusted(designs.draw(precision, (100, 20), 0), PAIRS_IN_SMALL_GROUP)
    # An estimate that is the truth would stretch every interval to it.
    own = np.array([np.corrcoef(block.T) for block in dataset.blocks()])
    estimate = np.where(precision != 0, 2 * np.eye(600) - own, 0)
    network = Network(estimate, dataset.groups, dataset.variables, [100, 20], True, 0.0)
    intervals = confidence_intervals(dataset, network)
    assert np.mean((intervals["ci_low_b"] <= -0.8) & (intervals["ci_high_b"] >= -0.8)) >= 0.93


@pytest.mark.parametrize("spent", [-1, [1, 2, 3], np.nan])
def test_spent_degrees_of_freedom_are_checked(spent):
    with pytest.raises(InputError, match="spent"):
        fit_network(chain_blocks(3, 20), spent=spent)
