"""Boxes of the original photo, in a decoded one that may be smaller."""

import math

from retriever.arrays import Array, Box
from retriever.errors import ImageError
from retriever.imaging.decode import Photo, Source, decode
from retriever.imaging.picture import VIEW_SIDE

# A cut-out is this many times as wide as its object is long.
WINDOW = 1.5
MAX_DETAIL_SIDE = 6000


def in_detail(
    source: Source, photo: Photo, span: float, white: float | None, in_parts: bool = False
) -> Photo:
    """The photo, decoded again if need be so that `span` original pixels fill a view."""
    wanted = min(MAX_DETAIL_SIDE, int(VIEW_SIDE * max(photo.width, photo.height) / span))
    is_coarse = photo.scale > 1 and wanted > max(photo.rgb.shape)
    return decode(source, wanted, white, in_parts) if is_coarse else photo


def window_around(box: tuple[float, float, float, float]) -> Box:
    x, y, width, height = box
    side = WINDOW * max(width, height)
    left, top = round(x + (width - side) / 2), round(y + (height - side) / 2)
    return left, top, math.ceil(side), math.ceil(side)


def inside(box: Box, photo: Photo) -> Box:
    return cut_to(box, photo.width, photo.height)


def cut_to(box: Box, width: int, height: int) -> Box:
    left, top = max(box[0], 0), max(box[1], 0)
    right, bottom = min(box[0] + box[2], width), min(box[1] + box[3], height)
    if right <= left or bottom <= top:
        raise ImageError(f"the crop lies outside its {width} x {height} pixels")
    return left, top, right - left, bottom - top


def slices(box: Box, photo: Photo) -> tuple[slice, slice]:
    """The decoded rows and columns that cover a box of original pixels."""
    x, y, width, height = box
    rows, columns = photo.rgb.shape[:2]
    return (
        slice(y * rows // photo.height, -(-(y + height) * rows // photo.height)),
        slice(x * columns // photo.width, -(-(x + width) * columns // photo.width)),
    )


def window_pixels(photo: Photo, box: Box) -> Array:
    """An object's box with a margin around it."""
    return photo.rgb[slices(inside(window_around(box), photo), photo)]
