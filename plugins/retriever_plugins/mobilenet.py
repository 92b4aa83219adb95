"""MobileNetV3-small, trained on ImageNet."""

from dataclasses import dataclass

from retriever import Array, Descriptor, Picture
from retriever_plugins.networks.published import Network

NETWORK = Network(
    repository="timm/mobilenetv3_small_100.lamb_in1k",
    revision="76b303ec28c466e9df37f4745dfb7aef20ab87ae",
    sha256="46d2c063b18125884c48937afa4c49e18128869e52e8db96df48bf0a4d7ff697",
    builder="mobilenetv3",
    version=1,
    side=224,
)
EARLY, LAST = 864, 576


@dataclass(frozen=True)
class MobileNet(Descriptor):
    """A small, fast network on the upright object, pooled at every stage."""

    version = NETWORK.version
    standardize = True
    half_precision = True
    weight = 1.0
    # The early stages carry texture, which grading needs; the last carries what a photo shows.
    emphasis = (0.7,) * EARLY + (1.0,) * LAST

    def prepare(self) -> str:
        return NETWORK.prepare()

    def describe(self, picture: Picture) -> Array:
        return NETWORK.run(picture.upright(NETWORK.side))
