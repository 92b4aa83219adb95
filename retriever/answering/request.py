"""What a query may ask."""

import io
import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from PIL import Image

from retriever.answering.filtering import Filter, When, moment
from retriever.arrays import Box
from retriever.errors import UsageError
from retriever.extraction.describe import Task
from retriever.extraction.features import PhotoFeatures
from retriever.extraction.recipe import Recipe
from retriever.grading.grader import Grader, Prediction, Promise
from retriever.imaging.decode import Source
from retriever.imaging.framing import Framing
from retriever.imaging.scan import RAW, SUPPORTED, UNSUPPORTED, raw_pairs, scan, suffix
from retriever.results import Skipped
from retriever.text import counted, natural_order

PathName = str | os.PathLike[str]
ImageLike = PathName | Source | BinaryIO
log = logging.getLogger("retriever")


class Words(str):
    """Words for `like` or `unlike` that are never taken for a file's name."""


class Wish(NamedTuple):
    words: list[str]
    images: list[ImageLike]

    @staticmethod
    def of(given: Any) -> "Wish":
        wish = Wish([], [])
        for one in given:
            (wish.words if _is_words(one) else wish.images).append(one)
        return wish


def _is_words(given: object) -> bool:
    """A mistyped path must be reported, and not searched for."""
    if isinstance(given, Words) or not isinstance(given, str):
        return isinstance(given, Words)
    looks_like_path = "/" in given or os.sep in given or suffix(given) in SUPPORTED | UNSUPPORTED
    return bool(given.strip()) and not looks_like_path and not os.path.lexists(given)


def _several(given: Any) -> list[Any]:
    is_one = isinstance(given, str | os.PathLike | bytes | Image.Image | np.ndarray)
    return [given] if is_one or hasattr(given, "read") else list(given)


