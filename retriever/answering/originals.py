"""Find the indexed photos of which an image is a copy."""

import hashlib
import io
import logging
import os
from collections.abc import Callable, Iterable
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import replace
from functools import cache, lru_cache, partial
from typing import NamedTuple

import cv2
import numpy as np
from PIL import JpegImagePlugin
from threadpoolctl import ThreadpoolController

from retriever.answering import shortlist
from retriever.answering.snapshot import Snapshot
from retriever.arrays import Array
from retriever.errors import ImageError
from retriever.extraction.describe import Task
from retriever.imaging.decode import Source, decode, read_file
from retriever.imaging.geometry import scaling, shifting, size_of
from retriever.imaging.resize import shrink
from retriever.imaging.scan import stamp
from retriever.imaging.windows import inside, slices
from retriever.originals import aligning
from retriever.originals.candidate import Candidate
from retriever.originals.copy import SIDE, Copy
from retriever.originals.differences import is_grey, overlap
from retriever.originals.judging import Proof, proof
from retriever.originals.keypoints import Proposal
from retriever.originals.ranking import best_first
from retriever.results import Match
from retriever.search.neighbours import Reference
from retriever.store import fingerprints, previews, references
from retriever.store.fingerprints import PhotoFile

log = logging.getLogger("retriever")

# A candidate costs about 8 ms, and a proof 60. The counts keep a search that finds nothing to
# about a second, and are fixed so that the answer does not depend on the machine.
FIRST_CANDIDATES, CANDIDATES, SLID_CANDIDATES, RELATED_CANDIDATES = 20, 90, 12, 8
MOST_FAILED_PROOFS = 4
KEPT_CANDIDATES, THREADS = 300, 2
FILE_SIDE = 768


class Indexed(NamedTuple):
    reference: Reference
    file: PhotoFile


def find_originals(
    snapshot: Snapshot, task: Task, top: int, among: list[int] | None = None
) -> tuple[list[Match], tuple[int, int]]:
    """The references that are shown to be the same picture, the best source first; and the size of
    the image.
    """
    white = snapshot.state.framing.white
    copy, to_photo, size = _opened(task, white)
    with _blas().limit(limits=1), ThreadPoolExecutor(THREADS) as pool:
        found = _Search(snapshot, copy, among, pool).found()
    sizes = [(one.file.width, one.file.height) for one, _ in found]
    matches = []
    for number in best_first([shown for _, shown in found], sizes)[:top]:
        (reference, file), shown = found[number]
        rgb = _pixels(reference.path, file.hash, 96, white) if is_grey(copy.rgb) else None
        shared = overlap(copy, shown, sizes[number], to_photo, rgb is not None and not is_grey(rgb))
        matches.append(replace(reference.alike(shown.similarity), object=None, overlap=shared))
    return matches, size


