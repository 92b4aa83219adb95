"""The page of duplicates."""

import os
from collections.abc import Sequence
from math import isqrt

from retriever.index import Index, PathName
from retriever.report.gallery import Gallery
from retriever.report.templating import filled
from retriever.results import Match
from retriever.study.duplicates import Copy, Duplicates

# The pictures get smaller as they get more, so that the page stays quick to open.
PAGE_PIXELS, SMALLEST_SIDE, LARGEST_SIDE = 50_000_000, 96, 400


def copies_page(index: Index, groups: list[Duplicates], prefer: Sequence[PathName] = ()) -> bytes:
    """Each group's files side by side, numbered as in the table."""
    every = [one for group in groups for one in group.files]
    shown = {one.content: one.path for one in every}
    side = isqrt(PAGE_PIXELS // max(len(shown), 1))
    gallery = Gallery(index, min(max(side, SMALLEST_SIDE), LARGEST_SIDE))

    def picture(one: Copy) -> str:
        """Identical files share one."""
        return gallery(Match(shown[one.content], None, 0))

    return filled(
        "duplicates.html",
        gallery=gallery,
        groups=groups,
        spare=[one for one in every if one.mark == "spare"],
        look=[one for one in every if one.mark == "look"],
        prefer=[os.fspath(folder) for folder in prefer],
        picture=picture,
    )
