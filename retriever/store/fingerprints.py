"""The references' photos, as the search for an original needs them."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from sqlite_utils import Database

from retriever.arrays import Array
from retriever.store.database import EACH, id_list


class Photographed(NamedTuple):
    """A reference, its photo, and its file as it was indexed."""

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


def photos_of(db: Database, members: Iterable[int]) -> dict[int, int]:
    query = "SELECT m.id, photo FROM members m CROSS JOIN pictures p ON p.id = m.picture"
    return dict(db.execute(f"{query} WHERE m.id IN {EACH}", id_list(members)).fetchall())


def references_in(db: Database, photos: Iterable[int]) -> list[Photographed]:
    rows = db.execute(
        f"""SELECT m.id, photos.id, photos.hash, width, height, size, mtime FROM photos
        CROSS JOIN pictures p ON p.photo = photos.id CROSS JOIN members m ON m.picture = p.id
        CROSS JOIN files f ON f.id = m.file
        WHERE photos.id IN {EACH} AND f.root IS NOT NULL ORDER BY m.path, m.number""",
        id_list(photos),
    )
    return list(map(Photographed._make, rows))


def photos_of_pictures(db: Database, pictures: Iterable[int]) -> dict[int, int]:
    return dict(db.execute(f"SELECT id, photo FROM pictures WHERE id IN {EACH}", id_list(pictures)))
