"""A lot's sheet, as people edit it: only what they plainly meant comes back."""

import csv
import os
import shutil
from datetime import date
from pathlib import Path

import pytest
from openpyxl import load_workbook
from openpyxl.comments import Comment

from retriever.report.rows import lot_row, lot_sheet
from retriever.sheets.reading import read_sheet
from retriever.sheets.writing import csv_bytes
from serving import decisions, make_lot
from support import FOREIGN, QUERY, SAMPLES, TRAY

pytestmark = pytest.mark.usefixtures("without_pool")

ROASTED = SAMPLES / "queries/roasted-whole.jpg"


def write(index, path="lot.csv", images=(QUERY, ROASTED), **options):
    os.makedirs("lot", exist_ok=True)
    copies = [shutil.copy(image, "lot") for image in images]
    rows = [lot_row(one) for one in index.query(copies, **options)]
    Path(path).write_bytes(lot_sheet(rows, index.classes, Path(path).suffix))
    return Path(path)


def edit(path, without=(), encoding="utf-8-sig", **first_row):
    rows = list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))
    rows[0] |= first_row
    with path.open("w", encoding=encoding, newline="") as file:
        headings = [heading for heading in rows[0] if heading not in without]
        writer = csv.DictWriter(file, headings, extrasaction="ignore", delimiter="\t")
        writer.writeheader()
        writer.writerows(rows)
    return path


def taken(index, sheet):
    done = index.label_from(sheet, refit=False)
    labels = [(Path(one.path).name, one.number, one.label) for one in done.undo.removed]
    index.undo(done, refit=False)
    return labels, [one.cause for one in done.skipped]


def test_what_stands_under_confirmed(index):
    for mark in ("x", "Yes", "WAHR", "✓", "Raw"):
        assert taken(index, edit(write(index), confirmed=mark)) == ([(QUERY.name, 0, "raw")], [])
    for mark in ("", "no", "FALSE"):
        assert taken(index, edit(write(index), confirmed=mark)) == ([], [])
    for mark in ("wrong", "?", "nein", "FAUX", "roasted", "mouldy"):
        labels, (cause,) = taken(index, edit(write(index), confirmed=mark))
        assert not labels and f"'{mark}'" in cause and "line 2" in cause


def test_without_predicted_only_changed_rows_count(index):
    assert taken(index, edit(write(index), ["predicted"])) == ([], [])
    sheet = edit(write(index), ["predicted"], "cp1252", label="süß")
    assert taken(index, sheet) == ([(QUERY.name, 0, "süß")], [])


@pytest.mark.parametrize("without", [["id"], ["id", "predicted"]])
def test_without_its_id_a_row_is_named_and_not_taken(index, without):
    sheet = edit(write(index), without, label="mouldy")
    shutil.copy(FOREIGN, Path("lot", QUERY.name))
    labels, causes = taken(index, sheet)
    assert not labels and "'id' is gone" in causes[0]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"predicted": "roasted"}, "belongs under 'label'"),
        ({"label": "ok"}, "is no class"),
        ({"label": ""}, "has no label"),
        ({"label": "???"}, "Excel has changed it"),
        ({"label": "", "confirmed": "yes"}, "has no label"),
    ],
)
def test_other_unclear_rows_are_named(index, change, cause):
    labels, (said,) = taken(index, edit(write(index), **change))
    assert not labels and cause in said


def test_a_list_that_a_person_made_is_taken_whole(index):
    write(index)
    Path("mine.csv").write_text("file,label\nLot\\RAW-whole,Roasted\nlot/none.jpg,raw\n")
    assert taken(index, "mine.csv") == (
        [(QUERY.name, 0, "roasted")],
        ["no such file (mine.csv, line 3)"],
    )


def test_an_objects_row_needs_no_other_column(index):
    sheet = write(index, images=[TRAY], each_object=True)
    edit(sheet, ["object", "x", "y", "width", "height", "predicted"], label="mouldy")
    assert taken(index, sheet) == ([(TRAY.name, 1, "mouldy")], [])


def test_a_sheet_of_the_first_release_still_names_its_object(index):
    sheet = write(index, images=[TRAY], each_object=True)
    short_id = "-".join(read_sheet(sheet).rows[0]["id"].split("-")[:2])
    edit(sheet, id=short_id, object="7", label="mouldy")
    assert taken(index, sheet) == ([(TRAY.name, 1, "mouldy")], [])


def test_a_sheet_moves_with_its_project(index, tmp_path, monkeypatch):
    os.makedirs("project/sheets")
    monkeypatch.chdir("project")
    edit(write(index, "sheets/lot.csv"), label="mouldy")
    monkeypatch.chdir(tmp_path)
    shutil.copytree("project", "elsewhere/renamed")
    shutil.copy(FOREIGN, Path("project/lot", QUERY.name))
    done = index.label_from("elsewhere/renamed/sheets/lot.csv")
    assert (done.count, done.skipped) == (1, []) and index.query(QUERY)[0].label == "mouldy"


