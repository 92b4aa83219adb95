"""The Find tab, and the API for programs."""

import json
from collections.abc import Sequence
from dataclasses import asdict, fields, replace
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Response

from retriever.answering.heat import with_heat
from retriever.answering.lot import hints
from retriever.answering.pixels import TRAY_SIDE, jpeg
from retriever.answering.request import Query as Asked
from retriever.answering.request import parse_crop
from retriever.errors import ImageError
from retriever.imaging.decode import Photo, decode
from retriever.imaging.resize import shrink
from retriever.imaging.windows import window_pixels
from retriever.report.pictures import data_url
from retriever.results import Result, Skipped
from retriever.web.desk import TheDesk
from retriever.web.parameters import Upload
from retriever.web.rendering import as_json, rendered

PREVIEW_SIDE, HEAT_SIDE = 900, 384
routes = APIRouter()


def _results(
    desk: TheDesk,
    image: Upload,
    name: str = "upload",
    top: Annotated[int, Query(le=1000)] = 5,
    crop: str | None = None,
    in_label: str | None = None,
    each_object: bool | None = None,
    mm_per_pixel: float | None = None,
    coin_mm: float | None = None,
    max_error: float | None = None,
) -> list[Result]:
    query = replace(desk.options, images=image, top=top, crop=parse_crop(crop), in_label=in_label)
    if mm_per_pixel is not None or coin_mm is not None:
        query = replace(query, mm_per_pixel=mm_per_pixel, coin_mm=coin_mm)
    given: dict[str, Any] = {"each_object": each_object, "max_error": max_error}
    query = replace(query, **{key: value for key, value in given.items() if value is not None})
    found = list(desk.index.stream(**{one.name: getattr(query, one.name) for one in fields(Asked)}))
    if isinstance(found[0], Skipped):
        raise ImageError(f"{name}: {found[0].cause}")
    return [replace(one, query=name) for one in found if isinstance(one, Result)]


Results = Annotated[list[Result], Depends(_results)]


@routes.post("/api/query")
def query(results: Results) -> Response:
    lines = "".join(json.dumps(result.record()) + "\n" for result in results)
    return Response(lines, media_type="application/x-ndjson")


@routes.get("/api/info")
def info(desk: TheDesk) -> Response:
    return as_json(asdict(desk.index.info()))


@routes.post("/find")
def find(desk: TheDesk, image: Upload, results: Results) -> Response:
    """The photo comes back too, since browsers cannot show HEIC or TIFF."""
    side = TRAY_SIDE if any(one.box and one.spot for one in results) else PREVIEW_SIDE
    photo = decode(image, side, desk.index.framing.white)
    html = rendered(
        "find.html",
        photo=photo,
        preview=data_url(jpeg(shrink(photo.rgb, PREVIEW_SIDE))),
        results=results,
        heat_maps=_heat_maps(photo, results),
        hints=hints(results, "Tick 'Each object on its own'"),
        missing=desk.index.missing_roots,
    )
    return as_json({"html": html, "width": photo.width, "height": photo.height})


def _heat_maps(photo: Photo, results: Sequence[Result]) -> list[str | None]:
    def drawn(one: Result) -> str:
        rgb = window_pixels(photo, one.box) if one.box else photo.rgb
        return data_url(jpeg(with_heat(shrink(rgb, HEAT_SIDE), one)))

    return [drawn(one) if one.spot else None for one in results]
