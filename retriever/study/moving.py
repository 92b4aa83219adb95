"""Move spare files aside and back again, and keep the index in step."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from retriever.errors import RetrieverError
from retriever.imaging.scan import is_within
from retriever.indexing.finishing import offline_roots
from retriever.indexing.writer import Writer
from retriever.progress import Progress, reported
from retriever.results import Skipped
from retriever.store import documents, files
from retriever.store.database import Store
from retriever.store.records import Settings
from retriever.study.aside import RECORD, Aside, Entry, check_folder
from retriever.study.duplicates import Copy, Duplicates
from retriever.study.ties import Ties
from retriever.study.transfer import digest, move
from retriever.syncing.survey import is_offline
from retriever.syncing.sync import sync
from retriever.text import counted, short_path

# Memory cards round a file's time to two seconds.
COARSEST_TIME_NS = 2 * 10**9


@dataclass(frozen=True)
class Moved:
    """The new path of each of the `files` that moved, by its old one; and those that did not."""

    files: dict[str, str] = field(default_factory=dict)
    skipped: list[Skipped] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def attempt(self, source: Path, target: Path) -> bool:
        try:
            move(source, target)
        except OSError as error:
            self.skipped.append(Skipped(str(source), error.strerror or str(error)))
            return False
        self.files[str(source)] = str(target)
        return True


def move_spares(
    writer: Writer, store: Store, groups: Iterable[Duplicates], folder: Path, progress: Progress
) -> Moved:
    with store.reading() as db:
        roots, ties = files.root_paths(db), Ties(db)
    copies = {one.path: one for group in groups for one in group.files}
    check_folder(folder, roots, copies)
    spares = [(one, copies[one.stand_in]) for one in copies.values() if one.stand_in]
    moved = Moved()
    with _explained(folder):
        aside = Aside(folder)
        if spares:
            aside.prepare()
        for spare, kept in reported(spares, progress, "Moving", len(spares)):
            if cause := _objection(spare, kept, ties):
                moved.skipped.append(Skipped(spare.path, cause))
                continue
            entry = aside.enter(spare.path, spare.content, ties.sidecars.only_of(spare.path), roots)
            source, target = Path(entry.origin), aside.folder / entry.place
            if moved.attempt(source, target):
                for name in entry.sidecars:
                    moved.attempt(source.with_name(name), target.with_name(name))
    with _noted(moved):
        if _drop_moved(store, aside):
            moved.notes.extend(writer.refit().notes)
    return moved


def _objection(spare: Copy, kept: Copy, ties: Ties) -> str | None:
    """Why a file is not spare after all. Much may have happened since it was found so."""
    for one, name in ((spare, "it"), (kept, f"the kept file {short_path(kept.path)}")):
        try:
            if not os.path.isfile(one.path):
                return f"{name} is no longer there"
            if digest(one.path) != one.content:
                return f"{name} has changed"
        except OSError as error:
            return f"{name} cannot be read ({error.strerror})"
    is_linked = os.path.islink(spare.path) or os.stat(spare.path).st_nlink > 1
    if is_linked or os.path.realpath(spare.path) == os.path.realpath(kept.path):
        return "it is linked under another name"
    contents = bytes.fromhex(spare.content), bytes.fromhex(kept.content)
    loss = ties.loss(spare.path, contents[0], kept.path, contents[1])
    return loss and f"it {loss}"


def _drop_moved(store: Store, aside: Aside) -> bool:
    """From the record, so that this also finishes a run that was killed."""
    gone = {
        (entry.origin, bytes.fromhex(entry.content))
        for entry in aside.entries.values()
        if os.path.lexists(aside.folder / entry.place) and not os.path.lexists(entry.origin)
    }
    with store.writing() as db:
        for root in files.roots(db) if gone else ():
            known = files.under(db, root.id).items()
            ids = [one.id for path, one in known if (str(Path(root.path, path)), one.hash) in gone]
            files.set_state(db, ids, "gone")
    return bool(gone)


def move_back(index: tuple[Writer, Store] | None, folder: Path, progress: Progress) -> Moved:
    moved = Moved()
    with _explained(folder):
        aside = Aside(folder)
        if not aside.record.exists():
            raise RetrieverError(
                f"{folder} has no {RECORD}, so there is nothing to move back. "
                "Name the folder that --move-to was given."
            )
        # The latest first, where one place has been cleared twice.
        entries = list(reversed(aside.entries.values()))
        away = [
            root for root in (offline_roots(index[1]) if index else ()) if not Path(root).exists()
        ]
        lost = sum(
            not _return(entry, aside, away, moved)
            for entry in reported(entries, progress, "Moving", len(entries))
        )
    if lost:
        moved.notes.append(f"Cannot find {counted(lost, 'file')} that had been moved to {folder}.")
    if index:
        with _noted(moved):
            _take_up(*index, entries, moved)
    else:
        moved.notes.append("No index was found here. Run 'retriever index' on yours.")
    with _explained(folder):
        aside.tidy()
    return moved


def _return(entry: Entry, aside: Aside, away: list[str], moved: Moved) -> bool:
    """False if the file is in neither place. `away` are indexed folders that are missing."""
    source, target = aside.folder / entry.place, Path(entry.origin)
    if not source.exists():
        if not target.is_file() or digest(target) != entry.content:
            return False
    elif not target.parent.exists() and not os.path.ismount(entry.drive):
        moved.skipped.append(Skipped(str(source), f"its drive is not at {entry.drive}"))
        return True
    elif root := next((one for one in away if is_within(entry.origin, one)), None):
        moved.skipped.append(Skipped(str(source), f"{root} is gone; put it back first"))
        return True
    elif not moved.attempt(source, target):
        return True  # Its sidecars stay too, or they would pass for another picture's.
    elif 0 < abs((status := target.stat()).st_mtime_ns - entry.mtime) <= COARSEST_TIME_NS:
        with suppress(OSError):
            os.utime(target, ns=(status.st_atime_ns, entry.mtime))
    for name in entry.sidecars:
        if os.path.lexists(source.with_name(name)):
            moved.attempt(source.with_name(name), target.with_name(name))
    return True


def _take_up(writer: Writer, store: Store, entries: list[Entry], moved: Moved) -> None:
    """Scan the indexed folders that the files came from."""
    with store.reading() as db:
        settings = documents.load(db, Settings)
        roots = [
            root
            for root in files.root_paths(db)
            if any(is_within(entry.origin, root) for entry in entries) and not is_offline(root)
        ]
    if roots:
        sync(store, roots, settings, None, None, rescan_all=False)
        moved.notes.extend(writer.refit().notes)


@contextmanager
def _explained(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise RetrieverError(
            f"Cannot use {error.filename or folder}: {error.strerror}. Run the same command again "
            "to go on."
        ) from error


@contextmanager
def _noted(moved: Moved) -> Iterator[None]:
    """The user must hear what has moved, even if the index then fails."""
    try:
        yield
    except RetrieverError as error:
        moved.notes.append(f"The index is not up to date until 'retriever index' has run. {error}")
