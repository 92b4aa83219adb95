"""Bring the list of files in line with what is on disk."""

import logging
from collections.abc import Sequence

from retriever.errors import RetrieverError, UsageError
from retriever.imaging.scan import GET_RAW, RAW, UNSUPPORTED, raw_pairs, suffix
from retriever.labelling.folders import Labeller
from retriever.labelling.renaming import follow_moves, respell
from retriever.store import documents, files
from retriever.store.database import Store
from retriever.store.records import File, Settings
from retriever.syncing.moves import hash_candidates, take_over
from retriever.syncing.relabel import read_sheets, with_choice
from retriever.syncing.survey import Survey, survey_folders
from retriever.text import counted, encodable, listed

log = logging.getLogger("retriever")


def sync(
    store: Store,
    folders: Sequence[str],
    settings: Settings,
    labels: str | None,
    label: str | None,
    rescan_all: bool,
) -> list[str]:
    """Scan `folders`, record what changed together with `settings`, and return notes."""
    with store.reading() as db:
        roots = {root.path: root for root in files.roots(db)}
    if not folders and not roots:
        raise RetrieverError(f"The index at {store.path} has no folders. Name one.")
    surveys = survey_folders(store, roots, folders, settings, rescan_all)
    _warn_of_unread_raw(surveys)
    hash_candidates(store, surveys)
    scanned = {survey.path for survey in surveys}
    taken = {
        root.id: take_over(store, root, surveys)
        for root in roots.values()
        if root.path not in scanned
    }
    for survey in surveys:
        if (labels or label) and not all(part.endswith("/") for part in survey.named if part):
            raise UsageError("--labels and --label take folders. For one image: retriever label")
        survey.labelling.modes.setdefault("", settings.labels)
        survey.labelling = with_choice(survey.labelling, survey.named, labels, label)
    others = [root for root in roots.values() if taken.get(root.id) is not None]
    read_sheets(store, surveys, others)
    plans = [_plan(survey) for survey in surveys]
    has_moves = any(survey.hashes for survey in surveys) and (
        any(gone for _, _, gone in plans) or any(ids != [] for ids in taken.values())
    )
    has_moves |= any(changed for _, changed, _ in plans)
    with store.writing() as db:
        before = files.located(db) if has_moves else set()
        if documents.find(db, Settings) != (stored := settings.without_files()):
            documents.save(db, stored)
        for survey, (new, changed, gone) in zip(surveys, plans, strict=True):
            root_id = files.save_root(db, survey.path, survey.labelling)
            files.set_state(db, gone, "gone")
            files.update(db, changed)
            files.add(db, root_id, new)
        for root_id, ids in taken.items():
            if ids is None:
                files.drop_root(db, root_id)
            else:
                files.set_state(db, ids, "gone")
        renamed, followed = follow_moves(db, before, files.located(db)) if has_moves else ({}, [])
        return [*(note for one in surveys for note in one.notes), *followed, *respell(db, renamed)]


def _warn_of_unread_raw(surveys: list[Survey]) -> None:
    """At once, since a run that finds nothing else ends without its notes."""
    unread = RAW & UNSUPPORTED
    paths = (path for one in surveys for path in one.scan.files)
    if unread and (count := sum(suffix(path) in unread for path in paths)):
        log.warning("To read %s, %s", counted(count, "camera RAW file"), GET_RAW)


def _plan(survey: Survey) -> tuple[list[tuple[str, File]], list[File], list[int]]:
    """The rows to add, to change and to drop."""
    labeller = Labeller(survey.labelling, survey.scan.files)
    pairs = raw_pairs(survey.scan.files)

    def labelled(path: str) -> tuple[str | None, str | None]:
        """A RAW file and its JPEG are one shot, so neither may be used to test the other."""
        label, group = labeller(path)
        return label, group or (encodable(pairs[path]) if label and path in pairs else None)

    unseen = tuple(f"{part}/" for part in survey.scan.unseen)
    restored = tuple(prefix for prefix in survey.named if prefix)
    gone = [
        file.id
        for path, file in survey.known.items()
        if (survey.is_new(path) if path in survey.scan.files else not path.startswith(unseen))
    ]
    removed = {path: file for path, file in survey.known.items() if file.state == "removed"}
    moved_away = survey.removed | {
        f.hash for path, f in removed.items() if path not in survey.scan.files
    }
    new, changed, left_out = [], [], 0
    for path, status in survey.scan.files.items():
        is_removed = path in removed or survey.hashes.get(path, b"") in moved_away
        state = "removed" if is_removed and not path.startswith(restored) else "present"
        left_out += state == "removed"
        if survey.is_new(path):
            is_supported = suffix(path) not in UNSUPPORTED
            fate = (state, None) if is_supported else ("unsupported", "unsupported type")
            new.append((path, File(0, *status, survey.hashes.get(path), *labelled(path), *fate)))
        elif (file := survey.known[path]).state in ("present", "removed") or (
            file.state == "unsupported" and suffix(path) not in UNSUPPORTED
        ):
            # A file that was skipped is tried again: its cause may have been a passing one.
            wanted = File(*file[:4], *labelled(path), state, None)
            changed += [wanted] if wanted != file else []
    if labeller.dated:
        survey.notes.append(f"Folders named like dates give no label: {listed(labeller.dated, 3)}.")
    if left_out:
        survey.notes.append(
            f"{counted(left_out, 'removed file')} under {survey.path} stayed out. To put one "
            "back, name the file or its subfolder: retriever index FILE"
        )
    return new, changed, gone
