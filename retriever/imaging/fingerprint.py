"""A tiny grey copy of a photo, by which its resized and recompressed copies are found."""

import cv2

from retriever.arrays import Array
from retriever.imaging.resize import resize

SIDE = 12


def fingerprint(rgb: Array) -> bytes:
    grey = resize(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), 8 * SIDE, 8 * SIDE)
    return resize(grey, SIDE, SIDE).tobytes()
