"""Add a few examples to a fitted classifier and take a few out, without tuning or testing it."""

from dataclasses import replace

import cv2
import numpy as np

from retriever.arrays import Array, squared_distances
from retriever.classify.interface import Classifier, Examples
from retriever.classify.knn import Knn
from retriever.classify.svm import KernelMachine

SAME = 1e-5


def amended(classifier: Classifier, leaving: Examples, arriving: Examples) -> Classifier | None:
    """None if it has to be fitted again. Those that leave need not be among its examples."""
    if isinstance(classifier, Knn):
        one_hot = np.eye(len(arriving.classes))[classifier.labels]
        stays = _staying(classifier.points, one_hot, leaving)
        labels = np.concatenate([classifier.labels[stays], arriving.labels])
        points = np.vstack([classifier.points[stays], arriving.points])
        return Knn(points, labels) if len(np.unique(labels)) == len(arriving.classes) else None
    if isinstance(classifier, KernelMachine) and classifier.ridge:
        return _least_squares(classifier, classifier.ridge, leaving, arriving)
    return None


def _staying(points: Array, memberships: Array, leaving: Examples) -> Array:
    """Of identical examples, the one that goes is the one that has most of its class."""
    stays = np.ones(len(points), bool)
    for distances, label in zip(
        squared_distances(leaving.points, points), leaving.labels, strict=True
    ):
        if len(same := np.flatnonzero(stays & (distances < SAME))):
            stays[same[memberships[same, label].argmax()]] = False
    return stays


def _least_squares(
    old: KernelMachine, ridge: float, leaving: Examples, arriving: Examples
) -> KernelMachine:
    """One solve, for what the change leaves unexplained. Single precision is enough for that."""
    stays = _staying(old.points, old.coefficients, leaving)
    if stays.all() and not len(arriving.points):
        return old
    points, new = np.vstack([old.points[stays], arriving.points]), slice(stays.sum(), None)

    def kernel(others: Array) -> Array:
        values = old.kernel(points, others)
        return np.asarray(np.add(values, 1, out=values))

    lacking = kernel(old.points[~stays]) @ old.coefficients[~stays]
    lacking[new] += arriving.one_hot - old.scores(arriving.points)
    system = kernel(points)
    system[np.diag_indices_from(system)] += ridge
    # NumPy has no Cholesky solver, and takes five times as long.
    change = cv2.solve(system, lacking, flags=cv2.DECOMP_CHOLESKY)[1]
    intercepts = old.intercepts + change.sum(axis=0, dtype=float)
    intercepts -= old.coefficients[~stays].sum(axis=0)
    change[: new.start] += old.coefficients[stays]
    return replace(old, points=points, coefficients=change, intercepts=intercepts)
