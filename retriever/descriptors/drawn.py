"""The pictures that descriptors are checked on."""

from collections.abc import Callable

import cv2
import numpy as np

from retriever.arrays import Array


def egg(number: int, turn: float = 0, side: int = 256, light: float = 1) -> Array:
    """A striped egg on a plain ground; `number` picks its shape, colour and stripes."""
    rng = np.random.default_rng(number)
    y, x = (np.mgrid[:side, :side] + 0.5) / side - 0.5
    along, across = x * np.cos(turn) + y * np.sin(turn), y * np.cos(turn) - x * np.sin(turn)
    length, width = rng.uniform(0.25, 0.42), rng.uniform(0.1, 0.2)
    inside = (along / length) ** 2 + (across * (1 + along) / width) ** 2 < 1
    stripes = 1 + rng.uniform(0.05, 0.3) * np.sin(across * rng.uniform(60, 200) + 9 * along)
    colour = rng.uniform([110, 50, 20], [190, 120, 70]) * stripes[..., None]
    pixels: Array = (np.where(inside[..., None], colour, 215) * light).astype(np.uint8)
    return pixels


def noise(height: int, width: int) -> Array:
    return np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8)


ODD_PICTURES: dict[str, Callable[[], list[Array]]] = {
    "tiny": lambda: [noise(1, 1), noise(2, 3), noise(1, 200), egg(0, side=12)],
    "flat": lambda: [np.full((48, 64, 3), value, np.uint8) for value in (0, 128, 255)],
    "grey": lambda: [cv2.merge([egg(0)[..., 1]] * 3)],
    "objectless": lambda: [noise(120, 160)],
}
PICTURES = {
    "ordinary": lambda: [egg(0), egg(1, 1, 120), egg(2, 2, 400)[60:340]],
    **ODD_PICTURES,
}
