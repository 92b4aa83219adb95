"""`Copy`: the picture whose original is wanted, and the views by which it is looked for."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from retriever.arrays import Array
from retriever.imaging.fingerprint import SIDE as PRINT_SIDE
from retriever.imaging.picture import SCENE_SIDE
from retriever.imaging.resize import resize, shrink
from retriever.originals.geometry import (
    between,
    corners,
    likeness,
    mapped,
    outline_of,
    reduced,
    size_of,
    straightened,
    warped,
)
from retriever.originals.insets import Edges, on_plain_ground
from retriever.originals.keypoints import Keypoints

SIDE = 1600
"""A print may fill little of a phone's photo, so the copy is kept in this many pixels."""
KEYPOINT_SIDE, CLOSE_SIDE = 352, 800
MOST_QUADS, DESCRIBED_QUADS = 16, 4


@dataclass(frozen=True)
class View:
    """Pixels to search with. The higher its `weight`, the more of its matches are tried."""

    name: str
    rgb: Array
    weight: float


class Copy:
    def __init__(self, rgb: Array) -> None:
        self.rgb = shrink(rgb, SIDE)
        self.grey = cv2.cvtColor(self.rgb, cv2.COLOR_RGB2GRAY)
        self.outline = outline_of(self.rgb)
        self._small = shrink(self.rgb, SIDE // 2)

    @cached_property
    def edges(self) -> Edges:
        return Edges(self._small, len(self.rgb) / len(self._small))

    @cached_property
    def insets(self) -> list[Array]:
        """The corners of pictures on a plain ground."""
        return [quad * len(self.rgb) / len(self._small) for quad in on_plain_ground(self._small)]

    @cached_property
    def quads(self) -> list[Array]:
        """The corners of all that may be the picture itself, the likeliest first."""
        found = list(self.insets)
        for quad in self.edges.quads(MOST_QUADS):
            if all(likeness(quad, known) < 0.95 for known in found):
                found.append(quad)
        return found

    def _within(self, quad: Array) -> Array:
        return straightened(self._small, quad * len(self._small) / len(self.rgb), SCENE_SIDE)[0]

    def _window(self, x: float, y: float, width: float, height: float) -> Array:
        """In shares of the sides."""
        return self._within((corners(width, height) + np.array([x, y])) * size_of(self.rgb))

    def views(self) -> list[View]:
        """The likeliest first."""
        whole = shrink(self._small, SCENE_SIDE)
        views = [View("whole", whole, 4), View("mirrored", whole[:, ::-1], 1)]
        views += [View("turned", np.rot90(whole, turns), 1) for turns in (1, 2, 3)]
        for number, quad in enumerate(self.quads[:DESCRIBED_QUADS]):
            inset = self._within(quad)
            views.append(View(f"inset{number}", inset, 2 / (1 + number)))
            if not number:
                views += [View("inset turned", np.rot90(inset, turns), 0.5) for turns in (1, 3)]
        # In a crop, everything is larger than the index has seen it.
        for name, more in (("padded", 0.25), ("padded more", 0.6)):
            down, across = (round(more * side) for side in whole.shape[:2])
            padded = cv2.copyMakeBorder(whole, down, down, across, across, cv2.BORDER_REFLECT)
            views.append(View(name, padded, 2))
        views.append(View("middle", self._window(0, 0.22, 1, 0.56), 1))
        for share in (0.7, 0.5, 0.3):
            views.append(
                View(
                    f"centre{share}",
                    self._window((1 - share) / 2, (1 - share) / 2, share, share),
                    1,
                )
            )
        width, height = size_of(self.rgb)
        if height > 1.5 * width:
            tall = 0.8 * width / height
            views += [
                View("tall", self._window(0, y * (1 - tall), 1, tall), 0.5)
                for y in (0.15, 0.5, 0.85)
            ]
        elif max(width, height) > CLOSE_SIDE:
            spots = [(x, y) for x in (0.05, 0.45) for y in (0.05, 0.45)]
            views += [View("corner", self._window(x, y, 0.5, 0.5), 0.3) for x, y in spots]
        return views

    @cached_property
    def fingerprints(self) -> tuple[Array, Array]:
        """Of the whole and of each quad, turned and mirrored in all eight ways; and for each, the
        corners in the copy that its own corners stand for.
        """
        prints, places = [], []
        small, to_small = reduced(self.grey, 2 * PRINT_SIDE * 8 / max(self.grey.shape))
        square = corners(8 * PRINT_SIDE, 8 * PRINT_SIDE)
        for quad in [self.outline, *self.quads]:
            to_square = between(mapped(to_small, quad), square)
            grey = warped(small, to_square, (8 * PRINT_SIDE,) * 2, cv2.INTER_LINEAR)
            grey = resize(grey, PRINT_SIDE, PRINT_SIDE)
            for turns in range(4):
                turned, around = np.rot90(grey, turns), np.roll(quad, -turns, axis=0)
                prints += [turned, turned[:, ::-1]]
                places += [around, around[[1, 0, 3, 2]]]
        return np.array(prints), np.array(places)

    @cached_property
    def keypoints(self) -> list[Keypoints]:
        """Of the whole as a crop's and as a scene's, and of the likeliest insets."""
        found = [Keypoints.of(self.grey, KEYPOINT_SIDE, 500)]
        if max(self.grey.shape) > KEYPOINT_SIDE / 2:
            found.append(Keypoints.of(self.grey, KEYPOINT_SIDE // 2, 300))
        for quad in self.quads[:2]:
            grey, back = straightened(self.grey, quad, 3 * KEYPOINT_SIDE // 4)
            found.append(Keypoints.of(grey, KEYPOINT_SIDE, 350, back))
        found += [one.mirrored() for one in found[: 3 if self.insets else 2]]
        if max(self.grey.shape) > 1.5 * KEYPOINT_SIDE:
            found.append(Keypoints.of(self.grey, CLOSE_SIDE, 1500))
        return found
