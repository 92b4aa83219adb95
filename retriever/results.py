"""What the engine hands back."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from retriever.arrays import Array, Box

if TYPE_CHECKING:
    from retriever.answering.request import Origin
    from retriever.defects.heat import HeatMap

Verdict = Literal["accept", "review", "unknown", "normal"]
NO_GOODS_FLAWS = ("coin", "ruler", "card")
# An oddity is scaled so that 5% of good pictures exceed this.
ODD_ABOVE = 1
Outline = tuple[tuple[int, int], ...]


@dataclass(frozen=True)
class Overlap:
    """What a copy shares with its original.

    Attributes:
        differences: what was done to the original, in words such as `mirrored`; none for a twin.
        in_original, in_copy: the corners of the shared part, in each upright photo's pixels.
        original_size: the original's width and height.
    """

    differences: tuple[str, ...]
    in_original: Outline
    in_copy: Outline
    original_size: tuple[int, int]

    def record(self) -> dict[str, Any]:
        return {
            "differences": list(self.differences),
            "in_original": [list(corner) for corner in self.in_original],
            "in_copy": [list(corner) for corner in self.in_copy],
        }


@dataclass(frozen=True)
class Match:
    """A reference, and its similarity from 0 to 1. `object` is its number on a tray.

    `id` finds its pixels through the index; for an image outside the index, `path` and `box` do.
    `overlap` is set for an original.
    """

    path: str
    label: str | None
    similarity: float
    object: int | None = None
    id: int = field(default=0, compare=False, repr=False)
    box: Box | None = field(default=None, compare=False, repr=False)
    overlap: Overlap | None = field(default=None, repr=False)

    def record(self) -> dict[str, Any]:
        cut = {} if self.object is None else {"object": self.object}
        record = {"path": self.path, "label": self.label, "similarity": self.similarity, **cut}
        return record | (self.overlap.record() if self.overlap else {})


@dataclass(frozen=True)
class Region:
    """Where an object lies, in the upright photo's pixels."""

    number: int
    box: Box
    outline: Array | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True)
class Size:
    """An object's measures. Length is along its long axis, and width across it."""

    length_mm: float
    width_mm: float
    area_mm2: float
    mm_per_pixel: float


@dataclass(frozen=True)
class Result:
    """The answer for one image, or for one object in it.

    Attributes:
        label, confidence: the best class, and the chance from 0 to 1 that it is right.
        matches: the nearest references, the most alike first.
        object, size: where the object lies, in pixels; with a scale, its measures in millimetres.
        oddity, spot: with a good class, how unlike it the worst place is, where 5% of good
            pictures exceed 1; and that place, in the upright photo's pixels.
        nearest_good: the good reference that is most like it.
        heat, photo_size: each place's oddity, which `Index.heat_map` draws; the photo's pixels.
        likeliest: the best three classes, `label` first.
        each_object: the photo was searched for objects; with no `object`, none was found.
        content: the file's SHA-256, in hexadecimal.
        flaw: `clump`, `cut`, `tray`, `coin`, `ruler` or `card`, for a thing that cannot be graded.
        file: the absolute path of `query`; empty for an image that was given in memory.

    >>> result = Result("a.jpg", "good", 0.98, "accept", None, [Match("b.jpg", "good", 0.9)])
    >>> result.record()["matches"]
    [{'path': 'b.jpg', 'label': 'good', 'similarity': 0.9}]
    """

    query: str
    label: str | None
    confidence: float | None
    verdict: Verdict
    reason: str | None
    matches: list[Match]
    object: Region | None = None
    size: Size | None = None
    likeliest: list[str] = field(default_factory=list, repr=False)
    each_object: bool = field(default=False, repr=False)
    looks_like_tray: bool = field(default=False, repr=False)
    content: str = field(default="", repr=False)
    flaw: str | None = field(default=None, repr=False)
    file: str = field(default="", compare=False, repr=False)
    origin: "Origin | None" = field(default=None, compare=False, repr=False)
    oddity: float | None = None
    spot: Box | None = None
    nearest_good: Match | None = field(default=None, repr=False)
    heat: "HeatMap | None" = field(default=None, compare=False, repr=False)
    photo_size: tuple[int, int] = field(default=(0, 0), compare=False, repr=False)

    @property
    def number(self) -> int:
        """The object's number, or 0 for the whole image."""
        return self.object.number if self.object else 0

    @property
    def box(self) -> Box | None:
        """The object's box, or None for the whole image."""
        return self.object.box if self.object else None

    @property
    def is_goods(self) -> bool:
        """Whether this counts in a lot: not a coin, ruler or card, nor a photo with no object."""
        return not self.is_empty and self.flaw not in NO_GOODS_FLAWS

    @property
    def is_odd(self) -> bool:
        """Whether its `spot` is odder than those of good pictures are."""
        return (self.oddity or 0) > ODD_ABOVE

    @property
    def is_empty(self) -> bool:
        """Whether this stands for a photo in which no object was found."""
        return self.each_object and self.object is None

    def record(self) -> dict[str, Any]:
        """The record that `--json` prints."""
        record: dict[str, Any] = {
            "query": self.query,
            "label": self.label,
            "confidence": self.confidence,
            "verdict": self.verdict,
            "reason": self.reason,
            "matches": [match.record() for match in self.matches],
        }
        if self.spot:
            record |= {"oddity": self.oddity, "spot": list(self.spot)}
        if self.each_object:
            record["object"] = self.object and {"number": self.number, "box": list(self.object.box)}
        return record | (vars(self.size) if self.size else {})


