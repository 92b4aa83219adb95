"""Lay a copy over its original to a fraction of a pixel, starting from a rough transform."""

from dataclasses import dataclass

import cv2
import numpy as np

from retriever.arrays import Array, Mask
from retriever.imaging.geometry import (
    area,
    common,
    evened,
    filled,
    mapped,
    outline_of,
    reduced,
    shifting,
    size_of,
    warped,
    zoom_at,
)

# Previews are compared in up to this many pixels a side, and files in that many. Pictures must
# share at least the last.
SIDE, FINE_SIDE, SMALLEST_SIDE = 384, 512, 14
GRID, FEWEST_POINTS, SURE_POINTS = 14, 8, 40
# The zoom at one corner of a print is at most this many times that at another.
MAX_FORESHORTENING = 2.5
SAME_SHADING = 0.95


@dataclass(frozen=True)
class Pair:
    """Two grey pictures, and the convex part of the copy that is meant to show the original."""

    original: Array
    copy: Array
    part: Array

    def shared(self, transform: Array) -> Array:
        """The outline of what both show, in the copy."""
        return common(mapped(transform, outline_of(self.original)), self.part)

    def is_possible(self, transform: Array) -> bool:
        """Whether a camera or an editor could have done this."""
        outline = outline_of(self.original)
        depths = outline @ transform[2, :2] + transform[2, 2]
        if depths.min() * depths.max() <= 0:
            return False
        if np.abs(depths).max() > MAX_FORESHORTENING * np.abs(depths).min():
            return False
        shared = self.shared(transform)
        if area(shared) < SMALLEST_SIDE**2:
            return False
        return area(mapped(np.linalg.inv(transform), shared)) >= SMALLEST_SIDE**2


@dataclass(frozen=True)
class Laid:
    """Both pictures in one frame, which has no more pixels than the smaller of them.

    Attributes:
        inside: where both have pixels.
        to_original, to_copy: the transforms from the frame.
    """

    original: Array
    copy: Array
    inside: Mask
    to_original: Array
    to_copy: Array

    @staticmethod
    def of(pair: Pair, transform: Array, side: int = SIDE) -> "Laid":
        shared = mapped(np.linalg.inv(transform), pair.shared(transform))
        left, top = np.maximum(shared.min(axis=0), 0).astype(int)
        right, bottom = np.ceil(shared.max(axis=0)).astype(int)
        cut = pair.original[top:bottom, left:right]
        zoom = min(zoom_at(transform, shared.mean(axis=0)), side / max(cut.shape))
        original, to_frame = reduced(cut, zoom)
        to_frame = to_frame @ shifting(-left, -top)
        to_copy, size = transform @ np.linalg.inv(to_frame), size_of(original)
        inside = filled(mapped(to_frame, shared), size)
        inside = cv2.erode(inside, np.ones((5, 5), np.uint8), borderValue=(0,))
        copy = warped(pair.copy, np.linalg.inv(to_copy), size)
        return Laid(original, copy, inside.view(bool), np.linalg.inv(to_frame), to_copy)

    def halved(self) -> "Laid":
        (original, smaller), (copy, _) = reduced(self.original, 0.5), reduced(self.copy, 0.5)
        inside, back = reduced(self.inside * np.uint8(255), 0.5)[0] == 255, np.linalg.inv(smaller)
        return Laid(original, copy, inside, self.to_original @ back, self.to_copy @ back)

    def tracks(self, levels: int) -> tuple[Array, Array]:
        """Points of the frame at which both have detail, and where the copy has the original's."""
        one, other = evened(self.original, 4, 3), evened(self.copy, 4, 3)
        gap = max(3, np.sqrt(self.inside.sum()) / GRID)
        has_detail = cv2.blur(cv2.absdiff(other, np.full_like(other, 128)), (9, 9)) > 3
        mask = (self.inside & has_detail).view(np.uint8)
        start = cv2.goodFeaturesToTrack(one, GRID**2, 0.01, gap, mask=mask, blockSize=7)
        if start is None:
            return np.zeros((0, 2)), np.zeros((0, 2))
        end, status, misfits = cv2.calcOpticalFlowPyrLK(
            one, other, start, None, winSize=(15, 15), maxLevel=levels, criteria=(3, 12, 0.02)
        )
        found = np.flatnonzero(status)
        errors = misfits.ravel()[found].astype(float)
        found = found[errors <= 2 * np.quantile(errors, 0.4) + 1] if len(found) else found
        return start.reshape(-1, 2)[found] + 0.5, end.reshape(-1, 2)[found] + 0.5


@dataclass(frozen=True)
class Alignment:
    """The best transform that a camera could have made, and the best that an editor could."""

    seen: Array
    edited: Array


def aligned(pair: Pair, transform: Array) -> Alignment | None:
    """None if the pictures do not follow each other."""
    found = _by_tracks(pair, transform) or _by_shading(pair, transform)
    is_possible = found and pair.is_possible(found.seen) and pair.is_possible(found.edited)
    return found if is_possible else None


