"""A contract's limits, as people type them."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from retriever.errors import UsageError
from retriever.results import Size
from retriever.spelling import Spelling, classes_matching, classes_named, spelling_key
from retriever.text import is_under

NOT_GOODS = "not goods"
"""The label that takes a coin or a piece of dirt out of its lot."""

_SIZE = re.compile(
    r"(length|width|area)[-_: ]*(<|>|under|over)[-_: ]*(\d+(?:[.,]\d+)?) *(?:mm[2²]?)?",
    re.IGNORECASE,
)
_NOT = re.compile(r"(?:not[-_: ]+|!)(.+)", re.IGNORECASE)
_SHARE = re.compile(r"(\d+(?:[.,]\d+)?|\.\d+) *(%?)")
EXAMPLES = "such as damaged=5%, 'not good=8%', 'split+mouldy=3%' or 'length under 18=10%'"


def is_not_goods(label: str) -> bool:
    return spelling_key(label) == NOT_GOODS


@dataclass(frozen=True)
class LotLimit:
    """At most `share` of a lot may be of `classes`, or with `is_not` of any other.

    With a `measure`, it is for the objects over `bound` in that measure, or with `is_not` under it.

    >>> limit = LotLimit.parse("Not Raw = 2,5 %", ["raw/whole", "raw/split", "burnt"])
    >>> str(limit), limit.covers("burnt"), limit.covers("raw/split")
    ('not raw', True, False)
    """

    share: float
    classes: list[str]
    is_not: bool = False
    measure: str | None = None
    bound: float = 0.0

    @staticmethod
    def parse(text: str, classes: list[str]) -> "LotLimit":
        what, _, most = (part.strip() for part in text.rpartition("="))
        if not what or not (number := _SHARE.fullmatch(most)):
            raise UsageError(f"--limit takes WHAT=SHARE, {EXAMPLES}; not '{text}'.")
        share = float(number[1].replace(",", ".")) / 100
        if share and not number[2]:
            raise UsageError(f"--limit {text}: write the % sign, as in {what}=5% or {what}=0.5%.")
        if share >= 1:
            raise UsageError(f"--limit {text}: a limit must be under 100%.")
        if any(map(is_not_goods, what.split("+"))):
            raise UsageError(
                f"--limit {text}: what is '{NOT_GOODS}' is left out of a lot. To limit foreign "
                "matter, give it a class of its own. For all but good, write 'not good'."
            )
        spelling = Spelling(classes)
        if spelling(what) in classes:
            return LotLimit(share, [spelling(what)])
        if size := _SIZE.fullmatch(what):
            is_under_it, bound = size[2].lower() in ("<", "under"), float(size[3].replace(",", "."))
            return LotLimit(share, [], is_under_it, size[1].lower(), bound)
        # A class may itself be called `not ripe`.
        negated = None if classes_matching(what.split("+")[0], classes) else _NOT.fullmatch(what)
        names = negated[1] if negated else what
        try:
            found = [one for name in names.split("+") for one in _named(name, classes)]
        except UsageError as error:
            hint = "" if negated else " For all but one class, write 'not CLASS=5%'."
            raise UsageError(f"--limit {text}: {error}{hint}") from None
        return LotLimit(share, list(dict.fromkeys(found)), bool(negated))

    def covers(self, name: str) -> bool:
        return any(is_under(name, one) for one in self.classes) != self.is_not

    def is_beyond(self, size: Size) -> bool:
        value: float = getattr(size, f"{self.measure}_{'mm2' if self.measure == 'area' else 'mm'}")
        return value < self.bound if self.is_not else value > self.bound

    def renamed(self, names: Mapping[str, str], among: Collection[str]) -> "LotLimit | None":
        """The same limit under new names. None if a merge crosses it."""
        # A parent follows its nested classes if they moved together.
        followed = [
            names.get(old, old).removesuffix(old.removeprefix(one))
            for one in self.classes
            for old in [name for name in among if is_under(name, one)] or [one]
        ]
        each = [names.get(old, old) for old in among if self.covers(old) != self.is_not]
        for classes in (followed, each):
            limit = replace(self, classes=list(dict.fromkeys(classes)))
            if all(self.covers(old) == limit.covers(names.get(old, old)) for old in among):
                return limit
        return None

    def __str__(self) -> str:
        if self.measure:
            unit = "mm²" if self.measure == "area" else "mm"
            return f"{self.measure} {'under' if self.is_not else 'over'} {self.bound:g} {unit}"
        return "not " * self.is_not + " + ".join(self.classes)


def _named(name: str, classes: list[str]) -> list[str]:
    """A parent stays a parent, so that it also covers the classes nested in it later."""
    found, spelled = classes_named(name, classes), Spelling(classes)(name)
    return [spelled] if is_under(found[0], spelled) else found
