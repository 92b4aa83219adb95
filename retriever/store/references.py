"""The published references and their points."""

import json
import os
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from retriever.arrays import Array, evenly
from retriever.grading.sample import SAMPLE_SIZE, Sample, quotas
from retriever.search.neighbours import Reference
from retriever.store import corrections
from retriever.store.database import EACH, Damage, Database, box_from, id_list
from retriever.store.records import Correction
from retriever.text import natural_order


class IndexedFile(NamedTuple):
    """An indexed file, as `duplicates` compares it."""

    path: str
    hash: bytes
    size: int
    mtime: int
    width: int
    height: int
    fingerprint: bytes
    reference: int


class Shown(NamedTuple):
    """A reference, and the photo that shows it. If it `is_copy`, that is the copy's original."""

    reference: Reference
    hash: bytes
    number: int
    is_copy: bool

    @property
    def key(self) -> str:
        return f"{self.hash.hex()}-{self.number}"


def where(db: Database, condition: str, values: Sequence[object] = ()) -> dict[int, Reference]:
    rows = db.execute(
        f"SELECT id, {', '.join(Reference._fields)} FROM members WHERE {condition}", values
    )
    return {row[0]: Reference(os.fsdecode(row[1]), *row[2:]) for row in rows}


def every(db: Database) -> dict[int, Reference]:
    return where(db, "TRUE")


def sample(
    db: Database, leaving: Collection[int] = (), arriving: Iterable[Reference] = ()
) -> Sample:
    """Of the published references after a change, without reading them all."""
    chosen, totals = [], label_counts(db)
    for label, quota in (quotas(dict(totals.items())) | {None: SAMPLE_SIZE}).items():
        rows = db.execute("SELECT id FROM members WHERE label IS ? ORDER BY id", [label])
        staying = [number for (number,) in rows if number not in leaving]
        # At least one of each, so that every class is counted.
        chosen += [staying[row] for row in evenly(len(staying), max(quota, 1))]
    found = by_id(db, chosen) | where(db, "corrected")
    return Sample.of(
        [*(one for number, one in found.items() if number not in leaving), *arriving], totals
    )


def shown(db: Database, labels: list[str]) -> list[Shown]:
    """The references with these labels, each picture once, in file-name order."""
    query = """SELECT m.id, ifnull(c.hash, photos.hash), ifnull(c.number, m.number),
        c.id NOT NULL FROM members m
        CROSS JOIN pictures p ON p.id = m.picture CROSS JOIN photos ON photos.id = p.photo
        LEFT JOIN corrections c ON c.kept_hash = photos.hash"""
    found = where(db, f"label IN {EACH}", [json.dumps(labels)])
    rows = db.execute(f"{query} WHERE m.id IN {EACH}", id_list(found))
    once = {row[1:3]: Shown(found[row[0]], *row[1:]) for row in rows}
    return sorted(once.values(), key=lambda one: (natural_order(one.reference.path), one.number))


def by_id(db: Database, ids: Sequence[int]) -> dict[int, Reference]:
    found = where(db, f"id IN {EACH}", id_list(ids))
    if len(found) < len(ids):
        raise Damage("some references are missing")
    return found


def ids(db: Database, labels: list[str] | None = None) -> list[int]:
    """Of all references, or of those with one of these labels."""
    among, values = (f"label IN {EACH}", [json.dumps(labels)]) if labels else ("TRUE", [])
    return [number for (number,) in db.execute(f"SELECT id FROM members WHERE {among}", values)]


def pictures(db: Database, ids: Sequence[int]) -> list[int]:
    query = "SELECT picture FROM json_each(?) wanted CROSS JOIN members m ON m.id = wanted.value"
    return [picture for (picture,) in db.execute(query, id_list(ids))]


def showing(db: Database, contents: Iterable[bytes]) -> set[int]:
    """The pictures of these photos."""
    query = "SELECT p.id FROM photos CROSS JOIN pictures p ON p.photo = photos.id WHERE hash = ?"
    return {picture for one in contents for (picture,) in db.execute(query, [one])}


def in_cell(db: Database, cell: int) -> list[int]:
    return [number for (number,) in db.execute("SELECT id FROM members WHERE cell = ?", [cell])]


def cell_counts(db: Database) -> list[tuple[int, str | None, int]]:
    """How many references of each label each cell of the map has."""
    return db.execute("SELECT cell, label, count(*) FROM members GROUP BY 1, 2").fetchall()


def label_counts(db: Database) -> dict[str, int]:
    return dict(db.execute("SELECT label, count(*) FROM members WHERE label > '' GROUP BY 1"))


