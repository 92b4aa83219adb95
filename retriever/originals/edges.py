"""Find a print among clutter by its four straight edges, and tell whether a picture has them."""

from itertools import combinations

import cv2
import numpy as np

from retriever.arrays import Array
from retriever.imaging.geometry import blurred, in_order, mapped, reduced, sides, size_of

SIDE = 480
SMALLEST_SHARE = 0.015
MOST_LINES, SAMPLES = 26, 24
# An edge is a step of at least this many levels a pixel, across its line.
EDGE_STEP = 2.5
# A print is trimmed by up to this share of its side.
BORDER_REACH = 0.035
# The share of a print's borders along which an edge runs. Lines in a scene stayed under 0.45.
BORDER = 0.56
# The frame may cut a print off, and then counts as a poor border.
FRAME = 0.35


class Edges:
    """The straight edges of `rgb`. `back` is the transform from it to the outlines' coordinates."""

    def __init__(self, rgb: Array, back: Array | None = None) -> None:
        self._rgb, to_small = reduced(rgb, SIDE / max(rgb.shape[:2]))
        self._to_small = to_small if back is None else to_small @ np.linalg.inv(back)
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

    def _borders(self, quad: Array) -> list[float]:
        """For each side that lies in the frame, how far the best line near it stands out.

        Some line fits anywhere in a busy texture, so what the usual one has is taken off.
        """
        quad, found = mapped(self._to_small, quad), []
        steps = max(3, round(BORDER_REACH * sides(quad).mean() / 1.5))
        offsets = 1.5 * np.mgrid[-steps : steps + 1, -steps : steps + 1].reshape(2, -1, 1)
        for start, end in zip(quad, np.roll(quad, -1, axis=0), strict=True):
            points = np.linspace(start, end, 21)
            points = points[((points > 2) & (points < np.subtract(size_of(self._rgb), 2))).all(1)]
            if len(points) > 7:
                normal = (end - start)[::-1] * (1, -1) / np.linalg.norm(end - start)
                starts, ends = points[[0, -1], None] + offsets * normal
                support = self._support(starts, ends, 2 * SAMPLES)
                usual = min(np.quantile(support, 0.3), 0.9)
                found.append(float((support.max() - usual) / (1 - usual)))
        return found

    def surround(self, quad: Array) -> bool:
        """Whether a picture ends at these four corners. A side may be lost against the ground."""
        return sum(sorted(self._borders(quad))[-3:]) / 3 > BORDER

    def quads(self, count: int, may_be_cut: bool = True) -> list[tuple[float, Array]]:
        """The scores and corners of the four-sided shapes with the clearest edges."""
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
        areas = np.abs(bends).mean(axis=1)
        is_likely = (
            (np.abs(np.sign(bends).sum(axis=1)) == 4)
            & (areas > SMALLEST_SHARE * size.prod())
            & (areas < 0.92 * size.prod())
            & (lengths.min(axis=1) > 0.3 * lengths.max(axis=1))
            & (np.abs(quads / size - 0.5) < 0.56).all(axis=(1, 2))
        )
        if not is_likely.any():
            return []
        quads, following, areas = quads[is_likely], following[is_likely], areas[is_likely]
        # Many shapes share each side, which is measured once.
        names = np.stack([around[is_likely], following, np.roll(following, -1, axis=1)], axis=2)
        keys = names.reshape(-1, 3) @ len(lines) ** np.arange(3)
        _, first, back = np.unique(keys, return_index=True, return_inverse=True)
        starts, ends = (one.reshape(-1, 2)[first] for one in (quads, np.roll(quads, -1, axis=1)))
        support = self._support(starts, ends)[back].reshape(-1, 4)
        support[following < 4] = FRAME if may_be_cut else 0
        scores = (
            (support.mean(axis=1) + support.min(axis=1))
            / 2
            * (areas / abs(np.linalg.det(self._to_small))) ** 0.05
        )
        scores[support.mean(axis=1) < BORDER] = 0
        chosen: list[tuple[float, Array]] = []
        while len(chosen) < count and scores.max() > 0:
            best = quads[scores.argmax()]
            chosen.append((scores.max(), mapped(np.linalg.inv(self._to_small), in_order(best))))
            apart = np.linalg.norm(quads[:, :, None] - best, axis=3).min(axis=2).max(axis=1)
            scores[apart < 0.04 * sides(best).mean()] = 0
        return chosen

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
