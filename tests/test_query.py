"""Matches: by FAISS, by the map, within a class, and by chosen descriptors."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from retriever import ImageError, Index, RetrieverError, UsageError
from retriever.answering import query
from support import FOREIGN, QUERY, SAMPLES, copy_samples, nut, scene, vectors_of, write_plugin

pytestmark = pytest.mark.usefixtures("without_pool")


@pytest.mark.parametrize("via", ["faiss", "som"])
def test_every_indexed_image_finds_itself_first(samples, via):
    results = samples.query(SAMPLES / "reference", via=via)
    assert len(results) == 180
    assert all(
        (one.matches[0].path, one.matches[0].similarity) == (one.query, 1) for one in results
    )


@pytest.mark.parametrize("labels", ["path", "none"])
@pytest.mark.parametrize("counts", [{"raw": 1}, {"raw": 1, "roasted": 1}, {"raw": 4, "roasted": 1}])
def test_tiny_indexes_work(counts, labels, tmp_path):
    folder = copy_samples(tmp_path / "few", **counts)
    with Index() as index:
        index.add(folder, preset="classic", labels=labels)
        for via in ("faiss", "som"):
            own, other, foreign = index.query([nut(), QUERY, FOREIGN], top=99, via=via)
            assert len(own.matches) == sum(counts.values())
            assert own.matches[0].similarity == 1 > other.matches[0].similarity > 0
            assert own.label == other.label == ("raw" if labels == "path" else None)
            is_one_class = labels == "path" and len(counts) == 1
            assert (own.confidence is None) == (labels == "none" or is_one_class)
            assert own.verdict == ("normal" if is_one_class else "review")
            assert foreign.verdict == "unknown"
        assert sum(cell.count for cell in index.map().cells) == sum(counts.values())


def test_identical_and_featureless_images_work(tmp_path):
    for name in ("a/1.png", "a/2.png", "b/1.png"):
        (tmp_path / "flat" / name).parent.mkdir(exist_ok=True, parents=True)
        Image.new("RGB", (9, 9)).save(tmp_path / "flat" / name)
    with Index() as index:
        index.add("flat", preset="classic")
        own, other = index.query(["flat/b/1.png", QUERY])
    assert own.matches[0].path == str(tmp_path / "flat/b/1.png")
    assert [match.similarity for match in own.matches] == [1, 1, 1]
    assert other.verdict == "unknown"


def test_new_samples_get_their_class(samples):
    for result in samples.query(SAMPLES / "queries"):
        name = Path(result.query).stem.replace("-", "/")
        assert (result.label, result.verdict) == (
            (result.label, "unknown") if name == "foreign" else (name, "accept")
        )


def test_the_same_input_gives_the_same_answers(samples):
    with Index("again.db") as again:
        again.add(SAMPLES / "reference", preset="classic", mm_per_pixel=0.16, workers=1)
        for via in ("faiss", "som"):
            assert again.query(SAMPLES / "queries", via=via) == samples.query(
                SAMPLES / "queries", via=via
            )


def test_images_arrays_and_bytes_are_queries_too(index):
    image = Image.open(QUERY)
    forms = [
        QUERY,
        str(QUERY),
        QUERY.read_bytes(),
        image,
        np.asarray(image),
        np.asarray(image) / 255,
    ]
    answers = [index.query(form)[0].matches for form in forms]
    assert all(matches == answers[0] for matches in answers)
    with pytest.raises(ImageError, match="shape"):
        index.query(np.zeros((4, 4, 7)))


def test_a_crop_is_taken_as_the_photo(index):
    canvas = scene(0, 900, 700)
    canvas.paste(Image.open(nut("roasted", 2)), (500, 300))
    (result,) = index.query(canvas, crop=(500, 300, 224, 224))
    assert result.matches[0].path.endswith("2.jpg") and result.matches[0].similarity == 1
    with pytest.raises(ImageError, match="outside"):
        index.query(canvas, crop=(1000, 0, 5, 5))


@pytest.mark.parametrize("options", [{}, {"via": "som"}, {"using": "color"}])
def test_in_label_filters_before_the_top_are_taken(samples, options):
    (result,) = samples.query(QUERY, in_label="blanched", top=40, **options)
    assert len(result.matches) == 40
    assert all(match.label.startswith("blanched/") for match in result.matches)
    assert result.label == "raw/whole"


def test_using_ranks_by_those_stored_vectors_alone(samples):
    (result,) = samples.query(QUERY, using="rgb-grid", top=10)
    stored = samples.export()
    order = np.linalg.norm(stored.vectors["rgb-grid"] - vectors_of(result)[0], axis=1).argsort()
    assert [match.path for match in result.matches] == [stored.paths[row] for row in order[:10]]
    assert result.confidence == samples.query(QUERY)[0].confidence


@pytest.mark.parametrize(
    "options",
    [
        {"top": 0},
        {"using": "lrf"},
        {"in_label": "cashew"},
        {"via": "hnsw"},
        {"max_error": 5},
        {"crop": (0, 0, 0, 1)},
    ],
)
def test_bad_options_are_usage_errors(samples, options):
    with pytest.raises(UsageError):
        samples.query(QUERY, **options)


def test_an_open_index_sees_a_later_publication(index, photos):
    index.query(QUERY)
    shutil.copy(QUERY, photos / "raw/new.jpg")
    Index().add(descriptors="color,lbp")
    assert index.query(QUERY)[0].matches[0].path.endswith("new.jpg")


def test_answers_stay_whole_when_descriptors_change_midway(index, photos, monkeypatch):
    monkeypatch.setattr(query, "ANSWER_BATCH", 2)
    answers = index.stream(photos)
    first = next(answers)
    Index().add(descriptors="color")
    rest = list(answers)
    assert len(rest) == 5 and len(vectors_of(rest[-1])) == 1 < len(vectors_of(first))
    assert all(one.matches[0].path == one.query for one in rest)


def test_a_column_that_barely_varies_is_not_blown_up(photos):
    noise = write_plugin(
        "noise", "return [100 + 1e-4 * picture.rgb[0, 0, 0], 0]", "standardize = True; weight = 5"
    )
    with Index() as index:
        index.add(photos, descriptors=["color", noise], labels="none")
        assert all("raw" in match.path for match in index.query(QUERY, top=3)[0].matches)


def test_an_older_result_is_compared_by_the_new_descriptors(index):
    old, in_memory = index.query([QUERY, QUERY.read_bytes()])
    index.add(descriptors="glcm:levels=8,lbp", mm_per_pixel=0.2)
    fresh = index.nearest_by_class(index.query(QUERY)[0])
    assert index.nearest_by_class(old) == fresh and index.look_alikes([old]) == [0]
    with pytest.raises(RetrieverError, match="Query it again"):
        index.nearest_by_class(in_memory)


def test_an_index_outlives_a_change_of_folder_and_reads_open_files(index, photos, monkeypatch):
    (before,) = index.query("photos/raw/1.jpg")
    monkeypatch.chdir(photos)
    assert index.thumbnail(before) is not None and index.label(QUERY, "mine").run.images == 7
    with QUERY.open("rb") as file:
        assert [one.label for one in index.query(file) + index.query([file])] == ["mine"] * 2


def test_no_option_for_the_matches_moves_a_verdict(index):
    index.label(QUERY, "mine")
    images = [*sorted((SAMPLES / "queries").iterdir()), Image.open(QUERY).rotate(2)]

    def verdicts(**options):
        return [(r.label, r.confidence, r.reason) for r in index.query(images, **options)]

    plain = verdicts()
    for options in ({"top": 1}, {"top": 50}, {"in_label": "raw"}, {"using": "lbp"}, {"via": "som"}):
        assert verdicts(**options) == plain


def test_a_plain_query_imports_nothing_of_the_other_searches_or_of_settling():
    program = "import sys; from retriever.answering import finding, lot; print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, check=True)
    unused = {"lots.assessment", "originals", "answering.words"}
    unused = {"scipy", "sklearn", *(f"retriever.{name}" for name in unused)}
    assert not unused & set(done.stdout.decode().split())


def test_a_filter_that_leaves_nothing_says_why(index, photos, caplog):
    (photos / "2023").mkdir()
    (photos / "raw").rename(photos / "2023/buses")
    index.add()
    with pytest.raises(UsageError, match=r"Did you mean 2023.buses\?"):
        index.query(QUERY, in_folder="buses")
    assert not index.query(QUERY, before="1971")[0].matches and "a date in that" in caplog.text
