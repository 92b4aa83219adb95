"""Names for the kinds of array that pass between modules."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Mask = NDArray[np.bool_]
Box = tuple[int, int, int, int]
"""x, y, width and height, in pixels."""


def squared_distances(rows: Array, columns: Array) -> Array:
    """Squared Euclidean distance from each of `rows` to each of `columns`."""
    distances: Array = rows @ columns.T
    distances *= -2
    distances += np.einsum("ij,ij->i", rows, rows)[:, None]
    distances += np.einsum("ij,ij->i", columns, columns)
    return np.maximum(distances, 0, out=distances)


def smallest(values: Array, count: int) -> Array:
    """Column numbers of each row's `count` smallest values, the smallest first."""
    count = min(count, values.shape[1])
    chosen = np.argpartition(values, count - 1, axis=1)[:, :count]
    chosen.sort(axis=1)
    order = np.argsort(np.take_along_axis(values, chosen, axis=1), axis=1, kind="stable")
    return np.take_along_axis(chosen, order, axis=1)


def evenly(total: int, count: int) -> Array:
    """At most `count` positions spread evenly over `total`."""
    count = min(count, total)
    return np.arange(count) * total // max(count, 1)
