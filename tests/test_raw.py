"""Camera RAW files are read by their preview, upright and dated, and are never spare."""

import io
import os
import shutil
import struct
import subprocess
import sys
from datetime import datetime
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import ExifTags, Image, ImageOps

from pictures import RGB, assert_shows, tiff
from retriever import ImageError, Index
from retriever.imaging.decode import decode
from retriever.imaging.raw_header import dates, is_raw
from support import encoded, nut, scene

pytestmark = pytest.mark.usefixtures("without_pool")

Tag = ExifTags.Base
SENSOR, PREVIEW = scene(1, 720, 480), scene(2, 360, 240)
WRITTEN, TAKEN = "2018:03:04 05:06:07", datetime(2018, 3, 4, 5, 6, 7)
XYZ_TO_SRGB = [3.2406, -1.5372, -0.4986, -0.9689, 1.8758, 0.0415, 0.0557, -0.2040, 1.0570]


def dng(sensor=SENSOR, preview=PREVIEW, orientation=1, compress=True):
    """Laid out as cameras do: a thumbnail first, and under it the sensor's values and a preview."""
    values = np.asarray(sensor) / 255
    light = np.where(values <= 0.04045, values / 12.92, ((values + 0.055) / 1.055) ** 2.4)
    rows, columns = np.indices(light.shape[:2])
    mosaic = (65535 * light[rows, columns, rows % 2 + columns % 2]).astype("u2")
    camera = [
        (Tag.Make, "s", 0, "Maker"),
        (Tag.Model, "s", 0, "Model"),
        (Tag.Orientation, "H", 1, orientation),
        (Tag.DateTimeOriginal, "s", 0, WRITTEN),
        (Tag.DNGVersion, "B", 4, (1, 4, 0, 0)),
        (Tag.ColorMatrix1, "2i", 9, [n for one in XYZ_TO_SRGB for n in (int(one * 1e4), 10**4)]),
        (Tag.AsShotNeutral, "2I", 3, (1,) * 6),
    ]
    pattern = [(Tag.CFARepeatPatternDim, "H", 2, (2, 2)), (33422, "B", 4, (0, 1, 1, 2))]
    buffer = io.BytesIO()
    with tifffile.TiffWriter(buffer) as file:
        thumbnail = np.asarray(scene(3, 48, 32))
        file.write(thumbnail, subfiletype=1, subifds=1 + bool(preview), extratags=camera)
        file.write(mosaic, photometric="cfa", extratags=pattern)
        if preview:
            how = {"compression": "jpeg"} if compress else {}
            file.write(np.asarray(preview), subfiletype=1, rowsperstrip=preview.height, **how)
    return buffer.getvalue()


def assert_like(photo, expected, tolerance=4):
    expected = expected.resize(photo.rgb.shape[1::-1])
    assert np.abs(photo.rgb - np.asarray(expected, float)).mean() < tolerance


def upright(image, orientation):
    image = image.copy()
    image.getexif()[Tag.Orientation] = orientation
    return ImageOps.exif_transpose(image)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("compress", [True, False])
def test_the_preview_is_read_upright_with_the_sensors_size_and_the_date(orientation, compress):
    photo = decode(dng(orientation=orientation, compress=compress), 192)
    assert_like(photo, upright(PREVIEW, orientation))
    assert (photo.width, photo.height) == upright(SENSOR, orientation).size
    assert (photo.taken, photo.dpi) == (TAKEN, None)


def test_a_preview_that_is_upright_already_is_not_turned_again():
    photo = decode(dng(preview=upright(PREVIEW, 6), orientation=6), 192)
    assert_like(photo, upright(PREVIEW, 6))
    assert (photo.width, photo.height) == (480, 720)


@pytest.mark.parametrize("side", [192, 1000])
@pytest.mark.parametrize("kind", ["none", "small", "damaged"])
def test_without_a_usable_preview_the_sensors_values_are_developed(kind, side):
    previews = {"none": None, "small": scene(2, 160, 107), "damaged": PREVIEW}
    data = dng(preview=previews[kind], orientation=8)
    decode(data, side)  # Its preview may linger in memory.
    photo = decode(data[:-2000] if kind == "damaged" else data, side)
    assert_like(photo, upright(SENSOR, 8), tolerance=5)
    assert (photo.width, photo.height, photo.taken) == (480, 720, TAKEN)


@pytest.mark.filterwarnings("ignore:Corrupt EXIF")
def test_a_damaged_file_does_not_pass_as_its_thumbnail():
    with pytest.raises(ImageError, match="RAW file that is cut short"):
        decode(dng()[:50_000], 192)


