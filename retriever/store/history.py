"""What people did on the review page, each with the edit that takes it back or does it again."""

import json
from typing import NamedTuple

from retriever.store.database import Database
from retriever.store.records import Correction, Edit

# Older actions are forgotten, since one may hold the copies of the labels that it replaced.
KEPT_ACTIONS = 100


class Action(NamedTuple):
    """`scope` is where it was done, such as one lot. Each scope has a history of its own."""

    id: int
    scope: str
    words: str
    is_undone: bool


def lot_scope(lot: int) -> str:
    return f"lot {lot}"


def add(db: Database, scope: str, words: str, reverse: Edit) -> None:
    """What was undone in this scope can no longer be redone."""
    number = db.execute("INSERT INTO actions VALUES (NULL, ?, ?, 0)", [scope, words]).lastrowid or 0
    _delete(db, "(scope = ? AND is_undone) OR id <= ?", [scope, number - KEPT_ACTIONS])
    _save_reverse(db, number, reverse)


def find(db: Database, number: int) -> Action | None:
    return _first(db, "id = ?", number)


def to_undo(db: Database, scope: str) -> Action | None:
    return _first(db, "scope = ? AND NOT is_undone ORDER BY id DESC", scope)


def to_redo(db: Database, scope: str) -> Action | None:
    return _first(db, "scope = ? AND is_undone ORDER BY id", scope)


def _first(db: Database, condition: str, value: object) -> Action | None:
    row = db.execute(f"SELECT * FROM actions WHERE {condition} LIMIT 1", [value]).fetchone()
    return row and Action._make(row)


def reverse_of(db: Database, action: Action) -> Edit:
    edit = Edit()
    query = "SELECT is_added, fields, kept FROM action_labels WHERE action = ? ORDER BY rowid"
    for is_added, text, kept in db.execute(query, [action.id]):
        fields = json.loads(text)
        fields |= {
            "hash": bytes.fromhex(fields["hash"]),
            "box": fields["box"] and (*fields["box"],),
        }
        (edit.added if is_added else edit.removed).append(Correction(**fields, kept=kept))
    return edit


def turn(db: Database, action: Action, reverse: Edit) -> None:
    """Note that it has been undone, or done again."""
    db.execute("UPDATE actions SET is_undone = NOT is_undone WHERE id = ?", [action.id])
    db.execute("DELETE FROM action_labels WHERE action = ?", [action.id])
    _save_reverse(db, action.id, reverse)


def _save_reverse(db: Database, number: int, reverse: Edit) -> None:
    for is_added, labels in enumerate((reverse.removed, reverse.added)):
        for one in labels:
            fields = vars(one) | {"hash": one.hash.hex(), "kept_hash": None}
            kept = fields.pop("kept")
            text = json.dumps(fields)
            # An indexed photo's copy can be cut again, and must not outlast its file.
            row = number, is_added, text, kept if is_added and not one.reserve else None
            db.execute("INSERT INTO action_labels VALUES (?, ?, ?, ?)", row)


def forget(db: Database, scope: str | None = None) -> None:
    """The history of one scope, or of all."""
    _delete(db, "scope = ifnull(?, scope)", [scope])


def _delete(db: Database, condition: str, values: list[object]) -> None:
    chosen = f"FROM actions WHERE {condition}"
    db.execute(f"DELETE FROM action_labels WHERE action IN (SELECT id {chosen})", values)
    db.execute(f"DELETE {chosen}", values)
