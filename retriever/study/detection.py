"""Test an index of one class: how many defects it catches, and how many good objects it flags."""

from dataclasses import dataclass, field, replace

import numpy as np

from retriever.answering.query import cases
from retriever.answering.searching import encode, search
from retriever.answering.snapshot import Reader, Snapshot
from retriever.arrays import Array
from retriever.classify.folds import Fold, make_folds, runs
from retriever.classify.intervals import wilson
from retriever.classify.knn import VOTERS
from retriever.classify.novelty import Novelty, full_distances
from retriever.defects.bank import Bank
from retriever.errors import RetrieverError
from retriever.extraction.features import vectors_in
from retriever.grading.grader import Promise
from retriever.grading.sample import Sample
from retriever.progress import Progress, reported
from retriever.results import Match, Skipped
from retriever.search.space import Space, on_sphere
from retriever.store import lessons, references, vectors
from retriever.study.contenders import features_of
from retriever.study.holdout import read_holdout
from retriever.study.scores import MISTAKES

# Each part needs a bank of its own, which takes a second or two.
PARTS = 5


@dataclass(frozen=True)
class Flagged:
    """How many images with one label were not called `normal`, with the share's 95% interval."""

    name: str
    count: int
    flagged: int
    share: float
    interval: tuple[float, float]

    @staticmethod
    def of(name: str, flags: Array) -> "Flagged | None":
        if not len(flags):
            return None
        share = float(flags.mean())
        return Flagged(name, len(flags), int(flags.sum()), share, wilson(share, len(flags)))


@dataclass(frozen=True)
class Misjudged:
    image: Match
    oddity: float


@dataclass(frozen=True)
class Detection:
    """Every label but `good` counts as a defect. A figure is None if no image could give it.

    Attributes:
        auroc: the chance that a defective image is odder than a good one.
        kinds: what was caught of each kind of defect.
        missed, alarms: the plainest defects that passed, and the oddest good images that did not.
    """

    good: str
    auroc: float | None
    caught: Flagged | None
    false_alarms: Flagged | None
    kinds: list[Flagged]
    missed: list[Misjudged] = field(repr=False)
    alarms: list[Misjudged] = field(repr=False)

    @staticmethod
    def of(good: str, images: list[Match], oddities: Array, flags: Array) -> "Detection":
        from sklearn.metrics import roc_auc_score

        labels = np.array([one.label for one in images])
        is_bad, oddest = labels != good, np.argsort(-oddities, kind="stable")

        def among(order: Array, wanted: Array) -> list[Misjudged]:
            rows = order[wanted[order]][:MISTAKES]
            return [Misjudged(images[row], round(float(oddities[row]), 4)) for row in rows]

        kinds = (Flagged.of(str(name), flags[labels == name]) for name in np.unique(labels[is_bad]))
        return Detection(
            good,
            float(roc_auc_score(is_bad, oddities)) if 0 < is_bad.sum() < len(images) else None,
            Flagged.of("all defects", flags[is_bad]),
            Flagged.of(good, flags[~is_bad]),
            list(filter(None, kinds)),
            among(oddest[::-1], is_bad & ~flags),
            among(oddest, flags & ~is_bad),
        )


def detection(
    reader: Reader, folder: str | None, progress: Progress
) -> tuple[Detection, list[str], list[Skipped]]:
    """With notes, and the folder's unreadable files. Without a folder, of the references."""
    with reader.current() as snapshot:
        (good,) = snapshot.classes
    if not folder:
        return Detection.of(good, *_held_out(reader, progress)), [], []
    tests = read_holdout(reader, folder, snapshot.query_recipe, snapshot.space.lengths, progress)
    with reader.current() as now:
        if now is not snapshot:
            raise RetrieverError("The index changed during the test. Run it again.")
        probes = encode(snapshot, vectors_in(tests.photos), [one.path for one in tests.images])
        known = cases(snapshot.db, tests.photos, search(snapshot, probes, VOTERS))
    told = snapshot.grader.predict(probes.points, known, Promise())
    oddities = np.array([-one.scores[0] for one in told])
    flags = np.array([one.verdict not in ("normal", "accept") for one in told])
    found, notes = Detection.of(good, tests.images, oddities, flags), tests.notes
    if not found.false_alarms:
        notes.append(f"No subfolder is named {good}, so every image counts as a defect.")
    return found, notes, tests.skipped


def _held_out(reader: Reader, progress: Progress) -> tuple[list[Match], Array, Array]:
    """Each reference's oddity by a limit, and a bank or a space, that were fitted without it."""
    with reader.current() as snapshot:
        sample = references.sample(snapshot.db)
        if snapshot.query_recipe.local:
            rows = Bank.sample(len(sample.references))
            sample = replace(sample, references=[sample.references[row] for row in rows])
        known = vectors.matrices(snapshot.db, snapshot.space.lengths, sample.pictures)
        tasks = lessons.tasks(snapshot.db, sample.references)
        seen = lessons.seen(snapshot.db, snapshot.state.definitions, sample.references)
    oddities, parts = np.full(len(sample.references), np.nan), _parts(snapshot, sample, known)
    if step := snapshot.query_recipe.local:
        recipe = replace(snapshot.recipe, specs={}, local=replace(step, bank=None))
        local = [one.local for one in features_of(recipe, sample.references, tasks, progress)]
        for fold in reported(parts, progress, "Testing", len(parts)):
            train = {row: one for row in fold.train if (one := local[row])}
            if train and (bank := Bank.fit([*train.values()], sample.groups[[*train]])):
                for row in fold.test:
                    oddities[row] = bank.inspect(one).oddity if (one := local[row]) else np.nan
    else:
        for fold in parts:
            oddities[fold.test] = _strangeness(snapshot, sample, known, fold)
        oddities[seen] = np.nan
    if not len(rows := np.flatnonzero(~np.isnan(oddities))):
        raise RetrieverError(
            "The references are too few, or too alike, to hold any out. Add photos, or test on a "
            "folder: 'retriever evaluate FOLDER'."
        )
    return [sample.references[row].match() for row in rows], oddities[rows], oddities[rows] > 1


def _parts(snapshot: Snapshot, sample: Sample, known: dict[str, Array]) -> list[Fold]:
    twins = make_folds(on_sphere(snapshot.space.project(known)), sample.labels, sample.groups).twins
    assert twins is not None
    part_of = runs(sample.labels, sample.groups, PARTS)
    tests = (part_of == part for part in np.unique(part_of))
    folds = (Fold(*map(np.flatnonzero, (test, ~test & ~twins[test].any(axis=0)))) for test in tests)
    return [fold for fold in folds if len(fold.train) > 1]


def _strangeness(snapshot: Snapshot, sample: Sample, known: dict[str, Array], fold: Fold) -> Array:
    space = Space.fit(snapshot.recipe.traits(), {k: one[fold.train] for k, one in known.items()})
    points = space.project(known)
    train = points[fold.train]
    limit = Novelty.fit(space, train, sample.labels[fold.train], sample.groups[fold.train]).limit
    return np.asarray(full_distances(space, points[fold.test], train).min(axis=1) / limit)
