"""Find the nearest members: through FAISS, through the map, or by scanning."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from retriever.answering.snapshot import Snapshot
from retriever.arrays import Array, smallest, squared_distances
from retriever.errors import UsageError
from retriever.results import Match
from retriever.search.space import Space, similarity
from retriever.store import members, vectors
from retriever.store.records import Member
from retriever.text import listed

SCAN_CHUNK = 4096
# A scan keeps this many more than asked for, so that equally near ones can be put in order.
SPARE = 8


@dataclass(frozen=True)
class Neighbours:
    """One query's nearest members, in order, with their squared distances and their points."""

    members: list[Member]
    distances: Array
    points: Array

    def matches(self, top: int) -> list[Match]:
        return [
            as_match(member, similarity(distance))
            for member, distance in zip(self.members[:top], self.distances, strict=False)
        ]


def as_match(member: Member, similarity: float) -> Match:
    return Match(member.path, member.label, similarity, member.number or None, member.picture)


def by_faiss(snapshot: Snapshot, points: Array, top: int, paths: list[str]) -> list[Neighbours]:
    found = snapshot.searcher.candidates(snapshot.metric.apply(points), top)
    return _ranked(snapshot, points, found, top, paths)


def by_map(
    snapshot: Snapshot, points: Array, top: int, paths: list[str], labels: list[str] | None
) -> list[Neighbours]:
    """The members of the best-matching unit, and of the next best until there are enough."""
    found: list[list[int]] = []
    for cells in snapshot.kohonen.distances(points).argsort(axis=1, kind="stable").tolist():
        found.append([])
        for cell in cells:
            found[-1] += members.in_cell(snapshot.db, cell, labels)
            if len(found[-1]) >= top:
                break
    return _ranked(snapshot, points, found, top, paths)


def in_labels(
    snapshot: Snapshot, points: Array, top: int, paths: list[str], labels: list[str]
) -> list[Neighbours]:
    def read(rows: Array) -> Array:
        return snapshot.metric.apply(members.points(snapshot.db, rows[:, 0].tolist()))

    rows = members.ids_and_pictures(snapshot.db, labels)
    found = _scan(snapshot.metric.apply(points), rows, read, top)
    return _ranked(snapshot, points, found[..., 0].tolist(), top, paths)


def by_descriptors(
    snapshot: Snapshot,
    matrices: list[Array],
    top: int,
    paths: list[str],
    labels: list[str] | None,
    using: list[str],
) -> list[Neighbours]:
    """Plain distance over the chosen descriptors' stored vectors, with no column left out."""
    positions = descriptor_positions(snapshot, using)
    space = Space([snapshot.space.blocks[n] for n in positions])
    definitions = [snapshot.state.definitions[n] for n in positions]

    def read(rows: Array) -> Array:
        return space.unreduced(vectors.matrices(snapshot.db, definitions, rows[:, 1].tolist()))

    queries = space.unreduced([matrices[n] for n in positions])
    found = _scan(queries, members.ids_and_pictures(snapshot.db, labels), read, top)
    known = members.by_id(snapshot.db, np.unique(found[..., 0]).tolist())
    ranked = []
    for query, rows, path in zip(queries, found, paths, strict=True):
        near = read(rows)
        ranked.append(_ordered(query, near, near, [known[n] for n in rows[:, 0]], top, path))
    return ranked


def descriptor_positions(snapshot: Snapshot, using: list[str]) -> list[int]:
    names = [block.name for block in snapshot.space.blocks]
    if strangers := [name for name in using if name not in names]:
        raise UsageError(f"The index has no descriptor '{strangers[0]}'. It has: {listed(names)}.")
    return [position for position, name in enumerate(names) if name in using]


def _scan(queries: Array, rows: Array, read: Callable[[Array], Array], top: int) -> Array:
    """For each query, the nearest of `rows`, which are read a chunk at a time."""
    best = np.zeros((len(queries), 0), int)
    distances = np.zeros((len(queries), 0), np.float32)
    for start in range(0, len(rows), SCAN_CHUNK):
        fresh = squared_distances(queries, read(rows[start : start + SCAN_CHUNK]))
        numbers = np.broadcast_to(start + np.arange(fresh.shape[1]), fresh.shape)
        best, distances = np.hstack([best, numbers]), np.hstack([distances, fresh])
        kept = smallest(distances, top + SPARE)
        best, distances = (np.take_along_axis(x, kept, axis=1) for x in (best, distances))
    return np.asarray(rows[best])


def _ranked(
    snapshot: Snapshot, points: Array, found: list[list[int]], top: int, paths: list[str]
) -> list[Neighbours]:
    """Rank each query's candidates exactly."""
    ids = sorted(set().union(*found))
    known, stored = members.by_id(snapshot.db, ids), members.points(snapshot.db, ids)
    placed, queries = snapshot.metric.apply(stored), snapshot.metric.apply(points)
    ranked = []
    for query, candidates, path in zip(queries, found, paths, strict=True):
        rows = np.searchsorted(ids, candidates)
        near = [known[number] for number in candidates]
        ranked.append(_ordered(query, placed[rows], stored[rows], near, top, path))
    return ranked


def _ordered(
    query: Array, placed: Array, points: Array, near: list[Member], top: int, path: str
) -> Neighbours:
    """The nearest first. Among identical files, the query's own comes first."""
    distances = np.square(placed - query).sum(axis=1)
    rounded = distances.round(5).tolist()
    order = sorted(range(len(near)), key=lambda n: (rounded[n], near[n].path != path, near[n][:2]))
    order = order[:top]
    return Neighbours([near[n] for n in order], distances[order], points[order])
