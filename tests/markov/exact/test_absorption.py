import numpy as np
import pytest
from oracles import generate_weights

import jaxwalk as jw
from jaxwalk.markov.exact import absorption, elimination


@pytest.mark.parametrize("is_transposed", [True, False])
@pytest.mark.parametrize("density", [0.02, 0.6])
def test_iteration_and_elimination_match_lu_factorization(is_transposed, density, monkeypatch):
    chain = jw.Chain.from_weights(generate_weights(1, 120, density, dead_end_count=0))

    def solve_system():
        if is_transposed:
            return jw.expected_visits(chain, [3, 4], until=0)
        return jw.mean_first_passage(chain, range(120), [0], rho=0.01)

    expected = solve_system()
    monkeypatch.setattr(absorption._TransientSystem, "_is_cheap_to_factorize", lambda *_: False)
    with monkeypatch.context() as patch:
        patch.delattr(absorption._TransientSystem, "_build_lu_solver")
        patch.setattr(absorption, "MAX_DENSE_ITERATIONS", 100)
        np.testing.assert_allclose(solve_system(), expected, rtol=1e-7)
    monkeypatch.setattr(absorption._TransientSystem, "_solve_verified", lambda *_, **__: None)
    np.testing.assert_allclose(solve_system(), expected, rtol=1e-11)


def test_elimination_raises_above_nonzero_limit(monkeypatch):
    monkeypatch.setattr(absorption._TransientSystem, "_solve_verified", lambda *_, **__: None)
    monkeypatch.setattr(elimination, "MAX_PROCESSED_NONZEROS", 10)
    with pytest.raises(jw.InputError, match=r"8 transient states .* limit of 10 nonzeros"):
        jw.mean_first_passage(jw.Chain.from_weights(np.ones((9, 9))), 1, [0])
