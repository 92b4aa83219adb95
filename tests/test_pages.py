"""Saved pages and figures, as someone who has never used the tool would see them."""

import io
import os
import re
import shutil
from dataclasses import replace
from datetime import date
from pathlib import Path

import numpy as np
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from PIL import Image

from retriever import Index
from retriever.report import conclusions, figures
from retriever.report.certificate import certificates
from retriever.report.evaluation import evaluation_files
from retriever.report.naming import FileNames
from retriever.report.pages import map_page, results_page
from retriever.results import Match, Overlap, Result
from retriever.study.scores import Confusion
from serving import MARKUP
from support import FOREIGN, QUERY, SAMPLES, TRAY, copy_samples, nut, scene

pytest_plugins = ["web_fixtures"]
pytestmark = pytest.mark.usefixtures("without_pool")
PHONE, DESK = {"width": 320, "height": 640}, {"width": 1200, "height": 800}
LONG = "a_class_whose_long_name_has_no_place_to_break_at_all"
# Private codes, which no real font has letters for.
UNKNOWN_SCRIPT, MADE_UP_SCRIPT = "\U0010f001\U0010f002", "\U0010f003\U0010f004"
CUT_OFF = """[...document.querySelectorAll("body *:not(svg *)")].filter(one =>
    one.getBoundingClientRect().right > document.documentElement.clientWidth + 1
    || one.clientWidth && one.scrollWidth > one.clientWidth + 1).map(one => one.outerHTML)"""


@pytest.fixture
def show(tab):
    page = tab("about:blank")

    def shown(html, size=DESK):
        page.set_viewport_size(size)
        page.goto("about:blank")
        page.set_content(html.decode())
        return page

    return shown


@pytest.fixture
def library():
    for year in (2019, 2020):
        os.makedirs(f"Pictures/{year}")
        for number in range(3):
            scene(year + 10 * number, 300, 200).save(f"Pictures/{year}/IMG_{number}.png")
    with Index() as index:
        index.add("Pictures", preset="classic", labels="none")
        yield index


def graded(index, *images, **options):
    lot = index.grade(list(images), **options)
    return results_page(index, lot.results, lot.skipped, [lot]), lot


def pixels_of(element):
    return np.asarray(Image.open(io.BytesIO(element.screenshot())).convert("RGB")).astype(int)


def test_every_page_says_where_it_is_from_and_fits_a_phone(show, samples):
    samples.label(QUERY, MARKUP, refit=False)
    samples.rename("raw/broken", LONG)
    results, lot = graded(samples, TRAY, each_object=True, name="lot 17", limits=f"{LONG}=5%")
    pages = {
        "Matches": results_page(samples, samples.query(QUERY), [], []),
        "lot 17": results,
        "certificate": certificates(samples, [lot.record]),
        "How well": evaluation_files(samples, samples.evaluate(compare=["knn"]))[
            Path("index.html")
        ],
        "Map": map_page(samples, samples.map()),
    }
    for heading, html in pages.items():
        page = show(html, PHONE)
        assert heading in page.inner_text("h1")
        text = page.inner_text("body")
        is_for_supplier = text.startswith("Grading certificate")
        source = "Made with retriever" if is_for_supplier else "retriever.db, of reference · saved"
        assert f"{source} on {date.today()}" in text
        assert page.evaluate(CUT_OFF) == []
        assert str(SAMPLES) not in page.content(), "a mailed page names files, not where they are"
    assert show(pages["Matches"]).inner_text("h3") == MARKUP
    assert show(results).locator("polygon").count() == 14


