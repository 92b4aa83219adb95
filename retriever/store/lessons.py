"""What the descriptors have learned, and from which references."""

from collections.abc import Collection, Sequence

import numpy as np

from retriever.arrays import Mask
from retriever.extraction.describe import Task
from retriever.extraction.recipe import Recipe
from retriever.search.neighbours import Reference
from retriever.store import documents
from retriever.store.database import EACH, Database, id_list
from retriever.store.records import Taught, Teaching

_PICTURES = f"""FROM pictures p CROSS JOIN photos ON photos.id = p.photo
    LEFT JOIN corrections c ON c.kept_hash = photos.hash WHERE p.id IN {EACH}"""


def every(db: Database) -> list[Taught]:
    """The oldest first."""
    return (documents.find(db, Teaching) or Teaching([])).each


def of(db: Database, definitions: Collection[str]) -> list[Taught]:
    return [one for one in every(db) if one.lesson.definition in definitions]


def known_to(db: Database, recipe: Recipe, definitions: Collection[str]) -> Recipe:
    """The recipe with the lessons of these definitions."""
    return recipe.knowing(one.lesson for one in of(db, definitions))


def keep(db: Database, definitions: Collection[str], new: Sequence[Taught] = ()) -> None:
    """Forget the lessons of all other definitions, and add the new ones."""
    kept = {one.lesson.definition: one for one in (*of(db, definitions), *new)}
    documents.discard(db, Teaching)
    if kept:
        documents.save(db, Teaching(list(kept.values())))


def keys(db: Database, references: Sequence[Reference]) -> list[str]:
    """Each one's photo and number, which hold when its file moves or only a copy is left."""
    query = f"SELECT p.id, ifnull(c.hash, photos.hash), ifnull(c.number, p.number) {_PICTURES}"
    rows = db.execute(query, id_list(one.picture for one in references))
    found = {picture: f"{content.hex()}-{number}" for picture, content, number in rows}
    return [found[one.picture] for one in references]


def seen(db: Database, definitions: Collection[str], references: Sequence[Reference]) -> Mask:
    """Which of the references one of these descriptors saw with a label."""
    taught = (zip(one.references, one.labels, strict=True) for one in of(db, definitions))
    if not (known := {key for pairs in taught for key, label in pairs if label}):
        return np.zeros(len(references), bool)
    return np.array([key in known for key in keys(db, references)], bool)


def tasks(db: Database, references: Sequence[Reference]) -> dict[int, Task]:
    """What to decode for these references, by file: a kept copy, or else the file itself."""
    pictures = id_list(one.picture for one in references)
    kept = dict(db.execute(f"SELECT p.id, c.kept {_PICTURES}", pictures).fetchall())
    return {one.file: Task(kept.get(one.picture) or one.path) for one in references}
