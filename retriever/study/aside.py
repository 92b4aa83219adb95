"""The folder that spare files are moved to, and its record of where each came from."""

import json
import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple

from retriever.errors import UsageError
from retriever.imaging.scan import OUTPUT_MARK, is_passed_over, mark_as_output
from retriever.study.transfer import DRAFT, is_copy

RECORD = "retriever-moved.jsonl"


class Entry(NamedTuple):
    """A move that was about to be made. Only the disk tells whether it was.

    Attributes:
        origin: the file's absolute path.
        place: its new one, relative to the folder, which may itself be moved.
        drive: where the drive of `origin` was mounted.
        sidecars: the names of the files that go with it.
    """

    origin: str
    place: str
    content: str
    mtime: int
    drive: str
    sidecars: list[str]


def check_folder(folder: Path, roots: Iterable[str], indexed: Iterable[str] = ()) -> None:
    """Refuse a folder where spare files would mix with those that stay, or be indexed again."""
    real = Path(os.path.realpath(folder))
    if os.path.lexists(folder) and not real.is_dir():
        raise UsageError(f"{folder} is not a folder. Name a new one for the spare files.")
    if not real.exists():
        return
    places = {*roots, *(os.path.dirname(os.path.realpath(path)) for path in indexed)}
    is_mixed = any(_holds(real, Path(place)) for place in places)
    for root in (Path(root) for root in roots if _holds(Path(root), real)):
        between = (one for one in (real, *real.parents) if not _holds(one, root))
        is_mixed |= not _may_hide(real) and not any(map(is_passed_over, between))
    if is_mixed:
        raise UsageError(
            f"{folder} holds your indexed photos or other files. Name a new, empty folder."
        )


def _holds(folder: Path, path: Path) -> bool:
    """By the disk's own notion of the same folder, which may ignore letter case."""
    return folder.exists() and any(
        one.exists() and one.samefile(folder) for one in (path, *path.parents)
    )


def _may_hide(folder: Path) -> bool:
    """Whether scans can pass over it without losing sight of a person's own files."""
    is_ours = (folder / OUTPUT_MARK).exists() and (folder / RECORD).exists()
    return is_ours or not any(folder.iterdir())


class Aside:
    """Its methods raise `OSError`."""

    def __init__(self, folder: Path) -> None:
        self.folder = Path(os.path.realpath(folder))
        self.record = self.folder / RECORD
        self.entries: dict[str, Entry] = {}
        for line in self.record.read_bytes().splitlines() if self.record.exists() else ():
            with suppress(ValueError, TypeError):  # A kill can cut a line short.
                entry = Entry(**json.loads(line))
                if self._is_possible(entry):
                    self.entries[entry.place] = entry

    def _is_possible(self, entry: Entry) -> bool:
        """An edited record must not move files that lie outside the folder, nor rename any."""
        place, origin = Path(os.path.realpath(self.folder / entry.place)), Path(entry.origin)
        return (
            place.is_relative_to(self.folder)
            and origin.is_absolute()
            and place.name == origin.name
            and all(Path(name).name == name for name in entry.sidecars)
        )

    def prepare(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        if _may_hide(self.folder):
            mark_as_output(self.folder)
        self.record.touch()

    def enter(self, path: str, content: str, sidecars: list[str], roots: Sequence[str]) -> Entry:
        """Choose a place for a file, and have that on the disk before anything moves."""
        origin, names = Path(path), [os.path.basename(one) for one in sidecars]
        drive = next(one for one in origin.parents if os.path.ismount(one))
        place = self._free_place(origin, names, roots)
        entry = Entry(path, place, content, origin.stat().st_mtime_ns, str(drive), names)
        with self.record.open("a", encoding="ascii") as file:
            # The break comes first, to part this line from one that was cut short.
            file.write(f"\n{json.dumps(entry._asdict())}")
            file.flush()
            os.fsync(file.fileno())
        self.entries[place] = entry
        return entry

    def _free_place(self, origin: Path, sidecars: list[str], roots: Sequence[str]) -> str:
        """`photos/2019/a.jpg`; or `photos (2)/2019/a.jpg`, so that every file keeps its name."""
        root = min((Path(one) for one in roots if origin.is_relative_to(one)), default=None)
        root = root or origin.parent
        namesakes = [one for one in roots if Path(one).name == root.name and one < str(root)]
        name = root.name or "drive"
        tops = (f"{name} ({n})" if n > 1 else name for n in count(len(namesakes) + 1))
        places = (Path(top, origin.relative_to(root)).as_posix() for top in tops)
        return next(place for place in places if self._is_free(place, origin, sidecars))

    def _is_free(self, place: str, origin: Path, sidecars: list[str]) -> bool:
        target, earlier = self.folder / place, self.entries.get(place)
        if Path(os.path.realpath(target)) != target:  # A link would lead out of the folder.
            return False
        if any(os.path.lexists(target.with_name(name)) for name in sidecars):
            return False
        is_begun = earlier is not None and earlier.origin == str(origin)
        return not os.path.lexists(target) or (is_begun and is_copy(origin, target))

    def tidy(self) -> None:
        """Remove the subfolders that were emptied, and the record once it has no more to tell."""
        for part in {Path(place).parent for place in self.entries}:
            with suppress(OSError):  # It stops at the first folder that still holds something.
                (self.folder / part / DRAFT).unlink(missing_ok=True)
                for one in (part, *part.parents)[:-1]:
                    if (self.folder / one).exists():
                        (self.folder / one).rmdir()
        if not any(
            os.path.lexists((self.folder / entry.place).with_name(name))
            for entry in self.entries.values()
            for name in (Path(entry.place).name, *entry.sidecars)
        ):
            for name in (RECORD, OUTPUT_MARK):
                (self.folder / name).unlink(missing_ok=True)
