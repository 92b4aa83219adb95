"""Find the indexed photos of which an image is a copy."""

import hashlib
import logging
import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from itertools import islice
from typing import Any, NamedTuple

import cv2
import numpy as np
from threadpoolctl import ThreadpoolController

from retriever.answering.searching import Probes, encode, search
from retriever.answering.snapshot import Snapshot
from retriever.arrays import Array
from retriever.descriptors.contract import checked_vector
from retriever.descriptors.specs import PRESETS
from retriever.errors import ImageError
from retriever.extraction.describe import Task
from retriever.extraction.features import Vectors
from retriever.imaging.decode import decode, read_file
from retriever.imaging.framing import Framing, frame
from retriever.imaging.resize import shrink
from retriever.imaging.scan import stamp
from retriever.imaging.windows import inside, slices
from retriever.originals import aligning, differences, fingerprints, judging
from retriever.originals.copy import SIDE, Copy, View
from retriever.originals.geometry import scaling, shifting, size_of
from retriever.originals.judging import Candidate, Proof
from retriever.originals.ranking import best_first
from retriever.results import Match
from retriever.search.neighbours import Reference
from retriever.store import fingerprints as stored
from retriever.store import previews, references
from retriever.store.fingerprints import Photographed

log = logging.getLogger("retriever")

QUICK_DESCRIPTORS = PRESETS["balanced"]
SLOW_VIEWS = 3
ROUNDS = (24, 56)
MOST_PROOFS, MOST_SLID, RELATED = 10, 16, 12
KEPT_CANDIDATES = 400
THREADS = 2

Map = Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[Any]]


class Found(NamedTuple):
    reference: Reference
    file: Photographed
    proof: Proof


def find_originals(
    snapshot: Snapshot, task: Task, top: int, among: list[int] | None = None
) -> list[Match]:
    """The references that are shown to be the same picture, the best source first."""
    copy, to_photo = _opened(task, snapshot.state.framing.white)
    library = _library(snapshot)
    with _blas().limit(limits=1), ThreadPoolExecutor(THREADS) as pool:
        found = _Hunt(library, copy, among, task.path, pool.map).found()
    order = best_first([one.proof for one in found], [one.file[3:5] for one in found])
    matches = []
    for reference, file, proof in (found[number] for number in order[:top]):
        lost_colour = differences.is_grey(copy.rgb) and not library.is_grey(reference.path)
        overlap = differences.overlap(copy, proof, (file.width, file.height), to_photo, lost_colour)
        similarity = round(proof.similarity, 4)
        matches.append(replace(reference.match(), similarity=similarity, overlap=overlap))
    return matches


def _opened(task: Task, white: float | None) -> tuple[Copy, Array]:
    """The copy, and the transform from it to the upright photo."""
    source = read_file(task.source) if isinstance(task.source, str) else task.source
    photo = decode(source, SIDE, white)
    rows, columns = slices(inside(task.crop or (0, 0, photo.width, photo.height), photo), photo)
    copy = Copy(cut := photo.rgb[rows, columns])
    to_photo = scaling(*np.divide((photo.width, photo.height), size_of(photo.rgb)))
    to_cut = scaling(*np.divide(size_of(cut), size_of(copy.rgb)))
    return copy, to_photo @ shifting(columns.start, rows.start) @ to_cut


@lru_cache(maxsize=1)
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


