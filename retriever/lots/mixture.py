"""The chance that an object is a member of some classes, given how the whole lot was scored.

Where just one of its best two classes is among them, an object's margin is its lead, negated if the
best is not. The lot's margins are a mixture of two bells, the members' and the others'. The tested
predictions place those only roughly, since no lot is quite like the reference. So many versions of
the two are drawn, and weighed by how well they explain the lot.
"""

from dataclasses import dataclass

import numpy as np

from retriever.arrays import Array, Mask
from retriever.classify.calibration import Calibration

# Margins are in units of the reference's median lead. Two more bins hold the objects whose best two
# classes are both outside, and both inside.
EDGES = np.linspace(-1.6, 1.6, 15)
FAR_OUT, FAR_IN, BINS = range(len(EDGES) + 1, len(EDGES) + 4)
# The shares that are tried lie closer together near 0 and 1.
_STEPS = np.sin(np.linspace(0, np.pi / 2, 65)) ** 2
CUTS, SHARES = _STEPS[::2], _STEPS[1::2]
DRAWS = 1000

# How a lot's bells differ from the tested ones, as seen on twelve pairs of classes. Both drift
# together and each shifts alone, with heavy tails. They lie farther apart and are narrower, since
# folds are harder than new photos. A side with few examples does all this more, by FEW / its root.
DRIFT, SHIFT, OUTWARD, FEW, TAILS = 0.15, 0.3, 0.1, 0.55, 6
NARROWING, STRETCH = 0.1, 0.25
# Real margins are not quite bells, so a lot says no more than this many objects would.
MOST_OBJECTS = 150
# For the same reason, this share of the versions trust only so many references to show how few
# objects look just like the other side.
STRAYING, STRAYS = 0.15, 15
LEAST_SPREAD, USUAL_SPREAD = 0.15, 0.7
LEAST_PRIOR = 0.3


@dataclass(frozen=True)
class Tally:
    """Objects in each bin: random checks that were members, those that were not, and the rest."""

    yes: Array
    no: Array
    unsorted: Array

    def only(self, bins: slice | int) -> "Tally":
        return Tally(self.yes[bins], self.no[bins], self.unsorted[bins])


@dataclass(frozen=True)
class Mixture:
    """For the classes in `labels`. Without `by_lead`, only the sign of a margin is used."""

    held: Calibration
    labels: Array
    by_lead: bool

    def bins(self, best: Array, second: Array | None, leads: Array) -> Array:
        is_said = np.isin(best, self.labels)
        bins = np.searchsorted(self._edges, self._margins(best, leads))
        if second is None or self.held.second is None:
            return bins
        return np.where(np.isin(second, self.labels) == is_said, FAR_OUT + is_said, bins)

    def chances(self, lot: Tally, versions: int, rng: np.random.Generator) -> Array:
        """DRAWS x BINS, from the posterior."""
        held, near = self.held, lot.only(slice(FAR_OUT))
        bins = self.bins(held.predicted, held.second, held.lead)
        is_member = np.isin(held.truth, self.labels)
        sides = is_member & (bins < FAR_OUT), ~is_member & (bins < FAR_OUT)
        sizes = np.array([held.evidence[side].sum() + 1 for side in sides])
        drift = DRIFT * rng.standard_t(TAILS, versions)
        members, others = (
            self._bells(sides[0], 1, drift, rng),
            self._bells(sides[1], -1, drift, rng),
        )
        trusted = np.where(rng.random((versions, 1)) < STRAYING, np.minimum(sizes, STRAYS), sizes)
        strays, gap = rng.beta(0.5, trusted + 1), others - members
        members, others = members + strays[:, :1] * gap, others - strays[:, 1:] * gap
        chances = _posterior(members, others, near, sizes[0] / sizes.sum())

        seen = [
            chances @ near.unsorted + near.yes.sum(),
            (1 - chances) @ near.unsorted + near.no.sum(),
        ]
        out, inside = lot.only(FAR_OUT), lot.only(FAR_IN)
        lost = [
            held.evidence[rows].sum()
            for rows in (is_member & (bins == FAR_OUT), ~is_member & (bins == FAR_IN))
        ]
        hidden = _hidden(seen[0], lost[0], sizes[0], out, rng)
        intruding = _hidden(
            seen[1], lost[1], sizes[1], Tally(inside.no, inside.yes, inside.unsorted), rng
        )
        return np.column_stack([chances, hidden, 1 - intruding])

    @property
    def _edges(self) -> Array:
        return EDGES * self.by_lead

    def _margins(self, best: Array, leads: Array) -> Array:
        sizes = leads / max(float(np.median(self.held.lead)), 1e-6) if self.by_lead else 1.0
        return np.where(np.isin(best, self.labels), sizes, -sizes)

    def _bells(self, rows: Mask, sign: int, drift: Array, rng: np.random.Generator) -> Array:
        """Versions x bins: how one side may be spread in the lot."""
        # One imagined prediction, barely right, stands in where there are few or none.
        margins = np.append(
            self._margins(self.held.predicted[rows], self.held.lead[rows]), sign / 2
        )
        weights = np.append(self.held.evidence[rows], 1)
        few, mean = FEW / np.sqrt(weights.sum()), np.average(margins, weights=weights)
        spread = np.sqrt(np.average((margins - mean) ** 2, weights=weights) + LEAST_SPREAD**2)
        if not self.by_lead:
            # The bell that has as many on the wrong side. A probit is about a logit over 1.7.
            odds = (weights[margins > 0].sum() + 0.5) / (weights[margins < 0].sum() + 0.5)
            mean, spread = USUAL_SPREAD * np.log(odds) / 1.7, USUAL_SPREAD
        means = mean + drift + sign * (OUTWARD + few)
        means += np.hypot(SHIFT, few) * rng.standard_t(TAILS, len(drift))
        spreads = spread * np.exp(
            STRETCH * rng.standard_normal(len(drift)) - NARROWING * self.by_lead
        )
        z = (self._edges - means[:, None]) / spreads[:, None]
        return np.asarray(np.diff(_below(z), prepend=0, append=1) + 1e-4)


