from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import fisher_exact

from mglasso import Dataset, Network
from mglasso.inference.communities import assess_modules, find_communities, known_edges

GENES = [f"g{i}" for i in range(12)]


def study(loading, seed=0):
    """Modules of five and four genes, and three lone genes. The second has `loading` in group b."""
    rng = np.random.default_rng(seed)
    factors = np.repeat(rng.normal(size=(400, 3)) * [1, 1, 0], [5, 4, 3], axis=1)
    factors[200:, 5:9] *= loading
    values = factors + 0.7 * rng.normal(size=(400, 12))
    values[200:, 9:] += 5  # a shift in the means must not link genes
    return Dataset(values, list(map(str, range(400))), GENES, ["a", "b"], np.repeat([0, 1], 200))


def test_the_modules_are_found_and_only_the_weakened_one_differs():
    dataset = study(0.4)
    found = find_communities(dataset)
    assert found == {g: "Community 1" if i < 5 else "Community 2" for i, g in enumerate(GENES[:9])}
    table = assess_modules(dataset, found)
    assert table[["module", "genes"]].values.tolist() == [["Community 1", 5], ["Community 2", 4]]
    assert table.q_value[0] > 0.05 and table.q_value[1] < 1e-4


def test_links_that_exist_only_as_a_difference_make_no_community():
    dataset = study(1)
    values = dataset.values.copy()
    values[:, 9] += np.repeat([1, -1], 200) * (values[:, 10] + values[:, 11])
    assert list(find_communities(replace(dataset, values=values))) == GENES[:9]


def test_unrelated_genes_have_no_community_and_an_empty_table():
    dataset = study(1).subset(GENES[9:])
    assert find_communities(dataset) == {}
    table = assess_modules(dataset, {})
    assert table.empty and "q_value" in table


def test_known_interactions_count_once_in_any_order_and_case():
    precision = np.eye(12) + 0.3 * (np.eye(12, k=1) + np.eye(12, k=-1))
    network = Network(precision[None], ["a"], GENES, [50], True, 0.0)
    listed = [("g1", "g0"), ("g0", "g1"), ("G2", "G3"), ("g0", "g9"), ("g4", "g4"), ("g5", "TP53")]
    result = known_edges(network, listed)
    assert np.flatnonzero(result.known).tolist() == [0, 2]
    assert result.summary == pytest.approx(
        {
            "edges": 11,
            "known_edges": 2,
            "known_pairs": 3,
            "expected": 0.5,
            "fold_enrichment": 4,
            "p_value": fisher_exact([[2, 9], [1, 54]], alternative="greater").pvalue,
        }
    )
    nothing = known_edges(network, []).summary
    assert (nothing["fold_enrichment"], nothing["p_value"]) == (None, 1)
