"""Decide whether a picture is the original of a copy.

Another shot of the same scene also has keypoints that agree, and can often be aligned. But a copy
made by a program keeps every pixel, and a photographed print ends where its original does.
"""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from retriever.arrays import Array
from retriever.imaging.fingerprint import fingerprint
from retriever.originals.aligning import Laid, Pair, aligned
from retriever.originals.comparing import Agreement, as_edited, as_photographed
from retriever.originals.copy import KEYPOINT_SIDE, Copy
from retriever.originals.fingerprints import codes
from retriever.originals.geometry import (
    area,
    between,
    filled,
    likeness,
    mapped,
    outline_of,
    reduced,
    share_within,
    sides,
    size_of,
    straightened,
)
from retriever.originals.keypoints import Keypoints, Proposal, proposal
from retriever.originals.sliding import slid

KEYPOINTS = 500
MIN_PRINT_CORRELATION = 0.6
PRINT_SIDE = 256


class Candidate:
    """An indexed photo in grey."""

    def __init__(self, grey: Array) -> None:
        self.grey = grey

    @cached_property
    def keypoints(self) -> Keypoints:
        return Keypoints.of(self.grey, KEYPOINT_SIDE, KEYPOINTS)

    @cached_property
    def code(self) -> Array:
        small = fingerprint(cv2.cvtColor(self.grey, cv2.COLOR_GRAY2RGB))
        return codes(np.frombuffer(small, np.uint8)).ravel()


@dataclass(frozen=True)
class Proof:
    """That a candidate is the same picture.

    Attributes:
        pair, transform: the pictures, and the way from the original to the copy.
        agreement: None for a photographed print.
    """

    pair: Pair
    transform: Array
    similarity: float
    agreement: Agreement | None


def proposals(copy: Copy, candidate: Candidate) -> list[Proposal]:
    """Where the candidate may lie in the copy, by keypoints and by fingerprint."""
    tried = (proposal(candidate.keypoints, one) for one in copy.keypoints)
    found = sorted(filter(None, tried), key=lambda one: -one.votes)[:2]
    prints, places = copy.fingerprints
    alike = codes(prints) @ candidate.code
    if alike.max() > MIN_PRINT_CORRELATION:
        whole = between(outline_of(candidate.grey), places[alike.argmax()])
        found.append(Proposal(round(20 * (float(alike.max()) - 0.5)), whole))
    return sorted(found, key=lambda one: -one.votes)


def slid_proposals(copy: Copy, candidate: Candidate) -> list[Proposal]:
    """For pictures with few keypoints: the copy as a crop of the candidate, and the reverse."""
    found = []
    if place := slid(copy.grey, candidate.grey):
        found.append(Proposal(round(10 * place[0]), np.linalg.inv(place[1])))
    if len(candidate.keypoints.codes) < KEYPOINTS / 4 and (
        place := slid(candidate.grey, copy.grey)
    ):
        found.append(Proposal(round(10 * place[0]), place[1]))
    return found


def proof(copy: Copy, candidate: Candidate, transform: Array) -> Proof | None:
    whole = Pair(candidate.grey, copy.grey, copy.outline)
    if not whole.is_possible(transform):
        return None
    outline = mapped(transform, outline_of(candidate.grey))
    # The picture in a screenshot may itself be a crop.
    cuts = [
        quad
        for quad in copy.insets
        if share_within(quad, outline) > 0.9 and share_within(outline, quad) < 0.95
    ]
    for part in [copy.outline, *sorted(cuts, key=area, reverse=True)[:2]]:
        pair = Pair(candidate.grey, copy.grey, part)
        if not (found := aligned(pair, transform)):
            continue
        if edited := _edited(pair, found.edited):
            return edited
        if part is copy.outline and (seen := _photographed(copy, pair, found.seen)):
            return seen
    return None


def _edited(pair: Pair, transform: Array) -> Proof | None:
    laid = Laid.of(pair, transform)
    if laid.inside.sum() < 100:
        return None
    if not _is_nested(pair, transform):
        return None
    found = as_edited(pair.copy, laid)
    written = found.written_on_copy + found.written_on_original
    is_same = (
        found.places >= 3
        and found.usual < 0.1
        and found.worst < 0.35
        and found.differing < 0.03
        and written < 0.7
    )
    return Proof(pair, transform, (1 - found.usual) * (1 - written / 4), found) if is_same else None


def _is_nested(pair: Pair, transform: Array) -> bool:
    """Whether one picture lies within the other. Two shots each show something of their own."""
    outline = mapped(transform, outline_of(pair.original))
    if share_within(outline, pair.part) > 0.985:
        return True
    if share_within(pair.part, outline) > 0.985:
        return True
    # Tilting leaves plain corners, and a caption may come on a bar of its own.
    small, to_small = reduced(pair.copy, PRINT_SIDE / max(pair.copy.shape))
    part, covered = (filled(mapped(to_small, one), size_of(small)) for one in (pair.part, outline))
    beyond = small[part > cv2.dilate(covered, np.ones((3, 3)))]
    return not beyond.size or bool((np.abs(beyond - np.median(beyond)) <= 2).mean() > 0.7)


def _photographed(copy: Copy, pair: Pair, transform: Array) -> Proof | None:
    outline = mapped(transform, outline_of(pair.original))
    visible = share_within(outline, copy.outline)
    if visible < 0.7:
        return None
    found = as_photographed(Laid.of(pair, transform, PRINT_SIDE))
    pasted = any(likeness(quad, outline) > 0.8 and _is_pasted(copy, quad) for quad in copy.insets)
    is_same = (
        not pasted
        and copy.edges.surround(outline)
        and found.places >= 8
        and found.agreeing > 0.55
        and found.contradicting < 0.15
    )
    return Proof(pair, transform, found.usual, None) if is_same else None


def _is_pasted(copy: Copy, quad: Array) -> bool:
    """Whether a program put this inset there: no camera sees so true a rectangle."""
    lengths, diagonals = sides(quad), np.linalg.norm(quad[:2] - quad[2:], axis=1)
    is_true = max(*np.abs(lengths[:2] - lengths[2:]), np.ptp(diagonals)) < 0.002 * lengths.max()
    around = straightened(copy.grey, quad + 0.08 * (quad - quad.mean(axis=0)), 200)[0]
    rim = np.concatenate(
        [around[:3].ravel(), around[-3:].ravel(), around[:, :3].ravel(), around[:, -3:].ravel()]
    )
    return bool(is_true and (np.abs(rim - np.median(rim)) <= 1).mean() > 0.6)
