"""Vectors are tied to the files that their descriptor reads."""

import hashlib
import json
import os
from pathlib import Path

import numpy as np
import onnx
import pytest

from retriever import Descriptor, Index, PluginError
from retriever.descriptors.registry import load
from retriever.descriptors.specs import parse
from retriever.extraction import recipe
from support import QUERY, nut, write_plugin

pytestmark = pytest.mark.usefixtures("without_pool")

MEAN = "return picture.rgb.mean(axis=(0, 1))"
OWN_MODEL = "onnx:model=own.onnx:size=8"


def plugin_with(field):
    plugin = write_plugin("mine", MEAN, field)
    plugin.write_text("from pathlib import Path\n" + plugin.read_text())
    return plugin


def definition(spec):
    return json.loads(load(parse(spec)[0]).definition)


def write_model(factor, node="", **options):
    """Multiplies by a weight, which is the graph's own or lies in a constant's node."""
    weight = onnx.numpy_helper.from_array(np.full((3, 1, 1), factor, np.float32), "w")
    model = onnx.parser.parse_model(
        '<ir_version: 9, opset_import: ["": 20]> '
        "own (float[1,3,8,8] x) => (float[1,3,8,8] y) { y = Mul(x, w) }"
    )
    if node:
        model.graph.node.insert(0, onnx.helper.make_node(node, [], ["w"], value=weight))
    else:
        model.graph.initializer.append(weight)
    Path("weights").unlink(missing_ok=True)
    onnx.save(model, "own.onnx", size_threshold=0, convert_attribute=True, **options)


@pytest.mark.parametrize("node", ["", "Constant"])
def test_changed_external_weights_are_noticed(node, photos):
    write_model(1, node, save_as_external_data=True, location="weights")
    graph = Path("own.onnx").read_bytes()
    with Index() as index:
        index.add(photos, descriptors=OWN_MODEL)
    write_model(-1, node, save_as_external_data=True, location="weights")
    assert Path("own.onnx").read_bytes() == graph
    with Index() as index:
        with pytest.raises(PluginError, match="weights changed"):
            index.query(QUERY)
        assert index.add().described == 6
        assert index.query(photos / "raw/1.jpg")[0].matches[0].similarity == pytest.approx(1)


def test_a_model_in_one_file_is_defined_by_that_files_hash_alone():
    write_model(1)
    found = definition(OWN_MODEL)
    assert set(found) == set(definition("glcm")) == {"name", "version", "parameters", "hash"}
    assert found["hash"] == hashlib.sha256(Path("own.onnx").read_bytes()).hexdigest()


@pytest.mark.parametrize(
    ("kind", "value", "file"),
    [
        ("Path", "b", "b"),
        ("Path | None = None", "b", "b"),
        ("tuple[Path, ...]", "a/b", "b"),
        ("Path", "folder", "folder/deep/c"),
    ],
)
def test_a_changed_file_behind_a_parameter_is_noticed(kind, value, file, photos, monkeypatch):
    os.makedirs("folder/deep")
    for name in ("a", "b", "folder/deep/c"):
        Path(name).write_text("one")
    plugin = plugin_with(f"table: {kind}")
    with Index() as index:
        index.add(photos, descriptors=f"./mine.py:table={value}")
    database, file = index.path.absolute(), Path(file).absolute()
    monkeypatch.chdir(photos)
    with Index(database, plugins=[plugin]) as index:
        assert index.query(nut())[0].matches[0].similarity == pytest.approx(1)
    file.write_text("two")
    with Index(database, plugins=[plugin]) as index, pytest.raises(PluginError, match="changed"):
        index.query(QUERY)


def test_a_folder_is_its_names_and_content_without_clutter():
    plugin_with("table: Path = Path()")
    assert "files" not in definition("./mine.py")
    os.makedirs("folder/__pycache__")
    Path("folder/a").write_text("one")
    before = definition("./mine.py:table=folder")
    for name in (".DS_Store", "Thumbs.db", "__pycache__/a.pyc", "a"):
        Path("folder", name).write_text("one")
    os.symlink(".", "folder/loop")
    assert definition("./mine.py:table=folder") == before
    os.rename("folder/a", "folder/b")
    assert definition("./mine.py:table=folder") != before


def test_an_index_without_the_hashes_answers_until_it_is_computed_again(photos, monkeypatch):
    Path("table").write_text("one")
    plugin = plugin_with("table: Path")
    with monkeypatch.context() as patch, Index() as index:
        patch.setattr(Descriptor, "input_files", lambda self: ())
        index.add(photos, descriptors="./mine.py:table=table")
    with Index(plugins=[plugin]) as index:
        assert index.query(nut())[0].matches[0].similarity == pytest.approx(1)
        recipe._ready.clear()  # As in a worker, which loads the descriptor by itself.
        assert index.query(nut())[0].matches[0].similarity == pytest.approx(1)
        assert index.add().described == 6
        assert index.add().described == 0
    Path("table").write_text("two")
    with Index(plugins=[plugin]) as index, pytest.raises(PluginError, match="table changed"):
        index.query(QUERY)
