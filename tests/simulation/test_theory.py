import numpy as np
import pytest

from mglasso.errors import InputError
from mglasso.simulation import designs
from mglasso.simulation.theory import theory_constants


@pytest.mark.parametrize(
    "precision",
    [designs.chain(7), designs.star(8, 4), designs.random(9, groups=3), designs.heterogeneous()],
)
def test_constants_match_the_full_kronecker_product(precision):
    inside = precision.any(axis=0).ravel()
    found, margins = theory_constants(precision), []
    for l, sigma in enumerate(np.linalg.inv(precision)):
        eta = np.kron(sigma, sigma)
        inverse = np.linalg.inv(eta[inside][:, inside])
        assert found.kappa_sigma[l] == pytest.approx(np.linalg.norm(sigma, np.inf))
        assert found.kappa_eta[l] == pytest.approx(np.linalg.norm(inverse, np.inf))
        margins.append(1 - np.linalg.norm(eta[~inside][:, inside] @ inverse, np.inf))
    assert found.alpha == pytest.approx(min(margins))


@pytest.mark.parametrize("spokes", [3, 10])
def test_the_margin_of_a_star_has_a_closed_form(spokes):
    # With each spoke b times the hub plus noise, the influence is 2|b| + b², and b = 0.45 / 2.5.
    found = theory_constants(designs.star(12, spokes))
    assert found.alpha == pytest.approx(1 - 0.18 * 2.18)
    assert found.max_degree == spokes + 1


def test_a_strong_chain_breaks_irrepresentability():
    assert theory_constants(designs.chain(20, [0.45])).alpha < 0


def test_the_bound_on_mu_for_two_variables_by_hand():
    # The eigenvalues run from 0.6 to 1.4, so 1 / L1 = 1 / 0.6; the mean edge is 0.3, and d = 2.
    precision = designs.chain(2, (0.2, 0.4))
    expected = 0.2**4 / (16 * 1.1**2) / (1 / 0.6 + 2 * 0.1) ** 2
    assert theory_constants(precision, epsilon=0.1).mu_bound == pytest.approx(expected)
    assert theory_constants(precision, epsilon=0.5).mu_bound == 0
    # With no pair absent, κ_η = |||Ω|||² = 1.4², and κ_Σ = 1 / 0.6.
    assert theory_constants(precision).epsilon == pytest.approx(0.6**3 / (3 * 1.4**2) / 2)
    assert theory_constants(precision).alpha == 1


@pytest.mark.parametrize(
    ("precision", "message"),
    [
        (np.ones((3, 4)), "shape"),
        (designs.chain(9, (0.2, 0.7)), "Group 1"),
        (np.triu(designs.chain(4)), "Group 0"),
        (np.full((2, 2), np.nan), "Group 0"),
        (np.eye(200) + 1e-3, "12.8 GB"),
    ],
)
def test_what_is_no_sparse_precision_matrix_is_refused(precision, message):
    with pytest.raises(InputError, match=message):
        theory_constants(precision)
