"""The descriptor sets and classifiers that an evaluation sets side by side."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from retriever.answering.snapshot import Reader
from retriever.arrays import Array, evenly
from retriever.classify.methods import NAMES, check_name
from retriever.descriptors.specs import parse
from retriever.errors import RetrieverError
from retriever.indexing.describe import Described, Failure, Task, describe_batch
from retriever.indexing.lengths import stacked, usual_lengths, with_lengths_checked
from retriever.indexing.progress import Progress
from retriever.indexing.recipe import Recipe
from retriever.indexing.workers import wherever_quicker
from retriever.search.space import Space
from retriever.store import members
from retriever.store.records import Member

TIMED_IMAGES = 12


@dataclass(frozen=True)
class Contender:
    name: str
    recipe: Recipe
    classifier: str

    @staticmethod
    def parse(spec: str, own: "Contender", reader: Reader) -> "Contender":
        """`DESCRIPTORS`, `+DESCRIPTORS`, `CLASSIFIER` or `DESCRIPTORS@CLASSIFIER`."""
        descriptors, at, classifier = spec.rpartition("@")
        if (not at and spec not in NAMES) or "." in classifier:
            descriptors, classifier = spec, own.classifier
        recipe = own.recipe
        if descriptors:
            kept = own.recipe.choices if descriptors.startswith("+") else ()
            choices = {one.name: one for one in (*kept, *parse(descriptors.removeprefix("+")))}
            recipe = Recipe.of(list(choices.values()), own.recipe.framing, reader.plugins)
        return Contender(spec, recipe, check_name(classifier))

    def space(self, vectors: dict[str, Array]) -> Space:
        return Space.fit(self.recipe.traits(), self.matrices(vectors))

    def matrices(self, vectors: dict[str, Array]) -> list[Array]:
        return [vectors[definition] for definition in self.recipe.definitions]

    def describe_ms(self, tasks: Sequence[Task]) -> float | None:
        """On one core, with reading and decoding. None if the files are gone."""
        few = [tasks[row] for row in evenly(len(tasks), TIMED_IMAGES)]
        describe_batch(self.recipe, few[:1])
        start = time.perf_counter()
        outcomes = describe_batch(self.recipe, few)
        count = sum(len(one.items) for one in outcomes if isinstance(one, Described))
        return 1000 * (time.perf_counter() - start) / count if count else None


def union(contenders: list[Contender], without: Sequence[str] = ()) -> Recipe:
    """One recipe with every descriptor that any contender uses."""
    every = {
        definition: choice
        for one in contenders
        for definition, choice in zip(one.recipe.definitions, one.recipe.choices, strict=True)
        if definition not in without
    }
    return replace(contenders[0].recipe, choices=tuple(every.values()), definitions=tuple(every))


def tasks_of(reader: Reader, chosen: list[Member]) -> dict[int, Task]:
    """What to decode for these members, by file."""
    one_each = {member.file: member for member in chosen}
    with reader.store.reading() as db:
        origins = {file: members.origin(db, one.picture) for file, one in one_each.items()}
    return {
        file: Task((origin and origin[1]) or one_each[file].path)
        for file, origin in origins.items()
    }


def describe_members(
    recipe: Recipe, chosen: list[Member], tasks: dict[int, Task], progress: Progress
) -> dict[str, Array]:
    """Vectors that the index lacks, computed without storing them."""
    outcomes = {}
    for done, pair in enumerate(
        zip(tasks, wherever_quicker(recipe, list(tasks.values())), strict=True), 1
    ):
        outcomes[pair[0]] = pair[1]
        progress("Describing", done, len(tasks))
    seen = [i.vectors for one in outcomes.values() if isinstance(one, Described) for i in one.items]
    lengths = usual_lengths(seen, len(recipe.choices))
    outcomes = {
        file: with_lengths_checked(one, recipe.names, lengths) for file, one in outcomes.items()
    }
    rows = []
    for member in chosen:
        outcome = outcomes[member.file]
        if isinstance(outcome, Failure):
            raise RetrieverError(f"Cannot compare. {member.path}: {outcome.cause}.")
        items = [
            i for i in outcome.items if i.region.number == member.number or len(outcome.items) == 1
        ]
        if not items:
            raise RetrieverError(f"{member.path} has changed. Run 'retriever index' first.")
        rows.append(items[0].vectors)
    return dict(zip(recipe.definitions, stacked(rows, lengths), strict=True))
