import numpy as np
import pandas as pd
import pytest

from benchmarks import cohorts
from benchmarks.accuracy import LIVER, R8, TCGA, WEBKB, read
from mglasso.estimation.fitting import fit_network

CASES = {
    "TCGA": TCGA,
    "WebKB": WEBKB | {"terms": 300},
    "R8": R8 | {"terms": 100},
    "GSE14520": LIVER | {"genes": {"most_variable": 200}},
}


@pytest.fixture(scope="module", params=CASES)
def blocks(request, mirror):
    return read(CASES[request.param])


def test_graph_is_found_whatever_the_order(blocks):
    network = fit_network(blocks)
    reordered = fit_network([block[::-1, ::-1] for block in blocks[::-1]])
    assert network.converged
    assert len(network.pairs[0]) > 50
    np.testing.assert_allclose(reordered.precision[::-1, ::-1, ::-1], network.precision, atol=1e-3)


def test_shuffled_columns_give_almost_no_edges(blocks):
    rng = np.random.default_rng(0)
    networks = [fit_network([rng.permuted(block, axis=0) for block in blocks]) for _ in range(5)]
    assert np.mean([len(network.pairs[0]) for network in networks]) <= 1


def test_edges_hold_up_in_a_second_cohort_as_well_as_plain_rankings(mirror):
    table = cohorts.replication(cohorts.default, cohorts.pathways())
    ours, best = table.loc["ours"], table.drop("ours").max()
    assert ours["edges"] >= 10_614
    assert ours["confirmed %"] >= max(48, best["confirmed %"] - 0.5)
    assert ours["in both %"] >= max(37, best["in both %"] - 0.5)
    assert ours["Jaccard"] >= 0.82


@pytest.mark.parametrize("cohort", cohorts.FILES)
def test_small_groups_strengths_are_near_those_in_held_out_samples(mirror, cohort):
    means = pd.DataFrame(cohorts.small_groups(cohort)).mean(numeric_only=True)
    assert means["reported"] == pytest.approx(means["held out, same graph"], rel=1 / 3)
