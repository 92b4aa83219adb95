"""A few labels go into a large index's models without a new fit."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from retriever import Index
from retriever.classify import svm
from retriever.classify.amending import amended
from retriever.classify.interface import Examples
from retriever.classify.knn import Knn
from retriever.indexing import fitting, publish
from retriever.search.space import on_sphere
from retriever.store import documents
from retriever.store.database import Store
from retriever.store.records import State
from support import FOREIGN, QUERY, SAMPLES, nut

pytestmark = pytest.mark.usefixtures("without_pool")


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("fit", [svm.fit_least_squares, Knn.fit])
def test_amending_gives_what_a_new_fit_would(fit, seed):
    rng = np.random.default_rng(seed)
    labels = rng.integers(4, size=700)
    points = rng.normal(size=(4, 30))[labels] * 0.4 + rng.normal(size=(700, 30))
    every = Examples(on_sphere(points.astype(np.float32) / 6), labels, list("abcd"), {})
    every.labels[500:520] = 0  # Wrong labels, so that there is something to learn.
    model = first = fit(every.only(np.arange(500)))
    for step in range(20):
        model = amended(model, every.only([step]), every.only([500 + step]))
    asked = every.points[500:]
    exact = fit(every.only(np.arange(20, 520))).scores(asked)
    assert np.abs(first.scores(asked) - exact).max() > 0.2
    assert np.abs(model.scores(asked) - exact).max() < 0.01


def test_a_soft_margin_machine_is_fitted_again():
    examples = Examples(np.eye(4, dtype=np.float32), np.arange(4) % 2, ["a", "b"], {})
    assert amended(svm.fit_one_vs_all(examples), examples.only([]), examples.only([0])) is None


@pytest.fixture
def many(monkeypatch, tmp_path):
    for module in (fitting, publish):
        monkeypatch.setattr(module, "AMENDED_FROM", 50)
    with Index() as index:
        index.add(shutil.copytree(SAMPLES / "reference", tmp_path / "many"), preset="classic")
        yield index


def state(index):
    with Store(index.path).reading() as db:
        return documents.load(db, State)


def test_a_label_reaches_its_look_alikes_and_index_then_fits_everything(many):
    again = Image.open(QUERY).resize((150, 150))
    [before] = many.query(again)
    many.label(QUERY, "raw/broken")
    assert (state(many).changes, state(many).untested) == (1, 1)
    [after] = many.query(again)
    assert after.matches[0].label == "raw/broken"
    broken = many.classes.index("raw/broken")
    assert after.origin.prediction.scores[broken] > before.origin.prediction.scores[broken] + 0.1
    many.add()
    assert (state(many).changes, state(many).untested) == (0, 0)
    with Index("fresh.db") as fresh:
        fresh.add(many.roots[0], preset="classic")
        fresh.label(QUERY, "raw/broken")
        fresh.add()
        assert replace(fresh.query(again)[0], origin=None) == many.query(again)[0]


def test_a_new_class_and_many_changes_are_tested_at_once(many):
    many.label(FOREIGN, "stone")
    assert "stone" in many.classes and not state(many).untested
    many.forget(FOREIGN)
    assert "stone" not in many.classes and many.query(FOREIGN)[0].verdict == "unknown"
    for number in range(1, 9):
        many.label(nut("raw", number), "raw/broken")
        assert state(many).untested <= fitting.AMENDED_SHARE * state(many).images


def test_a_removed_stray_no_longer_makes_its_like_known(many):
    stray = shutil.copy(FOREIGN, many.roots[0] + "/raw/whole/stray.jpg")
    many.add()
    assert many.query(FOREIGN)[0].verdict != "unknown"
    many.remove(stray)
    assert state(many).changes == 1
    assert many.query(FOREIGN)[0].verdict == "unknown"
