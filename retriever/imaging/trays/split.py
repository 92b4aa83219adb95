"""Split a region of touching objects.

The region is first cut too finely, at every neck and dark seam. Neighbouring pieces are then
joined wherever the result looks like one object. That keeps a creased coffee bean whole, since
its halves make an oval, and parts two beans, since there is a notch at each end of their contact.
"""

import heapq
from dataclasses import dataclass, field

import cv2
import numpy as np
from numpy.typing import NDArray

from .masks import Floats, Mask, blur, depth, disc, outline, ovalness, solidity

Labels = NDArray[np.intp]

PLAIN_OVALNESS = 0.99
MAX_NOTCH = 0.08
MAX_HOLLOW = 0.3
MIN_SEAM = 0.12
WIDE_NECK = 0.88
APPENDAGE_SHARE = 0.25


@dataclass
class Piece:
    """Some pixels of a region, as x, y rows, and the length of its border with each neighbour."""

    points: NDArray[np.int32]
    borders: dict[int, int] = field(default_factory=dict)


def split(region: Mask, light: Floats) -> list[NDArray[np.int32]]:
    """The x, y of the pixels of each object in `region`. `light` is the log lightness."""
    if ovalness(region) > PLAIN_OVALNESS:
        return [np.argwhere(region)[:, ::-1].astype(np.int32)]
    inner = depth(region)
    seams = _seams(region, light, inner)
    height = blur(depth(region & ~seams) + 0.2 * inner, 1.0)
    pieces = _pieces(_join_plateaus(_basins(height, region), height))
    _join_unless_waisted(pieces)
    _absorb_appendages(pieces)
    return [piece.points for piece in pieces.values()]


def draw(points: NDArray[np.int32]) -> Mask:
    """The tightest mask that holds these x, y."""
    x, y, width, height = cv2.boundingRect(points)
    mask = np.zeros((height, width), bool)
    mask[points[:, 1] - y, points[:, 0] - x] = True
    return mask


def _seams(region: Mask, light: Floats, inner: Floats) -> Mask:
    """Dark lines and crevices that lead in from the outline."""
    radius = int(np.clip(0.4 * inner.max(), 2, 8))
    valley = np.asarray(cv2.morphologyEx(light, cv2.MORPH_BLACKHAT, disc(radius)))
    dark = valley > max(MIN_SEAM, 2 * float(np.median(valley[region])))
    seams = np.zeros_like(region)
    count, labels, stats, _ = cv2.connectedComponentsWithStats((dark & region).view(np.uint8))
    long = stats[:, 2:4].max(axis=1) > radius
    long[0] = False
    return np.asarray(long[labels])


def _basins(height: Floats, region: Mask) -> Labels:
    """Number each pixel of the region, from 1, by the summit that a steepest climb reaches."""
    padded = np.pad(np.where(region, height, -1), 1, constant_values=-1)
    width, levels = padded.shape[1], padded.ravel()
    pixels = np.flatnonzero(levels >= 0)
    steps = np.array([0, -1, 1, -width, width, -width - 1, -width + 1, width - 1, width + 1])
    rise = levels[pixels[:, None] + steps] - levels[pixels, None]
    rise[:, 5:] *= 0.5**0.5
    rank = np.zeros(levels.size, np.intp)
    rank[pixels] = np.arange(len(pixels))
    summit = rank[pixels + steps[rise.argmax(axis=1)]]
    while not np.array_equal(further := summit[summit], summit):
        summit = further
    numbers = np.cumsum(summit == np.arange(len(pixels)))
    labels = np.zeros(region.shape, np.intp)
    labels[region] = numbers[summit]
    return labels


