"""Fuse each descriptor's vectors into one point an image."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

import numpy as np

from retriever.arrays import Array
from retriever.errors import UsageError
from retriever.text import listed

# A column's spread is at least FLOOR_SHARE of its mean, and with n images at least FEW_FLOOR_SHARE
# / n of it. Otherwise scaling would blow up the noise of a column that barely varies.
FLOOR_SHARE = 0.01
FEW_FLOOR_SHARE = 0.5
# One wild column may count for no more than this many standard deviations.
CLIP = 6.0
# A network keeps 200 directions: 128 cost a point of accuracy, and 384 gained nothing.
DIRECTIONS_PER_WEIGHT = 200
MIN_DIRECTIONS, MAX_DIRECTIONS = 24, 256
# The extra coordinate that `on_sphere` adds, beside a typical point's length of 1.
LIFT = 0.3
# Beyond about this size the randomised PCA is the quicker.
EXACT_PCA_UP_TO = 864
SPARE_DIRECTIONS, POWER_ROUNDS = 32, 4


@dataclass(frozen=True)
class Traits:
    """What the space needs to know of a descriptor; see `Descriptor`."""

    name: str
    weight: float = 1.0
    standardize: bool = False
    emphasis: Sequence[float] = ()


@dataclass(frozen=True)
class Block:
    """One descriptor's part of the space."""

    name: str
    weight: float
    mean: Array
    scale: Array
    limit: Array | None
    axes: Array
    definition: str

    @staticmethod
    def fit(definition: str, traits: Traits, vectors: Array) -> "Block":
        """Rows of NaN stand for pictures in which the descriptor found nothing to measure."""
        present = vectors[~np.isnan(vectors[:, :1]).any(axis=1)]
        count, length = present.shape
        none = np.zeros(0, np.float32)
        empty = Block(traits.name, traits.weight, none, none, None, none.reshape(0, 0), definition)
        if not count or not length:
            return empty
        mean = present.mean(axis=0, dtype=np.float64)
        floor = max(FLOOR_SHARE, FEW_FLOOR_SHARE / count) * mean
        variance = present.var(axis=0, dtype=np.float64) + floor**2
        emphasis = np.array(traits.emphasis or np.ones(length))
        if traits.standardize:
            share = emphasis / np.linalg.norm(emphasis)
            scale = share / np.sqrt(np.where(variance > 0, variance, 1))
            limit = (CLIP * share).astype(np.float32)
        else:
            scale, limit = emphasis / (np.sqrt(variance @ emphasis**2) or 1), None
        block = replace(empty, mean=mean.astype("f4"), scale=scale.astype("f4"), limit=limit)
        wanted = np.clip(
            round(DIRECTIONS_PER_WEIGHT * traits.weight), MIN_DIRECTIONS, MAX_DIRECTIONS
        )
        return replace(block, axes=principal_axes(block.scaled(present), int(wanted)))

    @property
    def width(self) -> int:
        return int(self.axes.shape[1]) + 1

    def scaled(self, vectors: Array) -> Array:
        """Centred, with a typical length of 1. A missing vector lies at the centre."""
        if not len(self.mean) or not vectors.shape[1]:
            return np.zeros((len(vectors), len(self.mean)), np.float32)
        scaled: Array = vectors - self.mean
        scaled *= self.scale
        scaled[np.isnan(scaled[:, 0])] = 0
        limit = CLIP**2 if self.limit is None else self.limit
        return np.clip(scaled, -limit, limit, out=scaled)

    def project(self, vectors: Array) -> Array:
        """The principal components, and last the length of what they leave out.

        So nothing is lost in a small index, whose n images span only n - 1 directions.
        """
        scaled = self.scaled(vectors)
        kept = scaled @ self.axes
        # In double precision, since this difference is often close to 0.
        whole, part = (np.einsum("ij,ij->i", x, x, dtype=np.float64) for x in (scaled, kept))
        return np.column_stack([kept, np.sqrt(np.maximum(whole - part, 0)).astype(np.float32)])


