"""Propose where one picture lies in another, from keypoints that agree.

A keypoint is one of ORB's corners, described by 8 x 8 samples of the picture around it (Brown,
Szeliski and Winder 2005). That found as many copies as SIFT in a fifth of the time.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from retriever.arrays import Array
from retriever.imaging.geometry import blurred, evened, mapped, scaling, size_of
from retriever.imaging.resize import fit, shrink

# A match counts if its distance is under this share of the next best's.
MAX_RATIO = 0.87
MOST_MATCHES, FEWEST_VOTES, VOTES_FOR_PERSPECTIVE = 160, 4, 10
# Matches agree if their turn and zoom differ by less than this; perspective needs that much.
SLACK = 0.3
LEVELS, LEVEL_STEP, SAMPLE_GAP = 7, 1.26, 3
# A thumbnail is enlarged, or a keypoint's samples would span most of it.
SMALLEST_SIDE = 160
SAMPLES = (np.arange(8) - 3.5 + 1j * (np.arange(8)[:, None] - 3.5)).astype(np.complex64).ravel()
TAPER = np.exp(-(np.abs(SAMPLES) ** 2) / 32)
MIRRORED_ORDER = np.arange(64).reshape(8, 8)[::-1].ravel()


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
        small = shrink(grey, side)
        even = evened(
            small if max(small.shape) > SMALLEST_SIDE else fit(small, SMALLEST_SIDE), 8, 4
        )
        orb = cv2.ORB.create(
            count, LEVEL_STEP, LEVELS, edgeThreshold=6, patchSize=21, fastThreshold=12
        )
        points = orb.detect(even) if min(even.shape) > 16 else ()
        x, y, angle, levels = np.reshape([(*p.pt, p.angle, p.octave) for p in points], (-1, 4)).T
        sizes = LEVEL_STEP**levels
        places = (x + sizes / 2 + 1j * (y + sizes / 2)).astype(np.complex64)
        poses = (sizes * np.exp(1j * np.radians(angle))).astype(np.complex64)
        codes, level = np.zeros((len(places), len(SAMPLES)), np.float32), even
        for number in range(int(levels.max(initial=-1)) + 1):
            if (rows := levels == number).any():
                where = places[rows, None] + SAMPLE_GAP * poses[rows, None] * SAMPLES
                across = where.real * (level.shape[1] / even.shape[1]) - 0.5
                down = where.imag * (len(level) / len(even)) - 0.5
                smooth = blurred(level.astype(np.float32), 0.55 * SAMPLE_GAP)
                codes[rows] = cv2.remap(
                    smooth, across, down, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT
                )
            level = fit(level, round(max(level.shape) / LEVEL_STEP))
        codes = (codes - codes.mean(axis=1, keepdims=True)) * TAPER
        codes /= np.linalg.norm(codes, axis=1, keepdims=True) + 1e-6
        to_grey = scaling(*np.divide(size_of(grey), size_of(even)))
        return Keypoints(places, poses, codes, to_grey if back is None else back @ to_grey)

    def mirrored(self) -> "Keypoints":
        codes = np.ascontiguousarray(self.codes[:, MIRRORED_ORDER])
        return Keypoints(self.places.conj(), self.poses.conj(), codes, self.back @ scaling(1, -1))


@dataclass(frozen=True)
class Proposal:
    """A transform from the original to the copy, and how many keypoints speak for it."""

    votes: float
    transform: Array


def proposal(original: Keypoints, copy: Keypoints) -> Proposal | None:
    if min(len(original.codes), len(copy.codes)) < FEWEST_VOTES:
        return None
    here, there = _matches(original, copy)
    if len(here) < FEWEST_VOTES:
        return None
    start, end = original.places[here], copy.places[there]
    moves = (copy.poses[there] / original.poses[here])[:, None]
    apart, after = start - start[:, None], end - end[:, None]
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
    """The rows of the clearest matches, each keypoint used once."""
    alike, rows = original.codes @ copy.codes.T, np.arange(len(original.codes))
    nearest = alike.argmax(axis=1)
    best = alike[rows, nearest]
    alike[rows, nearest] = 0
    ratios = (1.001 - best) / (1.001 - alike[rows, alike.argmax(axis=1)])  # Quicker than max.
    rows = np.argsort(ratios, kind="stable")[: int((ratios < MAX_RATIO**2).sum())]
    rows = rows[np.sort(np.unique(nearest[rows], return_index=True)[1])]
    return rows[:MOST_MATCHES], nearest[rows[:MOST_MATCHES]]
