"""Try a grader on pictures that it has not seen."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from retriever.arrays import Array, smallest, squared_distances
from retriever.classify.calibration import InTurn
from retriever.classify.folds import Fold, Folds, runs
from retriever.classify.knn import VOTERS
from retriever.classify.novelty import Novelty
from retriever.classify.ranking import choose_metric, fold_distances
from retriever.grading.grader import Case, Grader, Prediction, Promise
from retriever.grading.sample import Sample
from retriever.results import Match
from retriever.search.metric import Metric
from retriever.search.neighbours import Neighbours
from retriever.search.space import Space
from retriever.study.scores import Trial, ranking_scores

REPEATS = 5


@dataclass(frozen=True)
class Plan:
    """What every contender is tested on: the folds, or random splits in their place."""

    folds: Folds
    splits: list[Fold] = field(default_factory=list)

    @property
    def turns(self) -> list[Fold]:
        return self.splits or self.folds.each

    @cached_property
    def evidence(self) -> Array:
        """Repeated splits test an image several times; it is still one piece of evidence."""
        tested = np.concatenate([fold.test for fold in self.turns])
        times = np.bincount(tested, minlength=len(self.folds.evidence))
        return np.asarray(self.folds.evidence / np.maximum(times, 1))


@dataclass(frozen=True, eq=False)
class Bench:
    """A grader that was just fitted, with its sample and points.

    Attributes:
        relearned: for a turn's number, the space and the points by descriptors that were fitted
            on that turn's training rows. None if no descriptor learns.
    """

    grader: Grader
    sample: Sample
    points: Array
    relearned: Callable[[int], tuple[Space, Array]] | None = None

    @property
    def _folds(self) -> Folds:
        assert self.grader.folds
        return self.grader.folds

    @cached_property
    def is_right(self) -> Array:
        """For each row, whether the grader's own test gave it its class."""
        assert self.grader.tested
        is_tested = np.isin(np.arange(len(self.points)), self._folds.tested)
        return np.asarray(
            is_tested & (self.grader.tested.scores.argmax(axis=1) == self.sample.labels)
        )

    @cached_property
    def _metric(self) -> Metric:
        return choose_metric(self.sample.examples(self.grader.space, self.points), self._folds)[0]

    @cached_property
    def _in_turn(self) -> InTurn:
        assert self.grader.tested
        sample = self.sample
        return InTurn.fit(self.grader.tested.scores, sample.labels, self._folds, sample.dominant)

    def on_new(
        self, images: list[Match], points: Array, cases: Callable[[list[Neighbours]], list[Case]]
    ) -> Trial:
        distances = squared_distances(self._metric.apply(points), self._metric.apply(self.points))
        rows = np.arange(len(self.points))
        predictions = self.grader.predict(points, cases(self._nearest(distances, rows)), Promise())
        return self._trial(images, predictions, np.ones(len(points)), distances, rows)

    def on_turn(self, plan: Plan, turn: int, run_of: Array) -> dict[int, Trial]:
        """By run, since an image is judged by a threshold that its run had no part in choosing."""
        fold, tested, sample, bench = plan.turns[turn], self.grader.tested, self.sample, self
        assert tested
        if self.relearned:
            space, points = self.relearned(turn)
            novelty = Novelty.fit(space, points, sample.labels, sample.groups)
            bench = Bench(replace(self.grader, space=space, novelty=novelty), sample, points)
        examples = sample.examples(bench.grader.space, bench.points)
        scores = tested.scores[fold.test]
        if plan.splits or self.relearned:
            scores = tested.fit(examples.only(fold.train)).scores(examples.points[fold.test])
        distances, trials = fold_distances(examples, fold, self._metric.is_learned), {}
        for run in np.unique(run_of[fold.test]).tolist():
            own = run_of[fold.test] == run
            rows, far = fold.test[own], distances[own]
            cases = [Case(near) for near in bench._nearest(far, fold.train)]
            grader = bench.grader.knowing_only(fold.train, self._in_turn.calibrations[run])
            predictions = grader.predict(bench.points[rows], cases, Promise(), scores[own])
            images = [sample.references[row].match() for row in rows]
            trials[run] = self._trial(images, predictions, plan.evidence[rows], far, fold.train)
        return trials

    def _nearest(self, distances: Array, rows: Array) -> list[Neighbours]:
        """From the distances to these rows of the sample."""
        return [
            Neighbours(
                [self.sample.references[n] for n in rows[near]], far[near], self.points[rows[near]]
            )
            for far, near in zip(distances, smallest(distances, VOTERS), strict=True)
        ]

    def _trial(
        self, images: list[Match], told: list[Prediction], evidence: Array, far: Array, rows: Array
    ) -> Trial:
        """`far` has the distances to these rows of the sample."""
        truth = np.array([image.label for image in images])
        said = [(one.likeliest[0], one.confidence, not one.reason) for one in told]
        names, confidence, accepted = map(np.array, zip(*said, strict=True))
        labels = np.array(self.sample.classes)[self.sample.labels[rows]]
        ranking = ranking_scores(far, truth, labels)
        return Trial(images, truth, names, confidence, accepted, evidence, ranking)


def best(benches: Sequence[Bench], rows: Array | slice = slice(None)) -> Bench:
    """The one that is right on most of these rows; of equals, the first."""
    return max(benches, key=lambda bench: int(bench.is_right[rows].sum()))


def held_out(benches: Sequence[Bench], plan: Plan) -> Trial:
    """Each run is tested by the bench that is best on the others, so choosing gains nothing."""
    sample, parts = benches[0].sample, []
    run_of = runs(sample.labels, sample.groups)
    for turn, fold in enumerate(plan.turns):
        chosen = {
            run: best(benches, run_of != run) for run in np.unique(run_of[fold.test]).tolist()
        }
        trials = {bench: bench.on_turn(plan, turn, run_of) for bench in set(chosen.values())}
        parts += [trials[bench][run] for run, bench in chosen.items()]
    return Trial.joined(parts)
