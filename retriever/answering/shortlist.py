"""Choose the indexed photos that are worth comparing with a copy."""

from concurrent.futures import Executor
from functools import lru_cache

import numpy as np

from retriever.answering.searching import Probes, encode, search
from retriever.answering.snapshot import Snapshot
from retriever.arrays import Array
from retriever.descriptors.contract import checked_vector
from retriever.descriptors.specs import PRESETS
from retriever.extraction.features import Vectors
from retriever.extraction.recipe import Recipe
from retriever.imaging.framing import Framing, frame
from retriever.originals.copy import Copy
from retriever.originals.fingerprints import most_alike
from retriever.originals.views import View, views
from retriever.store import fingerprints, references

# These take milliseconds. The others are left out, or see few views if the index has no other.
QUICK_DESCRIPTORS, FEW_VIEWS = PRESETS["balanced"], 2
FINGERPRINT_WEIGHT = 1.5


def likeliest(
    snapshot: Snapshot, copy: Copy, count: int, among: list[int] | None, pool: Executor
) -> list[int]:
    """Photos' ids, the likeliest first: each view's nearest in turn, by its weight."""
    recipe, is_quick = _recipe(snapshot)
    photos, known = _fingerprints(snapshot)
    if among is not None:
        is_among = np.isin(photos, fingerprints.photos_of_references(snapshot.db, among))
        photos, known = photos[is_among], known[is_among]
    alike = pool.submit(most_alike, copy.fingerprints.pixels, known, count)
    seen = views(copy) if is_quick else views(copy)[:FEW_VIEWS]
    missing = dict.fromkeys(snapshot.space.lengths)
    rows = [missing | row for row in pool.map(lambda view: _described(recipe, view), seen)]
    nearest = _nearest(snapshot, encode(snapshot, rows, [""] * len(rows)), count, among)
    weights = [FINGERPRINT_WEIGHT, *(view.weight for view in seen)]
    turns = [
        (rank / weight, photo)
        for weight, some in zip(weights, [photos[alike.result()].tolist(), *nearest], strict=True)
        for rank, photo in enumerate(some)
    ]
    return list(dict.fromkeys(photo for _, photo in sorted(turns, key=lambda turn: turn[0])))


def near_to(
    snapshot: Snapshot, members: list[int], count: int, among: list[int] | None
) -> list[int]:
    """The photos that are most like each of these references."""
    probes = Probes({}, references.points(snapshot.db, members), [""] * len(members))
    return [photo for some in _nearest(snapshot, probes, count, among) for photo in some]


def _nearest(
    snapshot: Snapshot, probes: Probes, count: int, among: list[int] | None
) -> list[list[int]]:
    nearest = search(snapshot, probes, count, among)
    pictures = [[one.picture for one in near.references] for near in nearest]
    photos = fingerprints.photos_of_pictures(snapshot.db, set().union(*pictures))
    return [list(dict.fromkeys(photos[one] for one in some)) for some in pictures]


def _described(recipe: Recipe, view: View) -> Vectors:
    framing = Framing(is_scene=recipe.framing.is_scene)
    pictures = [frame(np.ascontiguousarray(one), framing).cutouts[0] for one in view.pictures]
    found: Vectors = {}
    for key in recipe.specs:
        vectors = (checked_vector(recipe.descriptor(key), one.picture) for one in pictures)
        present = [vector for vector in vectors if vector is not None]
        found[key] = np.array(present, np.float32).mean(axis=0) if present else None
    return found


@lru_cache(maxsize=1)
def _recipe(snapshot: Snapshot) -> tuple[Recipe, bool]:
    """Of the index's quick descriptors, without loading the others; and whether it has any."""
    state = snapshot.state
    quick = [spec for spec in state.descriptors if spec.name in QUICK_DESCRIPTORS]
    recipe = Recipe.of(quick, state.framing, snapshot.plugins, state.definitions)
    is_usable = bool(quick) and set(recipe.specs) <= set(state.definitions)
    return (recipe, True) if is_usable else (snapshot.recipe, False)


@lru_cache(maxsize=1)
def _fingerprints(snapshot: Snapshot) -> tuple[Array, Array]:
    return fingerprints.every(snapshot.db)
