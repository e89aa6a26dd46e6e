import numpy as np
import pytest
from scipy import stats

from mglasso.estimation.settings import FitSettings
from mglasso.inference.intervals import confidence_intervals
from mglasso.inference.neighbourhoods import local_correlations
from mglasso.simulation import designs
from tests.inference.studies import PAPER, chain_blocks, fitted, row_of, with_known_graph


def bounds(dataset, network):
    table = confidence_intervals(dataset, network)
    return (table.filter(like=side).to_numpy().T for side in ("ci_low", "ci_high"))


def test_the_centre_is_the_correlation_given_the_neighbours_of_both_ends():
    blocks = chain_blocks(8, 60)
    dataset, network = with_known_graph(designs.chain(8), blocks)
    centres = local_correlations(dataset, network).correlation[:, row_of(network, 3, 4)]
    for block, centre in zip(blocks, centres, strict=True):
        inverse = np.linalg.inv(np.cov(block[:, [3, 4, 2, 5]].T))
        assert centre == pytest.approx(-inverse[0, 1] / np.sqrt(inverse[0, 0] * inverse[1, 1]))


def test_a_lone_gaussian_edge_gets_pearsons_interval():
    blocks = chain_blocks(2, 5000)
    low, high = bounds(*fitted(blocks))
    pearson = [stats.pearsonr(*block.T).confidence_interval() for block in blocks]
    np.testing.assert_allclose(np.hstack([low, high]), pearson, atol=0.002)


def test_the_variance_is_that_of_refitting_without_each_sample():
    blocks = chain_blocks(4, 40)
    blocks[0][0] = [0, 8, 8, 0]  # an outlier, which lifts the variance above its floor

    def z(block):
        inverse = np.linalg.inv(np.cov(block.T))
        return np.arctanh(-inverse[1, 2] / np.sqrt(inverse[1, 1] * inverse[2, 2]))

    refits = [z(np.delete(blocks[0], row, axis=0)) for row in range(40)]
    local = local_correlations(*with_known_graph(designs.chain(4), blocks))
    assert local.cautious_variance[0, 1] == pytest.approx(40 * np.var(refits))


def gaussian(blocks, rng):
    return blocks, None


def heavy_tailed(blocks, rng):
    return [block / np.sqrt(rng.chisquare(5, (len(block), 1))) for block in blocks], None


def measured_four_times(blocks, rng):
    return [block[::4].repeat(4, axis=0) for block in blocks], np.arange(300) // 4


@pytest.mark.parametrize("sample", [gaussian, heavy_tailed, measured_four_times])
def test_intervals_cover_the_true_partial_correlation(sample):
    rng, covered = np.random.default_rng(0), []
    # Each end is taken with the reported estimate far on the other side, so no stretch helps it.
    for _ in range(30):
        blocks, subjects = sample(chain_blocks(15, (200, 100), rng), rng)
        _, high = bounds(*with_known_graph(designs.chain(15, (0.9, 0.9)), blocks, subjects))
        low, _ = bounds(*with_known_graph(designs.chain(15, (-0.9, -0.9)), blocks, subjects))
        truth = np.array([[-0.2], [-0.35]])
        covered.append((low <= truth) & (truth <= high))
    assert 0.92 <= np.mean(covered) <= 0.985


def test_edges_that_chance_alone_selected_have_intervals_that_hold_zero():
    covered = []
    for seed in range(20):
        low, high = bounds(*fitted(chain_blocks(40, 200, seed, (0, 0)), FitSettings(c1=1.1)))
        covered += ((low <= 0) & (high >= 0)).ravel().tolist()
    assert len(covered) > 50
    assert np.mean(covered) >= 0.9


def test_an_interval_holds_the_shrunken_estimate():
    dataset, network = fitted(chain_blocks(10, 500), PAPER)
    low, high = bounds(dataset, network)
    reported = network.partial_correlation[:, *network.pairs]
    assert reported.size
    assert ((low <= reported) & (reported <= high)).all()


def test_what_a_group_cannot_estimate_spans_every_correlation():
    blocks = designs.draw(designs.star(12, 10), (100, 100), 0)
    blocks[0][:, 3] = 0.1
    blocks[1] = blocks[1][:10]  # no more samples than the hub has neighbours
    low, high = bounds(*with_known_graph(designs.star(12, 10), blocks))
    assert ((low == -1) & (high == 1)).tolist() == [[k == 2 for k in range(10)], [True] * 10]


def test_an_empty_graph_gives_the_columns_and_no_rows():
    table = confidence_intervals(*with_known_graph(designs.chain(4, (0, 0)), chain_blocks(4, 20)))
    assert table.empty
    assert list(table) == ["ci_low_a", "ci_high_a", "ci_low_b", "ci_high_b"]
