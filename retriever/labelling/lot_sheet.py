"""Read back the sheet that `grade` wrote. Only what a person plainly meant is taken."""

import hashlib
import logging
import os
import re
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

from retriever.arrays import Box
from retriever.errors import ImageError, RetrieverError
from retriever.imaging.decode import read_file
from retriever.imaging.framing import Framing
from retriever.labelling.photos import PhotoToLabel
from retriever.lots.limits import NOT_GOODS
from retriever.results import Skipped
from retriever.sheets.locating import Locator
from retriever.sheets.reading import ZIP_START, Row, read_sheet
from retriever.spelling import Spelling
from retriever.store import classes, corrections
from retriever.store.database import Database, Store
from retriever.store.identity import in_force
from retriever.store.records import Correction, Edit
from retriever.text import listed, printable

log = logging.getLogger("retriever")

# Also as Excel writes a ticked box in the commonest languages.
YES = {
    *("x", "yes", "y", "ok", "1", "true", "confirmed", "correct", "✓", "✔", "☑", "✅"),
    *("ja", "wahr", "waar", "oui", "vrai", "si", "sí", "sì", "verdadero", "vero", "sim"),
    *("verdadeiro", "tak", "prawda"),
}
NO = {"", "no", "n", "0", "false"}
MARKS = {mark for mark in YES | NO if not mark.isdigit()} | {"-", "wrong", "right"}
ANSWERS = ("label", "confirmed")
WRITTEN_BY_GRADE = ("id", "predicted", "verdict", "confidence", "reason", "match_1")
# Enough of the hash to notice a replaced photo. A letter goes first, or Excel may see a number.
ID_LENGTH = 12
NO_CONTENT = "0" * ID_LENGTH
"""In place of the hash, in the row of a file that was not graded."""
_ID = re.compile(r"p([0-9a-f]{12})-([0-9a-f]{8})(?:-([0-9a-f]{8}))?((?:-[0-9]{1,9}){4})?")
# What Excel makes of a class: a date such as 02-Jan, or question marks for letters that it lacks.
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|mär|mrz|mai|okt|dez)"
_GARBLED = re.compile(
    rf".*[?\ufffd].*|\d\d?[-. ]+{_MONTH}|{_MONTH}[- ]\d\d|\d+[-/.]\d+[-/.]\d+( [\d:]+)?",
    re.IGNORECASE,
)
UNSAVED = "may hold labels that the index lacks"
UNREADABLE = "is not a sheet that retriever wrote"


class Unclear(Exception):
    """A row may or may not give a label."""


def row_id(content: str, box: Box | None, cells: Mapping[str, Any]) -> str:
    """Names the photo, the predicted class, the other cells and the object's box.

    So a row can be read whatever Excel makes of a class, and whichever other columns are deleted.
    """
    parts = [f"p{content[:ID_LENGTH]}", _mark(cells["predicted"] or ""), _seal(cells), *(box or ())]
    return "-".join(map(str, parts))


def _mark(text: str) -> str:
    return f"{zlib.crc32(text.encode()):08x}"


def _seal(cells: Mapping[str, Any]) -> str:
    """Changes when a person types outside `ANSWERS`, and not when Excel rewrites a number."""
    words = (
        f"{heading}={''.join(filter(str.isalpha, printable(str(value))))}"
        if value not in (None, "") and heading not in ANSWERS
        else heading
        for heading, value in cells.items()
        if heading != "id" and (heading or value)
    )
    return _mark(" ".join(sorted(words)))


@dataclass(frozen=True)
class RowId:
    photo: str
    predicted: str
    seal: str | None
    box: Box | None

    @staticmethod
    def of(row: Row) -> "RowId | None":
        if not (found := _ID.fullmatch(row["id"].lower())):
            return None
        box: Any = found[4] and tuple(map(int, found[4].split("-")[1:]))
        return RowId(found[1], found[2], found[3], box)


