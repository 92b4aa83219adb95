"""The share of each class among a lot's objects, corrected for the classifier's mistakes."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from retriever.arrays import Array, Mask
from retriever.classify.calibration import Calibration
from retriever.lots.decisions import NO_GOODS, UNCHECKED
from retriever.lots.mixture import BINS, DRAWS, Mixture, Tally

UNKNOWN = BINS
# The classes share out the versions of the mixture, which keeps hundreds of them quick.
MOST_VERSIONS, LEAST_VERSIONS, ALL_VERSIONS = 4000, 100, 24_000
# Until some are checked at random, any share of the unknown objects may be members.
UNKNOWN_PRIOR = 0.4
# The least-squares SVM's leads lie in a bell. The others' were not measured, or pile up.
BELL_SHAPED = ("svm",)


@dataclass(frozen=True)
class Estimate:
    """A share of the lot's objects, and its 95% interval."""

    share: float
    low: float
    high: float


@dataclass(frozen=True)
class Shares:
    """What is known of a lot, one entry an object, and the shares that follow.

    Attributes:
        calibration: of the model that made the predictions, or None if none was tested.
        method: that model's classifier.
        classes: how many there are, with any that only people have named.
        predicted, second, lead: the best two classes, or -1, and the gap between their scores.
        is_unknown: where the lead says nothing, as for an object unlike any reference.
        decided: the class that a person gave, UNCHECKED or NO_GOODS.
        at_random: the decisions that form a uniform sample. Others speak only for themselves.
        pooled: the same by the pooled scores. Those give a closer estimate, but no interval, since
            the tested predictions were made one by one.
    """

    calibration: Calibration | None
    method: str
    classes: int
    predicted: Array
    second: Array
    lead: Array
    is_unknown: Mask
    decided: Array
    at_random: Mask
    pooled: "Shares | None" = None

    def of(self, classes: Collection[int]) -> Estimate:
        """The share of these classes together. Those of single classes add up to 1."""
        chosen = np.isin(np.arange(self.classes), list(classes))
        objects = max(int((self.decided != NO_GOODS).sum()), 1)
        found = int(np.isin(self.decided, list(classes)).sum())
        likely = float((self.pooled or self)._likely[chosen].sum())
        low, _, high = self._unchecked(chosen)
        held, commonest = self.calibration, np.arange(self.classes) == self._commonest
        if held and not chosen[held.truth].any() and not (chosen & commonest).any():
            # A class that was never tested could be anything that the commonest is not sure to be.
            high = min(high, self._is_open.sum() - self._unchecked(commonest)[0])
        counts = likely, min(low, likely), max(high, likely)
        return Estimate(*((found + count) / objects for count in counts))

    @cached_property
    def _is_open(self) -> Mask:
        return np.asarray(self.decided == UNCHECKED)

    @cached_property
    def _commonest(self) -> int:
        return int(np.bincount(self.predicted.clip(0), minlength=1).argmax())

    @cached_property
    def _likely(self) -> Array:
        """How the unchecked objects fall into the classes."""
        every = np.arange(self.classes)
        counts = np.array([self._unchecked(every == label)[1] for label in every]) + 1e-9
        return np.asarray(counts * self._is_open.sum() / counts.sum())

    @cached_property
    def _known(self) -> dict[bytes, Array]:
        return {}

    def _unchecked(self, chosen: Mask) -> Array:
        """The low, likely and high count of unchecked members. A set mirrors all the rest."""
        unchecked = self._is_open.sum()
        if not unchecked or not chosen.any():
            return np.zeros(3)
        if 2 * chosen.sum() + chosen[0] > self.classes:
            return np.asarray(unchecked - self._unchecked(~chosen)[::-1])
        if (key := chosen.tobytes()) not in self._known:
            self._known[key] = self._counted(np.flatnonzero(chosen))
        return self._known[key]

    def _counted(self, labels: Array) -> Array:
        rng, held, mixture = np.random.default_rng(0), self.calibration, None
        bins = np.full(len(self.decided), UNKNOWN)
        if held and 0 < np.isin(held.truth, labels).sum() < len(held.truth):
            mixture = Mixture(held, labels, by_lead=self.method in BELL_SHAPED)
            known = mixture.bins(self.predicted, self.second, self.lead)
            bins = np.where(self.is_unknown, UNKNOWN, known)

        def count(rows: Mask) -> Array:
            return np.bincount(bins[rows], minlength=UNKNOWN + 1)

        is_member, is_goods = np.isin(self.decided, labels), self.decided != NO_GOODS
        is_told = self.at_random & is_goods & ~self._is_open
        lot = Tally(*map(count, (is_told & is_member, is_told & ~is_member, is_goods & ~is_told)))
        unknown, chances = lot.only(UNKNOWN), np.zeros((DRAWS, UNKNOWN + 1))
        chances[:, UNKNOWN] = rng.beta(
            UNKNOWN_PRIOR + unknown.yes, UNKNOWN_PRIOR + unknown.no, DRAWS
        )
        if mixture:
            versions = int(np.clip(ALL_VERSIONS // self.classes, LEAST_VERSIONS, MOST_VERSIONS))
            chances[:, :UNKNOWN] = mixture.chances(lot, versions, rng)
        # Members that a person picked out are among those drawn, however they were picked.
        unchecked, picked = count(self._is_open), count(is_member & ~is_told)
        drawn = (rng.binomial(lot.unsorted, chances) - picked).clip(0, unchecked)
        low, high = np.sort(drawn.sum(axis=1))[[DRAWS // 40, -1 - DRAWS // 40]]
        # Unknown objects go by their labels, until random checks outweigh those.
        said = count(self._is_open & np.isin(self.predicted, labels))[UNKNOWN]
        guessed = (said + unknown.yes * unchecked[UNKNOWN]) / (1 + unknown.yes + unknown.no)
        likely = np.median(drawn[:, :UNKNOWN].sum(axis=1)) + guessed
        # Only a person can rule out one object more or less.
        return np.array([min(low, unchecked.sum() - 1), likely, max(high, 1)])
