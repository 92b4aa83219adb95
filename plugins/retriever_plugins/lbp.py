"""Local binary patterns."""

from dataclasses import dataclass

import cv2
import numpy as np

from retriever import Array, Descriptor, Picture, resize

RING = ((1, 2), (0, 2), (0, 1), (0, 0), (1, 0), (2, 0), (2, 1), (2, 2))
SCALES = ("fine", "medium", "coarse")
KINDS = 10


def _kind(code: int) -> int:
    """How many neighbours are at least as bright, if they lie in one arc; otherwise 9."""
    changes = (code ^ (code >> 1 | (code & 1) << 7)).bit_count()
    return code.bit_count() if changes <= 2 else KINDS - 1


KIND_OF_CODE = np.array([_kind(code) for code in range(256)])


@dataclass(frozen=True)
class Lbp(Descriptor):
    """Uniform local binary patterns of the 3 x 3 ring inside the object, at three scales.

    Quarter turns, mirroring and an even change of brightness leave them as they are. The values
    are the square roots of each pattern's share.
    """

    half_precision = True
    weight = 0.2
    features = tuple(
        f"{scale} pattern {'irregular' if kind == 9 else f'with {kind} brighter neighbours'}"
        for scale in SCALES
        for kind in range(KINDS)
    )

    def describe(self, picture: Picture) -> Array:
        grey = picture.gray[picture.window]
        mask = picture.mask[picture.window].view(np.uint8)
        shares = []
        for _ in SCALES:
            shares.append(_shares(grey, mask))
            half = max(1, grey.shape[1] // 2), max(1, grey.shape[0] // 2)
            grey, mask = resize(grey, *half), resize(mask, *half)
        return np.asarray(np.sqrt(np.concatenate(shares)))


def _shares(grey: Array, mask: Array) -> Array:
    height, width = grey.shape
    if min(height, width) < 3:
        return np.zeros(KINDS)
    # On the flattened image a neighbour is a plain shift, which is thrice as quick as a window.
    flat, start = grey.ravel(), width + 1
    centre, codes = flat[start:-start], np.zeros(grey.shape, np.uint8)
    inner = codes.ravel()[start:-start]
    for y, x in RING:
        inner += inner
        inner += (flat[y * width + x :][: len(centre)] >= centre).view(np.uint8)
    counts = cv2.calcHist([codes[1:-1, 1:-1]], [0], mask[1:-1, 1:-1], [256], [0, 256]).ravel()
    kinds = np.bincount(KIND_OF_CODE, counts, KINDS)
    return kinds / max(float(kinds.sum()), 1)
