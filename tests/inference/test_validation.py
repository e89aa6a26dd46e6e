from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy.stats import norm, rankdata

from mglasso import Dataset, InputError, Network
from mglasso.inference.differences import find_differences
from mglasso.inference.scan import scan_dataset
from mglasso.inference.validation import Validation, validate_findings

P, GROUPS = 12, ["Tumour", "normal"]
GENES = [f"G{i}" for i in range(P)]


def chain(first_edge):
    precision = np.eye(P) - 0.35 * (np.eye(P, k=1) + np.eye(P, k=-1))
    precision[0, 1] = precision[1, 0] = -first_edge
    return precision


TRUTH = np.array([chain(0.4), chain(-0.4)])  # the first edge changes its sign
NETWORK = Network(TRUTH, GROUPS, GENES, [300, 300], True, 0.0)


def cohort(seed, precisions=TRUTH, groups=GROUPS, n=300):
    rng = np.random.default_rng(seed)
    blocks = [rng.multivariate_normal(np.zeros(P), np.linalg.inv(m), n) for m in precisions]
    samples = [f"s{row}" for row in range(n * len(groups))]
    return Dataset(np.vstack(blocks), samples, GENES, groups, np.repeat(range(len(groups)), n))


FIRST, SECOND = cohort(0), cohort(1)


@pytest.fixture(scope="module")
def validate():
    found = find_differences(FIRST, NETWORK)
    return lambda second, **options: validate_findings(
        FIRST, NETWORK, second, pairs=found.pairs, nodes=found.nodes, **options
    )


def test_true_findings_are_confirmed_even_where_the_signs_cancel(validate):
    result = validate(SECOND)
    assert result.edges.confirmed.all()
    assert result.edges.validation_difference_p_value[0] < 1e-10
    assert result.pairs.iloc[0][["source", "target", "confirmed"]].tolist() == ["G0", "G1", True]
    assert result.nodes.set_index("variable").confirmed[["G0", "G1"]].all()
    assert (result.summary.share_confirmed > 2 * result.summary.share_by_chance).all()
    assert result.p_value == pytest.approx(scan_dataset(SECOND, {"all": GENES}).p_value[0])
    assert result.notes == []


def test_the_estimates_are_the_second_cohorts(validate):
    result, block = validate(SECOND), SECOND.blocks()[1]
    inverse = np.linalg.inv(np.cov(block[:, 3:7].T))  # the edge G4-G5 and its neighbours
    direct = -inverse[1, 2] / np.sqrt(inverse[1, 1] * inverse[2, 2])
    assert_allclose(result.edges.validation_direct_link_normal[4], direct, atol=1e-6)
    scores = norm.ppf(rankdata(block[:, :2], axis=0) / 301)
    expected = np.corrcoef(scores.T)[0, 1]
    assert_allclose(result.pairs.validation_correlation_normal[0], expected, atol=1e-6)


def test_a_difference_in_the_other_direction_is_not_confirmed(validate):
    result = validate(cohort(1, TRUTH[::-1]))
    genes = result.nodes.set_index("variable")
    for row in (result.edges.iloc[0], result.pairs.iloc[0], genes.loc["G0"]):
        assert row.validation_p_value < 1e-5 and not row.same_sign and not row.confirmed


def test_noise_confirms_one_in_forty(validate):
    runs = pd.concat(validate(cohort(seed, [np.eye(P)] * 2)).summary for seed in range(1, 41))
    assert (runs.groupby("finding").share_confirmed.mean() < 0.07).all()
    assert 0.015 < runs.share_by_chance[runs.finding == "edges"].mean() < 0.035


def test_paired_samples_confirm_no_more_edges_from_noise():
    rng, chance = np.random.default_rng(0), []
    for _ in range(20):
        values = np.tile(rng.normal(size=(300, P)), (2, 1)) + 0.3 * rng.normal(size=(600, P))
        paired = replace(SECOND, values=values, subjects=FIRST.samples[:300] * 2)
        chance.append(validate_findings(FIRST, NETWORK, paired).summary.share_by_chance[0])
    assert 0.012 < np.mean(chance) < 0.04  # 0.07 if the groups were taken as independent


def test_order_letter_case_ids_and_extras_change_nothing(validate):
    other = cohort(1, [*TRUTH, np.eye(P)], ["tumour", "NORMAL", "blood"])
    other = replace(
        other,
        values=np.column_stack([other.values[:, ::-1], other.values.sum(axis=1)]),
        variables=[*(f"ENSG{i:011}" for i in reversed(range(P))), "EXTRA"],
        aliases={f"ENSG{i:011}": [gene] for i, gene in enumerate(GENES)},
        groups=other.groups[::-1],
        group_index=2 - other.group_index,
        gaps=np.zeros((900, P + 1), bool),
        leverage=np.zeros(900),
    )
    for table in ("edges", "pairs", "nodes", "summary"):
        assert_frame_equal(getattr(validate(other), table), getattr(validate(SECOND), table))


def test_groups_with_other_names_must_be_paired(validate):
    other = replace(SECOND, groups=["T", "N"])
    for groups in (None, {"Tumour": "T"}, {"Tumour": "T", "normal": "T"}, {"T": "Tumour"}):
        with pytest.raises(InputError, match=r"Tumour, normal .* has T, N.*validate_groups"):
            validate(other, groups=groups)
    paired = validate(other, groups={"Tumour": "T", "normal": "N"})
    assert_frame_equal(paired.pairs, validate(SECOND).pairs)


def test_what_the_second_cohort_lacks_is_kept_but_not_counted(validate, tmp_path):
    result = validate(SECOND.subset(GENES[1:]))
    assert result.unmatched == ["G0"] and "G0" in result.notes[0]
    assert result.edges.confirmed.isna().tolist() == [True] + [False] * (P - 2)
    edges = result.summary.iloc[0]
    assert (edges.found, edges.tested, edges.share_confirmed) == (P - 1, P - 2, 1)
    result.save(tmp_path / "v.npz")
    for table in ("edges", "pairs", "nodes", "summary"):
        saved = getattr(Validation.load(tmp_path / "v.npz"), table)
        assert_frame_equal(saved, getattr(result, table), check_dtype=False)


def test_two_genes_never_match_one():
    second = replace(SECOND.subset(GENES[1:]), aliases={"G1": ["G0"]})
    assert validate_findings(FIRST, NETWORK, second).unmatched == ["G0"]


def test_a_gene_that_is_constant_in_a_group_is_not_tested_for_a_difference(validate):
    values = SECOND.values.copy()
    values[:300, 0] = 1.0
    result = validate(replace(SECOND, values=values))
    assert result.pairs.confirmed.isna()[0] and result.nodes.confirmed.isna()[0]


def test_cohorts_with_no_genes_in_common_show_their_names(validate):
    with pytest.raises(InputError, match=r"go by G0.* by probe0"):
        validate(replace(SECOND, variables=[f"probe{i}" for i in range(P)]))


def test_shared_samples_are_pointed_out(validate):
    assert "share 600 samples" in validate(FIRST).notes[-1]


@pytest.mark.parametrize("precision", [TRUTH[:1], np.eye(P)[None]])
def test_one_group_has_only_edges_to_check(precision, tmp_path):
    first, second = (cohort(seed, precision, ["all"]) for seed in (0, 1))
    network = Network(precision, ["all"], GENES, [300], True, 0.0)
    validate_findings(first, network, second).save(tmp_path / "v.npz")
    [row] = Validation.load(tmp_path / "v.npz").summary.itertuples()
    assert (row.finding, row.confirmed) == ("edges", len(network.pairs[0]))
