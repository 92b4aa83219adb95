"""Indexes of every released format keep opening, whole."""

import json
import os
import re
import shutil
import sqlite3
from collections import Counter
from contextlib import closing
from dataclasses import fields
from pathlib import Path

import pytest

from record_format_2 import (
    CLASSIFIERS,
    FIXTURES,
    answers,
    opened,
    row_counts,
    unpacked,
    verdicts,
    with_classifier,
)
from retriever import Index, StoreError
from retriever.labelling import actions
from retriever.store import documents, history
from retriever.store.database import Store
from support import FOREIGN, QUERY, SAMPLES, TRAY, copy_samples

pytestmark = pytest.mark.usefixtures("without_pool")

RECORDED = json.loads((FIXTURES / "format-2.json").read_text())


def rows(path, query):
    """As today's release finds them, after any migration."""
    Store(Path(path), create=True).close()
    with closing(sqlite3.connect(path)) as db:
        return db.execute(query).fetchall()


def assert_same(lines, recorded):
    """Decimals may differ a little from one processor to another."""
    now, then = (re.split(r"(\d+\.\d+)", "\n".join(side)) for side in (lines, recorded))
    assert now[::2] == then[::2]
    expected = pytest.approx([*map(float, then[1::2])], rel=0.01, abs=0.005)
    assert [*map(float, now[1::2])] == expected


@pytest.mark.parametrize("name", ["format-1", "format-1-trays", "format-2"])
def test_a_stored_index_ends_with_the_tables_of_a_new_one(name):
    """If this fails, the schema has changed without a migration."""
    query = "SELECT name, sql FROM sqlite_master ORDER BY name"
    assert rows(unpacked(name), query) == rows("new.db", query)


def test_stored_documents_have_every_kind_with_todays_fields():
    """If this fails, a stored class has changed without a migration."""
    found = set()
    for path in map(with_classifier, ["svm", *CLASSIFIERS]):
        query = "SELECT structure FROM documents UNION ALL SELECT structure FROM lots"
        for (structure,) in rows(path, query):
            json.loads(structure, object_hook=lambda one: found.add((one.pop("kind"), *one)))
    today = {(name, *(one.name for one in fields(kind))) for name, kind in documents.KINDS.items()}
    assert found == today | {("array", "dtype", "shape", "at")}


def test_format_2_has_all_its_rows_and_gives_the_recorded_answers():
    with opened(unpacked("format-2")) as index:
        found = answers(index)
        assert index.lots() == [index.lot(number).summary for number in (1, 2)]
        matches = index.query(QUERY, top=99)[0].matches
        shown = [one for one in matches if index.thumbnail(one) is not None]
        assert len(shown) == 2 + 3, "two came with the export, and three were kept for labels"
    for topic, recorded in RECORDED["answers"].items():
        assert_same(found[topic], recorded)
    assert row_counts(index.path) == RECORDED["rows"] and all(RECORDED["rows"].values())


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_format_2_answers_with_any_classifier(name):
    with opened(with_classifier(name)) as index:
        assert_same(verdicts(index), RECORDED["classifiers"][name])


def test_format_2_can_be_added_to_labelled_and_checked_further(tmp_path):
    """Its own photos are not there, as on an unplugged drive. One of its labels waits."""
    with opened(unpacked("format-2")) as index:
        before = Counter(index.info().labels)
        run = index.add(copy_samples(tmp_path / "more", blanched=3))
        assert (run.images, run.good) == (RECORDED["rows"]["members"] + 3 + 1, "raw/whole")
        assert index.label(FOREIGN, "Roasted/Whole").new_classes == []
        assert Counter(index.info().labels) - before == {
            "blanched": 3,
            "raw/whole": 1,
            "toasted/whole": 1,
        }
        with index._reader.store.writing() as db:
            actions.turn(db, history.to_redo(db, history.lot_scope(1)).id, undo=False)
        assert [(one.result, one.checked) for one in index.lots()] == [("fail", 3), ("pass", 2)]
        (result,) = index.query(QUERY)
        assert result.label == "raw/whole" and 0 < result.oddity < 1


def test_format_1_keeps_opening():
    """The fixture holds twelve samples, cut-outs from the tray, and people's labels."""
    path = Path(unpacked("format-1"))
    with Index(path) as index:
        info = index.info()
        assert (info.images, info.corrections, info.mm_per_pixel) == (14, 3, 0.16)
        assert info.labels == {
            "blanched/whole": 4,
            "checked": 1,
            "odd": 1,
            "raw/whole": 3,
            "roasted/whole": 5,
        }
        own, new = index.query(
            [SAMPLES / "reference/roasted/whole/02.jpg", SAMPLES / "queries/blanched-whole.jpg"]
        )
        assert own.matches[0].path.endswith("02.jpg") and own.matches[0].similarity > 0.99
        assert new.label == "blanched/whole"
        assert index.query(QUERY, via="som", top=14)[0].matches[-1].similarity < 0.5
        assert index.label(QUERY, "raw/whole").run.images == 15


def test_format_1_keeps_its_labels_on_tray_objects():
    """An index by object, with labels given by number, on the map, and from outside it."""
    path = Path(unpacked("format-1-trays"))
    labels = {"Raw": 1, "from map": 1, "kept": 1, "mixed": 12, "odd": 1, "raw": 2}
    with Index(path) as index:
        assert (index.info().labels, index.info().corrections, index.pending) == (labels, 4, 0)
        index.refit()
        assert index.info().labels == labels
        os.renames(shutil.copytree(SAMPLES / "reference/raw/whole", "all"), "trays/raw")
        os.mkdir("trays/mixed")
        shutil.copy(TRAY, "trays/mixed")
        assert index.add("trays").described == 31
        index.add(each_object=False, mm_per_pixel=0.2)
        assert index.info().labels == {"from map": 1, "kept": 1, "mixed": 1, "odd": 1, "raw": 30}
        objects = index.query(TRAY, each_object=True)
        assert [one.label for one in objects if one.confidence == 1] == ["from map", "odd"]
        assert index.given_label(objects[2]) == "odd"


def test_format_1_gives_the_similarities_that_its_network_gave(network):
    """Those are the first release's. Its references are not described again."""
    network("mobilenet")
    with Index(unpacked("format-1-network")) as index:
        found = [one.similarity for one in index.query(QUERY, top=3)[0].matches]
        assert found == pytest.approx([0.3034, 0.195, 0.1938], abs=0.002)
        assert "mobilenet:side=192" in index.info().descriptors and not index.pending
        run = index.add(copy_samples(Path("more"), blanched=2))
        assert (run.described, run.images) == (2, 8)


def test_format_1_opens_where_it_cannot_be_written(monkeypatch):
    path = Path(unpacked("format-1"))
    before = path.read_bytes()
    monkeypatch.setattr(os, "access", lambda path, mode: False)  # Root may write anywhere.
    with Index(path) as index:
        assert index.info().images == 14 and index.query(QUERY)[0].matches
        with pytest.raises(StoreError, match="permissions"):
            index.label(QUERY, "raw/whole")
    assert path.read_bytes() == before
