"""From held-out predictions to a confidence, and to thresholds that keep a promise."""

import math
from dataclasses import dataclass

import numpy as np

from retriever.arrays import Array
from retriever.classify.folds import Folds
from retriever.classify.interface import lead

DOUBT = 0.1  # Promises hold with 90% confidence.
DEFAULT_MAX_ERROR = 0.05
MOST_SURE = 0.9999  # Only a person's label is certain.
# The surest slice of a weak reference is a few easy runs, and a new lot's slice is other runs. So
# where over a fifth is wrong, a slice under half counts for proportionally less. Without this,
# wheat kernels from new photos were wrong in 11% of the 28% accepted.
WEAK_ERROR, FULL_SHARE = 0.2, 0.5


@dataclass(frozen=True)
class Calibration:
    """The held-out predictions, the surest first, and a logistic curve through them."""

    truth: Array
    predicted: Array
    lead: Array
    evidence: Array
    slope: float
    intercept: float

    @staticmethod
    def fit(scores: Array, labels: Array, folds: Folds) -> "Calibration":
        rows = folds.tested
        rows = rows[np.argsort(-lead(scores[rows]), kind="stable")]
        predicted, leads = scores[rows].argmax(axis=1), lead(scores[rows])
        evidence = folds.evidence[rows]
        curve = _logistic(leads, predicted == labels[rows], evidence, scores.shape[1])
        return Calibration(labels[rows], predicted, leads, evidence, *curve)

    @property
    def wrong(self) -> Array:
        return np.asarray(self.truth != self.predicted)

    def confidence(self, leads: Array) -> Array:
        """The chance that a class with this lead is right."""
        return np.minimum(_sigmoid(self.slope * leads + self.intercept), MOST_SURE)

    def threshold(self, max_error: float) -> float:
        """The least lead at which at most `max_error` of the accepted are wrong, or infinity."""
        counts, errors = np.cumsum(self.evidence), np.cumsum(self.evidence * self.wrong)
        # A cut cannot part equal leads, and is best made just before a mistake.
        cuts = np.flatnonzero(np.diff(self.lead, append=-np.inf) < 0)
        cuts = cuts[np.diff(errors[cuts], append=np.inf) > 0]
        for cut in cuts[errors[cuts] <= max_error * counts[cuts]][::-1]:
            is_weak = errors[-1] > WEAK_ERROR * counts[-1]
            discount = min(1.0, counts[cut] / counts[-1] / FULL_SHARE) if is_weak else 1.0
            if _supports(discount * errors[cut], discount * counts[cut], max_error):
                return float(self.lead[cut])
        return math.inf

    def miss_threshold(self, labels: list[int], rate: float) -> float:
        """The lead beyond which at most `rate` of these classes is accepted as any other."""
        rows = np.isin(self.truth, labels)
        total = float(self.evidence[rows].sum())
        if not _supports(0, total, rate):
            return math.inf
        missed = np.flatnonzero(rows & ~np.isin(self.predicted, labels))
        for row, misses in zip(missed, np.cumsum(self.evidence[missed]), strict=True):
            if not _supports(misses, total, rate):
                return float(self.lead[row])
        return -math.inf

    def accepted(self, leads: Array, max_error: float) -> Array:
        """Which leads pass. A label that is more likely wrong than right never does."""
        return (leads >= self.threshold(max_error)) & (self.confidence(leads) >= 0.5)

    def lacking(self, rate: float, labels: list[int] | None = None) -> int:
        """About how many more references a promise of `rate` needs, even if none is mistaken."""
        evidence = self.evidence if labels is None else self.evidence[np.isin(self.truth, labels)]
        needed = math.ceil(math.log(DOUBT) / math.log1p(-rate))
        each = evidence.mean() if len(evidence) else 1
        return max(0, math.ceil((needed - evidence.sum()) / each - 1e-6))


def _supports(errors: float, count: float, rate: float) -> bool:
    """Clopper and Pearson's test: so few errors would be unlikely if the true rate were `rate`."""
    steps = np.arange(math.ceil(errors - 1e-9))
    if len(steps) >= count:
        return False
    ratios = np.log((count - steps) / (steps + 1) * rate / (1 - rate))
    log_chances = count * math.log1p(-rate) + np.append(0, ratios.cumsum())
    return bool(np.exp(log_chances).sum() <= DOUBT)


def _sigmoid(values: Array) -> Array:
    return np.asarray(0.5 + 0.5 * np.tanh(values / 2))


def _logistic(leads: Array, right: Array, evidence: Array, classes: int) -> tuple[float, float]:
    """Newton's method for two weights; importing scikit-learn would add a second to `index`.

    Three imagined predictions keep the curve sane where few are wrong: a tie is right half the
    time, and a usual lead is not certain.
    """
    usual = float(np.median(leads)) if len(leads) else 1.0
    tie = 0.0 if classes > 1 else usual
    inputs = np.column_stack([np.append(leads, [tie, usual]), np.ones(len(leads) + 2)])
    targets, weights = (
        np.append(right, [0.5, 0.5]),
        np.append(evidence, [2 if classes > 1 else 0, 1]),
    )
    penalty = np.diag([0.02 * usual**2 + 1e-9, 1e-3])
    curve = np.zeros(2)
    for _ in range(25):
        chance = _sigmoid(inputs @ curve)
        gradient = inputs.T @ (weights * (targets - chance)) - penalty @ curve
        hessian = (inputs.T * weights * chance * (1 - chance)) @ inputs + penalty
        curve += np.linalg.solve(hessian, gradient)
    if curve[0] < 0:  # The lead tells nothing, so every prediction gets the overall rate.
        rate = float(weights @ targets / weights.sum())
        return 0.0, math.log(rate / (1 - rate))
    return float(curve[0]), float(curve[1])
