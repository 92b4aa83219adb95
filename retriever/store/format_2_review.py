"""The part of format 2 that the review page works on."""

from sqlite_utils import Database

# Format 1 did not note which labels were given in bulk, so all that may have been count as such.
_TABLES = """
ALTER TABLE corrections ADD COLUMN in_bulk INTEGER;
UPDATE corrections SET in_bulk = kept IS NULL OR (number AND of_photo AND
    (SELECT count(*) > 1 FROM corrections same WHERE same.hash = corrections.hash));
CREATE TABLE unlearned (id INTEGER PRIMARY KEY AUTOINCREMENT);

CREATE TABLE lot_answers (lot INTEGER, object TEXT, rank INTEGER, answer TEXT, heat BLOB);
CREATE UNIQUE INDEX idx_lot_answers_object ON lot_answers (lot, object);
CREATE INDEX idx_lot_answers_rank ON lot_answers (lot, rank, object);

CREATE TABLE actions (
    id INTEGER PRIMARY KEY AUTOINCREMENT, scope TEXT, words TEXT, is_undone INTEGER);
CREATE TABLE action_labels (action INTEGER, is_added INTEGER, fields TEXT, kept BLOB);
CREATE INDEX idx_action_labels_action ON action_labels (action);

CREATE TABLE drawn_map (made_of TEXT, about TEXT, places BLOB)
"""


def migrate(db: Database) -> None:
    for statement in _TABLES.split(";"):
        db.execute(statement)
