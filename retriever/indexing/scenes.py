"""Tell a library of scenes from photos of objects on a plain ground."""

import math

from retriever.extraction.describe import Task
from retriever.extraction.features import PhotoFeatures
from retriever.extraction.recipe import Recipe
from retriever.extraction.workers import outcomes_from
from retriever.imaging.framing import Framing
from retriever.indexing.placement import Placement
from retriever.store import files
from retriever.store.database import Store

# Of everyday photos about one in five seems to show an object, and of goods nearly all do.
SAMPLED, MOST_OBJECTS_IN_SCENES = 13, 0.6


def are_unlabelled_scenes(store: Store, where: Placement) -> bool:
    with store.reading() as db:
        paths, total = files.unlabelled(db, SAMPLED), files.pending(db)
    if not paths:
        return False
    looking, tasks = Recipe({}, Framing(white=None), in_mm=False), list(map(Task, paths))
    pool, shows_objects = where.pool(max(total, len(tasks))), list[bool]()
    # If the first all show objects, the rest cannot outvote them.
    enough = math.ceil(MOST_OBJECTS_IN_SCENES * len(tasks))
    for part in (tasks[:enough], tasks[enough:]):
        photos = (
            one for one in outcomes_from(looking, part, pool) if isinstance(one, PhotoFeatures)
        )
        shows_objects += [one.looks_like_tray or bool(one.pictures[0].ground) for one in photos]
        if sum(shows_objects) >= enough:
            break
    return sum(shows_objects) < MOST_OBJECTS_IN_SCENES * len(shows_objects)
