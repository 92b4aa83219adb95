"""From a file's bytes to the upright sRGB picture that a person would see."""

import io
import logging
import os
import re
import stat
import warnings
from dataclasses import dataclass
from datetime import datetime

import numpy as np
from PIL import Image, JpegImagePlugin, UnidentifiedImageError

from retriever.arrays import Array
from retriever.errors import ImageError
from retriever.imaging import heif, png, raw
from retriever.imaging.colour import ColourSpace, in_srgb
from retriever.imaging.depth import FULL_RANGE
from retriever.imaging.raster import MAX_PIXELS, Raster, check_size, from_array, load
from retriever.imaging.raw_header import is_raw
from retriever.imaging.tags import Tag, date_taken, declared_dpi, exif_tags

MAX_BYTES = 2**31
TRANSPARENT_GROUND = (255, 255, 255)
# How Pillow's decoders, libheif and OpenCV say it.
OUT_OF_MEMORY = re.compile("out of memory|memory allocation|insufficient memory", re.IGNORECASE)

JPEG_START = b"\xff\xd8\xff"
# libjpeg slows down near the end of each piece that it is given.
JPEG_BYTES_AT_ONCE = 2**22
TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

# A damaged file is reported once, by us.
for _library in ("PIL", "tifffile"):
    logging.getLogger(_library).addHandler(logging.NullHandler())
# Set once, since `catch_warnings` around each picture would not be safe among threads.
for _category in (UserWarning, Image.DecompressionBombWarning):
    warnings.filterwarnings("ignore", category=_category, module=r"(PIL|pillow_heif|tifffile)\b")

Source = bytes | Image.Image | Array


@dataclass(frozen=True)
class Photo:
    """Decoded pixels, which may be smaller than the original's `width` and `height`.

    Attributes:
        peak: the brightest value but for hot pixels, if the file is deep and declares no white.
        dpi: the resolution that the file declares, unless it is a camera's or a program's default.
        taken: when, by the camera's clock, if the file says.
        profile: set if `rgb` is still in the colours of this profile. `part` converts them.
    """

    rgb: Array
    alpha: Array | None
    width: int
    height: int
    peak: float | None = None
    dpi: float | None = None
    taken: datetime | None = None
    profile: bytes | None = None

    def part(self, rows: slice, columns: slice) -> Array:
        """In sRGB."""
        pixels = self.rgb[rows, columns]
        return (
            np.asarray(in_srgb(Image.fromarray(pixels), self.profile)) if self.profile else pixels
        )

    @property
    def scale(self) -> float:
        """Original pixels to one decoded pixel."""
        return max(self.width, self.height) / int(max(self.rgb.shape[:2]))


def read_file(path: str | os.PathLike[str]) -> bytes:
    """The file's bytes. An `ImageError` gives the cause alone; the caller knows the name."""
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            raise ImageError("not a regular file")
        if status.st_size > MAX_BYTES:
            raise ImageError(f"larger than the limit of {MAX_BYTES >> 30} GB")
        with open(path, "rb") as file:
            return file.read()
    except ValueError as error:
        raise ImageError("not a possible file name") from error
    except OSError as error:
        dangling = isinstance(error, FileNotFoundError) and os.path.islink(path)
        raise ImageError("a link to nothing" if dangling else str(error.strerror)) from error


def decode(
    source: Source, side: int, white: float | None = FULL_RANGE, in_parts: bool = False
) -> Photo:
    """Decode so that the longer side has at least `side` pixels, if the original has.

    `white` is for deep pixels that declare none. With None, they are judged by their own
    brightest value. A picture that is far brighter than `white` raises `TooBright`.
    Converting colours takes longer than decoding, so `in_parts` may leave it to `Photo.part`.
    """
    try:
        return _shown(_read(source, side, white), side, in_parts)
    except ImageError:
        raise
    except Image.DecompressionBombError as error:
        raise ImageError(f"more than the limit of {MAX_PIXELS // 10**6} megapixels") from error
    except UnidentifiedImageError as error:
        raise ImageError("not an image in a supported format") from error
    except Exception as error:  # Decoders raise nearly every kind on damaged data.
        if isinstance(error, MemoryError) or OUT_OF_MEMORY.search(str(error)):
            raise ImageError(
                "not enough memory to read it; close other programs, or use fewer --workers"
            ) from error
        kind = "cut short or damaged" if isinstance(source, bytes) else "not a usable image"
        raise ImageError(f"{kind} ({error})") from error


