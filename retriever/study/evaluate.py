"""Test the index on held-out folds, or on a labelled folder."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from retriever.answering.query import cases
from retriever.answering.snapshot import Reader
from retriever.classify.folds import FOLDS, make_folds
from retriever.errors import RetrieverError, UsageError
from retriever.extraction.features import stacked, vectors_in
from retriever.grading.grader import Case, Grader
from retriever.grading.sample import MAX_CLASSES
from retriever.progress import Progress, reported
from retriever.results import Skipped
from retriever.search.neighbours import Neighbours
from retriever.search.space import Space, on_sphere
from retriever.store import references, vectors
from retriever.store.evidence import evidence_for
from retriever.study.contenders import Contender, describe_references, tasks_of, union
from retriever.study.holdout import Holdout, read_holdout
from retriever.study.scores import LEARNED_RECALL, Score
from retriever.study.trials import REPEATS, Bench
from retriever.text import listed


@dataclass(frozen=True)
class Evaluation:
    """The index's own score first, then one for each thing compared.

    `folder` and `split` are as they were asked for, and `method` has them in words.
    """

    method: str
    scores: list[Score]
    notes: list[str]
    skipped: list[Skipped]
    folder: str | None = None
    split: int | None = None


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
        labelled = sum(references.label_counts(snapshot.db).values())
        sample = references.sample(snapshot.db)
        if len(sample.classes) < 2:
            raise RetrieverError(
                f"Evaluating needs 2 to {MAX_CLASSES:,} classes; "
                f"the index has {len(snapshot.classes):,}."
            )
        known = vectors.matrices(snapshot.db, snapshot.state.definitions, sample.pictures)
        evidence = evidence_for(snapshot.db, snapshot.state, sample)
        own = Contender("index", snapshot.recipe, snapshot.state.classifier)
    contenders = [own, *(Contender.parse(spec, own, reader) for spec in compare)]
    tasks = tasks_of(reader, sample.references)
    if (lacking := union(contenders, without=known)).specs:
        known |= describe_references(lacking, sample.references, tasks, progress)
    spaces = {tuple(own.recipe.specs): snapshot.space}
    for one in (one for one in contenders if tuple(one.recipe.specs) not in spaces):
        spaces[tuple(one.recipe.specs)] = Space.fit(one.recipe.traits(), known)
    # Holding out one contender's neighbours alone would handicap that one.
    joint = np.hstack([on_sphere(space.project(known)) for space in spaces.values()])
    folds = make_folds(joint, sample.labels, sample.groups)
    if not len(folds.tested):
        raise RetrieverError(
            "No class has a second photo to hold out. Add photos, and index again."
        )

    notes, tests = [], None
    method = f"{FOLDS} folds of runs, with twins and neighbours held out too"
    if len(sample.references) < labelled:
        notes.append(
            f"Fitted on a sample of {len(sample.references):,} of {labelled:,} references."
        )
    if len(spaces) > 1 and not (folder or split):
        notes.append(
            "These folds hold out the neighbours by all the compared descriptors, so the index's "
            "figures differ a little from its own."
        )
    if folder:
        lengths = {definition: matrix.shape[1] for definition, matrix in known.items()}
        recipe = replace(union(contenders), local=snapshot.query_recipe.local)
        tests = read_holdout(reader, folder, recipe, lengths, progress)
        notes += tests.notes
        method = f"the labelled folder {folder}"
    elif split:
        method = f"{REPEATS} random {split}:{100 - split} splits"
        notes.append("Random splits flatter a reference that has runs of similar photos.")
    scores, base = [], None
    for one in reported(contenders, progress, "Testing", len(contenders)):
        space = spaces[tuple(one.recipe.specs)]
        points = space.project(known)
        grader = Grader.fit(
            one.classifier,
            space,
            sample,
            points,
            evidence if one is own else replace(evidence, checks={}),
            folds,
        )
        bench = Bench(replace(grader, good=snapshot.grader.good), sample, points, folds)
        if tests:
            new = space.project(stacked(vectors_in(tests.photos), space.lengths))
            trial = bench.on_new(tests.images, new, partial(_cases, reader, tests))
        else:
            trial = bench.held_out(split)
        assert grader.model
        start = time.perf_counter()
        grader.model.classifier.scores(on_sphere(space.project(known)))
        classify_ms = 1000 * (time.perf_counter() - start) / len(points)
        times = one.describe_ms(list(tasks.values())), classify_ms
        scores.append(
            Score.of(trial, base, one.name, one.recipe.names, grader.model.method, *times)
        )
        base = base or trial
    if missed := [
        one.name for one in scores[0].classes if one.count and (one.recall or 0) <= LEARNED_RECALL
    ]:
        notes.append(
            f"Half or more of {listed(missed)} is taken for another class. Photograph more."
        )
    return Evaluation(method, scores, notes, tests.skipped if tests else [], folder, split)


def _cases(reader: Reader, tests: Holdout, nearest: list[Neighbours]) -> list[Case]:
    with reader.store.reading() as db:
        return cases(db, tests.photos, nearest)