def test_a_tiff_that_was_developed_from_a_dng_is_a_tiff():
    tags = [(Tag.Make, "s", 0, "Maker"), (Tag.DNGVersion, "B", 4, (1, 4, 0, 0))]
    assert_shows(tiff(RGB, extratags=tags), RGB)


def test_the_date_is_found_in_other_makers_containers():
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.Exif)[Tag.DateTimeOriginal] = WRITTEN
    olympus = b"MMOR" + exif.tobytes()[10:]
    block = Image.Exif()
    block[Tag.DateTimeOriginal] = WRITTEN
    canon = struct.pack(">I12sI4s", 16, b"ftypcrx ", 99, b"CMT2") + block.tobytes()[6:]
    for data in (olympus, canon):
        assert is_raw(data) and dates(data) == {Tag.DateTimeOriginal: WRITTEN}


def shoot(folder, number=1, name="shot.DNG"):
    """A RAW file and the JPEG beside it."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    image = Image.open(nut(number=number)).resize((448, 448))
    Path(folder, name).write_bytes(dng(image, image))
    Path(folder, "shot.jpg").write_bytes(encoded(image, "JPEG", quality=95))
    return Path(folder, name)


def test_raw_files_wait_for_the_extra_and_are_then_indexed(photos):
    def without_rawpy(*arguments):
        code = "import sys; sys.modules['rawpy'] = None; import retriever.__main__"
        command = [sys.executable, "-c", code, *map(str, arguments)]
        return " ".join(subprocess.run(command, capture_output=True, text=True).stderr.split())

    shot = shoot(photos / "raw", number=9)
    os.remove(photos / "raw/shot.jpg")
    said = without_rawpy("index", photos, "--descriptors", "color")
    assert "To read 1 camera RAW file" in said and ".[raw]" in said
    assert ".[raw]" in without_rawpy("query", shot)
    with Index() as index:
        assert index.info().unsupported == [str(shot)]
        run = index.add()
        assert (run.described, run.unsupported) == (1, [])
        for result in index.query([nut(number=9), shot.read_bytes()]):
            assert result.matches[0].path == str(shot)


@pytest.mark.parametrize("name", ["shot.DNG", "misnamed.tif"])
def test_neither_a_raw_file_nor_its_jpeg_is_spare_beside_the_other(name):
    shoot("card", name=name)
    with Index() as index:
        index.add("card", descriptors="color", workers=1)
        assert [path for group in index.duplicates(near=True) for path in group.spare] == []


def test_a_raw_file_and_its_jpeg_are_one_piece_of_evidence(photos):
    shoot(photos / "rare", number=9)
    with Index() as index:
        assert index.add(photos, descriptors="color", workers=1).support.untested == ["rare"]


def test_a_search_shows_a_raw_file_and_its_jpeg_as_one_match(index, photos):
    def names(*images, **options):
        [result] = index.query(*images, top=3, **options)
        return [Path(match.path).name for match in result.matches]

    shot = shoot(photos / "raw", number=9)
    index.add()
    for image in (shot, shot.with_suffix(".jpg")):
        for options in ({}, {"using": "color"}, {"via": "som"}):
            first, *others = names(image, **options)
            assert first == image.name and len(others) == 2 and "shot" not in str(others)
        assert len(found := names(like=image)) == 3 and "shot" not in str(found)
    assert len(found := names(like=nut(number=9))) == 3 and str(found).count("shot") == 1
    assert set(names(shot, original=True)) == {"shot.DNG", "shot.jpg"}


def test_a_folder_is_asked_about_once_for_each_shot(index):
    shoot("lot")
    shutil.copy("lot/shot.DNG", "lot/alone.dng")
    assert [Path(one.query).name for one in index.query("lot")] == ["alone.dng", "shot.jpg"]


def test_of_identical_files_the_pair_stays_together():
    shot = shoot("lib/pair")
    os.mkdir("lib/loose")
    os.utime(shutil.copy("lib/pair/shot.jpg", "lib/loose/older.jpg"), (0, 0))
    shutil.copy(shot, "lib/loose/same.dng")
    Path("lib/loose/noted.dng").write_bytes(shot.read_bytes() + b"a maker's note")
    with Index() as index:
        index.add("lib", descriptors="color", labels="none", workers=1)
        spare = {Path(path).name for group in index.duplicates() for path in group.spare}
    assert spare == {"older.jpg", "same.dng"}
