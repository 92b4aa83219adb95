"""Score a lot's objects again in each other's company.

A lot has its own light and its own kinds of defect. Objects that are clearly of a class show what
that class looks like here, and so speak for the doubtful ones that resemble them. The
least-squares SVM is the mean of a Gaussian process, which is told the likely class of every object
but the one being scored.
"""

import numpy as np

from retriever.arrays import Array, evenly
from retriever.classify.model import ClassModel
from retriever.classify.svm import KernelMachine

# Turns scores into chances. On 21 pairs of classes, 4 to 8 did about as well.
SHARPNESS, ROUNDS = 6, 2
# A class with this many tested references gives the lot half a say. With five, the lot's good
# objects would talk its few defects round.
HALF_SAY, LEAST_SAY = 40, 0.1
# The kernel at a twentieth of the usual squared distance between references.
COPY = 0.975
# These keep the time in step with the lot's size.
MOST_REFERENCES, MOST_TOGETHER = 1000, 500


def pooled_scores(model: ClassModel, points: Array, scores: Array) -> Array | None:
    """Objects x classes, as `scores` are. None where the lot has nothing to add."""
    machine, held = model.classifier, model.calibration
    if not (isinstance(machine, KernelMachine) and machine.ridge and len(points) > 1):
        return None
    rarest = np.bincount(held.truth, held.evidence, len(model.classes)).min()
    if (say := rarest**2 / (rarest**2 + HALF_SAY**2)) < LEAST_SAY:
        return None
    ridge, known = machine.ridge, machine.points[evenly(len(machine.points), MOST_REFERENCES)]

    def kernel(rows: Array, columns: Array) -> Array:
        return np.asarray(machine.kernel(rows, columns) + 1, float)

    inverse = np.linalg.inv(kernel(known, known) + ridge * np.eye(len(known)))
    pooled, parts = scores.copy(), -(-len(points) // MOST_TOGETHER)
    for part in (slice(first, None, parts) for first in range(parts)):
        # Copies would vouch for each other, so the first speaks for them all.
        among = kernel(points[part], points[part])
        rows, like = np.unique((among > 1 + COPY).argmax(axis=1), return_inverse=True)
        near, own = kernel(points[part][rows], known), scores[part][rows]
        unexplained = among[np.ix_(rows, rows)] - near @ inverse @ near.T
        precision = np.linalg.inv(unexplained + ridge * np.eye(len(rows)))
        change = np.zeros(own.shape)
        for _ in range(ROUNDS):
            odds = np.exp(SHARPNESS * (own + change))
            lacking = odds / odds.sum(axis=1, keepdims=True) - own
            change = lacking - precision @ lacking / np.diag(precision)[:, None]
        pooled[part] += say * change[like]
    return pooled
