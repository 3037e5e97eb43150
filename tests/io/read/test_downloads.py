import hashlib
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pooch
import pytest

import jaxwalk as jw
from jaxwalk.io.read import downloads


@pytest.fixture
def served_path(tmp_path, monkeypatch):
    """The path of the only file on a loopback HTTP server, which replaces `downloads.BASE_URL`."""
    (tmp_path / "site").mkdir()
    path = tmp_path / "site" / "A a.txt"
    path.write_bytes(b"norms")
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=path.parent))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.delenv("JAXWALK_DATA", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(pooch, "os_cache", lambda _: tmp_path / "cache")
    monkeypatch.setattr(pooch.core.time, "sleep", lambda _: None)
    monkeypatch.setattr(downloads, "BASE_URL", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setattr(downloads, "SOURCES", {"usf/a.txt": (path.name, hashlib.sha256(b"norms").hexdigest())})
    yield path
    server.shutdown()
    server.server_close()


def test_fetch_reuses_cached_file(served_path):
    [path] = downloads.fetch_files(["usf/a.txt"])
    served_path.unlink()
    assert downloads.fetch_files(["usf/a.txt"]) == [path]
    assert path.read_bytes() == b"norms"


@pytest.mark.parametrize(
    "inject_fault", [lambda path: path.unlink(), lambda path: path.write_bytes(b"other")], ids=["404", "checksum"]
)
def test_fetch_error_names_url_and_cache_path(served_path, tmp_path, inject_fault):
    inject_fault(served_path)
    with pytest.raises(jw.InputError, match=r"(?s)download failed.*A%20a.txt -> .*cache.usf.a.txt"):
        downloads.fetch_files(["usf/a.txt"])
    assert not (tmp_path / "cache/usf/a.txt").exists()


def test_fetch_retries_after_transient_errors(served_path, monkeypatch):
    # None closes the connection without a response.
    serve_file, pending_statuses = SimpleHTTPRequestHandler.do_GET, [None, 503, 429]

    def serve_after_errors(handler):
        if not pending_statuses:
            serve_file(handler)
        elif status := pending_statuses.pop():
            handler.send_error(status)

    monkeypatch.setattr(SimpleHTTPRequestHandler, "do_GET", serve_after_errors)
    assert downloads.fetch_files(["usf/a.txt"])[0].read_bytes() == b"norms"
    assert not pending_statuses


def test_fetch_does_not_download_if_jaxwalk_data_is_set(served_path, tmp_path, monkeypatch):
    monkeypatch.setenv("JAXWALK_DATA", str(tmp_path / "data"))
    with pytest.raises(jw.InputError, match=r"(?s)JAXWALK_DATA are missing.*data.usf.a.txt"):
        downloads.fetch_files(["usf/a.txt"])
