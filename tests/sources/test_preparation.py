"""Groups, transforms and the cleaning rules, which every source shares."""

from statistics import NormalDist

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from mglasso.errors import InputError
from tests.sources.examples import PROBES, SAMPLES, STATUS, VALUES, changes, frame

TUMOUR = np.array(STATUS) == "tumour"


def labels(dataset):
    return [dataset.groups[index] for index in dataset.group_index]


def test_groups_keep_the_configs_order_and_merge_spellings(load_table):
    table = frame(status=["tumor", "healthy", "other", *STATUS[3:]])
    dataset = load_table(table, groups={"T": ["tumour", "tumor"], "N": ["Normal", "healthy"]})
    assert (dataset.groups, list(dataset.sample_sizes)) == (["T", "N"], [9, 10])
    assert changes(dataset)["GSM103"] == "status is other"


@pytest.mark.parametrize(
    ("cells", "groups", "names"),
    [
        (["Yes", "No"], [True, False], ["Yes", "No"]),
        (["1.0", "0.0"], [1, 0], ["1", "0"]),
        (["AA", "Aa"], ["AA", "Aa"], ["AA", "Aa"]),
        (["NA", "EU"], ["NA", "EU"], ["NA", "EU"]),
        (["none", "-"], None, ["none", "-"]),
    ],
)
def test_labels_that_yaml_or_a_reader_would_mangle(load_table, cells, groups, names):
    assert labels(load_table(frame(status=cells * 10), groups=groups)) == names * 10


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({"groups": ["tumor", "normal"]}, "Did you mean 'tumour'. It has: normal, tumour"),
        ({"groups": ["tumour"]}, "Two or more groups"),
        ({"groups": {"a": "tumour", "b": ["normal", "tumour"]}}, "in two groups"),
        ({"group_by": None}, "which column holds the groups: .*status"),
        ({"group_by": {"field": "status", "pattern": "("}}, "not a regular expression"),
        ({"group_by": {"field": "status", "pattern": "x"}}, "matches 'x'. The field holds: tum"),
        ({"keep": {"status": "tumor"}}, "no value 'tumor'"),
        ({"exclude": {"sample": SAMPLES[:6:2]}}, r"at least 8 .* tumour \(7\)"),
        ({"covariates": "sample"}, "degrees of freedom"),
        ({"genes": {"list": [7157, 2099]}}, "go by 7157, 2099, and the data by p1"),
        ({"genes": {"sets": "a"}}, "genes.gmt"),
        ({"counts": True, "log2": True}, "Remove log2"),
    ],
)
def test_a_slip_in_the_entry_says_what_exists(load_table, entry, cause):
    with pytest.raises(InputError, match=cause):
        load_table(frame(), **entry)


def test_filters_name_the_samples_that_they_drop(load_table):
    table = frame(site=["Oslo", "Rome", *["Bern"] * 18], ok=[1] * 19 + [0])
    dataset = load_table(table, keep={"site": ["bern", "Oslo"]}, exclude={"ok": 0})
    assert dataset.variables == PROBES
    assert dataset.samples == [SAMPLES[0], *SAMPLES[2:19]]
    assert changes(dataset)["GSM102"] == "site is not Bern or Oslo"


