"""Outputs replace only our own, and sorted copies neither double nor half exist."""

import os
import shutil
from pathlib import Path

import pytest

from retriever import RetrieverError, UsageError
from retriever.report.saving import save, writing
from retriever.report.sorting import sort_into
from support import QUERY, SAMPLES, nut

pytestmark = pytest.mark.usefixtures("without_pool")


@pytest.mark.parametrize(
    ("arguments", "name"),
    [
        (["export", "out.npz"], "out.npz"),
        (["query", QUERY, "--html", "out.html"], "out.html"),
        (["grade", QUERY, "--output", "out.csv"], "out.csv"),
        (["explain", "raw", "roasted", "--plot", "out.svg"], "out.svg"),
        (["evaluate", "--report", "."], "classes.csv"),
    ],
)
def test_no_command_writes_over_another_file(cli, index, arguments, name):
    Path(name).write_text("my thesis")
    assert name in cli(*arguments, status=1).stderr
    assert Path(name).read_text() == "my thesis"
    assert set(os.listdir()) == {name, "index", "photos"}


def test_our_own_output_is_replaced_until_it_is_edited():
    save(Path("page.html"), b"first")
    save(moved := Path("page.html").rename("moved.html"), b"second")
    with pytest.raises(RetrieverError, match="not as retriever wrote it"), writing(moved):
        moved.write_bytes(b"second, with a note made meanwhile")
    assert os.listdir() == ["moved.html"] and b"note" in moved.read_bytes()


def sort(index, given, folder):
    return sort_into(index, index.grade(given).results, given, Path(folder))


def listing(folder):
    return sorted(path.relative_to(folder).as_posix() for path in Path(folder).rglob("*.jpg"))


@pytest.fixture
def lot():
    os.mkdir("lot")
    for number in (4, 5):
        shutil.copy(nut(number=number), f"lot/{number}.jpg")
    return ["lot"]


def test_sorting_into_the_lot_or_the_reference_is_refused(index, lot):
    before = listing(".")
    for given, folder in (
        (lot, "lot"),
        (["lot/4.jpg"], "lot"),
        (lot, "photos"),
        (lot, "photos/raw"),
    ):
        with pytest.raises(UsageError, match="new folder"):
            sort(index, given, folder)
    assert listing(".") == before
    for _ in range(2):
        assert sort(index, lot, "lot/sorted").total() == 2
    with pytest.raises(UsageError, match="new folder"):
        sort(index, [str(next(Path("lot/sorted").glob("*/4.jpg")))], "lot/sorted")


def test_sorting_again_moves_our_copies_and_leaves_a_persons(index, lot):
    sort(index, lot, "out")
    os.renames(next(Path("out").glob("*/5.jpg")), "out/mine/five.jpg")
    index.label("lot/4.jpg", "roasted")
    assert sort(index, lot, "out") == {"roasted": 1, None: 1}
    assert listing("out") == ["mine/five.jpg", "roasted/4.jpg"]


def test_a_full_disk_leaves_no_half_file(cli, index):
    resource = pytest.importorskip("resource")
    limit = min(file.stat().st_size for file in (SAMPLES / "queries").iterdir()) // 2
    done = cli(
        *("grade", SAMPLES / "queries", "--sort-into", "out"),
        status=1,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
    )
    assert "Cannot write into out" in done.stderr
    assert all(f.name.startswith(".retriever-") for f in Path("out").rglob("*") if f.is_file())
    assert not list(Path("out").rglob("*.tmp"))
