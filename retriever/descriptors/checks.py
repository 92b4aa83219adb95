"""The checks that every descriptor must pass, built in or not."""

import contextlib
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from statistics import median
from typing import Any

import numpy as np

from retriever.arrays import Array
from retriever.descriptors.contract import (
    Descriptor,
    checked_local_features,
    checked_vector,
    checked_vectors,
    checked_word_vector,
    describes_many,
    has_local_features,
    reads_words,
)
from retriever.descriptors.drawn import ODD_PICTURES, PICTURES, egg, noise
from retriever.descriptors.lessons import checked_fit, knowing, learns
from retriever.descriptors.registry import load
from retriever.descriptors.specs import parse
from retriever.errors import PluginError, UsageError
from retriever.imaging.picture import Picture

VIEWS = ("rgb", "photo", "gray", "lab", "lab8", "mask", "contour", "crop", "unit", "scale")
WORDS = ("a dog on a beach", "Two RED cafés, side-by-side!")
# Descriptors may refuse these with a `UsageError`.
ODD_WORDS = ("", "海边的狗", "long " * 40)
# Wide enough for 16-bit numbers.
UNIT_TOLERANCE = 0.01
# A share of the vector's norm. Sums in another order round otherwise.
BATCH_TOLERANCE = 0.002
FITTED_PICTURES = 48


@dataclass(frozen=True)
class CheckReport:
    """What the checks found.

    Attributes:
        faults: for each check by name, why it failed, or None.
        sensitivity: how far the vector moves when an object is turned, resized or lit otherwise,
            as a share of the distance between different objects.
    """

    faults: dict[str, str | None]
    length: int = 0
    seconds: float = 0.0
    sensitivity: dict[str, float] | None = None

    @property
    def passed(self) -> bool:
        return not any(self.faults.values())


def check_descriptor(descriptor: Descriptor | str) -> CheckReport:
    """Run every check on an instance, an installed name or a file: `assert report.passed`."""
    if isinstance(descriptor, str):
        descriptor = load(parse(descriptor)[0]).descriptor
    else:
        descriptor.prepare()
    faults: dict[str, str | None] = {}
    if learns(descriptor):
        try:
            descriptor, faults["fit"] = _fitted(descriptor), None
        except (PluginError, UsageError) as error:
            return CheckReport({"fit": str(error)})
    checks = CHECKS | ({"words": _words} if reads_words(type(descriptor)) else {})
    checks |= {"many at once": _many_at_once} if describes_many(descriptor) else {}
    checks |= {"local features": _local_features} if has_local_features(descriptor) else {}
    for name, check in checks.items():
        try:
            check(descriptor)
            faults[name] = None
        except (PluginError, UsageError) as error:
            faults[name] = str(error)
    if any(faults.values()):
        return CheckReport(faults)
    length = next(len(one) for one in _vectors(descriptor, "ordinary") if one is not None)
    return CheckReport(faults, length, _seconds(descriptor), _sensitivity(descriptor))


def _vectors(descriptor: Descriptor, kind: str) -> list[Array | None]:
    return [checked_vector(descriptor, Picture(rgb)) for rgb in PICTURES[kind]()]


def _finite(descriptor: Descriptor) -> None:
    if all(vector is None for vector in _vectors(descriptor, "ordinary")):
        raise PluginError("returned None for every ordinary picture")


def _fixed_length(descriptor: Descriptor) -> None:
    vectors = []
    for kind in PICTURES:
        with contextlib.suppress(PluginError):  # That kind's own check reports it.
            vectors += _vectors(descriptor, kind)
    if len(lengths := {len(vector) for vector in vectors if vector is not None}) > 1:
        raise PluginError(f"returned lengths {sorted(lengths)}")


def _repeatable(descriptor: Descriptor) -> None:
    first, second = _vectors(descriptor, "ordinary"), _vectors(descriptor, "ordinary")
    if not all(map(_same, first, second)):
        raise PluginError("gave other numbers for the same picture; seed any randomness")


def _input_unchanged(descriptor: Descriptor) -> None:
    used, fresh = Picture(egg(0)), Picture(egg(0))
    checked_vector(descriptor, used)
    if changed := [v for v in VIEWS if not _same(getattr(used, v), getattr(fresh, v))]:
        raise PluginError(f"changed picture.{changed[0]}")


def _fitted(descriptor: Descriptor) -> Descriptor:
    """Of the pictures, in three classes, the last is small and the one before has no object."""
    rgbs = [egg(n, turn=n) for n in range(FITTED_PICTURES - 2)]
    pictures = [Picture(rgb) for rgb in (*rgbs, noise(120, 160), egg(0, side=48))]
    labels = ["abc"[n % 3] for n in range(len(pictures))]
    first, second = (checked_fit(descriptor, pictures, labels) for _ in range(2))
    if not first:
        raise PluginError("returned no arrays from fit; nothing else that it learns is kept")
    if first.keys() != second.keys() or not all(_alike(first[k], second[k]) for k in first):
        raise PluginError("learned other numbers from the same pictures; seed any randomness")
    return knowing(descriptor, first)


