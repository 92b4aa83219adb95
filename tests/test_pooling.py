"""A lot's objects, scored in each other's company."""

import numpy as np
import pytest

from retriever.classify import pooling
from retriever.classify.folds import make_folds
from retriever.classify.interface import Examples, lead, runner_up
from retriever.classify.methods import cross_validate
from retriever.classify.model import ClassModel
from retriever.classify.pooling import pooled_scores
from retriever.lots.decisions import UNCHECKED
from retriever.lots.shares import Shares
from retriever.search.space import on_sphere

WIDTH = 30


def objects(rng, good, bad, look=None):
    """Points and labels. Defects stand out along the first axis, or else have another `look`."""
    labels = np.repeat([0, 1], [good, bad])
    points = rng.normal(size=(len(labels), WIDTH))
    points[labels == 1] += 4 * np.eye(WIDTH)[0] if look is None else look
    return on_sphere((points / np.sqrt(WIDTH)).astype(np.float32)), labels


def fitted(rng, good, bad, method="svm"):
    points, labels = objects(rng, good, bad)
    examples = Examples(points, labels, ["good", "bad"], {})
    folds = make_folds(points, labels, np.arange(len(labels)))
    return ClassModel.fit(cross_validate(method, examples, folds), examples, folds)


def share_of_bad(model, scores):
    none = np.zeros(len(scores), bool)
    said = scores.argmax(axis=1), runner_up(scores), lead(scores), none
    return Shares(model.calibration, "svm", 2, *said, np.full(len(none), UNCHECKED), none).of([1])


def test_defects_with_a_look_of_their_own_are_counted_more_truly():
    rng, errors = np.random.default_rng(0), []
    model = fitted(rng, 200, 200)
    milder = 2.5 * np.eye(WIDTH)[0] + 4 * np.eye(WIDTH)[1]
    for bad in (0, 12, 48, 120) * 3:
        points, _ = objects(rng, 240 - bad, bad, milder)
        alone = model.classifier.scores(points)
        both = alone, pooled_scores(model, points, alone)
        errors.append([abs(share_of_bad(model, one).share - bad / 240) for one in both])
    alone, pooled = np.mean(errors, axis=0)
    assert pooled < 0.8 * alone
    assert max(error for _, error in errors[::4]) < 0.01  # A clean lot stays clean.


def test_each_object_is_scored_as_by_a_model_that_knows_the_others(monkeypatch):
    monkeypatch.setattr(pooling, "ROUNDS", 1)
    monkeypatch.setattr(pooling, "HALF_SAY", 0)
    rng = np.random.default_rng(0)
    known, labels = objects(np.random.default_rng(0), 30, 30)
    model, (points, _) = fitted(rng, 30, 30), objects(rng, 6, 4)
    machine, alone = model.classifier, model.classifier.scores(points)
    odds = np.exp(pooling.SHARPNESS * alone)
    taught = np.vstack([known, points[1:]])
    targets = np.vstack([np.eye(2)[labels], (odds / odds.sum(axis=1, keepdims=True))[1:]])
    system = machine.kernel(taught, taught) + 1.0 + machine.ridge * np.eye(len(taught))
    expected = (machine.kernel(points[:1], taught) + 1) @ np.linalg.solve(system, targets)
    assert pooled_scores(model, points, alone)[0] == pytest.approx(expected[0], abs=1e-3)


def test_copies_do_not_vouch_for_each_other():
    rng = np.random.default_rng(0)
    model, (points, _) = fitted(rng, 60, 60), objects(rng, 30, 10)
    thrice = np.vstack([points, points, points + np.float32(0.002)])
    once, found = (pooled_scores(model, p, model.classifier.scores(p)) for p in (points, thrice))
    assert found == pytest.approx(np.tile(once, (3, 1)), abs=0.02)


@pytest.mark.parametrize(("bad", "method"), [(5, "svm"), (60, "knn")])
def test_a_lot_has_no_say_beside_a_rare_class_or_another_classifier(bad, method):
    rng = np.random.default_rng(0)
    model, (points, _) = fitted(rng, 60, bad, method), objects(rng, 50, 5)
    assert pooled_scores(model, points, model.classifier.scores(points)) is None
