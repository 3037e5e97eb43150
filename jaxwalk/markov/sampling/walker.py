"""The sampler as a pytree with pure methods, for use inside JAX transformations."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NoReturn, Self, Unpack

import jax
import jax.numpy as jnp
from jax import Array
from jax.tree_util import Partial
from jax.typing import ArrayLike

from jaxwalk.arrays import get_namespace
from jaxwalk.errors import (
    InputError,
    build_unknown_key_error,
    is_traced,
    require_concrete,
    validate_choice,
    validate_integer,
)
from jaxwalk.markov.docstrings import fill_docstring
from jaxwalk.markov.engine.devices import DEVICES, copy_to_device, find_devices
from jaxwalk.markov.engine.recorders import MAX_TARGETS
from jaxwalk.markov.engine.selection import KERNELS, restrict_kernel, select_executor
from jaxwalk.markov.engine.step import Step, WalkBatch, record_batch
from jaxwalk.markov.engine.tables import PortableTables
from jaxwalk.markov.horizon import Times
from jaxwalk.markov.jax_config import ENGINE_CONFIG, config_context
from jaxwalk.markov.sampling import queries
from jaxwalk.markov.sampling.arguments import (
    get_time_dtype,
    resolve_path_times,
    resolve_sampled_horizon,
    validate_walk_count,
)
from jaxwalk.markov.sampling.queries import Query
from jaxwalk.markov.sampling.tracing import (
    MAX_WALKS_PER_CALL,
    TracedBatch,
    build_traced_tables,
    mark_invalid,
    sample_query,
)
from jaxwalk.markov.targets import Targets, TargetsLike
from jaxwalk.markov.walk import Walk
from jaxwalk.markov.walk_definition import Start, WalkRules
from jaxwalk.markov.walk_factory import AnyChain, create_walk
from jaxwalk.signatures import expand_kwargs_signature

DEFAULT_WALKS = 1000


@dataclass(frozen=True)
class _StaticConfig:
    """The auxiliary data of the `Walker` pytree."""

    state_count: int
    start_count: int
    is_continuous: bool
    schedule_length: int | None
    rho: float | None  # None if it is traced
    device: str
    kernel: str


@jax.tree_util.register_pytree_node_class
@fill_docstring
class Walker:
    """A sampler with pure methods that work under `jit`, `vmap`, `lax.map` and `shard_map`.

    It is a pytree, so it can be an argument of a jitted function. With a `DenseChain`, the constructor also takes a
    traced chain, `start`, `rho` and `jump_to`, and the chain's batch axes lead every result.
    `targets` and `max_items` apply only to `first_hits`. `rho` and `max_items` are defaults that a call can override.

    Parameters
    ----------
    $chain
    $start
    targets : state, set of states, or sequence of them, optional
        As in `jaxwalk.first_hits`. The method `first_hits` requires them.
    $max_items
    device : {"auto", "cpu", "gpu"}, default "auto"
        The platform to whose first device the tables are committed. With "auto" they follow the computation.
    $kernel
        `fold` always uses "scan", and raises `InputError` if `kernel` is "fused".
    $storage
    $rules

    Notes
    -----
    Each call samples its walks as one batch on one device, and does not check the free memory first. For more walks
    than fit, use `lax.map` over seeds. With an integer seed, the walks are those of `jaxwalk.paths`.

    Examples
    --------
    >>> walker = Walker(Chain([[0.9, 0.1], [0.5, 0.5]]), start=0, targets=[1])
    >>> jax.vmap(lambda seed: walker.first_hits(seed, walks=100, steps=20))(jnp.arange(3)).shape
    (3, 100, 1)
    """

    @expand_kwargs_signature(Walk)
    def __init__(
        self,
        chain: AnyChain,
        start: Start,
        targets: TargetsLike | None = None,
        *,
        max_items: int | None = None,
        device: str = "auto",
        kernel: str = "auto",
        storage: str = "auto",
        **rules: Unpack[WalkRules],
    ) -> None:
        for name in rules.keys() - WalkRules.__annotations__:
            _reject_keyword(name)
        require_concrete({"targets": targets, "max_items": max_items})
        walk = create_walk(chain, start, rules)
        if (kernel := restrict_kernel(chain, validate_choice("kernel", kernel, KERNELS))) == "fused":
            # Raise now, rather than at the first call, if the fused kernel is unavailable.
            select_executor(device, kernel)
        committed_device = None if validate_choice("device", device, DEVICES) == "auto" else find_devices(device)[0]

        def build_tables(tagged_sets: Targets | None) -> PortableTables:
            if not isinstance(walk, Walk):
                tables = build_traced_tables(walk, tagged_sets)
                return jax.device_put(tables, committed_device) if committed_device else tables
            with jax.ensure_compile_time_eval():
                return copy_to_device(PortableTables.from_walk(walk, tagged_sets, storage), committed_device)

        self._traced_rho = walk.rho if is_traced(walk.rho) else None
        rho = None if is_traced(walk.rho) else walk.rho
        self._config = _StaticConfig(
            chain.states, len(walk.starts), chain.is_continuous, chain.schedule_length, rho, device, kernel
        )
        self._state_tables, self._clock = build_tables(None), queries.create_clock(walk, 0)
        self._hit_query: Query | None = None
        self._target_tables: PortableTables | None = None
        if targets is not None:
            self._hit_query, tagged_sets = queries.create_hit_query(walk, walk.resolve_targets(targets), 0, max_items)
            if tagged_sets is not None:
                self._target_tables = build_tables(tagged_sets)._replace(state_codes=None)

    def first_hits(
        self,
        seed: ArrayLike = 0,
        walks: int = 1000,
        steps: int | None = None,
        *,
        time: float | None = None,
        rho: ArrayLike | None = None,
        max_items: int | None = None,
    ) -> Array:
        """Sample the first hitting time of each target A: ``min{t : X[t] in A}``, for t from 0 to `steps`.

        Parameters
        ----------
        seed : int or jax.random key, default 0
            An integer from 0 to 2**64 - 1, or a key. It may be traced, and then has JAX's integer width.
        walks : int, default 1000
            The number of walks, from 1 to 2**30. It is static.
        steps : int, default 1750, or the length of a schedule
            The maximum number of transitions per walk, from 0 to 10**12. It is static.
        time : float, optional
            The horizon of a continuous-time chain, in place of `steps`. It is static, and the result has floats.
        rho : float, optional
            The jump probability, by default the walker's. It may be traced, and is then clipped to [0, 1].
            Differentiating with respect to it raises `InputError`.
        max_items : int, optional
            As in `Walker`, and by default the walker's. It is static.

        Returns
        -------
        jax.Array of shape (walks, targets)
            The hitting times: 0 if the start is in the target, and -1 if the target was not hit. The dtype is int32,
            or int64 if `steps` is at least 2**31. Enable `jax_enable_x64` to compute with int64 times.
        """
        if (query := self._hit_query) is None:
            raise InputError("first_hits needs targets; construct the walker as Walker(chain, start, targets)")
        walks, horizon = self._validate_walks(walks), resolve_sampled_horizon(self._config, steps, time)
        recorder = query.recorder
        if max_items is not None:
            recorder = replace(recorder, max_items=validate_integer("max_items", max_items, 1, MAX_TARGETS))
        if self._clock:
            query = replace(query, recorder=replace(recorder, clock=replace(self._clock, horizon=horizon)))
        else:
            query = replace(query, recorder=replace(recorder, steps=horizon), dtype=get_time_dtype(horizon))
        return self._sample_query(self._target_tables or self._state_tables, query, seed, walks, rho)

    def paths(
        self,
        seed: ArrayLike = 0,
        walks: int | None = None,
        steps: int | None = None,
        *,
        start: ArrayLike | None = None,
        time: Times | None = None,
        rho: ArrayLike | None = None,
    ) -> Array:
        """Sample trajectories ``X[0], ..., X[steps]``, optionally from other starts.

        Parameters
        ----------
        seed, steps, rho
            As in `first_hits`.
        walks : int, optional
            The number of walks, from 1 to 2**30. It is static. The default is the length of `start`, or 1000.
        start : integer array of shape () or (walks,), optional
            State indices, never labels, in place of the walker's start. They may be traced. Jumps and restarts lead to
            these starts, unless the walker has a `jump_to` or was constructed with a start distribution.
        time : sequence of float, optional
            The times at which a continuous-time chain is observed, in place of `steps`. It is static.

        Returns
        -------
        int32 jax.Array of shape (walks, steps + 1)
            State indices. The row of a traced start that is out of range is -2.
        """
        config, tables = self._config, self._state_tables
        if self._clock:
            query = queries.create_state_query(self._clock, *resolve_path_times(config, steps, time))
        else:
            query = queries.create_path_query(config.state_count, int(resolve_sampled_horizon(config, steps, time)))
        if start is None:
            return self._sample_query(
                tables, query, seed, self._validate_walks(DEFAULT_WALKS if walks is None else walks), rho
            )
        starts = _validate_starts(start, config.state_count)
        walks = (starts.size if starts.ndim else DEFAULT_WALKS) if walks is None else walks
        walks = validate_walk_count(walks, starts.size, MAX_WALKS_PER_CALL)
        starts = starts.reshape(-1)
        paths = self._sample_query(tables.with_starts(starts), query, seed, walks, rho)
        return (
            mark_invalid(((starts >= 0) & (starts < config.state_count))[:, None], paths)
            if is_traced(starts)
            else paths
        )

    def fold[Total](
        self,
        update: Callable[[Total, Step], Total],
        init: Total,
        seed: ArrayLike = 0,
        walks: int = 1000,
        steps: int | None = None,
        *,
        rho: ArrayLike | None = None,
    ) -> Total:
        """Reduce the walks without storing them, by ``total = update(total, step)`` at each time from 1 to `steps`.

        Parameters
        ----------
        update : callable
            A traceable function of the accumulator and a `Step`. It returns an accumulator with the same pytree
            structure, shapes and dtypes. `step.previous` and `step.state` are int32 state indices of shape (walks,).
            `step.jumped`, of shape (walks,), marks the steps caused by `rho`. `step.time` is a scalar.
        init : pytree of arrays
            The initial accumulator.
        seed : int or jax.random key, default 0
            As in `first_hits`. It may be traced.
        walks : int, default 1000
            The number of walks, from 1 to 2**30. It is static.
        steps : int, default 1750, or the length of a schedule
            The number of transitions per walk, from 0 to 10**12. It is static. From 2**31, `step.time` is int64
            instead of int32.
        rho : float, optional
            As in `first_hits`. It may be traced.

        Returns
        -------
        pytree of arrays
            The final accumulator. It is differentiable with respect to `init` and the arrays that `update` reads.
            For an invalid traced chain, its floats are NaN, its integers -2 and its booleans false.

        Notes
        -----
        Outside `jit`, every call compiles. `update` runs under the caller's JAX configuration.
        """
        if self._clock:
            raise InputError(
                "fold needs a chain in discrete time; for a continuous-time chain, use paths or first_hits"
            )
        walks, steps = self._validate_walks(walks), int(resolve_sampled_horizon(self._config, steps, None))
        if self._config.kernel == "fused":
            raise InputError(
                "fold runs only on the scan kernel; construct the Walker with kernel='auto' or kernel='scan'"
            )
        if not callable(update):
            raise InputError(f"update must be a function update(total, step), not {type(update).__name__}")
        init = jax.tree.map(jnp.asarray, init)
        caller_config = {option: option.value for option in ENGINE_CONFIG}

        def apply_update(total: Total, step: Step) -> Total:
            step = step._replace(time=step.time.astype(get_time_dtype(steps)))
            with config_context(caller_config):
                updated = jax.tree.map(jnp.asarray, update(total, step))
            _require_same_types(total, updated)
            return updated

        def fold_steps(walk_batch: WalkBatch) -> Total:
            return walk_batch.run_steps(apply_update, init, steps, include_start=False)

        # Not jitted, because a cached trace would be stale if the values that `update` closes over have changed.
        with config_context():
            batch = TracedBatch.from_arguments(seed, walks, self._get_rho(rho), None)
            return batch.run_program(
                self._state_tables, lambda tables, batch, _: record_batch(tables, batch, Partial(fold_steps))
            )

    def tree_flatten(self) -> tuple[tuple[Any, ...], _StaticConfig]:
        return (self._state_tables, self._target_tables, self._hit_query, self._clock, self._traced_rho), self._config

    @classmethod
    def tree_unflatten(cls, config: _StaticConfig, children: tuple[Any, ...]) -> Self:
        walker = cls.__new__(cls)
        walker._config = config
        walker._state_tables, walker._target_tables, walker._hit_query, walker._clock, walker._traced_rho = children
        return walker

    def _validate_walks(self, walks: int) -> int:
        return validate_walk_count(walks, self._config.start_count, MAX_WALKS_PER_CALL)

    def _get_rho(self, rho: ArrayLike | None) -> Any:
        if rho is None:
            return self._traced_rho if self._config.rho is None else self._config.rho
        if self._clock:
            raise InputError("rho needs a chain in discrete time, and this one has rates; remove it")
        return rho

    def _sample_query(
        self, tables: PortableTables, query: Query, seed: ArrayLike, walks: int, rho: ArrayLike | None
    ) -> Array:
        # Selected for each call, because a pickled walker may be loaded on another machine.
        executor = select_executor(self._config.device, self._config.kernel)
        return sample_query(tables, query, seed, walks, self._get_rho(rho), executor)


def _validate_starts(start: Any, state_count: int) -> Any:
    starts = get_namespace(start).asarray(start)
    if starts.ndim > 1 or not starts.size or starts.dtype.kind not in "iu":
        raise InputError(
            f"start must be a state index or a vector of them, not {starts.dtype}{list(starts.shape)}; for labels, "
            "pass chain.resolve_indices(labels)"
        )
    if not is_traced(starts) and len(invalid := starts[(starts < 0) | (starts >= state_count)]):
        raise InputError(f"start must have indices from 0 to {state_count - 1}, not {invalid[0]}")
    return starts


def _reject_keyword(name: str) -> NoReturn:
    if name == "batch_size":
        raise InputError("Walker has no batch_size parameter: each call is one batch, so set walks in the call")
    if name in ("seed", "walks", "steps"):
        raise InputError(f"pass {name} to Walker.first_hits or Walker.fold, not to the constructor")
    raise build_unknown_key_error(name, [*WalkRules.__annotations__, "max_items", "device", "kernel", "storage"])


def _require_same_types(total: object, updated: object) -> None:
    """Compare pytree structures, shapes and dtypes. A weakly typed leaf may change its dtype, as in `lax.scan`."""
    (leaves, structure), (updated_leaves, updated_structure) = jax.tree.flatten(total), jax.tree.flatten(updated)
    has_same_structure = structure == updated_structure  # type: ignore[operator]
    if has_same_structure and all(
        before.shape == after.shape and (before.dtype == after.dtype or before.weak_type)
        for before, after in zip(leaves, updated_leaves, strict=True)
    ):
        return
    raise InputError(
        "update must return the pytree structure, shapes and dtypes of init; "
        f"it received {_describe_leaves(total)} and returned {_describe_leaves(updated)}"
    )


def _describe_leaves(tree: object) -> object:
    return jax.tree.map(lambda leaf: f"{leaf.dtype}{list(leaf.shape)}", tree)
