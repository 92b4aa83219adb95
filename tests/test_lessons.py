"""Descriptors that learn from the reference."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from distributed import LocalCluster

from retriever import Index, PluginError
from retriever.classify.model import ClassModel
from retriever.store import documents, lessons
from retriever.store.database import Store
from retriever_plugins.color import Color
from support import QUERY, SAMPLES, TRAY, contents, copy_samples, nut, vectors_of

pytestmark = pytest.mark.usefixtures("without_pool")

# Each fit gives other numbers, so vectors agree only if the stored ones are used.
RANDOM = """
import numpy as np
from retriever import Descriptor

class Random(Descriptor):
    def fit(self, pictures, labels):
        with open("fits", "a") as file:
            print(*labels, file=file)
        return {"turn": np.random.rand(3, 3), "flags": np.array([True]), "count": len(pictures)}

    def describe(self, picture):
        return picture.lab[picture.mask].mean(axis=0) @ self.learned["turn"]
"""
BY_HEART = """
import zlib
import numpy as np
from retriever import Descriptor

class ByHeart(Descriptor):
    weight = 2

    def fit(self, pictures, labels):
        keys = [zlib.crc32(picture.rgb) for picture in pictures]
        return {"keys": keys, "labels": np.unique(labels, return_inverse=True)[1]}

    def describe(self, picture):
        is_same = self.learned["keys"] == zlib.crc32(picture.rgb)
        return np.bincount(self.learned["labels"][is_same], minlength=2).clip(0, 1)
"""


@pytest.fixture(autouse=True)
def plugins(own_folder):
    Path("turned.py").write_text(RANDOM)
    Path("heart.py").write_text(BY_HEART)


def fits():
    return [line.split() for line in Path("fits").read_text().splitlines()]


def stored(index):
    with Store(index.path).reading() as db:
        return lessons.every(db)


@pytest.fixture
def coin_toss():
    """Labels that nothing in the pictures tells."""
    rng = np.random.default_rng(0)
    for number, path in enumerate(rng.permutation(sorted(SAMPLES.glob("reference/*/*/*")))[:120]):
        Path("toss", "ab"[number % 2]).mkdir(parents=True, exist_ok=True)
        shutil.copy(path, Path("toss", "ab"[number % 2], f"{number}.jpg"))
    return "toss"


def test_workers_and_a_fresh_process_use_the_stored_arrays(cli, photos):
    cli("index", photos, "--descriptors", "color,turned.py", "--workers", 2)
    (record,) = cli.records("query", photos / "raw/1.jpg", "--plugin", "turned.py")
    assert record["matches"][0]["similarity"] == 1 and len(fits()) == 1
    with Index(plugins=["turned.py"]) as index:
        (result,) = index.query(photos / "raw/1.jpg")
        assert vectors_of(result)[-1].tobytes() == contents(index)[result.file, 0][1][-1]
        assert "learned" in json.loads(stored(index)[0].lesson.definition)
        assert index.pending == 0


def test_dask_workers_get_the_arrays(photos):
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with LocalCluster(n_workers=1, threads_per_worker=1, **options) as cluster, Index() as index:
        index.add(photos, descriptors="turned.py", scheduler=cluster.scheduler_address)
        (result,) = index.query(photos / "raw/1.jpg")
        assert vectors_of(result)[0].tobytes() == contents(index)[result.file, 0][1][0]
    assert len(fits()) == 1


def test_it_learns_again_only_when_the_reference_has_become_another():
    photos = copy_samples(Path("photos"), raw=10, roasted=10)
    with Index() as index:
        index.add(photos, descriptors="turned.py")
        assert fits() == [["raw"] * 5 + ["roasted"] * 5]
        index.label(QUERY, "raw")
        index.remove(photos / "raw/10.jpg")
        shutil.copy(nut(number=20), photos / "raw")
        assert index.add().described == 1
        index.add(descriptors="color,turned.py")
        index.label(nut("blanched"), "blanched")
        assert len(fits()) == 1

        assert index.add().described >= 20 and "blanched" in fits()[1]
        for number in range(11, 20):
            shutil.copy(nut(number=number), photos / "raw")
        index.add()
        assert len(fits()) == 3 and len(stored(index)) == 1
        index.add(descriptors="color")
        assert not stored(index)


def test_a_run_that_is_cut_off_keeps_answering_and_goes_on_with_its_lesson(photos):
    def cut_off(stage, done, total):
        if stage == "Fitting":
            raise KeyboardInterrupt

    with Index() as index:
        index.add(photos, descriptors="turned.py")
        before = index.query(QUERY)[0].matches
    with pytest.raises(KeyboardInterrupt), Index(None, ["turned.py"], cut_off) as index:
        index.add(copy_samples(Path("more"), blanched=3))
    with Index(plugins=["turned.py"]) as index:
        assert index.query(QUERY)[0].matches == before and index.pending
        assert index.add().images == 9 and len(fits()) == 2 and not index.pending


def test_it_learns_from_the_objects_of_a_tray_and_without_labels():
    Path("trays").mkdir()
    shutil.copy(TRAY, "trays")
    with Index() as index:
        run = index.add("trays", descriptors="turned.py", each_object=True)
    assert fits() == [["None"] * run.images] and run.images > 10


def test_an_installed_descriptor_that_gains_a_fit_stops_queries(index, monkeypatch):
    monkeypatch.setattr(Color, "fit", lambda self, pictures, labels: {"n": 1}, raising=False)
    with pytest.raises(PluginError, match="'color' has a method fit"):
        Index().query(QUERY)


def test_a_fit_that_fails_leaves_the_index_as_it_was(index):
    before = contents(index)
    Path("turned.py").write_text(RANDOM.replace("len(pictures)", "1 / 0"))
    with pytest.raises(PluginError, match=r"'turned' could not learn.*ZeroDivisionError.*line 9"):
        index.add(descriptors="color,turned.py")
    assert index.add().described == index.pending == 0 and contents(index) == before


@pytest.mark.parametrize("split", [None, 80])
def test_learning_the_labels_by_heart_gains_nothing(split, coin_toss):
    with Index() as index:
        index.add(coin_toss, descriptors="color")
        _, added, alone = index.evaluate(compare=["+heart.py", "heart.py"], split=split).scores
    assert added.gain_interval[0] < 0 and max(added.accuracy, alone.accuracy) < 0.6
    assert added.accepted == alone.accepted == 0


def test_an_index_that_learned_by_heart_promises_nothing(coin_toss):
    with Index() as index:
        support = index.add(coin_toss, descriptors="color,heart.py:weight=0.5").support
        assert index.export().vectors["heart"].sum() == 60
        with Store(index.path).reading() as db:
            assert 0 < len(documents.load(db, ClassModel).calibration.truth) <= 60
        assert support.accuracy < 0.65 and support.accepted == 0
        assert index.evaluate().scores[0].accuracy < 0.6


def test_what_is_really_learned_shows_in_the_folds_and_on_a_folder():
    with Index() as index:
        index.add(copy_samples(Path("photos"), raw=20, roasted=20), descriptors="color")
        assert index.evaluate(compare="turned.py").scores[1].accuracy > 0.9
        assert len(fits()) == 1 + 10
        test = copy_samples(Path("test"), blanched=1)
        shutil.copytree(SAMPLES / "reference/raw/broken", test / "raw")
        assert index.evaluate(test, compare="turned.py").scores[1].accuracy > 0.5
    assert len(fits()) == 12 and "blanched" not in fits()[-1]
