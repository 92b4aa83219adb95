"""Looking after the reference in a real browser: the map, the classes, and what to label next."""

import shutil

import pytest
from playwright.sync_api import expect

from retriever import Index
from serving import MARKUP, told
from support import copy_samples, nut

pytest_plugins = ["web_fixtures"]
pytestmark = pytest.mark.usefixtures("without_pool")


def test_cells_are_labelled_one_after_another_on_a_steady_map(samples, address, tab):
    page = tab(f"{address}#map")
    cells = page.locator(".map a")
    expect(cells.first).to_be_visible()

    def layout():
        return cells.evaluate_all("all => all.map(one => [one.hash, one.firstChild.src])")

    before = layout()
    cells.first.click()
    page.keyboard.type(MARKUP)
    expect(page.locator("#give")).to_contain_text("Label all")
    first = page.locator(".tile").count()
    page.dblclick("#give")
    expect(page.locator(".given")).to_have_count(first)
    page.keyboard.press("Escape")
    cells.last.click()
    page.keyboard.type("red bus")
    expect(page.locator("#give")).to_contain_text("Label all")
    samples.refit()
    page.keyboard.press("Enter")
    told(page, "as red bus")
    second = page.locator(".tile").count()
    samples.refit()
    assert [samples.info().labels[name] for name in (MARKUP, "red bus")] == [first, second]

    page.keyboard.press("Escape")
    expect(page.locator(".legend")).to_contain_text("red bus")
    page.reload()
    expect(page.locator(".legend")).to_contain_text(MARKUP)
    assert layout() == before
    page.keyboard.type("uu")
    told(page, f"as {MARKUP}")
    assert samples.info().corrections == 0


def test_a_digit_in_a_cell_gives_its_class_and_is_no_name(samples, address, tab):
    page = tab(f"{address}#map")
    page.locator(".map a").first.click()
    expect(page.locator("#give")).to_contain_text("Label all")
    page.keyboard.press("2")
    told(page, f"as {samples.classes[1]}")
    expect(page.locator("#label")).to_have_value("")


def test_label_all_shows_all(photos, tab, request):
    for number in range(40):  # The same pixels in other bytes, so that they share a cell.
        (photos / f"{number}.jpg").write_bytes(nut().read_bytes() + bytes(number + 1))
    with Index() as index:
        index.add(photos, preset="classic", labels="none")
    page = tab(f"{request.getfixturevalue('address')}#map")
    page.click(".map a[title^='41 ']")
    expect(page.locator("#give")).to_have_text("Label all 41")
    expect(page.locator(".tile")).to_have_count(41)


def test_a_mislabel_is_found_and_moved_and_classes_are_renamed_and_merged(tmp_path, tab, request):
    photos = copy_samples(tmp_path / "photos", raw=12, blanched=12)
    shutil.copy(nut("blanched", 20), photos / "raw/stray.jpg")
    with Index() as index:
        index.add(photos, preset="classic")
        page = tab(f"{request.getfixturevalue('address')}#reference")
        expect(page.locator(".classes h2")).to_have_text(
            ["blanched 12 pictures", "raw 13 pictures"]
        )
        page.click("text=Likely mislabels")
        page.click(".tile.seen [title$='stray.jpg']")
        page.click("#digits >> text=blanched")
        expect(page.locator(".given")).to_have_text("blanched")
        page.click("text=Classes")
        page.click("text=raw 12 pictures")
        page.fill("#rename [name=new]", "natural")
        page.keyboard.press("Enter")
        expect(page.locator("#view h1")).to_have_text("natural 12 pictures")
        page.on("dialog", lambda dialog: dialog.accept())
        page.fill("#rename [name=new]", "Blanched")
        page.keyboard.press("Enter")
        told(page, "Merged natural into blanched")
        assert index.info().labels == {"blanched": 25}


def test_from_unlabelled_photos_every_kind_is_proposed(tmp_path, tab, request):
    photos = copy_samples(tmp_path / "photos", raw=30, roasted=30, blanched=3)
    with Index() as index:
        index.add(photos, preset="classic", labels="none")
        page = tab(f"{request.getfixturevalue('address')}#reference")
        page.set_viewport_size({"width": 800, "height": 700})
        page.click("text=Label the most useful")
        expect(page.locator(".tile")).to_have_count(12)
        for kind in ("blanched", "raw", "roasted"):
            for one in page.locator(f".tile .frame[title*='{kind}']").all():
                expect(one.locator("img")).to_have_js_property("complete", True)
                one.click()
            page.keyboard.type(f"l{kind}\n")
            told(page, f"as {kind}")
            expect(page.locator(".saving")).to_have_count(0)
        expect(page.locator("#progress")).to_contain_text("51 pictures")
        index.refit()
        page.click("text=Propose again")
        expect(page.locator(".group h2").first).to_contain_text("Looks like")
        assert index.info().labels.keys() == {"blanched", "raw", "roasted"}
