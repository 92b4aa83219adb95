"""SigLIP's towers against transformers, and words as people type them."""

from pathlib import Path

import numpy as np
import pytest
from onnx import load_from_string, numpy_helper

from drawings import drawings
from retriever import Picture, UsageError, WeightsError
from retriever_plugins.networks import dense, published
from retriever_plugins.networks.graph import Graph
from retriever_plugins.networks.runtime import Session
from retriever_plugins.networks.words import END, tokens
from retriever_plugins.siglip import IMAGE_TOWER, TEXT_TOWER, VOCABULARY

RECORDED = np.load(Path(__file__).parent / "fixtures/siglip.npz")


@pytest.fixture
def siglip(network):
    return network("siglip")


@pytest.fixture
def read(siglip):
    return lambda words: tokens(words, VOCABULARY.kept()).tolist()


def test_both_towers_match_what_was_recorded_from_transformers(siglip, read):
    pictures = np.array([siglip.describe(Picture(np.asarray(one))) for one in drawings().values()])
    words = np.array([siglip.describe_words(one) for one in drawings()])
    assert [read(one) for one in drawings()] == RECORDED["tokens"].tolist()
    assert (pictures * RECORDED["pictures"]).sum(axis=1) == pytest.approx(1, abs=0.005)
    assert (words * RECORDED["words"]).sum(axis=1) == pytest.approx(1, abs=0.002)
    assert np.linalg.norm([*pictures, *words], axis=1) == pytest.approx(1, abs=1e-5)
    assert (words @ pictures.T).argmax(axis=1).tolist() == [0, 1, 2]


def test_a_close_up_is_described_by_its_whole_photo(siglip):
    circle, _, house = map(np.asarray, drawings().values())
    assert siglip.describe(Picture(circle, photo=house)) @ RECORDED["pictures"][2] > 0.9


@pytest.mark.parametrize(
    ("typed", "plain"),
    [
        ("  A DOG,on\ta beach?!\n", "a dog on a beach"),
        ("“black-and-white” dog\N{RIGHT SINGLE QUOTATION MARK}s", "black and white dogs"),
        ("cafe\N{COMBINING ACUTE ACCENT}", "café"),
        ("two🐘\N{VARIATION SELECTOR-16}", "two elephant"),
        ("dog\udcff", "dog"),
    ],
)
def test_words_are_read_however_they_are_typed(typed, plain, read):
    assert read(typed) == read(plain)


@pytest.mark.parametrize("typed", ["", " \n", "?!", "\N{ZERO WIDTH SPACE}"])
def test_no_words_are_refused(typed, read):
    with pytest.raises(UsageError, match="no words"):
        read(typed)


def test_too_many_words_are_cut_and_the_place_is_named(read, caplog):
    fitting = "dog " * 62 + "cat"
    expected = read(fitting)
    assert expected.index(END) == 63 and not caplog.text
    assert read(f"{fitting} horse") == expected
    assert "dog cat'" in caplog.text


def test_a_query_needs_neither_the_weights_nor_the_other_tower(siglip, monkeypatch, tmp_path):
    loaded = []
    monkeypatch.setattr(published, "Session", lambda path, _: loaded.append(path) or Session(path))
    monkeypatch.setenv("RETRIEVER_WEIGHTS", str(tmp_path))
    with pytest.raises(WeightsError):
        IMAGE_TOWER.weights.find()
    published._session.cache_clear()
    siglip.prepare()
    assert loaded == []
    siglip.describe_words("a dog")
    assert loaded == [TEXT_TOWER.graph]


@pytest.mark.parametrize("way", [dense.in_bytes, dense.in_bytes_by_row])
def test_integer_weights_cannot_overflow_without_vnni(way):
    g = Graph()
    way(g, "planes", np.random.default_rng(0).normal(size=(64, 8)).astype("f4"), np.ones(8, "f4"))
    constants = map(numpy_helper.to_array, load_from_string(g.serialise([])).graph.initializer)
    (whole,) = (one.astype(int) for one in constants if one.shape == (64, 8))
    assert 60 < np.abs(whole[:-1] + whole[1:]).max() <= np.iinfo(np.int16).max // 255
