"""Recognise the coin that gives a photo its scale."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from .found import Found
from .masks import axes, blur, depth, outline

# Width over length. The coins measured lie above 0.95 and the beans below 0.85.
ROUND = 0.92
PLAUSIBLY_ROUND = 0.85
# The outline's root mean square distance from its ellipse, over the radius. The coins measured lie
# below 0.001; the rest is room for one that a seed touches.
TRUE_RIM = 0.012
PLAUSIBLY_TRUE_RIM = 0.03
# Below this many pixels across, every small seed has a perfect outline.
MIN_DIAMETER = 24
# Fine detail over mean lightness. The coins measured have 0.028 to 0.07.
MIN_RELIEF = 0.012
# More discs of one size than this are the lot itself.
MAX_COINS = 3
# Seeds of one lot seldom differ more in diameter.
SAME_SIZE = 1.25


@dataclass(frozen=True)
class Face:
    """What tells a coin from a seed."""

    diameter: float
    roundness: float
    wobble: float
    relief: float
    color: NDArray[np.float64]


def which_are_coins(rgb: NDArray[np.uint8], found: list[Found]) -> list[int]:
    """The positions in `found` of what is surely a coin.

    Peas and lentils are round too, so a coin must also stand out from the rest of the tray. A
    round object that lies alone is therefore never one.
    """
    faces = _faces(rgb, found)
    discs = {i for i, face in faces.items() if found[i].flaw is None and _is_disc(face)}
    coins = []
    for i in sorted(discs):
        twins = {j for j in discs if _same_size(faces[i], faces[j])}
        if len(twins) > min(MAX_COINS, len(faces) - len(twins)):
            continue
        if _stands_out(faces[i], [face for j, face in faces.items() if j not in twins]):
            coins.append(i)
    return coins


def find_coin(rgb: NDArray[np.uint8], found: list[Found]) -> tuple[Found, float] | None:
    """The most coin-like of `found` and its diameter in pixels, for a photo known to have a coin.

    The object returned is the list's own. None if nothing could be a coin.
    """
    faces = _faces(rgb, found)

    def likeness(i: int) -> float:
        face = faces[i]
        peers = sum(_resembles(face, other) for j, other in faces.items() if j != i)
        shape = (1 - face.roundness) / (1 - ROUND) + face.wobble / TRUE_RIM
        return 10 * (found[i].kind == "coin") + min(face.relief / MIN_RELIEF, 2) - shape - peers

    def plausible(i: int) -> bool:
        face = faces[i]
        round_enough = face.roundness > PLAUSIBLY_ROUND and face.wobble < PLAUSIBLY_TRUE_RIM
        return found[i].flaw != "cut" and round_enough and face.diameter > MIN_DIAMETER / 2

    best = max(filter(plausible, faces), key=likeness, default=None)
    if best is None:
        return None
    # The roundest of many like seeds would give a wrong scale, which is worse than none.
    peers = sum(_resembles(faces[best], other) for j, other in faces.items() if j != best)
    if found[best].kind != "coin" and peers >= (MAX_COINS if _is_disc(faces[best]) else 1):
        return None
    return found[best], faces[best].diameter


def _faces(rgb: NDArray[np.uint8], found: list[Found]) -> dict[int, Face]:
    return {i: _face(rgb, thing) for i, thing in enumerate(found) if thing.kind != "ruler"}


def _face(rgb: NDArray[np.uint8], thing: Found) -> Face:
    x, y, width, height = thing.box
    patch, mask = rgb[y : y + height, x : x + width], thing.mask
    color = np.array(cv2.mean(patch, mask.view(np.uint8))[:3])
    diameter = 2 * float(np.sqrt(np.count_nonzero(mask) / np.pi))
    length, breadth = axes(mask)
    if breadth < PLAUSIBLY_ROUND * length or diameter < 8:
        return Face(diameter, breadth / length, 1.0, 0.0, color)

    points = outline(mask).astype(np.float32)
    center, sides, angle = cv2.fitEllipse(points)
    offsets = (points - np.array(center)) @ np.array([1, 1j]) * np.exp(-1j * np.radians(angle))
    radii = 2 * np.hypot(offsets.real / sides[0], offsets.imag / sides[1])
    # The pixel grid alone puts a perfect circle's outline this far off.
    wobble = max(0.0, float(np.sqrt(np.mean((radii - 1) ** 2))) - 0.6 / diameter)

    gray = cv2.cvtColor(np.ascontiguousarray(patch), cv2.COLOR_RGB2GRAY)
    detail = np.abs(blur(gray, max(0.7, diameter / 100)) - blur(gray, diameter / 25))
    middle = depth(mask) > min(0.1 * diameter, 0.5 * float(depth(mask).max()))
    relief = float(detail[middle].mean() / (color.mean() + 10))
    return Face(diameter, breadth / length, wobble, relief, color)


def _is_disc(face: Face) -> bool:
    return face.roundness > ROUND and face.wobble < TRUE_RIM and face.diameter > MIN_DIAMETER


def _same_size(a: Face, b: Face) -> bool:
    return 1 / SAME_SIZE < a.diameter / b.diameter < SAME_SIZE


def _resembles(a: Face, b: Face) -> bool:
    same_color = np.abs(np.log((a.color + 10) / (b.color + 10))).max() < 0.15
    return _same_size(a, b) and bool(same_color) and b.roundness > 0.75


def _stands_out(face: Face, others: list[Face]) -> bool:
    size = face.diameter / np.median([other.diameter for other in others])
    # Glare can wipe out the relief, but then the size must speak for it.
    if size < (0.6 if face.relief > MIN_RELIEF else 1.4):
        return False
    round_peers = sum(_same_size(face, other) and other.roundness > 0.88 for other in others)
    return round_peers <= len(others) / 3 and not any(_resembles(face, other) for other in others)
