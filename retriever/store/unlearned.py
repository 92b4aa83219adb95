"""A mark for each saved change of labels that no publication has taken up yet."""

from retriever.store.database import Database


def mark(db: Database) -> None:
    db.execute("INSERT INTO unlearned DEFAULT VALUES")


def advance(db: Database) -> None:
    """Raise the revision, for a change that leaves nothing to learn."""
    mark(db)
    db.execute("DELETE FROM unlearned WHERE id = last_insert_rowid()")


def revision(db: Database) -> int:
    """Grows with every change of people's labels, of a class's name, or of a lot."""
    row = db.execute("SELECT seq FROM sqlite_sequence WHERE name = 'unlearned'").fetchone()
    return int(row[0]) if row else 0


def newest(db: Database) -> int:
    """0 if all have been learned."""
    return int(db.execute("SELECT ifnull(max(id), 0) FROM unlearned").fetchone()[0])


def clear(db: Database, up_to: int) -> None:
    db.execute("DELETE FROM unlearned WHERE id <= ?", [up_to])
