"""Fit the models to the next references: from scratch, or only as far as appending needs."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from retriever.arrays import Array, chunks, evenly
from retriever.classify.amending import amended
from retriever.classify.folds import make_folds
from retriever.classify.interface import Examples
from retriever.classify.model import ClassModel
from retriever.classify.novelty import Novelty
from retriever.classify.ranking import choose_metric
from retriever.extraction.recipe import Recipe
from retriever.grading.conditions import Conditions
from retriever.grading.grader import Grader
from retriever.grading.sample import SAMPLE_SIZE, Sample
from retriever.grading.unseen import testing_unseen
from retriever.indexing.inspecting import inspect_enough
from retriever.progress import Progress, quietly
from retriever.search.kohonen import KohonenMap
from retriever.search.lists import EXACT_UP_TO, TRAINING_POINTS_A_LIST, Quantizer, list_count
from retriever.search.metric import Metric
from retriever.search.neighbours import Reference
from retriever.search.space import Space, on_sphere
from retriever.store import changes, documents, lessons, references, vectors
from retriever.store.database import Store
from retriever.store.evidence import evidence_for
from retriever.store.records import State

MAP_SAMPLE_SIZE = 6000
# Up to this many references, everything is fitted again in about half a second.
AMENDED_FROM = 600
# So small a share of changes moves the scaling and the thresholds by less than chance does.
AMENDED_SHARE = 0.03


@dataclass(frozen=True)
class Layout:
    """What decides where a reference is filed. It stays while a large index is appended to."""

    space: Space
    metric: Metric
    kohonen: KohonenMap
    quantizer: Quantizer

    def filed(self, arriving: Array) -> tuple[Array, Array, Array]:
        """Each point's cell on the map, its FAISS list, and its code."""
        cells, lists = np.zeros((2, len(arriving)), int)
        codes = np.zeros((len(arriving), self.quantizer.code_size), np.uint8)
        for part in chunks(len(arriving)):
            points = arriving[part].astype(np.float32)
            cells[part] = self.kohonen.distances(points).argmin(axis=1)
            lists[part], codes[part] = self.quantizer.encode(self.metric.apply(points))
        return cells, lists, codes


@dataclass(frozen=True)
class Update:
    """All that one publication writes. With `leaving` None, every earlier reference leaves."""

    state: State
    arriving: list[Reference]
    leaving: list[int] | None
    points: Array
    layout: Layout | None
    grader: Grader | None


def rebuilt(store: Store, state: State, recipe: Recipe, progress: Progress) -> Update:
    progress("Fitting", 0, 0)
    with store.reading() as db:
        every = sorted(changes.wanted(db, recipe.framing, everything=True))
        pictures = [one.picture for one in every]
        some = [pictures[row] for row in evenly(len(every), SAMPLE_SIZE)]
        training = vectors.matrices(db, state.definitions, some)
    fresh: dict[str, Any] = {"changes": 0, "untested": 0, "metric_gain": 0.0}
    state = replace(state, images=len(every), fitted=len(every), **fresh)
    if not every:
        return Update(state, [], None, np.zeros(0), None, None)
    space = Space.fit(recipe.traits(), training)
    points = _projected(store, space, pictures, progress)

    def spread(count: int) -> Array:
        return points[evenly(len(points), count)].astype(np.float32)

    sample = Sample.of(every)
    row_of = dict.fromkeys(sample.pictures, 0)
    row_of |= {picture: row for row, picture in enumerate(pictures) if picture in row_of}
    sampled = points[[row_of[picture] for picture in sample.pictures]].astype(np.float32)
    grader, metric, gain = _grader(store, state, space, sample, sampled), Metric(), 0.0
    # A few labelled images must not bend the search among many others.
    if grader.folds and 2 * sum(bool(one.label) for one in every) >= len(every):
        metric, gain = choose_metric(sample.examples(space, sampled), grader.folds)
    elif state.framing.is_scene:
        metric = Metric.whitening(space, spread(SAMPLE_SIZE))
    lists = list_count(len(every))
    quantizer = Quantizer.train(metric.apply(spread(TRAINING_POINTS_A_LIST * lists)), lists)
    layout = Layout(space, metric, KohonenMap.train(spread(MAP_SAMPLE_SIZE), len(every)), quantizer)
    return Update(replace(state, metric_gain=gain), every, None, points, layout, grader)


