import dataclasses

import numpy as np
import pandas as pd
import pytest

from mglasso import InputError, group_graphical_lasso, multiplicative_graphical_lasso
from mglasso.solver.functions import fused_graphical_lasso

pytestmark = pytest.mark.parametrize(
    "solve", [multiplicative_graphical_lasso, group_graphical_lasso, fused_graphical_lasso]
)


def identities():
    return np.array([np.eye(4)] * 3)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({(2, 3): np.nan, (3, 2): np.nan}, "NaN or infinite entry for variable 2"),
        ({(3, 3): np.inf}, "NaN or infinite entry for variable 3"),
        ({(2, 2): 0}, "variable 2 a variance of 0"),
        ({(2, 2): -1}, "variable 2 a variance of -1"),
        ({(1, 3): 0.01}, "not symmetric: variable 1 .* variable 3"),
        ({(0, 2): 1.001, (2, 0): 1.001}, "not positive semidefinite: variable 2"),
    ],
)
@pytest.mark.parametrize("unit", [1e-30, 1, 1e30])
def test_a_bad_covariance_is_named(solve, changes, message, unit):
    covariances = identities()
    for position, value in changes.items():
        covariances[1][position] = value
    with pytest.raises(InputError, match=f"group 1 .*{message}"):
        solve(unit * covariances, 0.1, 0.1)


@pytest.mark.parametrize("strengths", [(-0.1, 0.1), (0.1, -0.1), (np.nan, 0.1), (0.1, np.inf)])
def test_a_bad_penalty_is_named(solve, strengths):
    with pytest.raises(InputError, match=r"penalty (lam|mu)"):
        solve(identities(), *strengths)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": [1, 1]}, "each of the 3 groups"),
        ({"weights": [1, 0, 1]}, "weight of group 1"),
        ({"support": np.eye(3)}, "support must have shape"),
        ({"start": np.eye(4)}, "start must have"),
        ({"tol": -1}, "tol"),
        ({"max_iter": -1}, "max_iter"),
    ],
)
def test_a_bad_option_is_named(solve, options, message):
    with pytest.raises(InputError, match=message):
        solve(identities(), 0.1, 0.1, **options)


@pytest.mark.parametrize("data", [np.ones((30, 4)), np.ones((2, 30, 4)), [np.eye(2), np.eye(3)]])
def test_data_are_not_taken_for_covariances(solve, data):
    with pytest.raises(InputError, match="covariances must"):
        solve(data, 0.1, 0.1)


def test_named_variables_are_not_matched_by_position(solve):
    named = pd.DataFrame(np.diag([1.0, 2.0]), index=["a", "b"], columns=["a", "b"])
    with pytest.raises(InputError, match="differ in name or order"):
        solve([named, named.iloc[::-1, ::-1]], 0.1, 0.1)


def test_too_many_variables_are_refused_before_any_copy(solve):
    with pytest.raises(InputError, match=r"30,000 variables .* GB"):
        solve(np.broadcast_to(1.0, (2, 30_000, 30_000)), 0.1, 0.1)


def test_any_array_layout_works_and_is_left_alone(solve):
    covariances = np.asfortranarray(identities() + 1, dtype=np.int32)
    covariances.flags.writeable = False
    fit = solve(covariances, 0.1, 0.1)
    assert np.array_equal(fit.precision, solve(identities() + 1, 0.1, 0.1).precision)
    with pytest.raises(dataclasses.FrozenInstanceError):
        fit.converged = False


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        (np.ones((3, 3)), r"shape \(4, 4\)"),
        (np.tri(4), r"symmetric, but the pair \(0, 1\)"),
        (-np.ones((4, 4)), "not negative"),
        (np.full((4, 4), np.nan), "finite"),
        (np.full((4, 4), "light"), "matrix of numbers"),
        (pd.DataFrame(np.ones((4, 4)), columns=list("abcd")), "same names on its rows and columns"),
        (pd.DataFrame(np.ones((4, 4)), list("abca"), list("abcd")), "more than one row named 'a'"),
    ],
)
def test_bad_penalty_weights_are_named(solve, weights, message):
    with pytest.raises(InputError, match=f"penalty_weights .*{message}"):
        solve(identities(), 0.1, 0.1, penalty_weights=weights)


def test_labelled_penalty_weights_are_matched_by_name(solve):
    named = [pd.DataFrame(0.7 * np.eye(3) + 0.3, list("abc"), list("abc"))] * 2
    weights = pd.DataFrame(1.0, index=list("cxa"), columns=list("xac"))
    weights.loc["a", "c"] = weights.loc["c", "a"] = 0
    fit = solve(named, 1.0, 0.1, penalty_weights=weights)
    assert np.argwhere(np.triu(fit.theta, 1)).tolist() == [[0, 2]]
    with pytest.raises(InputError, match="none of the variables, such as 'a'"):
        solve(named, 1.0, 0.1, penalty_weights=weights.rename(index=str.upper, columns=str.upper))
