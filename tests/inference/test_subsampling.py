from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_limits

from mglasso.estimation.fitting import fit_dataset, fit_network, known_weights
from mglasso.estimation.settings import FitSettings
from mglasso.files import load_frame, save_frame
from mglasso.inference import subsampling
from mglasso.inference.subsampling import (
    draw_rows,
    plan,
    replicate,
    selection_frequencies,
    summarise,
)
from mglasso.sources.load import load_dataset
from tests.inference.studies import PAPER, chain_blocks, dataset_of, fitted

FIXED = replace(PAPER, c1=1.5)


@pytest.fixture(scope="module", params=[FIXED, FitSettings()], ids=["fixed", "self-tuned"])
def settings(request):
    return request.param


@pytest.fixture(scope="module")
def study(settings):
    return fitted(chain_blocks(12, (200, 160)), settings)


def test_batches_threads_and_other_sizes_change_no_bit(study, tmp_path):
    whole = replicate(*study, [80, "3/4"], range(6), seed=3)
    with threadpool_limits(4):
        batches = [replicate(*study, ["3/4", 80], part, 3) for part in (range(4, 6), range(4))]
    save_frame(tmp_path / "batches.npz", pd.concat(batches))
    joined, _ = load_frame(tmp_path / "batches.npz")
    assert summarise(joined).equals(summarise(whole))
    assert selection_frequencies(joined, study[1]).equals(selection_frequencies(whole, study[1]))
    assert replicate(*study, [80], range(6), seed=3).equals(whole[:6])
    assert not replicate(*study, [80], range(6), seed=4).equals(whole[:6])


def test_measures_are_those_of_separate_fits_to_the_drawn_rows(study, settings):
    dataset, network = study
    (half,) = plan(dataset, ["1/2"])
    draws = [draw_rows(dataset, half, replication, 0) for replication in range(5)]
    settings = replace(settings, tol=1e-2) if settings.tunes else settings
    fits = [fit_network([dataset.values[rows] for rows in draw], settings) for draw in draws]
    edges = np.transpose(network.pairs)
    full = network.precision
    signed = [[all(f.precision[:, i, j] * full[:, i, j] > 0) for i, j in edges] for f in fits]
    found = [[any(f.precision[:, i, j]) for i, j in edges] for f in fits]

    table = replicate(dataset, network, ["1/2", "9/10"], range(5))
    np.testing.assert_allclose(table["correct_signs_pct"][:5], 100 * np.mean(signed, axis=1))
    distances = [abs(fit.precision[1] - full[1]).max() for fit in fits]
    np.testing.assert_allclose(table["supnorm_b"][:5], distances)
    frequencies = selection_frequencies(table, network)["selection_frequency"]
    assert 0 < frequencies.mean() < 1
    np.testing.assert_allclose(frequencies, np.mean(found, axis=0))


def test_thinning_keeps_every_half_and_every_tenth_of_the_other_sizes(study):
    whole = replicate(*study, ["1/2", "3/4"], range(12))
    thinned = replicate(*study, ["1/2", "3/4"], range(12), thinned=True)
    assert thinned.equals(whole.loc[[*range(12), 12, 22]].reset_index(drop=True))
    text = " ".join(subsampling.describe(study[0], ["1/2", "3/4"], 12, thinned=True))
    assert "each size was drawn 2 or more times" in text
    assert "12 subsamples of 100 a, 80 b samples" in text


def test_subsamples_are_fitted_with_the_networks_penalty_weights():
    dataset = dataset_of(chain_blocks(4, 400))
    weights = known_weights(dataset.variables, [("x0", "x1")], 1e3)
    network = fit_dataset(dataset, FitSettings(), penalty_weights=weights)
    assert np.transpose(subsampling.example(dataset, network).pairs).tolist() == [[1, 2], [2, 3]]


def test_the_example_is_the_first_replication_of_the_largest_size(study):
    example = subsampling.example(*study, [150, 50])
    assert example.sample_sizes == [150, 150]
    distance = abs(example.precision - study[1].precision)[0].max()
    assert distance == replicate(*study, [150], range(1))["supnorm_a"].item()


