"""Find a picture on a ground of one colour: in a screenshot, in a frame, or on a table."""

import cv2
import numpy as np

from retriever.arrays import Array
from retriever.imaging.geometry import (
    area,
    filled,
    in_order,
    mapped,
    outline_of,
    reduced,
    sides,
    size_of,
)
from retriever.imaging.segment import border_colour, border_pixels

SIDE = 480
SMALLEST_SHARE = 0.015
# Colours within this many levels of the ground's are ground.
GROUND_TOLERANCE = 14
# Text is thinner than this share of the frame's shorter side, and a picture is thicker.
THINNEST = 0.04
SAMPLES = 24
# With these shares, nine in ten screenshots and prints have an only picture, and 1 in 200 photos.
PLAIN_BORDER, ONLY_SHARE, HOLES, PLAIN_AROUND = 0.5, 0.1, 0.2, 0.6


def on_plain_ground(rgb: Array) -> list[Array]:
    """The corners of pictures on a ground of one colour, and of pictures within their borders."""
    small, to_small = reduced(rgb, SIDE / max(rgb.shape[:2]))
    found = _peeled(small, outline_of(small))
    for _ in range(2):
        if inner := found and _peeled(small, found[0])[:1]:
            found = inner + found
    return [mapped(np.linalg.inv(to_small), quad) for quad in found]


def only_picture(rgb: Array) -> Array | None:
    """The corners of a picture that is all there is to see, as in a screenshot or on a table."""
    ground = np.array(border_colour(rgb))
    if np.mean(np.abs(border_pixels(rgb) - ground).max(axis=1) <= GROUND_TOLERANCE) < PLAIN_BORDER:
        return None
    plain = cv2.inRange(rgb, ground - GROUND_TOLERANCE, ground + GROUND_TOLERANCE) > 0
    for quad in on_plain_ground(rgb)[:1]:
        within = filled(quad, size_of(rgb)) > 0
        is_sizeable = ONLY_SHARE < within.mean() < 1
        if is_sizeable and plain[within].mean() < HOLES and plain[~within].mean() > PLAIN_AROUND:
            return quad
    return None


def _peeled(rgb: Array, outline: Array) -> list[Array]:
    """What stands out from the commonest colour along the inside of an outline, largest first."""
    within = filled(outline, size_of(rgb))

    def inward(pixels: int) -> Array:
        square = np.ones((2 * pixels + 1,) * 2, np.uint8)
        return cv2.erode(within, square, borderValue=(0,))

    core = inward(2)
    rim = rgb[core > inward(4)].astype(np.int16)
    if len(rim) < SAMPLES:
        return []
    tried, others = (rim[::step].T.copy() for step in (len(rim) // SAMPLES, 4))
    near = np.abs(others[:, None] - tried[..., None]).max(axis=0) <= GROUND_TOLERANCE // 2
    if near.mean(axis=1).max() < 0.4:
        return []
    ground = np.median(rim[::4][near[near.sum(axis=1).argmax()]], axis=0)
    plain = cv2.inRange(rgb, ground - GROUND_TOLERANCE, ground + GROUND_TOLERANCE)
    thick = np.ones((2 * round(THINNEST * min(rgb.shape[:2]) / 2) + 3,) * 2, np.uint8)
    solid = cv2.morphologyEx((plain == 0) * core, cv2.MORPH_OPEN, thick)
    parts = cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    quads = []
    for part in sorted(parts, key=cv2.contourArea, reverse=True)[:3]:
        hull = cv2.convexHull(part)
        if len(hull) < 4 or area(hull) < SMALLEST_SHARE * within.size:
            continue
        quad, box = cv2.approxPolyN(hull, 4).reshape(-1, 2), cv2.boxPoints(cv2.minAreaRect(hull))
        # Part of a picture may have the ground's colour, and leave a corner out.
        is_tighter = len(quad) == 4 and area(quad) < 0.97 * area(box)
        is_full = is_tighter and cv2.contourArea(part) > 0.9 * area(quad)
        quad = in_order(quad if is_full else box) + 0.5
        lengths = sides(quad)
        if area(quad) < 0.97 * core.sum() and lengths.min() > 0.2 * lengths.max():
            quads.append(quad)
    return quads


def is_rectangle(quad: Array) -> bool:
    lengths, diagonals = sides(quad), np.linalg.norm(quad[:2] - quad[2:], axis=1)
    return bool(max(*np.abs(lengths[:2] - lengths[2:]), np.ptp(diagonals)) < 0.002 * lengths.max())


def is_level(quad: Array) -> bool:
    """Whether every side runs along the frame's."""
    along = np.abs(np.roll(quad, -1, axis=0) - quad)
    return bool((along.min(axis=1) < 0.005 * along.max(axis=1)).all())


def is_pasted(grey: Array, quad: Array) -> bool:
    """Whether a picture fills this rectangle to its very sides, with a flat ground all round.

    No camera sees that. The box around an object or a print is a rectangle too, but is not filled.
    """
    gap, steps = 2.5 * max(1, max(grey.shape) / SIDE), np.linspace(0.05, 0.95, 60)[:, None]
    for start, end in zip(quad, np.roll(quad, -1, axis=0), strict=True):
        points, inward = start + steps * (end - start), (end - start)[::-1] * (-1, 1)
        inward *= gap / np.linalg.norm(inward)
        outer, inner = (points - inward).astype(int), (points + inward).astype(int)
        if (outer < 0).any() or (outer >= size_of(grey)).any():
            continue
        ground, picture = (
            grey[y, x].astype(int)
            for x, y in (outer.T, inner.clip(0, np.subtract(size_of(grey), 1)).T)
        )
        tone = np.median(ground)
        if np.mean(abs(ground - tone) <= 4) < 0.5 or np.mean(abs(picture - tone) > 4) < 0.75:
            return False
    return True
