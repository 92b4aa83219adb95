"""One published state of the index, with its models loaded."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from retriever.classify.model import ClassModel
from retriever.classify.novelty import Novelty
from retriever.defects.finder import Finder
from retriever.errors import PluginError, StoreError, UsageError, WeightsError
from retriever.extraction.recipe import LocalStep, Recipe, changed_message
from retriever.grading.conditions import Conditions
from retriever.grading.grader import Grader
from retriever.search.kohonen import KohonenMap
from retriever.search.lists import Quantizer, Searcher
from retriever.search.metric import Metric
from retriever.search.space import Space
from retriever.spelling import classes_matching
from retriever.store import documents, lessons, lists, references
from retriever.store.database import Database, Store
from retriever.store.records import State

log = logging.getLogger("retriever")


class Snapshot:
    """Whatever reads `db` must do so inside `Reader.current`."""

    def __init__(self, store: Store, state: State, plugins: Sequence[Path]) -> None:
        self._store, self.state, self.plugins = store, state, plugins
        db = self.db
        self.space = documents.load(db, Space)
        self.metric = documents.load(db, Metric)
        model = documents.find(db, ClassModel)
        self.classes = model.classes if model else list(references.label_counts(db))
        novelty, conditions = documents.load(db, Novelty), documents.find(db, Conditions)
        self.finder = documents.find(db, Finder)
        good = classes_matching(self.finder.good, self.classes) if self.finder else []
        self.grader = Grader(self.space, self.classes, novelty, model, conditions, good=good)
        self._last_among: tuple[list[int], Searcher] | None = None

    @property
    def db(self) -> Database:
        return self._store.db

    @property
    def path(self) -> Path:
        return self._store.path

    @cached_property
    def searcher(self) -> Searcher:
        return self._searcher(None, 1)

    def searcher_among(self, ids: list[int]) -> Searcher:
        """One that finds only these references. The last is kept, for a folder's next batch."""
        if not self._last_among or self._last_among[0] != ids:
            self._last_among = ids, self._searcher(ids, len(ids) / self.state.images)
        return self._last_among[1]

    def _searcher(self, ids: list[int] | None, share: float) -> Searcher:
        quantizer = documents.load(self.db, Quantizer)
        return Searcher(quantizer, lambda some: lists.read(self.db, some), ids, share)

    @cached_property
    def kohonen(self) -> KohonenMap:
        return documents.load(self.db, KohonenMap)

    @cached_property
    def recipe(self) -> Recipe:
        """The installed descriptors, if they are still the ones that made the stored vectors."""
        state = self.state
        try:
            recipe = Recipe.of(state.descriptors, state.framing, self.plugins, state.definitions)
        except UsageError as error:
            raise PluginError(f"This index cannot be used as it is. {error}") from error
        with self._store.reading() as db:
            recipe = lessons.known_to(db, recipe, state.definitions)
        for stored, found in zip(state.definitions, recipe.specs, strict=True):
            _check_unchanged(stored, found)
        if untaught := recipe.untaught:
            raise PluginError(
                f"Descriptor '{recipe.specs[untaught[0]].name}' has a method fit, which this index "
                "has not run. Run 'retriever index' to compute it again."
            )
        return recipe

    @cached_property
    def query_recipe(self) -> Recipe:
        """With the step that looks for defects."""
        if not (finder := self.finder):
            return self.recipe
        try:
            step = LocalStep.of(finder.descriptor, self.plugins)
        except WeightsError as error:
            log.warning("%s Until then, defects are judged by the whole picture.", error)
            return self.recipe
        _check_unchanged(finder.definition, step.definition)
        return replace(self.recipe, local=replace(step, bank=finder.bank, is_sharp=finder.is_sharp))


def _check_unchanged(stored: str, found: str) -> None:
    if stored != found:
        raise PluginError(
            f"{changed_message(stored, found)} Run 'retriever index' to compute it again."
        )


class Reader:
    """Hands out the newest snapshot, and loads it again only after a publication."""

    def __init__(self, store: Store, plugins: Sequence[Path]) -> None:
        self.store, self.plugins = store, plugins
        self._snapshot: Snapshot | None = None

    @contextmanager
    def current(self) -> Iterator[Snapshot]:
        with self.store.reading() as db:
            state = documents.find(db, State)
            if state is None or not state.images:
                raise StoreError(
                    f"The index at {self.store.name} has no images"
                    + ("." if state else " yet: its first run has not finished.")
                    + " Run 'retriever index FOLDER'."
                )
            if self._snapshot is None or self._snapshot.state.generation != state.generation:
                self._snapshot = Snapshot(self.store, state, self.plugins)
            yield self._snapshot
