"""How well a metric ranks matches, and whether the labels improve it."""

import numpy as np

from retriever.arrays import Array, smallest, squared_distances
from retriever.classify.folds import Fold, Folds
from retriever.classify.interface import Examples
from retriever.search.metric import Metric

TOP = 5
# The learned metric must gain this much held-out precision, and twice its standard error.
CLEAR_GAIN = 0.005


def fold_distances(examples: Examples, fold: Fold, learned: bool) -> Array:
    """Test rows x training rows, in a metric that has seen only the training rows."""
    train = examples.only(fold.train)
    metric = Metric.learn(train.points, train.labels) if learned else Metric()
    return squared_distances(
        metric.of_unit(examples.points[fold.test]), metric.of_unit(train.points)
    )


def choose_metric(examples: Examples, folds: Folds) -> tuple[Metric, float]:
    """The learned metric if it clearly ranks better, and its gain in precision@5."""
    if len(examples.classes) < 2 or len(folds.tested) < 2:
        return Metric(), 0.0

    def precision(fold: Fold, learned: bool) -> Array:
        nearest = smallest(fold_distances(examples, fold, learned), TOP)
        hits = examples.labels[fold.train][nearest] == examples.labels[fold.test, None]
        return np.asarray(hits.mean(axis=1))

    gains = np.concatenate([precision(fold, True) - precision(fold, False) for fold in folds])
    gain = float(gains.mean())
    is_clear = gain > max(CLEAR_GAIN, 2 * gains.std() / np.sqrt(len(gains)))
    return Metric.learn(examples.points, examples.labels) if is_clear else Metric(), gain
