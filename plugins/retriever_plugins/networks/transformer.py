"""The layers of a transformer's encoder, which DINOv2 and both of SigLIP's towers are made of."""

from dataclasses import dataclass, field, replace

import numpy as np

from retriever import Array
from retriever_plugins.networks.dense import Dense, in_floats
from retriever_plugins.networks.graph import Graph, Weights

HEAD_WIDTH = 64


@dataclass(frozen=True)
class Layout:
    """A network's width and kind of GELU, and what its publisher calls a layer's weights.

    Attributes:
        norms, gains: for the attention, and then for the perceptron. Not all networks have gains.
        attention: the dense layers of its query, key, value and output.
    """

    width: int
    gelu: str
    norms: tuple[str, str]
    attention: tuple[str, str, str, str]
    gains: tuple[str | None, str | None] = (None, None)


@dataclass(frozen=True)
class Transformer:
    """Adds a network's parts to its graph. Tensors are pictures x tokens x width.

    `wide_product` is for the perceptron's second layer, if that is not to use `product`.
    """

    weights: Weights
    layout: Layout
    product: Dense = in_floats
    wide_product: Dense | None = None
    graph: Graph = field(default_factory=Graph)

    def rows(self, patches: str) -> str:
        """A token for each place of a convolution's output."""
        g, shape = self.graph, np.array([0, self.layout.width, -1], np.int64)
        return g("Transpose", g("Reshape", patches, shape), perm=[0, 2, 1])

    def layer(self, x: str, name: str) -> str:
        g, layout = self.graph, self.layout
        *inputs, output = (f"{name}.{part}" for part in layout.attention)
        gains = [self.weights[f"{name}.{part}"] if part else 1.0 for part in layout.gains]
        y = self.norm(x, f"{name}.{layout.norms[0]}")
        x = g("Add", x, self.dense(self.attend(y, y, *inputs), output, gains[0]))
        return self.perceptron(x, f"{name}.{layout.norms[1]}", f"{name}.mlp", gains[1])

    def attend(self, asking: str, x: str, query: str, key: str, value: str) -> str:
        """What each row of `asking` gathers from `x`, through the three named dense layers."""
        g = self.graph
        queries = self._heads(self.dense(asking, query, HEAD_WIDTH**-0.5), [0, 2, 1, 3])
        keys = self._heads(self.dense(x, key), [0, 2, 3, 1])
        values = self._heads(self.dense(x, value), [0, 2, 1, 3])
        y = g("MatMul", g("Softmax", g("MatMul", queries, keys)), values)
        shape = np.array([0, -1, self.layout.width], np.int64)
        return g("Reshape", g("Transpose", y, perm=[0, 2, 1, 3]), shape)

    def perceptron(self, x: str, norm: str, name: str, gain: Array | float = 1.0) -> str:
        g = self.graph
        y = g("Gelu", self.dense(self.norm(x, norm), f"{name}.fc1"), approximate=self.layout.gelu)
        wide = replace(self, product=self.wide_product or self.product)
        return g("Add", x, wide.dense(y, f"{name}.fc2", gain))

    def norm(self, x: str, name: str) -> str:
        scale, shift = self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
        return self.graph("LayerNormalization", x, scale, shift, epsilon=1e-6)

    def dense(self, x: str, name: str, gain: Array | float = 1.0) -> str:
        matrix, bias = self.weights[f"{name}.weight"].T, self.weights[f"{name}.bias"]
        return self.product(self.graph, x, matrix * gain, bias * gain)

    def _heads(self, x: str, order: list[int]) -> str:
        shape = np.array([0, -1, self.layout.width // HEAD_WIDTH, HEAD_WIDTH], np.int64)
        return self.graph("Transpose", self.graph("Reshape", x, shape), perm=order)
