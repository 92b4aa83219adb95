"""An index with a good class: how it is chosen, kept up to date, and shown."""

import csv
import io
import re
import runpy
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from good_nuts import COLOURS, index_good_nuts
from retriever import Index, UsageError, WeightsError
from retriever.defects.finder import Finder
from retriever.extraction.recipe import LocalStep
from retriever.imaging.cutout import Cutout
from retriever.report.pages import results_page
from retriever.report.sorting import sort_into
from retriever.store import corrections, documents
from retriever.store.database import Store
from support import SAMPLES, TRAY, copy_samples, nut

pytest_plugins = ["prepared"]
pytestmark = pytest.mark.usefixtures("without_pool")
LOT = SAMPLES / "lot"


@pytest.fixture
def good(start_from):
    start_from(index_good_nuts)
    with Index(plugins=["colours.py"]) as index:
        yield index


def finder(index):
    with Store(index.path).reading() as db:
        return documents.find(db, Finder)


def stained(source, centre, name="stained.png"):
    rgb = np.array(Image.open(source))
    rgb[centre[1] - 8 : centre[1] + 8, centre[0] - 8 : centre[0] + 8] = 20, 60, 220
    Image.fromarray(rgb).save(name)
    return name


def holds(box, point):
    return all(
        start <= at <= start + size for start, at, size in zip(box, point, box[2:], strict=False)
    )


def test_the_default_finds_the_samples_flaws_from_good_ones_alone(cli, network):
    network("dinov2")
    said = cli("index", copy_samples(Path("photos"), raw=16), "--label", "good").stdout
    assert "Chose the preset detailed" in said and "comparing with good" in said
    records = cli.records("grade", LOT, "--html", "lot.html")
    assert {Path(one["query"]).stem for one in records[:3]} == {"cracked", "holed", "mouldy"}
    assert [one["verdict"] for one in records] == ["unknown"] * 3 + ["normal"] * 3
    assert Path("lot.html").read_text().count("over 1 is odd") == 6
    assert Index().add().chosen is None


def test_a_stain_is_flagged_and_pointed_at(good):
    plain, flawed = good.query([nut(number=20), stained(nut(number=20), (120, 105))])
    assert (plain.verdict, flawed.verdict) == ("normal", "unknown")
    assert plain.oddity < 1 < flawed.oddity and holds(flawed.spot, (120, 105))
    assert flawed.record()["spot"] == list(flawed.spot) and flawed.nearest_good.label == "raw"
    change = np.abs(good.heat_map(flawed, 224).astype(int) - good.thumbnail(flawed, 224)).sum(2)
    assert change[105, 120] > 50 and not change[:10].any()


def test_each_object_on_a_tray_has_its_own_spot(good):
    found = good.query(stained(TRAY, (690, 560)), each_object=True)
    [flawed] = [one for one in found if holds(one.box, (690, 560))]
    assert holds(flawed.spot, (690, 560)) and flawed.oddity > 1
    assert [one.spot for one in found if one.flaw == "coin"] == [None]
    heat, plain = good.heat_map(flawed, 100).astype(int), good.thumbnail(flawed, 100)
    assert np.abs(heat - plain)[45:55, 45:55].mean() > 20


def test_trays_can_be_the_good_references():
    render = runpy.run_path(str(SAMPLES / "render.py"))
    Path("colours.py").write_text(COLOURS)
    Path("trays").mkdir()
    for number in range(4):
        rng, canvas = np.random.default_rng(number), render["ground"](900, 600)
        for centre in ((x, y) for x in (170, 450, 730) for y in (160, 440)):
            render["draw_nut"](canvas, rng, "raw", "whole", centre, rng.uniform(0, 360))
        name = f"trays/{number}.jpg" if number else "new.jpg"
        Image.fromarray(render["photograph"](canvas, rng)).save(name)
    with Index() as index:
        index.add("trays", label="good", descriptors="classic,./colours.py", each_object=True)
        assert len(finder(index).references) == 18
        oddest = index.grade(stained("new.jpg", (450, 440))).results[0]
        assert oddest.verdict == "unknown" and holds(oddest.spot, (450, 440))
        sort_into(index, index.query("trays", top=1), ["trays"], Path("sorted"))
        assert finder(index).is_sharp
    for crop in Path("sorted").rglob("*.png"):  # As the first release saved them.
        crop.write_bytes(replace(Cutout.from_png(crop.read_bytes()), sharp=None).to_png())
    with Index("crops.db") as index:
        index.add("sorted", label="good", descriptors="classic,./colours.py", each_object=True)
        assert not finder(index).is_sharp
        oddest = index.grade("stained.png").results[0]
        assert oddest.verdict == "unknown" and holds(oddest.spot, (450, 440))


