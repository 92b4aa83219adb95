"""Small grey copies of the photos that are slow to decode."""

from collections.abc import Iterable

from retriever.store.database import EACH, Database, id_list


def save(db: Database, photo: int, jpeg: bytes | None) -> None:
    if jpeg:
        db.execute("INSERT OR IGNORE INTO previews VALUES (?, ?)", [photo, jpeg])


def of_pictures(db: Database, pictures: Iterable[int]) -> dict[int, bytes]:
    """The preview of each picture's whole photo, where it has one."""
    query = (
        f"SELECT p.id, jpeg FROM pictures p CROSS JOIN previews USING (photo) WHERE p.id IN {EACH}"
    )
    return dict(db.execute(query, id_list(pictures)).fetchall())
