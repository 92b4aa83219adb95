"""The migration from format 1 to format 2."""

import json
import os
import re
import zlib
from typing import Any

from retriever.store.database import Database

# Format 1 did not note which labels were given in bulk, so all that may have been count as such.
_TABLES = """
ALTER TABLE corrections RENAME TO old_corrections;
CREATE TABLE corrections (
    id INTEGER PRIMARY KEY, hash BLOB, number INTEGER, box TEXT, label TEXT, path BLOB,
    of_photo INTEGER, own_scale INTEGER, coin_mm REAL, reserve INTEGER, saved TEXT,
    kept_hash BLOB, kept BLOB, in_bulk INTEGER);
INSERT INTO corrections
    SELECT id, hash, number, CASE WHEN number THEN ifnull(box, (
            SELECT p.box FROM photos CROSS JOIN pictures p ON p.photo = photos.id
            WHERE photos.hash = c.hash AND p.number = c.number)) END,
        label, path, number = 0 OR ifnull((
            SELECT min(other.label IS c.label) FROM photos
            CROSS JOIN pictures p ON p.photo = photos.id
            LEFT JOIN old_corrections other ON other.hash = c.hash AND other.number = p.number
            WHERE photos.hash = c.hash AND p.number), 0),
        0, NULL, kept IS NULL, saved, kept_hash, kept, NULL
    FROM old_corrections c;
DROP TABLE old_corrections;
CREATE INDEX idx_corrections_hash ON corrections (hash);
CREATE INDEX idx_corrections_kept_hash ON corrections (kept_hash);
UPDATE corrections SET in_bulk = kept IS NULL OR (number AND of_photo AND
    (SELECT count(*) > 1 FROM corrections same WHERE same.hash = corrections.hash));
CREATE TABLE unlearned (id INTEGER PRIMARY KEY AUTOINCREMENT);

CREATE TABLE classes (label TEXT PRIMARY KEY, class TEXT, state TEXT);
INSERT INTO classes SELECT DISTINCT label, label, 'used' FROM files WHERE label NOT NULL;

ALTER TABLE photos ADD COLUMN is_tray INTEGER;
ALTER TABLE photos ADD COLUMN peak REAL;
ALTER TABLE photos ADD COLUMN white REAL;
ALTER TABLE photos ADD COLUMN dpi REAL;
ALTER TABLE photos ADD COLUMN taken TEXT;
ALTER TABLE photos ADD COLUMN outdated INTEGER;
CREATE INDEX photos_to_date ON photos (id) WHERE taken IS NULL;
CREATE INDEX scanned_photos ON photos (framing) WHERE dpi NOT NULL;
CREATE INDEX deep_photos ON photos (white) WHERE peak NOT NULL;
CREATE INDEX outdated_photos ON photos (id) WHERE outdated;
ALTER TABLE pictures ADD COLUMN conditions BLOB;

CREATE TABLE previews (photo INTEGER PRIMARY KEY, jpeg BLOB);
CREATE TABLE thumbnails (picture INTEGER PRIMARY KEY, jpeg BLOB);
CREATE TABLE drawn_map (made_of TEXT, about TEXT, places BLOB);

CREATE TABLE lots (
    id INTEGER PRIMARY KEY AUTOINCREMENT, about TEXT, classes TEXT, is_begun INTEGER, summary TEXT,
    structure TEXT, arrays BLOB, checksum INTEGER);
CREATE TABLE lot_objects (
    id INTEGER PRIMARY KEY, lot INTEGER, content TEXT, number INTEGER, box TEXT, path BLOB,
    flaw TEXT, size TEXT, label TEXT, verdict TEXT, decision TEXT);
CREATE INDEX idx_lot_objects_lot ON lot_objects (lot);
CREATE INDEX idx_lot_objects_content ON lot_objects (content);
CREATE TABLE lot_answers (lot INTEGER, object TEXT, rank INTEGER, answer TEXT, heat BLOB);
CREATE UNIQUE INDEX idx_lot_answers_object ON lot_answers (lot, object);
CREATE INDEX idx_lot_answers_rank ON lot_answers (lot, rank, object);

CREATE TABLE actions (
    id INTEGER PRIMARY KEY AUTOINCREMENT, scope TEXT, words TEXT, is_undone INTEGER);
CREATE TABLE action_labels (action INTEGER, is_added INTEGER, fields TEXT, kept BLOB);
CREATE INDEX idx_action_labels_action ON action_labels (action);
PRAGMA user_version = 2
"""
# Format 1 may have misread these types, and found other objects on a tray.
_REREAD = re.compile(rb"\.(a?png|tiff?|avifs?|hei[cf]s?|hif)$", re.IGNORECASE)


