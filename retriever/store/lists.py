"""The FAISS lists: for each, its references' ids and their codes."""

from collections.abc import Iterable, Iterator

import numpy as np

from retriever.arrays import Array
from retriever.store.database import EACH, Damage, Database, id_list
from retriever.store.documents import checksum


def read(db: Database, numbers: Iterable[int]) -> Iterator[tuple[int, Array, Array]]:
    """Each stored list's number, reference ids and codes."""
    rows = db.execute(f"SELECT * FROM lists WHERE id IN {EACH}", id_list(numbers))
    for number, ids, codes, expected in rows:
        if checksum(ids, codes) != expected:
            raise Damage(f"the checksum of search list {number} differs")
        yield number, np.frombuffer(ids, "<i8"), np.frombuffer(codes, np.uint8)


def write(db: Database, number: int, ids: Array, codes: Array) -> None:
    row = ids.astype("<i8").tobytes(), codes.tobytes()
    db.execute("INSERT OR REPLACE INTO lists VALUES (?, ?, ?, ?)", (number, *row, checksum(*row)))
