"""The index's folds, in the form that scikit-learn takes as `cv`."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from retriever.answering.snapshot import Reader
from retriever.arrays import Array
from retriever.classify.folds import Fold, make_folds
from retriever.errors import RetrieverError, UsageError
from retriever.grading.unseen import testing_unseen
from retriever.search.space import on_sphere
from retriever.store import lessons, listing, references, vectors


@dataclass(frozen=True)
class Splitter:
    """Folds over the `count` rows of `Index.export()`. Rows with no label are in none."""

    count: int
    folds: list[Fold] = field(repr=False)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return len(self.folds)

    def split(
        self, X: Any = None, y: Any = None, groups: Any = None
    ) -> Iterator[tuple[Array, Array]]:
        """The rows to train on and the rows to test, for each fold."""
        if X is not None and (rows := X.shape[0] if hasattr(X, "shape") else len(X)) != self.count:
            raise UsageError(
                f"These folds are for the {self.count:,} rows of export(), in that order, "
                f"and not for {rows:,}."
            )
        return ((fold.train, fold.test) for fold in self.folds)


def splitter(reader: Reader) -> Splitter:
    with reader.current() as snapshot:
        db, sample = snapshot.db, references.sample(snapshot.db)
        if not sample.classes:
            raise RetrieverError("Folds need classes, and the index has none that it can test.")
        ids = listing.ids_by_path(db)
        id_of = {one: n for n, one in listing.of_pictures(db, sample.pictures).items()}
        known = vectors.matrices(db, snapshot.space.lengths, sample.pictures)
        seen = lessons.seen(db, snapshot.state.definitions, sample.references)
    rows = np.argsort(ids)[np.searchsorted(np.sort(ids), [id_of[one] for one in sample.references])]
    points = on_sphere(snapshot.space.project(known))
    folds = testing_unseen(make_folds(points, sample.labels, sample.groups), seen)
    return Splitter(len(ids), [Fold(rows[fold.test], rows[fold.train]) for fold in folds])
