"""The graph of DINOv2's small vision transformer."""

import cv2
import numpy as np

from retriever import Array
from retriever_plugins.networks.graph import IMAGENET_STD, Weights
from retriever_plugins.networks.transformer import Layout, Transformer

PATCH, WIDTH, LAYERS = 14, 384, 12
CELLS = 16  # So the picture must be 224 pixels a side.
TEXTURE_LAYER = 8
TRAINED_CELLS = 37
LAYOUT = Layout(
    width=WIDTH,
    gelu="none",
    norms=("norm1", "norm2"),
    attention=(
        "attention.attention.query",
        "attention.attention.key",
        "attention.attention.value",
        "attention.output.dense",
    ),
    gains=("layer_scale1.lambda1", "layer_scale2.lambda1"),
)


def embedded_patches(network: Transformer) -> str:
    """The picture's patches: 1 x `WIDTH` x rows x columns."""
    g, name = network.graph, "embeddings.patch_embeddings.projection"
    kernel = network.weights[f"{name}.weight"] / IMAGENET_STD.reshape(3, 1, 1)
    bias = network.weights[f"{name}.bias"]
    return g("Conv", g.centred_input(), kernel, bias, strides=[PATCH, PATCH])


def build(weights: Weights) -> bytes:
    """Outputs the ninth layer's patch mean and maximum, the last's maximum, and the class token."""
    network = Transformer(weights, LAYOUT)
    g = network.graph
    rows = network.rows(embedded_patches(network))
    x = g("Concat", weights["embeddings.cls_token"][0], rows, axis=0)
    x = g("Add", x, _positions(weights["embeddings.position_embeddings"][0], CELLS))
    parts = []
    first, one, end = (np.array([n], np.int64) for n in (0, 1, 2**31))
    for number in range(LAYERS):
        x = network.layer(x, f"encoder.layer.{number}")
        if number in (TEXTURE_LAYER, LAYERS - 1):
            tokens = network.norm(x, "layernorm")
            patches = g("Slice", tokens, one, end)
            if number == TEXTURE_LAYER:
                parts.append(g("ReduceMean", patches, first))
            parts.append(g("ReduceMax", patches, first))
    return g.serialise([*parts, g("Slice", tokens, first, one)])


def _positions(trained: Array, cells: int) -> Array:
    """The position embeddings, trained on a 37 x 37 grid, resampled for ours."""
    grid = trained[1:].T.reshape(WIDTH, TRAINED_CELLS, TRAINED_CELLS)
    planes = [cv2.resize(plane, (cells, cells), interpolation=cv2.INTER_CUBIC) for plane in grid]
    return np.vstack([trained[:1], np.reshape(planes, (WIDTH, -1)).T])
