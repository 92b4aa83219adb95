"""From a photo to its objects: find the ground, lift the objects off it, split and name them."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray

from .coin import which_are_coins
from .foreground import MIN_AREA, Contrast, find_foreground, measure_contrast
from .found import Found
from .ground import estimate_ground
from .masks import Mask, axes, blur, filled, outline, ovalness, regions, solidity
from .split import draw, split

# The longer side at which objects are found. The pixel distances in this package assume it.
WORKING_SIDE = 1000
MIN_SIDE = 16
MIN_SHARPNESS = 0.045
SPECK_SHARE = 0.08
RULER_SLENDERNESS = 3.5
RULER_SPAN = 0.25
CLUMP_SIZE = 1.6
CLUMP_SOLIDITY = 0.9


@dataclass(frozen=True)
class Part:
    """A candidate object at the working size. `touching` says it was split from others."""

    found: Found
    area: int
    touching: bool


def find_objects(rgb: NDArray[np.uint8]) -> list[Found]:
    """Every object, coin and ruler in an upright RGB photo, in reading order.

    The list is empty for a bare ground, and for a photo that has no plain ground.
    """
    height, width = rgb.shape[:2]
    scale = min(1.0, WORKING_SIDE / max(height, width, 1))
    if min(height, width) * scale < MIN_SIDE:
        return []
    small = np.ascontiguousarray(rgb)
    if scale < 1:
        size = (round(width * scale), round(height * scale))
        small = np.asarray(cv2.resize(small, size, interpolation=cv2.INTER_AREA), np.uint8)

    ground = estimate_ground(small)
    if ground is None:
        return []
    contrast = measure_contrast(small, ground)
    parts = _without_specks(_parts(find_foreground(small, ground, contrast), contrast))
    found = _mark_clumps(parts)
    coins = which_are_coins(small, found)
    found = [replace(one, kind="coin") if i in coins else one for i, one in enumerate(found)]
    if scale < 1:
        found = [_enlarge(one, small.shape[:2], (height, width)) for one in found]
    return _reading_order(found)


def _parts(foreground: Mask, contrast: Contrast) -> list[Part]:
    height, width = foreground.shape
    sharpest = np.asarray(cv2.dilate(contrast.edge, np.ones((3, 3), np.uint8)))
    parts = []
    for window, region in regions(foreground, MIN_AREA, margin=4):
        pieces = split(region, contrast.light[window])
        for points in pieces:
            x, y, w, h = cv2.boundingRect(points)
            x, y, mask = x + window[1].start, y + window[0].start, filled(draw(points))
            xs, ys = (outline(mask) + np.array([x, y])).T
            on_edge = (xs == 0) | (ys == 0) | (xs == width - 1) | (ys == height - 1)
            thing = Found((x, y, w, h), mask, flaw="cut" if on_edge.any() else None)
            if _is_ruler(mask, max(height, width)):
                thing = replace(thing, kind="ruler")
            elif on_edge.all() or np.median(sharpest[ys, xs][~on_edge]) < MIN_SHARPNESS:
                continue
            elif on_edge.sum() > 0.3 * max(height, width) and on_edge.mean() > 0.4:
                # The table beyond the sheet, or the tray's wall.
                continue
            parts.append(Part(thing, int(np.count_nonzero(mask)), len(pieces) > 1))
    return parts


def _is_ruler(mask: Mask, frame_side: int) -> bool:
    if max(mask.shape) < RULER_SPAN * frame_side / 2**0.5:
        return False
    points = outline(mask)
    breadth, length = sorted(cv2.minAreaRect(points)[1])
    is_long = length > max(RULER_SPAN * frame_side, RULER_SLENDERNESS * breadth)
    # An ellipse fills 0.79 of its rectangle. A bar cut at a slant by the edge fills about 0.9.
    return is_long and cv2.contourArea(points) > 0.85 * length * breadth


def _without_specks(parts: list[Part]) -> list[Part]:
    areas = np.sort([part.area for part in parts if part.found.kind != "ruler"])
    if not areas.size:
        return parts
    # Weighting by diameter lets neither much dust nor one large coin set the typical size.
    weights = np.sqrt(areas)
    if len(areas) > 1:
        weights[-1] = min(weights[-1], 2 * weights[-2])
    typical = areas[np.searchsorted(np.cumsum(weights), weights.sum() / 2)]
    return [part for part in parts if part.area >= SPECK_SHARE * typical]


def _mark_clumps(parts: list[Part]) -> list[Found]:
    areas = [part.area for part in parts if part.found.kind != "ruler"]
    typical = float(np.median(areas)) if areas else 0.0
    found = []
    for part in parts:
        thing = part.found
        if thing.kind == "object" and thing.flaw is None and part.area > CLUMP_SIZE * typical:
            if solidity(thing.mask) < CLUMP_SOLIDITY:
                thing = replace(thing, flaw="clump")
        found.append(thing)
    return found


def _enlarge(thing: Found, small: tuple[int, ...], full: tuple[int, int]) -> Found:
    """The same object in the pixels of the photo that was passed in."""
    zoom_y, zoom_x = full[0] / small[0], full[1] / small[1]
    x, y, width, height = thing.box
    left, top = int(x * zoom_x), int(y * zoom_y)
    right = min(full[1], int(np.ceil((x + width) * zoom_x)))
    bottom = min(full[0], int(np.ceil((y + height) * zoom_y)))
    # Pixel centres map onto pixel centres; the 1 is the padding.
    to_small = np.array(
        [
            [1 / zoom_x, 0, (left + 0.5) / zoom_x - 0.5 - x + 1],
            [0, 1 / zoom_y, (top + 0.5) / zoom_y - 0.5 - y + 1],
        ]
    )
    cover = cv2.warpAffine(
        blur(np.pad(thing.mask, 1), 0.5),
        to_small,
        (right - left, bottom - top),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
    )
    mask = np.asarray(cover > 0.5)
    dx, dy, width, height = cv2.boundingRect(mask.view(np.uint8))
    mask = filled(np.ascontiguousarray(mask[dy : dy + height, dx : dx + width]))
    return replace(thing, box=(left + dx, top + dy, width, height), mask=mask)


def _reading_order(found: list[Found]) -> list[Found]:
    """Rows from the top, each from the left. A row is about as tall as a typical object."""
    if not found:
        return []
    reach = 0.75 * float(np.median([one.box[3] for one in found]))
    rows: list[list[Found]] = []
    row_middle = -np.inf
    for one in sorted(found, key=lambda one: (one.box[1] + one.box[3] / 2, one.box[0])):
        middle = one.box[1] + one.box[3] / 2
        if middle > row_middle + reach:
            rows.append([])
            row_middle = middle
        rows[-1].append(one)
    return [one for row in rows for one in sorted(row, key=lambda one: one.box)]
