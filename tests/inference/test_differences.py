import json
import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from mglasso.errors import InputError
from mglasso.inference import search
from mglasso.inference.cohort import Cohort
from mglasso.inference.differences import Differences, confidence_intervals, find_differences
from mglasso.simulation import designs
from tests.inference.studies import chain_blocks, fitted, module_blocks, with_known_graph


def named(table, condition):
    return set(table.query(condition)[["source", "target"]].itertuples(index=False, name=None))


@pytest.fixture(scope="module")
def three_groups():
    """Chains, of which the third has lost the edge between x2 and x3."""
    precision = designs.chain(8, (-0.4, -0.4, -0.4))
    precision[2, 2, 3] = precision[2, 3, 2] = 0
    dataset, network = with_known_graph(precision, designs.draw(precision, 800, 0))
    dataset = replace(dataset, modules={"x0": "start"})
    return dataset, network, find_differences(dataset, network)


def test_a_lost_module_is_found_with_its_genes_and_its_effect_size():
    blocks = map(
        np.hstack,
        zip(module_blocks((0.7, 0), 100, 15), chain_blocks(15, 100, 1, (0.3, 0.3)), strict=True),
    )
    found = find_differences(*fitted(list(blocks)))
    assert found.p_value < 1e-8
    assert np.flatnonzero(found.nodes["q_value"] <= 0.01).tolist() == list(range(15))
    assert found.effect == pytest.approx(0.7 * np.sqrt(15 * 14 / (30 * 29)), abs=0.04)


def test_a_lost_edge_changes_many_correlations_but_one_direct_link(three_groups):
    *_, found = three_groups
    assert named(found.pairs, "direct_q_value <= 0.01") == {("x2", "x3")}
    assert {("x2", "x3"), ("x1", "x3"), ("x2", "x4")} <= named(found.pairs, "q_value <= 0.01")
    assert found.pairs["is_edge"].sum() == 7
    assert found.pairs["p_value"].is_monotonic_increasing


def test_contrasts_say_which_group_differs(three_groups):
    *_, found = three_groups
    for _, rows in found.contrasts.query("q_value <= 0.01").groupby("level"):
        assert set(rows["group_a"] + rows["group_b"]) == {"ac", "bc"}
    lost = found.contrasts.query("level == 'edge' and source == 'x2' and target == 'x3'")
    assert_allclose(lost["difference"], [0, 0.4, 0.4], atol=0.1)
    assert [c["q_value"] <= 0.05 for c in found.summary["contrasts"]] == [False, True, True]


def test_nodes_hold_each_variables_edges_and_module(three_groups):
    nodes = three_groups[2].nodes
    assert nodes["degree"].tolist() == [1, 2, 2, 2, 2, 2, 2, 1]
    assert_allclose(nodes["strength_c"], [0.4, 0.8, 0.4, 0.4, 0.8, 0.8, 0.8, 0.4])
    assert nodes["module"].tolist() == ["start"] + 7 * [""]


def test_intervals_are_the_same_with_and_without_tests_and_hold_their_estimate(three_groups):
    dataset, network, found = three_groups
    intervals = confidence_intervals(dataset, network)
    pd.testing.assert_frame_equal(intervals, found.edges.drop(columns=["p_value", "q_value"]))
    assert intervals.eval("ci_low_c < direct_link_c < ci_high_c").all()


def test_a_reversed_link_outside_the_network_is_found_among_many_pairs(monkeypatch):
    monkeypatch.setattr(search, "_CELLS_AT_ONCE", 5_000)
    precision = designs.chain(250, (0.3, 0.3))
    truth = precision.copy()
    truth[:, 200, 240] = truth[:, 240, 200] = 0.35, -0.35
    found = find_differences(*with_known_graph(precision, designs.draw(truth, 500, 0)))
    assert named(found.pairs, "direct_q_value <= 0.001 and not is_edge") == {("x200", "x240")}
    assert len(found.edges) == 249 and found.p_value < 1e-4
    assert any("counted with p = 1" in sentence for sentence in found.methods)


def test_many_small_changes_along_the_edges_add_up():
    found = find_differences(*with_known_graph(designs.chain(80), chain_blocks(80, 100)))
    assert found.p_value < 0.01 and not any(found.summary["differing"].values())


def test_a_link_gets_no_weight_for_having_been_picked_as_differing():
    dataset, network = with_known_graph(designs.chain(500), chain_blocks(500, 150, 0, (0.4, 0.4)))
    links = search.search_direct_links(Cohort.of(dataset), network.pairs)
    weak = np.abs(links.estimates.common()[1]) < 1
    assert weak.sum() > 100 and links.weights[weak].max() < 1.01 * search.EVEN_SHARE
    assert links.weights[:499].min() > 50


def test_a_group_of_mostly_zeros_does_not_differ_where_all_are_unrelated():
    alarms = np.zeros(2)
    for rng in map(np.random.default_rng, range(60)):
        sparse = rng.lognormal(size=(100, 50)) * (rng.random((100, 50)) < 0.1)
        blocks = [rng.normal(size=(100, 50)), sparse]
        found = find_differences(*with_known_graph(designs.chain(50, (0, 0)), blocks))
        alarms += found.p_value <= 0.05, found.summary["differing"]["other_direct_links"] > 0
    assert alarms.max() <= 0.08 * 60


