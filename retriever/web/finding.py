"""The Find tab's searches, and the same for programs."""

import os
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from pydantic import Field

from retriever.answering.heat import with_heat
from retriever.answering.lot import hints
from retriever.answering.pixels import TRAY_SIDE, jpeg
from retriever.answering.request import ImageLike
from retriever.answering.search_request import Search
from retriever.errors import ImageError
from retriever.imaging.decode import Photo, decode
from retriever.imaging.resize import shrink
from retriever.imaging.scan import RAW, SUPPORTED, is_within
from retriever.imaging.windows import window_pixels
from retriever.index import Index
from retriever.report.pictures import data_url
from retriever.results import Match, Result
from retriever.store import filters, references
from retriever.text import natural_order, printable
from retriever.web.desk import Desk, TheDesk
from retriever.web.parameters import Upload
from retriever.web.rendering import as_json, rendered
from retriever.web.search_form import MOST_MATCHES, Arguments, answered
from retriever.web.warned import as_lines, warnings_of

PREVIEW_SIDE, HEAT_SIDE, EXAMPLE_SIDE = 900, 384, 128
Ids = Annotated[list[Annotated[int, Field(ge=1, lt=2**63)]] | None, Query()]
routes = APIRouter()


@routes.api_route("/api/query", methods=["GET", "POST"])
def query(desk: TheDesk, arguments: Arguments) -> Response:
    with warnings_of(desk.index) as warnings:
        results = answered(desk.index, arguments)
    return as_lines((result.record() for result in results), warnings)


@routes.get("/api/info")
def info(desk: TheDesk) -> Response:
    return as_json(asdict(desk.index.info()))


def is_library(index: Index) -> bool:
    """Photos to search, rather than references to grade by."""
    return index.framing.is_scene or not index.classes


def tab(desk: Desk) -> dict[str, Any]:
    """What the tab's empty form is drawn with."""
    return {
        "is_library": is_library(desk.index),
        "framing": desk.framing,
        "endings": ",".join(["image/*", *sorted(SUPPORTED | RAW)]),
    }


@routes.post("/find")
def find(
    desk: TheDesk, arguments: Arguments, like_id: Ids = None, unlike_id: Ids = None
) -> Response:
    """The photo comes back too, since browsers cannot show HEIC or TIFF."""
    index = desk.index
    for side, ids in (("like", like_id), ("unlike", unlike_id)):
        arguments[side] += [_example(desk, number) for number in ids or ()]
    with warnings_of(index) as warnings:
        results = answered(index, arguments)
    search, photo = Search(**arguments), None
    if images := arguments["images"]:
        size = TRAY_SIDE if any(one.box and one.spot for one in results) else PREVIEW_SIDE
        photo = decode(images[0], size, index.framing.white)
    is_plain = not search.is_combined and not search.original
    has_tray_hint = is_plain and not index.framing.is_scene
    html = rendered(
        "originals.html" if search.original else "find.html",
        photo=photo,
        preview=photo and data_url(jpeg(shrink(photo.rgb, PREVIEW_SIDE))),
        results=results,
        has_verdicts=is_plain and not is_library(index),
        has_more=search.top < MOST_MATCHES and any(len(r.matches) == search.top for r in results),
        is_filtered=any(vars(search.filter).values()),
        heat_maps=_heat_maps(photo, results) if photo else [None],
        whole=lambda match: _whole(index, match),
        hints=warnings + hints(results, "Tick 'Each object on its own'") * has_tray_hint,
        missing=index.missing_roots,
    )
    return as_json({"html": html, "size": photo and [photo.width, photo.height]})


@routes.post("/find/preview")
def preview(desk: TheDesk, image: Upload, name: str) -> Response:
    try:
        photo = decode(image, EXAMPLE_SIDE, desk.index.framing.white)
    except ImageError as error:
        raise ImageError(f"{name}: {error}") from error
    return as_json({"source": data_url(jpeg(shrink(photo.rgb, EXAMPLE_SIDE)))})


@routes.get("/find/folders")
def folders(desk: TheDesk) -> Response:
    """The path of each folder with indexed photos in or under it, and its name from the top."""
    with desk.store.reading() as db:
        holding = filters.folders(db)
    roots, names = desk.index.roots, {}
    for folder in {str(one) for path in map(Path, holding) for one in (path, *path.parents)}:
        if root := next((one for one in roots if is_within(folder, one)), None):
            names[folder] = printable(os.path.relpath(folder, os.path.dirname(root)))
    return as_json(sorted(names.items(), key=lambda one: natural_order(one[1])))


def _example(desk: Desk, number: int) -> ImageLike:
    """A match's file; or if that is away, the small picture that the index may have."""
    with desk.store.reading() as db:
        origin = references.origin(db, number)
    if origin and os.path.isfile(origin[0]):
        return Path(origin[0])
    if (rgb := desk.index.thumbnail(Match("", None, 0, id=number), PREVIEW_SIDE)) is None:
        raise ImageError("An example's file has moved or gone. Remove that example.")
    return rgb


def _whole(index: Index, match: Match) -> str:
    """The whole photo, also where the index holds the objects in it."""
    rgb = index.thumbnail(Match(match.path, None, 0), PREVIEW_SIDE)
    return data_url(jpeg(index.thumbnail(match, PREVIEW_SIDE) if rgb is None else rgb))


def _heat_maps(photo: Photo, results: Sequence[Result]) -> list[str | None]:
    def drawn(one: Result) -> str:
        rgb = window_pixels(photo, one.box) if one.box else photo.rgb
        return data_url(jpeg(with_heat(shrink(rgb, HEAT_SIDE), one)))

    return [drawn(one) if one.spot else None for one in results]
