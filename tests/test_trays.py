"""The object finder, on trays whose contents are known because they are drawn here."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from PIL import Image

from retriever.imaging.trays import find_coin, find_objects

SAMPLES = Path(__file__).parents[1] / "samples"
render = SimpleNamespace(**runpy.run_path(str(SAMPLES / "render.py")))

WIDTH, HEIGHT = 640, 480
WHITE, GREY, CHARCOAL = (0.92, 0.92, 0.92), (0.6, 0.6, 0.6), (0.2, 0.19, 0.18)
GREEN, NAVY = (0.05, 0.7, 0.15), (0.2, 0.2, 0.35)
CREAM, BROWN, ROAST = (0.9, 0.86, 0.74), (0.5, 0.3, 0.15), (0.2, 0.13, 0.09)
BLACK, PEA = (0.07, 0.07, 0.07), (0.6, 0.68, 0.3)
APART = [(120, 110), (320, 120), (510, 100), (130, 350), (330, 360)]


class Tray:
    """A ground on which shaded elliptical seeds cast soft shadows."""

    def __init__(self, color=GREY):
        self.rng = np.random.default_rng(0)
        self.canvas = render.ground(WIDTH, HEIGHT, color)
        self.masks = []

    def seed(self, center, color=BROWN, size=(60, 40), angle=0, dome=0.3):
        y, x = np.mgrid[:HEIGHT, :WIDTH]
        at = (x - center[0] + 1j * (y - center[1])) * np.exp(-1j * np.radians(angle))
        radius = np.hypot(2 * at.real / size[0], 2 * at.imag / size[1])
        mask = radius < 1
        shadow = cv2.GaussianBlur(np.roll(mask, (4, 3), (0, 1)).astype(np.float32), (0, 0), 4)
        for other in self.masks:
            shadow[other] = 0
        self.canvas *= 1 - 0.35 * shadow[..., None]
        self.canvas[mask] = np.outer(1 - dome * radius[mask] ** 4, color)
        self.masks.append(mask)
        return self

    def seeds(self, centers, **looks):
        for center in centers:
            self.seed(center, **looks)
        return self

    def coin(self, center, diameter=90):
        self.masks.append(render.draw_coin(self.canvas, self.rng, center, diameter))
        return self

    def photo(self, vignette=0.3):
        return render.photograph(self.canvas, self.rng, vignette)


def worst_overlap(found, masks):
    """The lowest intersection over union of a true mask with its best match."""
    placed = np.zeros((len(found), *masks[0].shape), bool)
    for plane, thing in zip(placed, found, strict=True):
        x, y, width, height = thing.box
        plane[y : y + height, x : x + width] = thing.mask
    return min(max((one & mask).sum() / (one | mask).sum() for one in placed) for mask in masks)


def kinds(found):
    return sorted(thing.kind for thing in found)


@pytest.mark.parametrize(
    ("ground", "seed"),
    [
        (WHITE, BROWN),
        (WHITE, BLACK),
        (WHITE, GREY),
        (GREY, CREAM),
        (CHARCOAL, ROAST),
        (CHARCOAL, CREAM),
        (NAVY, WHITE),
        (GREEN, CREAM),
    ],
)
def test_outlines_follow_the_seeds_and_leave_out_their_shadows(ground, seed):
    tray = Tray(ground).seeds(APART, color=seed, angle=30)
    tray.seeds([(470, 330), (529, 330), (500, 364)], color=seed)
    found = find_objects(tray.photo())
    assert [(thing.kind, thing.flaw) for thing in found] == [("object", None)] * 8
    assert worst_overlap(found, tray.masks) > 0.88


@pytest.mark.parametrize("ground", [WHITE, CHARCOAL, GREEN])
def test_a_bare_vignetted_ground_has_no_objects(ground):
    assert find_objects(Tray(ground).photo(vignette=0.5)) == []


def test_a_photo_without_a_plain_ground_has_no_objects():
    blotches = np.random.default_rng(0).integers(0, 256, (24, 32, 3), np.uint8)
    assert find_objects(cv2.resize(blotches, (WIDTH, HEIGHT))) == []


@pytest.mark.parametrize("shape", [(1, 1), (3, 900), (16, 16), (17, 1000), (20, 3000)])
@pytest.mark.parametrize("level", [0, 255])
def test_degenerate_photos_have_no_objects(shape, level):
    assert find_objects(np.full((*shape, 3), level, np.uint8)) == []


def test_dust_is_not_counted():
    tray = Tray().seeds(APART).seeds([(220, 230), (420, 240), (560, 400)], size=(9, 7))
    assert len(find_objects(tray.photo())) == 5


def test_objects_come_in_reading_order():
    found = find_objects(Tray().seeds(APART[::-1]).photo())
    centers = [(x + width / 2, y + height / 2) for x, y, width, height in (f.box for f in found)]
    np.testing.assert_allclose(centers, APART, atol=2)


@pytest.mark.parametrize(
    "centers",
    [
        [(100 + 58 * n, 240) for n in range(8)],
        [(320, 100 + 37 * n) for n in range(8)],
        [(200 + 59 * n + 29 * (row % 2), 170 + 34 * row) for row in range(5) for n in range(5)],
    ],
    ids=["end to end", "side by side", "packed"],
)
def test_touching_seeds_are_split(centers):
    tray = Tray(NAVY).seeds(centers, color=CREAM)
    found = find_objects(tray.photo())
    assert len(found) == len(centers)
    assert worst_overlap(found, tray.masks) > 0.8


def test_creased_long_and_chipped_seeds_stay_whole():
    tray = Tray().seeds(APART[:3]).seed((150, 350), size=(150, 30)).seed((400, 350), size=(90, 64))
    cv2.line(tray.canvas, (357, 350), (443, 350), BLACK, 4)
    cv2.circle(tray.canvas, (120, 90), 12, GREY, cv2.FILLED)
    assert len(find_objects(tray.photo())) == 5


def test_one_object_may_fill_most_of_the_frame():
    tray = Tray().seed((320, 240), size=(600, 420))
    found = find_objects(tray.photo(vignette=0))
    assert len(found) == 1
    assert worst_overlap(found, tray.masks) > 0.97


def test_seeds_that_overlap_without_a_seam_are_a_clump():
    tray = Tray().seeds(APART)
    for angle in (0, 90):
        tray.seed((520, 340), size=(100, 32), angle=angle, dome=0)
    assert [thing.flaw for thing in find_objects(tray.photo())] == [None] * 5 + ["clump"]


def test_a_seed_on_the_edge_is_cut():
    found = find_objects(Tray().seeds([*APART, (WIDTH - 8, 350)]).photo())
    assert [thing.flaw for thing in found] == [None] * 5 + ["cut"]


@pytest.mark.parametrize("edge", [30, 90])
def test_the_table_beside_the_sheet_is_no_object(edge):
    tray = Tray(WHITE).seeds(APART)
    cv2.fillPoly(tray.canvas, [np.array([(640, 0), (640, 480), (640 - edge, 480)])], BROWN)
    assert kinds(find_objects(tray.photo())).count("object") == 5


def test_seeds_are_found_inside_the_rim_of_a_dish():
    tray = Tray(WHITE)
    cv2.circle(tray.canvas, (320, 240), 210, GREY, 6)
    tray.seeds([(250, 180), (390, 200), (320, 320)])
    assert kinds(find_objects(tray.photo())) == ["object"] * 3


@pytest.mark.parametrize("left", [0, 80])
def test_a_ruler_is_marked(left):
    tray = Tray().seeds(APART)
    tray.canvas[210:270, left:560] = CREAM
    tray.canvas[210:225, left + 5 : 560 : 10] = BLACK
    assert kinds(find_objects(tray.photo())) == ["object"] * 5 + ["ruler"]


@pytest.mark.parametrize("ground", [WHITE, CHARCOAL])
@pytest.mark.parametrize("center", [(520, 340), (404, 360)], ids=["alone", "touching"])
def test_a_coin_is_marked_and_measured(ground, center):
    photo = Tray(ground).seeds(APART).coin(center, diameter=90).photo()
    found = find_objects(photo)
    assert kinds(found) == ["coin"] + ["object"] * 5
    coin, diameter = find_coin(photo, found)
    assert coin.kind == "coin"
    assert diameter == pytest.approx(90, rel=0.015)


@pytest.mark.parametrize("count", [1, 2, 5])
def test_peas_are_not_coins(count):
    photo = Tray().seeds(APART[:count], color=PEA, size=(50, 50)).photo()
    assert kinds(find_objects(photo)) == ["object"] * count


def test_a_coin_is_found_among_peas():
    photo = Tray(WHITE).seeds(APART, color=PEA, size=(40, 40)).coin((520, 340)).photo()
    assert kinds(find_objects(photo)) == ["coin"] + ["object"] * 5


def test_one_small_seed_beside_a_coin_is_not_dust():
    photo = Tray(WHITE).seed((200, 200), size=(28, 16)).coin((420, 300)).photo()
    assert kinds(find_objects(photo)) == ["coin", "object"]


def test_a_lone_coin_is_found_only_when_asked_for():
    photo = Tray(WHITE).coin((320, 240)).photo()
    found = find_objects(photo)
    assert kinds(found) == ["object"]
    assert find_coin(photo, found)[0] is found[0]


@pytest.mark.parametrize("size", [(60, 40), (50, 50)], ids=["beans", "peas"])
def test_no_seed_stands_in_for_a_missing_coin(size):
    photo = Tray().seeds(APART, size=size).photo()
    assert find_coin(photo, find_objects(photo)) is None


def test_the_sample_tray_is_counted_and_measured_in_its_own_pixels():
    photo = np.asarray(Image.open(SAMPLES / "tray.jpg"))
    found = find_objects(photo)
    assert kinds(found) == ["coin"] + ["object"] * 14
    assert all(thing.mask.shape == thing.box[:1:-1] and not thing.flaw for thing in found)
    coin, diameter = find_coin(photo, found)
    assert diameter * render.MM_PER_PIXEL == pytest.approx(render.COIN_MM, rel=0.01)
    x, y, width, height = coin.box
    np.testing.assert_allclose((x + width / 2, y + height / 2), render.TRAY_COIN, atol=2)
