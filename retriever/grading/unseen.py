"""Keep the references that a descriptor has learned from out of every test.

It may know their labels by heart. The classifier would then pass its own test, and make a promise
that no new picture keeps.
"""

from dataclasses import replace

import numpy as np

from retriever.arrays import Array, Mask, evenly
from retriever.classify.folds import Fold, Folds, runs
from retriever.descriptors.lessons import MOST_PICTURES
from retriever.grading.sample import Sample


def rows_to_learn_from(sample: Sample, among: Array | None = None) -> Array:
    """Of each class the later half, which leaves the earlier to test on. Without classes, all."""
    rows = np.arange(len(sample.references)) if among is None else among
    if sample.classes:
        half = runs(sample.labels[rows], sample.groups[rows], 2)
        rows = rows[half == half.max()]
    rows = rows[np.argsort(sample.labels[rows], kind="stable")]
    # Each class's first, so that thinning loses no small class.
    firsts = np.unique(sample.labels[rows], return_index=True)[1]
    return np.unique(rows[np.append(firsts, evenly(len(rows), MOST_PICTURES))])


def testing_unseen(folds: Folds, seen: Mask) -> Folds:
    """The same folds, but that they test no row which was `seen`, nor its twins."""
    if folds.twins is not None:
        seen = seen | folds.twins[seen].any(axis=0)
    each = (Fold(fold.test[~seen[fold.test]], fold.train) for fold in folds)
    return replace(folds, each=[fold for fold in each if len(fold.test)])
