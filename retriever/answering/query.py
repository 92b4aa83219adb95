"""Answer queries: describe the images, then search and grade them a batch at a time."""

import os
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import lru_cache
from itertools import islice

from retriever.answering.request import Listing, Origin, Query, listed_images
from retriever.answering.searching import Probes, encode, search
from retriever.answering.snapshot import Reader, Snapshot
from retriever.classify.knn import VOTERS
from retriever.errors import UsageError
from retriever.extraction import features
from retriever.extraction.describe import Task, at_one_resolution
from retriever.extraction.features import Failure, Outcome, PhotoFeatures, vectors_in
from retriever.extraction.workers import describe_all
from retriever.grading.grader import Case, Prediction
from retriever.grading.reasons import Reason
from retriever.progress import Progress, quietly, reported
from retriever.results import Match, Result, Skipped
from retriever.search.neighbours import Neighbours
from retriever.spelling import classes_named
from retriever.store import corrections, references
from retriever.store.database import Database
from retriever.store.identity import labels_in_force
from retriever.store.vectors import one_resolution

ANSWER_BATCH = 128


def answer(
    reader: Reader, query: Query, progress: Progress = quietly, listing: Listing | None = None
) -> Iterator[Result | Skipped]:
    """A result for each image or object, in order, or the reason why there is none."""
    with reader.current() as snapshot:  # Bad options fail before any image is read.
        snapshot.space.only(query.descriptors)
        for name in query.promise.max_miss:
            classes_named(name, snapshot.classes)
        passing = lru_cache(maxsize=1)(query.filter.ids)
        passing(snapshot)
        framing = snapshot.state.framing
        resolution = one_resolution(snapshot.db, framing, query.framing(framing))
    tasks, skipped, _ = listing or listed_images(query.images)
    yield from skipped
    tasks, query = [replace(task, crop=query.crop) for task in tasks], replace(query, images=())
    done = 0
    while done < len(tasks):
        made_with = snapshot.query_recipe
        recipe = replace(made_with, framing=query.framing(made_with.framing))
        if made_with.in_mm and not recipe.framing.has_scale:
            raise UsageError("This index measures in millimetres, so a query needs a scale too.")
        with closing(describe_all(recipe, tasks[done:])) as described:
            outcomes = reported(
                at_one_resolution(described, resolution), progress, "Looking", len(tasks), done
            )
            while batch := list(islice(outcomes, ANSWER_BATCH)):
                with reader.current() as snapshot:
                    if snapshot.query_recipe != made_with:
                        break  # Published meanwhile with other descriptors: describe these again.
                    some = tasks[done : done + len(batch)]
                    answers = list(_answered(snapshot, query, passing(snapshot), some, batch))
                done += len(batch)
                yield from answers


def _answered(
    snapshot: Snapshot,
    query: Query,
    among: list[int] | None,
    tasks: Sequence[Task],
    outcomes: list[Outcome],
) -> Iterator[Result | Skipped]:
    outcomes = [features.with_lengths_checked(one, snapshot.space.lengths) for one in outcomes]
    found: Iterator[tuple[Case, Prediction, Neighbours, Match | None]] = iter(())
    if rows := vectors_in(outcomes):
        pairs = zip(tasks, outcomes, strict=True)
        paths = [os.path.realpath(task.path) for task, photo in pairs for _ in vectors_in([photo])]
        probes = encode(snapshot, rows, paths)
        # The grader has a search of its own, so that no option for the matches moves a verdict.
        nearest = search(snapshot, probes, VOTERS)
        known = cases(snapshot.db, outcomes, nearest, is_cropped=bool(query.crop))
        predictions = snapshot.grader.predict(probes.points, known, query.promise)
        good = _nearest_good(snapshot, probes)
        if query.top > VOTERS or among is not None or query.descriptors or query.via == "som":
            nearest = search(
                snapshot, probes, query.top, among, query.descriptors, query.via == "som"
            )
        found = zip(known, predictions, nearest, good, strict=True)
    each_object = query.framing(snapshot.state.framing).each_object
    for task, photo in zip(tasks, outcomes, strict=True):
        if isinstance(photo, Failure):
            yield Skipped(task.name, photo.cause)
            continue
        empty = Result(
            *(task.name, None, None, "review", Reason("empty").words, []),
            each_object=each_object,
            looks_like_tray=photo.looks_like_tray,
            content=photo.hash.hex(),
            file=task.path,
            photo_size=photo.size,
        )
        if not photo.pictures:
            yield empty
        for (row, picture), (case, predicted, near, like) in zip(
            enumerate(photo.pictures), found, strict=False
        ):
            yield replace(
                empty,
                label=next(iter(predicted.likeliest), None),
                confidence=predicted.confidence,
                verdict=predicted.verdict,
                reason=(predicted.reason and predicted.reason.words) or None,
                likeliest=predicted.likeliest,
                matches=near.matches(query.top),
                object=picture.region if each_object else None,
                size=picture.size,
                flaw=case.flaw,
                origin=Origin(snapshot.recipe, query, photo, row, snapshot.grader, predicted),
                oddity=round(picture.finding.oddity, 4) if picture.finding else None,
                spot=picture.finding.spot if picture.finding else None,
                heat=picture.finding.heat if picture.finding else None,
                nearest_good=like,
            )


def _nearest_good(snapshot: Snapshot, probes: Probes) -> Sequence[Match | None]:
    if not snapshot.grader.good:
        return [None] * len(probes.points)
    among = references.ids(snapshot.db, snapshot.grader.good)
    return [near.matches(1)[0] for near in search(snapshot, probes, 1, among)]


def given_labels(db: Database, photo: PhotoFeatures, is_cropped: bool) -> list[str | None]:
    """People's labels. A whole photo's is not for a cropped part of it."""
    labels = corrections.of_photo(db, photo.hash)
    if is_cropped and not any(one.region.number for one in photo.pictures):
        labels = []
    return labels_in_force(labels, [(one.place, one.flaw) for one in photo.pictures])


def cases(
    db: Database, outcomes: Sequence[Outcome], nearest: list[Neighbours], is_cropped: bool = False
) -> list[Case]:
    """What the grader should know of each picture in these photos."""
    found: list[Case] = []
    for photo in (one for one in outcomes if isinstance(one, PhotoFeatures)):
        for one, given in zip(photo.pictures, given_labels(db, photo, is_cropped), strict=True):
            near, flaw = nearest[len(found)], one.flaw
            first, is_tray = near.references[0], photo.looks_like_tray and not one.region.number
            if is_tray and first.label and not references.is_tray(db, first.picture):
                flaw = "tray"
            oddity = one.finding.oddity if one.finding else None
            found.append(Case(near, flaw, given, one.conditions, id(photo), oddity))
    return found
