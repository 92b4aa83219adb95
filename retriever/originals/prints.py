"""Measure how well a photographed print agrees with its aligned original."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from retriever.originals.aligning import Laid, unbent
from retriever.originals.detail import MARK, NOISE, WINDOW, around, equally_sharp

# How far from a side, as a share of the picture, a print is whole however it was trimmed.
STRIP = 0.045, 0.07


@dataclass(frozen=True)
class Resemblance:
    """Shares of the original's places with detail. The rest are lost in glare, shade or blur.

    Attributes:
        places: how many windows agree.
        usual: the correlation at the median place.
        lacking: the share that does not agree in a strip near one side, at the worst side.
        spots: in how many separate places either has a clear mark that the other lacks.
    """

    places: float
    agreeing: float
    contradicting: float
    usual: float
    lacking: float
    spots: int


def as_photographed(laid: Laid) -> Resemblance:
    """For a print seen by a camera, where light, focus and flatness vary over the picture."""
    laid = replace(laid, copy=unbent(laid))
    original, copy = (grey.astype(np.float32) for grey in (laid.original, laid.copy))
    one, other, _ = equally_sharp(original, copy, laid.inside)
    own, others, both = (around(x, 13) for x in (one * one, other * other, one * other))
    detailed = laid.inside & (own > NOISE**2)
    if not detailed.any():
        return Resemblance(0, 0, 1, 0, 1, 0)
    alike = (both / np.sqrt(np.abs(own * others) + 1e-6))[detailed]
    gain = float(np.median((others / np.maximum(own, 1e-6))[detailed]))
    is_seen = others[detailed] > 0.15 * gain * own[detailed]
    own_near, others_near = gain * around(one * one), around(other * other)
    left_over = around(np.square(np.sqrt(gain) * one - other))
    is_mark = (
        laid.inside & (left_over > 0.7 * (own_near + others_near)) & (left_over > MARK**2 * gain)
    )
    spots = cv2.connectedComponentsWithStats(is_mark.view(np.uint8))[2][1:, cv2.CC_STAT_AREA]
    rows, columns = np.nonzero(detailed)
    down, across = rows / len(copy), columns / copy.shape[1]
    strips = [(STRIP[0] < way) & (way < STRIP[1]) for way in (down, 1 - down, across, 1 - across)]
    lacking = [(alike[strip] < 0.5).mean() for strip in strips if strip.sum() > 0.01 * copy.size]
    return Resemblance(
        float((alike > 0.7).sum() / 13**2),
        float((alike > 0.7).mean()),
        float(((alike < 0.4) & is_seen).mean()),
        float(np.median(alike)),
        float(max(lacking, default=0)),
        int((spots > WINDOW**2 / 2).sum()),
    )
