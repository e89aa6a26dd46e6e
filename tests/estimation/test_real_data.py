import numpy as np
import pytest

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
