"""Tell objects from the ground and from their own shadows.

A shadow keeps the ground's hue, is darker, and fades softly. So an object is whatever has another
hue, is lighter, is darker than any shadow, or is enclosed by a sharp edge.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from .ground import BLACK_LEVEL, Ground
from .masks import Floats, Mask, blur, depth, disc, filled, grow, regions, shrink, solidity

MIN_TINT = 0.045
MIN_GLOW = 0.16
MIN_EDGE = 0.05
NOISE_MARGIN = 4.5
DEEPEST_SHADOW = -0.75
MIN_AREA = 20
COLORED = 1.8


@dataclass(frozen=True)
class Contrast:
    """How each pixel differs from the ground under it."""

    light: Floats
    """Log of the ratio of their lightness."""
    tint: Floats
    """The angle between their colours, about in radians. A shadow leaves it near 0."""
    edge: Floats
    """The slope of `light`, for each pixel's step."""


def measure_contrast(rgb: NDArray[np.uint8], ground: Ground) -> Contrast:
    size = rgb.shape[1::-1]
    seen = [blur(plane, 0.7) for plane in cv2.split(rgb)]
    strength = np.linalg.norm(ground.color + BLACK_LEVEL, axis=2)
    hue = [cv2.resize((ground.color[..., c] + BLACK_LEVEL) / strength, size) for c in range(3)]
    for plane in seen:
        plane += BLACK_LEVEL
    expected = np.asarray(cv2.resize(strength, size), np.float32)
    along = seen[0] * hue[0] + seen[1] * hue[1] + seen[2] * hue[2]
    squared = seen[0] ** 2 + seen[1] ** 2 + seen[2] ** 2
    total = np.sqrt(squared)
    aside = np.sqrt(np.abs(squared - along**2))
    light = np.log(total / expected)
    dx, dy = (cv2.Sobel(light, cv2.CV_32F, x, 1 - x, scale=1 / 8) for x in (1, 0))
    tint = aside / (0.7 * total + 0.3 * expected)
    return Contrast(light, tint, np.asarray(cv2.magnitude(dx, dy)))


def find_foreground(rgb: NDArray[np.uint8], ground: Ground, contrast: Contrast) -> Mask:
    """The pixels of all objects. Gaps between touching ones stay open."""
    light, tint, edge = contrast.light, contrast.tint, contrast.edge

    def limit(cue: Floats, floor: float) -> float:
        sample = cv2.resize(cue, ground.bare.shape[::-1], interpolation=cv2.INTER_NEAREST)
        return max(floor, NOISE_MARGIN * float(np.median(np.abs(sample[ground.bare]))))

    tint_limit, glow_limit = limit(tint, MIN_TINT), limit(light, MIN_GLOW)
    edge_limit = limit(edge, MIN_EDGE)
    tinted = tint[tint > tint_limit]
    if tinted.size:
        # Strongly coloured objects colour their shadows too.
        tint_limit = max(tint_limit, 0.3 * float(np.percentile(tinted, 75)))
    evidence = np.maximum(tint / tint_limit, light / glow_limit)
    distinct = (evidence > 1) | (light < DEEPEST_SHADOW)
    busy = distinct | (edge > edge_limit)

    foreground = np.zeros(busy.shape, bool)
    for window, region in regions(busy, 3 * MIN_AREA, margin=4):
        local = Contrast(light[window], tint[window], edge[window])
        body = _close_holes(region, local, evidence[window])
        foreground[window] |= _trace(rgb[window], body, local, evidence[window])
    return foreground


def _close_holes(region: Mask, contrast: Contrast, evidence: Floats) -> Mask:
    """Fill the patches of an object that resemble the ground, but not the gaps in a heap."""
    whole = filled(region)
    if solidity(whole) > 0.93:
        return whole
    thickness = float(depth(region).max())
    plain_limit = max(0.65, 0.35 * float(np.median(evidence[region])))
    body = whole.copy()
    for window, hole in regions(whole & ~region):
        plain = evidence[window][hole].mean() < plain_limit
        lit = abs(contrast.light[window][hole].mean()) < 0.12
        if plain and (lit or depth(hole).max() < thickness):
            body[window] &= ~hole
    return body


def _trace(rgb: NDArray[np.uint8], body: Mask, contrast: Contrast, evidence: Floats) -> Mask:
    """Pull a generous outline in to the strongest edge."""
    nearby = cv2.dilate(evidence, np.ones((11, 11), np.uint8))
    sure = (evidence > np.maximum(1, 0.4 * nearby)) | (
        (contrast.light < DEEPEST_SHADOW * 0.8) & (nearby < COLORED)
    )
    inside = (shrink(body, 1) & sure) | shrink(body, 7)
    inside = grow(shrink(inside, 1), 1) & shrink(body, 2)
    if not inside.any():
        return inside
    markers = np.where(inside, 2, ~body).astype(np.int32)
    # OpenCV's watershed overwrites the outermost pixels.
    markers = np.pad(markers, 1, mode="edge")
    cv2.watershed(cv2.copyMakeBorder(rgb, 1, 1, 1, 1, cv2.BORDER_REPLICATE), markers)
    labels = markers[1:-1, 1:-1]
    cover = (labels == 2) + 0.5 * (labels == -1)
    return blur(cover, 1.0) > 0.5
