"""The default finds graphs that are known. benchmarks/accuracy.py measures it at full size."""

import numpy as np
import pytest

from mglasso.estimation.fitting import fit_network
from mglasso.estimation.settings import FitSettings
from mglasso.simulation import designs


def fits(truth, sizes, draws=40, **options):
    settings = FitSettings(**options)
    return [fit_network(designs.draw(truth, sizes, seed), settings) for seed in range(draws)]


def wrong_edges(truth, network):
    return np.triu((np.sign(truth) != np.sign(network.precision)).any(axis=0)).sum()


def mean_edges(networks):
    return np.mean([len(network.pairs[0]) for network in networks])


@pytest.mark.parametrize("penalty", ["multiplicative", "group"])
@pytest.mark.parametrize(("truth", "n"), [(designs.chain(50), 300), (designs.star(50), 500)])
def test_exact_signed_graph(truth, n, penalty):
    networks = fits(truth, n, draws=100, penalty=penalty)
    assert np.mean([wrong_edges(truth, network) == 0 for network in networks]) >= 0.9


@pytest.mark.parametrize("sizes", [[500, 500], [1000, 200]])
def test_edge_with_opposite_signs_is_found_at_its_strength(sizes):
    truth = designs.chain(30, (0.3, 0.3))
    truth[:, 0, 29] = truth[:, 29, 0] = (0.3, -0.3)
    found = np.array([network.precision_in_data_units[:, 0, 29] for network in fits(truth, sizes)])
    assert np.mean(np.all(np.sign(found) == [1, -1], axis=1)) >= 0.9
    np.testing.assert_allclose(found.mean(axis=0), [0.3, -0.3], atol=0.1)


@pytest.mark.parametrize(
    ("p", "sizes"), [(50, [8, 8]), (50, [20]), (50, [8, 300]), (200, [10, 10])]
)
def test_noise_gives_few_edges(p, sizes):
    assert mean_edges(fits(designs.chain(p, [0] * len(sizes)), sizes)) <= 0.3


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng, shape: rng.lognormal(size=shape),
        lambda rng, shape: rng.random(shape) < 0.03,
        lambda rng, shape: rng.normal(size=shape) / np.sqrt(rng.chisquare(3, (shape[0], 1))),
    ],
    ids=["skewed", "rare", "heavy-tailed"],
)
def test_noise_that_is_far_from_gaussian_gives_few_edges(draw):
    rng = np.random.default_rng(0)
    assert mean_edges(fit_network([draw(rng, (200, 60)) for _ in "ab"]) for _ in range(20)) <= 0.5


def test_edges_that_some_groups_lack_are_found():
    truth = designs.heterogeneous()
    found = np.array([network.precision.any(axis=0) for network in fits(truth, 600)])
    common, anywhere = np.triu(truth.all(axis=0), k=1), np.triu(truth.any(axis=0), k=1)
    assert found[:, common].all()
    assert found[:, anywhere & ~common].sum(axis=1).mean() >= 7
    assert np.triu(found & ~truth.any(axis=0)).sum(axis=(1, 2)).mean() <= 0.5


@pytest.mark.parametrize("order", [[0, 1], [1, 0]])
@pytest.mark.parametrize("design", [designs.chain, designs.star])
def test_small_group_does_not_spoil_a_large_one(design, order):
    truth = design(50)[order]
    together = np.mean([wrong_edges(truth, network) for network in fits(truth, [400, 40])])
    alone = np.mean([wrong_edges(truth[:1], network) for network in fits(truth[:1], 400)])
    assert together <= max(1.1 * alone, alone + 1)


@pytest.mark.parametrize("design", [designs.random, designs.scale_free, designs.block])
def test_other_graphs_in_five_groups(design):
    truth = design(30, groups=5)
    assert np.mean([wrong_edges(truth, network) for network in fits(truth, 1000, 10)]) <= 0.5


def test_strong_correlations_bring_no_indirect_edges():
    covariance = 0.98 ** np.abs(np.subtract.outer(np.arange(20), np.arange(20)))
    truth = np.linalg.inv([covariance, covariance]).round(8)
    assert np.mean([wrong_edges(truth, network) for network in fits(truth, 200, 10)]) <= 0.5


def test_allowing_more_false_edges_finds_more_true_ones():
    truth = designs.chain(50, [0.2])
    strict, lax = (mean_edges(fits(truth, 150, 10, false_edges=f)) for f in (0.01, 1))
    assert lax > strict + 2


@pytest.mark.parametrize("tuning", ["refit_ebic", "cv"])
def test_a_subjects_repeated_samples_are_not_new_evidence(tuning):
    rng = np.random.default_rng(0)
    once = designs.draw(designs.chain(30, (0.3, 0.4)), 150, rng)
    repeated = [x.repeat(4, axis=0) + 0.05 * rng.normal(size=(600, 30)) for x in once]
    subjects = 2 * [np.arange(150).repeat(4)]
    settings = FitSettings(tuning=tuning)
    expected, careless, careful = (
        len(fit_network(blocks, settings, subjects=labels, screen_samples=False).pairs[0])
        for blocks, labels in ((once, None), (repeated, None), (repeated, subjects))
    )
    assert careless > 1.4 * expected
    assert careful == pytest.approx(expected, rel=0.1)
    assert len(fit_network(repeated, settings).pairs[0]) == pytest.approx(expected, rel=0.1)
