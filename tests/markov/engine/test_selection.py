import json
from dataclasses import dataclass

import jax
import pytest
from emulation import disable_emulation_optimization

import jaxwalk as jw
from jaxwalk.markov.engine import emulator, selection
from jaxwalk.markov.engine.selection import select_executor

CHAIN = jw.Chain([[0.5, 0.5], [0.5, 0.5]])


@dataclass(frozen=True)
class FakeGpu:
    compute_capability: str
    device_kind: str = "Test GPU"
    platform: str = "gpu"


@pytest.fixture
def install_gpus(monkeypatch):
    """A function that replaces JAX's default devices with fake GPUs, which pass the probe batch."""
    cpus = jax.local_devices(backend="cpu")

    def install_fake_gpus(*capabilities):
        gpus = list(map(FakeGpu, capabilities))
        monkeypatch.setattr(jax, "local_devices", lambda backend=None: cpus if backend == "cpu" else gpus)
        monkeypatch.setattr(selection, "get_default_device", lambda: gpus[0])
        return gpus

    monkeypatch.delenv("JAXWALK_FORM", raising=False)
    monkeypatch.setattr(selection, "load_backend", lambda _: emulator)
    monkeypatch.setattr(selection, "_check_probe", lambda _: None)
    return install_fake_gpus


@pytest.mark.parametrize(
    ("device", "kernel", "walk_count", "expects_gpu", "expected_kernel"),
    [
        ("auto", "auto", 4, False, "scan"),
        ("cpu", "auto", 10**6, False, "scan"),
        ("auto", "auto", 10**6, True, "fused"),
        ("gpu", "auto", 4, True, "fused"),
        ("auto", "fused", 4, True, "fused"),
        ("auto", "scan", 10**6, True, "scan"),
    ],
)
def test_select_executor_returns_expected_device_and_kernel(
    device, kernel, walk_count, expects_gpu, expected_kernel, install_gpus
):
    gpus = install_gpus("9.0")
    executor = select_executor(device, kernel, walk_count)
    assert (executor.devices == gpus) == executor.kernel.is_gpu == expects_gpu
    assert executor.kernel.name == expected_kernel


def test_select_executor_reports_walk_count_as_reason_for_cpu(install_gpus):
    install_gpus("9.0")
    assert "fewer than 4,096 walks" in select_executor("auto", "auto", 4).reason


@pytest.mark.parametrize(
    ("capabilities", "reason"),
    [(["7.0"], "compute capability 7.0"), (["13.0"], "compute capability 13.0"), (["9.0", "8.0"], "default device")],
)
def test_select_executor_falls_back_to_scan_on_unsupported_gpu(capabilities, reason, install_gpus):
    install_gpus(*capabilities)
    executor = select_executor("auto", "auto")
    assert executor.kernel.name == "scan"
    assert reason in executor.reason
    with pytest.raises(jw.InputError, match=f"kernel=fused is not available: .*{reason}.*kernel=scan"):
        select_executor("auto", "fused")


class StoreDroppingBackend:
    load_element, add_atomically, run_threads = map(
        staticmethod, (emulator.load_element, emulator.add_atomically, emulator.run_threads)
    )

    def store_element(self, ref, indices, value, mask):
        emulator.store_element(ref, indices, value, mask & (indices[-1] != 299))


class FailingBackend(StoreDroppingBackend):
    def run_threads(self, *_):
        raise NotImplementedError("no such operation\nin a long trace")


@pytest.mark.parametrize(
    ("backend", "reason"),
    [
        (StoreDroppingBackend(), "differed from the scan"),
        (FailingBackend(), "(NotImplementedError: no such operation)"),
    ],
)
@pytest.mark.slow
def test_failed_probe_falls_back_to_scan_and_records_reason(backend, reason, monkeypatch, tmp_path):
    monkeypatch.setenv("JAXWALK_FORM", "gpu")
    disable_emulation_optimization(monkeypatch)
    monkeypatch.setattr(selection, "load_backend", lambda _: backend)
    monkeypatch.setattr(selection, "_check_probe", selection._check_probe.__wrapped__)
    jw.run({"network": CHAIN, "cue": "0"}, walks=10, steps=5, device="cpu", out=tmp_path)
    record = json.loads((tmp_path / "run.json").read_text())
    assert record["kernel"] == "scan"
    assert reason in record["kernel_reason"]


@pytest.mark.parametrize(
    "call",
    [
        lambda **options: jw.paths(CHAIN, 0, **options),
        lambda **options: jw.Walker(CHAIN, 0, [1], **options),
        lambda **options: jw.run(**options, out="out"),
        lambda **options: jw.sweep(**options, out="out"),
    ],
    ids=["paths", "Walker", "run", "sweep"],
)
@pytest.mark.parametrize(
    ("kernel", "message"), [("fused", "needs a GPU.*kernel=scan"), ("fast", "kernel.*auto.*fused")]
)
def test_unavailable_kernel_raises_before_writing_output(call, kernel, message, monkeypatch, tmp_path):
    monkeypatch.delenv("JAXWALK_FORM", raising=False)
    monkeypatch.chdir(tmp_path)
    with pytest.raises(jw.InputError, match=message):
        call(device="cpu", kernel=kernel)
    assert not list(tmp_path.iterdir())


def test_fold_rejects_fused_kernel(gpu_device):
    with pytest.raises(jw.InputError, match="fold runs only on the scan kernel"):
        jw.Walker(CHAIN, 0, device=gpu_device, kernel="fused").fold(lambda total, step: total, 0)
