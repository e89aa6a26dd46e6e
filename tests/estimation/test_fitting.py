import json

import numpy as np
import pandas as pd
import pytest
from jsonschema import Draft202012Validator
from sklearn.covariance import graphical_lasso

from mglasso import (
    InputError,
    Network,
    check_fused_kkt,
    check_group_kkt,
    check_kkt,
    limits,
    multiplicative_graphical_lasso,
)
from mglasso.estimation.fitting import fit_covariances, fit_network
from mglasso.estimation.settings import FitSettings, fit_schema
from mglasso.simulation import designs

BLOCKS = designs.draw(designs.random(15, groups=3, degree=3), [300, 200, 100], 0)
CORRELATIONS = np.array([np.corrcoef(block.T) for block in BLOCKS])
MODES = [
    {},
    {"penalty": "group"},
    {"penalty": "fused"},
    {"tuning": "ebic"},
    {"tuning": "cv"},
    {"c1": 1},
]


def fit(blocks=BLOCKS, **options):
    return fit_network(blocks, FitSettings(**options))


def test_paper_constants_give_the_papers_penalties():
    rate = np.sqrt(np.log(15) / 100)
    network = fit(c1=0.8, c2=2, weights="equal")
    assert check_kkt(CORRELATIONS, network.precision, 3 * 0.8 * rate, 2 * rate).residual < 1e-6


def test_groups_are_weighted_by_size():
    precision = fit(penalty="group", lam=0.05, mu=0.1).precision
    weights = [1.5, 1, 0.5]
    assert check_group_kkt(CORRELATIONS, precision, 0.05, 0.1, weights=weights).residual < 1e-6


def test_one_unstandardised_group_is_the_graphical_lasso():
    block = BLOCKS[0] * np.linspace(1, 2, 15)
    _, expected = graphical_lasso(np.cov(block.T, bias=True), 0.2, tol=1e-10, enet_tol=1e-12)
    network = fit([block], lam=0.2, standardize=False)
    np.testing.assert_allclose(network.precision_in_data_units[0], expected, atol=1e-5)


def test_fused_penalty_follows_the_groups_order():
    precision = fit(penalty="fused", lam=0.05, mu=0.02, weights="equal").precision
    assert check_fused_kkt(CORRELATIONS, precision, 0.05, 0.02).residual < 1e-6
    assert not check_fused_kkt(CORRELATIONS[[1, 0, 2]], precision[[1, 0, 2]], 0.05, 0.02)


@pytest.mark.parametrize("options", [{}, {"c1": 1, "refit": True}, {"standardize": False}])
def test_refit_of_clear_edges_in_equal_groups_is_the_maximum_likelihood_estimate(options):
    truth = designs.random(15, groups=3, degree=3)
    blocks = [block * np.linspace(1, 2, 15) for block in designs.draw(truth, 2000, 0)]
    precision = fit(blocks, **options).precision_in_data_units
    on_graph = precision != 0
    assert on_graph.sum() > 3 * 25
    sample = np.array([np.cov(block.T, bias=True) for block in blocks])
    np.testing.assert_allclose(np.linalg.inv(precision)[on_graph], sample[on_graph], atol=1e-5)


def test_smaller_groups_move_by_at_most_a_standard_error_and_the_largest_not_at_all():
    network = fit(c1=0.5, refit=True)
    i, j = network.pairs
    fitted = np.linalg.inv(network.precision)[:, i, j]
    moves = np.abs(np.arctanh(fitted) - np.arctanh(CORRELATIONS[:, i, j])).max(axis=1)
    assert moves[0] < 1e-6
    assert np.all((moves[1:] > 0.01) & (moves[1:] <= np.array([200, 100]) ** -0.5 + 1e-6))


def test_a_given_mu_stays_in_the_refit():
    network = fit(mu=1e4)
    i, j = network.pairs
    assert len(i) > 10
    np.testing.assert_allclose(network.gamma[:, i, j], 1, atol=1e-3)


