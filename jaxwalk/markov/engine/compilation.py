"""The compiler options of jaxwalk's own programs."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

import jax

from jaxwalk.markov.jax_config import eager_context

# For a CPU program that processes fewer array elements than this, optimisation takes longer than it saves.
MAX_UNOPTIMIZED_WORK = 2**22
CPU_COMPILER_OPTIONS: Mapping[str, Any] = {
    "xla_cpu_prefer_vector_width": 512,
    # Each batch has its own core, so intra-op parallelism only adds overhead. A plain reduction is vectorised,
    # and takes a fifth of the time of a tree reduction.
    "xla_disable_hlo_passes": "cpu-parallel-task-assigner,tree_reduction_rewriter",
    "xla_cpu_multi_thread_eigen": False,
    "xla_cpu_scheduler_type": "CPU_SCHEDULER_TYPE_MEMORY_OPTIMIZED",
}


def get_compiler_options(platform: str, is_small_job: bool = False) -> dict[str, Any]:
    """On a CPU, `is_small_job` disables optimisation, which halves compilation time but slows execution severalfold."""
    if platform != "cpu":
        return {}
    return {**CPU_COMPILER_OPTIONS, **({"xla_backend_optimization_level": 0} if is_small_job else {})}


def get_jitted[**Arguments, Result](
    function: Callable[Arguments, Result], platform: str, *, donate: tuple[str, ...] = (), is_small_job: bool = False
) -> Callable[Arguments, Result]:
    """Return `function` as a top-level program with the options for `platform`. It runs in `eager_context`."""
    jitted = _jit_function(function, donate, tuple(get_compiler_options(platform, is_small_job).items()))

    def call_in_eager_context(*arguments: object, **keywords: object) -> Result:
        with eager_context():
            return jitted(*arguments, **keywords)

    return call_in_eager_context


@cache
def _jit_function(function: Callable, donate: tuple[str, ...], options: tuple[tuple[str, Any], ...]) -> Callable:
    return jax.jit(function, donate_argnames=donate, compiler_options=dict(options))
