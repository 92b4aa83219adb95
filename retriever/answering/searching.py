"""Find the nearest references: through FAISS, through the map, or by scanning."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from retriever.answering.snapshot import Snapshot
from retriever.arrays import Array, chunks, smallest, squared_distances
from retriever.extraction.features import Vectors, stacked
from retriever.search.neighbours import Neighbours
from retriever.store import references, vectors

# A scan keeps this many more than asked for, so that equally near ones can be put in order.
SPARE = 8
# Up to this many references that pass a filter are compared one by one, in a quarter of a second.
SCANNED_UP_TO = 50_000


@dataclass(frozen=True)
class Probes:
    """What to search for, a row each. Among identical files, the one at its path comes first."""

    matrices: dict[str, Array]
    points: Array
    paths: Sequence[str]

    def only(self, rows: list[int]) -> "Probes":
        matrices = {key: matrix[rows] for key, matrix in self.matrices.items()}
        return Probes(matrices, self.points[rows], [self.paths[row] for row in rows])


def encode(snapshot: Snapshot, rows: Sequence[Vectors], paths: Sequence[str]) -> Probes:
    matrices = stacked(rows, snapshot.space.lengths)
    return Probes(matrices, snapshot.space.project(matrices), paths)


def search(
    snapshot: Snapshot,
    probes: Probes,
    top: int,
    among: list[int] | None = None,
    using: Sequence[str] = (),
    via_map: bool = False,
) -> list[Neighbours]:
    """Each probe's nearest references, of all or of those whose ids are `among`.

    With `using`, the distance is plain, over those descriptors' vectors with no column left out.
    """
    db, space = snapshot.db, snapshot.space.only(using)
    if not using:
        queries = snapshot.metric.apply(probes.points)
        if via_map:
            candidates = _in_best_cells(snapshot, probes.points, top, among)
        else:
            candidates = _candidates(snapshot, queries, top, among)
        return _ranked(snapshot, queries, probes.paths, candidates, top)

    def placed(ids: list[int]) -> Array:
        return space.unreduced(vectors.matrices(db, space.lengths, references.pictures(db, ids)))

    queries = space.unreduced(probes.matrices)
    candidates = _scanned(queries, references.ids(db) if among is None else among, placed, top)
    return _ranked(snapshot, queries, probes.paths, candidates, top, placed)


def nearest_to(snapshot: Snapshot, place: Array, top: int, among: list[int] | None) -> Neighbours:
    """For a place in the metric's space that no one picture has."""
    queries = place[None].astype(np.float32)
    return _ranked(snapshot, queries, [""], _candidates(snapshot, queries, top, among), top)[0]


def _candidates(
    snapshot: Snapshot, queries: Array, top: int, among: list[int] | None
) -> list[list[int]]:
    if among is None:
        return snapshot.searcher.candidates(queries, min(top, snapshot.state.images))
    if len(among) > SCANNED_UP_TO:
        return snapshot.searcher_among(among).candidates(queries, min(top, len(among)))
    return _scanned(
        queries, among, lambda ids: snapshot.metric.apply(references.points(snapshot.db, ids)), top
    )


def _ranked(
    snapshot: Snapshot,
    queries: Array,
    paths: Sequence[str],
    candidates: list[list[int]],
    top: int,
    placed: Callable[[list[int]], Array] | None = None,
) -> list[Neighbours]:
    if not (ids := sorted(set().union(*candidates))):
        return [Neighbours([], np.zeros(0), np.zeros((0, 0)))] * len(queries)
    known, points = references.by_id(snapshot.db, ids), references.points(snapshot.db, ids)
    places, found = placed(ids) if placed else snapshot.metric.apply(points), []
    for query, some, path in zip(queries, candidates, paths, strict=True):
        rows, near = np.searchsorted(ids, some), [known[number] for number in some]
        distances = np.square(places[rows] - query).sum(axis=1)
        keys = [
            (distance, one.path != path, one.order)
            for distance, one in zip(distances.round(5).tolist(), near, strict=True)
        ]
        order = sorted(range(len(near)), key=keys.__getitem__)[:top]
        found.append(Neighbours([near[n] for n in order], distances[order], points[rows[order]]))
    return found


def _in_best_cells(
    snapshot: Snapshot, points: Array, top: int, among: list[int] | None
) -> list[list[int]]:
    """The references of the best-matching unit, and of the next best until there are enough."""
    allowed, found = set(among or ()), list[list[int]]()
    for cells in snapshot.kohonen.distances(points).argsort(axis=1, kind="stable").tolist():
        found.append([])
        for cell in cells:
            ids = references.in_cell(snapshot.db, cell)
            found[-1] += ids if among is None else allowed.intersection(ids)
            if len(found[-1]) >= top:
                break
    return found


def _scanned(
    queries: Array, ids: list[int], placed: Callable[[list[int]], Array], top: int
) -> list[list[int]]:
    best = np.zeros((len(queries), 0), int)
    distances = np.zeros((len(queries), 0), np.float32)
    for part in chunks(len(ids)):
        fresh = squared_distances(queries, placed(ids[part]))
        best = np.hstack([best, np.broadcast_to(ids[part], fresh.shape)])
        distances = np.hstack([distances, fresh])
        kept = smallest(distances, top + SPARE)
        best, distances = (np.take_along_axis(x, kept, axis=1) for x in (best, distances))
    return list(best.tolist())
