"""The vote of the nearest references."""

from dataclasses import dataclass

import numpy as np

from retriever.arrays import Array, smallest, squared_distances
from retriever.classify.interface import Examples

VOTERS = 9
NEARNESS_WEIGHT = 0.5
TINY = 1e-4


@dataclass(frozen=True)
class Knn:
    """The nine nearest vote, the closer ones with more weight."""

    points: Array
    labels: Array

    @staticmethod
    def fit(examples: Examples) -> "Knn":
        return Knn(examples.points, examples.labels)

    def scores(self, points: Array) -> Array:
        distances = squared_distances(points, self.points)
        nearest = smallest(distances, VOTERS)
        near, classes = np.take_along_axis(distances, nearest, axis=1), int(self.labels.max()) + 1
        # Most votes are unanimous. How far off the other classes are tells the sure ones apart.
        closest = np.column_stack(
            [distances[:, self.labels == n].min(axis=1) for n in range(classes)]
        )
        nearness = (near[:, :1] + TINY) / (closest + TINY)
        scores: Array = vote(near, self.labels[nearest], classes) + NEARNESS_WEIGHT * nearness
        return scores


def vote(distances: Array, labels: Array, classes: int) -> Array:
    """Each class's share of the weight, from rows of neighbours' squared distances and labels."""
    weights = (distances.astype(np.float64) + TINY) ** -3
    scores = np.zeros((len(labels), classes))
    np.add.at(scores, (np.arange(len(labels))[:, None], labels), weights)
    shares: Array = scores / scores.sum(axis=1, keepdims=True)
    return shares
