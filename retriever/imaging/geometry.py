"""Transforms and outlines.

A transform is a 3 x 3 homography. Coordinates count from a picture's corner, so that its first
pixel's centre is at (0.5, 0.5) and resizing is a plain scaling.
"""

import math

import cv2
import numpy as np

from retriever.arrays import Array


def size_of(pixels: Array) -> tuple[int, int]:
    return pixels.shape[1], pixels.shape[0]


def corners(width: float, height: float) -> Array:
    """Clockwise from the top left."""
    return np.array([[0, 0], [width, 0], [width, height], [0, height]], np.float64)


def outline_of(pixels: Array) -> Array:
    return corners(*size_of(pixels))


def scaling(across: float, down: float | None = None) -> Array:
    return np.diag([across, across if down is None else down, 1.0])


def shifting(x: float, y: float) -> Array:
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1]], np.float64)


def between(quad: Array, other: Array) -> Array:
    """The transform that takes four corners to four others."""
    return cv2.getPerspectiveTransform(quad.astype(np.float32), other.astype(np.float32))


def mapped(transform: Array, points: Array) -> Array:
    moved = points @ transform[:, :2].T + transform[:, 2]
    result: Array = moved[:, :2] / moved[:, 2:]
    return result


def area(outline: Array) -> float:
    return float(cv2.contourArea(outline.astype(np.float32))) if len(outline) > 2 else 0.0


def common(outline: Array, other: Array) -> Array:
    """The corners of what two convex outlines share."""
    # OpenCV loses its way where sides coincide, so one outline is grown by a hair.
    grown = other + 1e-4 * (other - other.mean(axis=0))
    shared, points = cv2.intersectConvexConvex(outline.astype(np.float32), grown.astype(np.float32))
    return points.reshape(-1, 2).astype(np.float64) if shared > 0 else np.zeros((0, 2))


def share_within(outline: Array, other: Array) -> float:
    return area(common(outline, other)) / max(area(outline), 1e-9)


def likeness(outline: Array, other: Array) -> float:
    """What two outlines share, as a part of the larger."""
    return area(common(outline, other)) / max(area(outline), area(other), 1e-9)


def sides(quad: Array) -> Array:
    lengths: Array = np.linalg.norm(quad[[1, 2, 3, 0]] - quad, axis=1)
    return lengths


def in_order(quad: Array) -> Array:
    """Clockwise from the top left."""
    x, y = (quad - quad.mean(axis=0)).T
    quad = quad[np.argsort(np.arctan2(y, x))].astype(np.float64)
    along = np.roll(quad, -1, axis=0) - quad
    return np.roll(quad, -np.argmax(along[:, 0] / np.maximum(sides(quad), 1e-9)), axis=0)


def tilt_of(transform: Array) -> float:
    """Degrees from the nearest quarter turn, for a transform without perspective."""
    return abs((math.degrees(math.atan2(transform[1, 0], transform[0, 0])) + 45) % 90 - 45)


def slope_at(transform: Array, point: Array) -> Array:
    """The 2 x 2 matrix that the transform amounts to near a point."""
    near = mapped(transform, point + np.array([[0, 0], [1, 0], [0, 1]]))
    slope: Array = (near[1:] - near[0]).T
    return slope


def zoom_at(transform: Array, point: Array) -> float:
    return math.sqrt(abs(np.linalg.det(slope_at(transform, point))))


def reduced(pixels: Array, factor: float) -> tuple[Array, Array]:
    """The pixels made smaller without aliasing, and the transform to them."""
    width, height = size_of(pixels)
    across, down = max(1, round(width * factor)), max(1, round(height * factor))
    if factor >= 1:
        return pixels, np.eye(3)
    # Area resizing by a whole factor is many times quicker than by any other.
    while pixels.shape[1] >= 4 * across and pixels.shape[0] >= 4 * down:
        pixels = cv2.resize(pixels, (pixels.shape[1] // 2, pixels.shape[0] // 2))
    small = cv2.resize(pixels, (across, down), interpolation=cv2.INTER_AREA)
    return small, scaling(across / width, down / height)


def warped(pixels: Array, transform: Array, size: tuple[int, int], how: int | None = None) -> Array:
    """The pixels moved by a transform into a frame of this size. `how` is OpenCV's way to
    interpolate; by default it is smooth, and does not alias.
    """
    frame = corners(*size)
    if how is None:
        shown = mapped(np.linalg.inv(transform), frame)
        left, top = np.clip(shown.min(axis=0) - 8, 0, np.subtract(size_of(pixels), 1)).astype(int)
        right, bottom = np.maximum(shown.max(axis=0) + 8, (left + 1, top + 1)).astype(int)
        zoom = float((sides(frame) / np.maximum(sides(shown), 1e-9)).max())
        pixels, smaller = reduced(pixels[top:bottom, left:right], zoom if zoom < 0.8 else 1)
        transform = transform @ shifting(left, top) @ np.linalg.inv(smaller)
    by_centres = shifting(-0.5, -0.5) @ transform @ shifting(0.5, 0.5)
    flags = cv2.INTER_LINEAR if how is None else how
    return cv2.warpPerspective(pixels, by_centres, size, None, flags, cv2.BORDER_REPLICATE)


def straightened(pixels: Array, quad: Array, side: int) -> tuple[Array, Array]:
    """What lies within four corners as a rectangle of at most `side`, and the transform back."""
    lengths = sides(quad).reshape(2, 2).mean(axis=0)
    width, height = (max(1, round(n)) for n in lengths * min(1, side / lengths.max()))
    back = between(corners(width, height), quad)
    return warped(pixels, np.linalg.inv(back), (width, height)), back


def filled(outline: Array, size: tuple[int, int]) -> Array:
    """1 within a convex outline, and 0 around it."""
    mask = np.zeros(size[::-1], np.uint8)
    if len(outline):
        cv2.fillConvexPoly(mask, np.round(16 * (outline - 0.5)).astype(np.int32), (1,), shift=4)
    return mask


def blurred(values: Array, sigma: float) -> Array:
    return cv2.GaussianBlur(values, (0, 0), sigma) if sigma else values


def evened(grey: Array, sigma: float, floor: float) -> Array:
    """With the same brightness and contrast everywhere, so that faint parts count as strong ones
    do. Contrast below `floor` grey levels stays faint, since it is noise.
    """
    window = (2 * round(1.5 * sigma) + 1,) * 2
    detail = grey.astype(np.float32)
    detail -= cv2.blur(cv2.blur(detail, window), window)
    spread = cv2.blur(cv2.blur(detail * detail, window), window)
    even: Array = 128 + 48 * detail / np.sqrt(np.abs(spread) + floor**2)
    return even.clip(0, 255).astype(np.uint8)
