"""Measure how well an edited copy agrees with its aligned original, place by place."""

from dataclasses import dataclass

import cv2
import numpy as np

from retriever.arrays import Array, Mask
from retriever.imaging.geometry import blurred, size_of, warped
from retriever.originals.aligning import Laid
from retriever.originals.captions import INK, written_over
from retriever.originals.detail import MARK, NOISE, WINDOW, around, equally_sharp

# A place differs if what is left over is more than this share of its detail.
DIFFERS_FROM = 0.5
# A frame may reach in by this share of the picture.
RIM = 0.12
# With less detail than this, noise would decide.
SMOOTH = 2.4


@dataclass(frozen=True)
class Agreement:
    """Places that are written over count in no other figure.

    Attributes:
        span: the longer side of what was compared, in pixels.
        places: how many windows with detail agree.
        usual, worst: what is left over, as a share of the detail, at the median place and at the
            worst tenth.
        detail, error: the detail and what is left over, in grey levels, where there is most detail.
        differing: the share of the places with detail that show something else.
        written_on_copy, written_on_original: the share under lettering or a bar.
        written_within: of the copy, away from its sides, where a frame may pass for a bar.
        paper: the share of the original that has one tone, as the page of a form has.
        hidden: the share of the picture's detail that lies under those.
        tone_change, shading: by how many grey levels broad areas differ; and how many of those
            no one curve of tones explains.
        blur: by how many pixels the copy is less sharp; below 0 if the original is.
        brighter, contrast: the copy's mean less the original's, and its spread over the original's.
    """

    span: int
    places: float
    usual: float
    worst: float
    detail: float
    error: float
    differing: float
    written_on_copy: float
    written_on_original: float
    written_within: float
    paper: float
    hidden: float
    tone_change: float
    shading: float
    blur: float
    brighter: float
    contrast: float

    @property
    def written(self) -> float:
        return self.written_on_copy + self.written_on_original


def _in_tones_of(original: Array, copy: Array, inside: Mask) -> Array:
    """The original under the smooth curve that best gives the copy's brightness."""
    one, other = (blurred(grey, 1)[inside][::3].astype(np.float64) for grey in (original, copy))
    order = np.argsort(one, kind="stable")
    bins = (one[order] - one.min()) * 12 // (np.ptp(one) + 1)
    runs = [run for run in np.split(order, np.flatnonzero(np.diff(bins)) + 1) if len(run) > 8]
    if len(runs) < 2:
        return original.astype(np.float32)
    knots, tones = (np.array([np.median(grey[run]) for run in runs]) for grey in (one, other))
    gain = (tones[-1] - tones[0]) / (knots[-1] - knots[0])
    levels = np.arange(256)
    curve = gain * levels + np.interp(levels, knots, tones - gain * knots)
    toned: Array = curve.clip(0, 255).astype(np.float32)[original]
    return toned


def _filtered_like(one: Array, other: Array, inside: Mask) -> Array:
    """`one` under the slight blur or sharpening that best gives `other`, as resizing leaves."""

    def bends(values: Array) -> list[Array]:
        second, none = np.array([1.0, -2, 1]), np.ones(1)
        return [cv2.sepFilter2D(values, -1, *way) for way in ((second, none), (none, second))]

    across, down = bends(one)
    terms = np.dstack([one, across, down, np.add(*bends(across + down))])
    known, wanted = terms[::2, ::2][inside[::2, ::2]], other[::2, ::2][inside[::2, ::2]]
    amounts = np.array([1, 0, 0, 0], np.float32)
    for _ in range(3):  # Places that do not fit, as under a caption, count less each time.
        errors = np.abs(known @ amounts - wanted)
        weights = 1 / (1 + np.square(errors / (3 * np.median(errors) + 0.1)))
        amounts = np.linalg.lstsq(known * weights[:, None], wanted * weights)[0]
    filtered: Array = terms @ amounts
    return filtered


def as_edited(laid: Laid, whole_copy: Array) -> Agreement | None:
    """For a copy made by a program, which keeps every pixel but for its tone and sharpness.

    None if there is nothing to compare. A picture with hardly any fine detail, such as a sky, is
    compared in fewer pixels.
    """
    inside, copy = laid.inside, laid.copy.astype(np.float32)
    if inside.sum() < WINDOW**2:
        return None
    original = _in_tones_of(laid.original, laid.copy, inside)
    one, other, blur = equally_sharp(original, copy, inside)
    own, others = around(one * one), around(other * other)
    sharp = int((np.minimum(own, others)[inside] > SMOOTH**2).sum())
    if sharp < min(0.15 * inside.sum(), 30 * WINDOW**2) and min(copy.shape) > 90:
        return as_edited(laid.halved(), whole_copy)
    one = _filtered_like(one, other, inside)
    own, both = around(one * one), around(one * other)
    # Colours turn to grey in many ways, so contrast may differ from place to place.
    gain = ((both + 1e-3) / (own + 1e-3)).clip(0.6, 1.6)
    energy, errors = (own * gain**2 + others) / 2, np.abs(others - 2 * gain * both + gain**2 * own)
    left_over = errors / (energy + NOISE**2)
    detailed = inside & (energy > NOISE**2)
    differs = detailed & (left_over > DIFFERS_FROM) & (energy > (2 * NOISE) ** 2)
    # Smoothing would blend a letter's two tones into many.
    native = warped(whole_copy, np.linalg.inv(laid.to_copy), size_of(copy), cv2.INTER_NEAREST)
    changed = np.abs(copy - original) > INK
    on_copy, on_original = written_over(
        inside, differs, changed, (native, laid.original), (others, own)
    )
    clear = inside & ~on_copy & ~on_original
    if not (kept := detailed & clear).any():
        return None
    strong = kept & (energy >= np.quantile(energy[kept], 0.65))
    hidden = [
        (mask & (under > NOISE**2)).sum() / max(1, (inside & (under > NOISE**2)).sum())
        for mask, under in ((on_copy & inside, own), (on_original & inside, others))
    ]

    depth = cv2.distanceTransform(np.pad(inside, 1).view(np.uint8), cv2.DIST_C, 3)[1:-1, 1:-1]

    def broadly(difference: Array) -> float:
        return float(np.median(np.abs(around(difference * clear, 15)[clear])))

    return Agreement(
        span=max(copy.shape),
        places=float((left_over[kept] < DIFFERS_FROM / 2).sum() / WINDOW**2),
        usual=float(np.median(left_over[kept])),
        worst=float(np.quantile(left_over[kept], 0.9)),
        detail=float(np.sqrt(np.median(energy[strong]))),
        error=float(np.sqrt(np.median(errors[strong]))),
        differing=float(differs[kept].sum() / detailed.sum()),
        written_on_copy=float(on_copy[inside].mean()),
        written_on_original=float(on_original[inside].mean()),
        written_within=float((on_copy & (depth > RIM * min(copy.shape))).sum() / inside.sum()),
        paper=float(np.mean(np.abs(original[inside] - np.median(original[inside])) < MARK)),
        hidden=float(sum(hidden)),
        tone_change=broadly(copy - laid.original),
        shading=broadly(copy - original),
        blur=blur,
        brighter=float((copy - laid.original)[clear].mean()),
        contrast=float((copy[clear].std() + 1) / (laid.original[clear].std() + 1)),
    )
