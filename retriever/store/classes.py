"""The class that each folder's or sheet's label stands for, after spelling and renaming."""

import json
from collections.abc import Mapping

from retriever.spelling import Spelling
from retriever.store import corrections
from retriever.store.database import EACH, Database

USED, IDLE, FORMER = "used", "idle", "former"
"""A label that files have; a renamed one that they may have again; a class's earlier name."""


def by_label(db: Database, *states: str) -> dict[str, str]:
    query = f"SELECT label, class FROM classes WHERE state IN {EACH}"
    return dict(db.execute(query, [json.dumps(states)]).fetchall())


def spelling(db: Database, with_former: bool = False) -> Spelling:
    """Of every class, published or not. Former names are for what was written before a rename."""
    renamed = by_label(db, USED, IDLE, *[FORMER] * with_former)
    return Spelling([*by_label(db, USED).values(), *corrections.labels(db)], renamed)


def oldest_first(db: Database) -> list[str]:
    """The files' classes by name, and then people's own by the oldest label that each has."""
    return list(dict.fromkeys([*sorted(by_label(db, USED).values()), *corrections.labels(db)]))


def file_labels(db: Database) -> list[str]:
    """The labels that files have, the commonest first."""
    rows = db.execute(
        "SELECT label FROM files WHERE label NOT NULL AND state != 'gone' "
        "GROUP BY label ORDER BY count(*) DESC, label"
    )
    return [label for (label,) in rows]


def save(db: Database, state: str, classes: Mapping[str, str]) -> None:
    """Replace the rows in this state. Files whose class that changes are published again."""
    if (old := by_label(db, state)) == classes:
        return
    if state == USED:
        changed = [label for label, name in classes.items() if old.get(label, label) != name]
        db.execute(f"UPDATE files SET stale = 1 WHERE label IN {EACH}", [json.dumps(changed)])
    db.execute("DELETE FROM classes WHERE state = ?", [state])
    conflict = "REPLACE" if state == USED else "IGNORE"
    rows = ((label, name, state) for label, name in classes.items())
    db.executemany(f"INSERT OR {conflict} INTO classes VALUES (?, ?, ?)", rows)
