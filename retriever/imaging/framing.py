"""Decide what in a photo gets described: all of it, a close-up, or each object."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from statistics import median

import cv2
import numpy as np

from retriever.arrays import Array, Box
from retriever.errors import ImageError, UsageError
from retriever.imaging.crowd import CLOSER_SIDE, looks_like_tray
from retriever.imaging.cutout import Cutout
from retriever.imaging.cutting import cut_out
from retriever.imaging.decode import Photo, Source, decode
from retriever.imaging.depth import FULL_RANGE
from retriever.imaging.geometry import straightened
from retriever.imaging.insets import only_picture
from retriever.imaging.picture import SCENE_SIDE, SHARP_SIDE, VIEW_SIDE
from retriever.imaging.resize import shrink
from retriever.imaging.resolution import scale_of_file
from retriever.imaging.segment import TRAY_THINGS
from retriever.imaging.trays import WORKING_SIDE, find_coin, find_objects
from retriever.imaging.trays.find import MIN_SIDE
from retriever.imaging.trays.sheet import PAGE_COVER, scanned_page
from retriever.imaging.windows import WINDOW, in_detail, inside, slices, window_around

# Small holes blur away in the view that descriptors see, so they are measured in one this large.
DETAIL_SIDE = 3 * VIEW_SIDE


@dataclass(frozen=True)
class Framing:
    """How photos become pictures: whole or by object, and with what scale and white level.

    In a scene no object is looked for. One that is found in only some shots would set them apart.
    """

    each_object: bool = False
    mm_per_pixel: float | None = None
    coin_mm: float | None = None
    white: float | None = FULL_RANGE
    is_scene: bool = False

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
            mm_per_pixel, coin_mm = self.mm_per_pixel, self.coin_mm
        else:
            mm_per_pixel, coin_mm = (float(v) if v else None for v in (mm_per_pixel, coin_mm))
        is_scene = self.is_scene and not (each_object or mm_per_pixel or coin_mm)
        return Framing(each_object, mm_per_pixel, coin_mm, self.white, is_scene)


@dataclass(frozen=True)
class Framed:
    """A photo's cutouts, with a thumbnail. `looks_like_tray` is asked only when it matters."""

    cutouts: list[Cutout]
    thumbnail: Array
    photo: Photo
    looks_like_tray: Callable[[], bool] = bool

    @property
    def size(self) -> tuple[int, int]:
        return self.photo.width, self.photo.height


def frame(source: Source, framing: Framing, crop: Box | None = None, sharp: bool = False) -> Framed:
    """Cut `source` into cutouts. With `crop`, only what lies in that box counts.

    With `sharp`, each picture's `sharp` view is taken from the photo's own pixels.
    """
    if isinstance(source, bytes) and (saved := Cutout.from_png(source)) and not crop:
        if saved.mm_per_pixel is None:
            saved = replace(saved, mm_per_pixel=framing.mm_per_pixel)
        height, width = saved.rgb.shape[:2]
        if framing.each_object:
            saved = replace(saved, number=1, box=(0, 0, width, height))
        if framing.is_scene:
            saved = replace(saved, scene=shrink(saved.picture.sharp, SCENE_SIDE))
        return Framed([saved], saved.picture.rgb, Photo(saved.rgb, None, width, height))
    if framing.each_object or framing.coin_mm:
        return _by_object(source, framing, crop, sharp)
    return (_scene if framing.is_scene else _whole)(source, framing, crop, sharp)


def _scene(source: Source, framing: Framing, crop: Box | None, sharp: bool) -> Framed:
    photo = decode(source, SCENE_SIDE, framing.white)
    box = inside(crop, photo) if crop else (0, 0, photo.width, photo.height)
    scene = _view(source, photo, framing, box, SCENE_SIDE)
    large = _view(source, photo, framing, box, SHARP_SIDE) if sharp else scene
    thumbnail, extent = shrink(scene, VIEW_SIDE), math.sqrt(box[2] * box[3])
    rgb, zoom = thumbnail, box[2] / scene.shape[1]
    if (quad := only_picture(scene)) is not None:
        large = straightened(large, quad * large.shape[1] / scene.shape[1], SHARP_SIDE)[0]
        scene = straightened(scene, quad, SCENE_SIDE)[0]
        x, y, width, height = cv2.boundingRect((quad * zoom + box[:2]).astype(np.int32))
        rgb, box = shrink(scene, VIEW_SIDE), inside((x, y, width, height), photo)
    scale = math.sqrt(box[2] * box[3] / (rgb.shape[0] * rgb.shape[1]))
    cutout = Cutout(rgb, scale, extent, sharp=large, place=box, scene=scene)
    return Framed([cutout], thumbnail, photo)


def _view(source: Source, photo: Photo, framing: Framing, box: Box, side: int) -> Array:
    detailed = in_detail(source, photo, max(box[2:]) * VIEW_SIDE / side, framing.white)
    return shrink(detailed.rgb[slices(box, detailed)], side)


