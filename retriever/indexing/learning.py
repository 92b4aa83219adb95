"""Read the good references again, and learn the bank from their local features."""

import logging
import os
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from retriever.defects.bank import Bank
from retriever.defects.finder import Finder
from retriever.descriptors.contract import LocalFeatures
from retriever.errors import ImageError
from retriever.extraction.describe import Task
from retriever.extraction.features import PhotoFeatures
from retriever.extraction.recipe import Recipe
from retriever.imaging.cutout import Cutout
from retriever.imaging.decode import read_file
from retriever.indexing.placement import Placement
from retriever.indexing.publish import REFIT_SHARE
from retriever.progress import Progress, reported
from retriever.store import references
from retriever.store.database import Store
from retriever.store.records import framing_key
from retriever.store.references import Shown

log = logging.getLogger("retriever")


@dataclass(frozen=True)
class Learner:
    """`recipe` has a local step and no vectors. `every` are the references of the class `good`."""

    store: Store
    recipe: Recipe
    good: str
    every: list[Shown]
    where: Placement
    progress: Progress

    def after(self, old: Finder | None, is_thorough: bool) -> Finder | None:
        """`old` if it will do, or if the photos that it was learned from cannot be read now."""
        step, framing = self.recipe.local, self.recipe.framing
        assert step
        made_with = step.definition, f"{framing_key(framing)} {framing.white}"
        old = old if old and (old.definition, old.framing) == made_with else None
        still_good = len({*old.references} & {one.key for one in self.every}) if old else 0
        is_sound = bool(old and still_good == len(old.references))
        spare = 0 if is_thorough else REFIT_SHARE
        if old and is_sound and len(self.every) <= (1 + spare) * old.count:
            return old
        there = [one for one in self.every if one.is_copy or os.path.isfile(one.reference.path)]
        chosen = [there[row] for row in Bank.sample(len(there))]
        is_sharp = not any(map(_is_coarse_cutout, {one.reference.path for one in chosen}))
        recipe = replace(self.recipe, local=replace(step, is_sharp=is_sharp))
        found = self._features(recipe, chosen) if len(chosen) >= still_good else []
        if len(found) < still_good:
            if not is_sound:
                log.warning(
                    "The photos of %s cannot be read, so defects are found as before, although "
                    "some references are no longer of that class.",
                    self.good,
                )
            return old
        names = [one.reference.grouping or one.key for one, _ in found]
        groups = np.unique(names, return_inverse=True)[1]
        if not found or not (bank := Bank.fit([local for _, local in found], groups)):
            return None
        keys = [one.key for one, _ in found]
        return Finder(self.good, step.spec, *made_with, keys, len(self.every), is_sharp, bank)

    def _features(self, recipe: Recipe, chosen: list[Shown]) -> list[tuple[Shown, LocalFeatures]]:
        """A file that has changed since it was indexed gives none."""
        by_source: dict[str | bytes, list[Shown]] = {}
        with self.store.reading() as db:
            for one in chosen:
                origin = references.origin(db, one.reference.picture) if one.is_copy else None
                by_source.setdefault((origin and origin[1]) or one.reference.path, []).append(one)
        tasks = [
            Task(source, objects=None if same[0].is_copy else frozenset(k.number for k in same))
            for source, same in by_source.items()
        ]
        outcomes = self.where.local_outcomes(recipe, tasks)
        photos = reported(outcomes, self.progress, "Learning", len(tasks))
        return [
            (one, picture.local)
            for photo, same in zip(photos, by_source.values(), strict=True)
            if isinstance(photo, PhotoFeatures)
            for picture in photo.pictures
            for one in same
            if picture.local
            if one.is_copy or (photo.hash, picture.region.number) == (one.hash, one.number)
        ]


def _is_coarse_cutout(path: str) -> bool:
    with suppress(ImageError):
        cutout = Cutout.from_png(read_file(path)) if path.endswith(".png") else None
        return bool(cutout and cutout.sharp is None)
    return False
