"""`Copy`: the picture whose original is wanted, and what is known of it."""

from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from retriever.arrays import Array
from retriever.imaging import fingerprint
from retriever.imaging.geometry import (
    area,
    between,
    corners,
    likeness,
    mapped,
    outline_of,
    reduced,
    scaling,
    shifting,
    size_of,
    straightened,
    warped,
)
from retriever.imaging.insets import is_level, is_pasted, is_rectangle, on_plain_ground
from retriever.imaging.resize import resize, shrink
from retriever.originals.edges import Edges
from retriever.originals.fingerprints import codes
from retriever.originals.keypoints import Keypoints

# A print may fill little of a phone's photo, so the copy is kept in this many pixels.
SIDE = 1600
SMALL_SIDE, KEYPOINT_SIDE, KEYPOINTS = 320, 352, 500
QUADS = 12


class Fingerprints(NamedTuple):
    """For each row, the `corners` in the copy that the fingerprint's own corners stand for."""

    pixels: Array
    codes: Array
    corners: Array


class Copy:
    """Outlines and transforms are in the pixels of `grey`.

    `coarseness` is how hard its file is compressed, where a JPEG of quality 70 has 1.
    """

    def __init__(self, rgb: Array, coarseness: float = 1) -> None:
        self.rgb, self.coarseness = shrink(rgb, SIDE), coarseness
        self.grey = cv2.cvtColor(self.rgb, cv2.COLOR_RGB2GRAY)
        self.outline = outline_of(self.rgb)
        self.small_grey, self.to_small = reduced(self.grey, SMALL_SIDE / max(self.grey.shape))
        self._half = shrink(self.rgb, SIDE // 2)
        self._from_half = scaling(*np.divide(size_of(self.rgb), size_of(self._half)))

    @property
    def is_large(self) -> bool:
        """Whether a picture that fills little of it could still be recognised."""
        return min(size_of(self.grey)) > 1.5 * KEYPOINT_SIDE

    def within(self, quad: Array, side: int) -> Array:
        """What lies within four corners, straightened."""
        return straightened(self._half, mapped(np.linalg.inv(self._from_half), quad), side)[0]

    @cached_property
    def edges(self) -> Edges:
        return Edges(self._half, self._from_half)

    @cached_property
    def insets(self) -> list[Array]:
        """The corners of pictures on a plain ground."""
        return [mapped(self._from_half, quad) for quad in on_plain_ground(self._half)]

    @cached_property
    def boxes(self) -> list[Array]:
        """The insets that are rectangles, the largest first."""
        return sorted(filter(is_rectangle, self.insets), key=area, reverse=True)

    @cached_property
    def pasted(self) -> list[Array]:
        """The boxes that a program surely put there."""
        return [quad for quad in self.boxes if is_pasted(self.grey, quad)]

    @cached_property
    def quads(self) -> list[Array]:
        """The corners of all that may be the picture itself, the likeliest first."""
        lined = self.edges.quads(QUADS)
        if self.is_large and not self.pasted:  # Clutter has longer lines than a small print has.
            x, y = (side // 5 for side in size_of(self._half))
            middle = Edges(self._half[y:-y, x:-x], self._from_half @ shifting(x, y))
            lined += middle.quads(QUADS, may_be_cut=False)
        found = list(self.insets)
        for _, quad in sorted(lined, key=lambda one: -one[0]):
            if all(likeness(quad, known) < 0.95 for known in found):
                found.append(quad)
        return found

    def is_on_a_screen(self, outline: Array) -> bool:
        """Whether a program, and no camera, put a picture at about this place."""
        if any(likeness(quad, outline) > 0.8 for quad in self.pasted):
            return True
        # A dark picture on a dark page is no inset, but its edges are level and the page is flat.
        spread = cv2.morphologyEx(self.small_grey, cv2.MORPH_GRADIENT, np.ones((3, 3)))
        return bool((spread <= 1).mean() > 0.1) and any(
            likeness(quad, outline) > 0.8 and is_level(quad)
            for quad in self.quads[len(self.insets) :]
        )

    @cached_property
    def fingerprints(self) -> Fingerprints:
        """Of the whole and of each quad, turned and mirrored in all eight ways."""
        prints, places, side = [], [], 8 * fingerprint.SIDE
        for quad in [self.outline, *self.quads]:
            to_square = between(mapped(self.to_small, quad), corners(side, side))
            square = warped(self.small_grey, to_square, (side, side), cv2.INTER_LINEAR)
            grey = resize(square, fingerprint.SIDE, fingerprint.SIDE)
            for turns in range(4):
                turned, around = np.rot90(grey, turns), np.roll(quad, -turns, axis=0)
                prints += [turned, turned[:, ::-1]]
                places += [around, around[[1, 0, 3, 2]]]
        return Fingerprints(np.array(prints), codes(np.array(prints)), np.array(places))

    @cached_property
    def keypoints(self) -> list[Keypoints]:
        """Of the whole, of it as a crop, of the likeliest quads, and of all its finer detail."""
        found = [Keypoints.of(self.grey, KEYPOINT_SIDE, KEYPOINTS)]
        if max(self.grey.shape) > KEYPOINT_SIDE / 2:
            found.append(Keypoints.of(self.grey, KEYPOINT_SIDE // 2, KEYPOINTS // 2))
        mirrored = len(found) + bool(self.insets)
        for quad in self.quads[:2]:
            grey, back = straightened(self.grey, quad, 3 * KEYPOINT_SIDE // 4)
            found.append(Keypoints.of(grey, KEYPOINT_SIDE, 2 * KEYPOINTS // 3, back))
        found += [one.mirrored() for one in found[:mirrored]]
        if max(self.grey.shape) > 1.5 * KEYPOINT_SIDE:
            count = 3 * KEYPOINTS if self.is_large and not self.pasted else KEYPOINTS
            found.append(Keypoints.of(self.grey, SIDE // 2, count))
        return found
