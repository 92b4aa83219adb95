"""Turn what a person says of an image, or writes in a lot's sheet, into corrections."""

import contextlib
import hashlib
import os
import zlib
from dataclasses import replace
from functools import lru_cache
from itertools import groupby
from pathlib import Path

from retriever.errors import ImageError, RetrieverError, UsageError
from retriever.imaging.decode import read_file
from retriever.imaging.framing import Framing, frame
from retriever.imaging.pieces import Piece
from retriever.results import Skipped
from retriever.sheets import Row, read_sheet
from retriever.store import members
from retriever.store.database import Database
from retriever.store.records import Correction
from retriever.text import as_label, printable

NOT_CONFIRMED = ("", "no", "n", "0", "false")
# Enough of the hash to notice a replaced photo. A letter goes first, or Excel may see a number.
ID_LENGTH = 12


def row_id(content: str, predicted: str | None) -> str:
    """Names the photo and the predicted class, since Excel turns a class like `1-2` into a date."""
    return f"p{content[:ID_LENGTH]}-{zlib.crc32((predicted or '').encode()):08x}"


def _is_of(row: Row, content: bytes) -> bool:
    return row["id"].lower().startswith(f"p{content.hex()[:ID_LENGTH]}")


@lru_cache(maxsize=2)  # A tray's objects are corrected one after another.
def cut(data: bytes, framing: Framing) -> list[Piece]:
    return frame(data, framing).pieces


def from_image(
    path: str, label: str, number: int | None, framing: Framing, needs_scale: bool
) -> list[Correction]:
    """Corrections for one object, or for all in the photo that can be references."""
    try:
        return _of_photo(path, read_file(path), _checked(label), number, framing, needs_scale)
    except ImageError as error:
        raise ImageError(f"{path}: {error}") from error


def taken_back(path: str, number: int | None, saved: list[Correction]) -> list[Correction]:
    """Corrections that undo a photo's, found by its content or, once it is gone, by its path."""
    content = None
    with contextlib.suppress(ImageError):
        content = hashlib.sha256(read_file(path)).digest()
    found = [
        replace(one, label=None)
        for one in saved
        if (one.hash == content or one.path == os.path.abspath(path))
        and number in (None, one.number)
    ]
    if not found:
        raise RetrieverError(f"Nobody has labelled {path}, so there is nothing to forget.")
    return found


def from_cell(db: Database, cell: int, label: str) -> list[Correction]:
    found = members.identities(db, members.in_cell(db, cell))
    return [Correction(content, number, _checked(label), path) for content, number, path in found]


def _checked(label: str) -> str:
    if not (label := as_label(label)):
        raise UsageError("The label is empty.")
    return label


def _of_photo(
    path: str, data: bytes, label: str, number: int | None, framing: Framing, needs_scale: bool
) -> list[Correction]:
    pieces = cut(data, framing)
    chosen = [one for one in pieces if (one.number == number if number else not one.flaw)]
    if not chosen:
        raise ImageError(f"has no object {number}" if number else "no object found")
    if needs_scale and any(one.cutout.mm_per_pixel is None for one in chosen):
        raise ImageError("has no scale, and this index measures in millimetres")
    content, where = hashlib.sha256(data).digest(), os.path.abspath(path)
    return [
        Correction(content, one.number, label, where, one.box, one.cutout.to_png())
        for one in chosen
    ]


