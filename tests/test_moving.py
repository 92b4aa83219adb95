"""Spare files are moved aside and back, and nothing is lost on either way."""

import errno
import json
import os
import shutil
import sys
from datetime import datetime
from pathlib import Path

import pytest
from bs4 import BeautifulSoup
from PIL import ExifTags, Image

from retriever import Index, RetrieverError, UsageError
from retriever.study.aside import RECORD
from support import contents, nut

pytestmark = pytest.mark.usefixtures("without_pool")
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs links and modes")
SPARE = {"lib/mail/1.jpg", "lib/mail/2 small.jpg"}


def put(path, number=1, time=1_600_000_000):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(nut(number=number), path)
    os.utime(path, ns=(0, time * 10**9 + 123_456_700))


@pytest.fixture
def library():
    put("lib/2019/1.jpg", 1, time=1_500_000_000)
    put("lib/2019/2.jpg", 2)
    put("lib/mail/1.jpg", 1)
    Image.open(nut(number=2)).reduce(2).save("lib/mail/2 small.jpg", quality=60)
    with Index() as index:
        index.add("lib", descriptors="color", labels="none")
        yield index


def on_disk(folder="lib"):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.as_posix(): (path.read_bytes(), path.stat().st_mtime_ns) for path in files}


def names(paths):
    return {Path(path).relative_to(Path.cwd()).as_posix() for path in paths}


def indexed(index):
    return names(index.export().paths)


def advice(index, **options):
    files = (one for group in index.duplicates(**options) for one in group.files)
    return {names([one.path]).pop(): (one.mark, one.reason) for one in files}


def clear(index, folder="aside", **options):
    return index.move_spares(index.duplicates(**options), folder)


@pytest.fixture(params=["one drive", "two drives"])
def drives(request, monkeypatch):
    def rename(source, target):
        if ("aside" in Path(source).parts) != ("aside" in Path(target).parts):
            raise OSError(errno.EXDEV, "Invalid cross-device link")
        os.replace(source, target)

    if request.param == "two drives":
        monkeypatch.setattr(Path, "rename", rename)


def test_there_and_back_leaves_disk_and_index_as_they_were(library, drives):
    before, vectors = on_disk(), contents(library)
    assert names(clear(library).files) == SPARE
    assert on_disk("aside/lib") == {f"aside/{path}": before[path] for path in SPARE}
    assert indexed(library) == set(on_disk()) == before.keys() - SPARE
    assert library.duplicates() == []
    assert names(library.move_back("aside").files.values()) == SPARE
    assert (on_disk(), contents(library), os.listdir("aside")) == (before, vectors, [])


class Killed(BaseException):
    pass


@pytest.mark.parametrize("way", ["there", "there, then undone", "back"])
def test_a_kill_at_any_step_loses_nothing(library, drives, monkeypatch, way):
    before, groups = on_disk(), library.duplicates()
    for last in range(100):
        steps = iter(range(last))

        def mortal(function, steps=steps):
            def step(*arguments, **options):
                if next(steps, None) is None:  # And at every later step, so nothing cleans up.
                    raise Killed
                return function(*arguments, **options)

            return step

        if way == "back":
            library.move_spares(groups, "aside")
        with monkeypatch.context() as patch:
            for owner, name in ((Path, "rename"), (Path, "unlink"), (os, "fsync")):
                patch.setattr(owner, name, mortal(getattr(owner, name)))
            try:
                if way == "back":
                    library.move_back("aside")
                else:
                    library.move_spares(groups, "aside")
                break
            except Killed:
                pass
        if way == "there":
            clear(library)
            assert indexed(library) == set(on_disk()) == before.keys() - SPARE
        if Path("aside", RECORD).exists():
            assert not library.move_back("aside").skipped
        assert on_disk() == before and indexed(library) == set(before)
        assert not list(Path("aside").glob("lib*"))
    assert 1 < last < 99


@pytest.mark.parametrize(
    "change, cause",
    [
        (lambda: put("lib/mail/1.jpg", 3), "it has changed"),
        (lambda: put("lib/2019/1.jpg", 3), "1.jpg has changed"),
        (lambda: os.remove("lib/2019/1.jpg"), "1.jpg is no longer there"),
        (lambda: os.link("lib/mail/1.jpg", "elsewhere.jpg"), "linked"),
        (lambda: Path("lib/mail/1.xmp").write_text("five stars"), "its own sidecar"),
    ],
)
def test_each_move_is_checked_just_before_it_is_made(library, change, cause):
    groups = library.duplicates()
    change()
    moved = library.move_spares(groups, "aside")
    assert names(moved.files) == {"lib/mail/2 small.jpg"}
    assert cause in moved.skipped[0].cause and "lib/mail/1.jpg" in indexed(library)


