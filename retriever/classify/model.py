"""The fitted classifier together with what its reference supports."""

from dataclasses import dataclass

import numpy as np

from retriever.arrays import Array
from retriever.classify.calibration import DEFAULT_MAX_ERROR, Calibration
from retriever.classify.evidence import Checks
from retriever.classify.folds import Folds, random_splits
from retriever.classify.interface import Classifier, Examples, Tested, by_refitting
from retriever.classify.knn import Knn
from retriever.results import Support

LOOSER_PROMISES = (0.1, 0.15, 0.2, 0.3)
# The ground gives the label away when it closes this share of the gap from guessing to perfect.
TELLING_GROUND = 0.6
MIN_GROUNDS, MIN_GROUNDS_A_CLASS = 16, 4


@dataclass(frozen=True)
class ClassModel:
    """`ground_accuracy` is set when the background's colour alone predicts the label."""

    classes: list[str]
    method: str
    classifier: Classifier
    calibration: Calibration
    ground_accuracy: float | None = None

    @staticmethod
    def fit(
        tested: Tested,
        examples: Examples,
        folds: Folds,
        grounds: Array | None = None,
        good: int | None = None,
        checks: Checks | None = None,
    ) -> "ClassModel":
        calibration = Calibration.fit(tested.scores, examples.labels, folds, good, checks)
        telling = None if grounds is None else _ground_accuracy(grounds, examples)
        return ClassModel(examples.classes, tested.name, tested.fit(examples), calibration, telling)

    @property
    def untested(self) -> list[str]:
        """Classes with one photo or group, so that none of them could be held out."""
        tested = set(self.calibration.truth.tolist())
        return [name for label, name in enumerate(self.classes) if label not in tested]

    def support(self) -> Support:
        held = self.calibration

        accepted = held.accepted_share(DEFAULT_MAX_ERROR)
        looser = (rate for rate in LOOSER_PROMISES if held.accepted_share(rate))
        recalls = zip(self.classes, held.recalls(len(self.classes)).tolist(), strict=True)
        recall = {name: rate for name, rate in recalls if not np.isnan(rate)}
        is_measured = len(recall) > 1
        lacking = held.lacking_by_class(DEFAULT_MAX_ERROR, len(self.classes))
        wanted = {self.classes[n]: int(lacking[n]) for n in np.argsort(-lacking, kind="stable")}
        times = held.growth_needed(DEFAULT_MAX_ERROR, lacking) if lacking.any() else None
        tested = len(held.truth)
        return Support(
            accuracy=float(np.mean(list(recall.values()))) if is_measured else None,
            accepted=accepted,
            more_photos=int(lacking.sum()),
            supported_max_error=DEFAULT_MAX_ERROR if accepted else next(looser, None),
            recall=dict(sorted(recall.items(), key=lambda pair: pair[1])) if is_measured else {},
            photograph_next={name: count for name, count in wanted.items() if count},
            untested=self.untested,
            ground_accuracy=self.ground_accuracy,
            likely_more_photos=times and times * (tested + int(lacking.sum())) - tested,
        )


def _ground_accuracy(grounds: Array, examples: Examples) -> float | None:
    """Balanced accuracy from the ground's colour, if it is telling. NaN rows have no ground."""
    has_ground = ~np.isnan(grounds[:, 0])
    sizes = np.bincount(examples.labels, has_ground)
    rows = np.flatnonzero(has_ground & (sizes[examples.labels] >= MIN_GROUNDS_A_CLASS))
    present, labels = np.unique(examples.labels[rows], return_inverse=True)
    if len(rows) < max(MIN_GROUNDS, len(grounds) / 2) or len(present) < 2:
        return None
    # Shuffled folds are right here: the question is what this reference could be learned by.
    alone = Examples(grounds[rows], labels, [examples.classes[n] for n in present], {})
    folds = Folds(random_splits(labels, 0.5, repeats=4), np.ones(len(rows)))
    tested = folds.tested
    right = by_refitting("knn", Knn.fit, alone, folds).scores.argmax(axis=1) == labels
    recalls = [right[tested][labels[tested] == n].mean() for n in np.unique(labels[tested])]
    accuracy, guessing = float(np.mean(recalls or [0])), 1 / len(present)
    return accuracy if accuracy - guessing >= TELLING_GROUND * (1 - guessing) else None
