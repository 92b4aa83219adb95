"""Say how a copy differs from its original."""

import math
from collections.abc import Iterator

import cv2
import numpy as np

from retriever.arrays import Array
from retriever.imaging.geometry import (
    area,
    mapped,
    scaling,
    share_within,
    size_of,
    slope_at,
)
from retriever.imaging.resize import shrink
from retriever.originals.copy import Copy
from retriever.originals.judging import CHANGED_FROM, WRITTEN_FROM, Proof
from retriever.results import Outline, Overlap

TURNS = {1: "turned right", 2: "turned upside down", 3: "turned left"}
# Less than this is not worth a word.
WHOLE, SAME_SIZE, LEVEL_DEGREES = 0.96, 0.02, 0.5


def is_grey(rgb: Array) -> bool:
    return bool(np.quantile(np.ptp(shrink(rgb, 96), axis=2), 0.99) <= 4)


def overlap(
    copy: Copy, proof: Proof, original_size: tuple[int, int], to_copy: Array, lost_colour: bool
) -> Overlap:
    """`to_copy` is the transform from the copy as it was compared to its upright photo."""
    to_original = scaling(*np.divide(original_size, size_of(proof.pair.original)))
    shared = proof.pair.shared(proof.transform)
    shared = cv2.approxPolyDP(shared.astype(np.float32), 0.01 * math.sqrt(area(shared)), True)[:, 0]
    in_original = mapped(to_original @ np.linalg.inv(proof.transform), shared)
    x, y = (in_original - in_original.mean(axis=0)).T
    order = np.argsort(np.arctan2(y, x))
    in_full = to_copy @ proof.transform @ np.linalg.inv(to_original)
    words = _words(copy, proof, slope_at(in_full, in_original.mean(axis=0)), lost_colour)
    return Overlap(
        tuple(words),
        _rounded(in_original[order].clip(0, original_size)),
        _rounded(mapped(to_copy, shared[order]).clip(0)),
        original_size,
    )


def _rounded(points: Array) -> Outline:
    return tuple((round(x), round(y)) for x, y in points.tolist())


def _words(copy: Copy, proof: Proof, slope: Array, lost_colour: bool) -> Iterator[str]:
    pair, agreement = proof.pair, proof.agreement
    outline = proof.outline
    if not agreement:
        yield "photographed"
    if (kept := share_within(outline, pair.part)) < WHOLE:
        yield f"cropped to {kept:.0%}"
    if is_mirrored := np.linalg.det(slope) < 0:
        slope = slope * (-1, 1)
    degrees = math.degrees(math.atan2(slope[1, 0] - slope[0, 1], slope[0, 0] + slope[1, 1]))
    turns, tilt = round(degrees / 90) % 4, abs((degrees + 45) % 90 - 45)
    if is_mirrored:
        yield "mirrored top to bottom" if turns == 2 else "mirrored"
    if turns and not (is_mirrored and turns == 2):
        yield TURNS[turns]
    if agreement:
        if tilt > LEVEL_DEGREES:
            yield f"tilted by {max(1, round(tilt))}°"
        across, down = np.linalg.norm(slope, axis=0)
        if abs(math.log(across / down)) > 2 * SAME_SIZE:
            yield "stretched"
        if abs((zoom := math.sqrt(across * down)) - 1) > SAME_SIZE:
            yield f"{'shrunk' if zoom < 1 else 'enlarged'} to {zoom:.0%}"
    if lost_colour:
        yield "greyed"
    if not agreement:
        return
    if abs(agreement.brighter) > 8:
        yield "lighter" if agreement.brighter > 0 else "darker"
    elif abs(math.log(agreement.contrast)) > 0.15:
        yield "more contrast" if agreement.contrast > 1 else "less contrast"
    if agreement.blur > 1.5:
        yield "blurred"
    if agreement.differing > CHANGED_FROM:
        yield "changed in places"
    is_framed = pair.part is not copy.outline
    if (agreement.written_within if is_framed else agreement.written_on_copy) > WRITTEN_FROM:
        yield "captioned or marked"
    if agreement.written_on_original > WRITTEN_FROM:
        yield "without its caption or mark"
    if is_framed:
        yield "framed or in a screenshot"
    elif share_within(copy.outline, outline) < WHOLE:
        if not copy.edges.surround(outline):
            yield "shows more"
        elif tilt <= LEVEL_DEGREES:
            yield "framed or in a screenshot"