def _whole(source: Source, framing: Framing, crop: Box | None, sharp: bool) -> Framed:
    white = framing.white
    photo = decode(source, VIEW_SIDE, white)
    mm_per_pixel = scale_of_file(framing.mm_per_pixel, photo.dpi)
    box = whole_box = inside(crop, photo) if crop else (0, 0, photo.width, photo.height)
    extent = math.sqrt(box[2] * box[3])
    view = partial(_view, source, photo, framing)
    whole = _part(in_detail(source, photo, max(box[2:]), white), box, extent, mm_per_pixel)
    picture = whole.picture
    seen = picture.segmentation
    # Inside a scanner's dark edge, the page itself would be measured.
    may_be_page = mm_per_pixel and not crop and picture.mask.mean() > PAGE_COVER
    if (
        may_be_page
        and min(picture.rgb.shape[:2]) >= MIN_SIDE
        and (page := scanned_page(picture.rgb))
    ):
        left, top, across, down = (round(n * picture.scale) for n in page)
        inner = _whole(source, framing, (left, top, across, down), sharp)
        if inner.cutouts[0].picture.has_object:
            return replace(inner, thumbnail=picture.rgb)
    if seen.outline is not None and seen.is_small(picture.rgb.shape):
        x, y, width, height = (n * picture.scale for n in cv2.boundingRect(seen.outline))
        window = inside(window_around((box[0] + x, box[1] + y, width, height)), photo)
        close = _part(
            in_detail(source, photo, max(window[2:]), white), window, extent, mm_per_pixel
        )
        close = replace(close, photo=picture.rgb)
        whole, box = (close, window) if close.picture.has_object else (whole, box)
    views = {box: whole.picture, whole_box: picture}

    def several() -> bool:
        return any(
            looks_like_tray(one, partial(view, at, CLOSER_SIDE)) for at, one in views.items()
        )

    if mm_per_pixel and whole.picture.has_object:
        whole = replace(whole, detail=view(box, DETAIL_SIDE))
    if sharp and max(box[2:]) > VIEW_SIDE:
        whole = replace(whole, sharp=view(box, SHARP_SIDE))
    return Framed([whole], picture.rgb, photo, several)


def _part(photo: Photo, box: Box, extent: float, mm_per_pixel: float | None) -> Cutout:
    rows, columns = slices(box, photo)
    rgb = shrink(photo.rgb[rows, columns], VIEW_SIDE)
    scale = math.sqrt(box[2] * box[3] / (rgb.shape[0] * rgb.shape[1]))
    mask = None if photo.alpha is None else shrink(photo.alpha[rows, columns], VIEW_SIDE) > 127
    mask = None if mask is None or mask.all() else mask
    return Cutout(rgb, scale, extent, mm_per_pixel, mask, place=box)


def _by_object(source: Source, framing: Framing, crop: Box | None, sharp: bool) -> Framed:
    photo = decode(source, WORKING_SIDE, framing.white)
    found = find_objects(photo.rgb)
    mm_per_pixel = scale_of_file(framing.mm_per_pixel, photo.dpi)
    # Coins, rulers and cards come last, so that leaving them out changes no object's number.
    numbered = list(enumerate(sorted(found, key=lambda one: one.kind != "object"), 1))
    if framing.coin_mm:
        if not (coin := find_coin(photo.rgb, found)):
            raise ImageError("no coin found; retake it with the coin, or pass --mm-per-pixel")
        mm_per_pixel = float(f"{framing.coin_mm / (coin[1] * photo.scale):.5g}")
        # Results hand this value back as --mm-per-pixel, where it must not pass for a scanner's.
        while scale_of_file(mm_per_pixel, photo.dpi) != mm_per_pixel:
            mm_per_pixel = float(f"{mm_per_pixel * 1.0002:.5g}")
        numbered = [(number, one) for number, one in numbered if one is not coin[0]]
    if framing.has_scale:
        numbered = [(number, one) for number, one in numbered if one.kind == "object"]
    if crop:
        x, y, width, height = (n / photo.scale for n in inside(crop, photo))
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
    cutouts = []
    if numbered:
        usual = median(max(one.box[2:]) for one in found) * photo.scale
        windows = sum((WINDOW * max(one.box[2:])) ** 2 for _, one in numbered)
        how = framing.white, windows < photo.rgb.size / 3
        detailed = in_detail(source, photo, WINDOW * usual, *how)
        span = WINDOW * usual * VIEW_SIDE / SHARP_SIDE
        sharp_photo = in_detail(source, detailed, span, *how) if sharp else None
        owners = np.zeros(photo.rgb.shape[:2], np.int32)
        for owner, one in enumerate(found, 1):
            x, y, width, height = one.box
            owners[y : y + height, x : x + width][one.mask] = owner
        cutouts = [
            cut_out(number, one, found.index(one) + 1, owners, detailed, mm_per_pixel, sharp_photo)
            for number, one in numbered
        ]
    thumbnail = shrink(photo.rgb, VIEW_SIDE)
    return Framed(cutouts, thumbnail, photo, lambda: several)
