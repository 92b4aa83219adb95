"""The shares of simulated lots, whose make-up is known."""

from dataclasses import replace

import numpy as np
import pytest

from retriever.classify.calibration import Calibration
from retriever.classify.folds import Fold, Folds
from retriever.classify.interface import lead, runner_up
from retriever.lots.decisions import NO_GOODS, UNCHECKED
from retriever.lots.shares import Estimate, Shares


def scored(rng, counts, skill, drift=0.0):
    """Scores and labels. The right class is `skill` standard deviations ahead of any other."""
    labels = np.repeat(np.arange(len(counts)), counts)
    scores = rng.normal(size=(len(labels), len(counts))) / np.sqrt(2)
    scores[np.arange(len(labels)), labels] += skill
    scores[:, 0] += drift
    return scores, labels


def graded(rng, reference, counts, skill, drift=0.0, method="svm"):
    """A lot that nobody has checked, and its true classes."""
    scores, labels = scored(rng, reference, skill)
    folds = Folds([Fold(np.arange(len(labels)), labels[:0])], np.ones(len(labels)))
    held = Calibration.fit(scores, labels, folds)
    scores, truth = scored(rng, counts, skill, drift)
    none, unchecked = np.zeros(len(truth), bool), np.full(len(truth), UNCHECKED)
    said = scores.argmax(axis=1), runner_up(scores), lead(scores)
    return Shares(held, method, len(counts), *said, none, unchecked, none), truth


def measured(estimate, truth):
    """Whether it is covered, the width, and the error."""
    return (
        estimate.low <= truth <= estimate.high,
        estimate.high - estimate.low,
        abs(estimate.share - truth),
    )


@pytest.mark.parametrize(
    ("reference", "skill", "method", "widest", "worst"),
    [
        ((400, 300), 1.6, "svm", 0.2, 0.03),
        ((40, 5), 1.6, "svm", 0.6, 0.08),
        ((400, 300), 1.6, "knn", 0.45, 0.06),
    ],
)
def test_intervals_hold_the_truth_in_lots_that_drift(reference, skill, method, widest, worst):
    rng, found = np.random.default_rng(0), []
    for bad in (0, 5, 12, 48, 120) * 16:
        shares, _ = graded(rng, reference, (240 - bad, bad), skill, rng.normal(0, 0.3), method)
        found.append(measured(shares.of([1]), bad / 240))
    covered, width, error = np.mean(found, axis=0)
    assert covered >= 0.93 and width <= widest and error <= worst


def test_a_clean_lot_is_not_charged_with_the_classifiers_mistakes():
    shares, _ = graded(np.random.default_rng(0), (300, 300), (500, 0), skill=1.1)
    assert shares.predicted.mean() > 0.1
    assert shares.of([1]).low == 0 and shares.of([1]).share < 0.03


def test_uneven_classes_and_their_unions():
    rng, counts, found = np.random.default_rng(0), np.array([260, 25, 10, 5, 0]), []
    for _ in range(12):
        shares, _ = graded(rng, (300, 80, 40, 20, 20), counts, skill=2.5)
        sets = [[0], [1], [2], [3], [4], [1, 2], [1, 2, 3, 4]]
        found += [measured(shares.of(one), counts[one].sum() / 300) for one in sets]
        assert sum(shares.of([label]).share for label in range(5)) == pytest.approx(1)
        assert shares.of([1, 2, 3, 4]).high == pytest.approx(1 - shares.of([0]).low)
    covered, width, error = np.mean(found, axis=0)
    assert covered >= 0.93 and width < 0.15 and error < 0.02


def test_hundreds_of_classes_each_have_an_upper_bound():
    counts = [50] * 100 + [0] * 100
    shares, _ = graded(np.random.default_rng(0), [15] * 200, counts, skill=5)
    estimates = [shares.of([label]) for label in range(200)]
    covered, width, _ = np.mean(list(map(measured, estimates, np.divide(counts, 5000))), axis=0)
    assert covered >= 0.95 and width < 0.02 and all(one.high > 0 for one in estimates)


@pytest.mark.parametrize("chosen", ["at random", "by suspicion", "by eye"])
def test_shares_follow_decisions_and_end_exact(chosen):
    rng = np.random.default_rng(0)
    shares, truth = graded(rng, (60, 60), (170, 30), skill=1.0)
    order = {
        "at random": rng.permutation(200),
        "by suspicion": np.argsort(np.where(shares.predicted, -shares.lead, shares.lead)),
        "by eye": np.argsort(-truth),
    }[chosen]
    widths = []
    for count in (0, 25, 100, 199, 200):
        is_checked = np.isin(np.arange(200), order[:count])
        decided, at_random = (
            np.where(is_checked, truth, UNCHECKED),
            is_checked & (chosen == "at random"),
        )
        now, found = (
            replace(shares, decided=decided, at_random=at_random).of([1]),
            (decided == 1).sum(),
        )
        assert found / 200 <= now.low <= now.share <= now.high <= (found + 200 - count) / 200
        assert now.low <= 0.15 <= now.high
        widths.append(now.high - now.low)
    assert widths[2] < widths[0] and now == Estimate(0.15, 0.15, 0.15)


@pytest.mark.parametrize("lacking", [{"calibration": None}, {"is_unknown": np.ones(400, bool)}])
def test_where_the_model_tells_nothing_only_random_checks_narrow_the_interval(lacking):
    shares, truth = graded(np.random.default_rng(0), (100, 100), (360, 40), skill=3)
    shares = replace(shares, **lacking)
    assert shares.of([1]).high - shares.of([1]).low > 0.95
    checked = np.arange(400) % 5 == 0
    now = replace(shares, decided=np.where(checked, truth, UNCHECKED), at_random=checked).of([1])
    assert 0.04 < now.low < 0.1 < now.high < 0.18 and now.share == pytest.approx(0.1, abs=0.01)


def test_objects_that_are_no_goods_are_left_out():
    shares, truth = graded(np.random.default_rng(0), (50, 50), (10, 2), skill=3)
    truth[:2] = NO_GOODS
    assert replace(shares, decided=truth).of([1]) == Estimate(0.2, 0.2, 0.2)


def test_the_same_lot_gives_the_same_shares_also_from_a_calibration_without_runners_up():
    shares, _ = graded(np.random.default_rng(0), (100, 100, 100), (150, 40, 10), skill=2.5)
    assert shares.of([1]) == replace(shares).of([1])
    older = replace(shares, calibration=replace(shares.calibration, second=None))
    covered, width, _ = measured(older.of([1]), 0.2)
    assert covered and width < 0.3


def test_a_class_that_only_a_person_has_named_leaves_room_for_the_good_one():
    shares, _ = graded(np.random.default_rng(0), (200, 200), (110, 10), skill=3)
    decided = shares.decided.copy()
    decided[-1] = 2
    shares = replace(shares, classes=3, decided=decided)
    good, new = shares.of([0]), shares.of([2])
    assert good.low > 0.8 and 1 / 120 < new.high <= 1 - good.low + 1e-9