def migrate(db: Database) -> None:
    for statement in _TABLES.split(";"):
        db.execute(statement)
    rows = db.execute(
        "SELECT p.id, framing, path FROM files CROSS JOIN photos p USING (hash) WHERE root NOT NULL"
    )
    outdated = [
        [photo]
        for photo, framing, path in rows
        if _REREAD.search(os.fsencode(path)) or re.search("objects|coin", framing)
    ]
    db.executemany("UPDATE photos SET outdated = 1 WHERE id = ?", outdated)
    state, choices = _document(db, "State"), _document(db, "Choices")
    _spell_out_side(db, state, choices)
    if choices:
        choices["is_choosing"] = choices.pop("awaiting_weights")
        _replace(db, "Choices", choices)
    if not state or not choices:
        return
    if space := _document(db, "Space"):
        for block, definition in zip(space["blocks"], state["definitions"], strict=True):
            block["definition"] = definition
        _replace(db, "Space", space)
    if outdated:  # Until they are read again, queries are read as they were: each by its own peak.
        state["framing"]["white"] = None
    _replace(db, "State", state | {"is_migrated": True})
    if choices["descriptors"] == state["descriptors"]:
        _replace(db, "Choices", choices | {"definitions": state["definitions"]})
    _note_scales(db, state["framing"])


def _spell_out_side(db: Database, *documents: Any) -> None:
    """Format 1's `mobilenet` had no parameters, and saw an object in 192 pixels."""
    old, new = (f'"name": "mobilenet", "parameters": {side}' for side in ("{}", '{"side": 192}'))
    for document in filter(None, documents):
        specs = [s for s in document["descriptors"] if s["name"] == "mobilenet" and not s["loose"]]
        if not specs:
            continue
        specs[0]["parameters"] = [["side", "192"]]
        db.execute("UPDATE definitions SET definition = replace(definition, ?, ?)", [old, new])
        if "definitions" in document:
            document["definitions"] = [one.replace(old, new) for one in document["definitions"]]


def _note_scales(db: Database, framing: dict[str, Any]) -> None:
    """Whether each kept copy has a coin's scale, the index's or its own, from its PNG's text."""
    copies = db.execute("SELECT id, substr(kept, 1, 300) FROM corrections WHERE kept NOT NULL")
    for number, start in copies.fetchall():
        found = re.search(rb'"mm_per_pixel": ([-+.e0-9]+)', start)
        coin_mm = framing["coin_mm"] if found else None
        is_own = bool(found and not coin_mm and float(found[1]) != framing["mm_per_pixel"])
        change = "UPDATE corrections SET own_scale = ?, coin_mm = ? WHERE id = ?"
        db.execute(change, [is_own, coin_mm, number])


def _document(db: Database, name: str) -> Any:
    """None if it is missing, or damaged; reading it later reports the damage."""
    row = db.execute("SELECT * FROM documents WHERE name = ?", [name]).fetchone()
    return json.loads(row[1]) if row and zlib.crc32(row[1].encode() + row[2]) == row[3] else None


def _replace(db: Database, name: str, document: Any) -> None:
    structure = json.dumps(document)
    (arrays,) = db.execute("SELECT arrays FROM documents WHERE name = ?", [name]).fetchone()
    db.execute(
        "UPDATE documents SET structure = ?, checksum = ? WHERE name = ?",
        [structure, zlib.crc32(structure.encode() + arrays), name],
    )
