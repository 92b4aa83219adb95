"""The one rule for when two spellings name the same class."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from difflib import SequenceMatcher

from retriever.errors import UsageError
from retriever.text import as_label, is_under, listed

# One wrong letter in a word of four still reaches this.
SLIP_LIKENESS = 0.75
_DECIMAL = re.compile(r"([0-9]+)[.,]([0-9]*?)0*")


class Spelling:
    """Reads a label as the class that it means.

    Letter case, spacing and a number's leading zeros make no difference, at any level of a nested
    name. Single letters keep their case, since `a` may not be `A`.

    >>> spelling = Spelling(["raw/whole", "002"], renamed={"bad": "damaged"})
    >>> [spelling(label) for label in ("Raw / WHOLE", "Raw/Split", "2", "Bad")]
    ['raw/whole', 'raw/Split', '002', 'damaged']
    """

    def __init__(self, classes: Iterable[str] = (), renamed: Mapping[str, str] = {}) -> None:
        self.classes: set[str] = set()
        self._by_key: dict[str, str] = {}
        self._by_value: dict[str, str] = {}
        self._renamed = {spelling_key(old): new for old, new in renamed.items()}
        for name in classes:
            self._add(name)
            # Excel writes a known 1.50 as 1.5. Two new labels 1.1 and 1.10 stay apart.
            self._by_value.setdefault(_as_number(name), name)

    def __call__(self, label: str) -> str:
        label = as_label(label)
        if label in self.classes:
            return label
        if self._by_key.get(spelling_key(label)) not in self.classes and (
            number := self._by_value.get(label.replace(",", "."))
        ):
            return number
        levels = [level.strip() for level in label.split("/")]
        for depth in range(len(levels), 0, -1):
            key = spelling_key("/".join(levels[:depth]))
            if start := self._by_key.get(key) or self._renamed.get(key):
                return "/".join([start, *levels[depth:]])
        return "/".join(levels)

    def learn(self, label: str) -> str:
        """The label's class, which is known from now on."""
        self._add(name := self(label))
        return name

    def _add(self, name: str) -> None:
        self.classes.add(name)
        while name and (key := spelling_key(name)) not in self._by_key:
            self._by_key[key] = name
            name = name.rpartition("/")[0]


def spelling_key(label: str) -> str:
    """What all spellings of one class have in common."""
    levels = (" ".join(part.split()) for part in unicodedata.normalize("NFKC", label).split("/"))
    return "/".join(
        part.lstrip("0") or "0" if part.isdecimal() else part.casefold() if part[1:] else part
        for part in levels
    )


def is_slip(typed: str, name: str) -> bool:
    """Whether a letter or two are all that tell them apart. Numbered grades are meant to differ.

    >>> [is_slip(typed, "damaged") for typed in ("damage", "damgaed", "undamaged", "dark")]
    [True, True, False, False]
    """
    (parent, _, one), (own, _, other) = (spelling_key(x).rpartition("/") for x in (typed, name))
    if (
        parent != own
        or min(len(one), len(other)) < 3
        or abs(len(one) - len(other)) > 1
        or re.search(r"\d", one)
    ):
        return False
    return one != other and SequenceMatcher(None, one, other).ratio() >= SLIP_LIKENESS


def classes_matching(name: str, classes: list[str]) -> list[str]:
    """That class and those nested in it; failing that, those with the name at any level."""
    name = Spelling(classes)(name)
    found, level = [one for one in classes if is_under(one, name)], f"/{spelling_key(name)}/"
    return found or [one for one in classes if level in f"/{spelling_key(one)}/"]


def classes_named(name: str, classes: list[str]) -> list[str]:
    """As `classes_matching`, for a name that must be known."""
    if found := classes_matching(name, classes):
        return found
    known = f"There are: {listed(classes)}." if classes else "It has no labels."
    raise UsageError(f"The index has no class '{name}'. {known}")


def _as_number(name: str) -> str:
    found = _DECIMAL.fullmatch(name)
    return f"{found[1]}.{found[2]}".rstrip(".") if found else name
