"""Propose where one picture lies in another, from RootSIFT keypoints that agree.

Lowe 2004; Arandjelovic and Zisserman 2012.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from retriever.arrays import Array
from retriever.originals.geometry import evened, mapped, reduced, scaling

# A match counts if its distance is under this share of the next best's.
MAX_RATIO = 0.87
MOST_MATCHES, FEWEST_VOTES, VOTES_FOR_PERSPECTIVE = 160, 4, 10
# Matches agree if their turn and zoom differ by less than this; perspective needs that much.
SLACK = 0.3
# A mirror reverses the rows of a descriptor's 4 x 4 cells, and the order of its 8 directions.
MIRRORED_ORDER = np.arange(128).reshape(4, 4, 8)[::-1][:, :, -np.arange(8)].ravel()


@dataclass(frozen=True)
class Keypoints:
    """Places and poses are complex numbers: x + iy, and size times direction.

    `back` is the transform from the places to the picture.
    """

    places: Array
    poses: Array
    codes: Array
    back: Array

    @staticmethod
    def of(grey: Array, side: int, count: int, back: Array | None = None) -> "Keypoints":
        """The strongest `count`, at no more than `side` pixels across."""
        small, to_small = reduced(grey, side / max(grey.shape))
        sift = cv2.SIFT.create(count, contrastThreshold=0.03, enable_precise_upscale=True)
        points, codes = sift.detectAndCompute(evened(small, 8, 6), None)
        codes = np.zeros((0, 128), np.float32) if codes is None else codes
        x, y, size, angle = np.reshape([(*p.pt, p.size, p.angle) for p in points], (-1, 4)).T
        order = np.lexsort((angle, size, x, y))  # OpenCV's depends on its threads.
        return Keypoints(
            (x + 0.5 + 1j * (y + 0.5))[order],
            (size * np.exp(1j * np.radians(angle)))[order],
            np.sqrt(codes / (codes.sum(axis=1, keepdims=True) + 1e-6))[order],
            (np.eye(3) if back is None else back) @ np.linalg.inv(to_small),
        )

    def mirrored(self) -> "Keypoints":
        codes = np.ascontiguousarray(self.codes[:, MIRRORED_ORDER])
        return Keypoints(self.places.conj(), self.poses.conj(), codes, self.back @ scaling(1, -1))


@dataclass(frozen=True)
class Proposal:
    """A transform from the original to the copy, and how many keypoints speak for it."""

    votes: int
    transform: Array


def proposal(original: Keypoints, copy: Keypoints) -> Proposal | None:
    if min(len(original.codes), len(copy.codes)) < FEWEST_VOTES:
        return None
    here, there = _matches(original, copy)
    if len(here) < FEWEST_VOTES:
        return None
    start, end = original.places[here], copy.places[there]
    moves = (copy.poses[there] / original.poses[here]).astype(np.complex64)[:, None]
    apart, after = ((one - one[:, None]).astype(np.complex64) for one in (start, end))
    agree = np.abs(moves.T - moves) < SLACK * np.abs(moves)
    agree &= np.abs(after - moves * apart) <= SLACK * np.abs(after)
    agree &= agree.T
    group = agree[agree.sum(axis=1).argmax()]
    if group.sum() < FEWEST_VOTES:
        return None
    source, target = (np.column_stack([one.real, one.imag]) for one in (start, end))
    reach = max(2.0, 0.015 * float(np.ptp(target[group], axis=0).max()))
    rigid, fits = cv2.estimateAffinePartial2D(source[group], target[group], None, cv2.RANSAC, reach)
    if rigid is None:
        return None
    votes, transform = int(fits.sum()), np.vstack([rigid, (0, 0, 1)])
    if group.sum() >= VOTES_FOR_PERSPECTIVE:
        free, fits = cv2.findHomography(source[group], target[group], cv2.RANSAC, reach, None, 300)
        if free is not None and fits.sum() >= VOTES_FOR_PERSPECTIVE:
            errors = np.linalg.norm(mapped(free, source) - target, axis=1)
            if (errors < reach).sum() > 1.2 * votes + 2:
                votes, transform = int((errors < reach).sum()), free
    if votes < FEWEST_VOTES:
        return None
    return Proposal(votes, copy.back @ transform @ np.linalg.inv(original.back))


def _matches(original: Keypoints, copy: Keypoints) -> tuple[Array, Array]:
    """The rows of the clearest matches, each place used once."""
    alike, rows = original.codes @ copy.codes.T, np.arange(len(original.codes))
    nearest = alike.argmax(axis=1)
    best = alike[rows, nearest]
    alike[rows, nearest] = 0
    ratios = (1.001 - best) / (1.001 - alike.max(axis=1))
    rows = np.argsort(ratios, kind="stable")[: int((ratios < MAX_RATIO**2).sum())]
    for places in (original.places, copy.places[nearest]):
        rows = rows[np.sort(np.unique(places[rows], return_index=True)[1])]
    return rows[:MOST_MATCHES], nearest[rows[:MOST_MATCHES]]
