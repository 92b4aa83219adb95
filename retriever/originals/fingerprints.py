"""Find whole pictures by their tiny grey copies, whatever their colour, contrast and size."""

import numpy as np

from retriever.arrays import Array, smallest
from retriever.imaging.fingerprint import SIDE

# Captions lie along the top and the bottom.
MIDDLE = slice(3, SIDE - 3)
STEP = 4.0


def codes(prints: Array, rows: slice = slice(None)) -> Array:
    """Rows of length 1 that hold the steps between neighbouring pixels, with large ones damped.

    Brightness itself would make all pictures with a light sky alike.
    """
    grey = prints.reshape(-1, SIDE, SIDE)[:, rows].astype(np.float32)
    steps = np.hstack([np.diff(grey, axis=axis).reshape(len(grey), -1) for axis in (1, 2)])
    steps /= np.sqrt(np.abs(steps) + STEP)
    steps /= np.sqrt(np.einsum("ij,ij->i", steps, steps))[:, None] + 1e-6
    return steps


def most_alike(wanted: Array, known: Array, count: int) -> list[int]:
    """The rows of `known` most like any of `wanted`, whose first two are the whole copy."""
    own, middles, best = codes(wanted), codes(wanted[:2], MIDDLE), []
    for start in range(0, len(known), 1024):
        some = known[start : start + 1024]
        whole = (own @ codes(some).T).max(axis=0)
        best.append(np.maximum(whole, (middles @ codes(some, MIDDLE).T).max(axis=0) - 0.05))
    return list(smallest(-np.concatenate(best)[None], count)[0].tolist()) if best else []