def appended(
    store: Store,
    state: State,
    arriving: list[Reference],
    leaving: dict[int, Reference],
    may_amend: bool,
) -> Update:
    """With `may_amend`, a few changes go into the classifier, and its thresholds stay."""
    with store.reading() as db:
        space, kohonen = documents.load(db, Space), documents.load(db, KohonenMap)
        layout = Layout(space, documents.load(db, Metric), kohonen, documents.load(db, Quantizer))
    points = _projected(store, space, [one.picture for one in arriving])
    update = Update(state, arriving, list(leaving), points, layout, None)
    if may_amend and (grader := _amended(store, state, space, update, leaving)):
        return replace(update, grader=grader)
    with store.reading() as db:
        sample = references.sample(db, leaving, arriving)
    sampled = _projected(store, space, sample.pictures).astype(np.float32)
    grader = _grader(store, state, space, sample, sampled)
    return replace(update, state=replace(state, untested=0), grader=grader)


def _amended(
    store: Store, state: State, space: Space, update: Update, leaving: dict[int, Reference]
) -> Grader | None:
    """None where the changes are too many, or a class comes, goes or is first tested."""
    with store.reading() as db:
        model, counts = documents.find(db, ClassModel), Counter(references.label_counts(db))
        gone, conditions = references.points(db, list(leaving)), documents.find(db, Conditions)
        gone = gone.reshape(len(leaving), space.width)
        novelty = documents.load(db, Novelty).without(gone)
    sides = (list(leaving.values()), gone), (update.arriving, update.points.astype(np.float32))
    went, came = (Counter(filter(None, (one.label for one in side))) for side, _ in sides)
    if not went and not came:
        return Grader(space, model.classes if model else [], novelty, model, conditions)
    if not model or not (tested := len(model.calibration.truth)) > AMENDED_FROM:
        return None
    is_same = sorted(counts + came - went) == model.classes
    if state.untested > AMENDED_SHARE * tested or not is_same or came.keys() & model.untested:
        return None

    def examples(side: list[Reference], points: Array) -> Examples:
        rows = [row for row, one in enumerate(side) if one.label]
        labels = np.array([model.classes.index(str(side[row].label)) for row in rows], int)
        return Examples(on_sphere(points[rows]), labels, model.classes, space.columns)

    if not (classifier := amended(model.classifier, *(examples(*side) for side in sides))):
        return None
    return Grader(space, model.classes, novelty, replace(model, classifier=classifier), conditions)


def _projected(
    store: Store, space: Space, pictures: Sequence[int], progress: Progress = quietly
) -> Array:
    points = np.empty((len(pictures), space.width), np.float16)
    for part in chunks(len(pictures)):
        with store.reading() as db:
            matrices = vectors.matrices(db, space.lengths, pictures[part])
        points[part] = space.project(matrices)
        if len(pictures) > EXACT_UP_TO:
            progress("Fitting", part.start, len(pictures))
    return points


def _grader(store: Store, state: State, space: Space, sample: Sample, points: Array) -> Grader:
    inspect_enough(store, state.framing, sample)
    with store.reading() as db:
        evidence = evidence_for(db, state, sample)
        seen, folds = lessons.seen(db, state.definitions, sample.references), None
    if seen.any():
        folds = testing_unseen(make_folds(on_sphere(points), sample.labels, sample.groups), seen)
    return Grader.fit(state.classifier, space, sample, points, evidence, folds)
