"""Tell from their pixels whether two photos are copies of one picture, or shots of one scene."""

import cv2
import numpy as np

from retriever.arrays import Array
from retriever.imaging.geometry import blurred
from retriever.imaging.resize import shrink

COARSE_SIDE, FINE_SIDE = 64, 384
# Half-size, quality-60 copies stayed under 0.5 on seven sets, and different objects over 0.9.
MAX_DIFFERENCE = 0.6
# Compression alone, down to quality 30, stayed under this on all but the tiniest images.
MAX_DIFFERENCE_AT_ONE_SIZE = 0.45
FLAT_DETAIL = 8
MAX_COLOUR_SHIFT = 25
CORNERS, CORNER_SIDE = 300, 480
MIN_AGREEING, MIN_AGREEING_SHARE = 20, 0.2


def are_copies(one: Array, other: Array) -> bool:
    """Compare coarsely, and then finely enough to tell two small beans on one ground apart."""
    side = min(max(one.shape[:2]), max(other.shape[:2]))
    fine = min(FINE_SIDE, side // 2)
    sides = [min(side, COARSE_SIDE), *([fine] if fine > 1.5 * COARSE_SIDE else [])]
    limit = MAX_DIFFERENCE_AT_ONE_SIZE if one.shape == other.shape else MAX_DIFFERENCE
    return all(_are_alike(one, other, side, limit) for side in sides)


def _are_alike(one: Array, other: Array, side: int, limit: float) -> bool:
    """Compression errs a little, and more at edges. Another object differs by all its detail."""
    factor = side / max(one.shape[:2])
    size = [max(1, round(factor * length)) for length in one.shape[1::-1]]
    a, b = (
        blurred(cv2.resize(rgb, size, interpolation=cv2.INTER_AREA).astype(np.float32), 0.8)
        for rgb in (one, other)
    )
    if side <= COARSE_SIDE and np.abs(blurred(a - b, 4)).max() > MAX_COLOUR_SHIFT:
        return False
    a, b = (cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY) for rgb in (a, b))
    mean = (a + b) / 2
    detail = np.sqrt(blurred(np.square(mean - blurred(mean, 2)), 2))
    return bool((np.sqrt(blurred(np.square(a - b), 2)) / (detail + FLAT_DETAIL)).max() < limit)


def corners(rgb: Array) -> tuple[Array, Array | None]:
    """ORB key points' positions and codes."""
    grey = cv2.cvtColor(shrink(rgb, CORNER_SIDE), cv2.COLOR_RGB2GRAY)
    if min(grey.shape) < 32:
        return np.zeros((0, 2)), None
    points, codes = cv2.ORB.create(CORNERS, fastThreshold=8).detectAndCompute(grey, None)
    return np.array([point.pt for point in points], np.float32), codes


def are_near_shots(one: tuple[Array, Array | None], other: tuple[Array, Array | None]) -> bool:
    """Whether many corners match, and agree on one shift, turn and zoom."""
    if one[1] is None or other[1] is None:
        return False
    pairs = cv2.BFMatcher(cv2.NORM_HAMMING, crossCheck=True).match(one[1], other[1])
    needed = max(MIN_AGREEING, MIN_AGREEING_SHARE * min(len(one[0]), len(other[0])))
    if len(pairs) < needed:
        return False
    here, there = one[0][[p.queryIdx for p in pairs]], other[0][[p.trainIdx for p in pairs]]
    return bool(cv2.estimateAffinePartial2D(here, there)[1].sum() >= needed)
