"""Group identical files, resized or recompressed copies, and on request near shots."""

import logging
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import datetime
from functools import lru_cache
from typing import Any, Literal

import numpy as np

from retriever.answering.snapshot import Reader
from retriever.arrays import Array
from retriever.errors import ImageError
from retriever.imaging.copies import FINE_SIDE, are_copies, are_near_shots, corners
from retriever.imaging.decode import decode
from retriever.imaging.resize import shrink
from retriever.imaging.scan import RAW, suffix
from retriever.progress import Progress
from retriever.search.lists import nearest_others
from retriever.search.space import on_sphere
from retriever.store import dates, references
from retriever.store.references import IndexedFile
from retriever.study.spares import Advice, advise, indexed_bytes
from retriever.study.ties import Ties
from retriever.text import counted

Kind = Literal["identical", "recompressed", "resized", "near"]
Mark = Literal["keep", "spare", "look"]
CANDIDATES = 4
# The most that copies' fingerprints differ, in grey levels: a base, a share of their contrast, and
# an allowance over the shorter side, since a tiny image's pixels shift when it is resized.
BASE, CONTRAST_SHARE, TINY_ALLOWANCE = 1.5, 0.08, 300
# Near shots are looked for among neighbours within this squared distance in the plain space.
NEAR_DISTANCE = 1.0

log = logging.getLogger("retriever")


@dataclass(frozen=True)
class Copy:
    """One file of a group.

    Attributes:
        reason: why it is kept, is spare or needs a look.
        stand_in: for a spare file, the path of one that stays and holds all that it does.
        size: in bytes.
        taken: by the camera's clock, if the file says. `modified` is the file's own date.
        content: its SHA-256, in hexadecimal.
    """

    path: str
    mark: Mark
    reason: str
    stand_in: str | None
    size: int
    width: int
    height: int
    taken: datetime | None
    modified: datetime
    content: str

    def record(self) -> dict[str, Any]:
        dates = {"taken": self.taken, "modified": self.modified}
        return asdict(self) | {key: at and at.isoformat() for key, at in dates.items()}


@dataclass(frozen=True)
class Duplicates:
    """Files that show one picture, the one to keep first. `kind` is the loosest tie among them."""

    files: list[Copy]
    kind: Kind

    @property
    def paths(self) -> list[str]:
        return [one.path for one in self.files]

    @property
    def spare(self) -> list[str]:
        """The paths that can all be deleted with nothing lost."""
        return [one.path for one in self.files if one.mark == "spare"]

    @property
    def reasons(self) -> list[str]:
        return [one.reason for one in self.files]

    def record(self) -> dict[str, Any]:
        """As plain values, for JSON."""
        plain = {key: getattr(self, key) for key in ("paths", "kind", "spare", "reasons")}
        return plain | {"files": [one.record() for one in self.files]}


def duplicates(
    reader: Reader, near: bool, progress: Progress, prefer: Sequence[str] = ()
) -> list[Duplicates]:
    """Fingerprints propose a few pairs for each photo, and the files' pixels decide."""
    by_content: dict[bytes, list[IndexedFile]] = {}
    with reader.current() as snapshot:
        for entry in sorted(references.indexed_files(snapshot.db), key=_largest_first):
            by_content.setdefault(entry.hash, []).append(entry)
        contents = list(by_content.values())
        indexed = [same[0] for same in contents]
        points = (
            references.points(snapshot.db, [entry.reference for entry in indexed]) if near else None
        )
        ties, taken = Ties(snapshot.db, prefer), dates.taken(snapshot.db)
    if prefer:
        ties.check_preferred([entry.path for same in contents for entry in same])
    if not indexed:
        return []
    stale: set[str] = set()

    def read(entry: IndexedFile) -> bytes | None:
        """Advice to keep a file that is gone, or has been edited, could cost the last copy."""
        try:
            return indexed_bytes(entry)
        except ImageError:
            stale.add(entry.path)
            return None

    @lru_cache(maxsize=256)
    def pixels(number: int) -> Array | None:
        for data in filter(None, map(read, contents[number])):
            with suppress(ImageError):
                return shrink(decode(data, 2 * FINE_SIDE, None).rgb, 4 * FINE_SIDE)
        return None

    @lru_cache(maxsize=16384)
    def corners_of(number: int) -> tuple[Array, Array | None]:
        rgb = pixels(number)
        return corners(np.zeros((1, 1, 3), np.uint8) if rgb is None else rgb)

    def copies(one: int, other: int) -> bool:
        a, b = pixels(one), pixels(other)
        return a is not None and b is not None and are_copies(a, b)

    from scipy.cluster.hierarchy import DisjointSet

    joined = DisjointSet(range(len(indexed)))
    largest = list(range(len(indexed)))
    for one, other in _in_turn(_like_fingerprints(indexed), indexed, progress):
        # Each group's largest stands for it, or a slow time-lapse would chain into one group.
        one, other = sorted((largest[joined[one]], largest[joined[other]]))
        if one != other and copies(one, other):
            joined.merge(one, other)
            largest[joined[one]] = one
    picture_of = [largest[joined[number]] for number in range(len(indexed))]
    if points is not None:
        distances, rows = nearest_others(on_sphere(points), CANDIDATES)
        close = np.argwhere((distances < NEAR_DISTANCE) & (rows >= 0))
        pairs = [(int(a), int(rows[a, n])) for a, n in close]
        for one, other in _in_turn(pairs, indexed, progress):
            if joined[one] != joined[other] and are_near_shots(corners_of(one), corners_of(other)):
                joined.merge(one, other)

    groups = [sorted(group) for group in joined.subsets()]
    groups = [group for group in groups if len(group) > 1 or len(contents[group[0]]) > 1]
    found = []
    for done, group in enumerate(groups):
        progress("Checking", done, len(groups))
        pictures: dict[int, list[list[IndexedFile]]] = {}
        for number in group:
            if files := _distinct_files(filter(read, contents[number]), ties.linked):
                pictures.setdefault(picture_of[number], []).append(files)
        if sum(len(files) for picture in pictures.values() for files in picture) > 1:
            found.append(_group([advise(picture, ties) for picture in pictures.values()], taken))
    if stale:
        log.warning(
            "%s changed or cannot be read, and so could not be compared. Run 'retriever index'.",
            counted(len(stale), "file"),
        )
    return sorted(found, key=lambda group: group.paths)


