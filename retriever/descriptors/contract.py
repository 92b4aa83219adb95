"""What a descriptor must provide, and may."""

import contextlib
import dataclasses
import os
import traceback
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import Any

import numpy as np

from retriever.arrays import Array
from retriever.errors import PluginError, UsageError
from retriever.imaging.grid import Grid
from retriever.imaging.picture import Picture

MAX_LENGTH = 65_536


@dataclasses.dataclass(frozen=True, eq=False)
class LocalFeatures:
    """Numbers for each cell of a `Grid`.

    Attributes:
        values: rows x columns x layers x numbers. Each layer is compared on its own, by Euclidean
            distance, and all count equally. Rows x columns x numbers is one layer.
    """

    values: Array
    grid: Grid

    @property
    def layers(self) -> Array:
        """Layers x cells x numbers, for the cells that hold some of the object."""
        cells = self.values[self.grid.inside]
        return cells.reshape(len(cells), -1, cells.shape[-1]).swapaxes(0, 1)


class Descriptor(ABC):
    """Turns a `Picture` into a vector. Subclass it as a dataclass; fields are parameters.

    Attributes:
        version: raise it when the numbers change, and stored vectors are computed again.
        features: a name for each column.
        words: for `explain`, how to say less and more of a feature: `("shorter", "longer")`.
        standardize: the columns have mixed units, so each is scaled to equal spread.
        weight: its share of the fused distance, where a whole network has 1.
        emphasis: a weight for each column, beside the other columns'.
        half_precision: three significant digits are enough, so vectors take half the room.
        needs_sharp: `describe` uses `picture.sharp`, so photos are decoded in more pixels.
        learned: what `fit` returned, read-only. It is set for you.

    >>> class Brightness(Descriptor):
    ...     def describe(self, picture):
    ...         return np.array([picture.gray[picture.mask].mean()])
    >>> Brightness().describe(Picture(np.full((4, 4, 3), 50, np.uint8)))
    array([50.])
    """

    version: int | str = 1
    features: Sequence[str] = ()
    words: Mapping[str, tuple[str, str]] = MappingProxyType({})
    standardize: bool = False
    weight: float = 0.3
    emphasis: Sequence[float] = ()
    half_precision: bool = False
    needs_sharp: bool = False
    learned: Mapping[str, Array] = MappingProxyType({})

    @abstractmethod
    def describe(self, picture: Picture) -> Array | None:
        """A vector of fixed length, or None if there is nothing to measure in this picture."""

    def describe_many(self, pictures: Sequence[Picture]) -> Iterable[Array | None]:
        """What `describe` gives for each picture, in order. Override it if that is quicker.

        No vector may depend on the other pictures. If it fails, each is given to `describe`.
        """
        return [self.describe(picture) for picture in pictures]

    def fit(self, pictures: Sequence[Picture], labels: Sequence[str | None]) -> Mapping[str, Array]:
        """Learn from some references, and return arrays of numbers by name.

        The index stores them, and `describe` finds them in `learned`. Nothing else is kept.
        """
        return {}

    @property
    def is_on_gpu(self) -> bool:
        """If so, one process describes all pictures in batches, and the workers only decode."""
        return False

    def prepare(self) -> str | None:
        """Get any files or model ready. A hash that it returns becomes part of the definition."""
        return ""

    def describe_locally(self, picture: Picture) -> LocalFeatures | None:
        """Features for each place in the picture, by which defects are found; None without any."""
        return None

    def prepare_local(self) -> str | None:
        """As `prepare`, for `describe_locally`. Its result must change when those numbers do."""
        return self.prepare()

    def describe_words(self, words: str) -> Array | None:
        """A vector whose dot product with a picture's says how well the words fit that picture.

        Both have length 1. None if the descriptor cannot read.
        """
        return None

    def input_files(self) -> Iterable[Path]:
        """The files and folders on whose content the vectors depend: by default, every `Path`
        parameter. They are hashed after `prepare`, and a change has the vectors computed again.
        """
        return _paths_in(list(parameter_values(self).values()))


def parameter_values(descriptor: Descriptor) -> dict[str, Any]:
    if not dataclasses.is_dataclass(descriptor):
        return dict(vars(descriptor))
    return {field.name: getattr(descriptor, field.name) for field in dataclasses.fields(descriptor)}


