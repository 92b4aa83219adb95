"""Defects from good examples: the grid, the bank, and the way back to the photo's pixels."""

import pickle
from dataclasses import dataclass

import cv2
import numpy as np
import pytest
from PIL import Image

from retriever import Descriptor, Grid, LocalFeatures, Picture, PluginError
from retriever.defects import cells
from retriever.defects.bank import Bank
from retriever.descriptors.contract import checked_local_features
from retriever.imaging.framing import Framing, frame
from retriever_plugins import dinov2
from support import QUERY, encoded

GROUND, BROWN, BLUE = (225, 225, 220), (150, 95, 50), (30, 60, 200)
PLAIN_GRID = Grid.of(Picture(np.zeros((50, 50, 3), np.uint8)), 25, 1)


@dataclass(frozen=True)
class Colours(Descriptor):
    def describe(self, picture):
        return picture.rgb.mean(axis=(0, 1))

    def describe_locally(self, picture):
        grid = Grid.of(picture, 400, 4)
        return LocalFeatures(cv2.resize(grid.rgb, grid.inside.shape[::-1], None, 0, 0, 3), grid)


def photo(seed, centres=((400, 300),), radius=200, stain=None, size=(600, 800)):
    """Grainy ovals at random angles, or with no centres a bare surface."""
    rng = np.random.default_rng(seed)
    rgb = np.full((*size, 3), GROUND if centres else BROWN, np.uint8)
    for centre in centres:
        cv2.ellipse(rgb, centre, (radius, radius * 2 // 3), rng.uniform(0, 180), 0, 360, BROWN, -1)
    if stain:
        cv2.circle(rgb, stain, radius // 10, BLUE, -1)
    if not centres:
        blotches = cv2.resize(rng.integers(0, 100, (30, 90, 3), np.uint8), size[::-1])
        rgb += blotches
    return cv2.add(rgb, rng.integers(0, 6, rgb.shape, np.uint8))


def local(source, descriptor=None, crop=None, **framing):
    cutouts = frame(source, Framing(**framing), crop, sharp=True).cutouts
    return [checked_local_features(descriptor or Colours(), one.picture) for one in cutouts]


def fitted(good, groups=None):
    rows = np.arange(len(good))
    return Bank.fit(good, rows if groups is None else groups)


def off_by(finding, point):
    x, y, width, height = finding.spot
    return np.hypot(x + width / 2 - point[0], y + height / 2 - point[1])


SCENES = {
    "object": ({}, (470, 330), {}),
    "close-up": ({"centres": [(1500, 400)], "radius": 120, "size": (1400, 2000)}, (1540, 380), {}),
    "surface": ({"centres": (), "size": (300, 900)}, (707, 68), {}),
    "crop": ({}, (470, 330), {"crop": (120, 40, 600, 540)}),
}


@pytest.mark.parametrize("scene", SCENES)
def test_a_stain_is_found_where_it_is_in_the_photo(scene):
    looks, stain, framing = SCENES[scene]
    bank = fitted([local(photo(seed, **looks), **framing)[0] for seed in range(8)])
    found = bank.inspect(local(photo(9, stain=stain, **looks), **framing)[0])
    radius = looks.get("radius", 200) / 10
    assert found.oddity > 1
    assert off_by(found, stain) < radius / 2
    assert max(found.spot[2:]) < 5 * radius
    box = (stain[0] - 60, stain[1] - 40, 200, 100)
    heat = found.heat.over(box, 100, 50)
    row, column = np.argwhere(heat > heat.max() / 2).mean(axis=0)
    assert (column, row) == pytest.approx((29.5, 19.5), abs=2)


def test_the_stained_object_on_a_tray_is_found_and_also_once_saved():
    centres = [(x, y) for x in (300, 800, 1300) for y in (300, 800)]
    tray = {"centres": centres, "radius": 180, "size": (1100, 1600)}
    bank = fitted(local(photo(0, **tray), each_object=True), groups=np.zeros(6, int))
    stained = photo(1, stain=(840, 770), **tray)
    cutouts = frame(stained, Framing(each_object=True), sharp=True).cutouts
    found, cutout = max(
        ((bank.inspect(checked_local_features(Colours(), one.picture)), one) for one in cutouts),
        key=lambda pair: pair[0].oddity,
    )
    assert found.oddity > 1
    assert off_by(found, (840, 770)) < 9
    assert max(cutout.picture.sharp.shape) > max(cutout.rgb.shape)

    in_png = np.subtract((840, 770), cutout.place[:2]) * cutout.rgb.shape[1] / cutout.place[2]
    saved = bank.inspect(local(cutout.to_png())[0])
    assert off_by(saved, in_png) < 6


@pytest.mark.parametrize("each_object", [False, True])
def test_more_pixels_are_read_only_when_asked_for_and_change_no_other_view(each_object):
    data = encoded(Image.fromarray(photo(0, [(900, 700)], 400, size=(1500, 2000))), "JPEG")
    plain, sharp = (frame(data, Framing(each_object), sharp=s).cutouts[0] for s in (False, True))
    assert plain.sharp is None
    assert max(sharp.picture.sharp.shape) == 640
    assert np.array_equal(plain.picture.crop, sharp.picture.crop)


def noise(rng, centre=0.0):
    """As among real good objects, one in twenty-five has a blemish."""
    values = rng.normal(size=(5, 5, 2, 8))
    values[2, 2] *= 3 if rng.random() < 0.04 else 1
    return LocalFeatures((centre + values).astype(np.float32), PLAIN_GRID)


@pytest.mark.parametrize("kind", ["apart", "runs", "trays", "one tray", "copies"])
def test_about_one_new_good_picture_in_twenty_is_flagged(kind):
    rng, flagged = np.random.default_rng(0), []
    spread = 1 if kind in ("runs", "trays") else 0
    for _ in range(12):
        lots = np.arange(60) % 20 if kind == "trays" else np.arange(60) // 3
        centres = spread * rng.normal(size=(20, 5, 5, 2, 8))
        good = [noise(rng, 3 * centres[lot]) for lot in lots]
        good = good[:30] * 2 if kind == "copies" else good
        bank = fitted(good, {"trays": lots, "one tray": 0 * lots}.get(kind))
        new = (noise(rng, 3 * spread * rng.normal(size=(5, 5, 2, 8))) for _ in range(50))
        flagged += [bank.inspect(one).oddity > 1 for one in new]
    assert 0.015 < np.mean(flagged) < 0.09


def test_the_bank_is_bounded_and_can_be_sent_to_a_worker(monkeypatch):
    monkeypatch.setattr(cells, "KEPT_CELLS", 200)
    rng = np.random.default_rng(0)
    good = [noise(rng) for _ in range(300)]
    bank = fitted(good)
    assert bank.cells.points.shape == (2, 200, 8)
    assert len(Bank.sample(300)) == 100
    assert (
        pickle.loads(pickle.dumps(bank)).inspect(good[30]).oddity == bank.inspect(good[30]).oddity
    )


def test_too_few_different_references_give_no_bank():
    rng = np.random.default_rng(0)
    assert fitted([]) is None
    assert fitted([noise(rng), noise(rng)] * 5) is None


@pytest.mark.parametrize("shape", [(1, 1), (1, 900), (900, 2)])
def test_any_picture_gets_a_spot_inside_it(shape):
    bank = fitted([local(photo(seed))[0] for seed in range(3)])
    x, y, width, height = bank.inspect(local(np.zeros((*shape, 3), np.uint8))[0]).spot
    assert 0 <= x < x + width <= shape[1]
    assert 0 <= y < y + height <= shape[0]


@pytest.mark.parametrize(
    ("values", "cause"), [(np.zeros((4, 5, 3)), "shape"), (np.full((5, 5, 3), np.nan), "NaN")]
)
def test_broken_local_features_are_named(values, cause):
    class Broken(Colours):
        def describe_locally(self, picture):
            return LocalFeatures(values, PLAIN_GRID)

    with pytest.raises(PluginError, match=cause):
        checked_local_features(Broken(), Picture(photo(0)))


def test_the_eight_bit_network_agrees_with_the_published_one(network):
    network("dinov2").prepare_local()
    rgb = np.asarray(Image.open(QUERY).resize((224, 224)))
    ours, theirs = dinov2.LOCAL_NETWORK.run(rgb)[-384:], dinov2.NETWORK.run(rgb)[-384:]
    assert ours @ theirs / np.linalg.norm(ours) / np.linalg.norm(theirs) > 0.95


def test_dinov2_points_at_a_stain(network):
    descriptor = network("dinov2")
    bank = fitted([local(photo(seed), descriptor)[0] for seed in range(5)])
    found = bank.inspect(local(photo(9, stain=(470, 330)), descriptor)[0])
    assert found.oddity > 1
    assert off_by(found, (470, 330)) < 20
