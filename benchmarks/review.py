"""Time the review page in Chromium, on a large lot.

review.py DB FOLDER LIMIT [COUNT]
    The lot is COUNT (5,000) files made from FOLDER's JPEGs, and LIMIT is such as damaged=5%. It is
    checked against a copy of DB. The first screen should show within 2 s of grading, and each
    action be acknowledged within 100 ms. The pauses let refits run meanwhile, as in real work.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from itertools import cycle
from pathlib import Path

import numpy as np
import psutil
from playwright.sync_api import sync_playwright

ROUNDS, PAUSE_MS = 12, 1200
# From the last moment at which grading was seen to be under way.
FIRST_SCREEN = """async () => {
  const pause = () => new Promise((done) => setTimeout(done, 50));
  const images = () => [...document.querySelectorAll(".tile img")];
  let grading = performance.now();
  document.getElementById("submit").click();
  while (!(images().length && images().every((one) => one.complete) && window.result)) {
    const asked = performance.now();
    const [, done, total] = (await (await fetch("/status")).json()).grading ?? [];
    if (done < total) grading = asked;
    if (document.querySelector("#notice.error")) throw new Error(window.notice.textContent);
    await pause();
  }
  return performance.now() - grading;
}"""
# From a key until the page says that it is stored, and until it shows the view after it.
ACTION = """async (key) => {
  const { change, onChange, state } = await import("/static/state.js");
  change({ notice: null });
  const [start, view] = [performance.now(), state.view];
  const until = (isSo) => new Promise((done) => onChange(() => isSo() && done(performance.now())));
  const isDrawn = () => state.view !== view || state.notice?.isError;
  const ends = [until(() => state.notice), until(isDrawn)];
  document.body.dispatchEvent(new KeyboardEvent("keydown", { ...key, bubbles: true }));
  const times = (await Promise.all(ends)).map((end) => end - start);
  return state.notice.isError ? null : times;
}"""
KEYS = {
    "label one": {"key": "1"},
    "confirm the rest": {"key": "Enter"},
    # U is acknowledged at once, but waits 0.4 s for a next letter before it does the same.
    "undo": {"key": "z", "ctrlKey": True},
    "redo": {"key": "Z", "ctrlKey": True, "shiftKey": True},
}


def make_lot(source, lot, count):
    """Bytes after a JPEG's end make it another file with the same picture."""
    lot.mkdir()
    photos = sorted(one for one in Path(source).rglob("*") if one.suffix.lower() == ".jpg")
    for number, photo in zip(range(count), cycle(photos)):
        (lot / f"{number}.jpg").write_bytes(photo.read_bytes() + str(number).encode())


def measure(page, server, lot, limit):
    what, most = limit.split("=")
    for name, value in {"folder": str(lot), "what[]": what, "most[]": most}.items():
        page.locator(f"[name='{name}']").first.fill(value)
    print(f"{'first screen':18}{page.evaluate(FIRST_SCREEN):6.0f} ms after grading")
    page.click(".tabs >> text=All")  # A limit is soon settled, and this list does not run out.
    seen = {name: [] for name in KEYS}
    for _ in range(ROUNDS):
        page.wait_for_selector(".tile.seen:not(.done)")
        page.locator(".tile:not(.done) .frame").first.click()
        for name, key in KEYS.items():
            page.wait_for_timeout(PAUSE_MS if name == "confirm the rest" else PAUSE_MS / 2)
            before = sum(server.cpu_times()[:2])
            if times := page.evaluate(ACTION, {"code": "", **key}):
                seen[name].append([*times, 1000 * (sum(server.cpu_times()[:2]) - before)])
        page.keyboard.press("ArrowRight")
        page.wait_for_timeout(3 * PAUSE_MS)
    for name, times in seen.items():
        (saved, drawn, busy), worst = np.median(times, axis=0), np.max(times, axis=0)[0]
        print(
            f"{name:18}{saved:6.0f} ms until saved (worst of {len(times)}: {worst:.0f}), "
            f"{drawn:.0f} ms until redrawn, {busy:.0f} ms of the server's CPU"
        )


def main(db, folder, limit, count=5000):
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        make_lot(folder, lot := Path(scratch, "lot"), int(count))
        command = ["retriever", "serve", "--port", "0", "--db", shutil.copy(db, scratch)]
        with psutil.Popen(command, stderr=subprocess.PIPE, text=True) as server:
            try:
                address = re.search(r"http://\S+", server.stderr.readline())[0]
                browser = os.environ.get("CHROMIUM") or shutil.which("chromium")
                page = playwright.chromium.launch(executable_path=browser).new_page()
                page.set_viewport_size({"width": 1600, "height": 900})
                page.goto(f"{address}#lots/new")
                measure(page, server, lot, limit)
            finally:
                server.terminate()


if __name__ == "__main__":
    main(*sys.argv[1:])