def _paths_in(value: object) -> Iterator[Path]:
    if isinstance(value, tuple | list):
        for part in value:
            yield from _paths_in(part)
    # What a user names is made absolute, so an empty path is a default that means "none".
    elif isinstance(value, Path) and value.parts:
        yield value


def checked_vector(descriptor: Descriptor, picture: Picture) -> Array | None:
    """The descriptor's vector as it is stored. A `PluginError` gives the cause alone."""
    with as_plugin_error():
        result = descriptor.describe(picture)
    return _as_stored(descriptor, result)


def checked_vectors(descriptor: Descriptor, pictures: Sequence[Picture]) -> list[Array | None]:
    """As `checked_vector`, by `describe_many`."""
    with as_plugin_error():
        results = list(descriptor.describe_many(pictures))
    if len(results) != len(pictures):
        raise PluginError(f"returned {len(results)} vectors for {len(pictures)} pictures")
    return [_as_stored(descriptor, result) for result in results]


def _as_stored(descriptor: Descriptor, result: object) -> Array | None:
    if result is None:
        return None
    with as_plugin_error(), np.errstate(over="ignore"):
        vector = np.array(result, "<f2" if descriptor.half_precision else "<f4")
    if vector.ndim != 1 or not 0 < vector.size <= MAX_LENGTH:
        raise PluginError(f"returned shape {vector.shape}, not a row of 1 to {MAX_LENGTH} numbers")
    if not np.isfinite(vector).all():
        raise PluginError("returned NaN or infinity")
    for declared in (descriptor.features, descriptor.emphasis):
        if len(declared) not in (0, vector.size):
            raise PluginError(
                f"returned length {vector.size}, but declares {len(declared)} columns"
            )
    return vector


def checked_word_vector(descriptor: Descriptor, words: str) -> Array:
    """The descriptor's vector for these words. A `PluginError` gives the cause alone."""
    with as_plugin_error():
        vector = np.array(descriptor.describe_words(words), np.float32)
    if vector.ndim != 1 or not np.isfinite(vector).all():
        raise PluginError("returned no row of numbers for these words")
    return vector


def checked_local_features(descriptor: Descriptor, picture: Picture) -> LocalFeatures | None:
    """The descriptor's local features as `float32`. A `PluginError` gives the cause alone."""
    with as_plugin_error():
        result = descriptor.describe_locally(picture)
        if result is None:
            return None
        with np.errstate(over="ignore"):
            values, cells = np.asarray(result.values, np.float32), result.grid.inside.shape
    if values.ndim not in (3, 4) or values.shape[:2] != cells or not values.size:
        raise PluginError(f"returned local features of shape {values.shape} for a grid of {cells}")
    if not np.isfinite(values).all():
        raise PluginError("returned NaN or infinity among its local features")
    return LocalFeatures(values, result.grid)


@contextlib.contextmanager
def as_plugin_error() -> Iterator[None]:
    try:
        yield
    except (PluginError, UsageError):
        raise
    except (Exception, SystemExit) as error:
        # The first two frames are this one and the caller's.
        own = traceback.extract_tb(error.__traceback__)[2:3]
        where = "".join(f" ({os.path.basename(f.filename)}, line {f.lineno})" for f in own)
        raise PluginError(
            f"raised {type(error).__name__}: {error}{where}{advice(error)}"
        ) from error


def advice(error: BaseException) -> str:
    if isinstance(error, dataclasses.FrozenInstanceError):
        return ". To keep a model from prepare(), write @dataclass without frozen=True"
    return ""


def describes_many(descriptor: Descriptor) -> bool:
    """Whether it has a `describe_many` that no subclass has outdated with a new `describe`."""
    methods = {"describe", "describe_many"}
    latest = next(kind for kind in type(descriptor).__mro__ if methods & vars(kind).keys())
    return "describe_many" in vars(latest)


def has_local_features(descriptor: Descriptor) -> bool:
    return type(descriptor).describe_locally is not Descriptor.describe_locally


def reads_words(kind: type[Descriptor]) -> bool:
    return kind.describe_words is not Descriptor.describe_words
