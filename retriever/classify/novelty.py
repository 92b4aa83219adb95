"""Tell whether an image is unlike anything in the reference."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from retriever.arrays import Array, squared_distances
from retriever.classify.folds import runs
from retriever.search.space import Space

# Each reference lies at some distance from the nearest one outside its own run of files. The limit
# is this percentile of those distances, times a margin: 1% of a set's own images lie beyond it, and
# 99% of other sets'.
PERCENTILE, MARGIN = 99, 1.06
# A few strays among the references must not widen the limit beyond this many times the median.
MOST_OVER_MEDIAN = 8.0
# The scaling is fitted to the references, so new images lie farther out than they do. The margin
# therefore grows by this number divided by the count of references.
FEW_ALLOWANCE = 8.0
LONE_LIMIT = 1.0


@dataclass(frozen=True)
class Novelty:
    """A sample of the references, and how far from the nearest a known image may lie.

    Distances are taken before any scaling to unit length, which would hide the farthest images.
    """

    points: Array
    limit: float

    @staticmethod
    def fit(space: Space, points: Array, labels: Array, groups: Array) -> "Novelty":
        distances = full_distances(space, points, points)
        run_of = runs(labels, groups)
        has_other_runs = np.zeros(len(labels), bool)
        for label in np.unique(labels):
            has_other_runs[labels == label] = np.ptp(run_of[labels == label]) > 0
        distances[(run_of == run_of[:, None]) & has_other_runs[:, None]] = np.inf
        np.fill_diagonal(distances, np.inf)
        nearest = distances.min(axis=1)
        nearest = nearest[np.isfinite(nearest) & (nearest > 1e-5)]
        limit = LONE_LIMIT
        if len(nearest):
            limit = min(np.percentile(nearest, PERCENTILE), MOST_OVER_MEDIAN * np.median(nearest))
            limit *= MARGIN + FEW_ALLOWANCE / len(points)
        return Novelty(points.astype(np.float16), float(limit))

    def without(self, points: Array) -> "Novelty":
        """A reference that has left must not make its look-alikes known."""
        stays = (squared_distances(self._sample, points) > 1e-4).all(axis=1)
        return Novelty(self.points[stays], self.limit) if stays.any() else self

    @cached_property
    def _sample(self) -> Array:
        return self.points.astype(np.float32)

    def strangeness(self, space: Space, points: Array, matches: list[Array]) -> Array:
        """The squared distance to the nearest reference over the limit. Above 1 is unknown.

        `matches` holds the points of each one's nearest references, which a sample may lack.
        """
        nearest: Array = full_distances(space, points, self._sample).min(axis=1)
        for row in np.flatnonzero(nearest > self.limit):
            point, near = points[row : row + 1], matches[row]
            if len(near):
                is_indexed = squared_distances(point, near).min() < 1e-3
                nearest[row] = (
                    0
                    if is_indexed
                    else full_distances(space, point, near).min(initial=nearest[row])
                )
        return nearest / self.limit


def full_distances(space: Space, rows: Array, columns: Array) -> Array:
    """Squared distances that count what PCA left out, taking it to be at right angles."""
    left_out = [part.stop - 1 for part in space.columns.values()]
    distances = squared_distances(rows, columns)
    distances += 2 * rows[:, left_out] @ columns[:, left_out].T
    return distances
