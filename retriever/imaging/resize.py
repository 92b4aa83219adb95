"""Resizing that is fast and does not alias."""

import cv2

from retriever.arrays import Array


def resize(pixels: Array, width: int, height: int) -> Array:
    """Halve by area while that fits, then interpolate.

    Area resizing by a whole factor is vectorised in OpenCV. By any other factor it is about ten
    times slower, which would cost more than the network does.
    """
    while True:
        halve_x, halve_y = pixels.shape[1] >= 2 * width, pixels.shape[0] >= 2 * height
        if not (halve_x or halve_y):
            break
        # At exactly one half, linear interpolation is the mean of each pair.
        pixels = cv2.resize(pixels, None, fx=0.5 if halve_x else 1, fy=0.5 if halve_y else 1)
    if pixels.shape[:2] == (height, width):
        return pixels
    return cv2.resize(pixels, (width, height))


def fit(pixels: Array, side: int) -> Array:
    """Resize, up or down, so that the longer side is `side`."""
    height, width = pixels.shape[:2]
    factor = side / max(height, width)
    return resize(pixels, max(1, round(width * factor)), max(1, round(height * factor)))


def shrink(pixels: Array, side: int) -> Array:
    """Like `fit`, but never enlarges."""
    return fit(pixels, side) if max(pixels.shape[:2]) > side else pixels
