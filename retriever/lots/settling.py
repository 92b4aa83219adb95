"""Settle a lot's limits from what a person saw. The model only chooses where to look.

For each limit the most suspect objects are counted, and the others are sampled in the lot's random
order. Neither part depends on a decision, and an object with no decision counts against whichever
result is being tested. So the risk holds however the person goes about it; see docs/statistics.md.
"""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from retriever.arrays import Array, Mask
from retriever.lots.decisions import NO_GOODS, UNCHECKED
from retriever.lots.summary import Outcome

RISK = 0.05
# The suspects that are counted whole number at most this over the limit's share: a fifth of the
# random sample that a clean, large lot needs.
SUSPECTS = 0.6
# The test for a pass stakes this much on there being no defect outside the suspects.
CLEAN_STAKE = 0.7
GUESSES = 24
_STEPS = np.arange(GUESSES) / GUESSES
_PASS_STAKES = (1 - CLEAN_STAKE) * (1 - _STEPS) ** 2 / ((1 - _STEPS) ** 2).sum()
_PASS_STAKES[0] += CLEAN_STAKE
# A round is a trip through a spreadsheet, so it asks for several objects. Rounds grow with a lot
# that is hard to settle, and from this many checks on each one doubles them.
LEAST_BATCH, DOUBLING = 4, 400


@dataclass(frozen=True)
class Limit:
    """At most `share` of the objects may be of these classes.

    `suspicion` is higher for objects likelier to be of them, and must never change for a lot.
    """

    classes: Collection[int]
    share: float
    suspicion: Array


@dataclass(frozen=True)
class Standing:
    """One limit's result: `found` objects of its classes so far, where `allowed` may be."""

    result: Outcome
    found: int
    allowed: int


@dataclass(frozen=True)
class Settlement:
    """The lot's result, each limit's, and the objects to check next, if it is undecided."""

    result: Outcome
    limits: list[Standing]
    to_check: list[int]


def most_allowed(share: float, count: int) -> int:
    """29% of 100 objects are 29, though the product of the floats is a little less."""
    return math.floor(share * count + 1e-9)


def suspicion(scores: Array, classes: Collection[int]) -> Array:
    """How far the best of these classes is ahead of the best other, from objects x classes."""
    inside = np.isin(np.arange(scores.shape[1]), list(classes))
    floor = scores.min(initial=0)
    best = [scores[:, side].max(axis=1, initial=floor) for side in (inside, ~inside)]
    return np.asarray(best[0] - best[1])


def settle(limits: Sequence[Limit], order: Array, decided: Array) -> Settlement:
    """`order` is a random permutation of the objects, drawn once for the lot.

    `decided` has each object's class as a person gave it, UNCHECKED or NO_GOODS. An object that is
    no goods keeps its place in every array.
    """
    standings, wanted = [], list[int]()
    for limit in limits:
        # Any limit can fail the lot, so they share that risk. A pass needs them all.
        audit = _Audit(limit, order, decided, RISK / len(limits))
        standings.append(Standing(audit.result(), audit.found, audit.allowed))
        if standings[-1].result == "undecided":
            wanted += audit.to_check().tolist()
    results = {one.result for one in standings}
    result: Outcome = "fail" if "fail" in results else "undecided" if wanted else "pass"
    to_check = list(dict.fromkeys(wanted)) if result == "undecided" else []
    return Settlement(result, standings, to_check)


def checked_at_random(order: Array, decided: Array) -> Mask:
    """The checked objects that form a uniform sample: those before the order's first gap."""
    return np.asarray(_unbroken(order, decided != UNCHECKED) & (decided != NO_GOODS))


def _unbroken(order: Array, is_checked: Mask) -> Mask:
    """The objects that come before the first unchecked one."""
    reached = np.zeros(len(order), bool)
    reached[order] = np.logical_and.accumulate(is_checked[order])
    return reached


