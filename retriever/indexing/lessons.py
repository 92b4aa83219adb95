"""Fit the descriptors that learn, when they are new or the reference has become another."""

from collections.abc import Mapping
from dataclasses import replace

from retriever.descriptors.lessons import before_learning
from retriever.extraction.recipe import Recipe
from retriever.extraction.teaching import lesson_from, shown
from retriever.grading.sample import Sample
from retriever.grading.unseen import rows_to_learn_from
from retriever.indexing.publish import REFIT_SHARE
from retriever.progress import Progress
from retriever.store import changes, documents, lessons
from retriever.store.database import Store
from retriever.store.records import Settings, State, Taught, framing_key


def with_newest_lessons(store: Store, recipe: Recipe) -> Recipe:
    """What was learned under another framing does not hold."""
    with store.reading() as db:
        stored, framing = lessons.every(db), framing_key(recipe.framing)
    return recipe.knowing(one.lesson for one in stored if one.framing == framing)


def taught(store: Store, recipe: Recipe, may_relearn: bool, progress: Progress) -> Recipe:
    """With new lessons where they are due. They are stored at once, for a run that is cut off."""
    due = recipe.untaught
    if not due and not may_relearn:
        return recipe
    with store.reading() as db:
        if not (every := list(changes.wanted(db, recipe.framing, everything=True))):
            return recipe
        sample = Sample.of(every)
        now = dict(zip(lessons.keys(db, every), (one.label for one in every), strict=True))
        if may_relearn:
            old = lessons.of(db, recipe.specs)
            due += [one.lesson.definition for one in old if _is_outdated(one, now, sample)]
        chosen = [sample.references[row] for row in rows_to_learn_from(sample)]
        keys, tasks = lessons.keys(db, chosen), lessons.tasks(db, chosen)
    if not due:
        return recipe
    progress("Learning", 0, 0)
    examples = shown(recipe, chosen, tasks)
    source = framing_key(recipe.framing), keys, [one.label for one in chosen]
    new = [
        Taught(lesson_from(recipe, key, examples), *source, sample.classes, len(now)) for key in due
    ]
    recipe = recipe.knowing([one.lesson for one in new])
    with store.writing() as db:
        state, settings = documents.find(db, State), documents.load(db, Settings)
        lessons.keep(db, [*recipe.specs, *(state.definitions if state else ())], new)
        newest = {before_learning(key): key for key in recipe.lessons}
        definitions = [newest.get(before_learning(key), key) for key in settings.definitions]
        documents.save(db, replace(settings, definitions=definitions))
    return recipe


def _is_outdated(old: Taught, now: Mapping[str, str | None], sample: Sample) -> bool:
    """Every image is then described again, so a few changes do not count."""
    pairs = zip(old.references, old.labels, strict=True)
    lost = sum(key not in now or now[key] != label for key, label in pairs)
    return (
        sample.classes != old.classes
        or lost > REFIT_SHARE * len(old.references)
        or abs(len(now) - old.count) > REFIT_SHARE * old.count
    )
