"""Measure how a picture was taken: how sharp it is, and how light."""

import math
from functools import cache

import cv2
import numpy as np

from retriever.arrays import Array
from retriever.imaging.picture import Picture

# Where each measure lies in a row.
SHARPNESS, DETAIL, TONES = 0, 1, slice(2, None)
MEASURES = 29
# A shaken camera blurs along one direction only, so each is measured and the worst counts.
DIRECTIONS = ((1, 0), (0, 1), (1, 1), (1, -1))
# Nearly all of a blurred edge's rise lies within this many pixels.
REACH = 8
# Tones are read from a grid of single pixels. Averaging would mix burnt-out ones with the rest.
GRID = 36
TONE_RANKS = np.array([0.1, 0.5, 0.9])
# The rim is thin, so that it shows the ground even in a tight crop.
RIM = 2
_INWARD = np.minimum(np.arange(GRID), np.arange(GRID)[::-1])
_DEPTH = np.minimum.outer(_INWARD, _INWARD).ravel()
_ZONE_OF = np.digitize(_DEPTH, [GRID // 3, RIM])
ZONES = [np.flatnonzero(np.equal(_ZONE_OF, zone)) for zone in range(3)]
_LIFTS = (256 * (3 * _ZONE_OF[:, None] + np.arange(3))).astype(np.uint16).ravel()
_RANKED = np.array(
    [
        3 * sum(map(len, ZONES[:number])) + channel * len(zone) + int(rank * len(zone))
        for number, zone in enumerate(ZONES)
        for rank in TONE_RANKS
        for channel in range(3)
    ]
)

Window = tuple[slice, slice]


def measure_conditions(picture: Picture) -> Array:
    """`MEASURES` numbers, as `float32`.

    `SHARPNESS` is the logarithm of how abrupt the edges are, whatever their contrast. `DETAIL` is
    that of the fine contrast, as a share of the brightness. Both are NaN for a tiny or blank
    picture. `TONES` are a dark, a middle and a light level of red, green and blue, from 0 to 255:
    in the middle of the picture, where an object lies; around that; and at the rim.

    >>> row = measure_conditions(Picture(np.full((40, 60, 3), (160, 80, 20), np.uint8)))
    >>> row[:5].tolist()
    [nan, nan, 160.0, 80.0, 20.0]
    """
    grid = cv2.resize(picture.rgb, (GRID, GRID), interpolation=cv2.INTER_NEAREST_EXACT)
    # Each zone's channel is lifted into a range of its own, so that one sort orders them all.
    tones = np.sort(grid.ravel() + _LIFTS, kind="stable")[_RANKED] % 256
    gray, sharpness, detail = picture.gray, math.nan, math.nan
    directions = DIRECTIONS if min(gray.shape) > 2 * REACH else ()
    if edges := [found for one in directions if (found := _edges(gray, *one))]:
        sharpness, fine = min(edges)
        detail = math.log(fine / (cv2.mean(gray)[0] + 1))
    return np.concatenate([(sharpness, detail), tones], dtype=np.float32)


def _edges(gray: Array, down: int, right: int) -> tuple[float, float] | None:
    """The sharpness and the fine contrast along one direction; None if nothing changes along it."""
    near, quarter, half, far = ((gray[one], gray[other]) for one, other in _pairs(down, right))
    jump, rise = cv2.norm(*near, cv2.NORM_INF), cv2.norm(*far, cv2.NORM_INF)
    if not (jump and rise):
        return None
    # This is the mean square of the second difference, which a smooth slope does not have.
    fine = math.sqrt(max(4 * _mean_square(*quarter) - _mean_square(*half), 0.01))
    # The strongest edge and all edges together err on different pictures, so both are heard.
    return math.log(jump / rise * fine / math.sqrt(_mean_square(*far))) / 2, fine


@cache
def _pairs(down: int, right: int) -> list[tuple[Window, Window]]:
    """Windows that lie one pixel apart, and then a quarter, a half and all of `REACH`."""

    def cut(shift: int) -> slice:
        return slice(shift, None) if shift >= 0 else slice(shift)

    return [
        ((cut(step * down), cut(step * right)), (cut(-step * down), cut(-step * right)))
        for step in (1, REACH // 4, REACH // 2, REACH)
    ]


def _mean_square(first: Array, second: Array) -> float:
    return cv2.norm(first, second, cv2.NORM_L2SQR) / first.size
