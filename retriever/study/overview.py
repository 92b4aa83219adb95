"""The Kohonen map as cells of images."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from retriever.answering.snapshot import Reader, Snapshot
from retriever.arrays import Array, evenly
from retriever.errors import StoreError
from retriever.results import Match
from retriever.store import browsing, references
from retriever.store.browsing import DrawnMap

# Of a large cell, this many references are looked at.
SHOWN_A_CELL = 24
MEASURED = 3000


@dataclass(frozen=True)
class Cell:
    """A neuron's images, the most typical first, and how many of each label it has in all."""

    number: int
    count: int
    labels: dict[str, int]
    images: list[Match]

    @property
    def label(self) -> str | None:
        return max(self.labels, key=self.labels.__getitem__, default=None)


@dataclass(frozen=True)
class Overview:
    """The cells row by row.

    Attributes:
        quantization_error: the mean distance from an image to its neuron.
        topographic_error: the share of images whose two best neurons are not neighbours.
        ridges: the U-matrix: each neuron's distance from its neighbours, from 0 to 1.
    """

    side: int
    classes: list[str]
    quantization_error: float
    topographic_error: float
    cells: list[Cell] = field(repr=False)
    ridges: Array = field(repr=False)
    generation: str = field(repr=False)


def overview(reader: Reader) -> Overview:
    with reader.current() as snapshot:
        side = snapshot.kohonen.side
        labels: list[dict[str | None, int]] = [{} for _ in range(side**2)]
        for cell, label, count in references.cell_counts(snapshot.db):
            labels[cell][label] = count
        cells = [
            Cell(
                number,
                sum(counts.values()),
                {label: count for label, count in counts.items() if label},
                _images(snapshot, number) if counts else [],
            )
            for number, counts in enumerate(labels)
        ]
        ids = references.ids(snapshot.db)
        points = references.points(snapshot.db, np.sort(ids)[evenly(len(ids), MEASURED)].tolist())
        quantization, topographic, ridges = snapshot.kohonen.quality(points)
        generation = snapshot.state.generation
        return Overview(
            side, snapshot.classes, quantization, topographic, cells, ridges, generation
        )


def steady_map(reader: Reader) -> DrawnMap:
    """The map as it was drawn for these pictures. Each refit draws another, even for a label."""
    with reader.current() as snapshot:
        places = browsing.places(snapshot.db)
        made_of = snapshot.state.model_key.encode() + places[:, 0].tobytes()
        key = hashlib.sha256(made_of).hexdigest()[:12]
        if (drawn := browsing.drawn_map(snapshot.db)) and drawn.made_of == key:
            return drawn
        now = overview(reader)
    faces = [cell.images[0].id if cell.images else None for cell in now.cells]
    drawn = DrawnMap(key, now.side, now.ridges.ravel().tolist(), faces, places)
    # In a read-only index nothing changes, so its map is steady anyway.
    with suppress(StoreError), reader.store.writing() as db:
        browsing.save_drawn_map(db, drawn)
    return drawn


def last_drawn(reader: Reader) -> DrawnMap:
    with reader.store.reading() as db:
        drawn = browsing.drawn_map(db)
    return drawn or steady_map(reader)


def _images(snapshot: Snapshot, cell: int) -> list[Match]:
    every = references.in_cell(snapshot.db, cell)
    ids = [every[row] for row in evenly(len(every), SHOWN_A_CELL)]
    known, kohonen = references.by_id(snapshot.db, ids), snapshot.kohonen
    neuron = kohonen.weights[divmod(cell, kohonen.side)]
    distances = np.square(kohonen.reduced(references.points(snapshot.db, ids)) - neuron).sum(axis=1)
    order = np.argsort(distances, kind="stable")
    return [known[ids[row]].match(distances[row]) for row in order]
