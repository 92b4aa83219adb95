"""The file itself: what is refused, and what a reader leaves alone."""

import json
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from retriever import Index, StoreError
from retriever.store import documents
from support import QUERY

pytestmark = pytest.mark.usefixtures("without_pool")


def run_sql(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)


def foreign(path):
    path.unlink()
    run_sql(path, "CREATE TABLE notes (text)")


def overwritten(path):
    with path.open("r+b") as file:
        file.seek(16384 * 3)
        file.write(b"\xff" * 16384 * 20)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (foreign, "another program's database"),
        (lambda path: run_sql(path, "PRAGMA user_version = 3"), "newer release"),
        (lambda path: path.write_text("Dear diary, " * 99), "not a retriever index"),
        (lambda path: os.truncate(path, path.stat().st_size // 2), "damaged"),
        (overwritten, "damaged"),
        (
            lambda path: run_sql(path, "UPDATE documents SET arrays = zeroblob(length(arrays))"),
            "damaged",
        ),
        (lambda path: run_sql(path, "CREATE VIEW trap AS SELECT 1"), "not a retriever index"),
    ],
    ids=["foreign", "newer", "text", "cut", "overwritten", "zeroed", "view"],
)
def test_a_file_that_is_no_good_index_is_refused_and_untouched(spoil, message, index, photos):
    index.close()
    spoil(index.path)
    before = index.path.read_bytes()
    shutil.copy(QUERY, photos)
    for use in (lambda: index.query(QUERY), lambda: index.add(photos), index.info):
        with pytest.raises(StoreError, match=message):
            use()
        index.close()
    assert index.path.read_bytes() == before and os.listdir("index") == ["retriever.db"]


def test_a_document_cannot_name_a_class_of_its_own(index):
    structure = json.dumps({"kind": "Popen", "args": "touch ran"})
    checksum = documents.checksum(structure.encode(), b"")
    run_sql(
        index.path,
        f"UPDATE documents SET structure = '{structure}', arrays = x'', checksum = {checksum}",
    )
    with pytest.raises(StoreError, match="Popen"):
        index.query(QUERY)


def test_a_query_writes_nothing_and_a_read_only_copy_answers(index, photos):
    expected = index.query(QUERY)
    os.mkdir("sent")
    copy = Path(shutil.copy(index.path, "sent"))
    copy.chmod(0o444)
    copy.parent.chmod(0o555)
    before = copy.stat().st_mtime_ns, copy.parent.stat().st_mtime_ns
    shutil.rmtree(photos)
    with Index(copy) as sent:
        assert sent.query(QUERY) == expected and sent.info().images == 6
    assert (copy.stat().st_mtime_ns, copy.parent.stat().st_mtime_ns) == before
    copy.parent.chmod(0o755)
