"""The graph of DINOv2's small vision transformer."""

import cv2
import numpy as np

from retriever import Array
from retriever_plugins.networks.dense import in_bytes_by_row, in_fine_bytes
from retriever_plugins.networks.graph import IMAGENET_STD, Weights
from retriever_plugins.networks.transformer import Layout, Transformer

PATCH, WIDTH, LAYERS = 14, 384, 12
CELLS = 16  # So the picture must be 224 pixels a side.
TEXTURE_LAYER = 8
# Rounding hurts the first layer most: in floats it raises the cosine to the exact vectors from
# 0.997 to 0.999, for a tenth more time.
EXACT_LAYERS = 1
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
    """The picture's patches: pictures x `WIDTH` x rows x columns."""
    g, name = network.graph, "embeddings.patch_embeddings.projection"
    kernel = network.weights[f"{name}.weight"] / IMAGENET_STD.reshape(3, 1, 1)
    bias = network.weights[f"{name}.bias"]
    return g("Conv", g.centred_input(), kernel, bias, strides=[PATCH, PATCH])


def build(weights: Weights) -> bytes:
    """Outputs the ninth layer's patch mean and maximum, the last's maximum, and the class token."""
    return _built(Transformer(weights, LAYOUT, in_fine_bytes, in_bytes_by_row))


def build_exact(weights: Weights) -> bytes:
    return _built(Transformer(weights, LAYOUT))


def _built(network: Transformer) -> bytes:
    g, weights = network.graph, network.weights
    exact = Transformer(weights, LAYOUT, graph=g)
    positions = _positions(weights["embeddings.position_embeddings"][0], CELLS)
    positions[0] += weights["embeddings.cls_token"][0, 0]
    one_row_before = np.array([0, 1, 0, 0, 0, 0], np.int64)
    x = g("Add", g("Pad", network.rows(embedded_patches(network)), one_row_before), positions)
    parts = []
    first, one, end = (np.array([n], np.int64) for n in (0, 1, 2**31))
    for number in range(LAYERS):
        x = (exact if number < EXACT_LAYERS else network).layer(x, f"encoder.layer.{number}")
        if number in (TEXTURE_LAYER, LAYERS - 1):
            tokens = network.norm(x, "layernorm")
            patches = g("Slice", tokens, one, end, one)
            if number == TEXTURE_LAYER:
                parts.append(g("ReduceMean", patches, one))
            parts.append(g("ReduceMax", patches, one))
    return g.serialise([*parts, g("Slice", tokens, first, one, one)])


def _positions(trained: Array, cells: int) -> Array:
    """The position embeddings, trained on a 37 x 37 grid, resampled for ours."""
    grid = trained[1:].T.reshape(WIDTH, TRAINED_CELLS, TRAINED_CELLS)
    planes = [cv2.resize(plane, (cells, cells), interpolation=cv2.INTER_CUBIC) for plane in grid]
    return np.vstack([trained[:1], np.reshape(planes, (WIDTH, -1)).T])
