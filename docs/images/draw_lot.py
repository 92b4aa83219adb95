"""Draw the grader's pictures from synthetic nuts. Needs the `dev` extra and Chromium."""

import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
from PIL import Image
from playwright.sync_api import sync_playwright

from retriever import Index

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parents[1] / "samples"))
import render  # noqa: E402

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
FLAWS = ["mouldy", "holed", "cracked"] * 3

with tempfile.TemporaryDirectory() as scratch, chdir(scratch), sync_playwright() as playwright:
    rng, truth = np.random.default_rng(0), {}
    for folder, names in {"good-nuts": ["good"] * 50, "lot-17": FLAWS + ["good"] * 111}.items():
        Path(folder).mkdir()
        for number, name in enumerate(rng.permutation(names).tolist()):
            is_good = name == "good"
            rgb = (
                render.nut_photo(rng, "raw", "whole") if is_good else render.flawed_photo(rng, name)
            )
            Image.fromarray(rgb).save(file := Path(folder, f"{number}.jpg").absolute(), quality=88)
            truth[str(file)] = name
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
    page = browser.new_page(viewport={"width": 1100, "height": 640})
    with Index() as index:
        index.add("good-nuts", label="good")
        index.grade("lot-17", limits="not good=5%", supplier="Finca Sol", checker="Ana")
        command = ["retriever", "serve", "--port", "0", "--no-browser"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
            page.goto(re.search(r"http://\S+", server.stderr.readline())[0] + "#lots/1")
            page.wait_for_selector(".tile.seen")
            page.screenshot(path=HERE / "lot.png")
            server.terminate()
        while waiting := index.lot("lot-17").to_check:
            for one in waiting:
                index.label(one.path, truth[one.path], refit=False)
    subprocess.run(["retriever", "lots", "lot-17", "--certificate", "lot.html"], check=True)
    page.goto(Path("lot.html").absolute().as_uri())
    page.set_viewport_size({"width": 820, "height": 730})
    page.screenshot(path=HERE / "certificate.png")