def test_without_refit_the_result_is_the_plain_penalised_estimate_with_about_as_many_edges():
    network = fit(refit=False, weights="equal")
    penalties = network.settings["chosen_lam"], network.settings["chosen_mu"]
    assert check_kkt(CORRELATIONS, network.precision, *penalties).residual < 1e-7
    assert len(network.pairs[0]) == pytest.approx(len(fit(stepwise=False).pairs[0]), abs=2)
    assert (
        f"({len(network.pairs[0])}), at a penalty of λ = {penalties[0]:.3g}" in network.methods[4]
    )


def test_group_penalty_without_refit_keeps_the_zeros_of_one_group():
    truth = designs.chain(15, (0.4, 0.4))
    truth[1, :7, :7] = np.eye(7)
    precision = fit(designs.draw(truth, 500, 0), penalty="group", refit=False).precision
    np.testing.assert_array_equal(precision != 0, truth != 0)


def test_group_penalty_with_only_its_second_strength_given_still_penalises_the_edges():
    blocks = designs.draw(designs.chain(60), 10, 0)
    network = fit(blocks, penalty="group", mu=0)
    assert network.converged
    assert network.settings["chosen_lam"] > 0


def test_fused_refit_does_not_zero_a_small_groups_edges():
    blocks = designs.draw(designs.chain(30, (0.25, 0.25)), [400, 30], 0)
    strengths = fit(blocks, penalty="fused").edge_strengths
    assert strengths.shape[1] > 15
    assert strengths.all()


def test_methods_claim_only_what_ran():
    def said(network):
        return " ".join(network.methods)

    assert "heavy tails" in said(fit())
    assert "heavy tails" not in said(fit_covariances(CORRELATIONS, [300, 200, 100]))
    assert "unit variance" in said(fit(standardize=False))
    assert "unit variance" not in said(fit(standardize=False, c1=1))
    assert "kept the penalty on differences" in said(fit(penalty="fused"))
    assert "differences" not in said(fit(BLOCKS[:1], penalty="fused"))


def test_penalty_on_wildly_unlike_units_is_cautioned_against():
    blocks = [block * np.geomspace(0.01, 100, 15) for block in BLOCKS]
    assert "large units" in fit(blocks, standardize=False, c1=1).notes[0]
    assert not fit(blocks, standardize=False).notes


def test_group_that_screening_leaves_too_small_is_refused_with_that_cause():
    with pytest.raises(InputError, match=r"'1' has 7 samples.* row 7 of '1'.*screen_samples"):
        fit([BLOCKS[0] + 8, np.r_[BLOCKS[1][:7] + 8, np.zeros((1, 15))]])


def test_each_residual_is_that_of_its_own_fit():
    network = fit(weights="equal")
    penalties = network.settings["chosen_lam"], network.settings["chosen_mu"]
    penalised = multiplicative_graphical_lasso(CORRELATIONS, *penalties, tol=1e-4).precision
    residual = check_kkt(CORRELATIONS, penalised, *penalties).residual
    assert network.settings["penalised_kkt_residual"] == pytest.approx(residual, rel=1e-3)
    assert (
        f"{residual:.1e} in the penalised fit and {network.kkt_residual:.1e} in the refit"
        in (network.methods[-1])
    )


@pytest.mark.parametrize("options", MODES)
def test_units_means_and_order_change_nothing(options):
    rng = np.random.default_rng(1)
    order = rng.permutation(15)
    changed = [
        (block[:, order] + rng.normal(0, 100, 15)) * 10 ** rng.uniform(-150, 150, 15)
        for block in BLOCKS[::-1]
    ]
    expected = fit(**options).precision[::-1][:, order][:, :, order]
    precision = fit(changed, **options).precision
    np.testing.assert_array_equal(precision != 0, expected != 0)
    np.testing.assert_allclose(precision, expected, atol=1e-5)


@pytest.mark.parametrize("options", [{}, {"tuning": "ebic"}, {"c1": 1}])
def test_covariances_give_what_gaussian_samples_give(options):
    blocks = designs.draw(designs.chain(15), 600, 0)
    covariances = [np.cov(block.T, bias=True) for block in blocks]
    network = fit_covariances(covariances, [600, 600], FitSettings(**options))
    expected = fit(blocks, **options).precision_in_data_units
    np.testing.assert_allclose(network.precision_in_data_units, expected, atol=1e-6)


