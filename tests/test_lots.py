"""Lots are stored, settled by what a person saw, compared, and handed over."""

import csv
import os
import shutil
from pathlib import Path

import pytest
from PIL import Image

from retriever import Index, RetrieverError, UsageError
from retriever.classify.model import ClassModel
from retriever.lots.limits import LotLimit
from retriever.store import documents
from support import FOREIGN, QUERY, SAMPLES, TRAY, nut

pytestmark = pytest.mark.usefixtures("without_pool")


def make_lot(folder, whole, broken, turn=90):
    """Photos that the reference does not have; a name tells the truth."""
    os.makedirs(folder, exist_ok=True)
    for state, count in (("whole", whole), ("broken", broken)):
        for number in range(1, count + 1):
            Image.open(nut("raw", number, state)).rotate(turn).save(
                f"{folder}/{state}-{number}.jpg"
            )
    return folder


def check(index, results):
    for one in results:
        index.label(one, f"raw/{Path(one.query).name.partition('-')[0]}", refit=False)


def share(summary, name):
    return next((one.share, one.low, one.high) for one in summary.shares if one.name == name)


@pytest.mark.parametrize(
    ("text", "what", "most"),
    [
        ("Broken=5%", "raw/broken", 0.05),
        ("not good = 10 %", "not good", 0.1),
        ("good+not so good=2,5 %", "good + not so good", 0.025),
        ("not so good=0%", "not so good", 0),
        ("length under 18,5 mm=10%", "length under 18.5 mm", 0.1),
        ("area>300=1%", "area over 300 mm²", 0.01),
    ],
)
def test_limits_as_people_type_them(text, what, most):
    limit = LotLimit.parse(text, ["good", "raw/broken", "not so good"])
    assert (str(limit), limit.share) == (what, pytest.approx(most))


@pytest.mark.parametrize("what", ["not ripe", "Not Ripe", "not ripe+mouldy", "mouldy + not ripe"])
def test_a_class_that_starts_with_not_is_no_negation(what):
    limit = LotLimit.parse(f"{what}=5%", ["ripe", "not ripe", "mouldy", "split"])
    assert limit.covers("not ripe") and not limit.covers("split")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("raw=0.5", "% sign"),
        ("not goods=2%", "left out"),
        ("raw", "WHAT=SHARE"),
        ("rwa=5%", "no class"),
        ("width<3=1%", "scale"),
    ],
)
def test_a_limit_that_could_mislead_is_refused(index, text, cause):
    with pytest.raises(UsageError, match=cause):
        index.grade(QUERY, limits=text)


def test_a_lot_is_settled_through_its_sheet(cli, samples):
    make_lot("lot", 30, 6)
    limit, looks = ["--limit", "broken=10%", "--supplier", "Finca Sol"], 0
    while True:
        (summary,) = cli.records("grade", "lot", *limit, "--output", "lot.csv", "--summary")
        rows = list(csv.DictReader(Path("lot.csv").read_text("utf-8-sig").splitlines()))
        if not (asked := [row for row in rows if row["check"]]):
            break
        assert summary["result"] == "undecided" and asked == rows[: summary["to_check"]]
        for row in asked:
            row.update(label="raw/" + Path(row["file"]).name.partition("-")[0], confirmed="yes")
        with open("lot.csv", "w", newline="") as file:
            writer = csv.DictWriter(file, rows[0])
            writer.writeheader()
            writer.writerows(rows)
        samples.label_from("lot.csv")
        limit, looks = [], looks + len(asked)
    assert (summary["result"], summary["supplier"]) == ("fail", "Finca Sol")
    assert summary["checked"] == looks < 30
    assert cli.records("lots") == cli.records("lots", "LOT") == [summary]


