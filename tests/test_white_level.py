"""Deep photos that declare no white get one level for the whole index."""

import os

import numpy as np
import pytest
import tifffile
from PIL import Image

from retriever import Index
from support import nut

pytestmark = pytest.mark.usefixtures("without_pool")


def deep(path, image, white, light=1.0):
    noise = np.random.default_rng(0).random((1, 1, 3))
    values = (np.asarray(Image.open(image)) / 256 + noise / 256) * white * light
    os.makedirs(os.path.dirname(path), exist_ok=True)
    tifffile.imwrite(path, values.astype(np.uint16), photometric="rgb")
    return path


def brightness(index, path):
    return index.thumbnail(index.query(path)[0]).mean() / np.asarray(Image.open(nut())).mean()


def test_the_references_choose_the_white_and_a_dark_photo_stays_dark(index):
    assert abs(brightness(index, deep("lot/dark.tif", nut(), 65535, 0.24)) - 0.24) < 0.01
    deep("deep/a/1.tif", nut(), 4095)
    deep("deep/b/dark.tif", nut(), 4095, 0.24)
    with Index("deep.db") as other:
        other.add("deep", descriptors="color")
        assert other.framing.white == 4095
        assert abs(brightness(other, "deep/b/dark.tif") - 0.24) < 0.01
        first, second = other.query(nut())[0].matches
        assert first.label == "a" and first.similarity > 0.99 > 0.5 > second.similarity
        deep("deep/a/2.tif", nut(), 16383)
        assert "16,383" in other.add().notes[0]
        assert other.query(nut())[0].matches[1].similarity < 0.5
        os.remove("deep/a/2.tif")
        other.add()
        assert other.query(nut())[0].matches == [first, second]
