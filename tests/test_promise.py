"""The folds, and simulations of the promises that rest on them."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binom

from retriever.classify.calibration import Calibration, InTurn
from retriever.classify.evidence import Checks, Predictions
from retriever.classify.folds import Fold, Folds, make_folds, random_splits
from retriever.classify.interface import Examples, lead
from retriever.classify.methods import cross_validate
from retriever.classify.model import ClassModel, _ground_accuracy
from retriever.classify.promise import chance, least_sureness
from retriever.search.space import on_sphere


def fitted(examples, folds):
    return ClassModel.fit(cross_validate("svm", examples, folds), examples, folds)


def draw(rng, objects, shots=1, apart=3.0, in_runs=True, width=20):
    """Two overlapping classes, each object photographed `shots` times nearly alike."""
    labels = np.repeat([0, 1], objects // 2 * shots)
    points = np.repeat(rng.normal(size=(objects, width)), shots, axis=0)
    points += rng.normal(0, 0.05, points.shape)
    points[:, 0] += apart * (labels - 0.5)
    if not in_runs:
        points = points[np.lexsort([rng.random(len(labels)), labels])]
    return Examples(on_sphere(points.astype(np.float32) / 4.5), labels, ["good", "mouldy"], {})


def on_trays(rng, trays, each, effect, apart=3.5, width=12):
    """Two classes of `trays` trays, each of which moves its objects together; and the trays."""
    labels, groups = np.repeat([0, 1], trays * each), np.repeat(np.arange(2 * trays), each)
    points = rng.normal(size=(len(labels), width))
    points += rng.normal(0, effect, (2 * trays, width))[groups]
    points[:, 0] += apart * (labels - 0.5)
    return Examples(on_sphere(points.astype(np.float32) / 4), labels, ["good", "bad"], {}), groups


def our_folds(examples, groups=None):
    groups = np.arange(len(examples.labels)) if groups is None else groups
    return make_folds(examples.points, examples.labels, groups)


def judged(calibration, scores, labels):
    """The share that is accepted, and the share of that which is wrong."""
    accepted = calibration.accepted(scores, 0.05)
    return accepted.mean(), (scores.argmax(axis=1) != labels)[accepted].sum() / max(
        accepted.sum(), 1
    )


def scored(rng, counts, means):
    """Scores and labels without a classifier: each class's own score is ahead by its mean."""
    labels = np.repeat(np.arange(len(counts)), counts)
    scores = rng.normal(size=(len(labels), len(counts))) / np.sqrt(2)
    scores[np.arange(len(labels)), labels] += np.array(means)[labels]
    return scores, labels


def all_tested(labels):
    return Folds([Fold(np.arange(len(labels)), np.arange(0))], np.ones(len(labels)))


@pytest.mark.parametrize("count", [60, 200, 1000])
def test_trying_many_cuts_seldom_certifies_a_rate_just_over_the_promise(count):
    rng, sureness, ones = np.random.default_rng(0), np.arange(count), np.ones((1, count))

    def certified(rate):
        bars = [least_sureness(sureness, rng.random(count) < rate, ones, 0.05) for _ in range(1000)]
        return np.isfinite(bars).mean()

    assert certified(0.051) <= 0.11
    assert certified(0.005) > 0.75


@pytest.mark.parametrize(
    "reference",
    [
        {"objects": 300},
        {"objects": 120, "shots": 3},
        {"objects": 90, "shots": 5, "in_runs": False},
        {"objects": 12, "shots": 30},
    ],
    ids=["independent", "runs", "scattered-twins", "long-runs"],
)
def test_both_bounds_hold_for_a_fitted_classifier(reference):
    found = []
    for seed in range(30):
        rng = np.random.default_rng(seed)
        examples, lot = draw(rng, **reference), draw(rng, 3000)
        vote = fitted(examples, our_folds(examples))
        held, scores = vote.calibration, vote.classifier.scores(lot.points)
        is_wrong = scores.argmax(axis=1) != lot.labels
        loosely = held.accepted(scores, 0.4) & (lead(scores) > held.miss_threshold([1], 0.06))
        missed = (loosely & is_wrong)[lot.labels == 1].mean()
        overconfidence = held.confidence(scores).mean() - (1 - is_wrong.mean())
        found.append((*judged(held, scores, lot.labels), missed, overconfidence, loosely.mean()))
    accepted, wrong, missed, overconfidence, guarded = np.array(found).T
    assert (wrong > 0.05).mean() <= 0.1
    assert np.quantile(missed, 0.8) <= 0.06  # Few worlds; the next test has a thousand.
    assert overconfidence.mean() < 0.02
    if reference == {"objects": 300}:
        assert min(accepted.mean(), guarded.mean()) > 0.5 and overconfidence.mean() > -0.05


