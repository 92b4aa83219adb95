"""Labels that people gave. Saving one is a short write; the next publication takes it up."""

import hashlib
import json
import os
from collections.abc import Iterable
from dataclasses import replace

from sqlite_utils import Database

from retriever.store.database import EACH, id_list
from retriever.store.records import Correction

_IS_MEMBER = """SELECT 1 FROM photos CROSS JOIN pictures ON photo = photos.id
    CROSS JOIN members ON picture = pictures.id WHERE hash = ? AND pictures.number = ?"""


def save(db: Database, corrections: Iterable[Correction]) -> list[Correction]:
    """Return the corrections that would undo these. A label of None takes a label back."""
    undo = []
    for one in corrections:
        key, chosen = (one.hash, one.number), "FROM corrections WHERE hash = ? AND number = ?"
        label, old_copy = db.execute(f"SELECT label, kept {chosen}", key).fetchone() or (None, None)
        undo.append(replace(one, label=label, kept=old_copy))
        db.execute(f"DELETE {chosen}", key)
        if one.label is None:
            continue
        # An indexed file needs no copy, and should leave the index when it is deleted.
        is_indexed = db.execute(_IS_MEMBER, key).fetchone()
        kept = old_copy if is_indexed else one.kept or old_copy
        kept_hash = kept and hashlib.sha256(kept).digest()
        box = one.box and json.dumps(one.box)
        db.execute(
            "INSERT INTO corrections VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, datetime())",
            (*key, box, one.label, os.fsencode(one.path), kept_hash, kept),
        )
    return undo[::-1]


def labels(db: Database, content: bytes) -> dict[int, str]:
    """People's labels for one photo, by object number."""
    return dict(db.execute("SELECT number, label FROM corrections WHERE hash = ?", [content]))


def every(db: Database) -> list[Correction]:
    rows = db.execute("SELECT hash, number, label, path FROM corrections")
    return [Correction(content, n, label, os.fsdecode(path)) for content, n, label, path in rows]


def count(db: Database) -> int:
    return db.table("corrections").count


def kept_paths(db: Database) -> dict[int, str]:
    rows = db.execute("SELECT id, path FROM corrections WHERE kept_hash IS NOT NULL")
    return {number: os.fsdecode(path) for number, path in rows}


def delete(db: Database, ids: Iterable[int]) -> None:
    db.execute(f"DELETE FROM corrections WHERE id IN {EACH}", id_list(ids))


def follow_edits(db: Database) -> None:
    """A file that was saved again with the same picture, say with a rating, keeps its labels."""
    edits = db.execute(
        """SELECT old.hash, old.root, old.path FROM corrections c
        CROSS JOIN files old ON old.hash = c.hash WHERE old.state = 'gone' GROUP BY old.id"""
    ).fetchall()
    db.conn.executemany(
        """INSERT OR IGNORE INTO corrections (hash, number, box, label, path, saved)
        SELECT new.hash, number, box, c.label, c.path, saved FROM files new INDEXED BY stale_files
        CROSS JOIN photos now ON now.hash = new.hash CROSS JOIN photos was ON was.hash = ?1
        CROSS JOIN corrections c ON c.hash = ?1
        WHERE stale AND new.root = ?2 AND new.path = ?3 AND new.state = 'present'
        AND (now.width, now.height, now.fingerprint) = (was.width, was.height, was.fingerprint)""",
        edits,
    )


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
