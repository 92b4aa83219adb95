"""Labels that people gave. Saving one is a short write; the next publication takes it up."""

import hashlib
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from retriever.store.database import EACH, Database, box_from, box_text, id_list
from retriever.store.files import full_path
from retriever.store.records import Correction, Edit

_COLUMNS = "hash, number, box, label, path, of_photo, own_scale, coin_mm, reserve, kept_hash"
_IS_INDEXED = """EXISTS (SELECT 1 FROM files
    WHERE hash = corrections.hash AND root NOT NULL AND state = 'present')"""
_IS_SAME_PICTURE = """SELECT 1 FROM photos now
    CROSS JOIN photos was USING (fingerprint, width, height) WHERE now.hash = ? AND was.hash = ?"""


def where(db: Database, condition: str, values: Sequence[object] = ()) -> list[Correction]:
    """The oldest first, without their copies."""
    rows = db.execute(
        f"SELECT {_COLUMNS}, id, in_bulk FROM corrections WHERE {condition} ORDER BY id", values
    )
    return [
        Correction(content, number, box_from(box), label, os.fsdecode(path), *rest)
        for content, number, box, label, path, *rest in rows
    ]


def every(db: Database) -> list[Correction]:
    return where(db, "TRUE")


def of_photo(db: Database, content: bytes) -> list[Correction]:
    return where(db, "hash = ?", [content])


def labels(db: Database) -> list[str]:
    """Each once, the first to be given first."""
    rows = db.execute("SELECT label FROM corrections GROUP BY label ORDER BY min(id)")
    return [label for (label,) in rows]


def count(db: Database) -> int:
    return int(db.execute("SELECT count(*) FROM corrections").fetchone()[0])


def copy_of(db: Database, one: Correction) -> bytes | None:
    row = db.execute("SELECT kept FROM corrections WHERE id = ?", [one.id]).fetchone()
    return row[0] if row else None


def in_place_of(db: Database, one: Correction) -> list[Correction]:
    """The labels that this one would replace."""
    same = "hash = ? AND (number = 0) = ? AND box IS ? AND (box NOT NULL OR number = ?)"
    return where(db, same, [one.hash, not one.number, box_text(one.box), one.number])


def as_bulk(db: Database, given: Iterable[Correction]) -> list[Correction]:
    """These labels, given at once. One that repeats what a person saw stays a check."""

    def is_seen(one: Correction) -> bool:
        return any(old.label == one.label and not old.in_bulk for old in in_place_of(db, one))

    return [replace(one, in_bulk=not is_seen(one)) for one in given]


def apply(db: Database, edit: Edit) -> Edit:
    """Return the edit that would undo this one."""
    removed = []
    for one in (*edit.removed, *edit.added):
        for old in in_place_of(db, one):
            removed.append(replace(old, kept=copy_of(db, old)))
            db.execute("DELETE FROM corrections WHERE id = ?", [old.id])
    for one in edit.added:
        kept_hash = one.kept and hashlib.sha256(one.kept).digest()
        number = db.execute(
            f"INSERT INTO corrections ({_COLUMNS}, kept, in_bulk, saved) "
            f"VALUES ({'?, ' * 12}datetime())",
            (
                *(one.hash, one.number, box_text(one.box), one.label, os.fsencode(one.path)),
                *(one.of_photo, one.own_scale, one.coin_mm, one.reserve, kept_hash, one.kept),
                one.in_bulk,
            ),
        ).lastrowid
        if one.reserve is None:
            db.execute(f"UPDATE corrections SET reserve = {_IS_INDEXED} WHERE id = ?", [number])
    return Edit(edit.added, removed)


def relabel(db: Database, by_id: Mapping[int, str]) -> None:
    """Give the corrections with these ids other labels."""
    db.executemany("UPDATE corrections SET label = ?2 WHERE id = ?1", by_id.items())


def set_copy(db: Database, old: Correction, new: Correction) -> None:
    """For the label that the picture has by now, since an id can pass to another meanwhile."""
    change = "UPDATE corrections SET own_scale = ?, coin_mm = ?, kept_hash = ?, kept = ?"
    copy = new.own_scale, new.coin_mm, hashlib.sha256(new.kept or b"").digest(), new.kept
    for one in in_place_of(db, old):
        db.execute(f"{change} WHERE id = ?", [*copy, one.id])


