"""The object's size and outline."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from retriever import Array, Descriptor, Picture

OUTLINE_POINTS = 128
HARMONICS = 12
# The power of the central moments in each of Hu's invariants. Its root evens out their ranges.
HU_DEGREES = np.array([1, 2, 2, 2, 4, 3, 4])
WORDS = {
    "length": ("shorter", "longer"),
    "width": ("narrower", "wider"),
    "area": ("smaller", "larger"),
    "elongation": ("stubbier", "more slender"),
    "roundness": ("less round", "rounder"),
    "solidity": ("more dented", "less dented"),
}


@dataclass(frozen=True)
class Shape(Descriptor):
    """Halać's sixteen features, with solidity, Hu moments and the outline's Fourier spectrum.

    Turning, mirroring and moving the object change none but the photo's colour. Lengths are in
    `Picture.unit`: millimetres if a scale was given, or else relative to the photo's frame.
    """

    standardize = True
    weight = 0.3
    features = (
        *("eccentricity", "major axis", "roundness", "perimeter", "length", "width"),
        *("elongation", "circularity", "area", "equivalent radius"),
        *(
            f"{what} {channel}"
            for what in ("object", "photo")
            for channel in ("red", "green", "blue")
        ),
        "solidity",
        *(f"Hu moment {n + 1}" for n in range(7)),
        *(f"outline harmonic {n + 1}" for n in range(HARMONICS)),
        *(f"radius harmonic {n + 1}" for n in range(HARMONICS)),
    )
    words = WORDS

    def describe(self, picture: Picture) -> Array | None:
        outline, pose, unit = picture.contour, picture.pose, picture.unit
        if outline is None or pose is None:
            return None
        m = cv2.moments(outline)
        spread = math.hypot(m["mu20"] - m["mu02"], 2 * m["mu11"])
        major, minor = ((m["mu20"] + m["mu02"] + way * spread) / (2 * m["m00"]) for way in (1, -1))
        mask = picture.mask[picture.window].view(np.uint8)
        area = cv2.countNonZero(mask)
        # A staircase of pixels is up to 8% longer than the curve that it follows.
        perimeter = cv2.arcLength(cv2.approxPolyDP(outline, 0.9, True), True) + math.pi
        hu = np.abs(cv2.HuMoments(m).ravel()) ** (1 / HU_DEGREES)
        measures = [
            math.sqrt(max(0, 1 - minor / major)),
            4 * math.sqrt(major) * unit,
            4 * math.pi * area / perimeter**2,
            perimeter * unit,
            pose.length * unit,
            pose.width * unit,
            pose.length / pose.width,
            area / perimeter**2,
            area * unit**2,
            math.sqrt(area / math.pi) * unit,
            *cv2.mean(picture.rgb[picture.window], mask)[:3],
            *cv2.mean(picture.photo)[:3],
            m["m00"] / cv2.contourArea(cv2.convexHull(outline)),
        ]
        return np.concatenate([measures, hu, *_spectra(outline)])


def _spectra(outline: Array) -> tuple[Array, Array]:
    """Harmonics of the outline, and of its distance from the centre, relative to its size."""
    points = outline[:, 0] + 1j * outline[:, 1]
    points = np.append(points, points[0])
    along = np.append(0, np.abs(points[1:] - points[:-1]).cumsum())
    even = np.interp(np.arange(OUTLINE_POINTS) * (along[-1] / OUTLINE_POINTS), along, points)
    even -= even.mean()
    radii = np.abs(even)
    whole, radial = np.abs(np.fft.fft([even, radii])) / radii.sum()
    # Contours run clockwise, so harmonic -1 is the circle itself.
    others = np.concatenate([whole[1 : HARMONICS // 2 + 1], whole[-HARMONICS // 2 - 1 : -1]])
    return np.sqrt(others), np.sqrt(radial[1 : HARMONICS + 1])
