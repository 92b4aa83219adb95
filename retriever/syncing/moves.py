"""Recognise files and roots that have moved."""

import contextlib
import hashlib
import os
from dataclasses import replace
from pathlib import Path
from statistics import mode

from retriever.errors import ImageError
from retriever.imaging.decode import read_file
from retriever.imaging.scan import is_within
from retriever.store import files
from retriever.store.database import Store
from retriever.store.records import File, Root
from retriever.syncing.survey import Survey, is_offline, prefix_of

# A missing root's files have moved when this share of them turns up in one place. Unless nearly
# all do, that may be a partial copy of an unplugged drive, so the others stay.
MOVED_SHARE, WHOLE_SHARE = 0.5, 0.8


def hash_candidates(store: Store, surveys: list[Survey]) -> None:
    """Hash the new files that have a known size, so that a moved file is not described again."""
    new = [(one, path) for one in surveys for path in one.scan.files if one.is_new(path)]
    with store.reading() as db:
        sizes = files.described_sizes(db) if new else set()
    for survey, path in new:
        if survey.scan.files[path][0] in sizes:
            with contextlib.suppress(ImageError):  # Describing it will give the cause.
                survey.hashes[path] = hashlib.sha256(read_file(Path(survey.path, path))).digest()


def take_over(store: Store, root: Root, surveys: list[Survey]) -> list[int] | None:
    """Let a scanned root that now holds this one's files take them over, with their labels.

    Returns the ids of the files that it took, or None if it took the whole root.
    """
    outer = [one for one in surveys if is_within(root.path, one.path)]
    outer = [one for one in outer if one.reaches(prefix_of(root.path, one.path))]
    if not outer and not is_offline(root.path):
        return []
    with store.reading() as db:
        old = {path: file for path, file in files.under(db, root.id).items() if file.hash}
    if outer:
        _inherit(outer[0], root, prefix_of(root.path, outer[0].path), old)
        return None
    taken: list[int] = []
    if not old:  # All its files were spare, and have been moved aside.
        return taken
    for survey in surveys:
        arrived = {content: path for path, content in survey.hashes.items()}
        moves = {path: arrived[file.hash] for path, file in old.items() if file.hash in arrived}
        if moves and len(moves) >= MOVED_SHARE * len(old):
            prefix = mode(
                new.removesuffix(path) if new.endswith(path) else "" for path, new in moves.items()
            )
            _inherit(survey, root, prefix, old)
            taken = [
                file.id
                for path, file in old.items()
                if path in moves or prefix + path in survey.scan.files
            ]
            if len(taken) >= WHOLE_SHARE * len(old):
                survey.notes.append(f"{root.path} has moved to {Path(survey.path, prefix)}.")
                return None
            break
    surveys[0].notes.append(
        f"{root.path} is missing or empty. Its {'other ' if taken else ''}images stay in the "
        "index; 'retriever remove' takes them out."
    )
    return taken


def _inherit(survey: Survey, root: Root, prefix: str, old: dict[str, File]) -> None:
    sheets = {
        part: _taken_along(sheet, root.path, Path(survey.path, prefix))
        for part, sheet in root.labelling.sheets.items()
    }
    survey.labelling = replace(root.labelling, sheets=sheets).within(survey.labelling, prefix)
    survey.removed |= {file.hash for file in old.values() if file.state == "removed"}


def _taken_along(sheet: str, old_root: str, new_root: Path) -> str:
    """Where a labels sheet is, if it has moved together with its photos."""
    with contextlib.suppress(ValueError):  # On Windows, the two may be on different drives.
        moved = os.path.normpath(new_root / os.path.relpath(sheet, old_root))
        if os.path.exists(moved) and not os.path.exists(sheet):
            return moved
    return sheet