def test_the_summary_has_means_standard_errors_and_unconverged_counts():
    table = pd.DataFrame(
        {
            "subsample": ["100", "100", "50", "50"],
            "n_a_se": [100, 100, 50, 50],
            "replication": [0, 1, 0, 1],
            "correct_signs_pct": [80.0, 90.0, 20.0, 60.0],
            "supnorm_a_se": [0.25, 0.75, 1.0, 1.0],
            "converged": [True, True, False, True],
        }
    )
    assert summarise(table).to_dict("list") == {
        "subsample": ["50", "100"],
        "n_a_se": [50, 100],
        "correct_signs_pct": [40, 85],
        "correct_signs_pct_se": pytest.approx([20, 5]),
        "supnorm_a_se": [1, 0.5],
        "supnorm_a_se_se": pytest.approx([0, 0.25]),
        "replications": [2, 2],
        "unconverged": [1, 0],
    }


def test_fits_that_are_cut_short_are_counted():
    study = fitted(chain_blocks(12, 200), replace(FIXED, c1=0.5, max_iter=1, tol=1e-14))
    assert summarise(replicate(*study, ["3/4"], range(3)))["unconverged"].item() == 3


def test_an_empty_graph_has_no_share_of_signs_and_no_frequencies():
    dataset, network = fitted(chain_blocks(6, 40), FitSettings(lam=10))
    table = replicate(dataset, network, None, range(2))
    assert summarise(table)["correct_signs_pct"].isna().tolist() == [True] * 6
    assert selection_frequencies(table, network).shape == (0, 1)


def test_tiny_groups_run_at_the_default_fractions(settings):
    study = fitted(chain_blocks(6, (13, 10)), settings)
    summary = summarise(replicate(*study, None, range(2)))
    assert summary["subsample"].tolist() == ["1/2", "2/3", "3/4", "4/5", "5/6", "9/10"]
    assert summary["n_b"].tolist() == [8, 8, 8, 8, 8, 9]
    assert "No group was cut below 8" in " ".join(subsampling.describe(study[0]))


@pytest.mark.parametrize(("folds", "repeats"), [(5, 4), (2, 10)])
def test_cross_validation_runs_on_subsamples_with_fewer_subjects_than_folds(folds, repeats):
    settings = FitSettings(tuning="cv", folds=folds)
    study = fitted(chain_blocks(3, 20), settings, np.arange(40) // repeats)
    assert replicate(*study, ["1/2"], range(1))["n_a"].item() == {4: 12, 10: 20}[repeats]


def test_subsample_fits_do_not_take_repeats_for_new_evidence():
    blocks = [block.repeat(5, axis=0) for block in chain_blocks(20, 60, strengths=(0, 0))]
    example = subsampling.example(*fitted(blocks, subjects=np.arange(600) // 5))
    assert len(example.pairs[0]) <= 1


def test_no_frequency_is_claimed_when_no_sample_can_be_left_out():
    dataset, network = fitted(chain_blocks(6, 8), FitSettings(lam=0.3))
    frequencies = selection_frequencies(replicate(dataset, network, None, range(2)), network)
    assert len(frequencies)
    assert frequencies["selection_frequency"].isna().all()


def test_a_column_that_is_constant_in_some_subsamples_stops_nothing(settings):
    blocks = chain_blocks(6, 100)
    blocks[0][1:, 2] = 0
    table = replicate(*fitted(blocks, settings), ["1/2"], range(8))
    assert table["converged"].all()
    assert np.isfinite(table["supnorm_a"]).all()


def test_webkb_recovers_signs_as_in_the_papers_table_2(mirror, tmp_path):
    entry = {"corpus": str(mirror / "webkb-test-stemmed.txt"), "groups": ["student", "faculty"]}
    dataset = load_dataset(entry | {"terms": 50}, tmp_path)
    network = fit_network(dataset.blocks(), PAPER, groups=dataset.groups)
    assert len(network.pairs[0]) == 162
    signs = summarise(replicate(dataset, network))["correct_signs_pct"]
    np.testing.assert_allclose(signs, [52, 67.4, 75.5, 79.4, 82.1, 88.8], atol=4)
