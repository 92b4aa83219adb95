"""Copies are grouped, and a file is called spare only if nothing is lost with it."""

import csv
import os
import shutil
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image, ImageDraw, ImageFont, ImageOps

from retriever import Index
from retriever.imaging.version import as_jpeg
from support import TRAY, nut, scene

pytestmark = pytest.mark.usefixtures("without_pool")


def named(groups):
    return {tuple(Path(path).name for path in group.paths): group.kind for group in groups}


def found():
    """The groups in the working folder, each as its first file and its spare files."""
    with Index() as index:
        index.add(".", descriptors="color", labels="none")
        groups = index.duplicates()
    return [(Path(g.paths[0]).name, {Path(path).name for path in g.spare}) for g in groups]


def spare():
    return {name for _, names in found() for name in names}


def original(name="original.jpg", **options):
    Image.open(TRAY).reduce(3).crop((0, 0, 480, 360)).save(name, **{"quality": 85} | options)
    return Image.open(name)


def scaled(image, factor, method=Image.Resampling.LANCZOS):
    return image.resize([round(factor * length) for length in image.size], method)


def test_each_kind_is_named_and_the_best_comes_first(samples):
    os.mkdir("copies")
    shutil.copy(nut(number=1), "copies/same.jpg")
    Image.open(nut(number=2)).save("copies/worse.jpg", quality=40)
    Image.open(nut(number=3)).reduce(2).save("copies/half.jpg", quality=60)
    Image.open(nut(number=3)).resize((448, 448)).save("copies/double.png")
    samples.add("copies")
    groups = samples.duplicates()
    assert named(groups) == {
        ("01.jpg", "same.jpg"): "identical",
        ("02.jpg", "worse.jpg"): "recompressed",
        ("03.jpg", "double.png", "half.jpg"): "resized",
    }
    listed = {Path(path).name for group in groups for path in group.spare}
    assert listed == {"same.jpg", "worse.jpg", "half.jpg"}


LESSER = {
    "half.jpg": lambda image, name: scaled(image, 0.5).save(name, quality=60),
    "smaller.png": lambda image, name: scaled(image, 0.4).save(name),
    "worse.jpg": lambda image, name: image.save(name, quality=40),
    "same-pixels.png": lambda image, name: image.save(name),
    "same-pixels.bmp": lambda image, name: image.save(name),
    "same-pixels.tif": lambda image, name: image.save(name),
    "same-pixels.webp": lambda image, name: image.save(name, lossless=True),
}
BULKIER = {
    "enlarged.png": lambda image, name: scaled(image, 2).save(name),
    "enlarged.jpg": lambda image, name: scaled(image, 1.3, Image.Resampling.BILINEAR).save(name),
    "enlarged.webp": lambda image, name: scaled(image, 2).save(name),
    "once-a-jpeg.png": lambda image, name: as_jpeg(scaled(image, 2), quality=80).save(name),
    "resaved.jpg": lambda image, name: image.save(name, quality=98),
    "converted.webp": lambda image, name: image.save(name, quality=100),
    "grey.png": lambda image, name: image.convert("L").save(name),
    "palette.gif": lambda image, name: image.save(name),
}


@pytest.mark.parametrize("name", LESSER)
def test_a_copy_that_adds_nothing_is_spare(name):
    LESSER[name](original(), name)
    assert found() == [("original.jpg", {name})]


@pytest.mark.parametrize("name", BULKIER)
def test_an_original_is_kept_beside_a_bulkier_copy(name):
    BULKIER[name](original(), name)
    os.utime(name, (0, 0))
    assert all(first == "original.jpg" and names <= {name} for first, names in found())


def test_a_photos_copy_is_spare_though_it_cannot_be_made_again_exactly():
    photo = Image.open(shutil.copy(nut(), "original.jpg"))
    scaled(photo, 0.5).save("half.webp")
    scaled(scaled(photo, 0.7), 0.6).save("two-steps.jpg")
    assert spare() == {"half.webp", "two-steps.jpg"}


def test_a_turned_photo_and_its_upright_copy():
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    image = original(exif=exif)
    scaled(ImageOps.exif_transpose(image), 0.5).save("upright.jpg")
    scaled(image, 0.6).save("turned.jpg", exif=exif)
    assert spare() == {"upright.jpg", "turned.jpg"}


@pytest.mark.parametrize("factor", [1, 0.5])
def test_a_retouched_copy_is_not_spare(factor):
    copy = scaled(original(), factor)
    copy.paste(copy.crop((100, 100, 106, 106)).point(lambda value: value - 30), (100, 100))
    copy.save("retouched.jpg", quality=60)
    assert spare() == set()


@pytest.mark.parametrize(
    "name, options, factor",
    [("b.png", {}, 1), ("b.jpg", {"quality": 50}, 1), ("b.jpg", {}, 0.5), ("b.webp", {}, 1)],
)
def test_screenshots_that_differ_in_one_digit_both_stay(name, options, factor):
    def screenshot(text):
        image = Image.new("RGB", (1280, 720), "white")
        image.paste((40, 70, 140), (0, 0, 1280, 70))
        ImageDraw.Draw(image).text((400, 300), text, "black", ImageFont.load_default(14))
        return image

    screenshot("Your code is 481 203").save("a.png")
    scaled(screenshot("Your code is 481 208"), factor).save(name, **options)
    assert [names for _, names in found()] == [set()]


@pytest.mark.parametrize("kind", ["gif", "tiff", "png", "webp", "mpo"])
def test_files_that_share_only_their_first_frame_both_stay(kind):
    for seed in (1, 2):
        name = f"{seed}.{'jpg' if kind == 'mpo' else kind}"
        scene().save(name, kind, save_all=True, append_images=[scene(seed)])
    assert [names for _, names in found()] == [set()]