@dataclass(frozen=True)
class Query:
    """Args:
    images: a path, a folder, a file's bytes, an open binary file, a Pillow image, an array
        (height x width, with 1, 3 or 4 channels), or several of those.
    top: how many matches to give.
    using: match by these descriptors alone. The class still comes from all of them.
    via: `faiss`, or `som` for the nearest cells of the Kohonen map.
    in_label: match only within this class and those nested in it.
    in_folder: match only within this folder, or these. A relative one may also start at the top
        of an indexed folder.
    after, before: match only photos taken from that date on, or until it begins: a `date`, a
        `datetime`, `"2023"`, `"2023-06"` or `"2023-06-15"`. With no date taken, the file's counts.
    original: give only the photos of which the image is a copy, each with its `overlap`.
    text: words for what the photos should show. The index needs the preset `photos`.
    like, unlike: examples of what is wanted and of what is not, each given like `images`, or as
        words. With these or `text` there is one result, and `images` count as `like`.
    crop: x, y, width and height, in the upright photo's pixels, of the part to look at.
    each_object: take each object on a tray as an image. None does as the index does.
    mm_per_pixel, coin_mm: the scale, or the diameter of a coin in each photo. None is the index's.
    max_error: the share of the accepted that may be wrong.
    max_miss: for some classes, the share that may be accepted as another.
    """

    images: ImageLike | Iterable[ImageLike] = ()
    _: KW_ONLY
    top: int = 5
    using: str | Sequence[str] = ()
    via: str = "faiss"
    in_label: str | None = None
    in_folder: PathName | Sequence[PathName] | None = None
    after: When | None = None
    before: When | None = None
    original: bool = False
    text: str | None = None
    like: ImageLike | Iterable[ImageLike] = ()
    unlike: ImageLike | Iterable[ImageLike] = ()
    crop: Box | None = None
    each_object: bool | None = None
    mm_per_pixel: float | None = None
    coin_mm: float | None = None
    max_error: float = Promise.max_error
    max_miss: Mapping[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.top < 1:
            raise UsageError("--top must be at least 1.")
        if self.via not in ("faiss", "som"):
            raise UsageError(f"--via takes faiss or som, not '{self.via}'.")
        if self.via == "som" and self.using:
            raise UsageError("The map is of all descriptors, so --via som cannot go with --using.")
        if self.crop and (len(self.crop) != 4 or min(self.crop[:2]) < 0 or min(self.crop[2:]) < 1):
            raise UsageError(
                "--crop takes X,Y,W,H in pixels, with a width and height of at least 1."
            )
        for name in ("like", "unlike"):  # A generator can be read only once.
            object.__setattr__(self, name, _several(getattr(self, name)))
        if self.text is not None and not self.text.strip():
            raise UsageError("--text needs some words.")
        if self.original and (self.is_combined or self.each_object):
            raise UsageError(
                "--original takes one whole image at a time, so it cannot go with --text, --like, "
                "--unlike or --each-object."
            )
        if (self.is_combined or self.original) and (self.using or self.via == "som"):
            raise UsageError("--using and --via som are for a plain search by one image at a time.")

    @property
    def is_combined(self) -> bool:
        return bool(self.text or self.like or self.unlike)

    @property
    def wanted(self) -> Wish:
        words, images = Wish.of(self.like)
        return Wish([*filter(None, [self.text]), *words], [*_several(self.images), *images])

    @property
    def unwanted(self) -> Wish:
        return Wish.of(self.unlike)

    @property
    def filter(self) -> Filter:
        folders = [os.fspath(one) for one in _several(self.in_folder or ())]
        dates = moment(self.after, "--after"), moment(self.before, "--before")
        return Filter(self.in_label, folders, *dates)

    @property
    def descriptors(self) -> list[str]:
        names = self.using.split(",") if isinstance(self.using, str) else self.using
        return [name.strip() for name in names if name.strip()]

    @property
    def promise(self) -> Promise:
        return Promise(self.max_error, self.max_miss)

    def framing(self, index: Framing) -> Framing:
        return index.overridden(self.each_object, self.mm_per_pixel, self.coin_mm)


@dataclass(frozen=True)
class Origin:
    """What a result was made with, and from: the picture at `row` of `photo`."""

    recipe: Recipe
    query: Query
    photo: PhotoFeatures
    row: int
    grader: Grader
    prediction: Prediction


def parse_crop(text: str | None) -> Box | None:
    if text is None:
        return None
    try:
        x, y, width, height = map(int, text.split(","))
    except ValueError:
        raise UsageError(f"--crop takes X,Y,W,H in whole pixels, not '{text}'.") from None
    return x, y, width, height


class Listing(NamedTuple):
    """`sources` are the absolute paths of the files and folders that were named."""

    tasks: list[Task]
    skipped: list[Skipped]
    sources: list[str]


def listed_images(images: Any) -> Listing:
    """A folder stands for the images under it, in name order."""
    tasks, skipped, every = [], [], _several(images)
    for image in every:
        if not isinstance(image, str | os.PathLike):
            tasks.append(Task(_content(image) if hasattr(image, "read") else image))
        elif not os.path.isdir(path := os.fspath(image)):
            size = os.path.getsize(path) if os.path.isfile(path) else 0
            tasks.append(Task(os.path.abspath(path), size, name=path))
        else:
            found = scan(path)
            skipped += [
                Skipped(os.path.join(path, part), why) for part, why in found.unseen.items()
            ]
            names = [name for name in found.files if suffix(name) not in UNSUPPORTED]
            if others := len(found.files) - len(names):
                log.warning(
                    "%s: passed over %s of an unsupported type.", path, counted(others, "file")
                )
            # With its JPEG, a RAW file would count the same objects twice.
            pairs = raw_pairs(names)
            names = [name for name in names if name not in pairs or suffix(name) not in RAW]
            if not names and not found.unseen:
                skipped.append(Skipped(path, "no images in this folder"))
            for name in sorted(names, key=natural_order):
                file = os.path.join(path, *name.split("/"))
                tasks.append(Task(os.path.abspath(file), found.files[name][0], name=file))
    paths = (os.path.abspath(one) for one in every if isinstance(one, str | os.PathLike))
    return Listing(tasks, skipped, list(paths))


def _content(file: BinaryIO) -> bytes:
    """From its start, wherever another reader left it."""
    if file.closed or isinstance(file, io.TextIOBase):
        raise UsageError("An image file must be open in binary mode: open(path, 'rb').")
    if file.seekable():
        file.seek(0)
    return file.read()
