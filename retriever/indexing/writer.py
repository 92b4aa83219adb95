"""The ways to change an index: add folders, take images out, and publish labels."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

from retriever.descriptors.contract import reads_words
from retriever.descriptors.specs import AUTO, DescriptorSpec, parse
from retriever.errors import PluginError, WeightsError
from retriever.extraction.recipe import Recipe
from retriever.imaging.framing import Framing
from retriever.indexing.choosing import FAST, choose
from retriever.indexing.describing import date_migrated
from retriever.indexing.finishing import Finishing, Unworkable, is_new, offline_roots, read_again
from retriever.indexing.lessons import with_newest_lessons
from retriever.indexing.placement import Placement
from retriever.indexing.request import IndexOptions
from retriever.indexing.scenes import are_unlabelled_scenes
from retriever.labelling.renaming import rename
from retriever.progress import Progress
from retriever.results import IndexRun
from retriever.spelling import classes_named
from retriever.store import classes, corrections, documents, files, lessons, rereading
from retriever.store.database import Store
from retriever.store.records import Settings, State
from retriever.syncing.removal import take_out
from retriever.syncing.sync import sync
from retriever.text import as_label, counted, listed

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
        is_naming = request.preset or request.descriptors
        before = self._published.descriptors if self._published and is_naming else []
        with closing(Placement(request.workers, request.scheduler)) as where:
            run = self._add(request, where)
        with self._store.reading() as db:
            return _noting(_given_up(before, documents.load(db, Settings).descriptors), run)

    def _add(self, request: IndexOptions, where: Placement) -> IndexRun:
        settings = request.over(self._stored)
        self._progress("Getting ready", 0, 0)
        if not self._published:
            where.warm_up(request.folders, settings.exclude)
        can_choose = settings.is_choosing and self._has_weights(FAST, "classic")
        if settings.is_choosing:
            standing_in = parse(FAST) if can_choose else settings.descriptors or parse("classic")
            settings = replace(settings, descriptors=standing_in)
        settings, recipe = self._prepared(settings)
        self._progress("Scanning", 0, 0)
        labels = request.labels, request.label and as_label(request.label)
        everything = is_new(self._published, recipe)
        notes = sync(self._store, request.folders, settings, *labels, everything)
        if request.preset == AUTO or not (self._published or settings.framing.is_scene):
            settings, recipe = self._with_chosen_framing(settings, where)
        read_again(self._store, rereading.outdated, recipe.framing)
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
        except (PluginError, Unworkable):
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
            recipe = with_newest_lessons(self._store, recipe)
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
        recipe = with_newest_lessons(
            self._store, Recipe.of(settings.descriptors, framing, self._plugins)
        )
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
        with self._store.reading() as db:
            return lessons.known_to(db, recipe, used.definitions), used.classifier

    def _has_weights(self, preset: str, otherwise: str) -> bool:
        """Whether the preset's networks, and every image to use them on, can be had."""
        if offline_roots(self._store):
            return False
        try:
            Recipe.of(parse(preset), Framing(), ())
        except WeightsError as error:
            log.warning("%s Until then this index uses the preset %s.", error, otherwise)
            return False
        return True

    def _finish(
        self,
        recipe: Recipe,
        classifier: str,
        where: Placement | None = None,
        is_thorough: bool = False,
    ) -> IndexRun:
        with closing(Placement()) as own:
            how = self._plugins, where or own, is_thorough, self._progress
            return Finishing(self._store, self._published, *how).run(recipe, classifier)


def _given_up(before: Sequence[DescriptorSpec], now: Sequence[DescriptorSpec]) -> list[str]:
    """A note on the descriptors and parameters that were not named again."""
    by_name, lost = {spec.name: spec for spec in now}, []
    for old in before:
        if not (new := by_name.get(old.name)):
            lost.append(f"{old.spelled} was dropped")
        elif dict(old.parameters).keys() - dict(new.parameters).keys():
            lost.append(f"{old.spelled} became {new.spelled}")
    way_back = "To have one back, pass it as in --descriptors +NAME."
    return [f"Of the descriptors, {listed(lost)}. {way_back}"] if lost else []


def _noting(notes: list[str], run: IndexRun) -> IndexRun:
    return replace(run, notes=notes + run.notes)
