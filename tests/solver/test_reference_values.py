"""Answers that are known from algebra or from other software."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.covariance import graphical_lasso
from sklearn.datasets import load_iris

from mglasso import fused_graphical_lasso, group_graphical_lasso, multiplicative_graphical_lasso
from mglasso.simulation import designs

IRIS, SPECIES = load_iris(return_X_y=True)


def by_mglasso(covariance, alpha):
    return multiplicative_graphical_lasso([covariance], alpha, 1.0, tol=1e-10).precision[0]


def by_ggl(covariance, alpha):
    return group_graphical_lasso([covariance], alpha / 4, 3 * alpha / 4, tol=1e-10).precision[0]


@pytest.fixture(params=[by_mglasso, by_ggl])
def lasso(request):
    return request.param


@pytest.fixture
def covariances():
    blocks = designs.draw(designs.random(12, groups=3), 60, 0)
    return np.array([np.cov(block.T, bias=True) for block in blocks])


def outside_lasso(covariance, alpha):
    return graphical_lasso(covariance, alpha, tol=1e-12, enet_tol=1e-14, max_iter=1000)[1]


def test_two_variables(lasso):
    assert_allclose(lasso([[1, 0.6], [0.6, 1]], 0.2), np.array([[25, -10], [-10, 25]]) / 21)


def test_an_edge_exactly_at_the_threshold_is_zero(lasso):
    covariance = [[2, 0.3, -0.5], [0.3, 1, 0.7], [-0.5, 0.7, 3]]
    assert_allclose(lasso(covariance, 0.7), np.diag([1 / 2, 1, 1 / 3]), atol=1e-15)


def test_one_edge_of_three(lasso):
    covariance = [[16 / 15, 7 / 15, 0.1], [7 / 15, 16 / 15, -0.15], [0.1, -0.15, 1]]
    assert_allclose(lasso(covariance, 0.2), [[1, -0.25, 0], [-0.25, 1, 0], [0, 0, 1]])


def test_iris_as_in_r(lasso):
    """Values from R's glasso, as recorded in scikit-learn's tests."""
    expected = np.diag([1.5190747, 5.299055, 0.3498624, 1.8164353])
    expected[0, 2] = expected[2, 0] = -0.1304475
    expected[2, 3] = expected[3, 2] = -0.1683946
    assert_allclose(lasso(np.cov(IRIS.T, bias=True), 1.0), expected, atol=1e-6)


def test_three_rows_of_iris_as_in_r(lasso):
    expected = np.diag([24.42244, 24.35184, 153.10345, 462.5])
    expected[1, [0, 2, 3]] = expected[[0, 2, 3], 1] = -16.83168, -6.206896, -12.5
    assert_allclose(lasso(np.cov(IRIS[10:13].T, bias=True), 0.01), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("lam1", "lam2", "value"), [(0.1, 0.3, 10.7020138), (0, 0.6, 11.284841295)]
)
def test_iris_species_as_in_gglasso(lam1, lam2, value):
    correlations = [np.corrcoef(IRIS[species == SPECIES].T) for species in range(3)]
    assert group_graphical_lasso(correlations, lam1, lam2).objective == pytest.approx(
        value, abs=1e-8
    )


@pytest.mark.parametrize("mu", [0, 1e-3, 1, 1e4])
def test_identical_groups_give_the_graphical_lasso(covariances, mu):
    fit = multiplicative_graphical_lasso([covariances[0]] * 3, 0.3, mu, tol=1e-9)
    assert_allclose(fit.precision, [outside_lasso(covariances[0], 0.1)] * 3, atol=1e-7)


def test_a_huge_mu_pools_the_groups(covariances):
    fit = multiplicative_graphical_lasso(covariances, 0.3, 1e7)
    assert_allclose(fit.precision, [outside_lasso(covariances.mean(axis=0), 0.1)] * 3, atol=1e-6)


def test_ggl_without_its_group_term_fits_each_group_alone(covariances):
    fit = group_graphical_lasso(covariances, 0.1, 0, weights=[1, 2, 0.5], tol=1e-9)
    apart = [
        outside_lasso(s, alpha) for s, alpha in zip(covariances, [0.1, 0.05, 0.2], strict=True)
    ]
    assert_allclose(fit.precision, apart, atol=1e-7)


def test_a_ridge_on_the_covariance_penalises_the_diagonal(covariances, lasso):
    covariance, alpha = covariances[0], 0.1
    precision = lasso(covariance + alpha * np.eye(12), alpha)
    pull, held = np.linalg.inv(precision) - covariance, precision != 0
    assert_allclose(pull[held], alpha * np.sign(precision[held]), atol=1e-8)
    assert np.abs(pull[~held]).max() <= alpha


@pytest.mark.parametrize("solve", [multiplicative_graphical_lasso, group_graphical_lasso])
def test_no_penalty_gives_the_inverse(covariances, solve):
    assert_allclose(
        solve(covariances, 0, 0, tol=1e-10).precision, np.linalg.inv(covariances), atol=1e-7
    )


def test_a_refit_on_a_chain_has_the_closed_form_of_a_tree(covariances):
    expected = np.zeros_like(covariances)
    for i in range(11):
        expected[:, i : i + 2, i : i + 2] += np.linalg.inv(covariances[:, i : i + 2, i : i + 2])
        expected[:, i, i] -= (i > 0) / covariances[:, i, i]
    fit = multiplicative_graphical_lasso(covariances, 0, 0, support=np.eye(12, k=1), tol=1e-10)
    assert_allclose(fit.precision, expected, atol=1e-8)


def test_a_huge_fusion_penalty_pools_the_edges(covariances):
    fit = fused_graphical_lasso(covariances, 0.1, 100, tol=1e-9)
    edges = np.triu(fit.precision, 1)
    assert edges.any()
    assert (edges == edges[0]).all()


def test_fusing_identical_groups_gives_the_graphical_lasso(covariances):
    fit = fused_graphical_lasso([covariances[0]] * 3, 0.1, 0.2, tol=1e-9)
    assert_allclose(fit.precision, [outside_lasso(covariances[0], 0.1)] * 3, atol=1e-7)


@pytest.mark.parametrize(
    ("lam1", "lam2", "value"), [(0.1, 0.05, 8.917914297), (0.02, 0.3, 8.386450701)]
)
def test_fused_iris_species_as_in_gglasso(lam1, lam2, value):
    """The objective at the solution of GGLasso 0.3.1's ADMM, run to a tolerance of 1e-11."""
    correlations = [np.corrcoef(IRIS[species == SPECIES].T) for species in range(3)]
    fit = fused_graphical_lasso(correlations, lam1, lam2)
    assert fit.objective == pytest.approx(value, abs=1e-7)
