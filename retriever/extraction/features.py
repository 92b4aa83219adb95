"""What extraction gives. Vectors go by their descriptor's definition."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import chain
from statistics import mode

import numpy as np

from retriever.arrays import Array, Box
from retriever.defects.bank import Finding
from retriever.descriptors.contract import LocalFeatures
from retriever.results import Region, Size

Vectors = dict[str, Array | None]
"""One picture's vectors. None where a descriptor found nothing to measure."""


@dataclass(frozen=True)
class PictureFeatures:
    """`ground` is the colour around the object, and `conditions` how sharp and bright it is.

    A recipe's local step gives `local`, or with a bank the `finding`.
    """

    region: Region
    flaw: str | None
    size: Size | None
    ground: bytes | None
    conditions: Array | None
    vectors: Vectors = field(default_factory=dict)
    local: LocalFeatures | None = None
    finding: Finding | None = None

    @property
    def place(self) -> tuple[int, Box | None]:
        return self.region.number, self.region.box if self.region.number else None


@dataclass(frozen=True)
class PhotoFeatures:
    """`size` is in the upright photo's pixels. `peak`, `dpi` and `taken` are as in `Photo`.

    A large photo that is being indexed has a `preview`.
    """

    hash: bytes
    size: tuple[int, int]
    fingerprint: bytes
    looks_like_tray: bool | None
    is_own_picture: bool
    pictures: list[PictureFeatures]
    peak: float | None = None
    dpi: float | None = None
    taken: datetime | None = None
    preview: bytes | None = None


@dataclass(frozen=True)
class Failure:
    """Why an image has no vectors. `by_descriptor` is set unless the image is to blame."""

    cause: str
    by_descriptor: bool = False


Outcome = PhotoFeatures | Failure


def vectors_in(outcomes: Iterable[Outcome]) -> list[Vectors]:
    photos = (one for one in outcomes if isinstance(one, PhotoFeatures))
    return [picture.vectors for photo in photos for picture in photo.pictures]


def stacked(rows: Sequence[Vectors], lengths: Mapping[str, int]) -> dict[str, Array]:
    """Pictures x length for each definition. A missing vector becomes NaN."""
    matrices = {key: np.full((len(rows), n), np.nan, np.float32) for key, n in lengths.items()}
    for number, vectors in enumerate(rows):
        for key, matrix in matrices.items():
            if vectors[key] is not None and matrix.shape[1]:
                matrix[number] = vectors[key]
    return matrices


def usual_lengths(rows: Sequence[Vectors]) -> dict[str, int]:
    """The commonest, so that one odd picture does not set a length. 0 if there is no vector."""
    return {
        key: mode([len(one) for row in rows if (one := row.get(key)) is not None] or [0])
        for key in dict.fromkeys(chain.from_iterable(rows))
    }


def with_lengths_checked(outcome: Outcome, lengths: Mapping[str, int]) -> Outcome:
    """The outcome, or a failure if a vector is not of the length that its descriptor had before."""
    for vectors in vectors_in([outcome]):
        for key, vector in vectors.items():
            if vector is not None and lengths[key] not in (0, len(vector)):
                how = f"returned length {len(vector)}, not its usual {lengths[key]}"
                return Failure(f"descriptor '{json.loads(key)['name']}' {how}", by_descriptor=True)
    return outcome