class Answers:
    """The label that each row of a sheet gives, if any."""

    def __init__(self, rows: list[Row], spelling: Spelling) -> None:
        self._spelling = spelling
        self._by_mark = {_mark(name): name for name in spelling.classes}
        self._rewritten = {
            row["predicted"]: self._by_mark[known.predicted]
            for row in rows
            if (known := RowId.of(row)) and known.predicted in self._by_mark
            if _is_garbled(row["predicted"]) or row["predicted"].lower() in YES | NO
            if row["predicted"] and row["predicted"] not in spelling.classes
        }

    def __call__(self, row: Row) -> str | None:
        known, text = RowId.of(row), row["label"]
        if known and known.photo == NO_CONTENT:
            if text:
                log.warning("%s was not graded, so it takes no label.", row["file"])
            return None
        label = self.class_of(text)
        if known:
            is_guess = text == row["predicted"] or known.predicted in (_mark(text), _mark(label))
        else:
            is_guess = label == self.class_of(row["predicted"])
        is_changed = bool(text) and not is_guess
        if known and not text and known.predicted != _mark(""):
            raise Unclear("it has no label")
        if not (self._is_confirmed(row, label, is_changed) or is_changed):
            if known and row["predicted"] and self.class_of(row["predicted"]) != label:
                raise Unclear("'predicted' was changed; the right class belongs under 'label'")
            return None
        if not label.strip("/"):
            raise Unclear("it is confirmed, but has no label")
        if not known and self._is_graded(row):
            raise Unclear("its 'id' is gone, so the photo cannot be told from another of its name")
        if label not in self._spelling.classes and _is_garbled(label):
            raise Unclear(f"'{text}' is no class, or Excel has changed it; use an .xlsx sheet")
        if known and label not in self._spelling.classes and text.lower() in MARKS:
            raise Unclear(f"'{text}' is no class; a yes belongs under 'confirmed'")
        if known and not is_changed and label not in {*self._spelling.classes, NOT_GOODS}:
            raise Unclear(f"the index no longer has a class '{text}'")
        return self._spelling.learn(label)

    def _is_graded(self, row: Row) -> bool:
        """Whether `grade` wrote the row, so that its label may be a mere guess."""
        is_cut_off = "confirmed" in row.cells and "id" not in row.cells
        return is_cut_off or any(row[heading] for heading in WRITTEN_BY_GRADE)

    def class_of(self, text: str) -> str:
        return self._rewritten.get(text) or self._spelling(text)

    def _is_confirmed(self, row: Row, label: str, is_changed: bool) -> bool:
        text = row["confirmed"]
        named = self.class_of(text)
        if named in self._spelling.classes and named != label:
            raise Unclear(f"'{text}' under 'confirmed' is a class; it belongs under 'label'")
        if text.lower().rstrip("\ufe0f") in YES or (text and named == label):
            return True
        if text.lower() in NO:
            return False
        raise Unclear(f"'{text}' under 'confirmed' is no plain yes; put 'yes', or leave it empty")


def _is_garbled(text: str) -> bool:
    return bool(_GARBLED.fullmatch(text))


def from_sheet(store: Store, sheet: Path, framing: Framing) -> tuple[Edit, list[Skipped]]:
    """The changed and confirmed rows; of a list that a person made, every labelled row."""
    rows = read_sheet(sheet).rows
    with store.reading() as db:
        answers = Answers(rows, classes.spelling(db, with_former=True))
        saved = _saved_labels(db)
    locator, skipped, outdated = Locator(sheet), [], []
    edits: dict[tuple[bytes, Box | None], tuple[Edit, Row]] = {}
    for _, same_file in groupby(sorted(rows, key=lambda row: row["file"]), lambda row: row["file"]):
        opened: dict[tuple[str, Framing], PhotoToLabel] = {}
        for row in same_file:
            try:
                if not (label := answers(row)):
                    if saved(row) not in (None, answers.class_of(row["label"])):
                        outdated.append(str(row.line))
                    continue
                photo, box = _photo_of(row, locator, framing, opened), _box(row)
                edit = photo.labelled(store, photo.chosen(int(_number(row, "object")), box), label)
            except (ImageError, Unclear) as error:
                skipped.append(Skipped(row["file"], f"{error} ({sheet.name}, line {row.line})"))
                continue
            for one in edit.added:
                first, first_row = edits.setdefault(
                    (one.hash, one.box), (Edit(edit.removed, [one]), row)
                )
                if first.added[0].label != label:
                    raise RetrieverError(
                        f"{sheet} gives one picture two labels: '{first.added[0].label}' in line "
                        f"{first_row.line} and '{label}' in line {row.line}. Keep one."
                    )
    if outdated:
        log.warning(
            "%s: line %s still has the guess, and your earlier label stays. To go back to the "
            "guess, put yes under 'confirmed'.",
            *(sheet, listed(outdated)),
        )
    return Edit.joined([edit for edit, _ in edits.values()]), skipped