@dataclass(frozen=True)
class Skipped:
    """A file that could not be used, and why."""

    path: str
    cause: str

    def __str__(self) -> str:
        return f"{self.path}: {self.cause}"


@dataclass(frozen=True)
class Support:
    """What the reference supports, measured on held-out folds.

    Attributes:
        accuracy: the mean of `recall`, so that a large class cannot hide a small one.
        accepted: the share that the default promise of 5% would accept.
        more_photos: how many references that promise lacks, if none of them were mistaken.
        likely_more_photos: the same at today's rate of mistakes; None if that is out of reach.
        supported_max_error: the strictest of the usual promises that accepts anything.
        recall: the share of each tested class that is recognised, the worst first.
        photograph_next: `more_photos` by class, the most wanted first.
        untested: classes with one photo or group, which are never accepted.
        ground_accuracy: set when the background alone predicts the label.
    """

    accuracy: float | None
    accepted: float
    more_photos: int
    supported_max_error: float | None
    recall: dict[str, float]
    photograph_next: dict[str, int]
    untested: list[str]
    ground_accuracy: float | None
    likely_more_photos: int | None = None


@dataclass(frozen=True)
class IndexRun:
    """What one run of `index`, `label` or `remove` did. The counts are of files.

    Attributes:
        good: the class against which defects are found.
        chosen: what the preset `auto` chose in this run and why, in words.
    """

    images: int
    classes: int
    described: int
    dropped: int
    skipped: list[Skipped]
    unsupported: list[str]
    notes: list[str]
    support: Support | None
    good: str | None = None
    chosen: str | None = None


@dataclass(frozen=True)
class Info:
    """What an index holds. `images` counts objects in an index built by object.

    With `scenes`, each photo is taken whole, and no object is looked for in it.
    """

    path: str
    format: int
    bytes: int
    images: int
    labels: dict[str, int]
    corrections: int
    pending: int
    roots: list[str]
    descriptors: list[str]
    each_object: bool
    mm_per_pixel: float | None
    coin_mm: float | None
    search: Literal["exact", "compressed"]
    metric: Literal["plain", "learned"]
    metric_gain: float
    classifier: str | None
    support: Support | None
    skipped: list[Skipped]
    unsupported: list[str]
    good: str | None
    scenes: bool = False
