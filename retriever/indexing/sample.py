"""The bounded sample of members that classifiers are fitted and tested on."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from retriever.arrays import Array, evenly
from retriever.classify.interface import Examples
from retriever.search.space import Space, on_sphere
from retriever.store.database import Database
from retriever.store.members import label_counts, order, thinned
from retriever.store.records import Member
from retriever.text import natural_order

# The SVM's time grows with the cube of this; 3,000 take about two seconds.
SAMPLE_SIZE = 3000
# With more classes the sample would hold under three of each, and the nearest matches vote.
MAX_CLASSES = 1000


@dataclass(frozen=True)
class Sample:
    """Members in file-name order: labelled ones, or unlabelled ones if `classes` is empty."""

    members: list[Member]
    classes: list[str]

    @staticmethod
    def of(members: Iterable[Member]) -> "Sample":
        """Small classes come whole, large ones thinned evenly, and corrections first."""
        by_label: dict[str | None, list[Member]] = {}
        for member in members:
            by_label.setdefault(member.label, []).append(member)
        classes = sorted(label for label in by_label if label)
        if len(classes) > MAX_CLASSES:
            classes, by_label = [], {None: [m for label in classes for m in by_label[label]]}
        chosen: list[Member] = []
        for label, room in _quotas(
            {name: len(by_label[name]) for name in classes or by_label}
        ).items():
            for is_corrected in (True, False):
                part = sorted(
                    (m for m in by_label[label] if m.corrected == is_corrected), key=order
                )
                taken = [part[row] for row in evenly(len(part), room)]
                chosen, room = chosen + taken, room - len(taken)
        chosen.sort(key=lambda member: (natural_order(member.path), *order(member)))
        return Sample(chosen, classes)

    @staticmethod
    def published(
        db: Database, leaving: Collection[int] = (), arriving: Iterable[Member] = ()
    ) -> "Sample":
        """Of the published members after a change, without reading them all."""
        quotas = _quotas(dict(label_counts(db).items())) | {None: SAMPLE_SIZE}
        # At least one of each, so that every class is counted.
        found = thinned(db, {label: max(room, 1) for label, room in quotas.items()}, leaving)
        return Sample.of([*found, *arriving])

    @property
    def pictures(self) -> list[int]:
        return [member.picture for member in self.members]

    @cached_property
    def labels(self) -> Array:
        number = {name: n for n, name in enumerate(self.classes)}
        return np.array([number.get(member.label or "", 0) for member in self.members])

    @cached_property
    def groups(self) -> Array:
        """Equal for members that must stay in one fold."""
        numbers: dict[str | int, int] = {}
        keys = (member.grouping or member.picture for member in self.members)
        return np.array([numbers.setdefault(key, len(numbers)) for key in keys])

    def examples(self, space: Space, points: Array) -> Examples:
        return Examples(on_sphere(points), self.labels, self.classes, space.columns)


def _quotas(counts: Mapping[str | None, int]) -> dict[str | None, int]:
    """Share the sample out equally, passing on what the small classes leave over."""
    quotas: dict[str | None, int] = {}
    left = SAMPLE_SIZE
    for label in sorted(counts, key=lambda label: (counts[label], label or "")):
        quotas[label] = min(counts[label], left // (len(counts) - len(quotas)))
        left -= quotas[label]
    return quotas
