"""Murygin's polynomial surfaces, refitted with ever more weight on examples near the boundary."""

from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np

from retriever.arrays import Array, Mask
from retriever.classify.interface import Examples
from retriever.search.space import principal_axes

DEGREE = 2
DIRECTIONS = 16
# The weight is exp(-|f| ** POWER / ALPHA); the paper gives neither constant. At 1 a dense far
# side still drags the boundary, and 0.25 cost two points of accuracy.
POWER, ALPHA = 2, 0.5
TOLERANCE, MAX_ROUNDS = 0.001, 20
RIDGE = 1e-3


@dataclass(frozen=True)
class Polynomial:
    """One surface for each class against the rest."""

    centre: Array
    axes: Array
    coefficients: Array

    @staticmethod
    def fit(examples: Examples) -> "Polynomial":
        inputs = _normalised(examples.points)
        centre = inputs.mean(axis=0)
        axes = principal_axes(inputs - centre, DIRECTIONS)
        terms = expand((inputs - centre) @ axes)
        classes = range(len(examples.classes))
        surfaces = [fit_surface(terms, examples.labels == label) for label in classes]
        return Polynomial(centre, axes, np.column_stack(surfaces))

    def scores(self, points: Array) -> Array:
        scores: Array = expand((_normalised(points) - self.centre) @ self.axes) @ self.coefficients
        return scores


def expand(inputs: Array, degree: int = DEGREE) -> Array:
    """Every product of up to `degree` columns, the constant first."""
    padded = np.column_stack([np.ones(len(inputs)), inputs])
    factors = np.array(list(combinations_with_replacement(range(padded.shape[1]), degree)))
    terms: Array = padded[:, factors].prod(axis=2)
    return terms


def fit_surface(terms: Array, is_target: Mask, rounds: int = MAX_ROUNDS) -> Array:
    """Coefficients of f, near +1 on the targets and -1 elsewhere. It starts from least squares."""
    targets = np.where(is_target, 1.0, -1.0)
    coefficients = np.zeros(terms.shape[1])
    for _ in range(rounds + 1):
        weights = np.exp(-(np.abs(terms @ coefficients) ** POWER) / ALPHA) + 1e-300
        for side in (is_target, ~is_target):
            weights[side] /= weights[side].sum()
        weighted = terms.T * weights
        system = weighted @ terms + RIDGE * np.eye(terms.shape[1])
        previous, coefficients = coefficients, np.linalg.solve(system, weighted @ targets)
        if np.abs(coefficients - previous).max() < TOLERANCE:
            break
    return coefficients


def _normalised(points: Array) -> Array:
    centred = points - points.mean(axis=1, keepdims=True)
    unit: Array = centred / (np.linalg.norm(centred, axis=1, keepdims=True) + 1e-9)
    return unit
