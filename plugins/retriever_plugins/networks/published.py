"""Build a network's graph from its publisher's weights once, and run it from the cache."""

import contextlib
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, cast

import cv2
import numpy as np

from retriever import Array
from retriever_plugins.networks.files import Published, in_cache, saving
from retriever_plugins.networks.runtime import Session, working_gpu

GPU_FORM = "gpu"


@dataclass(frozen=True)
class Network:
    """A published network.

    Attributes:
        builder: the module here whose `build` makes its graph.
        form: sets apart graphs of one `version`, whose numbers differ only by rounding.
        suits_gpu: whether to use one. If `build` has 8-bit layers, which only a CPU runs, the
            builder has a `build_exact` too.
        at_once: the pictures in one run on a CPU. 8-bit layers take one, since they would round
            each by the others' range.
    """

    repository: str
    revision: str
    sha256: str
    builder: str
    version: int
    megabytes: int | None = None
    form: str = ""
    suits_gpu: bool = False
    at_once: int = 1

    @property
    def weights(self) -> Published:
        return Published(self.repository, self.revision, self.sha256, megabytes=self.megabytes)

    @property
    def graph(self) -> Path:
        name = f"{self.builder}-{self.version}-{self.sha256[:16]}-{self.form}".rstrip("-")
        return in_cache(f"{name}.onnx")

    @property
    def is_on_gpu(self) -> bool:
        return bool(self.suits_gpu and working_gpu() and self.session.gpu)

    @property
    def session(self) -> Session:
        network = replace(self, form=GPU_FORM) if self.suits_gpu and working_gpu() else self
        return _session(network, os.environ.get("RETRIEVER_CACHE"))

    def prepare(self) -> str:
        self.session  # noqa: B018  Loading it shows that it is whole.
        return self.sha256

    def build(self) -> None:
        builder = import_module(f"{__package__}.{self.builder}")
        is_exact = self.form == GPU_FORM and hasattr(builder, "build_exact")
        graph = (builder.build_exact if is_exact else builder.build)(_Tensors(self.weights.find()))
        with saving(self.graph) as file:
            file.write(graph)

    def run(self, rgb: Array) -> Array:
        """The first row of the output, which is all that a pooled network has."""
        pooled: Array = self.rows(rgb)[0]
        return pooled

    def run_many(self, views: Sequence[Array]) -> list[Array]:
        """As `run` for each. A GPU takes all of one size together."""
        session, pooled = self.session, dict[int, Array]()
        at_once = len(views) if session.gpu else 1 if session.input.shape[0] == 1 else self.at_once
        for shape in {view.shape for view in views}:
            alike = [n for n, view in enumerate(views) if view.shape == shape]
            for part in (alike[n : n + at_once] for n in range(0, len(alike), at_once)):
                batch = _planes([views[n] for n in part])
                pooled.update(zip(part, session.run(batch), strict=True))
        return [pooled[n] for n in range(len(views))]

    def rows(self, rgb: Array) -> Array:
        return self.session.run(_planes([rgb]))


def _planes(views: Sequence[Array]) -> Array:
    batch = np.empty((len(views), 3, *views[0].shape[:2]), np.uint8)
    for view, planes in zip(views, batch, strict=True):
        cv2.split(view, list(planes))
    return batch


@cache
def _session(network: Network, _cache_folder: str | None) -> Session:
    is_for_gpu = network.form == GPU_FORM
    if network.graph.exists():
        with contextlib.suppress(Exception):  # A damaged graph is built again.
            return Session(network.graph, is_for_gpu)
    plain = replace(network, form="")
    # The weights may be gone since an index was made with the plain form, which needs no download.
    is_variant = network.form and not is_for_gpu
    if is_variant and plain.graph.exists() and not network.weights.is_at_hand():
        return _session(plain, _cache_folder)
    network.build()
    return Session(network.graph, is_for_gpu)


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
