"""Bring the list of files in line with what is on disk."""

import contextlib
import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import mode

from retriever.errors import ImageError, RetrieverError
from retriever.imaging.decode import read_file
from retriever.imaging.scan import UNSUPPORTED, Scan, is_within, scan, suffix
from retriever.indexing.labels import MODES, Labeller, match_sheet
from retriever.store import documents, files
from retriever.store.database import Store
from retriever.store.records import Choices, File, Labelling, Root
from retriever.text import counted, listed

# A missing root has moved when this share of its files has turned up elsewhere.
MOVED_SHARE = 0.5


@dataclass
class Survey:
    """One root on disk beside what the index knows of it.

    Attributes:
        named: the parts of it that the user named, as prefixes of relative paths.
        hashes: of new files that may be known ones, moved.
    """

    path: str
    scan: Scan
    labelling: Labelling
    known: dict[str, File]
    named: list[str] = field(default_factory=list)
    hashes: dict[str, bytes] = field(default_factory=dict)

    def is_new(self, path: str) -> bool:
        return path not in self.known or self.known[path][1:3] != self.scan.files[path]

    def reaches(self, prefix: str) -> bool:
        return any(path.startswith(prefix) for path in self.scan.files)


def is_offline(root: str) -> bool:
    """Whether a root is missing or holds no image, as the mount point of an unplugged drive."""
    return not scan(root, first_only=True).files


def sync(
    store: Store,
    folders: Sequence[str],
    choices: Choices,
    labels: str | None,
    label: str | None,
    rescan_all: bool,
) -> list[str]:
    """Scan `folders`, record what changed together with `choices`, and return notes."""
    with store.reading() as db:
        roots = {root.path: root for root in files.roots(db)}
    if not folders and not roots:
        raise RetrieverError(f"The index at {store.path} has no folders. Name one.")
    notes: list[str] = []
    surveys = _surveys(store, roots, folders, choices, rescan_all, notes)
    _hash_candidates(store, surveys)
    scanned = {survey.path for survey in surveys}
    dropped = [
        r for r in roots.values() if r.path not in scanned and _merged(store, r, surveys, notes)
    ]
    notes += [
        f"{root.path} is missing or empty. Its images stay in the index; 'retriever remove' takes "
        "them out."
        for root in roots.values()
        if root.path not in scanned and root not in dropped and is_offline(root.path)
    ]
    _relabel(surveys, labels, label, notes)
    plans = [_plan(survey, notes) for survey in surveys]
    with store.writing() as db:
        if documents.find(db, Choices) != (stored := choices.without_files()):
            documents.save(db, stored)
        for survey, (new, changed, gone) in zip(surveys, plans, strict=True):
            root_id = files.save_root(db, survey.path, survey.labelling)
            files.set_state(db, gone, "gone")
            files.update(db, changed)
            files.add(db, root_id, new)
        for root in dropped:
            files.drop_root(db, root.id)
    return notes


def _surveys(
    store: Store,
    roots: dict[str, Root],
    folders: Sequence[str],
    choices: Choices,
    rescan_all: bool,
    notes: list[str],
) -> list[Survey]:
    """Scan each named folder once, as part of any root that it lies in."""
    named = {os.path.realpath(folder): folder for folder in folders}
    around = {root for root in roots if any(is_within(path, root) for path in named)}
    surveys: list[Survey] = []
    for path in sorted({*named, *(roots if rescan_all or not named else around)}):
        is_file = os.path.isfile(path)
        outer = [
            (one, _prefix(path, one.path, is_file)) for one in surveys if is_within(path, one.path)
        ]
        if holders := [(survey, prefix) for survey, prefix in outer if survey.reaches(prefix)]:
            holders[-1][0].named += [holders[-1][1]] if path in named else []
            continue
        found = scan(path, choices.exclude)
        if path not in roots and not found.files:
            raise RetrieverError(_why_empty(named[path], found))
        if found.files or found.excluded:
            with store.reading() as db:
                known = files.under(db, roots[path].id) if path in roots else {}
            labelling = roots[path].labelling if path in roots else Labelling(choices.labels)
            surveys.append(
                Survey(path, found, labelling, known, [""] * (path in named or not named))
            )
            notes += [
                f"Cannot look into {Path(path, part)}: {why}." for part, why in found.unseen.items()
            ]
    if not surveys:
        raise RetrieverError(
            f"{listed(list(folders or roots))} is missing or empty, so nothing was changed. Plug "
            "it in, index it at its new place, or take it out with 'retriever remove'."
        )
    return surveys


def _prefix(path: str, root: str, is_file: bool = False) -> str:
    return Path(path).relative_to(root).as_posix() + ("" if is_file else "/")


def _why_empty(folder: str, found: Scan) -> str:
    if os.path.isfile(folder):
        return f"{folder} is a file. 'retriever index' takes folders."
    if "" in found.unseen:
        return f"Cannot open the folder {folder}: {found.unseen['']}."
    return f"No images in {folder}{', apart from what --exclude names' if found.excluded else ''}."


