"""Ways to add `x @ matrix + bias` to a graph, from exact to quick.

Processors without VNNI add the products of each two neighbouring inputs in 16 bits. The integer
weights here are small enough for that never to overflow, so all processors get the same sums.
"""

from collections.abc import Callable

import numpy as np

from retriever import Array
from retriever_plugins.networks.graph import ONNXRUNTIME, Graph

Dense = Callable[[Graph, str, Array, Array], str]

# What two neighbouring weights may add up to before they are rounded, as inputs reach 255.
LARGEST_PAIR = 127
TINY = np.array([1e-12], np.float32)


def in_floats(g: Graph, x: str, matrix: Array, bias: Array) -> str:
    return g("Add", g("MatMul", x, matrix), bias)


def in_bytes(g: Graph, x: str, matrix: Array, bias: Array) -> str:
    """With one scale for all of `x`."""
    step = np.abs(matrix).max(axis=0) / (LARGEST_PAIR // 2) + TINY
    return _product(g, x, matrix, step, bias)


def in_fine_bytes(g: Graph, x: str, matrix: Array, bias: Array) -> str:
    """With one scale for all of `x`, and weights in the finest steps that cannot overflow."""
    return _product(g, x, matrix, _finest_step(matrix), bias)


def in_bytes_by_row(g: Graph, x: str, matrix: Array, bias: Array) -> str:
    """With a scale for each row of `x`, for networks in which a few tokens dwarf the rest."""
    step = _finest_step(matrix)
    scale = g("Add", g("ReduceMax", g("Abs", x), np.array([-1], np.int64)), TINY)
    return g("Add", g("Mul", _product(g, g("Div", x, scale), matrix, step), scale), bias)


def _finest_step(matrix: Array) -> Array:
    pairs = np.abs(matrix[:-1] + matrix[1:])
    step: Array = np.maximum(np.abs(matrix).max(axis=0), pairs.max(axis=0)) / LARGEST_PAIR + TINY
    return step


def _product(g: Graph, x: str, matrix: Array, step: Array, *bias: Array) -> str:
    whole, zero = np.round(matrix / step).astype(np.int8), np.zeros(len(step), np.int8)
    return g("DynamicQuantizeMatMul", x, whole, step, zero, *bias, domain=ONNXRUNTIME)
