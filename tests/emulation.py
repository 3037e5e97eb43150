"""Faster compilation of the GPU code paths when a CPU emulates them."""

from jaxwalk.markov.engine import compilation
from jaxwalk.markov.engine.devices import uses_gpu_code


def disable_emulation_optimization(monkeypatch):
    """Skip LLVM optimisation while JAXWALK_FORM=gpu. Ordinary CPU programs and real GPUs keep their options."""
    get_options = compilation.get_compiler_options

    def get_unoptimized_options(platform, is_small_job=False):
        return get_options(platform, is_small_job or uses_gpu_code(platform))

    monkeypatch.setattr(compilation, "get_compiler_options", get_unoptimized_options)
