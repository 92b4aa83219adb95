"""Whatever way a picture is saved, decoding gives what a person would see."""

import struct
import subprocess
import sys
import warnings
import zlib

import numpy as np
import pillow_heif
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageCms

from pictures import GREY, PHOTO, RGB, assert_shows, tiff
from retriever import ImageError
from retriever.imaging.decode import UPRIGHT, decode
from retriever.imaging.framing import Framing, frame
from support import QUERY, TRAY, encoded, scene

pillow_heif.register_heif_opener()
pytestmark = pytest.mark.filterwarnings("ignore:::PIL")


def stored(orientation):
    """The pixels as they lie in a file with this orientation."""
    inverse = {6: 8, 8: 6}.get(orientation, orientation)
    return PHOTO.transpose(UPRIGHT[inverse]) if orientation > 1 else PHOTO


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "WEBP", "AVIF", "HEIF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation_is_applied_exactly_once(format, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    options = {} if format == "TIFF" else {"quality": 95}
    assert_shows(encoded(stored(orientation), format, exif=exif.tobytes(), **options), PHOTO, 4)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("mode", ["RGB", "L"])
def test_a_deep_tiff_is_turned_once_too(orientation, mode):
    values = np.asarray(stored(orientation).convert(mode)).astype(np.uint16) * 257
    assert_shows(tiff(values, extratags=[(274, "H", 1, orientation)]), PHOTO.convert(mode))


@pytest.mark.parametrize(
    ("mode", "format"),
    [
        ("CMYK", "JPEG"),
        ("CMYK", "TIFF"),
        ("P", "GIF"),
        ("P", "PNG"),
        ("RGB", "BMP"),
        ("YCbCr", "TIFF"),
    ],
)
def test_colour_modes(mode, format):
    image = PHOTO.quantize() if mode == "P" else PHOTO.convert(mode)
    assert_shows(encoded(image, format), image.convert("RGB"))


@pytest.fixture
def swapped():
    """The profile of pixels whose red and blue have changed places."""
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    return srgb.replace(b"rXYZ", b"tXYZ").replace(b"bXYZ", b"rXYZ").replace(b"tXYZ", b"bXYZ")


def test_objects_cut_from_a_large_tray_get_its_profile(swapped):
    tray = Image.open(TRAY)
    tray = tray.resize((2400, 2400 * tray.height // tray.width))
    tagged = encoded(Image.fromarray(np.asarray(tray)[..., ::-1]), "JPEG", icc_profile=swapped)
    plain, other = (
        frame(data, Framing(each_object=True), sharp=True).cutouts
        for data in (encoded(tray, "JPEG"), tagged)
    )
    for pair in zip(plain, other, strict=True):
        first, second = ([v.mean(axis=(0, 1)) for v in (c.rgb, c.picture.sharp)] for c in pair)
        assert np.allclose(first, second, atol=3)
    assert decode(tagged, 2400, in_parts=True).profile


def test_an_embedded_profile_is_applied(swapped):
    assert_shows(encoded(Image.fromarray(RGB[..., ::-1]), "PNG", icc_profile=swapped), PHOTO)
    assert_shows(encoded(PHOTO, "PNG", icc_profile=b"not a profile"), PHOTO)


@pytest.mark.parametrize("format", ["GIF", "TIFF", "WEBP", "PNG", "MPO"])
def test_the_first_frame_counts(format):
    assert_shows(encoded(PHOTO, format, save_all=True, append_images=[scene(1)]), PHOTO, 8)


def test_transparency_hides_what_is_under_it_and_is_the_mask():
    alpha = np.zeros(GREY.shape, np.uint8)
    alpha[10:50, 20:70] = 255
    white_square = np.where(alpha[..., None], 255, RGB).astype(np.uint8)
    data = encoded(Image.fromarray(np.dstack([white_square, alpha])), "PNG")
    picture = frame(data, Framing()).cutouts[0].picture
    assert picture.rgb.min() == 255
    assert np.array_equal(picture.mask, alpha > 0)


def png_claiming(width, height):
    data = encoded(Image.new("L", (1, 1)), "PNG")
    header = b"IHDR" + struct.pack(">II", width, height) + data[24:29]
    return data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]


@pytest.mark.parametrize("side", [16_000, 100_000])
def test_too_many_pixels_are_refused_from_the_header(side):
    with pytest.raises(ImageError, match="limit of 250 megapixels"):
        decode(png_claiming(side, side), 192)


def test_a_200_megapixel_photo_is_read():
    photo = decode(encoded(Image.new("L", (16_320, 12_240), 90), "JPEG", quality=10), 192)
    assert (photo.width, photo.height) == (16_320, 12_240)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b"<html>Not found</html>", "not an image"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n", "not an image"),
        (QUERY.read_bytes()[:2000], "cut short"),
        (tiff(RGB.astype(np.uint16))[:9000], "cut short"),
    ],
    ids=["empty", "html", "eps", "jpeg", "deep-tiff"],
)
def test_a_bad_file_gives_its_cause(data, cause):
    with pytest.raises(ImageError, match=cause):
        decode(data, 192)


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(
    st.sampled_from(["JPEG", "PNG", "TIFF", "GIF", "BMP", "WEBP"]),
    st.floats(0, 0.999),
    st.integers(0, 255),
)
def test_one_changed_byte_gives_a_picture_or_a_clear_error(format, place, value):
    data = bytearray(encoded(scene(0, 24, 16), format))
    data[int(place * len(data))] = value
    try:
        assert decode(bytes(data), 192).rgb.shape[2] == 3
    except ImageError as error:
        assert str(error)


def test_a_lack_of_memory_is_not_called_damage(monkeypatch):
    def fail(*_):
        raise MemoryError

    data = encoded(PHOTO, "PNG")
    monkeypatch.setattr(Image.core, "new", fail)
    with pytest.raises(ImageError, match=r"^not enough memory"):
        decode(data, 192)


def test_decoding_leaves_other_threads_warnings_alone():
    seen = []

    class Watched(Image.Image):
        def load(self):
            seen.append(list(warnings.filters))
            return super().load()

    image = PHOTO.copy()
    image.__class__ = Watched
    decode(image, 192)
    assert seen[0] == warnings.filters


def test_pillows_warnings_do_not_reach_the_terminal():
    data = encoded(PHOTO, "JPEG", exif=b"Exif\0\0II*\0\xff\xff\xff\x7f")
    code = "import sys, retriever.imaging.decode as d; d.decode(sys.stdin.buffer.read(), 192)"
    done = subprocess.run([sys.executable, "-c", code], input=data, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
