"""Searching a photo library and clearing out its copies: by the API, and on the Find tab."""

import json
import re
import shutil
from pathlib import Path

import pytest
from PIL import Image, ImageOps
from playwright.sync_api import expect

from libraries import add_with_words, make_library
from retriever import Index
from retriever.store import vectors
from serving import MARKUP, PHONE, told
from support import QUERY, TRAY

pytest_plugins = ["web_fixtures", "prepared"]
pytestmark = pytest.mark.usefixtures("without_pool")


def index_library():
    with Index() as index:
        add_with_words(index, make_library(Path.cwd()))


@pytest.fixture
def library(start_from, monkeypatch):
    home = start_from(index_library)
    monkeypatch.setenv("RETRIEVER_PLUGINS", str(home / "colours.py"))
    return home / "library"


def add(*copies):
    for source, target in copies:
        target.parent.mkdir(exist_ok=True)
        shutil.copy(source, target)
    with Index() as index:
        index.add()


def mirrored_part(library):
    add((TRAY, library / "tray.jpg"))
    ImageOps.mirror(Image.open(TRAY).crop((200, 100, 1300, 1000))).save("part.jpg")
    return Path("part.jpg")


def found(response):
    assert response.status_code == 200, response.text
    return ["/".join(Path(match["path"]).parts[-2:]) for match in response.json()["matches"]]


def folders(response):
    return {name.split("/")[0] for name in found(response)}


def test_the_api_searches_by_words_within_folders_and_dates(library, http_client):
    with Index() as index:
        [expected] = index.query(text="green")
    for method in ("GET", "POST"):
        answer = http_client.request(method, "/api/query?text=green")
        assert answer.json() == expected.record() and "retriever-warnings" not in answer.headers
    within = "in=red&in=blue&after=2012&before=2013"
    assert found(http_client.get(f"/api/query?text=red&{within}")) == ["red/2.jpg", "blue/2.jpg"]
    red = (library / "red/0.jpg").read_bytes()
    assert folders(http_client.post("/api/query?text=green&top=3", content=red)) == {"yellow"}


def test_a_form_of_examples_answers_as_the_files_themselves_do(library, http_client):
    red, blue, green = (library / name for name in ("red/0.jpg", "blue/1.jpg", "green/2.jpg"))
    with Index() as index:
        [expected] = index.query(red, like=[blue, "blue"], unlike=green)
    sent = [("image", red), ("like", blue), ("unlike", green)]
    files = [(field, (path.name, path.read_bytes())) for field, path in sent]
    answer = http_client.post("/api/query", files=files, data={"like": "blue"})
    assert answer.json() == expected.record()


def test_words_are_never_read_as_a_path(library, http_client):
    shutil.copy(library / "blue/0.jpg", "red")
    assert folders(http_client.get("/api/query?like=red")) == {"red"}
    assert folders(http_client.post("/api/query", files={"like": (None, "red")})) == {"red"}
    for field in ("like", "unlike", "text"):
        refused = http_client.get(
            "/api/query", params={"text": "red", field: library / "red/0.jpg"}
        )
        assert "Descriptor 'colours' raised" in refused.json()["detail"]  # It knows no such word.
    as_image = http_client.post("/api/query", files={"image": (None, str(library / "red/0.jpg"))})
    assert as_image.status_code == 400


def test_a_request_that_cannot_be_answered_says_why(library, http_client):
    cut = {"content": b"--x\r\n", "headers": {"Content-Type": "multipart/form-data; boundary=x"}}
    for address, body, words in [
        ("", {}, "Send an image"),
        ("?text=red&after=soon", {}, "such as 2023"),
        ("?text=red&in=nowhere", {}, "No indexed image lies in nowhere"),
        ("?text=red&in=%00", {}, "null character"),
        ("?text=red&original=true", {}, "cannot go with"),
        ("", {"files": {"like": ("été.jpg", b"hello")}}, "été.jpg: not an image"),
        ("", {"files": {"top": (None, "3")}}, "cannot have this 'top'"),
        ("", cut, "cut short"),
    ]:
        refused = http_client.post(f"/api/query{address}", **body)
        assert refused.status_code == 400 and words in refused.json()["detail"]
    for route, method in (("?prefer=nowhere", "GET"), ("/move-back", "POST")):
        assert http_client.request(method, f"/api/duplicates{route}").status_code == 400
    assert http_client.get("/api/duplicates/move").status_code == 405
    assert http_client.get("/api/duplicates?prefer=%00").status_code == 422


