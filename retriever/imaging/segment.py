"""Tell one object from a plain ground, by two-means clustering in L*a*b*.

Pixels are clustered on their colour distance from the ground, which the border gives. That is
mostly a* and b*, as in Halać's thesis, since they change little in a shadow. Lightness counts at
a reduced weight, so that a grey or black object is still found.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import cv2
import numpy as np

from retriever.arrays import Array
from retriever.imaging.resize import resize

# A shadow takes away lightness, so darker counts for less than lighter.
DARKER_WEIGHT = 0.3
LIGHTER_WEIGHT = 0.5
# The ground is plain when this share of the border lies within this distance of its colour.
PLAIN_SHARE = 0.55
PLAIN_DISTANCE = 7.0
# An object's mean distance from the ground: at least this, and this many times the ground's own.
MIN_CONTRAST = 6.0
MIN_CONTRAST_RATIO = 4.5  # 99% of beans exceed it; 95% of unevenly lit bare surfaces do not.
# Under uneven light the ground is the running median of a thumbnail, from which most pixels
# must differ by little. Only objects under about a fifth of the frame survive that median.
LIGHT_SIDE, LIGHT_KERNEL, LIGHT_RESIDUE = 24, 7, 2
LIGHT_SHARE, LIGHT_MIN_CONTRAST = 0.85, 9.0
_Y, _X = np.indices((LIGHT_SIDE, LIGHT_SIDE), np.float32).reshape(2, -1) / LIGHT_SIDE
_DOMES = np.linalg.qr(np.column_stack([_X**0, _X, _Y, _X * _Y, _X**2, _Y**2]))[0]
# One object among others holds at least this share of all that stands out.
MAIN_SHARE = 0.5
MIN_AREA = 6
SMALL_SHARE = 0.25
TRAY_THINGS = 3
# Roasted coffee on a dark ground lies about this far from it.
FAINT = 5.0
NEUTRAL = (128, 128, 128)
_ALONG = np.concatenate([np.linspace(0, 1, 48), np.linspace(0, 0.1, 24), np.linspace(0.9, 1, 24)])
_STEPS = 3  # Distances are binned in thirds of a unit.


@dataclass(frozen=True)
class Segmentation:
    """The main object's outline, if one stands out, and how many sizeable things were seen.

    `apart` is 1 on everything that differs from a plain ground.
    """

    outline: Array | None = None
    things: int = 0
    apart: Array | None = None

    @property
    def is_tray(self) -> bool:
        return self.things >= TRAY_THINGS

    @cached_property
    def hull(self) -> Array:
        """The outline's convex hull, which is empty without an outline."""
        return (
            np.zeros((0, 1, 2), np.int32) if self.outline is None else cv2.convexHull(self.outline)
        )

    def is_small(self, frame: tuple[int, ...]) -> bool:
        """Whether there is an object, and it spans little of the frame."""
        if self.outline is None:
            return False
        return max(cv2.boundingRect(self.outline)[2:]) < SMALL_SHARE * max(frame[:2])


def segment(lab: Array) -> Segmentation:
    """Find the object in an image in OpenCV's 8-bit L*a*b*."""
    if min(lab.shape[:2]) < 4:
        return Segmentation()
    found = on_even_ground(lab, MIN_CONTRAST)
    if found.is_tray or (found.outline is not None and not found.is_small(lab.shape)):
        return found
    evened = _evenly_lit(lab)
    if evened is None:
        return found
    if found.outline is None:
        found = on_even_ground(evened, LIGHT_MIN_CONTRAST)
        found = found if found.things else Segmentation(apart=found.apart)
    # A bright coin outshines dark beans, and would pass for the one object.
    if found.is_small(lab.shape):
        faint = cv2.threshold(_distance_from(evened, NEUTRAL), FAINT * _STEPS, 1, cv2.THRESH_BINARY)
        if (among_others := main_object(faint[1], min_share=1 / 30)).is_tray:
            return among_others
    return found


def _evenly_lit(lab: Array) -> Array | None:
    """The image with its ground made neutral, if the ground is smooth."""
    small = resize(lab, LIGHT_SIDE, LIGHT_SIDE).astype(np.float32)
    # A median alone would flatten the bright middle of a vignette, so a dome is taken out first.
    dome = (_DOMES @ (_DOMES.T @ cv2.medianBlur(small, 5).reshape(-1, 3))).reshape(small.shape)
    rest = cv2.medianBlur(cv2.convertScaleAbs(small - dome + 128), LIGHT_KERNEL)
    light = dome + rest - 128
    if np.mean(np.abs(small - light) <= LIGHT_RESIDUE) < LIGHT_SHARE:
        return None
    ground = cv2.resize(cv2.convertScaleAbs(light), lab.shape[1::-1])
    return cv2.addWeighted(lab, 1, ground, -1, NEUTRAL[0])


