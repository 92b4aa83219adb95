"""Turn what a person says of an image, or writes in a lot's sheet, into corrections."""

import hashlib
import os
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


def photo_id(content: str) -> str:
    return "p" + content[:ID_LENGTH]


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
    spelled = {name.casefold(): name for name in classes}
    rows = [row for row in read_sheet(sheet) if row["label"] and _is_meant(row)]
    found: dict[tuple[bytes, int], tuple[Correction, Row]] = {}
    skipped = []
    for name, group in groupby(sorted(rows, key=lambda row: row["file"]), lambda row: row["file"]):
        path = _located(name, sheet)
        for row in group:
            label = as_label(row["label"])
            label = label if label in classes else spelled.get(label.casefold(), label)
            try:
                corrections = _of_row(row, path, label, framing)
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


def has_unsaved(sheet: Path, saved: list[Correction]) -> bool:
    """Whether a lot's sheet has a changed or confirmed row that no correction answers to."""
    try:
        rows = [row for row in read_sheet(sheet) if row["id"] and row["label"] and _is_meant(row)]
    except RetrieverError:  # Missing, or no lot's sheet.
        return False
    known = {
        (photo_id(one.hash.hex()), str(one.number), str(one.label).casefold()) for one in saved
    }
    return any(
        (row["id"], row["object"] or "0", as_label(row["label"]).casefold()) not in known
        for row in rows
    )


def _is_meant(row: Row) -> bool:
    is_changed = row["label"].casefold() != row["predicted"].casefold()
    return is_changed or row["confirmed"].lower() not in NOT_CONFIRMED


def _of_row(row: Row, path: str, label: str, framing: Framing) -> list[Correction]:
    data = read_file(path)
    if row["id"] and row["id"].lower() != photo_id(hashlib.sha256(data).hexdigest()):
        raise ImageError("is no longer the photo that was graded")
    try:
        number, scale = (
            float(row[key].replace(",", ".") or 0) for key in ("object", "mm_per_pixel")
        )
    except ValueError as error:
        raise ImageError(f"has an object or scale that is no number: {error}") from error
    each_object = bool(number) if "object" in row.cells else None
    # A whole photo with a coin is framed through its coin, so that is looked for again.
    is_by_coin = framing.coin_mm and not number
    own = framing.overridden(each_object, None if is_by_coin else scale or None, None)
    return _of_photo(path, data, label, int(number), own, framing.has_scale)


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
