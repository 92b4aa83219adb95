"""Decide whether a candidate is the original of a copy.

Another shot of the same scene also has keypoints that agree, and can often be aligned. But a copy
made by a program keeps every pixel, and a photographed print ends where its original does.
"""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from retriever.arrays import Array
from retriever.imaging.geometry import (
    area,
    filled,
    likeness,
    mapped,
    outline_of,
    scaling,
    share_within,
    size_of,
    tilt_of,
)
from retriever.originals.aligning import FINE_SIDE, Laid, Pair, aligned, realigned
from retriever.originals.candidate import Candidate
from retriever.originals.comparing import Agreement, as_edited
from retriever.originals.copy import Copy
from retriever.originals.keypoints import Proposal
from retriever.originals.prints import as_photographed

# One picture lies within another if this share of it does. Hand-held shots differ by more.
NESTED = 0.985
# A picture that takes less of a copy than this, and is not set apart in it, is a logo.
SMALLEST_SHARE = 0.05
# Prints are compared in few pixels, which a phone's blur and a printer's dots leave alone.
PRINT_SIDE = 256
WRITTEN_FROM = 0.01
# Compression leaves no place different. A photo with a few changed places has been retouched, but a
# form with a few is another document.
CHANGED_FROM, MOST_CHANGED, MOSTLY_PAPER = 0.002, 0.03, 0.6
# The grey levels that compression at quality 70 leaves, and the share of the detail that resizing
# does. They lie between 600 copies and 200 other shots that were alike.
UNTOUCHED_NOISE, RETOUCHED_NOISE, RESIZING = 1.5, 0.42, 0.125
# The shading that may be left in a retouched copy: tilted, cropped, or whole.
TILTED_SHADING, CROPPED_SHADING, WHOLE_SHADING = 0.5, 1.5, 6
# Prints stayed within these, with glare or a thumb on them.
MIN_AGREEING, MAX_CONTRADICTING = 0.5, 0.18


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

    @property
    def outline(self) -> Array:
        """The original's corners in the copy."""
        return mapped(self.transform, outline_of(self.pair.original))

    @property
    def is_twin(self) -> bool:
        """Whether nothing but their size may differ, as with the copy's own file."""
        is_whole = np.abs(self.outline - outline_of(self.pair.copy)).max() < 2
        return bool(is_whole and self.is_untouched)

    @property
    def is_untouched(self) -> bool:
        """Whether the copy has the original's tones, and neither is written on."""
        found = self.agreement
        return bool(found and found.tone_change < 1 and found.written < WRITTEN_FROM)


def proof(copy: Copy, candidate: Candidate, proposal: Proposal) -> Proof | None:
    """None unless the pixels bear out the proposed transform from the candidate to the copy."""
    whole, proposed = Pair(candidate.grey, copy.grey, copy.outline), proposal.transform
    if not whole.is_possible(proposed):
        return None
    alignment = aligned(whole, proposed)
    found = _edited(copy, candidate, whole, alignment.edited) if alignment else None
    if found and found.agreement and found.agreement.written < WRITTEN_FROM:
        return found
    if (
        not found
        and alignment
        and (seen := _photographed(copy, whole, alignment.seen, proposal.votes))
    ):
        return seen
    # The picture in a screenshot may be a crop. And screenshots of different pictures agree in
    # all the rest, which must not count.
    rough = alignment.seen if alignment else proposed
    outline = mapped(rough, outline_of(candidate.grey))
    for quad in copy.pasted if found else copy.boxes:
        if _is_cut_from(quad, outline) and (found or copy.edges.surround(quad)):
            inner = aligned(pair := replace(whole, part=quad), rough)
            return _edited(copy, candidate, pair, inner.edited) if inner else None
    return found


def _is_cut_from(quad: Array, outline: Array) -> bool:
    return share_within(quad, outline) > 0.9 and share_within(outline, quad) < 0.95


