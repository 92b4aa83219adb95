"""Test the index on held-out folds, or on a labelled folder."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from retriever.answering.matching import as_match
from retriever.answering.snapshot import Reader
from retriever.arrays import Array, squared_distances
from retriever.classify.calibration import DEFAULT_MAX_ERROR, Calibration
from retriever.classify.folds import FOLDS, Folds, make_folds, random_splits
from retriever.classify.interface import lead
from retriever.classify.methods import cross_validate
from retriever.classify.novelty import Novelty
from retriever.classify.ranking import choose_metric, fold_distances
from retriever.errors import RetrieverError, UsageError
from retriever.indexing.progress import Progress
from retriever.indexing.sample import MAX_CLASSES, Sample
from retriever.results import Match, Skipped
from retriever.search.space import Space, on_sphere
from retriever.store import members, vectors
from retriever.study.contenders import Contender, describe_members, tasks_of, union
from retriever.study.holdout import Holdout, read_holdout
from retriever.study.scores import Score, Trial, ranking_scores

REPEATS = 5


@dataclass(frozen=True)
class Evaluation:
    """The index's own score first, then one for each thing compared."""

    method: str
    scores: list[Score]
    notes: list[str]
    skipped: list[Skipped]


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
        labelled = sum(members.label_counts(snapshot.db).values())
        sample = Sample.published(snapshot.db)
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
    if len(sample.members) < labelled:
        notes.append(f"Fitted on a sample of {len(sample.members):,} of {labelled:,} references.")
    if len(points) > 1 and not (folder or split):
        notes.append(
            "These folds hold out the neighbours by all the compared descriptors, so the index's "
            "figures differ a little from its own."
        )
    if folder:
        tests = read_holdout(reader, folder, union(contenders), known, notes, skipped, progress)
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
    tests: Holdout | None,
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
