"""The ways to change an index: add folders, take images out, and publish labels."""

import logging
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

from retriever.classify.model import ClassModel
from retriever.defects.finder import Finder
from retriever.descriptors.contract import reads_words
from retriever.descriptors.specs import AUTO, parse
from retriever.errors import PluginError, RetrieverError, WeightsError
from retriever.extraction.recipe import Recipe
from retriever.grading.sample import MAX_CLASSES
from retriever.imaging.depth import white_level
from retriever.imaging.framing import Framing
from retriever.indexing.choosing import FAST, choose
from retriever.indexing.describing import (
    date_migrated,
    describe_waiting,
    measure_migrated,
)
from retriever.indexing.good_class import update_finder
from retriever.indexing.placement import Placement
from retriever.indexing.publish import publish
from retriever.indexing.request import IndexOptions
from retriever.indexing.scenes import are_unlabelled_scenes
from retriever.labelling.photos import keep_copies
from retriever.labelling.renaming import rename
from retriever.progress import Progress
from retriever.results import IndexRun, Skipped
from retriever.spelling import classes_named
from retriever.store import changes, classes, corrections, documents, files, references, rereading
from retriever.store.database import Database, Store
from retriever.store.records import Settings, State
from retriever.syncing.removal import take_out
from retriever.syncing.survey import is_offline
from retriever.syncing.sync import sync
from retriever.text import as_label, counted, listed, name_of

log = logging.getLogger("retriever")


