"""Fixtures for the review page: a server, and a real browser."""

import os
import shutil
import socket
import threading

import pytest
import uvicorn
from playwright.sync_api import expect, sync_playwright

from retriever import Index
from retriever.answering.lot_request import LotQuery
from retriever.web.app import create_app
from retriever.web.desk import Desk
from retriever.web.refitter import Refitter
from serving import client_of

BROWSERS = ("chromium", "chromium-browser", "google-chrome")
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]
expect.set_options(timeout=30_000)


@pytest.fixture
def address(monkeypatch):
    """The server in this process, for the default index. It refits only when a test does."""
    monkeypatch.setattr(Refitter, "_refit", lambda self: None)
    with Index() as index, socket.create_server(("127.0.0.1", 0)) as listener:
        desk, port = Desk(index, LotQuery(())), listener.getsockname()[1]
        app = create_app(desk, port, "mine")
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, lifespan="off", ws="none"))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        yield f"http://127.0.0.1:{port}/?token=mine"
        server.should_exit = True
        thread.join()
        desk.close()


@pytest.fixture
def http_client(address):
    with client_of(address) as client:
        yield client


@pytest.fixture(scope="module")
def chromium():
    path = os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, BROWSERS)), None)
    with sync_playwright() as playwright:
        yield path and playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def tab(chromium, needs):
    """Opens an address. No tab may throw, get a 500, run a name as markup, or reach elsewhere."""
    if not chromium:
        needs("no Chromium on PATH; install it, or set CHROMIUM to its path")
    pages, faults, requests = [], [], []

    def opened(address, **device):
        pages.append(page := chromium.new_page(**device))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("response", lambda one: one.status >= 500 and faults.append(one.url))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address)
        return page

    yield opened
    titles = [page.title() for page in pages]
    for page in pages:
        page.close()
    assert not faults and "ran" not in titles
    assert all(url.startswith(("http://127.0.0.1", "data:", "file:")) for url in requests)
