"""The Kohonen map: a grid of neurons, in which neighbours stand for similar images."""

import math
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from retriever.arrays import Array, evenly, squared_distances
from retriever.search.kmeans import nearest_centres
from retriever.search.space import on_sphere, principal_axes

IMAGES_A_NEURON = 2.5
MAX_SIDE = 32
DIRECTIONS = 48
# Płoński's setting: 300 images on 10 x 10 neurons, with L0, lambda and eta.
ORDERING_IMAGES, ORDERING_SIDE = 300, 10
RATE, RATE_EPOCHS, NEIGHBOURHOOD = 0.2, 10, 0.1
EPOCHS, CALM_EPOCHS = 10, 3
# The article's neighbourhood never narrows, which leaves most neurons near the mean. Batch
# epochs then narrow it to this many cells.
BATCH_EPOCHS, FINAL_WIDTH = 8, 0.5


@dataclass(frozen=True)
class KohonenMap:
    """Neurons as side x side x directions, over the points' leading principal directions."""

    centre: Array
    axes: Array
    weights: Array

    @staticmethod
    def train(points: Array, images: int) -> "KohonenMap":
        """Train on `points`, which may be a sample of all `images`."""
        unit = on_sphere(points)
        centre = unit.mean(axis=0)
        axes = principal_axes(unit - centre, DIRECTIONS)
        if not axes.size:
            axes = np.zeros((len(centre), 1), np.float32)
        data = (unit - centre) @ axes
        side = min(MAX_SIDE, math.ceil(math.sqrt(images / IMAGES_A_NEURON)))
        rough = train_online(data[evenly(len(data), ORDERING_IMAGES)], min(side, ORDERING_SIDE))
        return KohonenMap(centre, axes, _refined(rough, side, data))

    @property
    def side(self) -> int:
        return len(self.weights)

    def reduced(self, points: Array) -> Array:
        data: Array = (on_sphere(points) - self.centre) @ self.axes
        return data

    def distances(self, points: Array) -> Array:
        """Squared distance from each point to each neuron, numbered row by row."""
        return squared_distances(self.reduced(points), self.weights.reshape(self.side**2, -1))

    def quality(self, points: Array) -> tuple[float, float, Array]:
        """Quantisation error, topographic error and the U-matrix."""
        som, data = _minisom(self.weights), self.reduced(points)
        if self.side == 1:
            return float(som.quantization_error(data)), 0.0, np.zeros((1, 1))
        with np.errstate(invalid="ignore"):
            ridges = np.nan_to_num(som.distance_map("mean"))
        return float(som.quantization_error(data)), float(som.topographic_error(data)), ridges


def train_online(data: Array, side: int, seed: int = 0) -> Array:
    """The article's training, with the weights starting uniform over the data's range."""
    rng = np.random.default_rng(seed)
    start = rng.uniform(data.min(axis=0), data.max(axis=0), (side, side, data.shape[1]))
    som = _minisom(start, lambda rate, epoch, _: rate * math.exp(-epoch / RATE_EPOCHS))
    winners: dict[int, object] = {}
    calm = 0
    for epoch in range(EPOCHS):
        before = dict(winners)
        for row in rng.permutation(len(data)):
            winners[row] = som.winner(data[row])
            # With no end to the iterations, MiniSom's neighbourhood keeps its width.
            som.update(data[row], winners[row], epoch, math.inf)
        calm = calm + 1 if winners == before else 0
        if calm == CALM_EPOCHS:
            break
    return np.array(som.get_weights(), np.float32)


def _minisom(weights: Array, decay: Any = "asymptotic_decay") -> Any:
    from minisom import MiniSom

    with warnings.catch_warnings(action="ignore"):  # That the neighbourhood spans a tiny map.
        som = MiniSom(*weights.shape, (2 * NEIGHBOURHOOD) ** -0.5, RATE, decay, random_seed=0)
    som.get_weights()[:] = weights
    return som


def _refined(rough: Array, side: int, data: Array) -> Array:
    """Enlarge the ordered map, and run the batch rule, which MiniSom would loop in Python."""
    source = np.arange(side) * len(rough) // side
    weights: Array = rough[source][:, source].reshape(side * side, -1)
    gaps = np.subtract.outer(np.arange(side), np.arange(side)) ** 2
    with_count = np.column_stack([data, np.ones(len(data))])
    for width in np.geomspace(max(side / 6, FINAL_WIDTH), FINAL_WIDTH, BATCH_EPOCHS):
        winners = nearest_centres(data, weights)
        sums = np.column_stack([np.bincount(winners, one, side * side) for one in with_count.T])
        reach = np.exp(-gaps / (2 * width**2))
        sums = np.einsum(
            "ia,jb,abk->ijk", reach, reach, sums.reshape(side, side, -1), optimize=True
        )
        sums = sums.reshape(side * side, -1)
        reached = sums[:, -1] > 1e-9
        weights[reached] = sums[reached, :-1] / sums[reached, -1:]
    return weights.reshape(side, side, -1)
