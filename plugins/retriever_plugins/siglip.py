"""SigLIP, which puts pictures and words in one space."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image

from retriever import Array, Descriptor, Picture
from retriever_plugins.networks.published import Network
from retriever_plugins.networks.words import tokens

IMAGE_TOWER = Network(
    repository="google/siglip-base-patch16-224",
    revision="7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
    sha256="2c63cb7d1f2e95ba501893cbb8faeb4ea9a3af295498d35097126228659c2af8",
    builder="siglip_image",
    version=1,
    megabytes=813,
    suits_gpu=True,
)
TEXT_TOWER = replace(IMAGE_TOWER, builder="siglip_text", version=1, suits_gpu=False)
VOCABULARY = replace(
    IMAGE_TOWER.weights,
    sha256="1e5036bed065526c3c212dfbe288752391797c4bb1a284aa18c9a0b23fcaf8ec",
    name="spiece.model",
    what="vocabulary",
    megabytes=1,
)
SIDE = 224


@dataclass(frozen=True)
class Siglip(Descriptor):
    """A large, slow network on the whole photo, which lets you search by words."""

    version = IMAGE_TOWER.version
    half_precision = True
    needs_sharp = True
    weight = 1.0

    def prepare(self) -> str:
        # Neither tower is loaded, since a query needs only one of them.
        for tower in (IMAGE_TOWER, TEXT_TOWER):
            if not tower.graph.exists():
                tower.build()
        VOCABULARY.kept()
        return IMAGE_TOWER.sha256

    @property
    def is_on_gpu(self) -> bool:
        return IMAGE_TOWER.is_on_gpu

    def describe(self, picture: Picture) -> Array:
        return self.describe_many([picture])[0]

    def describe_many(self, pictures: Sequence[Picture]) -> list[Array]:
        return [_unit(one) for one in IMAGE_TOWER.run_many(list(map(_square, pictures)))]

    def describe_words(self, words: str) -> Array:
        numbers = tokens(words, VOCABULARY.kept())
        return _unit(TEXT_TOWER.session.run(numbers)[0])


def _square(picture: Picture) -> Array:
    is_close_up = picture.photo is not picture.rgb
    whole = Image.fromarray(picture.photo if is_close_up else picture.sharp)
    return np.asarray(whole.resize((SIDE, SIDE), Image.Resampling.BICUBIC))


def _unit(vector: Array) -> Array:
    scaled: Array = vector / np.linalg.norm(vector)
    return scaled
