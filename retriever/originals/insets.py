"""Find a picture that lies within another: in a screenshot, in a frame, or printed on a table."""

from itertools import combinations

import cv2
import numpy as np

from retriever.arrays import Array
from retriever.originals.geometry import (
    area,
    blurred,
    filled,
    mapped,
    outline_of,
    reduced,
    scaling,
    sides,
    size_of,
)

SIDE = 480
SMALLEST_SHARE = 0.015
# Colours within this many levels of the ground's are ground.
GROUND_TOLERANCE = 14
# Text is thinner than this share of the frame's shorter side, and a picture is thicker.
THINNEST = 0.04
MOST_LINES, SAMPLES = 26, 24
# An edge is a step of at least this many levels a pixel, across its line.
EDGE_STEP = 2.5
# A print is trimmed by up to this share of its side, and an edge runs along this share of a border.
BORDER_REACH, MIN_BORDER = 0.035, 0.6


def on_plain_ground(rgb: Array) -> list[Array]:
    """The corners of pictures on a ground of one colour, and of pictures within their borders."""
    small, to_small = reduced(rgb, SIDE / max(rgb.shape[:2]))
    found = _peeled(small, outline_of(small))
    for _ in range(2):
        if inner := found and _peeled(small, found[0])[:1]:
            found = inner + found
    return [mapped(np.linalg.inv(to_small), quad) for quad in found]