@pytest.mark.parametrize("sizes", [(2, 2), (3, 3), (50, 2)])
def test_a_group_of_three_samples_or_fewer_is_tested_at_no_level(sizes):
    found = find_differences(*with_known_graph(designs.chain(8), chain_blocks(8, sizes)))
    assert found.p_value == 1 and (found.nodes["p_value"] == 1).all()


def test_ranking_the_pairs_loses_no_finding(monkeypatch):
    study = fitted(module_blocks((0.5, 0.25), 150, 30))
    everything = named(find_differences(*study).pairs, "q_value <= 0.05")
    monkeypatch.setattr(search, "_FIRST_ROUND", 20)
    assert named(find_differences(*study).pairs, "q_value <= 0.05") == everything != set()


def test_neither_memory_nor_the_table_grows_with_all_pairs(monkeypatch):
    monkeypatch.setattr(search, "PAIRS_PER_VARIABLE", 5)
    study = with_known_graph(designs.chain(600), module_blocks((0.9, 0), 30, 600))
    tracemalloc.start()
    found = find_differences(*study)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * 60 * 600**2 / 2
    assert 5 * 600 <= len(found.pairs) <= 7 * 600
    assert any("more correlations may differ" in note for note in found.notes)


@pytest.mark.parametrize("constant", [[0], range(6)])
def test_a_variable_that_is_constant_in_a_group_gives_no_finding(constant):
    blocks = module_blocks((0.7, 0.7), 200, 6)
    blocks[1][:, constant] = 3.0
    found = find_differences(*with_known_graph(designs.chain(6), blocks))
    assert found.p_value > 0.05 and not any(found.summary["differing"].values())
    assert (found.nodes["p_value"][list(constant)] == 1).all()
    assert found.pairs.query("source == 'x0'")["correlation_b"].isna().all()
    json.dumps(found.summary, allow_nan=False)


def test_the_other_groups_are_still_compared_where_one_is_constant():
    blocks = module_blocks((0.7, 0, 0), 100, 4)
    blocks[2][:, 0] = 0.0
    found = find_differences(*with_known_graph(designs.chain(4, (0.1, 0.1, 0.1)), blocks))
    rows = found.contrasts.query("level == 'variable' and source == 'x0'")
    assert rows["q_value"].iloc[0] < 0.001 and rows["q_value"].iloc[1:].tolist() == [1, 1]


@pytest.mark.parametrize("p", [1, 2, 5])
def test_a_network_without_edges_is_tested_too(p):
    found = find_differences(
        *with_known_graph(designs.chain(p, (0, 0)), module_blocks((0.8, 0), 60, p))
    )
    assert found.edges.empty and (found.p_value < 0.001) == (p > 1)


def test_identical_groups_do_not_differ():
    block = chain_blocks(6, 50)[0]
    for subjects in (None, np.arange(100) % 50):
        found = find_differences(*with_known_graph(designs.chain(6), [block, block], subjects))
        assert found.p_value > 0.5 and found.nodes["p_value"].min() > 0.4


def test_the_order_of_samples_and_each_groups_units_change_nothing():
    blocks, rng = chain_blocks(6, 60), np.random.default_rng(0)
    changed = [rng.permutation(block) * rng.lognormal(0, 3, 6) + 5 for block in blocks]
    one, other = (
        find_differences(*with_known_graph(designs.chain(6), b)) for b in (blocks, changed)
    )
    for table in ("edges", "nodes", "pairs"):
        pd.testing.assert_frame_equal(getattr(one, table), getattr(other, table), atol=1e-4)


def test_one_group_has_intervals_but_no_test():
    study = with_known_graph(designs.chain(4, (0.3,)), chain_blocks(4, 500, 0, (0.3,)))
    assert_allclose(confidence_intervals(*study)["direct_link_a"], -0.3, atol=0.1)
    with pytest.raises(InputError, match="two groups"):
        find_differences(*study)


def test_an_archive_keeps_every_table(three_groups, tmp_path):
    *_, found = three_groups
    found.save(tmp_path / "differences.npz")
    loaded = Differences.load(tmp_path / "differences.npz")
    for table in ("edges", "nodes", "pairs", "contrasts"):
        pd.testing.assert_frame_equal(
            getattr(loaded, table), getattr(found, table), check_exact=True
        )
    assert (loaded.summary, loaded.methods) == (found.summary, found.methods)


def test_a_format_1_archive_opens_whole(tmp_path):
    header = {
        "format": 1,
        "table": {"p_value": [0.001], "q_value": [0.002]},
        "network_test": {"p_value": 0.004, "permutations": 999, "notes": ["A note."]},
        "methods": ["Permutations were drawn with seed 0."],
    }
    np.savez(tmp_path / "old.npz", header=np.frombuffer(json.dumps(header).encode(), np.uint8))
    old = Differences.load(tmp_path / "old.npz")
    assert old.edges.to_dict("list") == header["table"] and old.methods == header["methods"]
    assert (old.p_value, old.summary["permutations"], old.notes) == (0.004, 999, ["A note."])
