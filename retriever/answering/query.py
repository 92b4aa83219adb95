"""Answer queries: describe the images, then search and grade them a batch at a time."""

import os
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from retriever.answering.request import Listing, Origin, Query, listed_images
from retriever.answering.searching import Probes, encode, search
from retriever.answering.shots import FILES_A_SHOT, each_shot_once
from retriever.answering.snapshot import Reader, Snapshot
from retriever.classify.knn import VOTERS
from retriever.errors import ImageError, UsageError
from retriever.extraction.describe import Task, at_one_resolution
from retriever.extraction.features import (
    Failure,
    Outcome,
    PhotoFeatures,
    vectors_in,
    with_lengths_checked,
)
from retriever.extraction.workers import describe_all
from retriever.grading.grader import Case, Prediction
from retriever.grading.reasons import Reason
from retriever.imaging.decode import read_file
from retriever.imaging.framing import Framing, frame
from retriever.progress import Progress, quietly, reported
from retriever.results import Match, Result, Skipped
from retriever.search.neighbours import Neighbours, Reference
from retriever.spelling import classes_named
from retriever.store import corrections, references
from retriever.store.database import Database
from retriever.store.identity import labels_in_force
from retriever.store.records import Correction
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
        passing = query.filter.compiled()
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
    outcomes = [with_lengths_checked(one, snapshot.space.lengths) for one in outcomes]
    pairs = list(zip(tasks, outcomes, strict=True))
    paths = [os.path.realpath(task.path) for task, photo in pairs for _ in vectors_in([photo])]
    graded = iter(_graded(snapshot, query, among, outcomes, paths) if paths else ())
    each_object = query.framing(snapshot.state.framing).each_object
    for task, photo in pairs:
        if isinstance(photo, Failure):
            yield Skipped(task.name, photo.cause)
            continue
        empty = Result(
            *(task.name, None, None, "review", Reason("empty").words, []),
            each_object=each_object,
            looks_like_tray=bool(photo.looks_like_tray),
            content=photo.hash.hex(),
            file=task.path,
            photo_size=photo.size,
        )
        if not photo.pictures:
            yield empty
        for row, picture in enumerate(photo.pictures):
            (case, predicted, matches, nearest_good), finding = next(graded), picture.finding
            yield replace(
                empty,
                label=next(iter(predicted.likeliest), None),
                confidence=predicted.confidence,
                verdict=predicted.verdict,
                reason=(predicted.reason and predicted.reason.words) or None,
                likeliest=predicted.likeliest,
                matches=matches,
                object=picture.region if each_object else None,
                size=picture.size,
                flaw=case.flaw,
                origin=Origin(snapshot.recipe, query, photo, row, snapshot.grader, predicted),
                oddity=round(finding.oddity, 4) if finding else None,
                spot=finding.spot if finding else None,
                heat=finding.heat if finding else None,
                nearest_good=nearest_good,
            )


class _Graded(NamedTuple):
    case: Case
    prediction: Prediction
    matches: list[Match]
    nearest_good: Match | None


def _graded(
    snapshot: Snapshot,
    query: Query,
    among: list[int] | None,
    outcomes: list[Outcome],
    paths: list[str],
) -> Iterator[_Graded]:
    probes = encode(snapshot, vectors_in(outcomes), paths)
    # The grader has a search of its own, so that no option for the matches moves a verdict.
    voters = search(snapshot, probes, VOTERS)
    known = cases(snapshot.db, outcomes, voters, is_cropped=bool(query.crop))
    predictions = snapshot.grader.predict(probes.points, known, query.promise)
    matches = _matches(snapshot, query, among, probes, voters)
    return map(_Graded, known, predictions, matches, _nearest_good(snapshot, probes, voters))


def _matches(
    snapshot: Snapshot,
    query: Query,
    among: list[int] | None,
    probes: Probes,
    voters: list[Neighbours],
) -> list[list[Match]]:
    """The voters, unless the query asks for others."""
    top, using, via_map = query.top, query.descriptors, query.via == "som"
    nearest = voters
    if top > VOTERS or among is not None or using or via_map:
        nearest = search(snapshot, probes, top, among, using, via_map)
    found = [near.matches(top) for near in nearest]
    if rows := [row for row, some in enumerate(found) if len(each_shot_once(some)) < len(some)]:
        more = search(snapshot, probes.only(rows), FILES_A_SHOT * top, among, using, via_map)
        for row, near in zip(rows, more, strict=True):
            found[row] = each_shot_once(near.matches(FILES_A_SHOT * top))[:top]
    return found


def _nearest_good(
    snapshot: Snapshot, probes: Probes, voters: list[Neighbours]
) -> Sequence[Match | None]:
    """It is searched for only where no voter is good."""
    if not (good := snapshot.grader.good):
        return [None] * len(voters)
    found = [next((k for k in near.matches(VOTERS) if k.label in good), None) for near in voters]
    if rows := [row for row, one in enumerate(found) if not one]:
        nearest = search(snapshot, probes.only(rows), 1, references.ids(snapshot.db, good))
        for row, near in zip(rows, nearest, strict=True):
            found[row] = near.matches(1)[0]
    return found


def corrections_of(db: Database, photo: PhotoFeatures, is_cropped: bool) -> list[Correction]:
    """What people said of a photo. A whole photo's label is not for a cropped part of it."""
    is_part = is_cropped and not any(one.region.number for one in photo.pictures)
    return [] if is_part else corrections.of_photo(db, photo.hash)


def given_labels(db: Database, photo: PhotoFeatures, is_cropped: bool) -> list[str | None]:
    """People's label for each of its pictures."""
    things = [(one.place, one.flaw) for one in photo.pictures]
    return labels_in_force(corrections_of(db, photo, is_cropped), things)


def cases(
    db: Database, outcomes: Sequence[Outcome], nearest: list[Neighbours], is_cropped: bool = False
) -> list[Case]:
    """What the grader should know of each picture in these photos."""
    found: list[Case] = []
    for photo in (one for one in outcomes if isinstance(one, PhotoFeatures)):
        for one, given in zip(photo.pictures, given_labels(db, photo, is_cropped), strict=True):
            near, flaw = nearest[len(found)], one.flaw
            first, is_tray = near.references[0], photo.looks_like_tray and not one.region.number
            if is_tray and first.label and not _is_tray(db, first):
                flaw = "tray"
            oddity = one.finding.oddity if one.finding else None
            found.append(Case(near, flaw, given, one.conditions, id(photo), oddity))
    return found


def _is_tray(db: Database, reference: Reference) -> bool:
    """Indexing looks in only some files, so the others are read when it matters."""
    if reference.number:
        return False
    known, has_object = references.tray_signs(db, reference.picture)
    if known is not None:
        return known
    try:
        return frame(read_file(reference.path), Framing(white=None)).looks_like_tray()
    except ImageError:
        return not has_object