def test_a_workbook_offers_the_classes_and_comes_back(cli, index, photos):
    index.add(photos / "raw", label="=1-2")
    cli("grade", QUERY, ROASTED, "--output", "lot.xlsx")
    book = load_workbook("lot.xlsx")
    sheet, (classes, _) = book.active, book.active.data_validations.dataValidation
    assert [
        row[0].value for row in book["choices"][classes.formula1.split("!")[1]]
    ] == index.classes
    assert not any(cell.data_type == "f" for row in sheet.iter_rows() for cell in row)
    sheet["C2"], sheet["C3"] = "mouldy", date(2026, 1, 2)
    book.save("lot.xlsx")
    assert "line 3" in cli("label", "--from", "lot.xlsx", status=1).stderr
    assert index.info().labels["mouldy"] == index.info().corrections == 1


def test_what_a_person_put_in_a_sheet_is_noticed(index):
    assert index.sheet_changes(edit(write(index), encoding="utf-16")) is None
    for change in (
        {"notes": "7"},
        {"reason": "ask Ann"},
        {"x": "odd"},
        {"confirmed": "no"},
        {"ask Ann": ""},
    ):
        assert "notes" in index.sheet_changes(edit(write(index), **change))
    titled = write(index)
    titled.write_text("Lot 7\n" + titled.read_text("utf-8-sig"))
    assert "notes" in index.sheet_changes(titled)
    assert index.has_unsaved_labels(edit(write(index), confirmed="?"))
    sheet = edit(write(index), label="mouldy")
    assert index.has_unsaved_labels(sheet)
    index.label_from(sheet)
    assert index.sheet_changes(sheet) is None
    book = load_workbook(write(index, "lot.xlsx"))
    book.save("lot.xlsx")
    assert index.sheet_changes(Path("lot.xlsx")) is None
    book.active["C2"].comment = Comment("ask Ann", "me")
    book.save("lot.xlsx")
    assert "notes" in index.sheet_changes(Path("lot.xlsx"))


@pytest.mark.parametrize("on_disk", [False, True])
def test_a_sheet_from_before_a_rename_invents_no_class(index, photos, on_disk):
    sheet = edit(write(index), label="roasted")
    if on_disk:
        index.add((photos / "roasted").rename(photos / "dark").parent)
    else:
        index.rename("roasted", "dark")
    assert taken(index, sheet) == ([(QUERY.name, 0, "dark")], [])


def test_a_row_that_went_back_to_the_guess_is_named(index, caplog):
    untouched = write(index).read_bytes()
    index.label_from(edit(Path("lot.csv"), label="roasted"))
    Path("lot.csv").write_bytes(untouched)
    assert taken(index, "lot.csv") == ([], []) and "line 2 still has the guess" in caplog.text


def test_a_sheet_cut_off_after_confirmed_gives_no_guess(index):
    headings = write(index).read_text("utf-8-sig").splitlines()[0].split(",")
    labels, causes = taken(index, edit(Path("lot.csv"), headings[4:], confirmed="no"))
    assert not labels and len(causes) == 2


def test_an_unreadable_photo_has_a_row_that_holds_up_nothing(cli, index):
    make_lot("lot", 2)
    Path("lot/cut.jpg").write_bytes(b"no photo")
    cli("grade", "lot", "--output", "lot.csv", status=1)
    rows = read_sheet(Path("lot.csv")).rows
    assert len(rows) == 3 and rows[-1]["file"] == os.path.abspath("lot/cut.jpg")
    assert rows[-1]["reason"] and not rows[-1]["label"] and not rows[-1]["check"]
    filled = [{**row.cells, "label": "raw", "confirmed": "yes"} for row in rows]
    Path("lot.csv").write_bytes(csv_bytes(filled))
    assert index.label_from("lot.csv").skipped == []
    assert list(decisions(index).values()) == ["raw", "raw"]
    assert index.sheet_changes(Path("lot.csv")) is None


def test_an_unknown_object_has_no_label_to_confirm(samples):
    def sheet(**change):
        return edit(write(samples, images=[FOREIGN]), **change)

    (row,) = read_sheet(sheet()).rows
    assert (row["verdict"], row["label"]) == ("unknown", "") and row["predicted"]
    assert taken(samples, sheet()) == ([], []) and samples.sheet_changes(sheet()) is None
    labels, (cause,) = taken(samples, sheet(confirmed="yes"))
    assert not labels and "put its class under 'label'" in cause
    assert samples.has_unsaved_labels(sheet(confirmed="yes"))
    guess = row["predicted"]
    assert taken(samples, sheet(label=guess)) == ([(FOREIGN.name, 0, guess)], [])
    assert "'predicted' was changed" in taken(samples, sheet(predicted="mouldy"))[1][0]


def test_a_workbook_links_to_each_photo(index):
    sheet = load_workbook(write(index, "lot.xlsx")).active
    for cell, image in ((sheet["A2"], QUERY), (sheet["A3"], ROASTED)):
        assert cell.hyperlink.target == Path("lot", image.name).absolute().as_uri()
        assert cell.data_type == "s"
