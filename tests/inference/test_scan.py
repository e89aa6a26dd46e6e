from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import false_discovery_control

from mglasso import InputError, scan_gene_sets
from mglasso.inference import scan

GENES = [f"g{i}" for i in range(120)]
SETS = {f"set {s}": GENES[10 * s : 10 * s + 10] for s in range(12)}


def study(loadings=None, groups="ab", n=100, seed=0):
    """Each set's genes correlate at 0.5, unless `loadings` sets some genes' in the last group."""
    rng, blocks = np.random.default_rng(seed), []
    for group in groups:
        weights = pd.Series(1.0, GENES)
        if group == groups[-1]:
            weights.update(pd.Series(loadings or {}, dtype=float))
        factors = np.repeat(rng.normal(size=(n, 12)), 10, axis=1)
        blocks.append(factors * weights.to_numpy() + rng.normal(size=(n, 120)))
    return pd.DataFrame(np.vstack(blocks), columns=GENES), np.repeat(list(groups), n)


@pytest.mark.parametrize("groups", ["ab", "abc"])
def test_the_set_that_loses_its_correlations_comes_first(groups):
    table = scan_gene_sets(*study(dict.fromkeys(SETS["set 7"], 0), groups), SETS)
    best = table.iloc[0]
    assert (best.gene_set, best.genes) == ("set 7", 10)
    assert best.p_value < 1e-5 and best.competitive_q_value < 1e-3
    # With three groups, two of the three contrasts differ.
    assert best.effect == pytest.approx(0.5 if groups == "ab" else 0.5 * (2 / 3) ** 0.5, abs=0.1)
    assert (table.q_value[1:] > 0.05).all()
    assert_allclose(table.q_value, false_discovery_control(table.p_value))


@pytest.mark.parametrize("groups", ["ab", "abc"])
def test_methods_name_the_genes_behind_random_sets_and_how_groups_are_combined(groups):
    text = " ".join(scan.describe_scan(scan._as_dataset(*study(groups=groups), None, False)))
    assert "drawn from the 120 genes analysed," in text
    assert ("Simes" in text) == (groups == "abc")


def test_the_rewired_gene_is_named_first():
    table = scan_gene_sets(*study({"g34": -1}), SETS)
    assert table.top_genes[0].startswith("g34, ")


def test_when_all_sets_differ_alike_none_stands_out():
    rng = np.random.default_rng(1)
    X = rng.normal(size=(200, 120))
    X[:100] += rng.normal(size=(100, 1))
    sets = {s: range(10 * s, 10 * s + 10) for s in range(12)}
    table = scan_gene_sets(X, np.repeat([0, 1], 100), sets)
    assert (table.q_value < 1e-3).all() and (table.competitive_q_value > 0.05).all()
    assert_allclose(table.random_effect, 0.5, atol=0.08)


@pytest.mark.parametrize("m", [4, 9])
def test_the_moments_of_random_sets_are_those_of_all_subsets(m):
    matrix = np.random.default_rng(0).exponential(size=(m, m))
    matrix = np.triu(matrix, 1) + np.triu(matrix, 1).T
    sizes = range(2, m + 1)
    average, variances, thirds = scan._subset_moments(matrix, sizes)
    for k, variance, third in zip(sizes, variances, thirds, strict=True):
        means = [matrix[np.ix_(s, s)].sum() / k / (k - 1) for s in combinations(range(m), k)]
        truth = np.mean(means), np.var(means), np.mean((means - np.mean(means)) ** 3)
        assert_allclose((average, variance, third), truth, atol=1e-12)


@pytest.mark.parametrize("background", [2000, 150])
def test_random_sets_of_real_genes_get_even_competitive_p_values(mirror, monkeypatch, background):
    monkeypatch.setattr(scan, "_BACKGROUND", background)
    table = pd.read_csv(mirror / "GSE96058_1575.tsv.gz", sep="\t")
    rng = np.random.default_rng(0)
    sets = {number: rng.choice(table.columns[3:400], 20, replace=False) for number in range(150)}
    result = scan_gene_sets(table.iloc[:, 3:400], table.er_status, sets)
    assert (result.q_value <= 0.05).mean() > 0.8
    assert (result.competitive_p_value <= 0.05).mean() < 0.11
    assert 0.25 < result.competitive_p_value.median() < 0.75