def needing_copies(db: Database, needs_coin: bool, everything: bool) -> list[Correction]:
    """Labels of indexed photos that have no copy, and those whose copy needs a coin's scale.

    With `everything`, also all whose copy has the index's scale.
    """
    lacking = f"kept_hash IS NULL AND {_IS_INDEXED}"
    outdated = "kept_hash NOT NULL AND NOT own_scale AND (? OR (? AND coin_mm IS NULL))"
    return where(db, f"({lacking}) OR ({outdated})", [everything, needs_coin])


def with_outside_copies(db: Database) -> list[Correction]:
    """Labels whose copy stands for a photo that lies in no indexed folder."""
    return where(db, "kept_hash NOT NULL AND NOT reserve")


def given_at(db: Database, path: str) -> list[Correction]:
    """The labels of every photo that had this path when it was labelled."""
    return where(db, "path = ?", [os.fsencode(os.path.abspath(path))])


def checks_without_copies(db: Database) -> list[Correction]:
    """The labels that were given in a stored lot, of photos that the index does not have."""
    in_lot = "EXISTS (SELECT 1 FROM lot_objects WHERE content = lower(hex(corrections.hash)))"
    return where(db, f"kept_hash IS NULL AND NOT reserve AND {in_lot}")


def overruling_new_files(db: Database) -> list[str]:
    """The files that have just come into a class folder, with a person's label for another."""
    rows = db.execute(
        """SELECT DISTINCT r.path, f.path FROM corrections c CROSS JOIN files f ON f.hash = c.hash
        CROSS JOIN roots r ON r.id = f.root CROSS JOIN classes ON classes.label = f.label
        WHERE f.stale AND f.state = 'present' AND class != c.label AND NOT EXISTS (
            SELECT 1 FROM files was CROSS JOIN members m ON m.file = was.id
            WHERE was.hash = f.hash AND was.label = f.label)"""
    )
    return [full_path(*row) for row in rows]


def follow_files(db: Database) -> None:
    """Settle the labels of files that have changed or gone."""
    query = "SELECT path, hash FROM files INDEXED BY stale_files WHERE stale AND root NOT NULL"
    gone = db.execute(
        f"{query} AND state = 'gone' AND hash IN (SELECT hash FROM corrections)"
    ).fetchall()
    by_name: dict[bytes, list[bytes | None]] = {}
    for path, content in db.execute(f"{query} AND state = 'present'") if gone else ():
        by_name.setdefault(os.path.basename(path), []).append(content)
    # By name and not by path, since the folder may have been renamed at the same time.
    for path, old in gone:
        for new in by_name.get(os.path.basename(path), ()):
            _follow_file(db, old, new or b"")
    # A reference that was deleted or removed leaves with its copy. Its label waits for its return.
    deleted = where(db, f"reserve AND kept_hash NOT NULL AND NOT {_IS_INDEXED}")
    _update(db, "kept = NULL, kept_hash = NULL", deleted)


def _follow_file(db: Database, old: bytes, new: bytes) -> None:
    left = where(db, f"hash = ? AND NOT {_IS_INDEXED}", [old])
    # A file that was saved again with the same picture, say with a rating, keeps its labels.
    if db.execute(_IS_SAME_PICTURE, [new, old]).fetchone() and not of_photo(db, new):
        moved = [replace(one, hash=new, kept=copy_of(db, one)) for one in of_photo(db, old)]
        apply(db, Edit(left, moved))
    else:  # Overwritten by another picture: the copy takes the photo's place.
        _update(db, "reserve = 0", left)


def _update(db: Database, change: str, chosen: Iterable[Correction]) -> None:
    db.execute(f"UPDATE corrections SET {change} WHERE id IN {EACH}", id_list(c.id for c in chosen))


def enlist_kept(db: Database) -> None:
    """Give each kept picture a row among the files, so that it is described like any other."""
    db.execute(
        """UPDATE files SET state = 'gone', stale = 1 WHERE root IS NULL
        AND NOT EXISTS (SELECT 1 FROM corrections WHERE kept_hash = files.hash)"""
    )
    db.execute(
        """INSERT INTO files (path, size, mtime, hash, state, stale)
        SELECT path, length(kept), 0, kept_hash, 'present', 1 FROM corrections
        WHERE kept_hash IS NOT NULL AND NOT EXISTS
            (SELECT 1 FROM files WHERE hash = kept_hash AND root IS NULL AND state = 'present')
        GROUP BY kept_hash"""
    )
    db.execute("UPDATE files SET problem = NULL, stale = 1 WHERE root IS NULL AND problem NOT NULL")
