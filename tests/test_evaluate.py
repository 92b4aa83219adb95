"""Evaluation, comparison, explanation and export."""

import csv
import io
import os
import shutil
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from sklearn import metrics

from retriever import Index, RetrieverError, UsageError
from retriever import arrays as arrays_module
from retriever.report.conclusions import of_evaluation
from retriever.report.pictures import class_colours
from retriever.report.rows import score_row
from retriever.results import Match
from retriever.study.scores import Score, Trial, ranking_scores
from support import FOREIGN, QUERY, SAMPLES, nut, write_plugin

pytestmark = pytest.mark.usefixtures("without_pool")


def test_the_figures_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    names = np.array(["a/x", "a/y", "b/x"])
    truth, predicted, references = (names[rng.integers(3, size=60)] for _ in range(3))
    distances = rng.random((60, 60))
    images = [Match(str(n), label, 1) for n, label in enumerate(truth)]
    ranking = ranking_scores(distances, truth, references)
    trial = Trial(images, truth, predicted, rng.random(60), np.ones(60, bool), np.ones(60), ranking)
    score = Score.of(trial, None, "", [], "", None, 0)
    precision, recall, *_ = metrics.precision_recall_fscore_support(truth, predicted)
    assert score.balanced_accuracy == pytest.approx(
        metrics.balanced_accuracy_score(truth, predicted)
    )
    assert [(one.precision, one.recall) for one in score.classes] == list(
        zip(precision, recall, strict=True)
    )
    assert score.confusions[0].counts == metrics.confusion_matrix(truth, predicted).tolist()
    assert [table.names for table in score.confusions[1:]] == [["a", "b"], ["x", "y"]]
    averages = [
        metrics.average_precision_score(references == t, -d)
        for t, d in zip(truth, distances, strict=True)
    ]
    assert score.mean_average_precision == pytest.approx(np.mean(averages))
    assert score.curve[-1] == pytest.approx((1, 1 - score.accuracy))


def test_a_mislabelled_reference_is_found(samples):
    samples.label(nut("blanched", 7), "roasted/broken")
    (score,) = samples.evaluate().scores
    assert score.balanced_accuracy == pytest.approx(samples.info().support.accuracy)
    assert (score.mistakes[0].image.path, score.mistakes[0].predicted) == (
        str(nut("blanched", 7)),
        "blanched/whole",
    )


def test_compare_shows_whether_a_plugin_helps_and_changes_nothing():
    colour = write_plugin("colour", "return picture.lab[picture.mask].mean(axis=0)", "weight = 1")
    length = write_plugin(
        "length", "return [picture.pose.length / picture.pose.width]", "weight = 1"
    )
    with Index() as index:
        index.add(SAMPLES / "reference", descriptors=[length])
        before = index.path.read_bytes()
        own, same, helped, other = index.evaluate(compare=["auto", f"+{colour}", "lrf@elm"]).scores
    assert same.gain == 0 and same.gain_interval[0] < 0 < same.gain_interval[1]
    assert helped.descriptors == ["length", "colour"] and helped.gain_interval[0] > 0.3
    assert helped.gain == pytest.approx(helped.accuracy - own.accuracy)
    assert (other.descriptors, other.classifier) == (["lrf"], "elm")
    assert index.path.read_bytes() == before


def test_an_added_descriptor_is_judged_at_its_best_weight():
    noise = write_plugin(
        "noise", "return np.random.default_rng(picture.rgb.sum()).random(20)", "weight = 1"
    )
    colour = write_plugin(
        "colour", "return picture.lab[picture.mask].mean(axis=0)", "weight = 0.02"
    )
    with Index() as index:
        index.add(SAMPLES / "reference", descriptors=[noise])
        found = index.evaluate(compare=[f"+{colour}", f"+{colour}:weight=0.02"])
        _, searched, fixed = found.scores
        assert searched.weight >= 0.3 and searched.gain_interval[0] > 0.15
        assert score_row(searched)["weight"] == searched.weight
        assert fixed.weight is None and fixed.gain < 0.1
        assert f":weight={searched.weight:g}" in of_evaluation(found).steps[0]

        assert index.add(descriptors=[noise, colour]).support.accuracy < 0.3
        run = index.add(descriptors=[noise, f"{colour}:weight={searched.weight}"])
        assert run.described == 0 and run.support.accuracy > 0.4
        assert index.add().support == run.support
        weight = f":weight={searched.weight}"
        assert index.info().descriptors == ["noise", f"colour{weight}"]
        with pytest.raises(UsageError, match=f"noise.py,colour.py{weight},siglip"):
            index.query(text="a nut")
        with pytest.raises(UsageError, match="above 0"):
            index.evaluate(compare="+color:weight=0")


def test_a_folder_is_tested_and_overlap_is_named(samples):
    for name, source in {
        "raw/whole/a.jpg": QUERY,
        "raw/whole/b.jpg": nut(),
        "cashew/c.jpg": nut(state="broken", number=2),
    }.items():
        Path("test", name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, Path("test", name))
    found = samples.evaluate("test")
    assert found.scores[0].accuracy == pytest.approx(2 / 3)
    assert "2 images of the folder" in found.notes[0] and "cashew" in found.notes[1]


def test_repeated_splits_test_each_class(samples):
    (score,) = samples.evaluate(split=80).scores
    assert [one.count for one in score.classes] == [5 * 6] * 6
    with pytest.raises(UsageError):
        samples.evaluate(split=100)
    samples.add(labels="none")
    with pytest.raises(RetrieverError, match="classes"):
        samples.evaluate()


