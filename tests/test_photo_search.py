"""Searching a photo library: scenes, filters, several examples, and words."""

import os
import shutil
import sqlite3
import subprocess
from contextlib import chdir, closing
from datetime import date, datetime
from pathlib import Path

import pytest
from PIL import Image

from libraries import COLOURS, add_with_words, dated, make_library, tinted
from retriever import ImageError, Index, RetrieverError, UsageError
from retriever.answering import searching
from retriever.imaging.decode import decode
from retriever.indexing import publish
from retriever.search import lists
from support import QUERY, SAMPLES, encoded, scene

pytestmark = pytest.mark.usefixtures("without_pool")


@pytest.fixture(scope="module")
def _built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("photos")
    with chdir(folder), Index() as index:
        add_with_words(index, make_library(folder))
    return folder


@pytest.fixture
def library(_built):
    return _built / "library"


@pytest.fixture
def index(_built):
    """Of `library`. Tests share both, and change neither."""
    with Index(_built / "index/retriever.db", [_built / "colours.py"]) as index:
        yield index


@pytest.fixture
def own_library(tmp_path):
    return make_library(tmp_path)


@pytest.fixture
def own_index(own_library):
    with Index() as index:
        add_with_words(index, own_library)
        yield index


def names(results):
    [result] = results
    return ["/".join(Path(match.path).with_suffix("").parts[-2:]) for match in result.matches]


def folders(results):
    return {name.split("/")[0] for name in names(results)}


def test_unlabelled_scenes_are_taken_whole_and_goods_are_not(index):
    assert index.info().scenes
    [result] = index.query(QUERY)
    assert result.origin.photo.pictures[0].ground is None
    with Index("nuts.db") as nuts:
        nuts.add(SAMPLES / "reference/raw/whole", preset="classic", labels="none")
        assert not nuts.info().scenes


def test_labelled_photos_and_photos_with_a_scale_are_not_taken_for_scenes(library):
    for name, options in {"a": {}, "b": {"labels": "none", "mm_per_pixel": 0.1}}.items():
        with Index(f"{name}.db") as index:
            index.add(library, preset="classic", **options)
            assert not index.info().scenes


def test_a_scene_finds_itself_and_keeps_its_label_once_its_file_is_gone(own_index, own_library):
    [result] = own_index.query(own_library / "red/2.jpg")
    assert (names([result])[0], result.matches[0].similarity) == ("red/2", 1)
    scene(99, 400, 300).save("new.png")
    own_index.label("new.png", "kept")
    os.rename("new.png", "moved.png")
    own_index.add()
    best = own_index.query("moved.png")[0].matches[0]
    assert best.label == "kept" and best.similarity > 0.95


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF"])
def test_the_date_taken_is_read_from_every_format(format):
    data = encoded(scene(), format, exif=dated("2019:02:03 04:05:06"))
    assert decode(data, 16).taken == datetime(2019, 2, 3, 4, 5, 6)
    for unset in ("0000:00:00 00:00:00", "    :  :     :  :  "):
        assert decode(encoded(scene(), format, exif=dated(unset)), 16).taken is None


def test_the_date_taken_is_read_from_xmp():
    xmp = b'<x xmp:ModifyDate="2030-01-01" photoshop:DateCreated="2019-02-03T04:05:06+02:00"/>'
    assert decode(encoded(scene(), "JPEG", xmp=xmp), 16).taken == datetime(2019, 2, 3, 4, 5, 6)


@pytest.mark.parametrize(
    "options", [{}, {"using": "color"}, {"via": "som"}, {"text": "red"}, {"unlike": "green"}]
)
def test_filters_come_before_the_top(index, library, options):
    red = library / "red/0.jpg"
    found = index.query(red, top=5, in_folder=library / "blue", after="2014", **options)
    assert sorted(names(found)) == ["blue/4", "blue/5"]
    assert names(index.query(red, after="2020", **options)) == []


