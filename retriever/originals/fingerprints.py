"""Find whole pictures by their tiny grey copies, whatever their colour, contrast and size."""

import numpy as np

from retriever.arrays import Array, smallest
from retriever.imaging.fingerprint import SIDE

# The pairs of neighbouring pixels, across and down.
_PIXELS = np.arange(SIDE * SIDE).reshape(SIDE, SIDE)
FROM = np.concatenate([_PIXELS[:, :-1].ravel(), _PIXELS[:-1].ravel()])
TO = np.concatenate([_PIXELS[:, 1:].ravel(), _PIXELS[1:].ravel()])
# Captions lie along the top and the bottom. A match of the rest counts a little less.
IS_MIDDLE = (FROM // SIDE >= SIDE // 4) & (TO // SIDE < SIDE - SIDE // 4)
MIDDLE_HANDICAP = 0.05
# Steps of more grey levels than this count by their square root.
SMALL_STEP = 4
# So many at a time stay in the processor's cache.
BATCH = 512


def _steps(prints: Array) -> Array:
    """A column each. Brightness itself would make all pictures with a light sky alike."""
    grey = np.ascontiguousarray(prints.reshape(-1, SIDE * SIDE).T).astype(np.float32)
    steps: Array = grey[TO] - grey[FROM]
    steps /= np.sqrt(np.abs(steps) + SMALL_STEP)
    return steps


def _lengths(steps: Array) -> Array:
    lengths: Array = np.sqrt(np.einsum("ij,ij->j", steps, steps)) + 1e-6
    return lengths


def codes(prints: Array) -> Array:
    """Rows whose dot products are the fingerprints' correlations."""
    steps = _steps(prints)
    return np.asarray(steps / _lengths(steps)).T


def most_alike(wanted: Array, known: Array, count: int) -> list[int]:
    """The rows of `known` most like any of `wanted`, whose first two are the whole copy."""
    own, middles, best = codes(wanted), _steps(wanted[:2])[IS_MIDDLE], []
    middles /= _lengths(middles)
    for start in range(0, len(known), BATCH):
        steps = _steps(known[start : start + BATCH])
        middle = steps[IS_MIDDLE]
        by_middle = (middles.T @ middle).max(axis=0) / _lengths(middle) - MIDDLE_HANDICAP
        best.append(np.maximum((own @ steps).max(axis=0) / _lengths(steps), by_middle))
    return list(smallest(-np.concatenate(best)[None], count)[0].tolist()) if best else []
