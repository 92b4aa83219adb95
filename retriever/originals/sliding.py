"""Propose where one picture lies in another that has too few keypoints, by trying every place."""

import cv2
import numpy as np

from retriever.arrays import Array
from retriever.imaging.geometry import evened, reduced, scaling, shifting

SIDE, LARGEST_SIDE = 32, 112
STEP = 1.07
MIN_CORRELATION = 0.7


def slid(part: Array, whole: Array) -> tuple[float, Array] | None:
    """The best correlation of `part`, or its mirror image, with a window of `whole`; and the
    transform from `part` to that window.
    """
    small, to_small = reduced(part, SIDE / max(part.shape))
    whole, to_whole = reduced(whole, LARGEST_SIDE / max(whole.shape))
    if min(small.shape) < SIDE / 4:
        return None
    # The evening differs along a cut, so the rim is left out.
    pattern, to_pattern = evened(small, 1.5, 2)[2:-2, 2:-2], shifting(-2, -2) @ to_small
    mirror = shifting(pattern.shape[1], 0) @ scaling(-1, 1)
    if pattern.std() < 4:
        return None
    best, zoom = None, float(np.divide(small.shape, whole.shape).max())
    while zoom <= 1:
        scene, to_scene = reduced(whole, zoom)
        scene = evened(scene, 1.5, 2)
        for one, turn in ((pattern, np.eye(3)), (cv2.flip(pattern, 1), mirror)):
            _, score, _, place = cv2.minMaxLoc(cv2.matchTemplate(scene, one, cv2.TM_CCOEFF_NORMED))
            if score > (best[0] if best else MIN_CORRELATION):
                back = np.linalg.inv(to_scene @ to_whole)
                best = score, back @ shifting(*place) @ turn @ to_pattern
        zoom *= STEP
    return best