def from_sheet(
    sheet: Path, framing: Framing, classes: list[str]
) -> tuple[list[Correction], list[Skipped]]:
    """The rows whose label was changed or confirmed; every labelled row if none was predicted."""
    every = read_sheet(sheet)
    spelling = _Spelling(every, classes)
    rows = [row for row in every if row["label"] and _is_meant(row)]
    found: dict[tuple[bytes, int], tuple[Correction, Row]] = {}
    skipped = []
    for name, group in groupby(sorted(rows, key=lambda row: row["file"]), lambda row: row["file"]):
        path = _located(name, sheet)
        for row in group:
            try:
                corrections = _of_row(row, path, spelling(row), framing)
            except ImageError as error:
                skipped.append(Skipped(path, f"{error} ({sheet.name}, line {row.line})"))
                continue
            for one in corrections:
                first, first_row = found.setdefault((one.hash, one.number), (one, row))
                if first.label != one.label:
                    raise RetrieverError(
                        f"{sheet} gives one picture two labels: '{first.label}' in line "
                        f"{first_row.line} and '{one.label}' in line {row.line}. Keep one."
                    )
    return [correction for correction, _ in found.values()], skipped


class _Spelling:
    """Reads a row's label as the class that it stands for, however Excel has rewritten it."""

    def __init__(self, rows: list[Row], classes: list[str]) -> None:
        by_mark = {row_id("", name)[-8:]: name for name in classes}
        rewritten = {
            row["predicted"]: by_mark[row["id"][-8:]] for row in rows if row["id"][-8:] in by_mark
        }
        self._by_mark = by_mark
        self._known = (
            {name.casefold(): name for name in classes} | rewritten | {n: n for n in classes}
        )

    def __call__(self, row: Row) -> str:
        label = as_label(row["label"])
        if row["label"] == row["predicted"] and row["id"][-8:] in self._by_mark:
            return self._by_mark[row["id"][-8:]]
        return self._known.get(label) or self._known.get(label.casefold(), label)


def has_unsaved(sheet: Path, saved: list[Correction], classes: list[str]) -> bool:
    """Whether a file holds labels that the index lacks, or cannot be read to tell."""
    if not sheet.is_file() or not sheet.stat().st_size:
        return False
    try:
        rows = read_sheet(sheet)
    except RetrieverError:
        return True
    spelling = _Spelling(rows, classes)
    by_label: dict[tuple[str, str | None], list[bytes]] = {}
    for one in saved:
        by_label.setdefault((str(one.number), one.label), []).append(one.hash)
    return not all(
        any(
            _is_of(row, content)
            for content in by_label.get((row["object"] or "0", spelling(row)), [])
        )
        for row in rows
        if row["label"] and _is_meant(row)
    )


def _is_meant(row: Row) -> bool:
    is_changed = row["label"] != row["predicted"]
    return is_changed or row["confirmed"].lower() not in NOT_CONFIRMED


def _of_row(row: Row, path: str, label: str, framing: Framing) -> list[Correction]:
    data = read_file(path)
    if row["id"] and not _is_of(row, hashlib.sha256(data).digest()):
        raise ImageError("is no longer the photo that was graded")
    number, scale = _number(row, "object"), _number(row, "mm_per_pixel")
    each_object = bool(number) if "object" in row.cells else None
    # A whole photo with a coin is framed through its coin, so that is looked for again.
    is_by_coin = framing.coin_mm and not number
    own = framing.overridden(each_object, None if is_by_coin else scale or None, None)
    return _of_photo(path, data, label, int(number), own, framing.has_scale)


def _number(row: Row, heading: str) -> float:
    with contextlib.suppress(ValueError):
        if 0 <= (value := float(row[heading].replace(",", ".") or 0)) < 1e6:
            return value
    raise ImageError(f"its {heading} '{row[heading]}' is not a usable number")


def _located(name: str, sheet: Path) -> str:
    """The file that a cell names: as written, beside the sheet, or under its escaped name."""
    slashed = name.replace("\\", "/")
    options = [sheet.parent / name, sheet.parent / slashed, Path(name), Path(slashed)]
    if found := next((option for option in options if os.path.isfile(option)), None):
        return str(found)
    found = Path(options[0].anchor)
    for part in options[0].parts[bool(options[0].anchor) :]:
        names = os.listdir(found) if found.is_dir() else []
        found /= next((one for one in names if printable(one) == part), part)
    return str(found)
