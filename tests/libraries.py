"""A small photo library, whose index can be searched by three words."""

import os
from datetime import datetime
from pathlib import Path

from PIL import ExifTags, Image

from support import scene

# Reads three words. Its vector is a picture's mean colour, and it waits while `pause` exists.
COLOURS = """
import os, time
import numpy as np
from retriever import Descriptor

class Colours(Descriptor):
    def describe(self, picture):
        while os.path.exists("pause") and picture.rgb[..., 2].mean() > 150:
            time.sleep(0.05)
        mean = picture.rgb.mean(axis=(0, 1))
        return mean / np.linalg.norm(mean)

    def describe_words(self, words):
        return np.eye(3)[["red", "green", "blue"].index(words)]
"""
TINTS = {"red": (255, 0, 0), "green": (0, 255, 0), "blue": (0, 0, 255), "yellow": (255, 255, 0)}


def dated(taken):
    exif = Image.Exif()
    exif[ExifTags.Base.DateTime] = "2031:01:01 00:00:00"
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = taken
    return exif.tobytes()


def tinted(seed, tint):
    return Image.blend(scene(seed), Image.new("RGB", (96, 64), TINTS[tint]), 0.6)


def make_library(tmp_path):
    """Six scenes of each tint. The nth was taken in the year 2010 + n, and saved in 2030."""
    for place, tint in enumerate(TINTS):
        (folder := tmp_path / "library" / tint).mkdir(parents=True)
        for n in range(6):
            file = folder / f"{n}.jpg"
            tinted(10 * place + n, tint).save(file, exif=dated(f"{2010 + n}:06:15 12:00:00"))
            os.utime(file, (0, datetime(2030, 1, 1).timestamp()))
    return tmp_path / "library"


def add_with_words(index, library):
    Path("colours.py").write_text(COLOURS)
    index.add(library, descriptors=["classic", "colours.py"], labels="none")
