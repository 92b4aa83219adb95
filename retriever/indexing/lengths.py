"""Hold each descriptor to one length, and stack its vectors."""

from collections.abc import Iterable, Sequence
from statistics import mode

import numpy as np

from retriever.arrays import Array
from retriever.indexing.describe import Described, Failure, Outcome


def stacked(rows: Sequence[Sequence[Array | None]], lengths: Sequence[int]) -> list[Array]:
    """One matrix a descriptor, from each picture's vectors. A missing one becomes NaN."""
    matrices = [np.full((len(rows), length), np.nan, np.float32) for length in lengths]
    for number, vectors in enumerate(rows):
        for matrix, vector in zip(matrices, vectors, strict=True):
            if vector is not None and matrix.shape[1]:
                matrix[number] = vector
    return matrices


def with_lengths_checked(
    outcome: Outcome, names: Sequence[str], lengths: Sequence[int | None]
) -> Outcome:
    """The outcome, or a failure if a vector is not of the length that its descriptor had before."""
    for item in outcome.items if isinstance(outcome, Described) else ():
        for name, length, vector in zip(names, lengths, item.vectors, strict=True):
            if length and vector is not None and len(vector) != length:
                cause = f"descriptor '{name}' returned length {len(vector)}, not its usual {length}"
                return Failure(cause, by_descriptor=True)
    return outcome


def usual_vector(vectors: Iterable[Array | None]) -> Array | None:
    """A vector of the commonest length, so that one odd picture does not set the length."""
    present = [vector for vector in vectors if vector is not None]
    length = mode(map(len, present)) if present else 0
    return next((vector for vector in present if len(vector) == length), None)


def usual_lengths(rows: Sequence[Sequence[Array | None]], descriptors: int) -> list[int]:
    usual = (usual_vector(row[position] for row in rows) for position in range(descriptors))
    return [0 if vector is None else len(vector) for vector in usual]
