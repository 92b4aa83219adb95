"""What a search may ask beyond a query that grades: filters, words, examples, an original."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, NamedTuple

from retriever.answering.filtering import Filter, When, moment
from retriever.answering.request import ImageLike, PathName, Query, several
from retriever.errors import UsageError
from retriever.imaging.scan import SUPPORTED, UNSUPPORTED, suffix


class Words(str):
    """Words for `like` or `unlike` that are never taken for a file's name."""


class NamedBytes(bytes):
    """A file's content, with the name that messages call it by."""

    name: str

    @staticmethod
    def of(content: bytes, name: str) -> "NamedBytes":
        named = NamedBytes(content)
        named.name = name
        return named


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
    return not looks_like_path and not os.path.lexists(given)


@dataclass(frozen=True)
class Search(Query):
    __doc__ = f"""{Query.__doc__}in_folder: match only within this folder, or these.
        A relative one may also start at the top of an indexed folder.
    after, before: match only photos taken from that date on, or until it begins: a `date`, a
        `datetime`, `"2023"`, `"2023-06"` or `"2023-06-15"`. With no date taken, the file's counts.
    original: give only the photos of which the image is a copy, each with its `overlap`.
    text: words for what the photos should show. The index needs the preset `photos`.
    like, unlike: examples of what is wanted and of what is not, each given like `images`, or as
        words. With these or `text` there is one result, and `images` count as `like`.
        `crop` is a box on `images` alone.
    """

    images: ImageLike | Iterable[ImageLike] = ()
    _: KW_ONLY
    in_folder: PathName | Sequence[PathName] | None = None
    after: When | None = None
    before: When | None = None
    original: bool = False
    text: str | None = None
    like: ImageLike | Iterable[ImageLike] = ()
    unlike: ImageLike | Iterable[ImageLike] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("like", "unlike"):  # A generator can be read only once.
            object.__setattr__(self, name, given := several(getattr(self, name)))
            if any(isinstance(one, str) and not one.strip() for one in given):
                raise UsageError(f"--{name} needs an image or some words.")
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
        """Besides `images`."""
        words, images = Wish.of(self.like)
        return Wish([*filter(None, [self.text]), *words], images)

    @property
    def unwanted(self) -> Wish:
        return Wish.of(self.unlike)

    @property
    def filter(self) -> Filter:
        folders = [os.fspath(one) for one in several(self.in_folder or ())]
        dates = moment(self.after, "--after"), moment(self.before, "--before")
        return Filter(self.in_label, folders, *dates)
