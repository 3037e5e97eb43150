import numpy as np
import pytest
from scipy import optimize

import jaxwalk as jw
from jaxwalk.fluency.analysis.clustering import fit_additive_clustering

STATES = np.arange(24)
# [states, blocks]: three blocks of 8 states.
BLOCKS = STATES[:, None] // 8 == np.arange(3)


@pytest.fixture(scope="module")
def chain():
    """A stochastic block model."""
    edge_probabilities = np.where(BLOCKS @ BLOCKS.T, 0.6, 0.04)
    return jw.Chain.from_weights(np.random.default_rng(0).random((24, 24)) < edge_probabilities)


@pytest.mark.parametrize("ridge", [0, 30])
def test_additive_clustering_matches_nnls_on_the_design_matrix(chain, ridge):
    membership = np.column_stack([BLOCKS, STATES % 2 == 0, STATES == 3, np.zeros(24, bool)])
    clustering = fit_additive_clustering(chain, STATES, membership, ridge, permutation_count=99, seed=0)
    is_off_diagonal = ~np.eye(24, dtype=bool)
    design = (membership[:, None] & membership[None, :])[is_off_diagonal]
    response = clustering.similarity[is_off_diagonal]
    expected_weights = optimize.nnls(np.vstack([design, ridge**0.5 * np.eye(6)]), np.r_[response, np.zeros(6)])[0]
    np.testing.assert_allclose(clustering.weights, expected_weights, atol=1e-9)
    assert clustering.correlation == pytest.approx(np.corrcoef(design @ expected_weights, response)[0, 1])
    assert clustering.p_value == 0.01


def test_permutation_test_is_not_significant_for_unrelated_categories(chain):
    membership = STATES[:, None] % 3 == np.arange(3)
    assert fit_additive_clustering(chain, STATES, membership, ridge=0, permutation_count=99, seed=0).p_value > 0.2
