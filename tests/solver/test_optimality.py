"""Fits are checked by the plain NumPy oracle, which shares no code with the kernels."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import block_diag
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.exceptions import ConvergenceWarning

from mglasso import (
    check_group_kkt,
    check_kkt,
    group_graphical_lasso,
    multiplicative_graphical_lasso,
)
from mglasso.simulation import designs
from mglasso.solver import problem
from mglasso.solver.coordinate_descent import CoordinateDescent
from mglasso.solver.functions import fused_graphical_lasso
from mglasso.solver.kkt import check_fused_kkt
from mglasso.solver.penalties import Fused, Group, Multiplicative

pytestmark = pytest.mark.filterwarnings("error")

ORACLES = {
    multiplicative_graphical_lasso: check_kkt,
    group_graphical_lasso: check_group_kkt,
    fused_graphical_lasso: check_fused_kkt,
}
every = pytest.mark.parametrize("solve", ORACLES)


def factor_blocks(groups, n, p, noise, seed=0):
    """Samples of one common factor plus noise."""
    rng = np.random.default_rng(seed)
    return rng.normal(size=(groups, n, 1)) + noise * rng.normal(size=(groups, n, p))


def sample(groups, n, p, seed=0, noise=1.0):
    blocks = factor_blocks(groups, n, p, noise, seed)
    return np.array([np.atleast_2d(np.cov(block.T, bias=True)) for block in blocks])


def correlations_of(blocks):
    return np.array([np.corrcoef(block.T) for block in blocks])


def breast_cancer_correlations():
    values, labels = load_breast_cancer(return_X_y=True)
    return correlations_of(values[labels == label] for label in (0, 1))


def certified(solve, covariances, first, second, start=None, **options):
    fit = solve(covariances, first, second, start=start, **options)
    report = ORACLES[solve](covariances, fit.precision, first, second, **options)
    assert fit.converged
    assert report.residual <= 1e-7, report
    assert fit.kkt_residual == pytest.approx(report.residual, abs=1e-9)
    assert_array_equal(fit.precision, fit.precision.transpose(0, 2, 1))
    assert_allclose(fit.covariance @ fit.precision - np.eye(len(fit.theta)), 0, atol=1e-7)
    return fit


@every
@given(
    groups=st.integers(1, 10),
    n=st.integers(4, 60),
    p=st.integers(1, 25),
    seed=st.integers(0, 1000),
    noise=st.sampled_from([0.3, 1.0, 3.0]),
    first=st.floats(0.05, 1),
    second=st.floats(0.01, 3),
)
def test_any_problem_reaches_the_tolerance(solve, groups, n, p, seed, noise, first, second):
    weights = np.random.default_rng(seed).uniform(0.3, 2, groups)
    certified(solve, sample(groups, n, p, seed, noise), first, second, weights=weights)


@every
@pytest.mark.parametrize("groups", [1, 3])
@pytest.mark.parametrize("strength", [0.3, 0.01])
@pytest.mark.parametrize("sweeps", [True, False])
def test_nearly_collinear_columns(solve, groups, strength, sweeps, monkeypatch):
    if not sweeps:  # Newton's method must get there alone too
        monkeypatch.setattr(CoordinateDescent, "run", lambda *_: False)
    certified(solve, sample(groups, 15, 20, noise=0.1), strength, strength)


@pytest.fixture
def without_newton(monkeypatch):
    monkeypatch.setattr(problem, "newton", lambda _, point, *__: (point, 0))


@pytest.mark.parametrize("lam", [0.3, 1.0])
def test_regressions_alone_settle_groups_that_disagree(lam, without_newton):
    values, labels = load_digits(return_X_y=True)
    blocks = [values[labels == digit] for digit in range(5)]
    varies = np.all([block.std(axis=0) > 0 for block in blocks], axis=0)
    correlations = correlations_of(block[:, varies] for block in blocks)
    certified(multiplicative_graphical_lasso, correlations, lam, 0.1)


def test_regressions_alone_settle_a_strong_group_penalty_on_collinear_data(without_newton):
    correlations = correlations_of(factor_blocks(3, 12, 150, 0.3))
    certified(group_graphical_lasso, correlations, 0.175, 0.3)


@pytest.mark.parametrize("mu", [1e2, 1e4, 1e6])
def test_a_huge_mu_does_not_drown_the_steps_in_rounding(mu):
    correlations = correlations_of(factor_blocks(2, 100, 60, 0.5))
    certified(multiplicative_graphical_lasso, correlations, 0.2, mu)


def test_regressions_alone_refit_collinear_data(without_newton):
    correlations = breast_cancer_correlations()
    support = np.abs(correlations).min(axis=0) > 0.6
    certified(group_graphical_lasso, correlations, 0, 0, support=support)


@every
def test_newton_alone_with_more_unknowns_than_it_factors(solve, monkeypatch):
    monkeypatch.setattr(CoordinateDescent, "run", lambda *_: False)
    fit = certified(solve, sample(3, 40, 60, noise=0.2), 0.05, 0.05)
    assert np.count_nonzero(np.triu(fit.precision)) > 1500


@every
def test_duplicated_columns(solve):
    twice = [0, 0, 1, 2, 3, 3, 3]
    certified(solve, sample(2, 30, 4)[:, twice][:, :, twice], 0.05, 0.1)


@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_units_only_rescale_the_answer(unit):
    covariances = sample(3, 15, 20)
    for solve, second in (multiplicative_graphical_lasso, 0.2), (group_graphical_lasso, 0.2 * unit):
        scaled = certified(solve, unit * covariances, 0.4 * unit, second)
        assert_allclose(unit * scaled.precision, solve(covariances, 0.4, 0.2).precision, atol=1e-6)


@every
def test_variables_in_unlike_units(solve):
    units = np.logspace(-2, 2, 12)
    certified(solve, sample(2, 40, 12) * np.outer(units, units), 0.1, 0.1)


@every
def test_order_only_reorders_the_answer(solve):
    covariances, order = sample(3, 50, 15), np.random.default_rng(0).permutation(15)
    expected = solve(covariances, 0.3, 0.3).precision[::-1][:, order][:, :, order]
    shuffled = solve(covariances[::-1][:, order][:, :, order], 0.3, 0.3)
    assert_allclose(shuffled.precision, expected, atol=1e-6)


def test_the_objective_and_factors_follow_their_definitions():
    covariances, weights = sample(3, 50, 10), np.array([0.5, 1.0, 1.5])
    fit = certified(multiplicative_graphical_lasso, covariances, 0.9, 0.2, weights=weights)
    held = fit.theta != 0
    assert 10 < held.sum() < 100
    assert_array_equal(fit.precision != 0, [held] * 3)
    assert_allclose(fit.theta * fit.gamma, fit.precision)
    assert_allclose(fit.gamma.mean(axis=0), held)
    losses = (covariances * fit.precision).sum(axis=(1, 2)) - np.linalg.slogdet(fit.precision)[1]
    penalty = 0.9 * 2 * np.abs(np.triu(fit.theta, 1)).sum() + 0.2 * ((fit.gamma - held) ** 2).sum()
    assert_allclose(fit.losses, losses)
    assert fit.objective == pytest.approx(weights @ losses + penalty)


@pytest.mark.parametrize("mu", [1e-3, 10.0])
def test_from_lambda_max_upward_the_graph_is_empty_unless_another_is_lower(mu):
    covariances = sample(2, 10, 8, noise=3)
    top = np.abs(np.triu(covariances.sum(axis=0), 1)).max()
    empty = multiplicative_graphical_lasso(covariances, 1e3 * top, mu)
    assert np.count_nonzero(empty.theta) == 8
    assert not check_kkt(covariances, empty.precision, 0.99 * top, mu)
    fit = certified(multiplicative_graphical_lasso, covariances, 1.001 * top, mu)
    if mu > 1:
        assert np.count_nonzero(fit.theta) == 8
    else:
        assert fit.objective < empty.objective - 0.01


def pair(*correlations):
    return np.array([[[1, r], [r, 1]] for r in correlations])


def side_by_side(*stacks):
    return np.array([block_diag(*blocks) for blocks in zip(*stacks, strict=True)])


@pytest.mark.parametrize("other", [pair(0.5, 0.5), pair(0.0, 0.0), sample(2, 50, 140)])
def test_an_edge_whose_signs_cancel_is_the_same_alone_and_beside_another_block(other):
    alone = certified(multiplicative_graphical_lasso, pair(0.8, -0.65), 0.2, 0.01)
    both = multiplicative_graphical_lasso(side_by_side(pair(0.8, -0.65), other), 0.2, 0.01)
    assert alone.objective == pytest.approx(2.92, abs=0.005)  # the empty graph has 4
    assert_allclose(both.precision[:, :2, :2], alone.precision, atol=1e-5)


@given(
    seed=st.integers(0, 1000),
    sizes=st.lists(st.integers(2, 6), min_size=2, max_size=4),
    lam=st.floats(0.1, 0.8),
    mu=st.sampled_from([0.003, 0.01, 0.03, 0.1]),
)
def test_no_block_bears_on_the_answer_of_another(seed, sizes, lam, mu):
    rng = np.random.default_rng(seed)
    stacks = [correlations_of(rng.normal(size=(2, 8, size))) for size in sizes]
    apart = [multiplicative_graphical_lasso(stack, lam, mu).precision for stack in stacks]
    together = certified(multiplicative_graphical_lasso, side_by_side(*stacks), lam, mu)
    assert_allclose(together.precision, side_by_side(*apart), rtol=1e-3, atol=1e-4)


@every
@given(
    groups=st.integers(1, 4),
    n=st.integers(8, 60),
    seed=st.integers(0, 1000),
    first=st.floats(0.05, 1),
    second=st.floats(0.01, 1),
)
def test_any_penalty_weights_reach_the_tolerance(solve, groups, n, seed, first, second):
    upper = np.random.default_rng(seed).choice([0, 0.3, 1, 4], (12, 12), p=[0.1, 0.3, 0.3, 0.3])
    by = np.triu(upper, 1) + np.triu(upper).T
    certified(solve, sample(groups, n, 12, seed), first, second, penalty_weights=by)


@pytest.mark.parametrize(
    ("solve", "second"),
    [
        (multiplicative_graphical_lasso, 0.1),
        (group_graphical_lasso, 0.3),
        (fused_graphical_lasso, 0.1),
    ],
)
def test_even_penalty_weights_scale_the_sparsity_terms(solve, second):
    covariances = sample(3, 40, 10)
    weighted = solve(covariances, 0.1, 0.1, penalty_weights=np.full((10, 10), 3))
    assert_allclose(weighted.precision, solve(covariances, 0.3, second).precision, atol=1e-6)


@every
def test_a_weight_of_zero_frees_its_pair_in_a_problem_that_splits(solve):
    by = np.ones((200, 200))
    by[3, 170] = by[170, 3] = 0
    covariances = correlations_of(factor_blocks(2, 100, 200, 1.0))
    fit = certified(solve, covariances, 3.0, 0.1, penalty_weights=by)
    assert np.argwhere(np.triu(fit.theta, 1)).tolist() == [[3, 170]]


@every
def test_no_minimum_is_claimed_for_a_duplicate_whose_pair_has_no_weight(solve):
    with pytest.warns(ConvergenceWarning):
        solve(pair(1.0, 1.0), 0.1, 0.1, penalty_weights=np.zeros((2, 2)))


def test_an_edge_behind_a_barrier_is_found():
    """Zero is stationary for the second pair, but a lower minimum has it in one group alone."""
    covariances = [block_diag([[1, 0.6], [0.6, 1]], [[1, r], [r, 1]]) for r in (0.5, -0.35)]
    fit = certified(multiplicative_graphical_lasso, covariances, 0.2, 1e-3)
    assert fit.precision[0, 2, 3] < 0 < fit.precision[1, 2, 3]


@every
@pytest.mark.parametrize("p", [30, 300])
def test_supports_and_warm_starts(solve, p):
    blocks = designs.draw(designs.block(p), 200, 0)
    covariances = correlations_of(blocks)
    sparse = certified(solve, covariances, 0.5, 0.2)
    dense = certified(solve, covariances, 0.15, 0.2, start=sparse)
    assert_allclose(dense.precision, solve(covariances, 0.15, 0.2).precision, atol=1e-6)
    assert solve(covariances, 0.15, 0.2, start=dense).iterations == 0
    support = sparse.precision.any(axis=0)
    refit = certified(solve, covariances, 0, 0.2, start=dense, support=support)
    assert not refit.precision[:, ~support].any()


@every
def test_a_hub_with_more_neighbours_than_the_lists_begin_with(solve):
    precision = np.eye(200)
    precision[0, 0], precision[0, 1:], precision[1:, 0] = 3, 0.1, 0.1
    fit = certified(solve, np.linalg.inv([precision, precision]), 0.01, 0.01)
    assert np.count_nonzero(fit.theta[0]) == 200


@every
def test_an_indefinite_start_is_only_a_hint(solve):
    certified(solve, sample(2, 30, 6), 0.2, 0.2, start=np.eye(6) - np.ones((2, 6, 6)))


@every
def test_stopping_early_warns_with_the_residual(solve):
    covariances = sample(3, 15, 20, noise=0.1)
    with pytest.warns(ConvergenceWarning) as caught:
        fit = solve(covariances, 0.05, 0.05, max_iter=1)
    assert not fit.converged
    assert f"{fit.kkt_residual:.2e}" in str(caught[0].message)
    assert np.linalg.eigvalsh(fit.precision).min() > 0


@every
@pytest.mark.parametrize("covariances", [sample(2, 4, 8), np.ones((1, 2, 2))])
def test_a_minimum_that_does_not_exist_is_never_claimed(solve, covariances):
    with pytest.warns(ConvergenceWarning):
        fit = solve(covariances, 0, 0)
    assert not fit.converged
    assert np.isfinite(fit.precision).all()


@pytest.mark.parametrize("missing", [0, 1, 3])
def test_a_dense_refit_of_real_collinear_data(missing):
    correlations = breast_cancer_correlations()
    support = np.add.outer(range(30), range(30)) % 7 >= missing
    certified(multiplicative_graphical_lasso, correlations, 0, 0, support=support)


@every
def test_a_fit_large_enough_to_write_its_columns_in_tiles(solve, without_newton):
    rng = np.random.default_rng(0)
    clusters = rng.normal(size=(2, 100, 17))[:, :, np.arange(420) % 17]
    certified(solve, correlations_of(clusters + 0.7 * rng.normal(size=(2, 100, 420))), 0.2, 0.1)


@pytest.mark.parametrize("lam2", [0.02, 0.2])
def test_regressions_alone_keep_fused_values_exactly_equal(lam2, without_newton):
    fit = certified(fused_graphical_lasso, sample(4, 40, 20), 0.05, lam2)
    tied = (np.diff(fit.precision, axis=0) == 0) & (fit.precision[1:] != 0)
    assert tied.sum() > 20


@pytest.mark.parametrize("lam", [0.13, 0.2, 0.6])
def test_words_that_are_copies_in_one_group(lam):
    """Rare words that share their only page in one group, and are unrelated in the other."""
    rng = np.random.default_rng(0)
    pages = np.eye(60)[:, rng.integers(12, size=50)]
    blocks = pages, (rng.random((60, 50)) < 0.05) + np.eye(60)[:, :50]
    certified(multiplicative_graphical_lasso, correlations_of(blocks), lam, 0.1)


@pytest.mark.parametrize("lam", [0.2, 0.35])
def test_regressions_alone_leave_the_saddles_of_tiny_groups(lam, without_newton):
    blocks = np.random.default_rng(0).normal(size=(3, 10, 100))
    assert certified(multiplicative_graphical_lasso, correlations_of(blocks), lam, 0.1).converged


@pytest.mark.parametrize(
    "penalty", [Multiplicative(0.1, 0.02), Group(0.05, 0.05), Fused(0.1, 0.05)]
)
def test_an_approximate_fit_is_definite_and_nears_the_exact_one(penalty):
    posed = problem.Problem(breast_cancer_correlations())
    exact = posed.solve(penalty)
    rough, fine = (posed.approximate(penalty, start=None, tol=t, max_iter=200) for t in (0.1, 1e-4))
    assert rough.iterations < exact.iterations / 2
    assert np.linalg.eigvalsh(rough.precision).min() > 0
    assert_allclose(rough.losses, exact.losses, atol=0.1)
    assert_allclose(fine.losses, exact.losses, atol=1e-3)


def test_an_approximate_fit_follows_a_step_smaller_than_its_tolerance():
    posed = problem.Problem(sample(2, 50, 10))
    start, exact = (posed.solve(Multiplicative(lam, 0.1)) for lam in (0.2, 0.19))
    fit = posed.approximate(Multiplicative(0.19, 0.1), start=start, tol=0.1, max_iter=200)
    assert (abs(fit.losses - exact.losses) < abs(start.losses - exact.losses) / 2).all()


def test_an_approximate_fit_claims_no_minimum_that_does_not_exist():
    posed = problem.Problem(sample(2, 4, 8))
    assert not posed.approximate(Group(0, 0), start=None, tol=0.1, max_iter=50).converged
