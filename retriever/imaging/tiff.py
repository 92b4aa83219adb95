"""TIFF: which page is the picture, and what its samples mean."""

import io
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice

import cv2
import numpy as np
from PIL import Image, ImageChops
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, SAMPLEFORMAT, TiffFile, TiffPage

from retriever.arrays import Array
from retriever.errors import ImageError
from retriever.imaging.colour import in_srgb
from retriever.imaging.depth import OVERSHOOT, alpha_to_eight_bits, peak_of, scaled, to_eight_bits
from retriever.imaging.raster import MAX_PIXELS, Raster, check_size, from_array, with_alpha
from retriever.imaging.tags import DATES, EXPOSURE, Tag
from retriever.imaging.tiff_samples import PLAIN_COMPRESSIONS, samples

GREYS = (PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MASK)
LABS = (PHOTOMETRIC.CIELAB, PHOTOMETRIC.ICCLAB)
# Pillow reads these rightly, if they have up to 8 bits and their samples are interleaved.
PLAIN = (*GREYS[:2], PHOTOMETRIC.RGB, PHOTOMETRIC.SEPARATED)
KNOWN = (*GREYS, *PLAIN, *LABS, PHOTOMETRIC.PALETTE, PHOTOMETRIC.YCBCR, PHOTOMETRIC.LINEAR_RAW)
JPEGS = (COMPRESSION.OJPEG, COMPRESSION.JPEG, COMPRESSION.JPEG_LOSSY, COMPRESSION.ALT_JPEG)
FAXES = (COMPRESSION.CCITTRLE, COMPRESSION.CCITTFAX3, COMPRESSION.CCITTFAX4)
PILLOW_COMPRESSIONS = (*JPEGS, *FAXES, COMPRESSION.LZMA, COMPRESSION.ZSTD, COMPRESSION.THUNDERSCAN)
# CMYK with alpha. More samples are allowed in a picture that is smaller by as much.
MAX_SAMPLES = 5 * MAX_PIXELS
MAX_PREVIEWS = 8
BT601_LUMA = (0.299, 0.587, 0.114)


def read(data: bytes, white: float | None) -> Raster:
    with TiffFile(io.BytesIO(data)) as file:
        first = file.pages.first
        page = _main_page(file)
        check_size(page.imagewidth, page.imagelength)
        if max(page.size, np.prod(page.chunks, dtype=float)) > MAX_SAMPLES:
            raise ImageError(f"more than the limit of {MAX_SAMPLES // 10**6} million samples")
        if page.photometric not in KNOWN:
            kind = getattr(page.photometric, "name", page.photometric)
            raise ImageError(f"a kind of TIFF that is not supported (its colours are {kind})")
        # Decompressors make up what is missing, or print about it.
        end = max(map(sum, zip(page.dataoffsets, page.databytecounts, strict=False)))
        if end > len(data) and page.compression != COMPRESSION.NONE:
            raise ValueError("it ends before its pixels do")
        if _is_plain(page):
            with suppress(OSError, ValueError, SyntaxError, TypeError, KeyError, IndexError):
                return Raster(_by_pillow(data, page))
        raster = _picture(page, samples(page, data), white)
        for tagged in (first, page):
            _copy_tags(tagged, raster.image)
        return raster


def _main_page(file: TiffFile) -> TiffPage:
    """The first page, unless it is marked as a preview of another."""
    first = file.pages.first
    if _is_preview(first):
        for page in islice(chain(first.pages or (), file.pages), MAX_PREVIEWS):
            page = page.aspage()
            if page.photometric in KNOWN and not _is_preview(page) and page.size > first.size:
                return page
    return first


def _is_preview(page: TiffPage) -> bool:
    return page.is_reduced or page.tags.valueof("SubfileType") == 2


def _is_plain(page: TiffPage) -> bool:
    if page.bitspersample not in (1, 2, 4, 8) or page.sampleformat != SAMPLEFORMAT.UINT:
        return False
    if page.is_subifd or page.compression not in (*PLAIN_COMPRESSIONS, *PILLOW_COMPRESSIONS):
        return False
    return page.compression in JPEGS or (page.photometric in PLAIN and page.shaped[0] == 1)


