"""`Candidate`: an indexed photo that may be the original, and where it may lie in the copy."""

from collections.abc import Callable
from functools import cached_property

import cv2
import numpy as np

from retriever.arrays import Array
from retriever.imaging.fingerprint import fingerprint
from retriever.imaging.geometry import between, mapped, outline_of
from retriever.originals.copy import KEYPOINT_SIDE, KEYPOINTS, Copy
from retriever.originals.fingerprints import codes
from retriever.originals.keypoints import Keypoints, Proposal, proposal
from retriever.originals.sliding import slid

# Fingerprints that correlate by more than this are worth aligning. A perfect one counts as many
# votes as a good match of keypoints has.
MIN_CORRELATION, VOTES_A_CORRELATION = 0.6, 30
# Proposals whose corners differ by less than this share of the picture would end alike.
SAME_PLACE = 0.03


class Candidate:
    """`grey` is quick to come by. `read` gives the file's own pixels in grey, or None."""

    def __init__(self, grey: Array, read: Callable[[], Array | None] | None = None) -> None:
        self.grey, self.read = grey, read

    @cached_property
    def keypoints(self) -> Keypoints:
        return Keypoints.of(self.grey, KEYPOINT_SIDE, KEYPOINTS)

    @cached_property
    def _code(self) -> Array:
        small = fingerprint(cv2.cvtColor(self.grey, cv2.COLOR_GRAY2RGB))
        return codes(np.frombuffer(small, np.uint8)).ravel()

    def matched(self, copy: Copy) -> list[Proposal]:
        """By keypoints and by fingerprint, the likeliest first."""
        tried = (proposal(self.keypoints, one) for one in copy.keypoints)
        found = sorted(filter(None, tried), key=lambda one: -one.votes)[:2]
        alike = copy.fingerprints.codes @ self._code
        if alike.max() > MIN_CORRELATION:
            whole = between(outline_of(self.grey), copy.fingerprints.corners[alike.argmax()])
            found = [*found[:1], _by_correlation(alike.max(), whole)]
        found.sort(key=lambda one: -one.votes)
        places = [mapped(one.transform, outline_of(self.grey)) for one in found]
        if len(found) > 1 and np.abs(places[0] - places[1]).max() < SAME_PLACE * np.ptp(places[0]):
            return found[:1]
        return found

    def slid(self, copy: Copy) -> list[Proposal]:
        """For pictures with few keypoints: the copy as a crop of this, and the reverse."""
        found = []
        if place := slid(copy.small_grey, self.grey):
            found.append(_by_correlation(place[0], np.linalg.inv(place[1] @ copy.to_small)))
        is_smooth = len(self.keypoints.codes) < KEYPOINTS / 3
        if is_smooth and (place := slid(self.grey, copy.small_grey)):
            found.append(_by_correlation(place[0], np.linalg.inv(copy.to_small) @ place[1]))
        return sorted(found, key=lambda one: -one.votes)


def _by_correlation(correlation: float, transform: Array) -> Proposal:
    share = (correlation - MIN_CORRELATION) / (1 - MIN_CORRELATION)
    return Proposal(VOTES_A_CORRELATION * share**2, transform)
