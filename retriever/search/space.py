"""Fuse each descriptor's vectors into one point an image."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

import numpy as np

from retriever.arrays import Array

# A column's spread is taken as at least this share of its mean, and for few images this share
# over their number. Otherwise scaling would blow up the noise of a column that barely varies.
FLOOR_SHARE = 0.01
FEW_FLOOR_SHARE = 0.5
# One wild column may count for no more than this many standard deviations.
CLIP = 6.0
# A network keeps 200 directions: 128 cost a point of accuracy, and 384 gained nothing.
DIRECTIONS_PER_WEIGHT = 200
MIN_DIRECTIONS, MAX_DIRECTIONS = 24, 256
# The extra coordinate that `on_sphere` adds, beside a typical point's length of 1.
LIFT = 0.3
SUBSPACE_ROUNDS = 3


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

    @staticmethod
    def fit(traits: Traits, vectors: Array) -> "Block":
        """Rows of NaN stand for pictures in which the descriptor found nothing to measure."""
        present = vectors[~np.isnan(vectors[:, :1]).any(axis=1)]
        count, length = present.shape
        if not count or not length:
            nothing = np.zeros(0, np.float32)
            return Block(traits.name, traits.weight, nothing, nothing, None, nothing.reshape(0, 0))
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
        block = Block(
            traits.name, traits.weight, mean.astype("f4"), scale.astype("f4"), limit, np.empty(0)
        )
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
        scaled: Array = (vectors - self.mean) * self.scale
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
    def fit(traits: Sequence[Traits], vectors: Sequence[Array]) -> "Space":
        return Space([Block.fit(*pair) for pair in zip(traits, vectors, strict=True)])

    @property
    def width(self) -> int:
        return sum(block.width for block in self.blocks)

    @property
    def columns(self) -> dict[str, slice]:
        """Where each descriptor lies in a point."""
        ends = accumulate(block.width for block in self.blocks)
        return {b.name: slice(end - b.width, end) for b, end in zip(self.blocks, ends, strict=True)}

    def project(self, vectors: Sequence[Array]) -> Array:
        """Points, rounded as they are stored, from one matrix a descriptor."""
        parts = [block.project(part) for block, part in zip(self.blocks, vectors, strict=True)]
        return self._joined(parts).astype(np.float16).astype(np.float32)

    def unreduced(self, vectors: Sequence[Array]) -> Array:
        """Like `project`, with every column kept."""
        return self._joined([b.scaled(part) for b, part in zip(self.blocks, vectors, strict=True)])

    def _joined(self, parts: list[Array]) -> Array:
        weights = np.array([block.weight for block in self.blocks], np.float32)
        weights /= np.linalg.norm(weights)
        return np.hstack([part * weight for part, weight in zip(parts, weights, strict=True)])


def principal_axes(centred: Array, count: int) -> Array:
    """The directions of most variance as columns, at most `count`, and none without variance."""
    few_rows = len(centred) < centred.shape[1]
    product = centred @ centred.T if few_rows else centred.T @ centred
    variances, directions = _leading(product, count)
    order = np.flatnonzero(variances > 1e-5 * variances[-1] + 1e-12)[::-1][:count]
    axes = directions[:, order]
    if few_rows:
        axes = np.linalg.qr(centred.T @ axes)[0]
    return np.ascontiguousarray(axes, np.float32)


def _leading(product: Array, count: int) -> tuple[Array, Array]:
    """Eigenvalues and eigenvectors, rising. Of a large matrix, about the last `count` only."""
    if len(product) < 4 * count + 64:
        return np.linalg.eigh(product)
    # Subspace iteration takes a third of the time, and scikit-learn's costs a second to import.
    basis = np.random.default_rng(0).standard_normal((len(product), count + 32), np.float32)
    for _ in range(SUBSPACE_ROUNDS):
        basis = np.linalg.qr(product @ basis)[0]
    variances, within = np.linalg.eigh(basis.T @ product @ basis)
    return variances, basis @ within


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
