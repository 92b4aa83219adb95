"""Which files are indexed, and with what labels."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from retriever import Index, RetrieverError, UsageError
from retriever.imaging.scan import mark_as_output, scan
from retriever.labelling.folders import Labeller
from retriever.store.records import Labelling
from support import FOREIGN, QUERY, encoded, labels_by_name, nut, scene

pytestmark = pytest.mark.usefixtures("without_pool")

posix_only = pytest.mark.skipif(
    sys.platform != "linux", reason="needs links and any byte in a name"
)


def touch(*names):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).touch()


def test_clutter_outputs_and_excluded_files_are_passed_over():
    kept = ["a.JPG", "b.jfif", "c.Tiff", "d.HEIC", "e.cr2", "sub/.f.png"]
    clutter = [
        "._a.jpg",
        ".git/a.png",
        "@eaDir/a.jpg",
        "$RECYCLE.BIN/a.jpg",
        "#recycle/a.jpg",
        "notes.txt",
    ]
    excluded = ["old [1]/a.jpg", "sub/tmp/a.jpg", "sub/x_small.jpg", "sorted/a.jpg"]
    touch(*(f"root/{name}" for name in kept + clutter + excluded))
    mark_as_output(Path("root/sorted"))
    assert sorted(scan("root", ["old [1]", "root/sub/tmp/", "*_small.*"]).files) == kept
    assert not scan("root", ["*oot*"]).excluded, (
        "a pattern is not matched against the root's own path"
    )
    assert list(scan("root/sorted").files) == ["a.jpg"]
    os.rename("root/sorted", "root/mine")
    assert "mine/a.jpg" in scan("root").files


@posix_only
def test_links_are_followed_once_and_loops_not_at_all():
    touch("root/real/a.jpg", "outside/b.jpg")
    for link, target in {
        "again": "real",
        "loop": ".",
        "up": "..",
        "self": "self",
        "out": "../outside",
        "out2": "../outside",
    }.items():
        os.symlink(target, f"root/{link}")
    assert sorted(scan("root").files) == ["out/b.jpg", "real/a.jpg"]


@posix_only
def test_bad_files_are_named_and_shift_nothing(cli, photos):
    (photos / "raw/0-cut.jpg").write_bytes(QUERY.read_bytes()[:1500])
    touch(photos / "raw/0-empty.png", photos / "raw/shot.PSD")
    (photos / "raw/0-link.jpg").symlink_to("nowhere")
    os.mkfifo(photos / "raw/0-pipe.jpg")
    causes = {
        "0-cut.jpg": "cut short",
        "0-empty.png": "empty",
        "0-link.jpg": "link to nothing",
        "0-pipe.jpg": "not a regular",
    }
    with Index() as index:
        first = "\n".join(map(str, index.add(photos, preset="classic").skipped))
    again = cli("index", photos)
    assert "4 files skipped, 1 file of an unsupported type" in again.stdout
    for text in (first, again.stderr, cli("info").stdout):
        for name, cause in causes.items():
            assert any(name in line and cause in line for line in text.splitlines())
    records = cli.records("query", photos, status=1)
    assert len(records) == 6 and all(one["matches"][0]["path"] == one["query"] for one in records)


@posix_only
def test_any_name_works_and_stays_text(cli, tmp_path):
    names = [
        "żółć 杏仁",
        "[red]a[b]",
        os.fsdecode(b"caf\xe9"),
        "esc\x1b[2J\nline",
        "=1+1",
        "'; DROP TABLE files;--",
    ]
    for number, name in enumerate(names):
        (tmp_path / "odd" / name).mkdir(parents=True)
        shutil.copy(nut(number=number + 1), tmp_path / "odd" / name / f"{name}.jpg")
    cli("index", "odd", "--preset", "classic", "--db", "a #?%.db")
    env = {"RETRIEVER_DB": "a #?%.db"}
    for record in cli.records("query", "odd", env=env):
        assert os.path.samefile(record["query"], record["matches"][0]["path"])
    for command in (
        ["query", "odd"],
        ["info"],
        ["grade", "odd", "--html", "a.html", "--sort-into", "out"],
        ["query", "odd", "--csv"],
    ):
        done = cli(*command, env=env)
        assert "\x1b" not in done.stdout + done.stderr
        assert all(text in done.stdout for text in ("[red]a[b]", "杏仁", r"caf\xe9"))
    assert ",'=1+1," in done.stdout
    assert os.path.exists(
        cli("query", nut(number=3), "--paths", "--top", 1, env=env).stdout.strip()
    )
    cli("map", env=env)


def test_a_folder_given_twice_or_inside_another_counts_once(photos):
    with Index() as index:
        assert index.add(photos / "raw", preset="classic").images == 3
        assert index.add(photos / "roasted", photos, f"{photos}/.").described == 3
        assert index.add(photos / "raw").images == 6
        assert index.info().roots == [str(photos)]
        assert index.info().labels == {"raw": 3, "roasted": 3}


def test_identical_files_keep_both_paths_and_a_clash_is_reported(index, photos):
    shutil.copy(photos / "raw/1.jpg", photos / "roasted/copy.jpg")
    run = index.add()
    assert (run.images, run.described) == (7, 0)
    assert "copy.jpg (roasted)" in run.notes[0] and "1.jpg (raw)" in run.notes[0]


@pytest.mark.parametrize(
    ("path", "mode", "label"),
    [
        ("a.jpg", "path", None),
        ("roasted/broken/a.jpg", "path", "roasted/broken"),
        ("roasted/broken/a.jpg", "parent", "broken"),
        ("roasted/a.jpg", "none", None),
        ("2019/07/a.jpg", "path", None),
        ("2019/July/14/a.jpg", "parent", None),
        ("2019-07-14/a.jpg", "path", None),
        ("good/20190714/a.jpg", "path", "good"),
        ("07/a.jpg", "path", "07"),
        ("cafe\u0301/a.jpg", "path", "caf\xe9"),
    ],
)
def test_labels_from_folders(path, mode, label):
    assert Labeller(Labelling({"": mode}), [path])(path)[0] == label


def test_a_class_number_is_no_year():
    assert Labeller(Labelling(), ["2019/a.jpg", "4711/a.jpg"])("2019/a.jpg")[0] == "2019"


def test_a_person_beats_a_sheet_which_beats_the_folder(photos):
    Path("labels.csv").write_text("file,label\nraw/1.jpg,sheet\nraw/2.jpg,sheet\n")
    with Index() as index:
        index.add(photos, preset="classic", labels="labels.csv")
        index.label(photos / "raw/1.jpg", "person")
        index.add(photos / "roasted", label="named")
        os.remove("labels.csv")
        shutil.copy(FOREIGN, photos / "roasted/4.jpg")
        index.add()
        assert list(labels_by_name(index, photos).values()) == [
            "person",
            "sheet",
            "raw",
            *["named"] * 4,
        ]


def test_a_choice_for_a_subfolder_stays_in_it(index, photos):
    index.add(photos / "raw", labels="none")
    assert index.info().labels == {"roasted": 3}
    for folders in ([], [photos / "raw/1.jpg"]):
        with pytest.raises(UsageError):
            index.add(*folders, label="all")


def test_sheets_keep_their_labels_when_roots_merge_and_move(photos):
    Path("a.csv").write_text(f"file,label\n{photos / 'raw/1.jpg'},A\n")
    Path("b.csv").write_text("file,label\n1.jpg,B\n")
    with Index() as index:
        index.add(photos / "raw", preset="classic", labels="a.csv")
        index.add(photos / "roasted", labels="b.csv")
        index.add(photos)
        index.add(shutil.move(photos, "renamed"))
        assert index.info().labels == {"A": 1, "B": 1, "raw": 2, "roasted": 2}


def test_a_file_dated_far_off_is_indexed(index, photos):
    os.utime(photos / "raw/1.jpg", (0, 10**10 + 10**9))
    assert index.add().images == 6


def test_choices_are_kept(photos):
    with Index() as index:
        index.add(photos, descriptors="color", labels="none", exclude="3.jpg", classifier="knn")
        (photos / "raw/new.png").write_bytes(encoded(scene(), "PNG"))
        index.add(exclude="2.jpg")
        info = index.info()
        assert (info.images, info.labels, info.descriptors) == (3, {}, ["color"])
        index.add(labels="path", exclude=[""])
        assert (index.info().images, index.info().classifier) == (7, "knn")


def test_our_own_pictures_are_not_indexed(cli, index, photos):
    cli("map", "--output", photos / "map.png")
    run = index.add()
    assert (run.images, run.skipped) == (6, [])


def test_a_first_run_that_finds_nothing_leaves_no_index():
    touch("bad/a.jpg", "raw/a.psd")
    for folder, message in (
        ("bad", "the file is empty"),
        ("raw", "cannot read"),
        ("absent", "No such file"),
    ):
        with pytest.raises(RetrieverError, match=message):
            Index().add(folder, preset="classic")
        assert os.listdir("index") == []
