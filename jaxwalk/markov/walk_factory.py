"""Creating the kind of walk that a chain needs."""

# The solvers of a `Chain` do not need JAX.
__lazy_modules__ = ["jaxwalk.markov.dense_chain", "jaxwalk.markov.dense_walk"]

from collections.abc import Mapping
from typing import Any

from jaxwalk.errors import InputError
from jaxwalk.markov.chain import Chain
from jaxwalk.markov.dense_chain import DenseChain
from jaxwalk.markov.dense_walk import DenseWalk
from jaxwalk.markov.walk import Walk
from jaxwalk.markov.walk_definition import Start

type AnyChain = Chain | DenseChain
type AnyWalk = Walk | DenseWalk


def require_any_chain(chain: object) -> AnyChain:
    if not isinstance(chain, Chain) and not isinstance(chain, DenseChain):
        raise InputError(
            f"chain must be a Chain or a DenseChain, not {type(chain).__name__}; for a matrix, pass Chain(matrix)"
        )
    return chain


def create_walk(chain: AnyChain, start: Start, rules: Mapping[str, Any]) -> AnyWalk:
    require_any_chain(chain)
    return Walk(chain, start, **rules) if isinstance(chain, Chain) else DenseWalk(chain, start, **rules)


def create_discrete_walk(chain: AnyChain, start: Start, rules: Mapping[str, Any]) -> AnyWalk:
    """Like `create_walk`, but a continuous-time chain is uniformised."""
    walk = create_walk(chain, start, rules)
    return walk.uniformize() if isinstance(walk, Walk) else walk
