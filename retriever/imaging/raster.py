"""What each format's reader hands to `decode`."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from retriever.arrays import Array
from retriever.errors import ImageError
from retriever.imaging.colour import ColourSpace
from retriever.imaging.depth import alpha_to_eight_bits, to_eight_bits

MAX_PIXELS = 250_000_000
# Left, top, right and bottom, as Pillow crops.
Corners = tuple[int, int, int, int]

# Pillow's own limit refuses a 200 MP phone photo. Ours is checked in `check_size`.
if Image.MAX_IMAGE_PIXELS is not None:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)


@dataclass(frozen=True)
class Raster:
    """Loaded pixels, not yet upright or sRGB. The image carries its EXIF tags and profile.

    Attributes:
        size: the original's width and height, where `image` is a smaller copy of it.
        space: the colour space, where the file names one in place of a profile.
        peak: as `Photo.peak`.
    """

    image: Image.Image
    size: tuple[int, int] | None = None
    space: ColourSpace | None = None
    peak: float | None = None


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise ImageError(
            f"{width} x {height} pixels is more than the limit of {MAX_PIXELS // 10**6} megapixels"
        )
    if not width * height:
        raise ImageError("has no pixels")


def load(image: Image.Image, side: int) -> Raster:
    """Load an opened file, at a smaller scale if it offers one of `side` pixels or more."""
    check_size(*image.size)
    width, height = size = image.size
    factor = side / max(size)
    drafted = image.draft(None, (max(1, int(width * factor)), max(1, int(height * factor))))
    image.load()
    return Raster(image, size if drafted else None)


def from_array(
    values: Array, white: float | None, declared: tuple[float, float] | None = None
) -> Raster:
    """A grey, RGB or RGBA array of any depth. The levels are as for `to_eight_bits`."""
    if not (values.ndim == 2 or (values.ndim == 3 and values.shape[2] in (1, 3, 4))):
        raise ValueError(f"shape {values.shape} is not height x width, with 1, 3 or 4 channels")
    check_size(values.shape[1], values.shape[0])
    values = np.atleast_3d(values)
    colours, peak = to_eight_bits(values[..., :3], white, declared)
    image = Image.fromarray(colours if colours.shape[2] == 3 else colours[..., 0])
    if values.shape[2] == 4:
        image = with_alpha(image, alpha_to_eight_bits(values[..., 3]))
    return Raster(image, peak=peak)


def with_alpha(image: Image.Image, alpha: Array, premultiplied: bool = False) -> Image.Image:
    """A grey or RGB image with 8-bit `alpha` added."""
    bands = (*image.split(), Image.fromarray(alpha))
    merged = Image.merge(image.mode + ("a" if premultiplied else "A"), bands)
    return merged.convert(image.mode + "A") if premultiplied else merged