class Writer:
    """Changes one index. Use it only while holding `Store.sole_writer`."""

    def __init__(self, store: Store, plugins: Sequence[Path], progress: Progress) -> None:
        self._store, self._plugins, self._progress = store, plugins, progress
        with store.reading() as db:
            documents.verify(db)
            self._stored = documents.find(db, Settings) or Settings()
            self._published = documents.find(db, State)

    def add(self, request: IndexOptions) -> IndexRun:
        settings = request.over(self._stored)
        self._progress("Getting ready", 0, 0)
        can_choose = settings.is_choosing and self._has_weights(FAST, "classic")
        if settings.is_choosing:
            standing_in = parse(FAST) if can_choose else settings.descriptors or parse("classic")
            settings = replace(settings, descriptors=standing_in)
        settings, recipe = self._prepared(settings)
        self._progress("Scanning", 0, 0)
        labels = request.labels, request.label and as_label(request.label)
        notes = sync(self._store, request.folders, settings, *labels, self._is_new(recipe))
        with closing(Placement(request.workers, request.scheduler)) as where:
            if request.preset == AUTO or not (self._published or settings.framing.is_scene):
                settings, recipe = self._with_chosen_framing(settings, where)
            self._read_again(rereading.outdated, recipe.framing)
            with self._undoing_what_cannot_work(settings):
                if request.good is not None:
                    self._name_good_class(request.good)
                run = _noting(notes, self._quick_ones_first(recipe, settings.classifier, where))
            date_migrated(self._store, recipe, self._progress)
            return self._with_chosen_preset(run, where) if can_choose else run

    @contextmanager
    def _undoing_what_cannot_work(self, settings: Settings) -> Iterator[None]:
        """Settings that cannot work must not stay behind to stop the next run too."""
        try:
            yield
        except (PluginError, _Unworkable):
            with self._store.writing() as db:
                old = self._stored
                documents.save(db, replace(old, labels=settings.labels, exclude=settings.exclude))
                files.forgive_references(db)
            raise

    def _with_chosen_framing(self, settings: Settings, where: Placement) -> tuple[Settings, Recipe]:
        framing = replace(settings.framing, is_scene=True).overridden()
        is_scene = framing.is_scene and are_unlabelled_scenes(self._store, where)
        settings = replace(settings, framing=replace(framing, is_scene=is_scene))
        with self._store.writing() as db:
            documents.save(db, settings.without_files())
        return self._prepared(settings)

    def _quick_ones_first(self, recipe: Recipe, classifier: str, where: Placement) -> IndexRun:
        """Describing for words is slow, so searches get the other descriptors to begin with."""
        old, first = self._published, None
        slow = {key for key in recipe.specs if reads_words(type(recipe.descriptor(key)))}
        quick = {key: spec for key, spec in recipe.specs.items() if key not in slow}
        if slow and quick and not (old and old.is_made_with(old.definitions, recipe.framing)):
            first = self._finish(replace(recipe, specs=quick), classifier, where, is_thorough=True)
            with self._store.reading() as db:
                old = self._published = documents.load(db, State)
        if old and not slow.issubset(old.definitions):
            log.warning(
                "Getting %s ready for words is slow: a few a second on each core. You can search "
                "meanwhile, and if you stop this run, the next goes on from there.",
                counted(old.images, "image"),
            )
        run = self._finish(recipe, classifier, where, is_thorough=not first)
        if not first:
            return run
        return replace(run, described=first.described, dropped=first.dropped, notes=first.notes)

    def _prepared(self, settings: Settings) -> tuple[Settings, Recipe]:
        framing = replace(settings.framing, white=(self._published or settings).framing.white)
        recipe = Recipe.of(settings.descriptors, framing, self._plugins)
        specs = recipe.specs
        return replace(settings, descriptors=list(specs.values()), definitions=list(specs)), recipe

    def _name_good_class(self, name: str) -> None:
        with self._store.writing() as db:
            spelling = classes.spelling(db)
            if good := as_label(name) and spelling(name):
                classes_named(good, sorted(spelling.classes))
            documents.save(db, replace(documents.load(db, Settings), good=good))

    def _with_chosen_preset(self, run: IndexRun, where: Placement) -> IndexRun:
        """Describe the images again, if this run calls for stronger descriptors."""
        preset, why = choose(run)
        if preset != FAST and not self._has_weights(preset, FAST):
            return run
        with self._store.reading() as db:
            self._published, settings = documents.load(db, State), documents.load(db, Settings)
        chosen = replace(settings, descriptors=parse(preset), is_choosing=False)
        settings, recipe = self._prepared(chosen)
        with self._store.writing() as db:
            documents.save(db, settings)
        if preset != FAST:
            run = replace(run, support=self._finish(recipe, settings.classifier, where).support)
        return replace(run, chosen=f"Chose the preset {preset}, since {why}.")

    def remove(self, paths: Sequence[str]) -> IndexRun:
        recipe, classifier = self._in_use()
        with self._store.writing() as db:
            before = corrections.count(db)
            for path in paths:
                take_out(db, path)
            lost = counted(before - corrections.count(db), "labelled copy", "labelled copies")
            notes = [f"That included {lost} kept in the index."] * (before > corrections.count(db))
        return _noting(notes, self._finish(recipe, classifier))

    def rename(self, old: str, new: str) -> IndexRun:
        recipe, classifier = self._in_use()
        with self._store.writing() as db:
            rename(db, old, new)
        return self._finish(recipe, classifier)

    def refit(self) -> IndexRun:
        """Publish the corrections that were saved, and any files that wait."""
        return self._finish(*self._in_use())

    def _in_use(self) -> tuple[Recipe, str]:
        """What queries use now. Only `index` goes on with choices that an interrupted run made."""
        used = self._published or self._stored
        if not used.descriptors:
            raise self._store.missing()
        if self._published:
            with self._store.writing() as db:
                files.forgive_references(db)
        recipe = Recipe.of(used.descriptors, used.framing, self._plugins, used.definitions)
        return recipe, used.classifier

    def _has_weights(self, preset: str, otherwise: str) -> bool:
        """Whether the preset's networks, and every image to use them on, can be had."""
        if self._offline_roots():
            return False
        try:
            Recipe.of(parse(preset), Framing(), ())
        except WeightsError as error:
            log.warning("%s Until then this index uses the preset %s.", error, otherwise)
            return False
        return True

    def _offline_roots(self) -> list[str]:
        with self._store.reading() as db:
            return [
                one.path
                for one in files.roots(db)
                if is_offline(one.path) and files.under(db, one.id)
            ]

    def _is_new(self, recipe: Recipe) -> bool:
        old = self._published
        return not old or not old.is_made_with(recipe.specs, recipe.framing)

    def _read_again(
        self, find: Callable[[Database, Framing], list[tuple[int, str]]], framing: Framing
    ) -> None:
        """Photos on a drive that is unplugged keep their vectors until it is back."""
        with self._store.writing() as db:
            there = [photo for photo, path in find(db, framing) if os.path.isfile(path)]
            rereading.retire(db, there)

    def _with_white(self, recipe: Recipe) -> Recipe:
        """With the white level that the references call for, once all of them have been read."""
        with self._store.reading() as db:
            if recipe.framing.white is None and rereading.outdated(db, recipe.framing):
                return recipe
            white = white_level(rereading.peaks(db, recipe.framing))
        return replace(recipe, framing=replace(recipe.framing, white=white))

    def _finish(
        self,
        recipe: Recipe,
        classifier: str,
        where: Placement | None = None,
        is_thorough: bool = False,
    ) -> IndexRun:
        store, everything = self._store, self._is_new(recipe)
        where = where or Placement()
        before = self._published.images if self._published else 0
        if everything and before and (offline := self._offline_roots()):
            raise _Unworkable(
                f"Other descriptors or another scale need every image, but {listed(offline)} is "
                "missing or empty. Plug it in, or take it out with 'retriever remove'."
            )
        # A new deep photo may be brighter than the white so far, so at first it is only measured.
        measuring = replace(recipe, framing=replace(recipe.framing, white=None))
        tally = describe_waiting(store, measuring, everything, where, self._progress)
        if self._published and self._published.is_migrated:
            measure_migrated(store, recipe)
        notes = tally.notes(recipe.framing)
        # Now that the files are read: their white level, and the copies that their labels need.
        white, recipe = recipe.framing.white, self._with_white(recipe)
        self._read_again(rereading.under_other_white, recipe.framing)
        if is_relit := bool(before and white and recipe.framing.white != white):
            notes.append(
                f"White in deep photos is now {recipe.framing.white:,.0f}, not {white:,.0f}."
            )
        keep_copies(store, recipe.framing, everything=is_relit)
        with store.writing() as db:
            corrections.follow_files(db)
            corrections.enlist_kept(db)
        describe_waiting(store, recipe, everything, where, self._progress)
        with store.reading() as db:
            skipped, unsupported = files.troubles(db)
            overruled = corrections.overruling_new_files(db)
            if everything and not any(changes.wanted(db, recipe.framing, everything=True)):
                raise _Unworkable(_nothing_usable(skipped, unsupported))
        arrived, dropped = publish(
            store, recipe, classifier, everything, is_thorough, self._progress
        )
        notes += update_finder(
            store, recipe, self._plugins, is_thorough, where.count, self._progress
        )
        with store.reading() as db:
            finder = documents.find(db, Finder)
            images, class_count = documents.load(db, State).images, len(references.label_counts(db))
            model = documents.find(db, ClassModel)
            clashes = references.disagreements(db, (one.picture for one in arrived if one.label))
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
        support = model.support() if model else None
        return IndexRun(
            images,
            class_count,
            tally.described,
            dropped,
            skipped,
            unsupported,
            notes,
            support,
            finder.good if finder else None,
        )


def _noting(notes: list[str], run: IndexRun) -> IndexRun:
    return replace(run, notes=notes + run.notes)


def _nothing_usable(skipped: list[Skipped], unsupported: list[str]) -> str:
    if skipped:
        return f"No image could be read. {listed([str(one) for one in skipped], 3)}."
    if unsupported:
        return f"Found only picture types that retriever cannot read: {listed(unsupported, 3)}."
    return "No object was found in any photo. Objects need a plain ground around them."


class _Unworkable(RetrieverError):
    """The new choices cannot be carried out on these images."""
