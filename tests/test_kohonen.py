"""The map, against the article's rule written out."""

import numpy as np
import pytest

from retriever.search.kohonen import EPOCHS, KohonenMap, train_online


def test_online_training_is_the_articles_rule():
    data = np.random.default_rng(1).random((30, 5))
    rng = np.random.default_rng(0)
    weights = rng.uniform(data.min(axis=0), data.max(axis=0), (6, 6, 5))
    grid = np.indices((6, 6)).transpose(1, 2, 0)
    for epoch in range(EPOCHS):
        for image in data[rng.permutation(30)]:
            best = np.unravel_index(np.linalg.norm(weights - image, axis=2).argmin(), (6, 6))
            pull = 0.2 * np.exp(-epoch / 10) * np.exp(-0.1 * ((grid - best) ** 2).sum(axis=2))
            weights += pull[..., None] * (image - weights)
    assert train_online(data, 6) == pytest.approx(weights, abs=1e-5)


def test_the_map_unfolds_over_a_sheet_and_batch_epochs_tighten_it():
    points = np.random.default_rng(0).uniform(-0.2, 0.2, (300, 2)).astype(np.float32)
    trained = KohonenMap.train(points, 300)
    quantization, topographic, ridges = trained.quality(points)
    rough = KohonenMap(trained.centre, trained.axes, train_online(trained.reduced(points), 11))
    assert trained.side == 11 and ridges.shape == (11, 11)
    assert topographic < 0.1
    assert quantization < rough.quality(points)[0] / 2
