from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from mglasso.simulation import summary

CASE = {"family": "chain", "p": 25, "n": 100, "tuning": "paper", "group": "all", "edge": "all"}


def scores_of(values, measure="supnorm", method="Mglasso", **more):
    columns = {"measure": measure, "method": method, "value": values, "converged": True}
    return pd.DataFrame(CASE | columns | {"replication": range(len(values))} | more)


def test_a_mean_gets_students_interval_and_its_count_of_unconverged_fits():
    values = [3.0, 3.5, 4.5, 4.0]
    row = summary.summarise(scores_of(values, converged=[True, False, True, True])).iloc[0]
    assert (row["mean"], row["replications"], row["unconverged"]) == (3.75, 4, 1)
    assert row["se"] == pytest.approx(stats.sem(values))
    interval = stats.ttest_1samp(values, 0).confidence_interval()
    assert (row["low"], row["high"]) == pytest.approx(interval)


@pytest.mark.parametrize("hits", [0, 3, 20])
def test_a_share_gets_wilsons_interval(hits):
    row = summary.summarise(scores_of(1.0 * (np.arange(20) < hits), "exact_recovery")).iloc[0]
    interval = stats.binomtest(hits, 20).proportion_ci(method="wilson")
    assert (row["low"], row["high"]) == pytest.approx(interval)


def test_methods_are_compared_draw_by_draw():
    ours, theirs = [1.0, 5.0, 9.0], [1.2, 5.1, 9.6]
    ggl = scores_of(theirs, method="GGL", converged=[False, True, True])[::-1]
    row = summary.compare(pd.concat([scores_of(ours), ggl])).iloc[0]
    assert (row["mean"], row["unconverged"]) == pytest.approx((-0.3, 1))
    interval = stats.ttest_rel(ours, theirs).confidence_interval()
    assert (row["low"], row["high"]) == pytest.approx(interval)


@pytest.mark.parametrize("power", [1, 0.5])
def test_the_rate_is_fitted_to_the_larger_sizes(power):
    parts = [
        scores_of([3 * (np.log(p) / n) ** (power / 2) if n > 50 else 99] * 2, p=p, n=n)
        for p, n in product((25, 100), (50, 200, 600))
    ]
    row = summary.rates(summary.summarise(pd.concat(parts))).iloc[0]
    assert (row["smallest_n"], row["exponent"]) == pytest.approx((200, power))
    assert (row["constant"] == pytest.approx(3)) == (power == 1)


def test_ours_stand_beside_the_papers_value_for_the_same_entry():
    paper = pd.DataFrame(
        {"table": [4, 7], "measure": ["same_edges", "uncommon_edges"], "100": [99, 1.5]}
    ).assign(edge="all", group="all")
    parts = [
        scores_of(values, measure, method, n=n)
        for n in (100, 150)
        for measure, method, values in [
            ("same_edges", "Mglasso", [1.0, 1.0]),
            ("same_edges", "GGL", [1.0, 0.0]),
            ("uncommon_edges", "Mglasso", [7.0, 8.0]),
            ("uncommon_edges", "GGL", [4.0, 4.0]),
        ]
    ]
    table = summary.beside_paper(summary.summarise(pd.concat(parts)), paper)
    columns = ["table", "n", "paper", "mglasso_paper_tuning", "ggl_paper_tuning"]
    expected = [[4, 100, 99, 100, 50], [4, 150, np.nan, 100, 50]]
    expected += [[7, 100, 1.5, 7.5, 4], [7, 150, np.nan, 7.5, 4]]
    np.testing.assert_allclose(table[columns], expected)
    assert table["ggl_paper_tuning_se"].tolist() == [50, 50, 0, 0]
