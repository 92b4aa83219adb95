"""Cut one found object out of its tray."""

import math
from dataclasses import replace

import cv2
import numpy as np

from retriever.arrays import Array
from retriever.imaging.cutout import Cutout
from retriever.imaging.decode import Photo
from retriever.imaging.picture import SHARP_SIDE, VIEW_SIDE
from retriever.imaging.resize import resize, shrink
from retriever.imaging.trays import Silhouette
from retriever.imaging.windows import inside, slices, window_around

MAX_CUTOUT_SIDE = 2 * VIEW_SIDE


def cut_out(
    number: int,
    one: Silhouette,
    owner: int,
    owners: Array,
    photo: Photo,
    mm_per_pixel: float | None,
    sharp_photo: Photo | None = None,
) -> Cutout:
    """Cut one object from the detailed photo, and paint its neighbours over with the ground."""
    zoom = max(photo.width, photo.height) / max(owners.shape)
    x, y, width, height = (round(n * zoom) for n in one.box)
    place = inside(window_around((x, y, width, height)), photo)
    rows, columns = slices(place, photo)
    window = photo.part(rows, columns)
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
    sharp = None
    if sharp_photo and max(place[2:]) > max(rgb.shape[:2]):
        sharp = shrink(sharp_photo.part(*slices(place, sharp_photo)), SHARP_SIDE).copy()
    if others.any() and (bare := ~(others | mask)).any():
        rgb[others] = np.median(rgb[bare][::7], axis=0)
        if sharp is not None:
            sharp[resize(others * np.uint8(255), *sharp.shape[1::-1]) > 127] = rgb[others][0]
    edge = cv2.findContours(one.mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    outline = (cv2.approxPolyDP(max(edge, key=len), 0.7, True)[:, 0] + one.box[:2] + 0.5) * zoom
    extent = math.sqrt(photo.width * photo.height)
    cutout = Cutout(
        rgb, photo.scale * reduction, extent, mm_per_pixel, mask, sharp=sharp, place=place
    )
    flaw, box = one.flaw if one.kind == "object" else one.kind, (x, y, width, height)
    return replace(cutout, number=number, box=box, outline=outline.round().astype(int), flaw=flaw)
