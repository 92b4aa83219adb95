"""What extraction found, keyed by the hash of each file's content."""

import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from retriever.arrays import Array
from retriever.extraction.features import PhotoFeatures
from retriever.imaging.framing import Framing
from retriever.imaging.resolution import OneResolution
from retriever.store import previews
from retriever.store.database import EACH, Damage, Database, box_text, id_list
from retriever.store.files import full_path
from retriever.store.records import framing_key


class Waiting(NamedTuple):
    """A file that lacks the vectors of these definitions.

    The last three fields are for a kept copy, as in `Correction`.
    """

    file: int
    path: str
    size: int
    lacking: tuple[str, ...]
    is_labelled: bool
    kept: bytes | None
    own_scale: bool
    coin_mm: float | None


def definition_ids(db: Database, definitions: Iterable[str]) -> dict[str, int]:
    """Each definition's id, or 0 if no vector of it is stored."""
    known = dict(db.execute("SELECT definition, id FROM definitions").fetchall())
    return {definition: known.get(definition, 0) for definition in definitions}


def define(db: Database, definition: str, dtype: str, length: int) -> tuple[int, int]:
    """The definition's id and length. The first length above 0 stays."""
    db.execute("INSERT OR IGNORE INTO definitions (definition) VALUES (?)", [definition])
    db.execute(
        "UPDATE definitions SET dtype = ?, length = ? WHERE definition = ? AND length IS NULL",
        [dtype, length or None, definition],
    )
    query = "SELECT id, ifnull(length, 0) FROM definitions WHERE definition = ?"
    number, length = db.execute(query, [definition]).fetchone()
    return number, length


def waiting(
    db: Database, framing: Framing, definitions: Iterable[str], everything: bool
) -> list[Waiting]:
    """The stale files, or all files, that are not yet fully described."""
    ids = definition_ids(db, definitions)
    rows = db.execute(
        f"""SELECT f.id, r.path, f.path, f.size, f.label NOT NULL, c.kept, c.own_scale, c.coin_mm,
            photo.id IS NULL,
            (SELECT ifnull((SELECT group_concat(definition) FROM vectors WHERE picture = p.id), '')
             FROM pictures p WHERE p.photo = photo.id LIMIT 1)
        FROM files f LEFT JOIN roots r ON r.id = f.root
        LEFT JOIN corrections c ON f.root IS NULL
            AND c.id = (SELECT max(id) FROM corrections WHERE kept_hash = f.hash)
        LEFT JOIN photos photo ON photo.hash = f.hash AND photo.framing = ?
        WHERE state = 'present' AND problem IS NULL AND (f.root NOT NULL OR c.id NOT NULL)
        {"" if everything else "AND stale"}""",
        [framing_key(framing)],
    )
    # A photo's pictures are written together, so its first speaks for all. An empty tray has none.
    lacking_of: dict[str | None, tuple[str, ...]] = {None: ()}
    found = []
    for file, root, path, size, *about, is_new, stored in rows:
        if stored not in lacking_of:
            lacking_of[stored] = tuple(
                key for key, n in ids.items() if str(n) not in stored.split(",")
            )
        if lacking := tuple(ids) if is_new else lacking_of[stored]:
            found.append(Waiting(file, full_path(root, path), size, lacking, *about))
    return found


def save_photo(
    db: Database, file: int, photo: PhotoFeatures, framing: Framing, ids: Mapping[str, int]
) -> None:
    """With those of its pictures that can be references. `ids` are the definitions'."""
    db.execute("UPDATE files SET hash = ? WHERE id = ?", (photo.hash, file))
    key, white = (photo.hash, framing_key(framing)), None if photo.peak is None else framing.white
    seen = (*photo.size, photo.fingerprint, photo.looks_like_tray, photo.peak, white, photo.dpi)
    made = db.execute(
        f"INSERT OR IGNORE INTO photos VALUES (NULL, {'?, ' * 10}NULL)",
        (*key, *seen, str(photo.taken or "")),
    )
    owner = _id_of(db, made, "SELECT id FROM photos WHERE hash = ? AND framing = ?", key)
    previews.save(db, owner, photo.preview)
    for one in (one for one in photo.pictures if not one.flaw):
        number, box = one.place
        row = (owner, number, box_text(box), one.ground, _blob(one.conditions))
        made = db.execute("INSERT OR IGNORE INTO pictures VALUES (NULL, ?, ?, ?, ?, ?)", row)
        picture = _id_of(
            db, made, "SELECT id FROM pictures WHERE photo = ? AND number = ?", row[:2]
        )
        db.executemany(
            "INSERT OR IGNORE INTO vectors VALUES (NULL, ?, ?, ?)",
            [(picture, ids[k], _blob(v)) for k, v in one.vectors.items()],
        )


def _blob(values: Array | None) -> bytes | None:
    return None if values is None else values.tobytes()


