"""Paths, labels and vectors, for other tools."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, BinaryIO

import numpy as np

from retriever.answering.snapshot import Reader
from retriever.arrays import Array
from retriever.store import members, vectors

CHUNK = 4096
RESERVED = ("paths", "objects", "labels", "fused", "file", "allow_pickle")


@dataclass(frozen=True)
class Export:
    """One row a member. `vectors` has each descriptor's, NaN where missing, and `fused`."""

    paths: list[str]
    objects: list[int]
    labels: list[str | None]
    vectors: dict[str, Array]

    def write_npz(self, file: BinaryIO) -> None:
        names = {"paths": self.paths, "labels": [label or "" for label in self.labels]}
        arrays: dict[str, Any] = {key: np.array(value, str) for key, value in names.items()}
        arrays.update(self.vectors, objects=np.array(self.objects))
        np.savez(file, **arrays)

    def rows(self) -> Iterator[dict[str, Any]]:
        headings = [
            f"{name}.{n}" for name, part in self.vectors.items() for n in range(part.shape[1])
        ]
        for row, (path, number, label) in enumerate(
            zip(self.paths, self.objects, self.labels, strict=True)
        ):
            values = (value for part in self.vectors.values() for value in part[row])
            cells = dict(zip(headings, (None if v != v else v for v in values), strict=True))
            yield {"file": path, "object": number or None, "label": label, **cells}


def export(reader: Reader) -> Export:
    with reader.current() as snapshot:
        every = sorted(members.every(snapshot.db).items(), key=lambda pair: members.order(pair[1]))
        names = [
            f"descriptor-{b.name}" if b.name in RESERVED else b.name for b in snapshot.space.blocks
        ]
        widths = [*snapshot.lengths, snapshot.space.width]
        found = [np.empty((len(every), width), np.float32) for width in widths]
        for start in range(0, len(every), CHUNK):
            part = every[start : start + CHUNK]
            pictures = [member.picture for _, member in part]
            matrices = vectors.matrices(snapshot.db, snapshot.state.definitions, pictures)
            matrices.append(members.points(snapshot.db, [number for number, _ in part]))
            for whole, matrix in zip(found, matrices, strict=True):
                whole[start : start + CHUNK] = matrix
    return Export(
        [member.path for _, member in every],
        [member.number for _, member in every],
        [member.label for _, member in every],
        dict(zip([*names, "fused"], found, strict=True)),
    )