def test_the_good_class_outlasts_a_first_defect_and_a_new_name(good):
    before = finder(good)
    good.label(stained(nut(number=20), (120, 105)), "stained")
    good.rename("raw", "sound")
    assert good.info().good == "sound" and finder(good).references == before.references
    assert good.query(nut(number=21))[0].nearest_good.label == "sound"


def test_a_reference_that_proves_bad_leaves_the_bank_at_once(good):
    bad = stained(nut(number=20), (120, 105), "photos/raw/13.png")
    good.add()
    assert len(finder(good).references) == 13
    good.label(bad, "stained")
    assert len(finder(good).references) == 12


def test_one_more_good_label_waits_for_the_next_index(good):
    good.label(nut(number=20), "raw")
    assert len(finder(good).references) == 12
    good.add()
    assert len(finder(good).references) == 13


def test_the_bank_stays_while_its_photos_are_away(good):
    shutil.move("photos", "away")
    for number in range(20, 25):
        good.label(nut(number=number), "raw", refit=False)
    good.refit()
    assert len(finder(good).references) == 12 and good.query(nut(number=26))[0].spot
    good.label(nut(number=1), "stained")
    assert len(finder(good).references) == 12


def test_among_several_classes_the_good_one_is_named(tmp_path):
    photos = copy_samples(tmp_path / "photos", raw=12, roasted=3)
    Path("colours.py").write_text(COLOURS)
    with Index() as index:
        assert index.add(photos, descriptors="classic,./colours.py").good is None
        assert index.query(nut())[0].oddity is None
        with pytest.raises(UsageError, match="no class 'fine'"):
            index.add(good="fine")
        assert index.add(good="RAW").good == index.add().good == "raw"
        [other] = index.query(nut("roasted"))
        assert other.oddity > 1 and other.verdict != "unknown"
        assert index.add(good="").good is None and index.query(nut())[0].spot is None


def test_the_page_of_a_query_has_the_heat_map(good):
    page = results_page(good, good.query(stained(nut(number=21), (112, 112))), [], [])
    pictures = re.findall(rb"url\(data:image/jpeg[^)]*", page)
    assert len(set(pictures)) == len(pictures) == 7


def test_the_sheet_has_the_oddest_first_and_reads_back(good, cli):
    Path("lot").mkdir()
    shutil.copy(nut(number=20), "lot/a.jpg")
    stained(nut(number=21), (112, 112), "lot/b.png")
    cli("grade", "lot", "--output", "lot.csv", "--plugin", "colours.py")
    rows = list(csv.DictReader(io.StringIO(Path("lot.csv").read_text("utf-8-sig"))))
    assert rows[0]["file"].endswith("b.png") and float(rows[0]["oddity"]) > 1 and rows[0]["spot_x"]
    assert good.sheet_changes(Path("lot.csv")) is None


def test_a_labels_copy_keeps_the_photos_own_detail(good):
    large = Image.open(nut(number=20)).resize((900, 900), Image.Resampling.BICUBIC)
    large.save("large.jpg")
    good.label("large.jpg", "raw", refit=False)
    with Store(good.path).reading() as db:
        kept = Cutout.from_png(corrections.copy_of(db, *corrections.every(db)))
    assert kept.picture.sharp.shape == (640, 640, 3)


def test_a_class_that_came_first_is_not_taken_for_the_good_one_for_ever(good):
    run = good.add(copy_samples(Path("more"), roasted=14))
    assert run.good is None and "--good" in run.notes[0]
    assert good.add(good="roasted").good == "roasted"
    assert good.remove("more").good is None
    assert good.add("more").good == "roasted"


def test_labels_are_learned_from_once_their_photos_are_gone(good):
    good.label(shutil.copy(nut(number=20), "gone.jpg"), "raw")
    Path("gone.jpg").unlink()
    good.add()
    assert len(finder(good).references) == 13


def test_too_few_good_references_are_named(good):
    runs = [good.label(nut(number=number), "stained").run for number in (1, 2, 3)]
    assert [run.good for run in runs] == ["raw", "raw", None] and "not 9" in runs[2].notes[0]


def test_without_its_weights_the_bank_is_kept_and_queries_go_on(good, monkeypatch, caplog):
    def offline(*_):
        raise WeightsError("Cannot download.")

    with monkeypatch.context() as patch:
        patch.setattr(LocalStep, "of", offline)
        good.label(nut("roasted"), "roasted")
        assert good.query(nut(number=20))[0].spot is None and "whole picture" in caplog.text
    assert len(finder(good).references) == 12
