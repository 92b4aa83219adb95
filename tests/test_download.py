"""The weights download, against a hub on this machine that misbehaves."""

import hashlib
import http.server
import socket
import threading
import time
from pathlib import Path

import pytest
from huggingface_hub import constants

from retriever import WeightsError
from retriever_plugins.networks import download, published

WEIGHTS = bytes(range(256)) * 16
NETWORK = published.Network(
    "maker/net", "a" * 40, hashlib.sha256(WEIGHTS).hexdigest(), "none", 1, 7
)


class Hub(http.server.BaseHTTPRequestHandler):
    """Sends the file from a second address, as the real one does. Each GET plays the next act."""

    def do_HEAD(self):
        self.server.before_answering()
        self.send_response(302)
        self.send_header("Location", "/file")
        self.end_headers()

    def do_GET(self):
        if self.path != "/file":
            self.do_HEAD()
            return
        asked = self.headers["Range"] if self.server.has_ranges else None
        start = int(asked.strip("bytes=-")) if asked else 0
        self.send_response(206 if asked else 200)
        self.send_header("Content-Length", str(len(WEIGHTS) - start))
        self.end_headers()
        self.server.acts.pop(0)(self.wfile.write)


def whole(send):
    send(WEIGHTS)


def cut_short(send):
    send(WEIGHTS[:100])


@pytest.fixture
def hub(monkeypatch, tmp_path):
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    server.acts, server.before_answering, server.ended = [], lambda: None, threading.Event()
    server.has_ranges = False
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    address = f"http://127.0.0.1:{server.server_port}/file-of"
    monkeypatch.setattr(download.hub, "hf_hub_url", lambda *_, **__: address)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setenv("RETRIEVER_CACHE", str(tmp_path / "cache"))
    for name in ("RETRIEVER_WEIGHTS", "HF_HUB_DOWNLOAD_TIMEOUT"):
        monkeypatch.delenv(name, raising=False)
    yield server
    server.ended.set()
    server.shutdown()
    server.server_close()


def fetched():
    return NETWORK.weights.find().read_bytes()


def test_a_corrupt_download_is_not_kept_and_a_sound_one_is(hub):
    hub.acts = [lambda send: send(WEIGHTS[::-1]), whole]
    with pytest.raises(WeightsError, match="SHA-256"):
        fetched()
    assert fetched() == fetched() == WEIGHTS


def test_a_cached_copy_serves_only_while_it_is_sound(hub):
    theirs = Path(f"hub/models--maker--net/snapshots/{NETWORK.revision}/model.safetensors")
    theirs.parent.mkdir(parents=True)
    theirs.write_bytes(WEIGHTS)
    assert fetched() == WEIGHTS
    hub.acts = [whole, whole]
    theirs.write_bytes(b"rot")
    assert fetched() == WEIGHTS
    (ours,) = Path("cache").iterdir()
    ours.write_bytes(b"rot")
    assert fetched() == ours.read_bytes() == WEIGHTS


def test_a_broken_connection_is_tried_again_but_not_for_ever(hub):
    hub.acts = [cut_short] * 4 + [whole]
    with pytest.raises(WeightsError, match="Cannot download"):
        fetched()
    assert fetched() == WEIGHTS


def test_a_broken_download_goes_on_where_it_stopped(hub):
    hub.has_ranges = True
    hub.acts = [cut_short, lambda send: send(WEIGHTS[100:300]), lambda send: send(WEIGHTS[300:])]
    assert fetched() == WEIGHTS


def test_a_download_is_announced_with_its_size_before_it_starts(hub, caplog):
    said = []
    hub.acts = [lambda send: (said.extend(caplog.messages), whole(send))]
    fetched()
    assert "Downloading the weights of maker/net (7 MB), once." in said


def test_a_file_that_is_kept_outlasts_the_folder_that_it_came_from(hub, monkeypatch):
    Path("given").mkdir()
    Path("given/any.safetensors").write_bytes(WEIGHTS)
    monkeypatch.setenv("RETRIEVER_WEIGHTS", "given")
    NETWORK.weights.kept()
    Path("given/any.safetensors").unlink()
    assert NETWORK.weights.kept().read_bytes() == WEIGHTS


@pytest.mark.parametrize("when", ["at once", "partway"])
def test_a_stalled_download_is_given_up(when, hub, monkeypatch):
    monkeypatch.setattr(download, "SILENCE_SECONDS", 0.3)
    monkeypatch.setenv("HF_HUB_DOWNLOAD_TIMEOUT", "60")
    hub.acts = [lambda send: (cut_short(send), hub.ended.wait())]
    if when == "at once":
        hub.before_answering = hub.ended.wait
    with pytest.raises(WeightsError, match=r"nothing came for 0\.3 seconds"):
        fetched()


def test_a_slow_answer_is_not_taken_for_being_offline(hub, monkeypatch):
    monkeypatch.setattr(download, "CONNECT_SECONDS", 0.8)
    hub.acts, hub.before_answering = [whole], lambda: time.sleep(1)
    assert fetched() == WEIGHTS


def test_a_download_may_be_long_while_data_keeps_coming(hub, monkeypatch):
    def trickle(send):
        for start in range(0, len(WEIGHTS), 256):
            send(WEIGHTS[start : start + 256])
            time.sleep(0.1)

    monkeypatch.setattr(download, "SILENCE_SECONDS", 1)
    hub.acts = [trickle]
    assert fetched() == WEIGHTS


def test_a_name_look_up_that_hangs_means_offline(hub, monkeypatch):
    monkeypatch.setattr(download, "CONNECT_SECONDS", 0.2)
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: hub.ended.wait() and [])
    with pytest.raises(WeightsError, match=r"nothing came for 0\.2 seconds"):
        fetched()
