import re

import numpy as np
import pytest

from mglasso.estimation.fitting import fit_covariances, fit_network
from mglasso.estimation.settings import FitSettings
from mglasso.presentation.findings import Findings
from mglasso.presentation.narrative import describe_fit, describe_inference, why_so_few_edges
from mglasso.simulation.designs import chain, draw
from tests.presentation.examples import dataset_of, random_network


@pytest.mark.parametrize(
    ("options", "said", "unsaid"),
    [
        ({}, ["by their size", "graph's refit", "single edges", "pooled ones"], ["fixed"]),
        ({"stepwise": False, "ebic_gamma": 1}, ["γ = 1)"], ["single edges"]),
        ({"refit": False}, ["shrunk"], ["single edges", "pooled ones"]),
        ({"mu": 0.5}, ["μ = 0.5", "with the penalty μ"], ["pooled ones"]),
        ({"tuning": "cv", "folds": 3}, ["3-fold", "shrunk"], ["BIC", "single edges"]),
        ({"tuning": "ebic"}, ["of the penalised fit gave"], ["refit"]),
        # λ = 2 · 2 · √(log 6 / 60)
        ({"c1": 2, "weights": "equal"}, ["fixed at λ = 0.691", "(C1 = 2)", "equally"], ["Tuning"]),
        ({"penalty": "group", "lam": 0.1}, ["group graphical", "λ1 = 0.1"], ["multiplicative"]),
        ({"lam": 0.1, "standardize": False}, ["centred within"], ["unit variance"]),
    ],
)
def test_methods_are_true_to_the_settings(options, said, unsaid):
    network = fit_network(draw(chain(6), [90, 60], 0), FitSettings(**options), groups=["A", "B"])
    text = describe_fit(dataset_of(network, notes=["Values were logged."]), network)
    assert "Values were logged." in text
    assert [phrase for phrase in said if phrase not in text] == []
    assert [phrase for phrase in unsaid if phrase in text] == []


def test_only_the_inference_that_was_done_is_described():
    network = random_network(5, 3)
    assert describe_inference(network, Findings(network.edges())) == ""
    test = {"p_value": 0.5, "permutations": 1999, "notes": ["Within subjects."]}
    text = describe_inference(network, Findings(network_test=test, methods=["Seed 3."]))
    assert "1,999" in text and "Within subjects." in text and "Seed 3." in text
    assert "Intervals" not in text


@pytest.mark.parametrize(
    ("edges", "fit", "start", "cause"),
    [
        (0, {}, "No edge was found among the 1,225 pairs", "With 80 samples"),
        (1, {"lam": 0.25}, "Only 1 edge was", "fixed at λ = 0.25"),
        (5, {"tuning": "cv"}, "Only 5 edges were", "held out"),
    ],
)
def test_a_nearly_empty_network_is_explained_by_its_cause(edges, fit, start, cause):
    explanation = why_so_few_edges(random_network(50, edges, fit=fit))[0]
    assert explanation.startswith(start) and cause in explanation


def test_a_full_network_needs_no_excuse():
    assert why_so_few_edges(random_network(50, 40)) == []


def test_the_quoted_limit_is_near_the_estimators_own():
    """An edge just under the quoted strength is left out, and one a third stronger is found."""

    def fit(correlation):
        covariance = np.eye(50)
        covariance[0, 1] = covariance[1, 0] = correlation
        return fit_covariances([covariance] * 2, [20, 20])

    limit = float(re.search(r"about (0\.\d+)", why_so_few_edges(fit(0))[0])[1])
    assert [len(fit(limit * factor).pairs[0]) for factor in (0.98, 1.33)] == [0, 1]


def test_repeats_and_singular_groups_are_mentioned_only_where_they_occur():
    network = random_network(5, 3, sizes=[10, 10])
    paired = describe_fit(dataset_of(network, subjects=list("abcdefghij" * 2)), network)
    repeated = describe_fit(dataset_of(network, subjects=list("abcde" * 4)), network)
    assert "subject" in repeated and "subject" not in paired
    wide = random_network(10, 3, sizes=[10, 30])
    assert "singular" in describe_fit(dataset_of(wide), wide) and "singular" not in paired
