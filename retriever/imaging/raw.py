"""A camera's RAW file: the preview that the camera made, or else its sensor's values developed."""

import io
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from PIL import Image

from retriever.errors import ImageError
from retriever.imaging.raster import Raster, check_size, from_array, load
from retriever.imaging.raw_header import dates
from retriever.imaging.scan import GET_RAW
from retriever.imaging.tags import DATES, Tag, exif_tags

if TYPE_CHECKING:
    from rawpy import RawPy

# A smaller one is the thumbnail of 160 or 256 pixels that file browsers show.
SMALLEST_PREVIEW = 320
# A preview within this share of the sensor's size lacks only its margin.
FULL_SIZE = 0.97
# The EXIF orientation for each of LibRaw's.
ORIENTATIONS = (1, 2, 4, 3, 5, 8, 6, 7)
SRGB_CURVE = (2.4, 12.92)


def read(data: bytes, side: int) -> Raster:
    try:
        import rawpy
    except ImportError:
        raise ImageError(f"a camera RAW file; to read it, {GET_RAW}") from None
    try:
        with rawpy.imread(io.BytesIO(data)) as file:
            sizes = file.sizes
            check_size(sizes.raw_width, sizes.raw_height)
            sensor = sizes.crop_width or sizes.width, sizes.crop_height or sizes.height
            raster = _preview(file, data, sensor, side) or _developed(file, side)
    except rawpy.LibRawError as error:
        raise ImageError(
            "a RAW file that is cut short or damaged, or of a camera that rawpy does not know"
        ) from error
    image, orientation = raster.image, ORIENTATIONS[sizes.flip & 7]
    size = raster.size or image.size
    if (size[0] - size[1]) * (sensor[0] - sensor[1]) < 0 and orientation > 4:
        orientation, sensor = 1, sensor[::-1]  # Some phones turn the preview themselves.
    # Sizes and a rig's scale are in the pixels of the full photo, as for its JPEG.
    if (share := max(size[0] / sensor[0], size[1] / sensor[1])) < FULL_SIZE:
        size = round(size[0] / share), round(size[1] / share)
    return Raster(_tagged(image, orientation, data), size)


def _preview(file: "RawPy", data: bytes, sensor: tuple[int, int], side: int) -> Raster | None:
    with suppress(Exception):  # There is none, or it is damaged or of a kind that we cannot read.
        pixels = file.extract_thumb().data
        # Where a file is cut short, LibRaw leaves whatever was in memory, such as another photo.
        whole = bytes(pixels)
        if whole[-len(whole) // 3 : -2] not in data:
            return None
        if isinstance(pixels, bytes):
            raster = load(Image.open(io.BytesIO(pixels), formats=["JPEG"]), side)
        else:
            raster = from_array(pixels, None)
        if max(raster.size or raster.image.size) >= min(SMALLEST_PREVIEW, max(sensor) // 2):
            return raster
    return None


def _developed(file: "RawPy", side: int) -> Raster:
    """At half size, where that has pixels enough, since it then needs no interpolation."""
    size = file.sizes.width, file.sizes.height
    is_half = max(size) >= 2 * side
    # Brightening would burn out a few pale seeds on a dark ground.
    rgb = file.postprocess(
        use_camera_wb=True, no_auto_bright=True, half_size=is_half, user_flip=0, gamma=SRGB_CURVE
    )
    return replace(from_array(rgb, None), size=size if is_half else None)


def _tagged(preview: Image.Image, orientation: int, data: bytes) -> Image.Image:
    """A copy with the RAW file's tags. A preview's own orientation and resolution mean nothing."""
    own = {tag: value for tag, value in exif_tags(preview).items() if tag in DATES}
    image = preview.copy()
    image.info = {"icc_profile": preview.info.get("icc_profile")}
    image.getexif().update(own | dates(data) | {Tag.Orientation: orientation})
    return image
