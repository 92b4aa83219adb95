"""A network of the user's own."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from retriever import Array, Descriptor, Picture, resize
from retriever_plugins.networks.runtime import Session

USUAL_SIZE = 224
TYPES = {"tensor(float)": np.float32, "tensor(float16)": np.float16, "tensor(uint8)": np.uint8}


@dataclass(frozen=True)
class OnnxModel(Descriptor):
    """Your own ONNX model: onnx:model=FILE:mean=0.5/0.5/0.5:std=0.5/0.5/0.5

    It gets one RGB picture, scaled to 0..1 and then normalised, with channels first or last as
    its input declares. `size` is for a model that declares none. An output that is a map or a row
    of tokens is averaged.
    """

    model: Path
    size: int = USUAL_SIZE
    mean: tuple[float, ...] = (0.485, 0.456, 0.406)
    std: tuple[float, ...] = (0.229, 0.224, 0.225)
    output: str = ""
    crop: bool = True

    weight = 1.0

    def __post_init__(self) -> None:
        if not self.model.is_file():
            raise ValueError(f"there is no model file at {self.model}")
        if not ({len(self.mean), len(self.std)} <= {1, 3} and all(self.std)):
            raise ValueError("mean and std take one or three numbers, and no std may be 0")
        if not 1 <= self.size <= 2048:
            raise ValueError("size must be 1 to 2048")

    def prepare(self) -> str:
        self.describe(Picture(np.zeros((8, 8, 3), np.uint8)))  # A wrong size fails here, once.
        with self.model.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    def input_files(self) -> list[Path]:
        """The weights that lie outside the model's file, which `prepare` has hashed."""
        data = self.model.read_bytes()
        # Parsing is slow, and onnxruntime's own format is always one file.
        if b"location" not in data or self.model.suffix.lower() == ".ort":
            return []
        import onnx

        names = set(_locations(onnx.load_model_from_string(data)))
        return [self.model.parent / name for name in sorted(names)]

    @cached_property
    def _session(self) -> Session:
        return Session(self.model)

    @property
    def is_on_gpu(self) -> bool:
        return bool(self._session.gpu)

    @cached_property
    def _sides(self) -> tuple[int, int]:
        """Height and width. A free one is declared as a name, as None or as -1."""
        shape = self._session.input.shape
        declared = shape[-3:-1] if shape[-1:] == [3] else shape[-2:]
        fixed = [side if isinstance(side, int) and side > 0 else None for side in declared]
        if self.size not in (USUAL_SIZE, *fixed) and all(fixed):
            raise ValueError(f"its model takes {fixed[1]} x {fixed[0]} pixels, so leave out size")
        return fixed[0] or self.size, fixed[1] or self.size

    def describe(self, picture: Picture) -> Array:
        height, width = self._sides
        view = picture.upright(max(height, width)) if self.crop else picture.photo
        rgb = resize(view, width, height)
        declared = self._session.input
        kind = TYPES[declared.type]
        tensor = rgb if kind is np.uint8 else ((rgb / 255 - self.mean) / self.std).astype(kind)
        channels_last = declared.shape[-1:] == [3]
        batch = tensor[None] if channels_last else tensor.transpose(2, 0, 1)[None]
        found = self._session.run(np.ascontiguousarray(batch), self.output or None)[0]
        if found.ndim == 3 and not channels_last:
            found = found.transpose(1, 2, 0)
        pooled: Array = found.reshape(-1, found.shape[-1]).mean(axis=0)
        return pooled


def _locations(message: Any) -> Iterator[str]:
    """The files that tensors name, at any depth: subgraphs, constants and functions hold some."""
    if message.DESCRIPTOR.name == "TensorProto":
        if message.data_location == message.EXTERNAL:
            yield from (entry.value for entry in message.external_data if entry.key == "location")
        return
    for field, value in message.ListFields():
        if field.message_type:
            for inner in [value] if hasattr(value, "ListFields") else value:
                yield from _locations(inner)
