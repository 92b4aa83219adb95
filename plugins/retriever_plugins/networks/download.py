"""Download one file from the model hub: wait while data comes, and give up soon when none does.

The hub's own downloader retries a dead connection for minutes, and keeps what it got unchecked.
"""

import logging
import os
import time
from collections.abc import Callable, Generator
from functools import partial
from http import HTTPStatus
from queue import Empty, SimpleQueue
from threading import Event, Thread
from typing import Any

import huggingface_hub as hub

# To look up a name and connect. A machine that cannot do so in this time is offline.
CONNECT_SECONDS = 5.0
# Once connected. A proxy may hold back its answer while it fetches or scans the file.
SILENCE_SECONDS = 15.0
# A connection that breaks partway is worth another try; one that is refused or silent is not.
TRIES = 3
REPORT_SECONDS = 20.0

log = logging.getLogger("retriever")


def download(
    repository: str, name: str, revision: str, notice: str
) -> Generator[bytes, None, None]:
    """The file's bytes as they come. No token is sent, and `notice` is logged before they start.

    Raises what the connection raised, or `TimeoutError`.
    """
    client, url = hub.get_session(), hub.hf_hub_url(repository, name, revision=revision)
    # Seconds to wait for the next news, or the next bytes, and at last None or the failure.
    news: SimpleQueue[float | bytes | Exception | None] = SimpleQueue()
    given_up = Event()

    def tell(latest: float | bytes) -> None:
        if given_up.is_set():
            raise TimeoutError
        news.put(latest)

    def work() -> None:
        try:
            _fetch(client, url, notice, tell)
            news.put(None)
        except Exception as error:
            news.put(error)

    # A thread, since no socket's time-out covers a name look-up.
    Thread(target=work, daemon=True).start()
    seconds, size, reported = CONNECT_SECONDS, 0, time.monotonic()
    try:
        while (latest := news.get(timeout=seconds)) is not None:
            if isinstance(latest, Exception):
                raise latest
            if not isinstance(latest, bytes):
                seconds = latest
                continue
            yield latest
            size += len(latest)
            if time.monotonic() > reported + REPORT_SECONDS:
                log.warning("%d MB so far.", size // 10**6)
                reported = time.monotonic()
    except Empty:
        raise TimeoutError(f"nothing came for {seconds:g} seconds") from None
    finally:
        given_up.set()


def _fetch(client: Any, url: str, notice: str, tell: Callable[[float | bytes], None]) -> None:
    def trace(event: str, _: object) -> None:
        if event.endswith(".complete"):
            tell(SILENCE_SECONDS)

    patience = max(SILENCE_SECONDS, float(os.environ.get("HF_HUB_DOWNLOAD_TIMEOUT") or 0))
    # The caller keeps the time. This only ends a thread that it has given up on.
    request = partial(client.stream, url=url, timeout=2 * patience)
    # Asking first shows whether anyone is there, before a wait that the user may have made long.
    with request("HEAD", follow_redirects=False, extensions={"trace": trace}) as response:
        _check(response)
    log.warning(notice)
    told = 0
    for tries_left in reversed(range(TRIES)):
        tell(patience)
        try:
            rest = {"Range": f"bytes={told}-"} if told else {}
            with request("GET", follow_redirects=True, headers=rest) as response:
                _check(response)
                tell(SILENCE_SECONDS)
                # A server may send the whole file again.
                place = told if response.status_code == HTTPStatus.PARTIAL_CONTENT else 0
                for chunk in response.iter_bytes():
                    tell(chunk[told - place :])
                    place += len(chunk)
                    told = max(told, place)
            return
        except Exception:
            if not (told and tries_left):
                raise


def _check(response: Any) -> None:
    if response.is_error:
        raise ConnectionError(f"the server answered {response.status_code}")
