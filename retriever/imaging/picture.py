"""`Picture`: what a descriptor is given."""

import copy
import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from retriever.arrays import Array, Box, Mask
from retriever.imaging.resize import resize, shrink
from retriever.imaging.segment import Segmentation, border_colour, main_object, segment

VIEW_SIDE = 192
SHARP_SIDE = 640
CROP_SIDE = 224
# A 4:3 photo is then no smaller than the crop, and a 5-megapixel JPEG still decodes at an eighth.
SCENE_SIDE = 320
CROP_MARGIN = 1.1
# Turning samples only four neighbours, so the pixels are first reduced to this many for each.
OVERSAMPLING = 1.3
LAB8_ZERO, LAB8_STEP = np.array([[0, 128, 128], [2.55, 1, 1]], np.float32)


@dataclass(frozen=True)
class Pose:
    """The object's extent along and across its long axis, in pixels of `Picture.rgb`."""

    centre: tuple[float, float]
    angle: float
    length: float
    width: float

    @staticmethod
    def of(contour: Array) -> "Pose":
        m = cv2.moments(contour)
        angle = 0.5 * math.atan2(2 * m["mu11"], m["mu20"] - m["mu02"])
        c, s = math.cos(angle), math.sin(angle)
        skew = c**3 * m["mu30"] + 3 * c * s * (c * m["mu21"] + s * m["mu12"]) + s**3 * m["mu03"]
        if skew < 0:
            angle, c, s = angle + math.pi, -c, -s
        x, y = contour.T
        along, across = c * x + s * y, c * y - s * x
        left, right, top, bottom = along.min(), along.max(), across.min(), across.max()
        u, v = float(left + right) / 2, float(top + bottom) / 2
        centre = (c * u - s * v, s * u + c * v)
        return Pose(centre, angle, float(right - left) + 1, float(bottom - top) + 1)


