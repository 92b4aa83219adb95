"""MobileNetV3-small, trained on ImageNet."""

from collections.abc import Sequence
from dataclasses import dataclass

from retriever import Array, Descriptor, Picture
from retriever_plugins.networks.published import Network

NETWORK = Network(
    repository="timm/mobilenetv3_small_100.lamb_in1k",
    revision="76b303ec28c466e9df37f4745dfb7aef20ab87ae",
    sha256="46d2c063b18125884c48937afa4c49e18128869e52e8db96df48bf0a4d7ff697",
    builder="mobilenetv3",
    version=1,
    megabytes=10,
    form="batched",
    suits_gpu=True,
    # Several share the cost of reading the weights. More than four gain nothing.
    at_once=4,
)
EARLY, LAST = 864, 576
STRETCH = 2.0


@dataclass(frozen=True)
class MobileNet(Descriptor):
    """A small, fast network on the upright object, pooled at every stage."""

    # An object that is widened to fill 160 pixels is classed as well as one left slender in 224, in
    # half the time. Whole scenes and surfaces lose a point or two below 224, and get that.
    side: int = 160

    version = NETWORK.version
    standardize = True
    half_precision = True
    weight = 1.0
    # The early stages carry texture, which grading needs; the last carries what a photo shows.
    emphasis = (0.7,) * EARLY + (1.0,) * LAST

    def __post_init__(self) -> None:
        if not 32 <= self.side <= 1024:
            raise ValueError("side must be 32 to 1024")

    def prepare(self) -> str:
        return NETWORK.prepare()

    @property
    def is_on_gpu(self) -> bool:
        return NETWORK.is_on_gpu

    def describe(self, picture: Picture) -> Array:
        return self.describe_many([picture])[0]

    def describe_many(self, pictures: Sequence[Picture]) -> list[Array]:
        return NETWORK.run_many(
            [one.upright(self.side, STRETCH) if one.has_object else one.crop for one in pictures]
        )
