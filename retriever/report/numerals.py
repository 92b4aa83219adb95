"""Where the objects' numbers stand on the picture of a tray, and how large."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from retriever.arrays import squared_distances
from retriever.results import Result

# A number is at most this share of its object's shorter side, and of the photo's width.
OF_OBJECT, OF_PHOTO = 0.55, 1 / 36
# On a phone it grows to about 12 pixels, as far as the distance to the next object allows.
OF_PHOTO_ON_PHONE, OF_DISTANCE = 1 / 24, 0.4


class Numeral(NamedTuple):
    """In the photo's pixels. On a phone it moves down by `shift`, so as not to hide its object."""

    x: int
    y: int
    size: float
    size_on_phone: float
    shift: float


def numerals(results: Iterable[Result]) -> dict[int, Numeral]:
    """For the objects of one photo, by number."""
    objects = [one for one in results if one.box]
    boxes = np.array([one.box for one in objects], float).reshape(-1, 4)
    centres = boxes[:, :2] + boxes[:, 2:] / 2
    distances = squared_distances(centres, centres)
    np.fill_diagonal(distances, np.inf)
    found = {}
    for one, (x, y), (width, height), squares in zip(
        objects, centres.tolist(), boxes[:, 2:].tolist(), distances, strict=True
    ):
        across, shorter = one.photo_size[0], min(width, height)
        size = min(OF_OBJECT * shorter, OF_PHOTO * across)
        large = max(size, min(OF_PHOTO_ON_PHONE * across, OF_DISTANCE * squares.min() ** 0.5))
        shift = (height + large) / 2 if large > shorter else 0
        shift *= -1 if y > shift + large / 2 else 1
        found[one.number] = Numeral(int(x), int(y), *(round(n, 1) for n in (size, large, shift)))
    return found
