"""What a query may ask."""

import io
import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from PIL import Image

from retriever.answering.filtering import Filter
from retriever.arrays import Box
from retriever.errors import UsageError
from retriever.extraction.describe import Task
from retriever.extraction.features import PhotoFeatures
from retriever.extraction.recipe import Recipe
from retriever.grading.grader import Grader, Prediction, Promise
from retriever.imaging.decode import Source
from retriever.imaging.framing import Framing
from retriever.imaging.scan import RAW, UNSUPPORTED, raw_pairs, scan, suffix
from retriever.results import Skipped
from retriever.text import counted, natural_order

PathName = str | os.PathLike[str]
ImageLike = PathName | Source | BinaryIO
log = logging.getLogger("retriever")


def several(given: Any) -> list[Any]:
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
    crop: x, y, width and height, in the upright photo's pixels, of the part to look at.
    each_object: take each object on a tray as an image. None does as the index does.
    mm_per_pixel, coin_mm: the scale, or the diameter of a coin in each photo. None is the index's.
    max_error: the share of the accepted that may be wrong.
    max_miss: for some classes, the share that may be accepted as another.
    """

    images: ImageLike | Iterable[ImageLike]
    _: KW_ONLY
    top: int = 5
    using: str | Sequence[str] = ()
    via: str = "faiss"
    in_label: str | None = None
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

    @property
    def filter(self) -> Filter:
        return Filter(self.in_label)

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
    tasks, skipped, every = [], [], several(images)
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
