"""Each score against its formula, and the search against the whole grid."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from mglasso.estimation.fitting import fit_network
from mglasso.estimation.settings import FitSettings
from mglasso.simulation import designs
from mglasso.solver.problem import Problem

BLOCKS = designs.draw(designs.chain(20), [400, 300], 0)


def chosen(network):
    (record,) = (record for record in network.path if record["selected"])
    return record


def paper_ebic(network, blocks):
    deviance = sum(
        len(x) * (np.trace(np.corrcoef(x.T) @ omega) - np.linalg.slogdet(omega)[1])
        for x, omega in zip(blocks, network.precision, strict=True)
    )
    price = np.log(sum(map(len, blocks))) + 2 * np.log(len(network.variables))
    return deviance + (len(blocks) + 1) * len(network.pairs[0]) * price


@pytest.mark.parametrize("penalty", ["multiplicative", "group", "fused"])
@pytest.mark.parametrize("tuning", ["ebic", "cv"])
def test_search_goes_past_its_lowest_score_on_both_sides(penalty, tuning):
    network = fit_network(BLOCKS, FitSettings(penalty, tuning=tuning))
    assert chosen(network)["score"] <= min(record["score"] for record in network.path) + 0.1
    assert chosen(network)["lam"] == network.settings["chosen_lam"]
    lams = [record["lam"] for record in network.path]
    assert min(lams) < chosen(network)["lam"] < max(lams)


def test_papers_ebic_is_its_formula_and_no_grid_point_is_much_lower():
    blocks = designs.draw(designs.heterogeneous(), 300, 3)
    network = fit_network(blocks, FitSettings(tuning="ebic"))
    assert chosen(network)["score"] == pytest.approx(paper_ebic(network, blocks), abs=0.01)
    lowest = min(
        paper_ebic(fit_network(blocks, FitSettings(lam=lam, c2=c2)), blocks)
        for lam in network.path[0]["lam"] * 0.85 ** np.arange(12)
        for c2 in 4.0 ** np.arange(-3, 4)
    )
    assert chosen(network)["score"] <= lowest + 1


def test_papers_ebic_descends_only_once_to_a_minimum_far_below_the_noise():
    rng = np.random.default_rng(0)
    blocks = rng.normal(size=(2, 300, 1)) + 0.1 * rng.normal(size=(2, 300, 4))
    network = fit_network(blocks, FitSettings(tuning="ebic"))
    assert len({r["mu"] for r in network.path if r["lam"] == network.path[1]["lam"]}) == 1
    lowest = min(
        paper_ebic(fit_network(blocks, FitSettings(lam=lam, c2=c2)), blocks)
        for lam in 10.0 ** np.arange(-5, 1)
        for c2 in 4.0 ** np.arange(-3, 4, 2)
    )
    assert chosen(network)["score"] <= lowest + 1


def test_cross_validation_score_is_the_held_out_likelihood():
    network = fit_network([x[:12] for x in BLOCKS], FitSettings(tuning="cv", folds=12))
    settings = FitSettings(lam=chosen(network)["lam"], mu=chosen(network)["mu"])
    expected = 0
    # With as many folds as samples, both groups hold out the same row.
    for row in range(12):
        rest = [np.delete(x[:12], row, axis=0) for x in BLOCKS]
        for x, r, omega in zip(BLOCKS, rest, fit_network(rest, settings).precision, strict=True):
            law = stats.multivariate_normal(cov=np.linalg.inv(omega))
            expected -= 2 * law.logpdf((x[row] - r.mean(0)) / r.std(0)) + 20 * np.log(2 * np.pi)
    assert chosen(network)["score"] == pytest.approx(expected, rel=1e-4)


def test_grid_extends_as_far_as_the_data_ask():
    alike, unlike = (
        fit_network(designs.draw(designs.chain(30, strengths), 20_000, 0), FitSettings(tuning="cv"))
        for strengths in ((0.4, 0.4), (0.45, 0.05))
    )
    assert chosen(alike)["lam"] < 0.02
    usual = np.sqrt(np.log(30) / 20_000)  # C2 = 1
    assert chosen(alike)["mu"] > 10 * usual
    assert chosen(unlike)["mu"] < 0.1 * usual


@pytest.mark.parametrize(("tuning", "method"), [("ebic", "solve"), ("cv", "approximate")])
def test_failed_point_is_marked_and_does_not_end_the_path(tuning, method, monkeypatch):
    settings = FitSettings(tuning=tuning, stepwise=False)
    expected, solve = fit_network(BLOCKS, settings), getattr(Problem, method)

    def failing(problem, penalty, **options):
        solution = solve(problem, penalty, **options)
        fails = getattr(penalty, "lam", None) == expected.path[1]["lam"]
        return replace(solution, converged=False) if fails else solution

    monkeypatch.setattr(Problem, method, failing)
    network = fit_network(BLOCKS, settings)
    assert (network.path[1]["converged"], network.path[1]["score"]) == (False, None)
    assert "did not converge" in network.notes[0]
    np.testing.assert_allclose(network.precision, expected.precision, atol=1e-5)
