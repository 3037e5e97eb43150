"""The stationary distribution, and the mean return times that follow from it."""

__lazy_modules__ = ["jaxwalk.markov.exact.dense"]

from typing import Unpack

import numpy as np

from jaxwalk.arrays import AnyArray
from jaxwalk.markov.chain import Chain
from jaxwalk.markov.docstrings import fill_docstring
from jaxwalk.markov.exact.dense import solver as dense
from jaxwalk.markov.exact.ergodic import ErgodicDecomposition
from jaxwalk.markov.exact.excursions import MIN_DIVISOR
from jaxwalk.markov.labels import StateIndexArray
from jaxwalk.markov.walk import Walk
from jaxwalk.markov.walk_definition import Start, WalkRules
from jaxwalk.markov.walk_factory import AnyChain, create_discrete_walk, require_any_chain
from jaxwalk.signatures import expand_kwargs_signature


@expand_kwargs_signature(Walk)
@fill_docstring
def stationary_distribution(chain: AnyChain, start: Start | None = None, **rules: Unpack[WalkRules]) -> AnyArray:
    """Compute the limiting fraction of time that a walk spends in each state.

    For the initial distribution p and the transition matrix P, including jumps, this is the Cesàro limit::

        pi = lim (p + p @ P + ... + p @ P**(n - 1)) / n

    It satisfies ``pi @ P = pi``, and exists for periodic and reducible chains. On a reducible chain it weights the
    stationary distribution of each closed class by the probability of absorption into that class.

    Parameters
    ----------
    $chain
    start : state, sequence of states, or distribution, optional
        The initial state or distribution; uniform by default.
    $exact_rules

    Returns
    -------
    array of shape (states,), or (starts, states) for a sequence of starts
        Probabilities that sum to 1 along the last axis.

    Raises
    ------
    InputError
        If the working arrays (64 bytes per start and state) exceed free memory, or the linear system exceeds the
        solver's limit; see `mean_first_passage`.
    """
    walk = create_discrete_walk(chain, np.ones(require_any_chain(chain).states) if start is None else start, rules)
    if not isinstance(walk, Walk):
        return dense.compute_stationary_distributions(walk)
    return walk.map_starts(lambda component: ErgodicDecomposition(component).compute_stationary_distributions())


@expand_kwargs_signature(Walk)
@fill_docstring
def mean_return_time(chain: AnyChain, **rules: Unpack[WalkRules]) -> AnyArray:
    """Compute the expected time until a walk that starts in each state first returns to it.

    By Kac's lemma this is ``1 / pi[x]``, where pi is the stationary distribution of the closed class of x. In
    continuous time the walk must first leave x, and the time is ``1 / (pi[x] * exit_rates[x])``.

    Parameters
    ----------
    $chain
    $exact_rules

    Returns
    -------
    array of shape (states,)
        The mean times, which are inf for a transient state, and NaN where they are too large for a float. For an
        absorbing state the time is 1 step, or inf in continuous time.

    See Also
    --------
    return_times : The sampler.
    """
    walk = create_discrete_walk(chain, np.arange(require_any_chain(chain).states).view(StateIndexArray), rules)
    if not isinstance(walk, Walk):
        return dense.compute_return_times(walk)
    rates, is_recurrent = np.zeros(chain.states), np.zeros(chain.states, bool)
    for _, component in walk.split_by_start():
        decomposition, starts = ErgodicDecomposition(component), component.starts
        rates[starts] = decomposition.compute_class_distributions()[starts]
        is_recurrent[starts] = decomposition.class_indices[starts] >= 0
    rates[is_recurrent & (rates < MIN_DIVISOR)] = np.nan
    with np.errstate(divide="ignore"):
        return 1 / (rates * chain.exit_rates if isinstance(chain, Chain) and chain.is_continuous else rates)