def _by_tracks(pair: Pair, transform: Array) -> Alignment | None:
    """From coarse to fine. A curled print fits only coarsely, and then that fit is kept."""
    sure = None
    for side, levels, reach in ((160, 2, 2.0), (SIDE, 2, 1.5), (SIDE, 0, 1.0)):
        if not pair.is_possible(transform):
            return None
        laid = Laid.of(pair, transform, side)
        start, end = laid.tracks(levels)
        if len(start) < FEWEST_POINTS:
            return sure
        step, fits = cv2.findHomography(start, end, cv2.RANSAC, reach, None, 200)
        if step is None or fits.sum() < max(FEWEST_POINTS, 0.35 * len(start)):
            return sure
        start, end = start[fits.ravel() > 0], end[fits.ravel() > 0]
        transform = laid.to_copy @ step @ np.linalg.inv(laid.to_original)
        edit = _edit(mapped(laid.to_original, start), mapped(laid.to_copy, end))
        found = Alignment(transform, edit)
        sure = found if len(start) >= SURE_POINTS else sure
    return found


def _by_shading(pair: Pair, transform: Array) -> Alignment | None:
    """For pictures with no detail to follow, by Evangelidis and Psarakis (2008)."""
    for side in (48, 96):
        if not pair.is_possible(transform):
            return None
        laid = Laid.of(pair, transform, side)
        one, other = (grey.astype(np.float32) for grey in (laid.original, laid.copy))
        how = cv2.MOTION_AFFINE, (cv2.TERM_CRITERIA_COUNT, 12, 0), laid.inside.view(np.uint8), 3
        try:
            alike, step = cv2.findTransformECC(one, other, np.eye(2, 3, dtype=np.float32), *how)
        except cv2.error:  # It did not converge.
            return None
        if alike < SAME_SHADING:
            return None
        start = outline_of(one)
        end = mapped(np.vstack([step, (0, 0, 1)]), start - 0.5) + 0.5
        transform = _edit(mapped(laid.to_original, start), mapped(laid.to_copy, end))
    return Alignment(transform, transform)


def realigned(pair: Pair, edit: Array) -> Array:
    """An editor's transform that was found on a preview, fitted again to the file's pixels."""
    laid = Laid.of(pair, edit, FINE_SIDE)
    start, end = laid.tracks(0)
    if len(start) < FEWEST_POINTS or np.median(np.abs(end - start)) > 0.5:
        return edit  # They follow noise.
    closer = _edit(mapped(laid.to_original, start), mapped(laid.to_copy, end))
    return closer if pair.is_possible(closer) else edit


def _edit(start: Array, end: Array) -> Array:
    """The closest turn, mirror and zoom; or a stretch along the sides, if that is much closer."""
    kinds = [
        (1.0, [[[1, 0], [0, 1]], [[0, -1], [1, 0]]]),
        (1.0, [[[1, 0], [0, -1]], [[0, 1], [1, 0]]]),
        (1.02, [[[1, 0], [0, 0]], [[0, 0], [0, 1]]]),
        (1.02, [[[0, 1], [0, 0]], [[0, 0], [1, 0]]]),
    ]
    fits = []
    for handicap, parts in kinds:
        basis = np.zeros((4, 2, 3))
        basis[:2, :, :2], basis[2, 0, 2], basis[3, 1, 2] = parts, 1, 1
        terms = np.einsum("kij,nj->nik", basis, np.column_stack([start, np.ones(len(start))]))
        weights = np.ones(len(start))
        for _ in range(3):
            rows, wanted = terms * weights[:, None, None], end * weights[:, None]
            amounts = np.linalg.lstsq(rows.reshape(-1, 4), wanted.ravel())[0]
            errors = np.linalg.norm(terms @ amounts - end, axis=1)
            weights = 1 / np.hypot(1, errors / (np.median(errors) + 1e-6))
        fits.append((handicap * errors.mean(), np.tensordot(amounts, basis, 1)))
    return np.vstack([min(fits, key=lambda fit: fit[0])[1], (0, 0, 1)])


def unbent(laid: Laid) -> Array:
    """The copy with the gentle bends taken out that a lens and curled paper leave."""
    copy, (width, height) = laid.copy, size_of(laid.copy)
    pixels = np.stack(np.meshgrid(np.arange(width), np.arange(height)), axis=2)

    def terms(points: Array) -> Array:
        x, y = np.moveaxis((2 * points / (width, height) - 1).astype(np.float32), -1, 0)
        return np.stack([x**0, x, y, x * x, x * y, y * y, x * x * y, x * y * y], axis=-1)

    start, end = laid.tracks(2)
    if len(start) < 3 * FEWEST_POINTS:
        return copy
    known, moves, weights = terms(start), end - start, np.ones((len(start), 1))
    for _ in range(6):
        amounts = np.linalg.lstsq(known * weights, moves * weights)[0]
        weights = 1 / (1 + np.square(known @ amounts - moves).sum(axis=1, keepdims=True)) ** 0.75
    where = (pixels + terms(pixels + 0.5) @ amounts).astype(np.float32)
    across, down = cv2.split(where)
    return cv2.remap(copy, across, down, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
