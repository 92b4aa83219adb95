"""Draw a result's heat map over its picture."""

import cv2
import numpy as np

from retriever.arrays import Array, Box
from retriever.imaging.windows import cut_to, window_around
from retriever.results import Result

# The tint begins at the first oddity as yellow, and is red and at its strongest from the second.
COOL, HOT = 0.8, 2.0
YELLOW, RED = np.array([255, 214, 0]), np.array([230, 30, 20])
STRONGEST = 0.6


def with_heat(rgb: Array, result: Result) -> Array:
    """`rgb` shows the whole photo, or the object's window. Without a spot, it stays as it is."""
    if not (result.heat and result.spot and result.oddity):
        return rgb
    height, width = rgb.shape[:2]
    heat = result.heat.over(_shown(result), width, height)
    # A very odd picture is odd all over, so its scale stretches until the worst place stands out.
    level = ((heat / max(1, heat.max() / HOT) - COOL) / (HOT - COOL)).clip(0, 1)[..., None]
    tint = YELLOW + level * (RED - YELLOW)
    drawn = np.ascontiguousarray(rgb + STRONGEST * np.sqrt(level) * (tint - rgb), np.uint8)
    if result.is_odd:
        low, high = _corners(rgb, result, result.spot).tolist()
        cv2.rectangle(drawn, low, high, (255, 255, 255), max(1, width // 200))
    return drawn


def with_spot(rgb: Array, result: Result) -> Array:
    """With a box around an odd spot, which leaves the spot itself as it is."""
    if not (result.spot and result.is_odd):
        return rgb
    line, drawn = max(2, max(rgb.shape) // 150), rgb.copy()
    low, high = np.add(_corners(rgb, result, result.spot), [[-2 * line], [2 * line]]).tolist()
    cv2.rectangle(drawn, low, high, YELLOW.tolist(), line)
    return drawn


def _shown(result: Result) -> Box:
    size = result.photo_size
    return cut_to(window_around(result.box), *size) if result.box else (0, 0, *size)


def _corners(rgb: Array, result: Result, box: Box) -> Array:
    """Two opposite corners of a box of the photo, in the pixels of `rgb`."""
    shown, (x, y, across, down) = _shown(result), box
    corners = (np.array([[x, y], [x + across, y + down]]) - shown[:2]) * rgb.shape[1::-1]
    return np.asarray(corners // shown[2:])
