"""A neural network with one hidden layer, fitted by scikit-learn and run from its weights."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from retriever.arrays import Array
from retriever.classify.interface import Examples

HIDDEN, ROUNDS = 64, 80


@dataclass(frozen=True)
class Mlp:
    """`codes` is outputs x classes: which outputs are on for each class."""

    hidden: Array
    hidden_bias: Array
    output: Array
    output_bias: Array
    codes: Array

    @staticmethod
    def fit(examples: Examples) -> "Mlp":
        """One output a class."""
        count = len(examples.classes)
        codes = np.eye(count) if count > 2 else np.array([[0.0, 1.0]])
        return Mlp.from_network(trained_network(examples.points, examples.labels), codes)

    @staticmethod
    def fit_by_level(examples: Examples) -> "Mlp":
        """One output for each name at each level: `roasted/broken` switches two on."""
        parts = [set(enumerate(name.split("/"))) for name in examples.classes]
        outputs = sorted(set().union(*parts))
        codes = np.array([[output in part for part in parts] for output in outputs], float)
        network = trained_network(examples.points, codes.T[examples.labels].astype(int))
        return Mlp.from_network(network, codes)

    @staticmethod
    def from_network(network: Any, codes: Array) -> "Mlp":
        (hidden, output), (hidden_bias, output_bias) = network.coefs_, network.intercepts_
        return Mlp(hidden, hidden_bias, output, output_bias, codes)

    def scores(self, points: Array) -> Array:
        """Each class's probability."""
        active = np.maximum(points @ self.hidden + self.hidden_bias, 0)
        logits = (active @ self.output + self.output_bias) @ self.codes
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        probabilities: Array = odds / odds.sum(axis=1, keepdims=True)
        return probabilities


def trained_network(points: Array, targets: Array) -> Any:
    from sklearn.neural_network import MLPClassifier
    from threadpoolctl import threadpool_limits

    network = MLPClassifier((HIDDEN,), solver="lbfgs", alpha=0.05, random_state=0)
    # Stopping at the cap is meant. NumPy's and SciPy's thread pools would fight over the cores.
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        if targets.ndim == 2:
            # Most outputs are off most of the time. Unless they start so, L-BFGS overshoots on its
            # way there and stops: with 70 classes it got 2% right.
            network.set_params(max_iter=1, warm_start=True).fit(points, targets)
            shares = (targets.sum(axis=0) + 1) / (len(targets) + 2)
            network.intercepts_[1][:] = np.log(shares / (1 - shares))
        return network.set_params(max_iter=ROUNDS).fit(points, targets)
