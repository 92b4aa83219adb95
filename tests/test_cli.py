"""The command's forms of output, its messages and its exit status."""

import csv
import os
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

import retriever
from retriever import Index, RetrieverError, UsageError
from retriever.report.saving import save
from support import QUERY, SAMPLES, TRAY, nut


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["query", QUERY], 1, "No index at index"),
        (["info", "--db", "."], 1, "is a folder"),
        (["index", "empty", "--coin-mm", 23, "--mm-per-pixel", 1], 2, "not both"),
        (["query", QUERY, "--json", "--csv"], 2, "only one"),
        (["grade", QUERY, "--output", "photo.jpg"], 2, "must end in .csv"),
        (["label", QUERY], 2, "IMAGE and NAME"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_nothing(cli, arguments, status, message):
    os.mkdir("empty")
    done = cli(*arguments, status=status)
    assert message in done.stderr.splitlines()[-1] and not done.stdout
    assert not any(path.is_file() for path in Path().rglob("*"))


@pytest.mark.parametrize(
    ("folder", "options", "error", "message"),
    [
        ("empty", {}, RetrieverError, "No images in empty"),
        (QUERY, {}, RetrieverError, "takes folders"),
        ("empty", {"descriptors": "nope"}, UsageError, "No descriptor named 'nope'"),
        ("empty", {"preset": "fast"}, UsageError, "auto, classic, balanced"),
        ("empty", {"classifier": "oak"}, UsageError, "No classifier named 'oak'"),
        ("empty", {"labels": "gone.csv"}, UsageError, "gone.csv"),
    ],
)
def test_a_mistake_in_indexing_is_named_and_leaves_nothing(folder, options, error, message):
    os.mkdir("empty")
    with Index() as index, pytest.raises(error, match=message):
        index.add(folder, **options)
    assert not any(path.is_file() for path in Path().rglob("*"))


def test_an_unreadable_query_fails_but_the_others_are_answered(cli, samples):
    Path("text.jpg").write_text("hello")
    done = cli("query", "text.jpg", "gone.jpg", QUERY, "--json", status=1)
    assert len(done.stdout.splitlines()) == 1
    assert "text.jpg: not an image" in done.stderr and "gone.jpg: No such file" in done.stderr


def test_each_form_of_output_tells_the_same(cli, samples):
    (record,) = cli.records("query", QUERY, "--top", 3)
    assert record == samples.query(QUERY, top=3)[0].record()
    assert {
        "query",
        "label",
        "confidence",
        "verdict",
        "matches",
    } <= record.keys() and "object" not in record
    paths = [match["path"] for match in record["matches"]]
    assert cli("query", QUERY, "--top", 3, "--paths").stdout.splitlines() == paths
    assert [
        row["path"]
        for row in csv.DictReader(cli("query", QUERY, "--top", 3, "--csv").stdout.splitlines())
    ] == paths
    table = cli("query", QUERY, "--top", 3).stdout
    assert all(path in table for path in paths) and "accept" in table.splitlines()[0]
    drawn = cli("query", QUERY, "--show", env={"FORCE_COLOR": "1"}).stdout
    assert "▄" in drawn and not any(line.endswith(" ") for line in drawn.splitlines())


def test_grade_ends_with_the_summary(cli, samples):
    lines = cli("grade", SAMPLES / "queries").stdout.splitlines()
    assert "foreign.jpg" in lines[1] and "Lot: 7 objects; 6 accept, 0 review, 1 unknown" in lines
    assert cli("grade", SAMPLES / "queries", "--paths").stdout.strip().endswith("foreign.jpg")
    boxes = [one["object"]["box"] for one in cli.records("grade", TRAY, "--each-object")]
    assert len(boxes) == 14 and all(x + w <= 1600 and y + h <= 1200 for x, y, w, h in boxes)


def test_the_map_is_drawn_but_never_over_a_photo(cli, samples):
    save(Path("map.png"), b"an earlier map")
    (record,) = cli.records("map")
    assert (
        record["side"] == 9
        and 0 <= record["topographic_error"] < 0.3
        and Image.open("map.png").width > 1000
    )
    Image.open(QUERY).save("mine.png")
    assert "not as retriever wrote" in cli("map", "--output", "mine.png", status=1).stderr


def test_a_closed_pipe_is_no_error(cli, samples):
    with cli.start("query", SAMPLES / "reference/raw/whole", "--top", 99) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.stderr.read() == ""


def test_version_and_completion(cli):
    assert cli("--version").stdout.strip() == f"retriever {retriever.__version__}"
    env = {"_RETRIEVER_COMPLETE": "complete_bash", "COMP_WORDS": "retriever du", "COMP_CWORD": "1"}
    assert cli(env=env).stdout.split() == ["duplicates"]


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], {"numpy", "cv2", "PIL", "faiss", "sqlite_utils"}),
        (
            ["query", nut()],
            {
                "sklearn",
                "scipy",
                "matplotlib",
                "minisom",
                "onnx",
                "huggingface_hub",
                "sqlite_utils",
            },
        ),
    ],
)
def test_a_command_imports_only_what_it_needs(samples, arguments, unwanted):
    command = [sys.executable, "-X", "importtime", "-m", "retriever", *arguments]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    assert not unwanted & {line.rpartition("|")[2].strip() for line in lines}
