"""The oracle is itself checked against worked examples and numerical derivatives."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mglasso.errors import InputError
from mglasso.simulation import designs
from mglasso.solver.kkt import check_fused_kkt, check_group_kkt, check_kkt

# Worked examples of the graphical lasso, as (S, the minimiser, λ), each solved by hand.
ACTIVE = [[1, 0.6], [0.6, 1]], [[25 / 21, -10 / 21], [-10 / 21, 25 / 21]], 0.2
ON_THE_BOUND = [[2, 0.3, -0.5], [0.3, 1, 0.7], [-0.5, 0.7, 3]], np.diag([1 / 2, 1, 1 / 3]), 0.7
MIXED = (
    [[16 / 15, 7 / 15, 0.1], [7 / 15, 16 / 15, -0.15], [0.1, -0.15, 1]],
    [[1, -0.25, 0], [-0.25, 1, 0], [0, 0, 1]],
    0.2,
)
WEIGHTS = np.array([0.5, 1.0, 1.5])
every_check = pytest.mark.parametrize("check", [check_kkt, check_group_kkt, check_fused_kkt])


def multiplicative_penalty(entry, off_diagonal, lam=0.2, mu=0.1):
    return off_diagonal * lam * abs(entry.mean()) + mu * ((entry / entry.mean() - 1) ** 2).sum()


def group_penalty(entry, off_diagonal, lam1=0.2, lam2=0.1):
    return off_diagonal * (lam1 * abs(entry).sum() + lam2 * np.linalg.norm(entry))


def fused_penalty(entry, off_diagonal, lam1=0.2, lam2=0.1):
    return off_diagonal * (lam1 * abs(entry).sum() + lam2 * abs(np.diff(entry)).sum())


def covariances_solved_by(precision, penalty):
    """The S at which the objective's numerical derivative vanishes at every nonzero entry."""
    covariances = np.linalg.inv(precision)
    for l, i, j in np.argwhere(precision):
        entry, step = precision[:, i, j], 1e-6 * np.eye(len(precision))[l]
        slope = (penalty(entry + step, i != j) - penalty(entry - step, i != j)) / 2e-6
        covariances[l, i, j] -= slope / WEIGHTS[l]
    return covariances


def places(report):
    return {name: failure.where.tolist() for name, failure in report.failures.items()}


@pytest.mark.parametrize(("s", "omega", "lam"), [ACTIVE, ON_THE_BOUND, MIXED])
def test_worked_examples_pass_only_at_their_own_penalty(s, omega, lam):
    assert check_kkt(s, omega, lam, 3.0).residual < 1e-14
    assert check_group_kkt(s, omega, lam / 4, 3 * lam / 4).residual < 1e-14
    assert not check_kkt(s, omega, 0.99 * lam, 3.0)
    assert not check_group_kkt(s, omega, lam / 4, 0.99 * 3 * lam / 4)


@given(seed=st.integers(0, 1000))
@pytest.mark.parametrize(
    ("check", "penalty"),
    [
        (check_kkt, multiplicative_penalty),
        (check_group_kkt, group_penalty),
        (check_fused_kkt, fused_penalty),
    ],
)
def test_conditions_are_the_derivatives_of_the_objective(check, penalty, seed):
    precision = designs.block(6, seed, groups=3, size=2)
    covariances = covariances_solved_by(precision, penalty)
    assert check(covariances, precision, 0.2, 0.1, weights=WEIGHTS).residual < 1e-8
    assert not check(covariances, precision, 0.2, 0.1)
    assert not check(covariances, precision, 0.21, 0.1, weights=WEIGHTS)
    assert not check(covariances, precision, 0.2, 0.11, weights=WEIGHTS)


def test_a_wrong_mu_fails_only_the_gamma_condition():
    precision = designs.scale_free(5, groups=3)
    covariances = covariances_solved_by(precision, multiplicative_penalty)
    report = check_kkt(covariances, precision, 0.2, 0.3, weights=WEIGHTS)
    assert list(report.failures) == ["gamma"]


def test_missing_edges_are_listed_worst_first_with_their_violation():
    s, omega, _ = ON_THE_BOUND
    report = check_kkt(s, omega, 0.4, 1.0)
    assert places(report) == {"zero": [[1, 2], [0, 2]]}
    assert report.residual == pytest.approx(0.3 / np.sqrt(3))
    assert "zero: fails in 2 place(s), worst at [1, 2] by 0.173" in str(report)


def test_opposite_signs_cancel_for_mglasso_but_not_for_the_group_lasso():
    covariances, empty = designs.chain(2, (0.5, -0.5)), designs.chain(2, (0, 0))
    assert check_kkt(covariances, empty, 0.01, 1.0).satisfied
    report = check_group_kkt(covariances, empty, 0.2, 0.1)
    assert report.residual == pytest.approx(0.3 * np.sqrt(2) - 0.1)


