from itertools import combinations

import numpy as np
import pytest

from mglasso.errors import InputError
from mglasso.inference import differences
from mglasso.inference.differences import assess_differences
from mglasso.simulation import designs
from tests.inference.studies import chain_blocks, fitted, row_of, with_known_graph


def chain_with(edge, strengths, p=20):
    """A chain that is alike in all groups, but for one entry."""
    precision = designs.chain(p, [0.3] * len(strengths))
    precision[:, edge[0], edge[1]] = precision[:, edge[1], edge[0]] = strengths
    return precision


def discoveries(dataset, network):
    tests, _ = assess_differences(dataset, network)
    return np.transpose(network.pairs)[tests["q_value"] <= 0.05].tolist()


def test_the_p_value_is_that_of_counting_every_labelling(monkeypatch):
    precision = designs.chain(2, (0.95, 0.0))
    blocks = designs.draw(precision, (8, 8), 2)
    values = np.concatenate([(block - block.mean(0)) / block.std(0) for block in blocks])

    def gap(rows):
        z = [np.arctanh(np.corrcoef(x.T)[0, 1]) for x in (values[rows], np.delete(values, rows, 0))]
        return abs(z[0] - z[1])

    # The first sample stays where it is, since swapping the groups whole changes no gap.
    gaps = np.array([gap([0, *rows]) for rows in combinations(range(1, 16), 7)])
    exact = np.mean(gaps >= gaps[0])
    capped, _ = assess_differences(*with_known_graph(precision, blocks))
    monkeypatch.setattr(differences, "_ceilings", lambda *_: np.full((2, 2), np.inf))
    tests, _ = assess_differences(*with_known_graph(precision, blocks))
    assert 0.02 < exact < 0.5
    assert capped["p_value"].item() >= tests["p_value"].item()
    assert tests["p_value"].item() == pytest.approx(exact, abs=3 * np.sqrt(exact / 1000))


def test_most_edges_of_the_papers_chain_differ():
    tests, whole = assess_differences(*fitted(chain_blocks(50, 1000)))
    assert np.sum(tests["q_value"] <= 0.05) >= 0.6 * 49
    assert (tests["p_value"] > 0).all()
    assert (tests["q_value"] >= tests["p_value"]).all()
    assert whole["p_value"] == 2 / 1000


def test_an_edge_of_opposite_signs_is_found_though_pooling_hides_it():
    dataset, network = fitted(designs.draw(chain_with((5, 30), (0.3, -0.3), 50), 500, 0))
    assert discoveries(dataset, network) == [[5, 30]]
    _, whole = assess_differences(dataset, network)
    assert whole["p_value"] <= 0.05
    assert "corrected for all pairs" in " ".join(whole["notes"])


def test_a_pair_picked_for_its_difference_is_no_discovery():
    alarms = 0
    for seed in range(20):
        blocks = chain_blocks(30, 100, seed, (0, 0))
        gap = abs(np.corrcoef(blocks[0].T) - np.corrcoef(blocks[1].T))
        picked = np.eye(30) + 0.1 * (gap > gap.max() - 1e-9)
        alarms += len(discoveries(*with_known_graph(np.array([picked] * 2), blocks)))
    assert alarms <= 2


def test_one_group_in_four_is_enough_to_differ():
    precision = chain_with((7, 8), (0.3, 0.3, 0.3, 0))
    assert discoveries(*fitted(designs.draw(precision, (300, 200, 400, 400), 0))) == [[7, 8]]


def test_a_lone_difference_among_many_edges_gets_the_permutations_it_needs():
    precision = chain_with((7, 8), (0.6, 0.1), 200)
    dataset, network = fitted(designs.draw(precision, 300, 0))
    tests, whole = assess_differences(dataset, network)
    assert tests["q_value"][row_of(network, 7, 8)] <= 0.011
    assert whole["permutations"] > 199 / 0.01
    assert whole["p_value"] <= 0.05


def test_an_equal_edge_is_not_blamed_for_its_neighbours():
    precision = designs.chain(3, (0.5, 0.5))
    precision[:, 2, :2] = precision[:, :2, 2] = [[0.5, 0.5], [0.0, 0.0]]
    studies = [
        with_known_graph(precision, designs.draw(precision, (2000, 500), s)) for s in range(10)
    ]
    found = [discoveries(*study) for study in studies]
    assert all([0, 2] in edges and [1, 2] in edges for edges in found)
    assert sum([0, 1] in edges for edges in found) <= 2


@pytest.mark.parametrize("freedom", [3, 5])
def test_heavier_tails_in_a_small_group_are_no_difference(freedom):
    alarms = 0
    for seed in range(60):
        rng = np.random.default_rng(seed)
        large, small = chain_blocks(50, (400, 50), rng, (0.35, 0.35))
        small /= np.sqrt(rng.chisquare(freedom, (50, 1)))
        alarms += assess_differences(*fitted([large, small]))[1]["p_value"] <= 0.05
    assert alarms <= 6  # a rate of 5% gives more in one run of 30


def test_the_whole_network_differs_where_no_edge_is_sure_to():
    tests = [assess_differences(*fitted(chain_blocks(50, (400, 60), s)))[1] for s in range(40)]
    assert np.mean([test["p_value"] <= 0.05 for test in tests]) >= 0.8


def test_units_and_means_of_a_group_change_nothing():
    first, second = chain_blocks(10, (300, 100))
    plain, _ = assess_differences(*fitted([first, second]))
    moved, _ = assess_differences(*fitted([first, second * np.geomspace(1e-6, 1e6, 10) + 7]))
    assert plain.equals(moved)


def test_repeated_samples_raise_false_alarms_unless_subjects_are_given():
    precision = designs.chain(10, (0.4, 0.4))
    alarms = np.zeros(2)
    for seed in range(40):
        blocks = [block.repeat(4, axis=0) for block in designs.draw(precision, 50, seed)]
        for k, subjects in enumerate((None, np.arange(400) // 4)):
            alarms[k] += bool(discoveries(*with_known_graph(precision, blocks, subjects)))
    assert alarms[0] >= 20
    assert alarms[1] <= 5  # a rate of 5% gives more in one run of 70


def test_the_reader_is_told_when_subjects_leave_too_few_labellings():
    blocks = [block.repeat(10, axis=0) for block in chain_blocks(4, 3)]
    tests, whole = assess_differences(
        *with_known_graph(designs.chain(4), blocks, np.arange(60) // 10)
    )
    assert (tests["q_value"] > 0.05).all()
    assert "too few ways" in " ".join(whole["notes"])


def test_a_variable_that_is_constant_in_a_group_gives_no_evidence():
    blocks = chain_blocks(5, 500, strengths=(0.4, 0.4))
    blocks[1][:, 0] = 0.1
    tests, _ = assess_differences(*with_known_graph(designs.chain(5), blocks))
    assert tests["p_value"][0] == 1


def test_an_empty_graph_gives_no_rows_and_no_evidence():
    tests, whole = assess_differences(*fitted(chain_blocks(5, 50, strengths=(0, 0))))
    assert tests.shape == (0, 2)
    assert whole["p_value"] == 1
    assert "none could be tested" in " ".join(whole["notes"])


def test_one_group_is_refused():
    with pytest.raises(InputError, match="at least two groups"):
        assess_differences(*fitted(chain_blocks(5, 50, strengths=(0.3,))))
