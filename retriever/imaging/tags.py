"""What a file's tags say about its picture: which way is up, its resolution and its date."""

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from numbers import Real
from typing import Any

from PIL import ExifTags, Image

Tag = ExifTags.Base

# Programs write these when they know no resolution.
DEFAULT_DPIS = (72, 96)
# Whole dots a centimetre, as JPEG stores them, are up to this far from the value meant.
DPI_ROUNDING = 0.025
# A lower value is a placeholder, such as 1, or an aspect ratio.
LOWEST_DPI = 10
UNITS_TO_AN_INCH = {2: 1, 3: 2.54}
EXPOSURE = (Tag.ExposureTime, Tag.FNumber, Tag.ShutterSpeedValue, Tag.ApertureValue)
# EXIF's plain `DateTime` says when a program last saved the file, so it is not among these.
DATES = (Tag.DateTimeOriginal, Tag.DateTimeDigitized)
XMP_DATE = re.compile(rb"(?:DateTimeOriginal|DateCreated|CreateDate)(?:=[\"']|>)(\d[^\"'<]*)")


def exif_tags(image: Image.Image) -> Mapping[int, Any]:
    """The EXIF tags that matter here. A block that cannot be read has none, as in any viewer."""
    tags: dict[int, Any] = {}
    if image.format == "JPEG" and "exif" not in image.info and "xmp" not in image.info:
        return tags
    with suppress(Exception):  # The parser raises nearly every kind.
        exif = image.getexif()
        for tag in (Tag.Orientation, Tag.XResolution, Tag.YResolution, Tag.ResolutionUnit):
            if isinstance(exif.get(tag), Real):
                tags[tag] = exif[tag]
        for block in (exif, exif.get_ifd(ExifTags.IFD.Exif)):
            tags |= {tag: block[tag] for tag in (*EXPOSURE, *DATES) if tag in block}
    return tags


def date_taken(tags: Mapping[int, Any], image: Image.Image) -> datetime | None:
    """By the camera's clock, from the EXIF `tags` or else from the image's XMP."""
    xmp = image.info.get("xmp") or image.info.get("XML:com.adobe.xmp") or b""
    written = [tags[tag] for tag in DATES if tag in tags]
    written += XMP_DATE.findall(xmp.encode() if isinstance(xmp, str) else xmp)
    for text in written:
        # A camera whose clock was never set writes zeros or spaces.
        with suppress(ValueError, TypeError):
            numbers: list[Any] = [int(n) for n in re.findall(r"\d{2,4}", str(text))[:6]]
            return datetime(*numbers)
    return None


def declared_dpi(tags: Mapping[int, Any], image: Image.Image | None = None) -> float | None:
    """Dots an inch, from the image's own header or else from its EXIF or TIFF `tags`.

    None for a program's default, and for a camera, which cannot know how far its subject is.
    """
    if any(tag in tags for tag in EXPOSURE):
        return None
    try:
        if image is not None and _has_own_dpi(image):
            across, down = image.info["dpi"]
        else:
            units = UNITS_TO_AN_INCH[tags.get(Tag.ResolutionUnit, 2)]
            across = float(tags[Tag.XResolution]) * units
            down = float(tags.get(Tag.YResolution, tags[Tag.XResolution])) * units
        dpi = math.sqrt(across * down)
    except (KeyError, TypeError, ValueError, ZeroDivisionError):
        return None
    is_default = any(math.isclose(dpi, usual, rel_tol=DPI_ROUNDING) for usual in DEFAULT_DPIS)
    # PNG and BMP store dots a metre, so that 300 comes back as 299.9994.
    return round(dpi, 1) if LOWEST_DPI <= dpi < math.inf and not is_default else None


def _has_own_dpi(image: Image.Image) -> bool:
    """Where a JPEG's header has no unit, Pillow's `dpi` is a guess from the EXIF block."""
    if image.format in ("JPEG", "MPO"):
        return image.info.get("jfif_unit") in (1, 2)
    return "dpi" in image.info
