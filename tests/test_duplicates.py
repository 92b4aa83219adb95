"""Copies are grouped, and other nuts on the same ground are not."""

import os
import shutil
import sys
from pathlib import Path

import pytest
from PIL import Image

from retriever import Index
from support import TRAY, nut


def named(groups):
    return {tuple(Path(path).name for path in group.paths): group.kind for group in groups}


def test_each_kind_is_named_and_the_best_comes_first(samples):
    os.mkdir("copies")
    shutil.copy(nut(number=1), "copies/same.jpg")
    Image.open(nut(number=2)).save("copies/worse.jpg", quality=40)
    Image.open(nut(number=3)).reduce(2).save("copies/half.jpg", quality=60)
    Image.open(nut(number=3)).resize((448, 448)).save("copies/double.png")
    samples.add("copies")
    assert named(samples.duplicates()) == {
        ("01.jpg", "same.jpg"): "identical",
        ("02.jpg", "worse.jpg"): "recompressed",
        ("double.png", "03.jpg", "half.jpg"): "resized",
    }
    os.remove("copies/double.png")
    assert ("double.png", "03.jpg", "half.jpg") not in named(samples.duplicates())


def test_near_shots_come_only_on_request(cli, photos):
    tray = Image.open(TRAY)
    tray.crop((0, 0, 1560, 1170)).save(photos / "first.jpg", quality=95)
    tray.rotate(1).crop((20, 15, 1580, 1185)).save(photos / "second.jpg")
    cli("index", photos, "--preset", "classic")
    assert cli.records("duplicates") == []
    assert named(Index().duplicates(near=True)) == {("first.jpg", "second.jpg"): "near"}
    assert cli("duplicates", "--near", "--paths").stdout.strip() == str(photos / "second.jpg")


def test_two_small_beans_at_one_spot_of_a_large_ground_differ(tmp_path):
    os.mkdir("rig")
    for number in (1, 2):
        ground = Image.new("RGB", (2000, 1500), (200, 200, 203))
        ground.paste(Image.open(nut(number=number)).reduce(2), (900, 700))
        ground.save(f"rig/{number}.jpg")
    with Index() as index:
        index.add("rig", descriptors="color")
        assert index.duplicates() == []


@pytest.mark.skipif(sys.platform == "win32", reason="needs links")
def test_a_link_is_no_spare_copy(index, photos):
    (photos / "0.jpg").symlink_to("raw/1.jpg")
    assert index.add().images == 7
    assert index.duplicates() == []
