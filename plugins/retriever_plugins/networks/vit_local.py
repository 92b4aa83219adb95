"""The graph of DINOv2's features for every patch, at any size and with 8-bit weights."""

import numpy as np

from retriever_plugins.networks.dense import in_bytes
from retriever_plugins.networks.graph import Weights
from retriever_plugins.networks.transformer import Transformer
from retriever_plugins.networks.vit import LAYOUT, TRAINED_CELLS, WIDTH, embedded_patches

# An early layer sees stains and fine cracks, and the last one wrong shapes. Each alone finds
# defects about three points of AUROC worse than they do together.
OUTPUT_LAYERS = (3, 11)


def build(weights: Weights) -> bytes:
    """Outputs a row for the class token and then for each patch, with the layers side by side."""
    network = Transformer(weights, LAYOUT, in_bytes)
    g, patches = network.graph, embedded_patches(network)
    positions = weights["embeddings.position_embeddings"][0]
    trained = positions[1:].T.reshape(1, WIDTH, TRAINED_CELLS, TRAINED_CELLS)
    resampled = g("Resize", trained, "", "", g("Shape", patches), mode="cubic")
    first = weights["embeddings.cls_token"] + positions[:1]
    x = g("Concat", first, network.rows(g("Add", patches, resampled)), axis=1)
    parts = []
    for number in range(max(OUTPUT_LAYERS) + 1):
        x = network.layer(x, f"encoder.layer.{number}")
        if number in OUTPUT_LAYERS:
            parts.append(g("Squeeze", network.norm(x, "layernorm"), np.array([0], np.int64)))
    return g.serialise(parts)
