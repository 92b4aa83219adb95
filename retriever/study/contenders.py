"""The descriptor sets and classifiers that an evaluation sets side by side."""

import math
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from retriever.answering.snapshot import Reader
from retriever.arrays import Array, evenly
from retriever.classify.methods import NAMES, check_name
from retriever.descriptors.specs import parse
from retriever.errors import RetrieverError
from retriever.extraction import features
from retriever.extraction.describe import Task, describe_batch
from retriever.extraction.features import (
    Failure,
    PictureFeatures,
    stacked,
    usual_lengths,
    vectors_in,
)
from retriever.extraction.recipe import Recipe
from retriever.extraction.workers import describe_all
from retriever.progress import Progress, reported
from retriever.search.neighbours import Reference

TIMED_IMAGES = 12
# From a slight addition to a descriptor that outweighs a network.
WEIGHTS = (0.1, 0.3, 0.6, 1.0, 2.0)


@dataclass(frozen=True)
class Contender:
    """`added` names the descriptors whose best weight is to be found."""

    name: str
    recipe: Recipe
    classifier: str
    added: tuple[str, ...] = ()

    @staticmethod
    def parse(spec: str, own: "Contender", reader: Reader) -> "Contender":
        """`DESCRIPTORS`, `+DESCRIPTORS`, `CLASSIFIER` or `DESCRIPTORS@CLASSIFIER`."""
        descriptors, at, classifier = spec.rpartition("@")
        if (not at and spec not in NAMES) or "." in classifier:
            descriptors, classifier = spec, own.classifier
        recipe, added = own.recipe, list[str]()
        if descriptors:
            kept = own.recipe.specs.values() if descriptors.startswith("+") else ()
            named = parse(descriptors.removeprefix("+"))
            specs = {one.name: one for one in (*kept, *named)}
            recipe = Recipe.of(specs.values(), recipe.framing, reader.plugins, [*recipe.specs])
            recipe = recipe.knowing(own.recipe.lessons.values())
            new = (one for one in named if kept and one.name not in own.recipe.names)
            added = [one.name for one in new if not one.weight]
        return Contender(spec, recipe, check_name(classifier), tuple(added))

    def weighed(self) -> "dict[float | None, Contender]":
        """Itself at each weight to try, those nearest to the descriptors' own first."""
        own = {one.weight for one in self.recipe.traits().values() if one.name in self.added}
        if not own:
            return {None: self}
        weights = sorted({*WEIGHTS, *own}, key=lambda weight: abs(math.log(weight / max(own))))
        return {weight: self._weighing(weight) for weight in weights}

    def _weighing(self, weight: float) -> "Contender":
        specs = {
            key: spec.weighing(weight) if spec.name in self.added else spec
            for key, spec in self.recipe.specs.items()
        }
        return replace(self, recipe=replace(self.recipe, specs=specs))

    def describe_ms(self, tasks: Sequence[Task]) -> float | None:
        """On one core, with reading and decoding. None if the files are gone."""
        few = [tasks[row] for row in evenly(len(tasks), TIMED_IMAGES)]
        describe_batch(self.recipe, few[:1])
        start = time.perf_counter()
        outcomes = describe_batch(self.recipe, few)
        count = len(vectors_in(outcomes))
        return 1000 * (time.perf_counter() - start) / count if count else None


def union(contenders: list[Contender], without: Collection[str] = ()) -> Recipe:
    """One recipe with every descriptor that any contender uses."""
    recipes = [one.recipe for one in contenders]
    specs = {key: spec for one in recipes for key, spec in one.specs.items() if key not in without}
    lessons = {key: found for one in recipes for key, found in one.lessons.items() if key in specs}
    return replace(recipes[0], specs=specs, lessons=lessons)


def features_of(
    recipe: Recipe, chosen: list[Reference], tasks: dict[int, Task], progress: Progress
) -> list[PictureFeatures]:
    """Of references, whose `tasks` go by file. Nothing is stored."""
    described = reported(
        describe_all(recipe, [*tasks.values()]), progress, "Describing", len(tasks)
    )
    outcomes = dict(zip(tasks, list(described), strict=True))
    lengths, found = usual_lengths(vectors_in(outcomes.values())), []
    for one in chosen:
        if isinstance(photo := features.with_lengths_checked(outcomes[one.file], lengths), Failure):
            raise RetrieverError(f"Cannot test on {one.path}: {photo.cause}.")
        same = [
            p for p in photo.pictures if p.region.number == one.number or len(photo.pictures) == 1
        ]
        if not same:
            raise RetrieverError(f"{one.path} has changed. Run 'retriever index' first.")
        found.append(same[0])
    return found


def describe_references(
    recipe: Recipe, chosen: list[Reference], tasks: dict[int, Task], progress: Progress
) -> dict[str, Array]:
    rows = [one.vectors for one in features_of(recipe, chosen, tasks, progress)]
    return stacked(rows, usual_lengths(rows))
