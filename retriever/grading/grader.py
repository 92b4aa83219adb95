"""Decide what can be accepted, what a person should look at, and what is unknown."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from retriever.arrays import Array
from retriever.classify.calibration import DEFAULT_MAX_ERROR, Calibration
from retriever.classify.evidence import Checks
from retriever.classify.folds import TWIN_SHARE, Folds, make_folds
from retriever.classify.interface import Tested, lead
from retriever.classify.knn import VOTERS, vote
from retriever.classify.methods import cross_validate
from retriever.classify.model import ClassModel
from retriever.classify.novelty import Novelty
from retriever.errors import UsageError
from retriever.grading.conditions import Conditions
from retriever.grading.reasons import Reason
from retriever.grading.sample import Sample
from retriever.results import ODD_ABOVE, Verdict
from retriever.search.neighbours import Neighbours
from retriever.search.space import Space, on_sphere, similarity
from retriever.spelling import classes_named

LIKELIEST = 3


@dataclass(frozen=True)
class Promise:
    """The most that may be wrong among the accepted, and be missed of each named class."""

    max_error: float = DEFAULT_MAX_ERROR
    max_miss: Mapping[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for flag, rates in (("error", [self.max_error]), ("miss", self.max_miss.values())):
            for rate in (rate for rate in rates if not 0 < rate < 1):
                raise UsageError(
                    f"--max-{flag} takes a share between 0 and 1, such as 0.05, not {rate:g}."
                )


class Case(NamedTuple):
    """What is known of a picture besides its point.

    Attributes:
        near: its `VOTERS` nearest references.
        flaw: a reason's code, if it cannot be graded as it is.
        given: the label that a person gave it.
        conditions: how sharp and how bright it is.
        photo: equal for the objects of one photo.
        oddity: how unlike the good references its worst place is.
    """

    near: Neighbours
    flaw: str | None = None
    given: str | None = None
    conditions: Array | None = None
    photo: int = 0
    oddity: float | None = None


@dataclass(frozen=True)
class Evidence:
    """What a grader learns from besides its references' points and labels.

    Attributes:
        grounds, conditions: for each reference, the colour around it, and its sharpness and light.
        checks: the random checks of past lots, by the classifier that had predicted them.
    """

    grounds: Array | None = None
    conditions: Array | None = None
    checks: Mapping[str, Checks] = field(default_factory=dict)


class Prediction(NamedTuple):
    """The likeliest classes, the best first, and why that one is not accepted.

    Attributes:
        scores: one a class, as the classifier gave them; without one, minus the strangeness.
        is_strange: the scores mean little, since the picture is unknown or has a flaw.
    """

    likeliest: list[str]
    confidence: float | None
    reason: Reason | None
    scores: Sequence[float] = ()
    is_strange: bool = False

    @property
    def verdict(self) -> Verdict:
        return self.reason.verdict if self.reason else "accept"


@dataclass(frozen=True)
class Grader:
    """Gives every verdict. Without a `model`, the nearest references vote and none is accepted.

    A grader that was just fitted also has its `folds`, and what was `tested` on them.
    A picture that it takes for a `good` class is unknown if it has an odd place.
    """

    space: Space
    classes: list[str]
    novelty: Novelty
    model: ClassModel | None
    conditions: Conditions | None = None
    folds: Folds | None = None
    tested: Tested | None = None
    good: list[str] = field(default_factory=list)

    @staticmethod
    def fit(
        method: str,
        space: Space,
        sample: Sample,
        points: Array,
        evidence: Evidence,
        folds: Folds | None = None,
    ) -> "Grader":
        """`points` has a row for each of the sample's references."""
        novelty = Novelty.fit(space, points, sample.labels, sample.groups)
        if not sample.classes:
            return Grader(space, [], novelty, None)
        examples = sample.examples(space, points)
        folds = folds or make_folds(examples.points, sample.labels, sample.groups)
        tested = cross_validate(method, examples, folds)
        checks = evidence.checks.get(tested.name)
        model = ClassModel.fit(tested, examples, folds, evidence.grounds, sample.dominant, checks)
        conditions = None if evidence.conditions is None else Conditions.fit(evidence.conditions)
        return Grader(space, sample.classes, novelty, model, conditions, folds, tested)

    def predict(
        self, points: Array, cases: Sequence[Case], promise: Promise, scores: Array | None = None
    ) -> list[Prediction]:
        """`scores` stand in for the classifier's, for references that it has been fitted on."""
        known = [
            case.near.points[[bool(one.label or not self.model) for one in case.near.references]]
            for case in cases
        ]
        strangeness = self.novelty.strangeness(self.space, points, known)
        if self.model and len(self.classes) > 1:
            scores = self.model.classifier.scores(on_sphere(points)) if scores is None else scores
            voted = _by_scores(self.model, scores, promise)
        else:
            # Beside one class, the worst place tells more than the whole picture does.
            pairs = zip(cases, strangeness, strict=True)
            unlike = np.array([far if case.oddity is None else case.oddity for case, far in pairs])
            scores = -unlike[:, None]
            voted = [self._without_scores(case.near) for case in cases]
        cases, found = self._with_faults(cases, strangeness), []
        for one, case, own, far in zip(voted, cases, scores, strangeness.tolist(), strict=True):
            unknown = self._why_unknown(one, case, far)
            final = self._final(one, case, unknown)
            found.append(final._replace(scores=own, is_strange=bool(unknown or case.flaw)))
        return found

    def _why_unknown(self, voted: Prediction, case: Case, strangeness: float) -> Reason | None:
        if case.oddity is not None and voted.likeliest and voted.likeliest[0] in self.good:
            if case.oddity > ODD_ABOVE:
                return Reason("odd", voted.likeliest[0])
            if len(self.classes) == 1:
                return None
        references = "labelled" if self.model else "indexed"
        return Reason("unlike", references) if strangeness > 1 else None

    def _with_faults(self, cases: Sequence[Case], strangeness: Array) -> list[Case]:
        """Blur or a bad exposure, which is the whole photo's if most of its objects show it."""
        faults = [
            self.conditions.fault(case.conditions, far)
            if self.conditions and case.conditions is not None
            else None
            for case, far in zip(cases, strangeness.tolist(), strict=True)
        ]
        seen = Counter(zip((case.photo for case in cases), faults, strict=True))
        sizes = Counter(case.photo for case in cases)
        usual = {photo: fault for (photo, fault), n in seen.items() if 2 * n > sizes[photo]}
        pairs = zip(cases, faults, strict=True)
        return [
            case._replace(flaw=case.flaw or own or usual.get(case.photo)) for case, own in pairs
        ]

    def _without_scores(self, near: Neighbours) -> Prediction:
        """For an index with one class, with none, or with too many for a tested classifier."""
        if self.model:
            return Prediction(self.classes, None, Reason("normal"))
        voters = [n for n, one in enumerate(near.references[:VOTERS]) if one.label]
        if not voters:
            return Prediction([], None, Reason("no-labels-near" if self.classes else "no-classes"))
        names, labels = np.unique(
            [str(near.references[n].label) for n in voters], return_inverse=True
        )
        shares = vote(near.distances[None, voters], labels[None], len(names))[0]
        likeliest = names[np.argsort(-shares, kind="stable")[:LIKELIEST]].tolist()
        return Prediction(likeliest, round(float(shares.max()), 4), Reason("many-classes"))

    def knowing_only(self, rows: Array, calibration: Calibration) -> "Grader":
        """To this grader, references outside these rows of the sample are new pictures."""
        model = self.model and replace(self.model, calibration=calibration)
        return replace(
            self, novelty=replace(self.novelty, points=self.novelty.points[rows]), model=model
        )

    def _final(self, voted: Prediction, case: Case, unknown: Reason | None) -> Prediction:
        first, is_same = case.near.references[0], similarity(case.near.distances[0]) == 1
        if given := case.given or (first.corrected and is_same and first.label):
            return Prediction(_led_by(given, voted.likeliest), 1.0, None)
        is_outvoted = first.label not in voted.likeliest[:1]
        if first.label and is_outvoted and (is_same or _is_corrected_twin(case.near)):
            # One label cannot outvote a class, and may not be in the sample, yet it must be heard.
            reason = Reason("copy" if is_same else "near-copy", first.label)
            return Prediction(_led_by(first.label, voted.likeliest), 0.5, reason)
        if case.flaw:
            return voted._replace(reason=Reason(case.flaw))
        if unknown:
            # The calibration knows only images like the references, so this label is a guess.
            chance = round(1 / max(2, len(self.classes)), 4)
            return Prediction(
                voted.likeliest, voted.confidence and min(voted.confidence, chance), unknown
            )
        return voted


