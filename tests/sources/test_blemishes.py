"""Each blemish leaves the clean data's correlations, or stops the run and names a key."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from mglasso.dataset import Dataset
from mglasso.errors import InputError
from mglasso.files import save_archive
from tests.sources.examples import changes

N = 400
FIRST = (np.arange(N) % 2 == 0)[:, None]
CHANCE = 4 / np.sqrt(N / 2)  # a bound on the correlations of independent variables in one group


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def prepare(load_table):
    def load_values(values, columns=(), **entry):
        table = pd.DataFrame(values).add_prefix("x").assign(**dict(columns))
        table.insert(0, "sample", [f"s{k}" for k in range(len(table))])
        return load_table(table.assign(status=np.resize(["a", "b"], len(table))), **entry)

    return load_values


def pairs(rng, p=20):
    """Variable 2k is correlated at 0.8 with 2k + 1 alone."""
    values = rng.normal(size=(N, p))
    values[:, 1::2] = 0.8 * values[:, ::2] + 0.6 * values[:, 1::2]
    return values + 12


def pair_correlation(block):
    return np.corrcoef(block.T).diagonal(1)[::2].mean()


def off_diagonal(dataset):
    varying = [block[:, np.ptp(block, axis=0) > 0] for block in dataset.blocks()]
    return np.concatenate([np.corrcoef(b.T)[np.triu_indices(b.shape[1], 1)] for b in varying])


def assert_unrelated(dataset):
    correlations = off_diagonal(dataset)
    assert abs(correlations).max() < CHANCE and abs(correlations.mean()) < 0.025


def reads(rng, level, p=20):
    depth = rng.lognormal(0, 0.5, (N, 1))
    return rng.poisson(level * depth * rng.uniform(1, 3, p) * rng.gamma(10, 0.1, (N, p)))


def test_gaps_keep_correlations_spreads_and_every_measured_value(prepare, rng):
    values = pairs(rng).round(4)
    gaps = FIRST & (rng.random(values.shape) < 0.12)
    spoilt = np.where(gaps, np.nan, values)
    dataset = prepare(spoilt)
    filled, whole = dataset.blocks()[0], values[::2]
    assert pair_correlation(filled) == pytest.approx(pair_correlation(whole), abs=0.015)
    assert filled.std(axis=0).mean() == pytest.approx(whole.std(axis=0).mean(), rel=0.015)
    assert_allclose(dataset.values[~gaps], values[~gaps])
    assert_array_equal(dataset.gaps, gaps)
    assert dataset.filled == gaps.sum() and f"({gaps.sum()}, or" in dataset.methods
    assert_allclose(dataset.lost_to_gaps, [200 * (1 - 0.88**2), 0], rtol=0.1)
    assert_array_equal(prepare(spoilt).values, dataset.values)
    assert not np.array_equal(prepare(spoilt, seed=1).values, dataset.values)


def test_gaps_with_more_variables_than_samples_make_no_correlation(prepare, rng):
    values = rng.normal(size=(60, 200))
    dataset = prepare(np.where(rng.random(values.shape) < 0.07, np.nan, values))
    assert off_diagonal(dataset).std() == pytest.approx(1 / np.sqrt(29), rel=0.03)


@pytest.mark.parametrize("limit", [2**10.7, "lowest"])
def test_values_below_a_detection_limit_are_set_to_it(prepare, rng, limit):
    logs = pairs(rng)
    logs[:, -1] -= 1  # too seldom detected to be kept
    dataset = prepare(np.where(logs < 10.7, np.nan, 2**logs), log2=True, detection_limit=limit)
    assert_allclose(dataset.values, np.maximum(logs, 10.7)[:, :-1], atol=0.2 * (limit == "lowest"))
    assert "missing in a" in changes(dataset)["x19"]


@pytest.mark.parametrize(
    ("code", "scale"),
    [
        (-999, lambda x: x),
        (0, lambda x: x + 10),
        (9999.9, lambda x: x),
        (0, lambda x: x - np.resize([12, 11, 10, 0], 20)),  # far outside a quarter of the variables
        (-99, np.exp),
        (9, lambda x: np.clip(np.round(x - 9), 1, 5)),
    ],
)
def test_a_code_far_outside_the_range_stops_until_it_is_settled(prepare, rng, code, scale):
    values = scale(pairs(rng))
    coded = rng.random(values.shape) < 0.01
    spoilt = np.where(coded, code, values)
    with pytest.raises(InputError, match=rf"missing_values: \[{code}\]"):
        prepare(spoilt, counts=False)
    settled = prepare(spoilt, missing_values=code, counts=False)
    assert_array_equal(
        settled.values, prepare(np.where(coded, np.nan, values), counts=False).values
    )
    assert (prepare(spoilt, missing_values=[], counts=False).values == code).any()


def test_a_huge_fill_value_stops(prepare, rng):
    with pytest.raises(InputError, match=r"missing_values: \[1e\+30\]"):
        prepare(np.where(rng.random((N, 20)) < 0.01, 1e30, pairs(rng)))


def test_ties_at_a_floor_and_small_whole_numbers_are_data(prepare, rng):
    logs = pairs(rng) - 12
    clinical = np.round(rng.uniform(60, 200, 20) * (1 + 0.1 * (logs + rng.normal(size=(N, 1)) / 2)))
    ratings = np.clip(np.round(2 + logs + rng.normal(size=(N, 1))), 0, 4)
    fpkm = np.where(logs < -1, 0, 20 * np.exp(logs))
    for values in (np.maximum(logs, -1), fpkm, ratings, 1.0 * (logs > 0), clinical):
        assert_allclose(prepare(values).values, values)


@pytest.mark.parametrize("entry", [{}, {"log2": True}])
@pytest.mark.parametrize("p", [20, 300])
def test_counts_that_are_not_declared_stop(prepare, rng, p, entry):
    counts = reads(rng, 60, p)
    with pytest.raises(InputError, match=r"raw counts\?.*counts: true.*counts: false"):
        prepare(counts, **entry)
    assert len(prepare(counts, counts=False, **entry).variables) == p


def test_estimated_counts_that_are_mostly_fractions_stop_too(prepare, rng):
    counts = reads(rng, 60, 300) * np.where(np.arange(300) % 3, rng.uniform(0.9, 1, 300), 1)
    with pytest.raises(InputError, match="raw counts"):
        prepare(counts)


@pytest.mark.parametrize(("shift", "cause"), [(0, "look like logarithms"), (-12, "negative")])
def test_logarithms_that_are_declared_as_counts_stop(prepare, rng, shift, cause):
    with pytest.raises(InputError, match=cause):
        prepare(pairs(rng) + shift, counts=True)


def test_size_factors_are_those_of_deseq_and_ignore_a_dominant_transcript(prepare, rng):
    counts = reads(rng, 500, 60)
    globin = np.round(counts.sum(axis=1) * rng.uniform(0.1, 1.5, N))
    dataset = prepare(counts, {"globin": globin}, counts=True)
    logs = np.log2(np.column_stack([counts, globin]))
    expected = logs - np.median(logs - logs.mean(axis=0), axis=1, keepdims=True)
    assert np.ptp(dataset.values - expected) < 0.03
    assert_unrelated(dataset.subset(dataset.variables[:20]))


@pytest.mark.parametrize(
    "entry", [{}, {"normal_scores": True}, {"covariates": "age"}, {"hidden_factors": 1}]
)
def test_genes_that_are_silent_or_shallow_in_a_group_are_constant_there(prepare, rng, entry):
    counts = reads(rng, 500)
    counts[::2, :2], counts[::2, 2:4], counts[:, 4] = 0, reads(rng, 1, 2)[::2], 0
    age = {"age": rng.uniform(20, 80, N)} if "covariates" in entry else {}
    dataset = prepare(counts, age, counts=True, **entry)
    first, second = (np.ptp(block, axis=0) for block in dataset.blocks())
    assert list(np.flatnonzero(first == 0)) == [0, 1, 2, 3] and second.all()
    silenced = {(c.name, c.reason) for c in dataset.changes if c.action == "silenced"}
    assert silenced == {(f"x{k}", "too few reads in a") for k in range(4)}
    assert changes(dataset)["x4"] == "too few reads"


def test_shallow_counts_do_not_follow_their_depth(prepare, rng):
    dataset = prepare(reads(rng, 0.7, 60), counts=True)
    assert_unrelated(dataset.subset(dataset.variables[:20]))
    assert "sequencing depth" in dataset.methods


def test_counts_with_no_gene_expressed_stop_with_that_reason(prepare, rng):
    with pytest.raises(InputError, match="too few reads"):
        prepare(rng.poisson(0.2, (N, 50)), counts=True)


@pytest.mark.parametrize("total", [1, 100])
def test_proportions_keep_their_ratios_and_lose_their_closure(prepare, rng, total):
    logs = rng.normal(rng.normal(size=8), rng.uniform(0.5, 1.5, 8), (N, 8))
    shares = total * 2**logs / np.sum(2**logs, axis=1, keepdims=True)
    dataset = prepare(shares)
    assert_allclose(np.diff(dataset.values), np.diff(logs), atol=1e-9)
    assert_unrelated(dataset)
    assert_allclose(prepare(shares, compositional=False).values, shares[:, :-1])


def test_sparse_compositions_are_filtered_by_prevalence_in_every_group(prepare, rng):
    counts = reads(rng, np.repeat([0.2, 0.01], [20, 300]), 320)
    counts[1::2, 0] = 0
    dataset = prepare(counts, compositional=True)
    assert dataset.variables == [f"x{k}" for k in range(1, 20)]
    assert changes(dataset)["x0"] == "present in under 10% of b"
    assert_unrelated(dataset)
    with pytest.raises(InputError, match=r"share too few parts.*min_prevalence"):
        prepare(counts, compositional=True, min_prevalence=0.9)


def test_the_zeros_of_rare_parts_are_not_ranked_alike(prepare, rng):
    counts = reads(rng, np.repeat([0.1, 0.01], [20, 300]), 320)
    assert_unrelated(prepare(counts, compositional=True, normal_scores=True))


def test_samples_with_none_of_the_common_parts_are_kept(prepare, rng):
    counts = reads(rng, np.repeat([0.15, 0.02], [6, 300]), 306)
    assert np.mean(counts[:, :6].sum(axis=1) == 0) > 0.1
    assert len(prepare(counts, compositional=True).samples) >= 0.99 * N


def test_groups_that_share_too_few_parts_are_told_which_two_share_most(load_table, rng):
    table = pd.DataFrame(rng.poisson(9, (30, 9))).add_prefix("x").assign(status=[*"abc"] * 10)
    table.iloc[1::3, :5], table.iloc[::3, 5:9], table.iloc[2::3, 5:9] = 0, 0, 0
    with pytest.raises(InputError, match=r"0 of 9.*groups: \[a, c\] there are 5"):
        load_table(table, compositional=True)


@pytest.mark.parametrize("entry", [{}, {"log2": True}, {"counts": True}, {"missing_values": 0}])
def test_failed_samples_are_named_drawn_and_change_nothing(prepare, rng, entry):
    values = reads(rng, 500) if "counts" in entry else pairs(rng)
    spoilt = values.copy()
    spoilt[-2:] = 0
    dataset = prepare(spoilt, **entry)
    assert_allclose(dataset.values, prepare(values[:-2], **entry).values)
    assert [c.name for c in dataset.changes if c.kind == "sample"] == ["s398", "s399"]
    assert list(np.flatnonzero(dataset.components.dropped)) == [398, 399]
    assert "left out (2 in all)" in dataset.methods


def test_an_outlier_is_dropped_unless_asked_or_explained_by_its_batch(prepare, rng):
    values = pairs(rng)
    values[:10] += 8
    assert prepare(values).samples[0] == "s10"
    assert len(prepare(values, screen_samples=False).samples) == N
    batch = {"batch": np.where(np.arange(N) < 10, "late", "early")}
    assert len(prepare(values, batch, covariates="batch").samples) == N
    with pytest.raises(InputError, match=r"at least 8.*s0 \(lies far.*screen_samples: false"):
        prepare(values[[0, *range(11, 26)]])


def test_the_components_are_those_of_the_standardised_variables(prepare, rng):
    values = pairs(rng)
    components = prepare(values).components
    left, strengths, _ = np.linalg.svd((values - values.mean(axis=0)) / values.std(axis=0))
    assert_allclose(np.abs(components.scores), abs(left[:, :2] * strengths[:2]), atol=1e-3)
    assert_allclose(components.explained, strengths[:2] ** 2 / values.size, atol=1e-4)


def test_near_copies_are_one_subject_unless_subjects_are_named(prepare, rng):
    values = np.tile(pairs(rng)[:40], (2, 1)) + rng.normal(0, 0.1, (80, 20))
    assert prepare(values).subjects == [f"s{k}" for k in range(40)] * 2
    assert len(set(prepare(values, subject="sample").subjects)) == 80
    assert prepare(values, screen_samples=False).subjects is None


def test_near_copies_are_found_beside_ids_that_repeat(prepare, rng):
    values = np.tile(pairs(rng)[:40], (2, 1)) + rng.normal(0, 0.1, (80, 20))
    subjects = prepare(values, {"patient": [0, 0, *range(2, 80)]}).subjects
    assert subjects[:40] == subjects[40:] and len(set(subjects)) == 39


def test_copies_that_were_loaded_unequally_are_one_subject(prepare, rng):
    values = np.tile(pairs(rng, 40)[:100], (2, 1)) + rng.normal(0, 0.08, (200, 40))
    assert len(set(prepare(values + rng.normal(0, 0.12, (200, 1))).subjects)) == 100


def test_a_strong_covariate_leaves_no_trace_in_values_tied_at_a_floor(prepare, rng):
    age = rng.normal(size=(N, 1))
    values = np.maximum(rng.normal(size=(N, 20)) + 2 * age, np.where(FIRST, 0, -np.inf))
    assert_unrelated(prepare(values, {"age": age[:, 0]}, covariates="age"))


def test_a_covariate_has_its_own_slope_in_each_group_and_is_fitted_around_gaps(prepare, rng):
    age, values = rng.normal(size=(N, 1)), rng.normal(size=(N, 10))
    values = np.where(rng.random(values.shape) < 0.1, np.nan, values + 20 * age * FIRST)
    dataset = prepare(values, {"age": age}, covariates="age")
    assert_unrelated(dataset)
    assert_allclose(dataset.spent, [1, 1])
    known = FIRST[:, 0] & ~np.isnan(values[:, 0])
    line = np.polyval(np.polyfit(age[known, 0], values[known, 0], 1), age[known, 0])
    assert np.ptp(dataset.values[known, 0] - (values[known, 0] - line)) < 1e-6


@pytest.mark.parametrize(
    ("cells", "dropped"),
    [
        (["A", "B", "-", "A", "B"], True),
        (["A", "B", "[Not Available]", "A", "B"], True),
        ([31.5, 40.2, "None", 62.1, 55.5], True),
        ([31.5, 40.2, -999, 62.1, 55.5], True),
        (["+", "+", "-", "-", "+"], False),
        (["drug", "drug", "none", "none", "drug"], False),
    ],
)
def test_a_mark_for_missing_is_no_level_of_a_covariate(prepare, rng, cells, dropped):
    dataset = prepare(pairs(rng), {"c": cells * 80}, covariates="c", missing_values=[-999, 0])
    assert len(dataset.samples) == (320 if dropped else N)


def test_ties_that_an_adjustment_breaks_are_not_ranked(prepare, rng):
    values = rng.normal(size=(N, 20))
    values[:, :15] = np.maximum(values[:, :15], 0.5)
    dataset = prepare(values, {"age": rng.normal(size=N)}, covariates="age", normal_scores=True)
    assert dataset.unranked == dataset.variables[:15]
    assert off_diagonal(dataset).std() == pytest.approx(1 / np.sqrt(N / 2), rel=0.1)
    assert prepare(values).unranked == []


@pytest.mark.parametrize("factors", [0, 2])
def test_hidden_factors_go_without_tying_the_variables_together(prepare, rng, factors):
    effects = rng.normal(size=(N, factors)) @ rng.uniform(-2, 2, (factors, 20))
    assert_unrelated(prepare(rng.normal(size=(N, 20)) + effects, hidden_factors=2))


def test_hidden_factors_come_from_the_whole_table_and_spare_the_gene_set(prepare, rng):
    values = pairs(rng, 100) + rng.normal(size=(N, 1))
    dataset = prepare(values, hidden_factors=1, genes={"list": ["x0", "x1"]})
    assert np.corrcoef(dataset.values.T)[0, 1] == pytest.approx(0.8, abs=0.04)
    with pytest.raises(InputError, match="Lower hidden_factors"):
        prepare(values[:, :5], hidden_factors=2)


@pytest.mark.parametrize("position", [0, 4, 10])
@pytest.mark.parametrize("entry", [{}, {"log2": True}])
def test_sums_and_means_are_dropped_by_name_wherever_they_stand(prepare, rng, position, entry):
    items = pairs(rng, 10)
    values = np.insert(items, position, items[:, :6].sum(axis=1), axis=1).round(3)
    dataset = prepare(values, {"mean": items[:, 5:].mean(axis=1).round(3)}, **entry)
    sums = {name for name, reason in changes(dataset).items() if reason.startswith("is a sum")}
    assert sums == {f"x{position}", "mean"} and len(dataset.variables) == 10


def test_a_sum_is_dropped_where_gaps_leave_few_complete_samples(prepare, rng):
    items = pairs(rng, 60)
    spoilt = np.where(rng.random(items.shape) < 0.06, np.nan, items)
    assert "score" not in prepare(spoilt, {"score": items[:, :7].sum(axis=1)}).variables


def test_a_mean_of_ratings_is_dropped_though_rounded(prepare, rng):
    items = rng.integers(1, 6, (N, 9))
    assert "mean" not in prepare(items, {"mean": items.mean(axis=1).round(2)}).variables


def test_genes_that_soar_in_one_sample_are_no_sum(prepare, rng):
    values = np.exp2(pairs(rng) - 12)
    values[0, [0, 2]] *= 1e6
    assert len(prepare(values, log2=True).variables) == 20


def test_a_total_is_dropped_with_fewer_samples_than_variables(prepare, rng):
    items = pairs(rng, 50)[:30]
    assert len(prepare(items, {"score": items.sum(axis=1)}).variables) == 50
    assert len(prepare(items, {"score": items[:, :8:2].sum(axis=1)}).variables) == 50


def test_a_data_set_is_saved_whole_and_cut_to_some_variables(prepare, rng, tmp_path):
    values = pairs(rng)
    values[3, 5] = np.nan
    dataset = prepare(values)
    dataset.save(tmp_path / "d.npz")
    saved = Dataset.load(tmp_path / "d.npz")
    assert (saved.components, saved.changes) == (dataset.components, dataset.changes)
    assert saved.methods.startswith("The data are from the table t.csv.")
    part = saved.subset(["x5", "x2"])
    assert_array_equal(part.values, dataset.values[:, [5, 2]])
    assert list(part.gaps.sum(axis=0)) == [1, 0] and list(changes(part)) == ["x5"]


def test_a_data_set_of_format_1_opens(tmp_path):
    header = {
        **{"format": 1, "samples": ["s", "t"], "variables": ["x"], "groups": ["a", "b"]},
        **{"subjects": None, "modules": {}, "generated": False, "checksums": {}, "notes": ["n"]},
        "changes": [{"kind": "sample", "name": "u", "reason": "r", "action": "dropped"}],
        "leverage": 0.0,
    }
    save_archive(tmp_path / "d.npz", header, values=np.ones((2, 1)), group_index=np.arange(2))
    old = Dataset.load(tmp_path / "d.npz")
    assert changes(old) == {"u": "r"} and old.components is None
    assert list(old.lost_to_gaps) == list(old.spent) == [0, 0]