def test_a_warning_reaches_the_caller_and_the_page(library, http_client, address, tab, monkeypatch):
    described = vectors.described
    monkeypatch.setattr(vectors, "described", lambda *a: dict(list(described(*a).items())[:9]))
    warning = "Words search only the 9 of 24 images that are ready."
    answer = http_client.get("/api/query?text=red")
    assert json.loads(answer.headers["Retriever-Warnings"]) == [warning]
    page = tab(address)
    ask(page, "red")
    expect(page.locator("#answers .note")).to_have_text(warning)


def test_the_api_moves_the_spare_files_that_were_agreed_to_and_back(library, http_client):
    red, blue = library / "red/0.jpg", library / "blue/0.jpg"
    add((red, library / "best/red.jpg"), (blue, library / "best/blue.jpg"))
    prefer = {"prefer": str(library / "best")}
    with Index() as index:
        expected = [group.record() for group in index.duplicates(prefer=library / "best")]
    lines = http_client.get("/api/duplicates", params=prefer).text.splitlines()
    assert list(map(json.loads, lines)) == expected and len(expected) == 2

    assert http_client.post("/api/duplicates/move", json={"onyl": []}).status_code == 400
    assert not http_client.post("/api/duplicates/move", content='{"only": []}').json()["files"]
    only = {"only": [str(red), str(library / "green/0.jpg")]}
    moved = http_client.post("/api/duplicates/move", params=prefer, json=only).json()
    assert list(moved["files"]) == [str(red)] and "Left 1 file" in moved["notes"][-1]
    assert not red.exists() and Path(moved["files"][str(red)]).is_relative_to(moved["folder"])
    assert list(http_client.post("/api/duplicates/move", params=prefer).json()["files"]) == [
        str(blue)
    ]
    assert len(http_client.post("/api/duplicates/move-back").json()["files"]) == 2
    assert red.exists() and http_client.get("/api/info").json()["images"] == 26


def ask(page, words):
    page.fill("#words", words)
    page.press("#words", "Enter")


def expect_first(page, folder):
    first = page.locator("#answers [data-about]").first
    expect(first).to_have_attribute("data-about", re.compile(f"{folder}$"))


def test_words_examples_and_filters_on_a_phone(library, address, tab):
    add((QUERY, library / f"{MARKUP}.jpg"))
    page = tab(address, **PHONE)
    matches = page.locator("#answers .match")
    ask(page, "red")
    expect_first(page, "red")
    expect(matches).to_have_count(24)
    page.click("#find-more")
    expect(matches).to_have_count(25)
    expect(page.locator("#find-more, #answers .badge")).to_have_count(0)

    page.set_input_files("#like-files", library / "green/0.jpg")
    expect_first(page, "yellow")
    matches.first.get_by_label("Less like this").click()
    expect(page.locator(".example img")).to_have_count(2)
    expect(matches).to_have_count(23)
    assert page.evaluate("document.querySelector('main').scrollWidth") <= 375
    page.click(".example.unlike")
    page.click(".example.like")
    expect_first(page, "red")

    page.select_option("#find-in", label="library/blue")
    page.fill("#find-after", "2014")
    page.press("#find-after", "Enter")
    expect(matches).to_have_count(2)
    page.fill("#find-before", "soon")
    page.press("#find-before", "Enter")
    expect(page.locator("#find-problem")).to_contain_text("'Before' takes a date")
    expect(matches).to_have_count(0)
    page.set_input_files("#like-files", "colours.py")
    told(page, "colours.py: not an image")