class _Library:
    """What is worth keeping from one query to the next."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot, self.white = snapshot, snapshot.state.framing.white
        self.photos, self.fingerprints = stored.every(snapshot.db)
        self.candidate = lru_cache(KEPT_CANDIDATES)(self._candidate)

    @cached_property
    def quick(self) -> list[str]:
        specs = self.snapshot.recipe.specs
        return [key for key, spec in specs.items() if spec.name in QUICK_DESCRIPTORS]

    def described(self, view: View) -> Vectors:
        recipe = self.snapshot.recipe
        picture = (
            frame(np.ascontiguousarray(view.rgb), Framing(is_scene=recipe.framing.is_scene))
            .cutouts[0]
            .picture
        )
        return dict.fromkeys(recipe.specs) | {
            key: checked_vector(recipe.descriptor(key), picture)
            for key in self.quick or recipe.specs
        }

    def _candidate(self, path: str, content: bytes, preview: bytes | None) -> Candidate | None:
        try:
            data = preview or read_file(path)
            if not preview and hashlib.sha256(data).digest() != content:
                return None
            rgb = decode(data, aligning.SIDE, self.white).rgb
        except ImageError:
            return None
        return Candidate(cv2.cvtColor(shrink(rgb, 512), cv2.COLOR_RGB2GRAY))

    def is_grey(self, path: str) -> bool:
        try:
            return differences.is_grey(decode(read_file(path), 96, self.white).rgb)
        except ImageError:
            return True


@lru_cache(maxsize=1)
def _library(snapshot: Snapshot) -> _Library:
    return _Library(snapshot)


class _Hunt:
    """One copy's search. Only the calling thread reads the index."""

    def __init__(
        self, library: _Library, copy: Copy, among: list[int] | None, path: str, spread: Map
    ) -> None:
        self.library, self.copy, self.among, self.spread = library, copy, among, spread
        self.snapshot, self.db = library.snapshot, library.snapshot.db
        self.path = os.path.realpath(path)
        self.allowed = None if among is None else set(among)
        self.files: dict[int, list[tuple[Reference, Photographed]]] = {}
        self.candidates: dict[int, Candidate] = {}
        self.proofs: dict[int, Proof] = {}

    def found(self) -> list[Found]:
        if self.among == []:
            return []
        likely = self._likely()
        waiting = iter(likely)
        for count in ROUNDS:
            self._try(self._load(islice(waiting, count)), judging.proposals)
            if self.proofs:
                break
        if not self.proofs:
            first = [photo for photo in likely if photo in self.candidates][:MOST_SLID]
            self._try(first, judging.slid_proposals)
        if self.proofs:
            self._try(self._load(self._related()), judging.proposals)
        return [
            Found(reference, file, proof)
            for photo, proof in self.proofs.items()
            for reference, file in self.files[photo]
        ]

    def _likely(self) -> list[int]:
        """Photos in the order in which to try them: each view's nearest in turn, by its weight."""
        library, wanted = self.library, sum(ROUNDS)
        views = self.copy.views()[: None if library.quick else SLOW_VIEWS]
        jobs = [lambda: self.copy.keypoints, self._by_fingerprint(wanted)]
        jobs += [partial(library.described, view) for view in views]
        _, by_fingerprint, *rows = self.spread(lambda job: job(), jobs)
        probes = encode(self.snapshot, rows, [self.path] * len(rows))
        self.lists = lists = [(2.0, by_fingerprint)]
        for view, photos in zip(views, self._nearest(probes, wanted), strict=True):
            lists.append((view.weight, photos))
        turns = [
            ((rank + 0.5) / weight, photo)
            for weight, photos in lists
            for rank, photo in enumerate(photos)
        ]
        return list(dict.fromkeys(photo for _, photo in sorted(turns)))

    def _by_fingerprint(self, count: int) -> Callable[[], list[int]]:
        photos, known = self.library.photos, self.library.fingerprints
        if self.among is not None:
            is_among = np.isin(photos, list(stored.photos_of(self.db, self.among).values()))
            photos, known = photos[is_among], known[is_among]
        return lambda: [
            int(photos[row])
            for row, _ in fingerprints.most_alike(self.copy.fingerprints[0], known, count)
        ]

    def _nearest(self, probes: Probes, count: int) -> list[list[int]]:
        nearest = search(self.snapshot, probes, count, self.among)
        pictures = [[one.picture for one in near.references] for near in nearest]
        photos = stored.photos_of_pictures(self.db, set().union(*pictures))
        return [list(dict.fromkeys(photos[one] for one in some)) for some in pictures]

    def _related(self) -> list[int]:
        """Photos like those that were found, among which a better source may be."""
        members = [self.files[photo][0][1].member for photo in islice(self.proofs, 3)]
        probes = Probes({}, references.points(self.db, members), [""] * len(members))
        return [photo for photos in self._nearest(probes, RELATED) for photo in photos]

    def _load(self, photos: Iterable[int]) -> list[int]:
        """Read those that are new, and return the ones that could be read."""
        new = [photo for photo in dict.fromkeys(photos) if photo not in self.files]
        files = stored.references_in(self.db, new)
        known = references.by_id(self.db, [file.member for file in files])
        self.files |= {photo: [] for photo in new}
        for file in files:
            reference, same = known[file.member], self.files[file.photo]
            is_new = not same or same[-1][0].path != reference.path
            is_allowed = self.allowed is None or file.member in self.allowed
            if is_new and is_allowed and _is_as_indexed(reference.path, file):
                same.append((reference._replace(number=0), file))
        new = [photo for photo in new if self.files[photo]]
        small = previews.of_pictures(self.db, [self.files[photo][0][0].picture for photo in new])

        def candidate(photo: int) -> Candidate | None:
            reference, file = self.files[photo][0]
            return self.library.candidate(reference.path, file.hash, small.get(reference.picture))

        read = zip(new, self.spread(candidate, new), strict=True)
        self.candidates |= {photo: one for photo, one in read if one}
        return [photo for photo in new if photo in self.candidates]

    def _try(self, photos: list[int], propose: Callable[..., list[Any]]) -> None:
        proposed = self.spread(lambda photo: propose(self.copy, self.candidates[photo]), photos)
        hopeful = [(photo, some) for photo, some in zip(photos, proposed, strict=True) if some]
        hopeful = sorted(hopeful, key=lambda one: -one[1][0].votes)[:MOST_PROOFS]

        def proved(one: tuple[int, list[Any]]) -> Proof | None:
            tried = (
                judging.proof(self.copy, self.candidates[one[0]], p.transform) for p in one[1][:2]
            )
            return next(filter(None, tried), None)

        for (photo, _), proof in zip(hopeful, self.spread(proved, hopeful), strict=True):
            if proof:
                self.proofs[photo] = proof


def _is_as_indexed(path: str, file: Photographed) -> bool:
    try:
        is_untouched = stamp(os.stat(path)) == (file.size, file.mtime)
        return is_untouched or hashlib.sha256(read_file(path)).digest() == file.hash
    except (OSError, ImageError):
        return False
