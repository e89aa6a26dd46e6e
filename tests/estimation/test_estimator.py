import pickle
import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from mglasso import (
    FusedGraphicalLasso,
    GroupGraphicalLasso,
    InputError,
    MultiplicativeGraphicalLasso,
    Network,
    check_fused_kkt,
)
from mglasso.estimation.checks import check_unlisted_order
from mglasso.estimation.settings import FitSettings
from mglasso.simulation import designs

TRUTH = designs.chain(6)
UNITS = np.array([1, 10, 0.1, 1, 100, 1])
X = pd.DataFrame(np.vstack(designs.draw(TRUTH, 5000, 0)) * UNITS + 7, columns=list("abcdef"))
Y = np.repeat(["weak", "strong"], 5000)


@pytest.fixture(scope="module")
def model():
    return MultiplicativeGraphicalLasso().fit(X, Y)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "estimator",
    [
        MultiplicativeGraphicalLasso(0.1, 0.1),
        GroupGraphicalLasso(0.05, 0.05),
        FusedGraphicalLasso(0.05, 0.05),
    ],
)
def test_scikit_learns_checks_pass(estimator):
    check_estimator(estimator)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("estimator", [MultiplicativeGraphicalLasso(), GroupGraphicalLasso()])
def test_self_tuning_fails_only_the_checks_whose_groups_it_must_refuse(estimator):
    results = check_estimator(estimator, on_fail=None)
    errors = [result["exception"] for result in results if result["status"] == "failed"]
    assert len(errors) < len(results) / 2
    assert all("needs at least 8 samples" in str(error.__cause__ or error) for error in errors)


def test_parameters_are_the_settings():
    parameters = MultiplicativeGraphicalLasso().get_params()
    of_the_data = {"penalty_weights": None, "screen_samples": True}
    assert parameters | {"penalty": "multiplicative"} == vars(FitSettings()) | of_the_data


def test_precision_is_in_the_datas_units_and_the_order_of_the_classes(model):
    assert list(model.classes_) == ["strong", "weak"]
    np.testing.assert_allclose(model.precision_ * np.outer(UNITS, UNITS), TRUTH[::-1], atol=0.06)
    np.testing.assert_allclose(model.covariance_[1].diagonal(), X[:5000].var(ddof=0), rtol=1e-6)
    np.testing.assert_allclose(model.theta_ * model.gamma_, model.network_.precision)


def test_names_reach_the_edge_table_and_the_graph(model):
    edges = model.edges_
    assert list(edges.source + edges.target) == ["ab", "bc", "cd", "de", "ef"]
    np.testing.assert_allclose(edges.partial_correlation_strong, -0.35, atol=0.04)
    assert model.graph_["b"]["c"]["partial_correlation_weak"] == model.partial_correlation_[1, 1, 2]
    assert model.path_.query("selected").lam.item() == model.lam_


def test_score_is_the_gaussian_log_likelihood_of_the_named_group(model):
    law = stats.multivariate_normal(X[:5000].mean(), model.covariance_[1])
    assert model.score(X[:50], Y[:50]) == pytest.approx(law.logpdf(X[:50]).mean())
    with pytest.raises(InputError, match="'other' is not among"):
        model.score(X[:2], ["weak", "other"])
    with pytest.raises(InputError, match="group as y"):
        model.score(X)


def test_without_labels_there_is_one_group():
    model = MultiplicativeGraphicalLasso().fit(X[:5000])
    np.testing.assert_array_equal(model.precision_ != 0, TRUTH[:1] != 0)
    assert model.score(X[:5000]) > model.score(X[5000:])


def test_clone_pickle_and_pipeline(model):
    np.testing.assert_array_equal(clone(model).fit(X, Y).precision_, model.precision_)
    assert pickle.loads(pickle.dumps(model)).score(X, Y) == model.score(X, Y)
    pipeline = make_pipeline(StandardScaler(), MultiplicativeGraphicalLasso()).fit(X, Y)
    np.testing.assert_allclose(pipeline[-1].partial_correlation_, model.partial_correlation_)


def test_grid_search_keeps_a_small_group_at_the_end_in_every_fold():
    search = GridSearchCV(GroupGraphicalLasso(), {"lam1": [0.01, 5]}, error_score="raise")
    assert search.fit(X[4600:5040], Y[4600:5040]).best_params_ == {"lam1": 0.01}


def test_covariances_with_names(model):
    covariances = [X[group == Y].cov(ddof=0) for group in model.classes_]
    other = clone(model).fit_covariances(covariances, [5000, 5000], groups=model.classes_)
    pd.testing.assert_frame_equal(other.edges_, model.edges_, atol=1e-6)
    assert other.score(X[:9] - model.location_[1], Y[:9]) == pytest.approx(
        model.score(X[:9], Y[:9])
    )


def test_numbered_columns_keep_their_numbers():
    model = MultiplicativeGraphicalLasso().fit(X.set_axis([2099, 672, 675, 1, 0, 7157], axis=1), Y)
    assert list(model.edges_.source) == ["2099", "672", "675", "1", "0"]


def test_names_given_with_covariances_guard_the_order_of_new_columns():
    model = MultiplicativeGraphicalLasso().fit_covariances(
        [X.cov().to_numpy()], [5000], variables=list(X)
    )
    assert np.isfinite(model.score(X))
    with pytest.raises(ValueError, match="same order"):
        model.score(X.iloc[:, ::-1])


def test_covariance_is_exactly_symmetric(model):
    np.testing.assert_array_equal(model.covariance_, model.covariance_.transpose(0, 2, 1))