def _is_corrected_twin(near: Neighbours) -> bool:
    """Whether a person labelled the nearest reference, and no other label is nearly as near."""
    first, pairs = near.references[0], zip(near.references, near.distances, strict=True)
    rival = next((far for one, far in pairs if one.label != first.label), near.distances[-1])
    return bool(first.corrected and near.distances[0] <= TWIN_SHARE * rival + 1e-4)


def _led_by(name: str, likeliest: list[str]) -> list[str]:
    return [name, *(other for other in likeliest if other != name)][:LIKELIEST]


def _by_scores(model: ClassModel, scores: Array, promise: Promise) -> list[Prediction]:
    held, untested, leads = model.calibration, model.untested, lead(scores)
    guards = []
    for name, rate in promise.max_miss.items():
        labels = [model.classes.index(one) for one in classes_named(name, model.classes)]
        more = held.lacking(rate, labels)
        why = Reason("few-of" if more else "miss", name, more)
        guards.append((labels, held.miss_threshold(labels, rate), why))
    too_weak = None
    if more := int(held.lacking_by_class(promise.max_error, len(model.classes)).sum()):
        too_weak = Reason("few", number=more)
    elif np.isinf(held.threshold(promise.max_error)):
        too_weak = Reason("weak", number=100 * promise.max_error)
    predictions = []
    for order, ahead, confidence, passes in zip(
        np.argsort(-scores, axis=1, kind="stable")[:, :LIKELIEST].tolist(),
        leads,
        held.confidence(scores).tolist(),
        held.accepted(scores, promise.max_error),
        strict=True,
    ):
        names = [model.classes[label] for label in order]
        blocked = (
            why for labels, limit, why in guards if order[0] not in labels and ahead <= limit
        )
        if names[0] in untested:
            reason: Reason | None = Reason("untested", names[0])
        else:
            reason = next(blocked, None) if passes else too_weak or Reason("close", names[1])
        predictions.append(Prediction(names, round(confidence, 4), reason))
    return predictions