def _in_turn(
    pairs: list[tuple[int, int]], indexed: list[IndexedFile], progress: Progress
) -> Iterator[tuple[int, int]]:
    """Each pair once. A RAW file and its JPEG are both wanted, and so are no pair."""
    is_raw = [suffix(entry.path) in RAW for entry in indexed]
    pairs = sorted({(min(a, b), max(a, b)) for a, b in pairs if is_raw[a] == is_raw[b]})
    for done, pair in enumerate(pairs):
        progress("Comparing", done, len(pairs))
        yield pair


def _group(pictures: list[list[Advice]], taken: Mapping[bytes, datetime]) -> Duplicates:
    """Several pictures in one group are near shots, and none stands in for another."""
    for advice in pictures[1:]:
        advice[0] = advice[0]._replace(reason="another shot")
    files = [one for advice in pictures for one in advice]
    copies = [
        Copy(
            entry.path,
            "spare" if stand_in else "look" if number else "keep",
            reason,
            stand_in.path if stand_in else None,
            entry.size,
            entry.width,
            entry.height,
            taken.get(entry.hash),
            # Windows knows no time before 1970.
            datetime.fromtimestamp(max(0, entry.mtime // 10**9)),
            entry.hash.hex(),
        )
        for number, (entry, reason, stand_in) in enumerate(files)
    ]
    return Duplicates(copies, "near" if len(pictures) > 1 else _kind([one.entry for one in files]))


def _largest_first(entry: IndexedFile) -> tuple[int, int, int, int, str]:
    return -entry.width * entry.height, -entry.size, entry.mtime, len(entry.path), entry.path


def _like_fingerprints(indexed: list[IndexedFile]) -> list[tuple[int, int]]:
    grey = np.frombuffer(b"".join(entry.fingerprint for entry in indexed), np.uint8)
    prints = grey.reshape(len(indexed), -1).astype(np.float32) - 128
    sizes = np.array([(entry.width, entry.height) for entry in indexed])
    distances, rows = nearest_others(prints, CANDIDATES)
    shorter = np.minimum(sizes.min(axis=1)[:, None], sizes.min(axis=1)[rows])
    limit = BASE + CONTRAST_SHARE * prints.std(axis=1)[:, None] + TINY_ALLOWANCE / shorter
    shape = np.log(sizes[:, 0] / sizes[:, 1])
    same_shape = np.abs(shape[:, None] - shape[rows]) < 0.01 + 1.5 / shorter
    close = (distances < prints.shape[1] * limit**2) & same_shape & (rows >= 0)
    return [(int(one), int(rows[one, n])) for one, n in np.argwhere(close) if one != rows[one, n]]


def _distinct_files(indexed: Iterable[IndexedFile], linked: set[str]) -> list[IndexedFile]:
    """One name for each file, since a link is no second copy. Those with more join `linked`."""
    names: dict[object, IndexedFile] = {}
    for entry in sorted(indexed, key=lambda entry: os.path.islink(entry.path)):
        with suppress(OSError):
            status = os.stat(entry.path)
            # Some network drives number no files.
            file = (status.st_dev, status.st_ino) if status.st_ino else os.path.realpath(entry.path)
            first = names.setdefault(file, entry)
            if first is not entry or status.st_nlink > 1 or os.path.islink(entry.path):
                linked.add(first.path)
    return list(names.values())


def _kind(files: list[IndexedFile]) -> Kind:
    if len({entry.hash for entry in files}) == 1:
        return "identical"
    return (
        "recompressed" if len({(entry.width, entry.height) for entry in files}) == 1 else "resized"
    )