@dataclass(frozen=True)
class Space:
    """The blocks side by side, weighted so that a typical point has length 1."""

    blocks: list[Block]

    @staticmethod
    def fit(traits: Mapping[str, Traits], vectors: Mapping[str, Array]) -> "Space":
        """From pictures x length for each definition."""
        return Space([Block.fit(key, one, vectors[key]) for key, one in traits.items()])

    def only(self, names: Sequence[str]) -> "Space":
        """Of the descriptors with these names; with none, of all."""
        known = [block.name for block in self.blocks]
        for name in (name for name in names if name not in known):
            raise UsageError(f"The index has no descriptor '{name}'. It has: {listed(known)}.")
        return Space([block for block in self.blocks if block.name in (names or known)])

    @property
    def lengths(self) -> dict[str, int]:
        """Of the vectors, by definition."""
        return {block.definition: len(block.mean) for block in self.blocks}

    @property
    def width(self) -> int:
        return sum(block.width for block in self.blocks)

    @property
    def columns(self) -> dict[str, slice]:
        """Where each descriptor lies in a point."""
        ends = accumulate(block.width for block in self.blocks)
        return {b.name: slice(end - b.width, end) for b, end in zip(self.blocks, ends, strict=True)}

    def project(self, vectors: Mapping[str, Array]) -> Array:
        """Points, rounded as they are stored, from one matrix a definition."""
        parts = [block.project(vectors[block.definition]) for block in self.blocks]
        return self._joined(parts).astype(np.float16).astype(np.float32)

    def unreduced(self, vectors: Mapping[str, Array]) -> Array:
        """Like `project`, with every column kept."""
        return self._joined([block.scaled(vectors[block.definition]) for block in self.blocks])

    def _joined(self, parts: list[Array]) -> Array:
        weights = np.array([block.weight for block in self.blocks], np.float32)
        weights /= np.linalg.norm(weights)
        return np.hstack([part * weight for part, weight in zip(parts, weights, strict=True)])


def principal_axes(centred: Array, count: int) -> Array:
    """The directions of most variance as columns, at most `count`, and none without variance."""
    few_rows = len(centred) < centred.shape[1]
    products = centred @ centred.T if few_rows else centred.T @ centred
    if len(products) > EXACT_PCA_UP_TO:
        span = _leading_span(products, count + SPARE_DIRECTIONS)
        variances, axes = np.linalg.eigh(span.T @ products @ span)
        axes = span @ axes
    else:
        variances, axes = np.linalg.eigh(products)
    axes = axes[:, np.flatnonzero(variances > 1e-5 * variances[-1] + 1e-12)[::-1][:count]]
    return np.ascontiguousarray(np.linalg.qr(centred.T @ axes)[0] if few_rows else axes, np.float32)


def _leading_span(products: Array, count: int) -> Array:
    """Orthonormal columns that nearly span the leading eigenvectors (Halko et al. 2011).

    Importing scikit-learn for this would take five times as long as it does.
    """
    span = np.random.RandomState(0).normal(size=(len(products), count)).astype(products.dtype)
    for _ in range(POWER_ROUNDS):
        # QR by way of Cholesky is quicker than NumPy's. The shift allows for too low a rank.
        wide = (products @ span).astype(np.float64)
        gram = wide.T @ wide
        gram += (1e-14 * gram.trace() + 1e-30) * np.eye(count)
        span = (wide @ np.linalg.inv(np.linalg.cholesky(gram)).T).astype(products.dtype)
    return span


def on_sphere(points: Array) -> Array:
    """Scale to unit length, which adds two points of precision@5.

    A constant is appended first, so that different points stay different, and the centre too has
    a direction.
    """
    lifted = np.column_stack([points, np.full(len(points), LIFT, np.float32)])
    lifted /= np.sqrt(np.einsum("ij,ij->i", lifted, lifted))[:, None]
    return lifted


def similarity(squared_distance: float) -> float:
    return round(math.exp(-squared_distance), 4)
