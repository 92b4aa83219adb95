"""The references in the order in which they are exported."""

from collections.abc import Iterable

import numpy as np

from retriever.arrays import Array
from retriever.search.neighbours import Reference
from retriever.store import references
from retriever.store.database import EACH, Database, id_list


def ids_by_path(db: Database) -> Array:
    """As an array, which takes 8 MB for a million."""
    rows = db.execute("SELECT id FROM members ORDER BY path, number, id")
    return np.fromiter((number for (number,) in rows), np.int64)


def of_pictures(db: Database, pictures: Iterable[int]) -> dict[int, Reference]:
    """By id."""
    return references.where(db, f"picture IN {EACH}", id_list(pictures))
