from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from mglasso.inference.cohort import Cohort, adjust, simes
from mglasso.inference.pairs import correlations, direct_links
from mglasso.simulation import designs
from tests.inference.studies import chain_blocks, dataset_of

FIRST, SECOND = np.array([0]), np.array([1])


def separate_pairs(correlation, count, sizes, seed=0):
    """Groups of `count` independent pairs of variables, and the pairs' columns."""
    rng, blocks = np.random.default_rng(seed), []
    for r, n in zip(np.broadcast_to(correlation, len(sizes)), sizes, strict=True):
        x, noise = rng.standard_normal((2, n, count))
        blocks.append(np.hstack([x, r * x + np.sqrt(1 - r * r) * noise]))
    return blocks, np.arange(count), count + np.arange(count)


def partial_correlation(block):
    """Of the first two columns, given the others."""
    inverse = np.linalg.inv(np.cov(block.T))
    return -inverse[0, 1] / np.sqrt(inverse[0, 0] * inverse[1, 1])


def test_q_values_are_scipys_with_untested_hypotheses_at_one():
    p = np.random.default_rng(0).random(40) ** 4
    assert_allclose(adjust(p), stats.false_discovery_control(p))
    assert_allclose(adjust(p, 100), stats.false_discovery_control([*p, *np.ones(60)])[:40])


def test_contrasts_that_cannot_be_tested_are_not_counted():
    p = np.array([[0.01, 0.01, np.nan], [0.012, np.nan, np.nan], [0.9, np.nan, np.nan]])
    assert_allclose(simes(p), [0.018, 0.01, 1])


def test_correlations_are_those_of_normal_scores_with_ties_at_their_mean_rank():
    blocks = [block.round() for block in chain_blocks(4, (30, 50))]
    i, j = np.triu_indices(4, 1)
    scores = [stats.norm.ppf(stats.rankdata(b, axis=0) / (len(b) + 1)) for b in blocks]
    expected = [np.corrcoef(table.T)[i, j] for table in scores]
    assert_allclose(correlations(Cohort.of(dataset_of(blocks)), i, j).estimate, expected)


def test_a_direct_link_and_its_variance_match_refitting_without_each_sample():
    block = chain_blocks(6, 60)[0]
    block[0, 2:4] = 6  # so that the jackknife is above its floor
    graph = designs.chain(6)[0] != np.eye(6)
    cohort = Cohort.of(dataset_of([block]))
    link = direct_links(cohort, np.array([2]), np.array([3]), graph)
    near = block[:, [2, 3, 1, 4]]
    z = np.arctanh([partial_correlation(np.delete(near, k, axis=0)) for k in range(60)])
    assert_allclose(link.estimate, partial_correlation(near))
    floor = cohort.groups[0].design_effect_of_values / 55
    assert_allclose(link.variance, 55 * z.var() - floor * np.sqrt(2 / 60))


@pytest.mark.parametrize("sizes", [(200, 200), (150, 25)])
def test_p_values_keep_their_level_and_intervals_cover(sizes):
    blocks, i, j = separate_pairs(0.5, 2000, sizes)
    links = direct_links(Cohort.of(dataset_of(blocks)), i, j, np.zeros((4000, 4000), bool))
    low, high = links.interval()
    assert 0.025 < np.mean(links.p_values <= 0.05) < 0.06
    for coverage in np.mean((low < 0.5) & (high > 0.5), axis=1):
        assert 0.94 < coverage < 0.98  # the floor on the variance errs on the side of caution


def test_intervals_of_barely_selected_pairs_still_cover():
    blocks, i, j = separate_pairs(0.22, 3000, (40, 40))
    links = correlations(Cohort.of(dataset_of(blocks)), i, j)
    chosen = links[links.common()[1] > stats.norm.isf(0.025 / 20)]
    plain, allowing = (np.mean(chosen.interval(pairs)[0] < 0.22) for pairs in (0, 20))
    assert plain < 0.9 < allowing


def test_repeated_samples_are_no_new_evidence():
    blocks, i, j = separate_pairs(0.3, 1000, (50, 50))
    thrice = dataset_of([np.repeat(block, 3, axis=0) for block in blocks], np.arange(300) // 3)
    assert 0.01 < np.mean(correlations(Cohort.of(thrice), i, j).p_values <= 0.05) < 0.06


def test_pairing_keeps_the_level_and_narrows_the_difference():
    (shared, *own), i, j = separate_pairs(0.3, 1000, (200, 200, 200))
    blocks = [2 * shared + block for block in own]
    paired, unpaired = (
        np.mean(correlations(Cohort.of(dataset_of(blocks, subjects)), i, j).p_values <= 0.05)
        for subjects in (np.arange(400) % 200, None)
    )
    assert unpaired < 0.01 < paired < 0.06


def test_rare_values_that_coincide_are_no_finding():
    common = np.random.default_rng(0).poisson(0.1, (400, 2)).astype(float)
    rare = np.zeros((40, 2))
    rare[:2] = [[1, 1], [2, 2]]
    result = correlations(Cohort.of(dataset_of([common, rare])), FIRST, SECOND)
    assert result.estimate[1] > 0.999 and result.p_values > 1e-5
    assert result.interval()[0][1] < 0.6


def test_a_link_with_more_neighbours_than_samples_is_unknown():
    cohort = Cohort.of(dataset_of(chain_blocks(12, (100, 8))))
    link = direct_links(cohort, FIRST, SECOND, ~np.eye(12, dtype=bool))
    assert np.isfinite(link.estimate[0]) and np.isnan(link.estimate[1]) and link.p_values == 1
    assert [end[1, 0] for end in link.interval(66)] == [-1, 1]


def test_the_design_effect_is_the_kurtosis_or_the_number_of_copies():
    rng = np.random.default_rng(0)
    gaussian = rng.standard_normal((3000, 20))
    scaled = gaussian * rng.choice([1, 3], (3000, 1))  # E s⁴ / (E s²)² = 41 / 25
    dataset = dataset_of(
        [gaussian, scaled, np.repeat(gaussian, 2, axis=0)], [*range(6000), *np.arange(6000) // 2]
    )
    effects = [group.design_effect_of_values for group in Cohort.of(dataset).groups]
    assert_allclose(effects, [1, 41 / 25, 2], rtol=0.03)


def test_ties_that_a_covariate_broke_are_not_ranked():
    rng = np.random.default_rng(0)
    floored = np.maximum(rng.standard_normal((400, 2)), 1) + 1e-3 * rng.standard_normal((400, 1))
    dataset = dataset_of([floored])
    ranked, plain = (
        correlations(Cohort.of(replace(dataset, unranked=names)), FIRST, SECOND).estimate
        for names in ([], dataset.variables)
    )
    assert ranked > 0.3
    assert_allclose(plain, np.corrcoef(floored.T)[0, 1])