def test_shares_follow_decisions_at_once_and_end_exact(samples):
    lot = samples.grade(make_lot("lot", 8, 2))
    assert len(lot.summary.classes) == 6 and share(lot.summary, "roasted/whole")[2] > 0
    samples.label("lot/whole-1.jpg", "roasted/whole", refit=False)
    assert share(samples.lots()[0], "roasted/whole")[1] == 0.1
    check(samples, lot.results)
    samples.label("lot/whole-1.jpg", "Not Goods", refit=False)
    summary = samples.lot("lot").summary
    assert summary.objects == 9 and share(summary, "raw/broken") == (0.2222,) * 3
    assert share(summary, "roasted/whole") == (0, 0, 0)


def test_asking_again_changes_nothing_wherever_the_lot_lies(samples):
    def asked(folder):
        return [Path(one.query).name for one in samples.grade(folder, limits="broken=10%").to_check]

    check(samples, samples.grade(make_lot("lot", 30, 0), limits="broken=10%").to_check)
    before = asked("lot")
    samples.add(descriptors="color,lbp")
    assert asked(shutil.move("lot", "moved")) == before and len(samples.lots()) == 1


def test_a_folder_that_is_used_again_holds_a_new_lot_and_more_photos_do_not(samples):
    samples.grade(make_lot("lot", 4, 0), supplier="first")
    samples.grade(make_lot("lot", 5, 0))
    samples.grade(make_lot("lot", 5, 0, turn=180))
    assert [(one.supplier, one.objects) for one in samples.lots()] == [("first", 5), (None, 5)]
    samples.remove_lot(1)
    with pytest.raises(RetrieverError, match="No lot"):
        samples.lot(1)


def test_decisions_and_limits_outlive_renames_and_the_labels_copies(samples):
    check(samples, samples.grade(make_lot("lot", 3, 2), limits="raw/broken=20%").results)
    samples.rename("raw/broken", "split")
    samples.remove("lot")
    for summary in (samples.lot("lot").summary, samples.grade("lot").summary):
        assert (summary.result, summary.limits[0].what, summary.checked) == ("fail", "split", 5)


def test_a_lot_with_an_unread_photo_does_not_pass(samples):
    check(samples, samples.grade(make_lot("lot", 3, 0)).results)
    assert samples.grade("lot", limits="broken=5%").summary.result == "pass"
    Path("lot/cut.jpg").write_bytes(QUERY.read_bytes()[:999])
    assert "could not be graded" in samples.grade("lot").summary.why


def test_sizes_are_a_distribution_and_their_limits_need_no_person(samples):
    lot = samples.grade(TRAY, each_object=True, limits="length under 19=30%")
    lengths = sorted(one.size.length_mm for one in lot.results)
    sizes = lot.summary.sizes["length_mm"]
    assert (sizes["min"], sizes["max"]) == (lengths[0], lengths[-1]) and sizes["p25"] < sizes["p75"]
    assert (lot.summary.result, lot.summary.limits[0].found, lot.to_check) == ("pass", 4, [])
    assert samples.grade(TRAY, each_object=True, limits="length<19=25%").summary.result == "fail"


def test_with_good_examples_alone_the_oddest_are_checked_first(samples):
    samples.add(SAMPLES / "reference", label="good")
    shutil.copy(FOREIGN, make_lot("lot", 10, 0))
    (first,) = samples.grade("lot", limits="not good=5%").to_check
    samples.label(first, "bolt")
    assert first.query.endswith(FOREIGN.name) and samples.grade("lot").summary.result == "fail"


def test_random_checks_are_evidence_once(samples):
    def held():
        with samples._reader.store.reading() as db:
            return documents.load(db, ClassModel).calibration

    lot = samples.grade(make_lot("lot", 10, 0), limits="broken=5%")
    check(samples, lot.results)
    samples.refit()
    said = lot.record.forecast.scores
    said.sort(axis=1)
    assert len(held().truth) == 190
    assert {round(float(gap), 5) for gap in said[:, -1] - said[:, -2]} <= set(
        held().lead.astype(float).round(5)
    )