def test_the_bound_on_misses_holds_nine_times_in_ten():
    """Every example is missed, with a uniform lead, so a bar's true rate is what lies above it."""
    rng, truth, ones = np.random.default_rng(0), np.ones(200, int), np.ones(200)
    leads = -np.sort(-rng.random((1000, 200)))
    bars = [
        Calibration(truth, 0 * truth, row, ones, 1, 0).miss_threshold([1], 0.06) for row in leads
    ]
    rates = 1 - np.array(bars)
    assert (rates > 0.06).mean() <= 0.11 and rates.mean() > 0.03


def tray_outcomes(trays, each, effect, apart, worlds, told=True):
    found = []
    for seed in range(worlds):
        rng = np.random.default_rng(seed)
        (examples, groups), (lot, _) = (
            on_trays(rng, trays, each, effect, apart),
            on_trays(rng, 1000, 1, effect, apart),
        )
        folds = our_folds(examples, groups)
        vote = fitted(examples, folds if told else replace(folds, groups=None))
        found.append(judged(vote.calibration, vote.classifier.scores(lot.points), lot.labels))
    return np.array(found).T


def test_two_trays_a_class_are_not_hundreds_of_independent_objects():
    assert (tray_outcomes(2, 80, 1, 5, 30, told=False)[1] > 0.05).mean() > 0.2
    assert (tray_outcomes(2, 80, 1, 5, 30)[1] > 0.05).mean() <= 0.1


@pytest.mark.parametrize(("effect", "least"), [(0, 0.8), (0.5, 0.2)])
def test_many_trays_are_evidence(effect, least):
    accepted, wrong = tray_outcomes(16, 12, effect, 3.5, 20)
    assert accepted.mean() > least and (wrong > 0.05).mean() <= 0.1


@pytest.mark.parametrize(
    ("counts", "means", "good"),
    [((500, 500), (1.2, 3), 0), ((900, 150), (2.6, 1.0), None)],
    ids=["good-is-hard", "bad-is-rare-and-hard"],
)
def test_the_promise_holds_from_all_good_to_half_bad(counts, means, good):
    rng, found = np.random.default_rng(0), []
    lots = [scored(rng, mix, means) for mix in ((20_000, 0), (10_000, 10_000))]
    for _ in range(60):
        scores, labels = scored(rng, counts, means)
        held = Calibration.fit(scores, labels, all_tested(labels), good)
        found.append([[judged(c, *lot) for lot in lots] for c in (held, replace(held, good=None))])
    accepted, wrong = np.array(found).transpose(3, 1, 0, 2)
    broken = (wrong > 0.05).any(axis=2).mean(axis=1)
    assert broken[0] <= 0.1 and accepted[0].mean() > 0.3
    assert broken[1] > 0.5, "the reference's own mix does not cover these lots"


def test_easy_classes_are_accepted_beside_a_pair_that_is_confidently_confused():
    def world(each):
        scores, labels = scored(rng, [each] * 8, [5] * 8)
        return scores, np.where(labels < 2, rng.integers(2, size=len(labels)), labels)

    rng = np.random.default_rng(0)
    scores, labels = world(40)
    accepted, wrong = judged(Calibration.fit(scores, labels, all_tested(labels)), *world(500))
    assert accepted > 0.7 and wrong <= 0.05


def test_ten_classes_of_many_near_identical_shots_are_accepted():
    def shots(objects, each):
        labels = np.repeat(np.arange(10), objects * each)
        points = np.repeat(rng.normal(size=(10 * objects, 30)), each, axis=0)
        points += 6 * np.eye(30)[labels] + rng.normal(0, 0.3, points.shape)
        return Examples(on_sphere(points.astype(np.float32) / 8), labels, list("abcdefghij"), {})

    rng, found = np.random.default_rng(0), []
    for _ in range(5):
        examples, lot = shots(7, 8), shots(100, 1)
        vote = fitted(examples, our_folds(examples))
        found.append(judged(vote.calibration, vote.classifier.scores(lot.points), lot.labels))
    accepted, wrong = np.array(found).T
    assert accepted.mean() > 0.75 and wrong.max() <= 0.05


