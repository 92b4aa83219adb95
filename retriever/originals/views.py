"""The views of a copy by which the index is searched for its original."""

from typing import NamedTuple

import cv2
import numpy as np

from retriever.arrays import Array
from retriever.imaging.geometry import corners, size_of
from retriever.imaging.picture import SCENE_SIDE
from retriever.originals.copy import Copy

DESCRIBED_QUADS = 4


class View(NamedTuple):
    """Pictures whose mean is searched for. The higher the `weight`, the more matches are tried."""

    pictures: list[Array]
    weight: float


def views(copy: Copy) -> list[View]:
    """The most useful first."""

    def window(x: float, y: float, across: float, down: float) -> Array:
        """In shares of the sides."""
        quad = (corners(across, down) + np.array([x, y])) * size_of(copy.rgb)
        return copy.within(quad, SCENE_SIDE)

    def padded(rgb: Array, share: float) -> Array:
        down, across = (round(share * side) for side in rgb.shape[:2])
        return cv2.copyMakeBorder(rgb, down, down, across, across, cv2.BORDER_REFLECT)

    whole = window(0, 0, 1, 1)
    insets = [copy.within(quad, SCENE_SIDE) for quad in copy.quads[:DESCRIBED_QUADS]]
    found = [View([whole], 1), *(View([inset], 1) for inset in insets[:1])]
    # A crop is hardest to find: all is larger in it than the index has seen it.
    mirrored = whole[:, ::-1]
    found.append(View([whole, mirrored, padded(whole, 0.25), padded(mirrored, 0.5)], 12))
    found += [View([np.rot90(whole, turns)], 0.4) for turns in (1, 2, 3)]
    found += [View([inset], 0.5) for inset in insets[1:]]
    found += [View([np.rot90(inset, turns)], 0.4) for inset in insets[:1] for turns in (1, 3)]
    if copy.pasted:
        found.append(View([padded(copy.within(copy.pasted[0], SCENE_SIDE), 0.2)], 3))
    for share in (0.7, 0.45):
        found.append(View([window((1 - share) / 2, (1 - share) / 2, share, share)], 1))
    width, height = size_of(copy.rgb)
    if height > 1.8 * width:
        tall = 0.8 * width / height
        found += [View([window(0, y * (1 - tall), 1, tall)], 0.4) for y in (0.15, 0.5, 0.85)]
    elif copy.is_large:
        spots = [(x, y) for x in (0.15, 0.45) for y in (0.15, 0.45)]
        found += [View([window(x, y, 0.4, 0.4)], 0.4) for x, y in spots]
    return found
