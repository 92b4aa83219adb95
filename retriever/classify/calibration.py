"""From held-out predictions to a confidence, and to thresholds that keep a promise."""

import math
from dataclasses import dataclass, replace

import numpy as np

from retriever.arrays import Array, Mask
from retriever.classify.evidence import Checks, Predictions
from retriever.classify.folds import FOLDS, Folds
from retriever.classify.interface import lead
from retriever.classify.promise import DOUBT, chance, least_sureness, lot_mixes, needed

DEFAULT_MAX_ERROR = 0.05
MOST_SURE = 0.9999  # Only a person's label is certain.
# Where no class is named as the good one, a class with this share of the examples is taken for it.
DOMINANT_SHARE = 2 / 3
# A class's own record is weighed against this many imagined mistakes and successes on the curve.
IMAGINED = 2.0
# A light penalty, which only keeps the slope finite.
CURVE_C, NEWTON_STEPS = 50.0, 25
GROWTHS = (1, 2, 4, 8)


@dataclass(frozen=True)
class Calibration:
    """The tested predictions, the largest lead first, and a logistic curve through them.

    A prediction's sureness is its log-odds of being right: the curve plus its class's offset.

    Attributes:
        offsets: one for each predicted class, below 0 for a hard one. None stands for zeros.
        held_offsets: one for each tested prediction, fitted without its run.
        good: the class that lots are mostly made of, if one is known.
        second: each tested prediction's runner-up.
    """

    truth: Array
    predicted: Array
    lead: Array
    evidence: Array
    slope: float
    intercept: float
    offsets: Array | None = None
    held_offsets: Array | None = None
    good: int | None = None
    second: Array | None = None

    @staticmethod
    def fit(
        scores: Array,
        labels: Array,
        folds: Folds,
        good: int | None = None,
        checks: Checks | None = None,
    ) -> "Calibration":
        tested = Predictions.held_out(scores, labels, folds)
        if checks:
            # A checked object counts once, by what the whole model said of it when it was new.
            tested = tested.only(~np.isin(folds.tested, checks.rows))
            tested = tested.joined(Predictions.checked(checks))
        return Calibration.of(tested, scores.shape[1], _good(labels, good))

    @staticmethod
    def of(tested: Predictions, classes: int, good: int | None = None) -> "Calibration":
        tested = tested.only(np.argsort(-tested.lead, kind="stable"))
        slope, intercept = _curve(tested)
        offsets = _offsets(tested, _sigmoid(slope * tested.lead + intercept), classes)
        arrays = tested.truth, tested.predicted, tested.lead, tested.evidence
        return Calibration(*arrays, slope, intercept, *offsets, good, tested.second)

    @property
    def wrong(self) -> Array:
        return np.asarray(self.truth != self.predicted)

    def confidence(self, scores: Array) -> Array:
        """The chance that each row's best class is right."""
        return np.minimum(_sigmoid(self._sureness(scores)), MOST_SURE)

    def threshold(self, max_error: float) -> float:
        """The least sureness at which at most `max_error` of the accepted are wrong, or infinity.

        A label that is more likely wrong than right never passes, and nor does a lone class.
        """
        if len(np.unique(self.truth)) < 2:
            return math.inf
        mixes = lot_mixes(self.truth, self.evidence, self.good)
        return max(least_sureness(self._held_sureness, self.wrong, mixes, max_error), 0.0)

    def accepted(self, scores: Array, max_error: float) -> Mask:
        return self._sureness(scores) >= self.threshold(max_error)

    def accepted_share(self, max_error: float) -> float:
        """Of the tested predictions."""
        passing = self._held_sureness >= self.threshold(max_error)
        return float(passing.sum() / max(len(passing), 1))

    def miss_threshold(self, labels: list[int], rate: float) -> float:
        """The lead beyond which at most `rate` of these classes is accepted as any other.

        Misses only grow as the lead falls, so trying every cut costs no confidence.
        """
        rows = np.isin(self.truth, labels)
        total = float(self.evidence[rows].sum())
        if total < needed(rate):
            return math.inf
        missed = np.flatnonzero(rows & ~np.isin(self.predicted, labels))
        for row, misses in zip(missed, np.cumsum(self.evidence[missed]), strict=True):
            if chance(misses, total, rate) > DOUBT:
                return float(self.lead[row])
        return -math.inf

    def recalls(self, classes: int) -> Array:
        """The share of each class that is recognised; NaN for one that was not tested."""
        counts = np.bincount(self.truth, minlength=classes)
        return np.bincount(self.truth, ~self.wrong, classes) / np.where(counts, counts, np.nan)

    def lacking(self, rate: float, labels: list[int]) -> int:
        """How many more separate photos of these classes `miss_threshold` needs, at the least."""
        return max(0, math.ceil(needed(rate) - self.evidence[np.isin(self.truth, labels)].sum()))

    def lacking_by_class(self, max_error: float, classes: int) -> Array:
        """How many more separate photos of each class `threshold` needs, if none is mistaken."""
        had, more = np.bincount(self.truth, self.evidence, classes), np.zeros(classes, int)
        if classes < 2:
            return more
        every, least = np.arange(classes), needed(max_error)
        needs = [(every, least)]
        if self.good is not None:
            needs = [(every[every == self.good], least), (every[every != self.good], least / 2)]
        for labels, need in needs:
            count = max(0, math.ceil(need - had[labels].sum()))
            # The smallest classes are filled up first.
            more[labels] = max(0, math.floor(need / len(labels) - had[labels].max()))
            for _ in range(count - more[labels].sum()):
                more[labels[np.argmin((had + more)[labels])]] += 1
        return more

    def growth_needed(self, max_error: float, more: Array) -> int | None:
        """How many times as large the reference with `more` must be, if it errs as it does now.

        None if no reference within reach would do.
        """
        had = np.bincount(self.truth, self.evidence, len(more))
        filled = self.evidence * ((had + more) / np.maximum(had, 1e-9))[self.truth]
        for times in GROWTHS:
            if replace(self, evidence=filled * times).accepted_share(max_error):
                return times
        return None

    def _sureness(self, scores: Array) -> Array:
        offsets = 0 if self.offsets is None else self.offsets[scores.argmax(axis=1)]
        return np.asarray(self.slope * lead(scores).astype(float) + self.intercept + offsets)

    @property
    def _held_sureness(self) -> Array:
        offsets = 0 if self.held_offsets is None else self.held_offsets
        return np.asarray(self.slope * self.lead.astype(float) + self.intercept + offsets)


