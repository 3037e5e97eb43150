from jaxwalk.markov.engine.compilation import get_compiler_options


def test_compiler_options_disable_optimization_only_for_small_cpu_jobs():
    assert get_compiler_options("cpu", is_small_job=True)["xla_backend_optimization_level"] == 0
    assert "xla_backend_optimization_level" not in get_compiler_options("cpu") | get_compiler_options("gpu", True)
