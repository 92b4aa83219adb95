"""Descriptors as a scikit-learn transformer, with no index."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from retriever.answering.request import listed_images
from retriever.arrays import Array, evenly
from retriever.descriptors.contract import (
    Descriptor,
    checked_vector,
    checked_vectors,
    describes_many,
)
from retriever.descriptors.lessons import MOST_PICTURES, checked_fit, knowing, learns
from retriever.descriptors.registry import load
from retriever.descriptors.specs import parse
from retriever.errors import ImageError, PluginError, UsageError
from retriever.extraction.describe import PICTURES_AT_ONCE, Task
from retriever.extraction.features import Vectors, stacked, usual_lengths
from retriever.extraction.teaching import cutouts_of
from retriever.imaging.framing import Framing
from retriever.imaging.picture import Picture


class Describer(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Turns images into one row each: the descriptors' vectors side by side, NaN where missing.

    Args:
        descriptors: as for `Index.add`, or an instance of `Descriptor`. One that has a `fit` learns
            from up to 500 of the images given to `fit`.
        mm_per_pixel: the scale, for sizes in millimetres.

    >>> Describer("rgb-grid").fit_transform(["samples/queries/raw-whole.jpg"]).shape
    (1, 80)
    """

    def __init__(
        self,
        descriptors: Descriptor | str | Sequence[str] = "classic",
        mm_per_pixel: float | None = None,
    ) -> None:
        self.descriptors = descriptors
        self.mm_per_pixel = mm_per_pixel

    def fit(self, X: Any, y: Any = None) -> Self:
        """`X` is a sequence of images, each given as to `Index.query`."""
        self.fit_transform(X, y)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Array:
        tasks, self._loaded, self.learned_ = _tasks(X), self._load(), {}
        if y is not None and len(y) != len(tasks):
            raise UsageError(f"There are {len(tasks):,} images, and {len(y):,} labels.")
        if learners := {name: one for name, one in self._loaded.items() if learns(one)}:
            rows = evenly(len(tasks), MOST_PICTURES)
            every = [None] * len(tasks) if y is None else list(y)
            pictures = list(self._pictures(tasks[row] for row in rows))
            labels = [None if every[row] is None else str(every[row]) for row in rows]
            for name, one in learners.items():
                try:
                    self.learned_[name] = checked_fit(one, pictures, labels)
                except PluginError as error:
                    raise PluginError(
                        f"Descriptor '{name}' could not learn: it {error}."
                    ) from error
        described = self._described(tasks)
        self.lengths_ = usual_lengths(described)
        return self._joined(tasks, described)

    def transform(self, X: Any) -> Array:
        check_is_fitted(self, "lengths_")
        self._loaded, tasks = self._loaded or self._load(), _tasks(X)
        return self._joined(tasks, self._described(tasks))

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """As the columns of an export: `color.0`, `color.1` and so on."""
        check_is_fitted(self, "lengths_")
        names = [f"{name}.{n}" for name, length in self.lengths_.items() for n in range(length)]
        return np.array(names, object)

    def __getstate__(self) -> dict[str, Any]:
        """A loaded model seldom pickles, so it is loaded again."""
        return {**super().__getstate__(), "_loaded": {}}

    def _load(self) -> dict[str, Descriptor]:
        if not isinstance(given := self.descriptors, Descriptor):
            return {spec.name: load(spec).descriptor for spec in parse(given)}
        (own := knowing(given, {})).prepare()  # A copy: scikit-learn's parameters must not change.
        return {type(given).__name__.lower(): own}

    def _pictures(self, tasks: Iterable[Task]) -> Iterator[Picture]:
        framing = Framing(mm_per_pixel=self.mm_per_pixel)
        is_sharp = any(one.needs_sharp for one in self._loaded.values())
        for task in tasks:
            try:
                (cutout,) = cutouts_of(task, framing, is_sharp)
                yield cutout.picture_in_mm() if framing.has_scale else cutout.picture
            except ImageError as error:
                raise ImageError(f"{task.name}: {error}") from error

    def _described(self, tasks: list[Task]) -> list[Vectors]:
        ready = {
            name: knowing(one, self.learned_.get(name, {})) for name, one in self._loaded.items()
        }
        pictures, found = self._pictures(tasks), list[Vectors]()
        while batch := list(islice(pictures, PICTURES_AT_ONCE)):
            some = tasks[len(found) : len(found) + len(batch)]
            columns = [_vectors(name, one, batch, some) for name, one in ready.items()]
            found += [dict(zip(ready, row, strict=True)) for row in zip(*columns, strict=True)]
        return found

    def _joined(self, tasks: list[Task], described: list[Vectors]) -> Array:
        for task, vectors in zip(tasks, described, strict=True):
            for name, vector in vectors.items():
                if vector is not None and (usual := self.lengths_[name]) not in (0, len(vector)):
                    how = f"returned length {len(vector)}, not its usual {usual}"
                    raise PluginError(f"{task.name}: descriptor '{name}' {how}")
        return np.hstack([*stacked(described, self.lengths_).values()])


def _vectors(
    name: str, descriptor: Descriptor, pictures: list[Picture], tasks: list[Task]
) -> list[Array | None]:
    if describes_many(descriptor):
        with suppress(PluginError):  # One by one, the picture that is to blame can be named.
            return checked_vectors(descriptor, pictures)
    found = []
    for picture, task in zip(pictures, tasks, strict=True):
        try:
            found.append(checked_vector(descriptor, picture))
        except PluginError as error:
            raise PluginError(f"{task.name}: descriptor '{name}' {error}") from error
    return found


def _tasks(images: Any) -> list[Task]:
    """One for each, since rows must stay in step with labels."""
    if isinstance(images, str) or not hasattr(images, "__len__") or not len(images):
        raise UsageError("Describer takes a list of images, with at least one in it.")
    tasks = []
    for image in images:
        if isinstance(image, str | os.PathLike) and os.path.isdir(image):
            raise UsageError(f"{image} is a folder. Describer takes one image for each row.")
        tasks += listed_images([image]).tasks
    return tasks
