"""PNG, with the 16 bits and the colour chunks that Pillow leaves out."""

import io
import struct
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import cv2
import numpy as np
from PIL import Image

from retriever.arrays import Array
from retriever.imaging.colour import ColourSpace
from retriever.imaging.depth import FULL_RANGE, alpha_to_eight_bits, peak_of
from retriever.imaging.raster import Raster, check_size, from_array, with_alpha

SIGNATURE = b"\x89PNG\r\n\x1a\n"
# Decoders get these chunks alone, since they refuse a whole file over a large or broken note.
PICTURE_CHUNKS = (b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"IEND")
# Notes that can say which way is up.
TEXT_KEYS = ("XML:com.adobe.xmp", "Raw profile type exif")
MAX_NOTE_BYTES = 2**24
# Writers mark sRGB with a gamma of 2.2, rounded in several ways.
SRGB_GAMMAS = (2.1, 2.3)
INCHES_A_METRE = 1 / 0.0254


def read(data: bytes, white: float | None) -> Raster:
    parts: list[bytes | memoryview] = [SIGNATURE]
    notes: dict[bytes, bytes] = {}
    for kind, chunk in _chunks(data):
        if kind in PICTURE_CHUNKS:
            parts.append(chunk)
        elif kind != b"fdAT" and zlib.crc32(chunk[4:-4]) == int.from_bytes(chunk[-4:]):
            body = bytes(chunk[8:-4])
            if kind in (b"tEXt", b"zTXt", b"iTXt"):
                key, _, text = body.partition(b"\0")
                kind, body = key + b":", kind + text
            notes.setdefault(kind, body)
    data = b"".join(parts)
    image = Image.open(io.BytesIO(data), formats=["PNG"])
    check_size(*image.size)
    is_deep = ";16" in str(image.tile[0].args)
    image.load()  # Finds a cut-short file before libpng can print about it.
    info, space = _info(notes), _space(notes)
    if space:
        info.pop("icc_profile", None)
    raster = Raster(image, space=space)
    if is_deep:
        raster = _deep(data, image, notes, space, white)
    raster.image.info.update(info)
    return raster


def _chunks(data: bytes) -> Iterator[tuple[bytes, memoryview]]:
    """Each chunk's type, and all of the chunk from its length to its checksum."""
    start, kind = len(SIGNATURE), b""
    while start + 8 <= len(data) and kind != b"IEND":
        length, kind = struct.unpack_from(">I4s", data, start)
        yield kind, memoryview(data)[start : start + length + 12]
        start += length + 12


def _info(notes: dict[bytes, bytes]) -> dict[str, Any]:
    """The notes that matter, as Pillow would give them. An unreadable one is left out."""
    info: dict[str, Any] = {}
    if b"eXIf" in notes:
        info["exif"] = notes[b"eXIf"]
    with suppress(KeyError, zlib.error):
        info["icc_profile"] = _inflate(notes[b"iCCP"].partition(b"\0")[2][1:])
    with suppress(KeyError, struct.error):
        across, down, is_metric = struct.unpack(">IIB", notes[b"pHYs"])
        if is_metric:
            info["dpi"] = (across / INCHES_A_METRE, down / INCHES_A_METRE)
    for key in TEXT_KEYS:
        with suppress(KeyError, IndexError, zlib.error):
            info[key] = _text(notes[key.encode() + b":"])
    return info


def _text(note: bytes) -> str:
    kind, text = note[:4], note[4:]
    if kind == b"zTXt":
        text = _inflate(text[1:])
    elif kind == b"iTXt":
        is_compressed, text = text[0], text[2:].split(b"\0", 2)[2]
        text = _inflate(text) if is_compressed else text
    return text.decode(errors="replace")


def _inflate(data: bytes) -> bytes:
    return zlib.decompressobj().decompress(data, MAX_NOTE_BYTES)


def _space(notes: dict[bytes, bytes]) -> ColourSpace | None:
    """In the standard's order: `cICP`, then a profile or `sRGB`, then `gAMA`."""
    if len(numbers := notes.get(b"cICP", b"")) == 4:
        return ColourSpace(numbers[0], numbers[1], is_full_range=bool(numbers[3]))
    inverse = int.from_bytes(notes.get(b"gAMA", b"")) / 100_000
    if b"iCCP" in notes or b"sRGB" in notes or not inverse:
        return None
    return None if SRGB_GAMMAS[0] < 1 / inverse < SRGB_GAMMAS[1] else ColourSpace(gamma=1 / inverse)


def _deep(
    data: bytes,
    image: Image.Image,
    notes: dict[bytes, bytes],
    space: ColourSpace | None,
    white: float | None,
) -> Raster:
    alpha: Array | None = None
    if image.mode.startswith("I"):
        colours = np.atleast_3d(np.asarray(image))
        if "transparency" in image.info:
            alpha = colours[..., 0] != image.info["transparency"]
    else:  # Pillow has kept only the upper 8 bits.
        values = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
        if values is None:
            raise ValueError("its pixels cannot be decoded")
        is_grey = data[len(SIGNATURE) + 17] == 4
        colours = values[..., :1] if is_grey else values[..., 2::-1]
        alpha = values[..., 3] if values.shape[2] == 4 else None
    if space and not space.is_srgb:  # Before the cut to 8 bits, which linear shadows would show.
        colours = space.to_srgb(np.broadcast_to(colours, (*colours.shape[:2], 3)))
        raster = from_array(colours, white)
    else:
        raster = from_array(colours, white, _declared_range(colours, notes))
    if alpha is None:
        return raster
    return replace(raster, image=with_alpha(raster.image, alpha_to_eight_bits(alpha)))


def _declared_range(colours: Array, notes: dict[bytes, bytes]) -> tuple[float, float] | None:
    """The standard has `sBIT` bits spread over all 16, but some cameras leave them as they are."""
    bits = max(notes.get(b"sBIT", b"")[: colours.shape[2]], default=0)
    if not 0 < bits <= 16:
        return (0, FULL_RANGE) if notes.keys() & {b"cICP", b"iCCP"} else None
    if (peak := peak_of(colours)) < 2**bits:
        levels = np.unique(colours[colours <= peak]).astype(int)
        # Spreading fills the spare low bits with zeros, or with a copy of the top ones.
        if (levels % 2 ** (16 - bits) > (levels >> bits) + 1).any():
            return 0, 2**bits - 1
    return 0, FULL_RANGE
