"""Segmentation, the upright crop, and close-ups."""

import cv2
import numpy as np
import pytest
from PIL import Image

from retriever import Picture
from retriever.imaging.cutout import Cutout
from retriever.imaging.framing import Framing, frame
from support import QUERY, encoded, scene

BROWN = (150, 95, 50)


def ellipse(centre=(80, 60), axes=(40, 20), angle=25, size=(120, 160)):
    return cv2.ellipse(np.zeros(size, np.uint8), centre, axes, angle, 0, 360, 1, -1) > 0


def painted(mask, ground, colour=BROWN, light=1.0):
    noise = np.random.default_rng(0).normal(0, 1.5, (*mask.shape, 3))
    return (
        (
            np.where(
                mask[..., None], colour, np.multiply.outer(light * np.ones(mask.shape), ground)
            )
            + noise
        )
        .clip(0, 255)
        .astype(np.uint8)
    )


def overlap(one, other):
    return (one & other).sum() / (one | other).sum()


@pytest.mark.parametrize(
    ("ground", "colour"),
    [
        ((235,) * 3, BROWN),
        ((15,) * 3, BROWN),
        ((30, 160, 60), BROWN),
        ((240,) * 3, (30,) * 3),
        ((0,) * 3, (255,) * 3),
    ],
)
@pytest.mark.parametrize(
    "centre", [(80, 60), (15, 60), (150, 110)], ids=["middle", "edge", "corner"]
)
def test_the_object_is_found_on_any_plain_ground(ground, colour, centre):
    mask = ellipse(centre)
    assert overlap(Picture(painted(mask, ground, colour)).mask, mask) > 0.95


@pytest.mark.parametrize("ground", [(225,) * 3, (60, 90, 200)])
def test_a_shadow_is_not_part_of_the_object(ground):
    mask = ellipse()
    shade = 1 - 0.35 * cv2.GaussianBlur(ellipse((95, 75)).astype(float), (0, 0), 3)
    assert overlap(Picture(painted(mask, ground, light=shade)).mask, mask) > 0.95


def test_a_small_object_is_found_under_uneven_light():
    mask = ellipse(axes=(11, 7))
    y, x = np.indices(mask.shape)
    light = 1 - ((x - 80) ** 2 + (y - 60) ** 2) / 16_000
    assert overlap(Picture(painted(mask, (190,) * 3, (110, 80, 60), light)).mask, mask) > 0.85


def test_a_neighbour_at_the_edge_is_left_out():
    mask = ellipse(axes=(25, 15))
    assert (
        overlap(Picture(painted(mask | ellipse((0, 10), (35, 30)), (230,) * 3)).mask, mask) > 0.95
    )


@pytest.mark.parametrize(
    "rgb", [np.asarray(scene()), painted(np.zeros((90, 90), bool), (200,) * 3)]
)
def test_without_an_object_the_mask_is_the_whole_frame(rgb):
    picture = Picture(rgb)
    assert not picture.has_object and picture.contour is None and picture.mask.all()


@pytest.mark.parametrize("angle", [0, 35, 90, 160])
def test_the_crop_lays_the_object_level(angle):
    level = Picture(Picture(painted(ellipse(angle=angle), (235,) * 3)).crop)
    rows, columns = (part.stop - part.start for part in level.window)
    assert columns / rows == pytest.approx(2, rel=0.08)


def test_views_are_read_only():
    picture = Picture(np.array(scene()))
    assert not any(
        getattr(picture, view).flags.writeable for view in ("rgb", "gray", "lab", "mask", "crop")
    )


def only_picture(source, **framing):
    return frame(source, Framing(**framing)).cutouts[0].picture


def test_a_small_object_is_cut_from_the_full_photo():
    mask = ellipse((1500, 400), (90, 45), 0, (1500, 2000))
    picture = only_picture(encoded(Image.fromarray(painted(mask, (230,) * 3)), "JPEG"))
    assert picture.pose.length > 100
    assert picture.pose.length * picture.scale == pytest.approx(181, rel=0.03)
    assert picture.pose.length * picture.unit == pytest.approx(181 / np.sqrt(1500 * 2000), rel=0.03)


def test_a_resized_photo_keeps_the_objects_size():
    large = Image.fromarray(painted(ellipse((400, 300), (200, 100), 25, (600, 800)), (230,) * 3))
    lengths = [p.pose.length * p.unit for p in (only_picture(large), only_picture(large.reduce(5)))]
    assert lengths[0] == pytest.approx(lengths[1], rel=0.02)


def test_a_saved_cutout_is_the_same_picture():
    mask = ellipse()
    cutout = Cutout(painted(mask, (9,) * 3), 2.5, 3000, 0.1, mask, np.asarray(scene()))
    before, after = cutout.picture_in_mm(), Cutout.from_png(cutout.to_png()).picture_in_mm()
    for view in ("rgb", "photo", "mask", "unit", "scale"):
        assert np.array_equal(getattr(before, view), getattr(after, view))


def test_a_scene_is_the_picture_in_a_screenshot_and_else_the_whole_frame():
    photo, page = scene(3, 240, 160), Image.new("RGB", (300, 600), "white")
    page.paste(photo, (30, 200))
    [whole], [inner] = (frame(one, Framing(is_scene=True)).cutouts for one in (photo, page))
    assert whole.place == (0, 0, 240, 160) and inner.place == pytest.approx(
        (30, 200, 240, 160), abs=4
    )
    assert np.abs(whole.picture.crop.astype(int) - inner.picture.crop).mean() < 5
    [goods] = frame(QUERY.read_bytes(), Framing(is_scene=True)).cutouts
    assert goods.place[:2] == (0, 0) and not goods.picture.has_object