def test_subjects_from_a_column_or_a_pattern(load_table):
    table = frame(who=["", "", *(f"P{index // 2}-{index % 2}" for index in range(2, 20))])
    subjects = load_table(table, subject={"field": "who", "pattern": r"P\d+"}).subjects
    assert subjects[2:6] == ["P1", "P1", "P2", "P2"]
    assert subjects[0] != subjects[1]
    assert load_table(frame(pair=np.arange(20) // 2), subject="pair").subjects[:3] == list("001")


def test_rows_that_share_an_id_are_one_subject(load_table):
    table = frame(patient=[f"P{k // 4}" for k in range(20)], specimen=np.arange(20) // 2)
    assert load_table(table).subjects == list(table.patient)
    assert load_table(table, screen_samples=False).subjects is None
    assert load_table(frame(donor=["D", "E", "D", "F"] * 5)).subjects is None


def test_small_groups_share_their_covariates_slopes(load_table):
    batch, age = np.arange(20) % 3 + 1, np.random.default_rng(1).uniform(20, 80, 20).round(1)
    table = frame(batch=batch, age=age, explained=5 + 2 * age - (batch == 2))
    dataset = load_table(table, covariates=["batch", "age"])
    design = np.column_stack([TUMOUR, ~TUMOUR, batch == 2, batch == 3, age])
    expected = VALUES.T - design @ np.linalg.lstsq(design, VALUES.T)[0]
    for group in (TUMOUR, ~TUMOUR):
        assert_allclose(dataset.values[group], expected[group] + VALUES.T[group].mean(axis=0))
    assert "batch (3 levels), age (linear)" in dataset.notes[-1]
    assert "explained by the covariates" in changes(dataset)["explained"]


def test_a_sample_without_its_covariate_is_dropped(load_table):
    dataset = load_table(frame(site=["NA", *"ab" * 4, *"b" * 11]), covariates="site")
    assert changes(dataset)["GSM101"] == "has no site"


def test_normal_scores_within_each_group(load_table):
    dataset = load_table(frame(p1=np.exp(VALUES[0])), normal_scores=True)
    ranks = pd.DataFrame(VALUES.T).groupby(STATUS).rank()
    assert_allclose(dataset.values, (ranks / 11).map(NormalDist().inv_cdf))


def test_missing_values_are_filled_or_drop_their_variable_or_sample(load_table):
    table = frame(empty=np.nan)
    table.loc[0, "p1"] = table.loc[[2, 4, 6], "p2"] = table.loc[1, PROBES[:3]] = np.nan
    dataset = load_table(table)
    assert dataset.variables == ["p1", "p3", "p4", "p5"]
    assert np.isfinite(dataset.values).all() and dataset.filled == 1
    report = {c.name: (c.action, c.reason) for c in dataset.changes}
    assert report["p1"][0] == "filled" and "GSM101" in report["p1"][1]
    assert report["p2"] == ("dropped", "30% missing in tumour")
    assert report["empty"][0] == report["GSM102"][0] == "dropped"


def test_constant_and_duplicated_variables_are_dropped(load_table):
    flat = np.where(TUMOUR, 0.1, VALUES[0])
    dataset = load_table(frame(flat=flat, copy=VALUES[1], scaled=3 - 1e-3 * VALUES[2]))
    assert dataset.variables == PROBES
    assert changes(dataset).items() >= {
        ("flat", "constant in tumour"),
        ("copy", "duplicates p2"),
        ("scaled", "duplicates p3"),
    }
    with pytest.raises(InputError, match=r"0 can be used.*p1 \(constant"):
        load_table(frame(**dict.fromkeys(PROBES, 1.5)))


def test_most_variable_ignores_group_means_and_skips_the_unusable(load_table):
    wide = {"p2": VALUES[1] * 9, "p4": VALUES[3] * 5, "copy": VALUES[1] * 9}
    dataset = load_table(frame(p1=VALUES[0] + 100 * TUMOUR, **wide), genes={"most_variable": 2})
    assert dataset.variables == ["p2", "p4"]
    assert dataset.unselected == {"it is not among the 2 that vary most": ["p1", "p3", "p5"]}
    assert load_table(frame(p2=1.5), genes={"first": 2}).variables == ["p1", "p3"]


@pytest.mark.parametrize("lowest", [[0], [0, -3], [0] * 12], ids=["one", "negative", "most"])
def test_values_with_no_logarithm_stay_lowest(load_table, lowest):
    above = np.arange(20 - len(lowest)) + 2
    table = frame(x=[*lowest, *2**above], silent=0)
    table.loc[19, "x"] = np.nan
    dataset = load_table(table, log2=True, id_column="sample")
    assert dataset.variables == [*PROBES, "x"]
    assert_allclose(dataset.values[:19, -1], [*[1] * len(lowest), *above[:-1]])
    assert_allclose(dataset.values[:, :-1], np.log2(VALUES.T))
    assert "smallest positive value. They are in x, silent" in " ".join(dataset.notes)
    assert changes(dataset)["silent"].startswith("constant")
    assert changes(dataset)["x"].endswith("missing values in GSM120")


def test_zeros_for_the_lowest_expression_keep_a_correlation(load_table):
    logs = np.random.default_rng(0).multivariate_normal([3, 3], [[4, 3.2], [3.2, 4]], 2000)
    fpkm = np.where(logs > 1, 2**logs, 0)  # the lowest sixth goes undetected
    table = pd.DataFrame(fpkm, columns=["x", "y"]).assign(status=STATUS * 100)
    assert np.corrcoef(load_table(table, log2=True).values.T)[0, 1] == pytest.approx(0.8, abs=0.03)


DOSES = np.array([850, 1200, 990, 15_000, 3400, 720, 2100, 640, 12_500, 4800] * 2) + np.arange(20)


@pytest.mark.parametrize(
    ("cells", "delimiter", "mark"),
    [
        ([f"{dose:,}" for dose in DOSES], ",", "."),
        ([f"{dose:,}".replace(",", ".") for dose in DOSES], ";", ","),
        ([f"{dose + 0.5:,}" for dose in DOSES], "\t", "."),
        ([f"{dose:,}".replace(",", "\xa0") for dose in DOSES], ";", ","),
        ([f"{dose / 200}%" for dose in DOSES], ",", "."),
        ([f"{dose - 2000}".replace("-", "−") for dose in DOSES], ",", "."),
    ],
)
def test_a_covariates_numbers_are_read_like_any_others(load_table, cells, delimiter, mark):
    text = frame(dose=cells).to_csv(index=False, sep=delimiter, decimal=mark)
    values = load_table(text, covariates="dose").values
    for group in (TUMOUR, ~TUMOUR):
        slopes = np.polyfit(DOSES[group], VALUES.T[group], 1)[0]
        effects = np.outer(DOSES[group] - DOSES[group].mean(), slopes)
        assert_allclose(values[group], VALUES.T[group] - effects, atol=1e-9)


def test_a_covariate_whose_mark_could_be_either_must_be_settled(load_table, write):
    sheet = frame(dose=[f"{dose:,}" for dose in DOSES])[["sample", "dose"]].to_csv(index=False)
    entry = {"sample_sheet": write("s.csv", sheet), "covariates": "dose"}
    with pytest.raises(InputError, match=r"dose holds '1,201'.*key decimal"):
        load_table(frame(), **entry)
    expected = load_table(frame(dose=DOSES), covariates="dose").values
    assert_allclose(load_table(frame(), decimal=".", **entry).values, expected)