def _peeled(rgb: Array, outline: Array) -> list[Array]:
    """What stands out from the commonest colour along the inside of an outline, largest first."""
    within = filled(outline, size_of(rgb))

    def inward(pixels: int) -> Array:
        square = np.ones((2 * pixels + 1,) * 2, np.uint8)
        return cv2.erode(within, square, borderValue=(0,))

    core = inward(2)
    rim = rgb[core > inward(4)].astype(np.int16)
    if len(rim) < SAMPLES:
        return []
    tried = rim[:: len(rim) // SAMPLES]
    near = np.abs(rim[None, ::4] - tried[:, None]).max(axis=2) <= GROUND_TOLERANCE // 2
    if near.mean(axis=1).max() < 0.4:
        return []
    ground = np.median(rim[::4][near[near.sum(axis=1).argmax()]], axis=0)
    plain = cv2.inRange(rgb, ground - GROUND_TOLERANCE, ground + GROUND_TOLERANCE)
    thick = np.ones((2 * round(THINNEST * min(rgb.shape[:2]) / 2) + 3,) * 2, np.uint8)
    solid = cv2.morphologyEx((plain == 0) * core, cv2.MORPH_OPEN, thick)
    parts = cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    quads = []
    for part in sorted(parts, key=cv2.contourArea, reverse=True)[:3]:
        hull = cv2.convexHull(part)
        if len(hull) < 4 or area(hull) < SMALLEST_SHARE * within.size:
            continue
        quad, box = cv2.approxPolyN(hull, 4).reshape(-1, 2), cv2.boxPoints(cv2.minAreaRect(hull))
        # Part of a picture may have the ground's colour, and leave a corner out.
        is_tighter = len(quad) == 4 and area(quad) < 0.97 * area(box)
        is_full = is_tighter and cv2.contourArea(part) > 0.9 * area(quad)
        quad = _in_order(quad if is_full else box) + 0.5
        lengths = sides(quad)
        if area(quad) < 0.97 * core.sum() and lengths.min() > 0.2 * lengths.max():
            quads.append(quad)
    return quads


def _in_order(quad: Array) -> Array:
    """Clockwise from the top left."""
    x, y = (quad - quad.mean(axis=0)).T
    quad = quad[np.argsort(np.arctan2(y, x))].astype(np.float64)
    along = np.roll(quad, -1, axis=0) - quad
    return np.roll(quad, -np.argmax(along[:, 0] / np.maximum(sides(quad), 1e-9)), axis=0)


class Edges:
    """The straight edges of a picture, in whose coordinates a pixel of `rgb` is `scale` long."""

    def __init__(self, rgb: Array, scale: float = 1) -> None:
        self._rgb, to_small = reduced(rgb, SIDE / max(rgb.shape[:2]))
        self._to_small = to_small @ scaling(1 / scale)
        smooth = blurred(self._rgb.astype(np.float32), 0.8)
        across, down = (cv2.Sobel(smooth, -1, dx, 1 - dx, scale=1 / 8) for dx in (1, 0))
        strongest = (across**2 + down**2).argmax(axis=2)[..., None]
        self._slope = np.dstack([np.take_along_axis(one, strongest, 2) for one in (across, down)])

    def _support(self, starts: Array, ends: Array, samples: int = SAMPLES) -> Array:
        """The share of each stretch along which an edge runs."""
        along = ends - starts
        normal = along[:, ::-1] * (1, -1) / (np.linalg.norm(along, axis=1, keepdims=True) + 1e-9)
        points = starts[:, None] + np.linspace(0.04, 0.96, samples)[:, None] * along[:, None]
        hit = np.zeros(points.shape[:2], bool)
        for offset in (-1, 0, 1):
            where = (points + offset * normal[:, None] - 0.5).astype(np.float32)
            slope = cv2.remap(self._slope, where[..., 0], where[..., 1], cv2.INTER_NEAREST)
            step = np.abs(np.einsum("ijk,ik->ij", slope, normal))
            hit |= (step > EDGE_STEP) & (step**2 > 0.88 * np.square(slope).sum(axis=2))
        support: Array = hit.mean(axis=1)
        return support

    def along(self, quad: Array) -> list[float]:
        """For each side that lies in the frame, the support of the best line near it."""
        quad, found = mapped(self._to_small, quad), []
        steps = max(1, round(BORDER_REACH * sides(quad).mean() / 1.5))
        offsets = 1.5 * np.mgrid[-steps : steps + 1, -steps : steps + 1].reshape(2, -1, 1)
        for start, end in zip(quad, np.roll(quad, -1, axis=0), strict=True):
            points = np.linspace(start, end, 21)
            points = points[((points > 2) & (points < np.subtract(size_of(self._rgb), 2))).all(1)]
            if len(points) > 7:
                normal = (end - start)[::-1] * (1, -1) / np.linalg.norm(end - start)
                starts, ends = points[[0, -1], None] + offsets * normal
                found.append(float(self._support(starts, ends, 2 * SAMPLES).max()))
        return found

    def surround(self, quad: Array) -> bool:
        """Whether a picture ends at these four corners. One side may be lost against the ground."""
        found = self.along(quad)
        return sum(support > MIN_BORDER for support in found) >= max(2, len(found) - 1)

    def quads(self, count: int) -> list[Array]:
        """The corners of the four-sided shapes with the clearest edges, the best first."""
        lines, size = self._lines(), np.array(size_of(self._rgb))
        pairs = np.array(list(combinations(range(len(lines)), 2)))
        pairs = pairs[np.abs((lines[pairs[:, 0], :2] * lines[pairs[:, 1], :2]).sum(axis=1)) > 0.88]
        one, other = np.triu_indices(len(pairs), 1)
        around = np.column_stack([pairs[one, 0], pairs[other, 0], pairs[one, 1], pairs[other, 1]])
        following = np.roll(around, -1, axis=1)
        is_square = (np.abs(lines[:, :2] @ lines[:, :2].T)[around, following] < 0.55).all(axis=1)
        around, following = around[is_square], following[is_square]
        meeting = np.cross(lines[:, None], lines[None])[around, following]
        quads = meeting[..., :2] / meeting[..., 2:]
        along = np.roll(quads, -1, axis=1) - quads
        lengths, turned = np.linalg.norm(along, axis=2), np.roll(along, -1, axis=1)
        bends = along[..., 0] * turned[..., 1] - along[..., 1] * turned[..., 0]
        shares = np.abs(bends).mean(axis=1) / size.prod()
        is_likely = (
            (np.abs(np.sign(bends).sum(axis=1)) == 4)
            & (shares > SMALLEST_SHARE)
            & (shares < 0.92)
            & (lengths.min(axis=1) > 0.3 * lengths.max(axis=1))
            & (np.abs(quads / size - 0.5) < 0.56).all(axis=(1, 2))
        )
        if not is_likely.any():
            return []
        quads, following, shares = quads[is_likely], following[is_likely], shares[is_likely]
        # Many shapes share each side, which is measured once.
        names = np.stack([around[is_likely], following, np.roll(following, -1, axis=1)], axis=2)
        keys = names.reshape(-1, 3) @ len(lines) ** np.arange(3)
        _, first, back = np.unique(keys, return_index=True, return_inverse=True)
        starts, ends = (one.reshape(-1, 2)[first] for one in (quads, np.roll(quads, -1, axis=1)))
        support = self._support(starts, ends)[back].reshape(-1, 4)
        support[following < 4] = 0.45  # The frame may cut a picture off.
        scores = (support.mean(axis=1) + support.min(axis=1)) / 2 * shares**0.1
        scores[support.mean(axis=1) < MIN_BORDER] = 0
        chosen: list[Array] = []
        while len(chosen) < count and scores.max() > 0:
            chosen.append(best := quads[scores.argmax()])
            apart = np.linalg.norm(quads[:, :, None] - best, axis=3).min(axis=2).max(axis=1)
            scores[apart < 0.04 * sides(best).mean()] = 0
        return [mapped(np.linalg.inv(self._to_small), _in_order(quad)) for quad in chosen]

    def _lines(self) -> Array:
        """a, b and c of ax + by + c = 0, for the frame's four sides and then the longest lines."""
        width, height = size_of(self._rgb)
        lines = [(1, 0, 0), (1, 0, -width), (0, 1, 0), (0, 1, -height)]
        grey = cv2.cvtColor(self._rgb, cv2.COLOR_RGB2GRAY)
        found = cv2.createLineSegmentDetector(cv2.LSD_REFINE_NONE).detect(grey)[0]
        ends = np.zeros((0, 2, 2)) if found is None else found.reshape(-1, 2, 2) + 0.5
        lengths = np.linalg.norm(ends[:, 1] - ends[:, 0], axis=1)
        order = np.argsort(-lengths, kind="stable")[: min(200, int((lengths > 10).sum()))]
        ends, lengths, joined = ends[order], lengths[order], []
        is_free = np.ones(len(ends), bool)
        for row, (start, end) in enumerate(ends):
            if is_free[row]:
                normal = (end - start)[::-1] * (1, -1) / lengths[row]
                is_on = is_free & (np.abs((ends - start) @ normal) < 2).all(axis=1)
                is_free &= ~is_on
                points = ends[is_on].reshape(-1, 2).astype(np.float32)
                dx, dy, x, y = cv2.fitLine(points, cv2.DIST_L2, 0, 0.01, 0.01).ravel()
                joined.append((lengths[row] + lengths[is_on].sum(), (dy, -dx, dx * y - dy * x)))
        lines += [line for _, line in sorted(joined, reverse=True)[:MOST_LINES]]
        return np.array(lines, np.float64)