def test_random_checks_count_once_and_may_also_withdraw_the_promise():
    def checks(count, mean, rows=None):
        scores, truth = scored(rng, (count // 2, count // 2), (mean, mean))
        best, rows = scores.argmax(axis=1), np.full(count, -1) if rows is None else rows
        return Checks(truth, best, 1 - best, lead(scores), np.arange(count), rows)

    def accepted(each, checked):
        scores, labels = scored(rng, (each, each), (5, 5))
        held = Calibration.fit(scores, labels, all_tested(labels), checks=checked)
        return held.accepted_share(0.05)

    rng = np.random.default_rng(0)
    assert accepted(15, None) == 0 and accepted(15, checks(30, 5)) == 1
    assert accepted(15, checks(30, 5, rows=np.arange(30))) == 0
    assert accepted(30, None) == 1 and accepted(30, checks(400, 0.3)) < 0.3


def test_no_example_is_judged_by_a_threshold_that_it_helped_to_choose():
    scores, labels = scored(np.random.default_rng(0), (300, 300), (1.5, 1.5))
    folds = all_tested(labels)
    run = np.flatnonzero(Predictions.held_out(scores, labels, folds).run == 3)
    spoilt = scores.copy()
    spoilt[run] = 3 * scores[run, ::-1]
    before, after = (
        in_turn.calibrations[in_turn.run[run[0]]].accepted(scores[run], 0.05)
        for in_turn in (InTurn.fit(s, labels, folds) for s in (scores, spoilt))
    )
    assert before.mean() > 0.5 and (before == after).all()
    assert not Calibration.fit(spoilt, labels, folds).accepted(scores[run], 0.05).any()


def test_shuffled_folds_flatter_a_reference_of_twins_and_ours_do_not():
    examples = draw(np.random.default_rng(0), 60, shots=6, apart=0)
    shuffled = Folds(random_splits(examples.labels, 0.8), np.ones(len(examples.labels)))
    assert fitted(examples, shuffled).support().accuracy > 0.95
    honest = fitted(examples, our_folds(examples)).support()
    assert honest.accuracy < 0.7 and not honest.accepted


@pytest.mark.parametrize(("objects", "lacking"), [(44, 1), (46, 0)])
def test_five_percent_needs_45_references(objects, lacking):
    examples = draw(np.random.default_rng(0), objects, apart=20, width=100)
    support = fitted(examples, our_folds(examples)).support()
    assert (support.more_photos, bool(support.accepted)) == (lacking, not lacking)
    assert support.supported_max_error == (0.1 if lacking else 0.05)


def test_forty_good_and_five_bad_are_reported_by_class():
    examples = draw(np.random.default_rng(0), 80, apart=0.5, width=100).only(np.arange(45))
    support = fitted(examples, our_folds(examples)).support()
    assert support.recall == {"mouldy": 0, "good": 1} and support.accuracy == 0.5
    assert list(support.photograph_next.items()) == [("mouldy", 18), ("good", 5)]
    assert support.likely_more_photos is None


def test_a_reference_that_errs_is_told_that_a_few_more_photos_will_not_do():
    def support(apart):
        examples = draw(np.random.default_rng(0), 40, apart=apart, width=100)
        return fitted(examples, our_folds(examples)).support()

    assert support(20).likely_more_photos == support(20).more_photos == 5
    assert support(3).more_photos == 5 and (support(3).likely_more_photos or 999) > 40


def test_one_photo_of_a_class_does_not_make_the_ground_telling():
    labels, rng = np.append(np.zeros(200, int), 1), np.random.default_rng(0)
    examples = Examples(rng.normal(size=(201, 4)), labels, ["good", "bad"], {})
    assert _ground_accuracy(rng.normal(200, 2, (201, 3)), examples) is None


def test_the_photos_asked_for_are_enough_if_none_is_mistaken():
    for counts, is_enough in (((45, 23), True), ((44, 23), False), ((45, 22), False)):
        scores, labels = scored(np.random.default_rng(0), counts, (9, 9))
        held = Calibration.fit(scores, labels, all_tested(labels), good=0)
        assert bool(held.accepted_share(0.05)) == is_enough
        assert held.lacking_by_class(0.05, 2).any() != is_enough


def test_one_class_promises_nothing():
    examples = draw(np.random.default_rng(0), 200).only(np.arange(100))
    examples = replace(examples, classes=["good"])
    vote = fitted(examples, our_folds(examples))
    assert not vote.calibration.accepted(vote.classifier.scores(examples.points), 0.5).any()
    support = vote.support()
    assert (support.accepted, support.accuracy, support.more_photos) == (0, None, 0)


def test_a_calibration_with_only_the_first_fields_answers_without_heavy_imports():
    program = """
import sys, numpy as np
from retriever.classify.calibration import Calibration
labels = np.arange(200) % 2
held = Calibration(labels, labels, np.linspace(1, 0.5, 200), np.ones(200), 4.0, 0.0)
assert held.accepted(np.array([[0, 0.9], [0, 0.1]]), 0.037).tolist() == [True, False]
assert held.miss_threshold([1], 0.05) == -np.inf
assert not {"scipy", "sklearn"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True)


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.floats(0, 0.999), st.integers(1, 3000), st.floats(0.005, 0.5))
def test_the_test_is_the_binomial_tail(part, count, rate):
    errors = int(part * rate * count)
    assert chance(errors, count, rate) == pytest.approx(binom.cdf(errors, count, rate), abs=1e-9)


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.lists(st.integers(1, 25), min_size=1, max_size=5), st.integers(1, 60), st.integers(0, 9))
def test_folds_keep_groups_together_and_empty_no_class(sizes, group_count, seed):
    rng = np.random.default_rng(seed)
    labels = np.repeat(np.arange(len(sizes)), sizes)
    groups = rng.integers(group_count, size=len(labels))
    folds = make_folds(rng.normal(size=(len(labels), 4)), labels, groups)
    assert sum(len(fold.test) for fold in folds) == len(folds.tested)
    for fold in folds:
        assert set(labels[fold.train]) == set(labels)
        assert not set(groups[fold.test]) & set(groups[np.intersect1d(fold.train, folds.tested)])
