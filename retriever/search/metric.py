"""The distance by which matches are ranked, learned from the labels where that helps."""

from dataclasses import dataclass

import numpy as np

from retriever.arrays import Array
from retriever.search.space import Space, on_sphere, principal_axes

# Added to each variance that is evened out, in units of their mean. 0.3 to 1 ranked best.
SHRINKAGE = 1.0
# The directions between class means count once more, as much as all others together. More
# gained under 0.3 points of precision@5, and would leave little of the picture's own look.
CLASS_BOOST = 1.0


@dataclass(frozen=True)
class Metric:
    """A linear map applied before distances are taken. Without one, the distance is plain."""

    centre: Array | None = None
    matrix: Array | None = None
    scales: Array | None = None

    @staticmethod
    def whitening(space: Space, points: Array) -> "Metric":
        """Even out each descriptor's directions, and keep its share of the whole.

        The few that vary most say what kind of scene it is, and would drown which one it is.
        """
        scales = np.ones(space.width + 1, np.float32)
        for columns in space.columns.values():
            variances = points[:, columns][:, :-1].var(axis=0)
            if variances.any():
                even = 1 / (variances + SHRINKAGE * variances.mean())
                kept = variances.sum() / (variances @ even)
                scales[columns][:-1] = np.sqrt(even * kept)
        return Metric(scales=scales)

    @staticmethod
    def learn(unit: Array, labels: Array) -> "Metric":
        """Shrink what varies within a class, and stretch what differs between classes."""
        centre = unit.mean(axis=0)
        membership = (labels == np.unique(labels)[:, None]).astype(np.float32)
        means = membership @ unit / membership.sum(axis=1, keepdims=True)
        within = unit - membership.T @ means
        variances, axes = np.linalg.eigh(within.T @ within)
        matrix = axes / np.sqrt(np.maximum(variances, 0) + SHRINKAGE * variances.mean() + 1e-6)
        white = (unit - centre) @ matrix
        between = principal_axes((means - centre) @ matrix, len(means) - 1)
        total, apart = (float(np.square(x).sum()) + 1e-12 for x in (white, white @ between))
        stretch = np.sqrt(1 + CLASS_BOOST**2 * total / apart) - 1
        matrix = matrix + stretch * (matrix @ between) @ between.T
        length = np.sqrt(total / len(unit) * (1 + CLASS_BOOST**2))
        return Metric(centre, (matrix / length).astype(np.float32))

    @property
    def is_learned(self) -> bool:
        return self.matrix is not None

    def of_unit(self, unit: Array) -> Array:
        if self.scales is not None:
            scaled = unit * self.scales
            return np.asarray(scaled / np.linalg.norm(scaled, axis=1, keepdims=True))
        return unit if self.matrix is None else on_sphere((unit - self.centre) @ self.matrix)

    def apply(self, points: Array) -> Array:
        """Unit vectors whose Euclidean distance ranks the matches."""
        return self.of_unit(on_sphere(points))
