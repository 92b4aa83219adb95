"""Verdicts, trays, the lot's summary, and corrections coming back."""

import csv
import os
import shutil
from collections import Counter
from pathlib import Path

import pytest
from PIL import Image, ImageEnhance, ImageFilter

from retriever import ImageError, Index
from retriever.answering.lot import hints
from support import FOREIGN, QUERY, SAMPLES, TRAY, contents, nut, scene

pytestmark = pytest.mark.usefixtures("without_pool")

ON_THE_TRAY = {
    "raw/whole": 5,
    "raw/broken": 2,
    "roasted/whole": 3,
    "roasted/broken": 1,
    "blanched/whole": 2,
    "blanched/broken": 1,
}


def test_a_promise_beyond_the_reference_says_what_it_needs(samples):
    assert "too few references" in samples.query(QUERY, max_error=0.001)[0].reason
    whole, broken = samples.query([QUERY, nut(state="broken")], max_miss={"broken": 0.001})
    assert (whole.verdict, broken.verdict) == ("review", "accept")
    assert "ruling out broken needs" in whole.reason
    assert samples.query(QUERY, max_miss={"broken": 0.1})[0].verdict == "accept"


def test_one_class_knows_the_unknown_and_promises_nothing(cli, samples):
    said = cli("index", SAMPLES / "reference", "--label", "nut").stdout
    assert "no error rate is promised" in said and "5%" not in said
    found = [(one.verdict, one.confidence, one.reason) for one in samples.query([QUERY, FOREIGN])]
    assert found == [("normal", None, None), ("unknown", None, "unlike any labelled image")]
    nuts, others = samples.grade(SAMPLES / "queries").summary.classes
    assert (nuts.name, others.name) == ("nut", "not nut") and nuts.low < 0.5 < nuts.high


def test_a_blurred_or_dark_photo_is_reviewed_with_that_reason(samples):
    photo, tray = Image.open(QUERY), Image.open(TRAY).filter(ImageFilter.GaussianBlur(3))
    spoilt = [
        photo.filter(ImageFilter.GaussianBlur(3)),
        ImageEnhance.Brightness(photo).enhance(0.4),
    ]
    found = [(one.verdict, one.reason.split()[0]) for one in samples.query(spoilt)]
    assert found == [("review", "blurred:"), ("review", "underexposed:")]
    assert {one.verdict for one in samples.query(tray, each_object=True)} == {"review"}


def test_a_class_of_one_photo_is_never_accepted(samples):
    assert samples.label(FOREIGN, "bolt").run.support.untested == ["bolt"]
    (again,) = samples.query(ImageEnhance.Brightness(Image.open(FOREIGN)).enhance(0.97))
    assert (again.label, again.verdict) == ("bolt", "review")


def test_index_warns_when_the_light_gives_the_label_away(cli, samples):
    assert samples.info().support.ground_accuracy is None
    for number in range(1, 21):
        folder = Path("lit", "ab"[number % 2])
        folder.mkdir(parents=True, exist_ok=True)
        ImageEnhance.Brightness(Image.open(nut(number=number))).enhance(1 - number % 2 / 4).save(
            folder / f"{number}.jpg"
        )
    done = cli("index", "lit", "--preset", "classic", "--db", "lit.db")
    assert "background alone" in done.stderr and "13 more of a" in done.stdout


def test_a_strange_lot_and_a_tray_get_one_hint_each(samples):
    assert hints(samples.query(SAMPLES / "queries")) == []
    (strange,) = hints(samples.query([scene(seed) for seed in range(5)]))
    (tray,) = hints(samples.query(TRAY))
    assert "photographed differently" in strange and "--each-object" in tray


def test_a_tray_is_counted_classed_and_measured(samples):
    lot = samples.grade(TRAY, each_object=True, coin_mm=23)
    assert Counter(one.label for one in lot.results) == ON_THE_TRAY
    assert sorted(one.number for one in lot.results) == list(range(1, 15))
    for one in lot.results:
        assert one.size.mm_per_pixel == pytest.approx(0.16, rel=0.02)
        assert one.size.width_mm * one.size.length_mm > one.size.area_mm2
        assert (19.5 < one.size.length_mm < 26.5) == one.label.endswith("whole")
    ranks = [(one.verdict == "accept", one.confidence) for one in lot.results]
    assert ranks == sorted(ranks)