@posix_only
def test_a_file_stays_if_the_kept_one_has_become_a_link_to_it(library):
    groups = library.duplicates()
    os.remove("lib/2019/1.jpg")
    os.symlink("../mail/1.jpg", "lib/2019/1.jpg")
    assert "linked" in library.move_spares(groups, "aside").skipped[0].cause


def test_nothing_is_overwritten_on_either_way(library, drives):
    put("aside/lib/mail/1.jpg", 4)
    theirs = on_disk("aside")
    for folder in ("2019", "mail"):
        Path(f"lib/{folder}/1.xmp").write_text("five stars")
    clear(library)
    assert Path("aside/lib (2)/mail/1.jpg").read_bytes() == nut(number=1).read_bytes()
    put("lib/mail/1.jpg", 5)
    moved = library.move_back("aside")
    assert names(moved.files.values()) == {"lib/mail/2 small.jpg"}
    assert "another file" in moved.skipped[0].cause
    assert Path("lib/mail/1.jpg").read_bytes() == nut(number=5).read_bytes()
    os.rename("lib/mail/1.jpg", "lib/mail/5.jpg")
    assert names(library.move_back("aside").files.values()) == {"lib/mail/1.jpg", "lib/mail/1.xmp"}
    assert on_disk("aside") == theirs


def test_a_folder_within_the_library_is_not_indexed(library):
    clear(library, "lib/spare")
    assert library.add().images == 2
    put("lib/mail/again.jpg", 2, time=1_700_000_000)
    library.add()
    assert names(clear(library, "lib/spare").files) == {"lib/mail/again.jpg"}
    assert len(library.move_back("lib/spare").files) == 3 and len(indexed(library)) == 5


@pytest.mark.parametrize("folder", [".", "lib", "lib/2019", "lib/new", "lib/2019/1.jpg"])
def test_a_folder_with_the_librarys_photos_is_refused(library, folder):
    put("lib/new/3.jpg", 3)
    before = on_disk()
    with pytest.raises(UsageError, match="Name a new"):
        clear(library, folder)
    assert on_disk() == before


def test_a_whole_backup_can_go_and_return_with_its_label(library):
    put("backup/lib/2.jpg", 2, time=1_700_000_000)
    library.add("backup", label="old")
    clear(library)
    assert library.add().notes == [] and library.classes == []
    assert library.add(descriptors="lbp").images == 2
    shutil.rmtree("backup")
    shutil.move("aside", "renamed")
    library.move_back("renamed")
    assert "backup/lib/2.jpg" in indexed(library) and library.classes == ["old"]


def test_files_come_back_without_the_index(library):
    before = on_disk()
    clear(library)
    os.remove("aside/lib/mail/1.jpg")
    moved = Index("gone.db").move_back("aside")
    assert on_disk().keys() == before.keys() - {"lib/mail/1.jpg"} and "1 file" in moved.notes[0]
    with pytest.raises(RetrieverError, match="nothing to move back"):
        library.move_back("aside")


def test_an_edited_record_moves_nothing_from_outside_nor_to_a_missing_drive(library):
    clear(library)
    first, second = map(json.loads, Path("aside", RECORD).read_text().strip().splitlines())
    first |= {"place": "../lib/2019/1.jpg"}
    second |= {"origin": os.path.abspath("usb/2 small.jpg"), "drive": os.path.abspath("usb")}
    Path("aside", RECORD).write_text(f'{json.dumps(first)}\n{json.dumps(second)}\n{{"ori')
    moved = library.move_back("aside")
    assert not moved.files and "its drive" in moved.skipped[0].cause


def test_a_file_that_cannot_leave_its_folder_is_named_and_not_doubled(library, drives, monkeypatch):
    def refusing(function):
        def call(path, *arguments, **options):
            if Path(path) == Path("lib/mail/1.jpg").absolute():
                raise OSError(errno.EROFS, "Read-only file system")
            return function(path, *arguments, **options)

        return call

    monkeypatch.setattr(os, "replace", refusing(os.replace))
    for name in ("rename", "unlink"):
        monkeypatch.setattr(os, name, refusing(getattr(os, name)))
    assert [one.cause for one in clear(library).skipped] == ["Read-only file system"]
    assert os.listdir("aside/lib/mail") == ["2 small.jpg"] and "lib/mail/1.jpg" in indexed(library)


def test_a_sidecar_holds_its_file_unless_the_kept_one_has_the_same(library):
    Path("lib/mail/1.jpg.json").write_text("a caption")
    Path("lib/mail/2 SMALL.xmp").write_text("five stars")
    found = advice(library)
    assert found["lib/mail/1.jpg"] == ("keep", "has a sidecar")
    assert found["lib/mail/2 small.jpg"] == ("look", "has its own sidecar, 2 SMALL.xmp")
    Path("lib/2019/2.jpg.xmp").write_text("five stars")
    assert "lib/mail/2 SMALL.xmp" in names(clear(library).files)