def on_even_ground(lab: Array, min_contrast: float) -> Segmentation:
    """Find the object without allowing for uneven light."""
    distance = _distance_from(lab, border_colour(lab))
    on_border = distance.ravel()[_border(*lab.shape[:2])]
    if np.count_nonzero(on_border <= PLAIN_DISTANCE * _STEPS) < PLAIN_SHARE * len(on_border):
        return Segmentation()
    # Otsu's threshold is the exact two-means split of one variable.
    split, apart = cv2.threshold(distance, 0, 1, cv2.THRESH_BINARY | cv2.THRESH_OTSU)
    far, near = cv2.mean(distance, apart)[0], cv2.mean(distance, 1 - apart)[0]
    if far < max(min_contrast * _STEPS, MIN_CONTRAST_RATIO * near):
        return Segmentation()
    # A many-coloured object pulls the split up into its own duller parts.
    noise = float(np.partition(on_border, len(on_border) // 2)[len(on_border) // 2])
    if (lower := max(PLAIN_DISTANCE * _STEPS + 3 * noise, far / 3)) < split:
        apart = cv2.threshold(distance, lower, 1, cv2.THRESH_BINARY)[1]
    return main_object(apart)


def main_object(apart: Array, min_share: float = 1 / 12) -> Segmentation:
    """Choose among the regions of a binary image: large and central beats the neighbours."""
    outlines = cv2.findContours(apart, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    sized = [(cv2.contourArea(outline), outline) for outline in outlines if len(outline) > 4]
    largest = max((area for area, _ in sized), default=0)
    if largest < MIN_AREA:
        return Segmentation(apart=apart)
    sized = [(area, outline) for area, outline in sized if area >= min_share * largest]
    height, width = apart.shape
    weights, inside = [], 0
    for area, outline in sized:
        x, y, w, h = cv2.boundingRect(outline)
        at_edge = min(x, y, width - x - w, height - y - h) == 0
        off_centre = max(abs((2 * x + w) / width - 1), abs((2 * y + h) / height - 1))
        weights.append(area * (1 - off_centre) ** 2 if at_edge else area)
        inside += not at_edge
    best = int(np.argmax(weights))
    stands_out = weights[best] >= MAIN_SHARE * sum(weights) and inside < TRAY_THINGS
    return Segmentation(sized[best][1][:, 0] if stands_out else None, inside, apart)


def border_colour(pixels: Array) -> tuple[int, ...]:
    """The median of each channel along the border."""
    border = border_pixels(pixels)
    return tuple(np.sort(border.T, kind="stable")[:, len(border) // 2].tolist())


def border_pixels(pixels: Array) -> Array:
    return pixels.reshape(-1, 3).take(_border(*pixels.shape[:2]), axis=0)


@lru_cache(maxsize=256)
def _border(height: int, width: int) -> Array:
    """Flat positions along the border. Corners count thrice: a tight crop leaves little else."""
    x, y = (_ALONG * (width - 1)).astype(np.intp), (_ALONG * (height - 1)).astype(np.intp) * width
    return np.concatenate([x, x + (height - 1) * width, y, y + width - 1])


def _distance_from(lab: Array, ground: tuple[int, ...]) -> Array:
    """Each pixel's distance from the ground, or from the ground in shadow, in `_STEPS` a unit."""
    lightness, a, b = cv2.split(lab)
    by_lightness, shaded_a, shaded_b = _tables(*ground)
    chroma = cv2.magnitude(
        cv2.absdiff(a, cv2.LUT(lightness, shaded_a)).astype(np.float32),
        cv2.absdiff(b, cv2.LUT(lightness, shaded_b)).astype(np.float32),
    )
    distance = cv2.magnitude(chroma, cv2.LUT(lightness, by_lightness))
    return cv2.convertScaleAbs(distance, alpha=_STEPS)


@lru_cache(maxsize=256)
def _tables(lightness: int, a: int, b: int) -> tuple[Array, Array, Array]:
    """By lightness: its weighted difference from the ground's, and the ground's a* and b* there.

    Dimming a colour scales a*, b* and L* + 16 by the same factor.
    """
    levels = np.arange(256, dtype=np.float32) / 2.55
    difference = levels - levels[lightness]
    weighted = difference * np.where(difference < 0, -DARKER_WEIGHT, LIGHTER_WEIGHT)
    dimming = np.minimum((levels + 16) / (levels[lightness] + 16), 1)
    shaded = [(128.5 + (value - 128) * dimming).astype(np.uint8) for value in (a, b)]
    return weighted.astype(np.float32), shaded[0], shaded[1]
