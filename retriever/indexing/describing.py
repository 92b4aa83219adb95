"""Describe the files that wait, and commit their vectors as they come."""

import hashlib
import time
from collections import Counter
from contextlib import closing
from dataclasses import dataclass, field, replace
from itertools import islice

from retriever.errors import PluginError
from retriever.extraction import features
from retriever.extraction.describe import Task, at_one_resolution
from retriever.extraction.features import Failure, Outcome, PhotoFeatures
from retriever.extraction.recipe import Recipe
from retriever.extraction.workers import describe_all
from retriever.imaging.cutout import Cutout
from retriever.imaging.framing import Framing
from retriever.indexing.inspecting import worth_inspecting
from retriever.indexing.placement import Placement
from retriever.progress import Progress, reported
from retriever.store import files, rereading, vectors
from retriever.store.database import Store
from retriever.store.vectors import Waiting
from retriever.text import counted, encodable, listed

COMMIT_SECONDS = 1.0
ROUNDS = 3
# A new descriptor that fails on this many images, and works on none, is broken.
HOPELESS = 12
DATED_AT_ONCE = 256


@dataclass
class Tally:
    """What a run met that the user should hear of."""

    described: int = 0
    trays: Counter[bool | None] = field(default_factory=Counter)
    flaws: Counter[str] = field(default_factory=Counter)
    empty: list[str] = field(default_factory=list)

    def count(self, path: str, outcome: PhotoFeatures) -> None:
        self.described += 1
        self.trays[outcome.looks_like_tray] += 1
        self.flaws.update(one.flaw for one in outcome.pictures if one.flaw)
        self.empty += [] if outcome.pictures else [path]

    def notes(self, framing: Framing) -> list[str]:
        notes = []
        if self.trays[True] > self.trays[False] and not framing.each_object:
            notes.append("These look like trays. Pass --each-object to index each object on them.")
        if self.flaws:
            things = (
                counted(n, flaw.replace("cut", "cut object")) for flaw, n in self.flaws.items()
            )
            notes.append(f"Left out of the references: {', '.join(things)}.")
        if self.empty:
            notes.append(f"No object was found in {listed(self.empty, 5)}.")
        return notes


def describe_waiting(
    store: Store, recipe: Recipe, everything: bool, where: Placement, progress: Progress
) -> Tally:
    tally = Tally()
    # A second round is needed only for a file that changed while it waited.
    for _ in range(ROUNDS):
        with store.reading() as db:
            waiting = vectors.waiting(db, recipe.framing, recipe.specs, everything)
            is_proven = all(vectors.definition_ids(db, recipe.specs).values())
            resolution = vectors.one_resolution(db, recipe.framing, recipe.framing)
        if not waiting:
            break
        chosen = worth_inspecting(waiting, recipe.framing)
        tasks = [
            Task(
                _source(one, recipe.framing), one.size, one.lacking, is_inspected=one.file in chosen
            )
            for one in waiting
        ]
        if all(one.kept for one in waiting):
            outcomes = describe_all(recipe, tasks)
        else:
            outcomes = where.outcomes(recipe, tasks)
        ready: list[tuple[Waiting, Outcome]] = []
        progress("Describing", 0, len(tasks))
        committed = time.monotonic()
        with closing(outcomes):
            checked = at_one_resolution(outcomes, resolution)
            for done, (one, outcome) in enumerate(zip(waiting, checked, strict=True), 1):
                ready.append((one, outcome))
                is_last = done == len(tasks)
                is_proven = is_proven or isinstance(outcome, PhotoFeatures)
                if not is_proven:
                    _give_up_if_hopeless(ready, is_last)
                if is_last or (is_proven and time.monotonic() - committed > COMMIT_SECONDS):
                    _commit(store, recipe, ready, tally)
                    ready, committed = [], time.monotonic()
                progress("Describing", done, len(tasks))
    else:
        with store.writing() as db:
            waiting = vectors.waiting(db, recipe.framing, recipe.specs, everything)
            files.set_problems(db, ((one.file, "it keeps changing") for one in waiting))
    return tally


def _source(one: Waiting, framing: Framing) -> str | bytes:
    """A file's path, or a kept copy. A copy that had the index's scale follows its correction."""
    if not (cutout := one.kept and Cutout.from_png(one.kept)):
        return one.path
    scale = cutout.mm_per_pixel
    if framing.mm_per_pixel and not one.own_scale:
        scale = framing.mm_per_pixel
    elif framing.coin_mm and one.coin_mm and scale and not one.own_scale:
        scale *= framing.coin_mm / one.coin_mm
    return replace(cutout, mm_per_pixel=scale).to_png()


def _give_up_if_hopeless(ready: list[tuple[Waiting, Outcome]], is_last: bool) -> None:
    latest = ready[-1][1]
    if not is_last and not (isinstance(latest, Failure) and latest.by_descriptor):
        return
    blamed = [(one, why) for one, why in ready if isinstance(why, Failure) and why.by_descriptor]
    if len(blamed) >= (1 if is_last else HOPELESS):
        raise PluginError(
            f"No image could be described. On {blamed[0][0].path}, {blamed[0][1].cause}. "
            "'retriever plugins check' tests a descriptor."
        )


def _commit(
    store: Store, recipe: Recipe, ready: list[tuple[Waiting, Outcome]], tally: Tally
) -> None:
    problems, own, ids = [], [], {}
    lengths = features.usual_lengths(features.vectors_in(outcome for _, outcome in ready))
    with store.writing() as db:
        for key, length in lengths.items():
            dtype = "<f2" if recipe.descriptor(key).half_precision else "<f4"
            ids[key], lengths[key] = vectors.define(db, key, dtype, length)
        for one, outcome in ready:
            if isinstance(outcome := features.with_lengths_checked(outcome, lengths), Failure):
                problems.append((one.file, encodable(outcome.cause)))
            elif outcome.is_own_picture:
                own.append(one.file)
            elif one.kept:  # Under its own hash, whatever scale it was given.
                copy = replace(outcome, hash=hashlib.sha256(one.kept).digest())
                vectors.save_photo(db, one.file, copy, recipe.framing, ids)
            else:
                tally.count(one.path, outcome)
                vectors.save_photo(db, one.file, outcome, recipe.framing, ids)
        files.set_problems(db, problems)
        files.set_state(db, own, "output")


def date_migrated(store: Store, recipe: Recipe, progress: Progress) -> None:
    """Read the dates and previews that an index of format 1 lacks."""
    with store.reading() as db:
        paths = dict(rereading.undated(db, recipe.framing))
    if not paths:
        return
    reading = Recipe({}, Framing(white=recipe.framing.white), in_mm=False)
    with closing(
        describe_all(reading, [Task(one, lacking=(), is_inspected=False) for one in paths.values()])
    ) as read:
        photos = zip(paths, reported(read, progress, "Reading dates", len(paths)), strict=True)
        while batch := list(islice(photos, DATED_AT_ONCE)):
            with store.writing() as db:
                for number, photo in batch:
                    if isinstance(photo, PhotoFeatures):
                        rereading.add_date(db, number, photo)
