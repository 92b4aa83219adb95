"""MobileNetV3-large, trained on ImageNet."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from retriever import Array, Descriptor, Picture
from retriever_plugins.networks.published import Network

NETWORK = Network(
    repository="timm/mobilenetv3_large_100.ra_in1k",
    revision="96f46a1c52932f27492dff66c72378eb99b443a7",
    sha256="f425af34cc1cead2b5d6211f789a1f30b94835dc32f9c0fcc5a916e4fd2dde85",
    builder="mobilenetv3_large",
    version=1,
    megabytes=22,
    suits_gpu=True,
)
# Each view has its own size, and lies another way. On hard sets these three gain about a point of
# accuracy over the first alone, and a fourth gained nothing.
PLAIN_SIDE, MIRRORED_SIDE, TURNED_SIDE = 320, 256, 384
STRETCH = 2.0


@dataclass(frozen=True)
class MobileNetLarge(Descriptor):
    """A larger network on the photo's own pixels, averaged over three views."""

    version = NETWORK.version
    standardize = True
    half_precision = True
    needs_sharp = True
    # Accuracy is level from here to 2.2, but precision@5 falls.
    weight = 1.25

    def prepare(self) -> str:
        return NETWORK.prepare()

    @property
    def is_on_gpu(self) -> bool:
        return NETWORK.is_on_gpu

    def describe(self, picture: Picture) -> Array:
        return self.describe_many([picture])[0]

    def describe_many(self, pictures: Sequence[Picture]) -> list[Array]:
        pooled = NETWORK.run_many([view for picture in pictures for view in _views(picture)])
        return [np.mean(part, axis=0) for part in np.split(np.array(pooled), len(pictures))]


def _views(picture: Picture) -> tuple[Array, ...]:
    plain, mirrored, turned = (
        picture.upright(side, STRETCH, sharp=True)
        for side in (PLAIN_SIDE, MIRRORED_SIDE, TURNED_SIDE)
    )
    return plain, cv2.transpose(mirrored), cv2.rotate(turned, cv2.ROTATE_90_COUNTERCLOCKWISE)
