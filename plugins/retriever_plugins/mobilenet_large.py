"""MobileNetV3-large, trained on ImageNet."""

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

    def describe(self, picture: Picture) -> Array:
        views = (
            picture.upright(PLAIN_SIDE, STRETCH, sharp=True),
            cv2.transpose(picture.upright(MIRRORED_SIDE, STRETCH, sharp=True)),
            cv2.rotate(
                picture.upright(TURNED_SIDE, STRETCH, sharp=True), cv2.ROTATE_90_COUNTERCLOCKWISE
            ),
        )
        mean: Array = np.mean([NETWORK.run(view) for view in views], axis=0)
        return mean