def _below(z: Array) -> Array:
    """Student's distribution with six degrees of freedom.

    A few good objects always look faulty, and a normal bell would count them as defects.
    """
    rest = 6 / (6 + z * z)
    return np.asarray(0.5 + z / np.sqrt(6 + z * z) * (1 + rest / 2 + 3 * rest * rest / 8) / 2)


def _posterior(members: Array, others: Array, lot: Tally, usual: float) -> Array:
    """Draw versions and shares. The prior is worth one object, a member with chance `usual`."""
    first, second = max(usual, LEAST_PRIOR), max(1 - usual, LEAST_PRIOR)
    prior = np.diff(CUTS**first) * -np.diff((1 - CUTS) ** second) / np.diff(CUTS)
    by_share = np.log(prior) + lot.yes.sum() * np.log(SHARES) + lot.no.sum() * np.log1p(-SHARES)
    by_version = np.log(members) @ lot.yes + np.log(others) @ lot.no
    both = SHARES[:, None, None].astype("f4") * (members - others).astype("f4") + others.astype(
        "f4"
    )
    tempered = lot.unsorted / (1 + lot.unsorted.sum() / MOST_OBJECTS)
    logs = np.log(both) @ tempered.astype("f4") + by_version + by_share[:, None]
    running = np.exp(logs - logs.max()).cumsum()
    picks = np.searchsorted(running, (np.arange(DRAWS) + 0.5) / DRAWS * running[-1])
    share, version = np.divmod(picks, len(members))
    return np.asarray(np.minimum(SHARES[share, None] * members[version] / both[share, version], 1))


def _hidden(seen: Array, lost: float, kept: float, far: Tally, rng: np.random.Generator) -> Array:
    """The chance of a member among objects that are far from being called one.

    The reference had `lost` members there for `kept` in the mixture, and the lot's has `seen`.
    """
    lost, seen = lost + LEAST_PRIOR, seen + 0.5
    mean = np.minimum(seen * lost / kept / max(far.yes + far.no + far.unsorted, 1), 0.5)
    # Both counts are uncertain, and the lot may differ by as much as two more would be.
    shape = 1 / (1 / lost + 1 / seen + 1 / 2)
    return np.asarray(rng.beta(shape + far.yes, shape * (1 - mean) / mean + far.no))
