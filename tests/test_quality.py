import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer, load_digits

from mglasso.quality import near_copies, outlying_rows

GROUPS = np.arange(120) % 2


def levels(seed=0, p=30):
    """Correlated variables in unlike units, with group means far apart."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(120, p)) + rng.normal(size=(120, 1)) / 2 + 10 + 20 * GROUPS[:, None]
    return values * 10 ** rng.uniform(-3, 3, p)


def ratings(seed):
    rng = np.random.default_rng(seed)
    return np.clip(np.round(3 + rng.normal(size=(120, 6)) + rng.normal(size=(120, 1))), 1, 5)


@pytest.mark.parametrize("p", [8, 30, 3000])
@pytest.mark.parametrize("factor", [0, 0.2, 3])
def test_ruined_rows_are_flagged_and_hide_no_other(p, factor):
    values = levels(p=p)
    values[[3, 4, 6, 8]] *= factor
    assert list(np.flatnonzero(outlying_rows(values, GROUPS))) == [3, 4, 6, 8]


def test_a_row_that_is_wild_in_a_third_of_the_variables_is_flagged_but_one_cell_is_not():
    values = levels()
    values[5, ::3] = values[9, 0] = 0
    assert list(np.flatnonzero(outlying_rows(values, GROUPS))) == [5]


def test_zeros_among_log_ratios_are_a_failed_run():
    values = np.random.default_rng(0).normal(size=(120, 10))
    values[7] = 0
    assert list(np.flatnonzero(outlying_rows(values, GROUPS))) == [7]


@pytest.mark.parametrize("seed", range(3))
def test_sound_rows_are_neither_flagged_nor_merged(seed):
    rng = np.random.default_rng(seed)
    straight, words = (
        ratings(seed),
        np.log1p(rng.poisson(0.3 * rng.gamma(1, size=(120, 1)), (120, 30))),
    )
    straight[:4] = 3
    batches = rng.normal(size=(120, 30)) + 30 * (np.arange(120) < 60)[:, None]
    for values in (levels(seed), levels(seed, 2), straight, words, batches):
        assert outlying_rows(values, GROUPS).sum() <= (values is words)
        assert near_copies(values, GROUPS, probes=120) is None


def test_sparse_rows_that_were_normalised_are_neither_failed_nor_copies():
    for rng in map(np.random.default_rng, range(10)):
        counts = rng.poisson(0.1 * rng.gamma(1, size=(120, 1)), (120, 20))
        ratios = np.log(counts + 0.5) - rng.normal(0, 0.2, (120, 1))
        assert not outlying_rows(ratios, GROUPS)[~counts.any(axis=1)].any()
        assert near_copies(ratios, GROUPS, probes=120) is None


@pytest.mark.parametrize("load", [load_breast_cancer, load_digits])
def test_real_tables_lose_under_one_row_in_a_hundred(load):
    values, groups = load(return_X_y=True)
    assert outlying_rows(values, groups).mean() < 0.01
    assert near_copies(values, groups, probes=1000) is None


@pytest.mark.parametrize(("subjects", "copies"), [(120, 2), (16, 2), (30, 3), (30, 8)])
def test_replicates_are_found_in_any_order_and_units(subjects, copies):
    rng = np.random.default_rng(1)
    owner = rng.permutation(np.repeat(np.arange(subjects), copies))
    values = levels()[owner] + 0.15 * rng.normal(size=(len(owner), 30)) * levels()[::2].std(axis=0)
    found = near_copies(values, GROUPS[owner])
    assert ((found[:, None] == found) == (owner[:, None] == owner)).all()


def test_the_order_of_rows_and_columns_does_not_matter():
    rng = np.random.default_rng(0)
    values = levels(p=600)
    values[20:30, :150] *= np.linspace(1, 3, 10)[:, None]
    values[-4:] = values[40:44] * (1 + 1e-3 * rng.normal(size=(4, 600)))

    def verdict(rows, columns):
        table, back = values[np.ix_(rows, columns)], np.argsort(rows)
        subjects = near_copies(table, GROUPS[rows], probes=10)
        together = None if subjects is None else (subjects[back, None] == subjects[back]).tolist()
        return outlying_rows(table, GROUPS[rows])[back].tolist(), together

    expected = verdict(np.arange(120), np.arange(600))
    assert all(verdict(rng.permutation(120), rng.permutation(600)) == expected for _ in range(8))


def test_a_single_copy_is_found_when_every_row_is_probed():
    values = levels()
    values[11] = values[3] * np.random.default_rng(0).normal(1, 1e-3, 30)
    found = near_copies(values, GROUPS, probes=120)
    assert found[11] == found[3] and len(set(found)) == 119
