"""The figures of an evaluation, from its predictions."""

from dataclasses import dataclass, field

import numpy as np

from retriever.arrays import Array, evenly
from retriever.classify.intervals import Z, wilson
from retriever.results import Match

RANKS = (1, 5, 10)
CURVE_POINTS = 50
MISTAKES = 48
# A class that is recognised no more often than this lacks examples; its labels are not to blame.
LEARNED_RECALL = 0.5


@dataclass(frozen=True)
class Trial:
    """One row a prediction. `ranking` has the precision at each of `RANKS`, then the average."""

    images: list[Match]
    truth: Array
    predicted: Array
    confidence: Array
    accepted: Array
    evidence: Array
    ranking: Array

    @staticmethod
    def joined(parts: list["Trial"]) -> "Trial":
        columns = list(zip(*(vars(part).values() for part in parts), strict=True))
        images = [image for part in parts for image in part.images]
        return Trial(images, *(np.concatenate(column) for column in columns[1:]))

    @property
    def right(self) -> Array:
        return np.asarray(self.truth == self.predicted)


@dataclass(frozen=True)
class ClassScore:
    name: str
    count: int
    precision: float | None
    recall: float | None


@dataclass(frozen=True)
class Confusion:
    """Counts by true name (rows) and predicted name (columns)."""

    title: str
    names: list[str]
    counts: list[list[int]]


@dataclass(frozen=True)
class Mistake:
    """`image.label` is the label that it has, and `predicted` the one that it seems to deserve."""

    image: Match
    predicted: str
    confidence: float


@dataclass(frozen=True)
class Score:
    """How one set of descriptors did with one classifier. Shares are from 0 to 1.

    Attributes:
        curve: accepted share against the error among the accepted, the surest first.
        gain, gain_interval: the paired difference in accuracy from the index as it is.
        weight: the best one for the added descriptors, if it was looked for.
    """

    name: str
    descriptors: list[str]
    classifier: str
    images: int
    accuracy: float
    interval: tuple[float, float]
    balanced_accuracy: float
    precision_at: dict[int, float]
    mean_average_precision: float
    accepted: float
    wrong_among_accepted: float | None
    describe_ms: float | None
    classify_ms: float
    gain: float | None
    gain_interval: tuple[float, float] | None
    classes: list[ClassScore] = field(repr=False)
    confusions: list[Confusion] = field(repr=False)
    curve: list[tuple[float, float]] = field(repr=False)
    mistakes: list[Mistake] = field(repr=False)
    weight: float | None = None

    @property
    def title(self) -> str:
        return f"{self.name} at weight {self.weight:g}" if self.weight else self.name

    @property
    def gain_text(self) -> str:
        """In points, with its interval."""
        if self.gain is None or self.gain_interval is None:
            return ""
        return "{:+.1f} ({:+.1f} to {:+.1f})".format(
            *(100 * x for x in (self.gain, *self.gain_interval))
        )

    @staticmethod
    def of(
        trial: Trial,
        base: Trial | None,
        name: str,
        descriptors: list[str],
        classifier: str,
        describe_ms: float | None,
        classify_ms: float,
    ) -> "Score":
        right, count = trial.right, float(trial.evidence.sum())
        confusions = _confusions(trial)
        classes = _class_scores(trial, confusions[0].names)
        surest = np.argsort(-trial.confidence, kind="stable")
        errors = np.cumsum(~right[surest]) / np.arange(1, len(right) + 1)
        steps = len(right) - 1 - evenly(len(right), CURVE_POINTS)[::-1]
        learned = {one.name for one in classes if (one.recall or 0) > LEARNED_RECALL}
        wrong = {
            trial.images[row]: row
            for row in surest[::-1]
            if not right[row] and trial.truth[row] in learned
        }
        gain, gain_interval = _paired(trial, base, count) if base else (None, None)
        *at_ranks, average = trial.ranking.mean(axis=0).tolist()
        return Score(
            name,
            descriptors,
            classifier,
            len(set(trial.images)),
            float(right.mean()),
            wilson(float(right.mean()), count),
            float(np.mean([one.recall for one in classes if one.recall is not None])),
            dict(zip(RANKS, at_ranks, strict=True)),
            average,
            float(trial.accepted.mean()),
            1 - float(right[trial.accepted].mean()) if trial.accepted.any() else None,
            describe_ms,
            classify_ms,
            gain,
            gain_interval,
            classes,
            confusions,
            [(float(step + 1) / len(right), float(errors[step])) for step in steps],
            [
                Mistake(image, str(trial.predicted[row]), float(trial.confidence[row]))
                for image, row in sorted(wrong.items(), key=lambda pair: -trial.confidence[pair[1]])
            ][:MISTAKES],
        )


def ranking_scores(distances: Array, truth: Array, labels: Array) -> Array:
    """For each row of distances to references with these labels, its `Trial.ranking`."""
    hits = labels[np.argsort(distances, axis=1, kind="stable")] == truth[:, None]
    precision = hits.cumsum(axis=1) / np.arange(1, hits.shape[1] + 1)
    average = (precision * hits).sum(axis=1) / np.maximum(hits.sum(axis=1), 1)
    return np.column_stack([precision[:, np.minimum(RANKS, hits.shape[1]) - 1], average])


def _paired(trial: Trial, base: Trial, count: float) -> tuple[float, tuple[float, float]]:
    """Agresti and Min's interval, which stays honest when the two seldom disagree."""
    differences = trial.right.astype(int) - base.right
    won, lost = ((np.mean(differences == sign) * count + 0.5) / (count + 2) for sign in (1, -1))
    reach = Z * np.sqrt((won + lost - (won - lost) ** 2) / (count + 2))
    return float(differences.mean()), (float(won - lost - reach), float(won - lost + reach))


def _confusions(trial: Trial) -> list[Confusion]:
    both = np.stack([trial.truth, trial.predicted])
    tables = [_confusion("All classes", both)]
    depth = max(name.count("/") + 1 for name in tables[0].names)
    for level in range(depth if depth > 1 else 0):
        parts = [[(name.split("/") + ["-"] * depth)[level] for name in row] for row in both]
        tables.append(_confusion(f"Level {level + 1}", np.array(parts)))
    return tables


def _confusion(title: str, both: Array) -> Confusion:
    from sklearn.metrics import confusion_matrix

    names = np.unique(both)
    counts = confusion_matrix(*both, labels=names).tolist() if len(names) > 1 else [[both.shape[1]]]
    return Confusion(title, names.tolist(), counts)


def _class_scores(trial: Trial, names: list[str]) -> list[ClassScore]:
    from sklearn.metrics import precision_recall_fscore_support

    precision, recall, _, counts = precision_recall_fscore_support(
        trial.truth, trial.predicted, labels=names, zero_division=np.nan
    )
    shares = ([None if x != x else x for x in part.tolist()] for part in (precision, recall))
    return list(map(ClassScore, names, map(int, counts), *shares))
