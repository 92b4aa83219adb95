"""Put several originals of one copy in order: the fullest, then the largest."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from retriever.imaging.geometry import area, mapped, share_within
from retriever.originals.edges import Edges
from retriever.originals.judging import Proof

# Pictures whose areas differ by less than this share show the same.
SAME_EXTENT = 0.1


def best_first(proofs: Sequence[Proof], sizes: Sequence[tuple[int, int]]) -> list[int]:
    """Positions in `proofs`. A screenshot or a frame around another of them shows nothing more."""
    outlines = [one.outline for one in proofs]
    areas = [area(outline) for outline in outlines]

    def is_frame(number: int) -> bool:
        proof, outline = proofs[number], outlines[number]
        inner = [
            mapped(np.linalg.inv(proof.transform), other)
            for other in outlines
            if share_within(other, outline) > 0.95 and share_within(outline, other) < 0.9
        ]
        if not inner:
            return False
        edges = Edges(cv2.cvtColor(proof.pair.original, cv2.COLOR_GRAY2RGB))
        return any(map(edges.surround, inner))

    frames = [is_frame(number) for number in range(len(proofs))]
    fullest = max((one for one, is_so in zip(areas, frames, strict=True) if not is_so), default=1)
    largest = max(map(math.prod, sizes), default=1)

    def key(number: int) -> tuple[float, ...]:
        agreement = proofs[number].agreement
        return (
            frames[number],
            math.floor(abs(math.log(fullest / areas[number])) / SAME_EXTENT),
            round(agreement.written_on_original, 1) if agreement else 0,
            math.floor(math.log(largest / math.prod(sizes[number])) / SAME_EXTENT),
            not proofs[number].is_untouched,
            -math.prod(sizes[number]),
            -proofs[number].similarity,
        )

    return sorted(range(len(proofs)), key=key)
