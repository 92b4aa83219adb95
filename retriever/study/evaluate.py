"""Test the index on held-out folds, or on a labelled folder."""

import os
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from retriever.answering.matching import as_match
from retriever.answering.query import listed_tasks
from retriever.answering.snapshot import Reader
from retriever.arrays import Array, squared_distances
from retriever.classify.calibration import DEFAULT_MAX_ERROR, Calibration
from retriever.classify.folds import FOLDS, Folds, make_folds, random_splits
from retriever.classify.interface import lead
from retriever.classify.methods import cross_validate
from retriever.classify.novelty import Novelty
from retriever.classify.ranking import choose_metric, fold_distances
from retriever.errors import RetrieverError, UsageError
from retriever.indexing.describe import Failure, Recipe, stacked, with_lengths_checked
from retriever.indexing.labels import Labeller
from retriever.indexing.progress import Progress
from retriever.indexing.sample import MAX_CLASSES, Sample
from retriever.indexing.workers import wherever_quicker
from retriever.results import Match, Skipped
from retriever.search.space import Space, on_sphere
from retriever.store import documents, members, vectors
from retriever.store.records import Choices, Labelling
from retriever.study.contenders import Contender, describe_members, tasks_of, union
from retriever.study.scores import Score, Trial, ranking_scores
from retriever.text import counted, listed

REPEATS = 5


@dataclass(frozen=True)
class Evaluation:
    """The index's own score first, then one for each thing compared."""

    method: str
    scores: list[Score]
    notes: list[str]
    skipped: list[Skipped]


@dataclass(frozen=True)
class _Tests:
    """A labelled folder's pictures, and their vectors by definition."""

    images: list[Match]
    vectors: dict[str, Array]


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
        labelled = members.labelled(snapshot.db)
        sample = Sample.of(labelled.values())
        if len(sample.classes) < 2:
            raise RetrieverError(
                f"Evaluating needs 2 to {MAX_CLASSES:,} classes; "
                f"the index has {len(snapshot.classes):,}."
            )
        definitions = snapshot.state.definitions
        known = dict(
            zip(
                definitions,
                vectors.matrices(snapshot.db, definitions, sample.pictures),
                strict=True,
            )
        )
        own = Contender("index", snapshot.recipe, snapshot.state.classifier)
    contenders = [own, *(Contender.parse(spec, own, reader) for spec in compare)]
    tasks = tasks_of(reader, sample.members)
    if (lacking := union(contenders, without=definitions)).choices:
        known |= describe_members(lacking, sample.members, tasks, progress)
    spaces = {own.recipe: snapshot.space}
    spaces |= {one.recipe: one.space(known) for one in contenders if one.recipe != own.recipe}
    points = {one.recipe: spaces[one.recipe].project(one.matrices(known)) for one in contenders}
    # Holding out one contender's neighbours alone would handicap that one.
    joint = np.hstack([on_sphere(part) for part in points.values()])
    folds = make_folds(joint, sample.labels, sample.groups)
    if not len(folds.tested):
        raise RetrieverError(
            "No class has a second photo to hold out. Add photos, and index again."
        )

    notes, skipped, tests = [], list[Skipped](), None
    method = f"{FOLDS} folds of runs, with twins and neighbours held out too"
    if len(sample.members) < len(labelled):
        notes.append(
            f"Fitted on a sample of {len(sample.members):,} of {len(labelled):,} references."
        )
    if folder:
        tests = _read_folder(reader, folder, union(contenders), known, notes, skipped, progress)
        method = f"the labelled folder {folder}"
    elif split:
        method = f"{REPEATS} random {split}:{100 - split} splits"
        notes.append("Random splits flatter a reference that has runs of similar photos.")
    scores, base = [], None
    for done, one in enumerate(contenders):
        progress("Testing", done, len(contenders))
        trial, classifier, classify_ms = _trial(
            one, spaces[one.recipe], known, sample, folds, split, tests
        )
        describe_ms = one.describe_ms(list(tasks.values()))
        scores.append(
            Score.of(trial, base, one.name, one.recipe.names, classifier, describe_ms, classify_ms)
        )
        base = base or trial
    return Evaluation(method, scores, notes, skipped)


