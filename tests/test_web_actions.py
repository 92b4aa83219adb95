"""The review page's routes: actions can be repeated, and dropped files stay in their folder."""

import os
from pathlib import Path

import pytest

from retriever.web.pasting import pasted_path
from serving import decisions, make_lot
from support import FOREIGN, QUERY, TRAY

pytest_plugins = ["web_fixtures"]
pytestmark = pytest.mark.usefixtures("without_pool")
BATCH = "2027-01-04-0123abcd"


def answer(client, one, label, was=None, lot=1):
    answers = [{"key": one.key, "was": was, "label": label}]
    return client.post(f"/lots/{lot}/labels", json={"answers": answers})


def test_an_action_an_undo_and_a_redo_can_each_be_sent_twice(index, http_client):
    one, other = index.grade(make_lot("lot", 2)).record.objects
    answer(http_client, other, "raw")
    said = [answer(http_client, one, "Roasted").json()["words"] for _ in range(2)]
    assert said == [f"Saved: labelled {one.name} as roasted.", "Nothing changed."]
    assert http_client.post("/actions/1/undo").status_code == 409
    for way, left in (("undo", 1), ("redo", 2)):
        said = [http_client.post(f"/actions/2/{way}").json()["words"] for _ in range(2)]
        assert said[1].startswith("Already") and len(decisions(index)) == left
    assert answer(http_client, one, "raw", lot=2).status_code == 409


def test_undo_follows_a_rename_and_spares_a_later_label(index, http_client):
    one, other = index.grade(make_lot("lot", 2)).record.objects
    answer(http_client, one, "raw")
    answer(http_client, one, "roasted", was="raw")
    answer(http_client, other, "raw")
    index.label(other.path, "mouldy", refit=False)
    index.rename("raw", "natural")
    assert "Left 1" in http_client.post("/actions/3/undo").json()["words"]
    http_client.post("/actions/2/undo")
    assert decisions(index) == {one.name: "natural", other.name: "mouldy"}


def test_a_check_becomes_the_reference_that_label_makes(samples, http_client):
    lot = samples.grade(TRAY, each_object=True, coin_mm=23)
    (result,) = (one for one in lot.results if one.number == 3)
    answer(http_client, lot.record.objects[2], "mouldy")
    samples.refit()
    (by_page,) = samples.label(result, "mouldy", refit=False).undo.added
    (by_command,) = samples.forget(TRAY, refit=False).undo.added
    assert by_page.kept and (by_page.kept, by_page.own_scale) == (by_command.kept, True)


def test_the_sheet_can_be_taken_in_and_its_coin_is_no_goods(index, http_client):
    Path("cut.jpg").write_bytes(QUERY.read_bytes()[:999])
    index.grade([TRAY, "cut.jpg"], each_object=True)
    sheet = Path("lot.csv")
    sheet.write_bytes(http_client.get("/lots/1/sheet.csv").content)
    assert index.sheet_changes(sheet) is None
    sheet.write_text(
        sheet.read_text("utf-8").replace("15,not goods,,", "15,not goods,yes,"), "utf-8"
    )
    assert index.label_from(sheet).skipped == []
    assert decisions(index) == {"tray.jpg #15": "not goods"} and index.info().images == 6


def test_grading_again_keeps_the_guess_that_was_checked(index, http_client):
    one = index.grade(make_lot("lot", 2)).record.objects[0]
    answer(http_client, one, "mouldy")
    index.refit()
    index.grade("lot")
    answer(http_client, one, None, was="mouldy")
    assert index.lot(1).record.objects[0] == one


def test_a_replaced_photo_is_not_shown_for_checking(index, http_client):
    one = index.grade(make_lot("lot", 2)).record.objects[0]
    assert http_client.get(f"/lots/1/objects/{one.key}").status_code == 200
    Path(one.path).write_bytes(FOREIGN.read_bytes())
    assert http_client.get(f"/lots/1/objects/{one.key}").status_code == 404


def test_dropped_files_get_plain_names_in_their_own_folder(index, http_client):
    def upload(name, file=QUERY, batch=BATCH):
        sent = http_client.post(
            f"/uploads/{batch}", params={"name": name}, content=file.read_bytes()
        )
        return sent.status_code

    names = ["../../a.jpg", "a.jpg", "C:\\x\\.b\n.jpg", "con.jpg", "comb.jpg", "é" * 300 + ".jpg"]
    assert {*map(upload, names), upload("a.jpg", FOREIGN)} == {200}
    assert (upload("run.sh"), upload("a.jpg", batch="elsewhere")) == (400, 422)
    kept = ["_con.jpg", "a (2).jpg", "a.jpg", "b_.jpg", "comb.jpg", "é" * 75 + ".jpg"]
    assert sorted(os.listdir(f"index/retriever.db-lots/{BATCH}")) == kept
    assert http_client.post("/lots", json={"batch": "../../photos"}).status_code == 422
    assert http_client.post("/lots", json={"batch": BATCH}).json()["go"] == "lots/1"
    assert index.add(".").images == 6, "dropped lots are no references"


def test_details_change_without_grading_again(index, http_client):
    before = index.grade(make_lot("lot", 2), supplier="Sol").record
    form = {"name": "17", "what": ["not raw", ""], "most": ["2,5 %", ""]}
    assert http_client.post("/lots/1/details", json=form).status_code == 200
    after = index.lot("17")
    assert (after.summary.supplier, after.summary.limits[0].limit) == (None, 0.025)
    assert after.record.objects == before.objects
    refused = http_client.post("/lots/1/details", json={"what": ["length<3"], "most": ["1"]})
    assert refused.json()["detail"] == "A limit on size needs a scale. Give the scale."
    assert "ask" in http_client.post("/lots/1/removal", json={}).json() and index.lots()
    assert http_client.post("/lots/1/removal", json={"sure": True}).is_success and not index.lots()


@pytest.mark.parametrize("form", ['"{}"', " '{}' ", "“{}”", "{}\n"])
def test_a_pasted_path_is_found(form):
    (folder := Path("Ana's lot").absolute()).mkdir()
    escaped = str(folder).replace("'", "\\'").replace(" ", "\\ ")
    assert {*map(pasted_path, [form.format(folder), folder.as_uri(), escaped])} == {str(folder)}


def test_the_certificate_says_what_was_taken_out_and_by_whom(index, http_client):
    first = index.grade(TRAY, each_object=True).record.objects[0]
    assert "counts as no defect" in answer(http_client, first, "not goods").json()["words"]
    page = http_client.get("/lots/1/certificate").text
    assert "The checker took out 1 object as not goods" in page
    assert "The program took out 1 object as a coin" in page