class _Jpeg(JpegImagePlugin.JpegImageFile):
    def _read_dpi_from_exif(self) -> None:
        """Pillow does this on opening, and refuses the whole file over one broken tag."""


def _read(source: Source, side: int, white: float | None) -> Raster:
    if isinstance(source, Image.Image):
        return _from_image(source, white)
    if not isinstance(source, bytes):
        return from_array(source, white)
    if not source:
        raise ImageError("the file is empty")
    if source.startswith(JPEG_START):
        jpeg = _Jpeg(io.BytesIO(source))
        jpeg.decodermaxblock = JPEG_BYTES_AT_ONCE
        return load(jpeg, side)
    if source.startswith(png.SIGNATURE):
        return png.read(source, white)
    if is_raw(source):
        return raw.read(source, side)
    if source.startswith(TIFF_STARTS):
        from retriever.imaging import tiff

        return tiff.read(source, white)
    if source[4:8] == b"ftyp":
        return heif.read(source, side)
    # Naming the formats keeps Pillow from starting Ghostscript on a file that is really EPS.
    return load(Image.open(io.BytesIO(source), formats=["BMP", "GIF", "WEBP", "DIB"]), side)


def _from_image(image: Image.Image, white: float | None) -> Raster:
    check_size(*image.size)
    image.load()
    if image.mode[0] not in "IF":
        return Raster(image, space=heif.named_space(image))
    raster = from_array(np.asarray(image), white)
    raster.image.info = {key: value for key, value in image.info.items() if key != "transparency"}
    return raster


def _shown(raster: Raster, side: int, in_parts: bool) -> Photo:
    image, size = raster.image, raster.size or raster.image.size
    # Read after loading: the TIFF and HEIF decoders may have turned the pixels already.
    tags = exif_tags(image)
    turn, dpi = UPRIGHT.get(tags.get(Tag.Orientation, 1)), declared_dpi(tags, image)
    profile, taken = image.info.get("icc_profile"), date_taken(tags, image)

    image = _plain_mode(image)
    step = max(image.size) // (2 * side)
    # Converting colours is slow, so the halving that would follow it comes first.
    is_converted = profile or (raster.space and not raster.space.is_srgb)
    if (step := 2 if is_converted and step == 1 else step) > 1:
        image = image.reduce(step)
    if turn is not None:
        image = image.transpose(turn)
        size = size if turn in (UPRIGHT[2], UPRIGHT[3], UPRIGHT[4]) else (size[1], size[0])
    if in_parts and profile and not raster.space and image.mode == "RGB":
        return Photo(np.asarray(image), None, *size, raster.peak, dpi, taken, profile)
    return Photo(*_on_ground(image, profile, raster.space), *size, raster.peak, dpi, taken)


def _plain_mode(image: Image.Image) -> Image.Image:
    """The image as L, RGB, CMYK, LA or RGBA."""
    if image.mode in ("La", "RGBa"):
        return image.convert(image.mode.upper())
    if image.has_transparency_data:
        return image if image.mode in ("LA", "RGBA") else image.convert("RGBA")
    if image.mode in ("L", "RGB", "CMYK"):
        return image
    return image.convert("L" if image.mode == "1" else "RGB")


def _on_ground(
    image: Image.Image, profile: bytes | None, space: ColourSpace | None
) -> tuple[Array, Array | None]:
    """sRGB pixels on the fixed ground, and the alpha channel if anything is transparent."""
    alpha = None
    if image.mode in ("LA", "RGBA"):
        alpha = image.getchannel("A")
        image = image.convert(image.mode[:-1])
    image = in_srgb(image, profile, space)
    if alpha is None or np.asarray(alpha).min() == 255:
        return np.asarray(image), None
    ground = Image.new("RGB", image.size, TRANSPARENT_GROUND)
    return np.asarray(Image.composite(image, ground, alpha)), np.asarray(alpha)
