"""Algorithm 1 against known answers, and the Newton solver against Algorithm 1."""

import numpy as np
import pytest
from sklearn.covariance import graphical_lasso

from mglasso.simulation import designs
from mglasso.solver.admm import admm, separate_lassos
from mglasso.solver.kkt import check_kkt
from mglasso.solver.penalties import Multiplicative
from mglasso.solver.problem import Problem

EQUAL = np.ones(2)


def covariances_of(precision, n, seed=0):
    return np.array([np.cov(x.T, bias=True) for x in designs.draw(precision, n, seed)])


def objective(covariances, precision, lam, mu):
    theta = precision.mean(axis=0)
    gamma = precision[:, theta != 0] / theta[theta != 0]
    loss = np.vdot(covariances, precision) - np.linalg.slogdet(precision)[1].sum()
    return loss + 2 * lam * abs(np.triu(theta, k=1)).sum() + mu * ((gamma - 1) ** 2).sum()


def run(covariances, lam, mu, weights=EQUAL, tol=1e-13, max_iter=2000):
    start = separate_lassos(Problem(covariances, weights), lam)
    return admm(covariances, weights, lam, mu, start, tol=tol, max_iter=max_iter)


def test_the_start_is_each_groups_lasso_at_its_share_of_the_penalty():
    covariances = covariances_of(designs.chain(8), 200)
    start = separate_lassos(Problem(covariances, np.array([0.5, 1.5])), 0.15)
    for found, covariance, alpha in zip(start, covariances, (0.15, 0.05), strict=True):
        expected = graphical_lasso(covariance, alpha, tol=1e-10, enet_tol=1e-12)[1]
        np.testing.assert_allclose(found, expected, atol=1e-5)


def test_identical_groups_give_the_graphical_lasso_from_a_dense_start():
    covariances = covariances_of(designs.chain(8), 200)[[1, 1]]
    start = np.linalg.inv(covariances)
    precision, _ = admm(covariances, EQUAL, 0.3, 0.1, start, tol=1e-13, max_iter=2000)
    expected = graphical_lasso(covariances[0], 0.15, tol=1e-10, enet_tol=1e-12)[1]
    np.testing.assert_allclose(precision, [expected, expected], atol=1e-5)
    assert np.array_equal(precision[0] != 0, expected != 0)


@pytest.mark.parametrize("weights", [EQUAL, np.array([0.6, 1.4])])
def test_it_ends_at_a_stationary_point_where_the_lagrangian_is_the_objective(weights):
    covariances = covariances_of(designs.chain(8), 2000)
    precision, lagrangian = run(covariances, 0.2, 0.1, weights)
    assert check_kkt(covariances, precision, 0.2, 0.1, weights=weights, tol=1e-5)
    assert np.array_equal(precision, precision.transpose(0, 2, 1))
    assert np.array_equal(precision[0] != 0, precision[1] != 0)
    losses = (covariances * precision).sum(axis=(1, 2)) - np.linalg.slogdet(precision)[1]
    expected = objective(covariances, precision, 0.2, 0.1) + (weights - 1) @ losses
    assert lagrangian[-1] == pytest.approx(expected, abs=1e-8)


def test_the_lagrangian_starts_at_the_starts_objective_and_stops_as_told():
    covariances = covariances_of(designs.star(25), 500)
    start = separate_lassos(Problem(covariances), 0.16)
    _, lagrangian = run(covariances, 0.16, 0.08, tol=1e-3)
    assert lagrangian[0] == pytest.approx(objective(covariances, start, 0.16, 0.08))
    assert -np.diff(lagrangian)[-1] <= 1e-3 < -np.diff(lagrangian)[:-1].max()
    assert len(run(covariances, 0.16, 0.08, max_iter=3)[1]) == 4


def test_it_cannot_add_an_edge_that_its_start_lacks():
    covariances = covariances_of(designs.chain(6), 500)
    empty = designs.chain(6, (0, 0))
    precision, _ = admm(covariances, EQUAL, 0.1, 0.1, empty, tol=1e-13, max_iter=500)
    assert not np.triu(precision, k=1).any()
    assert list(check_kkt(covariances, precision, 0.1, 0.1, tol=1e-4).failures) == ["zero"]


@pytest.mark.parametrize("c", [1e-6, 1e6])
def test_units_only_rescale_the_answer(c):
    covariances = covariances_of(designs.chain(8), 200)
    scaled, plain = run(c * covariances, c * 0.3, 0.1), run(covariances, 0.3, 0.1)
    np.testing.assert_allclose(c * scaled[0], plain[0], atol=1e-5)


def test_ending_on_an_indefinite_matrix_is_a_failure():
    # Soft thresholding does not keep a nearly singular matrix definite, and one step ends on it.
    factors = np.random.default_rng(0).standard_normal((12, 6))
    start = (factors @ factors.T + 1e-3 * np.eye(12))[None]
    covariances = np.linalg.inv(start)
    lam = 0.1 * np.diag(covariances[0]).mean() ** 2
    with pytest.raises(np.linalg.LinAlgError, match="ended on a matrix that is not positive"):
        admm(covariances, np.ones(1), lam, 0.1, start, tol=0, max_iter=1)
    with pytest.raises(np.linalg.LinAlgError, match="given a start"):
        admm(covariances, np.ones(1), lam, 0.1, -start, tol=0, max_iter=1)


@pytest.mark.parametrize("family", [designs.chain, designs.star])
@pytest.mark.parametrize(("p", "n"), [(25, 50), (25, 500), (50, 200)])
@pytest.mark.parametrize("c2", [1, 0.1, 0.01])
def test_newton_does_no_worse_on_the_papers_designs(family, p, n, c2):
    covariances, rate = covariances_of(family(p), n), np.sqrt(np.log(p) / n)
    lam, mu = 2 * rate, c2 * rate
    reference, _ = run(covariances, lam, mu, tol=1e-7, max_iter=300)
    ceiling = objective(covariances, reference, lam, mu)
    problem, penalty = Problem(covariances), Multiplicative(lam, mu)
    polished = problem.solve(penalty, start=reference).precision
    assert objective(covariances, polished, lam, mu) <= ceiling + 1e-12
    if c2 >= 0.1:
        assert objective(covariances, problem.solve(penalty).precision, lam, mu) <= ceiling + 1e-6
