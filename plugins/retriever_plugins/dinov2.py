"""DINOv2-small, a self-supervised vision transformer."""

from dataclasses import dataclass

from retriever import Array, Descriptor, Picture
from retriever_plugins.networks.published import Network

NETWORK = Network(
    repository="facebook/dinov2-small",
    revision="ed25f3a31f01632728cabb09d1542f84ab7b0056",
    sha256="ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
    builder="vit",
    version=1,
)


@dataclass(frozen=True)
class Dinov2(Descriptor):
    """A large, slow network on the upright object: its class token, and pooled patches."""

    version = NETWORK.version
    standardize = True
    half_precision = True
    weight = 1.2

    def prepare(self) -> str:
        return NETWORK.prepare()

    def describe(self, picture: Picture) -> Array:
        return NETWORK.run(picture.crop)
