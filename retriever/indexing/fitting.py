"""Fit the models to the next members: from scratch, or only as far as appending needs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from retriever.arrays import Array, evenly
from retriever.classify.folds import make_folds
from retriever.classify.novelty import Novelty
from retriever.classify.ranking import choose_metric
from retriever.classify.vote import Vote
from retriever.indexing.progress import Progress, quietly
from retriever.indexing.recipe import Recipe
from retriever.indexing.sample import SAMPLE_SIZE, Sample
from retriever.search.kohonen import KohonenMap
from retriever.search.lists import EXACT_UP_TO, TRAINING_POINTS_A_LIST, Quantizer, list_count
from retriever.search.metric import Metric
from retriever.search.space import Space
from retriever.store import changes, documents, members, vectors
from retriever.store.database import Store
from retriever.store.records import Member, State

MAP_SAMPLE_SIZE = 6000
CHUNK = 4096


@dataclass(frozen=True)
class Layout:
    """What decides where a member is filed. It stays fixed while a large index is appended to."""

    space: Space
    metric: Metric
    kohonen: KohonenMap
    quantizer: Quantizer


@dataclass(frozen=True)
class Update:
    """All that one publication writes. With `leaving` None, every earlier member leaves."""

    state: State
    arriving: list[Member]
    leaving: list[int] | None
    points: Array
    layout: Layout | None
    judges: list[Novelty | Vote]


def rebuilt(store: Store, state: State, recipe: Recipe, progress: Progress) -> Update:
    with store.reading() as db:
        every = sorted(changes.wanted(db, recipe.framing, everything=True), key=members.order)
        pictures = [member.picture for member in every]
        some = [pictures[row] for row in evenly(len(every), SAMPLE_SIZE)]
        training = vectors.matrices(db, state.definitions, some)
    state = replace(state, images=len(every), fitted=len(every), changes=0, metric_gain=0.0)
    if not every:
        return Update(state, [], None, np.zeros(0), None, [])
    space = Space.fit(recipe.traits(), training)
    points = _projected(store, state, space, pictures, progress)

    def spread(count: int) -> Array:
        return points[evenly(len(points), count)].astype(np.float32)

    sample = Sample.of(every)
    row_of = dict.fromkeys(sample.pictures, 0)
    row_of |= {picture: row for row, picture in enumerate(pictures) if picture in row_of}
    sampled = points[[row_of[picture] for picture in sample.pictures]].astype(np.float32)
    # A few labelled images must not bend the search among many others.
    is_labelled = 2 * sum(bool(member.label) for member in every) >= len(every)
    judges, metric, gain = _judges(store, state, space, sample, sampled, with_metric=is_labelled)
    lists = list_count(len(every))
    quantizer = Quantizer.train(metric.apply(spread(TRAINING_POINTS_A_LIST * lists)), lists)
    layout = Layout(space, metric, KohonenMap.train(spread(MAP_SAMPLE_SIZE), len(every)), quantizer)
    return Update(replace(state, metric_gain=gain), every, None, points, layout, judges)


def appended(
    store: Store, state: State, arriving: list[Member], leaving: dict[int, Member]
) -> Update:
    touched = [*arriving, *leaving.values()]
    sample = None
    with store.reading() as db:
        space, kohonen = documents.load(db, Space), documents.load(db, KohonenMap)
        layout = Layout(space, documents.load(db, Metric), kohonen, documents.load(db, Quantizer))
        # With nothing touched, it is the classifier that changed.
        if not touched or any(member.label for member in touched):
            sample = Sample.published(db, leaving, arriving)
    judges: list[Novelty | Vote] = []
    if sample:
        sampled = _projected(store, state, space, sample.pictures).astype(np.float32)
        judges = _judges(store, state, space, sample, sampled, with_metric=False)[0]
    points = _projected(store, state, space, [member.picture for member in arriving])
    return Update(state, arriving, list(leaving), points, layout, judges)


def _projected(
    store: Store, state: State, space: Space, pictures: Sequence[int], progress: Progress = quietly
) -> Array:
    points = np.empty((len(pictures), space.width), np.float16)
    for part in _chunks(len(pictures)):
        with store.reading() as db:
            matrices = vectors.matrices(db, state.definitions, pictures[part])
        points[part] = space.project(matrices)
        if len(pictures) > EXACT_UP_TO:
            progress("Fitting", part.start, len(pictures))
    return points


def _judges(
    store: Store, state: State, space: Space, sample: Sample, points: Array, with_metric: bool
) -> tuple[list[Novelty | Vote], Metric, float]:
    novelty = Novelty.fit(space, points, sample.labels, sample.groups)
    if not sample.classes:
        return [novelty], Metric(), 0.0
    examples = sample.examples(space, points)
    folds = make_folds(examples.points, sample.labels, sample.groups)
    with store.reading() as db:
        grounds = vectors.grounds(db, sample.pictures)
    vote = Vote.fit(state.classifier, examples, folds, grounds)
    return [novelty, vote], *(choose_metric(examples, folds) if with_metric else (Metric(), 0.0))


def _chunks(count: int) -> Iterator[slice]:
    return (slice(start, start + CHUNK) for start in range(0, count, CHUNK))


def filed(layout: Layout, arriving: Array) -> tuple[Array, Array, Array]:
    """Each arriving member's cell on the map, its FAISS list, and its code."""
    count = len(arriving)
    cells, lists = np.zeros(count, int), np.zeros(count, int)
    codes = np.zeros((count, layout.quantizer.code_size), np.uint8)
    for part in _chunks(count):
        points = arriving[part].astype(np.float32)
        cells[part] = layout.kohonen.distances(points).argmin(axis=1)
        lists[part], codes[part] = layout.quantizer.encode(layout.metric.apply(points))
    return cells, lists, codes