def test_the_numbers_on_a_sparse_tray_can_be_read_on_a_phone_and_hide_nothing(show, index):
    tray = Image.new("RGB", (2400, 1800), Image.open(nut()).getpixel((2, 2)))
    for number, corner in enumerate([(300, 0), (1500, 700), (700, 1400)], 1):
        tray.paste(Image.open(nut(number=number)).reduce(2), corner)
    tray.save("tray.png")
    page = show(results_page(index, index.query("tray.png", each_object=True), [], []), PHONE)
    numbers, objects = (page.locator(f".tray {part}").all() for part in ("text", "polygon"))
    assert len(numbers) == 3
    for number, outline in zip(numbers, objects, strict=True):
        size = number.evaluate("x => parseFloat(getComputedStyle(x).fontSize) * x.getCTM().a")
        text, shape = number.bounding_box(), outline.bounding_box()
        gap = text["y"] + text["height"] / 2 - shape["y"] - shape["height"] / 2
        assert size > 10 and abs(gap) > size / 2


def test_a_finger_can_open_and_close_any_cell_of_the_map(show, samples):
    samples.label(nut(), "roasted/whole")
    html = map_page(samples, drawn := samples.map())
    page = show(html, PHONE)
    cells = page.eval_on_selector_all(".map > *", "all => all.map(x => x.getBoundingClientRect())")
    assert min(min(cell["width"], cell["height"]) for cell in cells) >= 44
    assert len({(cell["x"], cell["y"]) for cell in cells}) == drawn.side**2
    page.locator(".map button").last.click()
    assert page.locator(":popover-open figure").count() and page.evaluate(CUT_OFF) == []
    page.click(":popover-open >> text=Close")
    assert not page.locator(":popover-open").count()
    mixed = sum(len(cell.labels) > 1 for cell in drawn.cells)
    assert page.locator(".mixed").count() == mixed
    assert f"mix in {mixed} of" in page.inner_text(".conclusion")


def test_a_sure_defect_does_not_look_passed_and_an_unknown_has_no_label(show, samples):
    results = samples.query([SAMPLES / "queries/raw-broken.jpg", FOREIGN])
    assert [one.verdict for one in results] == ["accept", "unknown"]
    page = show(results_page(samples, results, [], []))
    assert page.locator(".badge").all_inner_texts() == ["sure", "unknown"]
    assert page.locator("h3").all_inner_texts() == ["raw/broken"]
    colour = page.eval_on_selector(".badge", "badge => getComputedStyle(badge).color")
    assert np.ptp([int(part) for part in re.findall(r"\d+", colour)]) < 30
    assert "does not mean passed" in page.inner_text(".words")
    assert "accept" not in page.inner_text("body")


def test_seven_pictures_leave_none_alone_in_a_row(show, samples):
    html = results_page(samples, samples.query(QUERY, top=6), [], [])
    for width in (1200, 800, 320):
        page = show(html, {"width": width, "height": 700})
        tops = page.eval_on_selector_all("figure", "all => all.map(one => one.offsetTop)")
        assert len(tops) == 7 and tops[-1] == tops[-2]


def test_files_of_one_name_are_told_apart(show, index):
    copy_samples(Path("lot"), raw=1, blanched=1)
    page = show(graded(index, "lot", top=6)[0])
    assert sorted(page.locator(".where").all_inner_texts()) == ["blanched/1.jpg", "raw/1.jpg"]
    assert len(set(page.locator("section .file").all_inner_texts())) == 6
    names = FileNames(index, loose := [os.path.abspath(f"{side}/in/1.jpg") for side in "ab"])
    assert [names(path) for path in loose] == ["a/in/1.jpg", "b/in/1.jpg"]


def test_a_moved_reference_is_explained(show, index, photos):
    results = index.query(QUERY, top=6)
    assert b"could not be shown" not in results_page(index, results, [], [])
    (photos / "roasted").rename("elsewhere")
    assert "3 pictures could not be shown" in show(results_page(index, results, [], [])).inner_text(
        ".note"
    )


def test_a_library_gives_folders_and_no_verdicts(show, library):
    (result,) = library.query(QUERY, top=6)
    by_words = Result("a dog on a/the beach", None, None, "review", None, result.matches)
    for asked, tiles, heading in ((result, 7, QUERY.name), (by_words, 6, by_words.query)):
        page = show(results_page(library, [asked], [], []), PHONE)
        text = page.inner_text("body")
        assert page.inner_text("h1") == f"Matches for {heading}"
        assert text.count("Pictures/2019") == text.count("Pictures/2020") == 3
        assert not re.search("review|unknown|class|label|sure|could not", text)
        assert page.locator("figure").count() == tiles and page.evaluate(CUT_OFF) == []
    nothing = results_page(library, [replace(by_words, matches=[])], [], [])
    assert "Nothing in the index matches" in show(nothing).inner_text("section")


