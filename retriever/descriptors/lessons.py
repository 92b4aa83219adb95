"""What a descriptor learns in `fit`: plain arrays, whose hash becomes part of its definition."""

import copy
import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from types import MappingProxyType

import numpy as np

from retriever.arrays import Array
from retriever.descriptors.contract import Descriptor, as_plugin_error
from retriever.errors import PluginError
from retriever.imaging.picture import Picture

# They are all in memory at once, and a picture with its views takes up to 2 MB.
MOST_PICTURES = 500
# The arrays are read by every query, and sent to the workers with every batch.
MOST_BYTES = 100_000_000
LEARNED = "learned"


@dataclass(frozen=True, eq=False)
class Lesson:
    """The arrays of one `fit`, and the definition that they give their descriptor."""

    definition: str
    names: list[str]
    arrays: list[Array]

    @staticmethod
    def of(definition: str, learned: Mapping[str, Array]) -> "Lesson":
        digest, names = hashlib.sha256(), sorted(learned)
        for name in names:
            array = learned[name]
            digest.update(json.dumps([name, array.dtype.str, array.shape]).encode())
            digest.update(array.tobytes())
        whole = json.dumps(json.loads(definition) | {LEARNED: digest.hexdigest()}, sort_keys=True)
        return Lesson(whole, names, [learned[name] for name in names])

    @property
    def learned(self) -> dict[str, Array]:
        return dict(zip(self.names, self.arrays, strict=True))


@cache
def before_learning(definition: str) -> str:
    parts = json.loads(definition)
    return json.dumps(parts) if parts.pop(LEARNED, None) else definition


def learns(descriptor: Descriptor) -> bool:
    return type(descriptor).fit is not Descriptor.fit


def checked_fit(
    descriptor: Descriptor, pictures: Sequence[Picture], labels: Sequence[str | None]
) -> dict[str, Array]:
    """What the descriptor learns, as it is stored. A `PluginError` gives the cause alone."""
    with as_plugin_error():
        # On a copy, so that nothing but these arrays passes from one fit to the next.
        found = copy.copy(descriptor).fit(list(pictures), list(labels))
    if not isinstance(found, Mapping) or not all(isinstance(name, str) for name in found):
        raise PluginError(f"returned a {type(found).__name__} from fit, not arrays by name")
    learned = {}
    for name, value in found.items():
        with as_plugin_error():
            array = np.array(value, order="C")
        if array.dtype.kind not in "biuf" or array.dtype.itemsize > 8:
            raise PluginError(f"returned '{name}' from fit, which is not an array of numbers")
        learned[name] = array.astype(array.dtype.newbyteorder("<"), copy=False)
    if (size := sum(array.nbytes for array in learned.values())) > MOST_BYTES:
        raise PluginError(f"returned {size:,} bytes from fit; the most is {MOST_BYTES:,}")
    return learned


def knowing(descriptor: Descriptor, learned: Mapping[str, Array]) -> Descriptor:
    """A copy whose `learned` holds these arrays, read-only."""
    views = {name: array.view() for name, array in learned.items()}
    for view in views.values():
        view.flags.writeable = False
    taught = copy.copy(descriptor)
    object.__setattr__(taught, "learned", MappingProxyType(views))
    return taught
