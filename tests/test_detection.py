"""Evaluating an index of one class."""

import csv
import io
import shutil
from pathlib import Path

import pytest
from sklearn.metrics import roc_auc_score

from retriever import Index, UsageError
from support import SAMPLES, copy_samples, nut

CELLS = """
from retriever import Descriptor, Grid, LocalFeatures, resize

class Cells(Descriptor):
    def describe(self, picture):
        return picture.rgb[picture.mask].mean(axis=0)

    def describe_locally(self, picture):
        grid = Grid.of(picture, 64, 4)
        return LocalFeatures(resize(grid.rgb, *grid.inside.shape[::-1]), grid)
"""


@pytest.fixture(params=["classic", "cells.py"])
def good(request, monkeypatch):
    Path("cells.py").write_text(CELLS)
    monkeypatch.setenv("RETRIEVER_PLUGINS", "cells.py")
    with Index() as index:
        index.add(copy_samples(Path("photos"), raw=20), label="good", descriptors=request.param)
        yield index


@pytest.fixture
def test_folder():
    sources = {
        "Good": [nut(number=number) for number in range(21, 31)],
        "burnt": [nut("roasted", number) for number in range(1, 5)],
        "flawed": [SAMPLES / f"lot/{name}.jpg" for name in ("cracked", "holed", "mouldy")],
    }
    for label, paths in sources.items():
        Path("test", label).mkdir(parents=True)
        for path in paths:
            shutil.copy(path, Path("test", label))
    return "test"


def test_a_folder_is_scored_as_it_would_be_graded(good, test_folder):
    found, results = good.evaluate(test_folder).detection, good.query(test_folder)
    is_bad = ["Good" not in one.query for one in results]
    flagged = [bad for bad, one in zip(is_bad, results, strict=True) if one.verdict != "normal"]
    assert (found.caught.flagged, found.caught.count) == (flagged.count(True), 7)
    assert (found.false_alarms.flagged, found.false_alarms.count) == (flagged.count(False), 10)
    assert [(one.name, one.count) for one in found.kinds] == [("burnt", 4), ("flawed", 3)]
    assert len(found.missed) == 7 - found.caught.flagged and found.auroc > 0.7
    if results[0].oddity:
        assert found.auroc == pytest.approx(roc_auc_score(is_bad, [one.oddity for one in results]))


def test_without_a_folder_only_false_alarms_are_told(good):
    shutil.copy(SAMPLES / "queries/foreign.jpg", "photos/raw")
    good.add()
    found = good.evaluate().detection
    assert found.caught is found.auroc is None
    assert found.false_alarms.count == 21 and found.false_alarms.share < 0.3
    assert found.alarms[0].image.path.endswith("foreign.jpg")
    with pytest.raises(UsageError, match="two classes"):
        good.evaluate(compare="knn")


def test_the_command_gives_each_form(cli, test_folder):
    cli("index", copy_samples(Path("photos"), raw=20), "--label", "good", "--preset", "classic")
    assert "What it catches is not known" in cli("evaluate").stdout
    assert "AUROC" in cli("evaluate", test_folder, "--report", "report").stdout
    assert "false alarms" in Path("report/index.html").read_text("utf-8")
    (record,) = cli.records("evaluate", test_folder)
    rows = list(csv.DictReader(io.StringIO(cli("evaluate", test_folder, "--csv").stdout)))
    assert float(rows[1]["auroc"]) == pytest.approx(record["auroc"], abs=1e-4)
    shutil.rmtree("test/Good")
    assert "No subfolder is named good" in cli("evaluate", test_folder).stderr
