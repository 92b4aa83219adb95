"""Recognise a colour card: like rectangles of many colours, side by side in rows."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from .masks import Floats, Mask, Points, filled, grow, opened, outline, points_of, regions

# The change across three pixels, in any channel, that ends a chip: at least this, and this many
# times the photo's usual change.
MIN_STEP = 10
NOISE_MARGIN = 3
# In pixels.
MIN_CHIP_AREA = 60
# The share of its rectangle that a chip fills. An ellipse fills 0.79.
MIN_FILL = 0.88
MAX_SLENDERNESS = 3
# Neighbouring chips differ by less than this factor in area, and their centres are nearer than
# this many times their mean side.
SAME_AREA = 1.5
MAX_PITCH = 2.2
# Rows run along the chips' sides, within this angle in radians.
MAX_SKEW = 0.1
# A card has this many chips that differ by this distance in RGB. Diced or tiled goods repeat a few
# colours, so the distinct ones must also be this share of all.
MIN_COLORS = 4
OTHER_COLOR = 20
MIN_DISTINCT = 0.4
# The frame and the print on it, in chips' sides, for a frame that does not show on the ground.
FRAME = 0.4


@dataclass(frozen=True)
class Chip:
    corners: Floats
    side: float
    angle: float
    color: Floats


def find_chips(rgb: NDArray[np.uint8]) -> Mask:
    """The rectangles that the chips of any cards cover."""
    cards = np.zeros(rgb.shape[:2], np.uint8)
    for chips in _grids(_chips(rgb)):
        colors = np.array([chip.color for chip in chips])
        repeats = np.tril(np.linalg.norm(colors[:, None] - colors, axis=2) < OTHER_COLOR, -1)
        if np.sum(~repeats.any(axis=1)) >= max(MIN_COLORS, MIN_DISTINCT * len(chips)):
            corners = np.concatenate([chip.corners for chip in chips])
            _fill_rectangle(cards, corners, FRAME * chips[0].side)
    return cards.view(np.bool_)


def with_frames(chips: Mask, foreground: Mask) -> Mask:
    """The whole cards, without the objects that lean on them."""
    cards = chips.astype(np.uint8)
    for window, region in regions(filled(foreground | chips)):
        if (own := region & chips[window]).any():
            breadth = min(cv2.minAreaRect(points_of(own))[1])
            for at, card in regions(opened(region, breadth / 3)):
                if (card & own[at]).any():
                    corner = [window[n].start + at[n].start for n in (1, 0)]
                    _fill_rectangle(cards, outline(card) + np.array(corner), 0)
    return grow(cards.view(np.bool_), 2)


def _fill_rectangle(canvas: NDArray[np.uint8], points: Floats | Points, margin: float) -> None:
    center, (width, height), angle = cv2.minAreaRect(points.astype(np.float32))
    corners = cv2.boxPoints((center, (width + 2 * margin, height + 2 * margin), angle))
    cv2.fillConvexPoly(canvas, corners.round().astype(np.int32), (1,))


def _chips(rgb: NDArray[np.uint8]) -> list[Chip]:
    change = cv2.morphologyEx(cv2.blur(rgb, (3, 3)), cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    limit = max(MIN_STEP, NOISE_MARGIN * float(np.median(change[::8, ::8])))
    flat = np.asarray(cv2.inRange(change, np.zeros(3), np.full(3, limit, float))) > 0
    chips = []
    for window, patch in regions(flat, MIN_CHIP_AREA):
        if patch.size > flat.size / (2 * MIN_COLORS):
            continue
        rim = outline(patch) + np.array([window[1].start, window[0].start], np.int32)
        rectangle = cv2.minAreaRect(rim)
        breadth, length = sorted(rectangle[1])
        is_full = min(cv2.contourArea(rim), patch.sum()) > MIN_FILL * breadth * length
        if is_full and length < MAX_SLENDERNESS * breadth:
            color = np.array(cv2.mean(rgb[window], patch.view(np.uint8))[:3])
            # The blurred edge took two pixels from each side.
            side = (breadth * length) ** 0.5 + 4
            corners = np.asarray(cv2.boxPoints(rectangle), np.float32)
            chips.append(Chip(corners, side, np.radians(rectangle[2]), color))
    return chips


def _grids(chips: list[Chip]) -> list[list[Chip]]:
    """The groups in which each chip lies squarely beside another."""
    centers = np.array([chip.corners.mean(axis=0) @ [1, 1j] for chip in chips])
    sides, angles = np.array([chip.side for chip in chips]), np.array([c.angle for c in chips])
    free = np.ones(len(chips), bool)
    grids = []
    while free.any():
        members = [int(free.argmax())]
        free[members] = False
        for i in members:
            offsets = centers - centers[i]
            # Four times an angle is the same for all four sides of a rectangle.
            skews = np.angle(np.exp(4j * (np.array([np.angle(offsets), angles]) - angles[i]))) / 4
            beside = (np.abs(offsets) < MAX_PITCH * sides[i]) & (np.abs(skews) < MAX_SKEW).all(0)
            beside &= free & (np.abs(2 * np.log(sides / sides[i])) < np.log(SAME_AREA))
            members += np.flatnonzero(beside).tolist()
            free &= ~beside
        grids.append([chips[i] for i in members])
    return grids
