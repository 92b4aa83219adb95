"""Test the index on held-out folds, or on a labelled folder."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from retriever.answering.query import cases
from retriever.answering.snapshot import Reader
from retriever.classify.folds import FOLDS, random_splits
from retriever.errors import RetrieverError, UsageError
from retriever.extraction.features import stacked, vectors_in
from retriever.grading.grader import Case
from retriever.grading.sample import MAX_CLASSES
from retriever.progress import Progress, reported
from retriever.results import Skipped
from retriever.search.neighbours import Neighbours
from retriever.search.space import on_sphere
from retriever.store import references
from retriever.study.contenders import Contender, union
from retriever.study.detection import Detection, detection
from retriever.study.field import Field
from retriever.study.holdout import Holdout, read_holdout
from retriever.study.relearning import Relearned
from retriever.study.scores import LEARNED_RECALL, Score, Trial
from retriever.study.trials import REPEATS, Bench, Plan, best, held_out
from retriever.text import listed


@dataclass(frozen=True)
class Evaluation:
    """The index's own score first, then one for each thing compared.

    `folder` and `split` are as they were asked for, and `method` has them in words. An index of
    one class has a `detection` in place of `scores`.
    """

    method: str
    scores: list[Score]
    notes: list[str]
    skipped: list[Skipped]
    folder: str | None = None
    split: int | None = None
    detection: Detection | None = None


def evaluate(
    reader: Reader,
    folder: str | None,
    compare: Sequence[str],
    split: int | None,
    progress: Progress,
) -> Evaluation:
    if split is not None and (folder or not 0 < split < 100):
        raise UsageError("--split takes the percentage to train on, such as 80, and no folder.")
    with reader.current() as snapshot:
        labelled, count = sum(references.label_counts(snapshot.db).values()), len(snapshot.classes)
    if not count:
        raise RetrieverError(
            "Evaluating needs classes, and the index has no labels. If all its images are good "
            "ones, run 'retriever index FOLDER --label good'."
        )
    if count > MAX_CLASSES:
        raise RetrieverError(
            f"Evaluating takes up to {MAX_CLASSES:,} classes; the index has {count:,}."
        )
    if count == 1:
        if compare or split:
            raise UsageError("--compare and --split need an index of two classes or more.")
        found, notes, skipped = detection(reader, folder, progress)
        method = f"the labelled folder {folder}" if folder else "references held out in runs"
        return Evaluation(method, [], notes, skipped, folder, detection=found)

    field = Field.of(reader, compare, progress)
    sample, notes, tests, relearned = field.sample, [], None, None
    plan = Plan(field.folds, random_splits(sample.labels, split / 100, REPEATS) if split else [])
    method = f"{FOLDS} folds of runs, with twins and neighbours held out too"
    if len(sample.references) < labelled:
        notes.append(
            f"Fitted on a sample of {len(sample.references):,} of {labelled:,} references."
        )
    if len({tuple(one.recipe.specs) for one in field.contenders}) > 1 and not (folder or split):
        notes.append(
            "These folds hold out the neighbours by all the compared descriptors, so the index's "
            "figures differ a little from its own."
        )
    recipe = union(field.contenders)
    if folder:
        lengths = {definition: matrix.shape[1] for definition, matrix in field.known.items()}
        recipe = replace(recipe, local=field.snapshot.query_recipe.local)
        tests = read_holdout(reader, folder, recipe, lengths, progress)
        notes += tests.notes
        if strangers := sorted({str(one.label) for one in tests.images} - set(sample.classes)):
            notes.append(
                f"The index has no class {listed(strangers)}, so those images count as wrong."
            )
        method = f"the labelled folder {folder}"
    elif recipe.learners:
        relearned = Relearned.of(recipe, sample, plan, field.tasks, progress)
    if split:
        method = f"{REPEATS} random {split}:{100 - split} splits"
        notes.append("Random splits flatter a reference that has runs of similar photos.")
    scores, base = [], None
    for one in reported(field.contenders, progress, "Testing", len(field.contenders)):
        benches = {field.bench(each, relearned): weight for weight, each in one.weighed().items()}
        chosen = best([*benches])
        trial = _on_folder(reader, chosen, tests) if tests else held_out([*benches], plan)
        scores.append(replace(_score(field, one, chosen, trial, base), weight=benches[chosen]))
        base = base or trial
    if missed := [
        one.name for one in scores[0].classes if one.count and (one.recall or 0) <= LEARNED_RECALL
    ]:
        notes.append(
            f"Half or more of {listed(missed)} is taken for another class. Photograph more."
        )
    return Evaluation(method, scores, notes, tests.skipped if tests else [], folder, split)


def _on_folder(reader: Reader, bench: Bench, tests: Holdout) -> Trial:
    def cases_of(nearest: list[Neighbours]) -> list[Case]:
        with reader.store.reading() as db:
            return cases(db, tests.photos, nearest)

    space = bench.grader.space
    points = space.project(stacked(vectors_in(tests.photos), space.lengths))
    return bench.on_new(tests.images, points, cases_of)


def _score(field: Field, one: Contender, bench: Bench, trial: Trial, base: Trial | None) -> Score:
    model = bench.grader.model
    assert model
    start = time.perf_counter()
    model.classifier.scores(on_sphere(bench.grader.space.project(field.known)))
    classify_ms = 1000 * (time.perf_counter() - start) / len(bench.points)
    describe_ms = one.describe_ms(list(field.tasks.values()))
    return Score.of(trial, base, one.name, one.recipe.names, model.method, describe_ms, classify_ms)
