"""The NumPy-style descriptions of the parameters that several public functions share."""

import inspect
from string import Template

PARAMETER_DOCS = {
    "chain": """
        chain : Chain or DenseChain
            The chain to walk on. `Chain` describes how a state is specified by its label or its index. The batch axes
            of a `DenseChain` precede those of the result.
        """,
    "exact_rules": """
        rho, jump, jump_to, dead_ends, transition, avoid
            The walk rules; see `hit_probabilities`.
        """,
    "time": """
        time : float, optional
            The horizon of a continuous-time chain, in place of `steps`.
        """,
    "reward": """
        reward : array_like of shape (states,), mapping or Series, optional
            The finite reward per visit to each state, including the visit at time 0, or per unit of continuous time.
            A state that is missing from a mapping has reward 0. With a `DenseChain`, the array or the values of the
            mapping may have batch axes, which are broadcast with the chain's.
        """,
    "reward_options": """
        transition_reward : array_like or sparse matrix of shape (states, states), DataFrame or mapping, optional
            ``transition_reward[x, y]`` is earned at the time of each arrival in y from x, also by a jump and also if y
            ends the walk. A mapping has keys (x, y). With a `DenseChain` it may have batch axes, like `reward`.
        discount : float or array_like of shape (steps + 1,), default 1.0
            A factor from 0 to 1 per step or unit of time, such as 1 / 1.03, or the weight of each time from 0 to
            `steps`. With weights, `steps` defaults to the last time.
        """,
    "start": """
        start : state, sequence of states, or distribution
            The state at time 0. A sequence has one state per walk. A distribution is a float array of shape
            (states,) that sums to 1, an array of 0.0 and 1.0 that marks equally probable states, or a mapping or
            Series from state to non-negative weight.
        """,
    "targets": """
        targets : state, set of states, or sequence of them
            Up to 10**7 targets. A set, list or array within the sequence is one target, which is hit at any of its
            states. A target may be repeated, but may not otherwise overlap another target or `avoid`.
        """,
    "until": """
        until : state or collection of states, optional
            States that end a walk, in addition to those in `avoid`.
        """,
    "steps_or_until": """
        steps : int, optional
            The maximum number of transitions per walk, from 0 to 10**12. Without `until` the default is 1750. With
            `until` it is 10**12, and `InputError` is raised unless every walk ends with probability 1.
        """,
    "seed": """
        seed : int or jax.random key, default 0
            An integer from 0 to 2**64 - 1. For a given chain, start and rules, walk i depends only on `seed` and i,
            so all samplers draw the same walks.
        """,
    "max_items": """
        max_items : int, optional
            From 1 to 10**7. A walk stops once it has hit this many distinct targets after time 0, and the result is
            -1 for the targets that it has not hit by then.
        """,
    "rules": """
        rho : float, default 0.0
            The probability, at each step, of a jump instead of a transition along an edge.
        jump : {"through_cue", "to_cue"}, optional
            "to_cue" moves to the state that `jump_to` selects. "through_cue" moves along one edge from that state,
            without visiting it. The default is "through_cue" if `jump_to` is "cue", and otherwise "to_cue", as in
            PageRank.
        jump_to : {"cue", "uniform"} or distribution, default "cue"
            The destination of jumps and restarts. "cue" is the walk's own start, or a new draw if `start` is a
            distribution. "uniform" is a uniformly random state. A distribution is specified as in `start`.
        dead_ends : {"stay", "restart", "prune"}, default "stay"
            The rule at a state with no outgoing edges. "stay" remains there until a jump. "restart" takes one step to
            the state that `jump_to` selects. "prune" removes every edge after which a dead end is certain.
        transition : {"weighted", "uniform"}, default "weighted"
            "weighted" uses the chain's probabilities. "uniform" makes the edges of each state equally probable.
        avoid : state or collection of states, optional
            Absorbing states: a walk remains in the first one that it reaches, and no longer jumps.
        """,
    "kernel": """
        kernel : {"auto", "scan", "fused"}, default "auto"
            The implementation: `lax.scan` on any device, or a fused kernel for NVIDIA GPUs. "auto" selects "fused" on
            a supported GPU. It does not affect the result.
        """,
    "storage": """
        storage : {"auto", "dense", "csr"}, default "auto"
            The layout of the alias tables. "dense" pads each row to the maximum out-degree, and "auto" selects it if
            that adds at most 25%. It does not affect the result.
        """,
    "device": """
        device : {"auto", "cpu", "gpu"}, default "auto"
            "auto" selects the GPUs if there are any and `walks` is at least 4096. It does not affect the result.
        """,
    "batch_size": """
        batch_size : int, optional
            The maximum number of walks per batch, from 1 to 2**24. The default depends on the device and the memory
            per walk. It does not affect the result.
        """,
}
SAMPLER_OPTIONS = ("rules", "device", "kernel", "storage", "batch_size")


def fill_docstring[Documented](documented: Documented) -> Documented:
    """Replace each `$name` in the docstring of a function or class with `PARAMETER_DOCS[name]`.

    `$sampler_options` expands to all the entries in `SAMPLER_OPTIONS`.
    """
    if documented.__doc__:  # None under `python -OO`
        descriptions = {name: inspect.cleandoc(text).rstrip() for name, text in PARAMETER_DOCS.items()}
        descriptions["sampler_options"] = "\n".join(descriptions[name] for name in SAMPLER_OPTIONS)
        documented.__doc__ = Template(inspect.cleandoc(documented.__doc__)).substitute(descriptions)
    return documented
