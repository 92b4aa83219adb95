"""The graph of SigLIP's text tower, for a row of 64 token numbers."""

from dataclasses import replace

import numpy as np
from onnx import TensorProto

from retriever_plugins.networks.dense import in_bytes_by_row, in_floats
from retriever_plugins.networks.graph import TOKENS, Weights
from retriever_plugins.networks.siglip_image import LAYERS, LAYOUT
from retriever_plugins.networks.transformer import Transformer

TOWER = "text_model"


def build(weights: Weights) -> bytes:
    """Outputs the words' embedding, which is made from the last token."""
    network = Transformer(weights, LAYOUT, in_bytes_by_row)
    g, name = network.graph, f"{TOWER}.embeddings"
    table = weights[f"{name}.token_embedding.weight"].astype(np.float16)
    x = g("Cast", g("Gather", table, TOKENS.name), to=TensorProto.FLOAT)
    x = g("Add", x, weights[f"{name}.position_embedding.weight"][None])
    for number in range(LAYERS):
        x = network.layer(x, f"{TOWER}.encoder.layers.{number}")
    last = network.norm(
        g("Gather", x, np.array([-1], np.int64), axis=1), f"{TOWER}.final_layer_norm"
    )
    return g.serialise([replace(network, product=in_floats).dense(last, f"{TOWER}.head")], TOKENS)
