"""The extreme learning machine: only the output weights are learned, in closed form."""

from dataclasses import dataclass

import numpy as np

from retriever.arrays import Array
from retriever.classify.interface import Examples

C = 5.0
HIDDEN = 1000
# Points have unit length, so this is the spread of each hidden unit's input.
HIDDEN_GAIN = 2.0
# Gives the hidden layer about the points' own spread, so that C means the same for both.
OUTPUT_SCALE = 0.1


@dataclass(frozen=True)
class Elm:
    """Without `hidden`, the descriptor is the hidden layer, as `lrf` is in LRF-ELM."""

    hidden: Array | None
    output: Array

    @staticmethod
    def fit(examples: Examples) -> "Elm":
        return Elm(None, output_weights(examples.points, examples.one_hot))

    @staticmethod
    def fit_with_sigmoids(examples: Examples) -> "Elm":
        shape = (examples.points.shape[1], HIDDEN)
        hidden = HIDDEN_GAIN * np.random.default_rng(0).standard_normal(shape, np.float32)
        return Elm(hidden, output_weights(_sigmoids(examples.points, hidden), examples.one_hot))

    def scores(self, points: Array) -> Array:
        layer = points if self.hidden is None else _sigmoids(points, self.hidden)
        scores: Array = layer @ self.output
        return scores


def output_weights(layer: Array, targets: Array) -> Array:
    """(I/C + H'H)^-1 H'T, or its dual form when there are fewer images than features."""
    h = layer.astype(np.float64)
    if len(h) < h.shape[1]:
        return h.T @ np.linalg.solve(np.eye(len(h)) / C + h @ h.T, targets)
    return np.linalg.solve(np.eye(h.shape[1]) / C + h.T @ h, h.T @ targets)


def _sigmoids(points: Array, hidden: Array) -> Array:
    return np.asarray(OUTPUT_SCALE / (1 + np.exp(-points @ hidden)))