@dataclass(frozen=True)
class InTurn:
    """Judges each example by a threshold that its own run had no part in choosing."""

    run: Array
    calibrations: list[Calibration]

    @staticmethod
    def fit(scores: Array, labels: Array, folds: Folds, good: int | None = None) -> "InTurn":
        tested, run = Predictions.held_out(scores, labels, folds), np.zeros(len(labels), int)
        run[folds.tested] = tested.run
        others = (tested.only(tested.run != n) for n in range(FOLDS))
        return InTurn(
            run, [Calibration.of(t, scores.shape[1], _good(labels, good)) for t in others]
        )


def _good(labels: Array, named: int | None) -> int | None:
    counts = np.bincount(labels)
    is_dominant = counts.max() >= DOMINANT_SHARE * len(labels)
    return int(counts.argmax()) if named is None and is_dominant else named


def _sigmoid(values: Array) -> Array:
    return np.asarray(0.5 + 0.5 * np.tanh(values / 2))


def _curve(tested: Predictions) -> tuple[float, float]:
    """The slope and intercept of the log-odds of being right, by lead.

    Three imagined predictions keep the curve sane where few are wrong: a tie is right half the
    time, and a usual lead is not certain.
    """
    usual = float(np.median(tested.lead)) if tested.lead.any() else 1.0
    inputs = np.append(tested.lead / max(usual, 1e-6), [0, 0, 1, 1])
    right = np.append(tested.truth == tested.predicted, [True, False, True, False])
    weights = np.append(tested.evidence, [1, 1, 0.5, 0.5])
    slope, intercept = logistic(inputs, right, weights)
    if slope < 0:  # The lead tells nothing, so every prediction gets the overall rate.
        return 0.0, math.log(weights[right].sum() / weights[~right].sum())
    return slope / max(usual, 1e-6), intercept


def logistic(inputs: Array, right: Mask, weights: Array) -> tuple[float, float]:
    """The slope and intercept, by Newton's method.

    Importing scikit-learn for this would add most of a second to each label in a small reference.
    """
    terms, penalty = np.column_stack([inputs, np.ones(len(inputs))]), np.diag([1 / CURVE_C, 0])
    line = np.zeros(2)
    for _ in range(NEWTON_STEPS):
        chances = _sigmoid(terms @ line)
        curvature = (terms.T * weights * chances * (1 - chances)) @ terms + penalty
        line += np.linalg.solve(curvature, terms.T @ (weights * (right - chances)) - penalty @ line)
    return float(line[0]), float(line[1])


def _offsets(tested: Predictions, expected: Array, classes: int) -> tuple[Array, Array]:
    """The log of each predicted class's odds of being right, over the odds on the curve.

    Then the same for each prediction without its own run, so that a mistake cannot hide by pulling
    its own class down the order.
    """
    right, cell = tested.truth == tested.predicted, tested.predicted * FOLDS + tested.run
    parts = np.array([right, ~right, expected, 1 - expected]) * tested.evidence
    by_run = np.array([np.bincount(cell, part, classes * FOLDS) for part in parts])
    by_class = by_run.reshape(len(parts), classes, FOLDS).sum(axis=2) + IMAGINED
    signs = np.array([1, -1, -1, 1])
    return signs @ np.log(by_class), signs @ np.log(by_class[:, tested.predicted] - by_run[:, cell])
