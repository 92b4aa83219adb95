"""Describe a batch of images. The same code runs in process, on the pool and on Dask."""

import contextlib
import hashlib
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from retriever.arrays import Array, Box
from retriever.descriptors.contract import (
    Descriptor,
    checked_local_features,
    checked_vector,
    checked_vectors,
    describes_many,
)
from retriever.errors import ImageError, PluginError
from retriever.extraction.features import Failure, Outcome, PhotoFeatures, PictureFeatures
from retriever.extraction.recipe import LocalStep, Recipe
from retriever.imaging.conditions import measure_conditions
from retriever.imaging.cutout import Cutout
from retriever.imaging.decode import Source, read_file
from retriever.imaging.fingerprint import fingerprint
from retriever.imaging.framing import frame
from retriever.imaging.measure import measure
from retriever.imaging.picture import Picture
from retriever.imaging.preview import preview
from retriever.imaging.resolution import OneResolution
from retriever.imaging.scan import is_own_picture
from retriever.results import NO_GOODS_FLAWS, Region

# A tray may hold thousands, and a network needs memory for each.
PICTURES_AT_ONCE = 32


@dataclass(frozen=True)
class Task:
    """An absolute path or an image to describe; if it is `lacking` some, by those definitions.

    `objects` are the numbers of the pictures whose local features are wanted; by default, all.
    Unless it `is_inspected`, no conditions are measured and no tray is looked for.
    """

    source: str | Source
    size: int = 0
    lacking: tuple[str, ...] | None = None
    crop: Box | None = None
    name: str = "<image>"
    objects: frozenset[int] | None = None
    is_inspected: bool = True

    @property
    def path(self) -> str:
        return self.source if isinstance(self.source, str) else ""


@dataclass
class Batch:
    """Images on their way through the descriptors. `pictures` are by the task's number."""

    outcomes: list[Outcome]
    pictures: dict[int, list[Picture]]


def describe_batch(recipe: Recipe, tasks: Sequence[Task]) -> list[Outcome]:
    """One outcome a task. Each descriptor does the whole batch, while its weights are cached."""
    return begin_batch(recipe, tasks, ()).outcomes


def begin_batch(recipe: Recipe, tasks: Sequence[Task], later: Collection[str]) -> Batch:
    """Do all but the definitions that are left for `later`, which `add_vectors` takes."""
    batch = Batch([], {})
    for number, task in enumerate(tasks):
        outcome: Outcome
        try:
            outcome, batch.pictures[number] = _opened(recipe, task)
        except (ImageError, MemoryError) as error:
            outcome = Failure(str(error) or "too large for the free memory")
        batch.outcomes.append(outcome)
    for definition in recipe.specs:
        if definition not in later:
            add_vectors(recipe, tasks, batch, definition)
    for number, photo in enumerate(batch.outcomes):
        if (step := recipe.local) and isinstance(photo, PhotoFeatures):
            batch.outcomes[number] = _with_local(step, tasks[number], photo, batch.pictures[number])
    return batch


def add_vectors(recipe: Recipe, tasks: Sequence[Task], batch: Batch, definition: str) -> None:
    wanted = [
        (number, features, picture)
        for number, photo in enumerate(batch.outcomes)
        if isinstance(photo, PhotoFeatures)
        and definition in (tasks[number].lacking or recipe.specs)
        for features, picture in zip(photo.pictures, batch.pictures[number], strict=True)
    ]
    for start in range(0, len(wanted), PICTURES_AT_ONCE):
        part, descriptor = wanted[start : start + PICTURES_AT_ONCE], recipe.descriptor(definition)
        together = _all_at_once(descriptor, [picture for *_, picture in part])
        for place, (number, features, picture) in enumerate(part):
            if isinstance(batch.outcomes[number], Failure):
                continue
            try:
                vector = together[place] if together else checked_vector(descriptor, picture)
                features.vectors[definition] = vector
            except PluginError as error:
                cause = f"descriptor '{recipe.specs[definition].name}' {error}"
                batch.outcomes[number] = Failure(cause, by_descriptor=True)


def _all_at_once(descriptor: Descriptor, pictures: list[Picture]) -> list[Array | None] | None:
    """None if they must be described one by one, which also finds the picture that is to blame."""
    if describes_many(descriptor):
        with contextlib.suppress(PluginError):
            return checked_vectors(descriptor, pictures)
    return None


def _with_local(
    step: LocalStep, task: Task, photo: PhotoFeatures, pictures: list[Picture]
) -> Outcome:
    descriptor, done = step.descriptor, []
    for features, picture in zip(photo.pictures, pictures, strict=True):
        is_asked = task.objects is None or features.region.number in task.objects
        is_wanted = is_asked and features.flaw not in NO_GOODS_FLAWS
        try:
            local = checked_local_features(descriptor, picture) if is_wanted else None
        except PluginError as error:
            return Failure(f"descriptor '{step.spec.name}' {error}", by_descriptor=True)
        if local and step.bank:
            done.append(replace(features, finding=step.bank.inspect(local)))
        else:
            done.append(replace(features, local=local))
    return replace(photo, pictures=done)


def _opened(recipe: Recipe, task: Task) -> tuple[PhotoFeatures, list[Picture]]:
    source = read_file(task.source) if isinstance(task.source, str) else task.source
    framed = frame(source, recipe.framing, task.crop, recipe.needs_sharp)
    data = source if isinstance(source, bytes) else b""
    described = PhotoFeatures(
        hashlib.sha256(data).digest() if data else b"",
        framed.size,
        fingerprint(framed.thumbnail),
        framed.looks_like_tray() if task.is_inspected else None,
        is_own_picture(data),
        [_features(cutout, task.is_inspected) for cutout in framed.cutouts],
        framed.photo.peak,
        framed.photo.dpi,
        framed.photo.taken,
        preview(framed.photo.rgb, len(data)) if task.lacking is not None else None,
    )
    return described, [
        one.picture_in_mm() if recipe.in_mm else one.picture for one in framed.cutouts
    ]


def _features(cutout: Cutout, is_inspected: bool) -> PictureFeatures:
    picture, size = cutout.picture, measure(cutout)
    ground = bytes(picture.ground) if picture.has_object else None
    return PictureFeatures(
        Region(cutout.number, cutout.box or (0, 0, 0, 0), cutout.outline),
        cutout.flaw,
        size,
        ground,
        measure_conditions(picture).astype("<f4") if is_inspected else None,
    )


def at_one_resolution(outcomes: Iterable[Outcome], resolution: OneResolution) -> Iterator[Outcome]:
    for outcome in outcomes:
        try:
            resolution.check(None if isinstance(outcome, Failure) else outcome.dpi)
        except ImageError as error:
            outcome = Failure(str(error))
        yield outcome
