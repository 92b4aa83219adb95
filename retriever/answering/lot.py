"""A graded lot."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from retriever.results import Result, Skipped
from retriever.text import counted, listed, natural_order

if TYPE_CHECKING:  # A plain query needs only `hints`.
    from retriever.lots.assessment import Assessment
    from retriever.lots.record import LotRecord
    from retriever.lots.summary import Summary

# Fewer images than this say nothing about how a lot was photographed.
TELLING_COUNT = 4


@dataclass(frozen=True)
class Lot:
    """The results, the oddest or least sure first; the files not graded; the lot as stored."""

    results: list[Result]
    skipped: list[Skipped]
    record: "LotRecord" = field(repr=False)

    @cached_property
    def _assessment(self) -> "Assessment":
        from retriever.lots.assessment import Assessment

        return Assessment(self.record)

    @property
    def summary(self) -> "Summary":
        return self._assessment.summary

    @cached_property
    def to_check(self) -> list[Result]:
        """What a person should look at next: for the limits, or with none, all that is unsure."""
        by_key = {(one.content, one.number, one.file): one for one in self.results}
        wanted = [by_key[one.content, one.number, one.path] for one in self._assessment.to_check]
        chosen = set(map(id, wanted))
        return wanted if self.record.limits else [one for one in self.results if id(one) in chosen]

    @property
    def photo_summaries(self) -> list["Summary"]:
        """One for each photo that was searched for objects."""
        firsts = (part[0] for part in by_photo(self.results).values())
        return [self._assessment.of_photo(one.query, one.file) for one in firsts if one.each_object]


def by_photo(results: Sequence[Result]) -> dict[str, list[Result]]:
    """Each photo's results by object number, the photos in name order."""
    photos: dict[str, list[Result]] = {}
    for result in sorted(results, key=lambda one: (natural_order(one.query), one.number)):
        photos.setdefault(result.query, []).append(result)
    return photos


def hints(results: Sequence[Result], by_object: str = "Pass --each-object") -> list[str]:
    """What is worth saying once about a set of results."""
    said = []
    trays = [
        os.path.basename(one.query)
        for one in results
        if one.looks_like_tray and not one.each_object
    ]
    if trays:
        said.append(
            f"{listed(trays, 1)} {'looks like a tray' if len(trays) == 1 else 'look like trays'} "
            f"of several objects. {by_object} to take them one by one."
        )
    if others := Counter(str(one.flaw) for one in results if one.flaw and not one.is_goods):
        said.append(f"Not counted: {listed([counted(n, flaw) for flaw, n in others.items()])}.")
    verdicts = Counter(one.verdict for one in results if one.label and not one.flaw)
    if verdicts.total() >= TELLING_COUNT and verdicts["unknown"] > verdicts.total() / 2:
        said.append(
            "Most of this lot is unknown. Unless most of it is faulty, it was photographed "
            "differently from the reference. Check the light, the ground and the distance."
        )
    return said
