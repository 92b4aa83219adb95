"""Support vector machines with an RBF kernel: least-squares, one-vs-all and one-vs-one."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from retriever.arrays import Array, evenly, squared_distances
from retriever.classify.folds import Fold, Folds
from retriever.classify.interface import Examples, Tested

# The kernel's sharpness in units of the mean squared distance, and the ridge. Accuracy with a
# network is flat around the first; few-column descriptors need the sharper ones.
SETTINGS = ((0.5, 0.07), (0.5, 0.3), (2.0, 0.1), (8.0, 0.3))
TUNING_EXAMPLES = 1400
CLEAR_GAIN = 3  # Standard errors.
SOFT_MARGIN_C = 10.0


@dataclass(frozen=True)
class KernelMachine:
    """A weighted sum of kernels for each class. Only a least-squares one has a `ridge`."""

    points: Array
    gamma: float
    coefficients: Array
    intercepts: Array
    ridge: float | None = None

    def kernel(self, rows: Array, columns: Array) -> Array:
        values = squared_distances(rows, columns)
        values *= -self.gamma
        return np.asarray(np.exp(values, out=values))

    def scores(self, points: Array) -> Array:
        scores: Array = self.kernel(points, self.points) @ self.coefficients + self.intercepts
        return scores


def gamma_for(points: Array, sharpness: float) -> float:
    return sharpness / max(2 * float(points.var(axis=0).sum()), 1e-6)


def _system(points: Array, sharpness: float, ridge: float) -> Array:
    """The kernel matrix, with a constant that gives the intercept, and the ridge."""
    kernel = np.exp(-gamma_for(points, sharpness) * squared_distances(points, points))
    system: Array = kernel.astype(np.float64) + 1
    system[np.diag_indices_from(system)] += ridge
    return system


def fit_least_squares(
    examples: Examples, setting: tuple[float, float] = SETTINGS[0]
) -> KernelMachine:
    """Kernel ridge regression onto one-hot labels."""
    solved = np.linalg.solve(_system(examples.points, *setting), examples.one_hot)
    gamma = gamma_for(examples.points, setting[0])
    coefficients = solved.astype(np.float32)
    return KernelMachine(examples.points, gamma, coefficients, solved.sum(axis=0), setting[1])


def held_out_scores(examples: Examples, folds: list[Fold], setting: tuple[float, float]) -> Array:
    """What refitting in each fold would give, in closed form from one inverse."""
    inverse = np.linalg.inv(_system(examples.points, *setting))
    targets = examples.one_hot
    solved = inverse @ targets
    scores = np.zeros_like(targets)
    for fold in folds:
        held = np.setdiff1d(np.arange(len(targets)), fold.train)
        predicted = targets[held] - np.linalg.solve(inverse[np.ix_(held, held)], solved[held])
        scores[fold.test] = predicted[np.searchsorted(held, fold.test)]
    return scores


def tuned_least_squares(examples: Examples, folds: Folds) -> Tested:
    """The setting with the least held-out squared error, which is steadier than accuracy."""
    rows = evenly(len(examples.labels), TUNING_EXAMPLES)
    few = examples.only(rows)
    few_folds = [
        Fold(*(np.flatnonzero(np.isin(rows, part)) for part in (fold.test, fold.train)))
        for fold in folds
    ]
    tried = {setting: held_out_scores(few, few_folds, setting) for setting in SETTINGS}
    errors = {key: np.square(scores - few.one_hot).sum(axis=1) for key, scores in tried.items()}
    best = min(SETTINGS, key=lambda setting: float(errors[setting].sum()))
    # With ten references a class, following every small gain cost 0.8 points of accuracy.
    gains = errors[SETTINGS[0]] - errors[best]
    if gains.mean() <= CLEAR_GAIN * gains.std() / np.sqrt(folds.evidence[rows].sum()):
        best = SETTINGS[0]
    is_whole = len(rows) == len(examples.labels)
    scores = tried[best] if is_whole else held_out_scores(examples, folds.each, best)
    return Tested("svm", partial(fit_least_squares, setting=best), scores)


def fit_one_vs_all(examples: Examples) -> KernelMachine:
    """A soft-margin SVM for each class against the rest."""
    from sklearn.svm import SVC

    gamma = gamma_for(examples.points, 1)
    kernel = np.exp(-gamma * squared_distances(examples.points, examples.points)).astype(float)
    coefficients = np.zeros((len(kernel), len(examples.classes)), np.float32)
    intercepts = np.zeros(len(examples.classes))
    for label in range(len(examples.classes)):
        svc = SVC(C=SOFT_MARGIN_C, kernel="precomputed").fit(kernel, examples.labels == label)
        coefficients[svc.support_, label], intercepts[label] = svc.dual_coef_[0], svc.intercept_[0]
    used = coefficients.any(axis=1)
    return KernelMachine(examples.points[used], gamma, coefficients[used], intercepts)


@dataclass(frozen=True)
class OneVsOne:
    """A soft-margin SVM for each pair of classes, in libsvm's layout."""

    points: Array
    gamma: float
    counts: Array
    coefficients: Array
    intercepts: Array

    @staticmethod
    def fit(examples: Examples) -> "OneVsOne":
        from sklearn.svm import SVC

        gamma = gamma_for(examples.points, 1)
        kernel = np.exp(-gamma * squared_distances(examples.points, examples.points))
        svc = SVC(C=SOFT_MARGIN_C, kernel="precomputed").fit(kernel, examples.labels)
        sign = -1 if len(examples.classes) == 2 else 1  # scikit-learn turns a lone pair round.
        support = examples.points[svc.support_]
        return OneVsOne(
            support, gamma, svc.n_support_, sign * svc.dual_coef_, sign * svc.intercept_
        )

    def duels(self, points: Array) -> Array:
        """Points x classes x classes: above 0 where the first class beats the second."""
        kernel = np.exp(-self.gamma * squared_distances(points, self.points))
        cuts = np.cumsum(self.counts)[:-1]
        parts = zip(np.split(kernel, cuts, 1), np.split(self.coefficients, cuts, 1), strict=True)
        sums = np.stack([near @ weights.T for near, weights in parts], axis=1)
        first, second = np.triu_indices(len(self.counts), 1)
        duels = np.full((len(points), len(self.counts), len(self.counts)), np.inf)
        duels[:, first, second] = (
            sums[:, first, second - 1] + sums[:, second, first] + self.intercepts
        )
        duels[:, second, first] = -duels[:, first, second]
        return duels

    def scores(self, points: Array) -> Array:
        """Each class's worst duel. A class that wins them all wins; votes would give no margin."""
        worst: Array = self.duels(points).min(axis=2)
        return worst