class Picture:
    """An image, or one object cut from it, with cached and read-only views.

    Args:
        rgb: height x width x 3, `uint8`. It is reduced to at most 192 pixels a side.
        mask: where the object is, if that is known. Otherwise it is found.
        unit: the length of one pixel of `rgb`. By default the frame's area is 1.
        scale: pixels of the original photo to one pixel of `rgb`.
        photo: the whole image, if `rgb` is a close-up from it.
        sharp: the same view as `rgb` in more pixels. By default, `rgb` before it is reduced.
        place: the box of the upright photo that `rgb` shows. By default, all of `rgb`.
        scene: the same view in up to 320 pixels a side, if it is a scene and holds no one object.

    >>> rgb = np.full((40, 60, 3), 255, np.uint8)
    >>> rgb[10:20, 15:45] = 160, 80, 20
    >>> picture = Picture(rgb, unit=0.5)
    >>> int(picture.mask.sum()), picture.pose.length * picture.unit, picture.crop.shape
    (300, 15.0, (224, 224, 3))
    """

    def __init__(
        self,
        rgb: Array,
        mask: Array | None = None,
        *,
        unit: float | None = None,
        scale: float = 1.0,
        photo: Array | None = None,
        sharp: Array | None = None,
        place: Box | None = None,
        scene: Array | None = None,
    ) -> None:
        self.rgb = _frozen(shrink(rgb, VIEW_SIDE))
        self.photo = self.rgb if photo is None else _frozen(shrink(photo, VIEW_SIDE))
        reduction = math.sqrt(rgb.size / self.rgb.size)
        self.scale = scale * reduction
        self.unit = reduction * (unit or 1 / math.sqrt(rgb.shape[0] * rgb.shape[1]))
        self.place = place or (0, 0, rgb.shape[1], rgb.shape[0])
        self._known, self._scene = mask, scene
        self._sharp = rgb if sharp is None else sharp

    def in_unit(self, unit: float) -> "Picture":
        """The same picture with another length for one pixel."""
        other = copy.copy(self)
        other.unit = unit
        return other

    @cached_property
    def sharp(self) -> Array:
        """The same view as `rgb`, in up to 640 pixels a side. See `Descriptor.needs_sharp`."""
        return _frozen(shrink(self._sharp, SHARP_SIDE))

    @cached_property
    def gray(self) -> Array:
        """Luma, `uint8`."""
        return _frozen(cv2.cvtColor(self.rgb, cv2.COLOR_RGB2GRAY))

    @cached_property
    def lab8(self) -> Array:
        """L*a*b* as `uint8`: L* times 2.55, a* and b* plus 128. Quicker to count than `lab`."""
        return _frozen(cv2.cvtColor(self.rgb, cv2.COLOR_RGB2Lab))

    @cached_property
    def lab(self) -> Array:
        """L*a*b* as `float32`: L* from 0 to 100, a* and b* around 0."""
        return _frozen((self.lab8 - LAB8_ZERO) / LAB8_STEP)

    @cached_property
    def segmentation(self) -> Segmentation:
        """The outline, and how many things lie on the ground."""
        if self._scene is not None:
            return Segmentation()
        if self._known is None:
            return segment(self.lab8)
        height, width = self.rgb.shape[:2]
        soft = resize(self._known.astype(bool) * np.uint8(255), width, height)
        return main_object((soft > 127).view(np.uint8))

    @property
    def contour(self) -> Array | None:
        """The outline's (x, y) pixels in order, or None without an object."""
        outline = self.segmentation.outline
        return None if outline is None else _frozen(outline)

    @property
    def has_object(self) -> bool:
        """Whether one object stands out from a plain ground."""
        return self.segmentation.outline is not None

    @cached_property
    def mask(self) -> Mask:
        """True on the object, holes included; everywhere when there is no object."""
        mask = np.full(self.rgb.shape[:2], not self.has_object, np.uint8)
        if self.contour is not None:
            cv2.fillPoly(mask, [self.contour], (1,))
        return _frozen(mask.view(bool))

    @cached_property
    def window(self) -> tuple[slice, slice]:
        """Rows and columns that just hold the mask: `picture.gray[picture.window]`."""
        x, y, width, height = cv2.boundingRect(self.mask.view(np.uint8))
        return slice(y, y + height), slice(x, x + width)

    @cached_property
    def pose(self) -> Pose | None:
        """How the object lies, with its heavier end first; None without an object."""
        return None if self.contour is None else Pose.of(self.contour)

    @cached_property
    def crop(self) -> Array:
        """`upright(224)`."""
        return _frozen(self.upright(CROP_SIDE))

    def upright(self, side: int, stretch: float = 1.0, sharp: bool = False) -> Array:
        """A square of the object, its long axis level; the whole frame when there is no object.

        A slender object is widened by up to `stretch` times, to fill the square. With `sharp`, the
        pixels come from that view.
        """
        source = self.sharp if sharp else self.rgb
        if self.pose is None:
            return resize(source if sharp or self._scene is None else self._scene, side, side)
        span = CROP_MARGIN * max(self.pose.length, self.pose.width)
        if span > 2 * side and not sharp:  # Turning samples only four neighbours, and would alias.
            return resize(self.upright(2 * side, stretch), side, side)
        along, across = span / side, max(CROP_MARGIN * self.pose.width, span / stretch) / side
        c, s = math.cos(self.pose.angle), math.sin(self.pose.angle)
        turn = np.array([[c * along, -s * across], [s * along, c * across]])
        to_source = np.column_stack([turn, self.pose.centre - turn.sum(axis=1) * (side - 1) / 2])
        if sharp:
            source = self.sharp_for_turning(1 / along)
            zoom = np.divide(source.shape[1::-1], self.rgb.shape[1::-1])
            # Scaling counts from the picture's corner, and OpenCV from the first pixel's centre.
            to_source *= zoom[:, None]
            to_source[:, 2] += (zoom - 1) / 2
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(source, to_source, (side, side), None, flags, borderValue=self.ground)

    def sharp_for_turning(self, zoom: float) -> Array:
        """`sharp`, reduced so that it does not alias when turned at `zoom` times `rgb`'s size."""
        height, width = (OVERSAMPLING * zoom * length for length in self.rgb.shape[:2])
        if width >= self.sharp.shape[1]:
            return self.sharp
        return resize(self.sharp, max(1, round(width)), max(1, round(height)))

    @cached_property
    def ground(self) -> tuple[int, ...]:
        """The colour around the object: the border's median red, green and blue."""
        return border_colour(self.rgb)


def make_colour_tables() -> None:
    """OpenCV takes 50 ms over its first L*a*b* pixel, during which other threads can run."""
    cv2.cvtColor(np.zeros((1, 1, 3), np.uint8), cv2.COLOR_RGB2Lab)


def _frozen(values: Array) -> Array:
    """A read-only view, so that one descriptor cannot change what the next one sees."""
    view = np.ascontiguousarray(values).view()
    view.flags.writeable = False
    return view