class _Audit:
    """One limit's two tests. Objects of its classes are called defects."""

    def __init__(self, limit: Limit, order: Array, decided: Array, fail_risk: float) -> None:
        self.fail_risk = fail_risk
        self.is_open, self.is_defect = decided == UNCHECKED, np.isin(decided, list(limit.classes))
        self.found = int(self.is_defect.sum())
        self.allowed = most_allowed(limit.share, int((decided != NO_GOODS).sum()))
        # The plan takes the lot as first graded: it must not follow the decisions.
        self.planned = most_allowed(limit.share, len(order))
        count = min(self.planned + 1, round(SUSPECTS / max(limit.share, 1e-9)))
        self.ranked = np.argsort(-limit.suspicion, kind="stable")
        self.suspects = self.ranked[:count]
        self.sample = order[~np.isin(order, self.suspects)]

    def result(self) -> Outcome:
        if self.found > self.allowed:
            return "fail"
        if self.found + self.is_open.sum() <= self.allowed:
            return "pass"
        passes = self._passes(self.is_defect | self.is_open).any()
        fails = self._fails(self.is_defect).any()
        return "undecided" if passes == fails else "pass" if passes else "fail"

    def _passes(self, is_defect: Mask) -> Mask:
        """After each object of the sample, whether too few were defects for a lot that fails."""
        least = self.allowed + 1 - int(is_defect[self.suspects].sum())
        guesses = (_STEPS * (self.planned + 1)).astype(int)
        return _refutes(is_defect[self.sample], least, guesses, _PASS_STAKES, RISK)

    def _fails(self, is_defect: Mask) -> Mask:
        """The same test, on the objects that are no defects."""
        size, most = len(self.sample), self.allowed - int(is_defect[self.suspects].sum())
        defects = np.geomspace(self.planned + 1, size + 1, GUESSES, endpoint=False).astype(int)
        is_sound, stakes = ~is_defect[self.sample], np.full(GUESSES, 1 / GUESSES)
        return _refutes(is_sound, size - most, size - defects, stakes, self.fail_risk)

    def to_check(self) -> Array:
        """More suspects or more of the sample, whichever should settle the limit sooner."""
        suspects, ranked, sample = map(self._open, (self.suspects, self.ranked, self.sample))
        if 2 * len(suspects) > len(self.suspects):
            return suspects
        checked = int((~self.is_open).sum())
        least = max(LEAST_BATCH, round(checked * min(1, checked / DOUBLING)))
        # Suspects run dry, so only the later half of those seen tells what the next will give.
        seen = self.ranked[: max(_unbroken(self.ranked, ~self.is_open).sum(), len(self.suspects))]
        hit_rate = self.is_defect[seen[len(seen) // 2 :]].mean()
        by_suspects = (self.allowed + 1 - self.found) / hit_rate if hit_rate else math.inf
        by_sample = self._clean_looks()
        if by_suspects < by_sample:
            return ranked[: max(LEAST_BATCH, min(math.ceil(by_suspects), checked))]
        return np.append(suspects, sample[: max(least, by_sample)])

    def _open(self, objects: Array) -> Array:
        return np.asarray(objects[self.is_open[objects]])

    def _clean_looks(self) -> int:
        """How many more of the sample would pass the limit, if none were a defect."""
        looks = np.cumsum(self.is_open[self.sample])
        return int(looks[self._passes(self.is_defect)].min(initial=looks.max(initial=0)))


def _refutes(hits: Mask, least: int, guesses: Array, stakes: Array, risk: float) -> Mask:
    """After each draw, whether the draws refute that there are `least` hits or more in all.

    The evidence is the likelihood of the smaller `guesses`, weighted by `stakes`, over that of
    `least`. If the claim is true, the chance that it ever reaches 1 / risk is at most `risk`.
    """
    size, usable = len(hits), (guesses >= 0) & (guesses < least)
    if least > size:
        return np.ones(size, bool)
    totals = np.append(guesses[usable], least)[:, None]
    before: Array = np.cumsum(hits) - hits
    left = np.where(hits, totals - before, size - totals - (np.arange(size) - before))
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        likelihoods = np.log(np.maximum(left, 0)).cumsum(axis=1)
        evidence = stakes[usable] @ np.nan_to_num(np.exp(likelihoods[:-1] - likelihoods[-1]))
    return np.asarray(evidence >= 1 / risk)
