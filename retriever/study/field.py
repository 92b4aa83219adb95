"""All contenders of one evaluation, with their vectors and the folds that they share."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from retriever.answering.snapshot import Reader, Snapshot
from retriever.arrays import Array, Mask
from retriever.classify.folds import Folds, make_folds
from retriever.errors import RetrieverError
from retriever.extraction.describe import Task
from retriever.extraction.recipe import Recipe
from retriever.grading.grader import Evidence, Grader
from retriever.grading.sample import Sample
from retriever.grading.unseen import rows_to_learn_from, testing_unseen
from retriever.progress import Progress
from retriever.search.space import Block, Space, on_sphere
from retriever.store import lessons, references, vectors
from retriever.store.evidence import evidence_for
from retriever.study.contenders import Contender, describe_references, union
from retriever.study.relearning import Relearned, lessons_from
from retriever.study.trials import Bench


@dataclass(frozen=True)
class Field:
    """The index's own contender comes first.

    Attributes:
        tasks: what to decode for the sample, by file.
        known: the sample's vectors, by definition.
        seen: for each descriptor that has learned, the rows that it was shown.
        blocks: those fitted so far, by definition and weight.
    """

    snapshot: Snapshot
    sample: Sample
    evidence: Evidence
    contenders: list[Contender]
    tasks: dict[int, Task]
    known: dict[str, Array]
    seen: dict[str, Mask]
    blocks: dict[tuple[str, float], Block]

    @staticmethod
    def of(reader: Reader, compare: Sequence[str], progress: Progress) -> "Field":
        with reader.current() as snapshot:
            db, sample = snapshot.db, references.sample(snapshot.db)
            known = vectors.matrices(db, snapshot.state.definitions, sample.pictures)
            evidence = evidence_for(db, snapshot.state, sample)
            own = Contender("index", snapshot.recipe, snapshot.state.classifier)
            seen = {key: lessons.seen(db, [key], sample.references) for key in own.recipe.lessons}
            tasks = lessons.tasks(db, sample.references)
        contenders = [own, *(Contender.parse(spec, own, reader) for spec in compare)]
        if untaught := (every := union(contenders)).untaught:
            progress("Learning", 0, 0)
            new = lessons_from(every, untaught, sample, rows := rows_to_learn_from(sample), tasks)
            seen |= {one.definition: np.isin(range(len(sample.labels)), rows) for one in new}
            contenders = [replace(one, recipe=one.recipe.knowing(new)) for one in contenders]
        if (lacking := union(contenders, without=known)).specs:
            known |= describe_references(lacking, sample.references, tasks, progress)
        blocks = {(one.definition, one.weight): one for one in snapshot.space.blocks}
        return Field(snapshot, sample, evidence, contenders, tasks, known, seen, blocks)

    @cached_property
    def folds(self) -> Folds:
        """By the neighbours in every space. Holding out one contender's would handicap that one."""
        recipes = {tuple(one.recipe.specs): one.recipe for one in reversed(self.contenders)}
        spaces = map(self._space, reversed(recipes.values()))
        joint = np.hstack([on_sphere(space.project(self.known)) for space in spaces])
        folds = make_folds(joint, self.sample.labels, self.sample.groups)
        if not len(folds.tested):
            raise RetrieverError(
                "No class has a second photo to hold out. Add photos, and index again."
            )
        return folds

    def bench(self, one: Contender, relearned: Relearned | None) -> Bench:
        """With the grader that an index of this contender would have."""
        space, folds, evidence = self._space(one.recipe), self.folds, self.evidence
        for key in one.recipe.lessons:
            folds = testing_unseen(folds, self.seen[key])
        if one is not self.contenders[0]:
            evidence = replace(evidence, checks={})
        points = space.project(self.known)
        grader = Grader.fit(one.classifier, space, self.sample, points, evidence, folds)
        bench = Bench(replace(grader, good=self.snapshot.grader.good), self.sample, points)
        if relearned and one.recipe.lessons:
            return replace(
                bench, relearned=partial(relearned.placed, one.recipe, space, self.known)
            )
        return bench

    def _space(self, recipe: Recipe) -> Space:
        if recipe == self.snapshot.recipe:
            return self.snapshot.space
        traits = recipe.traits()
        for key, one in traits.items():
            if (key, one.weight) not in self.blocks:
                self.blocks[key, one.weight] = Block.fit(key, one, self.known[key])
        return Space([self.blocks[key, one.weight] for key, one in traits.items()])