def test_a_motion_photo_is_kept_beside_a_larger_still():
    scaled(original(), 0.5).save("motion.jpg")
    with open("motion.jpg", "ab") as file:
        file.write(b"\0\0\0\x18ftypmp42 a video")
    assert found() == [("original.jpg", set())]


@pytest.mark.parametrize("word", ["date", "GPS position", "caption"])
def test_a_copy_is_spare_only_if_the_kept_file_has_its_tags(word):
    exif = Image.Exif()
    tags, tag, value = {
        "date": (exif.get_ifd(ExifTags.IFD.Exif), ExifTags.Base.DateTimeOriginal, "2019:05:01"),
        "GPS position": (exif.get_ifd(ExifTags.IFD.GPSInfo), ExifTags.GPS.GPSLatitude, (1, 2, 3)),
        "caption": (exif, ExifTags.Base.ImageDescription, "Lot 7"),
    }[word]
    tags[tag] = value
    scaled(original(), 0.5).save("copy.jpg", exif=exif)
    assert spare() == set()
    assert Index().duplicates()[0].reasons[1] == f"has its own {word}"
    original(exif=exif)
    assert spare() == {"copy.jpg"}


@pytest.mark.parametrize("name", ["deep.png", "deep.tif"])
def test_sixteen_bits_are_kept_beside_eight(name):
    eight = np.asarray(original("eight.bmp"))
    low = np.random.default_rng(0).integers(0, 128, eight.shape, np.uint16)
    cv2.imwrite(name, eight[..., ::-1].astype(np.uint16) * 256 + low)
    assert found() == [(name, set())]


def test_transparency_is_not_lost():
    cutout = original("flat.bmp").convert("RGBA")
    cutout.paste((255, 255, 255, 0), (0, 0, 100, 100))
    cutout.convert("RGB").save("flat.bmp")
    cutout.save("cutout.png")
    assert spare() == set()
    os.remove("flat.bmp")
    scaled(cutout, 0.5).save("small.png")
    assert spare() == {"small.png"}


def test_an_edit_that_keeps_size_and_time_is_noticed():
    original("a.bmp")
    shutil.copy2("a.bmp", "b.bmp")
    assert spare() == {"b.bmp"}
    status = os.stat("a.bmp")
    ImageOps.mirror(Image.open("b.bmp")).save("a.bmp")
    os.utime("a.bmp", ns=(status.st_atime_ns, status.st_mtime_ns))
    assert Index().duplicates() == []


def test_the_table_and_csv_say_what_is_spare_and_what_needs_a_look(cli):
    scaled(original(), 0.5).save("half.jpg")
    scaled(original(), 2).save("large.png")
    found()
    rows = csv.DictReader(cli("duplicates", "--csv").stdout.lstrip("\ufeff").splitlines())
    assert [(row["keep"], Path(row["path"]).name) for row in rows] == [
        ("keep", "original.jpg"),
        ("look", "large.png"),
        ("spare", "half.jpg"),
    ]
    done = cli("duplicates")
    assert "enlarged" in done.stdout and "1 spare file and 1 to look at" in done.stderr


@pytest.mark.skipif(sys.platform == "win32", reason="no such names")
def test_a_name_with_a_line_break_is_not_listed(cli):
    original()
    for name in ("x\noriginal.jpg", "plain copy.jpg"):
        shutil.copy("original.jpg", name)
    found()
    done = cli("duplicates", "--paths")
    assert done.stdout == f"{Path('plain copy.jpg').absolute()}\n"
    assert "line break" in done.stderr


def test_near_shots_come_only_on_request(cli, photos):
    tray = Image.open(TRAY)
    tray.crop((0, 0, 1560, 1170)).save(photos / "first.jpg", quality=95)
    tray.rotate(1).crop((20, 15, 1580, 1185)).save(photos / "second.jpg")
    with Index() as index:
        index.add(photos, preset="classic")
        assert index.duplicates() == []
        groups = index.duplicates(near=True)
        assert named(groups) == {("first.jpg", "second.jpg"): "near"} and not groups[0].spare
        shutil.copy(photos / "second.jpg", photos / "third.jpg")
        index.add()
    done = cli("duplicates", "--near", "--paths", "--move-to", "aside")
    assert done.stdout.strip() == str(photos / "third.jpg")
    assert os.listdir("aside/photos") == ["third.jpg"]


def test_two_small_beans_at_one_spot_of_a_large_ground_differ(tmp_path):
    os.mkdir("rig")
    for number in (1, 2):
        ground = Image.new("RGB", (2000, 1500), (200, 200, 203))
        ground.paste(Image.open(nut(number=number)).reduce(2), (900, 700))
        ground.save(f"rig/{number}.jpg")
    with Index() as index:
        index.add("rig", descriptors="color")
        assert index.duplicates() == []


@pytest.mark.skipif(sys.platform == "win32", reason="needs links")
def test_a_link_is_no_spare_copy(index, photos):
    (photos / "0.jpg").symlink_to("raw/1.jpg")
    assert index.add().images == 7
    assert index.duplicates() == []


@pytest.mark.skipif(sys.platform == "win32", reason="needs links")
@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_a_file_with_another_name_is_never_spare(link):
    scaled(original(), 0.5).save("half.jpg")
    shutil.copy("original.jpg", "twin.jpg")
    link("half.jpg", "link-to-half.jpg")
    link("twin.jpg", "twin-linked.jpg")
    assert found() == [("twin.jpg", {"original.jpg"})]
