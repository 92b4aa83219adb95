"""The layers of a transformer's encoder, which DINOv2 and both of SigLIP's towers are made of."""

from dataclasses import dataclass, field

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
    """Adds a network's parts to its graph. Tensors have a row for each token."""

    weights: Weights
    layout: Layout
    product: Dense = in_floats
    graph: Graph = field(default_factory=Graph)

    def rows(self, patches: str) -> str:
        """A token for each place of a convolution's output."""
        g = self.graph
        return g("Transpose", g("Reshape", patches, np.array([self.layout.width, -1], np.int64)))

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
        queries = self._heads(self.dense(asking, query, HEAD_WIDTH**-0.5), [1, 0, 2])
        keys = self._heads(self.dense(x, key), [1, 2, 0])
        values = self._heads(self.dense(x, value), [1, 0, 2])
        y = g("MatMul", g("Softmax", g("MatMul", queries, keys)), values)
        shape = np.array([-1, self.layout.width], np.int64)
        return g("Reshape", g("Transpose", y, perm=[1, 0, 2]), shape)

    def perceptron(self, x: str, norm: str, name: str, gain: Array | float = 1.0) -> str:
        g = self.graph
        y = g("Gelu", self.dense(self.norm(x, norm), f"{name}.fc1"), approximate=self.layout.gelu)
        return g("Add", x, self.dense(y, f"{name}.fc2", gain))

    def norm(self, x: str, name: str) -> str:
        scale, shift = self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
        return self.graph("LayerNormalization", x, scale, shift, epsilon=1e-6)

    def dense(self, x: str, name: str, gain: Array | float = 1.0) -> str:
        matrix, bias = self.weights[f"{name}.weight"].T, self.weights[f"{name}.bias"]
        return self.product(self.graph, x, matrix * gain, bias * gain)

    def _heads(self, x: str, order: list[int]) -> str:
        shape = np.array([-1, self.layout.width // HEAD_WIDTH, HEAD_WIDTH], np.int64)
        return self.graph("Transpose", self.graph("Reshape", x, shape), perm=order)
