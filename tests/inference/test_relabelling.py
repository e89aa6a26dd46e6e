from collections import Counter

import numpy as np
import pytest

from mglasso.inference.relabelling import Relabelling
from tests.inference.studies import dataset_of


def relabelling(*subjects_by_group):
    blocks = [np.zeros((len(subjects), 1)) for subjects in subjects_by_group]
    return Relabelling(dataset_of(blocks, "".join(subjects_by_group)), seed=0)


@pytest.mark.parametrize(
    ("subjects", "labellings"),
    [
        pytest.param(("ab", "c"), {"001", "010", "100"}, id="unrelated samples"),
        pytest.param(("ab", "ba"), {"0011", "1010", "0101", "1100"}, id="pairs"),
        pytest.param(("ab", "ac"), {"0011", "1001", "0110", "1100"}, id="incomplete pairs"),
        pytest.param(("aab", "cc"), {"00011", "11000"}, id="repeats within a group"),
        pytest.param(("aa", "a"), {"001", "110"}, id="repeats within a pair"),
        pytest.param(("ab", "a", "b"), {"0012", "1002", "0210", "1200"}, id="three groups"),
    ],
)
def test_exactly_the_allowed_labellings_come_up_equally_often(subjects, labellings):
    scheme = relabelling(*subjects)
    rows = np.concatenate(list(scheme.batches(range(2100))))
    seen = Counter("".join(map(str, row)) for row in rows)
    assert seen.total() == 2100
    assert set(seen) == labellings
    np.testing.assert_allclose(list(seen.values()), 2100 / len(labellings), rtol=0.15)
    assert np.exp(scheme.log_distinct()) == pytest.approx(len(labellings))


def test_a_range_gives_the_same_labels_again_and_the_next_range_new_ones():
    scheme = relabelling("abcdefghij", "klmnopqrst")
    first, again, later = (next(scheme.batches(range(k, k + 9))) for k in (0, 0, 9))
    np.testing.assert_array_equal(first, again)
    assert not (first == later).all(axis=1).any()
