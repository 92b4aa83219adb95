"""The indexed photos, as the search for an original needs them."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from retriever.arrays import Array
from retriever.store.database import EACH, Database, id_list


class PhotoFile(NamedTuple):
    """A reference's id, its photo, and its file's size and time when it was indexed."""

    member: int
    photo: int
    hash: bytes
    width: int
    height: int
    size: int
    mtime: int


def every(db: Database) -> tuple[Array, Array]:
    """The photos' ids, and their fingerprints as rows."""
    rows = db.execute("SELECT id, fingerprint FROM photos WHERE length(fingerprint)").fetchall()
    prints = np.frombuffer(b"".join([row[1] for row in rows]), np.uint8)
    return np.array([row[0] for row in rows], int), prints.reshape(len(rows), -1 if rows else 0)


def photos_of_references(db: Database, members: Iterable[int]) -> list[int]:
    query = "SELECT photo FROM members m CROSS JOIN pictures p ON p.id = m.picture"
    return [photo for (photo,) in db.execute(f"{query} WHERE m.id IN {EACH}", id_list(members))]


def photos_of_pictures(db: Database, pictures: Iterable[int]) -> dict[int, int]:
    return dict(db.execute(f"SELECT id, photo FROM pictures WHERE id IN {EACH}", id_list(pictures)))


def files_of(db: Database, photos: Iterable[int]) -> list[PhotoFile]:
    """A row for each reference in these photos, by path. Copies kept for a label are no files."""
    rows = db.execute(
        f"""SELECT m.id, photos.id, photos.hash, width, height, size, mtime FROM photos
        CROSS JOIN pictures p ON p.photo = photos.id CROSS JOIN members m ON m.picture = p.id
        CROSS JOIN files f ON f.id = m.file
        WHERE photos.id IN {EACH} AND f.root IS NOT NULL ORDER BY m.path, m.number""",
        id_list(photos),
    )
    return list(map(PhotoFile._make, rows))
