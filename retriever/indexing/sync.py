"""Bring the list of files in line with what is on disk."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from retriever.errors import RetrieverError
from retriever.imaging.scan import UNSUPPORTED, suffix
from retriever.indexing.label_sheet import match_sheet
from retriever.indexing.labels import MODES, Labeller
from retriever.indexing.moves import hash_candidates, is_taken_over
from retriever.indexing.survey import Survey, is_offline, survey_folders
from retriever.store import documents, files
from retriever.store.database import Store
from retriever.store.records import Choices, File, Labelling
from retriever.text import counted, listed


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
    surveys = survey_folders(store, roots, folders, choices, rescan_all, notes)
    hash_candidates(store, surveys)
    scanned = {survey.path for survey in surveys}
    dropped = [
        r
        for r in roots.values()
        if r.path not in scanned and is_taken_over(store, r, surveys, notes)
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
