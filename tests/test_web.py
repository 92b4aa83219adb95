"""The served API, the guard, and the Find tab in a real browser."""

import http.client
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

from good_nuts import index_good_nuts
from retriever import Index
from retriever.answering.pixels import jpeg
from support import FOREIGN, QUERY, SAMPLES, TRAY

pytest_plugins = ["web_fixtures", "prepared"]
pytestmark = pytest.mark.usefixtures("without_pool")


def test_the_api_gives_the_record_of_query(samples, http_client):
    expected = samples.query(QUERY, top=3)[0].record()

    def ask(_):
        return http_client.post(
            "/api/query", params={"top": 3, "name": QUERY}, content=QUERY.read_bytes()
        ).json()

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(ask, range(16))) == [expected] * 16
    tray = http_client.post("/api/query?each_object=true&coin_mm=23", content=TRAY.read_bytes())
    assert len(tray.text.splitlines()) == 14
    assert http_client.get("/api/info").json()["images"] == 180
    refused = http_client.post("/api/query?name=a.jpg", content=b"hello")
    assert (refused.status_code, refused.json()) == (
        400,
        {"detail": "a.jpg: not an image in a supported format"},
    )


def test_other_sites_large_uploads_and_paths_are_refused(samples, http_client):
    port = http_client.base_url.port
    for headers in (
        {"Host": f"other.example:{port}"},
        {"Origin": "http://other.example"},
        {"Origin": "null"},
    ):
        assert http_client.get("/api/info", headers=headers).status_code == 403
    assert http_client.get("/", headers={"Host": f"localhost:{port}"}).status_code == 200
    connection = http.client.HTTPConnection("127.0.0.1", port)
    connection.request(
        "POST", "/api/query", headers={**http_client.headers, "Content-Length": str(2**30)}
    )
    assert connection.getresponse().status == 413
    connection.close()
    assert (
        http_client.post("/api/query", content=(bytes(2**20) for _ in range(65))).status_code == 413
    )
    served = http_client.get("/references/1").content
    assert served.startswith(b"\xff\xd8") and served not in [
        f.read_bytes() for f in SAMPLES.rglob("01.jpg")
    ]
    assert [
        http_client.get(url).status_code
        for url in ("/references/999", "/references/a.jpg", "/static/%2e%2e/app.py")
    ] == [404, 422, 404]


def test_nothing_is_served_without_the_token(samples, http_client):
    routes = [("GET", "/"), ("GET", "/references/1"), ("POST", "/lots"), ("POST", "/api/query")]
    routes += [("GET", "/static/main.js"), ("POST", "/uploads/2027-01-01-00000000")]
    for wrong in ("", "Bearer ", "Bearer guess"):
        for method, url in routes:
            headers = {"Authorization": wrong.strip(), "Cookie": "retriever=x"}
            refused = http_client.request(method, f"{url}?token=é", headers=headers)
            assert refused.status_code == 401 and "set-cookie" not in refused.headers


def test_a_rebuilt_index_is_the_one_that_answers(samples, http_client, photos):
    def ask():
        return http_client.post("/api/query", content=QUERY.read_bytes())

    assert ask().json()["label"] == "raw/whole"
    samples.close()
    samples.path.unlink()
    assert ask().status_code == 409
    Index().add(photos, descriptors="color")
    assert ask().json()["label"] == "raw" and http_client.get("/api/info").json()["images"] == 6


def test_upload_and_drag_a_box(samples, address, tab):
    x, y, width, height = samples.query(TRAY, each_object=True)[1].object.box
    page, held = tab(address), []
    page.route("**/find?*", lambda route: held.append(route), times=1)
    page.set_input_files("#file", QUERY)
    expect(page.locator("#busy")).to_contain_text("Looking")
    while not held:
        page.wait_for_timeout(10)
    held[0].continue_()
    expect(page.locator("#answers h3")).to_have_text("raw/whole")
    expect(page.locator("#busy")).to_be_hidden()
    page.locator("#answers [data-large]").first.click()
    expect(page.locator("#large p")).to_contain_text(str(SAMPLES / "reference/raw/whole"))
    page.keyboard.press("Escape")

    page.set_input_files("#file", TRAY)
    expect(page.locator("#answers .note")).to_contain_text("looks like a tray")
    frame = page.locator("#stage").bounding_box()
    zoom = frame["width"] / 1600
    page.mouse.move(frame["x"] + zoom * (x - 45), frame["y"] + zoom * (y - 45))
    page.mouse.down()
    page.mouse.move(frame["x"] + zoom * (x + width + 45), frame["y"] + zoom * (y + height + 45))
    page.mouse.up()
    expect(page.locator("#answers h3")).to_have_text("roasted/whole")
    expect(page.locator("#answers .note")).to_have_count(0)
    page.click("#clear-box")
    page.check("#find-each")
    expect(page.locator("#stage polygon")).to_have_count(14)
    expect(page.locator("#box")).to_be_hidden()


def test_an_unknown_has_no_heading_and_moved_references_are_explained(index, photos, address, tab):
    shutil.move(photos, "elsewhere")
    page = tab(address)
    page.set_input_files("#file", FOREIGN)
    expect(page.locator("#answers .badge")).to_have_text("unknown")
    expect(page.locator("#answers h3")).to_have_count(0)
    expect(page.locator("#answers .note")).to_contain_text(f"{photos} is missing")
    expect(page.locator("#answers .gone")).to_have_count(6)


def test_a_defect_has_its_heat_map_in_find_and_in_a_stored_lot(
    start_from, monkeypatch, tab, request
):
    monkeypatch.setenv("RETRIEVER_PLUGINS", str(start_from(index_good_nuts) / "colours.py"))
    holed = SAMPLES / "lot/holed.jpg"
    with Index() as index:
        (result,) = index.grade(holed, name="one").results
        expected = index.heat_map(result, 200)
    page = tab(request.getfixturevalue("address"))
    page.set_input_files("#file", holed)
    expect(page.locator("#answers .heat")).to_contain_text(f"Oddity {result.oddity:.2f}")
    stored = f"/lots/1/objects/{result.content[:16]}-0?side=200&heat=1"
    assert request.getfixturevalue("http_client").get(stored).content == jpeg(expected)
