"""Answer queries: describe the images, then match and judge them a batch at a time."""

import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from itertools import islice

import numpy as np
from PIL import Image

from retriever.answering import matching
from retriever.answering.snapshot import Reader, Snapshot
from retriever.answering.verdicts import Judgement, Promise, judge
from retriever.arrays import Array, Box
from retriever.classify.knn import VOTERS
from retriever.errors import UsageError
from retriever.imaging.decode import Source
from retriever.imaging.scan import UNSUPPORTED, scan, suffix
from retriever.indexing.describe import Described, Failure, Task, stacked, with_lengths_checked
from retriever.indexing.progress import Progress, quietly
from retriever.indexing.workers import wherever_quicker
from retriever.results import Result, Skipped
from retriever.text import counted, natural_order

Query = str | os.PathLike[str] | Source
ANSWER_BATCH = 128

log = logging.getLogger("retriever")


@dataclass(frozen=True)
class Options:
    """The options of `query` and `grade`. None keeps the choice that the index was built with."""

    top: int = 5
    using: str | Sequence[str] = ()
    via: str = "faiss"
    in_label: str | None = None
    crop: Box | None = None
    each_object: bool | None = None
    mm_per_pixel: float | None = None
    coin_mm: float | None = None
    max_error: float = Promise.max_error
    max_miss: dict[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.top < 1:
            raise UsageError("--top must be at least 1.")
        if self.via not in ("faiss", "som"):
            raise UsageError(f"--via takes faiss or som, not '{self.via}'.")
        if self.via == "som" and self.using:
            raise UsageError("The map is of all descriptors, so --via som cannot go with --using.")
        if self.crop and (len(self.crop) != 4 or min(self.crop[:2]) < 0 or min(self.crop[2:]) < 1):
            raise UsageError(
                "--crop takes X,Y,W,H in pixels, with a width and height of at least 1."
            )

    @property
    def descriptors(self) -> list[str]:
        names = self.using.split(",") if isinstance(self.using, str) else self.using
        return [name.strip() for name in names if name.strip()]

    @property
    def promise(self) -> Promise:
        return Promise(self.max_error, self.max_miss)


def parse_crop(text: str | None) -> Box | None:
    if text is None:
        return None
    try:
        x, y, width, height = map(int, text.split(","))
    except ValueError:
        raise UsageError(f"--crop takes X,Y,W,H in whole pixels, not '{text}'.") from None
    return x, y, width, height


def listed_tasks(images: Query | Iterable[Query]) -> Iterator[tuple[str, Task] | Skipped]:
    """Each image's name and task. A folder stands for the images under it, in name order."""
    is_one = isinstance(images, str | os.PathLike | bytes | Image.Image | np.ndarray)
    for image in [images] if is_one else images:  # type: ignore[union-attr]
        if not isinstance(image, str | os.PathLike):
            yield "<image>", Task(image)  # type: ignore[arg-type]
        elif not os.path.isdir(path := os.fspath(image)):
            yield path, Task(path, os.path.getsize(path) if os.path.isfile(path) else 0)
        else:
            found = scan(path)
            for part, cause in found.unseen.items():
                yield Skipped(os.path.join(path, part), cause)
            names = [name for name in found.files if suffix(name) not in UNSUPPORTED]
            if others := len(found.files) - len(names):
                log.warning(
                    "%s: passed over %s of an unsupported type.", path, counted(others, "file")
                )
            if not names and not found.unseen:
                yield Skipped(path, "no images in this folder")
            for name in sorted(names, key=natural_order):
                file = os.path.join(path, *name.split("/"))
                yield file, Task(file, found.files[name][0])


def answer(
    reader: Reader, images: Query | Iterable[Query], options: Options, progress: Progress = quietly
) -> Iterator[Result | Skipped]:
    """A result for each image or object, in order, or the reason why there is none."""
    promise = options.promise
    with reader.current() as snapshot:  # Bad options fail before any image is read.
        matching.descriptor_positions(snapshot, options.descriptors)
        for name in [*promise.max_miss, *filter(None, [options.in_label])]:
            snapshot.classes_named(name)
    names, tasks = [], []
    for listed in listed_tasks(images):
        if isinstance(listed, Skipped):
            yield listed
        else:
            names.append(listed[0])
            tasks.append(replace(listed[1], source=_absolute(listed[1].source), crop=options.crop))
    done = 0
    while done < len(tasks):
        made_with = snapshot.recipe
        framing = made_with.framing.overridden(
            options.each_object, options.mm_per_pixel, options.coin_mm
        )
        if made_with.in_mm and not framing.has_scale:
            raise UsageError("This index measures in millimetres, so a query needs a scale too.")
        recipe = replace(made_with, framing=framing)
        progress("Looking", done, len(tasks))
        with closing(wherever_quicker(recipe, tasks[done:])) as outcomes:
            while done < len(tasks):
                batch = []
                for outcome in islice(outcomes, ANSWER_BATCH):
                    batch.append(outcome)
                    progress("Looking", done + len(batch), len(tasks))
                with reader.current() as snapshot:
                    if snapshot.recipe != made_with:
                        break  # Published meanwhile with other descriptors: describe these again.
                    named = zip(names[done : done + len(batch)], batch, strict=True)
                    answers = _answered(snapshot, options, list(named), framing.each_object)
                done += len(batch)
                yield from answers


def _absolute(source: str | Source) -> str | Source:
    return os.path.abspath(source) if isinstance(source, str) else source


def _answered(
    snapshot: Snapshot,
    options: Options,
    batch: list[tuple[str, Described | Failure]],
    each_object: bool,
) -> list[Result | Skipped]:
    names = snapshot.recipe.names
    batch = [
        (name, with_lengths_checked(outcome, names, snapshot.lengths)) for name, outcome in batch
    ]
    items = [
        (name, item) for name, one in batch if isinstance(one, Described) for item in one.items
    ]
    found: Iterator[tuple[Judgement, matching.Neighbours]] = iter(())
    if items:
        matrices = stacked([item.vectors for _, item in items], snapshot.lengths)
        points, paths = (
            snapshot.space.project(matrices),
            [os.path.realpath(name) for name, _ in items],
        )
        top = min(options.top, snapshot.state.images)
        nearest = matching.by_faiss(snapshot, points, max(top, VOTERS), paths)
        judged = judge(snapshot, options.promise, points, nearest, [item.flaw for _, item in items])
        shown = _narrowed(snapshot, options, matrices, points, top, paths) or nearest
        found = zip(judged, shown, strict=True)
    answers: list[Result | Skipped] = []
    for name, outcome in batch:
        if isinstance(outcome, Failure):
            answers.append(Skipped(name, outcome.cause))
            continue
        empty = Result(name, None, None, "review", "no object found", [], each_object=each_object)
        empty = replace(empty, content=outcome.hash.hex(), looks_like_tray=outcome.looks_like_tray)
        answers += [] if outcome.items else [empty]
        answers += [
            replace(
                empty,
                label=next(iter(judgement.likeliest), None),
                **vars(judgement),
                matches=near.matches(options.top),
                object=item.region if each_object else None,
                size=item.size,
                flaw=item.flaw,
                vectors=item.vectors,
            )
            for item, (judgement, near) in zip(outcome.items, found, strict=False)
        ]
    return answers


def _narrowed(
    snapshot: Snapshot,
    options: Options,
    matrices: list[Array],
    points: Array,
    top: int,
    paths: list[str],
) -> list[matching.Neighbours] | None:
    """The matches to show, if the options ask for others than the plain nearest."""
    labels = snapshot.classes_named(options.in_label) if options.in_label else None
    if options.descriptors:
        return matching.by_descriptors(snapshot, matrices, top, paths, labels, options.descriptors)
    if options.via == "som":
        return matching.by_map(snapshot, points, top, paths, labels)
    return matching.in_labels(snapshot, points, top, paths, labels) if labels else None
