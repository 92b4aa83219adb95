"""Decide what in a photo gets described: all of it, a close-up, or each object."""

import math
from dataclasses import dataclass, replace
from statistics import median

import cv2
import numpy as np

from retriever.arrays import Array, Box
from retriever.errors import ImageError, UsageError
from retriever.imaging.cutout import Cutout
from retriever.imaging.decode import Photo, Source, decode
from retriever.imaging.picture import VIEW_SIDE
from retriever.imaging.resize import shrink
from retriever.imaging.segment import TRAY_THINGS
from retriever.imaging.trays import WORKING_SIDE, Found, find_coin, find_objects

# A cut-out is this many times as wide as its object is long.
WINDOW = 1.5
MAX_DETAIL_SIDE = 6000
MAX_CUTOUT_SIDE = 2 * VIEW_SIDE


@dataclass(frozen=True)
class Framing:
    """How photos become pictures: whole or by object, and with what scale."""

    each_object: bool = False
    mm_per_pixel: float | None = None
    coin_mm: float | None = None

    def __post_init__(self) -> None:
        if self.mm_per_pixel is not None and self.coin_mm is not None:
            raise UsageError("Give --mm-per-pixel or --coin-mm, not both.")
        for flag, value in (("--mm-per-pixel", self.mm_per_pixel), ("--coin-mm", self.coin_mm)):
            if value is not None and not 0 < value < 1e6:
                raise UsageError(f"{flag} must be a number above 0, not {value:g}.")

    @property
    def has_scale(self) -> bool:
        return bool(self.mm_per_pixel or self.coin_mm)

    def overridden(
        self,
        each_object: bool | None = None,
        mm_per_pixel: float | None = None,
        coin_mm: float | None = None,
    ) -> "Framing":
        """These choices, but for the ones given. A scale of 0 takes the scale away."""
        each_object = self.each_object if each_object is None else each_object
        if mm_per_pixel is None and coin_mm is None:
            return replace(self, each_object=each_object)
        return Framing(each_object, *(float(v) if v else None for v in (mm_per_pixel, coin_mm)))


@dataclass(frozen=True)
class Piece:
    """One thing to describe. Number 0 is the photo as a whole.

    Attributes:
        box, outline: in the upright original's pixels.
        flaw: `clump`, `cut`, `coin` or `ruler`; such a piece is no reference.
    """

    cutout: Cutout
    number: int = 0
    box: Box | None = None
    outline: Array | None = None
    flaw: str | None = None


@dataclass(frozen=True)
class Framed:
    """A photo's pieces, with a thumbnail and its original size."""

    pieces: list[Piece]
    thumbnail: Array
    size: tuple[int, int]
    looks_like_tray: bool = False


def frame(source: Source, framing: Framing, crop: Box | None = None) -> Framed:
    """Cut `source` into pieces. With `crop`, only what lies in that box counts."""
    if isinstance(source, bytes) and (saved := Cutout.from_png(source)) and not crop:
        if saved.mm_per_pixel is None:
            saved = replace(saved, mm_per_pixel=framing.mm_per_pixel)
        height, width = saved.rgb.shape[:2]
        piece = Piece(saved, 1, (0, 0, width, height)) if framing.each_object else Piece(saved)
        return Framed([piece], saved.picture.rgb, (width, height))
    if framing.each_object or framing.coin_mm:
        return _by_object(source, framing, crop)
    return _whole(source, framing.mm_per_pixel, crop)


def _whole(source: Source, mm_per_pixel: float | None, crop: Box | None) -> Framed:
    photo = decode(source, VIEW_SIDE)
    box = _inside(crop, photo) if crop else (0, 0, photo.width, photo.height)
    extent = math.sqrt(box[2] * box[3])
    whole = _part(_detailed(source, photo, max(box[2:])), box, extent, mm_per_pixel)
    picture = whole.picture
    seen = picture.segmentation
    if seen.outline is not None and seen.is_small(picture.rgb.shape):
        x, y, width, height = (n * picture.scale for n in cv2.boundingRect(seen.outline))
        window = _inside(_window((box[0] + x, box[1] + y, width, height)), photo)
        close = _part(_detailed(source, photo, max(window[2:])), window, extent, mm_per_pixel)
        close = replace(close, photo=picture.rgb)
        whole = close if close.picture.has_object else whole
    return Framed([Piece(whole)], picture.rgb, (photo.width, photo.height), seen.is_tray)


def _part(photo: Photo, box: Box, extent: float, mm_per_pixel: float | None) -> Cutout:
    rows, columns = _slices(box, photo)
    rgb = shrink(photo.rgb[rows, columns], VIEW_SIDE)
    scale = math.sqrt(box[2] * box[3] / (rgb.shape[0] * rgb.shape[1]))
    mask = None if photo.alpha is None else shrink(photo.alpha[rows, columns], VIEW_SIDE) > 127
    return Cutout(rgb, scale, extent, mm_per_pixel, None if mask is None or mask.all() else mask)