def _edited(copy: Copy, candidate: Candidate, pair: Pair, transform: Array) -> Proof | None:
    if not _is_nested(copy, pair, mapped(transform, outline_of(pair.original))):
        return None
    found = as_edited(Laid.of(pair, transform), pair.copy)
    if found and _is_alike(found) and candidate.read:
        # Only now is the file worth reading: a preview is too rough to tell two shots apart.
        if (sharp := candidate.read()) is None:
            return None
        transform = transform @ scaling(*np.divide(size_of(pair.original), size_of(sharp)))
        pair = replace(pair, original=sharp)
        transform = realigned(pair, transform)
        found = as_edited(Laid.of(pair, transform, FINE_SIDE), pair.copy)
    if not (found and _is_alike(found) and _is_exact(found, pair, transform, copy.coarseness)):
        return None
    return Proof(pair, transform, (1 - found.usual) * (1 - found.written / 4), found)


def _is_nested(copy: Copy, pair: Pair, outline: Array) -> bool:
    """Whether one picture lies within the other. Two shots each show something of their own."""
    if share_within(pair.part, outline) > NESTED:
        return True
    if share_within(outline, pair.part) > NESTED:
        is_set_apart = any(likeness(quad, outline) > 0.8 for quad in copy.insets)
        return is_set_apart or area(outline) > SMALLEST_SHARE * area(pair.part)
    # Tilting leaves plain corners, and a caption may come on a bar of its own.
    size = size_of(copy.small_grey)
    part, covered = (filled(mapped(copy.to_small, one), size) for one in (pair.part, outline))
    beyond = copy.small_grey[part > cv2.dilate(covered, np.ones((3, 3)))]
    return not beyond.size or bool((np.abs(beyond - np.median(beyond)) <= 2).mean() > 0.7)


def _is_alike(found: Agreement) -> bool:
    """Whether the two show the same things in the same places."""
    return (
        found.places >= (3 if found.written < WRITTEN_FROM else 6)
        and found.usual < 0.15
        and found.worst < 0.4
        and found.differing < (CHANGED_FROM if found.paper > MOSTLY_PAPER else MOST_CHANGED)
        and found.written < 0.7
        and found.hidden < 0.65
    )


def _is_exact(found: Agreement, pair: Pair, transform: Array, coarseness: float) -> bool:
    """Whether compression explains what differs.

    No two shots have quite the same light, so a copy that kept its tones is given more room than
    a retouched one.
    """
    noise = max(1, coarseness) ** 0.7
    if found.tone_change < 0.45 * noise + 0.2 * found.error:
        return found.error < math.hypot(UNTOUCHED_NOISE * noise, RESIZING * found.detail)
    is_level = math.radians(tilt_of(transform)) * found.span < 0.4
    floor = RETOUCHED_NOISE * min(max(1, found.contrast), 1.5)
    # A lens darkens its corners, which shows when two shots are framed differently.
    is_whole = likeness(mapped(transform, outline_of(pair.original)), pair.part) > NESTED
    level_shading = WHOLE_SHADING if is_whole else CROPPED_SHADING
    is_even = found.shading < (level_shading if is_level else TILTED_SHADING)
    return is_even and found.error < noise * math.hypot(floor, RESIZING * found.detail)


def _photographed(copy: Copy, pair: Pair, transform: Array, votes: float) -> Proof | None:
    outline = mapped(transform, outline_of(pair.original))
    is_print = (
        share_within(outline, copy.outline) > 0.7
        and not copy.is_on_a_screen(outline)
        and copy.edges.surround(outline)
    )
    if not is_print:
        return None
    found = as_photographed(Laid.of(pair, transform, PRINT_SIDE))
    # Where all else agrees so well, a strip that does not is beyond the frame of another shot.
    is_shifted = found.usual > 0.97 and found.lacking > 0.6
    # Two pills or nuts have one outline, but each has its own specks, and few keypoints agree.
    is_look_alike = found.spots > 12 and found.agreeing < 0.85 and votes < 50
    is_same = (
        found.places >= 8
        and found.agreeing > MIN_AGREEING
        and found.contradicting < MAX_CONTRADICTING
    )
    return (
        Proof(pair, transform, found.usual, None)
        if is_same and not (is_shifted or is_look_alike)
        else None
    )