def test_folders_are_lots_of_their_own_and_are_compared(cli, samples):
    make_lot("a", 4, 0), make_lot("b", 2, 2, turn=180)
    assert [one["name"] for one in cli.records("grade", "a", "b", "--summary")] == ["a", "b"]
    for name, supplier, date in (("a", "Sol", "2026-12-28"), ("b", "=Mar", "2027-01-04")):
        check(samples, samples.grade(name, supplier=supplier, date=date).results)
    by_week = cli.records("lots", "--compare", "week", "--plot", "lots.png")
    assert [(one["name"], one["share"]) for one in by_week] == [("2026-W53", 0), ("2027-W01", 0.5)]
    assert "'=Mar,1,4" in cli("lots", "--compare", "supplier", "--csv").stdout
    assert Image.open("lots.png").width > 1000
    assert [one["objects"] for one in cli.records("grade", "a", "b", "--pool", "--summary")] == [8]


def test_a_certificate_shows_no_other_photo_of_the_same_name(cli, samples):
    lot = samples.grade(make_lot("lot", 1, 2), limits="broken=5%")
    samples.label("lot/broken-1.jpg", "raw/broken")
    make_lot("lot", 1, 2, turn=180)
    shown = {Path(one.path).name: samples.thumbnail(one) is not None for one in lot.record.objects}
    assert shown == {"broken-1.jpg": True, "broken-2.jpg": False, "whole-1.jpg": False}
    cli("lots", "lot", "--certificate", "lot.html")
    assert Path("lot.html").read_text("utf-8").count("<figure>") == 1


def test_a_colleague_gets_the_pictures_and_no_lots(cli, index, photos):
    index.grade(QUERY, supplier="a trade secret")
    cli("export", "shared.db")
    shutil.rmtree(photos)
    assert b"a trade secret" not in Path("shared.db").read_bytes()
    assert cli("query", QUERY, "--db", "shared.db").stderr == ""
    with Index("shared.db") as shared:
        shared.label(FOREIGN, "bolt")
        matches = shared.query(QUERY, top=7)[0].matches
        assert shared.lots() == [] and all(shared.thumbnail(one).std() > 10 for one in matches)


def settled(index, folder, **options):
    while (lot := index.grade(folder, **options)).to_check:
        check(index, lot.to_check)
    return lot.summary


def test_a_good_lot_passes_before_all_of_it_is_seen(samples):
    summary = settled(samples, make_lot("lot", 30, 1), limits="broken=10%")
    assert summary.result == "pass" and summary.checked < 30


def test_a_limit_on_a_parent_covers_it_and_later_classes_in_it(samples):
    lot = samples.grade(make_lot("lot", 4, 0), limits="roasted=10%")
    samples.label(lot.results[0], "roasted/burnt", refit=False)
    assert samples.lot("lot").summary.result == "fail"
    samples.rename("roasted", "toasted")
    (limit,) = samples.lot("lot").summary.limits
    assert (limit.what, limit.result) == ("toasted", "fail")


def test_a_misspelt_answer_passes_no_lot(samples):
    for one in samples.grade(make_lot("lot", 4, 2), limits="broken=10%").results:
        samples.label(one, "raw/brokn" if "broken" in one.query else "raw/whole", refit=False)
    summary = samples.lot("lot").summary
    assert summary.result == "undecided" and "'raw/broken'" in summary.why
    samples.rename("raw/brokn", "raw/broken")
    assert samples.lot("lot").summary.result == "fail"


def test_a_tray_taken_as_one_object_passes_no_limit(samples):
    summary = samples.grade(TRAY, limits="length under 12=10%").summary
    assert summary.result == "undecided" and "--each-object" in summary.why


def test_a_settled_lot_is_not_written_over(samples):
    assert (
        settled(samples, make_lot("lot", 8, 3), limits="broken=5%", supplier="Sol").result == "fail"
    )
    shutil.copytree("lot", "copy")
    samples.grade("copy", supplier="Luna")
    for number in (1, 2, 3):
        os.remove(f"lot/broken-{number}.jpg")
    samples.grade("lot")
    found = [(one.supplier, one.result) for one in samples.lots()]
    assert found == [("Sol", "fail"), ("Luna", None), (None, None)]


