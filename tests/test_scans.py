"""What lies around the goods on trays and scans, and the millimetres that come out."""

import io

import cv2
import numpy as np
import pytest
from PIL import Image

from retriever.errors import ImageError
from retriever.imaging.cutout import Cutout
from retriever.imaging.framing import Framing, frame
from retriever.imaging.measure import measure
from retriever.imaging.resolution import OneResolution

WHITE, BLACK, BLUE = (240, 240, 238), (22, 22, 24), (40, 70, 160)
BROWN, STRAW, LEAF = (150, 105, 55), (205, 175, 110), (50, 110, 45)
SILVER, BRASS, PEA = (185, 185, 190), (190, 160, 70), (120, 160, 70)
CENTERS = [(130 + 100 * (n % 4), 150 + 120 * (n // 4)) for n in range(12)]


def tray(ground=WHITE, centers=CENTERS, half=(24, 12), color=BROWN):
    """800 x 600 pixels, with room on the right."""
    rgb = np.full((600, 800, 3), ground, np.uint8)
    for n, center in enumerate(centers):
        cv2.ellipse(rgb, center, half, 15 * n, 0, 360, color, cv2.FILLED, cv2.LINE_AA)
    return rgb


def rectangle(rgb, center, size, angle, color):
    corners = cv2.boxPoints((center, size, angle)).round().astype(np.int32)
    return cv2.fillConvexPoly(rgb, corners, color, cv2.LINE_AA)


def with_chips(rgb, colors, angle=0, frame_color=BLACK):
    rectangle(rgb, (650, 300), (150, 215), angle, frame_color)
    for n, color in enumerate(colors):
        at = 32 * complex(n // 6 - 1.5, n % 6 - 2.5) * np.exp(1j * np.radians(angle))
        rectangle(rgb, (650 + at.real, 300 + at.imag), (26, 26), angle, color)
    return rgb


def with_card(rgb, **looks):
    return with_chips(rgb, np.random.default_rng(0).integers(60, 240, (24, 3)).tolist(), **looks)


def with_disc(rgb, radius, color, center=(650, 150)):
    return cv2.circle(rgb, center, radius, color, cv2.FILLED, cv2.LINE_AA)


def with_edges(rgb, sides=4, width=20):
    for turn in range(sides):
        np.rot90(rgb, turn)[:width] = BLACK
    return rgb


def jpeg(rgb, **options):
    file = io.BytesIO()
    Image.fromarray(rgb).save(file, "JPEG", quality=92, **options)
    return file.getvalue()


def flaws(rgb, **scale):
    return [cutout.flaw for cutout in frame(jpeg(rgb), Framing(True, **scale)).cutouts]


def sizes(source, each_object=True, **scale):
    framing = Framing(each_object, **(scale or {"mm_per_pixel": 0.1}))
    return [measure(cutout) for cutout in frame(source, framing).cutouts]


@pytest.mark.parametrize("width", [3, 50])
@pytest.mark.parametrize("sides", [1, 2, 3, 4])
def test_a_scanners_dark_edge_hides_no_seed(sides, width):
    assert flaws(with_edges(tray(), sides, width)) == [None] * 12


@pytest.mark.parametrize("width", [3, 25])
@pytest.mark.parametrize("sides", [1, 2, 3, 4])
def test_one_object_on_a_scan_is_measured_and_not_the_page(sides, width):
    rgb = with_edges(tray(centers=[(400, 300)], half=(120, 70)), sides, width)
    assert sizes(jpeg(rgb), each_object=False)[0].length_mm == pytest.approx(24, rel=0.03)


def test_an_empty_scan_has_no_objects():
    assert flaws(with_edges(tray(centers=[]))) == []


def test_a_seed_that_runs_into_the_dark_edge_is_cut():
    rgb = with_edges(tray(centers=[(300, 560), *CENTERS]), width=30)
    cv2.ellipse(rgb, (300, 560), (12, 24), 0, 0, 360, BROWN, cv2.FILLED)
    assert flaws(rgb) == [None] * 12 + ["cut"]


@pytest.mark.parametrize("zoom", [0.5, 0.85])
def test_a_sheet_may_lie_askew_on_a_table(zoom):
    turn = cv2.getRotationMatrix2D((400, 300), 8, zoom)
    assert flaws(cv2.warpAffine(tray(), turn, (800, 600), borderValue=(120, 80, 45))) == [None] * 12


def test_a_corner_of_the_table_is_no_object():
    rgb = cv2.fillPoly(tray(), [np.array([(800, 600), (800, 500), (690, 600)])], BROWN)
    assert flaws(rgb) == [None] * 12


def test_a_large_rectangle_with_nothing_on_it_is_an_object():
    assert flaws(rectangle(tray(centers=[]), (400, 300), (600, 420), 3, BROWN)) == [None]


@pytest.mark.parametrize("angle", [0, 25])
@pytest.mark.parametrize("ground", [WHITE, BLACK, BLUE])
def test_a_colour_card_is_one_thing_and_is_left_out_with_a_scale(ground, angle):
    rgb = with_card(tray(ground), angle=angle)
    assert flaws(rgb) == [None] * 12 + ["card"]
    assert flaws(rgb, mm_per_pixel=0.1) == [None] * 12


def test_a_seed_may_lean_on_the_card():
    assert flaws(with_card(tray(centers=[(552, 300), *CENTERS]))) == [None] * 13 + ["card"]


def test_square_goods_in_rows_are_no_card():
    rgb = with_chips(tray(centers=[]), [BROWN, LEAF] * 12, frame_color=WHITE)
    assert "card" not in flaws(rgb)


@pytest.mark.parametrize("radius", [13, 22])
@pytest.mark.parametrize("color", [PEA, (170, 160, 70), (50, 40, 35)])
def test_a_stray_pea_is_no_coin(color, radius):
    rgb = with_disc(tray(), radius, color)
    assert flaws(rgb) == [None] * 13
    with pytest.raises(ImageError, match="no coin found"):
        flaws(rgb, coin_mm=23)


def test_a_large_brown_ball_is_no_coin():
    rgb = tray()
    for radius in range(55, 0, -1):
        with_disc(rgb, radius, [level * (1 - (radius / 80) ** 2) for level in (200, 130, 80)])
    assert "coin" not in flaws(rgb)


@pytest.mark.parametrize("color", [SILVER, BRASS])
@pytest.mark.parametrize("goods", [tray(), tray(centers=[(300, 300)], half=(240, 170), color=LEAF)])
def test_a_plain_coin_gives_the_scale_beside_small_or_large_goods(goods, color):
    rgb = with_disc(goods.copy(), 40, color)
    assert flaws(rgb).count("coin") == 1
    assert sizes(jpeg(rgb), coin_mm=20)[0].mm_per_pixel == pytest.approx(0.25, rel=0.025)


def test_coins_of_two_sizes_give_no_scale_and_are_not_goods():
    rgb = with_disc(with_disc(tray(), 55, SILVER), 42, BRASS, (650, 400))
    assert flaws(rgb) == [None] * 12 + ["coin"] * 2
    with pytest.raises(ImageError, match="coins of different sizes"):
        flaws(rgb, coin_mm=23)


@pytest.mark.parametrize("each_object", [True, False])
@pytest.mark.parametrize("lobes", [0, 0.15])
@pytest.mark.parametrize("ground", [WHITE, BLUE])
def test_holes_are_not_area(ground, lobes, each_object):
    turn = np.linspace(0, 2 * np.pi, 300)
    edge = (1 + lobes * np.cos(7 * turn)) * [250 * np.cos(turn), 150 * np.sin(turn)]
    rgb = cv2.fillPoly(tray(ground, []), [(edge.T + np.array([400, 300])).astype(np.int32)], LEAF)
    for x in range(280, 560, 80):
        cv2.circle(rgb, (x, 300), 32, ground, cv2.FILLED)
    (size,) = sizes(jpeg(rgb), each_object)
    assert size.area_mm2 == pytest.approx((rgb == LEAF).all(axis=2).sum() / 100, rel=0.03)


def test_a_pale_patch_is_no_hole():
    rgb = tray(centers=[(400, 300)], half=(200, 100), color=LEAF)
    (size,) = sizes(jpeg(with_disc(rgb, 50, (235, 230, 180), (400, 300))))
    assert size.area_mm2 == pytest.approx(np.pi * 20 * 10, rel=0.03)


@pytest.mark.parametrize("thickness", [1, 2])
def test_awns_are_not_length_however_the_grains_lie(thickness):
    rgb = tray(BLACK, [])
    for n in range(12):
        center = np.array([120 + 180 * (n % 4), 100 + 170 * (n // 4)])
        along = np.array([np.cos(np.radians(15 * n)), np.sin(np.radians(15 * n))])
        cv2.ellipse(rgb, center.tolist(), (36, 13), 15 * n, 0, 360, STRAW, cv2.FILLED, cv2.LINE_AA)
        tip = (center + 85 * along).astype(int).tolist()
        cv2.line(rgb, center.tolist(), tip, STRAW, thickness, cv2.LINE_AA)
    lengths = [size.length_mm for size in sizes(jpeg(rgb))]
    assert lengths == pytest.approx([7.5] * 12, rel=0.1)  # 12.1 with the awn


@pytest.mark.parametrize("half_width", [25, 60])
def test_a_pointed_tip_is_length(half_width):
    x = np.linspace(-150, 150, 100)
    y = half_width * (1 - (x / 150) ** 2)
    edge = np.concatenate([np.c_[x, y], np.c_[-x, -y]]) + np.array([400, 300])
    (size,) = sizes(jpeg(cv2.fillPoly(tray(centers=[]), [edge.round().astype(np.int32)], LEAF)))
    assert size.length_mm == pytest.approx(30, rel=0.03)


def test_a_saved_cutout_measures_the_same():
    rgb = with_disc(tray(centers=[(400, 300)], half=(200, 100)), 40, WHITE, (400, 300))
    cutout = frame(jpeg(rgb), Framing(True, 0.1)).cutouts[0]
    assert measure(Cutout.from_png(cutout.to_png())) == measure(cutout)


@pytest.mark.parametrize("each_object", [True, False])
@pytest.mark.parametrize("given", [25.4 / 600, 0.0423, 0.042])
def test_a_scan_is_measured_at_its_own_resolution(given, each_object):
    scan = jpeg(tray(centers=[(400, 300)], half=(150, 80)), dpi=(300, 300))
    (size,) = sizes(scan, each_object, mm_per_pixel=given)
    assert size.length_mm == pytest.approx(25.4, rel=0.03)
    assert sizes(scan, each_object, mm_per_pixel=size.mm_per_pixel) == [size]


@pytest.mark.parametrize(("given", "dpi"), [(0.1, 300), (0.0419, 300), (0.0423, 72), (0.0423, 600)])
def test_the_given_scale_holds_for_a_rig_and_for_a_scan_that_agrees(given, dpi):
    assert sizes(jpeg(tray(), dpi=(dpi, dpi)), mm_per_pixel=given)[0].mm_per_pixel == given


def test_mixed_resolutions_are_refused_when_the_scale_is_neither_of_them():
    run = OneResolution(0.1)
    for dpi in (None, 600, 599.9988, None):
        run.check(dpi)
    with pytest.raises(ImageError, match=r"300 dpi .* 600 dpi"):
        run.check(300)


@pytest.mark.parametrize(
    "rgb",
    [
        tray(centers=CENTERS[:2]),
        tray(centers=CENTERS[:3]),
        tray(centers=[(60 + 35 * (n % 20), 80 + 45 * (n // 20)) for n in range(200)], half=(9, 5)),
        tray(centers=[(300, 300), (395, 300), (350, 380)], half=(52, 48)),
        with_disc(tray(centers=CENTERS[:3], half=(14, 8)), 60, BRASS),
        with_card(tray()),
        with_edges(tray(), width=8),
        with_edges(tray(), width=60),
    ],
    ids=["two", "three", "200", "touching", "coin", "card", "thin edge", "wide edge"],
)
def test_a_tray_taken_as_one_photo_is_noticed(rgb):
    assert frame(jpeg(rgb), Framing()).looks_like_tray()


@pytest.mark.parametrize(
    "rgb",
    [
        tray(centers=[]),
        tray(centers=[(400, 300)]),
        tray(centers=[(400, 300), (5, 100)], half=(120, 70)),
        with_disc(tray(centers=[(400, 300)], half=(120, 70)), 15, BROWN),
        with_edges(tray(centers=[(400, 300)], half=(120, 70))),
    ],
    ids=["bare", "small", "neighbour at the edge", "crumb", "scan"],
)
def test_one_object_is_no_tray(rgb):
    assert not frame(jpeg(rgb), Framing()).looks_like_tray()
