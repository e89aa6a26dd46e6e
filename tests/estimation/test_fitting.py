import json

import numpy as np
import pandas as pd
import pytest
import yaml
from sklearn.covariance import graphical_lasso

from mglasso import InputError, Network, check_group_kkt, check_kkt
from mglasso.estimation.fitting import fit_covariances, fit_network
from mglasso.estimation.settings import FitSettings
from mglasso.simulation import designs

BLOCKS = designs.draw(designs.random(15, groups=3, degree=3), [300, 200, 100], 0)
CORRELATIONS = np.array([np.corrcoef(block.T) for block in BLOCKS])
MODES = [{}, {"penalty": "group"}, {"tuning": "ebic"}, {"tuning": "cv"}, {"c1": 1}]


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


@pytest.mark.parametrize("options", [{}, {"c1": 1, "refit": True}, {"standardize": False}])
def test_refit_of_equal_groups_is_the_maximum_likelihood_estimate(options):
    blocks = [block[:100] * np.linspace(1, 2, 15) for block in BLOCKS]
    precision = fit(blocks, **options).precision_in_data_units
    on_graph = precision != 0
    assert on_graph.sum() > 3 * 25
    sample = np.array([np.cov(block.T, bias=True) for block in blocks])
    np.testing.assert_allclose(np.linalg.inv(precision)[on_graph], sample[on_graph], atol=1e-5)


def test_smaller_groups_move_by_at_most_a_standard_error_and_the_largest_not_at_all():
    network = fit()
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


def test_without_refit_the_result_is_the_penalised_estimate_at_the_chosen_penalty():
    network = fit(refit=False, weights="equal")
    lam, mu = network.settings["chosen_lam"], network.settings["chosen_mu"]
    assert check_kkt(CORRELATIONS, network.precision, lam, mu).residual < 1e-6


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
    assert "'0' has only 10 samples. Few edges can be found" in network.notes[0]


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


def test_schema_lists_exactly_the_settings(pytestconfig):
    schema = (pytestconfig.rootpath / "workflow/schemas/fit.schema.yaml").read_text("utf-8")
    assert yaml.safe_load(schema)["properties"].keys() == vars(FitSettings()).keys()


@pytest.mark.parametrize("options", [*MODES, {"lam": np.float32(0.25), "max_iter": np.int64(50)}])
def test_network_survives_saving_with_its_settings(options, tmp_path):
    network = fit(**options)
    network.save(tmp_path / "network.npz")
    loaded = Network.load(tmp_path / "network.npz")
    np.testing.assert_array_equal(loaded.precision_in_data_units, network.precision_in_data_units)
    assert FitSettings.from_record(loaded.settings) == FitSettings(**options)
    assert loaded.path == json.loads(json.dumps(network.path, allow_nan=False))