def _contacts(labels: Labels) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Flat indices of the adjacent pixels that lie in different pieces."""
    index = np.arange(labels.size).reshape(labels.shape)
    across = (labels[:, :-1] != labels[:, 1:]) & (labels[:, :-1] > 0) & (labels[:, 1:] > 0)
    down = (labels[:-1] != labels[1:]) & (labels[:-1] > 0) & (labels[1:] > 0)
    left, upper = index[:, :-1][across], index[:-1][down]
    return np.concatenate([left, upper]), np.concatenate([left + 1, upper + labels.shape[1]])


def _join_plateaus(labels: Labels, height: Floats) -> Labels:
    """Join basins whose pass is nearly as high as the lower summit."""
    flat, levels = labels.ravel(), height.ravel()
    peaks = np.zeros(flat.max() + 1, levels.dtype)
    np.maximum.at(peaks, flat, levels)
    first, second = _contacts(labels)
    passes = np.minimum(levels[first], levels[second])
    order = np.argsort(-passes, kind="stable")
    _, highest = np.unique((flat[first] * len(peaks) + flat[second])[order], return_index=True)
    parent = list(range(len(peaks)))

    def root(label: int) -> int:
        while parent[label] != label:
            label = parent[label]
        return label

    for contact in order[np.sort(highest)]:
        low, high = root(flat[first[contact]]), root(flat[second[contact]])
        if peaks[low] > peaks[high]:
            low, high = high, low
        if passes[contact] > min(WIDE_NECK * peaks[low], peaks[low] - 0.5):
            parent[low] = high
    return np.asarray(np.array([root(label) for label in range(len(peaks))])[labels])


def _pieces(labels: Labels) -> dict[int, Piece]:
    points = np.argwhere(labels)[:, ::-1].astype(np.int32)
    owners = labels[labels > 0]
    order = np.argsort(owners, kind="stable")
    names, starts = np.unique(owners[order], return_index=True)
    groups = np.split(np.ascontiguousarray(points[order]), starts[1:])
    pieces = {int(name): Piece(group) for name, group in zip(names, groups, strict=True)}
    first, second = (labels.ravel()[side].tolist() for side in _contacts(labels))
    for a, b in zip(first, second, strict=True):
        pieces[a].borders[b] = pieces[b].borders[a] = pieces[a].borders.get(b, 0) + 1
    return pieces


def _join(pieces: dict[int, Piece], a: int, b: int) -> int:
    """Replace two pieces by their union, and return its new name."""
    name = max(pieces) + 1
    parts = pieces.pop(a), pieces.pop(b)
    union = pieces[name] = Piece(np.concatenate([part.points for part in parts]))
    for old, part in zip((a, b), parts, strict=True):
        for other, length in part.borders.items():
            if other not in (a, b):
                del pieces[other].borders[old]
                total = union.borders.get(other, 0) + length
                union.borders[other] = pieces[other].borders[name] = total
    return name


def _waist(a: Piece, b: Piece) -> float:
    """How much the union of two pieces narrows where they meet. Above 1 they are two objects."""
    points = np.concatenate([a.points, b.points])
    x, y, width, height = cv2.boundingRect(points)
    owner = np.zeros((height, width), np.uint8)
    for number, piece in enumerate((a, b), 1):
        owner[piece.points[:, 1] - y, piece.points[:, 0] - x] = number
    rim = outline(owner > 0)
    hull = cv2.convexHull(rim)
    sides = owner[rim[:, 1], rim[:, 0]]
    notches = [0.0, 0.0]
    for joint in np.flatnonzero(sides != np.roll(sides, 1)):
        near = rim.take(joint + np.arange(-4, 5, 2), axis=0, mode="wrap").tolist()
        notches.append(max(cv2.pointPolygonTest(hull, point, True) for point in near))
    # A chipped or kidney-shaped seed has one notch. Two seeds have one on either side.
    shallow, deep = sorted(notches)[-2:]
    notch = (max(0.0, shallow - 0.5) * deep / len(points)) ** 0.5
    hollow = (cv2.contourArea(hull) - cv2.contourArea(rim)) / len(points)
    return float(notch / MAX_NOTCH + hollow / MAX_HOLLOW)


def _join_unless_waisted(pieces: dict[int, Piece]) -> None:
    def offers(a: int) -> list[tuple[float, int, int]]:
        return [(_waist(pieces[a], pieces[b]), a, b) for b in pieces[a].borders if b < a]

    queue = sorted(offer for name in pieces for offer in offers(name))
    while queue and queue[0][0] < 1:
        _, a, b = heapq.heappop(queue)
        if a in pieces and b in pieces:
            for offer in offers(_join(pieces, a, b)):
                heapq.heappush(queue, offer)


def _absorb_appendages(pieces: dict[int, Piece]) -> None:
    """Give slivers, stalks and lobes to the neighbour they share the most border with."""
    queue = sorted((len(piece.points), name) for name, piece in pieces.items())
    while queue:
        area, name = heapq.heappop(queue)
        if name not in pieces or not (borders := pieces[name].borders):
            continue
        host = max(borders, key=borders.__getitem__)
        largest = max(len(pieces[other].points) for other in borders)
        if area < APPENDAGE_SHARE * largest:
            union = _join(pieces, name, host)
            heapq.heappush(queue, (len(pieces[union].points), union))