def _alike(one: Array, other: Array) -> bool:
    """Threads add up in any order, so the last digits may differ."""
    return one.shape == other.shape and np.allclose(one, other, 1e-3, 1e-5, equal_nan=True)


def _local_features(descriptor: Descriptor) -> None:
    descriptor = knowing(descriptor, {})  # As in an index, where they do not wait for `fit`.
    first, second = (
        [checked_local_features(descriptor, Picture(rgb)) for rgb in PICTURES["ordinary"]()]
        for _ in range(2)
    )
    if not any(first):
        raise PluginError("returned no local features for any ordinary picture")
    if not all(_same(a and a.values, b and b.values) for a, b in zip(first, second, strict=True)):
        raise PluginError("gave other local features for the same picture; seed any randomness")
    for kind, make in ODD_PICTURES.items():
        try:
            first += [checked_local_features(descriptor, Picture(rgb)) for rgb in make()]
        except PluginError as error:
            raise PluginError(f"on {kind} pictures, {error}") from error
    if len(shapes := {one.values.shape[2:] for one in first if one}) > 1:
        raise PluginError(f"returned cells of the shapes {sorted(shapes)}")


def _many_at_once(descriptor: Descriptor) -> None:
    pictures = [Picture(rgb) for make in PICTURES.values() for rgb in make()]
    for picture, together in zip(pictures, checked_vectors(descriptor, pictures), strict=True):
        if not _close(checked_vector(descriptor, picture), together):
            raise PluginError("gave other numbers from describe_many than from describe")


def _close(one: Array | None, other: Array | None) -> bool:
    if one is None or other is None or one.shape != other.shape:
        return one is other
    exact = one.astype(float)
    return bool(np.linalg.norm(exact - other) <= BATCH_TOLERANCE * np.linalg.norm(exact))


def _words(descriptor: Descriptor) -> None:
    first, second = ([checked_word_vector(descriptor, one) for one in WORDS] for _ in range(2))
    if not all(map(_same, first, second)):
        raise PluginError("gave other numbers for the same words; seed any randomness")
    if _same(*first):
        raise PluginError("gave the same numbers for different words")
    vectors = [one for one in _vectors(descriptor, "ordinary") if one is not None] + first
    for words in ODD_WORDS:
        with contextlib.suppress(UsageError):
            vectors.append(checked_word_vector(descriptor, words))
    if len(lengths := {len(vector) for vector in vectors}) > 1:
        raise PluginError(f"returned lengths {sorted(lengths)} for pictures and words")
    if any(abs(np.linalg.norm(one.astype(float)) - 1) > UNIT_TOLERANCE for one in vectors):
        raise PluginError("must divide the vectors of pictures and of words by their norm")


def _same(one: object, other: object) -> bool:
    return np.array_equal(np.asarray(one), np.asarray(other))


CHECKS: dict[str, Callable[[Descriptor], object]] = {
    "finite": _finite,
    "fixed length": _fixed_length,
    "repeatable": _repeatable,
    "input unchanged": _input_unchanged,
    **{f"{kind} pictures": partial(_vectors, kind=kind) for kind in ODD_PICTURES},
}


def _seconds(descriptor: Descriptor) -> float:
    times = []
    for number in range(9):
        picture = Picture(egg(number))
        picture.has_object  # noqa: B018  Segmentation is shared, so it is not this one's time.
        start = time.perf_counter()
        checked_vector(descriptor, picture)
        times.append(time.perf_counter() - start)
    return median(times)


def _sensitivity(descriptor: Descriptor) -> dict[str, float] | None:
    changes: dict[str, dict[str, Any]] = {
        "": {},
        "turning": {"turn": 0.7},
        "scale": {"side": 160},
        "light": {"light": 0.8},
    }
    seen = {}
    for name, change in changes.items():
        vectors = [checked_vector(descriptor, Picture(egg(n, **change))) for n in range(6)]
        if any(vector is None for vector in vectors):
            return None
        seen[name] = np.array(vectors, np.float64)
    # Over the changed pictures too: a network has columns that are 0 on all the plain ones.
    every, plain = np.vstack(list(seen.values())), seen.pop("")
    spread = every.std(axis=0) + 0.05 * np.abs(every).mean(axis=0) + 1e-9
    scale = spread if descriptor.standardize else 1
    apart = np.mean([np.linalg.norm((a - b) / scale) for a, b in combinations(plain, 2)])
    return {
        name: float(np.linalg.norm((moved - plain) / scale, axis=1).mean() / (apart or 1))
        for name, moved in seen.items()
    }
