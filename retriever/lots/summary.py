"""What is said of a lot."""

from dataclasses import dataclass, field
from typing import Any, Literal

Outcome = Literal["pass", "fail", "undecided"]


@dataclass(frozen=True)
class Share:
    """A class, or a verdict, among a lot's objects. Measures are means.

    Attributes:
        count: the objects that have this label or verdict, mistakes and all.
        share, low, high: from 0 to 1, corrected for the known mistakes, with a 95% interval.
        accepted, checked: how many of `count` need no person, and how many a person has seen.
    """

    kind: Literal["class", "verdict"]
    name: str
    count: int
    share: float
    low: float
    high: float
    accepted: int
    length_mm: float | None
    width_mm: float | None
    area_mm2: float | None
    checked: int


@dataclass(frozen=True)
class LimitResult:
    """`found` objects are known to be `what`, where `allowed` may be; that is `limit` of all."""

    what: str
    limit: float
    result: Outcome
    found: int
    allowed: int
    share: float
    low: float
    high: float


@dataclass(frozen=True)
class Summary:
    """One photo's shares, or with `photo` None the whole lot's.

    Attributes:
        objects: the goods, without coins, rulers, cards and what a person called `not goods`.
        sizes: for each measure its least value, some percentiles, and its greatest.
        result: None without limits. `why` says what keeps a lot undecided.
        checked, at_random: how many a person has seen, and how many of them were drawn by chance.
        to_check: how many she should see next.
        id: the lot's number in the index, or 0 if it is not stored.
    """

    photo: str | None
    objects: int
    shares: list[Share]
    sizes: dict[str, dict[str, float]] = field(default_factory=dict)
    checked: int = 0
    result: Outcome | None = None
    why: str | None = None
    limits: list[LimitResult] = field(default_factory=list)
    at_random: int = 0
    to_check: int = 0
    not_graded: int = 0
    name: str | None = None
    supplier: str | None = None
    checker: str | None = None
    date: str | None = None
    id: int = 0

    @property
    def classes(self) -> list[Share]:
        return [share for share in self.shares if share.kind == "class"]

    @property
    def has_mean_sizes(self) -> bool:
        """Unknown objects are measured, but count for no class."""
        return any(share.length_mm for share in self.classes)

    @staticmethod
    def from_json(fields: dict[str, Any]) -> "Summary":
        fields["shares"] = [Share(**one) for one in fields["shares"]]
        fields["limits"] = [LimitResult(**one) for one in fields["limits"]]
        return Summary(**fields)
