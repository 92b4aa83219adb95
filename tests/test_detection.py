"""Evaluating an index of one class."""

import csv
import shutil
from pathlib import Path

import pytest
from sklearn.metrics import roc_auc_score

from good_nuts import COLOURS
from retriever import Index, UsageError
from retriever.report.detection import conclusion
from support import SAMPLES, copy_samples, nut

pytest_plugins = ["prepared"]
pytestmark = pytest.mark.usefixtures("without_pool")


def index_twenty(descriptors):
    Path("colours.py").write_text(COLOURS)
    with Index() as index:
        index.add(copy_samples(Path("photos"), raw=20), label="good", descriptors=descriptors)


@pytest.fixture(params=["classic", "colours.py"])
def good(request, start_from):
    start_from(index_twenty, request.param)
    with Index(plugins=["colours.py"]) as index:
        yield index


@pytest.fixture
def test_folder(good):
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
        auroc = roc_auc_score(is_bad, [one.oddity for one in results])
        assert found.auroc == pytest.approx(auroc, abs=0.01)  # A result's oddity is rounded.


def test_without_a_folder_only_false_alarms_are_told(good):
    shutil.copy(SAMPLES / "queries/foreign.jpg", "photos/raw")
    good.add()
    found = good.evaluate().detection
    assert found.caught is found.auroc is None
    assert found.false_alarms.count == 21 and found.false_alarms.share < 0.3
    assert found.alarms[0].image.path.endswith("foreign.jpg")
    with pytest.raises(UsageError, match="two classes"):
        good.evaluate(compare="knn")


@pytest.mark.parametrize("good", ["classic"], indirect=True)
def test_the_command_gives_each_form(cli, good, test_folder):
    assert "What it catches is not known" in conclusion(good.evaluate().detection).steps[0]
    assert "AUROC" in cli("evaluate", test_folder, "--report", "report").stdout
    assert "false alarms" in Path("report/index.html").read_text("utf-8")
    (record,) = cli.records("evaluate", test_folder)
    rows = list(csv.DictReader(Path("report/flagged.csv").read_text("utf-8").splitlines()))
    assert float(rows[1]["auroc"]) == pytest.approx(record["auroc"], abs=1e-4)
    shutil.rmtree("test/Good")
    assert "No subfolder is named good" in good.evaluate(test_folder).notes[0]
