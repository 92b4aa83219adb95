"""Morphology and measurements on boolean masks."""

from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from retriever.imaging.geometry import blurred

Mask = NDArray[np.bool_]
Floats = NDArray[np.floating[Any]]
Points = NDArray[np.int32]
Window = tuple[slice, slice]


def disc(radius: int) -> NDArray[np.uint8]:
    y, x = np.ogrid[-radius : radius + 1, -radius : radius + 1]
    return np.asarray(x * x + y * y <= radius * (radius + 0.8), np.uint8)


def grow(mask: Mask, radius: int) -> Mask:
    return np.asarray(cv2.dilate(mask.view(np.uint8), disc(radius))).view(np.bool_)


def shrink(mask: Mask, radius: int) -> Mask:
    return np.asarray(cv2.erode(mask.view(np.uint8), disc(radius))).view(np.bool_)


def blur(image: NDArray[Any], sigma: float) -> Floats:
    return blurred(image.astype(np.float32, copy=False), sigma)


def depth(mask: Mask) -> Floats:
    """Each pixel's distance to the nearest one outside the mask or the array."""
    padded = cv2.copyMakeBorder(mask.view(np.uint8), 1, 1, 1, 1, cv2.BORDER_CONSTANT)
    return np.asarray(cv2.distanceTransform(padded, cv2.DIST_L2, 5), np.float32)[1:-1, 1:-1]


def distance_to(mask: Mask) -> Floats:
    """Each pixel's distance to the nearest one in the mask."""
    return np.asarray(cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, 5), np.float32)


def opened(mask: Mask, radius: float) -> Mask:
    """What a disc of this radius can reach without leaving the mask."""
    return mask & (distance_to(depth(mask) > radius) <= radius + 1)


def filled(mask: Mask) -> Mask:
    """The mask without its holes."""
    contours, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    canvas = np.zeros(mask.shape, np.uint8)
    cv2.drawContours(canvas, contours, -1, (1,), cv2.FILLED)
    return canvas.view(np.bool_)


def regions(mask: Mask, min_area: float = 1, margin: int = 0) -> Iterator[tuple[Window, Mask]]:
    """Each connected region's window, widened by `margin`, and its mask inside that window."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    for label in np.flatnonzero(stats[1:, cv2.CC_STAT_AREA] >= min_area) + 1:
        x, y, width, height = stats[label, :4].tolist()
        window = (
            slice(max(0, y - margin), y + height + margin),
            slice(max(0, x - margin), x + width + margin),
        )
        yield window, labels[window] == label


def points_of(mask: Mask) -> Points:
    """The x, y of every pixel in the mask, shape (n, 2)."""
    return np.ascontiguousarray(np.argwhere(mask)[:, ::-1], np.int32)


def draw(points: Points) -> Mask:
    """The tightest mask that holds these x, y."""
    x, y, width, height = cv2.boundingRect(points)
    mask = np.zeros((height, width), bool)
    mask[points[:, 1] - y, points[:, 0] - x] = True
    return mask


def outline(mask: Mask) -> Points:
    """The x, y of every pixel along the longest outer contour, shape (n, 2)."""
    contours, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    return np.asarray(max(contours, key=len), np.int32)[:, 0]


def solidity(mask: Mask) -> float:
    """The share of its convex hull that the outline encloses."""
    points = outline(mask)
    return (cv2.contourArea(points) + 1) / (cv2.contourArea(cv2.convexHull(points)) + 1)


def axes(mask: Mask) -> tuple[float, float]:
    """Length and width of the ellipse with the mask's second moments."""
    m = cv2.moments(mask.view(np.uint8), binaryImage=True)
    mean = (m["mu20"] + m["mu02"]) / 2
    swing = float(np.hypot((m["mu20"] - m["mu02"]) / 2, m["mu11"]))
    # A pixel is a unit square, whose own variance is 1/12.
    length, width = (4 * ((mean + s) / m["m00"] + 1 / 12) ** 0.5 for s in (swing, -swing))
    return length, width


def ovalness(mask: Mask) -> float:
    """Area over that of the ellipse with the same moments: 1 for an ellipse, else less."""
    length, width = axes(mask)
    return int(np.count_nonzero(mask)) / (np.pi / 4 * length * width)
