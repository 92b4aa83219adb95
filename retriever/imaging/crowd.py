"""Notice that a photo taken as one object shows several.

Every whole photo comes through here, so this reads the segmentation that it already has, and looks
closer only where that leaves a doubt.
"""

import math
from collections.abc import Callable, Sequence

import cv2
import numpy as np

from retriever.arrays import Array
from retriever.imaging.picture import Picture
from retriever.imaging.segment import TRAY_THINGS, Segmentation, on_even_ground
from retriever.imaging.trays import find_objects
from retriever.imaging.trays.masks import axes, depth, draw, ovalness, solidity
from retriever.imaging.trays.split import split_at_necks

# Enough pixels for the object finder to tell goods from specks.
CLOSER_SIDE = 512
# So many like seeds are a tray, however much of it is one clump.
HEAP = 20
# What lies nearer to the main object than this share of its size may be part of it.
CLEAR = 0.25
# A single seed fills this much of its convex hull.
WHOLE = 0.88
# The goods of one tray differ from their median area by less than this factor.
ALIKE = 2.0
# Of two things, the smaller is a chip or a neighbour if their areas differ by more.
PAIR = 2.5
# In pixels: too large for a speck or a dull patch, wherever it lies.
PLAIN_SEED = 25
# An outline that fills this much of its convex hull is one object.
CONVEX = 0.95
# Touching seeds come apart when their mask is worn down to this share of its thickness.
CORE = 0.75
# A seed's length over its width, and so a cluster's area over that of one disc in each core.
# Petals and leaflets are more slender.
MAX_SPREAD = 2.4
# The mean ovalness of touching seeds, and the share of them that is alike.
OVAL, MOSTLY = 0.95, 0.7
# An outline that fills this much of its rectangle, and of the photo, may be a sheet.
BOXY, SHEET_COVER = 0.93, 0.2
# The share of each side that a scanner's edge or a table may take.
MARGIN = 0.12
# Seeds on a sheet differ from it by this much in L*a*b*. The specks of a bare surface do not.
BOLD = 12.0


def looks_like_tray(picture: Picture, sharper: Callable[[], Array]) -> bool:
    """Whether several objects lie on a plain ground: two or more apart, or three that touch.

    `sharper` gives the same view with about `CLOSER_SIDE` pixels a side, to settle a doubt.
    """
    seen = picture.segmentation
    if seen.is_tray:
        return True
    if seen.apart is not None:
        if seen.outline is not None and _is_cluster(seen.outline, seen.hull, seen.apart):
            return True
        if _has_strays(seen, seen.apart):
            return _has_goods(sharper())
    return _is_framed(picture) and _has_goods(sharper())


def _has_strays(seen: Segmentation, apart: Array) -> bool:
    """Whether there is a like second object, or small like things beside a coin or a heap."""
    outlines = cv2.findContours(apart, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    inner = [one for one in outlines if len(one) > 3 and not _touches_edge(one, apart)]
    if len(inner) < 2:
        return False
    areas = sorted(map(_pixels, inner))
    if seen.things == 2 and areas[-1] < PAIR * areas[-2]:
        return True
    if _alike([area for area in areas if area > PLAIN_SEED]) >= TRAY_THINGS:
        return True
    if seen.outline is not None:
        hull, clear = seen.hull, CLEAR * _pixels(seen.outline) ** 0.5
        inner = [o for o in inner if -cv2.pointPolygonTest(hull, o[0, 0].tolist(), True) > clear]
    return _alike([_pixels(one) for one in inner]) >= 2


def _has_goods(rgb: Array) -> bool:
    """Whether the object finder sees seed-like things of one size, and little else."""
    things = [one for one in find_objects(rgb) if one.kind == "object"]
    areas = [int(one.mask.sum()) for one in things if not one.flaw and solidity(one.mask) > WHOLE]
    is_most = sum(areas) > sum(int(one.mask.sum()) for one in things) / 2
    return _alike(areas) >= (max(2, len(things) / 2) if is_most else HEAP)


def _is_framed(picture: Picture) -> bool:
    """Whether things lie inside an edge that hides their ground, or passes for the object."""
    outline, lab = picture.contour, picture.lab8
    if outline is not None:
        area = cv2.contourArea(outline)
        is_large = area > SHEET_COVER * lab.shape[0] * lab.shape[1]
        if is_large and area > BOXY * math.prod(cv2.minAreaRect(picture.segmentation.hull)[1]):
            lab = lab[picture.window]
        elif not _touches_edge(outline, lab):
            return False
    rows, columns = (round(MARGIN * side) for side in lab.shape[:2])
    middle = np.ascontiguousarray(lab[rows:-rows, columns:-columns])
    return bool(middle.size) and on_even_ground(middle, BOLD).things > 1


def _is_cluster(outline: Array, hull: Array, apart: Array) -> bool:
    if cv2.contourArea(outline) > CONVEX * cv2.contourArea(hull):
        return False
    x, y, width, height = cv2.boundingRect(outline)
    region = apart[y : y + height, x : x + width] > 0
    thickness = depth(region)
    radius = float(thickness.max())
    cores = cv2.connectedComponents((thickness > CORE * radius).view(np.uint8))[0] - 1
    if cores < TRAY_THINGS or np.count_nonzero(region) > MAX_SPREAD * cores * np.pi * radius**2:
        return False
    parts = split_at_necks(region)
    areas = [len(part) for part in parts]
    seeds = [draw(part) for part in parts]
    oval = np.average([ovalness(seed) for seed in seeds], weights=areas)
    is_plump = np.median([np.divide(*axes(seed)) for seed in seeds]) < MAX_SPREAD
    return bool(oval > OVAL and is_plump and _alike(areas) >= max(TRAY_THINGS, MOSTLY * len(parts)))


def _pixels(outline: Array) -> float:
    """Those inside the outline and on it, by Pick's theorem."""
    return cv2.contourArea(outline) + len(outline) / 2 + 1


def _alike(areas: Sequence[float]) -> int:
    usual = sorted(areas)[len(areas) // 2] if areas else 0
    return sum(usual / ALIKE < area < usual * ALIKE for area in areas)


def _touches_edge(outline: Array, image: Array) -> bool:
    x, y, width, height = cv2.boundingRect(outline)
    return bool(min(x, y, image.shape[1] - x - width, image.shape[0] - y - height) == 0)
