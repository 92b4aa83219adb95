"""The way to a GPU and back. The CPU's provider stands in for one that works."""

import os
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from PIL import Image

from retriever import Index, Picture
from retriever_plugins.networks import published, runtime
from support import SAMPLES

pytestmark = pytest.mark.filterwarnings("ignore:.*provider:UserWarning")


@pytest.fixture(autouse=True)
def nothing_remembered(monkeypatch):
    monkeypatch.delenv("RETRIEVER_GPU", raising=False)
    runtime.working_gpu.cache_clear()
    yield
    runtime.working_gpu.cache_clear()
    published._session.cache_clear()


@pytest.fixture
def model(tmp_path):
    text = '<ir_version: 9, opset_import: ["": 20]> own (float[2] x) => (float[2] y) { y = Neg(x) }'
    onnx.save(onnx.parser.parse_model(text), tmp_path / "own.onnx")
    return tmp_path / "own.onnx"


def offer(monkeypatch, *providers):
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [*providers, runtime.CPU])


def test_a_gpu_that_does_not_start_is_named_once(model, monkeypatch, caplog, capsys):
    offer(monkeypatch, "MIGraphXExecutionProvider")
    for _ in range(2):
        assert runtime.Session(model).run(np.ones(2, "f4")).tolist() == [-1, -1]
    (said,) = caplog.messages
    assert "Using the CPU" in said and "MIGraphX" in said
    assert not capsys.readouterr().out


def test_the_gpu_can_be_declined_and_a_cloud_provider_is_never_tried(monkeypatch, caplog):
    offer(monkeypatch, "AzureExecutionProvider")
    assert runtime.working_gpu.__wrapped__() is None
    offer(monkeypatch, runtime.CUDA)
    monkeypatch.setenv("RETRIEVER_GPU", "0")
    assert runtime.working_gpu() is None and not caplog.text


def test_an_overwritten_gpu_package_is_noticed(monkeypatch, caplog, tmp_path):
    offer(monkeypatch)
    (tmp_path / "onnxruntime_gpu-1.0.dist-info").mkdir()
    monkeypatch.syspath_prepend(tmp_path)
    assert runtime.working_gpu() is None
    assert "overwritten onnxruntime-gpu" in caplog.text


def test_a_failing_gpu_is_left_but_not_for_a_bad_input(model, monkeypatch, caplog):
    monkeypatch.setattr(runtime, "GPUS", {runtime.CPU: {}})
    session = runtime.Session(model)
    with pytest.raises(Exception, match="invalid dimensions"):
        session.run(np.ones(3, "f4"))
    assert session.gpu and not caplog.text

    def fail(*_):
        raise RuntimeError("std::conditional_t<> CUDA failure 2: out of memory ; GPU=0")

    monkeypatch.setattr(session._session, "run", fail)
    assert session.run(np.ones(2, "f4")).tolist() == [-1, -1]
    assert not session.gpu and "own.onnx: CUDA failure 2: out of memory)" in caplog.text


@pytest.mark.parametrize("name", ["mobilenet", "mobilenet-large", "dinov2", "siglip"])
def test_a_batch_gives_each_picture_its_own_vector(name, network, monkeypatch):
    files = [SAMPLES / f"queries/{one}.jpg" for one in ("raw-whole", "raw-broken")]
    pictures = [Picture(np.asarray(Image.open(file))) for file in files]
    pictures.insert(1, Picture(pictures[0].rgb[50:110, 50:110]))
    descriptor = network(name)
    alone = np.array([descriptor.describe(picture) for picture in pictures])
    monkeypatch.setattr(runtime, "GPUS", {runtime.CPU: {}})
    runtime.working_gpu.cache_clear()
    assert descriptor.is_on_gpu
    together = np.array(descriptor.describe_many(pictures))
    assert together[2] == pytest.approx(descriptor.describe(pictures[2]), abs=1e-4)
    assert (np.linalg.norm(together - alone, axis=1) < 0.1 * np.linalg.norm(alone, axis=1)).all()


def test_on_a_cpu_no_bit_depends_on_the_batch(network):
    files = sorted((SAMPLES / "queries").glob("*.jpg"))[:5]
    pictures = [Picture(np.asarray(Image.open(file))) for file in files]
    mobilenet = network("mobilenet")
    alone = [mobilenet.describe(picture) for picture in pictures]
    assert np.array_equal(mobilenet.describe_many(pictures), alone)


def test_only_the_main_process_uses_the_gpu(photos):
    Path("where.py").write_text(
        "import os\nfrom retriever import Descriptor\n"
        "class Where(Descriptor):\n"
        "    is_on_gpu = 'RETRIEVER_GPU' not in os.environ\n"
        "    def describe(self, picture): return [os.getpid(), picture.gray.mean()]\n"
    )
    with Index() as index:
        index.add(photos, descriptors="color,./where.py", workers=1)
        vectors = index.export().vectors
    assert set(vectors["where"][:, 0]) == {os.getpid()}
    assert len(set(vectors["where"][:, 1])) > 1 and np.isfinite(vectors["color"]).all()