def test_after_counts_from_the_start_of_a_date_and_before_up_to_it(index):
    def years(**options):
        return {name[-1] for name in names(index.query(QUERY, top=24, **options))}

    assert years(after="2012", before="2014") == {"2", "3"}
    assert years(after=date(2012, 6, 15), before="2013-06-15") == {"2"}
    assert years(after="2012-07", before=datetime(2013, 6, 15, 12, 0, 1)) == {"3"}


def test_a_photo_without_a_date_goes_by_its_file(own_index, own_library):
    scene(99).save(own_library / "plain.jpg")
    os.utime(own_library / "plain.jpg", (0, datetime(2001, 5, 5).timestamp()))
    own_index.add()
    assert names(own_index.query(QUERY, before="2002")) == ["library/plain"]


def test_a_folder_is_named_from_here_or_from_the_library(own_index, own_library):
    shutil.copytree(own_library / "blue", own_library / "red 2")
    own_index.add()
    for named in ("red", "library/red/", own_library / "red"):
        assert folders(own_index.query(QUERY, top=30, in_folder=named)) == {"red"}
    assert folders(own_index.query(QUERY, top=30, in_folder=["red", "green"])) == {"red", "green"}


@pytest.mark.parametrize("scanned_up_to", [3, 1000])
def test_a_compressed_index_filters_as_an_exact_one(library, monkeypatch, scanned_up_to):
    def filtered(name):
        with Index(name) as index:
            index.add(library, preset="classic", labels="none")
            return names(index.query(library / "red/0.jpg", top=4, in_folder="blue"))

    exact = filtered("exact.db")
    monkeypatch.setattr(searching, "SCANNED_UP_TO", scanned_up_to)
    monkeypatch.setattr(lists, "PROBES", 1)
    for module in (lists, publish):
        monkeypatch.setattr(module, "EXACT_UP_TO", 10)
    compressed = filtered("compressed.db")
    assert len(compressed) == 4 and all(name.startswith("blue/") for name in compressed)
    assert compressed == exact or scanned_up_to == 3


def test_examples_combine_and_are_not_their_own_matches(index, library):
    both = [library / "red/0.jpg", library / "blue/0.jpg"]
    found = index.query(like=both, top=10)
    assert folders(found) == {"red", "blue"} and not {"red/0", "blue/0"} & set(names(found))
    assert names(index.query(both[0], like=both[1], top=10)) == names(found)
    assert folders(index.query(like=both, unlike=library / "blue/1.jpg")) == {"red"}
    assert len(names(index.query(like=library / "red", top=30))) == 18


def test_an_example_with_identical_copies_still_gets_a_full_list(own_index, own_library):
    for name in "ab":
        shutil.copy(own_library / "red/0.jpg", own_library / f"{name}.jpg")
    own_index.add()
    for options in ({}, {"text": "red"}):
        assert len(names(own_index.query(like=own_library / "red/0.jpg", top=3, **options))) == 3


def test_a_crop_is_of_the_named_image_and_not_of_the_examples(index, library):
    wide = Image.new("RGB", (400, 64))
    wide.paste(tinted(50, "red"), (304, 0))
    found = index.query(wide, crop=(304, 0, 96, 64), unlike=library / "blue/0.jpg", top=3)
    assert folders(found) == {"red"}


def test_words_in_the_place_of_a_file_are_pointed_to_text(cli):
    for given in (["a red bus"], ["--text", "a", "red", "bus"]):
        assert '--text "a red bus"' in cli("query", *given, status=1).stderr


def test_words_find_and_steer(index, library):
    [result] = found = index.query(text="green", top=6)
    assert folders(found) == {"green"} and result.query == "green"
    assert folders(index.query(text="red", like="green", top=6)) == {"yellow"}
    assert folders(index.query(library / "red/0.jpg", text="green", top=3)) == {"yellow"}
    steered = index.query(like=library / "yellow/0.jpg", unlike="green", top=11)
    assert folders(steered) == {"red", "yellow"}
    assert steered[0].query == '0.jpg, but not "green"'