def unmeasured(db: Database, pictures: Sequence[int]) -> set[int]:
    """Those whose conditions are not known."""
    query = f"SELECT id FROM pictures WHERE id IN {EACH} AND conditions IS NULL"
    return {picture for (picture,) in db.execute(query, id_list(pictures))}


def set_conditions(db: Database, picture: int, photo: PhotoFeatures) -> None:
    """For a whole photo, unless its file has become another."""
    db.execute(
        "UPDATE pictures SET conditions = ? WHERE id = ? "
        "AND photo IN (SELECT id FROM photos WHERE hash = ?)",
        [_blob(photo.pictures[0].conditions), picture, photo.hash],
    )


def _id_of(db: Database, insert: sqlite3.Cursor, query: str, key: Sequence[object]) -> int:
    return int(insert.lastrowid or 0 if insert.rowcount else db.execute(query, key).fetchone()[0])


def matrices(db: Database, definitions: Iterable[str], pictures: Sequence[int]) -> dict[str, Array]:
    """Pictures x length for each definition, with a row of NaN where a vector is missing."""
    found = {}
    for definition in definitions:
        query = "SELECT id, dtype, length FROM definitions WHERE definition = ?"
        number, dtype, length = db.execute(query, [definition]).fetchone() or (0, None, None)
        missing = np.full(length or 0, np.nan, "<f2" if dtype == "<f2" else "<f4")
        rows = db.execute(
            "SELECT ifnull(data, ?) FROM json_each(?) wanted CROSS JOIN vectors "
            "ON picture = wanted.value AND definition = ?",
            [missing.tobytes(), *id_list(pictures), number],
        ).fetchall()
        data = b"".join([row[0] for row in rows])
        if len(rows) != len(pictures) or len(data) != len(pictures) * missing.nbytes:
            raise Damage("some vectors are missing or cut short")
        matrix = np.frombuffer(data, missing.dtype).reshape(len(pictures), len(missing))
        found[definition] = matrix.astype(np.float32, copy=False)
    return found


def described(db: Database, definition: str) -> dict[int, int]:
    """The references that have a vector of this definition, as their pictures by their ids."""
    query = """SELECT m.id, m.picture FROM members m CROSS JOIN vectors v
        ON v.picture = m.picture AND v.definition = ? WHERE length(v.data) ORDER BY m.id"""
    return dict(db.execute(query, [definition_ids(db, [definition])[definition]]).fetchall())


def one_resolution(db: Database, index: Framing, run: Framing) -> OneResolution:
    """For the files of a run, which must agree with the references if they share their scale."""
    query = "SELECT dpi FROM photos WHERE framing = ? AND dpi NOT NULL LIMIT 1"
    (first,) = db.execute(query, [framing_key(index)]).fetchone() or (None,)
    return OneResolution(
        run.mm_per_pixel, first if run.mm_per_pixel == index.mm_per_pixel else None
    )


def sweep(db: Database, framing: Framing, definitions: Iterable[str], everything: bool) -> None:
    """Forget gone files and whatever only they needed, and mark the rest as published."""
    unused = "NOT EXISTS (SELECT 1 FROM files WHERE hash = p.hash AND state = 'present')"
    unwanted = (
        f"SELECT id FROM photos p WHERE framing != ? OR {unused}"
        if everything
        else "SELECT p.id FROM files f CROSS JOIN photos p ON p.hash = f.hash AND framing = ? "
        f"WHERE stale AND state != 'present' AND {unused}"
    )
    unwanted += " UNION SELECT id FROM photos WHERE outdated AND framing IS NULL"
    photos = id_list(photo for (photo,) in db.execute(unwanted, [framing_key(framing)]))
    pictures = f"(SELECT id FROM pictures WHERE photo IN {EACH})"
    for table in ("vectors", "thumbnails"):
        db.execute(f"DELETE FROM {table} WHERE picture IN {pictures}", photos)
    for table in ("pictures", "previews"):
        db.execute(f"DELETE FROM {table} WHERE photo IN {EACH}", photos)
    db.execute(f"DELETE FROM photos WHERE id IN {EACH}", photos)
    used = id_list(definition_ids(db, definitions).values())
    if everything and db.execute(f"DELETE FROM definitions WHERE id NOT IN {EACH}", used).rowcount:
        db.execute(f"DELETE FROM vectors WHERE definition NOT IN {EACH}", used)
    db.execute("DELETE FROM files WHERE stale AND state = 'gone'")
    db.execute("UPDATE files SET stale = 0 WHERE stale")


def is_unused(db: Database) -> bool:
    """Whether nothing was ever described, published or labelled here."""
    queries = ("photos", "corrections", "documents WHERE name = 'State'")
    return not any(db.execute(f"SELECT 1 FROM {query}").fetchone() for query in queries)
