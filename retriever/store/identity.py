"""Which picture of a photo a person's label is for. An object is known by its box."""

from collections.abc import Iterable, Sequence

from retriever.arrays import Box
from retriever.store.records import Correction

Place = tuple[int, Box | None]
"""A picture's number in its photo, and its box. Number 0 is the whole photo."""

# Shared area over joint area. Two outlines of one object lie above 0.85, and the boxes of
# slender neighbours that lie at a slant reach about 0.6.
SAME_OBJECT = 0.7


def by_place(corrections: Iterable[Correction], places: Sequence[Place]) -> list[list[Correction]]:
    """For each picture of one photo, the labels that were given to it, the newest last."""
    found: list[list[Correction]] = [[] for _ in places]
    for one in corrections:
        if (row := _row_of(one, places)) is not None:
            found[row].append(one)
    return found


def in_force(corrections: Sequence[Correction], places: Sequence[Place]) -> list[Correction | None]:
    """For each picture its own newest label, or else that of its whole photo."""
    whole = next((one for one in reversed(corrections) if not one.number), None)
    return [own[-1] if own else whole for own in by_place(corrections, places)]


def labels_in_force(
    corrections: Sequence[Correction], things: Sequence[tuple[Place, str | None]]
) -> list[str | None]:
    """For each place and its flaw. A whole photo's label is not for the coin beside the goods."""
    found = zip(things, in_force(corrections, [place for place, _ in things]), strict=True)
    return [one.label if one and (one.number or not flaw) else None for (_, flaw), one in found]


def decisions(corrections: Sequence[Correction], places: Sequence[Place]) -> list[str | None]:
    """For each picture of one photo, the label that a person gave on seeing that very picture."""
    return [
        own[-1].label if own and not own[-1].in_bulk else None
        for own in by_place(corrections, places)
    ]


def find_box(box: Box, places: Sequence[Place]) -> int | None:
    """The position of the object that has this box, or nearly so."""
    overlaps = [_overlap(box, other) if other else 0 for _, other in places]
    return overlaps.index(max(overlaps)) if max(overlaps, default=0) >= SAME_OBJECT else None


def _row_of(one: Correction, places: Sequence[Place]) -> int | None:
    if one.of_photo and len(places) == 1 and not (one.number and places[0][0]):
        return 0
    numbers = [number for number, _ in places]
    if not one.number or 0 in numbers:
        return None
    if one.box is None:  # Format 1 kept no box for labels that were given on the map.
        return numbers.index(one.number) if one.number in numbers else None
    return find_box(one.box, places)


def _overlap(one: Box, other: Box) -> float:
    width, height = (
        max(0, min(one[n] + one[n + 2], other[n] + other[n + 2]) - max(one[n], other[n]))
        for n in (0, 1)
    )
    return width * height / max(one[2] * one[3] + other[2] * other[3] - width * height, 1)
