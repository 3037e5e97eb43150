import signal
import threading

import pytest

import jaxwalk as jw

CHAIN = jw.Chain([[0.5, 0.5, 0], [0.5, 0.5, 0], [0, 0, 1]])


@pytest.mark.parametrize(
    "compute",
    [
        lambda: jw.final_states(CHAIN, 0, walks=10, steps=10**11, device="cpu"),
        lambda: jw.first_hits(CHAIN, 0, [2], walks=2000, steps=10**11, device="cpu"),
        lambda: jw.hit_probabilities(jw.Chain([[1 - 1e-12, 1e-12], [0, 1]]), ["0"], [1], 10**7),
    ],
    ids=["final_states", "first_hits", "hit_probabilities"],
)
def test_sigint_stops_worker_threads(compute, monkeypatch):
    """Without the signal, each computation would run for minutes or longer."""
    monkeypatch.delenv("JAXWALK_FORM", raising=False)
    threads_before = set(threading.enumerate())
    timer = threading.Timer(0.5, signal.pthread_kill, [threading.main_thread().ident, signal.SIGINT])
    with pytest.raises(KeyboardInterrupt):
        timer.start()
        compute()
    timer.join()
    assert not [thread for thread in set(threading.enumerate()) - threads_before if "ThreadPool" in thread.name]
