"""Read a labelled folder to test on."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from retriever.answering.request import listed_images
from retriever.answering.snapshot import Reader
from retriever.errors import RetrieverError
from retriever.extraction.features import Failure, PhotoFeatures, with_lengths_checked
from retriever.extraction.recipe import Recipe
from retriever.extraction.workers import describe_all
from retriever.labelling.folders import Labeller
from retriever.progress import Progress, reported
from retriever.results import Match, Skipped
from retriever.store import classes, documents, references
from retriever.store.records import Labelling, Settings
from retriever.text import counted, listed


@dataclass(frozen=True)
class Holdout:
    """A labelled folder's photos, and one of `images` for each of their pictures."""

    photos: list[PhotoFeatures]
    images: list[Match]
    notes: list[str]
    skipped: list[Skipped]


def read_holdout(
    reader: Reader, folder: str, recipe: Recipe, lengths: Mapping[str, int], progress: Progress
) -> Holdout:
    """Describe the folder's labelled images. Its subfolders are read as the index's were."""
    if not os.path.isdir(folder):
        raise RetrieverError(f"There is no folder at {folder}.")
    every, skipped, _ = listed_images(folder)
    tasks = {Path(task.name).relative_to(folder).as_posix(): task for task in every}
    with reader.current() as snapshot:
        mode, spelling = documents.load(snapshot.db, Settings).labels, classes.spelling(snapshot.db)
        indexed = {file.hash for file in references.indexed_files(snapshot.db)}
    labeller = Labeller(Labelling({"": "path" if mode == "none" else mode}), tasks)
    labels = {name: spelling.learn(label) for name in tasks if (label := labeller(name)[0])}
    photos, images, in_both, notes = [], [], [], []
    outcomes = describe_all(recipe, [tasks[name] for name in labels])
    for photo, name in zip(
        reported(outcomes, progress, "Describing", len(labels)), labels, strict=True
    ):
        if isinstance(photo := with_lengths_checked(photo, lengths), Failure):
            skipped.append(Skipped(tasks[name].name, photo.cause))
            continue
        in_both += [tasks[name].name] if photo.hash in indexed else []
        photos.append(replace(photo, pictures=[one for one in photo.pictures if not one.flaw]))
        for number, box in (one.place for one in photos[-1].pictures):
            images.append(Match(tasks[name].path, labels[name], 1.0, number or None, box=box))
    if not images:
        raise RetrieverError(f"{folder} has no readable image in a subfolder that names its class.")
    if in_both:
        notes.append(
            f"{counted(len(in_both), 'image')} of the folder also in the index, which flatters "
            f"the result: {listed(in_both, 3)}"
        )
    if unlabelled := len(tasks) - len(labels):
        notes.append(f"Left out {counted(unlabelled, 'image')} with no label.")
    return Holdout(photos, images, notes, skipped)
