"""The examples in plugins/README.md work as they stand, and the checks cover each kind."""

import re
import runpy
from pathlib import Path

import onnx
import pytest

from retriever import Index, PluginError, check_descriptor
from support import QUERY, ROOT, copy_samples, nut, write_plugin

pytestmark = pytest.mark.usefixtures("without_pool")

GUIDE = (ROOT / "plugins/README.md").read_text("utf-8")
EXAMPLES = dict(re.findall(r"as\s`(\w+\.py)`[^`]*(?:`[^`]+`:\s+)?```python\n(.*?)```", GUIDE, re.S))
NETWORK = """<ir_version: 9, opset_import: ["": 20]>
    net (float[N, 3, 224, 224] x) => (float[N, 3, 1, 1] y) { y = GlobalAveragePool(x) }"""


@pytest.fixture(autouse=True)
def examples(own_folder):
    for name, source in EXAMPLES.items():
        Path(name).write_text(source)
    onnx.save(onnx.parser.parse_model(NETWORK), "net.onnx")


def test_no_example_is_left_out():
    *files, last = re.findall(r"```python\n(.*?)```", GUIDE, re.S)
    assert files == list(EXAMPLES.values())
    Path("last.py").write_text(last)
    runpy.run_path("last.py")["test_browning"]()


@pytest.mark.parametrize(
    ("spec", "check"),
    [
        ("network.py:model=net.onnx", "many at once"),
        ("bag.py", "fit"),
        ("cells.py", "local features"),
        ("shade.py", "words"),
    ],
)
def test_an_example_passes_the_check_of_its_kind_and_answers(spec, check):
    report = check_descriptor(spec)
    assert report.passed and check in report.faults, report.faults
    with Index() as index:
        index.add(copy_samples(Path("photos"), raw=12, roasted=12), descriptors=spec)
        assert index.query(QUERY)[0].label == "raw"
        if check == "words":
            assert index.query(text="dark")[0].matches[0].label == "roasted"


def test_the_local_features_find_what_is_odd():
    with Index() as index:
        index.add(copy_samples(Path("good"), raw=12), label="good", descriptors="cells.py")
        sound, burnt = index.query([QUERY, nut("roasted")])
    assert sound.oddity < 1 < burnt.oddity


def test_a_frozen_descriptor_that_keeps_a_model_is_told_what_to_do():
    Path("network.py").write_text(
        EXAMPLES["network.py"].replace("@dataclass", "@dataclass(frozen=True)")
    )
    with pytest.raises(PluginError, match="without frozen=True"):
        check_descriptor("network.py:model=net.onnx")


@pytest.mark.parametrize(
    ("returned", "fault"),
    [
        ("None", "NoneType from fit"),
        ("{}", "no arrays"),
        ("{'model': object()}", "'model' from fit"),
        ("{'mean': np.random.rand(3)}", "seed any randomness"),
        ("1 / 0", "ZeroDivisionError"),
    ],
)
def test_a_faulty_fit_is_caught(returned, fault):
    mine = write_plugin("mine", "return [1]", f"fit = lambda self, pictures, labels: {returned}")
    assert fault in check_descriptor(str(mine)).faults["fit"]


@pytest.mark.parametrize(
    ("values", "fault"),
    [
        ("grid.rgb", "for a grid of"),
        ("np.full((rows, columns, 3), np.nan)", "NaN"),
        ("np.random.rand(rows, columns, 3)", "seed any randomness"),
        ("np.ones((rows, columns, rows))", "cells of the shapes"),
        ("np.ones((rows, columns, 3)) * picture.pose.length", "on tiny pictures"),
    ],
)
def test_faulty_local_features_are_caught(values, fault):
    source = EXAMPLES["cells.py"].replace("resize(grid.rgb, columns, rows)", values)
    Path("cells.py").write_text(f"import numpy as np\n{source}")
    assert fault in check_descriptor("cells.py").faults["local features"]


def test_a_plus_keeps_the_descriptors_and_giving_one_up_is_noted(photos):
    with Index() as index:
        index.add(photos, descriptors="color,glcm:levels=16")
        assert not any(
            "descriptors" in one for one in index.add(descriptors="+./browning.py").notes
        )
        assert len(index.info().descriptors) == 3
    with Index() as index:
        with pytest.raises(PluginError, match=r"Index\(plugins="):
            index.query(QUERY)
        note = index.add(descriptors="glcm").notes[0]
    assert "color was dropped, glcm:levels=16 became glcm, browning was dropped" in note