@pytest.mark.parametrize("options", MODES)
def test_constant_column_is_named_and_does_not_stop_the_fit(options):
    blocks = [block.copy() for block in BLOCKS]
    blocks[1][:, 3] = np.resize([0.3, 0.1 + 0.2], 200)
    for block in blocks:
        block[:, 7] = 0
    network = fit(blocks, **options)
    assert network.converged
    assert np.isfinite(network.precision_in_data_units).all()
    assert 7 not in np.concatenate(network.pairs)
    assert "group '1'" in network.notes[1]
    assert "x3, x7" in network.notes[1]


@pytest.mark.parametrize("options", [*MODES, {"mu": 1}, {"c1": 0.3, "standardize": False}])
def test_variable_that_is_constant_in_a_small_group_has_no_edge_there(options):
    large, small = designs.draw(designs.chain(6, (0.4, 0.4)), [400, 30], 0)
    small[:, 2] = 5
    network = fit([large, small], **options)
    assert network.partial_correlation[0, 2, 3] < -0.1
    np.testing.assert_array_equal(network.partial_correlation[1, 2], np.eye(6)[2])
    assert np.linalg.eigvalsh(network.precision).min() > 0


@pytest.mark.parametrize("noise", [0, 1e-8, 1e-3])
def test_duplicated_column_is_joined_to_its_twin_and_leaves_the_rest(noise):
    rng = np.random.default_rng(0)
    blocks = designs.draw(designs.chain(12), 600, rng)
    network = fit([np.c_[x, x[:, 0] + noise * rng.normal(size=600)] for x in blocks])
    assert network.converged
    assert np.all(network.partial_correlation[:, 0, 12] > 0.9)
    np.testing.assert_array_equal(network.precision[:, 1:12, 1:12] != 0, designs.chain(11) != 0)


def test_far_fewer_samples_than_variables():
    rng = np.random.default_rng(0)
    factors = [rng.normal(size=(n, 50)) for n in (10, 11, 12)]
    network = fit([np.hstack([f, f + 0.2 * rng.normal(size=f.shape)]) for f in factors])
    i, j = network.pairs
    assert network.converged
    assert np.sum(j - i == 50) >= 45
    assert np.sum(j - i != 50) <= 3
    assert "'0' has only 10 samples, '1' has only 11" in network.notes[0]


@pytest.mark.parametrize("options", MODES)
def test_one_variable(options):
    np.testing.assert_allclose(fit([block[:, :1] for block in BLOCKS], **options).precision, 1)


def test_small_groups_are_refused_by_name_only_when_tuning():
    blocks = [BLOCKS[0], BLOCKS[1][:7]]
    with pytest.raises(InputError, match=r"at least 8 samples.*'rare' has 7"):
        fit_network(blocks, groups=["common", "rare"])
    assert fit(blocks, c1=1).converged


def with_entry(array, index, value):
    changed = array.copy()
    changed[index] = value
    return changed


@pytest.mark.parametrize(
    ("blocks", "message"),
    [
        ([BLOCKS[0], with_entry(BLOCKS[1], (5, 2), np.nan)], "Group '1' has missing.* in x2"),
        ([BLOCKS[0], BLOCKS[1][:, 1:]], "same columns"),
        (BLOCKS[0], "one matrix for each group"),
        ([], "one matrix for each group"),
        ([np.zeros((8, 20_001))], "20,001 variables"),
        ([pd.DataFrame(BLOCKS[0]), pd.DataFrame(BLOCKS[1]).iloc[:, ::-1]], "name or order"),
    ],
)
def test_faulty_samples_are_refused(blocks, message):
    with pytest.raises(InputError, match=message):
        fit_network(blocks)


