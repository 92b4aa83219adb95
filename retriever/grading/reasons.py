"""Why a picture is not accepted: a code, its verdict, and its words."""

from typing import NamedTuple

from retriever.results import Verdict
from retriever.text import counted

REASONS: dict[str, tuple[Verdict, str]] = {
    "clump": ("review", "touching objects that could not be split"),
    "cut": ("review", "cut by the photo's edge"),
    "tray": ("review", "shows several objects"),
    "blurred": ("review", "blurred: less sharp than the reference"),
    "dark": ("review", "underexposed: darker than the reference"),
    "bright": ("review", "overexposed: brighter than the reference"),
    "normal": ("normal", ""),
    "coin": ("unknown", "looks like a coin"),
    "ruler": ("unknown", "looks like a ruler"),
    "card": ("unknown", "looks like a colour card"),
    "unlike": ("unknown", "unlike any {name} image"),
    "odd": ("unknown", "one place is unlike the {name} references"),
    "copy": ("review", "its copy is labelled {name}"),
    "near-copy": ("review", "its near copy is labelled {name}"),
    "untested": ("review", "{name} has too few photos to be tested"),
    "few": (
        "review",
        "too few references to promise the label; it takes {number:,} more at the very least",
    ),
    "weak": ("review", "the reference is too weak for {number:g}% errors"),
    "close": ("review", "could also be {name}"),
    "few-of": ("review", "ruling out {name} needs {more} of it"),
    "miss": ("review", "might be {name}"),
    "no-classes": ("review", "the index has no classes"),
    "no-labels-near": ("review", "no labelled image is near it"),
    "many-classes": ("review", "too many classes to test"),
    "no-original": ("unknown", "no original of it was found in the index"),
    "empty": ("review", "no object found"),
}


class Reason(NamedTuple):
    code: str
    name: str = ""
    number: float = 0

    @property
    def verdict(self) -> Verdict:
        return REASONS[self.code][0]

    @property
    def words(self) -> str:
        more = counted(int(self.number), "more reference")
        return REASONS[self.code][1].format(name=self.name, number=self.number, more=more)
