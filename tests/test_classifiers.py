"""Every classifier, and each against an independent reference."""

import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import PolynomialFeatures
from sklearn.svm import SVC

from retriever import Index
from retriever.classify import elm, mlp, polynomial, svm
from retriever.classify.folds import Folds, make_folds, random_splits
from retriever.classify.interface import Examples
from retriever.classify.methods import NAMES, cross_validate
from retriever.classify.ranking import choose_metric
from retriever.classify.tree import Tree
from retriever.search.space import on_sphere
from support import QUERY, copy_samples

pytestmark = pytest.mark.usefixtures("without_pool")

CLASSES = ["raw/broken", "raw/whole", "roasted/broken", "roasted/whole"]


def nuts(count=120, classes=4, seed=0, noise=0.25):
    """The kind shows in the first block, the state in the second, and nothing in the third."""
    rng = np.random.default_rng(seed)
    labels = np.arange(count) * classes // count
    points = rng.normal(0, noise, (count, 18))
    points[:, 0] += 2 * (labels // 2) - 1
    points[:, 6] += 2 * (labels % 2) - 1
    columns = {"kind": slice(0, 6), "state": slice(6, 12), "noise": slice(12, 18)}
    return Examples(on_sphere(points.astype(np.float32)), labels, CLASSES[:classes], columns)


def folds_of(examples):
    return make_folds(examples.points, examples.labels, np.arange(len(examples.labels)))


@pytest.mark.parametrize("name", NAMES)
def test_each_classifier_is_stored_and_gives_calibrated_verdicts(name, samples):
    support = samples.add(classifier=name).support
    (result,) = Index().query(QUERY)
    assert (result.label, result.verdict) == ("raw/whole", "accept") and 0.8 < result.confidence < 1
    assert support.accuracy > 0.9
    assert samples.info().classifier == ("svm" if name == "auto" else name)


def test_each_classifier_copes_with_a_class_of_one_and_with_one_class(tmp_path):
    with Index() as index:
        index.add(copy_samples(tmp_path / "few", raw=2, roasted=1), descriptors="color")
        for label in (None, "nut"):
            for name in NAMES:
                index.add("few", classifier=name, label=label)
                assert index.query("few/raw/1.jpg")[0].label == (label or "raw")


def test_least_squares_is_kernel_ridge():
    train, test = nuts(), nuts(seed=1)
    model = svm.fit_least_squares(train)
    kernel = [rbf_kernel(x.points, train.points, gamma=model.gamma) + 1 for x in (train, test)]
    reference = KernelRidge(alpha=svm.SETTINGS[0][1], kernel="precomputed").fit(
        kernel[0], train.one_hot
    )
    assert model.scores(test.points) == pytest.approx(reference.predict(kernel[1]), abs=1e-3)


def test_the_closed_form_equals_refitting_in_each_fold(monkeypatch):
    monkeypatch.setattr(svm, "gamma_for", lambda points, sharpness: sharpness)
    examples = nuts()
    folds = folds_of(examples)
    closed = svm.held_out_scores(examples, folds.each, svm.SETTINGS[0])
    for fold in folds:
        refitted = svm.fit_least_squares(examples.only(fold.train))
        assert closed[fold.test] == pytest.approx(
            refitted.scores(examples.points[fold.test]), abs=1e-3
        )


@pytest.mark.parametrize("classes", [2, 4])
def test_one_vs_one_agrees_with_scikit_learn(classes):
    train, test = nuts(classes=classes, noise=0.6), nuts(classes=classes, seed=1, noise=0.6)
    model = svm.OneVsOne.fit(train)
    reference = SVC(C=10, gamma=model.gamma, decision_function_shape="ovo").fit(
        train.points, train.labels
    )
    expected = reference.decision_function(test.points).reshape(120, -1) * (
        -1 if classes == 2 else 1
    )
    assert model.duels(test.points)[:, *np.triu_indices(classes, 1)] == pytest.approx(
        expected, abs=0.01
    )
    assert (
        model.scores(test.points).argmax(axis=1) == reference.predict(test.points)
    ).mean() > 0.97


def test_one_vs_all_agrees_with_scikit_learn():
    train, test = nuts(noise=0.6), nuts(seed=1, noise=0.6)
    model = svm.fit_one_vs_all(train)
    reference = OneVsRestClassifier(SVC(C=10, gamma=model.gamma)).fit(train.points, train.labels)
    assert model.scores(test.points) == pytest.approx(
        reference.decision_function(test.points), abs=0.01
    )


@pytest.mark.parametrize("classes", [2, 4])
def test_the_network_agrees_with_scikit_learn(classes):
    train, test = nuts(classes=classes), nuts(classes=classes, seed=1, noise=0.8)
    expected = mlp.trained_network(train.points, train.labels).predict_proba(test.points)
    assert mlp.Mlp.fit(train).scores(test.points) == pytest.approx(expected, abs=1e-4)


def test_outputs_by_level_multiply_as_scikit_learns_probabilities():
    train, test = nuts(), nuts(seed=1, noise=0.8)
    model = mlp.Mlp.fit_by_level(train)
    assert model.codes.T.tolist() == [[1, 0, 1, 0], [1, 0, 0, 1], [0, 1, 1, 0], [0, 1, 0, 1]]
    on = mlp.trained_network(train.points, model.codes.T[train.labels].astype(int)).predict_proba(
        test.points
    )
    joint = np.where(model.codes.T, on[:, None], 1 - on[:, None]).prod(axis=2)
    assert model.scores(test.points) == pytest.approx(
        joint / joint.sum(axis=1, keepdims=True), abs=1e-3
    )


@pytest.mark.parametrize("count", [8, 120], ids=["dual", "primal"])
def test_elm_is_ridge_regression(count):
    train = nuts(count)
    reference = Ridge(alpha=1 / 5, fit_intercept=False).fit(
        train.points.astype(float), train.one_hot
    )
    assert elm.Elm.fit(train).output == pytest.approx(reference.coef_.T, abs=1e-6)


def test_the_expansion_is_the_full_polynomial():
    inputs = np.random.default_rng(0).random((5, 3))
    assert polynomial.expand(inputs, 3) == pytest.approx(
        PolynomialFeatures(3).fit_transform(inputs)
    )


def test_reweighting_moves_the_boundary_off_a_dense_far_side():
    rng = np.random.default_rng(0)
    near = rng.uniform(-1, 1, (400, 2))
    points = np.vstack([near, rng.normal([4, 0], 0.4, (1500, 2))])
    terms, probe = polynomial.expand(points, 1), np.linspace([-1, 0], [3, 0], 401)

    def boundary(rounds):
        surface = polynomial.fit_surface(terms, points[:, 0] > 0, rounds)
        return probe[np.abs(polynomial.expand(probe, 1) @ surface).argmin(), 0]

    assert boundary(0) > 1 and abs(boundary(polynomial.MAX_ROUNDS)) < 0.15


def test_the_tree_follows_nested_labels_and_picks_descriptors_by_node():
    root, *states = Tree.fit(nuts()).nodes
    assert sorted([root.left, root.right]) == [[0, 1], [2, 3]]
    assert "kind" in root.descriptors and len(root.descriptors) < 3
    assert all("state" in node.descriptors for node in states)


def test_for_flat_labels_the_tree_keeps_similar_classes_together():
    examples = nuts()
    examples.points[:, 6] *= 3
    root = Tree.fit(
        Examples(examples.points, examples.labels, list("abcd"), examples.columns)
    ).nodes[0]
    assert sorted([root.left, root.right]) == [[0, 2], [1, 3]]


def test_auto_takes_knn_where_it_is_clearly_better():
    rng = np.random.default_rng(0)
    points = rng.uniform(0, 1, (900, 1))
    labels = (points[:, 0] * 30).astype(int) % 2
    order = np.argsort(labels, kind="stable")
    stripes = Examples(points[order].astype(np.float32), labels[order], ["a", "b"], {})
    folds = Folds(random_splits(stripes.labels, 0.8), np.ones(900))
    assert cross_validate("auto", stripes, folds).name == "knn"
    assert cross_validate("auto", nuts(), folds_of(nuts())).name == "svm"


def test_the_metric_is_learned_only_where_it_helps():
    examples = nuts(400, noise=0.7)
    shuffled = Examples(
        np.random.default_rng(0).permutation(examples.points), examples.labels, CLASSES, {}
    )
    assert choose_metric(examples, folds_of(examples))[0].is_learned
    assert not choose_metric(shuffled, folds_of(shuffled))[0].is_learned


def test_a_network_by_levels_learns_many_classes():
    rng, labels = np.random.default_rng(0), np.arange(700) // 10
    points = rng.normal(size=(70, 200))[labels] + rng.normal(0, 0.5, (700, 200))
    names = [f"{n // 35}/{n}" for n in range(70)]
    examples = Examples(on_sphere(points.astype(np.float32)), labels, names, {})
    found = mlp.Mlp.fit_by_level(examples).scores(examples.points).argmax(axis=1)
    assert np.mean(found == labels) > 0.95
