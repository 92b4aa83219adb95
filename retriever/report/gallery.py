"""The pictures of a saved page."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property, partial

from retriever.answering import pixels
from retriever.arrays import Array, Box
from retriever.errors import ImageError
from retriever.imaging.resize import shrink
from retriever.imaging.windows import inside, slices
from retriever.index import Index
from retriever.report.naming import provenance
from retriever.report.pictures import NOT_FOUND, data_url
from retriever.results import Match, Result

THUMBNAIL_SIDE = 176
# A path, an object's number, which view of it, and its side in pixels.
Key = tuple[str, int, str, int]


class Gallery:
    """Gives each picture a CSS class, so that a page holds it once however often it shows it."""

    def __init__(self, index: Index, side: int = THUMBNAIL_SIDE) -> None:
        self._index, self._side = index, side
        self._wanted: dict[Key, tuple[str, Callable[[int], Array | None]]] = {}
        self.provenance = provenance(index)

    def __call__(self, image: Match | Result, with_heat: bool = False, side: int = 0) -> str:
        draw = partial(self._index.thumbnail, image)
        if isinstance(image, Match):
            return self._named(image.path, image.object or 0, str(image.id), side, draw)
        if with_heat:
            draw = partial(self._index.heat_map, image)
        return self._named(image.query, image.number, "heat" if with_heat else "", side, draw)

    def part(self, result: Result, box: Box) -> str:
        """The class of one box of a queried photo."""

        def draw(side: int) -> Array | None:
            with suppress(ImageError, OSError):
                photo = pixels.tray(result.file, self._index.framing.white)
                return shrink(photo.rgb[slices(inside(box, photo), photo)], side)
            return None

        return self._named(result.query, 0, str(box), 0, draw)

    def _named(
        self, path: str, number: int, view: str, side: int, draw: Callable[[int], Array | None]
    ) -> str:
        key = path, number, view, side or self._side
        return self._wanted.setdefault(key, (f"p{len(self._wanted)}", draw))[0]

    @cached_property
    def _urls(self) -> dict[str, str]:
        """In path order, so that each tray is decoded once."""
        urls = {}
        for key in sorted(self._wanted):
            name, draw = self._wanted[key]
            rgb = draw(key[-1])
            urls[name] = NOT_FOUND if rgb is None else data_url(pixels.jpeg(rgb))
        return urls

    @property
    def missing(self) -> int:
        """How many of the pictures asked for cannot be read."""
        wanted = self._wanted.items()
        return len({key[:2] for key, (name, _) in wanted if self._urls[name] == NOT_FOUND})

    def __iter__(self) -> Iterator[tuple[str, str]]:
        return iter(self._urls.items())
