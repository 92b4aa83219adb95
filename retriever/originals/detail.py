"""The detail by which two aligned pictures are compared, made equally sharp in both."""

import cv2
import numpy as np

from retriever.arrays import Array, Mask
from retriever.imaging.geometry import blurred

# Compression leaves about this many grey levels in the detail that is compared.
NOISE = 1.5
WINDOW = 9
BLURS = (0.7, 1.1, 1.7, 2.6, 4.0)
# A mark leaves more than this many of the original's grey levels over.
MARK = 3


def around(values: Array, window: int = WINDOW) -> Array:
    return cv2.blur(values, (window, window))


def _detail(values: Array, inside: Mask, sigma: float = 0.8) -> Array:
    """Without the finest noise or the broad shading, and untouched by what lies outside."""
    weights = inside.astype(np.float32)
    fine, broad = (
        blurred(values * weights, one) / (blurred(weights, one) + 1e-6)
        for one in (sigma, 4 * sigma)
    )
    detail: Array = (fine - broad) * weights
    return detail


def equally_sharp(original: Array, copy: Array, inside: Mask) -> tuple[Array, Array, float]:
    """Both pictures' detail, the sharper one's blurred to suit the other; and that blur."""
    one, other = _detail(original, inside), _detail(copy, inside)

    def misfit(one: Array, other: Array) -> float:
        energies = around(one * one)[::3, ::3] * around(other * other)[::3, ::3]
        alike = around(one * other)[::3, ::3] / np.sqrt(np.abs(energies) + 1e-3)
        return -float(np.square(alike.clip(0, 1)[inside[::3, ::3]]).sum())

    best, least = (one, other, 0.0), misfit(one, other)
    for sign in (1, -1):
        for sigma in BLURS:
            tried = (blurred(one, sigma), other) if sign > 0 else (one, blurred(other, sigma))
            if (now := misfit(*tried)) >= least:
                break
            best, least = (*tried, sign * sigma), now
        if best[2]:
            break
    return best
