import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mglasso.errors import InputError
from mglasso.simulation import designs


def edges(matrix):
    return {(i + 1, j + 1) for i, j in np.argwhere(np.triu(matrix, k=1))}


def graph(precision):
    return nx.Graph(edges(precision[0]))


def test_chain_and_star_have_the_papers_entries():
    assert designs.chain(3)[:, 1].tolist() == [[0.2, 1, 0.2], [0.35, 1, 0.35]]
    assert nx.is_isomorphic(graph(designs.chain(25)), nx.path_graph(25))
    assert designs.star(25)[:, 1, :3].tolist() == [[0.3, 2, 0], [0.45, 2.5, 0]]
    assert nx.is_isomorphic(graph(designs.star(25)), nx.star_graph(20))
    with pytest.raises(InputError, match="at least 21 variables"):
        designs.star(20)


def test_the_heterogeneous_design_has_the_papers_edge_sets():
    precision = designs.heterogeneous()
    first, second, third = map(edges, precision)
    assert first & second & third == {(k, k + 1) for k in (1, 3, 6, 10, 14, 17, 19, 20, 23)}
    assert first & second - third == {(8, 9), (12, 13), (22, 23)}
    assert first & third - second == {(5, 6), (11, 12), (15, 16)}
    assert second - first - third == {(13, 14)}
    assert third - first - second == {(9, 10)}
    assert 25 * 24 // 2 - len(first | second | third) == 283
    assert [set(matrix.flat) for matrix in precision] == [{0, s, 1} for s in (0.2, 0.35, 0.25)]


@pytest.mark.parametrize("family", [designs.random, designs.scale_free, designs.block])
@given(p=st.integers(2, 40), groups=st.integers(1, 5), seed=st.integers(0, 1000))
def test_random_designs_are_definite_and_share_their_signs(family, p, groups, seed):
    precision = family(p, seed, groups=groups)
    assert precision.shape == (groups, p, p)
    assert np.array_equal(precision, precision.transpose(0, 2, 1))
    assert np.linalg.eigvalsh(precision).min() > 0.19
    assert (np.sign(precision) == np.sign(precision[0])).all()


def test_random_designs_have_their_shapes():
    tree = graph(designs.scale_free(500))
    assert nx.is_tree(tree) and len(tree) == 500
    assert max(degree for _, degree in tree.degree) > 15  # uniform attachment gives about 9
    assert sorted(map(len, nx.find_cliques(graph(designs.block(12))))) == [2, 5, 5]
    assert len(edges(designs.random(500, degree=3)[0])) == pytest.approx(750, rel=0.1)


def test_draws_have_the_true_covariance():
    precision = designs.star(6, 4)
    blocks = designs.draw(precision, [100_000, 120_000], 0)
    assert [len(block) for block in blocks] == [100_000, 120_000]
    for block, matrix in zip(blocks, precision, strict=True):
        np.testing.assert_allclose(block.T @ block / len(block) @ matrix, np.eye(6), atol=0.02)
