"""Names in any script, for figures. Matplotlib's own font has few scripts."""

import os
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from functools import cache

from matplotlib import font_manager
from matplotlib.ft2font import FT2Font

from retriever.text import printable

OWN_FAMILY = "DejaVu Sans"
LONGEST = 32
# No script has this code. A font that claims it draws a box for everything.
UNASSIGNED = "\u0378"


class Lettering:
    """Turns the names of one figure into text that can be read.

    Attributes:
        families: the fonts that together have the letters.
        key: for a name that no font here can draw, the number that stands for it.
    """

    def __init__(self, viewer_sets_text: bool) -> None:
        self._viewer_sets_text = viewer_sets_text
        self.families = [OWN_FAMILY, *["sans-serif"] * viewer_sets_text]
        self.key: dict[str, str] = {}

    def __call__(self, name: str) -> str:
        name = printable(name)
        text = name if len(name) <= LONGEST else name[: LONGEST - 1] + "…"
        if self._viewer_sets_text:
            return text
        # Joiners and the like shape their neighbours, and need no glyph.
        letters = {letter for letter in text if unicodedata.category(letter) != "Cf"}
        for family in self.families:
            letters -= _drawn_by(family, letters)
        while letters and (found := _family_with(min(letters))):
            self.families.append(found)
            letters -= _drawn_by(found, letters)
        return self.key.setdefault(name, f"[{len(self.key) + 1}]") if letters else text


def _drawn_by(family: str, letters: set[str]) -> set[str]:
    font = font_manager.get_font(font_manager.findfont(font_manager.FontProperties([family])))
    return {letter for letter in letters if font.get_char_index(ord(letter))}


@cache
def _family_with(letter: str) -> str | None:
    for font in _installed():
        if font.get_char_index(ord(letter)) and not font.get_char_index(ord(UNASSIGNED)):
            font_manager.fontManager.addfont(os.fsdecode(font.fname))
            if _drawn_by(font.family_name, {letter}):
                return font.family_name
    return None


def _installed() -> Iterator[FT2Font]:
    """Read afresh: Matplotlib's list lacks the fonts that came after its first run."""
    for path in sorted(font_manager.findSystemFonts()):
        with suppress(OSError, RuntimeError):  # A damaged font, or one of bitmaps.
            if (font := FT2Font(path)).scalable:
                yield font
