"""One search from several examples and words, some wanted and some not."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from retriever.answering.request import listed_images
from retriever.answering.search_request import NamedBytes, Search
from retriever.answering.searching import encode, nearest_to
from retriever.answering.shots import FILES_A_SHOT, each_shot_once
from retriever.answering.snapshot import Reader, Snapshot
from retriever.answering.words import Reading
from retriever.arrays import Array
from retriever.errors import ImageError, UsageError
from retriever.extraction.describe import Task
from retriever.extraction.features import Failure, PhotoFeatures, vectors_in, with_lengths_checked
from retriever.extraction.recipe import Recipe
from retriever.extraction.workers import describe_all
from retriever.progress import Progress, reported
from retriever.results import Match, Result
from retriever.store import filters, references
from retriever.text import listed

# What is unwanted counts half. At full weight, whatever it shares with the wanted is lost too.
UNLIKE_WEIGHT = 0.5


@dataclass(frozen=True)
class Side:
    """What is wanted, or what is not."""

    words: list[str]
    tasks: list[Task]
    weight: float

    @property
    def names(self) -> str:
        files = [os.path.basename(one.name) for one in self.tasks]
        return listed([*(f'"{one}"' for one in self.words), *files], 4)


def _tasks(images: Any) -> list[Task]:
    tasks, skipped, _ = listed_images(images)
    if skipped:
        raise ImageError(str(skipped[0]))
    return [
        replace(task, name=task.source.name) if isinstance(task.source, NamedBytes) else task
        for task in tasks
    ]


def _sides(query: Search) -> list[Side]:
    """The wanted, and the unwanted."""
    named = [replace(task, crop=query.crop) for task in _tasks(query.images)]
    (words, images), (other_words, other_images) = query.wanted, query.unwanted
    wanted = Side(words, named + _tasks(images), 1)
    unwanted = Side(other_words, _tasks(other_images), -UNLIKE_WEIGHT)
    if query.crop and not named:
        raise UsageError("--crop is a box on an image that you name, as in: a.jpg --crop X,Y,W,H")
    if not wanted.words and not wanted.tasks:
        raise UsageError("--unlike needs something to look for: an image, --like or --text.")
    return [wanted, unwanted]


def _title(wanted: Side, unwanted: Side) -> str:
    if unwanted.names:
        return f"{wanted.names}, but not {unwanted.names}"
    return wanted.words[0] if len(wanted.words) == 1 and not wanted.tasks else wanted.names


def combined(reader: Reader, query: Search, progress: Progress) -> Result:
    """The examples themselves are not among its matches."""
    sides = _sides(query)
    with reader.current() as snapshot:
        among = query.filter.ids(snapshot)
        reading = Reading.of(snapshot) if any(side.words for side in sides) else None
        recipe = reading.recipe if reading else snapshot.recipe
        recipe = replace(recipe, framing=query.framing(recipe.framing))
        photos = [list(_described(recipe, side.tasks, progress)) for side in sides]
        own = references.showing(snapshot.db, [one.hash for some in photos for one in some])
        top = FILES_A_SHOT * (query.top + filters.count_showing(snapshot.db, own))
        if reading:
            matches = reading.matches(*_parts(reading, sides, photos), top, among)
        else:
            matches = _by_examples(snapshot, sides, photos, top, among)
    matches.sort(key=lambda one: one.id not in own)  # An example then stands for its whole shot.
    matches = [one for one in each_shot_once(matches) if one.id not in own][: query.top]
    return Result(_title(*sides), None, None, "review", None, matches)


def _described(recipe: Recipe, tasks: list[Task], progress: Progress) -> Iterator[PhotoFeatures]:
    outcomes = describe_all(recipe, tasks)
    for task, photo in zip(tasks, reported(outcomes, progress, "Looking", len(tasks)), strict=True):
        if isinstance(photo, Failure) or not photo.pictures:
            cause = photo.cause if isinstance(photo, Failure) else "no object found"
            raise ImageError(f"{task.name}: {cause}")
        yield photo


def _by_examples(
    snapshot: Snapshot,
    sides: list[Side],
    photos: list[list[PhotoFeatures]],
    top: int,
    among: list[int] | None,
) -> list[Match]:
    """Rocchio's rule: toward the mean of the wanted, and away from that of the unwanted."""
    places = []
    for side, some in zip(sides, photos, strict=True):
        for task, photo in zip(side.tasks, some, strict=True):
            if isinstance(bad := with_lengths_checked(photo, snapshot.space.lengths), Failure):
                raise ImageError(f"{task.name}: {bad.cause}")
        if rows := vectors_in(some):
            points = encode(snapshot, rows, [""] * len(rows)).points
            places.append(side.weight * snapshot.metric.apply(points).mean(axis=0))
    place = np.sum(places, axis=0)
    return nearest_to(snapshot, place / np.linalg.norm(place), top, among).matches(top)


def _parts(
    reading: Reading, sides: list[Side], photos: list[list[PhotoFeatures]]
) -> tuple[Array, list[float]]:
    """A vector and a weight for each phrase, and for each side's examples together."""
    parts, weights = [], []
    for side, some in zip(sides, photos, strict=True):
        own = [reading.vector(words) for words in side.words]
        shown = [row[reading.definition] for row in vectors_in(some)]
        if present := [one.astype(np.float32) for one in shown if one is not None]:
            own.append(np.mean(present, axis=0))
        parts += own
        weights += [side.weight] * len(own)
    return np.array(parts), weights
