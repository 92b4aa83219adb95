import shutil
import sqlite3
from contextlib import closing

import cv2
import numpy as np
import pytest
from PIL import Image

from retriever import Index
from retriever.grading.conditions import Conditions
from retriever.imaging.conditions import MEASURES, SHARPNESS, measure_conditions
from retriever.imaging.framing import Framing, frame
from retriever.imaging.picture import Picture
from retriever.indexing import inspecting
from support import FOREIGN, QUERY, SAMPLES, TRAY, encoded, scene

KNOWN, STRANGE = 0.5, 2.0


def pixels(path):
    return np.asarray(Image.open(path))


def measured(rgb):
    return measure_conditions(Picture(rgb))


def unfocused(rgb):
    return cv2.GaussianBlur(rgb, (0, 0), 2.5)


def shaken(rgb):
    return cv2.blur(rgb, (13, 1))


def shaken_aslant(rgb):
    return cv2.filter2D(rgb, -1, np.eye(9) / 9)


def dimmed(rgb):
    return cv2.convertScaleAbs(rgb, alpha=0.4)


def burnt(rgb):
    return cv2.convertScaleAbs(rgb, alpha=1.6)


FAULTS = [
    (unfocused, "blurred"),
    (shaken, "blurred"),
    (shaken_aslant, "blurred"),
    (dimmed, "dark"),
    (burnt, "bright"),
]


@pytest.fixture(scope="module")
def rows():
    return np.array([measured(pixels(path)) for path in sorted(SAMPLES.glob("reference/*/*/*"))])


@pytest.fixture(scope="module")
def conditions(rows):
    return Conditions.fit(rows)


@pytest.fixture(scope="module")
def nuts():
    return [pixels(path) for path in sorted(SAMPLES.glob("queries/*-*.jpg"))]


@pytest.mark.parametrize("count", [10, 30, 90])
def test_ordinary_photos_have_no_fault(rows, count):
    order = np.random.default_rng(0).permutation(len(rows))
    conditions = Conditions.fit(rows[order[:count]])
    assert {conditions.fault(row, KNOWN) for row in rows[order[count:]]} == {None}


@pytest.mark.parametrize("strangeness", [KNOWN, STRANGE])
@pytest.mark.parametrize(("spoil", "fault"), FAULTS)
def test_a_spoilt_photo_of_the_right_goods_is_named(conditions, nuts, spoil, fault, strangeness):
    assert {conditions.fault(measured(spoil(nut)), strangeness) for nut in nuts} == {fault}


@pytest.mark.parametrize(("spoil", "fault"), [(np.copy, None), *FAULTS])
def test_objects_on_a_tray_are_judged_too(conditions, spoil, fault):
    photo = encoded(Image.fromarray(spoil(pixels(TRAY))), "JPEG", quality=95)
    cutouts = frame(photo, Framing(each_object=True, mm_per_pixel=0.16)).cutouts
    faults = [conditions.fault(measure_conditions(one.picture), KNOWN) for one in cutouts]
    # Two of the fourteen touch, and painting over a neighbour leaves a sharp edge.
    assert faults.count(fault) >= 12
    assert set(faults) <= {fault, None}


@pytest.mark.parametrize("spoil", [np.copy, unfocused, dimmed])
def test_other_things_stay_unknown(conditions, spoil):
    others = [np.asarray(scene(seed, 192, 192)) for seed in range(5)]
    assert {conditions.fault(measured(spoil(rgb)), STRANGE) for rgb in others} == {None}


def test_a_sharp_photo_of_another_thing_stays_unknown(conditions):
    assert conditions.fault(measured(pixels(FOREIGN)), STRANGE) is None


def test_a_blur_does_not_excuse_what_is_very_far_away(conditions, nuts):
    assert conditions.fault(measured(unfocused(nuts[0])), 20) is None


@pytest.mark.parametrize("defect", [lambda inside: inside // 3, lambda inside: inside.mean(axis=0)])
def test_a_dark_or_smooth_nut_is_not_blamed_on_the_photo(conditions, nuts, defect):
    for picture in map(Picture, nuts):
        rgb = picture.rgb.copy()
        rgb[picture.mask] = defect(rgb[picture.mask])
        assert conditions.fault(measured(rgb), KNOWN) is None


def test_a_soft_reference_makes_soft_photos_ordinary(nuts):
    paths = sorted(SAMPLES.glob("reference/*/*/*"))[::6]
    conditions = Conditions.fit(np.array([measured(unfocused(pixels(path))) for path in paths]))
    assert {conditions.fault(measured(unfocused(nut)), KNOWN) for nut in nuts} == {None}


def test_unmeasured_references_do_not_count(rows):
    unmeasured = np.full((50, MEASURES), np.nan, np.float32)
    assert Conditions.fit(np.vstack([rows[:3], unmeasured])) is None
    assert Conditions.fit(unmeasured[:0]) is None
    with_gaps = Conditions.fit(np.vstack([unmeasured, rows]))
    assert with_gaps.blurred_below == Conditions.fit(rows).blurred_below
    assert with_gaps.fault(unmeasured[0], KNOWN) is None


@pytest.mark.parametrize("shape", [(1, 1), (3, 190), (100, 100)])
def test_a_tiny_or_blank_picture_has_no_sharpness(shape):
    row = measured(np.zeros((*shape, 3), np.uint8))
    assert (row.shape, row.dtype) == ((MEASURES,), np.float32)
    assert np.isnan(row[SHARPNESS])


@pytest.mark.parametrize("first", ["path", "none"])
def test_a_blurred_photo_is_named_although_few_references_were_measured(first, monkeypatch):
    """As in a very large reference, and in one that got its labels later."""
    for name, count in {"ENOUGH": 12, "SAMPLE_SIZE": 3}.items():
        monkeypatch.setattr(inspecting, name, count)
    with Index() as index:
        index.add(SAMPLES / "reference/raw", preset="classic", labels=first)
        index.add(SAMPLES / "reference/raw", labels="path")
        sharp, soft = index.query([pixels(QUERY), unfocused(pixels(QUERY))])
    assert "blurred" in soft.reason and "blurred" not in (sharp.reason or "")
    with closing(sqlite3.connect(index.path)) as db:
        assert 12 <= db.execute("SELECT count(conditions) FROM pictures").fetchone()[0] <= 15


def test_a_reference_that_nobody_inspected_is_read_to_tell_if_it_is_a_tray(monkeypatch, tmp_path):
    for name in ("ENOUGH", "SAMPLE_SIZE"):
        monkeypatch.setattr(inspecting, name, 0)
    (folder := tmp_path / "surfaces").mkdir()
    scene().save(folder / "surface.png")
    with Index() as index:
        index.add(folder, preset="classic", label="surface")
        assert index.query(TRAY)[0].flaw == "tray"
        shutil.copy(TRAY, folder)
        index.add()
        assert index.query(TRAY)[0].flaw is None