def test_absent_and_repeated_members_do_not_count():
    X, y = study()
    sets = {"lost": ["g1", "nowhere"], "clean": GENES[:3], "untidy": ["g2", "x", *GENES[:3]]}
    table = scan_gene_sets(X, y, sets).set_index("gene_set")
    assert table.loc["clean"].equals(table.loc["untidy"])
    assert table.index[-1] == "lost" and table.genes["lost"] == 1
    assert np.isnan(table.q_value["lost"])


def test_a_set_of_every_gene_is_tested_but_cannot_stand_out():
    [row] = scan_gene_sets(*study(dict.fromkeys(GENES, 0)), {"all": GENES}).itertuples()
    assert row.p_value < 1e-5 and row.competitive_p_value == 1


def test_a_gene_that_is_constant_in_one_group_is_not_rewired():
    X, y = study()
    X.loc[y == "a", "g3"] = 0.0
    table = scan_gene_sets(X, y, SETS).set_index("gene_set")
    assert table.q_value["set 0"] > 0.05 and "g3" not in table.top_genes["set 0"]


def test_copies_of_samples_add_no_evidence():
    X, y = study(dict.fromkeys(GENES[:10], 0.5))
    once = scan_gene_sets(X, y, SETS).set_index("gene_set").p_value
    doubled = pd.concat([X, X]), np.tile(y, 2), SETS
    with pytest.warns(UserWarning, match="400 samples count as 200 subjects"):
        found = scan_gene_sets(*doubled)
    for twice in found, scan_gene_sets(*doubled, subjects=np.tile(np.arange(200), 2)):
        assert_allclose(np.log(twice.p_value), np.log(once[twice.gene_set]), rtol=0.15, atol=0.05)


@pytest.mark.parametrize(
    ("spoil", "problem"),
    [
        (lambda X, y: (X, y, {"a": ["TP53", "ESR1"]}), "go by g0, g1"),
        (lambda X, y: (X, y, {}), "No set has"),
        (lambda X, y: (X, y, {"a": "g1"}), "a list of columns"),
        (lambda X, y: (X, y[1:], SETS), "each of the 200 rows"),
        (lambda X, y: (X, [None, *y[1:]], SETS), "y must hold a label"),
        (lambda X, y: (X, ["a"] * 200, SETS), "two groups"),
        (lambda X, y: (X, ["c", *y[1:]], SETS), "8 samples in every group, but 'c' has 1"),
        (lambda X, y: (X.assign(g5=X.g5.where(X.index % 20 > 0, -999)), y, SETS), "-999 .* g5"),
        (lambda X, y: (X.assign(g5=np.nan), y, SETS), "missing or infinite values in g5"),
        (lambda X, y: (X.assign(status=y), y, SETS), "only numbers"),
        (lambda X, y: (X.rename(columns={"g1": "g0"}), y, SETS), "share a name: g0"),
    ],
)
def test_bad_input_is_named(spoil, problem):
    with pytest.raises(InputError, match=problem):
        scan_gene_sets(*spoil(*study()))


def test_a_failed_sample_is_named_and_left_out_unless_asked():
    X, y = study()
    X.loc[7] *= 30
    with pytest.warns(UserWarning, match="outlying samples: 7\\."):
        table = scan_gene_sets(X, y, SETS)
    pd.testing.assert_frame_equal(table, scan_gene_sets(X.drop(7), np.delete(y, 7), SETS))
    assert not table.equals(scan_gene_sets(X, y, SETS, screen_samples=False))


@pytest.mark.parametrize("seed", [-1, 0.5, None])
def test_a_bad_seed_is_named(seed):
    with pytest.raises(InputError, match="seed is"):
        scan_gene_sets(*study(), SETS, seed=seed)


def test_a_set_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(scan, "MAX_SET_SIZE", 50)
    with pytest.raises(InputError, match="Leave out all"):
        scan_gene_sets(*study(), SETS | {"all": GENES})
