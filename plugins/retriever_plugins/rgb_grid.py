"""Płoński's colour grid and texture histogram."""

from dataclasses import dataclass

import cv2
import numpy as np

from retriever import Array, Descriptor, Picture, resize

SIDE, CELLS, BINS = 160, 4, 32
STEP = SIDE // CELLS
# In hundredths every grey is a whole number, so a value on a bin's edge cannot round across it.
GREY_HUNDREDTHS = np.array([[30, 59, 11]], np.float32)
NEIGHBOURHOOD = np.ones((3, 3), np.uint8)


@dataclass(frozen=True)
class RgbGrid(Descriptor):
    """Mean colour of a 4 x 4 grid over the photo, and a histogram of local contrast."""

    weight = 0.15
    features = (
        *(
            f"{channel} in row {row + 1}, column {column + 1}"
            for row in range(CELLS)
            for column in range(CELLS)
            for channel in ("red", "green", "blue")
        ),
        *(f"share with local contrast {8 * n} to {8 * n + 7}" for n in range(BINS)),
    )

    def describe(self, picture: Picture) -> Array:
        rgb = resize(picture.photo, SIDE, SIDE)
        strips = rgb.reshape(CELLS, STEP, -1).sum(axis=1, dtype=np.uint16)
        cells = strips.reshape(CELLS, CELLS, STEP, 3).sum(axis=2) / STEP**2
        grey = cv2.transform(rgb.astype(np.float32), GREY_HUNDREDTHS).astype(np.uint16)
        # Maximum minus minimum; OpenCV's default border leaves out what lies beyond the edge.
        texture = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, NEIGHBOURHOOD)
        bins = (texture // (100 * 256 // BINS)).astype(np.uint8)
        counts = cv2.calcHist([bins], [0], None, [BINS], [0, BINS])
        return np.concatenate([cells.ravel() / 255, counts.ravel() / SIDE**2])