def _by_object(source: Source, framing: Framing, crop: Box | None) -> Framed:
    photo = decode(source, WORKING_SIDE)
    found = find_objects(photo.rgb)
    mm_per_pixel = framing.mm_per_pixel
    # Coins and rulers come last, so that leaving them out changes no object's number.
    numbered = list(enumerate(sorted(found, key=lambda one: one.kind != "object"), 1))
    if framing.coin_mm:
        if not (coin := find_coin(photo.rgb, found)):
            raise ImageError("no coin found, so its scale is unknown")
        mm_per_pixel = framing.coin_mm / (coin[1] * photo.scale)
        numbered = [(number, one) for number, one in numbered if one is not coin[0]]
    if framing.has_scale:
        numbered = [(number, one) for number, one in numbered if one.kind == "object"]
    if crop:
        x, y, width, height = (n / photo.scale for n in _inside(crop, photo))
        numbered = [
            (number, one)
            for number, one in numbered
            if 0 <= one.box[0] + one.box[2] / 2 - x <= width
            and 0 <= one.box[1] + one.box[3] / 2 - y <= height
        ]
    several = len(numbered) >= TRAY_THINGS
    if not framing.each_object:
        if not numbered:
            raise ImageError("no object found beside the coin")
        numbered = [(0, max((one for _, one in numbered), key=lambda one: int(one.mask.sum())))]
    pieces = []
    if numbered:
        usual = median(max(one.box[2:]) for one in found) * photo.scale
        detailed = _detailed(source, photo, WINDOW * usual)
        owners = np.zeros(photo.rgb.shape[:2], np.int32)
        for owner, one in enumerate(found, 1):
            x, y, width, height = one.box
            owners[y : y + height, x : x + width][one.mask] = owner
        pieces = [
            _piece(number, one, found.index(one) + 1, owners, detailed, mm_per_pixel)
            for number, one in numbered
        ]
    thumbnail = shrink(photo.rgb, VIEW_SIDE)
    return Framed(pieces, thumbnail, (photo.width, photo.height), several)


def _piece(
    number: int, one: Found, owner: int, owners: Array, photo: Photo, mm_per_pixel: float | None
) -> Piece:
    """Cut one object from the detailed photo, and paint its neighbours over with the ground."""
    zoom = max(photo.width, photo.height) / max(owners.shape)
    x, y, width, height = (round(n * zoom) for n in one.box)
    rows, columns = _slices(_inside(_window((x, y, width, height)), photo), photo)
    window = photo.rgb[rows, columns]
    rgb = shrink(window, MAX_CUTOUT_SIDE).copy()
    reduction = max(window.shape[:2]) / max(rgb.shape[:2])
    step, start = photo.scale * reduction / zoom, photo.scale / zoom
    left, top = (edge.start * start + step / 2 - 0.5 for edge in (columns, rows))
    near = slice(max(0, int(top)), int(rows.stop * start) + 2)
    to_owners = np.array([[step, 0, left], [0, step, top - near.start]])

    def cover(mask: Array) -> Array:
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(mask * np.uint8(255), to_owners, rgb.shape[1::-1], flags=flags)

    mask = cover(owners[near] == owner) > 127
    others = cover((owners[near] != owner) & (owners[near] > 0))
    others = (cv2.dilate(others, np.ones((5, 5), np.uint8)) > 0) & ~mask
    if others.any() and (bare := ~(others | mask)).any():
        rgb[others] = np.median(rgb[bare][::7], axis=0)
    edge = cv2.findContours(one.mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    outline = (cv2.approxPolyDP(max(edge, key=len), 0.7, True)[:, 0] + one.box[:2] + 0.5) * zoom
    extent = math.sqrt(photo.width * photo.height)
    cutout = Cutout(rgb, photo.scale * reduction, extent, mm_per_pixel, mask)
    flaw = one.flaw if one.kind == "object" else one.kind
    return Piece(cutout, number, (x, y, width, height), outline.round().astype(int), flaw)


def _detailed(source: Source, photo: Photo, span: float) -> Photo:
    """The photo, decoded again if need be so that `span` original pixels fill a view."""
    wanted = min(MAX_DETAIL_SIDE, int(VIEW_SIDE * max(photo.width, photo.height) / span))
    return decode(source, wanted) if photo.scale > 1 and wanted > max(photo.rgb.shape) else photo


def _window(box: tuple[float, float, float, float]) -> Box:
    x, y, width, height = box
    side = WINDOW * max(width, height)
    left, top = round(x + (width - side) / 2), round(y + (height - side) / 2)
    return left, top, math.ceil(side), math.ceil(side)


def _inside(box: Box, photo: Photo) -> Box:
    left, top = max(box[0], 0), max(box[1], 0)
    right, bottom = min(box[0] + box[2], photo.width), min(box[1] + box[3], photo.height)
    if right <= left or bottom <= top:
        raise ImageError(f"the crop lies outside its {photo.width} x {photo.height} pixels")
    return left, top, right - left, bottom - top


def _slices(box: Box, photo: Photo) -> tuple[slice, slice]:
    """The decoded rows and columns that cover a box of original pixels."""
    x, y, width, height = box
    rows, columns = photo.rgb.shape[:2]
    return (
        slice(y * rows // photo.height, -(-(y + height) * rows // photo.height)),
        slice(x * columns // photo.width, -(-(x + width) * columns // photo.width)),
    )


def window_pixels(photo: Photo, box: Box) -> Array:
    """An object's box with a margin around it."""
    return photo.rgb[_slices(_inside(_window(box), photo), photo)]
