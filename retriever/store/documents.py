"""Settings and fitted models, stored as JSON and plain arrays.

Reading builds only the classes named here, so opening someone else's index runs nothing of
theirs. Their names in `KINDS` and their fields are part of the file format.
"""

import dataclasses
import json
import zlib
from typing import Any, TypeVar

import numpy as np

from retriever.classify.calibration import Calibration
from retriever.classify.elm import Elm
from retriever.classify.knn import Knn
from retriever.classify.mlp import Mlp
from retriever.classify.model import ClassModel
from retriever.classify.novelty import Novelty
from retriever.classify.polynomial import Polynomial
from retriever.classify.svm import KernelMachine, OneVsOne
from retriever.classify.tree import Node, Tree
from retriever.defects.bank import Bank
from retriever.defects.cells import GoodCells
from retriever.defects.finder import Finder
from retriever.descriptors.lessons import Lesson
from retriever.descriptors.specs import DescriptorSpec
from retriever.grading.conditions import Conditions
from retriever.imaging.framing import Framing
from retriever.lots.record import Forecast
from retriever.search.kohonen import KohonenMap
from retriever.search.lists import Quantizer
from retriever.search.metric import Metric
from retriever.search.space import Block, Space
from retriever.store.database import Damage, Database
from retriever.store.records import Settings, State, Taught, Teaching

T = TypeVar("T")
_KINDS = (
    *(Framing, State, Space, Block, Metric, Quantizer, KohonenMap, Novelty, Conditions),
    *(Calibration, Knn, KernelMachine, OneVsOne, Mlp, Elm, Polynomial, Tree, Node),
    *(Forecast, Finder, Bank, GoodCells, Teaching, Taught, Lesson),
)
KINDS: dict[str, type] = {"Choices": Settings, "Choice": DescriptorSpec, "Vote": ClassModel}
KINDS |= {kind.__name__: kind for kind in _KINDS}
NAMES = {kind: name for name, kind in KINDS.items()}
DTYPES = ("<f2", "<f4", "<f8", "<i2", "<i4", "<i8", "<u2", "<u4", "<u8", "|i1", "|u1", "|b1")
ALIGNMENT = 16


def save(db: Database, document: Any) -> None:
    """Store a document under its kind's name."""
    row = NAMES[type(document)], *encoded(document)
    db.execute("INSERT OR REPLACE INTO documents VALUES (?, ?, ?, ?)", row)


def encoded(document: Any) -> tuple[str, bytes, int]:
    """Its structure, its arrays, and their checksum."""
    arrays = bytearray()

    def plain(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            dtype = value.dtype.newbyteorder("<")
            arrays.extend(bytes(-len(arrays) % ALIGNMENT))
            place = {"kind": "array", "dtype": dtype.str, "shape": value.shape, "at": len(arrays)}
            arrays.extend(value.astype(dtype, copy=False).tobytes())
            return place
        if isinstance(value, DescriptorSpec):
            return {"kind": "Choice", **vars(value), "file": None}
        fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        return {"kind": NAMES[type(value)], **fields}

    structure = json.dumps(document, default=plain)
    return structure, bytes(arrays), checksum(structure.encode(), arrays)


def find(db: Database, kind: type[T]) -> T | None:
    query = "SELECT structure, arrays, checksum FROM documents WHERE name = ?"
    row = db.execute(query, [NAMES[kind]]).fetchone()
    return decoded(kind, *row) if row else None


def decoded(kind: type[T], structure: str, arrays: bytes, expected: int) -> T:
    def built(fields: dict[str, Any]) -> Any:
        name = fields.pop("kind")
        if name == "array":
            dtype = DTYPES[DTYPES.index(fields["dtype"])]
            return np.ndarray(fields["shape"], dtype, arrays, fields["at"])
        if name == "Choice":  # Never a path from the file: the user names loose files.
            return DescriptorSpec(
                fields["name"], tuple(map(tuple, fields["parameters"])), fields["loose"]
            )
        return KINDS[name](**fields)

    try:
        if checksum(structure.encode(), arrays) != expected:
            raise ValueError("the checksum differs")
        document: T = json.loads(structure, object_hook=built)
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise Damage(f"its {kind.__name__} cannot be read: {error}") from error
    return document


def load(db: Database, kind: type[T]) -> T:
    if (document := find(db, kind)) is None:
        raise Damage(f"its {kind.__name__} is missing")
    return document


def verify(db: Database) -> None:
    """Read every document, so that damage shows before anything is written."""
    for kind in KINDS.values():
        find(db, kind)


def discard(db: Database, *kinds: type) -> None:
    db.executemany("DELETE FROM documents WHERE name = ?", [[NAMES[k]] for k in kinds])


def checksum(first: bytes, second: bytes | bytearray) -> int:
    return zlib.crc32(second, zlib.crc32(first))
