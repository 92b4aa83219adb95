"""The graph of SigLIP's image tower, for a picture of 224 pixels a side."""

from dataclasses import replace

import numpy as np

from retriever_plugins.networks.dense import in_bytes_by_row, in_floats
from retriever_plugins.networks.graph import Weights
from retriever_plugins.networks.transformer import Layout, Transformer

PATCH, LAYERS = 16, 12
# The first layer is hurt most by rounding, on dark and plain grounds above all. Keeping it in
# floats takes an eighth more time, and raises the worst photos' cosine from 0.96 to 0.99.
EXACT_LAYERS = 1
MID_GREY = np.array([127.5], np.float32)
LAYOUT = Layout(
    width=768,
    gelu="tanh",
    norms=("layer_norm1", "layer_norm2"),
    attention=("self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj", "self_attn.out_proj"),
)
TOWER = "vision_model"


def build(weights: Weights) -> bytes:
    """Outputs the picture's embedding."""
    return _built(Transformer(weights, LAYOUT, in_bytes_by_row))


def build_exact(weights: Weights) -> bytes:
    return _built(Transformer(weights, LAYOUT))


def _built(network: Transformer) -> bytes:
    weights, exact = network.weights, replace(network, product=in_floats)
    g, name = network.graph, f"{TOWER}.embeddings"
    kernel, bias = (weights[f"{name}.patch_embedding.{part}"] for part in ("weight", "bias"))
    patches = g("Conv", g.centred_input(MID_GREY), kernel / MID_GREY, bias, strides=[PATCH, PATCH])
    x = g("Add", network.rows(patches), weights[f"{name}.position_embedding.weight"])
    for number in range(LAYERS):
        x = (exact if number < EXACT_LAYERS else network).layer(
            x, f"{TOWER}.encoder.layers.{number}"
        )
    return g.serialise([_pooled(exact, network.norm(x, f"{TOWER}.post_layernorm"))])


def _pooled(network: Transformer, x: str) -> str:
    """One learned token attends to all the patches."""
    weights, head, parts = network.weights, f"{TOWER}.head", ("query", "key", "value")
    # The publisher stacks these three layers into one.
    unstacked = {
        f"{part}.{kind}": values
        for kind in ("weight", "bias")
        for part, values in zip(
            parts, np.split(weights[f"{head}.attention.in_proj_{kind}"], 3), strict=True
        )
    }
    probe = network.graph.constant(weights[f"{head}.probe"])
    y = replace(network, weights=unstacked).attend(probe, x, *parts)
    y = network.dense(y, f"{head}.attention.out_proj")
    return network.perceptron(y, f"{head}.layernorm", f"{head}.mlp")