def _hash_candidates(store: Store, surveys: list[Survey]) -> None:
    """Hash the new files that have a known size, so that a moved file is not described again."""
    new = [(one, path) for one in surveys for path in one.scan.files if one.is_new(path)]
    with store.reading() as db:
        sizes = files.described_sizes(db) if new else set()
    for survey, path in new:
        if survey.scan.files[path][0] in sizes:
            with contextlib.suppress(ImageError):  # Describing it will give the cause.
                survey.hashes[path] = hashlib.sha256(read_file(Path(survey.path, path))).digest()


def _merged(store: Store, root: Root, surveys: list[Survey], notes: list[str]) -> bool:
    """Whether a scanned root now holds this one's files. If so, it takes over their labels."""
    for survey in surveys:
        if is_within(root.path, survey.path) and survey.reaches(_prefix(root.path, survey.path)):
            _inherit(survey, root.labelling, _prefix(root.path, survey.path))
            return True
    if not is_offline(root.path):
        return False
    with store.reading() as db:
        old = {path: file for path, file in files.under(db, root.id).items() if file.hash}
    for survey in surveys:
        arrived = {content: path for path, content in survey.hashes.items()}
        moves = [(path, arrived[file.hash]) for path, file in old.items() if file.hash in arrived]
        if moves and len(moves) >= MOVED_SHARE * len(old):
            prefix = mode(
                new.removesuffix(path) if new.endswith(path) else "" for path, new in moves
            )
            _inherit(survey, root.labelling, prefix)
            notes.append(f"{root.path} has moved to {Path(survey.path, prefix)}.")
            return True
    return False


def _inherit(survey: Survey, old: Labelling, prefix: str) -> None:
    own = survey.labelling
    survey.labelling = Labelling(
        own.mode if survey.known or prefix else old.mode,
        {prefix + part: name for part, name in old.named.items()} | own.named,
        own.sheet or old.sheet,
        {prefix + path: row for path, row in old.rows.items()} | own.rows,
    )


def _relabel(
    surveys: list[Survey], labels: str | None, label: str | None, notes: list[str]
) -> None:
    """Apply `--labels` and `--label` to the named roots, and read every sheet afresh."""
    by_sheet: dict[str, list[Survey]] = {}
    for survey in surveys:
        if labels and survey.named:
            sheet = None if labels in MODES else os.path.abspath(labels)
            survey.labelling = (
                replace(survey.labelling, sheet=sheet) if sheet else Labelling(labels)
            )
        if label:
            kept = {
                part: name
                for part, name in survey.labelling.named.items()
                if not part.startswith(tuple(survey.named))
            }
            named = kept | dict.fromkeys(survey.named, label)
            survey.labelling = replace(survey.labelling, named=named)
        if survey.labelling.sheet:
            by_sheet.setdefault(survey.labelling.sheet, []).append(survey)
    for sheet, users in by_sheet.items():
        if not os.path.exists(sheet) and sheet != os.path.abspath(labels or ""):
            notes.append(f"{sheet} is gone. The labels last read from it still hold.")
            continue
        rows = match_sheet(Path(sheet), {one.path: one.scan.files for one in users}, notes)
        for survey in users:
            survey.labelling = replace(survey.labelling, rows=rows[survey.path])


def _plan(survey: Survey, notes: list[str]) -> tuple[list[tuple[str, File]], list[File], list[int]]:
    """The rows to add, to change and to drop."""
    labeller = Labeller(survey.labelling, survey.scan.files)
    unseen = tuple(f"{part}/" for part in survey.scan.unseen)
    restored = tuple(prefix for prefix in survey.named if prefix)
    gone = [
        file.id
        for path, file in survey.known.items()
        if (survey.is_new(path) if path in survey.scan.files else not path.startswith(unseen))
    ]
    new, changed, left_out = [], [], 0
    for path, status in survey.scan.files.items():
        if survey.is_new(path):
            state = (
                ("unsupported", "unsupported type")
                if suffix(path) in UNSUPPORTED
                else ("present", None)
            )
            new.append((path, File(0, *status, survey.hashes.get(path), *labeller(path), *state)))
            continue
        file = survey.known[path]
        if file.state == "removed" and not path.startswith(restored):
            left_out += 1
        elif file.state in ("present", "removed"):
            # A file that was skipped is tried again: its cause may have been a passing one.
            wanted = File(*file[:4], *labeller(path), "present", None)
            changed += [wanted] if wanted != file else []
    if labeller.dated:
        notes.append(f"Folders named like dates give no label: {listed(labeller.dated, 3)}.")
    if left_out:
        notes.append(
            f"{counted(left_out, 'removed image')} under {survey.path} stayed out. To put one "
            "back, name the file or its subfolder: retriever index FILE"
        )
    return new, changed, gone