def test_a_merge_across_a_limit_leaves_the_lot_as_it_was(samples):
    before = settled(samples, make_lot("lot", 8, 1), limits="raw/broken=20%")
    samples.rename("raw/broken", "raw/whole")
    assert samples.lot("lot").summary == before and before.result == "pass"
    with pytest.raises(UsageError, match="now part of raw/whole"):
        samples.grade("lot")


def test_another_photo_keeps_the_random_order_of_the_rest(samples):
    def order(lot):
        return [lot.record.objects[row].path for row in lot.record.forecast.order]

    before = order(samples.grade(make_lot("lot", 20, 0)))
    after = order(samples.grade(make_lot("lot", 21, 0)))
    assert [path for path in after if path in before] == before != sorted(before)


def test_each_checker_keeps_her_own_checks(samples):
    lot = samples.grade(make_lot("lot", 6, 0), checker="Ana")
    check(samples, lot.results[:2])
    assert samples.grade("lot", checker="Bob").summary.checker == "Ana"
    check(samples, lot.results[2:3])
    assert samples.lot("lot").summary.checker == "Ana (2) and Bob (1)"


def test_a_label_for_a_whole_tray_is_no_check_of_its_objects(samples):
    samples.grade(TRAY, each_object=True, limits="broken=5%")
    for number, name in ((1, "raw/whole"), (2, "raw/broken")):
        samples.label(TRAY, name, object=number, refit=False)
    whole = samples.label(TRAY, "raw/whole", each_object=True, refit=False)
    for summary in (samples.lot(1).summary, samples.grade(TRAY, each_object=True).summary):
        assert (summary.checked, summary.result) == (1, "undecided")
    samples.undo(whole, refit=False)
    assert (samples.lot(1).summary.checked, samples.lot(1).summary.result) == (2, "fail")


def test_a_label_for_a_cell_of_the_map_is_no_check(index, photos):
    index.grade(photos, limits="roasted=5%")
    drawn = index.map()
    for cell in drawn.cells:
        index.label_cell(drawn, cell.number, "raw", refit=False)
    assert index.refit().classes == 1
    assert index.lot(1).summary.checked == index.grade(photos, limits="").summary.checked == 0


def test_unchecked_odd_objects_count_like_the_defects_that_were_found():
    Path("lot").mkdir()
    for number in range(6):
        Path(f"lot/{number}.jpg").write_bytes(FOREIGN.read_bytes() + bytes(number))
    with Index() as index:
        index.add(SAMPLES / "reference/raw/whole", label="good", preset="classic")
        index.grade("lot", limits="not good=5%")
        for number, name in enumerate(["bolt", "zinc", "zinc"]):
            index.label(f"lot/{number}.jpg", name, refit=False)
        counts = {one.name: one.count for one in index.lot("lot").summary.shares}
    assert (counts["bolt"], counts["zinc"]) == (2, 4)


def test_a_share_that_could_be_anything_is_neither_shown_nor_compared(cli, samples):
    os.mkdir("strange")
    for turn in (0, 90, 180, 270):
        Image.open(FOREIGN).rotate(turn).save(f"strange/{turn}.jpg")
    pages = ["--html", "lot.html", "--certificate", "paper.html"]
    shown = [cli("grade", "strange", "--mm-per-pixel", 0.16, *pages).stdout, cli("lots").stdout]
    shown += [Path(page).read_text("utf-8") for page in pages[1::2]]
    for text in shown:
        assert "not known yet" in text and "to 100.0)" not in text and "Mean size" not in text
    assert "retriever.db" not in shown[-1]
    samples.grade(make_lot("usual", 6, 0))
    done = cli("lots", "--compare", "week", "--json")
    assert '"lots": 1' in done.stdout and "not known yet: strange" in done.stderr


def test_with_limits_the_terminal_ends_with_what_to_check_and_the_result(cli, samples):
    lot = samples.grade(make_lot("lot", 20, 2), limits="broken=30%")
    head, rows = cli("grade", "lot", "--limit", "broken=30%").stdout.split("To check next")
    assert "accept" not in head and rows.count(".jpg") == len(lot.to_check) < 22
    assert rows.splitlines()[-1].startswith("Result: undecided")
