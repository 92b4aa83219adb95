"""Build a network's graph from its publisher's weights once, and run it from the cache."""

import contextlib
import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, cast

import cv2
import numpy as np

from retriever import Array
from retriever_plugins.networks.files import Published, in_cache, saving
from retriever_plugins.networks.runtime import Session


@dataclass(frozen=True)
class Network:
    """A published network. `builder` names the module here that makes its graph."""

    repository: str
    revision: str
    sha256: str
    builder: str
    version: int
    megabytes: int | None = None

    @property
    def weights(self) -> Published:
        return Published(self.repository, self.revision, self.sha256, megabytes=self.megabytes)

    @property
    def graph(self) -> Path:
        return in_cache(f"{self.builder}-{self.version}-{self.sha256[:16]}.onnx")

    @property
    def session(self) -> Session:
        return _session(self, os.environ.get("RETRIEVER_CACHE"))

    def prepare(self) -> str:
        self.session  # noqa: B018  Loading it shows that it is whole.
        return self.sha256

    def build(self) -> None:
        build = import_module(f"{__package__}.{self.builder}").build
        graph = build(_Tensors(self.weights.find()))
        with saving(self.graph) as file:
            file.write(graph)

    def run(self, rgb: Array) -> Array:
        """The first row of the output, which is all that a pooled network has."""
        pooled: Array = self.rows(rgb)[0]
        return pooled

    def rows(self, rgb: Array) -> Array:
        planes = np.empty((1, 3, *rgb.shape[:2]), np.uint8)
        cv2.split(rgb, list(planes[0]))
        return self.session.run(planes)


@cache
def _session(network: Network, _cache_folder: str | None) -> Session:
    if network.graph.exists():
        with contextlib.suppress(Exception):  # A damaged graph is built again.
            return Session(network.graph)
    network.build()
    return Session(network.graph)


class _Tensors(Mapping[str, Array]):
    """Opens the file for each tensor, so that what has been read does not stay in memory."""

    def __init__(self, path: Path) -> None:
        from safetensors import safe_open

        self._open = cast(Callable[[], Any], lambda: safe_open(path, "numpy"))
        self._names = dict.fromkeys(self._open().keys())

    def __getitem__(self, name: str) -> Array:
        if name not in self._names:
            raise KeyError(name)
        tensor: Array = self._open().get_tensor(name)
        return tensor

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)