def test_the_report_is_a_page_with_its_figures(cli, samples):
    samples.label(nut(), "<b>$x$")
    samples.label(nut(number=20), "<b>$x$")
    assert "Level 2" in cli("evaluate", "--report", "report").stdout
    page = Path("report/index.html").read_text("utf-8")
    assert (
        "<b>$x$" not in page
        and "data:image/jpeg" in page
        and "http" not in page.replace("http-equiv", "").split("base64")[0]
    )
    for name in ("accuracy", "accepted", "confusion-0", "confusion-2"):
        assert Path(f"report/{name}.svg").read_text("utf-8").count("<svg") == 1
        assert len(Path(f"report/{name}.csv").read_text("utf-8").splitlines()) > 1


def test_explain_speaks_a_graders_words(cli, samples):
    assert "shorter" in samples.explain("broken", "whole").words
    assert "lighter" in samples.explain("blanched/whole", "roasted/whole").words
    assert "darker" in cli("explain", "roasted", "raw").stdout.splitlines()[0]
    assert Path("explain.png").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(UsageError, match="in common"):
        samples.explain("raw", "raw/whole")
    assert all(one.word for one in samples.explain("broken", "whole").differences)


def test_explain_gives_a_class_its_colour_of_the_map(cli, samples):
    cli("explain", "roasted/whole", "raw/whole", "--plot", "plot.svg")
    drawn = Path("plot.svg").read_text("utf-8")
    used = {name for name, colour in class_colours(samples.classes).items() if colour in drawn}
    assert used == {"roasted/whole", "raw/whole"}


def test_explain_names_every_feature_of_an_own_descriptor(photos):
    mine = write_plugin("mine", "return picture.rgb.mean(axis=(0, 1))", "features = tuple('rgb')")
    with Index() as index:
        index.add(photos, descriptors=["rgb-grid", mine])
        assert {one.feature for one in index.explain("raw", "roasted").differences} == {*"rgb"}


def test_both_exports_hold_the_same(cli, index):
    cli("export", "all.npz")
    cli("export", "all.csv")
    with np.load("all.npz") as arrays, open("all.csv", encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
        assert [(row["file"], row["label"]) for row in rows] == list(
            zip(arrays["paths"], arrays["labels"], strict=True)
        )
        assert arrays["rgb-grid"].shape == (6, 80)
        assert np.array_equal(np.float32([row["shape.3"] for row in rows]), arrays["shape"][:, 3])


def test_the_ranked_vectors_give_the_matches_of_a_query(samples):
    assert samples.info().metric == "learned"
    found = samples.export()
    ranked = found.vectors["ranked"]
    for row in range(0, len(ranked), 30):
        nearest = np.linalg.norm(ranked - ranked[row], axis=1).argsort()[:5]
        (result,) = samples.query(found.paths[row])
        assert [one.path for one in result.matches] == [found.paths[n] for n in nearest]


def test_an_export_is_written_in_parts(samples, monkeypatch):
    whole = samples.export()
    monkeypatch.setattr(arrays_module, "CHUNK_ROWS", 7)
    with open("all.npz", "wb") as file, open("all.csv", "wb") as table:
        samples.write_vectors(table, "csv")
        tracemalloc.start()
        samples.write_vectors(file)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < sum(matrix.nbytes for matrix in whole.vectors.values()) / 4
    with np.load("all.npz") as arrays:
        assert arrays["paths"].tolist() == whole.paths == sorted(whole.paths)
        assert all(np.allclose(arrays[k], v, atol=1e-5) for k, v in whole.vectors.items())
    values = np.loadtxt("all.csv", delimiter=",", skiprows=1, usecols=-1, encoding="utf-8")
    assert values == pytest.approx(whole.vectors["ranked"][:, -1], abs=1e-5)


def test_an_export_does_not_mix_two_states(index):
    class Meddling(io.BytesIO):
        def write(self, data):
            if not self.tell():
                index.label(QUERY, "raw")
            return super().write(data)

    with pytest.raises(RetrieverError, match="changed while"):
        index.write_vectors(Meddling())


def test_a_folder_is_scored_as_it_would_be_graded(samples):
    for kind in ("raw", "roasted"):
        os.makedirs(f"test/{kind}/whole")
        shutil.copy(SAMPLES / f"queries/{kind}-whole.jpg", f"test/{kind}/whole")
    shutil.copy(FOREIGN, "test/raw/whole")
    samples.label("test/roasted/whole/roasted-whole.jpg", "lone")
    (score,) = samples.evaluate("test").scores
    graded = samples.grade("test").results
    assert score.accepted == pytest.approx(np.mean([one.verdict == "accept" for one in graded]))
    assert score.accuracy == pytest.approx(np.mean([one.label in one.query for one in graded]))


def test_a_class_that_is_too_small_to_learn_is_reported_and_not_called_mislabelled(cli):
    for number in range(1, 31):
        folder = Path("ref", "bad" if number % 10 == 0 else "good")
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copy(nut(number=number), folder)
    said = cli("index", "ref", "--preset", "classic").stdout
    assert "bad 0%" in said and "Photograph more of bad" in said and "--labels none" not in said
    assert said.index("You can grade now") < said.index("bad 0%") and "start with" not in said
    assert "Photograph" not in cli("label", nut(number=1), "good").stdout
    found = Index().evaluate()
    assert all(one.image.label != "bad" for one in found.scores[0].mistakes)
    assert "Half or more of bad" in found.notes[0]
