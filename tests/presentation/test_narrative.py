import re

import numpy as np
import pandas as pd
import pytest

from mglasso.estimation.fitting import fit_covariances
from mglasso.presentation.findings import Findings
from mglasso.presentation.narrative import methods, references, trust, why_so_few_edges
from tests.presentation.examples import dataset_of, random_network, recovery_of


def test_methods_are_the_words_of_each_step_with_full_citations():
    network = random_network(5, 3, methods=["Fitted.", "Tuned."])
    dataset = dataset_of(network, methods="From GSE1.", notes=["A note."])
    paragraphs = methods(dataset, network, Findings(methods=["Benjamini–Hochberg."]))
    assert paragraphs == ["From GSE1.", "Fitted. Tuned.", "Benjamini–Hochberg."]
    assert [work.split()[0] for work in references(paragraphs)] == ["Bhowal", "Benjamini"]


def test_methods_name_the_tests_of_modules_and_known_interactions_only_if_they_ran():
    network, known = random_network(5, 3), {"known_pairs": 3, "p_value": 0.5}
    modules = pd.DataFrame({"module": ["a"]})
    ran = Findings(communities=modules, enrichment=known)
    idle = Findings(communities=modules[:0], enrichment=known | {"p_value": None})
    for findings in (ran, idle):
        text = " ".join(methods(dataset_of(network), network, findings))
        assert ("Each module" in text) == ("hypergeometric" in text) == (findings is ran)


def test_a_group_is_not_mistaken_for_an_author():
    assert len(references(["Brown (12), white (12)."])) == 1


def test_the_threshold_is_said_once_where_edges_are_few():
    network = random_network(50, 2)
    network.settings["detectable_correlation"] = 0.71
    assert " ".join(trust(network, Findings()) + why_so_few_edges(network)).count("0.71") == 1


def test_results_saved_without_methods_are_described_from_their_settings():
    network = random_network(5, 3)
    data, fit = methods(dataset_of(network, notes=["Values were logged."]), network, Findings())
    assert "5 variables" in data and "Values were logged." in data
    assert "multiplicative penalty, at λ = 0.25" in fit


@pytest.mark.parametrize(
    ("frequencies", "said"),
    [
        ([0.0, 0.03, 0.01], "No edge is steady: each recurs in only 0–3%"),
        ([0.0] * 3, "No edge is steady: none recurs in any of the fits"),
        ([0.5, 0.2, 0.9], "2 of the 3 edges recur in at least half"),
        ([np.nan] * 3, "No subsamples were refitted"),
    ],
)
def test_the_summary_says_how_often_the_edges_recur(frequencies, said):
    network = random_network(5, 3)
    findings = Findings(network.edges().assign(selection_frequency=frequencies))
    assert trust(network, findings)[0].startswith(said)


def test_the_summary_says_in_subsamples_of_which_size():
    network = random_network(5, 3)
    edges = network.edges().assign(selection_frequency=0.9)
    sentence = trust(network, Findings(edges, recovery=recovery_of(network.groups)))[0]
    assert "the fits to 40 of the 80 samples" in sentence


@pytest.mark.parametrize(("p_value", "said"), [(0.002, "0.002"), (None, "no evidence")])
def test_known_interactions_are_evidence_only_if_the_fit_did_not_favour_them(p_value, said):
    counts = {"known_edges": 2, "known_pairs": 3, "expected": 0.5, "fold_enrichment": 4.0}
    sentence = trust(random_network(5, 3), Findings(enrichment=counts | {"p_value": p_value}))[-1]
    assert "2 edges, 4.0 times the 0.5" in sentence and said in sentence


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


@pytest.mark.parametrize("sizes", [[10, 10, 13], [200, 100]])
def test_the_quoted_threshold_is_the_estimators_own(sizes):
    """An edge a little under the quoted correlation is left out, and one a little over is found."""

    def fit(correlation):
        covariance = np.eye(50)
        covariance[0, 1] = covariance[1, 0] = correlation
        return fit_covariances([covariance] * len(sizes), sizes)

    limit = float(re.search(r"about (0\.\d+)", why_so_few_edges(fit(0))[0])[1])
    assert [len(fit(limit + step).pairs[0]) for step in (-0.01, 0.01)] == [0, 1]
