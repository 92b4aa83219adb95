"""Read back the sheet that `grade` wrote. Only what a person plainly meant is taken."""

import hashlib
import logging
import os
import re
from collections.abc import Callable
from itertools import groupby
from pathlib import Path

from retriever.arrays import Box
from retriever.errors import ImageError, RetrieverError
from retriever.imaging.decode import read_file
from retriever.imaging.framing import Framing
from retriever.labelling.photos import PhotoToLabel
from retriever.labelling.row_id import ID_LENGTH, RowId, seal_of
from retriever.labelling.sheet_answers import Answers, Unclear
from retriever.results import Skipped
from retriever.sheets.locating import Locator
from retriever.sheets.reading import ZIP_START, Row, read_sheet
from retriever.store import classes, corrections
from retriever.store.database import Database, Store
from retriever.store.identity import in_force
from retriever.store.records import Correction, Edit
from retriever.text import listed

log = logging.getLogger("retriever")

UNSAVED = "may hold labels that the index lacks"
UNREADABLE = "is not a sheet that retriever wrote"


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
                    if row["label"] and saved(row) not in (None, answers.class_of(row["label"])):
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
        has_notes |= not known or known.seal != seal_of(row.cells)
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
