"""The curve from a prediction's lead to its chance of being right."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from retriever.classify.calibration import CURVE_C, logistic


@pytest.mark.parametrize("count", [0, 3, 60, 3000])
@pytest.mark.parametrize("steepness", [-2, 0, 3, 1000])
@pytest.mark.parametrize("tail", [0.3, 3])
def test_the_curve_is_the_one_that_scikit_learn_fits(count, steepness, tail):
    rng = np.random.default_rng(0)
    leads = rng.lognormal(0, tail, count)
    right = rng.logistic(size=count) < steepness * (leads - 0.3)
    inputs, right = np.append(leads, [0, 0, 1, 1]), np.append(right, [True, False, True, False])
    weights = np.append(rng.uniform(0.05, 1, count), [1, 1, 0.5, 0.5])
    model = LogisticRegression(C=CURVE_C, solver="newton-cholesky", tol=1e-10)
    model.fit(inputs[:, None], right, weights)
    expected = model.coef_[0, 0], model.intercept_[0]
    assert logistic(inputs, right, weights) == pytest.approx(expected, abs=1e-3)