def _opened(task: Task, white: float | None) -> tuple[Copy, Array, tuple[int, int]]:
    """The copy, the transform from it to the upright photo, and that photo's size."""
    source = read_file(task.source) if isinstance(task.source, str) else task.source
    photo = decode(source, SIDE if task.crop else 3 * SIDE // 4, white)
    rows, columns = slices(inside(task.crop or (0, 0, photo.width, photo.height), photo), photo)
    copy = Copy(cut := photo.rgb[rows, columns], _coarseness(source))
    to_photo = scaling(*np.divide((photo.width, photo.height), size_of(photo.rgb)))
    to_cut = scaling(*np.divide(size_of(cut), size_of(copy.rgb)))
    return (
        copy,
        to_photo @ shifting(columns.start, rows.start) @ to_cut,
        (photo.width, photo.height),
    )


def _coarseness(source: Source) -> float:
    """A JPEG's first quantisation step, over that of quality 70. Other formats do not say."""
    try:
        data = io.BytesIO(source if isinstance(source, bytes) else b"")
        return float(JpegImagePlugin.JpegImageFile(data).quantization[0][0] / 10)
    except Exception:
        return 1.5


class _Search:
    """One copy's search. Only the calling thread reads the index."""

    def __init__(
        self, snapshot: Snapshot, copy: Copy, among: list[int] | None, pool: Executor
    ) -> None:
        self.snapshot, self.copy, self.among, self.pool = snapshot, copy, among, pool
        self.allowed = None if among is None else set(among)
        self.files: dict[int, list[Indexed]] = {}
        self.candidates: dict[int, Candidate] = {}
        self.proofs: dict[int, Proof] = {}
        self.stale: set[str] = set()

    def found(self) -> list[tuple[Indexed, Proof]]:
        snapshot, copy = self.snapshot, self.copy
        copy.quads  # noqa: B018  Both threads need them.
        keypoints = self.pool.submit(lambda: copy.keypoints)
        likely = shortlist.likeliest(snapshot, copy, CANDIDATES, self.among, self.pool)
        keypoints.result()
        self._try(self._read(likely[:FIRST_CANDIDATES]), Candidate.matched)
        # The copy itself may be indexed, and then its source is still to be found.
        if all(one.is_twin for one in self.proofs.values()):
            self._try(self._read(likely[:CANDIDATES]), Candidate.matched)
        if not self.proofs:
            first = [photo for photo in likely[:SLID_CANDIDATES] if photo in self.candidates]
            self._try(first, Candidate.slid)
        if members := [self.files[photo][0].file.member for photo in self.proofs][:3]:
            related = shortlist.near_to(snapshot, members, RELATED_CANDIDATES, self.among)
            self._try(self._read(related), Candidate.matched)
        if self.stale and not self.proofs:
            log.warning(
                "%d of the likeliest files, such as %s, are gone or have changed since they were "
                "indexed, and were not compared.",
                *(len(self.stale), min(self.stale)),
            )
        return [(one, shown) for photo, shown in self.proofs.items() for one in self.files[photo]]

    def _read(self, photos: Iterable[int]) -> list[int]:
        """Read those that are new, and return the ones that could be read."""
        db, white = self.snapshot.db, self.snapshot.state.framing.white
        new = [photo for photo in dict.fromkeys(photos) if photo not in self.files]
        files = fingerprints.files_of(db, new)
        files = [file for file in files if self.allowed is None or file.member in self.allowed]
        known = references.by_id(db, [file.member for file in files])
        self.files |= {photo: [] for photo in new}
        for path, file in {known[file.member].path: file for file in files}.items():
            if _is_as_indexed(path, file):
                self.files[file.photo].append(Indexed(known[file.member], file))
            else:
                self.stale.add(path)
        firsts = [self.files[photo][0] for photo in new if self.files[photo]]
        small = previews.of_pictures(db, [one.reference.picture for one in firsts])

        def read(one: Indexed) -> Candidate | None:
            reference, file = one
            size = max(file.width, file.height)
            try:
                return _candidate(
                    reference.path, file.hash, size, small.get(reference.picture), white
                )
            except ImageError:
                return None

        for one, candidate in zip(firsts, self.pool.map(read, firsts), strict=True):
            if candidate:
                self.candidates[one.file.photo] = candidate
        return [photo for photo in new if photo in self.candidates]

    def _try(self, photos: list[int], propose: Callable[[Candidate, Copy], list[Proposal]]) -> None:
        """Compare the pixels of those with the most votes, until a few have failed."""
        proposed = self.pool.map(lambda photo: propose(self.candidates[photo], self.copy), photos)
        hopeful = {photo: some for photo, some in zip(photos, proposed, strict=True) if some}
        waiting, failed = sorted(hopeful, key=lambda photo: -hopeful[photo][0].votes), 0

        def proved(photo: int) -> Proof | None:
            candidate = self.candidates[photo]
            tried = (proof(self.copy, candidate, one) for one in hopeful[photo])
            return next(filter(None, tried), None)

        while waiting and failed < MOST_FAILED_PROOFS:
            some, waiting = waiting[:THREADS], waiting[THREADS:]
            for photo, shown in zip(some, self.pool.map(proved, some), strict=True):
                if shown:
                    self.proofs[photo] = shown
                else:
                    failed += 1


@lru_cache(KEPT_CANDIDATES)
def _candidate(
    path: str, content: bytes, size: int, preview: bytes | None, white: float | None
) -> Candidate:
    def grey(rgb: Array | None) -> Array | None:
        return None if rgb is None else cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)

    side = aligning.SIDE
    rough = grey(decode(preview, side).rgb if preview else _pixels(path, content, side, white))
    if rough is None:
        raise ImageError("cannot be read")
    read = partial(_pixels, path, content, FILE_SIDE, white)
    return Candidate(rough, (lambda: grey(read())) if preview or size > side else None)


def _pixels(path: str, content: bytes, side: int, white: float | None) -> Array | None:
    """None unless the file still has this content."""
    try:
        data = read_file(path)
        is_same = hashlib.sha256(data).digest() == content
        return shrink(decode(data, side, white).rgb, side) if is_same else None
    except ImageError:
        return None


def _is_as_indexed(path: str, file: PhotoFile) -> bool:
    try:
        is_untouched = stamp(os.stat(path)) == (file.size, file.mtime)
        return is_untouched or hashlib.sha256(read_file(path)).digest() == file.hash
    except (OSError, ImageError):
        return False


@cache
def _blas() -> ThreadpoolController:
    """Our own threads fill the cores, and small products only lose by more."""
    return ThreadpoolController().select(user_api="blas")