def _photo_of(
    row: Row, locator: Locator, index: Framing, opened: dict[tuple[str, Framing], PhotoToLabel]
) -> PhotoToLabel:
    """The row's photo, framed as it was graded. `opened` has those of the rows before it."""
    known, scale = RowId.of(row), _number(row, "mm_per_pixel")
    is_object = bool(_box(row) or _number(row, "object"))
    framing = index.overridden(is_object if known or "object" in row.cells or is_object else None)
    if scale and not index.coin_mm:
        framing = framing.overridden(mm_per_pixel=scale)
    key = known.photo if known else ""

    def framed(framing: Framing) -> PhotoToLabel:
        if (key, framing) not in opened:
            opened[key, framing] = PhotoToLabel(
                *_located(row["file"], key, locator), framing, index
            )
        return opened[key, framing]

    photo = framed(framing)
    try:
        photo.cutouts  # noqa: B018
    except ImageError:  # It may have been graded with --mm-per-pixel, for want of a coin.
        return framed(framing.overridden(mm_per_pixel=scale or None))
    return photo


def _located(cell: str, hash_start: str, locator: Locator) -> tuple[str, bytes]:
    """The path and content. A file whose hash is known may have moved, along with the sheet."""
    locator.look_around(cell, has_moved=bool(hash_start))
    meant = locator.meant(cell)
    if len(meant) > 1 and not hash_start:
        raise ImageError("several files have that name; add the folder")
    tried = [str(Path(*one)) for one in (*meant, *(locator.namesakes(cell) if hash_start else ()))]
    for path in filter(os.path.isfile, dict.fromkeys(tried)):
        data = read_file(path)
        if hashlib.sha256(data).hexdigest().startswith(hash_start):
            return path, data
    raise ImageError("is no longer the photo that was graded" if meant else "no such file")


def _box(row: Row) -> Box | None:
    """The first release's ids have neither a seal nor a box, and its sheets hold people's work."""
    if (known := RowId.of(row)) and known.seal:
        return known.box
    x, y, width, height = (int(_number(row, side)) for side in ("x", "y", "width", "height"))
    return (x, y, width, height) if width and height and known else None


def _number(row: Row, heading: str) -> float:
    if not re.fullmatch(r"([0-9]{1,6}([.,][0-9]*)?(e-[0-9]+)?)?", row[heading], re.IGNORECASE):
        raise ImageError(f"its {heading} '{row[heading]}' is not a usable number")
    return float(row[heading].replace(",", ".") or 0)


def _saved_labels(db: Database) -> Callable[[Row], str | None]:
    """Gives the label that the index has from a person for a row's picture."""
    of_photo: dict[str, list[Correction]] = {}
    for one in corrections.every(db):
        of_photo.setdefault(one.hash.hex()[:ID_LENGTH], []).append(one)

    def saved(row: Row) -> str | None:
        labels = of_photo.get(known.photo, []) if (known := RowId.of(row)) else []
        (given,) = in_force(labels, [(1, box) if labels and (box := _box(row)) else (0, None)])
        return given.label if given else None

    return saved


def what_would_be_lost(store: Store, path: Path) -> str | None:
    """What a person has put in a lot's sheet, other than labels that the index has taken in."""
    try:
        sheet = read_sheet(path)
    except RetrieverError:
        return UNREADABLE
    with store.reading() as db:
        answers = Answers(sheet.rows, classes.spelling(db, with_former=True))
        saved = _saved_labels(db)
    is_unsaved = has_notes = False
    for row in sheet.rows:
        known = RowId.of(row)
        has_notes |= not known or known.seal != _seal(row.cells)
        has_notes |= row["confirmed"].lower() in ("no", "n")
        try:
            is_unsaved |= answers(row) not in (None, saved(row))
        except (Unclear, ImageError):
            is_unsaved = True
    if is_unsaved:
        return UNSAVED
    if path.read_bytes().startswith(ZIP_START):
        from retriever.sheets.excel import is_annotated

        has_notes |= is_annotated(path)
    return "holds notes or other changes" if has_notes or sheet.has_more or not sheet.rows else None
