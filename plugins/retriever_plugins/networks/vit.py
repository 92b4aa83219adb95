"""The graph of DINOv2's small vision transformer."""

import cv2
import numpy as np

from retriever import Array
from retriever_plugins.networks.graph import IMAGENET_STD, Graph

PATCH, WIDTH, HEADS, LAYERS = 14, 384, 6, 12
CELLS = 16  # So the picture must be 224 pixels a side.
TEXTURE_LAYER = 8


def build(weights: dict[str, Array]) -> bytes:
    """Outputs the ninth layer's patch mean and maximum, the last's maximum, and the class token."""
    g = Graph()

    def norm(x: str, name: str) -> str:
        scale, shift = weights[f"{name}.weight"], weights[f"{name}.bias"]
        return g("LayerNormalization", x, scale, shift, epsilon=1e-6)

    def dense(x: str, name: str, gain: Array | float = 1.0) -> str:
        product = g("MatMul", x, weights[f"{name}.weight"].T * gain)
        return g("Add", product, weights[f"{name}.bias"] * gain)

    def heads(x: str, order: list[int]) -> str:
        return g(
            "Transpose",
            g("Reshape", x, np.array([-1, HEADS, WIDTH // HEADS], np.int64)),
            perm=order,
        )

    embed = "embeddings.patch_embeddings.projection"
    kernel = weights[f"{embed}.weight"] / IMAGENET_STD.reshape(3, 1, 1)
    x = g("Conv", g.centred_input(), kernel, weights[f"{embed}.bias"], strides=[PATCH, PATCH])
    x = g("Transpose", g("Reshape", x, np.array([WIDTH, -1], np.int64)))
    x = g("Concat", weights["embeddings.cls_token"][0], x, axis=0)
    x = g("Add", x, _positions(weights["embeddings.position_embeddings"][0], CELLS))
    parts = []
    first, one, end = (np.array([n], np.int64) for n in (0, 1, 2**31))
    for number in range(LAYERS):
        layer = f"encoder.layer.{number}"
        y, attention = norm(x, f"{layer}.norm1"), f"{layer}.attention.attention"
        query = heads(dense(y, f"{attention}.query", (WIDTH // HEADS) ** -0.5), [1, 0, 2])
        key = heads(dense(y, f"{attention}.key"), [1, 2, 0])
        value = heads(dense(y, f"{attention}.value"), [1, 0, 2])
        y = g("MatMul", g("Softmax", g("MatMul", query, key)), value)
        y = g("Reshape", g("Transpose", y, perm=[1, 0, 2]), np.array([-1, WIDTH], np.int64))
        gain = weights[f"{layer}.layer_scale1.lambda1"]
        x = g("Add", x, dense(y, f"{layer}.attention.output.dense", gain))
        y = g("Gelu", dense(norm(x, f"{layer}.norm2"), f"{layer}.mlp.fc1"))
        x = g("Add", x, dense(y, f"{layer}.mlp.fc2", weights[f"{layer}.layer_scale2.lambda1"]))
        if number in (TEXTURE_LAYER, LAYERS - 1):
            tokens = norm(x, "layernorm")
            patches = g("Slice", tokens, one, end)
            if number == TEXTURE_LAYER:
                parts.append(g("ReduceMean", patches, first))
            parts.append(g("ReduceMax", patches, first))
    return g.serialise([*parts, g("Slice", tokens, first, one)])


def _positions(trained: Array, cells: int) -> Array:
    """The position embeddings, trained on a 37 x 37 grid, resampled for ours."""
    grid = trained[1:].T.reshape(WIDTH, 37, 37)
    planes = [cv2.resize(plane, (cells, cells), interpolation=cv2.INTER_CUBIC) for plane in grid]
    return np.vstack([trained[:1], np.reshape(planes, (WIDTH, -1)).T])
