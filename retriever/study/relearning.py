"""Fit the descriptors that learn again for each turn of a test, without the rows that it tests."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from retriever.arrays import Array
from retriever.classify.folds import runs
from retriever.descriptors.lessons import Lesson
from retriever.extraction.describe import Task
from retriever.extraction.recipe import Recipe
from retriever.extraction.teaching import lesson_from, shown
from retriever.grading.sample import Sample
from retriever.grading.unseen import rows_to_learn_from
from retriever.progress import Progress, reported
from retriever.search.space import Block, Space
from retriever.study.contenders import describe_references
from retriever.study.trials import Plan


def lessons_from(
    recipe: Recipe,
    definitions: list[str],
    sample: Sample,
    rows: Array,
    tasks: Mapping[int, Task],
) -> list[Lesson]:
    examples = shown(recipe, [sample.references[row] for row in rows], tasks)
    return [lesson_from(recipe, key, examples) for key in definitions]


@dataclass(frozen=True)
class Relearned:
    """For each turn, the sample's vectors by each learning descriptor's definition."""

    turns: list[dict[str, Array]]

    @staticmethod
    def of(
        recipe: Recipe, sample: Sample, plan: Plan, tasks: dict[int, Task], progress: Progress
    ) -> "Relearned":
        """The turns of one run share a fit, on the rows that all of them train on."""
        run_of, learners = runs(sample.labels, sample.groups), recipe.learners
        shares = [n if plan.splits else run_of[fold.test[0]] for n, fold in enumerate(plan.turns)]
        lessons: dict[int, list[Lesson]] = {}
        for share in reported(sorted(set(shares)), progress, "Learning", len(set(shares))):
            trains = (f.train for f, one in zip(plan.turns, shares, strict=True) if one == share)
            rows = rows_to_learn_from(sample, reduce(np.intersect1d, trains))
            lessons[share] = lessons_from(recipe, learners, sample, rows, tasks)
        # All fits in one recipe, so that each photo is decoded once.
        pairs = [pair for some in lessons.values() for pair in zip(learners, some, strict=True)]
        every = replace(
            recipe,
            specs={one.definition: recipe.specs[key] for key, one in pairs},
            lessons={one.definition: one for _, one in pairs},
        )
        found = describe_references(every, sample.references, tasks, progress)
        vectors = {
            share: {key: found[one.definition] for key, one in zip(learners, some, strict=True)}
            for share, some in lessons.items()
        }
        return Relearned([vectors[share] for share in shares])

    def placed(
        self, recipe: Recipe, space: Space, known: Mapping[str, Array], turn: int
    ) -> tuple[Space, Array]:
        """The space of a turn, and the sample's points in it."""
        new, traits = self.turns[turn], recipe.traits()
        blocks = [
            Block.fit(key, traits[key], new[key]) if (key := block.definition) in new else block
            for block in space.blocks
        ]
        return Space(blocks), Space(blocks).project({**known, **new})
