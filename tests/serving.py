"""What the tests of the review page share."""

import os
import re
from contextlib import contextmanager

import httpx
from PIL import Image
from playwright.sync_api import expect

from support import nut

MARKUP = "<img src=x onerror=\"document.title='ran'\">"
PHONE = {"viewport": {"width": 375, "height": 667}, "is_mobile": True, "has_touch": True}


def make_lot(folder, count, turn=90, kinds=("raw", "roasted")):
    """Whole nuts that the reference does not have. A name starts with the kind."""
    os.makedirs(folder)
    for n in range(count):
        kind, number = kinds[n % len(kinds)], 1 + n // len(kinds)
        Image.open(nut(kind, number)).rotate(turn).save(f"{folder}/{kind}-{number}.jpg")
    return folder


def decisions(index, lot=1):
    return {one.name: one.decision for one in index.lot(lot).record.objects if one.decision}


@contextmanager
def serving(cli, *arguments, port=0):
    """The real command. Gives its address, and its process."""
    env = os.environ | {"RETRIEVER_TOKEN": "mine"}
    with cli.start("serve", "--port", port, *arguments, env=env) as server:
        try:
            yield re.search(r"http://\S+", server.stderr.readline())[0], server
        finally:
            server.terminate()
        assert "Traceback" not in server.communicate()[1]


def client_of(address):
    base, token = address.split("?token=")
    headers = {"Authorization": f"Bearer {token}"}
    return httpx.Client(base_url=base, headers=headers, trust_env=False, timeout=60)


def told(page, words):
    expect(page.locator("#notice")).to_contain_text(words)
