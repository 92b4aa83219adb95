"""Texture from the grey-level co-occurrence matrix."""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from retriever import Array, Descriptor, Picture

PROPERTIES = ("uniformity", "contrast", "smoothness", "entropy", "correlation")
DIRECTIONS = ((0, 1), (1, 1), (1, 0), (1, -1))
WORDS = {
    "fine texture contrast": ("smoother", "rougher"),
    "coarse texture contrast": ("less marked", "more marked"),
}


@dataclass(frozen=True)
class Glcm(Descriptor):
    """Co-occurrence texture inside the object, averaged over four directions.

    Uniformity is the angular second moment, and smoothness the inverse difference moment. At
    distance d the diagonal offsets are d / sqrt(2), rounded, as in scikit-image.
    """

    levels: int = 32
    near: int = 1
    far: int = 3

    standardize = True
    weight = 0.15
    features = tuple(
        f"{scale} texture {name}" for scale in ("fine", "coarse") for name in PROPERTIES
    )
    words = WORDS

    def __post_init__(self) -> None:
        if not (2 <= self.levels <= 128 and self.near > 0 and self.far > 0):
            raise ValueError("levels must be 2 to 128, and near and far at least 1")

    def describe(self, picture: Picture) -> Array:
        grey: Array = cv2.LUT(picture.gray[picture.window], self._level_of_grey)
        # Outside the mask the level is out of range, and such pairs are not counted.
        grey |= (~picture.mask[picture.window]).view(np.uint8) << 7
        counts = np.array(
            [self._count(grey, d, *way) for d in (self.near, self.far) for way in DIRECTIONS]
        )
        p = (counts + counts.transpose(0, 2, 1)).reshape(len(counts), -1)
        p /= np.maximum(p.sum(axis=1, keepdims=True), 1)
        contrast, smoothness, mean, square = (p @ self._weights).T
        variance = square - mean**2
        correlation = 1 - contrast / (2 * np.maximum(variance, 1e-6))
        entropy = -np.einsum("ij,ij->i", p, np.log(p + 1e-30))
        found: Array = np.array(
            [np.einsum("ij,ij->i", p, p), contrast, smoothness, entropy, correlation]
        )
        return np.ravel(found.reshape(len(PROPERTIES), 2, -1).mean(axis=2).T)

    def _count(self, grey: Array, distance: int, down: int, right: int) -> Array:
        reach = round(distance / math.hypot(down, right))
        dy, dx = down * reach, right * reach
        height, width = grey.shape[0] - dy, grey.shape[1] - abs(dx)
        if height <= 0 or width <= 0:
            return np.zeros((self.levels, self.levels), np.float32)
        first = grey[:height, max(-dx, 0) :][:, :width]
        second = grey[dy:, max(dx, 0) :][:, :width]
        return cv2.calcHist([first, second], [0, 1], None, [self.levels] * 2, [0, self.levels] * 2)

    @cached_property
    def _level_of_grey(self) -> Array:
        return (np.arange(256) * self.levels // 256).astype(np.uint8)

    @cached_property
    def _weights(self) -> Array:
        i, j = np.indices((self.levels, self.levels)).reshape(2, -1)
        return np.array([(i - j) ** 2, 1 / (1 + (i - j) ** 2), i, i**2]).T