def test_the_coin_gives_the_same_size_from_farther_away(samples):
    near, far = (
        samples.query(Image.open(TRAY).reduce(factor), each_object=True, coin_mm=23)
        for factor in (1, 2)
    )
    assert [one.size.length_mm for one in far] == pytest.approx(
        [one.size.length_mm for one in near], rel=0.04
    )
    with pytest.raises(ImageError, match="no coin"):
        samples.query(QUERY, coin_mm=23)


def test_a_cut_object_gets_review_and_an_empty_tray_one_record(samples):
    first = samples.query(TRAY, each_object=True)[0]
    x, _, width, _ = first.object.box
    cut = samples.query(Image.open(TRAY).crop((x + width // 2, 0, 1600, 1200)), each_object=True)
    assert ("review", "cut by the photo's edge") in [(one.verdict, one.reason) for one in cut]
    (empty,) = samples.query(Image.new("RGB", (400, 300), "grey"), each_object=True)
    assert empty.record()["object"] is None and empty.reason == "no object found"


def test_an_index_of_trays_holds_no_coin_and_queries_by_object(tmp_path):
    (tmp_path / "trays/mixed").mkdir(parents=True)
    tray = shutil.copy(TRAY, "trays/mixed")
    with Index() as index:
        run = index.add("trays", preset="classic", each_object=True)
        assert run.images == 14 and "1 coin" in run.notes[0]
        results = index.query(TRAY)
        assert [one.matches[0].object for one in results[:14]] == list(range(1, 15))
        assert "coin" in results[14].reason
        index.label(tray, "special", object=3)
        assert index.add(coin_mm=23).images == 14
        assert index.info().labels == {"mixed": 13, "special": 1}


def test_sorting_copies_and_never_overwrites(cli, samples):
    lot = shutil.copytree(SAMPLES / "queries", "lot")
    samples.label(nut("blanched"), "../../escape")
    shutil.copy(nut("blanched"), "lot/own.jpg")
    Path("out/raw/whole").mkdir(parents=True)
    Path("out/raw/whole/raw-whole.jpg").write_text("mine")
    for _ in range(2):
        cli("grade", lot, "--sort-into", "out")
    assert Path("out/raw/whole/raw-whole.jpg").read_text() == "mine"
    assert Path("out/raw/whole/raw-whole (2).jpg").read_bytes() == QUERY.read_bytes()
    assert Path("out/unknown/foreign.jpg").exists()
    assert len(list(Path("out").rglob("*.jpg"))) - 1 == len(os.listdir(lot)) == 8


def test_unlabelled_trays_become_a_reference(cli):
    os.mkdir("trays")
    shutil.copy(TRAY, "trays")
    with Index() as index:
        index.add("trays", preset="classic", each_object=True, coin_mm=23)
    (photo, lot) = cli.records("grade", "trays", "--summary", "--sort-into", "groups")
    assert photo["objects"] == lot["objects"] == 14 and lot["shares"][1]["length_mm"] > 15
    os.rename("groups/group-1", "groups/commonest")
    with Index("reference.db") as reference:
        assert reference.add("groups", preset="classic", each_object=True, coin_mm=23).images == 14
        results = reference.query(TRAY)
    assert "commonest" in {one.label for one in results}
    assert all(one.matches[0].similarity > 0.999 for one in results)
    with Index("reference.db") as reference:
        assert reference.label(TRAY, "odd", object=4).run.images == 14, "its crop takes the label"
        assert reference.info().labels["odd"] == 1


def edit_in_excel(path, change):
    """As a continental Excel saves it: semicolons, decimal commas, and sorted another way."""
    with open(path, encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    for row in rows:
        change(row)
        row["mm_per_pixel"] = row["mm_per_pixel"].replace(".", ",")
    with open(path, "w", encoding="utf-8-sig", newline="") as file:
        writer = csv.DictWriter(file, rows[0], delimiter=";")
        writer.writeheader()
        writer.writerows(rows[::-1])


def test_corrections_come_back_from_the_sheet_and_outlive_the_lot(cli, samples):
    os.mkdir("lot")
    shutil.copy(TRAY, "lot")
    grade = ["grade", "lot", "--each-object", "--coin-mm", 23, "--output", "lot.csv"]
    cli(*grade)
    assert Path("lot.csv").read_bytes().startswith(b"\xef\xbb\xbffile,object,label,")
    assert "No row" in cli("label", "--from", "lot.csv").stdout
    changes = {"1": {"label": "Roasted/Whole "}, "2": {"label": "mouldy"}, "3": {"confirmed": "x"}}
    edit_in_excel("lot.csv", lambda row: row.update(changes.get(row["object"], {})))
    assert "may hold labels" in cli(*grade, status=1).stderr
    assert "New class: mouldy." in cli("label", "--from", "lot.csv").stderr
    assert samples.sheet_changes(Path("lot.csv")) is None
    shutil.rmtree("lot")
    assert samples.add(descriptors="classic,lrf").images == 183
    results = samples.query(TRAY, each_object=True, coin_mm=23)
    assert [one.label for one in results[:3]] == ["roasted/whole", "mouldy", "blanched/whole"]
    assert samples.thumbnail(results[1].matches[0]).shape[2] == 3


def test_a_correction_changes_the_vote_on_the_image_and_on_its_near_copies(samples):
    samples.label(QUERY, "roasted/whole")
    again = ImageEnhance.Brightness(Image.open(QUERY)).enhance(0.98)
    found = [(one.label, one.verdict) for one in samples.query([QUERY, again, nut(number=5)])]
    assert found == [
        ("roasted/whole", "accept"),
        ("roasted/whole", "review"),
        ("raw/whole", "accept"),
    ]


def test_classes_that_excel_turns_into_dates_come_back(cli, index, photos):
    index.add(photos / "raw", label="1-2")
    cli("grade", QUERY, SAMPLES / "queries/roasted-whole.jpg", "--output", "lot.csv")
    edit_in_excel(
        "lot.csv",
        lambda row: row.update(
            label="02-Jan", confirmed="x", predicted=row["predicted"].replace("1-2", "02-Jan")
        ),
    )
    assert index.label_from("lot.csv").new_classes == []
    assert index.info().labels == {"1-2": 5, "roasted": 3}


@pytest.mark.parametrize("content", [b"file,label\na.jpg,good\n", b"file,label\na.jpg,s\xfc\xdf\n"])
def test_output_never_replaces_someones_labels(cli, index, content):
    Path("mine.csv").write_bytes(content)
    cli("grade", QUERY, "--output", "mine.csv", status=1)
    assert Path("mine.csv").read_bytes() == content


def test_a_replaced_photo_is_not_given_the_old_rows_label(cli, samples):
    shutil.copy(QUERY, "a.jpg")
    cli("grade", "a.jpg", "--output", "lot.csv")
    edit_in_excel("lot.csv", lambda row: row.update(label="bad"))
    shutil.copy(FOREIGN, "a.jpg")
    assert "no longer the photo" in samples.label_from("lot.csv").skipped[0].cause
    assert samples.info().corrections == 0


def test_a_kept_copy_is_not_doubled_and_can_be_undone_or_removed(index, photos):
    before = contents(index)
    index.undo(index.label(QUERY, "mine"))
    assert contents(index) == before
    index.label(QUERY, "mine")
    copy = shutil.copy(QUERY, photos / "raw")
    assert index.add().images == 7 and index.info().labels["mine"] == 1
    os.remove(copy)
    assert index.add().images == 7
    index.remove(QUERY)
    assert contents(index) == before


def test_a_tray_taken_as_one_photo_is_reviewed_unless_the_references_are_trays(samples):
    (result,) = samples.query(TRAY)
    assert (result.verdict, result.reason) == ("review", "shows several objects")
    os.makedirs("trays/mixed")
    Image.open(TRAY).rotate(180).save("trays/mixed/turned.jpg")
    samples.add("trays")
    assert samples.query(TRAY)[0].reason != "shows several objects"


def test_a_coin_is_no_goods(index):
    lot = index.grade(TRAY, each_object=True)
    assert (len(lot.results), lot.summary.objects) == (15, 14)
    assert "Not counted: 1 coin." in hints(lot.results)


def test_scans_of_two_resolutions_do_not_share_a_scale_that_fits_neither(index, photos):
    Image.open(nut(number=8)).save(photos / "raw/fine.jpg", dpi=(600, 600))
    index.add(mm_per_pixel=0.16)
    Image.open(QUERY).save(photos / "raw/coarse.jpg", dpi=(300, 300))
    assert "300 dpi" in index.add().skipped[0].cause
    with pytest.raises(ImageError, match="300 dpi"):
        index.query(photos / "raw/coarse.jpg")
