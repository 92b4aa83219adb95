"""Checking lots in a real browser, by someone who is quick, repeats herself and opens two tabs."""

import re
import shutil
from pathlib import Path

import pytest
from PIL import Image
from playwright.sync_api import expect

from retriever import Index
from retriever.sheets.reading import read_sheet
from serving import MARKUP, PHONE, client_of, decisions, make_lot, serving, told
from support import FOREIGN, QUERY, TRAY, write_plugin

pytest_plugins = ["web_fixtures"]
pytestmark = pytest.mark.usefixtures("without_pool")
DROP = """(files) => {
  const dataTransfer = new DataTransfer();
  for (const name in files) dataTransfer.items.add(new File([new Uint8Array(files[name])], name));
  document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""


@pytest.fixture
def lot(index):
    """Eight nuts, all to be checked, since six references can promise nothing."""
    return index.grade(make_lot("lot", 8))


def looked(page, count=1):
    """Wait until that many open pictures have been on the screen for long enough."""
    expect(page.locator(".tile.seen:not(.done, .saving)")).to_have_count(count)


def tile(page, name):
    return page.locator(f".tile.seen [title='{name}']")


def shown(page):
    return page.locator(".tile img").get_attribute("alt")


def sheet_of(page):
    with page.expect_download() as download:
        page.click("#sheet")
    return read_sheet(Path(download.value.path())).rows


def test_click_the_wrong_ones_and_confirm_the_rest(index, lot, address, tab):
    page = tab(f"{address}#lots/1")
    looked(page, 8)
    tile(page, "raw-1.jpg").click()
    page.keyboard.press("Enter")
    expect(page.locator("#checked")).to_have_text("7 of 8 checked")
    expect(page.locator(".tile")).to_have_count(1)
    page.keyboard.press("l")
    page.keyboard.type(f"{MARKUP}\n")
    for _ in range(2):
        expect(page.locator("#shares")).to_contain_text(f"{MARKUP} 12.5%")
        expect(page.locator(".empty")).to_be_visible()
        page.reload()
    guesses = {one.name: one.label for one in lot.record.objects}
    assert decisions(index) == guesses | {"raw-1.jpg": MARKUP}

    index.refit()
    assert index.info().labels[MARKUP] == 1 and index.info().images == 14
    page.click(".tabs >> text=Checked")
    tile(page, "raw-1.jpg").click()
    page.click("#remove")
    expect(page.locator("#checked")).to_have_text("7 of 8 checked")
    shutil.rmtree("lot")
    page.keyboard.press("u")
    told(page, "Undone: removed the label of raw-1.jpg")
    index.refit()
    assert index.info().labels[MARKUP] == 1, "the copy comes back, though its photo is gone"


def test_double_clicks_and_held_keys_label_only_what_was_seen(index, lot, address, tab):
    page = tab(f"{address}#lots/1/one")
    looked(page)
    page.dblclick("#confirm", delay=100)
    expect(page.locator("#progress")).to_contain_text("of 7")
    looked(page)
    second = shown(page)
    page.keyboard.down("2")
    expect(page.locator("#progress")).to_contain_text("of 6")
    looked(page)
    for _ in range(10):
        page.keyboard.down("2")
    page.keyboard.up("2")
    page.route("**/objects/*", lambda route: route.abort())
    page.keyboard.press("Enter")
    page.keyboard.press("Enter")
    expect(page.locator(".tile .gone")).to_be_visible()
    page.keyboard.press("1")
    told(page, "Not saved")
    assert len(decisions(index)) == 3 and decisions(index)[second] == "roasted"


def test_typing_at_once_is_no_command_and_a_new_class_moves_no_digit(index, lot, address, tab):
    page = tab(f"{address}#lots/1/one")
    looked(page)
    page.keyboard.press("Enter")
    page.keyboard.type("lmouldy")
    expect(page.locator("#progress")).to_contain_text("of 7")
    looked(page)
    name = shown(page)
    page.keyboard.press("Enter")
    digits = ["1 raw", "2 roasted", "3 mouldy", "0 coin, dirt: not goods"]
    expect(page.locator("#digits button")).to_have_text(digits)
    assert len(decisions(index)) == 2 and decisions(index)[name] == "mouldy"
    index.refit()
    index.grade("lot")
    page.reload()
    expect(page.locator("#digits button")).to_have_text(digits)


def test_a_class_may_begin_with_the_key_of_a_command(index, lot, address, tab):
    page = tab(f"{address}#lots/1/one")
    for left, typed in enumerate(["llight\n", "unripe\n", "light\n"]):
        expect(page.locator("#progress")).to_contain_text(f"of {8 - left}")
        looked(page)
        page.keyboard.type(typed)
    expect(page.locator("#checked")).to_have_text("3 of 8 checked")
    assert sorted(decisions(index).values()) == ["light", "light", "unripe"]
    page.keyboard.type("uu")
    digits = ["1 raw", "2 roasted", "3 light", "0 coin, dirt: not goods"]
    expect(page.locator("#digits button")).to_have_text(digits)


def test_undo_stays_in_its_lot_says_what_it_did_and_can_be_redone(index, lot, address, tab):
    index.grade(make_lot("other", 2, turn=180))
    page = tab(f"{address}#lots/1/one")
    looked(page)
    name = shown(page)
    page.keyboard.press("1")
    told(page, f"Saved: labelled {name} as raw")
    page.goto(f"{address}#lots/2")
    expect(page.locator(".tile")).to_have_count(2)
    page.keyboard.press("u")
    told(page, "nothing to undo")
    page.goto(f"{address}#lots/1/one")
    page.dblclick("#undo")
    told(page, f"Undone: labelled {name} as raw")
    expect(tile(page, name)).to_be_visible()
    assert decisions(index) == {}
    page.keyboard.press("Shift+U")
    told(page, "Redone")
    assert decisions(index) == {name: "raw"}


def test_tabs_keep_to_their_lots_and_overwrite_nothing(index, lot, address, tab):
    index.grade(make_lot("other", 2, turn=180))
    first, behind, other = (tab(f"{address}#lots/{n}") for n in (1, 1, 2))
    behind.route("**/status", lambda route: route.abort())
    looked(behind, 8)
    looked(first, 8)
    first.keyboard.type("mouldy\n")
    told(first, "Click the pictures first")
    tile(first, "raw-1.jpg").click()
    first.keyboard.press("Enter")
    told(first, "Saved: labelled raw-1.jpg as mouldy")
    behind.keyboard.press("Enter")
    told(behind, "Left 1 picture")
    expect(first.locator(".tile.done")).to_have_count(8)
    assert decisions(index)["raw-1.jpg"] == "mouldy" and decisions(index, 2) == {}
    assert [len(sheet_of(page)) for page in (first, other)] == [8, 2]


def test_an_open_page_follows_the_command_line(index, lot, address, tab):
    page = tab(f"{address}#lots/1")
    looked(page, 8)
    tile(page, "raw-1.jpg").click()
    page.keyboard.type("mouldy\n")
    tile(page, "raw-2.jpg").click()
    index.label("lot/raw-2.jpg", "roasted", refit=False)
    expect(page.locator(".tile.done")).to_have_count(2)
    expect(page.locator("[aria-pressed=true]")).to_have_count(0)
    index.rename("mouldy", "rotten")
    expect(page.locator("#digits")).to_contain_text("3 rotten")
    index.grade("lot", limits="rotten=5%")
    expect(page.locator("#result b")).to_have_text("fail")


def test_a_killed_server_loses_nothing(cli, index, tab):
    with serving(cli, make_lot("lot", 4)) as (address, server):
        assert address.endswith("/?token=mine#lots/1")
        page = tab(address)
        tile(page, "raw-1.jpg").click()
        page.keyboard.type("mouldy\n")
        expect(page.locator(".given")).to_have_text("mouldy")
        server.kill()
    looked(page, 3)
    page.keyboard.press("Enter")
    told(page, "Not saved")
    with serving(cli, port=re.search(r":(\d+)", address)[1]):
        expect(page.locator("#status")).to_have_text("Saved and learned")
        assert index.info().labels["mouldy"] == 1
        assert [row["label"] for row in sheet_of(page) if row["confirmed"]] == ["mouldy"]
        page.keyboard.press("u")
        told(page, "Undone: labelled raw-1.jpg as mouldy")


def test_a_refit_that_crashes_says_so(cli, photos, tab):
    body = "if os.path.exists('crash'): os._exit(9)\nreturn picture.rgb.mean(axis=(0, 1))"
    plugin = write_plugin("mine", body)
    with Index() as index:
        index.add(photos, descriptors=plugin)
        index.label(QUERY, "mouldy", refit=False)
    with serving(cli, "--plugin", plugin) as (address, _):
        Path("crash").touch()
        expect(tab(address).locator("#status")).to_contain_text("saved, but not learned yet")
        with client_of(address) as client:
            assert client.get("/api/info").json()["corrections"] == 1


def test_on_a_phone_nothing_needs_a_scroll_and_only_the_screen_is_confirmed(index, address, tab):
    index.grade(make_lot("lot", 12))
    page = tab(f"{address}#lots/1", **PHONE)
    expect(page.locator("#confirm")).to_contain_text(re.compile(r"[1-9] of"))
    page.wait_for_load_state("networkidle")
    fold = page.locator("footer").bounding_box()["y"]
    frames = page.locator(".tile .frame").all()
    below = {one.get_attribute("title") for one in frames if one.bounding_box()["y"] + 40 > fold}
    page.tap("#confirm")
    told(page, "Saved")
    assert below and decisions(index) and not below & decisions(index).keys()
    page.tap("text=One at a time")
    looked(page)
    for part in (".tile", "#digits", "#undo", "#result"):
        expect(page.locator(part)).to_be_in_viewport(ratio=0.99)
    page.tap("#digits button")
    expect(page.locator("#notice")).to_be_in_viewport(ratio=1)
    assert page.evaluate("document.documentElement.scrollWidth") == 375


def test_a_lot_from_dropped_photos_to_its_certificate(index, address, tab):
    files = sorted(Path(make_lot("lot", 4, kinds=["raw"])).iterdir())
    page = tab(f"{address}#lots")
    page.evaluate(DROP, {"cut.jpg": list(QUERY.read_bytes()[:999]), "notes.txt": []})
    expect(page.locator("#others")).to_contain_text("1 other file, such as notes.txt")
    page.set_input_files("#photos", files)
    for name, value in {
        "name": MARKUP,
        "supplier": "Sol",
        "most[]": "5",
        "what[]": "rosted",
    }.items():
        page.fill(f"[name='{name}']", value)
    page.click("#submit")
    told(page, "no class 'rosted'")
    page.fill("[name='what[]']", "roasted")
    page.dblclick("#submit")
    expect(page.locator("#result b")).to_have_text("undecided")
    shutil.rmtree("lot")
    page.click(".tabs >> text=All")
    looked(page, 4)
    for select_all in page.locator("[data-select-all]").all():
        select_all.click()
    page.keyboard.press("1")
    expect(page.locator("#result")).to_contain_text("1 photo could not be graded")
    page.click("text=See which")
    page.click("text=Leave out")
    expect(page.locator("#result b")).to_have_text("pass")
    with page.expect_popup() as popup:
        page.click("#certificate")
    expect(popup.value.locator("body")).to_contain_text(MARKUP)

    page.click(".tabs >> text=Details")
    page.click("#again")
    told(page, "Your checks stay")
    expect(page.locator("#result b")).to_have_text("pass")
    page.click("#tabs >> text=Lots")
    page.fill("[name=words]", "sol pass")
    page.keyboard.press("Enter")
    expect(page.locator(".lot b")).to_have_text([MARKUP])


def test_trays_with_a_coin_and_photos_that_show_nothing(index, address, tab):
    Path("my lot").mkdir()
    shutil.copy(TRAY, "my lot")
    Image.new("RGB", (300, 200), "white").save("my lot/bare.png")
    Path("my lot/plan.psd").touch()
    Path("my lot/cut.jpg").write_bytes(FOREIGN.read_bytes()[:999])
    page = tab(f"{address}#lots/new")
    page.check("[name=trays]")
    page.fill("[name=folder]", f' "{Path("my lot").absolute()}" ')
    page.keyboard.press("Enter")
    told(page, "passed over 1 file")
    page.click("text=See which")
    expect(page.locator(".trouble")).to_contain_text(["no object found", "cut.jpg"])
    page.click(".strip a")
    expect(page.locator(".outlines text")).to_have_text([str(n) for n in range(1, 16)])
    page.locator(".outlines a").last.click()
    expect(page.locator(".headline")).to_contain_text("looks like a coin")
    looked(page)
    page.keyboard.press("Enter")
    told(page, "#15 as not goods")
    index.refit()
    assert index.info().labels == {"raw": 3, "roasted": 3}
    missing = {Path(row["file"]).name: row["reason"] for row in sheet_of(page) if not row["object"]}
    assert missing.keys() == {"bare.png", "cut.jpg"} and all(missing.values())


def test_save_takes_in_a_scale_with_its_limit_and_more_photos(index, address, tab):
    page = tab(f"{address}#lots/new")
    page.set_input_files("#photos", [QUERY, FOREIGN])
    page.click("#submit")
    page.click(".tabs >> text=Details")
    page.fill("[name='most[]']", "10")
    page.fill("[name='what[]']", "length under 1")
    page.fill("[name=mm_per_pixel]", "0.16")
    page.keyboard.press("Enter")
    expect(page.locator("#limits")).to_contain_text("0 found")
    assert index.lot(1).record.framing.mm_per_pixel == 0.16
    page.click(".tabs >> text=Details")
    page.set_input_files("#photos", Path(make_lot("more", 1), "raw-1.jpg"))
    page.click("#submit")
    expect(page.locator("#checked")).to_have_text("0 of 3 checked")


def test_the_page_opens_on_lots_and_its_words_fit_the_round(samples, address, tab):
    Path("strange").mkdir()
    for turn in (0, 90):
        Image.open(FOREIGN).rotate(turn).save(f"strange/{turn}.jpg")
    samples.grade("strange", limits="not whole=0%")
    page = tab(address)
    page.click(".card.lot")
    expect(page.locator("#progress")).to_contain_text("pick or type it")
    expect(page.locator("#shares")).to_contain_text("not known yet")
    page.locator(".tile.seen .frame").first.click()
    page.fill("#label", "stone")
    page.click("#give")
    expect(page.locator("#result")).to_contain_text("fail")
    expect(page.locator("#view")).to_contain_text("Nothing is left to check.")
    (left,) = (one for one in samples.lot(1).record.objects if not one.decision)
    page.evaluate("key => location.hash = `lots/1?keys=${key}`", left.key)
    expect(page.locator("#progress")).to_contain_text("These can stay as they are.")


def test_the_classes_are_counted_again_once_labels_are_learned(index, address, tab):
    index.label(FOREIGN, "stone", refit=False)
    page = tab(address + "#reference")
    expect(page.locator("#status")).to_contain_text("Learning")
    expect(page.locator(".classes")).to_contain_text("raw")
    index.refit()
    expect(page.locator(".classes .card", has_text="stone")).to_contain_text("1 picture")
