"""The classifiers by name."""

from functools import partial

import numpy as np

from retriever.classify.elm import Elm
from retriever.classify.folds import Folds
from retriever.classify.interface import Examples, Fit, Tested, by_refitting
from retriever.classify.knn import Knn
from retriever.classify.mlp import Mlp
from retriever.classify.polynomial import Polynomial
from retriever.classify.svm import OneVsOne, fit_one_vs_all, tuned_least_squares
from retriever.classify.tree import Tree
from retriever.errors import UsageError

REFITTED: dict[str, Fit] = {
    "knn": Knn.fit,
    "svm-ovo": OneVsOne.fit,
    "svm-ova": fit_one_vs_all,
    "mlp": Mlp.fit,
    "mlp-levels": Mlp.fit_by_level,
    "tree": Tree.fit,
    "tree-mlp": partial(Tree.fit, networks=True),
    "elm": Elm.fit,
    "elm-sigmoid": Elm.fit_with_sigmoids,
    "polynomial": Polynomial.fit,
}
NAMES = ("auto", "svm", *REFITTED)


def check_name(name: str) -> str:
    if name not in NAMES:
        raise UsageError(f"No classifier named '{name}'. There are: {', '.join(NAMES)}.")
    return name


def cross_validate(name: str, examples: Examples, folds: Folds) -> Tested:
    """Test the named classifier. `auto` is the SVM unless kNN clearly makes fewer mistakes."""
    if len(examples.classes) == 1:
        name = "knn"
    if name in REFITTED:
        return by_refitting(name, REFITTED[name], examples, folds)
    svm = tuned_least_squares(examples, folds)
    if name == "svm":
        return svm
    knn = cross_validate("knn", examples, folds)
    right = [tested.scores.argmax(axis=1) == examples.labels for tested in (knn, svm)]
    gain = (right[0].astype(int) - right[1])[folds.tested]
    return knn if gain.sum() > 2 * np.sqrt(np.abs(gain).sum()) else svm
