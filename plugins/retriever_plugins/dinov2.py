"""DINOv2-small, a self-supervised vision transformer."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from retriever import Array, Descriptor, Grid, LocalFeatures, Picture
from retriever_plugins.networks.published import Network

NETWORK = Network(
    repository="facebook/dinov2-small",
    revision="ed25f3a31f01632728cabb09d1542f84ab7b0056",
    sha256="ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
    builder="vit",
    version=1,
    megabytes=88,
    form="8bit",
    suits_gpu=True,
)
LOCAL_NETWORK = replace(NETWORK, builder="vit_local", version=1, form="", suits_gpu=False)
PATCH, WIDTH = 14, 384
# With 400 cells no more defects are found, and with 121 they are pointed at less well.
CELLS = 256


@dataclass(frozen=True)
class Dinov2(Descriptor):
    """A large, slow network on the upright object: its class token, and pooled patches."""

    version = NETWORK.version
    standardize = True
    half_precision = True
    weight = 1.2

    def prepare(self) -> str:
        return NETWORK.prepare()

    @property
    def is_on_gpu(self) -> bool:
        return NETWORK.is_on_gpu

    def describe(self, picture: Picture) -> Array:
        return self.describe_many([picture])[0]

    def describe_many(self, pictures: Sequence[Picture]) -> list[Array]:
        return NETWORK.run_many([picture.crop for picture in pictures])

    def prepare_local(self) -> str:
        return f"{LOCAL_NETWORK.version}-{LOCAL_NETWORK.prepare()}"

    def describe_locally(self, picture: Picture) -> LocalFeatures:
        grid = Grid.of(picture, CELLS, PATCH)
        values = LOCAL_NETWORK.rows(grid.rgb)[1:].reshape(*grid.inside.shape, -1, WIDTH)
        return LocalFeatures(values / np.linalg.norm(values, axis=3, keepdims=True), grid)
