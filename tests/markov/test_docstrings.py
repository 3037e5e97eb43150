import doctest
import inspect
import re

import jax
import jax.numpy as jnp
import pytest

import jaxwalk as jw

SAMPLERS = [jw.first_hits, jw.paths, jw.final_states, jw.total_rewards, jw.visits]
WALKER_API = [jw.Walker, jw.Walker.first_hits, jw.Walker.fold]
CHAIN_API = [jw.Chain, jw.Chain.from_weights, jw.Chain.from_sequences, jw.lesion, jw.rewire, jw.nearest_neighbours]


@pytest.mark.parametrize("function", SAMPLERS + WALKER_API + CHAIN_API, ids=lambda function: function.__qualname__)
def test_docstring_lists_each_parameter_in_signature_order(function):
    section = inspect.getdoc(function).partition("Parameters\n")[2].partition("\n\n")[0]
    expected = [name for name in inspect.signature(function).parameters if name != "self"]
    assert re.findall(r"^(\w+) : ", section, re.MULTILINE) == expected


@pytest.mark.slow
@pytest.mark.parametrize("function", [jw.Chain, jw.first_hits, jw.Walker], ids=lambda function: function.__name__)
def test_docstring_examples_pass(function):
    namespace = {"jax": jax, "jnp": jnp, "Chain": jw.Chain, function.__name__: function}
    examples = doctest.DocTestParser().get_doctest(function.__doc__, namespace, function.__name__, None, None)
    results = doctest.DocTestRunner().run(examples)
    assert results.attempted and not results.failed
