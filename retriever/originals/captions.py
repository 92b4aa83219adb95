"""Find the lettering and bars that one of two aligned pictures has and the other lacks."""

import cv2
import numpy as np

from retriever.arrays import Array, Mask
from retriever.originals.detail import WINDOW

# Lettering and bars have most of their pixels in two tones; a photo has not.
TWO_TONED = 0.6
# What is thicker than these shares of the picture is another picture.
THICKEST_BAR, THICKEST_STROKE = 0.3, 0.12
# Lettering changes a pixel by more than this many levels, and has that much detail.
INK, BOLD = 30, 10


def written_over(
    inside: Mask,
    differs: Mask,
    changed: Mask,
    greys: tuple[Array, Array],
    energies: tuple[Array, Array],
) -> list[Mask]:
    """Where each of two pictures has lettering or a bar that the other lacks."""
    window, side = np.ones((WINDOW, WINDOW)), min(inside.shape)
    joined = cv2.morphologyEx(differs.view(np.uint8), cv2.MORPH_CLOSE, window)
    count, parts, boxes, _ = cv2.connectedComponentsWithStats(joined)
    rim = ~cv2.erode(inside.view(np.uint8), window, borderValue=(0,)).view(bool)
    written = [np.zeros(inside.shape, np.uint8) for _ in greys]
    for number in range(1, count):
        x, y, width, height, _ = boxes[number]
        box = slice(y, y + height), slice(x, x + width)
        part = parts[box] == number
        ink = part & changed[box]
        if ink.sum() < 0.12 * part.sum() or _thickness(part) > THICKEST_BAR * side + 2 * WINDOW:
            continue
        is_bar = part.mean() > 0.75 or (part & rim[box]).any()
        is_thin = _thickness(ink) < THICKEST_STROKE * side + 4
        strength = [float(energy[box][part].mean()) for energy in energies]
        flat = [_two_toned(grey[box][ink], 3) > TWO_TONED for grey in greys]
        for this, other in ((0, 1), (1, 0)):
            is_bolder = strength[this] > max(2.5 * strength[other], BOLD**2)
            is_lettering = is_bolder and _two_toned(greys[this][box][ink], 14) > TWO_TONED
            if (is_lettering and (is_thin or is_bar)) or (is_bar and flat[this] > flat[other]):
                written[this][box] |= part
                break
    return [cv2.dilate(one, window).view(bool) for one in written]


def _thickness(mask: Mask) -> float:
    return 2 * float(cv2.distanceTransform(np.pad(mask, 1).view(np.uint8), cv2.DIST_C, 3).max())


def _two_toned(values: Array, reach: int) -> float:
    """The share of the values that lie within `reach` of the two commonest."""
    counts, share = np.bincount(values, minlength=256), 0
    for _ in range(2):
        near = np.convolve(counts, np.ones(2 * reach + 1, int), "same")
        peak = int(near.argmax())
        share += near[peak]
        counts[max(0, peak - reach) : peak + reach + 1] = 0
    return float(share / len(values))
