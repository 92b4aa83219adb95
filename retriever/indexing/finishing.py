"""The steps that end every change: describe what waits, publish, and say how the index stands."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from retriever.classify.model import ClassModel
from retriever.defects.finder import Finder
from retriever.errors import RetrieverError
from retriever.extraction.recipe import Recipe
from retriever.grading.sample import MAX_CLASSES
from retriever.imaging.depth import white_level
from retriever.imaging.framing import Framing
from retriever.indexing.describing import Tally, describe_waiting
from retriever.indexing.good_class import update_finder
from retriever.indexing.lessons import taught
from retriever.indexing.placement import Placement
from retriever.indexing.publish import publish
from retriever.labelling.photos import keep_copies
from retriever.progress import Progress
from retriever.results import IndexRun, Skipped
from retriever.search.neighbours import Reference
from retriever.store import changes, corrections, documents, files, references, rereading
from retriever.store.database import Database, Store
from retriever.store.records import State
from retriever.syncing.survey import is_offline
from retriever.text import counted, listed, name_of


class Unworkable(RetrieverError):
    """The new choices cannot be carried out on these images."""


@dataclass(frozen=True)
class Finishing:
    """Unless it `is_thorough`, a few changes are only added to the models that were `published`."""

    store: Store
    published: State | None
    plugins: Sequence[Path]
    where: Placement
    is_thorough: bool
    progress: Progress

    def run(self, recipe: Recipe, classifier: str) -> IndexRun:
        store, progress = self.store, self.progress
        recipe, tally, notes = self._read(recipe)
        may_relearn = self.is_thorough and bool(recipe.lessons) and not offline_roots(store)
        if (learned := taught(store, recipe, may_relearn, progress)) != recipe:
            recipe = learned
            tally.described = self._describe(recipe).described
        everything = is_new(self.published, recipe)
        with store.reading() as db:
            skipped, unsupported = files.troubles(db)
            overruled = corrections.overruling_new_files(db)
            if everything and not any(changes.wanted(db, recipe.framing, everything=True)):
                raise Unworkable(_nothing_usable(skipped, unsupported))
        arrived, dropped = publish(
            store, recipe, classifier, everything, self.is_thorough, progress
        )
        notes += update_finder(store, recipe, self.plugins, self.is_thorough, self.where, progress)
        with store.reading() as db:
            finder, model = documents.find(db, Finder), documents.find(db, ClassModel)
            images, class_count = documents.load(db, State).images, len(references.label_counts(db))
            clashes = references.disagreements(db, (one.picture for one in arrived if one.label))
        return IndexRun(
            images,
            class_count,
            tally.described,
            dropped,
            skipped,
            unsupported,
            notes + _about_labels(overruled, clashes, class_count),
            model.support() if model else None,
            finder.good if finder else None,
        )

    def _read(self, recipe: Recipe) -> tuple[Recipe, Tally, list[str]]:
        """Describe the files that wait. The recipe comes back with their white level."""
        store, before = self.store, self.published.images if self.published else 0
        if is_new(self.published, recipe) and before and (offline := offline_roots(store)):
            raise Unworkable(
                f"Other descriptors or another scale need every image, but {listed(offline)} is "
                "missing or empty. Plug it in, or take it out with 'retriever remove'."
            )
        # A new deep photo may be brighter than the white so far, so at first it is only measured.
        tally = self._describe(replace(recipe, framing=replace(recipe.framing, white=None)))
        notes = tally.notes(recipe.framing)
        # Now that the files are read: their white level, and the copies that their labels need.
        white, recipe = recipe.framing.white, self._with_white(recipe)
        read_again(store, rereading.under_other_white, recipe.framing)
        if is_relit := bool(before and white and recipe.framing.white != white):
            notes.append(
                f"White in deep photos is now {recipe.framing.white:,.0f}, not {white:,.0f}."
            )
        keep_copies(store, recipe.framing, everything=is_relit)
        with store.writing() as db:
            corrections.follow_files(db)
            corrections.enlist_kept(db)
        self._describe(recipe)
        return recipe, tally, notes

    def _describe(self, recipe: Recipe) -> Tally:
        """A descriptor that has yet to learn waits, if another can have the files read."""
        everything, untaught = is_new(self.published, recipe), recipe.untaught
        ready = {key: spec for key, spec in recipe.specs.items() if key not in untaught}
        recipe = replace(recipe, specs=ready or recipe.specs)
        return describe_waiting(self.store, recipe, everything, self.where, self.progress)

    def _with_white(self, recipe: Recipe) -> Recipe:
        """With the white level that the references call for, once all of them have been read."""
        with self.store.reading() as db:
            if recipe.framing.white is None and rereading.outdated(db, recipe.framing):
                return recipe
            white = white_level(rereading.peaks(db, recipe.framing))
        return replace(recipe, framing=replace(recipe.framing, white=white))


def is_new(published: State | None, recipe: Recipe) -> bool:
    return not published or not published.is_made_with(recipe.specs, recipe.framing)


def offline_roots(store: Store) -> list[str]:
    with store.reading() as db:
        return [
            one.path for one in files.roots(db) if is_offline(one.path) and files.under(db, one.id)
        ]


def read_again(
    store: Store, find: Callable[[Database, Framing], list[tuple[int, str]]], framing: Framing
) -> None:
    """Photos on a drive that is unplugged keep their vectors until it is back."""
    with store.writing() as db:
        there = [photo for photo, path in find(db, framing) if os.path.isfile(path)]
        rereading.retire(db, there)


def _about_labels(
    overruled: list[str], clashes: list[list[Reference]], class_count: int
) -> list[str]:
    notes = []
    if overruled:
        notes.append(
            f"Your label holds, and not the folder's, for {listed(overruled, 5)}. "
            "'retriever label FILE --forget' takes it back."
        )
    if clashes:
        pairs = [
            " = ".join(f"{name_of(*one.order)} ({one.label})" for one in same[:2])
            for same in clashes
        ]
        notes.append(f"Identical files have different labels: {listed(pairs)}")
    if class_count > MAX_CLASSES:
        notes.append(
            f"{counted(class_count, 'class', 'classes')} are too many to test, so the nearest "
            "matches vote and nothing is accepted. If the folders are no classes, pass "
            "--labels none."
        )
    return notes


def _nothing_usable(skipped: list[Skipped], unsupported: list[str]) -> str:
    if skipped:
        return f"No image could be read. {listed([str(one) for one in skipped], 3)}."
    if unsupported:
        return f"Found only picture types that retriever cannot read: {listed(unsupported, 3)}."
    return "No object was found in any photo. Objects need a plain ground around them."
