import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mglasso.errors import InputError
from mglasso.inference.subsampling import draw_rows, plan
from tests.inference.studies import dataset_of


def sized(*sizes, subjects=None):
    return dataset_of([np.zeros((n, 2)) for n in sizes], subjects)


def test_default_sizes_are_the_papers_fractions_of_each_group():
    assert [(size.label, size.counts) for size in plan(sized(544, 374))] == [
        ("1/2", (272, 187)),
        ("2/3", (362, 249)),
        ("3/4", (408, 280)),
        ("4/5", (435, 299)),
        ("5/6", (453, 311)),
        ("9/10", (489, 336)),
    ]


def test_sizes_are_sorted_and_each_spelling_of_one_counts_once():
    planned = plan(sized(100, 100), [100, "2 / 3", 2 / 3, 0.5, "1/2", 20.0, "20", 0.29])
    assert [(size.label, size.counts[0]) for size in planned] == [
        ("20", 20),
        ("0.29", 29),
        ("1/2", 50),
        ("2/3", 66),
        ("100", 100),
    ]


def test_a_fraction_stops_at_the_smallest_group_that_can_be_fitted():
    assert plan(sized(400, 10, 5), ["1/2"])[0].counts == (200, 8, 5)


def test_a_size_above_a_group_names_the_group():
    with pytest.raises(InputError, match=r"190 .* group 'b', which has 110"):
        plan(sized(359, 110), [50, 190])


@pytest.mark.parametrize("size", [0, 1, -3, 7, 12.5, 1e-9, "half", "1/0", "3/2", np.nan, None])
def test_what_is_no_size_is_refused(size):
    with pytest.raises(InputError, match="not a subsample size"):
        plan(sized(50, 50), [size])


def test_every_sample_is_drawn_equally_often_and_never_twice():
    dataset = sized(30, 20)
    (size,) = plan(dataset, [10])
    draws = [draw_rows(dataset, size, replication, 0) for replication in range(1500)]
    assert all(len(set(rows)) == len(rows) == 10 for draw in draws for rows in draw)
    shares = np.bincount(np.ravel(draws)) / len(draws)
    np.testing.assert_allclose(shares, np.repeat([10 / 30, 10 / 20], [30, 20]), atol=0.05)


def test_complete_pairs_give_the_exact_size():
    dataset = sized(30, 30, subjects=[*range(30), *range(30)])
    first, second = draw_rows(dataset, plan(dataset, [12])[0], 0, 0)
    assert len(first) == 12
    np.testing.assert_array_equal(first + 30, second)


@given(st.lists(st.integers(0, 25), min_size=50, max_size=50), st.integers(0, 99))
def test_subjects_are_drawn_whole_and_no_group_falls_short(subjects, replication):
    dataset = sized(30, 20, subjects=subjects)
    (size,) = plan(dataset, ["1/2"])
    first, second = draw_rows(dataset, size, replication, 0)
    assert len(first) >= 15
    assert len(second) >= 10
    drawn = {subjects[row] for row in (*first, *second)}
    assert [*first, *second] == [row for row in range(50) if subjects[row] in drawn]