def red_box_on_blue(path, size, box):
    image = Image.new("RGB", size, "blue")
    image.paste("red", box)
    image.save(path)


def assert_only_the_red_is_lit(element):
    red, green, blue = pixels_of(element).transpose(2, 0, 1)
    is_red, is_blue = (red > 60) & (green + blue < 40), (blue > 60) & (red + green < 40)
    assert np.mean(red[is_red] > 200) > 0.95 and np.mean(blue[is_blue] < 150) > 0.95


def test_a_crop_is_outlined_on_its_photo(show, library):
    red_box_on_blue("photo.png", (900, 400), (500, 100, 900, 300))
    crop = (500, 100, 9999, 200)
    page = show(results_page(library, library.query("photo.png", crop=crop), [], [], crop=crop))
    assert_only_the_red_is_lit(page.locator("svg"))
    part = pixels_of(page.locator(".asked .picture"))
    assert (part[len(part) // 2, 6:-6, 0] > 200).all()


def test_an_original_is_drawn_beside_its_copy(show, library):
    red_box_on_blue("Pictures/2019/source.png", (900, 600), (100, 300, 500, 500))
    red_box_on_blue("copy.png", (300, 700), (50, 100, 250, 500))
    shared = Overlap(
        ("cropped", "turned"),
        ((100, 300), (500, 300), (500, 500), (100, 500)),
        ((250, 100), (250, 500), (50, 500), (50, 100)),
        (900, 600),
    )
    source = Match(os.path.abspath("Pictures/2019/source.png"), None, 0.9, overlap=shared)
    copy, other = library.query(["copy.png", QUERY])
    results = [replace(copy, matches=[source]), replace(other, matches=[])]
    page = show(results_page(library, results, [], [], original=True), PHONE)
    found, lacking = page.locator("section").all_inner_texts()
    assert "cropped, turned" in found and "Pictures/2019/source.png" in found
    assert "No original was found" in lacking and page.evaluate(CUT_OFF) == []
    for side in range(2):
        assert_only_the_red_is_lit(page.locator("svg").nth(side))


@pytest.mark.parametrize("limits", [["broken=5%"], ["broken=5%", "raw=9%", "roasted=1%"]])
def test_a_full_certificate_prints_on_one_sheet(show, samples, limits):
    os.mkdir("lot")
    for number in range(1, 25):
        shutil.copy(nut(number=number, state="broken"), f"lot/IMG_20270104_1200{number:02}.jpg")
    lot = samples.grade("lot", limits=limits, supplier="Someone").record
    sure = [one._replace(verdict="accept") for one in lot.objects]
    unmeasured = [one._replace(size=None) for one in sure]
    page = show(certificates(samples, [replace(lot, objects=one) for one in (sure, unmeasured)]))
    assert page.locator("figure").count() >= 21
    assert len(re.findall(rb"/Type /Page\b", page.pdf(prefer_css_page_size=True))) == 2


def test_a_certificate_with_many_limits_and_long_names_is_one_sheet(show, samples):
    samples.label(TRAY, MARKUP, object=1)
    limits = ["not raw/whole=20%", "broken=3%", "roasted=9%", "length under 18=5%", "area>300=1%"]
    few = shutil.ignore_patterns("[123]*", "0[3-9]*")
    shutil.copytree(SAMPLES / "reference", "lot", ignore=few)
    lot = samples.grade([TRAY, "lot"], each_object=True, limits=limits, supplier=MARKUP * 9)
    page = show(certificates(samples, [lot.record]))
    assert page.inner_text(".result") == "FAIL" and page.locator("figure img").count() >= 7
    bars, sheet = (page.locator(part).bounding_box() for part in (".bars", "article"))
    assert bars["x"] + bars["width"] <= sheet["x"] + sheet["width"]
    assert len(re.findall(rb"/Type /Page\b", page.pdf(prefer_css_page_size=True))) == 1


def test_an_evaluation_leads_with_what_to_conclude_and_do(samples):
    found = samples.evaluate()
    own = found.scores[0]

    def said(*others, **changes):
        return conclusions.of_evaluation(replace(found, scores=[replace(own, **changes), *others]))

    assert f"right class to {own.accuracy:.0%} of 180 images" in said().finding
    assert "Small classes" in said(accuracy=0.95, balanced_accuracy=0.5).finding
    assert "check every label" in said(accepted=0).steps[0]
    assert "sure labels too" in said(accepted=0.5, wrong_among_accepted=0.2).steps[0]
    weak = [replace(own.classes[0], name="mouldy", recall=0.4)]
    assert "Add photos of mouldy (40% recognised)." in said(classes=weak).steps
    others = (replace(own, gain=g, gain_interval=(g - 0.05, g + 0.05)) for g in (0.1, 0.01, -0.1))
    better, alike, worse = said(*others).steps
    assert "more accurate" in better and "cannot tell" in alike and "less accurate" in worse
    table = Confusion("", ["a", "b", "c"], [[9, 1, 2], [0, 5, 0], [4, 0, 0]])
    assert conclusions.taken_for(replace(own, confusions=[table])) == {"a": "c (2)", "c": "a (4)"}


def test_an_svg_leaves_its_letters_to_the_viewer():
    names = ["杏仁", "बादाम", UNKNOWN_SCRIPT]
    svg, key = figures.render(figures.confusion(Confusion("", names, np.eye(3).tolist())), "svg")
    assert not key and all(svg.decode().count(f">{name}</text>") == 2 for name in names)


def test_an_axis_of_small_shares_keeps_their_decimals(index):
    (score,) = index.evaluate().scores
    close = replace(score, accuracy=0.99, interval=(0.98, 1.0))
    svg = figures.render(figures.accuracies([close]), "svg")[0].decode()
    assert re.findall(r">([\d.]+)%</text>", svg) == ["98", "98.5", "99", "99.5", "100"]


def write_font(path, letters):
    """A font in which each of these letters is a triangle."""
    pen = TTGlyphPen(None)
    pen.moveTo((0, 0))
    pen.lineTo((400, 700))
    pen.lineTo((800, 0))
    pen.closePath()
    builder = FontBuilder(1000)
    builder.setupGlyphOrder([".notdef", "triangle"])
    builder.setupCharacterMap(dict.fromkeys(map(ord, letters), "triangle"))
    builder.setupGlyf({".notdef": TTGlyphPen(None).glyph(), "triangle": pen.glyph()})
    builder.setupHorizontalMetrics({".notdef": (900, 0), "triangle": (900, 0)})
    builder.setupHorizontalHeader(ascent=800, descent=-200)
    builder.setupNameTable({"familyName": "Triangles", "styleName": "Regular"})
    builder.setupOS2()
    builder.setupPost()
    builder.save(path)
    return str(path)


def test_a_png_uses_any_font_that_has_the_letters(monkeypatch):
    def drawn(name):
        return figures.render(figures.confusion(Confusion("", [name], [[1]])), "png")

    Path("damaged.ttf").write_text("not a font")
    fonts = [os.path.abspath("damaged.ttf"), write_font(Path("t.ttf").absolute(), MADE_UP_SCRIPT)]
    monkeypatch.setattr("matplotlib.font_manager.findSystemFonts", lambda: fonts)
    (first, key), (second, _) = map(drawn, MADE_UP_SCRIPT)
    assert not key and first == second
    assert drawn(UNKNOWN_SCRIPT)[1] == {UNKNOWN_SCRIPT: "[1]"}


def test_a_name_that_no_font_has_is_numbered_and_listed(cli, index):
    index.rename("raw", UNKNOWN_SCRIPT)
    assert f"[1] {UNKNOWN_SCRIPT}" in cli("map").stderr.splitlines()