def test_parameters_from_a_numpy_grid_can_be_saved(tmp_path):
    model = MultiplicativeGraphicalLasso(np.float32(0.25), refit=np.True_, folds=np.int64(3))
    model.fit(X, Y).network_.save(tmp_path / "network.npz")
    assert Network.load(tmp_path / "network.npz").settings == model.network_.settings


@pytest.mark.parametrize("missing", [None, np.nan, pd.NA])
def test_missing_subject_is_refused_by_group(missing):
    with pytest.raises(InputError, match="'weak' lack a subject"):
        MultiplicativeGraphicalLasso().fit(X, Y, subjects=[missing, *range(len(Y) - 1)])


def test_covariance_given_as_samples_is_refused():
    with pytest.raises(InputError, match="fit_covariances"):
        MultiplicativeGraphicalLasso(lam=0.1).fit(X.cov())


def test_missing_value_is_refused_by_group_and_variable():
    with pytest.raises(InputError, match=r"'weak' has missing.* in c"):
        MultiplicativeGraphicalLasso().fit(X.assign(c=X.c.shift()), Y)


def test_small_group_and_unconverged_fit_are_warned_of():
    with pytest.warns(UserWarning, match="'strong' has only 10 samples. Few edges"):
        MultiplicativeGraphicalLasso().fit(X[:5010], Y[:5010])
    with pytest.warns(ConvergenceWarning, match=r"KKT residual of \d"):
        MultiplicativeGraphicalLasso(0.01, max_iter=1, tol=1e-14).fit(X, Y)


def test_failed_sample_is_left_out_by_name_unless_asked(model):
    spoilt = pd.concat([X, pd.DataFrame(0.0, ["dud"], X.columns)]), [*Y, "weak"]
    with pytest.warns(UserWarning, match="outlying samples: dud"):
        screened = clone(model).fit(*spoilt)
    assert np.flatnonzero(~screened.kept_).tolist() == [len(X)]
    np.testing.assert_allclose(screened.precision_, model.precision_)
    assert MultiplicativeGraphicalLasso(screen_samples=False).fit(*spoilt).kept_.all()


def test_code_for_missing_values_is_refused_by_variable_unless_asked():
    coded = X.assign(c=X.c.where(X.index % 100 > 0, -999))
    with pytest.raises(InputError, match=r"-999 .* c otherwise runs from"):
        MultiplicativeGraphicalLasso().fit(coded, Y)
    assert MultiplicativeGraphicalLasso(screen_samples=False).fit(coded, Y).converged_


STAGES = np.repeat(["early", "mid", "late"], 100)


@pytest.mark.parametrize(
    ("y", "order", "expected"),
    [
        (np.tile(["day10", "day2", "day1"], 100), None, ["day1", "day2", "day10"]),
        (np.tile(["0.5 h", "2 h", "0.25 h"], 100), None, ["0.25 h", "0.5 h", "2 h"]),
        (np.repeat(["day3", "day-7", "day-1"], 100), None, ["day-7", "day-1", "day3"]),
        (pd.Categorical(np.tile(["t10", "t2", "t1"], 100)), None, ["t1", "t2", "t10"]),
        (np.repeat(["G III", "G I", "G II"], 100), None, ["G I", "G II", "G III"]),
        (np.repeat([10, 2, 3], 100), None, [2, 3, 10]),
        (pd.Categorical(STAGES, ["early", "mid", "late", "end"]), None, ["early", "mid", "late"]),
        (STAGES, ["late", "mid", "early"], ["late", "mid", "early"]),
    ],
)
def test_fused_groups_take_their_natural_or_given_order(y, order, expected):
    model = FusedGraphicalLasso(0.05, 0.02, order).fit(X[:300], y)
    assert list(model.classes_) == expected
    correlations = [X[:300][np.asarray(y) == group].corr() for group in expected]
    assert check_fused_kkt(correlations, model.network_.precision, 0.05, 0.02)


@pytest.mark.parametrize("order", [None, ["early", "late"]])
def test_fused_groups_in_a_doubtful_order_are_refused(order):
    with pytest.raises(InputError, match="order"):
        FusedGraphicalLasso(order=order).fit(X[:300], STAGES)


@pytest.mark.parametrize("y", [STAGES, pd.Categorical(STAGES)])
def test_fused_groups_are_never_silently_alphabetical(y):
    with pytest.raises(InputError, match="order"):
        FusedGraphicalLasso().fit(X[:300], y)
    with pytest.warns(UserWarning, match="alphabetical order: early, late, mid"):
        FusedGraphicalLasso().fit(X[:300], y[np.random.default_rng(0).permutation(300)])


def test_unlisted_groups_are_fused_only_if_their_names_confirm_the_order():
    for groups in ["day1", "day2", "day3"], ["A", "B", "C"], ["late", "mid"]:
        check_unlisted_order(groups, FitSettings("fused"))
    for groups in ["day1", "day10", "day2"], ["early", "late", "mid"], ["H", "L", "M"]:
        check_unlisted_order(groups, FitSettings())
        with pytest.raises(InputError, match="--groups"):
            check_unlisted_order(groups, FitSettings("fused"))


def test_tutorial_runs_and_prints_what_it_shows(pytestconfig, tmp_path, monkeypatch, capsys):
    page = (pytestconfig.rootpath / "docs/tutorial-python.md").read_text("utf-8")
    examples = re.findall(r"```python\n(.*?)```\s*(?:```text\n(.*?)```)?", page, re.DOTALL)
    assert len(examples) >= 5
    monkeypatch.chdir(tmp_path)
    namespace = {}
    for code, shown in examples:
        exec(code, namespace)
        assert capsys.readouterr().out.split() == shown.split()
