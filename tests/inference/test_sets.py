import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from mglasso.inference import sets
from mglasso.inference.cohort import Cohort
from mglasso.inference.sets import assess_set, brown
from tests.inference.studies import chain_blocks, dataset_of, module_blocks


def refitted(cohort):
    """The difference in correlations, and each subject's jackknife value, by brute force."""
    p, count = len(cohort.groups[0].scores), max(g.subjects.max() for g in cohort.groups) + 1
    difference, values = np.zeros((p, p)), np.zeros((count, p, p))
    for sign, group in zip((1, -1), cohort.groups, strict=True):
        own = np.unique(group.subjects)
        without = np.array([np.corrcoef(group.scores[:, group.subjects != s]) for s in own])
        difference += sign * np.corrcoef(group.scores)
        values[own] += sign * (without - without.mean(axis=0)) * np.sqrt(1 - 1 / len(own))
    return difference, values


@pytest.mark.parametrize("subjects", [None, [*np.arange(40) // 2, *range(12, 42)]])
def test_the_effects_match_refitting_without_each_subject(subjects, monkeypatch):
    monkeypatch.setattr(sets, "_CELLS_AT_ONCE", 1)
    cohort = Cohort.of(dataset_of(module_blocks((0.6, 0), (40, 30), 9), subjects))
    difference, values = refitted(cohort)
    expected = difference**2 - np.sum(values**2, axis=0)
    whole, each = (assess_set(cohort, np.arange(9), variables) for variables in (False, True))
    assert_allclose([whole.effect, each.effect], np.sqrt(expected.sum() / 72), rtol=1e-4)
    assert_allclose(each.variable_effects, np.sqrt(expected.sum(axis=1) / 8), rtol=1e-4)
    assert_allclose(whole.p_value, each.p_value, rtol=1e-3)


@pytest.mark.parametrize(("p", "n"), [(6, 150), (70, 30)])
def test_p_values_match_drawing_the_multipliers(p, n):
    cohort = Cohort.of(dataset_of(module_blocks((0.4, 0.3), n, p)))
    (difference, values), rng = refitted(cohort), np.random.default_rng(0)
    result = assess_set(cohort, np.arange(p), variables=True)
    flat = values.reshape(2 * n, -1)
    signs, gaussian = rng.choice([-1, 1], (4000, 2 * n)), rng.standard_normal((4000, 2 * n))
    whole = np.mean(np.vecdot(signs @ (flat @ flat.T), signs) >= np.sum(difference**2))
    first = np.mean(np.sum((gaussian @ values[:, 0]) ** 2, axis=1) >= np.sum(difference[0] ** 2))
    assert_allclose([result.p_value, result.variable_p_values[0]], [whole, first], atol=0.06)


def test_the_level_holds_when_a_small_group_has_heavy_tails():
    p_values = []
    for seed in range(200):
        large, small = chain_blocks(8, (120, 40), seed, (0.4, 0.4))
        small /= np.sqrt(np.random.default_rng(seed).chisquare(3, (40, 1)))
        p_values.append(assess_set(Cohort.of(dataset_of([large, small])), np.arange(8)).p_value)
    assert np.mean(np.less(p_values, 0.05)) <= 0.07 and np.mean(np.less(p_values, 0.5)) > 0.25


def test_blocks_of_subjects_give_nearly_what_single_subjects_give(monkeypatch):
    cohort = Cohort.of(dataset_of(module_blocks((0.4, 0.3), 400, 10)))
    singly = assess_set(cohort, np.arange(10))
    monkeypatch.setattr(sets, "_MOST_BLOCKS", 100)
    in_blocks = assess_set(cohort, np.arange(10))
    assert in_blocks.p_value != singly.p_value
    assert_allclose(in_blocks.effect, singly.effect, rtol=0.05)
    assert_allclose(np.log(in_blocks.p_value), np.log(singly.p_value), rtol=0.3)


def test_browns_method_is_exact_for_independent_and_for_identical_tests():
    p = np.array([0.01, 0.2, np.nan, 0.03])
    assert_allclose(brown(p, np.eye(4)), stats.chi2.sf(np.nansum(stats.chi2.isf(p, 1)), 3))
    assert_allclose(brown(np.full(5, 0.02), np.ones((5, 5))), 0.02)


def test_a_tiny_group_does_not_swamp_the_effect_between_large_ones():
    cohort = Cohort.of(dataset_of(module_blocks((0.4, 0.2, 0.3), (2000, 2000, 8), 10)))
    result = assess_set(cohort, np.arange(10))
    assert result.effect == pytest.approx(0.2, abs=0.03)
