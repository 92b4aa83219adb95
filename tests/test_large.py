"""The compressed, appended index, brought within a test's reach by lowering the limits."""

import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest

from retriever import Index
from retriever.arrays import smallest, squared_distances
from retriever.grading import sample
from retriever.indexing import publish
from retriever.search import lists
from support import QUERY, SAMPLES, nut

pytestmark = pytest.mark.usefixtures("without_pool")


@pytest.fixture
def large(monkeypatch, tmp_path):
    for module in (lists, publish):
        monkeypatch.setattr(module, "EXACT_UP_TO", 50)
    monkeypatch.setattr(sample, "SAMPLE_SIZE", 90)
    with Index() as index:
        index.add(shutil.copytree(SAMPLES / "reference", tmp_path / "many"), preset="classic")
        assert index.info().search == "compressed"
        yield index


def stored(index, query):
    with closing(sqlite3.connect(index.path)) as connection:
        return set(connection.execute(query))


def test_compressed_candidates_hold_the_true_nearest():
    rng = np.random.default_rng(0)
    vectors = (rng.normal(size=(5050, 12)) @ rng.normal(size=(12, 64))).astype(np.float32)
    queries, vectors = vectors[:50], vectors[50:]
    quantizer = lists.Quantizer.train(vectors, 100)
    homes, codes = quantizer.encode(vectors)
    read = []

    def reader(numbers):
        read.extend(numbers)
        return [(n, np.flatnonzero(homes == n), codes[homes == n]) for n in numbers]

    searcher = lists.Searcher(quantizer, reader)
    searcher.candidates(queries[:1], 10)
    assert len(read) == lists.PROBES
    exact = smallest(squared_distances(queries, vectors), 10)
    assert (
        np.mean(
            [np.isin(*pair) for pair in zip(exact, searcher.candidates(queries, 10), strict=True)]
        )
        > 0.99
    )


def test_a_small_change_rewrites_only_what_changed(large, tmp_path):
    every_list, space = "SELECT * FROM lists", "SELECT * FROM documents WHERE name = 'Space'"
    before = stored(large, every_list), stored(large, space)
    shutil.copy(QUERY, "many/raw/whole/new.jpg")
    (tmp_path / "many/raw/whole/01.jpg").unlink()
    assert large.add().images == 180
    assert 1 <= len(stored(large, every_list) - before[0]) <= 2
    assert stored(large, space) == before[1]
    added, gone = large.query([QUERY, nut()], top=500)
    assert added.matches[0].path.endswith("new.jpg") and added.matches[0].similarity == 1
    assert gone.matches[0].similarity < 1 and len(gone.matches) == 180


def test_a_large_top_is_filled_from_further_lists(large, monkeypatch):
    monkeypatch.setattr(lists, "PROBES", 2)
    assert len(Index().query(QUERY, top=150)[0].matches) == 150


def test_growth_refits(large):
    space = stored(large, "SELECT * FROM documents WHERE name = 'Space'")
    shutil.rmtree("many/blanched")
    large.add()
    assert stored(large, "SELECT * FROM documents WHERE name = 'Space'") != space


def test_a_change_of_labels_reaches_the_vote(large):
    shutil.move("many/raw/whole", "many/raw/fine")
    assert large.add().described == 0
    assert large.query(QUERY)[0].label == "raw/fine"
    large.label(nut(), "odd")
    assert "odd" in large.classes and large.query(nut())[0].label == "odd"


def test_an_image_outside_the_sample_keeps_its_own_label(large):
    for number in (5, 6):
        shutil.move(f"many/raw/whole/{number:02}.jpg", f"many/blanched/broken/0{number}x.jpg")
    large.add()
    assert {one.label for one in large.query([nut(number=5), nut(number=6)])} == {"blanched/broken"}


def test_with_very_many_classes_the_matches_vote(monkeypatch, photos):
    monkeypatch.setattr(sample, "MAX_CLASSES", 1)
    with Index() as index:
        index.add(photos, preset="classic")
        (result,) = index.query(nut())
    assert (result.label, result.verdict) == ("raw", "review")
