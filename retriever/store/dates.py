"""When the indexed photos were taken."""

from datetime import datetime

from retriever.store.database import Database


def taken(db: Database) -> dict[bytes, datetime]:
    """By the hash of each photo that says."""
    rows = db.execute("SELECT hash, taken FROM photos WHERE taken > ''")
    return {content: datetime.fromisoformat(written) for content, written in rows}