def _by_pillow(data: bytes, page: TiffPage) -> Image.Image:
    image = Image.open(io.BytesIO(data), formats=["TIFF"])
    image.seek(page.index)
    image.load()
    return image


def _picture(page: TiffPage, values: Array, white: float | None) -> Raster:
    kind = page.photometric
    # A further sample is transparency only if it says so; scanners keep infrared there.
    extras = page.extrasamples[-values.shape[2] + 1 :] if values.shape[2] > 1 else ()
    alphas = [place - len(extras) for place, extra in enumerate(extras) if extra]
    colours = values[..., : alphas[0]] if alphas else values
    profile = page.iccprofile
    if kind == PHOTOMETRIC.PALETTE:
        raster = Raster(Image.fromarray(_palette(page)[colours[..., 0].astype(np.intp)]))
    elif kind in LABS:
        raster, profile = Raster(_from_lab(colours, kind == PHOTOMETRIC.CIELAB)), None
    elif kind == PHOTOMETRIC.YCBCR and colours.shape[2] >= 3 and page.compression not in JPEGS:
        raster = Raster(Image.fromarray(_from_ycbcr(colours[..., :3], page)))
    elif kind == PHOTOMETRIC.SEPARATED:
        inks, _ = to_eight_bits(colours[..., :4], None, _declared(page, colours) or _range(page))
        inks = np.pad(inks, ((0, 0), (0, 0), (0, 4 - inks.shape[2])))
        raster = Raster(
            Image.frombytes("CMYK", (page.imagewidth, page.imagelength), inks.tobytes())
        )
        if alphas:  # No mode holds both.
            raster, profile = Raster(in_srgb(raster.image, profile)), None
    else:
        # Map programs call the three colours of a photo grey bands.
        is_rgb = colours.shape[2] in (3, 4) or (kind not in GREYS and colours.shape[2] > 4)
        colours = colours[..., : 3 if is_rgb else 1]
        raster = from_array(colours, white, _declared(page, colours))
    image = raster.image
    if alphas:
        is_premultiplied = extras[alphas[0]] == EXTRASAMPLE.ASSOCALPHA
        alpha = values[..., alphas[0]]
        alpha = scaled(alpha, *_range(page)) if _is_packed(page) else alpha_to_eight_bits(alpha)
        if is_premultiplied and kind == PHOTOMETRIC.SEPARATED:  # Less ink is nearer to white.
            image = _inverted(with_alpha(_inverted(image), alpha, premultiplied=True))
        else:
            image = with_alpha(image, alpha, is_premultiplied)
    if kind == PHOTOMETRIC.MINISWHITE:
        image = _inverted(image)
    image.info["icc_profile"] = profile
    return replace(raster, image=image)


def _inverted(image: Image.Image) -> Image.Image:
    bands = zip(image.getbands(), image.split(), strict=True)
    return Image.merge(
        image.mode, [b if name == "A" else ImageChops.invert(b) for name, b in bands]
    )


def _is_packed(page: TiffPage) -> bool:
    bits = page.bitspersample
    return (
        page.sampleformat == SAMPLEFORMAT.UINT
        and isinstance(bits, int)
        and bits not in (8, 16, 32, 64)
    )


def _range(page: TiffPage) -> tuple[float, float]:
    """All that the page's kind of sample can hold."""
    if page.sampleformat == SAMPLEFORMAT.IEEEFP:
        return 0, 1
    bits = int(np.max(page.bitspersample))
    lowest = -(2 ** (bits - 1)) if page.sampleformat == SAMPLEFORMAT.INT else 0
    return lowest, lowest + 2**bits - 1