def _trial(
    one: Contender,
    space: Space,
    known: dict[str, Array],
    sample: Sample,
    folds: Folds,
    split: int | None,
    tests: _Tests | None,
) -> tuple[Trial, str, float]:
    """The predictions, the classifier that `auto` became, and its milliseconds an image."""
    points = space.project(one.matrices(known))
    examples = sample.examples(space, points)
    tested = cross_validate(one.classifier, examples, folds)
    calibration = Calibration.fit(tested.scores, examples.labels, folds)
    model, metric = tested.fit(examples), choose_metric(examples, folds)[0]
    start = time.perf_counter()
    model.scores(on_sphere(space.project(one.matrices(known))))
    classify_ms = 1000 * (time.perf_counter() - start) / len(points)
    names = np.array(sample.classes)

    def predictions(images: list[Match], scores: Array, evidence: Array, ranking: Array) -> Trial:
        truth, leads = np.array([image.label for image in images]), lead(scores)
        accepted = calibration.accepted(leads, DEFAULT_MAX_ERROR)
        confidence = calibration.confidence(leads)
        return Trial(
            images, truth, names[scores.argmax(axis=1)], confidence, accepted, evidence, ranking
        )

    if tests:
        new = space.project(one.matrices(tests.vectors))
        distances = squared_distances(metric.apply(new), metric.apply(points))
        truth = np.array([image.label for image in tests.images])
        ranking = ranking_scores(distances, truth, names[sample.labels])
        trial = predictions(tests.images, model.scores(on_sphere(new)), np.ones(len(new)), ranking)
        novelty = Novelty.fit(space, points, sample.labels, sample.groups)
        unknown = novelty.is_unknown(space, new, [new[:0]] * len(new))
        return replace(trial, accepted=trial.accepted & ~unknown), tested.name, classify_ms
    parts = []
    plan = random_splits(sample.labels, split / 100, REPEATS) if split else folds.each
    # Repeated splits test an image several times; it is still one piece of evidence.
    times = np.bincount(np.concatenate([fold.test for fold in plan]), minlength=len(points))
    for fold in plan:
        scores = tested.scores[fold.test]
        if split:
            scores = tested.fit(examples.only(fold.train)).scores(examples.points[fold.test])
        distances = fold_distances(examples, fold, metric.is_learned)
        ranking = ranking_scores(distances, sample.labels[fold.test], sample.labels[fold.train])
        images = [as_match(sample.members[row], 1.0) for row in fold.test]
        parts.append(
            predictions(images, scores, folds.evidence[fold.test] / times[fold.test], ranking)
        )
    return Trial.joined(parts), tested.name, classify_ms


def _read_folder(
    reader: Reader,
    folder: str,
    recipe: Recipe,
    known: dict[str, Array],
    notes: list[str],
    skipped: list[Skipped],
    progress: Progress,
) -> _Tests:
    """Describe the folder's labelled images. Its subfolders are read as the index's were."""
    if not os.path.isdir(folder):
        raise RetrieverError(f"There is no folder at {folder}.")
    found = list(listed_tasks(folder))
    skipped += [one for one in found if isinstance(one, Skipped)]
    tasks = {
        Path(one[0]).relative_to(folder).as_posix(): one for one in found if isinstance(one, tuple)
    }
    with reader.current() as snapshot:
        mode = documents.load(snapshot.db, Choices).labels
        indexed = {shot.hash for shot in members.shots(snapshot.db)}
    labeller = Labeller(Labelling("path" if mode == "none" else mode), tasks)
    chosen = [
        (path, labeller(name)[0], task) for name, (path, task) in tasks.items() if labeller(name)[0]
    ]
    lengths = [known[definition].shape[1] for definition in recipe.definitions]
    images, rows, in_both = [], [], []
    outcomes = wherever_quicker(recipe, [task for _, _, task in chosen])
    for done, ((path, label, _), outcome) in enumerate(zip(chosen, outcomes, strict=True), 1):
        progress("Describing", done, len(chosen))
        outcome = with_lengths_checked(outcome, recipe.names, lengths)
        if isinstance(outcome, Failure):
            skipped.append(Skipped(path, outcome.cause))
            continue
        in_both += [path] if outcome.hash in indexed else []
        for item in (item for item in outcome.items if not item.flaw):
            number = item.region.number or None
            images.append(
                Match(
                    os.path.abspath(path),
                    label,
                    1.0,
                    number,
                    box=item.region.box if number else None,
                )
            )
            rows.append(item.vectors)
    if not images:
        raise RetrieverError(f"{folder} has no readable image in a subfolder that names its class.")
    if in_both:
        notes.append(
            f"{counted(len(in_both), 'image')} of the folder also in the index, which flatters "
            f"the result: {listed(in_both, 3)}"
        )
    if strangers := sorted({str(image.label) for image in images} - set(snapshot.classes)):
        notes.append(f"The index has no class {listed(strangers)}, so those images count as wrong.")
    if unlabelled := len(tasks) - len(chosen):
        notes.append(f"Left out {counted(unlabelled, 'image')} with no label.")
    return _Tests(images, dict(zip(recipe.definitions, stacked(rows, lengths), strict=True)))
