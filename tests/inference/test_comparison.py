import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from mglasso import GroupGraphicalLasso, InputError, compare_groups
from mglasso.simulation import designs


@pytest.fixture(scope="module")
def samples():
    """Shuffled rows of two groups that differ only in the edge from b to c."""
    precision = designs.chain(5, (-0.4, -0.4))
    precision[1, 1, 2] = precision[1, 2, 1] = 0.0
    table = pd.DataFrame(np.concatenate(designs.draw(precision, 400, 0)), columns=list("abcde"))
    table["group"] = np.repeat(["treated", "control"], 400)
    table = table.sample(frac=1, random_state=0)
    return table.drop(columns="group"), table["group"]


@pytest.mark.parametrize("estimator", [None, GroupGraphicalLasso(c1=1, c2=1)])
def test_one_call_names_the_edge_that_differs_and_bounds_it_in_each_group(samples, estimator):
    result = compare_groups(*samples, estimator=estimator, replications=5)
    (edge,) = result.edges.query("q_value <= 0.05").itertuples()
    assert (edge.source, edge.target) == ("b", "c")
    assert edge.ci_low_control < 0 < edge.ci_high_control < edge.ci_low_treated
    assert result.edges["selection_frequency"].max() == 1
    assert result.p_value <= 0.05


def test_subjects_reach_the_tests(samples):
    X, y = samples
    result = compare_groups(X, y, subjects=y)  # one subject a group leaves nothing to learn
    assert (result.edges["q_value"] == 1).all()
    assert result.p_value == 1


@pytest.mark.parametrize(
    ("subjects", "message"), [([1, 2], "X has 800 samples"), ([None, *range(799)], "missing")]
)
def test_subjects_that_do_not_fit_the_samples_are_refused(samples, subjects, message):
    with pytest.raises(InputError, match=message):
        compare_groups(*samples, subjects=subjects)


def test_the_manuals_example_finds_that_the_wines_differ():
    page = (Path(__file__).parents[2] / "docs" / "inference.md").read_text(encoding="utf-8")
    names = {}
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names)
    assert names["result"].p_value <= 0.05


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_failed_samples_are_left_out_of_the_tests_too():
    X, y = np.concatenate(designs.draw(designs.chain(40), 80, 0)) + 10, np.arange(160) // 80
    clean = compare_groups(X, y)
    with_failure = np.vstack([np.zeros(40), X]), np.append(0, y)
    screened = compare_groups(*with_failure)
    pd.testing.assert_frame_equal(screened.nodes, clean.nodes)
    assert len(screened.notes) > len(clean.notes)
    assert compare_groups(*with_failure, screen_samples=False).summary["sample_sizes"] == [81, 80]


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_samples_that_were_run_twice_do_not_make_the_groups_differ():
    X = np.repeat(np.concatenate(designs.draw(designs.chain(40, (0.3, 0.3)), 50, 0)), 2, axis=0)
    result = compare_groups(
        X + np.random.default_rng(0).normal(0, 0.01, X.shape), np.arange(200) // 100
    )
    assert result.p_value > 0.05 and not any(result.summary["differing"].values())
