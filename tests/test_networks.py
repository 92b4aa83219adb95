"""The networks against their publishers' code, and how their weights are had."""

import http.server
import os
import subprocess
import sys
import threading
from importlib import import_module
from pathlib import Path

import numpy as np
import onnx
import pytest
from PIL import Image

from retriever import Index, PluginError, check_descriptor
from retriever_plugins import dinov2, mobilenet
from retriever_plugins.networks import published, vit
from support import QUERY, SAMPLES, nut

pytestmark = pytest.mark.usefixtures("without_pool")

RECORDED = np.load(Path(__file__).parent / "fixtures/networks.npz")


@pytest.mark.parametrize("name", ["mobilenet", "mobilenet_large", "dinov2"])
def test_outputs_match_those_recorded_from_timm_and_transformers(name, network):
    assert check_descriptor(network(name.replace("_", "-"))).passed
    graph = import_module(f"retriever_plugins.{name}").NETWORK
    least = 0.995 if graph.form == "8bit" else 0.9999
    for sample, expected in zip(RECORDED["names"], RECORDED[name].astype(float), strict=True):
        found = graph.run(np.asarray(Image.open(SAMPLES / f"queries/{sample}.jpg")))
        for ours, theirs in zip(np.array_split(found, 4), np.array_split(expected, 4), strict=True):
            assert ours @ theirs / np.linalg.norm(ours) / np.linalg.norm(theirs) > least


@pytest.fixture
def hub(tmp_path):
    """The environment of a machine with empty caches, whose hub refuses and counts requests."""
    requests = []

    class Refusing(http.server.BaseHTTPRequestHandler):
        def do_HEAD(self):
            requests.append((self.path, dict(self.headers)))
            self.send_error(503)

        do_GET = do_POST = do_HEAD

    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Refusing)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield (
        {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HUB_CACHE": str(tmp_path / "hub"),
            "HF_TOKEN": "hf_secret",
            "RETRIEVER_CACHE": str(tmp_path / "cache"),
            "RETRIEVER_WEIGHTS": "",
        },
        requests,
    )
    server.shutdown()
    server.server_close()


@pytest.fixture
def weights(network, tmp_path):
    network("mobilenet")
    (tmp_path / "weights").mkdir()
    (tmp_path / "weights/model.safetensors").write_bytes(
        mobilenet.NETWORK.weights.find().read_bytes()
    )
    return {"RETRIEVER_WEIGHTS": str(tmp_path / "weights")}


def test_offline_the_default_is_classic_until_the_weights_arrive(cli, photos, hub, weights):
    offline, requests = hub
    assert "preset classic" in cli("index", photos, env=offline).stderr
    assert "mobilenet" not in Index().info().descriptors
    assert [path.rpartition("/")[2] for path, _ in requests] == ["model.safetensors"]
    assert "hf_secret" not in str(requests)

    cli("index", env=offline | weights)
    assert "mobilenet" in Index().info().descriptors
    assert cli.records("query", nut(), env=offline)[0]["matches"][0]["similarity"] == 1
    assert len(requests) == 1, "with a cached graph, no run touches the network"


def test_a_named_preset_is_not_quietly_replaced(cli, photos, hub):
    assert (
        "RETRIEVER_WEIGHTS"
        in cli("index", photos, "--preset", "balanced", env=hub[0], status=1).stderr
    )
    assert not Index().path.exists()


def test_wrong_weights_are_refused_and_a_damaged_graph_is_rebuilt(cli, hub, weights, tmp_path):
    env = hub[0] | weights
    cli("plugins", "check", "mobilenet", env=env)
    (graph,) = (tmp_path / "cache").iterdir()
    whole = graph.read_bytes()
    graph.write_bytes(whole[:1000])
    cli("plugins", "check", "mobilenet", env=env)
    assert graph.read_bytes() == whole
    graph.unlink()
    (tmp_path / "weights/model.safetensors").write_bytes(b"other")
    assert "SHA-256" in cli("plugins", "check", "mobilenet", env=env, status=1).stderr


def test_an_index_of_the_exact_dinov2_answers_without_its_weights(network, monkeypatch, tmp_path):
    network("dinov2")
    weights = published._Tensors(dinov2.NETWORK.weights.find())
    monkeypatch.setenv("RETRIEVER_CACHE", str(tmp_path))
    monkeypatch.setenv("RETRIEVER_WEIGHTS", str(tmp_path))
    (tmp_path / "vit-1-ae1e99fcefd534ed.onnx").write_bytes(vit.build_exact(weights))
    found = dinov2.NETWORK.run(
        np.asarray(Image.open(SAMPLES / f"queries/{RECORDED['names'][0]}.jpg"))
    )
    assert found == pytest.approx(RECORDED["dinov2"][0], abs=0.05)


def test_telemetry_is_off_before_the_libraries_load():
    program = (
        "import sys, os, retriever_plugins.networks.runtime\n"
        "assert 'onnxruntime' not in sys.modules and os.environ['ORT_DISABLE_TELEMETRY'] == '1'\n"
        "from huggingface_hub import constants; assert constants.HF_HUB_DISABLE_TELEMETRY"
    )
    env = os.environ | {"ORT_DISABLE_TELEMETRY": "0", "HF_HUB_DISABLE_TELEMETRY": "0"}
    assert subprocess.run([sys.executable, "-c", program], env=env).returncode == 0


def write_model(shape, operator="Identity"):
    graph = f"own (float{shape} x) => (float{shape} y) {{ y = {operator}(x) }}"
    text = '<ir_version: 9, opset_import: ["": 20]> ' + graph
    onnx.save(onnx.parser.parse_model(text), "own.onnx")


@pytest.mark.parametrize(
    "shape",
    [[1, 3, 8, 8], [1, 8, 8, 3], [1, 3, 6, 10]],
    ids=["channels-first", "channels-last", "wide"],
)
def test_an_own_model_gets_its_size_and_normalisation(shape, tmp_path):
    write_model(shape)
    (tmp_path / "flat").mkdir()
    Image.new("RGB", (40, 30), (255, 102, 0)).save("flat/a.png")
    with Index() as index:
        index.add("flat", descriptors="onnx:model=own.onnx:mean=0.5/0.2/0:std=0.5")
        assert index.export().vectors["onnx"][0] == pytest.approx([1, 0.4, 0], abs=1e-6)


def test_a_changed_model_file_is_noticed(photos):
    write_model([1, 3, 8, 8])
    with pytest.raises(PluginError, match="'onnx' is broken"):
        Index().add(photos, descriptors="onnx:model=own.onnx:size=9")
    with Index() as index:
        index.add(photos, descriptors="onnx:model=own.onnx:size=8")
    write_model([1, 3, 8, 8], "Relu")
    with Index() as index, pytest.raises(PluginError, match="another file"):
        index.query(QUERY)
