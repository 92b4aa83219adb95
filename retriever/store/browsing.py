"""The references as people browse them, and the map as it was last shown."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from retriever.arrays import Array
from retriever.store.database import EACH, Database, id_list


@dataclass(frozen=True)
class DrawnMap:
    """A map that stays as it is while labels change.

    Attributes:
        made_of: stands for the pictures and the descriptors.
        ridges, faces: for each cell, how unlike its neighbours it is, and its most typical picture.
        places: a row for each picture, with its id and its cell.
    """

    made_of: str
    side: int
    ridges: list[float]
    faces: list[int | None]
    places: Array


def labels(db: Database) -> dict[int, str | None]:
    """The published label of each picture."""
    return dict(db.execute("SELECT picture, max(label) FROM members GROUP BY picture"))


def members(db: Database, pictures: Sequence[int]) -> dict[int, tuple[int, bytes]]:
    """For each of these pictures that is published, one reference's id, and its photo's hash."""
    rows = db.execute(
        f"""SELECT picture, min(m.id), hash FROM members m CROSS JOIN pictures p ON p.id = picture
        CROSS JOIN photos ON photos.id = p.photo WHERE picture IN {EACH} GROUP BY picture""",
        id_list(pictures),
    )
    return {picture: (member, content) for picture, member, content in rows}


def places(db: Database) -> Array:
    """Each picture's id and its cell of the published map."""
    rows = db.execute("SELECT picture, min(cell) FROM members GROUP BY picture").fetchall()
    return np.array(rows, "<i8")


def drawn_map(db: Database) -> DrawnMap | None:
    if not (row := db.execute("SELECT made_of, about, places FROM drawn_map").fetchone()):
        return None
    side, ridges, faces = json.loads(row[1])
    return DrawnMap(row[0], side, ridges, faces, np.frombuffer(row[2], "<i8").reshape(-1, 2))


def save_drawn_map(db: Database, drawn: DrawnMap) -> None:
    about = json.dumps([drawn.side, drawn.ridges, drawn.faces])
    db.execute("DELETE FROM drawn_map")
    db.execute(
        "INSERT INTO drawn_map VALUES (?, ?, ?)", [drawn.made_of, about, drawn.places.tobytes()]
    )
