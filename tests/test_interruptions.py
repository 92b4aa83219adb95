"""Kills, full disks and other commands at the same time. KILLS=50 runs the long version."""

import os
import shutil
import signal
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest

from retriever import Index, StoreError
from retriever.store import database
from support import QUERY, SAMPLES, contents, write_plugin

pytestmark = pytest.mark.usefixtures("without_pool")

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs signals and limits")
KILLS = int(os.environ.get("KILLS", 4))


def wait_until(condition):
    end = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < end
        time.sleep(0.02)


def are_gone(processes):
    def is_gone(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return all(map(is_gone, processes))


def test_a_kill_at_any_moment_loses_nothing(cli, photos):
    pause = "time.sleep(0.04 * ('SLOWLY' in os.environ))"
    slow = write_plugin("slow", f"{pause}\nreturn picture.rgb.mean(axis=(0, 1))")
    folders, descriptors = [photos, SAMPLES / "reference/raw"], f"color,{slow}"
    command = ["index", *folders, "--descriptors", descriptors, "--workers", 2]
    slowly = os.environ | {"SLOWLY": "1"}
    with Index("before.db") as before:
        before.add(photos, descriptors="color")
    shutil.copy("before.db", "whole.db")
    start = time.monotonic()
    cli(*command, "--db", "whole.db", env=slowly)
    moments = np.random.default_rng(0).uniform(0.1, 1, KILLS) * (time.monotonic() - start)
    with Index("before.db") as before, Index("whole.db", [slow]) as whole:
        published, expected = [before.query(QUERY), whole.query(QUERY)], contents(whole)
    for number, moment in enumerate(moments):
        db = shutil.copy("before.db", f"{number}.db")
        with cli.start(*command, "--db", db, env=slowly) as process:
            time.sleep(moment)
            workers = psutil.Process(process.pid).children(recursive=True)
            process.kill()
        wait_until(lambda workers=workers: are_gone(workers))
        with Index(db, [slow]) as index:
            assert index.query(QUERY) in published
            index.add(*folders, descriptors=descriptors)
            assert contents(index) == expected and not index.pending
        assert list(Path().glob(f"{db}*")) == [Path(db)]


@pytest.fixture
def interruptible():
    """A background job ignores Ctrl-C, and would hand that on to the commands that it starts."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.fixture
def stalled(cli, photos, interruptible):
    """A run that has committed some new images, and then waits for the file `go`."""
    plugin = write_plugin(
        "gated",
        """
        if os.path.exists("hold"):
            open("calls", "a").write("x")
            time.sleep(0.03)
            while os.path.getsize("calls") > 130 and not os.path.exists("go"):
                time.sleep(0.05)
        return picture.rgb.mean(axis=(0, 1))
        """,
    )
    with Index() as index:
        index.add(photos, descriptors=[plugin])
        Path("hold").touch()
        with cli.start(
            "index",
            SAMPLES / "reference",
            "--plugin",
            plugin,
            "--workers",
            1,
            start_new_session=True,
        ) as process:
            wait_until(lambda: os.path.exists("calls") and os.path.getsize("calls") > 130)
            os.remove("hold")
            yield index, process
            Path("go").touch()


def test_queries_work_during_a_run_and_a_second_writer_is_told(stalled, cli, monkeypatch):
    index, process = stalled
    done = cli("query", QUERY, "--plugin", "gated.py", "--paths", "--top", 99)
    assert len(done.stdout.splitlines()) == 6 and "180 images pending" in done.stderr
    monkeypatch.setattr(database, "WRITER_WAIT_SECONDS", 0.1)
    with pytest.raises(StoreError, match="Another command is writing"):
        index.add()
    with pytest.raises(StoreError, match="label is saved"):
        index.label(QUERY, "meanwhile")
    Path("go").touch()
    assert process.wait(120) == 0
    assert index.refit().images == 187


@posix_only
def test_ctrl_c_stops_the_workers_and_the_next_run_resumes(stalled):
    index, process = stalled
    workers = psutil.Process(process.pid).children(recursive=True)
    os.killpg(process.pid, signal.SIGINT)
    assert "Traceback" not in process.communicate(timeout=60)[1] and process.returncode == 130
    wait_until(lambda: are_gone(workers))
    run = index.add()
    assert run.images == 186 and run.described < 150


@posix_only
@pytest.mark.parametrize("room", [20_000, 600_000], ids=["extracting", "publishing"])
def test_a_full_disk_leaves_the_last_state(cli, index, room):
    import resource

    before, limit = index.query(QUERY), index.path.stat().st_size + room

    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

    assert (
        "disk is full"
        in cli("index", SAMPLES / "reference", preexec_fn=small_disk, status=1).stderr
    )
    assert index.query(QUERY) == before
    assert index.add(SAMPLES / "reference").images == 186
