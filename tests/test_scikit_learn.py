"""Embedding, the folds as a splitter, and descriptors in a pipeline."""

import pickle
import re
import runpy
import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import cross_val_predict, cross_validate
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from retriever import Describer, Descriptor, ImageError, UsageError
from support import QUERY, ROOT, SAMPLES, TRAY, nut

pytestmark = pytest.mark.usefixtures("without_pool")


@dataclass(frozen=True)
class Centred(Descriptor):
    def fit(self, pictures, labels):
        colours = [picture.rgb[picture.mask].mean(axis=0) for picture in pictures]
        return {"mean": np.mean(colours, axis=0), "count": len(labels)}

    def describe(self, picture):
        return picture.rgb[picture.mask].mean(axis=0) - self.learned["mean"]


def test_the_manuals_example_runs(samples, capsys):
    shutil.copytree(SAMPLES / "queries", "samples/queries")
    page = (ROOT / "docs/python.md").read_text("utf-8")
    Path("example.py").write_text(re.findall(r"```python\n(.*?)```", page, re.S)[-1])
    runpy.run_path("example.py")
    first, accuracy, second = capsys.readouterr().out.split()
    assert first == "raw/whole" and float(accuracy) > 0.8 and second.startswith("raw/")


def test_a_reference_is_embedded_where_it_was_exported(samples):
    found = samples.export()
    new = samples.embed([found.paths[7], Image.open(found.paths[100])])
    assert list(new.vectors) == list(found.vectors)
    for name, matrix in found.vectors.items():
        assert new.vectors[name][0] == pytest.approx(matrix[7], abs=2e-3)
    tray = samples.embed(TRAY, each_object=True)
    assert tray.objects == [one.number for one in samples.query(TRAY, each_object=True)]
    assert samples.embed([]).vectors["ranked"].shape == (0, found.vectors["ranked"].shape[1])
    with pytest.raises(ImageError, match=r"gone\.jpg"):
        samples.embed("gone.jpg")


def test_the_folds_go_by_the_rows_of_the_export(samples):
    Path("loose").mkdir()
    shutil.copy(QUERY, "loose")
    samples.add("loose")
    samples.label(nut(), "raw/broken")
    found, folds = samples.export(), samples.folds()
    pairs = list(folds.split(found.paths))
    tested = sorted(np.concatenate([test for _, test in pairs]))
    assert tested == [row for row, label in enumerate(found.labels) if label] and len(tested) == 180
    assert len(pairs) == folds.get_n_splits() == 20
    assert all(not set(train) & set(test) and len(train) + len(test) < 180 for train, test in pairs)
    with pytest.raises(UsageError, match="181 rows"):
        cross_val_predict(DummyClassifier(), np.zeros((180, 1)), np.arange(180) % 2, cv=folds)


def test_the_transformer_gives_an_indexs_vectors_and_survives_pickling(samples):
    found = samples.export()
    describer = Describer("color,shape", mm_per_pixel=0.16).fit(found.paths[:2])
    again = pickle.loads(pickle.dumps(describer))
    expected = np.hstack([found.vectors["color"], found.vectors["shape"]])[:40]
    assert np.array_equal(again.transform(found.paths[:40]), expected)
    assert len(again.get_feature_names_out()) == expected.shape[1]
    assert np.isnan(again.transform(np.zeros((1, 20, 20, 3), np.uint8))[0, -1])
    with pytest.raises(UsageError, match="is a folder"):
        again.transform([SAMPLES])


def test_a_descriptor_in_a_pipeline_learns_from_each_folds_training_images():
    labels = ["raw"] * 6 + ["roasted"] * 6
    paths = [nut(label, 1 + row % 6) for row, label in enumerate(labels)]
    pipeline = make_pipeline(Describer(Centred()), KNeighborsClassifier(1))
    found = cross_validate(pipeline, paths, labels, cv=3, return_estimator=True)
    assert found["test_score"].mean() > 0.9
    assert [one[0].learned_["centred"]["count"] for one in found["estimator"]] == [8] * 3
    assert pickle.loads(pickle.dumps(found["estimator"][0])).predict([QUERY]) == ["raw"]
