"""The `id` of a row in a lot's sheet, by which the row is known when it comes back."""

import re
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from retriever.arrays import Box
from retriever.sheets.reading import Row
from retriever.text import printable

ANSWERS = ("label", "confirmed")
# Enough of the hash to notice a replaced photo. A letter goes first, or Excel may see a number.
ID_LENGTH = 12
NO_CONTENT = "0" * ID_LENGTH
"""In place of the hash, in the row of a file that was not graded."""
_ID = re.compile(r"p([0-9a-f]{12})-([0-9a-f]{8})(?:-([0-9a-f]{8}))?((?:-[0-9]{1,9}){4})?")


def row_id(content: str, box: Box | None, proposal: str | None, cells: Mapping[str, Any]) -> str:
    """Names the photo, the proposed class, the other cells and the object's box.

    So a row can be read whatever Excel makes of a class, and whichever other columns are deleted.
    """
    parts = [
        f"p{content[:ID_LENGTH]}",
        mark_of(proposal or ""),
        seal_of(cells),
        *(box or ()),
    ]
    return "-".join(map(str, parts))


def mark_of(text: str) -> str:
    return f"{zlib.crc32(text.encode()):08x}"


def seal_of(cells: Mapping[str, Any]) -> str:
    """Changes when a person types outside `ANSWERS`, and not when Excel rewrites a number."""
    words = (
        f"{heading}={''.join(filter(str.isalpha, printable(str(value))))}"
        if value not in (None, "") and heading not in ANSWERS
        else heading
        for heading, value in cells.items()
        if heading != "id" and (heading or value)
    )
    return mark_of(" ".join(sorted(words)))


@dataclass(frozen=True)
class RowId:
    photo: str
    proposal: str
    seal: str | None
    box: Box | None

    @staticmethod
    def of(row: Row) -> "RowId | None":
        if not (found := _ID.fullmatch(row["id"].lower())):
            return None
        box: Any = found[4] and tuple(map(int, found[4].split("-")[1:]))
        return RowId(found[1], found[2], found[3], box)