def _declared(page: TiffPage, colours: Array) -> tuple[float, float] | None:
    """Black and white, if the page's tags tell them and its values agree."""
    if colours.dtype.itemsize == 1 and not _is_packed(page):
        return None
    for name in ("SMaxSampleValue", "MaxSampleValue"):
        if (limits := page.tags.valueof(name)) is None:
            continue
        top = float(np.max(np.atleast_1d(limits)[: colours.shape[2]]))
        bottom = min(0.0, float(np.min(page.tags.valueof("SMinSampleValue", 0))))
        finite = np.nan_to_num(colours, posinf=0, neginf=0)
        # Some writers store the picture's own maximum there, which says nothing of white.
        is_statistic = np.isclose(top, finite.max(), rtol=1e-6) and np.log2(abs(top) + 1) % 1
        fits = top > 0 and peak_of(finite) <= top * (1 + OVERSHOOT) and top < 2.0**64
        if fits and not is_statistic:
            return bottom, top
    # A profile says what colour each value of the whole range is.
    has_profile = page.iccprofile and page.sampleformat == SAMPLEFORMAT.UINT
    return _range(page) if _is_packed(page) or has_profile else None


def _palette(page: TiffPage) -> Array:
    if page.colormap is None:
        raise ValueError("it has no palette")
    colours = page.colormap.reshape(3, -1).T
    # The standard asks for 16 bits, but some writers store 8.
    palette: Array = (colours >> 8 if colours.max() > 255 else colours).astype(np.uint8)
    return palette


def _from_lab(values: Array, is_signed: bool) -> Image.Image:
    lab = np.zeros((*values.shape[:2], 3), np.uint8)
    channels = 3 if values.shape[2] >= 3 else 1
    if values.dtype.kind == "f":
        lab[..., 0] = scaled(values[..., 0], 0, 100)
        lab[..., 1:channels] = scaled(values[..., 1:channels], -128, 127) ^ 128
    else:
        lab[..., :channels] = (values[..., :channels] >> 8 * (values.itemsize - 1)).astype(np.uint8)
        lab[..., 1:channels] ^= 0 if is_signed else 128
    return Image.frombytes("LAB", (lab.shape[1], lab.shape[0]), lab.tobytes()).convert("RGB")


def _from_ycbcr(values: Array, page: TiffPage) -> Array:
    top = _range(page)[1]
    middle = (top + 1) / 2 if top > 1 else 0.5
    red, green, blue = _fractions(page, "YCbCrCoefficients") or BT601_LUMA
    codes = _fractions(page, "ReferenceBlackWhite") or (0, top, middle, top, middle, top)
    zero, full = np.reshape(codes, (3, 2)).T
    to_rgb = np.array(
        [
            [1, 0, 2 - 2 * red],
            [1, -blue * (2 - 2 * blue) / green, -red * (2 - 2 * red) / green],
            [1, 2 - 2 * blue, 0],
        ]
    ) * (np.array([255, 127, 127]) / (full - zero))
    return scaled(cv2.transform(values.astype(np.float32), np.c_[to_rgb, -to_rgb @ zero]), 0, 255)


def _fractions(page: TiffPage, tag: str | int) -> tuple[float, ...]:
    numbers = np.atleast_1d(page.tags.valueof(tag, ())).tolist()
    return tuple(a / (b or 1) for a, b in zip(numbers[::2], numbers[1::2], strict=False))


def _copy_tags(page: TiffPage, image: Image.Image) -> None:
    """Give `image` the EXIF tags that Pillow would have read from the page."""
    exif = image.getexif()
    camera = page.tags.valueof("ExifTag") or {}
    for tag in (Tag.Orientation, Tag.ResolutionUnit):
        if tag in page.tags:
            exif[tag] = page.tags.valueof(tag)
    for tag in (Tag.XResolution, Tag.YResolution):
        with suppress(TypeError, IndexError):
            exif[tag] = _fractions(page, tag)[0]
    for tag in EXPOSURE:
        if tag in page.tags or tag.name in camera:
            exif[tag] = 1
    for tag in DATES:
        if written := camera.get(tag.name) or page.tags.valueof(tag):
            exif[tag] = written