def test_a_sidecar_stays_with_another_picture_of_its_name(library):
    Image.open(nut(number=3)).save("lib/mail/1.png")
    for folder in ("2019", "mail"):
        Path(f"lib/{folder}/1.xmp").write_text("five stars")
    assert names(clear(library).files) == SPARE


def test_peoples_labels_are_not_lost(library):
    library.label("lib/mail/1.jpg", "best")
    library.label("lib/mail/2 small.jpg", "sent")
    assert names(clear(library).files) == {"lib/mail/1.jpg"}
    found = library.export()
    labels = {Path(path).name: name for path, name in zip(found.paths, found.labels, strict=True)}
    assert (labels["1.jpg"], labels["2 small.jpg"], len(found.paths)) == ("best", "sent", 3)


def test_a_sheets_labels_are_not_lost(library):
    Path("sheet.csv").write_text("file,label\nmail/1.jpg,best\n2 small.jpg,sent\n")
    library.add("lib", labels="sheet.csv")
    assert names(clear(library).files) == {"lib/2019/1.jpg"}
    assert library.classes == ["best", "sent"]


def test_a_preferred_folder_wins_ties_but_keeps_no_worse_copy_in_place_of_a_better(library):
    put("lib/best/1.jpg", 1, time=1_700_000_000)
    library.add()
    found = advice(library, prefer="lib/mail")
    assert found["lib/mail/1.jpg"] == ("keep", "in a folder that you prefer")
    assert found["lib/2019/1.jpg"][0] == "spare" and found["lib/2019/2.jpg"][0] == "keep"
    mark, reason = found["lib/mail/2 small.jpg"]
    assert mark == "look" and "a better copy" in reason
    found = advice(library, prefer=["lib/best", "lib/mail"])
    assert (found["lib/best/1.jpg"][0], found["lib/mail/1.jpg"][0]) == ("keep", "spare")
    with pytest.raises(UsageError, match="lib/mial"):
        library.duplicates(prefer="lib/mial")


def test_a_preferred_folder_decides_between_the_same_pixels(library):
    for time, name in enumerate(("lib/2019/3.bmp", "lib/mail/3.png")):
        Image.open(nut(number=3)).save(name)
        os.utime(name, (time, time))
    library.add()
    assert advice(library)["lib/mail/3.png"][0] == "spare"
    assert advice(library, prefer="lib/mail")["lib/2019/3.bmp"][0] == "spare"


def test_the_command_writes_the_page_moves_and_undoes(library, cli):
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = "2011:05:01 09:30:00"
    Image.open(nut(number=2)).reduce(3).save("lib/mail/2 & date.jpg", exif=exif)
    library.add()
    before = on_disk()
    done = cli("duplicates", "--json", "--html", "page.html", "--move-to", "aside")
    records = [json.loads(line) for line in done.stdout.splitlines()]
    assert {path for one in records for path in names(one["spare"])} == SPARE
    assert records[1]["files"][2]["taken"] == "2011-05-01T09:30:00"
    page = BeautifulSoup(Path("page.html").read_text("utf-8"), "html.parser")
    captions = [" ".join(one.text.split()) for one in page.select("figure")]
    assert captions[0].startswith("keep the oldest of identical files 1.jpg lib")
    assert f"File dated {datetime.fromtimestamp(1_500_000_000):%Y-%m-%d}" in captions[0]
    assert captions[4].startswith("look has its own date 2 & date.jpg")
    assert captions[4].endswith("kB Taken 2011-05-01 09:30")
    assert str(page).count("data:image/jpeg") == 4
    assert "--move-back aside" in done.stderr
    put("lib/mail/1.jpg", 5)
    assert "Did not move" in cli("duplicates", "--move-back", "aside", status=1).stderr
    os.remove("lib/mail/1.jpg")
    library.move_back("aside")
    assert on_disk() == before


@posix_only
def test_a_sidecar_that_the_kept_photo_only_links_to_stays():
    put("lib/a/1.jpg")
    put("lib/b/1.jpg", time=1_700_000_000)
    Path("lib/b/1.xmp").write_text("edits")
    Path("lib/a/1.xmp").symlink_to("../b/1.xmp")
    with Index() as index:
        index.add("lib", preset="classic", labels="none")
        index.move_spares(index.duplicates(), "spare")
    assert Path("lib/b/1.xmp").read_text() == "edits"


def test_files_do_not_go_back_to_a_library_that_was_renamed():
    put("lib/a/1.jpg")
    put("lib/b/1.jpg", time=1_700_000_000)
    with Index() as index:
        index.add("lib", preset="classic", labels="none")
        index.move_spares(index.duplicates(), "spare")
        os.rename("lib", "renamed")
        [skipped] = index.move_back("spare").skipped
    assert "lib is gone" in skipped.cause and not Path("lib").exists()
