"""The object's colours."""

from dataclasses import dataclass

import cv2
import numpy as np

from retriever import Array, Descriptor, Picture

CHANNELS = ("lightness", "redness", "yellowness")
BINS = 16
# Natural objects keep within about 48 of neutral; the outer bins take the rest.
EDGES = np.array([np.arange(0, 256, 16), *[[0, *range(86, 176, 6)]] * 2])
BIN_STARTS = (EDGES + 256 * np.arange(3)[:, None]).ravel()
VALUES = (np.arange(256) - np.array([[0], [128], [128]])) / np.array([[2.55], [1], [1]])
# Brings means and spreads to about the range of the histogram's square roots.
MOMENT_SCALE = 25
WORDS = {
    "lightness": ("darker", "lighter"),
    "redness": ("less red", "redder"),
    "yellowness": ("less yellow", "yellower"),
    "lightness spread": ("more even in shade", "more mottled"),
}


@dataclass(frozen=True)
class Color(Descriptor):
    """Histograms and moments of the object in L*a*b*. Turning and moving it change nothing."""

    half_precision = True
    weight = 0.2
    features = (
        *(f"{channel}{moment}" for moment in ("", " spread", " skew") for channel in CHANNELS),
        *(f"share in {channel} band {band + 1}" for channel in CHANNELS for band in range(BINS)),
    )
    words = WORDS

    def describe(self, picture: Picture) -> Array:
        lab, mask = picture.lab8[picture.window], picture.mask[picture.window].view(np.uint8)
        counts = [cv2.calcHist([lab], [n], mask, [256], [0, 256]).ravel() for n in range(3)]
        shares = np.array(counts) / max(counts[0].sum(), 1)
        mean = (shares * VALUES).sum(axis=1)
        offsets = VALUES - mean[:, None]
        squares = shares * offsets * offsets
        moments = [mean, np.sqrt(squares.sum(axis=1)), np.cbrt((squares * offsets).sum(axis=1))]
        bands = np.add.reduceat(shares.ravel(), BIN_STARTS)
        return np.concatenate([np.concatenate(moments) / MOMENT_SCALE, np.sqrt(bands)])
