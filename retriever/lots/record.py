"""A lot as it is stored: its objects, what was predicted of them, and what people decided."""

import os
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from retriever.arrays import Array, Box
from retriever.classify.calibration import Calibration
from retriever.imaging.framing import Framing
from retriever.lots.limits import NOT_GOODS, LotLimit, is_not_goods
from retriever.results import NO_GOODS_FLAWS, Size, Verdict
from retriever.text import name_of

DIGIT_KEYS = 9


def object_key(content: str, number: int) -> str:
    """Names an object of a lot, wherever its photo lies and however often the lot is graded."""
    return f"{content[:16]}-{number}"


def proposal_of(label: str | None, verdict: Verdict, flaw: str | None) -> str | None:
    """The label that a person is asked to confirm. An unknown object's is a mere guess."""
    if flaw in NO_GOODS_FLAWS:
        return NOT_GOODS
    return None if verdict == "unknown" else label


class LotObject(NamedTuple):
    """`content` is its photo's SHA-256. `label` is the latest guess, and `decision` a person's."""

    content: str
    number: int
    box: Box | None
    path: str
    flaw: str | None
    size: Size | None
    label: str | None
    verdict: Verdict
    decision: str | None

    @property
    def key(self) -> str:
        return object_key(self.content, self.number)

    @property
    def place(self) -> tuple[int, Box | None]:
        return self.number, self.box

    @property
    def name(self) -> str:
        return name_of(os.path.basename(self.path), self.number)

    @property
    def proposal(self) -> str | None:
        return proposal_of(self.label, self.verdict, self.flaw)

    @property
    def is_goods(self) -> bool:
        if self.decision:
            return not is_not_goods(self.decision)
        return self.flaw not in NO_GOODS_FLAWS


@dataclass(frozen=True)
class Forecast:
    """What one model said of the objects before anyone looked. It stays once someone has.

    Attributes:
        made_with: the descriptors and classifier. Leads compare only between equal ones.
        scores: objects x classes. Without a tested classifier, one column that falls with oddness.
        is_unknown: 1 for an object that is unlike any reference, or could not be graded.
        is_new: 1 for one that the model had not been given a label for.
        order: the objects in the random order in which they are sampled.
        pooled: the scores in the company of the lot's other objects, if those have a say.
    """

    made_with: str
    method: str
    classes: list[str]
    calibration: Calibration | None
    scores: Array
    is_unknown: Array
    is_new: Array
    order: Array
    pooled: Array | None = None


@dataclass(frozen=True)
class LotRecord:
    """`id` 0 is not stored.

    Attributes:
        not_graded: the files that could not be read or showed no object, each with the cause.
        left_out: those of such files that a person has taken out of the lot.
        keys: the class of each digit key on the review page. Later classes join at the end.
        checked_before: how many objects others had checked when `checker` took over.
    """

    name: str
    supplier: str | None
    checker: str | None
    date: str
    limits: list[LotLimit]
    sources: list[str]
    not_graded: dict[str, str]
    objects: list[LotObject] = field(repr=False)
    forecast: Forecast = field(repr=False)
    id: int = 0
    checked_before: dict[str, int] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)
    keys: list[str] = field(default_factory=list)
    framing: Framing = field(default_factory=Framing)

    @property
    def checked(self) -> int:
        return sum(bool(one.decision) for one in self.objects)

    @property
    def checkers(self) -> str | None:
        """Who checked, in words; with several, how many each did."""
        counts = Counter(self.checked_before)
        counts[self.checker or "someone"] += self.checked - counts.total()
        if len(+counts) < 2:
            return next(iter(+counts)) if self.checked_before and +counts else self.checker
        return " and ".join(f"{name} ({count})" for name, count in (+counts).items())
