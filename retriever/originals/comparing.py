"""Measure how well two aligned pictures agree, place by place."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from retriever.arrays import Array, Mask
from retriever.imaging.geometry import blurred, size_of, warped
from retriever.originals.aligning import Laid, unbent

# Compression leaves about this many grey levels in the detail that is compared.
NOISE = 1.5
WINDOW = 9
BLURS = (0.7, 1.1, 1.7, 2.6, 4.0)
# A place differs if what is left over is more than this share of its detail.
DIFFERS_FROM = 0.5
# Lettering and bars have most of their pixels in two tones; a photo has not.
TWO_TONED = 0.6
# What is thicker than these shares of the picture is another picture.
THICKEST_BAR, THICKEST_STROKE, RIM = 0.3, 0.12, 0.12
# Lettering changes a pixel by more than this many levels, and has that much detail.
INK, BOLD = 30, 10
# How far from a side, as a share of the picture, a print is whole however it was trimmed.
STRIP = 0.045, 0.07
# A mark leaves more than this many of the original's grey levels over.
MARK = 3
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


def _around(values: Array, window: int = WINDOW) -> Array:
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


def _equally_sharp(original: Array, copy: Array, inside: Mask) -> tuple[Array, Array, float]:
    """Both pictures' detail, the sharper one's blurred to suit the other; and that blur."""
    one, other = _detail(original, inside), _detail(copy, inside)

    def misfit(one: Array, other: Array) -> float:
        energies = _around(one * one)[::3, ::3] * _around(other * other)[::3, ::3]
        alike = _around(one * other)[::3, ::3] / np.sqrt(np.abs(energies) + 1e-3)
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
    one, other, blur = _equally_sharp(original, copy, inside)
    own, others = _around(one * one), _around(other * other)
    sharp = int((np.minimum(own, others)[inside] > SMOOTH**2).sum())
    if sharp < min(0.15 * inside.sum(), 30 * WINDOW**2) and min(copy.shape) > 90:
        return as_edited(laid.halved(), whole_copy)
    one = _filtered_like(one, other, inside)
    own, both = _around(one * one), _around(one * other)
    # Colours turn to grey in many ways, so contrast may differ from place to place.
    gain = ((both + 1e-3) / (own + 1e-3)).clip(0.6, 1.6)
    energy, errors = (own * gain**2 + others) / 2, np.abs(others - 2 * gain * both + gain**2 * own)
    left_over = errors / (energy + NOISE**2)
    detailed = inside & (energy > NOISE**2)
    differs = detailed & (left_over > DIFFERS_FROM) & (energy > (2 * NOISE) ** 2)
    # Smoothing would blend a letter's two tones into many.
    native = warped(whole_copy, np.linalg.inv(laid.to_copy), size_of(copy), cv2.INTER_NEAREST)
    changed = np.abs(copy - original) > INK
    on_copy, on_original = _written(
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
        return float(np.median(np.abs(_around(difference * clear, 15)[clear])))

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


def _written(
    inside: Mask,
    differs: Mask,
    changed: Mask,
    greys: tuple[Array, Array],
    energies: tuple[Array, Array],
) -> list[Mask]:
    """Where each of two pictures has lettering or a bar that the other lacks."""
    window, side = np.ones((WINDOW, WINDOW)), min(inside.shape)
    joined = cv2.morphologyEx(differs.view(np.uint8), cv2.MORPH_CLOSE, window)
    count, parts, boxes, _ = cv2.connectedComponentsWithStats(joined)
    rim = ~cv2.erode(inside.view(np.uint8), window, borderValue=(0,)).view(bool)
    written = [np.zeros(inside.shape, np.uint8) for _ in greys]
    for number in range(1, count):
        x, y, width, height, _ = boxes[number]
        box = slice(y, y + height), slice(x, x + width)
        part = parts[box] == number
        ink = part & changed[box]
        if ink.sum() < 0.12 * part.sum() or _thickness(part) > THICKEST_BAR * side + 2 * WINDOW:
            continue
        is_bar = part.mean() > 0.75 or (part & rim[box]).any()
        is_thin = _thickness(ink) < THICKEST_STROKE * side + 4
        strength = [float(energy[box][part].mean()) for energy in energies]
        flat = [_two_toned(grey[box][ink], 3) > TWO_TONED for grey in greys]
        for this, other in ((0, 1), (1, 0)):
            is_bolder = strength[this] > max(2.5 * strength[other], BOLD**2)
            is_lettering = is_bolder and _two_toned(greys[this][box][ink], 14) > TWO_TONED
            if (is_lettering and (is_thin or is_bar)) or (is_bar and flat[this] > flat[other]):
                written[this][box] |= part
                break
    return [cv2.dilate(one, window).view(bool) for one in written]


def _thickness(mask: Mask) -> float:
    return 2 * float(cv2.distanceTransform(np.pad(mask, 1).view(np.uint8), cv2.DIST_C, 3).max())


def _two_toned(values: Array, reach: int) -> float:
    """The share of the values that lie within `reach` of the two commonest."""
    counts, share = np.bincount(values, minlength=256), 0
    for _ in range(2):
        near = np.convolve(counts, np.ones(2 * reach + 1, int), "same")
        peak = int(near.argmax())
        share += near[peak]
        counts[max(0, peak - reach) : peak + reach + 1] = 0
    return float(share / len(values))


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
    one, other, _ = _equally_sharp(original, copy, laid.inside)
    own, others, both = (_around(x, 13) for x in (one * one, other * other, one * other))
    detailed = laid.inside & (own > NOISE**2)
    if not detailed.any():
        return Resemblance(0, 0, 1, 0, 1, 0)
    alike = (both / np.sqrt(np.abs(own * others) + 1e-6))[detailed]
    gain = float(np.median((others / np.maximum(own, 1e-6))[detailed]))
    is_seen = others[detailed] > 0.15 * gain * own[detailed]
    own_near, others_near = gain * _around(one * one), _around(other * other)
    left_over = _around(np.square(np.sqrt(gain) * one - other))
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
