"""Turn a lot's results into the parts of its record."""

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from retriever.answering.query import corrections_of
from retriever.answering.request import Origin
from retriever.answering.snapshot import Snapshot
from retriever.arrays import Array, chunks
from retriever.classify.pooling import pooled_scores
from retriever.extraction.features import stacked
from retriever.lots.limits import NOT_GOODS
from retriever.lots.record import DIGIT_KEYS, Forecast, LotObject
from retriever.results import Result
from retriever.search.space import on_sphere
from retriever.spelling import spelling_key
from retriever.store import corrections
from retriever.store.database import Database
from retriever.store.identity import decisions

# The digit keys that a new lot leaves free, for the classes that turn up in it.
SPARE_KEYS = 2
# A reference of good samples alone has no class for what is not good.
DEFECT = "defect"


def lot_objects(
    db: Database, found: list[tuple[Result, Origin]], kept: Mapping[Any, LotObject]
) -> list[LotObject]:
    """One that a person has decided on keeps the guess that was made before she looked."""
    decided: dict[str, list[str | None]] = {}
    objects = []
    for one, origin in found:
        if one.content not in decided:
            # Read afresh, since a person may have gone on checking while the lot was graded.
            labels = corrections_of(db, origin.photo, bool(origin.query.crop))
            decided[one.content] = decisions(labels, [k.place for k in origin.photo.pictures])
        old = kept.get(place := (one.content, one.number, one.box))
        decision = decided[one.content][origin.row] or (old.decision if old else None)
        guess = old if old and decision else one
        objects.append(
            LotObject(*place, one.file, one.flaw, one.size, guess.label, guess.verdict, decision)
        )
    return objects


def digit_keys(names: Sequence[str], objects: Sequence[LotObject]) -> list[str]:
    """Of many classes, those that the lot seems to have most of."""
    counts = Counter(one.label for one in objects)
    goods = [name for name in names if spelling_key(name) != NOT_GOODS]
    common = sorted(sorted(goods, key=lambda name: -counts[name])[: DIGIT_KEYS - SPARE_KEYS])
    return [*common, DEFECT] if len(common) == 1 and common != [DEFECT] else common


def _random_order(objects: Sequence[LotObject]) -> Array:
    """Each object draws its own place, so neither grading again nor more photos redraw it."""
    seen, draws = Counter[str](), []
    for name in (f"{one.content} {one.number}" for one in objects):
        seen[name] += 1
        draws.append(hashlib.sha256(f"{name} {seen[name]}".encode()).hexdigest())
    return np.argsort(draws).astype(np.int64)


def forecast_of(
    snapshot: Snapshot, objects: list[LotObject], found: list[tuple[Result, Origin]]
) -> Forecast:
    model, predictions = snapshot.grader.model, [origin.prediction for _, origin in found]
    names = model.classes if model else []
    in_bulk = {one.hash.hex() for one in corrections.where(snapshot.db, "in_bulk")}
    is_new = [
        not one.decision and one.content not in in_bulk and r.matches[0].similarity < 1
        for one, (r, _) in zip(objects, found, strict=True)
    ]
    scores = np.array([one.scores for one in predictions], np.float32)
    scores = scores.reshape(len(found), len(names) or 1)
    return Forecast(
        snapshot.state.model_key,
        model.method if model else "",
        names,
        model.calibration if model and len(names) > 1 else None,
        scores,
        np.array([one.is_strange for one in predictions], np.int32),
        np.array(is_new, np.int32),
        _random_order(objects),
        _pooled(snapshot, [origin for _, origin in found], scores),
    )


def _pooled(snapshot: Snapshot, origins: list[Origin], scores: Array) -> Array | None:
    """Objects whose scores mean little neither speak nor are spoken for."""
    rows = [row for row, one in enumerate(origins) if not one.prediction.is_strange]
    if not (model := snapshot.grader.model) or not rows:
        return None
    vectors = [origins[row].photo.pictures[origins[row].row].vectors for row in rows]
    space = snapshot.space
    points = np.vstack(
        [space.project(stacked(vectors[k], space.lengths)) for k in chunks(len(rows))]
    )
    if (among := pooled_scores(model, on_sphere(points), scores[rows])) is None:
        return None
    pooled = scores.copy()
    pooled[rows] = among
    return pooled
