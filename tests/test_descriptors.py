"""Each built-in descriptor against hand-worked values or scikit-image, and its invariances."""

import cv2
import numpy as np
import pytest
from PIL import Image
from scipy import ndimage, signal
from skimage import color, feature, measure

from retriever import Picture, check_descriptor
from retriever_plugins.color import Color
from retriever_plugins.glcm import Glcm
from retriever_plugins.lbp import Lbp
from retriever_plugins.lrf import Lrf
from retriever_plugins.rgb_grid import RgbGrid
from retriever_plugins.shape import Shape
from support import nut, scene

NUT = np.asarray(Image.open(nut()))[16:-16, 16:-16]


def named(descriptor, picture):
    return dict(zip(descriptor.features, descriptor.describe(picture), strict=True))


def grey_picture(grey):
    picture = Picture(np.dstack([grey] * 3).astype(np.uint8), np.zeros(np.shape(grey), bool))
    assert picture.mask.all()
    return picture


@pytest.mark.parametrize("name", ["rgb-grid", "color", "glcm", "lbp", "shape", "lrf"])
def test_built_ins_pass_the_public_checks(name):
    report = check_descriptor(name)
    assert report.passed, report.faults


def test_rgb_grid_follows_the_article():
    rgb = np.clip(
        np.asarray(scene(0, 160, 160)) + np.random.default_rng(0).normal(0, 20, (160, 160, 3)),
        0,
        255,
    ).astype(np.uint8)
    cells = rgb.reshape(4, 40, 4, 40, 3).mean(axis=(1, 3)) / 255
    grey = rgb.astype(int) @ [30, 59, 11]
    texture = ndimage.maximum_filter(grey, 3, mode="nearest") - ndimage.minimum_filter(
        grey, 3, mode="nearest"
    )
    histogram = np.bincount(texture.ravel() // 800, minlength=32) / 25_600
    assert RgbGrid().describe(Picture(rgb)) == pytest.approx([*cells.ravel(), *histogram], abs=1e-6)


def test_rgb_grid_corner_sees_four_pixels():
    rgb = np.zeros((160, 160, 3), np.uint8)
    rgb[0, 0] = 255
    vector = RgbGrid().describe(Picture(rgb))
    assert len(vector) == 80 and vector[-1] == pytest.approx(4 / 25_600)


def test_glcm_of_haralicks_example():
    """Contrast at 0, 45, 90 and 135 degrees is 14/24, 8/18, 24/24 and 32/18."""
    levels = np.array([[0, 0, 1, 1], [0, 0, 1, 1], [0, 2, 2, 2], [2, 2, 3, 3]])
    found = named(Glcm(levels=4), grey_picture(levels * 64))
    assert found["fine texture contrast"] == pytest.approx((14 / 24 + 8 / 18 + 1 + 32 / 18) / 4)


@pytest.mark.parametrize(
    "picture", [Picture(NUT), Picture(np.asarray(scene(3, 192, 192)))], ids=["object", "frame"]
)
def test_glcm_agrees_with_scikit_image_inside_the_mask(picture):
    levels = np.where(picture.mask, picture.gray // 8, 32)
    counts = feature.graycomatrix(levels, [1, 3], np.arange(4) * np.pi / 4, 33, symmetric=True)[
        :32, :32
    ]
    names = ["ASM", "contrast", "homogeneity", "entropy", "correlation"]
    expected = np.array(
        [feature.graycoprops(counts, name).mean(axis=1) for name in names]
    ).T.ravel()
    assert Glcm().describe(picture) == pytest.approx(expected, rel=1e-4)


def test_lbp_by_hand():
    """Three neighbours in one arc are brighter than the centre; then two that are apart."""
    arc = named(Lbp(), grey_picture(np.array([[9, 9, 9], [1, 5, 1], [1, 1, 1]])))
    apart = named(Lbp(), grey_picture(np.array([[1, 9, 1], [1, 5, 1], [1, 9, 1]])))
    assert arc["fine pattern with 3 brighter neighbours"] == apart["fine pattern irregular"] == 1


def test_lbp_counts_every_inner_pixel():
    grey = np.random.default_rng(0).integers(0, 256, (9, 13))
    ring = [(-1, -1), (-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1)]
    kinds = []
    for y, x in np.ndindex(7, 11):
        bits = np.array([grey[y + 1 + dy, x + 1 + dx] >= grey[y + 1, x + 1] for dy, dx in ring])
        kinds.append(bits.sum() if (bits != np.roll(bits, 1)).sum() <= 2 else 9)
    assert Lbp().describe(grey_picture(grey))[:10] ** 2 == pytest.approx(
        np.bincount(kinds, minlength=10) / 77
    )


def test_lbp_ignores_brightness():
    grey = np.random.default_rng(0).integers(0, 200, (64, 64))
    assert Lbp().describe(grey_picture(grey + 40)) == pytest.approx(
        Lbp().describe(grey_picture(grey))
    )


def test_color_moments_agree_with_scikit_image():
    picture = Picture(NUT)
    lab, vector = color.rgb2lab(NUT)[picture.mask], Color().describe(picture)
    assert 25 * vector[:6] == pytest.approx([*lab.mean(axis=0), *lab.std(axis=0)], abs=0.3)
    assert (vector[9:].reshape(3, 16) ** 2).sum(axis=1) == pytest.approx(1, abs=1e-5)


def test_shape_agrees_with_scikit_image():
    picture = Picture(NUT, unit=1)
    region, found = measure.regionprops(picture.mask.astype(int), NUT)[0], named(Shape(), picture)
    expected = {
        "area": region.area,
        "eccentricity": region.eccentricity,
        "major axis": region.axis_major_length,
        "perimeter": region.perimeter_crofton,
        "length": region.feret_diameter_max,
        "equivalent radius": region.equivalent_diameter_area / 2,
        "solidity": region.solidity,
        "Hu moment 1": region.moments_hu[0],
        "Hu moment 2": region.moments_hu[1] ** 0.5,
        "object red": region.intensity_mean[0],
        "photo blue": NUT[..., 2].mean(),
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected, rel=0.025)


def test_shape_of_a_disc():
    disc = cv2.circle(np.zeros((160, 160, 3), np.uint8), (80, 80), 60, (255,) * 3, -1)
    found = named(Shape(), Picture(disc, unit=0.5))
    assert [found[name] for name in ("roundness", "elongation", "length")] == pytest.approx(
        [1, 1, 60.5], rel=0.02
    )
    assert max(value**2 for name, value in found.items() if "harmonic" in name) < 0.005


def test_shape_is_missing_without_an_object():
    assert Shape().describe(Picture(np.asarray(scene()))) is None


@pytest.mark.parametrize(
    "descriptor", [Color(), Glcm(), Lbp(), Shape()], ids=lambda one: type(one).__name__
)
@pytest.mark.parametrize(
    "change",
    [np.rot90, np.fliplr, lambda rgb: np.roll(rgb, 6, axis=1)],
    ids=["turn", "mirror", "move"],
)
def test_turning_mirroring_and_moving_change_little(descriptor, change):
    before, after = (descriptor.describe(Picture(rgb)) for rgb in (NUT, change(NUT)))
    assert after == pytest.approx(
        before, rel=0.03, abs=0.06 if isinstance(descriptor, Lbp) else 0.02
    )


@pytest.mark.parametrize("name", ["color", "glcm"])
def test_a_turn_by_any_angle_matters_less_than_another_object(name):
    assert check_descriptor(name).sensitivity["turning"] < 0.25


@pytest.mark.parametrize("angle", [20, 45, 200])
def test_shape_ignores_a_turn_by_any_angle(angle):
    turned = Image.fromarray(NUT).rotate(
        angle, Image.Resampling.BICUBIC, fillcolor=Picture(NUT).ground
    )
    before, after = (Shape().describe(Picture(rgb)) for rgb in (NUT, np.asarray(turned)))
    assert after == pytest.approx(before, rel=0.03, abs=0.04)


def test_lrf_is_convolution_and_square_root_pooling():
    grey = np.random.default_rng(0).integers(0, 256, (32, 32))
    maps = np.array([signal.correlate2d(grey / 255, kernel, "valid") for kernel in Lrf().kernels])
    assert maps.shape == (10, 30, 30)
    expected = np.sqrt(measure.block_reduce(maps**2, (1, 2, 2), np.sum))
    assert Lrf().describe(grey_picture(grey)) == pytest.approx(expected.ravel())
