"""Group identical files, resized or recompressed copies, and on request near shots."""

import hashlib
import logging
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import numpy as np

from retriever.answering.snapshot import Reader
from retriever.arrays import Array
from retriever.errors import ImageError
from retriever.imaging.copies import FINE_SIDE, are_copies, are_near_shots, corners
from retriever.imaging.decode import decode, read_file
from retriever.imaging.resize import shrink
from retriever.imaging.scan import stamp, suffix
from retriever.indexing.progress import Progress
from retriever.search.lists import nearest_others
from retriever.search.space import on_sphere
from retriever.store import members
from retriever.store.members import Shot
from retriever.text import counted

Kind = Literal["identical", "recompressed", "resized", "near"]
CANDIDATES = 4
# The most that copies' fingerprints differ, in grey levels: a base, a share of their contrast, and
# an allowance over the shorter side, since a tiny image's pixels shift when it is resized.
BASE, CONTRAST_SHARE, TINY_ALLOWANCE = 1.5, 0.08, 300
# Near shots are looked for among neighbours within this squared distance in the plain space.
NEAR_DISTANCE = 1.0

log = logging.getLogger("retriever")


@dataclass(frozen=True)
class Duplicates:
    """The one to keep comes first: the most pixels, then the largest file, then the oldest.

    `kind` is the loosest tie in the group.
    """

    paths: list[str]
    kind: Kind


class _Groups:
    """Union-find over the distinct contents. A group goes by its lowest number."""

    def __init__(self, count: int) -> None:
        self._parents = list(range(count))

    def of(self, item: int) -> int:
        while self._parents[item] != item:
            self._parents[item] = self._parents[self._parents[item]]
            item = self._parents[item]
        return item

    def join_where(
        self,
        pairs: Iterable[tuple[int, int]],
        belong: Callable[[int, int], bool],
        progress: Progress,
    ) -> None:
        pairs = sorted({(min(pair), max(pair)) for pair in pairs})
        for done, (one, other) in enumerate(pairs):
            progress("Comparing", done, len(pairs))
            if self.of(one) != self.of(other) and belong(one, other):
                first, second = sorted((self.of(one), self.of(other)))
                self._parents[second] = first


def duplicates(reader: Reader, near: bool, progress: Progress) -> list[Duplicates]:
    """Fingerprints propose a few pairs for each photo, and the files' pixels decide."""
    by_content: dict[bytes, list[Shot]] = {}
    with reader.current() as snapshot:
        for shot in sorted(members.shots(snapshot.db), key=_best_first):
            by_content.setdefault(shot.hash, []).append(shot)
        shots = [same[0] for same in by_content.values()]
        points = members.points(snapshot.db, [shot.member for shot in shots]) if near else None
    if not shots:
        return []
    unread: set[int] = set()

    @lru_cache(maxsize=256)
    def pixels(number: int) -> Array | None:
        try:
            data = read_file(shots[number].path)
            if hashlib.sha256(data).digest() == shots[number].hash:
                return shrink(decode(data, 2 * FINE_SIDE).rgb, 4 * FINE_SIDE)
        except ImageError:
            pass
        unread.add(number)
        return None

    @lru_cache(maxsize=16384)
    def corners_of(number: int) -> tuple[Array, Array | None]:
        rgb = pixels(number)
        return corners(np.zeros((1, 1, 3), np.uint8) if rgb is None else rgb)

    def copies(one: int, other: int) -> bool:
        # Each group's best stands for it, or a slow time-lapse would chain into one group.
        a, b = pixels(groups.of(one)), pixels(groups.of(other))
        return a is not None and b is not None and are_copies(a, b)

    groups = _Groups(len(shots))
    groups.join_where(_like_fingerprints(shots), copies, progress)
    copy_of = [groups.of(number) for number in range(len(shots))]
    if points is not None:
        distances, rows = nearest_others(on_sphere(points), CANDIDATES)
        pairs = [(a, rows[a, n]) for a, n in np.argwhere((distances < NEAR_DISTANCE) & (rows >= 0))]
        groups.join_where(
            pairs, lambda a, b: are_near_shots(corners_of(a), corners_of(b)), progress
        )
    if unread:
        log.warning(
            "%s changed or cannot be read, and so could not be compared. Run 'retriever index'.",
            counted(len(unread), "file"),
        )
    joined: dict[int, list[int]] = {}
    for number in range(len(shots)):
        joined.setdefault(groups.of(number), []).append(number)
    found = []
    for numbers in joined.values():
        files = _distinct_files([shot for n in numbers for shot in by_content[shots[n].hash]])
        if len(files) > 1:
            is_near = len({copy_of[number] for number in numbers}) > 1
            found.append(
                Duplicates([shot.path for shot in files], "near" if is_near else _kind(files))
            )
    return sorted(found, key=lambda group: group.paths)


def _best_first(shot: Shot) -> tuple[int, bool, int, int, int, str]:
    has_palette = suffix(shot.path) == ".gif"
    return -shot.width * shot.height, has_palette, -shot.size, shot.mtime, len(shot.path), shot.path


def _like_fingerprints(shots: list[Shot]) -> list[tuple[int, int]]:
    grey = np.frombuffer(b"".join(shot.fingerprint for shot in shots), np.uint8)
    prints = grey.reshape(len(shots), -1).astype(np.float32) - 128
    sizes = np.array([(shot.width, shot.height) for shot in shots])
    distances, rows = nearest_others(prints, CANDIDATES)
    shorter = np.minimum(sizes.min(axis=1)[:, None], sizes.min(axis=1)[rows])
    limit = BASE + CONTRAST_SHARE * prints.std(axis=1)[:, None] + TINY_ALLOWANCE / shorter
    shape = np.log(sizes[:, 0] / sizes[:, 1])
    same_shape = np.abs(shape[:, None] - shape[rows]) < 0.01 + 1.5 / shorter
    close = (distances < prints.shape[1] * limit**2) & same_shape & (rows >= 0)
    return [(int(one), int(rows[one, n])) for one, n in np.argwhere(close) if one != rows[one, n]]


def _distinct_files(group: list[Shot]) -> list[Shot]:
    """The best first. A link is no second copy, and deleting its target would lose the picture."""
    if len(group) < 2:
        return group
    group.sort(key=_best_first)
    real: dict[str, Shot] = {}
    for shot in sorted(group, key=lambda shot: os.path.islink(shot.path)):
        real.setdefault(os.path.realpath(shot.path), shot)
    kept = {shot.path for shot in real.values() if _is_unchanged(shot)}
    return [shot for shot in group if shot.path in kept]


def _is_unchanged(shot: Shot) -> bool:
    """Advice to keep a file that is gone, or has been edited, could cost the last copy."""
    try:
        status = os.stat(shot.path)
    except OSError:
        return False
    return stamp(status) == (shot.size, shot.mtime)


def _kind(files: list[Shot]) -> Kind:
    if len({shot.hash for shot in files}) == 1:
        return "identical"
    return "recompressed" if len({(shot.width, shot.height) for shot in files}) == 1 else "resized"