def points(db: Database, ids: Sequence[int]) -> Array:
    rows = db.execute(
        "SELECT data FROM json_each(?) wanted CROSS JOIN points ON member = wanted.value",
        id_list(ids),
    ).fetchall()
    if len(rows) != len(ids) or len({len(row[0]) for row in rows}) > 1:
        raise Damage("some points are missing or cut short")
    flat = np.frombuffer(b"".join([row[0] for row in rows]), "<f2").astype(np.float32)
    return flat.reshape(len(ids), -1 if ids else 0)


def origin(
    db: Database, picture: int, path: str = ""
) -> tuple[str, bytes | None, str | None] | None:
    """Where a published picture's pixels are: its path, its kept copy, and its box as JSON."""
    row = db.execute(
        """SELECT m.path, c.kept, p.box FROM members m CROSS JOIN pictures p ON p.id = m.picture
        CROSS JOIN photos ON photos.id = p.photo
        LEFT JOIN corrections c ON c.kept_hash = photos.hash WHERE m.picture = ?
        ORDER BY m.path != ?""",
        [picture, os.fsencode(path)],
    ).fetchone()
    return row and (os.fsdecode(row[0]), row[1], row[2])


def as_corrections(db: Database, ids: Sequence[int], label: str) -> list[Correction]:
    """What giving these references a label would save. Copies of indexed photos are cut later."""
    found = []
    for content, number, box, path, is_alone in db.execute(
        f"""SELECT hash, m.number, box, m.path,
            (SELECT count(*) = 1 FROM pictures WHERE photo = p.photo)
        FROM members m CROSS JOIN pictures p ON p.id = m.picture
        CROSS JOIN photos ON photos.id = p.photo WHERE m.id IN {EACH}""",
        id_list(ids),
    ).fetchall():
        if copied := corrections.where(db, "kept_hash = ?", [content]):
            found.append(replace(copied[-1], label=label, kept=corrections.copy_of(db, copied[-1])))
        else:
            place = content, number, box_from(box)
            found.append(Correction(*place, label, os.fsdecode(path), is_alone))
    return found


def tray_signs(db: Database, picture: int) -> tuple[bool | None, bool]:
    """Whether a whole photo is a tray, or None if nobody looked; and whether it shows an object."""
    query = """SELECT is_tray, ground NOT NULL FROM pictures
        CROSS JOIN photos ON photos.id = photo WHERE pictures.id = ?"""
    is_tray, has_object = db.execute(query, [picture]).fetchone()
    return None if is_tray is None else bool(is_tray), bool(has_object)


def indexed_files(db: Database) -> list[IndexedFile]:
    rows = db.execute(
        """SELECT m.path, photos.hash, size, mtime, width, height, fingerprint, min(m.id)
        FROM members m
        CROSS JOIN files f ON f.id = m.file CROSS JOIN pictures p ON p.id = m.picture
        CROSS JOIN photos ON photos.id = p.photo WHERE f.root IS NOT NULL GROUP BY m.file"""
    )
    return [IndexedFile(os.fsdecode(row[0]), *row[1:]) for row in rows]


def disagreements(db: Database, pictures: Iterable[int]) -> list[list[Reference]]:
    """For each of these pictures that has several labels, one reference with each."""
    found: dict[int, dict[str, Reference]] = {}
    condition = f"""picture IN (SELECT picture FROM members WHERE picture IN {EACH}
        GROUP BY picture HAVING count(DISTINCT label) > 1)"""
    for one in where(db, condition, id_list(pictures)).values():
        if one.label:
            found.setdefault(one.picture, {}).setdefault(one.label, one)
    return [list(by_label.values()) for by_label in found.values()]


def next_id(db: Database) -> int:
    return int(db.execute("SELECT ifnull(max(id), 0) + 1 FROM members").fetchone()[0])


def add(
    db: Database, first: int, new: Sequence[Reference], placed: Array, cells: Array, lists: Array
) -> None:
    db.executemany(
        f"INSERT INTO members (id, {', '.join(Reference._fields)}, cell, list) "
        "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (
            (first + n, os.fsencode(one.path), *one[1:], int(cells[n]), int(lists[n]))
            for n, one in enumerate(new)
        ),
    )
    rows = (point.tobytes() for point in placed.astype("<f2", copy=False))
    db.executemany("INSERT INTO points VALUES (?, ?)", enumerate(rows, first))


def delete(db: Database, ids: Iterable[int]) -> set[int]:
    """Delete these references, and return the lists that still name them."""
    chosen = id_list(ids)
    lists = {row[0] for row in db.execute(f"SELECT list FROM members WHERE id IN {EACH}", chosen)}
    db.execute(f"DELETE FROM members WHERE id IN {EACH}", chosen)
    db.execute(f"DELETE FROM points WHERE member IN {EACH}", chosen)
    return lists


def clear(db: Database) -> None:
    for table in ("members", "points", "lists"):
        db.execute(f"DELETE FROM {table}")
