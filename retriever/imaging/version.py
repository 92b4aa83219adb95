"""One file's version of a picture: all its pixels, how they were saved, and what else it holds."""

import io
from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import cv2
import numpy as np
from PIL import Image, ImageOps, JpegImagePlugin

from retriever.imaging.decode import UPRIGHT, decode
from retriever.imaging.metadata import Fact, facts
from retriever.imaging.raster import MAX_PIXELS
from retriever.imaging.raw_header import is_raw
from retriever.imaging.tags import Tag

# Pillow shows all that these hold. HEIF and AVIF can hide depth maps, gain maps and video.
OPEN_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "TIFF", "WEBP")
OPEN_MODES = ("1", "L", "LA", "P", "RGB", "RGBA")
PNG_DEPTH_AT = 24
MAX_JPEG_SIDE = 65500
# A mark is what stands out from the median around it, by so many grey levels. A tile of print has
# few marked pixels, of which many are strong: at least a small letter's worth.
PRINT_TILE, GROUND_SPAN, FAINT_MARK, STRONG_MARK = 256, 21, 8, 24
MAX_MARKED, MIN_STRONG, GLYPH = 0.35, 0.45, 20
# For each EXIF orientation, the turn from upright to the way that the pixels are stored.
STORED = UPRIGHT | {6: UPRIGHT[8], 8: UPRIGHT[6]}


@dataclass(frozen=True, eq=False)
class Version:
    """A file, decoded whole.

    Attributes:
        image: upright, as RGB or, if anything is transparent, RGBA. `profile` is not applied.
        is_whole: whether `image` and `facts` show all that the file holds.
        jpeg: for a JPEG, the options that save another picture as this one was saved.
        turn: from upright to the way that a JPEG's blocks lie.
    """

    data: bytes
    image: Image.Image
    is_lossy: bool
    is_whole: bool = False
    is_deep: bool = False
    is_raw: bool = False
    has_palette: bool = False
    frames: int = 1
    facts: frozenset[Fact] = frozenset()
    profile: bytes | None = None
    jpeg: dict[str, Any] | None = None
    turn: Image.Transpose | None = None

    @cached_property
    def is_grey(self) -> bool:
        red, green, blue = self.image.split()[:3]
        return red == green == blue

    @cached_property
    def has_print(self) -> bool:
        """Whether some part is thin, strong marks on plain ground, as in a scan or screenshot."""
        grey = np.asarray(self.image.convert("L"))
        marks = cv2.absdiff(grey, cv2.medianBlur(grey, GROUND_SPAN))
        for y, x in product(*(range(0, length, PRINT_TILE) for length in grey.shape)):
            tile = marks[y : y + PRINT_TILE, x : x + PRINT_TILE]
            marked, strong = (np.count_nonzero(tile > level) for level in (FAINT_MARK, STRONG_MARK))
            if marked < MAX_MARKED * tile.size and strong > max(GLYPH, MIN_STRONG * marked):
                return True
        return False

    def in_srgb(self) -> Image.Image:
        return _decoded(self.data) if self.profile else self.image

    def compress(self, image: Image.Image) -> Image.Image:
        """An RGB or grey `image` with the noise that saving it like this file would add."""
        if not self.is_lossy or max(*image.size, *self.image.size) > MAX_JPEG_SIDE:
            return image
        return as_jpeg(image, **(self.jpeg or self._like_jpeg))

    @cached_property
    def _like_jpeg(self) -> dict[str, Any]:
        """Other formats do not tell their quality. A JPEG of as many bytes is about as noisy."""
        rgb = self.image.convert("RGB")
        quality = bisect_left(
            range(100), len(self.data), lo=10, key=lambda q: len(_jpeg_bytes(rgb, quality=q))
        )
        return {"quality": quality}


def read_version(data: bytes) -> Version:
    """Raises `ImageError` if the picture cannot be decoded."""
    if is_raw(data):
        return Version(data, _decoded(data), is_lossy=True, is_raw=True)
    try:
        return _opened(data)
    except Exception:  # Pillow raises nearly every kind on odd tags, or a TIFF it does not know.
        return Version(
            data, _decoded(data), is_lossy=data.startswith(b"\xff\xd8") or _is_heif(data)
        )


def _opened(data: bytes) -> Version:
    if _is_heif(data):
        image = _decoded(data)  # This also teaches Pillow the format.
        header = Image.open(io.BytesIO(data), formats=("AVIF", "HEIF"))
        frames = getattr(header, "n_frames", 1)
        return Version(data, image, is_lossy=True, frames=frames, facts=facts(header, data))
    file = Image.open(io.BytesIO(data), formats=OPEN_FORMATS)
    frames = 1 if file.format == "MPO" else getattr(file, "n_frames", 1)
    exif = file.getexif()
    bits = data[PNG_DEPTH_AT] if file.format == "PNG" else exif.get(Tag.BitsPerSample, 8)
    is_deep = bool(np.max(bits) > 8)
    if is_deep or file.mode not in OPEN_MODES:
        is_lossy = file.format == "JPEG"
        return Version(data, _decoded(data), is_lossy, is_deep=is_deep, frames=frames)
    samples = exif.get(Tag.SamplesPerPixel, 1)
    jpeg, turn = None, None
    if isinstance(file, JpegImagePlugin.JpegImageFile):
        jpeg = {"qtables": file.quantization, "subsampling": JpegImagePlugin.get_sampling(file)}
        turn = STORED.get(exif.get(Tag.Orientation, 1))
    file.load()
    held = facts(file, data)
    is_lossy = (
        jpeg is not None
        or "jpeg" in str(file.info.get("compression"))
        or (file.format == "WEBP" and not _is_lossless_webp(data))
    )
    is_whole = frames == 1 and samples <= len(file.getbands())
    profile = file.info.get("icc_profile")
    ImageOps.exif_transpose(file, in_place=True)
    image = file.convert("RGBA" if file.has_transparency_data else "RGB")
    if image.mode == "RGBA" and image.getchannel("A").getextrema()[0] == 255:
        image = image.convert("RGB")
    image.info = {}
    return Version(
        data,
        image,
        is_lossy,
        is_whole,
        has_palette=file.mode in ("1", "P"),
        frames=frames,
        facts=held,
        profile=profile,
        jpeg=jpeg,
        turn=turn,
    )


def _decoded(data: bytes) -> Image.Image:
    photo = decode(data, MAX_PIXELS, None)
    alpha = [] if photo.alpha is None else [photo.alpha]
    return Image.fromarray(np.dstack([photo.rgb, *alpha]))


def _is_heif(data: bytes) -> bool:
    return data[4:8] == b"ftyp"


def _is_lossless_webp(data: bytes) -> bool:
    at = 12
    while at < len(data) and data[at : at + 4] not in (b"VP8 ", b"VP8L"):
        size = int.from_bytes(data[at + 4 : at + 8], "little")
        at += 8 + size + size % 2
    return data[at : at + 4] == b"VP8L"


def as_jpeg(image: Image.Image, **options: Any) -> Image.Image:
    return Image.open(io.BytesIO(_jpeg_bytes(image, **options)))


def _jpeg_bytes(image: Image.Image, **options: Any) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", **options)
    return buffer.getvalue()