def test_words_search_what_is_done_while_the_rest_is_described(own_library, cli):
    for n in range(100):  # These come first by name, and take long enough to be committed.
        tinted(100 + n, "red").save(own_library / f"a{n}.jpg")
    Path("pause").touch()
    Path("colours.py").write_text(
        COLOURS.replace("        mean =", "        time.sleep(0.02)\n        mean =")
    )
    options = ["--descriptors", "color,colours.py", "--labels", "none", "--workers", 1]
    with cli.start("index", own_library, *options) as running:
        try:
            assert "ready for words is slow" in running.stderr.readline()
            ask = [cli.program, "query", "--plugin", "colours.py", "--paths"]
            assert len(cli(*ask[1:], QUERY).stdout.splitlines()) == 5
            for _ in range(60):
                done = subprocess.run([*ask, "--text", "red"], capture_output=True, text=True)
                if len(done.stdout.splitlines()) == 5:  # At first fewer may be ready.
                    break
                assert not done.returncode or "No image is ready" in done.stderr
            assert len(done.stdout.splitlines()) == 5 and "of 124 images" in done.stderr
        finally:
            Path("pause").unlink()
            running.communicate()
    assert running.returncode == 0
    assert not cli(*ask[1:], "--text", "blue").stderr


def test_an_index_without_words_names_the_command_that_adds_them(library, samples):
    with Index("my photos.db") as index:
        index.add(library, preset="classic", labels="none")
        with pytest.raises(UsageError, match=r"index --preset photos --db 'my photos\.db'"):
            index.query(text="a dog")
    with pytest.raises(UsageError, match="--descriptors rgb-grid,color,glcm,lbp,shape,siglip"):
        samples.query(text="a dog")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"images": QUERY, "after": "15/06/2023"}, "such as 2023"),
        ({"images": QUERY, "before": "2023-13"}, "--before takes a date"),
        ({"images": QUERY, "after": "2023", "before": "2023"}, "later than --after"),
        ({"images": QUERY, "in_folder": "nowhere"}, "No indexed image lies in nowhere"),
        ({"text": " "}, "needs some words"),
        ({"like": ""}, "--like needs an image or some words"),
        ({"text": "red", "crop": (0, 0, 9, 9)}, "--crop is a box on an image"),
        ({"unlike": QUERY}, "needs something to look for"),
        ({"text": "red", "original": True}, "cannot go with"),
        ({"like": QUERY, "using": "color"}, "plain search"),
    ],
)
def test_a_search_that_cannot_be_made_says_why(index, options, words):
    with pytest.raises(UsageError, match=words):
        index.query(**options)


def test_a_mistyped_example_is_not_searched_for_as_words(index):
    with pytest.raises(ImageError, match=r"rde\.jpg"):
        index.query(like="rde.jpg")
    with pytest.raises(RetrieverError, match="Descriptor 'colours' raised ValueError"):
        index.query(text="mauve")


def test_the_command_gives_one_record_for_a_combined_search(index, library, cli):
    options = ["--text", "red", "--like", library / "green/0.jpg", "--before", "2012", "--top", 2]
    options += ["--in", "yellow", "--db", index.path, "--plugin", *index.plugins]
    [record] = cli.records("query", *options)
    assert {Path(match["path"]).name for match in record["matches"]} == {"0.jpg", "1.jpg"}
    assert "Name an image" in cli("query", status=2).stderr


@pytest.mark.parametrize(
    "command",
    [
        ["query", SAMPLES / "reference/raw", "--html"],
        ["grade", SAMPLES / "queries", "--html"],
        ["duplicates", "--near", "--html"],
    ],
)
def test_a_page_is_written_though_nobody_reads_the_output(samples, cli, command):
    with cli.start(*command, "page.html") as running:
        running.stdout.close()
        assert "Traceback" not in running.stderr.read()
    assert "</html>" in Path("page.html").read_text()


def test_an_index_of_format_1_reads_its_dates_before_it_filters_by_them(own_index):
    with closing(sqlite3.connect(own_index.path)) as connection, connection:
        connection.execute("UPDATE photos SET taken = NULL")  # As the migration leaves them.
    with pytest.raises(RetrieverError, match="Run 'retriever index' once"):
        own_index.query(QUERY, before="2011")
    assert own_index.add().described == 0
    assert {name[-1] for name in names(own_index.query(QUERY, before="2011"))} == {"0"}
