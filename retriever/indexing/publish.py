"""Make the next references and their models visible to queries, in one transaction."""

from dataclasses import replace
from uuid import uuid4

import numpy as np

from retriever.arrays import Array
from retriever.classify.model import ClassModel
from retriever.classify.novelty import Novelty
from retriever.extraction.recipe import Recipe
from retriever.grading.conditions import Conditions
from retriever.indexing.fitting import AMENDED_FROM, AMENDED_SHARE, Update, appended, rebuilt
from retriever.progress import Progress
from retriever.search.kohonen import KohonenMap
from retriever.search.lists import EXACT_UP_TO, Quantizer
from retriever.search.metric import Metric
from retriever.search.neighbours import Reference
from retriever.search.space import Space
from retriever.store import changes, documents, lessons, lists, references, vectors
from retriever.store.database import Store
from retriever.store.records import State

REFIT_SHARE = 0.2


def publish(
    store: Store,
    recipe: Recipe,
    classifier: str,
    everything: bool,
    is_thorough: bool,
    progress: Progress,
) -> tuple[list[Reference], int]:
    """Return the references that arrived, and how many pictures left the index.

    `everything` says that the recipe is not the published one. Unless it `is_thorough`, a few
    changes are only added to the models, and the next thorough run fits those again.
    Fitting happens outside any transaction, so that queries and corrections do not wait for it.
    """
    with store.reading() as db:
        old = documents.find(db, State)
        arriving, leaving = ([], {}) if everything else changes.difference(db, recipe.framing)
    specs = recipe.specs
    state = State(uuid4().hex, [*specs.values()], [*specs], recipe.framing, classifier, 0, 0)
    update: Update | None
    if everything or old is None or _weights(old) != _weights(state):
        update = rebuilt(store, state, recipe, progress)
    else:
        state = _carried_over(old, state, arriving, leaving)
        # Another classifier, white level or release must be tested afresh.
        is_retuned = old.is_migrated or old.classifier != classifier or old.framing != state.framing
        is_large = min(state.images, state.fitted) > EXACT_UP_TO
        is_behind = old.untested or (old.changes and not is_large)
        if not (arriving or leaving or is_retuned or (is_thorough and is_behind)):
            update = None
        elif _keeps_layout(state, is_quick=not (is_thorough or is_retuned)):
            progress("Fitting", 0, 0)
            may_amend = not is_retuned and not (is_thorough and state.untested)
            update = appended(store, state, arriving, leaving, may_amend)
        else:
            update = rebuilt(store, state, recipe, progress)
    placed = update.layout.filed(update.points) if update and update.layout else None
    with store.writing() as db:
        if update:
            _write(store, update, placed)
        vectors.sweep(db, recipe.framing, specs, everything)
        if everything:
            lessons.keep(db, specs)
    if update and everything:
        return update.arriving, max(0, (old.images if old else 0) - update.state.images)
    stayed = {key for one in arriving for key in (one.picture, one.order)}
    return arriving, sum(not stayed & {m.picture, m.order} for m in leaving.values())


def _carried_over(
    old: State, new: State, arriving: list[Reference], leaving: dict[int, Reference]
) -> State:
    """With the counts of what has changed since the models were last fitted, and tested."""
    labelled = (sum(bool(one.label) for one in side) for side in (arriving, leaving.values()))
    return replace(
        new,
        images=old.images + len(arriving) - len(leaving),
        fitted=old.fitted,
        changes=old.changes + max(len(arriving), len(leaving)),
        untested=old.untested + max(labelled),
        metric_gain=old.metric_gain,
    )


def _keeps_layout(state: State, is_quick: bool) -> bool:
    """Whether so little has changed that the space, the map and the lists can stay."""
    size = min(state.images, state.fitted)
    if size > EXACT_UP_TO:
        return state.changes <= REFIT_SHARE * state.fitted
    return is_quick and size > AMENDED_FROM and state.changes <= AMENDED_SHARE * state.fitted


def _weights(state: State) -> list[float | None]:
    return [spec.weight for spec in state.descriptors]


def _write(store: Store, update: Update, placed: tuple[Array, Array, Array] | None) -> None:
    with store.writing() as db:
        models: list[object] = [update.state]
        if grader := update.grader:
            models += filter(None, [grader.novelty, grader.model, grader.conditions])
        if grader or update.leaving is None:
            documents.discard(db, Novelty, ClassModel, Conditions)
        if update.leaving is None:
            references.clear(db)
            documents.discard(db, Space, Metric, KohonenMap, Quantizer)
            models += vars(update.layout).values() if update.layout else ()
        for model in models:
            documents.save(db, model)
        if placed is None:
            return
        cells, homes, codes = placed
        first = references.next_id(db)
        touched = references.delete(db, update.leaving or []) | set(homes.tolist())
        references.add(db, first, update.arriving, update.points, cells, homes)
        by_list = np.argsort(homes, kind="stable")
        ordered = homes[by_list]
        for number in sorted(touched):
            rows = by_list[slice(*np.searchsorted(ordered, [number, number + 1]))]
            ids, coded = first + rows, codes[rows]
            for _, old_ids, old_codes in list(lists.read(db, [number])):
                stays = ~np.isin(old_ids, update.leaving or [])
                ids = np.concatenate([old_ids[stays], ids])
                coded = np.concatenate([old_codes.reshape(-1, codes.shape[1])[stays], coded])
            lists.write(db, number, ids, coded)