def test_supports_may_differ_between_groups():
    s, omega, _ = ACTIVE
    candidate = [omega, np.eye(2)]
    weak, strong = designs.chain(2, (0.05, 0.3))
    assert check_group_kkt([s, weak], candidate, 0.1, 0.1).satisfied
    assert places(check_group_kkt([s, strong], candidate, 0.1, 0.1)) == {
        "zero in one group": [[1, 0, 1]]
    }
    assert "gamma" in check_kkt([s, weak], candidate, 0.4, 0.1).failures


def test_a_tie_holds_while_the_groups_differ_by_less_than_the_fusion_penalty():
    _, omega, _ = ACTIVE  # its inverse has 0.4 off the diagonal
    covariances = designs.chain(2, (0.65, 0.55))
    assert check_fused_kkt(covariances, [omega] * 2, 0.2, 0.051)
    report = check_fused_kkt(covariances, [omega] * 2, 0.2, 0.02)
    assert sorted(places(report)["nonzero"]) == [[0, 0, 1], [1, 0, 1]]
    assert report.residual == pytest.approx(0.03)


@every_check
def test_a_pairs_weight_multiplies_its_penalty(check):
    s, omega, lam = MIXED
    by = np.array([[9, 2, 1], [2, 9, 1.5], [1, 1.5, 9]])
    assert check(s, omega, lam / 2, 0, penalty_weights=by)
    by[1, 2] = by[2, 1] = 1.4
    assert list(check(s, omega, lam / 2, 0, penalty_weights=by).failures) == ["zero"]


def test_entries_that_cancel_are_outside_the_model_unless_nothing_is_penalised():
    precision = designs.chain(2, (0.3, -0.3))
    covariances = np.linalg.inv(precision)
    report = check_kkt(covariances, precision, 0.1, 0.1)
    assert places(report) == {"shared zeros": [[0, 0, 1], [1, 0, 1]]}
    assert check_kkt(covariances, precision, 0, 0).satisfied


def test_an_unpenalised_fit_is_checked_in_each_group():
    report = check_kkt(designs.chain(2, (0.5, -0.5)), designs.chain(2, (0, 0)), 0, 0)
    assert places(report) == {"zero": [[0, 1]]}


@every_check
def test_pairs_outside_the_support_must_be_zero_and_are_otherwise_free(check):
    s, omega, lam = ACTIVE
    nothing = np.zeros((2, 2), dtype=bool)
    assert check(s, np.eye(2), 0, 0, support=nothing).satisfied
    assert "diagonal" in check(s, 2 * np.eye(2), 0, 0, support=nothing).failures
    assert places(check(s, omega, lam, 0, support=nothing)) == {"support": [[0, 0, 1]]}


@every_check
@pytest.mark.parametrize(
    ("second", "condition", "where"),
    [
        ([[1, 2], [2, 1]], "positive definite", [[1]]),
        ([[1, 1], [1, 1]], "positive definite", [[1]]),
        ([[-1, 0], [0, -1]], "positive definite", [[1]]),
        ([[1, 0], [np.nan, 1]], "finite", [[1, 0, 1]]),
        ([[1, 0.1], [-0.1, 1]], "symmetric", [[1, 0, 1]]),
    ],
)
def test_any_candidate_gets_a_report(check, second, condition, where):
    report = check([np.eye(2)] * 2, [np.eye(2), second], 0.1, 0.1)
    assert places(report) == {condition: where}
    assert report.residual >= 0.2


@pytest.mark.parametrize("c", [1e-6, 1e6])
def test_the_residual_is_free_of_units(c):
    s, candidate = np.linalg.inv(designs.random(8, 1)), designs.random(8, 2)
    for check, second in (check_kkt, 0.1), (check_group_kkt, 0.1 * c):
        scaled, plain = check(c * s, candidate / c, 0.2 * c, second), check(s, candidate, 0.2, 0.1)
        for condition, failure in plain.failures.items():
            assert scaled.failures[condition].violation == pytest.approx(failure.violation)
        assert scaled.residual == pytest.approx(plain.residual)


@every_check
def test_a_malformed_problem_is_refused(check):
    with pytest.raises(InputError, match=r"precision has shape \(1, 3, 3\)"):
        check(np.eye(2), np.eye(3), 0.1, 0.1)
    with pytest.raises(InputError, match="Variable 1 of group 0"):
        check(np.diag([1, 0]), np.eye(2), 0.1, 0.1)
    with pytest.raises(InputError, match="zero or more"):
        check(np.eye(2), np.eye(2), -0.1, 0.1)
    with pytest.raises(InputError, match="tol is nan"):
        check(np.eye(2), 2 * np.eye(2), 0.1, 0.1, tol=np.nan)
    with pytest.raises(InputError, match="must all be positive"):
        check(np.eye(2), 2 * np.eye(2), 0.1, 0.1, weights=[0])