def test_a_late_answer_does_not_replace_a_newer_one(library, address, tab):
    page, held = tab(address), []
    page.route("**/find?*", lambda route: held.append(route), times=1)
    ask(page, "red")
    ask(page, "blue")
    expect_first(page, "blue")
    held[0].continue_()
    expect(page.locator("#busy")).to_be_hidden()
    expect_first(page, "blue")


def test_an_original_is_found_and_drawn(library, http_client, address, tab):
    part = mirrored_part(library)
    [match] = http_client.post("/api/query?original=true", content=part.read_bytes()).json()[
        "matches"
    ]
    assert match["path"] == str(library / "tray.jpg") and "mirrored" in match["differences"]
    page = tab(address)
    assert ".nef" in page.get_attribute("#file", "accept").split(",")
    page.set_input_files("#file", part)
    page.click("#find-original")
    expect(page.locator("#answers b")).to_have_text(", ".join(match["differences"]))
    corners = " ".join(f"{x} {y}" for x, y in match["in_original"])
    expect(page.locator(".lit").last).to_have_attribute("d", f"M{corners}z")
    page.select_option("#find-in", label="library/red")
    expect(page.locator("#answers")).to_contain_text("No original was found in that folder")


def test_copies_move_only_after_a_yes_and_come_back_after_a_reload(library, address, tab):
    red = library / "red/0.jpg"
    add((red, library / "best" / f"{MARKUP}.jpg"))
    page = tab(address)
    page.click("a[href='#find/copies']")
    page.select_option("#prefer", label="library/best")
    expect(page.locator(".copies .keep")).to_contain_text(MARKUP)
    expect(page.locator(".copies .spare")).to_contain_text("Taken 2010-06-15")
    page.click("#move-aside")  # A question that nobody answers is declined.
    assert red.exists()
    page.on("dialog", lambda dialog: dialog.accept())
    page.click("#move-aside")
    told(page, "Moved 1 file aside")
    assert not red.exists()
    page.reload()
    page.click("#move-back")
    expect(page.locator(".copies figure")).to_have_count(2)
    assert red.exists()


def test_many_copies_come_in_pages_and_are_compared_once(library, address, tab, monkeypatch):
    monkeypatch.setattr("retriever.web.copies.GROUPS_A_PAGE", 2)
    add(*((library / f"red/{n}.jpg", library / f"more/{n}.jpg") for n in range(5)))
    page = tab(f"{address}#find/copies", **PHONE)
    headings = page.locator(".copies h2")
    expect(headings).to_contain_text(["Group 1", "Group 2"])
    page.route("**/find/copies?*", lambda route: route.abort())
    page.click("#next-groups")
    expect(headings).to_have_text(["Group 3 identical", "Group 4 identical"])
    page.select_option("#groups-shown", label="Groups 5 to 5")
    expect(headings).to_have_text(["Group 5 identical"])
    expect(page.locator("#next-groups")).to_have_count(0)
    assert "Move 5 spare files" in page.get_attribute("#move-aside", "data-ask")


def test_a_grader_gets_the_rest_on_request_and_the_command_for_words(samples, address, tab):
    page = tab(address)
    page.set_input_files("#file", QUERY)
    expect(page.locator("#answers h3")).to_have_text("raw/whole")
    expect(
        page.locator("#words, #find-in, #find-original, .steer").filter(visible=True)
    ).to_have_count(0)
    page.click("#find-tools summary")
    page.get_by_label("More like this").first.click()
    expect(page.locator("#answers .badge")).to_have_count(0)
    expect(page.locator("#answers .match")).to_have_count(8)
    ask(page, "a broken nut")
    expect(page.locator("#find-problem")).to_contain_text("run: retriever index --descriptors")
