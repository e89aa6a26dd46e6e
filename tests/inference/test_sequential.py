import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import false_discovery_control

from mglasso.inference.sequential import benjamini_hochberg, run_tests


def uniform_null(rng):
    return lambda tests, batch: rng.random((len(batch), len(tests)))


@given(st.lists(st.integers(1, 20), min_size=1))
def test_q_values_are_scipys(twentieths):
    p_values = np.array(twentieths) / 20
    np.testing.assert_allclose(benjamini_hochberg(p_values), false_discovery_control(p_values))


def test_a_p_value_is_never_zero_and_ties_count():
    def always_one(tests, batch):
        return np.ones((len(batch), len(tests)))

    outcome = run_tests(np.array([2, 1 + 1e-9, 0]), always_one, lambda p: p, first=99, most=99)
    assert outcome.p_values.tolist() == [1 / 100, 1, 1]


def test_permutations_go_on_until_a_discovery_is_possible():
    null = uniform_null(np.random.default_rng(0))
    outcome = run_tests(np.array([2, 0.5]), null, lambda p: 60 * p, first=999, most=10**6)
    assert outcome.permutations == 31_999
    assert outcome.p_values[0] == 1 / 32_000
    assert outcome.p_values[1] == pytest.approx(0.5, abs=0.05)
    assert outcome.q_values.tolist() == [pytest.approx(60 / 32_000), 1]


@pytest.mark.parametrize("level", [0.01, 0.05, 0.2])
def test_stopping_early_leaves_null_p_values_uniform(level):
    rng = np.random.default_rng(0)
    outcome = run_tests(rng.random(40_000), uniform_null(rng), lambda p: p, first=24, most=999)
    assert np.mean(outcome.p_values <= level) == pytest.approx(level, rel=0.2)