@pytest.mark.parametrize(
    ("covariances", "sizes", "message"),
    [
        (BLOCKS, [50] * 3, "samples, not covariances"),
        (CORRELATIONS, [50, 50], "each of the 3 groups"),
        (CORRELATIONS, [50, 50, 9.5], "whole sample size"),
        (with_entry(CORRELATIONS, (2, 4, 4), -1), [50] * 3, "'2' has a negative variance in x4"),
        (with_entry(CORRELATIONS, (1, 0, 4), 0.9), [50] * 3, "not symmetric in x0, x4"),
        ([[[1, 2], [2, 1]]], [50], "negative eigenvalue"),
    ],
)
def test_faulty_covariances_are_refused(covariances, sizes, message):
    with pytest.raises(InputError, match=message):
        fit_covariances(covariances, sizes)


def test_cross_validation_needs_samples():
    with pytest.raises(InputError, match="needs the samples"):
        fit_covariances(CORRELATIONS, [50] * 3, FitSettings(tuning="cv"))


@pytest.mark.parametrize(
    "options",
    [
        {"lam": -1},
        {"mu": np.nan},
        {"c1": "2"},
        {"tuning": "aic"},
        {"folds": 1},
        {"lam": 1, "c1": 1},
    ],
)
def test_faulty_settings_are_refused_by_name(options):
    with pytest.raises(InputError, match=next(iter(options))):
        FitSettings(**options)


@pytest.mark.parametrize("options", [{"folds": 1}, {"tuning": "aic"}, {"lambda": 1}, {"mu": -1}])
def test_schema_takes_the_defaults_and_refuses_faults(options):
    validator = Draft202012Validator(fit_schema())
    assert validator.is_valid(vars(FitSettings()))
    assert not validator.is_valid(options)


@pytest.mark.parametrize("options", [*MODES, {"lam": np.float32(0.25), "max_iter": np.int64(50)}])
def test_network_survives_saving_with_its_settings(options, tmp_path):
    network = fit(**options)
    network.save(str(tmp_path / "network.npz"))
    loaded = Network.load(str(tmp_path / "network.npz"))
    np.testing.assert_array_equal(loaded.precision_in_data_units, network.precision_in_data_units)
    assert FitSettings.from_record(loaded.settings) == FitSettings(**options)
    assert loaded.path == json.loads(json.dumps(network.path, allow_nan=False))


def test_saved_size_follows_the_edges_and_the_weighted_pairs(tmp_path):
    weights = np.ones((400, 400))
    weights[3, 9] = weights[9, 3] = 0.25
    network = fit_network(designs.draw(designs.chain(400), 300, 0), penalty_weights=weights)
    network.save(tmp_path / "network.npz")
    assert (tmp_path / "network.npz").stat().st_size < network.precision.nbytes / 40
    np.testing.assert_array_equal(Network.load(tmp_path / "network.npz").penalty_weights, weights)


def test_fit_that_memory_cannot_hold_is_refused_with_its_need(monkeypatch):
    monkeypatch.setattr(limits, "free_memory", lambda: 2 * 10**9)
    with pytest.raises(InputError, match=r"9,000 variables in 2 groups .* GB .* only 2.0 GB"):
        fit_network(np.zeros((2, 8, 9000)))


def test_failed_sample_is_named_and_changes_nothing():
    clean = [block + 8 for block in BLOCKS]
    network = fit_network([clean[0], np.r_[clean[1], np.zeros((1, 15))], clean[2]])
    assert "row 200 of '1'" in network.notes[0]
    np.testing.assert_allclose(network.precision, fit_network(clean).precision)


@pytest.mark.parametrize("options", [{}, {"penalty": "group"}, {"penalty": "fused"}])
def test_running_every_sample_twice_changes_next_to_nothing(options):
    blocks = designs.draw(designs.block(40), [150, 25], 0)
    once = fit(blocks, **options)
    twice = fit_network(
        [np.r_[block, block] for block in blocks],
        FitSettings(**options),
        subjects=[np.tile(np.arange(len(block)), 2) for block in blocks],
    )
    for penalty in "chosen_lam", "chosen_mu":
        assert twice.settings[penalty] == pytest.approx(once.settings[penalty])
    np.testing.assert_array_equal(twice.pairs, once.pairs)
    np.testing.assert_allclose(twice.edge_strengths, once.edge_strengths, atol=0.02)
    assert "'1' is worth only 25 independent samples" in twice.notes[0]
