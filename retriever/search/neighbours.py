"""What a search finds."""

from dataclasses import dataclass
from typing import NamedTuple

from retriever.arrays import Array
from retriever.results import Match
from retriever.search.space import similarity


class Reference(NamedTuple):
    """A picture that queries can find. `corrected` says that a person gave its label."""

    path: str
    number: int
    file: int
    picture: int
    label: str | None
    grouping: str | None
    corrected: bool

    @property
    def order(self) -> tuple[str, int]:
        return self.path, self.number

    def match(self, squared_distance: float = 0) -> Match:
        return self.alike(similarity(squared_distance))

    def alike(self, similarity: float) -> Match:
        rounded = round(max(similarity, 0), 4)
        return Match(self.path, self.label, rounded, self.number or None, self.picture)


@dataclass(frozen=True)
class Neighbours:
    """One picture's nearest references, in order, with their squared distances and points."""

    references: list[Reference]
    distances: Array
    points: Array

    def matches(self, top: int) -> list[Match]:
        return list(map(Reference.match, self.references[:top], self.distances))
