"""The default's ranking, cut and strengths, each against a calculation of its own."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from mglasso import FitSettings, InputError, fit_covariances, fit_network
from mglasso import multiplicative_graphical_lasso as penalised_fit
from mglasso.estimation import likelihood_ratios, selection
from mglasso.estimation.moments import Moments
from mglasso.simulation import designs

BLOCKS = designs.draw(designs.chain(20), [400, 300], 0)
CYCLE = [(0, 2), (0, 3), (2, 4), (1, 4), (1, 5), (1, 6)]


def edges(network):
    return set(zip(*map(np.ndarray.tolist, network.pairs), strict=True))


def grown(blocks, pairs):
    groups, p = len(blocks), blocks[0].shape[1]
    correlations = np.array([np.corrcoef(x.T) for x in blocks])
    sizes = np.array([len(x) for x in blocks], float)
    sample = likelihood_ratios.Sample(
        correlations, 0 * sizes, sizes, sizes**0, np.zeros((groups, p))
    )
    graph = likelihood_ratios.Graph.empty(p)
    return (
        sample,
        graph,
        likelihood_ratios.grow(sample, graph, np.array(pairs), np.zeros((len(pairs), 2))),
    )


def residual_correlations(blocks, pair, given):
    for x in blocks:
        design = np.c_[np.ones(len(x)), x[:, given]]
        residuals = x[:, pair] - design @ np.linalg.lstsq(design, x[:, pair])[0]
        yield np.corrcoef(residuals.T)[0, 1]


@pytest.mark.parametrize(
    ("earlier", "given"), [(CYCLE, [2, 3]), (CYCLE[:2] + CYCLE[3:], [])], ids=["cycle", "bridge"]
)
def test_edge_test_is_the_regression_on_the_smaller_neighbourhood(earlier, given):
    r = np.fromiter(residual_correlations(BLOCKS, [0, 1], given), float)
    roots, sizes = np.sign(r) * np.sqrt(-np.log(1 - r**2)), np.array([400, 300]) - len(given) - 2.5
    tests = grown(BLOCKS, [*earlier, (0, 1)])[2]
    assert tests.separate[-1] == pytest.approx(sizes @ roots**2)
    assert tests.pooled[-1] == pytest.approx((sizes @ roots) ** 2 / sizes.sum())


def test_edge_tests_follow_their_chi_squared_laws_in_groups_of_eight():
    rng = np.random.default_rng(0)
    draws = [grown(rng.normal(size=(3, 8, 7)), [*CYCLE, (0, 1)])[2] for _ in range(2000)]
    for name, df in ("separate", 3), ("pooled", 1):
        deviances = [getattr(tests, name)[-1] for tests in draws]
        assert stats.kstest(deviances, stats.chi2(df).cdf).statistic < 0.04


def test_screen_is_the_part_of_the_deviance_that_pooling_loses():
    sample, graph, _ = grown(BLOCKS, CYCLE)
    screen = likelihood_ratios.disagreements(sample, graph, range(1))
    tests = grown(BLOCKS, [*CYCLE, (0, 1)])[2]
    assert screen[0, 1] == pytest.approx(tests.separate[-1] - tests.pooled[-1], rel=0.01)
    assert np.flatnonzero(screen[0]).tolist() == [1, 4]  # absent, and with as many neighbours


def test_criterion_of_one_edge_is_its_corrected_likelihood_ratio():
    network = fit_covariances([[[1, 0.5], [0.5, 1]]] * 2, [100, 50])
    explained, cost = -145 * np.log(1 - 0.5**2), np.log(150) + 2 * np.log(2)
    assert [cut["score"] for cut in network.path] == pytest.approx([0, cost - explained])


@pytest.mark.parametrize("n", [20, 300])
def test_detectable_correlation_is_where_a_lone_pair_becomes_an_edge(n):
    def fit(r):
        matrix = np.eye(15)
        matrix[0, 1] = matrix[1, 0] = r
        return fit_covariances([matrix] * 2, [n, n])

    least = fit(0).settings["detectable_correlation"]
    assert (edges(fit(0.99 * least)), edges(fit(1.01 * least))) == (set(), {(0, 1)})


def test_default_keeps_the_strongest_edges_of_the_penalised_fit():
    blocks = designs.draw(designs.block(30), 100, 0)
    network = fit_network(blocks, FitSettings(stepwise=False))
    penalties = network.settings["chosen_lam"], network.settings["chosen_mu"]
    omega = penalised_fit([np.corrcoef(x.T) for x in blocks], *penalties).precision
    strength = np.triu((omega**2).mean(axis=0), k=1)
    chosen = np.triu(network.precision[0] != 0, k=1)
    assert 10 < chosen.sum() < np.count_nonzero(strength)
    cut = next(cut["edges"] for cut in network.path if cut["selected"])
    assert chosen.ravel()[np.argsort(-strength.ravel())[:cut]].all()
    assert chosen.sum() <= 1.1 * cut


def test_tight_module_does_not_hide_clear_edges_elsewhere():
    rng = np.random.default_rng(0)
    blocks = [
        np.c_[x, rng.normal(size=(400, 1)) + 0.1 * rng.normal(size=(400, 40))]
        for x in designs.draw(designs.chain(20, (0.3, 0.3)), 400, rng)
    ]
    assert {(i, i + 1) for i in range(19)} <= edges(fit_network(blocks))


def test_default_needs_its_penalty(monkeypatch):
    blocks = designs.draw(designs.chain(60, (0.4, 0.45)), 65, 0)

    def wrong_edges(**options):
        found = edges(fit_network(blocks, FitSettings(**options)))
        return len(found ^ {(i, i + 1) for i in range(59)})

    assert wrong_edges() <= 5
    monkeypatch.setattr(selection, "light_penalty", lambda moments: 0.0)
    assert wrong_edges(mu=0) >= 20


@pytest.mark.parametrize("penalty", ["multiplicative", "group", "fused"])
@pytest.mark.parametrize("tuning", ["refit_ebic", "ebic"])
def test_penalty_weights_let_a_weak_edge_in_and_keep_a_strong_one_out(penalty, tuning):
    truth = designs.chain(8, (0.4, 0.4))
    truth[:, 0, 7] = truth[:, 7, 0] = 0.02
    names = list("abcdefgh")
    weights = pd.DataFrame(1.0, names, names)
    weights.loc["a", "h"] = weights.loc["h", "a"] = 0
    weights.loc["c", "d"] = weights.loc["d", "c"] = 1e4
    blocks = [pd.DataFrame(x, columns=names) for x in designs.draw(truth, 200, 0)]
    settings = FitSettings(penalty, tuning=tuning)
    plain = edges(fit_network(blocks, settings))
    weighted = edges(fit_network(blocks, settings, penalty_weights=weights.iloc[::-1, ::-1]))
    assert plain & {(0, 7), (2, 3)} == {(2, 3)}
    assert weighted & {(0, 7), (2, 3)} == {(0, 7)}


@pytest.mark.parametrize("tuning", ["ebic", "cv"])
@pytest.mark.parametrize("weight", [1e-9, 1e-3])
def test_one_very_light_weight_does_not_stop_the_search_short(tuning, weight):
    weights = np.ones((20, 20))
    weights[0, 1] = weights[1, 0] = weight
    found = edges(fit_network(BLOCKS, FitSettings(tuning=tuning), penalty_weights=weights))
    assert len(found & {(i, i + 1) for i in range(19)}) >= 18


@pytest.mark.parametrize("penalty", ["multiplicative", "group", "fused"])
def test_clear_edge_with_opposite_signs_is_not_shrunk_as_a_lucky_one(penalty):
    truth = designs.chain(15)
    truth[:, 0, -1] = truth[:, -1, 0] = (0.3, -0.3)
    network = fit_network(designs.draw(truth, 500, 0), FitSettings(penalty))
    assert network.partial_correlation[:, 0, -1] == pytest.approx([-0.3, 0.3], abs=0.05)


@pytest.mark.parametrize("weights", [np.ones((3, 3)), -np.ones((20, 20)), np.tri(20)])
def test_faulty_penalty_weights_are_refused(weights):
    with pytest.raises(InputError, match="penalty_weights"):
        fit_network(BLOCKS, penalty_weights=weights)


def pairs_at(r, n, seed):
    truth = np.linalg.inv(np.kron(np.eye(8), [[1, r], [r, 1]]))
    network = fit_network(designs.draw(np.array([truth, truth]), n, seed))
    i, j = network.pairs
    return network, network.edge_strengths.mean(axis=0)[(j - i == 1) & (i % 2 == 0)]


@pytest.mark.parametrize(("r", "n", "error"), [(0.5, 20, 0.1), (0.9, 20, 0.03), (0.5, 200, 0.01)])
def test_strengths_of_chosen_edges_are_neither_inflated_nor_shrunk(r, n, error):
    strengths = np.concatenate([pairs_at(r, n, seed)[1] for seed in range(30)])
    assert len(strengths) > 30
    assert strengths.mean() == pytest.approx(r, abs=error)


def test_edges_of_small_groups_are_said_to_be_ordinary_correlations():
    small, large = (pairs_at(0.8, n, 0)[0] for n in (20, 200))
    assert "conditioned on next to nothing" in small.notes[-1]
    assert not large.notes


@pytest.mark.parametrize(("groups", "copies"), [(1, 2), (1, 3), (1, 8), (1, 30), (2, 8)])
def test_columns_that_are_copies_in_some_groups_leave_the_other_edges_alone(groups, copies):
    rng = np.random.default_rng(0)
    blocks = [np.c_[block, rng.normal(size=(len(block), copies))] for block in BLOCKS]
    for block in blocks[:groups]:
        block[:, 21:] = -block[:, [20]]
    network = fit_network(blocks)
    assert network.converged
    assert len(edges(network) & {(i, i + 1) for i in range(19)}) >= 18


def test_heavy_tails_raise_the_rankings_penalties_as_fewer_samples_would():
    # Scaling each sample by √s makes the correlations E s² / (E s)² = 2 times as noisy.
    rng = np.random.default_rng(0)
    blocks = rng.normal(size=(2, 4000, 30))
    heavy = fit_network(blocks * np.sqrt(rng.exponential(size=(2, 4000, 1))), screen_samples=False)
    fewer = fit_network(blocks[:, :2000])
    for name in "chosen_lam", "chosen_mu":
        assert heavy.settings[name] == pytest.approx(fewer.settings[name], rel=0.05)


def test_allowing_for_one_groups_heavy_tails_loses_no_edges_of_another(monkeypatch):
    rng, chain = np.random.default_rng(0), {(i, i + 1) for i in range(199)}
    steps = abs(np.subtract.outer(range(200), range(200)))
    clean = rng.multivariate_normal(np.zeros(200), 0.5**steps, 150, method="cholesky")
    blocks = clean, rng.normal(size=(600, 200)) / np.sqrt(rng.chisquare(3, (600, 1)) / 3)
    allowing = edges(fit_network(blocks)) & chain
    monkeypatch.setattr(Moments, "gaussian_sizes", property(lambda self: self.effective_sizes))
    assert len(allowing) >= len(edges(fit_network(blocks)) & chain) > 100
