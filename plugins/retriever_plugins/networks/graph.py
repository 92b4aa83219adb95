"""A small builder for ONNX graphs that take 8-bit RGB pictures, or one row of tokens."""

from collections.abc import Mapping
from itertools import count
from typing import Any

import numpy as np
from onnx import ModelProto, TensorProto, ValueInfoProto, helper, numpy_helper

from retriever import Array

IMAGENET_MEAN = 255 * np.array([0.485, 0.456, 0.406], np.float32)
IMAGENET_STD = 255 * np.array([0.229, 0.224, 0.225], np.float32)
ONNXRUNTIME = "com.microsoft"  # The domain of onnxruntime's own operators.
OPSETS = {"": 20, ONNXRUNTIME: 1}
PLANES = helper.make_tensor_value_info("planes", TensorProto.UINT8, ["batch", 3, "height", "width"])
TOKENS = helper.make_tensor_value_info("tokens", TensorProto.INT64, ["length"])

Weights = Mapping[str, Array]


class Graph:
    """Collects nodes. Calling it adds one, and returns the name of its output."""

    def __init__(self) -> None:
        # Filled in place, since onnx's helpers would copy all the weights twice.
        self._model = ModelProto()
        self._graph = self._model.graph
        self._numbers = count()

    def __call__(self, operator: str, *inputs: str | Array, **attributes: Any) -> str:
        names = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        output = f"{operator}{next(self._numbers)}"
        self._graph.node.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def constant(self, value: Array) -> str:
        name = f"constant{next(self._numbers)}"
        self._graph.initializer.append(numpy_helper.from_array(np.ascontiguousarray(value), name))
        return name

    def centred_input(self, mean: Array = IMAGENET_MEAN) -> str:
        """The picture minus its colours' mean. The first layer's weights take the division."""
        floats = self("Cast", PLANES.name, to=TensorProto.FLOAT)
        return self("Sub", floats, mean.reshape(-1, 1, 1))

    def serialise(self, parts: list[str], given: ValueInfoProto = PLANES) -> bytes:
        """The model whose one output is `parts`, flattened and joined."""
        joined = self("Concat", *(self("Flatten", part) for part in parts), axis=1)
        self._graph.name = "descriptor"
        self._graph.input.append(given)
        self._graph.output.append(helper.make_tensor_value_info(joined, TensorProto.FLOAT, None))
        domains = sorted({node.domain for node in self._graph.node})
        opsets = [helper.make_opsetid(domain, OPSETS[domain]) for domain in domains]
        self._model.opset_import.extend(opsets)
        self._model.ir_version = helper.find_min_ir_version_for(opsets, ignore_unknown=True)
        return bytes(self._model.SerializeToString())
