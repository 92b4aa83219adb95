"""Local receptive fields, after Ari, Sengur and Ari (2016)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from retriever import Array, Descriptor, Picture, resize

SIDE, FIELD, POOL = 32, 3, 2


@dataclass(frozen=True)
class Lrf(Descriptor):
    """Random, untrained 3 x 3 filters on a 32 x 32 grey photo, with square-root pooling."""

    filters: int = 10
    seed: int = 0

    weight = 1.0

    def __post_init__(self) -> None:
        if not (1 <= self.filters <= 100 and self.seed >= 0):
            raise ValueError("filters must be 1 to 100, and seed at least 0")

    @cached_property
    def kernels(self) -> Array:
        """filters x 3 x 3. The legacy generator's stream is the one that NumPy never changes."""
        return np.random.RandomState(self.seed).standard_normal((self.filters, FIELD, FIELD))

    def describe(self, picture: Picture) -> Array:
        grey = resize(picture.gray, SIDE, SIDE) / 255
        fields = sliding_window_view(grey, (FIELD, FIELD)).reshape(-1, FIELD**2)
        maps = self.kernels.reshape(self.filters, -1) @ fields.T
        cells = (SIDE - FIELD + 1) // POOL
        pooled: Array = np.sqrt((maps**2).reshape(-1, cells, POOL, cells, POOL).sum(axis=(2, 4)))
        return pooled.ravel()
