"""Small pictures of the references, in an index that was exported for someone else."""

from retriever.store.database import Database


def save(db: Database, picture: int, jpeg: bytes) -> None:
    db.execute("INSERT OR REPLACE INTO thumbnails VALUES (?, ?)", [picture, jpeg])


def find(db: Database, picture: int) -> bytes | None:
    row = db.execute("SELECT jpeg FROM thumbnails WHERE picture = ?", [picture]).fetchone()
    return row[0] if row else None


def shown_roots(db: Database) -> set[bytes]:
    """The roots whose pictures came with the index."""
    rows = db.execute(
        """SELECT path FROM roots WHERE EXISTS (SELECT 1 FROM thumbnails t
        CROSS JOIN members m ON m.picture = t.picture CROSS JOIN files f ON f.id = m.file
        WHERE f.root = roots.id)"""
    )
    return {path for (path,) in rows}
