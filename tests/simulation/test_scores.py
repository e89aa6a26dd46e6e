import numpy as np
import pytest

from mglasso.simulation import designs, replication


def by_key(found):
    return {(score.measure, score.group, score.edge): score.value for score in found}


def changed(precision, *entries):
    """Set entries given as (groups, i, j, value), counting variables from 1."""
    result = precision.copy()
    for groups, i, j, value in entries:
        result[groups, i - 1, j - 1] = result[groups, j - 1, i - 1] = value
    return result


def test_edges_are_counted_once_and_for_each_group():
    truth = designs.chain(5)
    estimate = changed(truth, (0, 1, 2, 0), (1, 1, 4, 0.1), (1, 2, 5, -0.5))
    assert by_key(replication.recovery(estimate, truth)) == {
        ("exact_recovery", "all", "all"): False,
        ("true_positives", "1", "all"): 3,
        ("true_positives", "2", "all"): 4,
        ("false_positives", "1", "all"): 0,
        ("false_positives", "2", "all"): 2,
        ("supnorm", "1", "all"): 0.2,
        ("supnorm", "2", "all"): 0.5,
    }


@pytest.mark.parametrize(("value", "exact"), [(0.01, True), (-0.35, False), (0, False)])
def test_exact_recovery_needs_the_right_sign_in_every_group(value, exact):
    truth = designs.chain(5)
    found = by_key(replication.recovery(changed(truth, (1, 2, 3, value)), truth))
    assert found["exact_recovery", "all", "all"] == exact


def test_heterogeneous_scores_of_a_shared_support():
    truth, every = designs.heterogeneous(), slice(None)
    estimate = changed(
        np.where(truth.any(axis=0) & (truth == 0), 0.9, truth),
        *((every, 1, 2, 0), (every, 9, 10, 0), (every, 1, 25, 0.7), (0, 4, 4, 1.5)),
    )
    found = by_key(replication.heterogeneous_recovery(estimate, truth))
    totals = {measure: value for (measure, *rest), value in found.items() if rest == ["all"] * 2}
    assert totals == {
        "same_edges": True,
        "common_edges": 8,
        "uncommon_edges": 7,
        "false_edges": 1,
        "borrowed_edges": 8,
    }
    assert [key for key, value in found.items() if not value] == [
        ("common_edge_found", "all", "(1,2)"),
        ("uncommon_edge_found", "3", "(9,10)"),
    ]
    assert [found["common_supnorm", group, "all"] for group in "123"] == [0.5, 0.35, 0.25]


def test_heterogeneous_scores_of_supports_that_differ():
    truth = designs.heterogeneous()
    estimate = changed(truth, (0, 8, 9, 0), (2, 3, 4, 0), (1, 2, 20, 0.1))
    found = by_key(replication.heterogeneous_recovery(estimate, truth))
    assert not found["same_edges", "all", "all"]
    assert [found["uncommon_edge_found", group, "(8,9)"] for group in "12"] == [False, True]
    assert found["uncommon_edges", "all", "all"] == 7
    assert found["common_edges", "all", "all"] == 8
    assert found["false_edges", "all", "all"] == pytest.approx(1 / 3)
    assert found["borrowed_edges", "all", "all"] == 0
