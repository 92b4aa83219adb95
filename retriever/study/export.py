"""Paths, labels and vectors, for other tools."""

import io
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, BinaryIO, TypeVar

import numpy as np

from retriever.answering.snapshot import Reader, Snapshot
from retriever.arrays import Array, chunks
from retriever.errors import RetrieverError, UsageError
from retriever.search.neighbours import Reference
from retriever.sheets.writing import write_csv
from retriever.store import listing, references, vectors

T = TypeVar("T")
FUSED, RANKED = "fused", "ranked"
RESERVED = ("paths", "objects", "labels", FUSED, RANKED)


@dataclass(frozen=True)
class Export:
    """One row a picture.

    Attributes:
        vectors: each descriptor's, NaN where missing; `fused`, which the classifier starts from;
            and `ranked`, whose Euclidean distance ranks the matches.
    """

    paths: list[str]
    objects: list[int]
    labels: list[str | None]
    vectors: dict[str, Array]


def vector_names(snapshot: Snapshot) -> list[str]:
    """Each descriptor's, in the order of the space, and then the two that join them."""
    names = (block.name for block in snapshot.space.blocks)
    return [*(f"descriptor-{name}" if name in RESERVED else name for name in names), FUSED, RANKED]


def export(reader: Reader) -> Export:
    with reader.current():
        table = _Table(reader)
        every = [one for part in table.parts(table.references) for one in part]
        found = {}
        for name, read in table.matrices.items():
            found[name] = np.empty((len(every), table.width(name)), np.float32)
            for rows, part in zip(chunks(len(every)), table.parts(read), strict=True):
                found[name][rows] = part
    columns = ([one.path for one in every], [one.number for one in every])
    return Export(*columns, [one.label for one in every], found)


def write_vectors(reader: Reader, file: BinaryIO, form: str) -> tuple[int, list[str]]:
    """What `export` gives, a few thousand rows at a time. Returns their count, and the names."""
    if form not in ("npz", "csv"):
        raise UsageError(f"Vectors are written as npz or csv, not as '{form}'.")
    table = _Table(reader)
    (_write_npz if form == "npz" else _write_csv)(table, file)
    return len(table.ids), list(table.matrices)


class _Table:
    """Reads the references in parts. No transaction spans two, or a label would have to wait."""

    def __init__(self, reader: Reader) -> None:
        with reader.current() as snapshot:
            self._reader, self._snapshot = reader, snapshot
            self.ids = listing.ids_by_path(snapshot.db)
        own = [partial(self._vectors, definition) for definition in snapshot.space.lengths]
        readers: list[Callable[[list[int]], Array]] = [*own, self._points, self._ranked]
        self.matrices = dict(zip(vector_names(snapshot), readers, strict=True))

    def parts(self, read: Callable[[list[int]], T]) -> Iterator[T]:
        return (self._part(read, rows) for rows in chunks(len(self.ids)))

    def width(self, name: str) -> int:
        return int(self._part(self.matrices[name], slice(1)).shape[1])

    def _part(self, read: Callable[[list[int]], T], rows: slice) -> T:
        with self._reader.current() as now:
            if now.state.generation != self._snapshot.state.generation:
                raise RetrieverError("The index changed while it was exported. Export it again.")
            return read(self.ids[rows].tolist())

    def references(self, ids: list[int]) -> list[Reference]:
        found = references.by_id(self._snapshot.db, ids)
        return [found[number] for number in ids]

    def _vectors(self, definition: str, ids: list[int]) -> Array:
        db = self._snapshot.db
        return vectors.matrices(db, [definition], references.pictures(db, ids))[definition]

    def _points(self, ids: list[int]) -> Array:
        return references.points(self._snapshot.db, ids)

    def _ranked(self, ids: list[int]) -> Array:
        return self._snapshot.metric.apply(self._points(ids))


def _write_npz(table: _Table, file: BinaryIO) -> None:
    def write(name: str, dtype: str, shape: Sequence[int], parts: Iterable[Any]) -> None:
        header = {"descr": dtype, "fortran_order": False, "shape": (len(table.ids), *shape)}
        with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
            np.lib.format.write_array_header_1_0(member, header)
            for part in parts:
                member.write(np.asarray(part, dtype).tobytes())

    def column(cell: Callable[[Reference], Any]) -> Iterator[list[Any]]:
        return ([cell(one) for one in part] for part in table.parts(table.references))

    with zipfile.ZipFile(file, "w") as archive:
        for name, cell in (
            ("paths", lambda one: one.path),
            ("labels", lambda one: one.label or ""),
        ):
            longest = max(len(text) for part in column(cell) for text in part)
            write(name, f"<U{max(longest, 1)}", (), column(cell))
        write("objects", "<i8", (), column(lambda one: one.number))
        for name, read in table.matrices.items():
            write(name, "<f4", [table.width(name)], table.parts(read))


def _write_csv(table: _Table, file: BinaryIO) -> None:
    headings = [f"{name}.{n}" for name in table.matrices for n in range(table.width(name))]

    def part(ids: list[int]) -> Iterator[tuple[Reference, Array]]:
        values = np.hstack([read(ids) for read in table.matrices.values()], dtype=np.float32)
        return zip(table.references(ids), values, strict=True)

    def row(one: Reference, values: Array) -> dict[str, Any]:
        cells = dict(zip(headings, (None if v != v else v for v in values), strict=True))
        return {"file": one.path, "object": one.number or None, "label": one.label, **cells}

    text = io.TextIOWrapper(file, "utf-8-sig")
    try:
        write_csv(text, (row(*pair) for pairs in table.parts(part) for pair in pairs))
    finally:
        text.detach()  # The file is the caller's to close.
