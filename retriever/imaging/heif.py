"""HEIF and AVIF, with the colour space and crop that their boxes declare."""

import io
import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from importlib import import_module

import cv2
import numpy as np
from PIL import Image

from retriever.arrays import Array
from retriever.imaging.colour import BT2020_LUMINANCE, HLG, PQ, ColourSpace
from retriever.imaging.depth import FULL_RANGE, scaled
from retriever.imaging.raster import Corners, Raster, check_size, load

EXIF_ITEM = re.compile(rb"(?<=infe.{8})Exif", re.DOTALL)


def read(data: bytes, side: int) -> Raster:
    _register()
    try:
        image = Image.open(io.BytesIO(data), formats=["AVIF", "HEIF"])
    except Exception:
        # AVIF's reader gives up at a broken EXIF block. Which way is up is stored elsewhere.
        without_exif = EXIF_ITEM.sub(b"skip", data)
        image = Image.open(io.BytesIO(without_exif), formats=["AVIF", "HEIF"])
    check_size(*image.size)
    space, crop, bits = named_space(image), None, image.info.get("bit_depth", 8)
    if image.format == "AVIF":
        space, crop, bits = _declared(_properties(data), image.size)
    has_profile = "icc_profile" in image.info
    if space and space.transfer in (PQ, HLG) and image.mode == "RGB" and not has_profile:
        codes = _sixteen_bits(data, image, bits)
        if crop:
            codes = codes[crop[1] : crop[3], crop[0] : crop[2]]
        raster = _from_hdr(codes, space, side, image.info.get("chroma") == 420)
    else:
        raster = replace(load(image, side), space=space)
        if image.mode.startswith("I"):  # Grey of 10 or 12 bits, which the reader spreads over 16.
            grey = Image.fromarray(scaled(np.asarray(image), 0, FULL_RANGE))
            raster = replace(raster, image=grey)
        if crop:
            raster = replace(raster, image=raster.image.crop(crop))
    raster.image.info = image.info
    return raster


def named_space(image: Image.Image) -> ColourSpace | None:
    """The colour space of an image that was opened from a HEIF file."""
    if box := image.info.get("nclx_profile"):
        return ColourSpace(box["color_primaries"], box["transfer_characteristics"])
    return None


@cache
def _register() -> None:
    import_module("pillow_heif").register_heif_opener()


def _sixteen_bits(data: bytes, image: Image.Image, bits: int) -> Array:
    """HDR is so steep that the 8 bits which Pillow keeps would show as bands of false colour."""
    codes: Array | None = None
    if bits > 8 and image.format == "HEIF":
        file = import_module("pillow_heif").open_heif(data, False, hdr_to_16bit=False)
        codes = np.asarray(file)
    elif bits > 8:  # None where OpenCV was built without AVIF.
        codes = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
        codes = None if codes is None else codes[..., 2::-1]
    if codes is None or codes.dtype != np.uint16:
        codes, bits = np.asarray(image, np.uint16), 8
    spread: Array = codes << (16 - bits) | codes >> (2 * bits - 16)
    return spread


def _from_hdr(codes: Array, space: ColourSpace, side: int, has_colour_blocks: bool) -> Raster:
    height, width = codes.shape[:2]
    if (step := max(width, height) // (2 * side)) > 1:
        size = (-(-width // step), -(-height // step))
        codes = cv2.resize(codes, size, interpolation=cv2.INTER_AREA)
    elif has_colour_blocks:
        # libheif repeats each colour over 2 x 2 pixels. This blur makes that an interpolation.
        luma = (codes @ BT2020_LUMINANCE)[..., None]
        smooth = luma + cv2.GaussianBlur(codes - luma, (3, 3), 0)
        codes = smooth.round().clip(0, FULL_RANGE).astype(np.uint16)
    return Raster(Image.fromarray(space.to_srgb(codes)), (width, height))


def _declared(
    properties: list[tuple[bytes, bytes]], size: tuple[int, int]
) -> tuple[ColourSpace | None, Corners | None, int]:
    """An AVIF's colour space, crop and bits, none of which Pillow tells or applies."""
    space, crop, bits = None, None, 8
    for kind, body in properties:
        with suppress(struct.error, ZeroDivisionError, IndexError):
            if kind == b"colr" and body.startswith(b"nclx"):
                space = ColourSpace(*struct.unpack_from(">HH", body, 4))
            elif kind == b"clap":
                crop = _corners(struct.unpack(">IIIIiIiI", body), size)
            elif kind == b"pixi":
                bits = body[5]
    return space, crop, bits


def _corners(fractions: tuple[int, ...], size: tuple[int, int]) -> Corners | None:
    """The fractions are a crop's width and height, and its centre's offset from the image's."""
    width, height, x, y = (a / b for a, b in zip(fractions[::2], fractions[1::2], strict=True))
    left, top = round((size[0] - width) / 2 + x), round((size[1] - height) / 2 + y)
    right, bottom = left + round(width), top + round(height)
    fits = 0 <= left < right <= size[0] and 0 <= top < bottom <= size[1]
    return (left, top, right, bottom) if fits else None


def _properties(data: bytes) -> list[tuple[bytes, bytes]]:
    """The property boxes of the primary image, not those of its alpha, thumbnail or gain map."""
    with suppress(KeyError, IndexError, struct.error):  # A bare sequence has none.
        meta = dict(_boxes(next((body for kind, body in _boxes(data) if kind == b"meta"), b"")[4:]))
        primary = int.from_bytes(meta[b"pitm"][4:])
        lists = dict(_boxes(meta[b"iprp"]))
        properties, links = list(_boxes(lists[b"ipco"])), io.BytesIO(lists[b"ipma"])
        version, flags, items = struct.unpack(">BxxBI", links.read(8))
        size = 2 if flags & 1 else 1
        for _ in range(items):
            item, count = int.from_bytes(links.read(4 if version else 2)), links.read(1)[0]
            # The top bit of a number marks the property as essential.
            numbers = [int.from_bytes(links.read(size)) % 2 ** (8 * size - 1) for _ in range(count)]
            if item == primary:
                return [properties[number - 1] for number in numbers if number]
    return []


def _boxes(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    start = 0
    while start + 8 <= len(data):
        size, kind = struct.unpack_from(">I4s", data, start)
        head = 8
        if size == 1:
            size, head = int.from_bytes(data[start + 8 : start + 16]), 16
        size = max(size or len(data) - start, head)
        yield kind, data[start + head : start + size]
        start += size
