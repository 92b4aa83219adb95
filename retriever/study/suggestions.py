"""Which unlabelled references are the most useful to label next."""

from collections.abc import Sequence

import numpy as np

from retriever.answering.snapshot import Snapshot
from retriever.arrays import Array, evenly, squared_distances
from retriever.classify.interface import lead
from retriever.search.kmeans import kmeans
from retriever.search.space import on_sphere
from retriever.store import references
from retriever.study.catalogue import Catalogue, Entry

LOOKED_AT = 3000
# The picks are spread over this many times as many of the most doubtful.
DOUBTFUL = 5


def to_label_next(snapshot: Snapshot, catalogue: Catalogue, count: int) -> list[Entry]:
    """Typical pictures of every kind at first, and later those that the model is least sure of.

    Half of the later ones are the farthest from any label, since a class that has none yet
    raises no doubt.
    """
    labelled, unlabelled = (
        _some(catalogue, [one for one, label in catalogue.labels.items() if bool(label) == side])
        for side in (True, False)
    )
    if len(unlabelled) <= count:
        return unlabelled
    points, rows = _points(snapshot, unlabelled), np.arange(len(unlabelled))
    if labelled:
        far = squared_distances(points, _points(snapshot, labelled)).min(axis=1)
        scores = _scores(snapshot, points)
        orders = [np.argsort(-far), *([] if scores is None else [np.argsort(lead(scores))])]
        rows = np.unique([order[: DOUBTFUL * count // len(orders)] for order in orders])
    typical = squared_distances(kmeans(points[rows], count), points[rows]).argmin(axis=1)
    return [unlabelled[row] for row in np.unique(rows[typical])]


def guesses(snapshot: Snapshot, entries: Sequence[Entry]) -> list[str | None]:
    scores = _scores(snapshot, _points(snapshot, entries)) if entries else None
    if scores is None:
        return [None] * len(entries)
    return [snapshot.classes[best] for best in scores.argmax(axis=1)]


def _some(catalogue: Catalogue, pictures: list[int]) -> list[Entry]:
    return catalogue.entries([pictures[row] for row in evenly(len(pictures), LOOKED_AT)])


def _points(snapshot: Snapshot, entries: Sequence[Entry]) -> Array:
    return on_sphere(references.points(snapshot.db, [one.member for one in entries]))


def _scores(snapshot: Snapshot, points: Array) -> Array | None:
    model = snapshot.grader.model
    return model.classifier.scores(points) if model and len(model.classes) > 1 else None
