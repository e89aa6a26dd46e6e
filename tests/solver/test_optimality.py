"""Fits are checked by the plain NumPy oracle, which shares no code with the kernels."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import block_diag
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from mglasso import (
    check_group_kkt,
    check_kkt,
    group_graphical_lasso,
    multiplicative_graphical_lasso,
)
from mglasso.simulation import designs
from mglasso.solver import minimisation
from mglasso.solver.columns import Regressions

pytestmark = pytest.mark.filterwarnings("error")

ORACLES = {multiplicative_graphical_lasso: check_kkt, group_graphical_lasso: check_group_kkt}
both = pytest.mark.parametrize("solve", ORACLES)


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


@both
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


@both
@pytest.mark.parametrize("groups", [1, 3])
@pytest.mark.parametrize("strength", [0.3, 0.01])
@pytest.mark.parametrize("head_start", [True, False])
def test_nearly_collinear_columns(solve, groups, strength, head_start, monkeypatch):
    if not head_start:  # Newton's method must get there alone too
        monkeypatch.setattr(Regressions, "run", lambda *_: False)
    certified(solve, sample(groups, 15, 20, noise=0.1), strength, strength)


@pytest.fixture
def without_newton(monkeypatch):
    monkeypatch.setattr(minimisation, "newton", lambda _, point, *__: (point, 0))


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


@both
def test_newton_alone_with_more_unknowns_than_it_factors(solve, monkeypatch):
    monkeypatch.setattr(Regressions, "run", lambda *_: False)
    fit = certified(solve, sample(3, 40, 60, noise=0.2), 0.05, 0.05)
    assert np.count_nonzero(np.triu(fit.precision)) > 1500


@both
def test_duplicated_columns(solve):
    twice = [0, 0, 1, 2, 3, 3, 3]
    certified(solve, sample(2, 30, 4)[:, twice][:, :, twice], 0.05, 0.1)


@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_units_only_rescale_the_answer(unit):
    covariances = sample(3, 15, 20)
    for solve, second in (multiplicative_graphical_lasso, 0.2), (group_graphical_lasso, 0.2 * unit):
        scaled = certified(solve, unit * covariances, 0.4 * unit, second)
        assert_allclose(unit * scaled.precision, solve(covariances, 0.4, 0.2).precision, atol=1e-6)


@both
def test_variables_in_unlike_units(solve):
    units = np.logspace(-2, 2, 12)
    certified(solve, sample(2, 40, 12) * np.outer(units, units), 0.1, 0.1)


@both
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


@pytest.mark.parametrize("mu", [1e-3, 1.0])
def test_the_graph_is_empty_from_lambda_max_upward(mu):
    covariances = sample(2, 10, 8, noise=3)
    top = np.abs(np.triu(covariances.sum(axis=0), 1)).max()
    for lam, empty in (1.001 * top, True), (0.99 * top, False):
        fit = certified(multiplicative_graphical_lasso, covariances, lam, mu)
        assert (np.count_nonzero(fit.theta) == 8) == empty


def test_an_edge_behind_a_barrier_is_found():
    """Zero is stationary for the second pair, but a lower minimum has it in one group alone."""
    covariances = [block_diag([[1, 0.6], [0.6, 1]], [[1, r], [r, 1]]) for r in (0.5, -0.35)]
    fit = certified(multiplicative_graphical_lasso, covariances, 0.2, 1e-3)
    assert fit.precision[0, 2, 3] < 0 < fit.precision[1, 2, 3]


@both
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


@both
def test_a_hub_with_more_neighbours_than_the_lists_begin_with(solve):
    precision = np.eye(200)
    precision[0, 0], precision[0, 1:], precision[1:, 0] = 3, 0.1, 0.1
    fit = certified(solve, np.linalg.inv([precision, precision]), 0.01, 0.01)
    assert np.count_nonzero(fit.theta[0]) == 200


@both
def test_an_indefinite_start_is_only_a_hint(solve):
    certified(solve, sample(2, 30, 6), 0.2, 0.2, start=np.eye(6) - np.ones((2, 6, 6)))


@both
def test_stopping_early_warns_with_the_residual(solve):
    covariances = sample(3, 15, 20, noise=0.1)
    with pytest.warns(ConvergenceWarning) as caught:
        fit = solve(covariances, 0.05, 0.05, max_iter=1)
    assert not fit.converged
    assert f"{fit.kkt_residual:.2e}" in str(caught[0].message)
    assert np.linalg.eigvalsh(fit.precision).min() > 0


@both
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


@both
def test_a_large_fit_is_the_same_on_any_number_of_threads(solve):
    covariances = sample(2, 100, 520, noise=2.0)
    with threadpool_limits(1):
        alone = solve(covariances, 0.4, 0.4)
    assert np.count_nonzero(alone.theta) > 41 * 520  # dense enough to be swept in batches
    with threadpool_limits(2):
        assert_array_equal(certified(solve, covariances, 0.4, 0.4).precision, alone.precision)


def test_batches_settle_when_each_holds_a_correlated_cluster(without_newton):
    rng = np.random.default_rng(0)
    clusters = rng.normal(size=(2, 100, 17))[:, :, np.arange(520) % 17]  # 17 is the first stride
    blocks = clusters + 0.7 * rng.normal(size=(2, 100, 520))
    fit = certified(group_graphical_lasso, correlations_of(blocks), 0.06, 0.06)
    assert np.count_nonzero(fit.theta) > 41 * 520
